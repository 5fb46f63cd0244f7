//! `attest profile` and `attest approve`.

use std::os::unix::fs::PermissionsExt;

use pingpong_attest::Policy;
use pingpong_client::Profile;
use pingpong_protocol::Parameters;

use super::*;

impl Files {
    fn attest(&self, arguments: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pingpong"));
        command.current_dir(self.0.path()).arg("attest");
        run(command.args(arguments.split(' ')))
    }

    /// Runs a command that prints a policy, and saves that.
    fn policy(&self, arguments: &str, name: &str) -> Policy {
        let run = self.attest(arguments);
        assert_eq!(run.status, 0, "{}", run.stderr);
        self.write(name, &run.stdout);
        Policy::from_json(run.stdout.as_bytes()).unwrap()
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let run = self.attest(arguments);
        assert_eq!((run.status, run.stdout.as_str()), (1, ""));
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

/// The policy of a release with one build.
fn release(build: u8) -> Policy {
    Policy {
        mr_signer: Some([9; 32].into()),
        mr_enclaves: Some(vec![[build; 32].into()]),
        ..Policy::default()
    }
}

fn releases() -> Files {
    let files = Files(TempDir::new().unwrap());
    for build in [1, 2] {
        files.write(&format!("{build}.json"), json!(release(build)).to_string());
    }
    files
}

#[test]
fn one_command_puts_the_releases_policy_into_the_published_profile() {
    let files = releases();
    let addresses = vec!["http://127.0.0.1:7000".into()];
    let mut profile = Profile::new(&Parameters::new("chat"), addresses, release(1));
    files.write("published.json", utf16(&json!(profile).to_string()));
    let same = files.attest("profile --policy 1.json published.json");
    assert_eq!((same.status, same.stderr.as_str()), (0, ""));

    let other = files.attest("profile --policy 2.json published.json");
    profile.attestation = Some(release(2));
    assert_eq!(
        Profile::from_json(other.stdout.as_bytes()).unwrap(),
        profile
    );
    assert!(other.stderr.contains("the cluster's mrEnclaves allows"));

    for (policy, cause) in [
        ("{}", "would trust any"),
        (r#"{"mrSigner":null}"#, "is null"),
    ] {
        files.write("open.json", policy);
        files.refuses("profile --policy open.json published.json", cause);
    }
}

#[test]
fn a_release_is_approved_beside_the_last_and_retiring_leaves_only_its_build_and_key() {
    let files = releases();
    let first = files.policy("approve --key keys 1.json", "first.json");
    let both = files.policy(
        "approve --key keys --previous first.json 2.json",
        "both.json",
    );
    assert_eq!(both.mr_enclaves, Some(vec![[2; 32].into(), [1; 32].into()]));
    assert_eq!(both.approval_keys[1..], first.approval_keys);

    let mut last = files.policy("approve --retire --previous both.json 2.json", "last.json");
    assert_eq!(
        std::mem::take(&mut last.approval_keys),
        both.approval_keys[..1]
    );
    assert_eq!(last, release(2));
    let next = files.policy(
        "approve --key keys --previous last.json 1.json",
        "next.json",
    );
    assert!(next.approval.is_some());
    let keys = fs::metadata(files.0.path().join("keys")).unwrap();
    assert_eq!(keys.permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_approval_that_no_node_would_accept_is_refused_and_no_other_file_is_written_to() {
    let files = releases();
    files.policy("approve --key keys 1.json", "first.json");
    files.policy("approve --key others 1.json", "other.json");
    files.refuses(
        "approve --key others --previous first.json 2.json",
        "does not hold",
    );
    files.refuses(
        "approve --key keys --previous 1.json 2.json",
        "has no approvalKeys",
    );
    files.refuses(
        "approve --retire --previous first.json 2.json",
        "approve it first",
    );
    files.refuses("approve --key 1.json 2.json", "not a file as");
    let untouched = fs::read(files.0.path().join("1.json")).unwrap();
    assert_eq!(Policy::from_json(&untouched), Ok(release(1)));
}
