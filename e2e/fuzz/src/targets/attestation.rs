//! Policies, quotes and handshakes. No change to what is genuine may be admitted as something else.

use std::sync::LazyLock;

use pingpong_attest::{
    Challenge, Collateral, Credentials, Evidence, Identity, Initiator, Platform, Policy, Quote,
    Responder, Role, SimulatedPlatform, Verdict, Verifier,
};
use pingpong_client_transport::VERSIONS;

use super::refuse;
use crate::Target;

const NOW: u64 = 1_800_000_000;
const CHALLENGE: Challenge<'_> = Challenge {
    role: Role::Entry,
    nonce: &[7; 32],
    csr: b"a request",
};

struct Genuine {
    identity: Identity,
    collateral: Collateral,
    evidence: Vec<u8>,
    verifier: Verifier,
}

static GENUINE: LazyLock<Genuine> = LazyLock::new(|| {
    let platform = SimulatedPlatform::default();
    let peers = Policy {
        platform_ids: Some(vec![platform.platform_id]),
        ..Policy::simulated()
    };
    let identity =
        Identity::with_policy(&platform, Role::Entry, b"parameters", &peers, NOW).unwrap();
    let evidence = identity.gate_evidence(&platform, CHALLENGE.nonce, CHALLENGE.csr);
    Genuine {
        collateral: platform.collateral(NOW).unwrap().unwrap(),
        evidence: evidence.unwrap(),
        verifier: Verifier::new(Policy::simulated()),
        identity,
    }
});

/// Whatever is admitted must be the simulated enclave on the simulated processor.
fn judge(verdict: Verdict) -> bool {
    if let Err(refusal) = verdict.outcome {
        return refuse(refusal);
    }
    static EXPECTED: LazyLock<Verdict> = LazyLock::new(|| {
        let genuine = &*GENUINE;
        (genuine.verifier).judge_quote(genuine.identity.quote(), &genuine.collateral, NOW)
    });
    // A corpus outlives the key that the report data binds.
    let unbound = |verdict: &Verdict| {
        let mut report = verdict.report.clone().unwrap();
        report.report_data = [0; 64];
        (report, verdict.tcb.clone())
    };
    assert_eq!(unbound(&verdict), unbound(&EXPECTED));
    true
}

pub(super) const POLICY: Target = Target {
    name: "policy",
    seeds: || {
        let full = serde_json::json!({
            "version": 1, "platform": "SGX", "mrSigner": "ab".repeat(32),
            "mrEnclaves": ["cd".repeat(32)], "productId": 1, "minSvn": 2,
            "acceptedTcbStatuses": ["UpToDate"], "acceptedAdvisories": ["INTEL-SA-00615"],
            "minEvaluationNumber": 21, "platformIds": ["ef".repeat(16)],
            "approvalKeys": ["01".repeat(32)], "approval": "02".repeat(64),
        });
        vec![full.to_string().into(), b"{}".into()]
    },
    parse: |input| {
        Policy::from_json(input).map_or_else(refuse, |policy| {
            let json = serde_json::to_vec(&policy).unwrap();
            assert_eq!(Policy::from_json(&json).unwrap(), policy);
            true
        })
    },
};

pub(super) const QUOTE: Target = Target {
    name: "quote",
    seeds: || vec![GENUINE.identity.quote().into()],
    parse: |input| {
        if let Ok(quote) = Quote::parse(input) {
            assert!(input.iter().skip(Quote::MAX_BYTES).all(|&byte| byte == 0));
            quote.family(Policy::simulated().platform).ok();
        }
        judge(
            GENUINE
                .verifier
                .judge_quote(input, &GENUINE.collateral, NOW),
        )
    },
};

pub(super) const COLLATERAL: Target = Target {
    name: "collateral",
    seeds: || vec![GENUINE.collateral.to_json()],
    parse: |input| {
        Collateral::from_json(input).map_or_else(refuse, |collateral| {
            judge((GENUINE.verifier).judge_quote(GENUINE.identity.quote(), &collateral, NOW))
        })
    },
};

pub(super) const EVIDENCE: Target = Target {
    name: "evidence",
    seeds: || vec![GENUINE.evidence.clone()],
    parse: |input| {
        Evidence::parse(input).map_or_else(refuse, |evidence| {
            assert!(input.len() <= Evidence::MAX_BYTES);
            judge(GENUINE.verifier.judge_gate(&evidence, CHALLENGE, NOW))
        })
    },
};

/// The keys are fresh each time, so the input is not a message but what the host does to one: a
/// byte to choose among the three of the handshake and the first sealed one, then edits.
pub(super) const HANDSHAKE: Target = Target {
    name: "handshake",
    seeds: || {
        LazyLock::force(&GENUINE);
        (0..4).map(|which| vec![which, 0, 9, 0, 0]).collect()
    },
    parse: |input| {
        let Some((&which, edits)) = input.split_first() else {
            return false;
        };
        let mut changed = false;
        let outcome = converse(|number, message| {
            if number != which % 4 {
                return message;
            }
            let edited = edit(message.clone(), edits);
            changed = edited != message;
            edited
        });
        assert_eq!(outcome.is_err(), changed);
        outcome.map_or_else(refuse, |()| true)
    },
};

fn converse(mut host: impl FnMut(u8, Vec<u8>) -> Vec<u8>) -> anyhow::Result<()> {
    let (initiator, first) = Initiator::start(Credentials::Account(&[1; 32]), VERSIONS)?;
    let (responder, second) = Responder::accept(&GENUINE.identity, VERSIONS, &host(0, first))?;
    let (mut near, third) =
        initiator.finish(&host(1, second), Role::Entry, &GENUINE.verifier, NOW)?;
    let mut far = responder.finish_with_account(&host(2, third))?;
    far.open(&host(3, near.seal(&[0; 70_000])))?;
    Ok(())
}

/// Each edit is what to do, a position of two bytes, and a byte.
fn edit(mut message: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    for &[action, low, high, byte] in edits.as_chunks().0 {
        let position = usize::from(u16::from_le_bytes([low, high])) % (message.len() + 1);
        match (action % 3, message.get_mut(position)) {
            (0, Some(old)) => *old ^= byte,
            (1, _) => message.truncate(position),
            _ => message.insert(position, byte),
        }
    }
    message
}
