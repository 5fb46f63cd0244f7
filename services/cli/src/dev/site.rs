//! The directory of a local cluster. It keeps the id and the ports, so that accounts outlive it.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
/// Below the ports that Linux and macOS lend to outgoing connections, so that a node that is
/// restarting finds its own still free.
const PORTS: Range<u16> = 15_000..32_000;

pub(super) const NODES: &str = "nodes.json";
pub(super) const PROFILE: &str = "profile.json";
const MEMORY: &str = "cluster.json";

pub(super) struct Site {
    directory: PathBuf,
    memory: Memory,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    version: u32,
    cluster: String,
    ports: BTreeMap<String, u16>,
    /// Made when the cluster first has a directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    receipt_key: Option<String>,
}

impl Site {
    pub(super) fn open(directory: &Path) -> anyhow::Result<Self> {
        let shown = directory.display();
        let lock = fs::create_dir_all(directory.join("logs"))
            .and_then(|()| File::create(directory.join("dev.lock")))
            .with_context(|| format!("cannot use {shown}"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another `pingpong dev` is using {shown}"),
            Err(TryLockError::Error(error)) => {
                return Err(error).context("cannot lock the directory");
            }
        }
        let path = directory.join(MEMORY);
        let site = Self {
            directory: directory.into(),
            memory: recall(&path).with_context(|| format!("cannot read {}", path.display()))?,
            _lock: lock,
        };
        site.withdraw();
        Ok(site)
    }

    pub(super) fn cluster(&self) -> &str {
        &self.memory.cluster
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// The address that `name` had before, or else a free one.
    pub(super) fn address(&mut self, name: &str) -> anyhow::Result<SocketAddr> {
        let address = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        if let Some(&port) = self.memory.ports.get(name) {
            return Ok(address(port));
        }
        let is_free = |&port: &u16| {
            !self.memory.ports.values().any(|&ours| ours == port)
                && TcpListener::bind(address(port)).is_ok()
        };
        let mut candidates = (0..1000).map(|_| rand::rng().random_range(PORTS));
        let port = candidates
            .find(is_free)
            .context("found no free port on 127.0.0.1")?;
        self.memory.ports.insert(name.into(), port);
        self.publish(MEMORY, &self.memory)?;
        Ok(address(port))
    }

    /// What lets owners win their names back after a restart.
    pub(super) fn receipt_key(&mut self) -> anyhow::Result<String> {
        let new = || hex::encode(rand::random::<[u8; 32]>());
        let key = self.memory.receipt_key.get_or_insert_with(new).clone();
        self.publish(MEMORY, &self.memory).map(|()| key)
    }

    /// Replaces a file in one step, so that no reader sees half of it.
    pub(super) fn publish(&self, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
        let (draft, path) = (self.path(&format!(".{name}.new")), self.path(name));
        fs::write(&draft, serde_json::to_string_pretty(value)? + "\n")
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes what says that the cluster is up.
    fn withdraw(&self) {
        for name in [PROFILE, NODES] {
            fs::remove_file(self.path(name)).ok();
        }
    }
}

fn recall(path: &Path) -> anyhow::Result<Memory> {
    let memory: Memory = match fs::read(path) {
        Ok(json) => serde_json::from_slice(&json)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Memory {
            version: FORMAT,
            cluster: format!("dev-{:016x}", rand::random::<u64>()),
            ports: BTreeMap::new(),
            receipt_key: None,
        },
        Err(error) => return Err(error.into()),
    };
    ensure!(
        memory.version == FORMAT,
        "it is from a newer pingpong; upgrade this one"
    );
    Ok(memory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_of_version_1_keeps_its_id_and_its_ports_when_more_is_added() {
        let directory = tempfile::tempdir().unwrap();
        let frozen = include_str!("../../../client/tests/fixtures/v1/cluster.json");
        fs::write(directory.path().join(MEMORY), frozen).unwrap();
        let key = Site::open(directory.path()).unwrap().receipt_key().unwrap();

        let memory = recall(&directory.path().join(MEMORY)).unwrap();
        assert_eq!(memory.cluster, "dev-49044c2bf6b200ca");
        assert_eq!((memory.ports.len(), memory.ports["entry-0"]), (4, 26250));
        assert_eq!(memory.receipt_key, Some(key));
    }
}
