//! Terminals that close, misreport themselves, or do not mark a paste.

use std::fs;

use anyhow::Result;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use pingpong_process::{Cluster, User, wait_for};
use rustix::termios::{
    Action, LocalModes, OptionalActions, Winsize, tcflow, tcgetattr, tcsetattr, tcsetwinsize,
};

use super::{FAST, entry_clients, tmux::Window};
use crate::{assert_says, cluster};

/// Alice, who has invited Bob and so can write to him.
fn alice() -> Result<(Cluster, User)> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user("alice")?;
    alice.ok(&["invite", "bob"])?;
    Ok((cluster, alice))
}

fn online(user: &User, wrapper: &[&str]) -> Result<Window> {
    let window = Window::open(user, wrapper, &[])?;
    window.wait_for_row(&["● online"]).map(|_| window)
}

/// Waits until there are `count` messages to Bob, and returns them.
fn written(user: &User, count: usize) -> Result<Vec<String>> {
    let entries = || user.entries(&["history", "bob", "--json"]);
    wait_for("messages to be queued", || Ok(entries()?.len() >= count))?;
    Ok(entries()?.into_iter().map(|entry| entry.text).collect())
}

/// Waits until a side's lower border ends in this column, and the status is in this row.
fn wait_for_size(window: &Window, columns: usize, rows: usize) -> Result<()> {
    wait_for(&format!("{columns} by {rows}"), || {
        let screen = window.screen()?;
        let is_border = |row: &str| row.ends_with('╯') && row.chars().count() == columns;
        let status = screen.lines().position(|row| row.contains("● online"));
        Ok(screen.lines().any(is_border) && status == Some(rows - 1))
    })
}

