//! A D-Bus session bus of a test's own, which can start no service.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use pingpong_process::Daemon;

pub(crate) const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

pub(crate) fn address(folder: &Path) -> String {
    format!("unix:path={}", folder.join("bus").display())
}

pub(crate) fn start(folder: &Path) -> Result<Daemon> {
    let address = address(folder);
    let configuration = format!(
        r#"<busconfig><type>session</type><listen>{address}</listen><policy context="default">
           <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
           </policy></busconfig>"#
    );
    fs::write(folder.join("bus.conf"), configuration)?;
    let line = "exec dbus-daemon --config-file bus.conf --print-address >&2";
    let mut bus = start_on_it(folder, line, "bus.log")?;
    bus.wait_to_say("unix:")?;
    Ok(bus)
}

/// Runs a shell's `line` with no other bus, and no files but those in `folder`.
pub(crate) fn start_on_it(folder: &Path, line: &str, log: &str) -> Result<Daemon> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(folder).env_clear();
    shell.envs(["HOME", "XDG_RUNTIME_DIR"].map(|name| (name, folder)));
    shell.envs([BUS, "DBUS_SYSTEM_BUS_ADDRESS"].map(|name| (name, address(folder))));
    Daemon::start(&mut shell, folder.join(log))
}
