//! A `pingpong-node` process, and the ways to hold it in.

use std::{
    env, fs,
    net::{SocketAddr, TcpListener},
    process::{Child, Command},
    thread,
};

use anyhow::{Context, Result, ensure};
use nix::libc::{ENOSYS, SYS_brk, SYS_mremap};
use pingpong_node::Enclave;
use pingpong_protocol::Parameters;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::wait_for;

const NODE: &str = env!("CARGO_BIN_EXE_pingpong-node");
const THREADS: u8 = 2;

pub(crate) fn enclave() -> Enclave {
    Enclave::new(enclave_mib() << 20, THREADS)
}

fn enclave_mib() -> u64 {
    env::var("PINGPONG_TEST_ENCLAVE_MIB").map_or(256, |text| text.parse().unwrap())
}

#[derive(Clone, Copy)]
pub(crate) enum Within {
    Nothing,
    /// An enclave's addresses, and the memory calls that Gramine has.
    Enclave,
    /// So many open files.
    Files(usize),
}

/// Dropping it is `kill -9`.
pub(crate) struct Node {
    pub(crate) address: SocketAddr,
    pub(crate) metrics: SocketAddr,
    child: Child,
    log: NamedTempFile,
}

impl Node {
    /// The only backend of its cluster.
    pub(crate) fn backend(parameters: &Parameters, memory: u64, within: Within) -> Result<Self> {
        let address = free_address()?;
        let own = [
            ("ROLE", "backend".into()),
            ("MEMORY", memory.to_string()),
            ("LAYOUT", layout(&[vec![address.to_string()]])),
        ];
        Self::start(parameters, address, &own, within)
    }

    /// An entry for which `backend` stands in for every copy of these shards.
    pub(crate) fn entry(
        parameters: &Parameters,
        (backend, shards): (SocketAddr, &[Vec<String>]),
        within: Within,
    ) -> Result<Self> {
        let own = [
            ("ROLE", "entry".into()),
            ("EGRESS", backend.to_string()),
            ("LAYOUT", layout(shards)),
        ];
        Self::start(parameters, free_address()?, &own, within)
    }

    fn start(
        parameters: &Parameters,
        address: SocketAddr,
        own: &[(&str, String)],
        within: Within,
    ) -> Result<Self> {
        let (metrics, log) = (free_address()?, NamedTempFile::new()?);
        let shared = [
            ("CLUSTER", parameters.cluster.clone()),
            ("ROUND", format!("{}ms", parameters.round_ms)),
            ("CELL_BYTES", parameters.cell_bytes.to_string()),
            ("FRIENDS", parameters.friends.to_string()),
            ("WRITES", parameters.writes.to_string()),
            ("READS", parameters.reads.to_string()),
            ("RING_CELLS", parameters.ring_cells.to_string()),
            ("FILES", parameters.files.is_some().to_string()),
            ("THREADS", THREADS.to_string()),
            ("LISTEN", address.to_string()),
            ("METRICS_LISTEN", metrics.to_string()),
        ];
        let mut command = Command::new("prlimit");
        command.env_clear().env("PATH", env::var("PATH")?);
        for (name, value) in shared.iter().chain(own) {
            command.env(format!("PINGPONG_{name}"), value);
        }
        match within {
            Within::Nothing => command.arg("--core=0"),
            Within::Files(files) => command.arg(format!("--nofile={files}")),
            // The variables are those of the manifest.
            Within::Enclave => command
                .args(["--core=0", &format!("--as={}", enclave().address_bytes())])
                .env("ENCLAVE_SIZE", format!("{}M", enclave_mib()))
                .env("MALLOC_ARENA_MAX", "1"),
        };
        command.arg(NODE).stderr(log.reopen()?);
        // On a thread of its own, since a filter stays with the thread and its children.
        let spawn = move || {
            if let Within::Enclave = within {
                map_memory_as_gramine_does()?;
            }
            command.spawn().context("cannot run prlimit")
        };
        Ok(Self {
            address,
            metrics,
            child: thread::spawn(spawn).join().unwrap()?,
            log,
        })
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap_or_default()
    }

    pub(crate) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    pub(crate) async fn wait_to_say(&mut self, text: &str, times: usize) -> Result<()> {
        wait_for(text, async || {
            let has_ended = self.has_ended()?;
            let has_said = self.log().matches(text).count() >= times;
            ensure!(has_said || !has_ended, "the node has ended");
            Ok(has_said)
        })
        .await
    }

    pub(crate) async fn ready(mut self) -> Result<Self> {
        self.wait_to_say("listening", 1).await?;
        let is_ready = async || Ok(self.get("/readyz").await?.ends_with("\nready\n"));
        wait_for("a node to be ready", is_ready).await?;
        Ok(self)
    }

    pub(crate) async fn get(&self, path: &str) -> Result<String> {
        let (mut stream, mut page) = (TcpStream::connect(self.metrics).await?, String::new());
        let request = format!("GET {path} HTTP/1.0\r\n\r\n");
        stream.write_all(request.as_bytes()).await?;
        stream.read_to_string(&mut page).await?;
        Ok(page)
    }
}

impl Drop for Node {
    /// What it prints shows if the test fails.
    fn drop(&mut self) {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()));
        let status = status.unwrap_or_default();
        match status.lines().find(|line| line.starts_with("VmPeak")) {
            Some(peak) => println!("{}: {peak}", self.address),
            None => println!("{} has ended, saying:\n{}", self.address, self.log()),
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Gramine has no `mremap`, so a block that grows is copied, and next to no `brk`, so the heap never shrinks.
fn map_memory_as_gramine_does() -> Result<()> {
    // `brk` fails by returning a low address.
    for (call, error) in [(SYS_mremap, ENOSYS), (SYS_brk, 0)] {
        let filter = SeccompFilter::new(
            [(call, Vec::new())].into(),
            SeccompAction::Allow,
            SeccompAction::Errno(error.try_into()?),
            env::consts::ARCH.try_into()?,
        )?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}

fn layout(shards: &[Vec<String>]) -> String {
    let shard = |(id, copies)| format!(r#"{{"id":{id},"copies":{copies:?}}}"#);
    let shards: Vec<_> = shards.iter().enumerate().map(shard).collect();
    format!(
        r#"{{"version":1,"epoch":1,"shards":[{}]}}"#,
        shards.join(",")
    )
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