fn report_size(window: &Window, ws_col: u16, ws_row: u16) -> Result<()> {
    let size = Winsize {
        ws_col,
        ws_row,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    Ok(tcsetwinsize(window.device()?, size)?)
}

#[test]
fn it_ends_well_and_goes_offline_when_the_terminal_closes_without_a_signal() -> Result<()> {
    let (cluster, alice) = alice()?;
    let status = cluster.path("status");
    // In a session of its own, it has no controlling terminal to send it SIGHUP.
    let script = format!("\"$@\"; echo $? > '{}'", status.display());
    let window = online(&alice, &["setsid", "-w", "sh", "-c", &script, "sh"])?;
    assert_eq!(entry_clients(&cluster)?, 1);
    // Nor SIGWINCH.
    report_size(&window, 70, 20)?;
    wait_for_size(&window, 70, 20)?;

    drop(window);
    let status = || fs::read_to_string(&status).unwrap_or_default();
    wait_for("chat to end", || Ok(status().ends_with('\n')))?;
    assert_eq!(status(), "0\n");
    wait_for("the client to leave", || Ok(entry_clients(&cluster)? == 0))
}

#[test]
fn a_paste_without_markers_waits_for_enter_and_a_programs_line_does_not() -> Result<()> {
    let (_cluster, alice) = alice()?;
    let window = online(&alice, &[])?;
    window.write(b"first\rsecond\rthird")?;
    window.wait_for_row(&["  third"])?;
    assert!(written(&alice, 0)?.is_empty());
    window.press("Enter")?;
    assert_eq!(written(&alice, 1)?, ["first\nsecond\nthird"]);

    // A terminal hands this over in many reads.
    let long = String::from_iter((0..2000).map(|line| format!("line\t{line}.\r")));
    window.write(long.as_bytes())?;
    window.wait_for_row(&["1999."])?;
    window.press("Enter")?;
    assert_eq!(written(&alice, 2)?[1..], [long.replace('\r', "\n")]);

    window.write(b"a line and Enter\r")?;
    assert_eq!(written(&alice, 3)?[2..], ["a line and Enter"]);
    Ok(())
}

#[test]
fn files_that_are_dropped_on_the_terminal_are_queued() -> Result<()> {
    let (cluster, alice) = alice()?;
    let names = ["it's here.png", "a b.txt", "café.txt"];
    for name in names {
        fs::write(cluster.path(name), name)?;
    }
    let root = cluster.path("").display().to_string();
    let window = online(&alice, &[&format!("HOME={root}")])?;
    window.enter(r"/file ~/it\'s\ here.png ")?;
    window.write(b"/file ")?;
    window.paste(&format!(
        "file://{root}a%20b.txt\r\nfile://{root}caf%C3%A9.txt\r\n"
    ))?;
    window.wait_for_row(&["caf%C3%A9.txt"])?;
    window.press("Enter")?;
    assert_eq!(written(&alice, 3)?, names);
    Ok(())
}

#[test]
fn a_size_that_no_screen_has_gives_way_to_the_variables_or_to_80_by_24() -> Result<()> {
    let (_cluster, alice) = alice()?;
    let no_size = "stty rows 0 cols 0; exec \"$@\"";
    let window = online(&alice, &["COLUMNS=", "LINES=", "sh", "-c", no_size, "sh"])?;
    wait_for_size(&window, 80, 24)?;
    report_size(&window, 100, 28)?;
    wait_for_size(&window, 100, 28)?;
    report_size(&window, u16::MAX, u16::MAX)?;
    wait_for_size(&window, 80, 24)?;
    drop(window);

    let window = online(&alice, &["COLUMNS=90", "LINES=20"])?;
    wait_for_size(&window, 110, 30)?;
    report_size(&window, 0, 0)?;
    wait_for_size(&window, 90, 20)
}

#[test]
fn it_needs_neither_term_nor_a_locale_and_says_what_it_does_need() -> Result<()> {
    let (_cluster, alice) = alice()?;
    let window = online(&alice, &["-u", "TERM", "LC_ALL=C"])?;
    window.enter("café 你好")?;
    assert_eq!(written(&alice, 1)?, ["café 你好"]);

    for (script, cause) in [
        ("TERM=dumb \"$@\"", "TERM is dumb"),
        ("\"$@\" </dev/null", "standard input is not one"),
        ("\"$@\" >/dev/null", "standard output is not one"),
    ] {
        let window = Window::open(&alice, &["sh", "-c", script, "sh"], &[])?;
        let screen = window.wait_for_row(&["ended with 1, modes restored"])?;
        assert_says(&screen, cause);
    }
    Ok(())
}

#[test]
fn a_latin1_terminal_is_sent_only_ascii_and_its_letters_are_not_dropped_unseen() -> Result<()> {
    let (_cluster, alice) = alice()?;
    // The second byte of Û is CSI there.
    alice.ok(&["send", "bob", "Û2J"])?;
    let window = Window::open(&alice, &["LC_ALL=de_DE.ISO-8859-1"], &[])?;
    window.wait_for_row(&["de_DE.ISO-8859-1 is not UTF-8"])?;
    window.write(b"caf\xe9 au lait\r")?;
    let screen = window.wait_for_row(&["did not come as UTF-8"])?;
    assert!(screen.is_ascii(), "{screen}");
    assert_says(&screen, "> caf? au lait");
    assert_eq!(written(&alice, 1)?, ["Û2J"]);
    window.press("Enter")?;
    assert_eq!(written(&alice, 2)?[1], "caf\u{fffd} au lait");
    Ok(())
}

#[test]
fn it_takes_the_terminal_again_after_being_stopped() -> Result<()> {
    let (_cluster, alice) = alice()?;
    let window = online(&alice, &[])?;
    let (pid, device) = (window.pid()?, window.device()?);
    kill(pid, Signal::SIGSTOP)?;
    // What a shell does when its job stops.
    let mut modes = tcgetattr(&device)?;
    modes.local_modes |= LocalModes::ICANON | LocalModes::ECHO;
    tcsetattr(&device, OptionalActions::Now, &modes)?;
    rustix::io::write(&device, b"\x1b[?2004l\x1b[?1049l[1]+ Stopped")?;
    window.wait_for_row(&["[1]+ Stopped"])?;

    kill(pid, Signal::SIGCONT)?;
    window.wait_for_row(&["› Message bob"])?;
    assert_eq!(window.ask("#{alternate_on}")?, "1");
    window.enter("back")?;
    assert_eq!(written(&alice, 1)?, ["back"]);
    window.press("C-q")?;
    window.wait_for_row(&["with 0, modes restored"]).map(drop)
}

#[test]
fn a_request_to_suspend_does_not_stop_the_cover_traffic() -> Result<()> {
    let (_cluster, alice) = alice()?;
    // With job control, or the system would discard the signal.
    let window = online(
        &alice,
        &["sh", "-mc", "\"$@\"; echo \"ended with $?\"", "sh"],
    )?;
    let shell = window.pid()?;
    let child = fs::read_to_string(format!("/proc/{shell}/task/{shell}/children"))?;
    kill(Pid::from_raw(child.trim().parse()?), Signal::SIGTSTP)?;
    window.press("C-z")?;
    window.enter("still here")?;
    window.wait_for_row(&["still here", "○"]).map(drop)
}

#[test]
fn a_terminal_that_was_left_non_blocking_is_waited_for() -> Result<()> {
    let (_cluster, alice) = alice()?;
    // dd sets the flag on the descriptor that it inherits, and leaves it.
    let script = "dd iflag=nonblock oflag=nonblock count=0 status=none; exec \"$@\"";
    let window = online(&alice, &["sh", "-c", script, "sh"])?;
    let device = window.device()?;
    tcflow(&device, Action::OOff)?;
    window.write(b"while frozen\r")?;
    written(&alice, 1)?;
    tcflow(&device, Action::OOn)?;
    window.wait_for_row(&["while frozen", "○"]).map(drop)
}
