//! A client times its frames by its welcome, so a welcome must come close to a tick.

use pingpong_protocol::{FromEntry, MailboxKey, Mark, Open, Parameters, PerLane};
use pingpong_replication::{Layout, Shard};
use pingpong_roles::{Action, Backend, ConnectionId, Entry, Peer};
use pingpong_simulator::Blueprint;
use rand::{SeedableRng, rngs::ChaCha20Rng};

const LINK: ConnectionId = ConnectionId(u64::MAX);

/// Opens `clients` sessions at once. Returns how many are welcomed as their round ends, and how
/// many at the next tick, before any backend has answered.
fn welcomes(clients: usize) -> [usize; 2] {
    let parameters = Parameters {
        files: None,
        ..Parameters::new("test")
    };
    let blueprint = Blueprint::new(parameters.clone()).unwrap();
    let rng = ChaCha20Rng::seed_from_u64;
    let mut entry = Entry::new(parameters.clone(), clients, rng(1));
    let mut backend = Backend::new(parameters.clone(), "b:1".into(), 1 << 28, rng(2));
    let shard = Shard {
        copies: vec!["b:1".into()],
        ..Shard::default()
    };
    let layout = Layout::new(1, vec![shard]).unwrap();
    let (near, far) = blueprint.link_channel().unwrap();
    entry.set_layout(layout.clone());
    backend.set_layout(layout);
    entry.link_up(LINK, "b:1".into(), near);
    backend.link_up(LINK, Peer::Entry, far);

    let open = Open::new(
        MailboxKey([1; 32]),
        PerLane::text_only(vec![Mark::default(); parameters.friends as usize]),
    );
    let mut channels = Vec::new();
    for client in 0..clients as u64 {
        let (mut near, far) = blueprint.client_channel(&[1; 32]).unwrap();
        entry.client_up(ConnectionId(client), far);
        entry.receive(ConnectionId(client), &near.seal(&open.encode(None)));
        channels.push(near);
    }

    [true, false].map(|backend_answers| {
        entry.tick();
        let (mut welcomed, mut actions) = (0, entry.take_actions());
        while let Some(Action::Send(to, sealed)) = actions.pop() {
            if to != LINK {
                let plain = channels[to.0 as usize].open(&sealed).unwrap();
                let frame = FromEntry::decode(&parameters.lanes(), 0, &plain).unwrap();
                assert!(matches!(frame, FromEntry::Welcome(_)), "{frame:?}");
                welcomed += 1;
            } else if backend_answers {
                backend.receive(LINK, &sealed);
                let [Action::Send(_, answer)] = &backend.take_actions()[..] else {
                    panic!("the backend did not answer");
                };
                entry.receive(LINK, answer);
                actions.extend(entry.take_actions());
            }
        }
        welcomed
    })
}

#[test]
fn a_short_round_welcomes_at_once_and_a_long_one_at_the_next_tick() {
    assert_eq!(welcomes(10), [10, 0]);
    assert_eq!(welcomes(1000), [0, 1000]);
}
