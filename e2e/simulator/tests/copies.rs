//! One entry and two copies, with each exchange between them passed on by hand.

use pingpong_protocol::Parameters;
use pingpong_replication::{Layout, Shard};
use pingpong_roles::{Action, Backend, ConnectionId, Entry, Peer};
use pingpong_simulator::{Blueprint, Heard, Intent, RawClient};
use rand::{SeedableRng, rngs::ChaCha20Rng};

const CLIENT: ConnectionId = ConnectionId(2);

/// The entry's link to a copy has that copy's number.
struct Rig {
    blueprint: Blueprint,
    entry: Entry,
    copies: [Backend; 2],
    client: RawClient,
    /// What the entry has sent to each copy, and that copy has not taken.
    batches: [Option<Vec<u8>>; 2],
    is_dropped: [bool; 2],
    replies: usize,
}

impl Rig {
    /// The client's session is open, and its first request is on its way to both copies.
    fn new() -> Self {
        let parameters = Parameters {
            friends: 64,
            reads: 8,
            ..Parameters::new("test")
        };
        let blueprint = Blueprint::new(parameters.clone()).unwrap();
        let shard = Shard {
            copies: vec!["b:0".into(), "b:1".into()],
            ..Shard::default()
        };
        let layout = Layout::new(1, vec![shard]).unwrap();
        let rng = ChaCha20Rng::seed_from_u64;
        let mut entry = Entry::new(parameters.clone(), 1, rng(2));
        entry.set_layout(layout.clone());
        let copies = [0, 1].map(|number| {
            let address = format!("b:{number}");
            let mut copy = Backend::new(parameters.clone(), address.clone(), 1 << 28, rng(number));
            copy.set_layout(layout.clone());
            copy.start_alone();
            let (near, far) = blueprint.link_channel().unwrap();
            entry.link_up(ConnectionId(number), address, near);
            copy.link_up(ConnectionId(number), Peer::Entry, far);
            copy
        });
        let (client, far) = RawClient::connect(&blueprint, 1, true).unwrap();
        entry.client_up(CLIENT, far);
        let mut rig = Self {
            blueprint,
            entry,
            copies,
            client,
            batches: [None, None],
            is_dropped: [false; 2],
            replies: 0,
        };

        let open = rig.client.open(None);
        rig.start_round(&open);
        [0, 1, 0, 1].into_iter().for_each(|copy| rig.answer(copy));
        let request = rig.client.request(Intent::default());
        rig.start_round(&request);
        rig
    }

    fn start_round(&mut self, frame: &[u8]) {
        self.entry.receive(CLIENT, frame);
        self.wait(1);
    }

    fn wait(&mut self, rounds: u64) {
        (0..rounds).for_each(|_| self.entry.tick());
        self.collect();
    }

    fn answer(&mut self, copy: usize) {
        let link = ConnectionId(copy as u64);
        self.copies[copy].receive(link, &self.batches[copy].take().unwrap());
        let [Action::Send(_, answer)] = &self.copies[copy].take_actions()[..] else {
            panic!("the copy did not answer");
        };
        self.entry.receive(link, answer);
        self.collect();
    }

    fn collect(&mut self) {
        for action in self.entry.take_actions() {
            match action {
                Action::Send(CLIENT, sealed) => {
                    let heard = self.client.hear(&sealed).unwrap();
                    self.replies += usize::from(matches!(heard, Heard::Reply(_)));
                }
                Action::Send(link, batch) => self.batches[link.0 as usize] = Some(batch),
                Action::CloseLink(link, _) => self.is_dropped[link.0 as usize] = true,
                Action::CloseClient(_, cause) => panic!("{cause}"),
            }
        }
    }
}

#[test]
fn a_copy_that_misses_only_the_last_exchange_of_an_entry_that_then_dies_learns_of_it() {
    let mut rig = Rig::new();
    [0, 1].into_iter().for_each(|copy| rig.answer(copy));
    rig.entry.closed(ConnectionId(1));
    while rig.replies == 0 {
        rig.answer(0);
    }
    let [source, target] = &mut rig.copies;
    source.closed(ConnectionId(0));
    target.closed(ConnectionId(1));
    assert!(target.stats().is_serving);

    let (link, (near, far)) = (ConnectionId(9), rig.blueprint.transfer_channel().unwrap());
    source.link_up(link, Peer::Target, far);
    target.link_up(link, Peer::Source("b:0".into()), near);
    let pass_on = |from: &mut Backend, to: &mut Backend| {
        for action in from.take_actions() {
            if let Action::Send(_, message) = action {
                to.receive(link, &message);
            }
        }
    };
    pass_on(target, source);
    pass_on(source, target);
    assert!(!target.stats().is_serving);
}

#[test]
fn a_copy_that_stalls_is_dropped_three_rounds_after_the_other_has_answered() {
    let mut rig = Rig::new();
    rig.answer(0);
    rig.wait(3);
    assert_eq!(rig.is_dropped, [false, false]);
    rig.wait(1);
    assert_eq!(rig.is_dropped, [false, true]);
}

#[test]
fn a_copy_that_is_little_slower_than_the_other_is_kept_however_slow_both_are() {
    let mut rig = Rig::new();
    rig.wait(5);
    rig.answer(0);
    rig.wait(5);
    [1, 0, 1].into_iter().for_each(|copy| rig.answer(copy));
    assert_eq!((rig.is_dropped, rig.replies), ([false, false], 1));
}
