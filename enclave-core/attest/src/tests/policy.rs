//! Policies as people write them.

use super::*;

fn error(json: &str) -> String {
    Policy::from_json(json.as_bytes()).unwrap_err().to_string()
}

#[test]
fn an_empty_object_is_the_default_policy_for_sgx_and_pins_nothing() {
    let policy = Policy::from_json(b"{}").unwrap();
    assert_eq!(policy, Policy::default());
    assert!(!policy.is_simulated() && !policy.pins_enclave());
    assert!(Policy::simulated().is_simulated() && Policy::simulated().pins_enclave());
}

#[test]
fn a_measurement_is_read_in_capitals_and_with_its_prefix() {
    let json = format!("{{\r\n\"mrSigner\": \"0X{}\"\r\n}}\r\n", "AB".repeat(32));
    assert_eq!(
        Policy::from_json(json.as_bytes()).unwrap().mr_signer,
        Some([0xab; 32].into())
    );
}

#[test]
fn every_field_survives_being_written_and_read() {
    let json = serde_json::json!({
        "version": 1,
        "platform": "Simulated",
        "mrSigner": "ab".repeat(32),
        "mrEnclaves": [],
        "productId": 1,
        "minSvn": 2,
        "acceptedTcbStatuses": ["UpToDate", "SWHardeningNeeded"],
        "acceptedAdvisories": ["INTEL-SA-00615"],
        "minEvaluationNumber": 21,
        "platformIds": ["cd".repeat(16)],
        "approvalKeys": ["ef".repeat(32)],
        "approval": "01".repeat(64),
    });
    let policy: Policy = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(serde_json::to_value(policy).unwrap(), json);
    let bare = serde_json::to_string(&Policy::default()).unwrap();
    assert_eq!(bare, r#"{"version":1,"platform":"SGX"}"#);
}

#[test]
fn a_null_measurement_is_read_only_if_the_other_one_pins_the_enclave() {
    for json in [
        r#"{"mrSigner": null}"#,
        r#"{"mrEnclaves": null}"#,
        r#"{"mrSigner": null, "mrEnclaves": null, "productId": 1}"#,
    ] {
        assert!(error(json).contains("is null, which would admit"), "{json}");
    }
    let hash = "ab".repeat(32);
    for json in [
        serde_json::json!({"mrSigner": null, "mrEnclaves": [hash]}),
        serde_json::json!({"mrSigner": hash, "mrEnclaves": null, "platformIds": null}),
    ] {
        let policy = Policy::from_json(json.to_string().as_bytes()).unwrap();
        assert!(policy.pins_enclave());
    }
}

#[test]
fn an_error_names_the_field() {
    for (json, expected) in [
        (r#"{"mrsigner": "00"}"#, "unknown field `mrsigner`"),
        (r#"{"mrSigner": ""}"#, "mrSigner: expected 64 hex digits"),
        (r#"{"mrEnclaves": "00"}"#, "mrEnclaves"),
        (r#"{"minSvn": 65536}"#, "minSvn"),
        (r#"{"minSvn": 2, "minSvn": 1}"#, "duplicate field `minSvn`"),
        (r#"{"platform": "TDX"}"#, "platform"),
        (
            r#"{"acceptedTcbStatuses": ["Fine"]}"#,
            "acceptedTcbStatuses",
        ),
        (r#"{"acceptedTcbStatuses": ["Revoked"]}"#, "never accepted"),
        ("[]", "a policy object"),
        ("", "not valid JSON"),
    ] {
        assert!(error(json).contains(expected), "{json}: {}", error(json));
    }
}

#[test]
fn a_newer_version_is_refused_before_its_new_fields_are() {
    assert!(error(r#"{"future": true, "version": 2}"#).contains("has version 2"));
}

#[test]
fn an_error_carries_no_terminal_escape_from_the_file() {
    assert!(error(r#"{"\u001b[2J": 1}"#).contains("`?[2J`"));
}
