//! One person with several devices.

use anyhow::Result;
use pingpong_client_core::{
    DeviceError, DeviceState, Direction, Error, InvitationError, MessageState, Notice, Standing,
    Verification,
};
use pingpong_simulator::{Party, World};

use crate::{
    blueprint, newest,
    people::{
        ALICE, BOB, CAROL, all_settle, befriend, calm, contacts, link, notices, texts, three,
    },
    without_files,
};

fn state(world: &mut World<'_>, device: usize) -> DeviceState {
    let devices = world.home(device).view().devices().unwrap();
    devices.iter().find(|it| it.is_this_one).unwrap().state
}

#[test]
fn a_new_device_gets_the_friends_groups_and_history_and_then_all_that_happens() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let world = &mut three(&blueprint, 1, 1)?;
    world.home(BOB).send("alice", "before")?;
    world.home(CAROL).send("desk", "old post")?;
    world.home(ALICE).set_verified("bob", true)?;
    all_settle(world)?;
    let phone = link(world, ALICE, "phone")?;
    assert!(matches!(
        world.home(phone).invite("x"),
        Err(Error::Device(DeviceError::NotLinkedYet))
    ));
    all_settle(world)?;
    assert_eq!(contacts(world, phone), contacts(world, ALICE));
    assert_eq!(
        world.home(phone).contact("bob")?.verification,
        Verification::Verified
    );
    assert_eq!(
        world.home(phone).safety_number("bob")?,
        world.home(BOB).safety_number("alice")?
    );
    assert_eq!(
        notices(world, BOB, "alice"),
        [Notice::DeviceLinked {
            name: "alice".into()
        }]
    );

    let id = world.home(phone).send_text("bob", "frm the phone")?;
    world.home(phone).send("desk", "new post")?;
    all_settle(world)?;
    world.home(phone).edit(id, "from the phone")?;
    world.home(BOB).send("alice", "to both")?;
    world.home(BOB).send_bytes("alice", "in.pdf", &[1; 9000])?;
    all_settle(world)?;
    world.home(ALICE).send_bytes("bob", "out.pdf", &[2; 9000])?;
    all_settle(world)?;
    for (device, name) in [(ALICE, "bob"), (phone, "bob"), (BOB, "alice")] {
        assert_eq!(
            texts(world, device, name),
            ["before", "from the phone", "to both", "in.pdf", "out.pdf"]
        );
        assert_eq!(texts(world, device, "desk"), ["old post", "new post"]);
    }
    let copy = world.home(ALICE).history("bob")?.remove(1);
    assert_eq!(
        (copy.direction, copy.state),
        (Direction::Out, MessageState::Delivered)
    );
    for ((_, file), byte) in world.home(phone).files()?.into_iter().zip([1, 2]) {
        assert_eq!(world.home(phone).file_bytes(file.id)?, [byte; 9000]);
    }

    assert_eq!(world.home(phone).contact("bob")?.unread, 3);
    world.home(ALICE).mark_read("bob", i64::MAX - 1)?;
    world.home(ALICE).delete_message(copy.id)?;
    world.home(phone).rename("carol", "the lawyer")?;
    all_settle(world)?;
    assert_eq!(world.home(phone).contact("bob")?.unread, 0);
    assert_eq!(texts(world, phone, "bob").len(), 4);
    world.home(ALICE).remove("the lawyer")?;
    calm(world)?;
    assert_eq!(
        contacts(world, phone),
        [
            ("bob".into(), Standing::Friend),
            ("desk".into(), Standing::Member)
        ]
    );
    Ok(())
}

#[test]
fn four_devices_each_of_two_new_friends_all_reach_each_other_and_a_fifth_is_refused() -> Result<()>
{
    let blueprint = blueprint(|parameters| (parameters.files, parameters.friends) = (None, 128));
    let world = &mut three(&blueprint, 1, 2)?;
    let mut devices = [vec![BOB], vec![CAROL]];
    for name in ["a", "b", "c"] {
        for own in &mut devices {
            own.push(link(world, own[own.len() - 1], name)?);
        }
        all_settle(world)?;
    }
    assert!(matches!(
        world.home(BOB).link_device("d"),
        Err(Error::Device(DeviceError::TooMany))
    ));
    befriend(world, (devices[0][2], "bob"), (devices[1][1], "carol"))?;
    all_settle(world)?;

    // Each pair has a link of its own.
    for (&his, &hers) in devices[0].iter().zip(devices[1].iter().rev()) {
        for &device in devices.iter().flatten() {
            match [his, hers].contains(&device) {
                true => world.start(Party::Client(device))?,
                false => world.stop(device)?,
            }
        }
        world.home(his).send("carol", &his.to_string())?;
        calm(world)?;
        assert_eq!(newest(world, hers, "bob").text, his.to_string());
        assert_eq!(newest(world, his, "carol").state, MessageState::Delivered);
    }
    (devices.iter().flatten()).try_for_each(|&device| world.start(Party::Client(device)))?;
    all_settle(world)?;
    let all = Vec::from_iter(devices[0].iter().map(usize::to_string));
    for (own, name) in devices.iter().zip(["carol", "bob"]) {
        own.iter()
            .for_each(|&device| assert_eq!(texts(world, device, name), all));
    }
    Ok(())
}

