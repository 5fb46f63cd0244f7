//! Fills the backend with real cells before the first session opens.

use anyhow::ensure;
use pingpong_protocol::{MailboxId, Parameters, PerLane};
use pingpong_roles::Capacity;

use crate::nodes::{link::Link, mailbox, servers::Server};

/// The least that a backend accepts.
const LEAST_MEMORY: u64 = 16 << 20;

pub(super) struct Fill {
    clients: usize,
    /// The clients' own, and as many more, without files, as it takes to hold the cells.
    accounts: Vec<MailboxId>,
    rounds: u32,
}

impl Fill {
    /// For at least `cells` cells in the text lane.
    pub(super) fn new(parameters: &Parameters, clients: u32, cells: u32) -> Self {
        let accounts = clients.max(cells.div_ceil(parameters.ring_cells));
        Self {
            clients: clients as usize,
            accounts: (0..accounts).map(mailbox).collect(),
            rounds: cells.div_ceil(accounts),
        }
    }

    /// The least memory that admits these accounts, so that the measured backend is a full one.
    pub(super) fn memory(&self, parameters: &Parameters) -> u64 {
        Capacity::memory_for(parameters, self.accounts.len(), self.clients).max(LEAST_MEMORY)
    }

    /// Writes the batches that the accounts' rounds would, as fast as merges allow.
    pub(super) async fn run(
        &self,
        backend: &Server,
        parameters: &Parameters,
    ) -> anyhow::Result<()> {
        let accounts = PerLane {
            text: &self.accounts[..],
            files: parameters.files.map(|_| &self.accounts[..self.clients]),
        };
        let mut link = Link::dial(backend, parameters).await?;
        let admitted = link.open(accounts).await?;
        ensure!(admitted == self.accounts, "the backend refused an account");
        for position in 0..self.rounds {
            link.write(accounts, position).await?;
            backend.finish_merges().await?;
        }
        Ok(())
    }
}
