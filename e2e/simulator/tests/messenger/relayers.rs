//! Groups with several admins, and with members who misbehave or go.

use anyhow::Result;
use pingpong_client_core::{
    Error, GroupError, MessageState, Notice, Standing,
    storage::{Changes, Outbox, OutboxRow, Page, Table},
};
use pingpong_simulator::{Blueprint, Party, World};

use crate::{
    blueprint, leave, newest,
    people::{all_settle, calm, notices, texts},
    star, without_files,
};

/// Client 0 has added 1, 2 and 3, and they all call it `team`.
fn team(blueprint: &Blueprint) -> Result<World<'_>> {
    let mut world = star(blueprint, 3)?;
    world.home(0).create_group("team", &["1", "2", "3"])?;
    all_settle(&mut world)?;
    (1..4).try_for_each(|member| world.home(member).rename("team@0", "team"))?;
    Ok(world)
}

/// Makes 1 an admin, who adds a friend of their own.
fn add_fifth(world: &mut World<'_>) -> Result<usize> {
    let fifth = world.add_client()?;
    world.befriend(1, fifth)?;
    world.home(0).set_admin("team", "1", true)?;
    all_settle(world)?;
    world.home(1).add_member("team", "4", Some("Eve"))?;
    all_settle(world)?;
    world.home(fifth).rename("team@1", "team")?;
    Ok(fifth)
}

/// Has the owner do something to a copy of a post that it is about to pass on. Returns whose it is.
fn tamper(
    world: &mut World<'_>,
    text: &str,
    change: impl Fn(OutboxRow, usize) -> Option<OutboxRow>,
) -> Result<usize> {
    let mut found = None;
    world.run_until(20, |world| {
        let outbox: &dyn Table<OutboxRow> = world.home(0).store();
        found = outbox
            .select(&Outbox::After(0), Page::ALL)
            .unwrap()
            .into_iter()
            .find_map(|entry| {
                let at = entry
                    .body
                    .as_ref()?
                    .windows(text.len())
                    .position(|it| it == text.as_bytes())?;
                Some((entry, at))
            });
        found.is_some()
    })?;
    let (entry, at) = found.unwrap();
    let victim = (1..4)
        .find(|it| world.home(0).view().contact_id(&it.to_string()).unwrap() == entry.recipient);
    let mut changes = Changes::default();
    changes.outbox.rows.insert(entry.id, change(entry, at));
    world.home(0).store().save(&changes)?;
    Ok(victim.unwrap())
}

#[test]
fn a_post_that_its_relayer_changes_or_withholds_never_shows_and_is_missed_after_the_next()
-> Result<()> {
    let blueprint = blueprint(without_files);
    for withholds in [false, true] {
        let world = &mut team(&blueprint)?;
        world.home(1).send("team", "pay 100")?;
        let victim = tamper(world, "pay 100", |mut entry, at| {
            entry.body.as_mut()?[at + 4] = b'9';
            (!withholds).then_some(entry)
        })?;
        all_settle(world)?;
        let witness = 5 - victim;
        assert_eq!(texts(world, victim, "team"), [""; 0]);
        world.home(witness).send("team", "agreed")?;
        all_settle(world)?;
        assert_eq!(texts(world, victim, "team"), ["agreed"]);
        let gaps = [0, 1, witness, victim].map(|member| newest(world, member, "team").follows_gap);
        assert_eq!(gaps, [false, false, false, true]);
    }
    Ok(())
}

#[test]
fn a_post_waits_for_an_absent_relayer_and_says_so_until_members_are_friends() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut team(&blueprint)?;
    let relayer = |world: &mut World<'_>| {
        let post = newest(world, 1, "team");
        world.home(1).view().awaited_relayer(&post).unwrap()
    };
    leave(world, [0])?;
    world.home(1).send("team", "one")?;
    calm(world)?;
    assert_eq!(relayer(world).as_deref(), Some("0"));

    world.start(Party::Client(0))?;
    assert_eq!(world.home(1).connect("team", None)?, 2);
    all_settle(world)?;
    assert_eq!(
        world.home(2).contacts()?.len(),
        2,
        "one side's offer makes no friend"
    );
    assert_eq!(
        notices(world, 2, "team")[1],
        Notice::FriendshipOffered {
            name: "member 1".into()
        }
    );
    world.home(2).connect("team", Some("Member 1"))?;
    world.home(3).connect("team", None)?;
    all_settle(world)?;
    assert_eq!(
        world.home(1).safety_number("member 2")?,
        world.home(2).safety_number("member 1")?
    );
    assert!(world.home(2).contact("member 3").is_err());

    leave(world, [0])?;
    world.home(1).send("team", "two")?;
    calm(world)?;
    assert_eq!(relayer(world), None);
    (2..4).for_each(|member| assert_eq!(texts(world, member, "team"), ["one", "two"]));
    Ok(())
}

