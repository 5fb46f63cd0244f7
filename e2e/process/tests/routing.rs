//! Padded routing, which a client takes only if its profile says so.

use anyhow::Result;
use pingpong_process::{User, noise};

use crate::{assert_says, cluster};

#[test]
fn friends_on_different_shards_meet_and_talk_under_padded_routing() -> Result<()> {
    let cluster = cluster("--routing padded --shards 2 --round 50ms")?;
    let first_shard = &cluster.nodes()?[1];
    // Homes follow from random keys, so accounts are made until each shard has one.
    let mut by_shard: [Option<User>; 2] = [None, None];
    let mut made = 0;
    let [alice, bob] = loop {
        if let [Some(alice), Some(bob)] = by_shard {
            break [alice, bob];
        }
        let before = first_shard.metric("pingpong_mailboxes")?;
        let user = cluster.user(&format!("user {made}"))?;
        user.run()?.wait_to_say("online")?;
        let is_first = first_shard.metric("pingpong_mailboxes")? > before;
        by_shard[usize::from(!is_first)] = Some(user);
        made += 1;
    };

    alice.befriend(&bob)?;
    let _online = [alice.run()?, bob.run()?];
    for (from, to) in [(&alice, &bob), (&bob, &alice)] {
        from.send(to, "across")?;
        assert_eq!(to.wait_to_receive(from, 1)?, ["across"]);
    }
    let bytes = noise(20_000);
    alice.send_file(&bob, "across.bin", &bytes)?;
    assert!(bob.wait_for_file(&alice, "across.bin")? == bytes);
    Ok(())
}

#[test]
fn a_profile_that_says_broadcast_opens_no_account_on_a_padded_cluster() -> Result<()> {
    let cluster = cluster("--routing padded")?;
    let wary = cluster.user_with("wary", |profile| profile["routing"] = "Broadcast".into())?;
    assert_says(&wary.refused(&["run"], &[])?, "routing");
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);
    Ok(())
}
