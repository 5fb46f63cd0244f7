//! The product as its users meet it: real processes, on loopback.

mod admission;
mod attestation;
mod bus;
mod chat;
mod conversations;
mod copies;
mod crashes;
mod dev;
mod devices;
mod doctor;
mod drop;
mod encryption;
mod everyday;
mod exports;
mod files;
mod fixtures;
mod full_disk;
mod gramine;
mod limits;
mod mass_leave;
mod misbehaviour;
mod mistakes;
mod names;
mod notifications;
mod people;
mod pir;
mod proxies;
mod relay;
mod routing;
mod scripts;
mod sessions;

use std::{
    env,
    path::PathBuf,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use pingpong_process::{Cluster, Daemon, User};

/// The binary under test. It belongs to another package, so Cargo does not say where it is.
fn pingpong_path() -> &'static str {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        // This program is in `deps`, and the binaries are beside that folder.
        let path = env::current_exe()
            .unwrap()
            .parent()
            .unwrap()
            .with_file_name("pingpong");
        assert!(
            path.is_file(),
            "{} is not built; run `make test-rust`",
            path.display()
        );
        path
    });
    PATH.to_str().unwrap()
}

fn cluster(arguments: &str) -> Result<Cluster> {
    Cluster::start(pingpong_path(), arguments)
}

/// Alice and Bob, online, with nothing said yet and each sure of the other.
fn friends(cluster: &Cluster) -> Result<([User; 2], [Daemon; 2])> {
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    alice.befriend(&bob)?;
    let mut online = [alice.run()?, bob.run()?];
    for daemon in &mut online {
        daemon.wait_to_say("is now your friend")?;
    }
    Ok(([alice, bob], online))
}

/// Keeps the test that fills the machine with processes apart from the one that counts rounds.
fn machine() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::new(());
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count)
        .map(|number| format!("{prefix} {number}"))
        .collect()
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}
