//! PIR mode: `serve`, and workers with a store of their own under `dev`.

mod limits;

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    process::Command,
};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use pingpong_process::{Cluster, Daemon, Node, User, noise, wait_for};
use serde_json::Value;

use crate::{assert_says, cluster, friends, numbered, pingpong_path};

/// A `serve` on a port that stays the same over restarts.
struct Served {
    /// Only its directory is used.
    site: Cluster,
    listen: String,
    daemon: Option<Daemon>,
}

impl Served {
    fn start(options: &str) -> Result<Self> {
        // `dev` finds a port that no outgoing connection takes while the server is down.
        let mut site = cluster("--mode pir")?;
        let listen = site.nodes()?[0].address.to_string();
        site.stop()?;
        fs::remove_file(site.path("server.json"))?;
        fs::remove_file(site.path("store.redb"))?;
        let mut served = Self {
            site,
            listen,
            daemon: None,
        };
        served.restart(options).map(|()| served)
    }

    fn command(&self, options: &str) -> Command {
        let mut command = Command::new(pingpong_path());
        command.arg("serve").arg("--dir").arg(self.site.path(""));
        command
            .args(["--round=100ms"])
            .args(options.split_whitespace());
        command
    }

    /// After `kill -9`.
    fn restart(&mut self, options: &str) -> Result<()> {
        self.daemon = None;
        let mut command = self.command(&format!("--listen {} {options}", self.listen));
        let daemon = Daemon::start(&mut command, self.site.path("serve.log"))?;
        self.daemon.insert(daemon).wait_to_say("They join with")
    }

    fn log(&self) -> String {
        self.daemon.as_ref().map(Daemon::log).unwrap_or_default()
    }

    fn token(&self) -> Result<String> {
        Ok(fs::read_to_string(self.site.path("sign-up-tokens"))?
            .trim()
            .into())
    }

    fn user(&self, name: &str) -> Result<User> {
        let user = self.site.user(name)?;
        user.ok(&["init", "--update", "--sign-up-token", &self.token()?])?;
        Ok(user)
    }

    fn page(&self, path: &str) -> Result<String> {
        let log = self.log();
        let url = log
            .split_once("Metrics are at http://")
            .and_then(|(_, url)| url.split_once('/'));
        let (mut stream, mut page) = (
            TcpStream::connect(url.context("it names no URL")?.0)?,
            String::new(),
        );
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut page)?;
        Ok(page)
    }
}

#[test]
fn what_is_sent_waits_through_a_kill_of_the_server_with_its_sender_gone() -> Result<()> {
    let mut served = Served::start("")?;
    let (alice, bob) = (served.user("alice")?, served.user("bob")?);
    alice.befriend(&bob)?;
    let mut online = [alice.run()?, bob.run()?];
    for daemon in &mut online {
        daemon.wait_to_say("is now your friend")?;
    }
    let [alices, bobs] = online;
    bobs.stop()?;
    let texts = numbered("the documents have arrived", 5);
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.wait_until_all(&bob, "sent")?;
    drop(alices);

    let profile = fs::read(served.site.path("profile.json"))?;
    served.restart("")?;
    assert_eq!(fs::read(served.site.path("profile.json"))?, profile);
    let _online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 5)?, texts);

    assert_says(&bob.ok(&["status"])?, "in PIR mode");
    assert_eq!(bob.status()?["session"]["attested"], Value::Null);
    assert_says(&served.page("/readyz")?, "200 OK");
    assert_says(&served.page("/status")?, r#""accounts":2"#);
    assert_says(&served.page("/metrics")?, "pingpong_pir_queries_total 0");
    for secret in ["server.json", "sign-up-tokens"] {
        assert_eq!(
            fs::metadata(served.site.path(secret))?.permissions().mode() & 0o077,
            0
        );
    }
    assert!(served.daemon.take().context("it runs")?.stop()?.success());
    Ok(())
}

