//! A cluster's Envoys on loopback, which the operator's `loopback-mesh` program configures and runs.

use std::{
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::Path,
    process::{Child, Command, Stdio},
};

use anyhow::Context;
use serde::Deserialize;

use super::{connection::Connections, process::Process};

pub(crate) struct Mesh {
    pub(crate) proxies: Proxies,
    root: String,
    _program: Program,
}

#[derive(Deserialize)]
pub(crate) struct Proxies {
    pub(crate) gateway: Proxy,
    pub(crate) entry: Proxy,
    pub(crate) backend: Proxy,
}

#[derive(Deserialize)]
pub(crate) struct Proxy {
    #[serde(rename = "pid")]
    pub(crate) process: Process,
    inbound: SocketAddr,
    pub(super) egress: SocketAddr,
    /// Where its node must listen.
    pub(super) node: SocketAddr,
}

/// The line that the program prints once every Envoy is ready.
#[derive(Deserialize)]
struct Started {
    root: String,
    proxies: Proxies,
}

struct Program(Child);

impl Mesh {
    pub(crate) fn start(program: &Path) -> anyhow::Result<Self> {
        let child = Command::new(program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let (mut program, mut line) = (Program(child), String::new());
        let output = program.0.stdout.take().expect("it was piped");
        BufReader::new(output).read_line(&mut line)?;
        let Started { root, proxies } =
            serde_json::from_str(&line).context("the proxies did not start")?;
        Ok(Self {
            proxies,
            root,
            _program: program,
        })
    }

    /// The way in for clients.
    pub(crate) fn connections(&self) -> anyhow::Result<Connections> {
        Connections::to_gateway(self.proxies.gateway.inbound, &self.root)
    }

    /// As a layout names it: by the host in its sidecar's certificate.
    pub(super) fn backend_address(&self) -> String {
        format!("localhost:{}", self.proxies.backend.inbound.port())
    }
}

impl Drop for Program {
    /// Waiting closes its standard input, at which it stops the Envoys.
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}
