#[path = "../../../services/client/examples/echo_bot.rs"]
#[allow(dead_code, reason = "its `main` only opens the home")]
mod echo_bot;

use std::{
    fs::{self, File},
    process::Command,
    thread,
};

use anyhow::Result;
use pingpong_client::Home;
use pingpong_process::{Daemon, Entry, wait_for};
use serde_json::Value;

use crate::{PINGPONG, assert_says, cluster};

#[test]
fn the_example_bot_answers_and_a_script_follows_the_conversation() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let (alice, bot) = (cluster.user("alice")?, cluster.user("bot")?);
    bot.befriend(&alice)?;
    let (home, (stop, stopped)) = (
        Home::open(&bot.home)?,
        tokio::sync::oneshot::channel::<()>(),
    );
    let serving = thread::spawn(|| echo_bot::serve(home, async { stopped.await.unwrap_or(()) }));
    let _alice_online = alice.run()?;

    alice.send(&bot, "one")?;
    let output = cluster.path("followed");
    let mut follow = alice.command();
    follow.args(["history", "bot", "--follow", "--json"]);
    let _following = Daemon::start(follow.stdout(File::create(&output)?), cluster.path("log"))?;
    let wait_for_lines = |count| {
        wait_for("a line", || {
            Ok(fs::read_to_string(&output)?.matches('\n').count() >= count)
        })
    };
    wait_for_lines(2)?;
    alice.send(&bot, "two\nlines")?;
    wait_for_lines(4)?;
    let text = |line| Ok(serde_json::from_str::<Entry>(line)?.text);
    let lines = fs::read_to_string(&output)?;
    assert_eq!(
        lines.lines().map(text).collect::<Result<Vec<_>>>()?,
        ["one", "You said: one", "two\nlines", "You said: two\nlines"]
    );
    drop(stop);
    Ok(serving.join().expect("the bot does not panic")?)
}

#[test]
fn status_tells_another_process_what_the_running_client_knows() -> Result<()> {
    let mut cluster = cluster("--round 25ms --ring 128")?;
    let alice = cluster.user("alice")?;
    let status = || alice.status();
    let wait_until =
        |state: &str| wait_for(state, || Ok(status()?["connection"]["state"] == state));
    assert_eq!(status()?["connection"]["state"], "stopped");

    let online = alice.run()?;
    wait_until("online")?;
    let profile: Value = serde_json::from_slice(&fs::read(cluster.path("profile.json"))?)?;
    let attested = &status()?["session"]["attested"];
    assert_eq!(attested["mr_signer"], profile["attestation"]["mrSigner"]);
    let shown = alice.ok(&["status"])?;
    assert_says(&shown, "SIMULATED");
    assert_says(&shown, "online, up to date");
    assert_says(&shown, "in a ring of 128");
    assert_says(&shown, "GB a day while online, with the file lane");

    cluster.stop()?;
    wait_until("offline")?;
    drop(online);
    assert_eq!(status()?["connection"]["state"], "stopped");
    Ok(())
}

#[test]
fn the_program_keeps_the_shells_conventions() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let output = |arguments: &[&str], environment: &[(&str, &str)]| {
        let mut command = Command::new(PINGPONG);
        command
            .args(arguments)
            .env_clear()
            .env("HOME", scratch.path());
        let output = command.envs(environment.iter().copied()).output()?;
        anyhow::Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
    };
    let version = format!("pingpong {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(output(&["--version"], &[])?, version);
    for shell in ["bash", "zsh", "fish"] {
        assert_says(&output(&["completions", shell], &[])?, "safety-number");
    }

    let data = scratch.path().join("data");
    for (xdg, home) in [
        (data.to_str().unwrap(), "data/pingpong"),
        ("relative, and so ignored", ".local/share/pingpong"),
    ] {
        let expected = format!("no account in {}", scratch.path().join(home).display());
        assert_says(&output(&["friends"], &[("XDG_DATA_HOME", xdg)])?, &expected);
    }

    let colour = ("CLICOLOR_FORCE", "1");
    assert!(output(&["--help"], &[colour])?.contains('\u{1b}'));
    assert!(!output(&["--help"], &[colour, ("NO_COLOR", "1")])?.contains('\u{1b}'));
    Ok(())
}
