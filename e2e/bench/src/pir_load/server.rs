//! A `pingpong serve` of our own, on loopback.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
};

use anyhow::Context;
use pingpong_client::Profile;

use super::Args;
use crate::nodes::process::Process;

pub(super) struct Server {
    pub(super) profile: Profile,
    pub(super) token: String,
    metrics: String,
    child: Killed,
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A page of metrics.
pub(super) struct Metrics(String);

impl Server {
    pub(super) fn start(program: &Path, directory: &Path, args: &Args) -> anyhow::Result<Self> {
        let directory = directory.join("server");
        let child = Command::new(program)
            .args(["serve", "--listen=127.0.0.1:0", "--dir"])
            .arg(&directory)
            .arg(format!("--round={}ms", args.round.as_millis()))
            .arg(format!("--max-accounts={}", args.people))
            .args((args.broadcast_accounts).map(|it| format!("--broadcast-accounts={it}")))
            .stderr(Stdio::piped())
            .spawn();
        let mut child = Killed(child.with_context(|| format!("cannot run {}", program.display()))?);
        let (mut said, mut line) = (
            BufReader::new(child.0.stderr.take().context("it is piped")?),
            String::new(),
        );
        said.read_line(&mut line)?;
        let metrics = line
            .split_once("Metrics are at http://")
            .and_then(|(_, rest)| rest.split_once('/'));
        let (metrics, _) = metrics.with_context(|| format!("the server did not start: {line}"))?;
        thread::spawn(move || io::copy(&mut said, &mut io::sink()));
        Ok(Self {
            profile: Profile::from_json(&fs::read(directory.join("profile.json"))?)?,
            token: fs::read_to_string(directory.join("sign-up-tokens"))?
                .trim()
                .into(),
            metrics: metrics.into(),
            child,
        })
    }

    pub(super) fn process(&self) -> Process {
        Process(self.child.0.id())
    }

    pub(super) fn metrics(&self) -> anyhow::Result<Metrics> {
        let (mut stream, mut page) = (TcpStream::connect(&self.metrics)?, String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut page)?;
        Ok(Metrics(page))
    }
}

impl Metrics {
    pub(super) fn get(&self, name: &str) -> anyhow::Result<f64> {
        let label = format!("pingpong_pir_{name} ");
        let value = self.0.lines().find_map(|line| line.strip_prefix(&label));
        Ok(value
            .with_context(|| format!("there is no metric {name}"))?
            .parse()?)
    }
}
