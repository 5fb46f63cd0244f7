//! `GetCollateral`, and the fetching and caching behind it.

use std::{fs, time::Instant};

use serde_json::Value;

use super::*;

pub(crate) fn served(response: &GetCollateralResponse) -> Collateral {
    Collateral::from_json(&response.collateral).unwrap()
}

async fn refreshing(pcs: &StandIn) -> Attestor {
    Attestor::using(pcs, |source| {
        (source.refresh, source.cool_down) = (SOON, SOON)
    })
    .await
}

#[tokio::test]
async fn a_pccs_is_asked_for_the_four_documented_resources() {
    let published = collateral(|_| ());
    let pcs = StandIn::start(Dialect::Pccs, vec![published.clone()]).await;
    let attestor = Attestor::using(&pcs, |source| {
        source.url = pcs.url("/sgx/certification/v4/")
    })
    .await;
    assert_eq!(served(&attestor.collateral().await.unwrap()), published);
    let expected = [
        "tcb?fmspc=53494D534758&tcbEvaluationDataNumber=21",
        "qe/identity?tcbEvaluationDataNumber=21",
        "pckcrl?ca=platform&encoding=der",
        "rootcacrl",
    ];
    assert_eq!(
        *pcs.requests.borrow(),
        expected.map(|resource| format!("/sgx/certification/v4/{resource}"))
    );
}

#[tokio::test]
async fn intels_own_service_needs_the_root_crl_from_elsewhere() {
    let published = collateral(|_| ());
    let pcs = StandIn::start(Dialect::Intel, vec![published.clone()]).await;
    // Unlike Intel's root, the test root names no address for its CRL.
    let unaided = Attestor::using(&pcs, |_| ()).await;
    assert_error(
        unaided.collateral().await,
        Code::Unavailable,
        "PINGPONG_ATTESTOR_ROOT_CRL_URL",
    );

    let attestor = Attestor::using(&pcs, |source| {
        source.root_crl_url = Some(pcs.url("/root.der"));
        source.evaluation = Evaluation::Standard;
    });
    assert_eq!(
        served(&attestor.await.collateral().await.unwrap()),
        published
    );
    assert!(
        pcs.requests
            .borrow()
            .iter()
            .any(|request| request.ends_with("&update=standard"))
    );
}

#[real_cases::needs_real_quotes]
#[tokio::test]
async fn collateral_that_intel_signed_passes_through_byte_for_byte() {
    let read = |path: &Value| fs::read(path.as_str().unwrap()).unwrap();
    let mut cases = real_cases::real_cases();
    cases.retain(|case| case["expected"]["verifies"] == true);
    for case in cases {
        let published = Collateral::from_json(&read(&case["collateral"])).unwrap();
        let pcs = StandIn::start(Dialect::Intel, vec![published.clone()]).await;
        let attestor = Attestor::using(&pcs, |source| {
            source.platform = PlatformKind::Sgx;
            source.evaluation = Evaluation::Early;
            // Without this it would follow the real root to Intel's address.
            source.root_crl_url = Some(pcs.url("/root.der"));
        })
        .await;
        attestor.set_time(case["at_unix"].as_u64().unwrap());
        assert_eq!(
            served(&attestor.collateral_for(read(&case["quote"])).await.unwrap()),
            published
        );
    }
}

#[tokio::test]
async fn without_a_source_the_error_names_the_variable() {
    let result = Attestor::start(None).await.collateral().await;
    assert_error(
        result,
        Code::FailedPrecondition,
        "PINGPONG_ATTESTOR_PCS_URL",
    );
}

#[tokio::test]
async fn many_nodes_starting_at_once_cause_one_fetch() {
    let pcs = pccs().await;
    let attestor = Attestor::using(&pcs, |_| ()).await;
    let mut calls = tokio::task::JoinSet::new();
    for attestor in vec![attestor; 20] {
        calls.spawn(async move { attestor.collateral().await.unwrap() });
    }
    assert_eq!((calls.join_all().await.len(), pcs.fetches()), (20, 1));
}

#[tokio::test]
async fn server_errors_and_silence_are_retried() {
    let pcs = pccs().await;
    pcs.fail_next(&[Fault::Status(500), Fault::Hang, Fault::Status(503)]);
    let attestor = Attestor::using(&pcs, |source| source.timeout = Duration::from_secs(2)).await;
    assert_eq!(attestor.collateral().await.unwrap().refresh_error, "");
    assert_eq!(pcs.fetches(), 4);
}

#[tokio::test]
async fn a_failure_names_its_cause_and_callers_cannot_hammer_the_service() {
    for (fault, text, tries) in [
        (
            Fault::Status(400),
            "HTTP 400; check PINGPONG_ATTESTOR_PCS_URL",
            1,
        ),
        (Fault::Status(401), "wants credentials", 1),
        (Fault::Status(404), "does not know this processor", 1),
        (Fault::Status(410), "retired", 1),
        (Fault::Status(461), "does not know this processor", 1),
        (Fault::Status(429), "failed 4 times: HTTP 429", 4),
        (Fault::Status(502), "failed 4 times: HTTP 502", 4),
        (Fault::Body(10), "not TCB info", 1),
        (Fault::Body(1 << 20), "length limit", 4),
    ] {
        let pcs = pccs().await;
        pcs.fail_always(Some(fault));
        let attestor = Attestor::using(&pcs, |_| ()).await;
        for _ in 0..3 {
            assert_error(attestor.collateral().await, Code::Unavailable, text);
        }
        assert_eq!(pcs.fetches(), tries, "{text}");
    }
}

