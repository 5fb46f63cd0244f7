//! The system's keyring: GNOME's Secret Service, on a bus of the test's own.

use std::fs;

use anyhow::Result;
use pingpong_process::{Daemon, wait_for};

use super::{Machine, PASSPHRASE};
use crate::{
    assert_says,
    bus::{self, BUS},
};

fn start(machine: &Machine) -> Result<[Daemon; 2]> {
    let bus = bus::start(machine.0.path())?;
    fs::write(machine.path("login"), "login password")?;
    let line = "exec gnome-keyring-daemon --foreground --components secrets --unlock <login >&2";
    Ok([
        bus::start_on_it(machine.0.path(), line, "keyring.log")?,
        bus,
    ])
}

#[test]
#[ignore = "needs dbus-daemon and gnome-keyring; run `make test-desktop`"]
fn with_its_key_in_the_keyring_a_home_opens_unasked_also_after_a_new_passphrase() -> Result<()> {
    let machine = Machine::new()?;
    let (_daemons, address) = (start(&machine)?, bus::address(machine.0.path()));
    let bus = (BUS, &*address);
    wait_for("the keyring", || {
        let init = "a init --profile real.json --keyring";
        let output = machine.output(&[], &[bus, PASSPHRASE], init)?;
        let said = String::from_utf8(output.stderr)?;
        assert!(
            output.status.success() || said.contains("cannot be reached"),
            "{said}"
        );
        Ok(output.status.success())
    })?;
    assert!(machine.is_encrypted("a"));
    machine.says(0, &[bus], "a invite bob");

    machine.says(
        0,
        &[bus, ("PINGPONG_NEW_PASSPHRASE", "second")],
        "a passphrase",
    );
    assert_says(&machine.says(0, &[bus], "a friends"), "bob");
    machine.says(1, &[bus, PASSPHRASE], "a friends");

    let name = fs::read(machine.path("a/keyring"))?;
    machine.says(0, &[bus], "a passphrase --no-keyring");
    assert_says(
        &machine.says(1, &[bus], "a friends"),
        "needs its passphrase",
    );
    // The entry is gone, and not only its name.
    fs::write(machine.path("a/keyring"), name)?;
    assert_says(
        &machine.says(1, &[bus], "a friends"),
        "the keyring does not open",
    );

    machine.says(
        0,
        &[bus, (PASSPHRASE.0, "second")],
        "a passphrase --keyring",
    );
    assert_says(&machine.says(0, &[bus], "a friends"), "bob");
    Ok(())
}

#[test]
fn a_keyring_that_is_not_there_is_named_and_the_passphrase_still_opens_the_home() -> Result<()> {
    let machine = Machine::new()?;
    let address = bus::address(machine.0.path());
    let environment = [(BUS, &*address), PASSPHRASE];
    let refusal = machine.says(1, &environment, "a init --profile real.json --keyring");
    assert_says(&refusal, "the system's keyring cannot be reached");
    assert!(!machine.path("a").exists());

    machine.says(0, &environment, "a init --profile real.json");
    fs::write(machine.path("a/keyring"), "v1-0\n")?;
    let refusal = machine.says(1, &environment[..1], "a friends");
    assert_says(&refusal, "cannot be reached");
    assert_says(&refusal, "needs its passphrase");
    machine.says(0, &environment, "a friends");
    Ok(())
}
