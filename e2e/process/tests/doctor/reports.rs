//! Runs the doctor on a profile, and reads its report.

use std::{fs, process::Output};

use anyhow::Result;
use pingpong_attest::Policy;
use pingpong_client::Profile;
use pingpong_process::{Cluster, User};
use pingpong_protocol::Parameters;
use serde_json::{Value, json};

use super::CLUSTER;
use crate::{assert_says, pingpong_path};

pub(super) fn profile_of(cluster: &Cluster) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(
        cluster.path("profile.json"),
    )?)?)
}

pub(super) fn profile_at(address: &str) -> Value {
    json!(Profile::new(
        &Parameters::new(CLUSTER),
        vec![address.into()],
        Policy::simulated()
    ))
}

pub(super) fn with(mut profile: Value, key: &str, value: Value) -> Value {
    profile[key] = value;
    profile
}

pub(super) fn doctor(profile: &Value, arguments: &[&str]) -> Result<Output> {
    let scratch = tempfile::tempdir()?;
    let file = scratch.path().join("profile.json");
    fs::write(&file, profile.to_string())?;
    let nobody = User::new(
        pingpong_path().as_ref(),
        "nobody",
        scratch.path().join("none"),
    );
    let mut command = nobody.command();
    command.args(["doctor", "--profile"]).arg(file);
    Ok(command.args(arguments).output()?)
}

/// The report, after checking that the exit status agrees with it.
pub(super) fn report(profile: &Value, arguments: &[&str]) -> Result<Value> {
    let output = doctor(profile, &[&["--json"], arguments].concat())?;
    let report: Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!(report["healthy"], report["problem"].is_null());
    assert_eq!(
        output.status.code(),
        Some((report["healthy"] == false).into())
    );
    Ok(report)
}

pub(crate) fn outcomes(report: &Value, address: usize) -> String {
    let checks = report["addresses"][address]["checks"].as_array().unwrap();
    let word = |found: &Value| format!("{}={}", found["check"], found["outcome"]).replace('"', "");
    checks.iter().map(word).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(crate) fn assert_problem(report: &Value, check: &str, detail: &str, advice: &str) {
    let problem = &report["problem"];
    assert_eq!(problem["check"], check, "{report:#}");
    assert_says(problem["detail"].as_str().unwrap(), detail);
    assert_says(problem["advice"].as_str().unwrap(), advice);
}
