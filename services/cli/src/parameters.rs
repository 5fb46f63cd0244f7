//! The options with which `dev` and `plan` both describe a cluster.

use std::time::Duration;

use anyhow::ensure;
use pingpong_pir_core::PirParameters;
use pingpong_protocol::{Parameters, Routing};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Mode {
    /// Oblivious algorithms in SGX enclaves
    Enclave,
    /// Private information retrieval, on any machine
    Pir,
}

#[derive(clap::Args)]
pub(crate) struct ClusterOptions {
    /// How the cluster hides who talks to whom
    #[arg(long, default_value = "enclave", ignore_case = true)]
    pub(crate) mode: Mode,

    #[command(flatten)]
    pub(crate) storage: StorageOptions,

    /// Go without the file lane: far less traffic and memory, and slow files
    #[arg(long)]
    no_files: bool,

    /// Padded shares out the reads among the shards, and weakens privacy
    #[arg(long, value_name = "broadcast|padded", default_value_t = Routing::default())]
    routing: Routing,
}

/// What a cluster keeps, and how clients fetch it.
#[derive(clap::Args)]
pub(crate) struct StorageOptions {
    /// Cells in each account's ring. An eighth of them can wait for one friend [default: 512, or 64 in
    /// PIR mode]
    #[arg(long, value_name = "N")]
    pub(crate) ring: Option<u32>,

    /// How long messages wait after their sender has left
    #[arg(long, default_value = "30d", value_parser = humantime::parse_duration)]
    retention: Duration,

    /// In PIR mode, up to how many accounts every client gets every row [default: while that is cheaper]
    #[arg(long, value_name = "N")]
    broadcast_accounts: Option<u32>,
}

impl ClusterOptions {
    /// For enclave mode. Not yet validated.
    pub(crate) fn parameters(&self, cluster: &str, round: Duration) -> Parameters {
        let defaults = Parameters::new(cluster).with_times(round, self.storage.retention);
        Parameters {
            ring_cells: self.storage.ring.unwrap_or(defaults.ring_cells),
            files: defaults.files.filter(|_| !self.no_files),
            routing: self.routing,
            ..defaults
        }
    }

    /// Refuses an option that the mode would ignore. `for_enclaves` are the caller's own, if given.
    pub(crate) fn check_mode(&self, for_enclaves: &[(&str, bool)]) -> anyhow::Result<()> {
        if self.mode == Mode::Enclave {
            let is_given = self.storage.broadcast_accounts.is_some();
            ensure!(!is_given, "--broadcast-accounts needs --mode pir");
            return Ok(());
        }
        let routing = ("--routing", self.routing != Routing::default());
        for (name, is_given) in for_enclaves.iter().chain([&routing]) {
            ensure!(!is_given, "{name} does not apply to --mode pir");
        }
        Ok(())
    }
}

impl StorageOptions {
    /// Not yet validated.
    pub(crate) fn for_pir(
        &self,
        cluster: &str,
        round: Duration,
        [writes, reads]: [u32; 2],
    ) -> PirParameters {
        let defaults = PirParameters::new(cluster)
            .common
            .with_times(round, self.retention);
        PirParameters {
            common: Parameters {
                ring_cells: self.ring.unwrap_or(defaults.ring_cells),
                writes,
                reads,
                ..defaults
            },
            broadcast_accounts: self.broadcast_accounts,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn no_options_give_a_real_clusters_defaults() {
        #[derive(Parser)]
        struct Command {
            #[command(flatten)]
            options: ClusterOptions,
        }
        let (options, real) = (Command::parse_from(["dev"]).options, Parameters::new("c"));
        assert_eq!(options.parameters("c", real.round()), real);
    }
}
