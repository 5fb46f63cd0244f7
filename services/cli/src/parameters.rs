//! The options with which `dev` and `plan` both describe a cluster.

use std::time::Duration;

use pingpong_protocol::{Parameters, Routing};

#[derive(clap::Args)]
pub(crate) struct ClusterOptions {
    /// Cells in each account's ring. An eighth of them can wait for one friend [default: 512]
    #[arg(long, value_name = "N")]
    pub(crate) ring: Option<u32>,

    /// Go without the file lane: far less traffic and memory, and slow files
    #[arg(long)]
    no_files: bool,

    /// Padded shares out the reads among the shards, and weakens privacy
    #[arg(long, value_name = "broadcast|padded", default_value_t = Routing::default())]
    routing: Routing,

    /// How long messages wait after their sender has left
    #[arg(long, default_value = "30d", value_parser = humantime::parse_duration)]
    retention: Duration,
}

impl ClusterOptions {
    /// Not yet validated.
    pub(crate) fn parameters(&self, cluster: &str, round: Duration) -> Parameters {
        let defaults = Parameters::new(cluster).with_times(round, self.retention);
        Parameters {
            ring_cells: self.ring.unwrap_or(defaults.ring_cells),
            files: defaults.files.filter(|_| !self.no_files),
            routing: self.routing,
            ..defaults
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