#[tokio::test]
async fn a_short_retry_after_is_waited_out() {
    let pcs = pccs().await;
    pcs.fail_next(&[Fault::RetryAfter("1")]);
    let attestor = Attestor::using(&pcs, |_| ()).await;
    let start = Instant::now();
    attestor.collateral().await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_long_retry_after_silences_every_request_without_holding_up_callers() {
    for wait in [
        "600",
        "Fri, 31 Dec 9999 23:59:59 GMT",
        "18446744073709551615",
    ] {
        let pcs = pccs().await;
        pcs.fail_next(&[Fault::RetryAfter(wait)]);
        let attestor = Attestor::using(&pcs, |_| ()).await;
        for family in [platform(|_| ()), platform(|p| p.fmspc = [1; 6])] {
            assert_error(
                attestor.collateral_for(quote(&family)).await,
                Code::Unavailable,
                "left alone",
            );
        }
        assert_eq!(pcs.fetches(), 1);
    }
}

#[tokio::test]
async fn an_outage_leaves_the_last_good_copy_with_its_age_until_the_service_is_back() {
    let mut pcs = pccs().await;
    let attestor = refreshing(&pcs).await;
    let good = attestor.collateral().await.unwrap();
    assert_eq!((good.age_seconds, good.expires_at), (0, NOW + 30 * DAY));

    pcs.fail_always(Some(Fault::Status(404)));
    pcs.refreshed().await;
    attestor.set_time(NOW + 40 * DAY);
    let stale = attestor.collateral().await.unwrap();
    assert_eq!(
        (served(&stale), stale.age_seconds),
        (served(&good), 40 * DAY)
    );
    assert!(stale.refresh_error.contains("HTTP 404"));
    let age = format!(
        "collateral_age_seconds{{fmspc=\"53494D534758\",ca=\"platform\"}} {}\n",
        40 * DAY
    );
    assert!(attestor.scrape().await.contains(&age));
    let expiry = format!(
        "pingpong_attestor_collateral_expiry_timestamp_seconds{{fmspc=\"53494D534758\",ca=\"platform\"}} {}\n",
        NOW + 30 * DAY
    );
    assert!(attestor.scrape().await.contains(&expiry));

    let fresh = collateral(|p| p.validity = Some(NOW + 39 * DAY..NOW + 69 * DAY));
    pcs.publish(fresh.clone());
    pcs.fail_always(None);
    pcs.refreshed().await;
    let back = attestor.collateral().await.unwrap();
    assert_eq!(
        (served(&back), back.age_seconds, back.refresh_error.as_str()),
        (fresh, 0, "")
    );
}

#[tokio::test]
async fn a_copy_that_expires_between_refreshes_is_fetched_again_on_demand() {
    let pcs = pccs().await;
    let attestor = Attestor::using(&pcs, |_| ()).await;
    attestor.collateral().await.unwrap();
    pcs.publish(collateral(|p| p.validity = Some(NOW..NOW + 60 * DAY)));
    assert_eq!(
        attestor.collateral().await.unwrap().expires_at,
        NOW + 30 * DAY
    );
    attestor.set_time(NOW + 30 * DAY);
    assert_eq!(
        attestor.collateral().await.unwrap().expires_at,
        NOW + 60 * DAY
    );
}

#[tokio::test]
async fn forged_expired_or_older_collateral_never_replaces_good() {
    let mut pcs = pccs().await;
    let attestor = refreshing(&pcs).await;
    let good = served(&attestor.collateral().await.unwrap());
    let older = collateral(|p| p.validity = Some(NOW - 2 * DAY..NOW + DAY));
    let lapsed = collateral(|p| p.validity = Some(NOW - 2 * DAY..NOW));
    let old_evaluation = collateral(|p| p.evaluation_number = 10);
    // One part changes at a time, so a fetch that straddles the change is still all good or bad.
    for (bad, text) in [
        (
            Collateral {
                tcb_info: good.tcb_info.replace("OutOfDate\"", "UpToDate\""),
                ..good.clone()
            },
            "wrong signature",
        ),
        (
            Collateral {
                pck_crl: lapsed.pck_crl,
                ..good.clone()
            },
            "PCK CRL expired",
        ),
        (
            Collateral {
                pck_crl: older.pck_crl,
                ..good.clone()
            },
            "older collateral",
        ),
        (
            Collateral {
                tcb_info: old_evaluation.tcb_info,
                tcb_info_signature: old_evaluation.tcb_info_signature,
                ..good.clone()
            },
            "older collateral",
        ),
    ] {
        pcs.publish(bad);
        pcs.refreshed().await;
        let response = attestor.collateral().await.unwrap();
        assert_eq!(served(&response), good);
        assert!(
            response.refresh_error.contains(text),
            "{}",
            response.refresh_error
        );
    }
}

#[tokio::test]
async fn the_cache_drops_the_family_that_was_asked_for_least_recently() {
    let families = [0xa1, 0xa2, 0xa3].map(|byte| platform(|p| p.fmspc = [byte; 6]));
    let published = families
        .iter()
        .map(|family| family.collateral(NOW).unwrap().unwrap());
    let pcs = StandIn::start(Dialect::Pccs, published.collect()).await;
    let attestor = Attestor::using(&pcs, |source| source.capacity = 2).await;
    for (family, fetches) in [(0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (1, 4)] {
        attestor
            .collateral_for(quote(&families[family]))
            .await
            .unwrap();
        assert_eq!(pcs.fetches(), fetches);
    }
    assert_eq!(
        attestor
            .scrape()
            .await
            .matches("collateral_age_seconds{")
            .count(),
        2
    );
}
