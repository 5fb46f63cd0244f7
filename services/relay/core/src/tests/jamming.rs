//! Members and guards that jam, and then lie about it or keep silent.

use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::simulator::{Id, Simulator, relay_key};
use crate::{
    Fault, Refusal,
    expulsion::Expulsion,
    frames::{ToRelay, encode},
    lock::SHARE_BYTES,
    slot::MIN_CELL_BYTES,
};

const MEMBERS: usize = 4;
const SENDER: usize = 0;
const MALLORY: Id = Id::Member(3);
const BAD_GUARD: Id = Id::Guard(1);
const SLOTS: usize = 2 * MEMBERS;

/// Has `culprit` change its frames, and sign them as they then are.
fn corrupt(
    world: &mut Simulator,
    culprit: Id,
    mut change: impl FnMut(&mut ToRelay) -> bool + 'static,
) {
    let key = culprit.key();
    world.upward = Box::new(move |id, frame| {
        if id != culprit {
            return true;
        }
        let is_sent = change(frame);
        match frame {
            ToRelay::Answer(answer) => {
                answer.head.body.body = blake3::hash(&answer.body).into();
                answer.head = key.sign(answer.head.body.clone());
            }
            ToRelay::Chunk(chunk) => *chunk = key.sign(chunk.body.clone()),
            ToRelay::Opening(opening) => *opening = key.sign(opening.body.clone()),
            ToRelay::Step { step, .. } => **step = key.sign(step.body.clone()),
            _ => {}
        }
        is_sent
    });
}

/// Turns every bit that the party sends, so that no accusation could get through a slot.
fn jam_everything(frame: &mut ToRelay) -> bool {
    match frame {
        ToRelay::Answer(answer) => answer.body.iter_mut().for_each(|byte| *byte ^= 0xff),
        ToRelay::Chunk(chunk) => chunk.body.bytes.iter_mut().for_each(|byte| *byte ^= 0xff),
        _ => {}
    }
    true
}

/// Puts its jamming down to the pad that it shares with an honest party.
fn jam_and_lie(frame: &mut ToRelay) -> bool {
    if let ToRelay::Opening(opening) = frame {
        opening.body.bits[0] ^= true;
    }
    jam_everything(frame)
}

/// The culprit and nobody else is expelled, every honest member checks the proof, and no byte is lost.
#[track_caller]
fn assert_convicted<F>(culprit: Id, change: impl Fn(u64) -> F) -> Simulator
where
    F: FnMut(&mut ToRelay) -> bool + 'static,
{
    let run = |seed| {
        let mut world = Simulator::settled(seed, MEMBERS, 2);
        corrupt(&mut world, culprit, change(seed));
        // Long enough to use up the pads that were sent ahead.
        let sent = world.speak(SENDER, 600_000);
        world.expect_echo(SENDER, &sent);
        assert_eq!(world.expelled, [culprit.name()], "seed {seed}");
        assert_eq!(world.dropped, []);
        for (number, person) in world.members.iter().enumerate() {
            if Id::Member(number) != culprit {
                assert_eq!(person.convicted, [culprit.name()]);
                assert_eq!(person.faults, []);
            }
        }
        world
    };
    (0..4).map(run).fold(None, |_, world| Some(world)).unwrap()
}

#[test]
fn a_member_who_jams_everything_is_convicted_and_stays_out() {
    let mut world = assert_convicted(MALLORY, |_| jam_everything);
    world.run_for(60_000);
    world.restart_member(3, 2);
    world.run_for(100);
    assert_eq!(world.members[3].faults, [Fault::Refused(Refusal::Expelled)]);
}

#[test]
fn an_expulsion_outlasts_restarts_of_the_guards_and_of_the_relay() {
    let mut world = assert_convicted(MALLORY, |_| jam_everything);
    world.upward = Box::new(|_, _| true);
    for _ in 0..2 {
        (0..2).for_each(|guard| world.restart_guard(guard));
        world.settle(MEMBERS - 1);
        world.restart_relay();
        world.restart_member(3, 2);
        world.run_until(|world| !world.members[3].faults.is_empty());
        assert_eq!(world.members[3].faults, [Fault::Refused(Refusal::Expelled)]);
        assert_eq!(world.relay.status().epochs, 0);
        assert_eq!(world.relay.status().expelled_members, 1);
    }
}

#[test]
fn a_restarted_relay_goes_on_without_a_convicted_guard_whether_or_not_that_answers() {
    for does_answer in [true, false] {
        let mut world = assert_convicted(BAD_GUARD, |_| jam_everything);
        world.upward = Box::new(|_, _| true);
        world.restart_relay();
        if does_answer {
            world.restart_guard(1);
        }
        world.settle(MEMBERS);
        assert_eq!(world.members[0].crowd.as_ref().unwrap().guards, ["guard-0"]);
    }
}

#[test]
fn a_guard_cannot_have_a_member_expelled() {
    let (party, verdict) = (Id::Member(SENDER).key().public(), None);
    let own = BAD_GUARD.key().sign(Expulsion { party, verdict });
    let mut forged = own.clone();
    forged.signer = relay_key().public();
    for note in [own, forged] {
        let mut world = Simulator::settled(6, MEMBERS, 2);
        (world.relay).receive(BAD_GUARD.key().public(), &encode(&ToRelay::Expelled(note)));
        world.run_for(1);
        let fault = Some(Fault::Unproved("an expulsion"));
        assert_eq!(world.dropped, [(BAD_GUARD.name(), fault)]);
        assert!(world.expelled.is_empty());
    }
}

