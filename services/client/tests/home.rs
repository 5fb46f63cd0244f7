//! An account on disk, with no cluster.

mod common;

use std::{
    fs,
    io::Write,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
};

use pingpong_attest::Policy;
use pingpong_client::{
    Connection, ContactError, Error, FileError, GroupError, Home, MAX_MEMBERS, Message,
    MessageState, Profile, ProfileError,
};
use pingpong_protocol::{Parameters, Routing};
use tempfile::tempdir;

use crate::common::Running;

fn parameters() -> Parameters {
    Parameters {
        friends: 64,
        ..Parameters::new("test")
    }
}

fn profile() -> Profile {
    Profile::new(
        &parameters(),
        vec!["http://127.0.0.1:1".into()],
        Policy::simulated(),
    )
}

#[test]
fn a_home_is_private_and_keeps_what_was_queued() {
    let parent = tempdir().unwrap();
    let directory = parent.path().join("file:odd ?name#");
    let mut home = Home::init(&directory, &profile()).unwrap();
    home.invite("bob'; --").unwrap();
    home.send("bob'; --", "kept").unwrap();

    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(directory.clone()), 0o700);
    for file in fs::read_dir(&directory).unwrap() {
        assert_eq!(mode(file.unwrap().path()), 0o600);
    }
    drop(home);
    let history = Home::open(&directory).unwrap().history("bob'; --").unwrap();
    assert_eq!(
        (&*history[0].text, history[0].state),
        ("kept", MessageState::Queued)
    );
}

