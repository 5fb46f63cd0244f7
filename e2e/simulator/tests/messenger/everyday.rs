//! Replies, edits, deletion, reactions and disappearing messages, between friends and in a group.

use std::time::Duration;

use anyhow::Result;
use pingpong_client_core::{
    Direction, Error, MessageError, MessageKind, MessageState, Notice, Verification,
    storage::{Outbox, OutboxRow, Page, Table},
};
use pingpong_simulator::{Party, World};

use crate::{SHARE, blueprint, leave, newest, people::texts, settle, star, without_files};

const MINUTE: Duration = Duration::from_secs(60);

/// Runs for this long, and has the clients delete what is due.
fn pass(world: &mut World<'_>, time: Duration, clients: &[usize]) -> Result<()> {
    world.run(time.as_secs())?;
    for &client in clients {
        world.home(client).expire()?;
    }
    Ok(())
}

fn outbox_holds(world: &mut World<'_>, client: usize, text: &str) -> bool {
    let outbox: &dyn Table<OutboxRow> = world.home(client).store();
    let entries = outbox.select(&Outbox::After(0), Page::ALL).unwrap();
    let mut bodies = entries.into_iter().filter_map(|entry| entry.body);
    bodies.any(|body| String::from_utf8_lossy(&body).contains(text))
}

#[test]
fn a_reply_an_edit_a_reaction_and_a_deletion_reach_the_same_message_on_both_sides() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    // The same text in the same second.
    let ids = [(); 3].map(|()| world.home(0).send_text("1", "ok").unwrap());
    settle(&mut world)?;
    let theirs = Vec::from_iter(world.home(1).history("0")?.iter().map(|it| it.id));
    world.home(1).reply("0", theirs[1], "which?")?;
    world.home(1).react(theirs[0], Some("🎉"))?;
    world.home(1).react(theirs[0], Some(":+1:"))?;
    world.home(0).react(ids[0], Some("❤"))?;
    world.home(0).edit(ids[1], "this one")?;
    world.home(0).delete_for_all(ids[2])?;
    settle(&mut world)?;

    for (client, name) in [(0, "1"), (1, "0")] {
        assert_eq!(
            texts(&mut world, client, name),
            ["ok", "this one", "", "which?"]
        );
        let history = world.home(client).history(name)?;
        let mut emoji = Vec::from_iter(history[0].reactions.iter().map(|it| &*it.emoji));
        emoji.sort_unstable();
        assert_eq!(emoji, ["❤️", "👍"]);
        assert_eq!(
            Vec::from_iter(history.iter().map(|it| it.is_edited)),
            [false, true, false, false]
        );
        assert_eq!(history[2].kind, MessageKind::Deleted);
        assert_eq!(history[3].reply_to, Some(history[1].id));
    }
    world.home(1).react(theirs[0], None)?;
    settle(&mut world)?;
    let left = world.home(0).message(ids[0])?.unwrap().reactions;
    assert_eq!(
        Vec::from_iter(left.iter().map(|it| it.direction)),
        [Direction::Out]
    );
    let refusal = world.home(1).edit(theirs[0], "mine now");
    assert!(matches!(
        refusal,
        Err(Error::Message(MessageError::NotYours(_)))
    ));
    Ok(())
}

#[test]
fn an_edited_text_is_delivered_only_when_the_friend_has_the_new_words() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    let id = world.home(0).send_text("1", "at nine")?;
    settle(&mut world)?;
    leave(&mut world, [1])?;
    world.home(0).edit(id, "at ten")?;
    assert_eq!(newest(&mut world, 0, "1").state, MessageState::Queued);
    world.run(10)?;
    assert_eq!(newest(&mut world, 0, "1").state, MessageState::Sent);
    world.start(Party::Client(1))?;
    settle(&mut world)?;
    assert_eq!(newest(&mut world, 0, "1").state, MessageState::Delivered);
    assert_eq!(texts(&mut world, 1, "0"), ["at ten"]);
    Ok(())
}

#[test]
fn what_is_deleted_before_it_leaves_is_never_sent_and_a_deletion_outlives_its_mark() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    let regretted = world.home(0).send_text("1", "regretted")?;
    settle(&mut world)?;
    leave(&mut world, [0])?;
    let home = world.home(0);
    let [one, other] = ["secret one", "secret two"].map(|text| home.send_text("1", text).unwrap());
    home.delete_message(one)?;
    home.delete_for_all(other)?;
    home.delete_for_all(regretted)?;
    home.delete_message(regretted)?;
    home.send("1", "after")?;
    assert!(!outbox_holds(&mut world, 0, "secret"));

    world.start(Party::Client(0))?;
    settle(&mut world)?;
    assert_eq!(texts(&mut world, 1, "0"), ["", "after"]);
    Ok(())
}

#[test]
fn a_file_that_is_deleted_on_its_way_stops_and_the_next_one_arrives() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    for deleter in [0, 1] {
        world.home(0).send_bytes("1", "wrong.pdf", &[1; 400_000])?;
        world.run(20)?;
        let id = newest(&mut world, deleter, ["1", "0"][deleter]).id;
        match deleter {
            0 => world.home(0).delete_for_all(id)?,
            _ => world.home(1).delete_message(id)?,
        }
        settle(&mut world)?;
        assert_eq!(world.home(deleter).file_bytes(id)?, b"");
        assert!(world.home(1).files()?.is_empty());
    }
    assert_eq!(newest(&mut world, 0, "1").state, MessageState::Cancelled);
    world.home(0).send_bytes("1", "right.pdf", &[2; 9000])?;
    settle(&mut world)?;
    let id = newest(&mut world, 1, "0").id;
    assert_eq!(world.home(1).file_bytes(id)?, [2; 9000]);
    Ok(())
}

