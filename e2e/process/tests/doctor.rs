//! `pingpong doctor`, on a cluster that works and on each kind of failure.

pub(crate) mod reports;
pub(crate) mod servers;

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    process::Command,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use nix::sys::signal::Signal;
use pingpong_attest::SimulatedPlatform;
use pingpong_channel::Versions;
use pingpong_client_transport::VERSIONS;
use pingpong_process::{Cluster, User};
use serde_json::{Value, json};

use self::{
    reports::{assert_problem, doctor, outcomes, profile_at, profile_of, report, with},
    servers::{Gateway, Greeter, Refuser, Server, certify},
};
use crate::{assert_says, cluster, friends, pingpong_path};

/// The id of the cluster that the stand-in servers claim to be.
const CLUSTER: &str = "chat.example.org";
/// Long enough that a busy machine does not make rounds late.
const CALM: &str = "--round 500ms";
const FAR_FUTURE: i32 = 4000;

fn report_through(gateway: Gateway, cluster: &Cluster) -> Result<Value> {
    let gateway = Server::start(gateway, None)?;
    let profile = with(profile_of(cluster)?, "addresses", json!([gateway.url]));
    report(&profile, &[])
}

#[test]
fn a_cluster_behind_tls_passes_every_check_and_is_called_simulated() -> Result<()> {
    let cluster = cluster(CALM)?;
    let (root, identity) = certify("127.0.0.1", FAR_FUTURE)?;
    let gateway = Server::start(Gateway::to(cluster.nodes()?[0].address), Some(identity))?;
    let profile = with(profile_of(&cluster)?, "addresses", json!([gateway.url]));
    assert_eq!(
        outcomes(&report(&with(profile, "tlsRoots", json!(root)), &[])?, 0),
        "reachability=ok tls=ok entry=ok clock=ok quote=warning versions=ok cluster=ok session=ok \
         rounds=ok"
    );
    Ok(())
}

#[test]
fn doctors_share_one_mailbox_and_leave_a_running_client_alone() -> Result<()> {
    let cluster = cluster("--round 500ms --entries 2")?;
    let ([alice, bob], online) = friends(&cluster)?;
    let (log, profile) = (online[0].log(), profile_of(&cluster)?);
    let backend = cluster.nodes()?.remove(2);

    thread::scope(|scope| {
        let other = scope.spawn(|| report(&profile, &[]));
        assert_says(&alice.ok(&["doctor"])?, "The cluster works");
        assert_eq!(other.join().unwrap()?["healthy"], true);
        anyhow::Ok(())
    })?;
    assert_eq!(backend.metric("pingpong_mailboxes")?, 3);
    assert_eq!(online[0].log(), log);
    bob.send(&alice, "still there?")?;
    assert_eq!(alice.wait_to_receive(&bob, 1)?, ["still there?"]);
    Ok(())
}

#[test]
fn a_dead_address_is_a_problem_even_beside_one_that_works() -> Result<()> {
    let cluster = cluster(CALM)?;
    // Bound and not listening: it refuses connections, and nobody else can take the port.
    let closed = tokio::net::TcpSocket::new_v4()?;
    closed.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let dead = format!("http://{}", closed.local_addr()?);
    let mut profile = profile_of(&cluster)?;
    profile["addresses"] = json!([profile["addresses"][0], dead]);

    let output = doctor(&profile, &[])?;
    assert_eq!(output.status.code(), Some(1));
    let text = String::from_utf8(output.stdout)?;
    assert_says(
        &text,
        &format!("First problem (reachability at {dead}): cannot connect"),
    );
    assert_says(&text, "What to do: Check that the cluster is up");
    assert_says(&text, "by 1 of the 2 addresses");
    Ok(())
}

#[test]
fn a_missing_or_broken_profile_is_the_first_problem_and_bad_usage_is_not_one() -> Result<()> {
    let newer = with(profile_at("http://127.0.0.1:1"), "version", json!(99));
    assert_problem(&report(&newer, &[])?, "profile", "version 99", "--profile");
    assert_eq!(
        doctor(&newer, &["--timeout", "soon"])?.status.code(),
        Some(2)
    );

    let empty = tempfile::tempdir()?;
    let mut command = Command::new(pingpong_path());
    let output = command
        .args(["doctor", "--home"])
        .arg(empty.path())
        .output()?;
    assert_eq!(output.status.code(), Some(1));
    assert_says(&String::from_utf8(output.stdout)?, "there is no account");
    assert_eq!(fs::read_dir(&empty)?.count(), 0);
    Ok(())
}

