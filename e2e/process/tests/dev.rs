use std::{fs, net::TcpStream, process::Command};

use anyhow::Result;
use nix::sys::signal::Signal;
use pingpong_process::{Node, wait_for};
use tonic::transport::Endpoint;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::{assert_says, cluster, friends, pingpong_path};

fn health(node: &Node) -> Result<ServingStatus> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let channel = Endpoint::from_shared(format!("http://{}", node.address))?
            .connect()
            .await?;
        let response = HealthClient::new(channel)
            .check(HealthCheckRequest::default())
            .await?;
        Ok(response.into_inner().status())
    })
}

#[test]
fn every_node_is_listed_and_healthy_once_dev_is_ready() -> Result<()> {
    let cluster = cluster("--entries 2 --shards 2 --copies 2")?;
    let nodes = cluster.nodes()?;
    let roles: Vec<_> = nodes.iter().map(|node| node.role.as_str()).collect();
    assert_eq!(
        roles,
        [
            "entry",
            "entry",
            "backend",
            "backend",
            "backend",
            "backend",
            "directory",
            "directory"
        ]
    );
    for node in &nodes {
        wait_for("health", || Ok(health(node)? == ServingStatus::Serving))?;
    }
    assert_eq!(nodes[0].metric("pingpong_connected_clients")?, 0);
    wait_for("both links", || {
        Ok(nodes[5].metric("pingpong_linked_entries")? == 2)
    })
}

#[test]
fn an_entry_is_unhealthy_while_a_shard_does_not_answer() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let [entry, backend, _] = &cluster.nodes()?[..] else {
        panic!("three nodes")
    };

    backend.signal(Signal::SIGSTOP)?;
    let noticed = wait_for("ill health", || {
        Ok(health(entry)? == ServingStatus::NotServing)
    });
    backend.signal(Signal::SIGCONT)?;
    noticed?;

    alice.send(&bob, "back again")?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["back again"]);
    assert!(entry.metric("pingpong_rounds_failed_total")? > 0);
    Ok(())
}

#[test]
fn a_node_stops_cleanly_on_sigterm_and_tells_its_clients() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let (_users, mut online) = friends(&cluster)?;
    for node in cluster.nodes()? {
        cluster.replace(&node, Signal::SIGTERM)?;
        let log = fs::read_to_string(cluster.path("dev.log"))?;
        assert_says(&log, &format!("{} ended (exit status: 0)", node.name));
    }
    online[0].wait_to_say("the entry is shutting down")
}

#[test]
fn no_node_outlives_a_dev_that_is_killed() -> Result<()> {
    let mut cluster = cluster("--shards 2")?;
    let second = cluster.dev_command().output()?;
    assert_eq!(second.status.code(), Some(1));
    assert_says(
        &String::from_utf8(second.stderr)?,
        "another `pingpong dev` is using",
    );

    let nodes = cluster.nodes()?;
    cluster.kill();
    wait_for("the nodes to stop", || {
        Ok(nodes
            .iter()
            .all(|node| TcpStream::connect(node.address).is_err()))
    })
}

#[test]
fn a_setting_out_of_range_is_named_before_anything_starts() -> Result<()> {
    let directory = tempfile::tempdir()?;
    for (option, cause) in [
        (
            "--round=1ms",
            "the round in milliseconds is 1; it must be from 10 to 60000",
        ),
        ("--ring=100", "is 100; it must be a multiple of 64"),
        ("--memory=1000", "too small for any account; give at least"),
    ] {
        let output = Command::new(pingpong_path())
            .args(["dev", option, "--dir"])
            .arg(directory.path())
            .output()?;
        assert_eq!(output.status.code(), Some(1));
        assert_says(&String::from_utf8(output.stderr)?, cause);
    }
    assert_eq!(fs::read_dir(directory.path())?.count(), 0);
    Ok(())
}
