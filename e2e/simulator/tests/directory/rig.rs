//! Clients' frame schedulers, an entry, a backend and the directory's copies, on a network that a test can break.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    rc::Rc,
};

use pingpong_attest::Role;
use pingpong_channel::Channel;
use pingpong_client_core::{
    EnclaveScheduler,
    frames::{DirectoryEvent, FrameEvent, FrameScheduler, StagedAsk, Transmit},
};
use pingpong_directory::{MemoryVolume, Policy, Sizes, Volume};
use pingpong_directory_protocol::{Reply, Request};
use pingpong_protocol::{MailboxKey, Mark, Open, Parameters, PerLane};
use pingpong_replication::{Layout, Shard};
use pingpong_roles::{Action, Backend, ConnectionId, DirectoryCopy, DirectoryStats, Entry, Peer};
use pingpong_simulator::Blueprint;
use rand::{SeedableRng, rngs::ChaCha20Rng};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Party {
    Client(u8),
    Entry,
    Backend,
    Copy(usize),
}

#[derive(Clone, Default)]
pub(crate) struct Disk(pub(crate) Rc<RefCell<MemoryVolume>>);

pub(crate) struct Client {
    scheduler: EnclaveScheduler,
    channel: Channel,
    link: ConnectionId,
    pub(crate) news: Vec<DirectoryEvent>,
    pub(crate) rounds_served: usize,
}

pub(crate) struct Rig {
    blueprint: Blueprint,
    pub(crate) entry: Entry,
    backend: Backend,
    /// Those that are running.
    pub(crate) copies: BTreeMap<usize, (DirectoryCopy<Disk>, Disk)>,
    pub(crate) clients: BTreeMap<u8, Client>,
    layout: Layout,
    pub(crate) capacity: u32,
    /// The caller, and the party that it called.
    links: BTreeMap<ConnectionId, [Party; 2]>,
    in_flight: VecDeque<(ConnectionId, Party, Vec<u8>)>,
    /// Pairs that cannot link.
    pub(crate) cuts: BTreeSet<[Party; 2]>,
    /// What is sent to this party waits.
    pub(crate) stalled: Option<Party>,
    /// Every message's link, recipient and length.
    pub(crate) transcript: Vec<(ConnectionId, Party, usize)>,
    /// Why copies have stopped.
    pub(crate) failures: Vec<String>,
    pub(crate) now: u32,
    numbers: u64,
}

impl Rig {
    /// The copies are level, and clients 1 to 3 have a session.
    pub(crate) fn new(copies: usize, capacity: u32) -> Self {
        let parameters = Parameters {
            round_ms: 250,
            friends: 64,
            ring_cells: 64,
            files: None,
            ..Parameters::new("test")
        };
        let shard = Shard {
            copies: vec!["b:1".into()],
            ..Shard::default()
        };
        let layout = Layout::new(1, vec![shard]).unwrap();
        let mut rig = Self {
            blueprint: Blueprint::new(parameters.clone()).unwrap(),
            entry: Entry::new(parameters.clone(), 255, seeded(1)),
            backend: Backend::new(parameters, "b:1".into(), 1 << 28, seeded(2)),
            copies: BTreeMap::new(),
            clients: BTreeMap::new(),
            layout: layout
                .with_directory((0..copies).map(address).collect())
                .unwrap(),
            capacity,
            links: BTreeMap::new(),
            in_flight: VecDeque::new(),
            cuts: BTreeSet::new(),
            stalled: None,
            transcript: Vec::new(),
            failures: Vec::new(),
            now: 1_800_000_000,
            numbers: 0,
        };
        rig.entry.offer_directory();
        rig.entry.set_layout(rig.layout.clone());
        rig.backend.set_layout(rig.layout.clone());
        let (link, (near, far)) = (
            rig.link([Party::Entry, Party::Backend]),
            rig.blueprint.link_channel().unwrap(),
        );
        rig.entry.link_up(link, "b:1".into(), near);
        rig.backend.link_up(link, Peer::Entry, far);
        (0..copies).for_each(|copy| rig.start(copy));
        rig.until_level();
        (1..=3).for_each(|client| rig.connect(client));
        rig.round();
        rig
    }

    pub(crate) fn start(&mut self, number: usize) {
        let sizes = Sizes {
            accounts: self.capacity,
            cache_bytes: 20_000,
        };
        self.numbers += 1;
        let (policy, disk) = (Policy::new([7; 32]), Disk::default());
        let mut copy = DirectoryCopy::new(
            address(number),
            sizes,
            policy,
            disk.clone(),
            seeded(self.numbers),
        );
        copy.set_layout(self.layout.clone());
        self.copies.insert(number, (copy, disk));
    }

