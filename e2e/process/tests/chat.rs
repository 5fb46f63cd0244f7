//! `pingpong chat`, typed into and read from a real terminal.

mod commands;
mod hangup;
mod terminals;
pub(crate) mod tmux;

use std::fs;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use pingpong_process::{Cluster, Daemon, User, Wiretap, wait_for};
use rustix::termios::{Action, tcflow};

use self::tmux::Window;
use crate::{assert_says, cluster};

const FAST: &str = "--round 50ms";

/// A friend of alice's who is online.
fn friend(cluster: &Cluster, alice: &User, name: &str) -> Result<(User, Daemon)> {
    let user = cluster.user(name)?;
    alice.befriend(&user)?;
    let online = user.run()?;
    Ok((user, online))
}

fn unread(user: &User, friend: &str) -> Result<u64> {
    let contacts = pingpong_client::Home::open(&user.home)?.contacts()?;
    let contact = contacts.into_iter().find(|contact| contact.name == friend);
    Ok(contact.context("no such friend")?.unread.into())
}

fn entry_clients(cluster: &Cluster) -> Result<u64> {
    cluster.nodes()?[0].metric("pingpong_connected_clients")
}

#[test]
fn two_newcomers_befriend_and_talk_without_leaving_the_messenger() -> Result<()> {
    let cluster = cluster(FAST)?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    let (left, right) = (
        Window::open(&alice, &[], &[])?,
        Window::open(&bob, &[], &[])?,
    );
    for window in [&left, &right] {
        window.wait_for_row(&["● online", "SIMULATED", "up to date"])?;
    }
    left.enter("/invite bob")?;
    let screen = left.wait_for_row(&["c copies"])?;
    let link = screen
        .split("\n\n")
        .find(|part| part.starts_with("pingpong://"));
    let link = link.context("no link")?;
    right.paste(&format!("Here is my invite: {link}"))?;
    right.wait_for_row(&["That is an invitation"])?;
    right.enter("alice")?;
    left.wait_for_row(&["bob is now your friend"])?;

    left.tmux(&["send-keys", "-l", "world, 你好 👋x"])?;
    left.press("BSpace Home")?;
    left.enter("hello ")?;
    right.wait_for_row(&["│ hello world, 你好 👋"])?;
    left.wait_for_row(&["hello world", "✓✓"])?;
    right.paste("two\nlines")?;
    right.press("Enter")?;
    assert_eq!(alice.wait_to_receive(&bob, 1)?, ["two\nlines"]);

    let number = |window: &Window| {
        window.enter("/safety")?;
        let screen = window.wait_for_row(&["Esc closes"])?;
        let is_group = |word: &&str| word.len() == 5 && word.bytes().all(|b| b.is_ascii_digit());
        anyhow::Ok(Vec::from_iter(screen.split(' ').filter(is_group)).concat())
    };
    let ours = number(&left)?;
    assert_eq!((ours.len(), number(&right)?), (60, ours));
    Ok(())
}

#[test]
fn a_message_is_unread_until_it_has_been_in_sight() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (bob, _bob) = friend(&cluster, &alice, "bob")?;
    let (carol, _carol) = friend(&cluster, &alice, "carol")?;
    let window = Window::open(&alice, &[], &["bob", "--bell"])?;
    carol.send(&alice, "first")?;
    carol.send(&alice, "second")?;
    bob.send(&alice, "seen at once")?;
    window.wait_for_row(&["│ seen at once"])?;
    window.wait_for_row(&["│ carol          ", " 2 │"])?;
    assert_eq!((unread(&alice, "bob")?, unread(&alice, "carol")?), (0, 2));
    wait_for("the bell", || Ok(window.ask("#{window_bell_flag}")? == "1"))?;

    window.press("C-o")?;
    window.wait_for_row(&["│ seen at once", "│ second"])?;
    assert_eq!(unread(&alice, "carol")?, 0);

    // Only carol's side fits now, so what bob says is out of sight.
    window.tmux(&["resize-window", "-x", "40", "-y", "12"])?;
    window.wait_for_row(&[&format!("╰{}╯", "─".repeat(38))])?;
    bob.send(&alice, "hidden")?;
    window.wait_for_row(&["1 unread"])?;
    window.press("C-g")?;
    window.wait_for_row(&["│ hidden"])?;
    assert_eq!(unread(&alice, "bob")?, 0);

    // The terminal reports that its window has gone behind another, and later that it is back.
    window.tmux(&["send-keys", "-l", "\u{1b}[Oaway"])?;
    window.wait_for_row(&["› away"])?;
    bob.send(&alice, "unwatched")?;
    window.wait_for_row(&["│ unwatched"])?;
    assert_eq!(unread(&alice, "bob")?, 1);
    window.tmux(&["send-keys", "-l", "\u{1b}[I"])?;
    wait_for("it to be read", || Ok(unread(&alice, "bob")? == 0))
}

