//! `plan`: the cluster that a number of clients needs, by the nodes' own rules for memory.

mod pir;
mod report;
mod sizing;

use std::{
    fmt::Display,
    io::{self, Write},
    time::Duration,
};

use anyhow::ensure;
use clap::{builder::TypedValueParser, value_parser};
use serde::Serialize;

use self::{report::Report, sizing::Demand};
use crate::parameters::{ClusterOptions, Mode};

const MAX_ACCOUNTS: u64 = 1_000_000_000;

#[derive(clap::Args)]
pub(crate) struct Plan {
    /// Clients that are online at once, around the clock
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_ACCOUNTS))]
    clients: u64,

    /// Accounts, online or not. One counts until 30 days after its retention has run out [default: the clients]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_ACCOUNTS))]
    accounts: Option<u64>,

    #[command(flatten)]
    cluster: ClusterOptions,

    /// The length of a round [default: 1s, or in PIR mode the shortest from 2s up that two cores serve]
    #[arg(long, value_parser = humantime::parse_duration)]
    round: Option<Duration>,

    /// Copies of each shard
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u64).range(1..=5))]
    copies: u64,

    /// A backend's enclave, in GiB [default: the smallest that needs one shard, or else 16]
    #[arg(long, value_name = "GIB", value_parser = clap::builder::PossibleValuesParser::new(["1", "4", "16"]).try_map(|size| size.parse::<u64>()))]
    enclave: Option<u64>,

    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Plan {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let for_enclaves = [
            ("--copies", self.copies != 2),
            ("--enclave", self.enclave.is_some()),
        ];
        self.cluster.check_mode(&for_enclaves)?;
        let (clients, accounts) = (self.clients, self.accounts.unwrap_or(self.clients));
        ensure!(
            accounts >= clients,
            "--accounts is {accounts}, and each of the {clients} clients needs one"
        );
        if self.cluster.mode == Mode::Pir {
            return self.print(&pir::Report::new(
                &self.cluster.storage,
                self.round,
                clients,
                accounts,
            )?);
        }
        let parameters =
            (self.cluster).parameters("plan", self.round.unwrap_or(Duration::from_secs(1)));
        parameters.validate()?;
        let demand = Demand {
            parameters,
            clients,
            accounts,
        };
        let backends = demand.backends(self.enclave);
        let recommended = match self.cluster.storage.ring {
            None => demand.larger_ring(backends, self.enclave.is_none()),
            Some(_) => None,
        };
        self.print(&Report::new(&demand, backends, self.copies, recommended))
    }

    fn print(&self, report: &(impl Serialize + Display)) -> anyhow::Result<()> {
        match self.json {
            true => writeln!(io::stdout(), "{}", serde_json::to_string(report)?)?,
            false => writeln!(io::stdout(), "{report}")?,
        }
        Ok(())
    }
}
