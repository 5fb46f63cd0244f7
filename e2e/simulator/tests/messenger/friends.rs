use anyhow::Result;
use pingpong_client_core::{ContactError, Error, MessageState, Standing};
use pingpong_simulator::Party;

use crate::{blueprint, newest, restart, settle, star};

#[test]
fn friends_share_a_safety_number_that_no_other_pair_has() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 2)?;
    let number = world.home(0).safety_number("1")?;
    assert_eq!(number.len(), 12 * 6 - 1);
    assert_ne!(world.home(0).safety_number("2")?, number);
    world.send(0, 1, 10)?;
    world.send(1, 0, 10)?;
    settle(&mut world)?;
    assert_eq!(world.home(1).safety_number("0")?, number);

    world.befriend(1, 2)?;
    for (client, name) in [(1, "2"), (2, "1")] {
        let early = world.home(client).safety_number(name);
        assert!(matches!(
            early,
            Err(Error::Contact(ContactError::NotYetFriend(_)))
        ));
    }
    Ok(())
}

#[test]
fn a_removed_friend_is_not_read_and_removing_one_changes_no_frame() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let observe = |remove: bool| {
        let mut world = star(&blueprint, 2)?;
        world.send(1, 0, 100_000)?;
        world.run(10)?;
        if remove {
            world.home(0).remove("1")?;
        }
        world.send(2, 0, 10)?;
        world.run(40)?;
        anyhow::Ok((world.latencies().len(), world.observed_frames().clone()))
    };
    let (kept, removed) = (observe(false)?, observe(true)?);
    assert_eq!((kept.0, removed.0), (2, 1));
    assert_eq!(kept.1, removed.1);
    Ok(())
}

#[test]
fn a_removed_friends_place_is_reused_only_after_a_reconnect_and_their_token_is_void() -> Result<()>
{
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    (0..20).try_for_each(|_| world.send(1, 0, 10))?;
    settle(&mut world)?;
    for number in 0..31 {
        world.home(0).invite(&format!("never accepts {number}"))?;
    }
    world.home(0).remove("1")?;
    let full = world.home(0).invite("needs two places");
    assert!(
        matches!(
            full,
            Err(Error::Contact(ContactError::NoPlace {
                places: 64,
                // The friend's, and their standing place.
                revoked: 2
            }))
        ),
        "{full:?}"
    );

    restart(&mut world, Party::Entry(0))?;
    world.run(10)?;
    // Its place for hellos is the one that client 1 still holds a token for.
    let newcomer = world.add_client()?;
    world.befriend(0, newcomer)?;
    world.send(newcomer, 0, 10)?;
    world.run_until(20, |world| world.latencies().len() == 21)?;
    settle(&mut world)?;

    let before = world.real_operations();
    (0..5).try_for_each(|_| world.send(1, 0, 10))?;
    world.run(30)?;
    assert_eq!(world.real_operations() - before, 5, "five writes, no read");
    Ok(())
}

#[test]
fn a_friendship_can_be_made_again_on_the_kept_history() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    world.home(1).send("0", "first")?;
    settle(&mut world)?;
    world.home(0).disconnect("1")?;
    world.home(1).send("0", "unheard")?;
    world.run(10)?;
    world.home(1).disconnect("0")?;
    assert_eq!(newest(&mut world, 1, "0").state, MessageState::Cancelled);
    assert_eq!(world.home(0).contacts()?[0].standing, Standing::Removed);
    assert!(matches!(
        world.home(0).send("1", ""),
        Err(Error::Contact(ContactError::Removed(_)))
    ));

    world.befriend(0, 1)?;
    world.home(1).send("0", "second")?;
    settle(&mut world)?;
    let texts = world.home(0).history("1")?.into_iter().map(|it| it.text);
    assert_eq!(texts.collect::<Vec<_>>(), ["first", "second"]);
    Ok(())
}

#[test]
fn an_invitation_that_is_never_answered_can_be_removed_and_then_costs_nothing() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 0)?;
    let absent = world.add_client()?;
    world.kill(Party::Client(absent));
    world.befriend(absent, 0)?;
    world.run(50)?;
    assert_eq!(world.home(0).contacts()?[0].standing, Standing::Accepted);

    world.home(0).remove("1")?;
    let before = world.real_operations();
    world.run(300)?;
    assert_eq!(world.real_operations(), before);
    assert_eq!(world.home(0).contacts()?, []);
    Ok(())
}

#[test]
fn an_invitee_who_is_killed_while_reading_the_answer_gets_it_again() -> Result<()> {
    let blueprint = blueprint(|_| {});
    for rounds in 1..10 {
        let mut world = star(&blueprint, 0)?;
        let inviter = world.add_client()?;
        world.befriend(inviter, 0)?;
        world.send(inviter, 0, 10)?;
        world.run(rounds)?;
        restart(&mut world, Party::Client(0))?;
        world.run_until(60, |world| world.latencies().len() == 1)?;
    }
    Ok(())
}

#[test]
fn messages_count_as_unread_until_they_are_marked() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    (0..3).try_for_each(|_| world.send(1, 0, 10))?;
    world.send(0, 1, 10)?;
    settle(&mut world)?;
    let home = world.home(0);
    home.rename("1", "one")?;
    assert_eq!(home.contacts()?[0].unread, 3);
    let last = home.history_before("one", None, 1)?[0].id;
    home.mark_read("one", last - 1)?;
    assert_eq!(home.contacts()?[0].unread, 1);
    home.mark_read("one", 0)?;
    assert_eq!(home.contacts()?[0].unread, 1);
    Ok(())
}
