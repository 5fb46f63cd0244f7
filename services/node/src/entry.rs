//! The entry role on the machine's thread.

use std::{sync::Arc, time::Instant};

use pingpong_protocol::Parameters;
use pingpong_replication::SignUpTokens;
use pingpong_roles::{Action, Entry, Phase};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use crate::{
    batch_limit::BatchLimit,
    enclave::Enclave,
    machine::{Event, Machine, Peers, Remote},
    metrics::EntryMetrics,
    status::Status,
};

pub(crate) struct EntryMachine {
    entry: Entry,
    batch_limit: BatchLimit,
    status: Arc<Status>,
    metrics: EntryMetrics,
    /// The exchange in flight, and when it began.
    timed: Option<((u64, Phase), Instant)>,
}

impl EntryMachine {
    pub(crate) fn new(
        parameters: Parameters,
        max_clients: u32,
        sign_up: SignUpTokens,
        status: Arc<Status>,
    ) -> Self {
        let metrics = EntryMetrics::register(&status.metrics, &parameters, max_clients);
        let rng = ChaCha20Rng::from_rng(&mut rand::rng());
        let mut entry = Entry::new(parameters, max_clients as usize, rng);
        entry.require_sign_up(sign_up);
        Self {
            entry,
            batch_limit: BatchLimit::default(),
            status,
            metrics,
            timed: None,
        }
    }

    /// Keeps batches to what the entry's own enclave has room for.
    pub(crate) fn in_enclave(mut self, enclave: Option<Enclave>) -> Self {
        self.batch_limit.enclave = enclave;
        self
    }

    pub(crate) fn with_directory(mut self, has_directory: bool) -> Self {
        if has_directory {
            self.entry.offer_directory();
        }
        self
    }

    /// Reads the clock only when one exchange gives way to another.
    fn time_phases(&mut self) {
        let in_flight = self.entry.in_flight();
        if in_flight != self.timed.map(|(exchange, _)| exchange) {
            let now = Instant::now();
            if let Some(((_, phase), began)) = self.timed {
                self.metrics.time(phase, now - began);
            }
            self.timed = in_flight.map(|exchange| (exchange, now));
        }
    }
}

impl Machine for EntryMachine {
    fn handle(&mut self, event: Event, peers: &mut Peers) {
        match event {
            Event::Up(id, channel, Remote::Dialed(address)) => {
                self.entry.link_up(id, address, *channel)
            }
            Event::Up(id, channel, Remote::Directory(_)) => self.entry.directory_up(id, *channel),
            Event::Up(id, channel, _) => self.entry.client_up(id, *channel),
            Event::Message(id, message) => self.entry.receive(id, &message),
            Event::Closed(id) => self.entry.closed(id),
            Event::Tick => {
                self.entry.tick();
                self.status.set_ready(self.entry.is_ready());
            }
            Event::Layout(layout) => {
                self.batch_limit.set_layout(&layout);
                self.entry.limit_batches(self.batch_limit.bytes());
                self.entry.set_layout(layout);
            }
            Event::Admitted(address, message) => {
                self.batch_limit.admitted(&address, &message);
                self.entry.limit_batches(self.batch_limit.bytes());
            }
            Event::Stop => self.entry.stop(),
            Event::Merged(_) | Event::StartAlone => {}
        }
        self.time_phases();
        for action in self.entry.take_actions() {
            if let Action::CloseClient(_, cause) = action {
                self.metrics.refusals(cause).inc();
            }
            peers.perform(action);
        }
    }

    fn settle(&mut self, _: &mut Peers) -> bool {
        self.metrics.record(self.entry.stats());
        self.status.entry.send_replace(self.entry.stats());
        self.entry.has_stopped()
    }
}
