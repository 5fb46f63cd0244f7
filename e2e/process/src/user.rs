//! One account, used through the command line.

use std::{
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Output},
};

use anyhow::ensure;
use serde::Deserialize;

use crate::{Daemon, wait_for};

/// A home directory. Every friend knows this user by [`User::name`].
pub struct User {
    /// What friends call this user.
    pub name: String,
    /// The `--home`.
    pub home: PathBuf,
    /// Environment variables for every command.
    pub environment: Vec<(&'static str, &'static str)>,
    binary: PathBuf,
}

/// One line of `history --json`.
#[derive(Debug, Deserialize)]
pub struct Entry {
    /// Its number.
    pub id: i64,
    /// `in` or `out`.
    pub direction: String,
    /// The message.
    pub text: String,
    /// Such as `queued`.
    pub state: String,
    /// Why it is queued.
    pub reason: Option<String>,
    /// Who wrote it, in a group.
    pub author: Option<String>,
    /// The file, if it is one.
    pub file: Option<FileEntry>,
}

/// A file in `history --json`.
#[derive(Debug, Deserialize)]
pub struct FileEntry {
    /// The bytes that have been sent or received.
    pub transferred: u64,
    /// The estimate.
    pub seconds_left: Option<u64>,
    /// Where it was saved.
    pub path: Option<PathBuf>,
}

impl User {
    /// Keeps `command` from the proxy of whoever runs the tests, which cannot reach their loopback.
    pub fn clear_proxy_variables(command: &mut Command) -> &mut Command {
        for name in ["all_proxy", "http_proxy", "https_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    }

    /// Does not touch `home`.
    pub fn new(binary: &Path, name: &str, home: PathBuf) -> Self {
        Self {
            name: name.into(),
            home,
            environment: Vec::new(),
            binary: binary.into(),
        }
    }

    /// Runs a command to its end, with `input` on standard input.
    pub fn output(&self, arguments: &[&str], input: &[u8]) -> anyhow::Result<Output> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        Ok(self.command().args(arguments).stdin(file).output()?)
    }

    /// The standard output of a command that must succeed.
    pub fn ok(&self, arguments: &[&str]) -> anyhow::Result<String> {
        succeeded(self.output(arguments, &[])?)
    }

    /// The standard error of a command that must fail with status 1 and print no result.
    pub fn refused(&self, arguments: &[&str], input: &[u8]) -> anyhow::Result<String> {
        let output = self.output(arguments, input)?;
        ensure!(
            output.status.code() == Some(1) && output.stdout.is_empty(),
            "{arguments:?} gave {output:?}"
        );
        Ok(String::from_utf8(output.stderr)?)
    }

    /// Invites `other`, who accepts. Neither has to be online.
    pub fn befriend(&self, other: &Self) -> anyhow::Result<()> {
        let link = self.ok(&["invite", &other.name])?;
        other.ok(&["accept", &self.name, link.trim()]).map(drop)
    }

    /// Starts `run`.
    pub fn run(&self) -> anyhow::Result<Daemon> {
        Daemon::start(self.command().arg("run"), self.home.with_extension("log"))
    }

    /// Queues a message through standard input.
    pub fn send(&self, to: &Self, text: &str) -> anyhow::Result<()> {
        succeeded(self.output(&["send", &to.name, "-"], text.as_bytes())?).map(drop)
    }

    /// Queues `bytes` as a file, whose original is gone afterwards.
    pub fn send_file(&self, to: &Self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(name);
        fs::write(&path, bytes)?;
        self.ok(&["send", &to.name, "--file", &path.to_string_lossy()])
            .map(drop)
    }

    /// Waits until a friend's file has been saved, and returns its bytes.
    pub fn wait_for_file(&self, from: &Self, name: &str) -> anyhow::Result<Vec<u8>> {
        let mut path = None;
        wait_for(&format!("{} to get {name}", self.name), || {
            let entry = self.history(from)?.into_iter().find(|it| it.text == name);
            path = entry.and_then(|entry| entry.file?.path);
            Ok(path.is_some())
        })?;
        Ok(fs::read(path.unwrap_or_default())?)
    }

    /// What `status --json` prints.
    pub fn status(&self) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.ok(&["status", "--json"])?)?)
    }

    /// The conversation with a friend.
    pub fn history(&self, with: &Self) -> anyhow::Result<Vec<Entry>> {
        self.entries(&["history", &with.name, "--json"])
    }

    /// What a command prints that lists messages in JSON.
    pub fn entries(&self, arguments: &[&str]) -> anyhow::Result<Vec<Entry>> {
        let lines = self.ok(arguments)?;
        Ok(lines
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?)
    }

    /// The texts that have arrived from a friend.
    pub fn received(&self, from: &Self) -> anyhow::Result<Vec<String>> {
        let incoming = self
            .history(from)?
            .into_iter()
            .filter(|entry| entry.direction == "in");
        Ok(incoming.map(|entry| entry.text).collect())
    }

    /// Waits until every message to a friend is in `state`, or delivered.
    pub fn wait_until_all(&self, to: &Self, state: &str) -> anyhow::Result<()> {
        let is_done = |entry: &Entry| {
            entry.direction == "in" || [state, "delivered"].contains(&&*entry.state)
        };
        let what = format!("{}'s messages to {} to be {state}", self.name, to.name);
        wait_for(&what, || Ok(self.history(to)?.iter().all(is_done)))
    }

    /// Waits until this many messages have arrived from a friend, and returns them.
    pub fn wait_to_receive(&self, from: &Self, count: usize) -> anyhow::Result<Vec<String>> {
        let what = format!("{} to get {count} messages from {}", self.name, from.name);
        wait_for(&what, || Ok(self.received(from)?.len() >= count))?;
        self.received(from)
    }

    /// The program, for this user's home.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        Self::clear_proxy_variables(&mut command);
        // Or it would reach the desktop of whoever runs the tests.
        command.env("PINGPONG_NOTIFY", "off");
        command.arg("--home").arg(&self.home);
        command.envs(self.environment.iter().copied());
        command
    }
}

fn succeeded(output: Output) -> anyhow::Result<String> {
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
