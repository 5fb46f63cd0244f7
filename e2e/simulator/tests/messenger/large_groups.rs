//! How fast, and how patient, groups of friends are.

use anyhow::Result;
use pingpong_client_core::{MessageState, Standing};
use pingpong_simulator::{Blueprint, World};

use crate::{
    blueprint, leave,
    people::{calm, texts},
    settle, star,
};

fn mailboxes_for(people: u32) -> Blueprint {
    blueprint(|parameters| {
        (parameters.files, parameters.friends) = (None, (5 * people).next_multiple_of(64))
    })
}

/// One invitation for each member, and `connect` for the rest.
fn connected(blueprint: &Blueprint, people: usize) -> Result<World<'_>> {
    let mut world = star(blueprint, people - 1)?;
    let names = Vec::from_iter((1..people).map(|member| member.to_string()));
    world
        .home(0)
        .create_group("team", &Vec::from_iter(names.iter().map(String::as_str)))?;
    settle(&mut world)?;
    let start = world.round();
    for member in 1..people {
        world.home(member).rename("team@0", "team")?;
        world.home(member).connect("team", None)?;
    }
    world.run_until(20_000, |world| {
        world.round() % 50 == 0
            && (0..people).all(|member| {
                let contacts = world.home(member).contacts().unwrap();
                contacts
                    .iter()
                    .filter(|it| it.standing == Standing::Friend)
                    .count()
                    == people - 1
            })
    })?;
    println!(
        "{people} people were connected after {} rounds",
        world.round() - start
    );
    calm(&mut world).map(|()| world)
}

/// Returns the rounds that one post takes, the posts in an hour, and how many can wait.
fn measure(people: usize, posts: usize) -> Result<(u64, u64, usize)> {
    let blueprint = mailboxes_for(people as u32);
    let world = &mut connected(&blueprint, people)?;
    let all_have = |world: &mut World<'_>, count| {
        (0..people).all(|it| texts(world, it, "team").len() == count)
    };
    let text = "x".repeat(100);
    world.home(1).send("team", &text)?;
    let one = world.run_until(500, |world| all_have(world, 1))?;
    calm(world)?;

    (0..posts).try_for_each(|number| world.home(number % people).send("team", &text))?;
    let per_hour =
        posts as u64 * 3600 / world.run_until(5000, |world| all_have(world, 1 + posts))?;
    calm(world)?;
    // One post that names all others as its parents, so that each later one takes a single cell.
    world.home(0).send("team", "")?;
    calm(world)?;

    leave(world, 1..people)?;
    (0..60).try_for_each(|_| world.home(0).send("team", &text))?;
    world.run(800)?;
    let history = world.home(0).history("team")?;
    let waiting = history
        .iter()
        .filter(|it| it.state == MessageState::Sent)
        .count();
    println!(
        "{people} people: a post takes {one} rounds, {per_hour} posts an hour, {waiting} can wait"
    );
    Ok((one, per_hour, waiting))
}

#[test]
fn a_post_reaches_ten_friends_within_15_rounds_and_32_can_wait_for_them() -> Result<()> {
    let (one, _, waiting) = measure(10, 200)?;
    assert!(one <= 15, "{one} rounds");
    assert_eq!(waiting, 32);
    Ok(())
}

#[test]
fn a_group_of_six_friends_sustains_over_800_posts_an_hour() -> Result<()> {
    assert!(measure(6, 240)?.1 > 800);
    Ok(())
}

#[test]
#[ignore = "a measurement of a minute, for docs/design/groups.md"]
fn forty_people_need_39_invitations_and_7_posts_can_wait_for_them() -> Result<()> {
    assert_eq!(measure(40, 200)?.2, 7);
    Ok(())
}
