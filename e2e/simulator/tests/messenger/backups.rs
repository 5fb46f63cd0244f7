//! Going on from a backup, with every device lost or stolen.

use anyhow::Result;
use pingpong_client_core::{
    DeviceError, Error, MessageState, Notice, Reach, Standing,
    storage::{All, FriendRow, Friends, Outbox, OutboxRow, PlaceRow, Table},
};
use pingpong_simulator::{Device, Party, World};

use crate::{
    blueprint, newest,
    people::{
        ALICE, BOB, CAROL, all_settle, befriend, calm, contacts, link, notices, secret, texts,
        three,
    },
    without_files,
};

/// Returns the new device. It takes a friend who is online some rounds to see a call.
fn restore(world: &mut World<'_>, backup: &mut Device) -> Result<usize> {
    let (device, lost) = backup.restore(&secret(), world.home(BOB).now_ms)?;
    assert_eq!(lost, [""; 0]);
    let device = world.add_home(device)?;
    world.run(100)?;
    calm(world).map(|()| device)
}

#[test]
fn a_backup_has_no_ratchet_slot_or_disappearing_message() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 1)?;
    world.home(ALICE).send("bob", "kept")?;
    world
        .home(ALICE)
        .set_lifetime("bob", Some(std::time::Duration::from_secs(600)))?;
    world.home(ALICE).send("bob", "ephemeral")?;
    let backup = world.home(ALICE).backup(&secret())?;
    let store = backup.store();
    assert_eq!(Table::<FriendRow>::count(store, &Friends::After(0))?, 0);
    assert_eq!(Table::<OutboxRow>::count(store, &Outbox::After(0))?, 0);
    assert_eq!(Table::<PlaceRow>::count(store, &All)?, 0);
    assert_ne!(backup.account_secret(), world.home(ALICE).account_secret());
    assert_eq!(backup.view().search("e", None, 9)?.len(), 1);

    let other = world.home(ALICE).backup(&[8; 32].into()).map(drop);
    assert!(matches!(
        other,
        Err(Error::Device(DeviceError::OtherPassphrase))
    ));
    let reach = |world: &mut World<'_>| world.home(ALICE).view().reach().unwrap()[0].1;
    assert_eq!(reach(world), Reach::NotPinned);
    all_settle(world)?;
    assert_eq!(reach(world), Reach::Pinned);
    Ok(())
}

#[test]
fn a_backup_restores_twice_to_friends_online_or_away_and_what_waited_for_the_lost_device_arrives()
-> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 2)?;
    world.home(BOB).send("alice", "in the backup")?;
    all_settle(world)?;
    // No friend ever hears of the recovery key from this device.
    world.stop(ALICE)?;
    let mut backup = world.home(ALICE).backup(&secret())?;
    let mut lost = ALICE;
    for round in ["first", "second"] {
        world.stop(lost)?;
        world.stop(CAROL)?;
        world.home(BOB).send("alice", "meanwhile")?;
        world.run(20)?;
        let device = restore(world, &mut backup)?;
        assert_eq!(
            contacts(world, device)[..2],
            [
                ("bob".into(), Standing::Friend),
                ("carol".into(), Standing::Accepted)
            ]
        );
        world.home(device).send("carol", round)?;
        world.home(BOB).send("desk", round)?;
        world.start(Party::Client(CAROL))?;
        calm(world)?;

        assert_eq!(texts(world, device, "bob"), ["in the backup", "meanwhile"]);
        assert_eq!(
            newest(world, BOB, "alice").kind,
            pingpong_client_core::MessageKind::Notice(Notice::Restored {
                name: "alice".into()
            })
        );
        assert_eq!(newest(world, CAROL, "alice").text, round);
        assert_eq!(newest(world, CAROL, "desk").text, round);
        assert_eq!(
            world.home(device).safety_number("bob")?,
            world.home(BOB).safety_number("alice")?
        );

        world.start(Party::Client(lost))?;
        world.home(lost).send("bob", "from the lost one")?;
        calm(world)?;
        assert_ne!(newest(world, lost, "bob").state, MessageState::Delivered);
        assert!(!texts(world, BOB, "alice").contains(&"from the lost one".into()));
        world.stop(lost)?;
        lost = device;
    }
    Ok(())
}

#[test]
fn a_thief_with_an_unlocked_device_cannot_prevent_a_restore_or_undo_it() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 3)?;
    let mut before_the_first_backup = world.home(ALICE).copy();
    let mut backup = world.home(ALICE).backup(&secret())?;
    all_settle(world)?;
    let accomplice = link(world, ALICE, "thief's")?;
    all_settle(world)?;
    let device = restore(world, &mut backup)?;

    // Even a thief who knows the standing places has only a recovery key of their own.
    let own = [9; 32].into();
    let now_ms = world.home(BOB).now_ms;
    let (impostor, _) = before_the_first_backup
        .backup(&own)?
        .restore(&own, now_ms)?;
    let impostor = world.add_home(impostor)?;
    link(world, accomplice, "another")?;
    for thief in [ALICE, accomplice, impostor] {
        world.home(thief).send("bob", "by the thief")?;
    }
    world.run(150)?;
    world.home(BOB).send("alice", "secret")?;
    world.run(50)?;
    assert_eq!(texts(world, BOB, "alice"), ["secret"]);
    assert_eq!(texts(world, device, "bob"), ["secret"]);
    for thief in [ALICE, accomplice, impostor] {
        assert!(!texts(world, thief, "bob").contains(&"secret".into()));
    }
    assert_eq!(
        notices(world, BOB, "alice").last(),
        Some(&Notice::Restored {
            name: "alice".into()
        })
    );
    Ok(())
}

#[test]
fn an_old_backup_finds_a_friends_later_device_and_later_groups_and_lists_whom_it_cannot_call()
-> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 4)?;
    let dave = world.add_client()?;
    befriend(world, (ALICE, "alice"), (dave, "dave"))?;
    let mut backup = world.home(ALICE).backup(&secret())?;
    let phone = link(world, BOB, "phone")?;
    world.home(BOB).create_group("later", &["alice"])?;
    world.home(ALICE).remove_member("desk", "carol")?;
    all_settle(world)?;
    world.stop(ALICE)?;

    let (device, lost) = backup.restore(&secret(), world.home(BOB).now_ms)?;
    assert_eq!(lost, ["dave"]);
    let device = world.add_home(device)?;
    world.run(100)?;
    calm(world)?;
    world.stop(BOB)?;
    world.home(phone).send("alice", "from the phone")?;
    world.home(phone).send("later", "a post")?;
    calm(world)?;
    assert_eq!(texts(world, device, "bob"), ["from the phone"]);
    assert_eq!(texts(world, device, "later@bob"), ["a post"]);
    assert_eq!(world.home(device).members("desk")?.len(), 2);
    Ok(())
}
