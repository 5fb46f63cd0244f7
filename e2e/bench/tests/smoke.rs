//! Runs each benchmark at a tiny size. They check their own results; no test here asserts a time.

use std::process::Command;

use serde_json::Value;

fn bench(arguments: &str) -> Value {
    report(Command::new(env!("CARGO_BIN_EXE_pingpong-bench")).args(arguments.split(' ')))
}

fn report(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn number(report: &Value, name: &str) -> f64 {
    let value = report[name].as_f64();
    value.unwrap_or_else(|| panic!("no number {name} in {report}"))
}

/// Adds up figures, each of which must have been measured.
fn sum(report: &Value, names: &[&str]) -> f64 {
    let measured = |name: &&str| {
        let value = number(report, name);
        assert!(value.is_normal(), "{name} is {value}");
        value
    };
    names.iter().map(measured).sum()
}

/// A headline ratio must be the quotient of the figures beside it, the right way up.
#[track_caller]
fn assert_ratio(report: &Value, name: &str, numerator: f64, denominator: f64) {
    let error = number(report, name) / (numerator / denominator) - 1.0;
    assert!(
        error.abs() < 1e-6,
        "{name} is not {numerator} / {denominator} in {report}"
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_sort_and_the_store_run_beside_their_peers() {
    let sort = bench("sort --records 1024");
    let faster_peer = number(&sort, "rostl_sort_ns").min(number(&sort, "djbsort_ns"));
    assert_ratio(&sort, "speedup", faster_peer, number(&sort, "pingpong_ns"));
    let store = bench("store --cells 4000 --batch 200");
    let ours = sum(&store, &["read_us", "write_us"]);
    assert_ratio(&store, "speedup", number(&store, "peer_us"), ours);
    // Writes include their merges, and also take time of their own.
    assert!(number(&store, "merge_us") < number(&store, "write_us"));
    assert!(number(&store, "growth_from_a_tenth").is_normal());
    assert!(number(&store, "bytes_per_cell") > 256.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_directory_runs_beside_its_peer_in_memory_and_on_disk() {
    for (cache, has_pages) in [("", false), (" --cache-mib 1", true)] {
        let report = bench(&format!("directory --entries 3000 --operations 200{cache}"));
        let ours = sum(&report, &["read_us", "write_us"]);
        assert_ratio(&report, "speedup", number(&report, "peer_us"), ours);
        assert!(number(&report, "peak_resident_bytes").is_normal());
        assert_eq!(number(&report, "disk_bytes") > 0.0, has_pages);
        assert_eq!(number(&report, "pages_per_operation") > 0.0, has_pages);
    }
}

#[test]
fn a_new_copy_of_the_directory_keeps_to_the_volume_that_the_operator_gives_it() {
    // Just above a power of two, where the map's trees have the most room to spare.
    let report = bench("directory-service --capacity 1821 --accounts 228 --cache-mib 1");
    let (used, given) = (number(&report, "peak_volume_bytes"), 1821 * (96 << 10));
    assert!(used > 0.0 && used <= f64::from(given), "{used}");
    assert!(number(&report, "request_us").is_normal());
}

#[test]
#[cfg(target_os = "linux")]
fn every_reply_from_a_filled_backend_is_right_and_the_echo_runs_too() {
    let round = bench("round --clients 20 --cells 3000 --seconds 4 --round 500ms");
    assert!(number(&round, "cells_before") >= 3000.0);
    let nodes = sum(&round, &["entry_us", "backend_us"]);
    for echo in ["echo", "gathering_echo"] {
        let echo_us = number(&round, &format!("{echo}_us"));
        assert_ratio(&round, &format!("cpu_vs_{echo}"), nodes, echo_us);
    }
    assert!((0.0..=1.0).contains(&number(&round, "late_fraction")));
    assert!(number(&round, "p50_ms").is_normal());
    assert!(number(&round, "p50_ms") <= number(&round, "p99_ms"));
    // A cell goes each way.
    assert!(number(&round, "bytes_per_client_round") > 2.0 * 256.0);
}

#[test]
#[cfg(target_os = "linux")]
fn after_a_full_lap_every_reply_is_right_in_the_file_lane_too() {
    let round = bench("round --clients 4 --full-lap --files --seconds 1 --round 200ms");
    assert!(number(&round, "cells_before") >= 4.0 * (512.0 + 256.0));
    assert!(number(&round, "bytes_per_client_round") > 2.0 * 4096.0);
}

#[test]
#[cfg(target_os = "linux")]
fn behind_real_proxies_500_clients_are_served_after_2500_have_left_at_once() {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/proxies.sh"));
    command.arg(env!("CARGO_BIN_EXE_pingpong-bench"));
    let proxies = report(command.args("--clients 3000 --cells 0 --seconds 2".split(' ')));
    assert_eq!(proxies["bystanders"], 500);
    let envoys = sum(
        &proxies,
        &["gateway_us", "entry_sidecar_us", "backend_sidecar_us"],
    );
    let nodes = sum(&proxies, &["entry_us", "backend_us"]);
    assert_ratio(&proxies, "cpu_vs_nodes", envoys, nodes);
}

#[test]
#[cfg(target_os = "linux")]
fn a_backend_admits_what_its_memory_holds_and_keeps_every_cell() {
    use pingpong_protocol::Parameters;
    use pingpong_roles::Capacity;

    let capacity = Capacity::of(&Parameters::new("bench"), 32 << 20);
    for (option, has_files, ring_cells) in [("", true, 512 + 256), (" --no-files", false, 512)] {
        let report = bench(&format!("capacity --memory-mib 32{option}"));
        let accounts = capacity.accounts(has_files);
        assert_eq!(report["accounts"], accounts);
        assert_eq!(report["cells"], accounts * ring_cells);
        assert_eq!(report["read_back"], report["cells"]);
        assert!(number(&report, "peak_resident_bytes") > f64::from(16 << 20));
    }
}

fn on_trace(arguments: &str, lines: &str) -> Value {
    let trace = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&trace, lines).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_pingpong-bench"));
    report(command.args(arguments.split(' ')).arg(trace.path()))
}

#[test]
fn dialing_makes_a_second_caller_wait_for_the_next_window_and_pingpong_does_not() {
    let report = on_trace("dialing", "1 2 0\n3 2 10\n");
    assert_eq!(number(&report["dialing"][0], "mean_s"), 10.5);
    // Up to a round for the next frame, and one more if that frame's position cannot be pinned. Then
    // 0.4 s to its tick, and a round for the read.
    for name in ["mean_s", "longest_s"] {
        let delay = number(&report["pingpong"], name);
        assert!((1.4..=3.4).contains(&delay), "{name} is {delay}");
    }
}

#[test]
fn a_burst_in_the_busiest_hour_leaves_at_one_message_a_round() {
    let lines = "3 4 0\n".to_owned() + &"1 2 5000\n".repeat(10);
    let report = on_trace("replay --busiest-hour", &lines);
    assert_eq!(
        (&report["messages"], &report["clients"]),
        (&10.into(), &2.into())
    );
    let longest = number(&report, "longest_s");
    assert!((9.4..14.0).contains(&longest), "{longest}");
}

#[test]
fn a_squeezed_trace_arrives_whole_over_several_shards() {
    let lines = "1 2 0\n2 1 5\n3 1 9\n1 3 9\n1 2 90\n";
    let report = on_trace("replay --rounds 5 --entries 2 --shards 2", lines);
    assert_eq!(report["delivered"], 5);
}

#[test]
fn a_pir_answer_is_timed_beside_plain_sealpir() {
    let report = bench("pir --cells 500 --queries 1");
    let [ours, theirs] = ["answer_ms", "baseline_ms"].map(|name| sum(&report, &[name]));
    assert_ratio(&report, "speedup", theirs, ours);
    assert_eq!(sum(&report, &["query_bytes", "reply_bytes"]), 102_432.0);
}

#[test]
#[cfg(target_os = "linux")]
fn real_clients_talk_through_a_pir_server() {
    let report = bench("pir-load --people 2 --round 500ms --rounds 10 --broadcast-accounts 0");
    assert_eq!(report["retrieval"], "lattice");
    sum(
        &report,
        &[
            "median_delivery_seconds",
            "bytes_per_day",
            "server_ms_per_request",
        ],
    );
}

#[test]
fn a_relay_carries_pings_and_files_and_outlasts_a_departure() {
    let relay = bench("relay --members 3 --guards 2 --pings 3 --download-bytes 200000");
    let [rtt, network] = ["rtt_ms", "network_ms"].map(|name| sum(&relay, &[name]));
    assert_ratio(&relay, "ratio", rtt, network);
    sum(&relay, &["mbit_per_second", "longest_pause_ms"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_to_two_drop_servers_is_timed_beside_aes_and_read_back() {
    let report = bench("drop --mailboxes 320 --bytes 1024 --seconds 1");
    sum(&report, &["cpu_vs_aes", "write_ms", "read_back"]);
    assert_eq!(sum(&report, &["client_bytes"]), 1410.0);
}