#[test]
fn a_device_that_stays_away_holds_up_no_text_no_file_and_no_group() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let world = &mut three(&blueprint, 1, 3)?;
    let phone = link(world, ALICE, "phone")?;
    all_settle(world)?;
    world.stop(ALICE)?;
    (0..150).try_for_each(|number| world.home(BOB).send("alice", &number.to_string()))?;
    world
        .home(BOB)
        .send_bytes("alice", "last.pdf", &[1; 50_000])?;
    world.home(BOB).send("desk", "through her phone")?;
    calm(world)?;
    let mut history = world.home(BOB).history("alice")?.into_iter().skip(1);
    assert!(history.all(|it| it.state == MessageState::Delivered));
    assert_eq!(texts(world, CAROL, "desk"), ["through her phone"]);

    world.start(Party::Client(ALICE))?;
    all_settle(world)?;
    assert_eq!(texts(world, ALICE, "bob").len(), 151);
    assert_eq!(texts(world, ALICE, "bob"), texts(world, phone, "bob"));
    assert_eq!(texts(world, CAROL, "desk").len(), 1);
    Ok(())
}

#[test]
fn a_removed_device_is_shut_out_at_every_friend_even_if_it_never_learns_so() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 4)?;
    let phone = link(world, ALICE, "phone")?;
    all_settle(world)?;
    world.stop(ALICE)?;
    world.home(phone).remove_device("first")?;
    calm(world)?;
    world.stop(phone)?;
    world.home(ALICE).send("bob", "by the thief")?;
    world.home(ALICE).send("desk", "by the thief")?;
    world.home(BOB).send("alice", "secret")?;
    world.home(CAROL).send("desk", "secret")?;
    calm(world)?;

    world.start(Party::Client(ALICE))?;
    world.start(Party::Client(phone))?;
    calm(world)?;
    assert_eq!(state(world, ALICE), DeviceState::Removed);
    for name in ["bob", "desk"] {
        assert_eq!(texts(world, ALICE, name), ["by the thief"]);
        assert_eq!(texts(world, phone, name), ["secret"]);
    }
    assert_eq!(texts(world, BOB, "alice"), ["secret"]);
    assert_eq!(texts(world, BOB, "desk"), ["secret"]);
    for friend in [BOB, CAROL] {
        assert_eq!(
            notices(world, friend, "alice")[1],
            Notice::DeviceRemoved {
                name: "alice".into()
            }
        );
    }
    Ok(())
}

#[test]
fn a_link_works_once_and_never_for_a_friend_nor_a_friends_for_a_device() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut three(&blueprint, 1, 5)?;
    let (link, invitation) = (
        world.home(ALICE).link_device("phone")?,
        world.home(ALICE).invite("dave")?,
    );
    let [first, second] = [world.add_client()?, world.add_client()?];
    let refusal = world.home(BOB).accept("x", &link);
    assert!(matches!(
        refusal,
        Err(Error::Invitation(InvitationError::ForDevice))
    ));
    let refusal = world.home(first).join(&invitation);
    assert!(matches!(
        refusal,
        Err(Error::Invitation(InvitationError::ForFriend))
    ));

    for device in [first, second] {
        world.home(device).join(&link)?;
        world.run(150)?;
    }
    assert_eq!(
        [state(world, first), state(world, second)],
        [DeviceState::Linked, DeviceState::Removed]
    );
    assert_eq!(contacts(world, second), []);
    Ok(())
}

#[test]
fn an_observer_counts_the_same_frames_whether_or_not_an_account_is_linked() -> Result<()> {
    let blueprint = blueprint(without_files);
    let observe = |links: bool| {
        let world = &mut three(&blueprint, 1, 6)?;
        world.run(400 - world.round())?;
        let new = if links {
            link(world, ALICE, "phone")?
        } else {
            world.add_client()?
        };
        world.run(100)?;
        assert_eq!(contacts(world, new).len(), if links { 3 } else { 0 });
        anyhow::Ok(world.observed_frames().clone())
    };
    assert_eq!(observe(true)?, observe(false)?);
    Ok(())
}
