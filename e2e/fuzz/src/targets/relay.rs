//! What the relay, its guards and its members say to each other, and their files.

use std::{collections::VecDeque, sync::LazyLock, time::Duration};

use pingpong_relay_core::{
    Guard, Member, MemberOutput, Membership, Parties, Relay, RelayOutput, Roster, SecretKey, Timing,
};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::refuse;
use crate::Target;

/// The guard, two members, the relay and the roster's signer.
static KEYS: LazyLock<[SecretKey; 5]> =
    LazyLock::new(|| [0, 1, 2, 3, 4].map(|seed| SecretKey::generate(&mut rng(seed))));
const NAMES: [&str; 3] = ["g", "a", "b"];
const STEP: Duration = Duration::from_millis(200);

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn list() -> String {
    let [guard, a, b, relay, _] = KEYS.each_ref().map(SecretKey::public);
    format!(
        "relay r.invalid:1 {relay}\nguard g [::1]:2 {guard} # far\nmember a {a}\nmember b {b}\n"
    )
}

fn roster() -> Roster {
    Roster::sign(list().parse().unwrap(), 1, &KEYS[4]).unwrap()
}

fn membership(party: usize) -> Membership {
    Membership::new(KEYS[party].clone(), roster(), 2).unwrap()
}

/// Plays a small crowd up to its first post, or up to the frame with the number of `forged`, which
/// takes its place. Returns the frames so far, and whether the last one was taken.
fn play(forged: Option<(usize, &[u8])>) -> (Vec<Vec<u8>>, bool) {
    let parties = [0, 1, 2].map(|party| KEYS[party].public());
    let mut relay = Relay::new(KEYS[3].clone(), roster(), Timing::default(), rng(10));
    let mut guard = Guard::new(KEYS[0].clone(), roster(), Default::default(), rng(11));
    let mut members = [1, 2].map(|it| Member::new(&membership(it), rng(11 + it as u64)));
    members[0].post("hello".into(), Duration::ZERO).unwrap();
    let session = members[1].open_session();
    members[1].write(session, b"data");
    parties.into_iter().for_each(|party| relay.connected(party));

    // Each frame has the party at its far end, and whether it goes to the relay.
    let (mut wire, mut frames, mut now) = (VecDeque::new(), Vec::new(), Duration::ZERO);
    let (mut is_over, mut is_taken) = (false, true);
    loop {
        relay.advance(now);
        while let Some(output) = relay.poll() {
            match output {
                RelayOutput::Send(to, frame) => {
                    let to = (0..3).filter(|&party| to.contains(&parties[party]));
                    wire.extend(to.map(|party| (party, false, frame.clone())));
                }
                RelayOutput::Dropped(_, name, fault) => {
                    assert!(is_over && NAMES.contains(&&*name), "{name} was dropped");
                    is_taken = fault.is_none_or(refuse);
                }
                _ => {}
            }
        }
        if is_over {
            return (frames, is_taken);
        }
        let Some((party, is_for_relay, mut frame)) = wire.pop_front() else {
            now += STEP;
            continue;
        };
        if let Some((_, forged)) = forged.filter(|it| it.0 == frames.len()) {
            (frame, is_over) = (forged.into(), true);
        }
        let mut deliver = || {
            if is_for_relay {
                relay.receive(parties[party], &frame);
            } else if party == 0 {
                wire.extend(guard.receive(&frame)?.map(|reply| (0, true, reply)));
            } else {
                let member = &mut members[party - 1];
                member.receive(&frame, now)?;
                while let Some(output) = member.poll() {
                    match output {
                        MemberOutput::Send(reply) => wire.push_back((party, true, reply)),
                        MemberOutput::Verify(work) => member.verified(work.run())?,
                        MemberOutput::Post(_) => is_over = true,
                        _ => {}
                    }
                }
            }
            Ok::<_, pingpong_relay_core::Fault>(())
        };
        is_taken = deliver().map_or_else(refuse, |()| true);
        frames.push(frame);
    }
}

/// An input is the number of a frame in an honest run, and what is sent in its place.
pub(super) const FRAMES: Target = Target {
    name: "relay-frames",
    seeds: || {
        let numbered = (0..=u8::MAX).zip(play(None).0);
        let mut seeds = Vec::from_iter(numbered.map(|(it, frame)| [vec![it], frame].concat()));
        // One of each kind and length, or nearly all would be pads.
        seeds.sort_by_key(|seed| (seed[1], seed.len()));
        seeds.dedup_by_key(|seed| (seed[1], seed.len()));
        seeds
    },
    parse: |input| match input {
        [number, frame @ ..] => play(Some(((*number).into(), frame))).1,
        [] => false,
    },
};

/// An input is a kind of file, and its text. What is accepted is written back as it was read.
pub(super) const FILES: Target = Target {
    name: "relay-files",
    seeds: || {
        let (key, member) = (KEYS[1].to_json(), membership(1).to_json());
        let texts = [&list(), &roster().to_json(), &*key, &*member];
        Vec::from_iter(
            (0..)
                .zip(texts)
                .map(|(kind, text)| [&[kind], text.as_bytes()].concat()),
        )
    },
    parse: |input| {
        let Some((kind, Ok(text))) = input.split_first().map(|it| (it.0, str::from_utf8(it.1)))
        else {
            return false;
        };
        let rewrite = |text: &str| match kind % 4 {
            0 => text.parse::<Parties>().map(|it| it.to_string()),
            1 => Roster::from_json(text).map(|it| it.to_json()),
            2 => SecretKey::from_json(text).map(|it| it.to_json().to_string()),
            _ => Membership::from_json(text).map(|it| it.to_json().to_string()),
        };
        rewrite(text).map_or_else(refuse, |written| {
            assert_eq!(rewrite(&written).unwrap(), written);
            true
        })
    },
};
