//! `pingpong attest`, run as a user would.

#[path = "attest/policies.rs"]
mod policies;
#[path = "../../../enclave-core/attest/src/tests/real_cases.rs"]
mod real_cases;

use std::{fs, path::Path, process::Command};

use data_encoding::{BASE64, BASE64URL_NOPAD};
use pingpong_attest::{Platform, SimulatedPlatform, TcbStatus};
use serde_json::{Value, json};
use tempfile::TempDir;

const SIMULATED: &[&str] = &["--policy", "policy.json"];

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

fn command(directory: &Path, [quote, collateral]: [&str; 2], options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pingpong"));
    command.current_dir(directory).args(["attest", "verify"]);
    command.args(["--quote", quote, "--collateral", collateral]);
    command.args(options);
    command
}

fn verify(directory: &Path, files: [&str; 2], options: &[&str]) -> Run {
    run(&mut command(directory, files, options))
}

fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A quote, its collateral and a policy that trusts the test root.
struct Files(TempDir);

impl Files {
    fn of(platform: &SimulatedPlatform) -> Self {
        let files = Self(TempDir::new().unwrap());
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        files.write("quote.bin", platform.quote(&[0; 64]).unwrap());
        files.write(
            "collateral.json",
            platform.collateral(now).unwrap().unwrap().to_json(),
        );
        files.write("policy.json", r#"{"platform": "Simulated"}"#);
        files
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn verify(&self, options: &[&str]) -> Run {
        verify(self.0.path(), ["quote.bin", "collateral.json"], options)
    }

    /// Null if admitted.
    fn reason_code(&self, options: &[&str]) -> Value {
        let run = self.verify(&[options, &["--json"]].concat());
        let verdict: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(run.status, i32::from(verdict["admitted"] != true));
        verdict["reason_code"].clone()
    }
}

#[real_cases::needs_real_quotes]
#[test]
fn every_real_case_gets_its_verdict_and_exit_status() {
    for case in real_cases::real_cases() {
        let text = |field: &str| case[field].as_str().unwrap();
        let run = verify(
            Path::new("/"),
            [text("quote"), text("collateral")],
            &["--at", text("at"), "--json"],
        );
        let verdict: Value = serde_json::from_str(&run.stdout).unwrap();
        let (name, expected) = (text("name"), &case["expected"]);
        let admitted = expected["tcb_status"] == "SWHardeningNeeded";

        assert_eq!(verdict["verified"], expected["verifies"], "{name}");
        assert_eq!(verdict["admitted"], admitted, "{name}");
        assert_eq!(verdict["reason"].is_null(), admitted, "{name}");
        assert_eq!(run.status, i32::from(!admitted), "{name}");
        assert_eq!(verdict["tcb_status"], expected["tcb_status"], "{name}");
        assert_eq!(
            &verdict["advisories"],
            expected.get("advisories").unwrap_or(&json!([])),
            "{name}"
        );
        for (field, value) in case["report"].as_object().unwrap() {
            assert_eq!(&verdict[field], value, "{name}: {field}");
        }
    }
}

#[test]
fn a_simulated_quote_needs_a_policy_that_asks_for_it_and_is_labelled() {
    let files = Files::of(&SimulatedPlatform::default());
    assert_eq!(files.reason_code(&[]), "WrongPlatform");
    let run = files.verify(SIMULATED);
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert!(run.stdout.starts_with("Admitted") && run.stdout.contains("no privacy from the host"));
    assert!(
        run.stdout
            .contains(&SimulatedPlatform::default().mr_signer.to_string())
    );
}

#[test]
fn a_refusal_tells_a_person_the_cause_and_the_remedy() {
    let platform = SimulatedPlatform {
        tcb_status: Some(TcbStatus::OutOfDate),
        extra_advisories: vec!["\u{1b}[2J".into()],
        ..SimulatedPlatform::default()
    };
    let run = Files::of(&platform).verify(SIMULATED);
    assert_eq!(run.status, 1);
    assert!(
        run.stdout
            .starts_with("Genuine, but refused: TCB is OutOfDate"),
        "{}",
        run.stdout
    );
    assert!(
        run.stdout.contains("INTEL-SA-01153); patch the node") && !run.stdout.contains('\u{1b}')
    );
}

#[test]
fn a_refused_quote_fails_even_if_nobody_reads_the_verdict() {
    let files = Files::of(&SimulatedPlatform::default());
    for (options, expected) in [(&[][..], 1), (SIMULATED, 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command(files.0.path(), ["quote.bin", "collateral.json"], options);
        let status = command.stdout(writer).status().unwrap();
        assert_eq!(status.code(), Some(expected));
    }
}

#[test]
fn the_time_may_carry_an_offset() {
    let files = Files::of(&SimulatedPlatform {
        validity: Some(1_785_432_688..1_785_432_689),
        ..SimulatedPlatform::default()
    });
    let at = |time| files.reason_code(&[SIMULATED, &["--at", time]].concat());
    for time in [
        "2026-07-30T17:31:28Z",
        "2026-07-30t17:31:28.5z",
        "2026-07-30T23:01:28+05:30",
        "2026-07-30 09:31:28-08:00",
    ] {
        assert_eq!(at(time), Value::Null, "{time}");
    }
    assert_eq!(at("2026-07-30T17:31:29Z"), "CollateralExpired");
}

#[test]
fn a_time_that_is_not_rfc_3339_is_wrong_usage() {
    let files = Files::of(&SimulatedPlatform::default());
    for time in [
        "yesterday",
        "2026-07-30",
        "2026-07-30T17:31:28",
        "2026-13-01T00:00:00Z",
        "2026-07-30T17:31:28+é",
        "",
    ] {
        let run = files.verify(&["--at", time]);
        assert_eq!(run.status, 2, "{time}");
        assert!(
            run.stderr.contains("expected a time such as"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn damaged_quotes_and_collateral_get_a_verdict() {
    let quote = SimulatedPlatform::default().quote(&[0; 64]).unwrap();
    for (name, contents, expected) in [
        ("quote.bin", &[][..], "Malformed"),
        ("quote.bin", &quote[..1000], "Malformed"),
        (
            "quote.bin",
            hex::encode(&quote[..1000]).as_bytes(),
            "Malformed",
        ),
        ("quote.bin", &vec![3; 4 << 20], "Malformed"),
        ("collateral.json", b"{}", "BadCollateral"),
        ("collateral.json", &quote, "BadCollateral"),
    ] {
        let files = Files::of(&SimulatedPlatform::default());
        files.write(name, contents);
        assert_eq!(files.reason_code(SIMULATED), expected);
    }
}

fn utf16(text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn in_lines(text: &str, width: usize) -> String {
    let lines = text.as_bytes().chunks(width).map(String::from_utf8_lossy);
    lines.map(|line| format!("{line}\r\n")).collect()
}

#[test]
fn a_quote_verifies_as_other_tools_save_it() {
    let files = Files::of(&SimulatedPlatform::default());
    let quote = SimulatedPlatform::default().quote(&[0xfb; 64]).unwrap();
    let (hex, base64) = (hex::encode(&quote), BASE64.encode(&quote));
    let padded = [&quote[..], &[0; 16 << 10]].concat();
    let length = (quote.len() as u64).to_le_bytes();
    let forms: [Vec<u8>; 10] = [
        [&[1, 0, 0, 0, 2, 0, 0, 0], &length, &quote[..]].concat(),
        hex::encode(&padded).into(),
        padded,
        format!("0x{}\n", hex.to_uppercase()).into(),
        utf16(&in_lines(&hex, 60)),
        format!("\u{feff}{}", in_lines(&base64, 76)).into(),
        BASE64URL_NOPAD.encode(&quote).into(),
        json!(base64).to_string().into(),
        json!({"quote": BASE64URL_NOPAD.encode(&quote), "runtimeData": {}})
            .to_string()
            .into(),
        json!({"Type": 2, "QuoteHex": hex}).to_string().into(),
    ];
    for (index, form) in forms.iter().enumerate() {
        files.write("quote.bin", form);
        assert_eq!(files.reason_code(SIMULATED), Value::Null, "form {index}");
    }
}

#[test]
fn a_wrapping_that_is_not_read_is_named() {
    let files = Files::of(&SimulatedPlatform::default());
    let quote = SimulatedPlatform::default().quote(&[0; 64]).unwrap();
    let forms: [(Vec<u8>, &str); 7] = [
        ([&[3; 32], &quote[..]].concat(), "starts at byte 32"),
        ([&quote[..], b"claims"].concat(), "followed by other data"),
        (b"-----BEGIN CERTIFICATE-----\nMIIB\n".into(), "is PEM"),
        (br#"{"tcb_info": "{}"}"#.into(), "is JSON with no `quote`"),
        (b"eyJhbGciOiJSUzI1NiJ9.e30.c2ln".into(), "JSON Web Token"),
        (hex::encode(&quote)[1..].into(), "odd number of digits"),
        (
            b"00000000: 0300 0200  ....".into(),
            "neither plain hex nor base64",
        ),
    ];
    for (form, expected) in forms {
        files.write("quote.bin", form);
        let run = files.verify(SIMULATED);
        assert_eq!(run.status, 1);
        assert!(run.stdout.contains(expected), "{}", run.stdout);
    }
}

#[test]
fn a_policy_and_collateral_are_read_as_windows_saves_them() {
    let encodings: [fn(&str) -> Vec<u8>; 2] = [utf16, |text| format!("\u{feff}{text}").into()];
    for encode in encodings {
        let files = Files::of(&SimulatedPlatform::default());
        for name in ["policy.json", "collateral.json"] {
            let text = fs::read_to_string(files.0.path().join(name)).unwrap();
            files.write(name, encode(&text));
        }
        assert_eq!(files.reason_code(SIMULATED), Value::Null);
    }
}

#[test]
fn a_missing_file_or_a_bad_policy_is_an_error_that_names_it() {
    let files = Files::of(&SimulatedPlatform::default());
    files.write("typo.json", r#"{"mrsigner": "00"}"#);
    files.write("huge.json", vec![b' '; 2 << 20]);
    for (policy, expected) in [
        ("absent.json", "absent.json"),
        ("typo.json", "unknown field `mrsigner`"),
        ("huge.json", "over 1 MiB"),
    ] {
        let run = files.verify(&["--policy", policy, "--json"]);
        assert_eq!((run.status, run.stdout.as_str()), (1, ""));
        assert!(run.stderr.contains(expected), "{}", run.stderr);
    }
}
