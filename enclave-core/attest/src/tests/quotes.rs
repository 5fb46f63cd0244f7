//! Quotes under the test root, through the one verifier.

use super::*;
use crate::{Family, PckCa, PlatformKind, Quote, TcbStatus};

fn judge(
    change_platform: impl FnOnce(&mut SimulatedPlatform),
    change_policy: impl FnOnce(&mut Policy),
) -> Verdict {
    let platform = platform(change_platform);
    let quote = platform.quote(&[7; 64]).unwrap();
    verifier(change_policy).judge_quote(&quote, &collateral(&platform), NOW)
}

fn genuine() -> (Vec<u8>, Collateral) {
    let platform = SimulatedPlatform::default();
    (platform.quote(&[7; 64]).unwrap(), collateral(&platform))
}

#[track_caller]
fn assert_verified_but_refused(verdict: Verdict, expected: Reason) {
    assert_eq!(
        (verdict.verified(), reason(&verdict)),
        (true, Some(expected)),
        "{verdict:?}"
    );
}

#[track_caller]
fn assert_not_verified(verdict: Verdict, expected: Reason) {
    assert_eq!(
        (verdict.verified(), reason(&verdict)),
        (false, Some(expected)),
        "{verdict:?}"
    );
}

#[test]
fn a_patched_ice_lake_is_admitted_by_default() {
    let verdict = judge(
        |p| p.extra_advisories = vec!["INTEL-SA-00657".into()],
        |_| (),
    );
    assert_eq!(verdict.outcome, Ok(()));
    assert_eq!(verdict.report.unwrap().report_data, [7; 64]);
    let tcb = verdict.tcb.unwrap();
    assert_eq!(tcb.status, TcbStatus::SWHardeningNeeded);
    assert_eq!(tcb.advisories, ["INTEL-SA-00615", "INTEL-SA-00657"]);
}

#[test]
fn a_policy_that_pins_everything_admits_the_enclave_that_it_describes() {
    let own = SimulatedPlatform::default();
    let verdict = judge(
        |_| (),
        |policy| {
            policy.mr_enclaves = Some(vec![[1; 32].into(), own.mr_enclave]);
            policy.platform_ids = Some(vec![own.platform_id]);
            policy.min_evaluation_number = Some(own.evaluation_number);
            policy.accepted_tcb_statuses = Some(vec![TcbStatus::SWHardeningNeeded]);
            policy.accepted_advisories = Some(vec!["intel-sa-00615".into()]);
        },
    );
    assert_eq!(verdict.outcome, Ok(()));
}

#[test]
fn a_wrong_signer_is_refused() {
    assert_verified_but_refused(
        judge(|p| p.mr_signer = [1; 32].into(), |_| ()),
        Reason::WrongSigner,
    );
}

#[test]
fn a_wrong_measurement_is_refused() {
    let verdict = judge(|_| (), |p| p.mr_enclaves = Some(vec![[1; 32].into()]));
    assert_verified_but_refused(verdict, Reason::WrongMeasurement);
}

#[test]
fn another_product_of_the_signer_is_refused() {
    assert_verified_but_refused(judge(|p| p.product_id = 2, |_| ()), Reason::WrongProduct);
}

#[test]
fn an_old_security_version_is_refused_and_a_newer_one_admitted() {
    assert_verified_but_refused(
        judge(|p| p.svn = 255, |p| p.min_svn = Some(256)),
        Reason::OldSvn,
    );
    assert!(judge(|p| p.svn = 256, |p| p.min_svn = Some(2)).admitted());
}

#[test]
fn a_debug_enclave_is_refused() {
    assert_not_verified(judge(|p| p.debug = true, |_| ()), Reason::DebugEnclave);
}

#[test]
fn a_revoked_certificate_is_refused() {
    assert_not_verified(judge(|p| p.revoked = true, |_| ()), Reason::Revoked);
}

#[test]
fn revoking_one_processor_leaves_the_others_admitted() {
    let other = platform(|p| (p.revoked, p.platform_id) = (true, [9; 16].into()));
    let verdict = verifier(|_| ()).judge_quote(&genuine().0, &collateral(&other), NOW);
    assert_eq!(verdict.outcome, Ok(()));
}

#[test]
fn a_revoked_patch_level_is_refused_even_if_the_policy_lists_it() {
    let verdict = judge(
        |p| p.tcb_status = Some(TcbStatus::Revoked),
        |p| p.accepted_tcb_statuses = Some(vec![TcbStatus::Revoked]),
    );
    assert_not_verified(verdict, Reason::Revoked);
}