#[test]
fn each_fault_of_a_certificate_gets_its_own_advice() -> Result<()> {
    let (other_root, _) = certify("127.0.0.1", FAR_FUTURE)?;
    for (name, until, root, detail, advice) in [
        (
            "127.0.0.1",
            FAR_FUTURE,
            Some(other_root),
            "certificate",
            "tlsRoots",
        ),
        (
            "other.example.org",
            FAR_FUTURE,
            None,
            "not valid for name",
            "tlsServerName",
        ),
        ("127.0.0.1", 2001, None, "expired", "renew"),
    ] {
        let (own_root, identity) = certify(name, until)?;
        let server = Server::start(Refuser(""), Some(identity))?;
        let profile = with(
            profile_at(&server.url),
            "tlsRoots",
            json!(root.unwrap_or(own_root)),
        );
        assert_problem(&report(&profile, &[])?, "tls", detail, advice);
    }
    Ok(())
}

#[test]
fn the_wrong_scheme_is_suggested_as_the_cause_both_ways() -> Result<()> {
    let (root, identity) = certify("127.0.0.1", FAR_FUTURE)?;
    let plain = Server::start(Refuser(""), None)?;
    let profile = with(
        profile_at(&plain.url.replace("http", "https")),
        "tlsRoots",
        json!(root),
    );
    assert_problem(&report(&profile, &[])?, "tls", "", "start with http.");

    let secure = Server::start(Refuser(""), Some(identity))?;
    let profile = profile_at(&secure.url.replace("https", "http"));
    assert_problem(
        &report(&profile, &[])?,
        "entry",
        "no entry answers",
        "start with https",
    );
    Ok(())
}

#[test]
fn a_port_that_stays_silent_is_given_up_on() -> Result<()> {
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let profile = profile_at(&format!("http://{}", silent.local_addr()?));
    let report = report(&profile, &["--timeout", "2s"])?;
    assert_problem(&report, "entry", "no answer within 2.0 s", "running entry");
    assert_says(
        &outcomes(&report, 0),
        "entry=failed clock=skipped quote=skipped",
    );
    Ok(())
}

#[test]
fn a_servers_words_are_quoted_and_command_no_terminal() -> Result<()> {
    let server = Server::start(Refuser("no upstream\u{1b}[2J\nThe cluster works"), None)?;
    let text = String::from_utf8(doctor(&profile_at(&server.url), &[])?.stdout)?;
    assert_says(
        &text,
        r"no entry answers: no upstream\u{1b}[2J\nThe cluster works",
    );
    assert!(!text.contains('\u{1b}') && !text.contains("\nThe cluster works"));

    // Nor do they get a line of their own in a client's log or status.
    let scratch = tempfile::tempdir()?;
    let profile = scratch.path().join("profile.json");
    fs::write(&profile, profile_at(&server.url).to_string())?;
    let alice = User::new(
        pingpong_path().as_ref(),
        "alice",
        scratch.path().join("alice"),
    );
    alice.ok(&["init", "--profile", profile.to_str().unwrap()])?;
    let mut online = alice.run()?;
    online.wait_to_say("offline")?;
    for text in [alice.ok(&["status"])?, online.log()] {
        assert_says(&text, r"no upstream\u{1b}[2J\nThe cluster works");
    }
    Ok(())
}

#[test]
fn a_gateway_that_has_yet_to_find_its_entry_is_given_time() -> Result<()> {
    let cluster = cluster(CALM)?;
    let gateway = Gateway {
        early_calls: 2.into(),
        ..Gateway::to(cluster.nodes()?[0].address)
    };
    assert_says(
        &outcomes(&report_through(gateway, &cluster)?, 0),
        "entry=ok",
    );
    Ok(())
}

#[test]
fn a_clock_that_disagrees_is_named_and_the_later_checks_go_on() -> Result<()> {
    let cluster = cluster(CALM)?;
    let gateway = Gateway {
        date: Some(SystemTime::now() + Duration::from_secs(3 * 86_400)),
        ..Gateway::to(cluster.nodes()?[0].address)
    };
    let report = report_through(gateway, &cluster)?;
    assert_problem(&report, "clock", "3 days behind", "not the server");
    assert_says(&outcomes(&report, 0), "session=ok");
    Ok(())
}

#[test]
fn an_enclave_or_a_cluster_that_the_profile_does_not_name_gets_no_session() -> Result<()> {
    let cluster = cluster("")?;
    let mut other_signer = profile_of(&cluster)?;
    other_signer["attestation"]["mrSigner"] = json!("ab".repeat(32));
    assert_problem(
        &report(&other_signer, &[])?,
        "quote",
        "signer",
        "do not loosen",
    );

    let mut real = profile_of(&cluster)?;
    real["attestation"]["platform"] = json!("SGX");
    assert_problem(&report(&real, &[])?, "quote", "simulated", "do not loosen");

    let other_id = with(profile_of(&cluster)?, "cluster", json!(CLUSTER));
    assert_problem(
        &report(&other_id, &[])?,
        "cluster",
        "cluster id",
        "current profile",
    );
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);
    Ok(())
}

