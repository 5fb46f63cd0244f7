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

use crate::{assert_says, cluster, pingpong_path};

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
fn a_script_gets_ids_and_follows_every_conversation_even_a_new_one() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    let json =
        |arguments: &[&str]| anyhow::Ok(serde_json::from_str::<Value>(&alice.ok(arguments)?)?);
    let carol = json(&["invite", "carol", "--json"])?;
    assert_eq!(
        json(&["friends", "--json"])?["id"].as_i64().unwrap(),
        carol["id"]
    );
    let first = json(&["send", "carol", "before", "--json"])?;
    assert_eq!(first, json(&["history", "carol", "--json"])?);

    let follow = |name, options: &[&str]| {
        let mut command = alice.command();
        command.args(["history", "--follow"]).args(options);
        command.stdout(File::create(cluster.path(name))?);
        Daemon::start(&mut command, cluster.path("log"))
    };
    let wait_for_last = |name| {
        let read = || fs::read_to_string(cluster.path(name));
        wait_for("a line", || {
            Ok(read().map(|all| all.contains("last") && all.ends_with('\n'))?)
        })?;
        anyhow::Ok(read()?)
    };
    let _following = follow("all", &["--json"])?;
    let invitation = json(&["invite", "bob", "--json"])?;
    assert_ne!(invitation["id"], carol["id"]);
    bob.ok(&["accept", "alice", invitation["link"].as_str().unwrap()])?;
    alice.ok(&["group", "create", "desk"])?;
    let post = json(&["send", "--json", "desk", "a post"])?;
    fs::write(cluster.path("notes"), "")?;
    let file = json(&[
        "send",
        "carol",
        "--json",
        "--file",
        cluster.path("notes").to_str().unwrap(),
    ])?;
    bob.send(&alice, "last")?;
    let _online = [alice.run()?, bob.run()?];

    let lines = wait_for_last("all")?;
    let rows = lines
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    let last = json(&["history", "bob", "--json"])?;
    let identity = |row: &Value| ["id", "with", "text"].map(|field| row[field].clone());
    assert_eq!(
        Vec::from_iter(rows.iter().map(identity)),
        [&first, &post, &file, &last].map(identity)
    );
    let _resumed = follow("rest", &["--after", &file["id"].to_string()])?;
    assert_eq!(
        wait_for_last("rest")?.split_once("  ").unwrap().1,
        "[bob] bob: last\n"
    );
    assert_eq!(alice.output(&["history"], &[])?.status.code(), Some(2));
    Ok(())
}

#[test]
fn every_line_that_run_logs_starts_with_the_time() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let alice = cluster.user("alice")?;
    let mut online = alice.run()?;
    online.wait_to_say("online")?;
    let log = online.log() + &alice.refused(&["run"], &[])?;
    assert_says(&log, "Z  error: ");
    for line in log.lines() {
        let time = line.split(' ').next().unwrap();
        assert!(humantime::parse_rfc3339(time).is_ok(), "{line}");
    }
    Ok(())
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
        let mut command = Command::new(pingpong_path());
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
        let script = output(&["completions", shell], &[])?;
        assert_says(&script, "safety-number");
        assert!(!script.contains("One node") && !script.contains("pingpong,node"));
    }
    assert_says(&output(&["sned"], &[])?, "'send'");
    for mistyped in ["nod", "note", "nodes"] {
        assert!(!output(&[mistyped], &[])?.contains("'node'"));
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
