//! `pingpong plan`, as a user runs it.

use std::process::{Command, Output};

use pingpong_protocol::{FileLane, Parameters};
use pingpong_roles::Capacity;
use serde_json::Value;

fn run(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pingpong"));
    command.arg("plan").args(arguments.split(' '));
    command.output().unwrap()
}

fn text(arguments: &str) -> String {
    String::from_utf8(run(arguments).stdout).unwrap()
}

fn json(arguments: &str) -> Value {
    serde_json::from_str(&text(&format!("{arguments} --json"))).unwrap()
}

fn plan(arguments: &str) -> impl Fn(&str) -> u64 + use<> {
    let plan = json(arguments);
    move |name| plan[name].as_u64().unwrap()
}

#[test]
fn a_plan_has_the_fewest_shards_that_stay_within_the_operators_margin() {
    for (options, files) in [("", Some(FileLane::default())), (" --no-files", None)] {
        let parameters = Parameters {
            files,
            ..Parameters::new("plan")
        };
        let admitted = |memory| Capacity::of(&parameters, memory).accounts(files.is_some()) as u64;
        let plan = plan(&format!("--clients 1000 --accounts 50000{options}"));
        let (shards, room) = (plan("shards"), admitted(plan("memory_bytes")));
        assert!(shards * room * 8 / 10 >= 50_000 && (shards - 1) * room * 8 / 10 < 50_000);
        assert_eq!(plan("accounts_per_shard"), room);
        assert_eq!(plan("accounts_per_gib"), admitted(1 << 30));
        assert!(plan("table_bytes") < plan("memory_bytes"));
        assert!(plan("memory_bytes") < plan("backend_enclave_gib") << 30);
    }
}

#[test]
fn the_file_lane_costs_most_of_the_memory_and_of_the_traffic() {
    let (with, without) = (plan("--clients 10"), plan("--clients 10 --no-files"));
    assert!(with("accounts_per_gib") >= 180 && without("accounts_per_gib") >= 1500);
    assert!(without("client_bytes_per_round") <= 850);
    assert!(with("client_bytes_per_round") > without("client_bytes_per_round") + 2 * 4096);
    assert_eq!(
        with("client_bytes_per_day"),
        with("client_bytes_per_round") * 86_400
    );
    assert!(text("--clients 10").contains(" MB a day for each client"));
}

#[test]
fn more_accounts_and_a_larger_ring_need_more_shards_and_a_longer_retention_does_not() {
    let shards = |arguments| plan(&format!("--enclave 1 --no-files {arguments}"))("shards");
    let base = shards("--clients 5000");
    assert!(shards("--clients 10000") > base);
    assert!(shards("--clients 5000 --accounts 10000") > base);
    assert!(shards("--clients 5000 --ring 1024") > base);
    assert_eq!(shards("--clients 5000 --retention 1h"), base);
}

#[test]
fn a_small_cluster_is_told_of_a_larger_ring_that_fits_the_same_machines() {
    let small = json("--clients 100");
    let (ring, enclave) = (
        &small["recommended"]["ring_cells"],
        &small["recommended"]["backend_enclave_gib"],
    );
    assert!(ring.as_u64() > small["ring_cells"].as_u64());
    assert!(text("--clients 100").contains(&format!("Set ringCells to {ring}")));

    let followed = json(&format!("--clients 200 --ring {ring} --enclave {enclave}"));
    assert_eq!(followed["shards"], 1);
    assert_eq!(followed["backend_vm_size"], small["backend_vm_size"]);
    for arguments in [
        "--clients 100 --ring 512",
        "--clients 100 --enclave 1",
        "--clients 5000",
    ] {
        assert!(json(arguments)["recommended"].is_null(), "{arguments}");
    }
}

#[test]
fn a_cluster_beyond_what_can_be_run_comes_with_a_warning() {
    let small = text("--clients 10 --retention 2h");
    assert!(small.contains("Standard_DC2ds_v3") && !small.contains("Warning"));
    assert!(small.contains("kept for 2 h:"), "{small}");
    assert!(text("--clients 1 --accounts 1000000").contains("at most 64 shards"));

    let many_entries = "--clients 150000 --no-files --enclave 1";
    let fewer = plan(many_entries)("entries_per_backend");
    assert!(text(many_entries).contains(&format!("has room for {fewer} entries")));

    let crowd = "--clients 100000 --no-files";
    assert!(text(crowd).contains("100000 requests a second"));
    assert!(!text(&format!("{crowd} --routing padded")).contains("Warning"));
}

#[test]
fn an_impossible_plan_is_refused_with_its_cause() {
    for (arguments, status, cause) in [
        ("--clients 0", 2, "--clients"),
        ("--clients 5 --retention 31d", 1, "retention"),
        ("--clients 5 --accounts 4", 1, "--accounts is 4"),
        ("--clients 5 --ring 100", 1, "a multiple of 64"),
        ("--clients 5 --routing direct", 2, "broadcast or padded"),
    ] {
        let output = run(arguments);
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_plan_for_pir_mode_crosses_over_and_lengthens_the_round_until_one_machine_will_do() {
    let [small, large] = [50, 1000].map(|people| json(&format!("--mode pir --clients {people}")));
    assert_eq!(
        [&small["retrieval"], &large["retrieval"]],
        ["broadcast", "lattice"]
    );
    assert_eq!([&small["round_ms"], &large["round_ms"]], [2000, 30_000]);
    assert_eq!([&small["workers"], &large["workers"]], [1, 1]);
    assert!(plan("--mode pir --clients 1000 --round 2s")("workers") > 5);
    assert!(text("--mode pir --clients 50").contains("pingpong serve --round 2s"));

    for (arguments, cause) in [
        ("--mode pir --clients 9000", "at most 8192 accounts"),
        (
            "--mode pir --clients 9 --enclave 4",
            "--enclave does not apply",
        ),
        ("--clients 9 --broadcast-accounts 4", "needs --mode pir"),
    ] {
        assert!(
            String::from_utf8(run(arguments).stderr)
                .unwrap()
                .contains(cause),
            "{arguments}"
        );
    }
}