#[test]
fn a_newer_schema_is_refused_and_left_as_it_is() {
    let directory = tempdir().unwrap();
    drop(Home::init(directory.path(), &profile()).unwrap());
    let path = directory.path().join("pingpong.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(&path).unwrap();

    assert!(matches!(
        Home::open(directory.path()),
        Err(Error::NewerSchema(_, 99))
    ));
    assert!(matches!(
        Home::init(directory.path(), &profile()),
        Err(Error::NewerSchema(_, 99))
    ));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn one_client_at_a_time_works_on_a_home() {
    let directory = tempdir().unwrap();
    let first = Running::start(Home::init(directory.path(), &profile()).unwrap()).unwrap();
    let start = || Running::start(Home::open(directory.path()).unwrap());
    assert!(matches!(start(), Err(Error::AlreadyRunning(_))));
    let onlooker = Home::open(directory.path()).unwrap();
    assert_ne!(onlooker.status().unwrap().connection, Connection::Stopped);
    drop(first);
    assert_eq!(onlooker.status().unwrap().connection, Connection::Stopped);
    assert!(start().is_ok());
}

#[test]
fn the_friend_limit_is_named_and_a_failed_invitation_takes_no_place() {
    let new_home = || Home::in_memory(&profile(), &mut rand::rng()).unwrap();
    let (mut home, mut other) = (new_home(), new_home());
    let mut accept =
        |home: &mut Home, name| home.accept(name, &other.invite(name).unwrap(), &mut rand::rng());
    for number in 0..31 {
        home.invite(&number.to_string()).unwrap();
    }
    accept(&mut home, "last but one").unwrap();
    assert!(matches!(
        home.invite("needs two"),
        Err(Error::Contact(ContactError::NoPlace {
            places: 64,
            revoked: 0
        }))
    ));
    accept(&mut home, "last").unwrap();
    assert!(matches!(
        accept(&mut home, "too many"),
        Err(Error::Contact(ContactError::NoPlace {
            places: 64,
            revoked: 0
        }))
    ));
    assert_eq!(home.contacts().unwrap().len(), 33);
}

#[test]
fn a_profile_can_be_updated_only_within_its_cluster() {
    let directory = tempdir().unwrap();
    let mut home = Home::init(directory.path(), &profile()).unwrap();
    let mut moved = profile();
    moved.addresses = vec!["https://chat.example.org".into()];
    home.update_profile(&moved).unwrap();

    let mut foreign = profile();
    foreign.cluster = "other".into();
    assert!(matches!(
        home.update_profile(&foreign),
        Err(Error::ProfileMismatch("cluster id"))
    ));
    assert_eq!(Home::open(directory.path()).unwrap().profile(), &moved);
}

#[test]
fn a_profile_is_read_as_editors_save_it_or_refused_with_its_cause() {
    let json = serde_json::to_string_pretty(&profile()).unwrap();
    let saved = format!("\u{feff}{}\r\n", json.replace('\n', "\r\n"));
    assert_eq!(Profile::from_json(saved.as_bytes()).unwrap(), profile());
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Profile::from_json(&utf16).unwrap(), profile());

    let error = |field: &str, value: serde_json::Value| {
        let mut edited = serde_json::to_value(profile()).unwrap();
        edited[field] = value;
        Profile::from_json(edited.to_string().as_bytes()).unwrap_err()
    };
    assert!(matches!(
        error("version", 3.into()),
        ProfileError::Version(3)
    ));
    assert!(matches!(
        error("addresses", ["chat.example.org"].into()),
        ProfileError::Address(_)
    ));
    assert!(matches!(
        error("addresses", [""; 0].into()),
        ProfileError::NoAddress
    ));
    assert!(matches!(
        error("attestation", serde_json::json!({})),
        ProfileError::Unpinned
    ));
    assert!(
        error("cellBytes", 100.into())
            .to_string()
            .contains("cell size in bytes is 100")
    );
    assert!(
        error("tlsRoot", "x".into())
            .to_string()
            .contains("unknown field `tlsRoot`")
    );
}

#[test]
fn a_profile_of_version_1_keeps_its_fields_and_its_partitions_become_padded_routing() {
    let frozen = include_str!("fixtures/v1/profile.json");
    let profile = Profile::from_json(frozen.as_bytes()).unwrap();
    assert_eq!(
        profile,
        Profile::from_json(include_bytes!("fixtures/v2/profile.json")).unwrap()
    );
    assert_eq!(profile.routing, Routing::Broadcast);

    let partitioned = frozen.replace(r#""partitions": 1"#, r#""partitions": 4"#);
    let profile = Profile::from_json(partitioned.as_bytes()).unwrap();
    assert_eq!(profile.routing, Routing::Padded);
}

#[test]
fn a_file_is_read_from_a_pipe_and_leaves_no_spool_behind() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let mut home = Home::init(directory.path(), &profile())?;
    home.invite("bob")?;
    let files = || fs::read_dir(directory.path()).unwrap().count();
    let (before, (reader, mut writer)) = (files(), std::io::pipe().unwrap());
    writer.write_all(b"through a pipe").unwrap();
    drop(writer);
    let id = home.send_file("bob", format!("/dev/fd/{}", reader.as_raw_fd()).as_ref())?;
    assert_eq!(home.message(id)?.unwrap().file.unwrap().size, 14);
    assert!(holds(directory.path(), "through a pipe"));
    assert_eq!(files(), before);
    Ok(())
}

#[test]
fn history_is_read_in_pages_and_a_change_by_another_handle_is_noticed_once() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let mut home = Home::init(directory.path(), &profile())?;
    let mut other = home.reopen()?;
    assert_eq!([home.has_changed()?, home.has_changed()?], [true, false]);
    for name in ["bob", "eve"] {
        other.invite(name)?;
    }
    for text in ["a", "b", "c", "d", "e"] {
        other.send("bob", text)?;
        other.send("eve", "-")?;
    }
    assert_eq!([home.has_changed()?, home.has_changed()?], [true, false]);

    let texts = |page: &[Message]| page.iter().map(|it| &*it.text).collect::<String>();
    let last = home.history_before("bob", None, 2)?;
    assert_eq!(texts(&last), "de");
    let earlier = home.history_before("bob", Some(last[0].id), 9)?;
    assert_eq!(texts(&earlier), "abc");
    assert_eq!(texts(&home.history_after("bob", earlier[0].id, 2)?), "bc");
    Ok(())
}

