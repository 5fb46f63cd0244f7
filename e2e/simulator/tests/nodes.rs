//! An entry and a backend, given frames that the real client would not send.

use std::collections::BTreeMap;

use pingpong_protocol::{FileLane, Parameters, Refusal, WINDOW, Welcome};
use pingpong_replication::{Layout, Shard, SignUpTokens};
use pingpong_roles::{Action, Backend, ConnectionId, Entry, Peer};
use pingpong_simulator::{Blueprint, Heard, Intent, Note, RawClient, Served};
use rand::{SeedableRng, rngs::ChaCha20Rng};

const MAX_CLIENTS: usize = 3;

struct Rig {
    blueprint: Blueprint,
    entry: Entry,
    backend: Backend,
    link: ConnectionId,
    /// By account, each with what it has heard.
    clients: BTreeMap<u16, (RawClient, Vec<Heard>)>,
}

fn layout(epoch: u64) -> Layout {
    let shard = Shard {
        copies: vec!["b:1".into()],
        ..Shard::default()
    };
    Layout::new(epoch, vec![shard]).unwrap()
}

impl Rig {
    /// Accounts 1 and 2 have a session. Rounds are of a second, unless `change` says otherwise.
    fn with(change: fn(&mut Parameters)) -> Self {
        let mut parameters = Parameters {
            friends: 64,
            ring_cells: 64,
            files: Some(FileLane {
                cell_bytes: 1024,
                ring_cells: 64,
            }),
            ..Parameters::new("test")
        };
        change(&mut parameters);
        let blueprint = Blueprint::new(parameters.clone()).unwrap();
        let mut entry = Entry::new(
            parameters.clone(),
            MAX_CLIENTS,
            ChaCha20Rng::seed_from_u64(2),
        );
        let mut backend = Backend::new(
            parameters.clone(),
            "b:1".into(),
            1 << 28,
            ChaCha20Rng::seed_from_u64(1),
        );
        let (link, (near, far)) = (ConnectionId(1000), blueprint.link_channel().unwrap());
        entry.set_layout(layout(1));
        backend.set_layout(layout(1));
        entry.link_up(link, "b:1".into(), near);
        backend.link_up(link, Peer::Entry, far);

        let mut rig = Self {
            blueprint,
            entry,
            backend,
            link,
            clients: BTreeMap::new(),
        };
        rig.connect(1);
        rig.connect(2);
        rig.round();
        assert!(rig.is_welcomed(1) && rig.is_welcomed(2));
        rig
    }

    fn new() -> Self {
        Self::with(|_| {})
    }

    fn shake_hands(&mut self, account: u16) {
        let (client, far) = RawClient::connect(&self.blueprint, account, true).unwrap();
        self.entry.client_up(ConnectionId(account.into()), far);
        self.clients.insert(account, (client, Vec::new()));
    }

    fn connect(&mut self, account: u16) {
        self.shake_hands(account);
        self.send(account, |client| client.open(None));
    }

    fn send(&mut self, account: u16, frame: impl FnOnce(&mut RawClient) -> Vec<u8>) {
        let sealed = frame(&mut self.clients.get_mut(&account).unwrap().0);
        self.entry.receive(ConnectionId(account.into()), &sealed);
    }

    fn request(&mut self, account: u16, intent: Intent) {
        self.send(account, |client| client.request(intent));
    }

    /// A round with this request in it.
    fn serve(&mut self, account: u16, intent: Intent) -> Served {
        self.request(account, intent);
        self.round();
        match &self.heard(account)[..] {
            [Heard::Reply(served)] => served.clone(),
            other => panic!("{other:?}"),
        }
    }

    fn is_welcomed(&mut self, account: u16) -> bool {
        matches!(self.heard(account)[..], [Heard::Welcome(_)])
    }

    /// Starts a new session.
    fn reopen(&mut self, account: u16) -> Welcome {
        self.entry.closed(ConnectionId(account.into()));
        self.connect(account);
        self.round();
        match self.heard(account).pop() {
            Some(Heard::Welcome(welcome)) => welcome,
            other => panic!("{other:?}"),
        }
    }

    fn relink(&mut self) {
        let (near, far) = self.blueprint.link_channel().unwrap();
        self.entry.closed(self.link);
        self.link.0 += 1;
        self.entry.link_up(self.link, "b:1".into(), near);
        self.backend.link_up(self.link, Peer::Entry, far);
    }