#[test]
fn a_patch_level_below_all_that_are_listed_is_refused() {
    assert_not_verified(judge(|p| p.tcb_status = None, |_| ()), Reason::UnknownTcb);
}

#[test]
fn out_of_date_and_misconfigured_processors_are_refused_by_default() {
    use TcbStatus::*;
    for status in [
        OutOfDate,
        OutOfDateConfigurationNeeded,
        ConfigurationNeeded,
        ConfigurationAndSWHardeningNeeded,
    ] {
        let verdict = judge(|p| p.tcb_status = Some(status), |_| ());
        assert_eq!(verdict.tcb.as_ref().unwrap().status, status);
        assert_verified_but_refused(verdict, Reason::TcbStatus);
    }
    assert!(judge(|p| p.tcb_status = Some(UpToDate), |_| ()).admitted());
}

#[test]
fn accepting_a_status_does_not_accept_its_advisories() {
    let verdict = judge(
        |p| p.tcb_status = Some(TcbStatus::OutOfDate),
        |p| p.accepted_tcb_statuses = Some(vec![TcbStatus::OutOfDate]),
    );
    let message = verdict.outcome.clone().unwrap_err().to_string();
    assert!(
        message.contains("01153") && !message.contains("00615"),
        "{message}"
    );
    assert_verified_but_refused(verdict, Reason::Advisory);
}

#[test]
fn an_old_evaluation_is_refused() {
    let verdict = judge(
        |p| p.evaluation_number = 10,
        |p| p.min_evaluation_number = Some(11),
    );
    assert_verified_but_refused(verdict, Reason::OldEvaluation);
}

#[test]
fn a_processor_off_the_list_is_refused() {
    let verdict = judge(|_| (), |p| p.platform_ids = Some(vec![[9; 16].into()]));
    assert_verified_but_refused(verdict, Reason::UnknownPlatformId);
}

