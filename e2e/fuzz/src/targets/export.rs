//! An exported account. A backup is the same database under a passphrase, and is read by the same code.

use std::{fs, path::Path};

use pingpong_client::Home;
use pingpong_client_store::Database;
use pingpong_simulator::{Device, Running};
use rand::{SeedableRng, rngs::ChaCha20Rng};
use rusqlite::Connection;

use crate::Target;

const FILE: &str = "pingpong.db";
/// Of schema 1, with texts, files and an invitation under way.
const BUSY_HOME: &[u8] =
    include_bytes!("../../../../services/client/tests/fixtures/v1-busy/alice.db");

/// As schema 1 wrote it, and as this version does.
fn exports() -> Vec<Vec<u8>> {
    let scratch = tempfile::tempdir().unwrap();
    let [old, home, new] = ["old", FILE, "new"].map(|name| scratch.path().join(name));
    for path in [&old, &home] {
        fs::write(path, BUSY_HOME).unwrap();
    }
    let retire = "UPDATE account SET retired = 'moved'; PRAGMA journal_mode = DELETE; VACUUM";
    (Connection::open(&old).and_then(|it| it.execute_batch(retire))).unwrap();
    (Home::open(scratch.path()).and_then(|mut it| it.export(&new, None))).unwrap();
    [old, new].map(|path| fs::read(path).unwrap()).into()
}

/// Imports it, reads every conversation, and starts a client on it.
fn import(file: &Path, directory: &Path) -> anyhow::Result<()> {
    let home = Home::import(directory, file, None)?;
    for contact in home.contacts()? {
        home.history(&contact.name)?;
    }
    let store = Database::new(Connection::open(directory.join(FILE))?)?;
    let rng = &mut ChaCha20Rng::seed_from_u64(0);
    let device = Device::open(Box::new(store), &home.profile().parameters(), rng);
    Running::start(device)?.0.step(Vec::new(), 0)?;
    Ok(())
}

pub(super) const EXPORT: Target = Target {
    name: "export",
    seeds: exports,
    parse: |input| {
        let scratch = tempfile::tempdir().unwrap();
        let [file, directory] = ["export", "home"].map(|name| scratch.path().join(name));
        fs::write(&file, input).unwrap();
        let is_taken = import(&file, &directory).is_ok();
        assert!(fs::read(&file).unwrap() == input, "the file is only read");
        is_taken
    },
};
