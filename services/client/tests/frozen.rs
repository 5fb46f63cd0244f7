//! A home, an export and a backup of schema 4, and its links, open whole.

mod common;

use std::{fs, path::PathBuf, time::Duration};

use pingpong_client::{Backup, Error, Home, Key, Profile, Standing, Verification};
use tempfile::tempdir;

use crate::common::Running;

const PASSPHRASE: Option<&str> = Some("fixture");
const SAFETY_NUMBER: &str =
    "21865 57143 45440 67070 47105 33234 04812 47206 34011 97628 93516 75509";
const TEXTS: [&str; 4] = ["Hello from ben", "memo.txt", "photo.jpg", "Grüße 👋"];
const POSTS: [&str; 2] = ["Morning, all", "Morning. Draft at noon."];

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures/v4", name]
        .iter()
        .collect()
}

fn profile() -> Profile {
    Profile::from_json(include_bytes!("../../pir/fixtures/v1/profile.json")).unwrap()
}

/// Without notices.
fn texts(home: &Home, name: &str) -> Result<Vec<String>, Error> {
    let texts = home.history(name)?.into_iter().map(|it| it.text);
    Ok(texts.filter(|it| !it.is_empty()).collect())
}

fn assert_is_anas(home: &Home) -> Result<(), Error> {
    assert_eq!(*home.profile(), profile());
    assert_eq!(home.safety_number("ben")?, SAFETY_NUMBER);
    assert_eq!(texts(home, "ben")?, [&TEXTS[..], &["queued"]].concat());
    assert_eq!(texts(home, "desk")?, POSTS);
    assert_eq!(home.members("desk")?.len(), 5);
    assert_eq!(home.contact("ben")?.verification, Verification::Verified);
    assert!(home.contact("cy")?.is_muted);
    assert_eq!(
        home.contact("dee")?.lifetime,
        Some(Duration::from_secs(8 * 3600))
    );

    let history = home.history("ben")?;
    assert_eq!(history[0].reactions[0].emoji, "👍");
    assert_eq!(home.read_file(history[1].id)?.unwrap(), b"The memo\n");
    assert_eq!(
        (history[3].reply_to, history[3].is_edited),
        (Some(history[0].id), true)
    );
    assert_eq!(home.search("grusse", None, 10)?.len(), 1);
    Ok(())
}

#[test]
fn an_encrypted_home_keeps_its_conversations_drafts_previews_and_keys() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    fs::copy(fixture("ana.db"), directory.path().join("pingpong.db")).unwrap();
    let mut home = Home::open_with(directory.path(), PASSPHRASE)?;
    assert_is_anas(&home)?;
    assert_eq!(home.drafts()?[0].1.text, "half a thought");
    assert_eq!(
        home.preview(home.history("ben")?[2].id)?.unwrap()[..2],
        [0xff, 0xd8]
    );
    assert!(home.has_recovery_key()?);
    let link = fs::read_to_string(fixture("invitation.txt")).unwrap();
    assert_eq!(home.invitation("fay")?.unwrap(), link.trim());
    home.send("desk", "still here")?;
    Running::start(home).map(drop)
}

#[test]
fn the_key_that_a_keyring_holds_opens_its_home() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    fs::copy(fixture("ana.db"), directory.path().join("pingpong.db")).unwrap();
    let text = fs::read_to_string(fixture("ana.keyring")).unwrap();
    let key = Key::from_text(text.trim()).unwrap();
    assert_is_anas(&Home::open_with_key(directory.path(), Some(&key))?)
}

#[test]
fn an_export_is_imported_with_its_files_and_its_group() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let home = Home::import(directory.path(), &fixture("ben.export"), PASSPHRASE)?;
    assert_eq!(home.safety_number("ana")?, SAFETY_NUMBER);
    assert_eq!(texts(&home, "ana")?, TEXTS);
    assert_eq!(texts(&home, "desk@ana")?, POSTS);
    assert_eq!(
        home.read_file(home.history("ana")?[2].id)?.unwrap().len(),
        631
    );
    Running::start(home).map(drop)
}

#[test]
fn a_backup_is_restored_and_can_call_every_friend_who_had_answered() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let backup = Backup::open(&fixture("ana.backup"), "fixture backup")?;
    let (home, lost) = backup.restore(directory.path(), None)?;
    assert_eq!(lost, ["fay"]);
    assert_is_anas(&home)?;
    Running::start(home).map(drop)
}

#[test]
fn an_invitation_and_a_devices_link_are_taken() -> Result<(), Error> {
    let link = |name| fs::read_to_string(fixture(name)).unwrap();
    let new = || Home::in_memory(&profile(), &mut rand::rng());
    let mut fay = new()?;
    fay.accept("ana", &link("invitation.txt"), &mut rand::rng())?;
    assert_eq!(fay.contact("ana")?.standing, Standing::Accepted);
    new()?.join(&link("device-link.txt"))
}
