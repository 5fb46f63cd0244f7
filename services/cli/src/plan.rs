//! `plan`: the cluster that a number of clients needs, by the nodes' own rules for memory.

mod group;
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
use pingpong_client::MAX_MEMBERS;
use serde::Serialize;

use self::{group::Group, report::Report, sizing::Demand};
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

    /// Size the ring for a group of so many people, unless --ring is given
    #[arg(long, value_name = "PEOPLE", value_parser = value_parser!(u32).range(2..=MAX_MEMBERS as i64))]
    group: Option<u32>,

    /// How many of one member's posts should be able to wait while the others are away
    #[arg(long, value_name = "N", default_value_t = 20, requires = "group", value_parser = value_parser!(u32).range(1..=1000))]
    posts: u32,

    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Plan {
    pub(crate) fn run(mut self) -> anyhow::Result<()> {
        if let (Some(people), None) = (self.group, self.cluster.storage.ring) {
            let usual = match self.cluster.mode {
                Mode::Enclave => pingpong_protocol::Parameters::new("plan").ring_cells,
                Mode::Pir => {
                    pingpong_pir_core::PirParameters::new("plan")
                        .common
                        .ring_cells
                }
            };
            self.cluster.storage.ring = Some(Group::ring_for(people, self.posts, usual));
        }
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
        let group = self.group.zip(self.cluster.storage.ring);
        let group = group.map(|(people, ring)| Group::with_ring(people, ring));
        match (self.json, group) {
            (true, _) => writeln!(
                io::stdout(),
                "{}",
                serde_json::to_string(&WithGroup { report, group })?
            )?,
            (false, Some(group)) => writeln!(io::stdout(), "{report}\n{group}")?,
            (false, None) => writeln!(io::stdout(), "{report}")?,
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct WithGroup<R> {
    #[serde(flatten)]
    report: R,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<Group>,
}
