//! SIGHUP to `run`, whose terminal closes just as `chat`'s does.

use std::{fs, process::Command};

use anyhow::Result;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use pingpong_process::{Daemon, User};

use super::FAST;
use crate::{assert_says, cluster, pingpong_path};

/// `run` with this option of `env`, under a shell that logs how it ends.
fn run(user: &User, option: &str) -> Result<(Daemon, Pid)> {
    const SHELL: &str = r#"sh -c 'echo $$ > "$0"; exec "$@"' "$0" "$@"; echo "ended with $?" >&2"#;
    let pid = user.home.with_extension("pid");
    let mut command = Command::new("sh");
    command.env("no_proxy", "*").args(["-c", SHELL]).arg(&pid);
    command.args([
        "setpriv",
        "--pdeathsig=KILL",
        "env",
        option,
        pingpong_path(),
    ]);
    command.arg("--home").arg(&user.home).arg("run");
    let mut daemon = Daemon::start(&mut command, user.home.with_extension("log"))?;
    daemon.wait_to_say("online")?;
    let pid = fs::read_to_string(pid)?.trim().parse()?;
    Ok((daemon, Pid::from_raw(pid)))
}

#[test]
fn a_hangup_stops_run_in_good_order_unless_it_is_under_nohup() -> Result<()> {
    let cluster = cluster(FAST)?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    let (mut daemon, pid) = run(&alice, "--default-signal=HUP")?;
    kill(pid, Signal::SIGHUP)?;
    daemon.wait_to_say("ended with")?;
    assert_says(&daemon.log(), "ended with 0");

    let (mut daemon, pid) = run(&alice, "--ignore-signal=HUP")?;
    kill(pid, Signal::SIGHUP)?;
    alice.befriend(&bob)?;
    let _bob = bob.run()?;
    daemon.wait_to_say("bob is now your friend")
}
