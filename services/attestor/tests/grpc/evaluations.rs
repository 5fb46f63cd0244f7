//! A new TCB evaluation warns, with a deadline, before it refuses anybody.

use super::{collateral::served, *};

const LABELS: &str = r#"{fmspc="53494D534758",ca="platform"}"#;

/// Collateral of this evaluation. From 22 on it finds a flaw in the simulated processor.
fn evaluation(number: u32) -> Collateral {
    collateral(|p| {
        p.evaluation_number = number;
        p.extra_advisories = Vec::from_iter((number >= 22).then(|| "INTEL-SA-09999".into()));
    })
}

async fn watching(pcs: &StandIn, dialect: Dialect, wanted: Evaluation) -> Attestor {
    Attestor::using(pcs, |source| {
        (source.refresh, source.cool_down, source.evaluation) = (SOON, SOON, wanted);
        source.root_crl_url = (dialect == Dialect::Intel).then(|| pcs.url("/root.der"));
    })
    .await
}

impl Attestor {
    async fn metric(&self, name: &str) -> Option<u64> {
        let (page, name) = (self.scrape().await, format!("pingpong_attestor_{name} "));
        (page.lines()).find_map(|line| line.strip_prefix(&name)?.parse().ok())
    }

    async fn deadline(&self) -> Option<u64> {
        let name = format!("evaluation_deadline_timestamp_seconds{LABELS}");
        self.metric(&name).await
    }

    /// Empty if the node is admitted.
    async fn refusal(&self) -> String {
        let request = request(&platform(|_| ()), NOW);
        self.verify(request).await.unwrap().reason
    }
}

#[tokio::test]
async fn a_newer_evaluation_only_warns_and_its_deadline_is_a_year_after_its_publication() {
    let mut pcs = StandIn::start(Dialect::Intel, vec![evaluation(20)]).await;
    pcs.publish_early(21, NOW - 300 * DAY, evaluation(21));
    let attestor = watching(&pcs, Dialect::Intel, Evaluation::default()).await;
    let refusals = async || attestor.metric("newest_evaluation_refusals_total").await;
    assert_eq!(attestor.refusal().await, "");
    pcs.refreshed().await;
    assert_eq!(
        (attestor.deadline().await, refusals().await),
        (None, Some(0))
    );

    pcs.publish_early(22, NOW - 100 * DAY, evaluation(22));
    pcs.publish_early(23, NOW - DAY, evaluation(23));
    pcs.refreshed().await;
    assert_eq!(attestor.refusal().await, "");
    assert_eq!(
        (attestor.deadline().await, refusals().await),
        (Some(NOW + 265 * DAY), Some(1))
    );
    let newest = format!("newest_evaluation_number{LABELS}");
    assert_eq!(attestor.metric(&newest).await, Some(23));

    let raised = watching(&pcs, Dialect::Intel, Evaluation::Number(22)).await;
    assert_eq!(raised.refusal().await, "Advisory");
}

#[tokio::test]
async fn a_pccs_that_ignores_the_number_never_gets_an_older_evaluation_through() {
    let mut pcs = StandIn::start(Dialect::Pccs, vec![evaluation(20)]).await;
    let attestor = watching(&pcs, Dialect::Pccs, Evaluation::default()).await;
    let text = "of TCB evaluation 20, and 21 is wanted";
    assert_error(attestor.collateral().await, Code::Unavailable, text);

    let early = evaluation(21);
    pcs.publish_early(21, NOW, early.clone());
    pcs.refreshed().await;
    assert_eq!(
        served(&attestor.collateral().await.unwrap()).tcb_info,
        early.tcb_info
    );
}

#[tokio::test]
async fn an_evaluation_that_is_no_longer_served_is_kept_until_its_deadline() {
    for dialect in [Dialect::Intel, Dialect::Pccs] {
        let mut pcs = StandIn::start(dialect, vec![evaluation(21)]).await;
        let attestor = watching(&pcs, dialect, Evaluation::default()).await;
        assert_eq!(attestor.refusal().await, "");

        pcs.publish(evaluation(22));
        pcs.refreshed().await;
        assert_eq!(attestor.deadline().await, Some(NOW + 29 * DAY));
        attestor.set_time(NOW + 29 * DAY - 1);
        pcs.refreshed().await;
        assert_eq!(attestor.refusal().await, "");

        attestor.set_time(NOW + 29 * DAY);
        pcs.refreshed().await;
        assert_eq!(attestor.refusal().await, "Advisory");
        assert_eq!(attestor.deadline().await, None);
    }
}

#[tokio::test]
async fn a_revocation_does_not_wait_for_the_deadline() {
    let mut pcs = pccs().await;
    let attestor = watching(&pcs, Dialect::Pccs, Evaluation::default()).await;
    assert_eq!(attestor.refusal().await, "");
    pcs.publish(collateral(|p| {
        (p.evaluation_number, p.revoked) = (22, true)
    }));
    pcs.refreshed().await;
    assert_eq!(attestor.refusal().await, "Revoked");
    let in_use = format!("collateral_evaluation_number{LABELS}");
    assert_eq!(attestor.metric(&in_use).await, Some(21));
}
