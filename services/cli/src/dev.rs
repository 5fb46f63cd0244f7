//! `dev`: a cluster of real processes on loopback. Its enclaves, if it has any, are simulated.

mod pir;
mod process;
mod site;

use std::{
    fs, io,
    ops::RangeInclusive,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use pingpong_attest::Policy;
use pingpong_client::Profile;
use pingpong_node::DEFAULT_MEMORY;
use pingpong_protocol::Parameters;
use pingpong_replication::{Layout, Shard};
use pingpong_roles::Capacity;
use tokio::time::sleep;

use self::{
    process::{Plan, Process, Role},
    site::{NODES, PROFILE, Site},
};
use crate::{
    parameters::{ClusterOptions, Mode},
    signals::stop_requested,
    terminal::note,
};

/// What a node accepts as its memory.
const MEMORY: RangeInclusive<u64> = 1 << 24..=1 << 40;
/// Holds the whole of a directory of the default capacity, so that it writes nothing to disk.
const DIRECTORY_MEMORY: u64 = 128 << 20;
const DIRECTORY_CAPACITY: u32 = 2000;
const POLL: Duration = Duration::from_millis(50);
const START_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Dev {
    /// Where to write profile.json, nodes.json and the logs. Use it again to keep your accounts
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,

    /// Entry nodes, or in PIR mode workers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    entries: u32,

    /// Backend shards
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    shards: u32,

    /// Copies of each shard, and of the directory
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=8))]
    copies: u32,

    /// Each backend's memory, which sets how many accounts it admits
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MEMORY)]
    memory: u64,

    /// Go without the directory, in which people find each other by name
    #[arg(long)]
    no_directory: bool,

    /// The accounts that the directory has room for
    #[arg(long, value_name = "N", default_value_t = DIRECTORY_CAPACITY, conflicts_with = "no_directory",
          value_parser = clap::value_parser!(u32).range(1..=200_000))]
    directory_capacity: u32,

    /// Have the directory take the vouchers of the issuer with this stamp key. May be given several times
    #[arg(long, value_name = "KEY", conflicts_with = "no_directory")]
    stamp_key: Vec<String>,

    #[command(flatten)]
    cluster: ClusterOptions,

    /// Admit only clients that show this token. May be given several times
    #[arg(long, value_name = "TOKEN")]
    sign_up_token: Vec<String>,

    /// The length of a round
    #[arg(long, default_value = "200ms", value_parser = humantime::parse_duration)]
    round: Duration,

    /// Writes per client and round
    #[arg(long, value_name = "N", default_value_t = 1)]
    writes: u32,

    /// Reads per client and round
    #[arg(long, value_name = "N", default_value_t = 1)]
    reads: u32,
}

