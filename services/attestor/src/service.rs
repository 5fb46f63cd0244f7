//! `pingpong.v1.Attestor`.

use std::{ops::RangeInclusive, sync::Arc};

use pingpong_attest::{
    Challenge, Collateral, Evidence, PlatformId, Policy, Quote, Verdict, Verifier, rfc3339,
};
use pingpong_proto::v1::{
    GetCollateralRequest, GetCollateralResponse, VerifyRequest, VerifyResponse,
    attestor_server::Attestor,
};
use tonic::{Request, Response, Status};

use crate::{Clock, cache::Cache, evaluation::Upcoming, metrics::Metrics};

const NONCE_BYTES: RangeInclusive<usize> = 16..=64;

pub(crate) struct Service {
    pub(crate) cache: Option<Arc<Cache>>,
    pub(crate) clock: Clock,
    pub(crate) metrics: Metrics,
}

#[tonic::async_trait]
impl Attestor for Service {
    async fn verify(
        &self,
        request: Request<VerifyRequest>,
    ) -> Result<Response<VerifyResponse>, Status> {
        let request = request.into_inner();
        let policy = Policy::from_json(request.policy.as_bytes()).map_err(invalid)?;
        let challenge = challenge(&request)?;
        let verdict = match Evidence::parse(&request.evidence) {
            Ok(mut evidence) => {
                let upcoming = self.choose_collateral(&policy, &mut evidence).await?;
                let verifier = Verifier::new(policy);
                let verdict = verifier.judge_gate(&evidence, challenge, (self.clock)());
                if let (Some((upcoming, deadline)), Ok(()), Some(tcb)) =
                    (upcoming, &verdict.outcome, &verdict.tcb)
                {
                    let later = verifier.judge_quote(
                        evidence.quote,
                        &upcoming.collateral,
                        upcoming.fetched_at,
                    );
                    self.warn_if_refused(&later, tcb.platform_id, deadline);
                }
                verdict
            }
            Err(refusal) => refusal.into(),
        };
        let response = describe(verdict);
        let outcome = if response.admitted {
            "Admitted"
        } else {
            &response.reason
        };
        self.metrics.count_verdict(outcome);
        tracing::info!(role = %challenge.role, verdict = outcome, mr_enclave = response.mr_enclave, "{}", response.message);
        Ok(Response::new(response))
    }

    async fn get_collateral(
        &self,
        request: Request<GetCollateralRequest>,
    ) -> Result<Response<GetCollateralResponse>, Status> {
        let cache = self.cache.as_ref().ok_or_else(|| {
            Status::failed_precondition(
                "the attestor has no source of collateral; set PINGPONG_ATTESTOR_PCS_URL",
            )
        })?;
        // Only a certified processor's family is fetched, so strangers cannot flush the cache.
        let quote = Quote::parse(&request.get_ref().quote).map_err(invalid)?;
        let state = cache
            .get(quote.family(cache.platform()).map_err(invalid)?)
            .await;
        let copy = state.good.ok_or_else(|| unavailable(&state.error))?;
        Ok(Response::new(GetCollateralResponse {
            collateral: copy.collateral.to_json(),
            age_seconds: cache.age_seconds(&copy),
            expires_at: copy.summary.expires_at,
            refresh_error: state.error,
        }))
    }
}

impl Service {
    fn warn_if_refused(&self, later: &Verdict, platform_id: PlatformId, deadline: u64) {
        if let Err(refusal) = &later.outcome {
            self.metrics.count_upcoming_refusal();
            tracing::warn!(
                %platform_id, deadline = rfc3339(deadline),
                "the newest TCB evaluation will refuse this machine: {}", refusal.message()
            );
        }
    }

    /// Prefers the attestor's copy, since a host would show the last one before its revocation.
    /// Failing that, the node's own serves while it is current, as it would for a client.
    ///
    /// Returns any newer evaluation, with its deadline.
    async fn choose_collateral(
        &self,
        policy: &Policy,
        evidence: &mut Evidence<'_>,
    ) -> Result<Option<(Arc<Upcoming>, u64)>, Status> {
        let Some(cache) = self
            .cache
            .as_ref()
            .filter(|cache| cache.platform() == policy.platform)
        else {
            return Ok(None);
        };
        // The verifier gives a bad quote its reason.
        let Ok(family) =
            Quote::parse(evidence.quote).and_then(|quote| quote.family(policy.platform))
        else {
            return Ok(None);
        };
        let state = cache.get(family).await;
        let now = (self.clock)();
        let usable =
            |collateral: &Collateral| collateral.check(policy.platform, family, now).is_ok();
        match state.good.filter(|copy| now < copy.summary.expires_at) {
            Some(copy) => {
                evidence.collateral = Some(copy.collateral.clone());
                let deadline = (state.upcoming.as_ref()).map(|next| cache.deadline(&copy, next));
                Ok(state.upcoming.zip(deadline))
            }
            None if evidence.collateral.as_ref().is_some_and(usable) => Ok(None),
            None => Err(unavailable(&state.error)),
        }
    }
}

fn challenge(request: &VerifyRequest) -> Result<Challenge<'_>, Status> {
    if !NONCE_BYTES.contains(&request.nonce.len()) {
        return Err(invalid(format!(
            "the nonce is {} bytes; send 16 to 64 fresh ones",
            request.nonce.len()
        )));
    }
    if request.csr.is_empty() {
        return Err(invalid(
            "the CSR is empty; send the DER that came with the evidence",
        ));
    }
    Ok(Challenge {
        role: request.role.parse().map_err(invalid)?,
        nonce: &request.nonce,
        csr: &request.csr,
    })
}

fn describe(verdict: Verdict) -> VerifyResponse {
    let mut response = VerifyResponse {
        admitted: verdict.admitted(),
        verified: verdict.verified(),
        message: "quote admitted".into(),
        ..VerifyResponse::default()
    };
    if let Err(refusal) = verdict.outcome {
        response.reason = refusal.reason().to_string();
        response.message = refusal.to_string();
    }
    if let Some(report) = verdict.report {
        response.mr_enclave = report.mr_enclave.into();
        response.mr_signer = report.mr_signer.into();
        response.product_id = report.product_id.into();
        response.svn = report.svn.into();
    }
    if let Some(tcb) = verdict.tcb {
        response.tcb_status = tcb.status.to_string();
        response.advisories = tcb.advisories;
        response.evaluation_number = tcb.evaluation_number;
        response.platform_id = tcb.platform_id.into();
        response.expires_at = tcb.not_after + 1;
    }
    response
}

fn invalid(error: impl ToString) -> Status {
    Status::invalid_argument(error.to_string())
}

fn unavailable(cause: &str) -> Status {
    Status::unavailable(format!(
        "there is no current collateral for this processor: {cause}"
    ))
}
