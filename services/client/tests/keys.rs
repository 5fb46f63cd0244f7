//! Passphrases and keys of homes and exports, also of those that version 1 wrote.

mod common;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use pingpong_client::{Error, Home, Key};
use tempfile::{TempDir, tempdir};

use crate::common::Running;

const COMPOSED: &str = "Jos\u{e9}";
const DECOMPOSED: &str = "Jose\u{301}";

fn fixture(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    folder.join(name)
}

fn database(home: &TempDir) -> PathBuf {
    home.path().join("pingpong.db")
}

fn frozen_home(name: &str) -> TempDir {
    let home = tempdir().unwrap();
    fs::write(database(&home), fs::read(fixture(name)).unwrap()).unwrap();
    home
}

/// Encrypts a frozen home as version 1 did, and keeps it open as its client would.
fn pbkdf2_home(passphrase: &str) -> Result<(TempDir, rusqlite::Connection), Error> {
    let home = frozen_home("alice.db");
    let connection = rusqlite::Connection::open(database(&home))?;
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = DELETE; PRAGMA cipher = 'chacha20'; PRAGMA kdf_iter = 600000;
         PRAGMA rekey = '{}'; PRAGMA journal_mode = WAL; SELECT count(*) FROM messages;",
        hex::encode(passphrase)
    ))?;
    Ok((home, connection))
}

fn is_argon2id(path: &Path) -> bool {
    fs::read(path).unwrap().starts_with(b"PPK\x01\x10\x03")
}

#[test]
fn a_pbkdf2_home_opens_with_either_unicode_form_and_moves_to_argon2id() -> Result<(), Error> {
    let history = Home::open(frozen_home("alice.db").path())?.history("bob")?;
    for (set, typed) in [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)] {
        let home = pbkdf2_home(set)?.0;
        assert!(!is_argon2id(&database(&home)));
        for passphrase in [typed, set, typed] {
            assert_eq!(
                Home::open_with(home.path(), Some(passphrase))?.history("bob")?,
                history
            );
            assert!(is_argon2id(&database(&home)));
        }
    }
    Ok(())
}

#[test]
fn a_pbkdf2_home_works_as_it_is_while_a_client_runs_and_moves_afterwards() -> Result<(), Error> {
    let (directory, other_program) = pbkdf2_home("old")?;
    let open = || Home::open_with(directory.path(), Some("old"));
    let home = open()?;
    let (beside, client) = (home.reopen()?, Running::start(home)?);
    drop(other_program);
    let mut command = open()?;
    assert!(command.key().unwrap().is_outdated());
    command.send("bob", "beside the client")?;
    assert_eq!(beside.history("bob")?, command.history("bob")?);
    drop((client, beside, command));

    // Commands that start together, of which any may be the one that moves it.
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| open().unwrap().send("bob", "in the race").unwrap());
        }
    });
    let history = open()?.history_before("bob", None, 4)?;
    let texts = Vec::from_iter(history.iter().map(|message| &*message.text));
    assert_eq!(texts[0], "beside the client");
    assert_eq!(texts[1..], ["in the race"; 3]);
    assert!(is_argon2id(&database(&directory)));
    Ok(())
}

#[test]
fn a_pbkdf2_export_is_left_as_it_is_and_becomes_an_argon2id_home() -> Result<(), Error> {
    let (file, directory) = (frozen_home("bob.export"), tempdir().unwrap());
    let home = Home::import(directory.path(), &database(&file), Some("fixture"))?;
    let key = Key::from_text(&home.key().unwrap().to_text().unwrap());
    drop(home);
    assert!(is_argon2id(&database(&directory)));
    Home::open_with_key(directory.path(), key.as_ref())?.send("alice", "hello")?;
    assert_eq!(fs::read_dir(&file).unwrap().count(), 1);
    assert!(fs::read(database(&file)).unwrap() == fs::read(fixture("bob.export")).unwrap());
    Ok(())
}

#[test]
fn costs_past_the_bounds_are_refused_and_others_cannot_be_swapped_in() -> Result<(), Error> {
    let directory = frozen_home("alice.db");
    drop(Home::open(directory.path())?.set_passphrase(Some("x"))?);
    let whole = fs::read(database(&directory)).unwrap();
    for (at, byte, expected) in [
        (3, 2, "does not take"),
        (4, 31, "does not take"),
        (5, 255, "does not take"),
        (5, 4, "it is wrong, or the file is damaged"),
    ] {
        let mut changed = whole.clone();
        changed[at] = byte;
        fs::write(database(&directory), changed).unwrap();
        let error = Home::open_with(directory.path(), Some("x")).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

#[test]
fn a_wrong_passphrase_after_a_crash_loses_nothing_from_the_log() -> Result<(), Error> {
    let (directory, crashed) = (frozen_home("alice.db"), tempdir().unwrap());
    let mut home = Home::open(directory.path())?.set_passphrase(Some("right"))?;
    home.send("bob", "only in the log")?;
    for name in ["pingpong.db", "pingpong.db-wal"] {
        fs::copy(directory.path().join(name), crashed.path().join(name)).unwrap();
    }
    let open = |passphrase| Home::open_with(crashed.path(), passphrase);
    assert!(matches!(open(None), Err(Error::Locked(_))));
    assert!(matches!(
        open(Some("wrong")),
        Err(Error::WrongPassphrase(_))
    ));
    assert_eq!(open(Some("right"))?.history("bob")?, home.history("bob")?);
    Ok(())
}

#[test]
fn opening_a_home_deletes_the_copies_that_version_1_left_and_nothing_else() -> Result<(), Error> {
    let directory = frozen_home("alice.db");
    let path = |name| directory.path().join(name);
    let names = [
        ".tmpAbC123",
        "pingpong.db-staged-AbC123",
        "mine.db",
        ".tmpOTHERS",
    ];
    for name in &names[..3] {
        fs::copy(database(&directory), path(*name)).unwrap();
    }
    fs::write(path(names[3]), "another program's").unwrap();
    Home::open(directory.path())?;
    assert_eq!(
        names.map(|name| path(name).exists()),
        [false, false, true, true]
    );
    Ok(())
}