#[test]
fn expired_collateral_is_blamed_on_the_attestor_when_the_clocks_agree() -> Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let platform = SimulatedPlatform {
        validity: Some(now - 7200..now - 3600),
        ..SimulatedPlatform::default()
    };
    let server = Server::start(Greeter::new(&platform, VERSIONS)?, None)?;
    let report = report(&profile_at(&server.url), &[])?;
    assert_problem(&report, "quote", "expired", "attestor");
    assert_says(&outcomes(&report, 0), "clock=ok");
    Ok(())
}

#[test]
fn the_side_with_the_older_protocol_is_told_to_upgrade() -> Result<()> {
    for (version, advice) in [
        (VERSIONS.max + 1, "this machine"),
        (VERSIONS.min - 1, "operator"),
    ] {
        let versions = Versions {
            min: version,
            max: version,
        };
        let server = Server::start(Greeter::new(&SimulatedPlatform::default(), versions)?, None)?;
        let detail = format!("speaks protocol version {version}");
        assert_problem(
            &report(&profile_at(&server.url), &[])?,
            "versions",
            &detail,
            advice,
        );
    }
    Ok(())
}

#[test]
fn a_client_says_that_a_cluster_of_version_1_must_be_upgraded() -> Result<()> {
    let first = Versions { min: 1, max: 1 };
    let server = Server::start(Greeter::new(&SimulatedPlatform::default(), first)?, None)?;
    let scratch = tempfile::tempdir()?;
    let profile = scratch.path().join("profile.json");
    fs::write(&profile, profile_at(&server.url).to_string())?;
    let alice = User::new(
        pingpong_path().as_ref(),
        "alice",
        scratch.path().join("alice"),
    );
    alice.ok(&["init", "--profile", profile.to_str().unwrap()])?;
    alice.run()?.wait_to_say("upgrade")
}

#[test]
fn the_ring_the_file_lane_and_the_routing_are_those_that_the_enclave_attests() -> Result<()> {
    let cluster = cluster("--ring 128 --no-files --routing padded")?;
    let boastful = with(profile_of(&cluster)?, "fileCellBytes", json!(4096));
    let text = String::from_utf8(doctor(&boastful, &[])?.stdout)?;
    for fact in ["128", "no file lane", "padded"] {
        assert_says(&text, fact);
    }
    Ok(())
}

#[test]
fn a_backend_that_hangs_shows_as_a_session_that_does_not_open() -> Result<()> {
    let cluster = cluster("")?;
    let backend = &cluster.nodes()?[1];
    backend.signal(Signal::SIGSTOP)?;
    let report = report(&profile_of(&cluster)?, &["--timeout", "5s"]);
    backend.signal(Signal::SIGCONT)?;
    assert_problem(&report?, "session", "", "every shard");
    Ok(())
}

#[test]
fn answers_that_take_several_rounds_are_late() -> Result<()> {
    let cluster = cluster("--round 100ms")?;
    let gateway = Gateway {
        delay: Duration::from_millis(400),
        ..Gateway::to(cluster.nodes()?[0].address)
    };
    let report = report_through(gateway, &cluster)?;
    assert_problem(&report, "rounds", "should take 100 ms", "overloaded");
    Ok(())
}

#[test]
fn a_sign_up_token_is_asked_for_and_taken_from_the_option_or_the_account() -> Result<()> {
    const TOKEN: &str = "only-for-our-members";
    let cluster = cluster(&format!("{CALM} --sign-up-token {TOKEN}"))?;
    let profile = profile_of(&cluster)?;
    for wrong in [&[][..], &["--sign-up-token", "some-other-long-token"]] {
        assert_problem(
            &report(&profile, wrong)?,
            "session",
            "sign-up token",
            "operator",
        );
    }
    assert_says(
        &outcomes(&report(&profile, &["--no-session"])?, 0),
        "cluster=ok session=skipped rounds=skipped",
    );
    let text = String::from_utf8(doctor(&profile, &["--no-session"])?.stdout)?;
    assert_says(&text, "No session was tried");
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);

    let pasted = format!("\u{feff} {TOKEN}\r\n");
    assert_eq!(
        report(&profile, &["--sign-up-token", &pasted])?["healthy"],
        true
    );

    let alice = cluster.user("alice")?;
    alice.ok(&["init", "--update", "--sign-up-token", TOKEN])?;
    let text = alice.ok(&["doctor"])?;
    assert!(
        text.contains("The cluster works") && !text.contains(TOKEN),
        "{text}"
    );
    Ok(())
}