#[test]
fn a_file_shows_its_progress_and_a_group_its_speakers() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (bob, mut online) = friend(&cluster, &alice, "bob")?;
    let window = Window::open(&alice, &[], &[])?;
    online.wait_to_say("is now your friend")?;
    online.stop()?;

    let content: Vec<u8> = (0..6000).map(|_| rand::random()).collect();
    fs::write(cluster.path("my plan.bin"), &content)?;
    // Paused, or the file might be gone before the screen is read.
    let entry = &cluster.nodes()?[0];
    entry.signal(Signal::SIGSTOP)?;
    window.enter(&format!(
        "/file '{}'",
        cluster.path("my plan.bin").display()
    ))?;
    let under_way = window.wait_for_row(&["5.9 KiB", "%"]);
    entry.signal(Signal::SIGCONT)?;
    under_way?;
    // With a file in the way of the download folder, it is for Bob to save it.
    fs::write(bob.home.join("downloads"), "")?;
    let other = Window::open(&bob, &[], &[])?;
    window.wait_for_row(&["my plan.bin", "✓✓"])?;
    other.wait_for_row(&["║ 5.9 KiB, /save writes it out"])?;
    other.enter(&format!("/save {}", cluster.path("saved").display()))?;
    other.wait_for_row(&["Saved as"])?;
    assert!(fs::read(cluster.path("saved/my plan.bin"))? == content);

    window.enter("/group club")?;
    window.enter("/add bob")?;
    other.wait_for_row(&["# club"])?;
    other.enter("/open club@alice")?;
    other.enter("glad to be here")?;
    let screen = window.wait_for_row(&["│ glad to be here"])?;
    assert_says(&screen, "│       bob ");
    Ok(())
}

#[test]
fn it_works_beside_run_and_takes_over_when_run_is_killed() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (bob, _bob) = friend(&cluster, &alice, "bob")?;
    let mut run = alice.run()?;
    run.wait_to_say("is now your friend")?;
    let window = Window::open(&alice, &[], &[])?;
    window.wait_for_row(&["● online via run", "up to date"])?;
    window.enter("through run")?;
    window.wait_for_row(&["through run", "✓✓"])?;

    drop(run);
    window.wait_for_row(&["● online   "])?;
    window.enter("on my own")?;
    assert_eq!(
        bob.wait_to_receive(&alice, 2)?,
        ["through run", "on my own"]
    );
    Ok(())
}

#[test]
fn an_outage_is_explained_and_writing_goes_on() -> Result<()> {
    let mut cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (_, _bob) = friend(&cluster, &alice, "bob")?;
    cluster.stop()?;
    let window = Window::open(&alice, &[], &[])?;
    window.wait_for_row(&["Offline: cannot reach"])?;
    window.enter("when you can")?;
    window.wait_for_row(&["when you can", "○"])?;
    window.wait_for_row(&["queued: "])?;
    cluster.resume()?;
    window.wait_for_row(&["when you can", "✓✓"]).map(drop)
}

