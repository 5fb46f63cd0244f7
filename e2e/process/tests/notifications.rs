//! Desktop notifications, on a real bus. The test stands in for the desktop that shows them.

use std::{collections::HashMap, sync::mpsc, time::Duration};

use anyhow::Result;
use pingpong_process::Daemon;
use zbus::zvariant::OwnedValue;

use crate::{
    bus::{self, BUS},
    cluster,
};

/// Passes on the summary and the body of each.
struct Desktop(mpsc::Sender<[String; 2]>);

#[zbus::interface(name = "org.freedesktop.Notifications")]
impl Desktop {
    fn get_capabilities(&self) -> Vec<&str> {
        vec!["body", "body-markup"]
    }

    #[allow(
        clippy::too_many_arguments,
        unused_variables,
        reason = "the specification's signature"
    )]
    fn notify(
        &self,
        app: &str,
        replaces: u32,
        icon: &str,
        summary: String,
        body: String,
        actions: Vec<String>,
        hints: HashMap<String, OwnedValue>,
        timeout: i32,
    ) -> u32 {
        self.0.send([summary, body]).unwrap();
        1
    }
}

#[test]
#[ignore = "needs dbus-daemon; run `make test-desktop`"]
fn a_notification_names_nobody_unless_asked_to_and_none_comes_from_a_muted_friend() -> Result<()> {
    let (cluster, folder) = (cluster("--round 20ms")?, tempfile::tempdir()?);
    let (_bus, address) = (bus::start(folder.path())?, bus::address(folder.path()));
    let (shown, notifications) = mpsc::channel();
    let _desktop = zbus::blocking::connection::Builder::address(&*address)?
        .serve_at("/org/freedesktop/Notifications", Desktop(shown))?
        .name("org.freedesktop.Notifications")?
        .build()?;
    let [alice, bob, eve] = ["alice", "bob", "eve"].map(|name| cluster.user(name).unwrap());
    alice.befriend(&bob)?;
    alice.befriend(&eve)?;
    alice.ok(&["friends", "mute", "eve"])?;
    let _friends = [bob.run()?, eve.run()?];

    let text = "<a href='x'>plan</a> & \u{1b}";
    let escaped = r"bob: &lt;a href='x'&gt;plan&lt;/a&gt; &amp; \u{1b}";
    for (options, body) in [
        ("", ""),
        ("--notify name", "bob"),
        ("--notify text", escaped),
    ] {
        let mut run = alice.command();
        run.env_remove("PINGPONG_NOTIFY").env(BUS, &address);
        run.arg("run").args(options.split_whitespace());
        let mut online = Daemon::start(&mut run, alice.home.with_extension("log"))?;
        eve.send(&alice, "muted")?;
        online.wait_to_say("a message from eve")?;
        bob.send(&alice, text)?;
        assert_eq!(
            notifications.recv_timeout(Duration::from_secs(240))?,
            ["New message", body]
        );
    }
    Ok(())
}
