//! What a client demands of every enclave in a cluster.

use std::{
    fs::{self, File},
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use anyhow::{Result, ensure};
use pingpong_attest::Policy;
use pingpong_client::Profile;
use pingpong_process::{User, wait_for};
use pingpong_protocol::Parameters;
use serde_json::json;
use tempfile::TempDir;

use crate::{assert_says, cluster, numbered, pingpong_path};

/// A place for an entry, then for two copies of one shard.
struct Site {
    directory: TempDir,
    addresses: [SocketAddr; 3],
}

/// Dropping it ends the process.
struct Node {
    child: Child,
    log: PathBuf,
}

impl Site {
    fn new() -> Result<Self> {
        // No other test listens on this address, so a port stays free while its node is replaced.
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.14.1:0").unwrap());
        Ok(Self {
            directory: TempDir::new()?,
            addresses: listeners.map(|listener| listener.local_addr().unwrap()),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Saves what `pingpong attest` prints.
    fn attest(&self, arguments: &str, name: &str) -> Result<String> {
        let mut command = Command::new(pingpong_path());
        command.current_dir(&self.directory).arg("attest");
        let output = command.args(arguments.split(' ')).output()?;
        ensure!(output.status.success(), "{output:?}");
        fs::write(self.path(name), output.stdout)?;
        Ok(self.path(name).display().to_string())
    }

    /// Starts a node whose build and machine are both made of the byte `id`.
    fn start(&self, place: usize, id: u8, policy: &str) -> Result<Node> {
        let log = self.path(&format!("{place}-{id}-{policy}.log"));
        let shards = json!([{"id": 0, "copies": self.addresses[1..]}]);
        let layout = json!({"version": 1, "epoch": 1, "shards": shards});
        let child = Command::new(pingpong_path())
            .args(["node", "--cluster=lists", "--round=50ms", "--files=false"])
            .args(["--role", if place == 0 { "entry" } else { "backend" }])
            .args(["--listen", &self.addresses[place].to_string()])
            .args([
                "--metrics-listen=127.0.0.1:0",
                "--layout",
                &layout.to_string(),
            ])
            .env("PINGPONG_POLICY", fs::read_to_string(self.path(policy))?)
            .env("PINGPONG_SIMULATED_MRENCLAVE", hex::encode([id; 32]))
            .env("PINGPONG_SIMULATED_PLATFORM_ID", hex::encode([id; 16]))
            .stdin(Stdio::piped())
            .stderr(File::create(&log)?)
            .spawn()?;
        Ok(Node { child, log })
    }
}

impl Node {
    fn has_said(&self, text: &str) -> Result<bool> {
        Ok(fs::read_to_string(&self.log)?.contains(text))
    }

    fn wait_to_say(&self, text: &str) -> Result<()> {
        wait_for(&format!("{text:?} in {:?}", self.log), || {
            self.has_said(text)
        })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn stored_messages_pass_to_an_approved_build_and_machine_and_to_no_other() -> Result<()> {
    const SERVING: &str = r#""serving""#;
    let site = Site::new()?;
    for (name, ids) in [
        ("1.json", &[1][..]),
        ("2.json", &[2]),
        ("hosts.json", &[1, 2]),
    ] {
        let policy = Policy {
            mr_enclaves: Some(ids.iter().map(|&id| [id; 32].into()).collect()),
            platform_ids: Some(ids.iter().map(|&id| [id; 16].into()).collect()),
            ..Policy::simulated()
        };
        fs::write(site.path(name), json!(policy).to_string())?;
    }
    site.attest("approve --key keys 1.json", "old.json")?;
    site.attest("approve --key keys --previous old.json 2.json", "both.json")?;
    site.attest("approve --retire --previous both.json 2.json", "new.json")?;
    let parameters = Parameters {
        round_ms: 50,
        files: None,
        ..Parameters::new("lists")
    };
    let address = format!("http://{}", site.addresses[0]);
    let published = Profile::new(&parameters, vec![address], Policy::simulated());
    fs::write(site.path("published.json"), json!(published).to_string())?;
    let profile = |policy| {
        site.attest(
            &format!("profile --policy {policy} published.json"),
            "profile.json",
        )
    };

    let start = |place| site.start(place, 1, "old.json");
    let mut nodes = vec![start(0)?, start(1)?, start(2)?];
    let [alice, bob] =
        ["alice", "bob"].map(|name| User::new(pingpong_path().as_ref(), name, site.path(name)));
    for user in [&alice, &bob] {
        user.ok(&["init", "--profile", &profile("old.json")?])?;
    }
    alice.befriend(&bob)?;
    let [mut alice_online, mut bob_online] = [alice.run()?, bob.run()?];
    alice_online.wait_to_say("is now your friend")?;
    bob_online.wait_to_say("is now your friend")?;
    bob_online.stop()?;
    let texts = numbered("written once", 3);
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.wait_until_all(&bob, "sent")?;
    alice_online.stop()?;

    // The host names its own machine, and then a listed one that would pass everything on.
    nodes.pop();
    for (id, cause) in [
        (2, "is not in mrEnclaves"),
        (1, "mrEnclaves does not allow"),
    ] {
        let stranger = site.start(2, id, "hosts.json")?;
        nodes.iter().try_for_each(|node| node.wait_to_say(cause))?;
        nodes[1].wait_to_say("refused a link")?;
        stranger.wait_to_say("did not admit this node")?;
        assert!(!stranger.has_said(SERVING)?);
    }
    nodes.push(site.start(2, 1, "old.json")?);
    nodes[2].wait_to_say(SERVING)?;

    for policy in ["both.json", "new.json"] {
        for place in [2, 1, 0] {
            nodes.remove(place);
            nodes.insert(place, site.start(place, 2, policy)?);
            nodes[place].wait_to_say(if place == 0 { "linked" } else { SERVING })?;
        }
    }
    bob.run()?.wait_to_say("is not in mrEnclaves")?;
    bob.ok(&["init", "--update", "--profile", &profile("new.json")?])?;
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, texts.len())?, texts);
    Ok(())
}

#[test]
fn a_client_refuses_a_cluster_that_holds_only_its_entry_to_the_profile() -> Result<()> {
    let cluster = cluster("--round 50ms --no-files")?;
    let machine = pingpong_attest::SimulatedPlatform::default().platform_id;
    let alice = cluster.user_with("alice", |profile| {
        profile["attestation"]["platformIds"] = json!([machine]);
    })?;
    alice
        .run()?
        .wait_to_say("that platformIds does not allow")?;
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);
    Ok(())
}

#[test]
fn a_client_refuses_shorter_rounds_than_its_profiles_until_it_is_given_the_new_one() -> Result<()> {
    let cluster = cluster("--round 50ms --no-files")?;
    let alice = cluster.user_with("alice", |profile| profile["roundMs"] = 1000.into())?;
    let cause = "round of 50 ms is shorter than the 1000 ms that the profile allows";
    alice.run()?.wait_to_say(cause)?;
    assert_says(
        &String::from_utf8(alice.output(&["doctor"], &[])?.stdout)?,
        cause,
    );
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);

    let current = cluster.path("profile.json").display().to_string();
    alice.ok(&["init", "--update", "--profile", &current])?;
    alice.run()?.wait_to_say("online")
}
