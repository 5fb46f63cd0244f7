//! A `pingpong dev` in a temporary directory.

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use nix::sys::signal::Signal;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Daemon, User, daemon::signal, wait_for};

/// A running local cluster. Dropping it ends every node.
pub struct Cluster {
    dev: Option<Daemon>,
    binary: PathBuf,
    arguments: Vec<String>,
    directory: TempDir,
}

/// One line of `nodes.json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Node {
    /// Such as `entry-0`.
    pub name: String,
    /// `entry` or `backend`, or in PIR mode `worker` or `store`.
    pub role: String,
    /// Changes when the node is restarted.
    pub pid: u32,
    /// Where it serves gRPC.
    pub address: SocketAddr,
    /// A URL.
    pub metrics: String,
}

impl Cluster {
    /// Runs `binary dev` with these space-separated arguments, and waits until it is ready.
    pub fn start(binary: impl Into<PathBuf>, arguments: &str) -> anyhow::Result<Self> {
        let mut cluster = Self::without_nodes(binary)?;
        cluster.resume_with(arguments).map(|()| cluster)
    }

    /// Only the directory, for a caller that starts the nodes and writes `profile.json` itself.
    pub fn without_nodes(binary: impl Into<PathBuf>) -> anyhow::Result<Self> {
        Ok(Self {
            dev: None,
            binary: binary.into(),
            arguments: Vec::new(),
            directory: TempDir::new()?,
        })
    }

    /// Stops `dev` with SIGTERM, and checks that it ends well.
    pub fn stop(&mut self) -> anyhow::Result<()> {
        let status = self.dev.take().context("dev is not running")?.stop()?;
        ensure!(status.success(), "dev ended with {status}");
        Ok(())
    }

    /// Ends `dev` itself with `kill -9`.
    pub fn kill(&mut self) {
        self.dev = None;
    }

    /// Runs `dev` in the same directory.
    pub fn resume(&mut self) -> anyhow::Result<()> {
        let mut dev = Daemon::start(&mut self.dev_command(), self.path("dev.log"))?;
        dev.wait_to_say("Ready")?;
        self.dev = Some(dev);
        Ok(())
    }

    /// As [`Self::resume`], with other arguments.
    pub fn resume_with(&mut self, arguments: &str) -> anyhow::Result<()> {
        self.arguments = arguments.split_whitespace().map(Into::into).collect();
        self.resume()
    }

    /// The command that starts this cluster.
    pub fn dev_command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .arg("dev")
            .arg("--dir")
            .arg(self.directory.path())
            .args(&self.arguments);
        command
    }

    /// A path that is removed with the cluster.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A new account on this cluster.
    pub fn user(&self, name: &str) -> anyhow::Result<User> {
        self.user_with(name, |_| {})
    }

    /// A new account, made from this cluster's profile after `edit`.
    pub fn user_with(&self, name: &str, edit: impl FnOnce(&mut Value)) -> anyhow::Result<User> {
        let mut profile = read_json(&self.path("profile.json"))?;
        edit(&mut profile);
        let path = self.path(&format!("{name}.profile.json"));
        fs::write(&path, profile.to_string())?;
        let user = User::new(&self.binary, name, self.path(name));
        let path = path.to_string_lossy();
        let mut init = vec!["init", "--profile", &path];
        let is_real = profile["attestation"]["platform"] == "SGX" || profile["mode"] == "PIR";
        init.extend(is_real.then_some("--unencrypted"));
        user.ok(&init)?;
        Ok(user)
    }

    /// The entries, then the backends.
    pub fn nodes(&self) -> anyhow::Result<Vec<Node>> {
        Ok(serde_json::from_value(read_json(
            &self.path("nodes.json"),
        )?)?)
    }

    /// Ends a node with `signal`, and waits until `dev` has started another in its place.
    pub fn replace(&self, node: &Node, signal: Signal) -> anyhow::Result<()> {
        node.signal(signal)?;
        wait_for("a restart", || {
            Ok(self.nodes()?.iter().all(|now| now.pid != node.pid))
        })
    }

    /// Waits until the first entry has served this many more rounds.
    pub fn wait_rounds(&self, rounds: u64) -> anyhow::Result<()> {
        let until = self.rounds()? + rounds;
        wait_for("rounds to pass", || Ok(self.rounds()? >= until))
    }

    /// The rounds that the first entry has served.
    pub fn rounds(&self) -> anyhow::Result<u64> {
        self.nodes()?[0].metric("pingpong_rounds_served_total")
    }
}

impl Node {
    /// Sends it a signal.
    pub fn signal(&self, which: Signal) -> anyhow::Result<()> {
        signal(self.pid, which)
    }

    /// The value of a metric without labels.
    pub fn metric(&self, name: &str) -> anyhow::Result<u64> {
        let url = self
            .metrics
            .strip_prefix("http://")
            .and_then(|url| url.split_once('/'));
        let (host, path) = url.context("the metrics are not at an http URL")?;
        let (mut stream, mut page) = (TcpStream::connect(host)?, String::new());
        stream.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut page)?;
        let value = page
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value
            .with_context(|| format!("{} has no metric {name}", self.name))?
            .parse()?)
    }
}

fn read_json(path: &Path) -> anyhow::Result<Value> {
    Ok(serde_json::from_slice(
        &fs::read(path).with_context(|| path.display().to_string())?,
    )?)
}
