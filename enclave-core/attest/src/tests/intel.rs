//! Quotes from real processors, through the one verifier.

use std::fs;

use serde_json::{Value, json};

use super::{
    real_cases::{needs_real_quotes, real_cases},
    *,
};
use crate::{PlatformKind, Quote, root_crl_url};

struct Case {
    name: String,
    quote: Vec<u8>,
    collateral: Collateral,
    at: u64,
    listed: Value,
}

fn cases() -> Vec<Case> {
    let read = |path: &Value| fs::read(path.as_str().unwrap()).unwrap();
    let case = |listed: Value| Case {
        name: listed["name"].to_string(),
        quote: read(&listed["quote"]),
        collateral: Collateral::from_json(&read(&listed["collateral"])).unwrap(),
        at: listed["at_unix"].as_u64().unwrap(),
        listed,
    };
    real_cases().into_iter().map(case).collect()
}

fn verifying_cases() -> impl Iterator<Item = Case> {
    cases()
        .into_iter()
        .filter(|case| case.listed["expected"]["verifies"] == true)
}

#[needs_real_quotes]
#[test]
fn every_real_case_gets_its_verdict() {
    for case in cases() {
        let verdict =
            Verifier::new(Policy::default()).judge_quote(&case.quote, &case.collateral, case.at);
        let (name, expected) = (&case.name, &case.listed["expected"]);
        assert_eq!(
            verdict.verified(),
            expected["verifies"],
            "{name}: {verdict:?}"
        );

        let padded = [&case.quote[..], &[0; 16 << 10]].concat();
        let verifier = Verifier::new(Policy::default());
        assert_eq!(
            verifier.judge_quote(&padded, &case.collateral, case.at),
            verdict
        );

        let report = verdict.report.as_ref().unwrap();
        let stated = json!({
            "mrenclave": report.mr_enclave,
            "mrsigner": report.mr_signer,
            "isv_prod_id": report.product_id,
            "isv_svn": report.svn,
            "debug": report.debug,
            "report_data": hex::encode(report.report_data),
        });
        assert_eq!(stated, case.listed["report"], "{name}");

        let expected_reason = match &verdict.tcb {
            Some(tcb) => {
                assert_eq!(json!(tcb.status), expected["tcb_status"], "{name}");
                assert_eq!(json!(tcb.advisories), expected["advisories"], "{name}");
                (expected["tcb_status"] != "SWHardeningNeeded").then_some(Reason::TcbStatus)
            }
            None if report.debug => Some(Reason::DebugEnclave),
            None => Some(Reason::CollateralExpired),
        };
        assert_eq!(reason(&verdict), expected_reason, "{name}");
    }
}

#[needs_real_quotes]
#[test]
fn real_collateral_checks_out_alone_and_fits_a_handshake_twice() {
    for case in verifying_cases() {
        let family = Quote::parse(&case.quote)
            .unwrap()
            .family(PlatformKind::Sgx)
            .unwrap();
        case.collateral
            .check(PlatformKind::Sgx, family, case.at)
            .unwrap();
        assert!(
            2 * (case.quote.len() + case.collateral.encode().len()) < crate::Evidence::MAX_BYTES
        );
        let url = root_crl_url(&case.collateral.pck_crl_issuer_chain, PlatformKind::Sgx).unwrap();
        assert!(
            url.starts_with("https://") && url.ends_with("/IntelSGXRootCA.der"),
            "{url}"
        );
    }
}

#[needs_real_quotes]
#[test]
fn a_real_quote_is_refused_under_the_test_root_and_with_its_collateral() {
    for case in verifying_cases() {
        let verdict = verifier(|_| ()).judge_quote(&case.quote, &case.collateral, case.at);
        assert_eq!(reason(&verdict), Some(Reason::WrongPlatform));
        let simulated = SimulatedPlatform::default()
            .collateral(case.at)
            .unwrap()
            .unwrap();
        let verdict =
            Verifier::new(Policy::default()).judge_quote(&case.quote, &simulated, case.at);
        assert_eq!(reason(&verdict), Some(Reason::BadCollateral));
    }
}

#[needs_real_quotes]
#[test]
fn intels_root_pasted_onto_a_simulated_chain_convinces_nobody() {
    for case in verifying_cases().take(1) {
        let last_certificate =
            |bytes: &[u8]| bytes.windows(10).rposition(|w| w == b"-----BEGIN").unwrap();
        let mut quote = SimulatedPlatform::default().quote(&[0; 64]).unwrap();
        quote.truncate(last_certificate(&quote));
        quote.extend(&case.quote[last_certificate(&case.quote)..]);
        for field in [432, 1048] {
            let rest = u32::try_from(quote.len() - field - 4).unwrap();
            quote[field..field + 4].copy_from_slice(&rest.to_le_bytes());
        }
        let verdict =
            Verifier::new(Policy::default()).judge_quote(&quote, &case.collateral, case.at);
        assert_eq!(reason(&verdict), Some(Reason::BadSignature));
    }
}
