//! The commands whose effect shows at a friend's, or on the connection.

use std::fs;

use anyhow::Result;

use super::{FAST, tmux::Window};
use crate::cluster;

#[test]
fn a_refused_enclave_is_explained_and_connect_takes_a_new_profile() -> Result<()> {
    let cluster = cluster(FAST)?;
    let alice = cluster.user_with("alice", |profile| {
        profile["attestation"]["platform"] = "SGX".into();
    })?;
    let window = Window::open(&alice, &[], &[])?;
    window.wait_for_row(&["Not connecting: quote refused"])?;
    window.wait_for_row(&["✗ stopped"])?;

    let profile = cluster.path("profile.json");
    alice.ok(&["init", "--update", "--profile", profile.to_str().unwrap()])?;
    window.enter("/connect")?;
    window.wait_for_row(&["● online", "SIMULATED"])?;
    window.enter("/status")?;
    window.wait_for_row(&["Warning", "The enclaves are simulated"])?;
    window.press("q")?;
    window.enter("/connect")?;
    window.wait_for_row(&["you are online already"]).map(drop)
}

#[test]
fn either_side_cancels_a_file_and_a_member_is_kicked_or_leaves() -> Result<()> {
    let cluster = cluster(FAST)?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    alice.befriend(&bob)?;
    let (hers, his) = (
        Window::open(&alice, &[], &[])?,
        Window::open(&bob, &[], &[])?,
    );
    hers.wait_for_row(&["bob is now your friend"])?;

    // Each would take longer than any test waits.
    for (mebibytes, canceller) in [(24, &hers), (25, &his)] {
        let (path, size) = (cluster.path("large"), format!("{mebibytes}.0 MiB"));
        fs::write(&path, vec![0; mebibytes << 20])?;
        hers.enter(&format!("/file {}", path.display()))?;
        hers.enter(&format!("while {mebibytes} is copied"))?;
        his.wait_for_row(&[&size, "/take takes it"])?;
        his.wait_for_row(&[&format!("│ while {mebibytes} is copied")])?;
        his.enter("/take")?;
        his.wait_for_row(&[&size, "%"])?;
        canceller.enter("/cancel")?;
        for window in [&hers, &his] {
            window.wait_for_row(&[&size, "cancelled"])?;
        }
    }

    hers.enter("/group club")?;
    hers.enter("/add bob as Bobby")?;
    his.wait_for_row(&["# club@alice"])?;
    his.enter("/open club@alice")?;
    for (window, owner, member) in [
        (&hers, "you", "bob, as Bobby"),
        (&his, "alice", "Bobby (you)"),
    ] {
        window.enter("/members")?;
        window.wait_for_row(&[&format!("{owner} (owner)")])?;
        window.wait_for_row(&[member])?;
        window.press("q")?;
    }
    for (window, refusal) in [(&hers, "nobody named"), (&his, "only an admin")] {
        window.enter("/kick Robert")?;
        window.wait_for_row(&[refusal])?;
        window.press("C-u")?;
    }
    his.enter("/nick Robert")?;
    hers.wait_for_row(&["Bobby is now Robert"])?;
    hers.enter("/admin Robert")?;
    his.wait_for_row(&["you are now an admin"])?;

    hers.enter("/kick bob")?;
    his.wait_for_row(&["you were removed"])?;
    his.wait_for_row(&["› Type / for commands"])?;
    hers.enter("/add bob")?;
    his.wait_for_row(&["› Message club@alice"])?;
    his.enter("/leave")?;
    his.wait_for_row(&["Leave club@alice? Only an admin can add you again."])?;
    his.press("y")?;
    his.wait_for_row(&["you left"])?;
    hers.wait_for_row(&["bob left"]).map(drop)
}