#[test]
fn a_file_a_long_text_and_a_chosen_name_cross_two_relayers() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let world = &mut team(&blueprint)?;
    let fifth = add_fifth(world)?;
    let taken = world.home(3).set_nickname("team", "ЕVE");
    assert!(matches!(
        taken,
        Err(Error::Group(GroupError::NicknameTaken { .. }))
    ));
    world.home(3).set_nickname("team", "Cleo")?;
    let (long, bytes) = (
        "x".repeat(20_000),
        Vec::from_iter((0..100_000u32).map(|it| (it % 251) as u8)),
    );
    world.home(3).send("team", &long)?;
    let id = world.home(3).send_bytes("team", "plan.pdf", &bytes)?;
    all_settle(world)?;
    for member in [0, 1, 2, fifth] {
        assert_eq!(texts(world, member, "team"), [&long, "plan.pdf"]);
        let file = world.home(member).files()?.remove(0).1;
        assert_eq!(world.home(member).file_bytes(file.id)?, bytes);
    }
    let author = pingpong_client_core::Author::Relayed {
        nickname: Some("Cleo".into()),
        owner: "1".into(),
    };
    assert_eq!(world.home(fifth).files()?[0].1.author, Some(author));
    assert_eq!(
        world.home(3).message(id)?.unwrap().state,
        MessageState::Delivered
    );
    assert_eq!(world.home(3).file_bytes(id)?, b"");
    Ok(())
}

#[test]
fn a_file_whose_bytes_its_relayer_changes_is_refused() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let world = &mut team(&blueprint)?;
    leave(world, [2])?;
    world
        .home(1)
        .send_bytes("team", "plan.pdf", b"the real plan")?;
    calm(world)?;
    let (mut changes, message) = (Changes::default(), newest(world, 0, "team").id);
    let forged = pingpong_client_core::storage::FilePartRow {
        message,
        position: 0,
        bytes: b"the fake plan".into(),
    };
    changes.file_parts.rows.insert((message, 0), Some(forged));
    world.home(0).store().save(&changes)?;
    world.start(Party::Client(2))?;
    all_settle(world)?;
    assert_eq!(newest(world, 3, "team").state, MessageState::Received);
    let file = newest(world, 2, "team");
    assert_eq!(
        (file.state, world.home(2).file_bytes(file.id)?),
        (MessageState::Cancelled, vec![])
    );
    Ok(())
}

#[test]
fn a_removed_relayer_gets_nothing_further_and_its_orphan_is_back_once_both_sides_agree()
-> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut team(&blueprint)?;
    let fifth = add_fifth(world)?;
    assert!(matches!(
        world.home(1).remove_member("team", "0"),
        Err(Error::Group(GroupError::NotOwner { .. }))
    ));
    world.home(1).remove_member("team", "member 3")?;
    all_settle(world)?;
    world.home(0).remove_member("team", "1")?;
    world.home(0).send("team", "unheard")?;
    all_settle(world)?;
    assert_eq!(
        notices(world, fifth, "team").last(),
        Some(&Notice::CutOff {
            name: "owner".into()
        })
    );
    assert!(matches!(
        world.home(fifth).send("team", "hello?"),
        Err(Error::Group(GroupError::CutOff(_)))
    ));

    world.home(0).connect("team", Some("Eve"))?;
    world.home(fifth).connect("team", Some("owner"))?;
    all_settle(world)?;
    world.home(fifth).send("team", "back")?;
    world.home(2).send("team", "good")?;
    all_settle(world)?;
    assert_eq!(texts(world, 2, "team").len(), 3);
    assert_eq!(texts(world, fifth, "team"), texts(world, 2, "team")[1..]);
    for former in [1, 3] {
        assert_eq!(world.home(former).contact("team")?.standing, Standing::Left);
        assert_eq!(texts(world, former, "team"), [""; 0]);
    }
    Ok(())
}

#[test]
fn after_an_outage_every_member_has_the_same_order_and_no_gap() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut team(&blueprint)?;
    world.befriend(1, 2)?;
    all_settle(world)?;
    leave(world, [0])?;
    for number in 0..16 {
        world.home(number % 4).send("team", &number.to_string())?;
        world.run(number as u64 % 3)?;
    }
    calm(world)?;
    assert_eq!(texts(world, 2, "team").len(), 8, "friends need no relayer");
    world.start(Party::Client(0))?;
    all_settle(world)?;
    let order = texts(world, 0, "team");
    assert_eq!(order.len(), 16);
    for member in 0..4 {
        assert_eq!(texts(world, member, "team"), order);
        assert!(
            world
                .home(member)
                .history("team")?
                .iter()
                .all(|it| !it.follows_gap)
        );
    }
    Ok(())
}

#[test]
fn a_post_that_waited_for_its_relayer_carries_its_authors_time() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut team(&blueprint)?;
    leave(world, [0])?;
    world.home(1).send("team", "in five minutes")?;
    world.run(600)?;
    world.start(Party::Client(0))?;
    all_settle(world)?;
    let (ours, theirs) = (newest(world, 1, "team"), newest(world, 2, "team"));
    assert!(theirs.written == ours.time && theirs.is_late() && !ours.is_late());
    Ok(())
}

#[test]
fn a_member_who_acts_at_once_is_heard_though_nobody_knew_their_key_yet() -> Result<()> {
    let blueprint = blueprint(without_files);
    let world = &mut team(&blueprint)?;
    let fifth = world.add_client()?;
    world.befriend(0, fifth)?;
    world.home(0).add_member("team", "4", None)?;
    world.run_until(50, |world| world.home(fifth).contact("team@0").is_ok())?;
    world.home(fifth).set_nickname("team@0", "Eve")?;
    world.home(fifth).send("team@0", "hello and goodbye")?;
    world.home(fifth).leave_group("team@0")?;
    all_settle(world)?;
    assert_eq!(texts(world, 2, "team"), ["hello and goodbye"]);
    assert_eq!(
        notices(world, 2, "team").last(),
        Some(&Notice::Left { name: "Eve".into() })
    );
    Ok(())
}