#[test]
fn a_server_is_a_real_cluster_that_wants_a_passphrase_a_token_and_its_own_key() -> Result<()> {
    let served = Served::start("")?;
    let profile = served.site.path("profile.json");
    let stranger = User::new(
        pingpong_path().as_ref(),
        "stranger",
        served.site.path("stranger"),
    );
    assert_says(
        &stranger.refused(&["init", "--profile", &profile.to_string_lossy()], &[])?,
        "--unencrypted",
    );
    assert_says(
        &served.site.user("eve")?.refused(&["run"], &[])?,
        "sign-up token",
    );

    let misled = served.site.user_with("misled", |it| {
        it["pir"]["serverKey"] = "09".repeat(32).into()
    })?;
    assert_says(&misled.refused(&["run"], &[])?, "not the pinned one");
    let outdated = served
        .site
        .user_with("outdated", |it| it["pir"]["ringCells"] = 128.into())?;
    assert_says(&outdated.refused(&["run"], &[])?, "ring size");
    assert_says(&served.page("/status")?, r#""accounts":0"#);
    Ok(())
}

#[test]
fn the_doctor_goes_through_a_lattice_query_and_leaves_no_account() -> Result<()> {
    let served = Served::start("--broadcast-accounts 0")?;
    let alice = served.user("alice")?;
    let _online = alice.run()?;
    wait_for("a query", || {
        Ok(!served.page("/metrics")?.contains("queries_total 0\n"))
    })?;

    let report: Value = serde_json::from_slice(&alice.output(&["doctor", "--json"], &[])?.stdout)?;
    let text = report.to_string();
    for words in [
        "none is needed in PIR mode",
        "the server lets a client in",
        "an answer takes",
    ] {
        assert_says(&text, words);
    }
    let refused = alice.output(&["doctor", "--sign-up-token", ""], &[])?;
    assert_says(&String::from_utf8(refused.stdout)?, "current sign-up token");
    assert_says(&served.page("/status")?, r#""accounts":1"#);
    Ok(())
}

#[test]
fn options_that_cannot_work_are_refused_with_their_cause_and_nothing_is_lost() -> Result<()> {
    let mut served = Served::start("--ring 128")?;
    let refusal = |served: &Served, options: &str| {
        let output = served.command(options).output()?;
        assert_eq!(output.status.code(), Some(1));
        anyhow::Ok(String::from_utf8(output.stderr)?)
    };
    let profile = fs::read(served.site.path("profile.json"))?;
    assert_says(
        &refusal(&served, "--listen 127.0.0.1:0 --ring 128")?,
        "another server is using it",
    );
    assert_says(
        &refusal(&served, &format!("--listen {}", served.listen))?,
        "cannot listen",
    );
    served.daemon = None;
    for (options, cause) in [
        ("", "smaller ones would lose messages"),
        ("--max-accounts 9000", "from 1 to 8192"),
        ("--address chat.example.org", "not of the form http://"),
        ("--reads 9", "from 1 to 8"),
    ] {
        assert_says(
            &refusal(&served, &format!("--listen 127.0.0.1:0 {options}"))?,
            cause,
        );
    }
    assert_eq!(fs::read(served.site.path("profile.json"))?, profile);

    // As Notepad saves it.
    fs::write(
        served.site.path("sign-up-tokens"),
        format!("\u{feff}{}\r\n", "a-token-of-our-own"),
    )?;
    served.restart("--ring 192")?;
    assert_says(&served.log(), "The profile has changed");
    let alice = served.site.user("alice")?;
    alice.ok(&["init", "--update", "--sign-up-token", "a-token-of-our-own"])?;
    alice.run()?.wait_to_say("online")
}

#[test]
fn the_traffic_that_a_session_states_follows_the_cluster_as_it_grows() -> Result<()> {
    let cluster = cluster("--mode pir")?;
    let ([alice, _], _online) = friends(&cluster)?;
    let traffic = || anyhow::Ok(alice.status()?["bytes_per_day"].as_u64().unwrap());
    let carol = cluster.user("carol")?;
    let _third = carol.run()?;
    wait_for("the first to be told what the last is", || {
        Ok(carol.status()?["bytes_per_day"] == traffic()?)
    })
}

#[test]
fn workers_and_their_store_can_be_killed_while_the_cluster_grows_past_broadcast() -> Result<()> {
    let cluster = cluster("--mode pir --entries 2 --broadcast-accounts 2")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let (texts, file) = (numbered("text", 6), noise(1000));
    alice.send_file(&bob, "notes", &file)?;
    let carol = cluster.user("carol")?;
    let _third = carol.run()?;
    for (text, node) in texts.iter().zip((0..3).cycle()) {
        alice.send(&bob, text)?;
        cluster.replace(&cluster.nodes()?[node], Signal::SIGKILL)?;
    }
    assert_eq!(bob.wait_for_file(&alice, "notes")?, file);
    alice.wait_until_all(&bob, "delivered")?;
    let received = bob
        .received(&alice)?
        .into_iter()
        .filter(|text| text != "notes");
    assert_eq!(Vec::from_iter(received), texts);

    wait_for("a lattice query", || {
        let queries = |node: &Node| node.metric("pingpong_pir_queries_total").unwrap_or(0);
        Ok(cluster.nodes()?.iter().map(queries).sum::<u64>() > 0)
    })?;
    bob.send(&alice, "after the crossing")?;
    assert_eq!(alice.wait_to_receive(&bob, 1)?, ["after the crossing"]);
    Ok(())
}
