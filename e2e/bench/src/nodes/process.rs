//! What Linux tells of another process.

use std::{fs, time::Duration};

use anyhow::Context;
use nix::{time::clock_getcpuclockid, unistd::Pid};
use serde::Deserialize;

/// A process id.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Process(pub(crate) u32);

impl Process {
    /// Of all its threads, in the kernel too.
    pub(crate) fn cpu_time(self) -> anyhow::Result<Duration> {
        let clock = clock_getcpuclockid(Pid::from_raw(self.0.cast_signed()));
        Ok(clock.context("a server has died")?.now()?.into())
    }

    pub(crate) fn resident_bytes(self) -> anyhow::Result<u64> {
        self.size("VmRSS:")
    }

    pub(crate) fn peak_resident_bytes(self) -> anyhow::Result<u64> {
        self.size("VmHWM:")
    }

    fn size(self, label: &str) -> anyhow::Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0))?;
        Ok(number_after(label, &status).context("a server has died")? << 10)
    }
}

pub(super) fn number_after(label: &str, text: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}