#[test]
fn a_disappearing_message_waits_for_its_reader_and_then_lasts_its_time() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    world.home(0).send("1", "stays")?;
    world.home(1).set_lifetime("0", Some(MINUTE))?;
    settle(&mut world)?;
    leave(&mut world, [1])?;
    world.home(0).send("1", "goes")?;
    world.home(0).send_bytes("1", "goes.pdf", &[1; 9000])?;
    pass(&mut world, 3 * MINUTE, &[0])?;
    // A file's bytes are needed until the friend has them.
    assert_eq!(texts(&mut world, 0, "1"), ["stays", "goes.pdf"]);

    world.start(Party::Client(1))?;
    pass(&mut world, MINUTE / 2, &[0, 1])?;
    assert_eq!(texts(&mut world, 1, "0"), ["stays", "goes", "goes.pdf"]);
    pass(&mut world, MINUTE, &[0, 1])?;
    for (client, name) in [(0, "1"), (1, "0")] {
        assert_eq!(texts(&mut world, client, name), ["stays"]);
        assert_eq!(world.home(client).view().search("goes", None, 9)?, []);
    }
    Ok(())
}

#[test]
fn no_text_disappears_before_it_has_left() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    world.home(0).set_lifetime("1", Some(MINUTE))?;
    leave(&mut world, [0, 1])?;
    (0..2 * SHARE).try_for_each(|_| world.home(0).send("1", "text"))?;
    pass(&mut world, 2 * MINUTE, &[0])?;
    assert_eq!(texts(&mut world, 0, "1").len(), 2 * SHARE);
    world.start(Party::Client(0))?;
    pass(&mut world, 4 * MINUTE, &[0])?;
    world.start(Party::Client(1))?;
    settle(&mut world)?;
    assert_eq!(texts(&mut world, 1, "0").len(), 2 * SHARE);
    Ok(())
}

#[test]
fn two_settings_that_cross_end_as_the_shorter_on_both_sides() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    world.home(0).set_lifetime("1", Some(5 * MINUTE))?;
    world.home(1).set_lifetime("0", Some(MINUTE))?;
    settle(&mut world)?;
    assert_eq!(world.home(0).contact("1")?.lifetime, Some(MINUTE));
    assert_eq!(world.home(1).contact("0")?.lifetime, Some(MINUTE));
    world.home(0).set_lifetime("1", None)?;
    settle(&mut world)?;
    assert_eq!(world.home(1).contact("0")?.lifetime, None);
    Ok(())
}

#[test]
fn a_verified_friend_who_is_invited_again_is_flagged_and_learns_the_timer() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    world.home(0).set_verified("1", true)?;
    world.home(0).set_lifetime("1", Some(MINUTE))?;
    assert_eq!(
        world.home(0).contact("1")?.verification,
        Verification::Verified
    );
    world.home(0).disconnect("1")?;
    let link = world.home(0).invite("1")?;
    assert!(world.home(0).set_verified("1", true).is_err());
    let stranger = world.add_client()?;
    world.home(stranger).accept("0", &link)?;
    world.run(40)?;

    assert_eq!(
        world.home(0).contact("1")?.verification,
        Verification::Changed
    );
    let name = "1".into();
    assert_eq!(
        newest(&mut world, 0, "1").kind,
        MessageKind::Notice(Notice::KeyChanged { name })
    );
    assert_eq!(world.home(stranger).contact("0")?.lifetime, Some(MINUTE));
    Ok(())
}

#[test]
fn in_a_group_everybody_sees_the_same_edits_reactions_and_disappearances() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 3)?;
    let name = |client| if client == 0 { "team" } else { "team@0" };
    world.home(0).create_group("team", &["1", "2"])?;
    world.home(0).set_lifetime("team", Some(5 * MINUTE))?;
    world.home(0).add_member("team", "3", None)?;
    settle(&mut world)?;
    assert!(world.home(1).set_lifetime(name(1), None).is_err());
    let [kept, regretted] =
        ["frist", "oops"].map(|it| world.home(3).send_text(name(3), it).unwrap());
    settle(&mut world)?;
    let seen = world.home(1).history_before(name(1), None, 2)?[0].id;
    world.home(1).react(seen, Some("👍"))?;
    world.home(3).edit(kept, "first")?;
    world.home(3).delete_for_all(regretted)?;
    settle(&mut world)?;
    for client in 0..4 {
        assert_eq!(texts(&mut world, client, name(client)), ["first", ""]);
        let post = &world.home(client).history_before(name(client), None, 2)?[0];
        assert_eq!(post.reactions.len(), 1);
    }
    pass(&mut world, 5 * MINUTE, &[0, 1, 2, 3])?;
    assert!((0..4).all(|client| texts(&mut world, client, name(client)).is_empty()));
    Ok(())
}
