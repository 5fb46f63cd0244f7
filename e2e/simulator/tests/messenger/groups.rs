use std::collections::BTreeSet;

use anyhow::Result;
use pingpong_client_core::{
    Author, Error, GroupError, MessageKind, MessageState, Notice, Standing,
};
use pingpong_simulator::{Blueprint, Party, World};

use crate::{blueprint, newest, restart, settle, star, without_files};

/// What the members call client 0's group.
const TEAM: &str = "team@0";

fn team(blueprint: &Blueprint) -> Result<World<'_>> {
    let mut world = star(blueprint, 3)?;
    world.home(0).create_group("team", &["1", "2"])?;
    settle(&mut world)?;
    Ok(world)
}

fn transcript(world: &mut World<'_>, client: usize) -> Result<Vec<String>> {
    let history = world
        .home(client)
        .history(if client == 0 { "team" } else { TEAM })?;
    let line = |message: pingpong_client_core::Message| match (message.kind, message.author) {
        (MessageKind::Notice(notice), _) => format!("* {notice:?}").replace('"', ""),
        (_, Some(Author::Friend(name))) => format!("{name}: {}", message.text),
        (_, Some(Author::Relayed { nickname, owner })) => {
            format!("{} via {owner}: {}", nickname.unwrap(), message.text)
        }
        (_, None) => format!("{}: {}", message.state, message.text),
    };
    Ok(history.into_iter().map(line).collect())
}

fn member_1_was_removed() -> MessageKind {
    let name = "member 1".into();
    MessageKind::Notice(Notice::Removed { name })
}

fn say(world: &mut World<'_>, client: usize, text: &str) -> Result<()> {
    world
        .home(client)
        .send(if client == 0 { "team" } else { TEAM }, text)?;
    settle(world)
}

#[test]
fn strangers_talk_through_the_owner_and_hear_only_what_is_said_while_they_are_in() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = team(&blueprint)?;
    say(&mut world, 1, "one")?;
    world.home(0).add_member("team", "3", Some("Cleo"))?;
    say(&mut world, 0, "two")?;
    world.home(2).leave_group(TEAM)?;
    settle(&mut world)?;
    say(&mut world, 3, "three")?;
    world.home(0).remove_member("team", "1")?;
    say(&mut world, 0, "four")?;

    let expected: [&[&str]; 4] = [
        &[
            "* Added { name: 1 }",
            "* Added { name: 2 }",
            "1: one",
            "* Added { name: 3 }",
            "delivered: two",
            "* Left { name: 2 }",
            "3: three",
            "* Removed { name: 1 }",
            "delivered: four",
        ],
        &[
            "* AddedYou { owner: 0 }",
            "delivered: one",
            "* Added { name: Cleo }",
            "0: two",
            "* Left { name: member 2 }",
            "Cleo via 0: three",
            "* RemovedYou { owner: 0 }",
        ],
        &[
            "* AddedYou { owner: 0 }",
            "member 1 via 0: one",
            "* Added { name: Cleo }",
            "0: two",
            "* YouLeft",
        ],
        &[
            "* AddedYou { owner: 0 }",
            "0: two",
            "* Left { name: member 2 }",
            "delivered: three",
            "* Removed { name: member 1 }",
            "0: four",
        ],
    ];
    for (client, expected) in expected.into_iter().enumerate() {
        assert_eq!(transcript(&mut world, client)?, expected);
    }
    assert!(matches!(
        world.home(2).send(TEAM, ""),
        Err(Error::Group(GroupError::Left(_)))
    ));
    let usurped = world.home(3).add_member(TEAM, "0", None);
    assert!(matches!(
        usurped,
        Err(Error::Group(GroupError::NotAdmin { .. }))
    ));
    Ok(())
}

#[test]
fn posts_are_relayed_once_and_in_one_order_though_the_owner_keeps_crashing() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = team(&blueprint)?;
    world.home(0).add_member("team", "3", None)?;
    for number in 0..20 {
        world.home(1 + number % 2).send(TEAM, &number.to_string())?;
        world.run(number as u64 % 7)?;
        restart(&mut world, Party::Client(0))?;
    }
    settle(&mut world)?;
    let mut posts = |client, name| {
        let history = world.home(client).history(name)?.into_iter();
        let posts = history.filter(|message| message.kind == MessageKind::Text);
        anyhow::Ok(posts.map(|message| message.text).collect::<Vec<_>>())
    };
    let order = posts(0, "team")?;
    assert_eq!(order.len(), 20);
    assert_eq!(posts(3, TEAM)?, order);
    Ok(())
}