    fn round(&mut self) {
        self.entry.tick();
        self.backend.tick();
        while let Some(batch) = self.deliver() {
            self.backend.receive(self.link, &batch);
            let [Action::Send(_, answer)] = &self.backend.take_actions()[..] else {
                panic!("the backend did not answer");
            };
            self.entry.receive(self.link, answer);
        }
    }

    /// Hands the clients their frames, and returns what is for the backend.
    fn deliver(&mut self) -> Option<Vec<u8>> {
        let mut batch = None;
        for action in self.entry.take_actions() {
            match action {
                Action::Send(to, sealed) if to == self.link => batch = Some(sealed),
                Action::Send(client, sealed) => {
                    let (client, heard) = self.clients.get_mut(&(client.0 as u16)).unwrap();
                    heard.push(client.hear(&sealed).unwrap());
                }
                Action::CloseClient(..) | Action::CloseLink(..) => {}
            }
        }
        batch
    }

    fn heard(&mut self, account: u16) -> Vec<Heard> {
        self.deliver();
        std::mem::take(&mut self.clients.get_mut(&account).unwrap().1)
    }
}

fn catching_up(catch_up: u32) -> Intent {
    Intent {
        catch_up,
        ..Intent::default()
    }
}

#[test]
fn a_write_replaces_a_cell_only_if_it_is_real_and_newer_and_is_announced_only_then() {
    let notes = |slot| vec![Note::text(1, 2, slot), Note::file(1, 2, slot)];
    let mut rig = Rig::new();
    rig.serve(2, Intent::default());
    // Each is a lap after the one before, and so at the same position.
    for (slot, is_real, counter, wins) in [
        (1, true, 100, true),
        (2, false, 200, false),
        (3, true, 100, false),
        (4, true, 101, true),
    ] {
        let intent = Intent {
            counter: Some(counter),
            ..Intent::write(notes(slot).into_iter().filter(|_| is_real))
        };
        let (served, won) = (
            rig.serve(1, intent),
            if wins { notes(slot) } else { vec![] },
        );
        assert_eq!((&served.stored, &served.announced), (&won, &won));
        let served = rig.serve(2, Intent::read(notes(slot)));
        assert_eq!((&served.found, !served.news.is_empty()), (&won, wins));
        for _ in 1..64 {
            rig.request(2, Intent::default());
            rig.serve(1, Intent::default());
        }
        rig.heard(2);
        let held = notes(if slot < 4 { 1 } else { 4 });
        assert_eq!(rig.serve(2, Intent::read(held.clone())).found, held);
    }
}

#[test]
fn a_client_that_breaks_the_protocol_loses_only_its_own_session() {
    let misdeeds: [fn(&mut Rig); 5] = [
        |rig| rig.send(1, |client| client.seal(&[2; 344])),
        |rig| rig.send(1, |client| client.open(None)),
        |rig| rig.send(1, |_| vec![0; 361]),
        |rig| (0..=WINDOW).for_each(|_| rig.request(1, Intent::default())),
        |rig| rig.request(1, catching_up(1)),
    ];
    for misdeed in misdeeds {
        let mut rig = Rig::new();
        misdeed(&mut rig);
        assert_eq!(rig.serve(2, Intent::default()), Served::default());
        assert_eq!(rig.heard(1), [Heard::Refusal(Refusal::BadFrame)]);
    }
}

#[test]
fn a_request_with_more_catch_up_reads_than_were_earned_ends_the_session() {
    let mut rig = Rig::with(|parameters| parameters.round_ms = 60_000);
    let notes: Vec<_> = (1..=33).map(|slot| Note::text(2, 1, slot)).collect();
    rig.serve(1, Intent::default());
    rig.entry.closed(ConnectionId(1));
    for round in 1..200 {
        rig.serve(2, Intent::write(notes.get(round - 1).copied()));
    }
    assert_eq!(rig.reopen(1).catch_up_reads, 40);
    let all_at_once = Intent {
        catch_up: 32,
        ..Intent::read(notes.clone())
    };
    assert_eq!(rig.serve(1, all_at_once).found, notes);

    // Those of a round that fails are given back.
    rig.backend.set_layout(layout(2));
    rig.request(1, catching_up(8));
    rig.round();
    assert_eq!(rig.heard(1), [Heard::Failed]);
    rig.entry.set_layout(layout(2));
    rig.serve(1, catching_up(5));
    rig.request(1, catching_up(4));
    assert_eq!(rig.heard(1), [Heard::Refusal(Refusal::BadFrame)]);
    assert_eq!(rig.reopen(1).catch_up_reads, 3);
}