    pub(crate) fn kill(&mut self, number: usize) {
        self.copies.remove(&number);
        self.close_where(|ends| ends.contains(&Party::Copy(number)));
    }

    pub(crate) fn cut(&mut self, one: Party, other: Party) {
        self.cuts.extend([[one, other], [other, one]]);
        self.close_where(|ends| ends.contains(&one) && ends.contains(&other));
    }

    pub(crate) fn connect(&mut self, number: u8) {
        let open = Open::new(
            MailboxKey([number; 32]),
            PerLane::text_only(vec![Mark::default(); 64]),
        );
        let mut scheduler = EnclaveScheduler::new(open.into(), &mut seeded(number.into()));
        let (mut channel, far) = self.blueprint.client_channel(&[number; 32]).unwrap();
        let link = self.link([Party::Client(number), Party::Entry]);
        self.entry.client_up(link, far);
        let first = channel.seal(&scheduler.open(self.blueprint.parameters().clone(), None));
        self.send(link, Party::Client(number), first);
        let client = Client {
            scheduler,
            channel,
            link,
            news: Vec::new(),
            rounds_served: 0,
        };
        self.clients.insert(number, client);
    }

    pub(crate) fn stats(&self, copy: usize) -> DirectoryStats {
        self.copies[&copy].0.stats()
    }

    pub(crate) fn leaders(&self) -> Vec<usize> {
        (self.copies.keys().copied())
            .filter(|&copy| self.stats(copy).is_leader)
            .collect()
    }

    pub(crate) fn rounds(&mut self, count: usize) {
        (0..count).for_each(|_| self.round());
    }