#[test]
fn the_owners_post_is_delivered_when_its_last_member_has_it() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = team(&blueprint)?;
    world.kill(Party::Client(2));
    world.home(0).send("team", "hello")?;
    world.run(20)?;
    assert_eq!(newest(&mut world, 0, "team").state, MessageState::Sent);
    world.start(Party::Client(2))?;
    settle(&mut world)?;
    assert_eq!(newest(&mut world, 0, "team").state, MessageState::Delivered);
    Ok(())
}

#[test]
fn a_post_that_crosses_its_authors_removal_reaches_nobody() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = team(&blueprint)?;
    world.home(0).remove_member("team", "1")?;
    say(&mut world, 1, "too late")?;
    assert_eq!(
        newest(&mut world, 0, "team").kind,
        MessageKind::Notice(Notice::Removed { name: "1".into() })
    );
    assert_eq!(newest(&mut world, 2, TEAM).kind, member_1_was_removed());

    world.home(0).add_member("team", "1", None)?;
    settle(&mut world)?;
    say(&mut world, 1, "back")?;
    assert_eq!(newest(&mut world, 2, TEAM).text, "back");
    Ok(())
}

#[test]
fn a_group_follows_the_friendships_that_carry_it() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = team(&blueprint)?;
    world.home(0).add_member("team", "3", None)?;
    world.home(0).remove("1")?;
    settle(&mut world)?;
    let members = world.home(2).members(TEAM)?.into_iter();
    let members = members.filter_map(|it| it.name.or(it.nickname));
    assert_eq!(members.collect::<Vec<_>>(), ["0", "member 2", "member 3"]);

    world.home(2).remove("0")?;
    assert_eq!(world.home(2).contacts()?[0].standing, Standing::Left);
    world.home(0).remove("team")?;
    world.run(20)?;
    assert_eq!(world.home(3).contacts()?[1].standing, Standing::Left);
    Ok(())
}

#[test]
fn an_observer_counts_the_same_frames_with_a_busy_group_as_with_none() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let observe = |with_group: bool| {
        let mut world = star(&blueprint, 3)?;
        if with_group {
            world.home(0).create_group("team", &["1", "2", "3"])?;
        }
        world.run(10)?;
        if with_group {
            world.home(1).send(TEAM, "hello")?;
        }
        world.run(20)?;
        assert!(!with_group || newest(&mut world, 3, TEAM).text == "hello");
        anyhow::Ok(world.observed_frames().clone())
    };
    assert_eq!(observe(true)?, observe(false)?);
    Ok(())
}

#[test]
fn a_member_who_floods_delays_no_private_text_of_the_owners_and_can_be_stopped() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = team(&blueprint)?;
    world.home(0).add_member("team", "3", None)?;
    settle(&mut world)?;
    (0..200).try_for_each(|_| world.home(1).send(TEAM, "spam"))?;
    world.run(200)?;
    let heard = |world: &mut World<'_>| world.home(2).history(TEAM).unwrap().len();
    let before = heard(&mut world);
    assert!((50..150).contains(&before), "{before} posts were relayed");

    world.send(0, 2, 100)?;
    world.run_until(5, |world| world.latencies().len() == 1)?;
    world.home(0).remove_member("team", "1")?;
    world.run_until(5000, |world| {
        newest(world, 2, TEAM).kind == member_1_was_removed()
    })?;
    assert!(heard(&mut world) <= before + 3);
    Ok(())
}

#[test]
fn a_member_who_is_added_after_a_rename_learns_only_the_name_that_the_others_know() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = team(&blueprint)?;
    world.home(0).rename("team", "suspected leakers")?;
    world.home(0).add_member("suspected leakers", "3", None)?;
    settle(&mut world)?;
    let names = world.home(3).contacts()?.into_iter().map(|it| it.name);
    assert_eq!(
        BTreeSet::from_iter(names),
        ["0", TEAM].map(String::from).into()
    );
    Ok(())
}