#[test]
fn a_member_who_turns_one_bit_of_a_cell_at_a_time_is_convicted() {
    let world = assert_convicted(MALLORY, |seed| {
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        move |frame: &mut ToRelay| {
            if let ToRelay::Answer(answer) = frame
                && answer.body.len() >= SLOTS + MIN_CELL_BYTES
            {
                let byte = rng.random_range(SLOTS..answer.body.len());
                answer.body[byte] ^= 1 << rng.random_range(0..8);
            }
            true
        }
    });
    assert!(world.relay.status().garbled_cells > 0);
}

#[test]
fn a_member_who_opens_or_closes_the_slots_of_others_is_convicted() {
    assert_convicted(MALLORY, |seed| {
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        move |frame: &mut ToRelay| {
            if let ToRelay::Answer(answer) = frame {
                answer.body[rng.random_range(0..SLOTS)] ^= 1 << rng.random_range(0..8);
            }
            true
        }
    });
}

#[test]
fn a_member_who_blames_an_honest_guard_is_convicted() {
    assert_convicted(MALLORY, |_| jam_and_lie);
}

#[test]
fn a_member_who_spoils_the_key_of_another_is_convicted() {
    assert_convicted(MALLORY, |seed| {
        move |frame: &mut ToRelay| {
            let keys = [0, 1, 2, 3].map(|it| Id::Member(it).key().public());
            let victim = keys
                .iter()
                .filter(|&&it| it < keys[seed as usize % 3])
                .count();
            if let ToRelay::Answer(answer) = frame {
                answer.head.body.shares[victim * SHARE_BYTES] ^= 1;
            }
            true
        }
    });
}

#[test]
fn a_guard_who_jams_is_convicted_and_even_a_newcomer_goes_on_without_it() {
    let mut world = assert_convicted(BAD_GUARD, |_| jam_everything);
    world.connect(BAD_GUARD);
    world.restart_member(2, 2);
    world.settle(MEMBERS);
    assert_eq!(world.members[2].crowd.as_ref().unwrap().guards, ["guard-0"]);
    assert_eq!(world.relay.status().guards_up, 1);
}

#[test]
fn a_guard_who_blames_an_honest_member_is_convicted() {
    assert_convicted(BAD_GUARD, |_| jam_and_lie);
}

#[test]
fn a_jammer_who_spoils_its_signature_is_expelled_and_members_name_nobody_without_proof() {
    let mut world = Simulator::settled(1, MEMBERS, 1);
    world.upward = Box::new(|id, frame| id != MALLORY || jam_everything(frame));
    world.settle(MEMBERS - 1);
    assert_eq!(world.expelled, [MALLORY.name()]);
    assert!(world.members.iter().all(|it| it.convicted.is_empty()));
}

#[test]
fn whoever_evades_blame_is_kept_out_for_ever_longer_and_is_not_called_a_jammer() {
    let silent =
        |frame: &mut ToRelay| jam_everything(frame) && !matches!(frame, ToRelay::Opening(_));
    let wrong_lock = |frame: &mut ToRelay| {
        if let ToRelay::Answer(answer) = frame {
            answer.head.body.lock[0] ^= 1;
        }
        true
    };
    for change in [silent, wrong_lock] {
        let mut world = Simulator::settled(2, MEMBERS, 1);
        corrupt(&mut world, MALLORY, change);
        for (count, seconds) in [(1, 2), (2, 4), (3, 8)] {
            world.run_until(|world| world.dropped.len() == count);
            world.restart_member(3, 2);
            world.run_for(u64::from(seconds) * 1000);
            let refusal = Fault::Refused(Refusal::Suspended { seconds });
            assert_eq!(world.members[3].faults, [refusal]);
            world.connect(MALLORY);
        }
        assert!(world.dropped.iter().all(|it| it.0 == MALLORY.name()));
        assert!(world.expelled.is_empty());
    }
}

#[test]
fn an_honest_member_who_leaves_in_the_middle_of_blame_is_not_convicted() {
    let mut world = Simulator::settled(3, MEMBERS, 2);
    corrupt(&mut world, MALLORY, jam_and_lie);
    world.run_until(|world| world.relay.status().crowd == 0);
    world.disconnect(Id::Member(1));
    world.settle(2);
    assert_eq!(world.expelled, [MALLORY.name()]);
}

#[test]
fn a_post_that_was_jammed_gets_through_once_the_jammer_is_gone() {
    let mut world = Simulator::settled(4, MEMBERS, 1);
    corrupt(&mut world, MALLORY, |frame| match frame {
        ToRelay::Answer(answer) if answer.body.len() > SLOTS => {
            answer.body[SLOTS..].fill(0);
            true
        }
        _ => true,
    });
    world.members[SENDER].post("hello");
    world.run_until(|world| !world.members[SENDER].posted.is_empty());
    assert_eq!(world.expelled, [MALLORY.name()]);
    assert_eq!(world.members[SENDER].posted, [Ok(())]);
}

#[test]
fn a_guard_whose_shuffle_is_false_is_dropped_and_no_epoch_starts_without_it() {
    let mut world = Simulator::new(5, 2, 2, Default::default());
    corrupt(&mut world, BAD_GUARD, |frame| {
        if let ToRelay::Step { step, .. } = frame {
            step.body.shuffled.output.keys.swap(0, 1);
        }
        true
    });
    (0..2).for_each(|member| world.connect(Id::Member(member)));
    world.run_for(30_000);
    let fault = Some(Fault::Unproved("a shuffle"));
    assert_eq!(world.dropped, [(BAD_GUARD.name(), fault)]);
    assert_eq!(world.relay.status().epochs, 0);
}
