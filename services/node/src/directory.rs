//! The directory role on the machine's thread, and the file that holds its pages.

mod settings;

use std::{fs::File, io, os::unix::fs::FileExt, sync::Arc};

use pingpong_directory::{DirectoryError, Volume};
use pingpong_roles::{DirectoryCopy, DirectoryStats, Peer};
use rand::{SeedableRng, rngs::ChaCha20Rng};

pub(crate) use self::settings::Settings;
use crate::{
    machine::{Event, Handle, Machine, Peers, Remote},
    metrics::DirectoryMetrics,
    status::Status,
};

pub(crate) struct DirectoryMachine {
    copy: DirectoryCopy<PageFile>,
    clock: Handle,
    metrics: DirectoryMetrics,
    status: Arc<Status>,
    last: DirectoryStats,
    stopping: bool,
}

/// The host may read and change it at will: the pages protect themselves.
#[derive(Clone)]
struct PageFile(Arc<File>);

impl DirectoryMachine {
    pub(crate) fn new(
        settings: &Settings,
        address: String,
        memory: u64,
        clock: Handle,
        status: Arc<Status>,
    ) -> anyhow::Result<Self> {
        let (sizes, policy) = (settings.sizes(memory)?, settings.policy()?);
        let volume = PageFile(Arc::new(settings.open_volume()?));
        let rng = ChaCha20Rng::from_rng(&mut rand::rng());
        Ok(Self {
            copy: DirectoryCopy::new(address, sizes, policy, volume, rng),
            clock,
            metrics: DirectoryMetrics::register(&status.metrics),
            status,
            last: DirectoryStats::default(),
            stopping: false,
        })
    }

    fn act_on(&mut self, event: Event, peers: &mut Peers) -> Result<(), DirectoryError> {
        match event {
            Event::Up(id, channel, remote) => {
                let peer = match remote {
                    Remote::Directory(address) => Peer::Source(address),
                    Remote::Backend => Peer::Target,
                    Remote::Entry => Peer::Entry,
                    Remote::Client | Remote::Dialed(_) => {
                        unreachable!("the directory talks to no client or backend")
                    }
                };
                self.copy.link_up(id, peer, *channel);
            }
            Event::Message(id, message) => self.copy.receive(id, &message)?,
            Event::Closed(id) => self.copy.closed(id)?,
            Event::Tick => self
                .copy
                .tick(self.clock.unix_time().try_into().unwrap_or(u32::MAX))?,
            Event::Layout(layout) => self.copy.set_layout(layout),
            Event::StartAlone => self.copy.start_alone(),
            Event::Stop => self.stopping = true,
            Event::Admitted(..) | Event::Merged(_) => {}
        }
        loop {
            (self.copy.take_actions().into_iter()).for_each(|action| peers.perform(action));
            if !self.copy.work()? {
                return Ok(());
            }
        }
    }

    fn log_changes(&mut self, stats: DirectoryStats) {
        let last = std::mem::replace(&mut self.last, stats);
        if (stats.is_leader, stats.is_level) != (last.is_leader, last.is_level) {
            let news = match (stats.is_leader, stats.is_level) {
                (true, _) => "leading",
                (false, true) => "following",
                (false, false) => "loading the leader's state",
            };
            tracing::info!(accounts = stats.accounts, "{news}");
        }
        if last.founded != 0 && stats.founded > last.founded {
            tracing::warn!(
                "the directory has lost some requests; clients will publish their names again"
            );
        }
    }
}

impl Machine for DirectoryMachine {
    fn handle(&mut self, event: Event, peers: &mut Peers) {
        if !self.stopping
            && let Err(error) = self.act_on(event, peers)
        {
            self.status
                .fail(format!("the directory has stopped: {error}"));
            self.stopping = true;
        }
    }

    fn settle(&mut self, _: &mut Peers) -> bool {
        let stats = self.copy.stats();
        self.log_changes(stats);
        self.status.set_ready(stats.is_level);
        self.metrics.record(&stats);
        self.status.directory.send_replace(Some(stats));
        self.stopping
    }
}

impl Volume for PageFile {
    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(bytes, offset)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    fn truncate(&mut self, offset: u64) -> io::Result<()> {
        self.0.set_len(offset)
    }
}