    #[track_caller]
    pub(crate) fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        for _ in 0..200 {
            if holds(self) {
                return;
            }
            self.round();
        }
        panic!("it never came to hold");
    }

    /// Until one copy leads, and all others that run follow it.
    #[track_caller]
    pub(crate) fn until_level(&mut self) {
        self.until(|rig| matches!(rig.leaders()[..], [one] if rig.stats(one).followers + 1 == rig.copies.len()));
    }

    pub(crate) fn stage(&mut self, client: u8, request: &Request) {
        let client = self.clients.get_mut(&client).unwrap();
        client.news.clear();
        client.scheduler.transmit(Transmit {
            directory: Some(StagedAsk {
                ticket: 1,
                request: request.as_bytes().to_vec(),
            }),
            ..Transmit::default()
        });
    }

    /// What became of the staged request, once the client knows.
    pub(crate) fn fate(&self, client: u8) -> Option<&DirectoryEvent> {
        use DirectoryEvent::{Answered, Full, Unavailable};
        let has_ticket = |event: &&_| matches!(event, Answered { ticket, .. } | Unavailable { ticket } | Full { ticket } if ticket.is_some());
        self.clients[&client].news.iter().find(has_ticket)
    }

    /// `None` if there was no reply.
    #[track_caller]
    pub(crate) fn try_ask(&mut self, client: u8, request: &Request) -> Option<Reply> {
        self.stage(client, request);
        self.until(|rig| rig.fate(client).is_some());
        match self.fate(client)? {
            DirectoryEvent::Answered { reply, .. } => Some(Reply::decode(reply).unwrap()),
            _ => None,
        }
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, client: u8, request: &Request) -> Reply {
        (0..50)
            .find_map(|_| self.try_ask(client, request))
            .expect("the directory never answered")
    }

    pub(crate) fn round(&mut self) {
        self.dial();
        for number in self.clients.keys().copied().collect::<Vec<_>>() {
            let client = self.clients.get_mut(&number).unwrap();
            if let Some(frame) = client.scheduler.frame() {
                let (link, sealed) = (client.link, client.channel.seal(&frame));
                self.send(link, Party::Client(number), sealed);
            }
        }
        self.deliver();
        self.now += 1;
        self.entry.tick();
        self.backend.tick();
        for number in self.copies.keys().copied().collect::<Vec<_>>() {
            let now = self.now;
            if self.stalled != Some(Party::Copy(number)) {
                self.with_copy(number, |copy| copy.tick(now));
            }
        }
        self.deliver();
    }

    fn dial(&mut self) {
        let running: Vec<_> = self.copies.keys().copied().collect();
        let callers = running
            .iter()
            .map(|&copy| Party::Copy(copy))
            .chain([Party::Entry]);
        for (caller, &called) in
            callers.flat_map(|caller| running.iter().map(move |called| (caller, called)))
        {
            let ends = [caller, Party::Copy(called)];
            let is_stalled = self.stalled.is_some_and(|party| ends.contains(&party));
            if ends[0] == ends[1]
                || is_stalled
                || self.cuts.contains(&ends)
                || self.links.values().any(|it| *it == ends)
            {
                continue;
            }
            let (role, peer) = match caller {
                Party::Entry => (Role::Entry, Peer::Entry),
                _ => (Role::Directory, Peer::Target),
            };
            let (link, (near, far)) = (
                self.link(ends),
                self.blueprint.node_channel(role, Role::Directory).unwrap(),
            );
            match caller {
                Party::Copy(copy) => self.copies.get_mut(&copy).unwrap().0.link_up(
                    link,
                    Peer::Source(address(called)),
                    near,
                ),
                _ => self.entry.directory_up(link, near),
            }
            self.copies
                .get_mut(&called)
                .unwrap()
                .0
                .link_up(link, peer, far);
        }
    }

    fn deliver(&mut self) {
        loop {
            let mut actions = vec![
                (Party::Entry, self.entry.take_actions()),
                (Party::Backend, self.backend.take_actions()),
            ];
            actions.extend(
                (self.copies.iter_mut())
                    .map(|(&number, (copy, _))| (Party::Copy(number), copy.take_actions())),
            );
            for (party, actions) in actions {
                actions
                    .into_iter()
                    .for_each(|action| self.perform(party, action));
            }
            while let Some(merge) = self.backend.start_merge() {
                self.backend.finish_merge(merge.run());
            }
            let next = (self.in_flight.iter()).position(|(_, to, _)| Some(*to) != self.stalled);
            let Some((link, to, sealed)) = next.and_then(|next| self.in_flight.remove(next)) else {
                return;
            };
            match to {
                Party::Entry => self.entry.receive(link, &sealed),
                Party::Backend => self.backend.receive(link, &sealed),
                Party::Copy(number) => self.with_copy(number, |copy| copy.receive(link, &sealed)),
                Party::Client(number) => self.clients.get_mut(&number).unwrap().receive(&sealed),
            }
        }
    }

    fn with_copy(
        &mut self,
        number: usize,
        act: impl FnOnce(&mut DirectoryCopy<Disk>) -> Result<(), pingpong_directory::DirectoryError>,
    ) {
        let Some((copy, _)) = self.copies.get_mut(&number) else {
            return;
        };
        let mut result = act(copy).map(|()| true);
        while let Ok(true) = result {
            result = copy.work();
        }
        if let Err(error) = result {
            self.failures.push(error.to_string());
            self.kill(number);
        }
    }

    fn perform(&mut self, from: Party, action: Action) {
        match action {
            Action::Send(link, sealed) => self.send(link, from, sealed),
            Action::CloseLink(link, _) => self.close(link),
            Action::CloseClient(_, cause) => panic!("{cause}"),
        }
    }

    fn send(&mut self, link: ConnectionId, from: Party, sealed: Vec<u8>) {
        if let Some(&to) = self
            .links
            .get(&link)
            .and_then(|ends| ends.iter().find(|&&end| end != from))
        {
            self.transcript.push((link, to, sealed.len()));
            self.in_flight.push_back((link, to, sealed));
        }
    }

    fn link(&mut self, ends: [Party; 2]) -> ConnectionId {
        self.numbers += 1;
        self.links.insert(ConnectionId(self.numbers), ends);
        ConnectionId(self.numbers)
    }

    fn close_where(&mut self, applies: impl Fn(&[Party; 2]) -> bool) {
        let links = self.links.iter().filter(|(_, ends)| applies(ends));
        for link in links.map(|(&link, _)| link).collect::<Vec<_>>() {
            self.close(link);
        }
    }

    fn close(&mut self, link: ConnectionId) {
        self.in_flight.retain(|(on, ..)| *on != link);
        for end in self.links.remove(&link).into_iter().flatten() {
            match end {
                Party::Entry => self.entry.closed(link),
                Party::Copy(number) => self.with_copy(number, |copy| copy.closed(link)),
                Party::Backend | Party::Client(_) => panic!("messaging lost a link"),
            }
        }
    }
}

impl Client {
    fn receive(&mut self, sealed: &[u8]) {
        self.scheduler
            .receive(&self.channel.open(sealed).unwrap())
            .unwrap();
        for event in self.scheduler.take_events() {
            match event {
                FrameEvent::Directory(news) => self.news.push(news),
                FrameEvent::Served { .. } => self.rounds_served += 1,
                _ => {}
            }
        }
    }
}

impl Volume for Disk {
    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.borrow_mut().read(offset, bytes)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().write(offset, bytes)
    }

    fn truncate(&mut self, offset: u64) -> io::Result<()> {
        self.0.borrow_mut().truncate(offset)
    }
}

pub(crate) fn seeded(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn address(copy: usize) -> String {
    format!("d:{copy}")
}