#[test]
fn an_empty_list_admits_nothing() {
    for (field, expected) in [
        ("mrEnclaves", Reason::WrongMeasurement),
        ("acceptedTcbStatuses", Reason::TcbStatus),
        ("acceptedAdvisories", Reason::Advisory),
        ("platformIds", Reason::UnknownPlatformId),
    ] {
        let json = format!(r#"{{"platform": "Simulated", "{field}": []}}"#);
        let policy = Policy::from_json(json.as_bytes()).unwrap();
        assert_verified_but_refused(judge(|_| (), |p| *p = policy), expected);
    }
}

#[test]
fn collateral_counts_only_between_its_dates() {
    let dated = |validity| judge(|p| p.validity = Some(validity), |_| ());
    assert_not_verified(dated(NOW - 9..NOW), Reason::CollateralExpired);
    assert_not_verified(dated(NOW + 1..NOW + 9), Reason::CollateralNotYetValid);
    assert_eq!(dated(NOW..NOW + 1).outcome, Ok(()));
}

#[test]
fn simulated_collateral_is_valid_whenever_it_is_issued_and_for_years() {
    let (quote, _) = genuine();
    for now in [0, NOW, 4_000_000_000] {
        let collateral = SimulatedPlatform::default()
            .collateral(now)
            .unwrap()
            .unwrap();
        for at in [now, now + 5 * 365 * 86_400] {
            assert_eq!(
                verifier(|_| ())
                    .judge_quote(&quote, &collateral, at)
                    .outcome,
                Ok(())
            );
        }
        assert_not_verified(
            verifier(|_| ()).judge_quote(&quote, &collateral, u64::MAX),
            Reason::CollateralExpired,
        );
    }
}

#[test]
fn a_simulated_quote_is_refused_by_an_sgx_policy() {
    assert_not_verified(
        judge(|_| (), |p| p.platform = PlatformKind::Sgx),
        Reason::WrongPlatform,
    );
}

#[test]
fn a_changed_measurement_breaks_the_signature() {
    let (mut quote, collateral) = genuine();
    quote[112] ^= 1;
    assert_not_verified(
        verifier(|_| ()).judge_quote(&quote, &collateral, NOW),
        Reason::BadSignature,
    );
}

#[test]
fn no_byte_of_a_quote_can_change() {
    let (quote, collateral) = genuine();
    let verifier = verifier(|_| ());
    for index in 0..quote.len() {
        let mut changed = quote.clone();
        changed[index] ^= 1;
        assert!(
            !verifier.judge_quote(&changed, &collateral, NOW).verified(),
            "byte {index}"
        );
    }
}

#[test]
fn truncated_and_oversized_quotes_are_malformed() {
    let (quote, collateral) = genuine();
    let verifier = verifier(|_| ());
    let padded = [&quote[..], &vec![0; 1 << 20]].concat();
    let lengths = (0..quote.len()).chain([Quote::MAX_PADDED_BYTES + 1]);
    for length in lengths {
        assert_not_verified(
            verifier.judge_quote(&padded[..length], &collateral, NOW),
            Reason::Malformed,
        );
    }
    for length_field in [432..436, 1012..1014, 1048..1052] {
        let mut lying = quote.clone();
        lying[length_field].fill(0xff);
        assert_not_verified(
            verifier.judge_quote(&lying, &collateral, NOW),
            Reason::Malformed,
        );
    }
}

#[test]
fn a_quote_may_be_followed_by_zeros_and_by_nothing_else() {
    let (quote, collateral) = genuine();
    let judge = |bytes: &[u8]| verifier(|_| ()).judge_quote(bytes, &collateral, NOW);
    for length in [quote.len() + 1, Quote::MAX_BYTES, Quote::MAX_PADDED_BYTES] {
        let mut buffer = quote.clone();
        buffer.resize(length, 0);
        assert_eq!(judge(&buffer).outcome, Ok(()), "{length}");
        buffer[length - 1] = 1;
        assert_not_verified(judge(&buffer), Reason::Malformed);
    }
}

#[test]
fn a_changed_patch_level_of_the_quoting_enclave_is_a_forgery_and_not_an_old_processor() {
    let (quote, collateral) = genuine();
    let mut parsed = dcap_qvl::quote::Quote::parse(&quote).unwrap();
    let dcap_qvl::quote::AuthData::V3(proof) = &mut parsed.auth_data else {
        unreachable!()
    };
    proof.qe_report[258] = 0;
    let changed = scale::Encode::encode(&parsed);
    assert_not_verified(
        verifier(|_| ()).judge_quote(&changed, &collateral, NOW),
        Reason::BadSignature,
    );
}

#[test]
fn a_quote_of_a_later_version_is_named_as_such() {
    let (mut quote, collateral) = genuine();
    quote[0] = 4;
    assert_not_verified(
        verifier(|_| ()).judge_quote(&quote, &collateral, NOW),
        Reason::UnsupportedVersion,
    );
}

#[test]
fn changed_collateral_is_refused_with_or_without_a_quote() {
    let (quote, good) = genuine();
    let family = Quote::parse(&quote)
        .unwrap()
        .family(PlatformKind::Simulated)
        .unwrap();
    let changes: [fn(&mut Collateral); 8] = [
        |c| c.tcb_info = c.tcb_info.replace("SWHardeningNeeded", "UpToDate"),
        |c| c.qe_identity.push(' '),
        |c| c.tcb_info_signature.clear(),
        |c| *c.pck_crl.last_mut().unwrap() ^= 1,
        |c| *c.root_ca_crl.last_mut().unwrap() ^= 1,
        |c| c.pck_crl = c.root_ca_crl.clone(),
        |c| c.tcb_info_issuer_chain = c.pck_crl_issuer_chain.clone(),
        |c| c.qe_identity_issuer_chain.clear(),
    ];
    for change in changes {
        let mut changed = good.clone();
        change(&mut changed);
        assert_not_verified(
            verifier(|_| ()).judge_quote(&quote, &changed, NOW),
            Reason::BadCollateral,
        );
        assert!(changed.check(PlatformKind::Simulated, family, NOW).is_err());
    }
}

#[test]
fn collateral_checks_out_only_for_its_own_root_and_family() {
    let (quote, _) = genuine();
    let family = Quote::parse(&quote)
        .unwrap()
        .family(PlatformKind::Simulated)
        .unwrap();
    let revoking = collateral(&platform(|p| p.revoked = true));
    let check = |kind, family| {
        revoking
            .check(kind, family, NOW)
            .map(|summary| summary.evaluation_number)
            .ok()
    };
    assert_eq!(check(PlatformKind::Simulated, family), Some(21));
    assert_eq!(check(PlatformKind::Sgx, family), None);
    assert_eq!(
        check(
            PlatformKind::Simulated,
            Family {
                fmspc: [0; 6],
                ..family
            }
        ),
        None
    );
    assert_eq!(
        check(
            PlatformKind::Simulated,
            Family {
                ca: PckCa::Processor,
                ..family
            }
        ),
        None
    );
}