#[test]
fn a_friends_escapes_reach_the_terminal_as_text() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (bob, _bob) = friend(&cluster, &alice, "bob")?;
    let window = Window::open(&alice, &["NO_COLOR=1"], &[])?;
    bob.send(
        &alice,
        "\u{1b}]2;title\u{7}\u{1b}[?1049l\u{1b}[31m\u{202e}end",
    )?;
    window.wait_for_row(&[r"\u{1b}]2;title\u{7}\u{1b}[?1049l\u{1b}[31m\u{202e}end"])?;
    assert_eq!(
        window.ask("#{alternate_on} #{==:#{pane_title},title}")?,
        "1 0"
    );

    let styled = window.tmux(&["capture-pane", "-p", "-e"])?;
    assert_says(&styled, "7m SIMULATED");
    let colours = (30..=38).map(|colour| format!("\u{1b}[{colour}"));
    assert_eq!(colours.filter(|colour| styled.contains(colour)).count(), 0);
    Ok(())
}

#[test]
fn text_whose_width_the_terminal_sees_otherwise_leaves_nothing_behind() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    let (bob, _bob) = friend(&cluster, &alice, "bob")?;
    alice.ok(&["invite", "carol"])?;
    let window = Window::open(&alice, &[], &["carol"])?;
    bob.send(&alice, "👩‍👩‍👧‍👦 ❤️ 🇵🇱 مرحبا नमस्ते स्त्री ക്ഷ end")?;
    alice.wait_to_receive(&bob, 1)?;

    window.press("C-n")?;
    window.wait_for_row(&["end"])?;
    window.enter("/open carol")?;
    window.wait_for_row(&["› Message carol"])?;
    let is_ours = |c: char| c.is_ascii() || "╭╮╰╯├┤─│›●…".contains(c);
    wait_for("a clean screen", || {
        Ok(window.screen()?.chars().all(is_ours))
    })
}

#[test]
fn a_frozen_terminal_holds_up_neither_frames_nor_messages() -> Result<()> {
    let cluster = cluster(FAST)?;
    let tap = Wiretap::new(cluster.nodes()?[0].address)?;
    let url = format!("http://{}", tap.address);
    let alice = cluster.user_with("alice", |profile| profile["addresses"] = vec![url].into())?;
    let (bob, _bob) = friend(&cluster, &alice, "bob")?;
    let window = Window::open(&alice, &[], &[])?;
    window.wait_for_row(&["bob is now your friend"])?;

    // From here on, the messenger's first write to the terminal does not return.
    let device = window.device()?;
    tcflow(&device, Action::OOff)?;
    window.press("x")?;
    bob.send(&alice, "while frozen")?;
    bob.wait_until_all(&alice, "delivered")?;
    tap.take();
    let mut frames = 0;
    wait_for("cover traffic", || {
        frames += tap.take().iter().filter(|packet| packet.upstream).count();
        Ok(frames >= 20)
    })?;
    assert!(!window.screen()?.contains("while frozen"));

    tcflow(&device, Action::OOn)?;
    window.wait_for_row(&["│ while frozen"]).map(drop)
}

#[test]
fn the_terminal_is_put_back_and_the_account_goes_offline_however_it_ends() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    for signal in [
        None,
        Some(Signal::SIGTERM),
        Some(Signal::SIGINT),
        Some(Signal::SIGHUP),
    ] {
        let window = Window::open(&alice, &[], &[])?;
        window.wait_for_row(&["● online"])?;
        match signal {
            Some(signal) => kill(window.pid()?, signal)?,
            None => window.press("C-c")?,
        }
        let screen = window.wait_for_row(&["ended with"])?;
        assert_eq!(screen.trim(), "the shell\nended with 0, modes restored");
        assert_eq!(
            window.ask("#{alternate_on} #{cursor_flag} #{wrap_flag}")?,
            "0 1 1"
        );
    }

    let window = Window::open(&alice, &[], &[])?;
    window.wait_for_row(&["● online"])?;
    drop(window);
    wait_for("the client to leave", || Ok(entry_clients(&cluster)? == 0))
}

#[test]
fn a_pipe_or_an_unknown_name_is_refused_before_the_screen_is_taken() -> Result<()> {
    let cluster = cluster("")?;
    let alice = cluster.user("alice")?;
    assert_says(&alice.refused(&["chat"], b"")?, "chat needs a terminal");
    let window = Window::open(&alice, &[], &["nobody"])?;
    assert_says(
        &window.wait_for_row(&["ended with 1, modes restored"])?,
        "\"nobody\"",
    );
    Ok(())
}