impl Dev {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        self.cluster.check_mode(&[
            ("--shards", self.shards != 1),
            ("--copies", self.copies != 1),
            ("--memory", self.memory != DEFAULT_MEMORY),
            (
                "--directory-capacity",
                self.directory_capacity != DIRECTORY_CAPACITY,
            ),
            ("--stamp-key", !self.stamp_key.is_empty()),
        ])?;
        let (site, plans, profile) = match self.cluster.mode {
            Mode::Enclave => self.with_enclaves()?,
            Mode::Pir => self.with_pir()?,
        };
        let mut nodes = plans
            .into_iter()
            .map(Process::start)
            .collect::<anyhow::Result<Vec<_>>>()?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let result = tokio::select! {
                biased;
                () = stop_requested() => Ok(()),
                result = supervise(&site, &profile, &mut nodes) => result,
            };
            stop(&mut nodes).await.and(result)
        })
    }

    fn with_enclaves(&self) -> anyhow::Result<(Site, Vec<Plan>, Profile)> {
        self.check()?;
        let mut site = Site::open(&self.dir)?;
        let parameters = self.parameters(site.cluster());
        let plans = self.plan(&mut site, &parameters)?;
        let profile = Profile::new(&parameters, self.addresses(&plans), Policy::simulated());
        Ok((site, plans, profile))
    }

    /// The nodes that take clients come first.
    fn addresses(&self, plans: &[Plan]) -> Vec<String> {
        let entries = plans.iter().take(self.entries as usize);
        entries
            .map(|entry| format!("http://{}", entry.address))
            .collect()
    }

    fn parameters(&self, cluster: &str) -> Parameters {
        Parameters {
            writes: self.writes,
            reads: self.reads,
            ..self.cluster.parameters(cluster, self.round)
        }
    }

    /// Refuses what a node would, before anything is written.
    fn check(&self) -> anyhow::Result<()> {
        let (parameters, memory) = (self.parameters("dev"), self.memory);
        parameters.validate()?;
        let with_files = parameters.files.is_some().into();
        let least = Capacity::memory_for(&parameters, 1, with_files).max(*MEMORY.start());
        ensure!(
            memory >= least,
            "--memory is {memory} bytes, which is too small for any account; give at least {least}"
        );
        ensure!(
            memory <= *MEMORY.end(),
            "--memory is {memory} bytes; it must be at most {}",
            MEMORY.end()
        );
        Ok(())
    }

    /// The entries, then the backends, then the directory.
    fn plan(&self, site: &mut Site, parameters: &Parameters) -> anyhow::Result<Vec<Plan>> {
        let mut arguments = vec![
            format!("--cluster={}", parameters.cluster),
            format!("--round={}ms", parameters.round_ms),
            format!("--retention={}s", parameters.retention_secs),
            format!("--writes={}", parameters.writes),
            format!("--reads={}", parameters.reads),
            format!("--ring-cells={}", parameters.ring_cells),
            format!("--files={}", parameters.files.is_some()),
            format!("--routing={}", parameters.routing),
        ];
        let directory = self.plan_directory(site, &arguments)?;
        arguments.push(format!("--memory={}", self.memory));
        let (mut backends, mut shards) = (Vec::new(), Vec::new());
        for id in 0..self.shards {
            let mut shard = Shard {
                id,
                ..Shard::default()
            };
            for copy in 0..self.copies {
                let name = format!("backend-{id}-{copy}");
                let plan = Plan::new(site, Role::Backend, name, &arguments)?;
                shard.copies.push(plan.address.to_string());
                backends.push(plan);
            }
            shards.push(shard);
        }
        let copies = directory.iter().map(|copy| copy.address.to_string());
        let layout = Layout::new(1, shards)?.with_directory(copies.collect())?;
        let layout = format!("--layout={}", serde_json::to_string(&layout)?);
        backends.extend(directory);
        for backend in &mut backends {
            backend.arguments.push(layout.clone());
        }
        arguments.extend([layout, format!("--directory={}", !self.no_directory)]);
        if !self.sign_up_token.is_empty() {
            arguments.push(format!("--sign-up-tokens={}", self.sign_up_token.join(" ")));
        }
        let entry = |id| Plan::new(site, Role::Entry, format!("entry-{id}"), &arguments);
        (0..self.entries)
            .map(entry)
            .chain(backends.into_iter().map(Ok))
            .collect()
    }

    fn plan_directory(&self, site: &mut Site, arguments: &[String]) -> anyhow::Result<Vec<Plan>> {
        let copy = |number| {
            let name = format!("directory-{number}");
            let volume = site.path(&name);
            fs::create_dir_all(&volume)
                .with_context(|| format!("cannot make {}", volume.display()))?;
            let mut plan = Plan::new(site, Role::Directory, name, arguments)?;
            plan.arguments.extend([
                format!("--memory={DIRECTORY_MEMORY}"),
                format!("--directory-capacity={}", self.directory_capacity),
            ]);
            plan.environment.extend([
                ("PINGPONG_DIRECTORY_VOLUME", volume.into()),
                ("PINGPONG_DIRECTORY_RECEIPT_KEY", site.receipt_key()?.into()),
                (
                    "PINGPONG_DIRECTORY_ISSUERS",
                    self.stamp_key.join(" ").into(),
                ),
            ]);
            Ok(plan)
        };
        let copies = if self.no_directory { 0 } else { self.copies };
        (0..copies).map(copy).collect()
    }
}

/// Completes, in a node, when `dev` closes its standard input.
pub(crate) async fn orphaned() {
    let drain = || io::copy(&mut io::stdin(), &mut io::sink());
    tokio::task::spawn_blocking(drain).await.ok();
}

async fn supervise(site: &Site, profile: &Profile, nodes: &mut [Process]) -> anyhow::Result<()> {
    let deadline = Instant::now() + START_TIMEOUT;
    while !nodes.iter().all(Process::is_ready) {
        for node in nodes.iter_mut() {
            if let Some(status) = node.exit_status()? {
                bail!(
                    "{} did not start ({status}): {}",
                    node.plan.name,
                    node.last_words()
                );
            }
        }
        ensure!(
            Instant::now() < deadline,
            "the nodes did not become ready; see {}",
            site.path("logs").display()
        );
        sleep(POLL).await;
    }
    let publish_nodes = |nodes: &[Process]| {
        site.publish(
            NODES,
            &nodes.iter().map(Process::describe).collect::<Vec<_>>(),
        )
    };
    publish_nodes(nodes)?;
    site.publish(PROFILE, profile)?;
    let kind = match profile.is_simulated() {
        true => "with simulated enclaves, which give no privacy from this machine",
        false => "in PIR mode",
    };
    note(format_args!(
        "Ready: {} nodes {kind}.\n\
         Join with: pingpong --home DIR init --profile {}",
        nodes.len(),
        site.path(PROFILE).display(),
    ));

    loop {
        sleep(POLL).await;
        for position in 0..nodes.len() {
            if let Some(status) = nodes[position].restart_if_dead()? {
                note(format_args!(
                    "{} ended ({status}), and is started again",
                    nodes[position].plan.name
                ));
                publish_nodes(nodes)?;
            }
        }
    }
}

/// Whatever is still running afterwards is killed when it is dropped.
async fn stop(nodes: &mut [Process]) -> anyhow::Result<()> {
    nodes.iter_mut().for_each(Process::ask_to_stop);
    let deadline = Instant::now() + STOP_TIMEOUT;
    for node in nodes {
        while node.exit_status()?.is_none() && Instant::now() < deadline {
            sleep(POLL).await;
        }
    }
    Ok(())
}
