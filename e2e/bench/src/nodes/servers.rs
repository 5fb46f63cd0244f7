//! The measured servers, each a child process that runs this same program.

use std::{
    env, fs,
    io::{self, Seek},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, bail};
use pingpong_protocol::Parameters;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

use super::{
    mesh::Mesh,
    process::{Process, number_after},
};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    metrics: SocketAddr,
    child: Child,
    log: fs::File,
}

impl Server {
    /// The only backend of a cluster, with the default settings but for the round, files and memory.
    pub(crate) async fn backend(parameters: &Parameters, memory: u64) -> anyhow::Result<Self> {
        let [address] = free_addresses()?;
        let own = ["--role=backend".into(), format!("--memory={memory}")];
        Self::node(parameters, address, &address.to_string(), &own).await
    }

    /// The same, behind its sidecar.
    pub(crate) async fn backend_in(
        mesh: &Mesh,
        parameters: &Parameters,
        memory: u64,
    ) -> anyhow::Result<Self> {
        let name = mesh.backend_address();
        let own = [
            "--role=backend".into(),
            format!("--memory={memory}"),
            format!("--address={name}"),
        ];
        Self::node(parameters, mesh.proxies.backend.node, &name, &own).await
    }

    /// An entry of that cluster.
    pub(crate) async fn entry(
        parameters: &Parameters,
        backend: &Self,
        clients: u32,
    ) -> anyhow::Result<Self> {
        let [address] = free_addresses()?;
        let own = ["--role=entry".into(), format!("--max-clients={clients}")];
        Self::node(parameters, address, &backend.address.to_string(), &own).await
    }

    /// The same, behind its sidecar, through which it also reaches the backend.
    pub(crate) async fn entry_in(
        mesh: &Mesh,
        parameters: &Parameters,
        clients: u32,
    ) -> anyhow::Result<Self> {
        let sidecar = &mesh.proxies.entry;
        let own = [
            "--role=entry".into(),
            format!("--max-clients={clients}"),
            format!("--egress={}", sidecar.egress),
        ];
        Self::node(parameters, sidecar.node, &mesh.backend_address(), &own).await
    }

    pub(crate) async fn echo(writes: &str) -> anyhow::Result<Self> {
        let [address] = free_addresses()?;
        let arguments = ["echo".into(), address.to_string(), writes.into()];
        let mut server = Self::spawn(&arguments, address, address)?;
        let listens = async || TcpStream::connect(address).await.is_ok();
        server.wait_until(listens).await?;
        Ok(server)
    }

    async fn node(
        parameters: &Parameters,
        address: SocketAddr,
        backend: &str,
        own: &[String],
    ) -> anyhow::Result<Self> {
        // Two, since `address` is not taken yet and could be drawn again.
        let [first, second] = free_addresses()?;
        let metrics = if first == address { second } else { first };
        let shard = json!({"id": 0, "copies": [backend]});
        let layout = json!({"version": 1, "epoch": 1, "shards": [shard]});
        let shared = [
            "node".into(),
            format!("--cluster={}", parameters.cluster),
            format!("--round={}ms", parameters.round_ms),
            format!("--files={}", parameters.files.is_some()),
            format!("--layout={layout}"),
            format!("--listen={address}"),
            format!("--metrics-listen={metrics}"),
        ];
        let mut server = Self::spawn(&[&shared[..], own].concat(), address, metrics)?;
        let is_ready = async || {
            get(metrics, "/readyz").await.is_ok() && TcpStream::connect(address).await.is_ok()
        };
        server.wait_until(is_ready).await?;
        Ok(server)
    }

    fn spawn(
        arguments: &[String],
        address: SocketAddr,
        metrics: SocketAddr,
    ) -> anyhow::Result<Self> {
        let log = tempfile::tempfile()?;
        let settings = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"PINGPONG_");
        let child = Command::new(env::current_exe()?)
            .args(arguments)
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| !settings(name)))
            .stdin(Stdio::piped())
            .stderr(log.try_clone()?)
            .spawn()
            .context("cannot start a server")?;
        Ok(Self {
            address,
            metrics,
            child,
            log,
        })
    }

    async fn wait_until(&mut self, condition: impl AsyncFn() -> bool) -> anyhow::Result<()> {
        let wait = async {
            while !condition().await {
                if !matches!(self.child.try_wait(), Ok(None)) {
                    return false;
                }
                sleep(POLL).await;
            }
            true
        };
        if timeout(START_TIMEOUT, wait).await == Ok(true) {
            return Ok(());
        }
        bail!("a server did not become ready; it logged:\n{}", self.log()?)
    }

    fn log(&mut self) -> io::Result<String> {
        self.log.rewind()?;
        io::read_to_string(&self.log)
    }

    pub(crate) fn process(&self) -> Process {
        Process(self.child.id())
    }

    pub(crate) fn cpu_time(&self) -> anyhow::Result<Duration> {
        self.process().cpu_time()
    }

    pub(crate) fn resident_bytes(&self) -> anyhow::Result<u64> {
        self.process().resident_bytes()
    }

    pub(crate) fn peak_resident_bytes(&self) -> anyhow::Result<u64> {
        self.process().peak_resident_bytes()
    }

    /// Waits until a backend has no merge running.
    pub(crate) async fn finish_merges(&self) -> anyhow::Result<()> {
        while self.metric("store_merges_running").await? > 0 {
            sleep(POLL).await;
        }
        Ok(())
    }

    pub(crate) async fn metric(&self, name: &str) -> anyhow::Result<u64> {
        let page = get(self.metrics, "/metrics").await;
        number_after(
            &format!("pingpong_{name} "),
            &page.context("a node has died")?,
        )
        .with_context(|| format!("the node has no metric {name}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait() {
            let log = self.log().unwrap_or_default();
            eprintln!("a server ended ({status}); it logged:\n{log}");
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Completes when the parent closes standard input, so that no server outlives a killed benchmark.
pub(crate) async fn orphaned() {
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink()))
        .await
        .ok();
}

fn free_addresses<const N: usize>() -> anyhow::Result<[SocketAddr; N]> {
    let mut addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)); N];
    let mut held = Vec::new();
    for address in &mut addresses {
        let listener = TcpListener::bind(*address)?;
        *address = listener.local_addr()?;
        held.push(listener);
    }
    Ok(addresses)
}

async fn get(address: SocketAddr, path: &str) -> anyhow::Result<String> {
    let mut stream = TcpStream::connect(address).await?;
    let (request, mut response) = (format!("GET {path} HTTP/1.0\r\n\r\n"), String::new());
    stream.write_all(request.as_bytes()).await?;
    stream.read_to_string(&mut response).await?;
    match response.split(' ').nth(1) {
        Some("200") => Ok(response),
        status => bail!("{path} answered {status:?}"),
    }
}
