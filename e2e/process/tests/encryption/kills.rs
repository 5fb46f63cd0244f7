//! Commands that die while they copy the account.

use std::{fs, os::unix::process::ExitStatusExt, path::Path};

use anyhow::Result;
use nix::sys::signal::Signal;

use super::{Machine, PASSPHRASE, SECRET};
use crate::assert_says;

const NEW: (&str, &str) = ("PINGPONG_NEW_PASSPHRASE", "battery staple");

impl Machine {
    /// A home in the clear of 6 MiB, with the secret on every page.
    fn large_home(&self, name: &str) -> Result<()> {
        let contents = SECRET.repeat((6 << 20) / SECRET.len());
        self.plain_home(name)?
            .send_bytes("bob", "tape", contents.as_bytes())?;
        Ok(())
    }

    /// The kernel ends the command, as abruptly as `kill -9`, when it has written 4 MiB of a file.
    fn kill_halfway(&self, line: &str) -> Result<()> {
        let limit = ["prlimit", "--core=0", "--fsize=4194304"];
        let output = self.output(&limit, &[PASSPHRASE, NEW], line)?;
        assert_eq!(
            output.status.signal(),
            Some(Signal::SIGXFSZ as i32),
            "{output:?}"
        );
        Ok(())
    }
}

/// The files under `folder` that hold the secret in the clear, and those that are large at all.
fn copies(folder: &Path) -> Result<[Vec<String>; 2]> {
    let [mut readable, mut large] = [Vec::new(), Vec::new()];
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, bytes) = (
            entry.file_name().into_string().unwrap(),
            fs::read(entry.path())?,
        );
        if String::from_utf8_lossy(&bytes).contains(SECRET) {
            readable.push(name.clone());
        }
        large.extend((bytes.len() >= 4 << 20).then_some(name));
    }
    Ok([readable, large])
}

#[test]
fn a_killed_export_import_or_change_of_passphrase_leaves_no_readable_copy() -> Result<()> {
    const NONE: [&str; 0] = [];
    let machine = Machine::new()?;
    machine.large_home("a")?;
    let (home, stick) = (machine.path("a"), machine.path("stick"));
    fs::create_dir(&stick)?;
    machine.says(0, &[], "a export plain --unencrypted");

    for line in [
        "a export stick/file",
        "a export stick/file --unencrypted",
        "a passphrase",
    ] {
        machine.kill_halfway(line)?;
        assert_eq!(copies(&home)?[0], ["pingpong.db"], "{line}");
        assert_eq!(fs::read_dir(&stick)?.count(), 0, "{line}");
    }
    machine.says(0, &[(NEW.0, PASSPHRASE.1)], "a passphrase");
    for line in [
        "a export stick/file --unencrypted",
        "a passphrase --remove",
        "a passphrase",
    ] {
        machine.kill_halfway(line)?;
        assert_eq!(copies(&home)?[0], NONE, "{line}");
        assert_eq!(fs::read_dir(&stick)?.count(), 0, "{line}");
    }
    assert_says(&machine.says(0, &[PASSPHRASE], "a history bob"), SECRET);
    assert_eq!(copies(&home)?[1], ["pingpong.db"]);

    for line in ["b import plain", "b import plain --unencrypted"] {
        machine.kill_halfway(line)?;
        assert_eq!(copies(&machine.path("b"))?[0], NONE, "{line}");
    }
    machine.says(0, &[PASSPHRASE], "b import plain");
    assert_eq!(copies(&machine.path("b"))?, [&NONE[..], &["pingpong.db"]]);
    Ok(())
}

#[test]
fn a_home_that_is_killed_on_its_way_to_argon2id_is_whole_and_moves_the_next_time() -> Result<()> {
    let machine = Machine::new()?;
    machine.large_home("a")?;
    let (home, path) = (machine.path("a"), machine.path("a/pingpong.db"));
    // As version 1 encrypted a home.
    rusqlite::Connection::open(&path)?.execute_batch(&format!(
        "PRAGMA journal_mode = DELETE; PRAGMA cipher = 'chacha20'; PRAGMA kdf_iter = 600000;
         PRAGMA rekey = '{}'; PRAGMA journal_mode = WAL;",
        hex::encode(PASSPHRASE.1)
    ))?;
    let is_argon2id = || anyhow::Ok(fs::read(&path)?.starts_with(b"PPK\x01"));

    machine.kill_halfway("a history bob")?;
    assert!(copies(&home)?[0].is_empty() && !is_argon2id()?);
    assert_says(&machine.says(0, &[PASSPHRASE], "a history bob"), SECRET);
    assert!(is_argon2id()?);
    assert_eq!(copies(&home)?[1], ["pingpong.db"]);
    Ok(())
}
