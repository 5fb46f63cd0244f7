//! Homes under a passphrase.
#![cfg(target_os = "linux")]

mod keyring;
mod kills;

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use anyhow::Result;
use pingpong_attest::Policy;
use pingpong_client::{Error, Home, Profile};
use pingpong_process::wait_for;
use pingpong_protocol::Parameters;
use tempfile::TempDir;

use crate::{assert_says, pingpong_path};

const PASSPHRASE: (&str, &str) = ("PINGPONG_PASSPHRASE", "correct horse");
const SECRET: &str = "follow the money";

/// A folder for homes and files, with the profiles `real.json` and `simulated.json`. Nothing is
/// run against either cluster.
struct Machine(TempDir);

impl Machine {
    fn new() -> Result<Self> {
        let machine = Self(TempDir::new()?);
        let addresses = vec!["http://127.0.0.1:1".into()];
        let mut profile = Profile::new(&Parameters::new("test"), addresses, Policy::simulated());
        fs::write(
            machine.path("simulated.json"),
            serde_json::to_vec(&profile)?,
        )?;
        profile.attestation = Profile::from_json(&fs::read(fixture("profile.json"))?)?.attestation;
        fs::write(machine.path("real.json"), serde_json::to_vec(&profile)?)?;
        Ok(machine)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A home in the clear on the real cluster, as a program or an older `init` makes it.
    fn plain_home(&self, name: &str) -> Result<Home> {
        let profile = Profile::from_json(&fs::read(self.path("real.json"))?)?;
        let mut home = Home::init(&self.path(name), &profile)?;
        home.invite("bob")?;
        home.send("bob", SECRET)?;
        Ok(home)
    }

    fn is_encrypted(&self, home: &str) -> bool {
        Home::open(&self.path(home)).is_err_and(|error| matches!(error, Error::Locked(_)))
    }

    /// Runs `pingpong --home LINE` under `wrapper`, with no terminal.
    fn output(&self, wrapper: &[&str], environment: &[(&str, &str)], line: &str) -> Result<Output> {
        let mut command = Command::new("setsid");
        command.args(wrapper).args([pingpong_path(), "--home"]);
        command.args(line.split(' ')).current_dir(&self.0);
        Ok(command.envs(environment.iter().copied()).output()?)
    }

    /// All that a command says, which must end with this status.
    #[track_caller]
    fn says(&self, status: i32, environment: &[(&str, &str)], line: &str) -> String {
        let output = self.output(&[], environment, line).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// Runs it on a terminal, types each answer when its question shows, and returns the screen.
    fn at_terminal(&self, line: &str, dialogue: &[(&str, &str)]) -> Result<String> {
        let (mut script, screen) = (Command::new("script"), self.path("screen"));
        script.args([
            "-qec",
            &format!("'{}' --home {line}", pingpong_path()),
            "/dev/null",
        ]);
        script.current_dir(&self.0).stdin(Stdio::piped());
        let mut child = script.stdout(File::create(&screen)?).spawn()?;
        let mut keyboard = child.stdin.take().unwrap();
        for (question, answer) in dialogue {
            wait_for(question, || {
                let (ended, shown) = (child.try_wait()?, fs::read_to_string(&screen)?);
                anyhow::ensure!(ended.is_none(), "it ended, saying: {shown}");
                Ok(shown.contains(question))
            })?;
            writeln!(keyboard, "{answer}")?;
        }
        wait_for("the command's end", || Ok(child.try_wait()?.is_some()))?;
        assert!(child.wait()?.success());
        Ok(fs::read_to_string(screen)?)
    }
}

fn fixture(name: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package
        .join("../../services/client/tests/fixtures/v1")
        .join(name)
}

const CHOOSING: [(&str, &str); 2] = [("New passphrase", PASSPHRASE.1), ("Again", PASSPHRASE.1)];

#[test]
fn an_account_on_a_real_cluster_is_encrypted_unless_its_maker_says_otherwise() -> Result<()> {
    let machine = Machine::new()?;
    for environment in [&[][..], &[(PASSPHRASE.0, "")]] {
        let refusal = machine.says(1, environment, "a init --profile real.json");
        assert_says(&refusal, "unless you add --unencrypted");
        assert!(!machine.path("a").exists());
    }
    machine.says(0, &[PASSPHRASE], "a init --profile real.json");
    let screen = machine.at_terminal("b init --profile real.json", &CHOOSING)?;
    assert_says(&screen, "`pingpong passphrase --keyring`");
    machine.says(0, &[PASSPHRASE], "b status");
    machine.says(0, &[PASSPHRASE], "c init --profile real.json --unencrypted");
    machine.says(0, &[], "d init --profile simulated.json");

    let encrypted = ["a", "b", "c", "d"].map(|home| machine.is_encrypted(home));
    assert_eq!(encrypted, [true, true, false, false]);
    for home in ["c", "d"] {
        let said = machine.says(0, &[], &format!("{home} status"));
        assert!(!said.contains("not encrypted"));
    }
    Ok(())
}

#[test]
fn a_home_in_the_clear_keeps_working_for_scripts_and_a_person_is_led_to_encrypt_it() -> Result<()> {
    let machine = Machine::new()?;
    for home in ["a", "b"] {
        machine.plain_home(home)?;
    }
    for environment in [&[PASSPHRASE][..], &[]] {
        let said = machine.says(0, environment, "a history bob");
        assert_says(&said, SECRET);
        assert_says(&said, "warning: this account is not encrypted");
    }
    assert_says(
        &machine.at_terminal("a history bob", &[("[Y/n]", "n")])?,
        SECRET,
    );
    assert!(!machine.is_encrypted("a"));

    let dialogue = [("[Y/n]", ""), CHOOSING[0], CHOOSING[1]];
    assert_says(&machine.at_terminal("a history bob", &dialogue)?, SECRET);
    assert!(machine.is_encrypted("a"));
    assert_says(&machine.says(0, &[PASSPHRASE], "a history bob"), SECRET);

    machine.says(0, &[], "b init --update --unencrypted");
    assert!(
        !machine
            .at_terminal("b history bob", &[])?
            .contains("not encrypted")
    );
    Ok(())
}

#[test]
fn import_and_recover_leave_an_account_on_a_real_cluster_in_the_clear_only_if_told() -> Result<()> {
    let machine = Machine::new()?;
    for home in ["old", "copy", "other-copy"] {
        machine.plain_home(home)?;
    }
    machine.says(0, &[], "old export plain --unencrypted");
    assert_says(&machine.says(1, &[], "a import plain"), "--unencrypted");
    assert!(!machine.path("a").exists());
    machine.says(0, &[PASSPHRASE], "a import plain");
    machine.says(0, &[], "b import plain --unencrypted");
    machine.says(0, &[PASSPHRASE], "a export sealed");
    machine.says(0, &[PASSPHRASE], "c import sealed --unencrypted");
    assert_says(&machine.says(0, &[], "c history bob"), SECRET);
    let refusal = machine.says(1, &[], "d import real.json");
    assert_says(
        &refusal,
        "is not a whole export; give a file from `pingpong export`",
    );

    assert_says(
        &machine.says(1, &[], "copy recover --force"),
        "--unencrypted",
    );
    let said = machine.says(0, &[PASSPHRASE], "copy recover --force");
    assert_says(&said, "the lost machine still talks as you");
    assert_says(&said, "`pingpong friends remove --keep-history YOU`");
    machine.says(0, &[], "other-copy recover --force --unencrypted");

    let encrypted = ["a", "b", "c", "copy", "other-copy"].map(|home| machine.is_encrypted(home));
    assert_eq!(encrypted, [true, false, false, true, false]);
    Ok(())
}