#[test]
fn a_full_entry_says_so_and_a_silent_client_makes_room() {
    let mut rig = Rig::new();
    rig.connect(3);
    rig.connect(4);
    assert_eq!(rig.heard(4), [Heard::Refusal(Refusal::Full)]);
    for _ in 0..61 {
        rig.serve(2, Intent::default());
    }
    assert_eq!(rig.heard(1), [Heard::Refusal(Refusal::Silent)]);
    assert_eq!(rig.entry.stats().clients, 1);
}

#[test]
fn a_stranger_who_says_nothing_gives_way_to_a_newcomer() {
    let mut rig = Rig::new();
    rig.shake_hands(3);
    rig.connect(4);
    rig.round();
    assert_eq!(rig.heard(3), [Heard::Refusal(Refusal::Full)]);
    assert!(rig.is_welcomed(4));
}

#[test]
fn only_a_session_with_a_sign_up_token_gets_a_mailbox() {
    const TOKEN: &str = "a token of some length";
    let mut rig = Rig::new();
    let token = TOKEN.replace(' ', "-");
    rig.entry
        .require_sign_up(SignUpTokens::parse(&token).unwrap());
    for shown in [None, Some(TOKEN)] {
        rig.shake_hands(3);
        rig.send(3, |client| client.open(shown));
        rig.round();
        assert_eq!(rig.heard(3), [Heard::Refusal(Refusal::SignUpTokenRefused)]);
        assert_eq!(rig.backend.stats().mailboxes, 2);
    }
    rig.shake_hands(3);
    rig.send(3, |client| client.open(Some(&token)));
    rig.round();
    assert!(rig.is_welcomed(3));
    assert_eq!(rig.backend.stats().mailboxes, 3);
}

#[test]
fn a_backend_refuses_a_round_that_follows_an_older_layout() {
    let (mut rig, note) = (Rig::new(), Note::text(1, 2, 1));
    let cells = rig.backend.stats().store.cells;
    rig.backend.set_layout(layout(2));
    rig.request(1, Intent::write([note]));
    rig.round();
    assert_eq!(rig.heard(1), [Heard::Failed]);
    assert_eq!(rig.backend.stats().store.cells, cells);

    rig.entry.set_layout(layout(2));
    assert_eq!(rig.serve(1, Intent::write([note])).stored, [note]);
    // The request that failed has used up its position too.
    assert_eq!(rig.reopen(1).lanes.text.position, 2);
}

#[test]
fn a_read_that_a_shard_leaves_unanswered_fails_the_round_and_does_not_miss() {
    let mut rig = Rig::new();
    rig.request(2, Intent::read([Note::text(1, 2, 1)]));
    for _ in 0..=10 {
        rig.entry.tick();
        assert_eq!(rig.heard(2), []);
    }
    rig.entry.tick();
    assert_eq!(rig.heard(2), [Heard::Failed]);
    assert!(!rig.entry.is_ready());
}

#[test]
fn a_session_ends_when_its_home_is_reached_over_a_link_that_did_not_carry_its_upload() {
    let mut rig = Rig::new();
    rig.serve(1, Intent::default());
    rig.relink();
    rig.request(1, Intent::write([Note::text(1, 2, 1)]));
    rig.round();
    for account in [1, 2] {
        assert_eq!(rig.heard(account), [Heard::Refusal(Refusal::MailboxLost)]);
    }
    assert_eq!(rig.reopen(1).lanes.text.counter, 1);
}

/// The welcome's counter is a client's only sign that what it has pinned is gone.
#[test]
fn a_client_that_stays_online_while_its_backend_is_wiped_is_shown_new_rings() {
    let mut rig = Rig::new();
    rig.serve(1, Intent::write([Note::text(1, 2, 1)]));
    let parameters = rig.blueprint.parameters().clone();
    let rng = ChaCha20Rng::seed_from_u64(3);
    rig.backend = Backend::new(parameters, "b:1".into(), 1 << 28, rng);
    rig.backend.set_layout(layout(1));
    rig.relink();
    rig.request(1, Intent::default());
    rig.round();
    let counters = rig.reopen(1).lanes.map(|_, lane| lane.counter);
    assert_eq!((counters.text, counters.files), (0, Some(0)));
}
