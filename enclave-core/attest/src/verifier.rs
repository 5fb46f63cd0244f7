//! The one verifier, for clients, enclaves and the attestor.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    Challenge, Collateral, Evidence, Policy, Quote, QuoteRefusal, Reason, Report, Tcb, dcap,
    evidence::Statement,
};

/// At most 4 MiB of evidence.
const REMEMBERED_NODES: usize = 64;

/// How far behind the clock may be in a handshake, in seconds. Collateral is fetched hourly, so a
/// clock in the wrong time zone would never see it valid, and what is too new hides nothing.
const SLOW_CLOCK: u64 = 24 * 3600;

/// How far ahead it may be. Collateral counts for this long after it has expired.
const FAST_CLOCK: u64 = 5 * 60;

/// Judges quotes under one [`Policy`]. Clones share a memory of the nodes that it admitted.
#[derive(Clone)]
pub struct Verifier(Arc<Shared>);

struct Shared {
    policy: Policy,
    /// Oldest first.
    admitted: Mutex<VecDeque<Admitted>>,
}

struct Admitted {
    evidence: Box<[u8]>,
    peer: Arc<Peer>,
}

/// An admitted node: what it states, and the enclave that vouches for it.
#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) statement: Statement,
    pub(crate) report: Report,
    pub(crate) tcb: Tcb,
}

/// All that was learnt about a quote, however far it got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Verdict {
    /// What the quote states, if it is well formed.
    pub report: Option<Report>,
    /// Set only if the quote is verified: genuine, current and not from a debug enclave.
    pub tcb: Option<Tcb>,
    /// `Ok` only if the quote is admitted.
    pub outcome: Result<(), QuoteRefusal>,
}

impl Verdict {
    /// Whether the quote is genuine, current and not from a debug enclave. This does not admit it.
    pub fn verified(&self) -> bool {
        self.tcb.is_some()
    }

    /// Whether the quote is verified and passed every check that was asked for.
    pub fn admitted(&self) -> bool {
        self.outcome.is_ok()
    }
}

impl From<QuoteRefusal> for Verdict {
    fn from(refusal: QuoteRefusal) -> Self {
        Self {
            report: None,
            tcb: None,
            outcome: Err(refusal),
        }
    }
}

impl Verifier {
    /// A verifier that also holds the floors in a node's quote to the policy's minimums.
    pub fn new(policy: Policy) -> Self {
        Self(Arc::new(Shared {
            policy,
            admitted: Mutex::default(),
        }))
    }

    /// The policy that it applies.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// Judges any enclave's quote, whatever its report data.
    pub fn judge_quote(&self, quote: &[u8], collateral: &Collateral, now: u64) -> Verdict {
        self.judge(quote, Some(collateral), now)
    }

    /// Judges a node's answer to a challenge at the certificate gate.
    pub fn judge_gate(
        &self,
        evidence: &Evidence<'_>,
        challenge: Challenge<'_>,
        now: u64,
    ) -> Verdict {
        let mut verdict = self.judge_evidence(evidence, now);
        verdict.outcome = verdict
            .outcome
            .and_then(|()| evidence.statement.check_gate(challenge));
        verdict
    }

    /// Returns what admitted evidence states. The caller must check that against its peer.
    pub(crate) fn admit(&self, bytes: &[u8], now: u64) -> Result<Arc<Peer>, QuoteRefusal> {
        let (earliest, latest) = (
            now.saturating_sub(FAST_CLOCK),
            now.saturating_add(SLOW_CLOCK),
        );
        let recalled = |known: &&Admitted| {
            let tcb = &known.peer.tcb;
            *known.evidence == *bytes && tcb.not_before <= latest && earliest <= tcb.not_after
        };
        if let Some(known) = self.admitted().iter().find(recalled) {
            return Ok(Arc::clone(&known.peer));
        }

        let evidence = Evidence::parse(bytes)?;
        let verdict = self.judge_evidence(&evidence, now);
        let true_time = match verdict.outcome.as_ref().map_err(QuoteRefusal::reason) {
            Err(Reason::CollateralNotYetValid) => Some(latest),
            Err(Reason::CollateralExpired) => Some(earliest),
            _ => None,
        };
        let lenient = true_time.map(|time| self.judge_evidence(&evidence, time));
        let verdict = lenient.filter(Verdict::verified).unwrap_or(verdict);
        verdict.outcome?;
        let (report, tcb) =
            (verdict.report.zip(verdict.tcb)).expect("an admitted quote is verified");
        let peer = Arc::new(Peer {
            statement: evidence.statement,
            report,
            tcb,
        });
        let mut admitted = self.admitted();
        admitted.retain(|known| known.peer.statement.noise_key != peer.statement.noise_key);
        if admitted.len() == REMEMBERED_NODES {
            admitted.pop_front();
        }
        admitted.push_back(Admitted {
            evidence: bytes.into(),
            peer: Arc::clone(&peer),
        });
        Ok(peer)
    }

    fn judge_evidence(&self, evidence: &Evidence<'_>, now: u64) -> Verdict {
        let mut verdict = self.judge(evidence.quote, evidence.collateral.as_ref(), now);
        let quoted = verdict.report.as_ref().map(|report| report.report_data);
        verdict.outcome = verdict.outcome.and_then(|()| {
            if quoted != Some(evidence.statement.report_data()) {
                return Err(Reason::NotBound.because(
                    "the quote does not vouch for the key, role and parameters sent with it; \
                     it is being replayed",
                ));
            }
            self.policy().check_floors(evidence.statement.floors)
        });
        verdict
    }

    fn judge(&self, quote: &[u8], collateral: Option<&Collateral>, now: u64) -> Verdict {
        let policy = self.policy();
        let quote = match Quote::parse(quote) {
            Ok(quote) => quote,
            Err(refusal) => return refusal.into(),
        };
        let tcb = match collateral {
            Some(collateral) => dcap::verify(policy.platform, &quote, collateral, now),
            None => quote
                .check_root(policy.platform)
                .and(Err(Reason::NoCollateral.because(
                    "the node has no collateral; give the attestor a PCS or PCCS address, \
                 and the node the attestor's",
                ))),
        };
        let outcome = tcb.as_ref().map_err(QuoteRefusal::clone).and_then(|tcb| {
            policy.check_enclave(quote.report())?;
            policy.check_processor(tcb)
        });
        Verdict {
            report: Some(quote.report().clone()),
            tcb: tcb.ok(),
            outcome,
        }
    }

    fn admitted(&self) -> MutexGuard<'_, VecDeque<Admitted>> {
        self.0
            .admitted
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verifier").field(self.policy()).finish()
    }
}