#[test]
fn what_is_past_a_limit_is_refused_and_leaves_nothing_behind() -> Result<(), Error> {
    let mut roomy = profile();
    roomy.friends = 192;
    let mut home = Home::in_memory(&roomy, &mut rand::rng())?;
    let names: Vec<_> = (0..MAX_MEMBERS).map(|number| number.to_string()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    names
        .iter()
        .try_for_each(|name| home.invite(name).map(drop))?;

    let crowd = home.create_group_with("all", &names);
    assert!(matches!(crowd, Err(Error::Group(GroupError::Full(_)))));
    home.create_group_with("all", &names[1..])?;
    let long = home.send("all", &"x".repeat(pingpong_client::MAX_TEXT_BYTES + 1));
    assert!(matches!(long, Err(Error::TooLong)));

    let endless = home.send_file("0", "/dev/zero".as_ref());
    assert!(matches!(endless, Err(Error::Transfer(FileError::TooLarge))));
    assert_eq!(home.history("0")?, []);

    (0..4096).try_for_each(|_| home.send_bytes("0", "small", b"x").map(drop))?;
    let one_more = home.send_bytes("0", "small", b"x");
    assert!(matches!(
        one_more,
        Err(Error::Transfer(FileError::TooMany(_)))
    ));
    Ok(())
}

/// Whether any file in `directory` has these bytes in it.
fn holds(directory: &std::path::Path, text: &str) -> bool {
    let files = fs::read_dir(directory).unwrap();
    let mut contents = files.map(|file| fs::read(file.unwrap().path()).unwrap());
    contents.any(|bytes| bytes.windows(text.len()).any(|it| it == text.as_bytes()))
}

#[test]
fn a_removed_friend_leaves_no_trace_in_the_homes_files() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let mut home = Home::init(directory.path(), &profile())?;
    home.invite("Deep Throat")?;
    home.send("Deep Throat", "follow the money")?;
    let traces = || ["Deep Throat", "follow the money"].map(|it| holds(directory.path(), it));
    assert_eq!(traces(), [true; 2]);
    home.remove("Deep Throat")?;
    assert_eq!(traces(), [false; 2]);
    Ok(())
}

#[test]
fn a_passphrase_hides_the_database_and_its_log_and_can_be_changed() -> Result<(), Error> {
    let directory = tempdir().unwrap();
    let path = directory.path();
    let fill = |home: &mut Home, name| {
        home.invite(name)?;
        home.send(name, "follow the money")?;
        home.send_bytes(name, "tape.wav", b"eighteen minutes")
    };
    let secrets = [
        "Throat",
        "the money",
        "tape.wav",
        "eighteen",
        "CREATE TABLE",
    ];
    let traces = || secrets.map(|secret| holds(path, secret));
    let mut home = Home::init(path, &profile())?;
    fill(&mut home, "Deep Throat")?;
    assert_eq!(traces(), [true; 5]);

    let mut home = home.set_passphrase(Some("it's \"odd\"; -- é"))?;
    fill(&mut home, "Deeper Throat")?;
    assert!(fs::metadata(path.join("pingpong.db-wal")).unwrap().len() > 0);
    assert_eq!(traces(), [false; 5]);
    assert!(matches!(Home::open(path), Err(Error::Locked(_))));
    assert!(matches!(
        Home::init(path, &profile()),
        Err(Error::AccountExists(_))
    ));

    let in_use = home.reopen()?.set_passphrase(None);
    assert!(matches!(in_use, Err(Error::InUse(_))));
    let home = home.set_passphrase(Some("second"))?;
    assert_eq!(traces(), [false; 5]);
    let stale = Home::open_with(path, Some("it's \"odd\"; -- é"));
    assert!(matches!(stale, Err(Error::WrongPassphrase(_))));
    drop(home.set_passphrase(None)?);
    assert_eq!(Home::open(path)?.history("Deeper Throat")?.len(), 2);
    Ok(())
}

#[test]
fn a_failed_export_or_import_changes_nothing() -> Result<(), Error> {
    let scratch = tempdir().unwrap();
    let [old, new, file] = ["old", "new", "file"].map(|name| scratch.path().join(name));
    let mut home = Home::init(&old, &profile())?;
    fs::write(&file, "precious").unwrap();
    assert!(matches!(home.export(&file, None), Err(Error::File { .. })));
    assert_eq!(fs::read(&file).unwrap(), b"precious");
    home.invite("still possible")?;

    fs::remove_file(&file).unwrap();
    home.export(&file, None)?;
    assert!(matches!(home.invite("bob"), Err(Error::Moved(_))));
    assert!(matches!(
        Home::import(&old, &file, None),
        Err(Error::Occupied(_))
    ));
    let whole = fs::read(&file).unwrap();
    let mut newer = whole.clone();
    newer[63] = 99; // The last byte of `user_version`.
    for (bytes, expected) in [
        (&whole[..whole.len() / 2], "is not a whole export"),
        (&[], "is not a whole export"),
        (&[b'{'; 4096], "is not a whole export"),
        (&newer, "written by a newer pingpong"),
    ] {
        fs::write(&file, bytes).unwrap();
        let error = Home::import(&new, &file, None).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
        assert!(!new.exists());
    }
    fs::write(&file, whole).unwrap();
    Home::import(&new, &file, None)?.send("still possible", "hello")
}
