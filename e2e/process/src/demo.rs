//! `make demo`: three friends talk through real processes while a wiretap watches.

use std::{collections::BTreeSet, env};

use anyhow::{Context, ensure};
use pingpong_process::{Cluster, Wiretap, frame_sizes, noise};

const FILE_BYTES: usize = 200_000;

fn main() -> anyhow::Result<()> {
    let binary = env::args_os()
        .nth(1)
        .context("usage: pingpong-demo PATH_TO_PINGPONG")?;
    println!(
        "Starting an entry and two backends. Their enclaves are simulated, so this machine is trusted."
    );
    let mut cluster = Cluster::start(binary, "--shards 2")?;
    let entry = cluster.nodes()?[0].address;
    let tapped = |name| {
        let tap = Wiretap::new(entry)?;
        let url = format!("http://{}", tap.address);
        anyhow::Ok((
            cluster.user_with(name, |profile| profile["addresses"] = vec![url].into())?,
            tap,
        ))
    };
    let [(alice, alice_tap), (bob, bob_tap), (carol, carol_tap)] =
        [tapped("alice")?, tapped("bob")?, tapped("carol")?];

    println!("Alice, Bob and Carol exchange invitations. Carol is offline at first.");
    alice.befriend(&bob)?;
    carol.befriend(&alice)?;
    bob.befriend(&carol)?;
    let _online = [alice.run()?, bob.run()?];
    alice.send(&carol, "Carol, this will wait for you.")?;
    bob.send(&carol, "Привет, Carol! 👋")?;
    alice.send(&bob, "Did the documents arrive?")?;
    bob.wait_to_receive(&alice, 1)?;
    bob.send(&alice, "They did. All 40 pages.")?;
    alice.wait_to_receive(&bob, 1)?;

    println!("Carol comes online.");
    let _carol_online = carol.run()?;
    carol.wait_to_receive(&alice, 1)?;
    carol.wait_to_receive(&bob, 1)?;
    carol.send(&alice, "Here now, and I have it.")?;
    for (from, to) in [
        (&alice, &carol),
        (&bob, &carol),
        (&carol, &alice),
        (&bob, &alice),
    ] {
        from.wait_until_all(to, "delivered")?;
    }
    for (user, friend) in [(&alice, &bob), (&carol, &alice), (&carol, &bob)] {
        println!("\n$ pingpong --home {} history {}", user.name, friend.name);
        print!("{}", user.ok(&["history", &friend.name])?);
    }

    println!(
        "\nNow Alice sends Bob a file of {} KB, and Carol does nothing.",
        FILE_BYTES / 1000
    );
    let taps = [(&alice, alice_tap), (&bob, bob_tap), (&carol, carol_tap)];
    let taps = taps.map(|(user, tap)| (user, tap.take(), tap));
    let (file, start) = (noise(FILE_BYTES), cluster.rounds()?);
    alice.send_file(&bob, "documents.pdf", &file)?;
    let received = bob.wait_for_file(&alice, "documents.pdf")?;
    let rounds = cluster.rounds()? - start;
    println!("In the {rounds} rounds that it takes, a wiretap on each of them sees:\n");
    println!("  {:8}{:34}received", "", "sent");
    let mut sizes = [BTreeSet::new(), BTreeSet::new()];
    let mut is_regular = true;
    for (user, mut packets, tap) in taps {
        let earlier = packets.len();
        packets.extend(tap.take());
        let [sent, received] = [true, false].map(|upstream| {
            let skipped = frame_sizes(&packets[..earlier], upstream).len();
            let frames = frame_sizes(&packets, upstream).split_off(skipped);
            is_regular &= frames
                .iter()
                .zip(&frames[4..])
                .all(|(one, later)| one == later);
            sizes[usize::from(upstream)].insert(BTreeSet::from_iter(frames.clone()));
            summary(&frames)
        });
        println!("  {:8}{sent:34}{received}", user.name);
    }
    ensure!(
        is_regular && sizes.iter().all(|one_way| one_way.len() == 1),
        "the three do not look alike"
    );
    ensure!(received == file, "the file was damaged");
    println!(
        "\nEvery fourth frame is the longer one: it also asks the directory something, or nothing."
    );
    println!("Bob has the file, byte for byte. Stopping.");
    cluster.stop()
}

fn summary(frames: &[usize]) -> String {
    let distinct = BTreeSet::from_iter(frames).into_iter();
    let distinct = Vec::from_iter(distinct.map(usize::to_string));
    format!("{} frames of {} bytes", frames.len(), distinct.join(" or "))
}
