//! One node of a local cluster, as a child process.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::Context;
use serde_json::{Value, json};

use super::site::Site;

/// A node that keeps dying is started no more often than this.
const RESTART_INTERVAL: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Entry,
    Backend,
    Directory,
    Worker,
    Store,
}

impl Role {
    /// What makes this program a node in this role.
    fn command(self) -> [&'static str; 2] {
        match self {
            Self::Entry => ["node", "--role=entry"],
            Self::Backend => ["node", "--role=backend"],
            Self::Directory => ["node", "--role=directory"],
            Self::Worker => ["pir-node", "worker"],
            Self::Store => ["pir-node", "store"],
        }
    }
}

/// What it takes to start a node, and to start it again.
pub(super) struct Plan {
    pub(super) name: String,
    role: Role,
    pub(super) address: SocketAddr,
    metrics: SocketAddr,
    log: PathBuf,
    /// Found at the start: once this file has been replaced, the system no longer tells its path.
    program: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) environment: Vec<(&'static str, OsString)>,
}

impl Plan {
    pub(super) fn new(
        site: &mut Site,
        role: Role,
        name: String,
        shared: &[String],
    ) -> anyhow::Result<Self> {
        let (address, metrics) = (
            site.address(&name)?,
            site.address(&format!("{name} metrics"))?,
        );
        let own = [
            format!("--listen={address}"),
            format!("--metrics-listen={metrics}"),
        ];
        Ok(Self {
            log: site.path(&format!("logs/{name}.log")),
            program: env::current_exe().context("cannot find this program")?,
            arguments: [&own, shared].concat(),
            environment: Vec::new(),
            name,
            role,
            address,
            metrics,
        })
    }

    fn spawn(&self) -> anyhow::Result<Child> {
        let mut command = Command::new(&self.program);
        // Settings meant for some other node must not split this cluster.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PINGPONG_"))
        {
            command.env_remove(name);
        }
        command
            .args(self.role.command())
            .args(&self.arguments)
            .envs(self.environment.iter().cloned())
            // The node stops when this pipe closes, so it never outlives us.
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(File::options().append(true).create(true).open(&self.log)?)
            // Ctrl-C reaches only us, and we stop the nodes in order.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", self.name))
    }
}

pub(super) struct Process {
    pub(super) plan: Plan,
    child: Child,
    started: Instant,
}

impl Process {
    pub(super) fn start(plan: Plan) -> anyhow::Result<Self> {
        Ok(Self {
            child: plan.spawn()?,
            started: Instant::now(),
            plan,
        })
    }

    pub(super) fn exit_status(&mut self) -> anyhow::Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Returns how the last process ended, if a new one was started.
    pub(super) fn restart_if_dead(&mut self) -> anyhow::Result<Option<ExitStatus>> {
        let status = self
            .exit_status()?
            .filter(|_| self.started.elapsed() >= RESTART_INTERVAL);
        if status.is_some() {
            (self.child, self.started) = (self.plan.spawn()?, Instant::now());
        }
        Ok(status)
    }

    #[allow(
        clippy::disallowed_methods,
        reason = "asks our own child process, on loopback"
    )]
    pub(super) fn is_ready(&self) -> bool {
        let probe = || {
            let mut stream = TcpStream::connect_timeout(&self.plan.metrics, PROBE_TIMEOUT)?;
            stream.set_read_timeout(Some(PROBE_TIMEOUT))?;
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
            let mut status_line = [0; 12];
            stream
                .read_exact(&mut status_line)
                .map(|()| status_line.ends_with(b" 200"))
        };
        probe().unwrap_or(false)
    }

    /// The message of the last line that the node logged.
    pub(super) fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.plan.log).unwrap_or_default();
        let line = log.lines().last().unwrap_or_default();
        let parsed: Value = serde_json::from_str(line).unwrap_or_default();
        parsed["message"].as_str().unwrap_or(line).into()
    }

    /// This node's entry in `nodes.json`.
    pub(super) fn describe(&self) -> Value {
        json!({
            "name": self.plan.name,
            "role": self.plan.role,
            "pid": self.child.id(),
            "address": self.plan.address,
            "metrics": format!("http://{}/metrics", self.plan.metrics),
        })
    }

    pub(super) fn ask_to_stop(&mut self) {
        self.child.stdin = None;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
