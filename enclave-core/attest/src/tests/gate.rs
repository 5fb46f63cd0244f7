//! Answers to the operator's challenge.

use super::*;
use crate::{Challenge, Evidence, Floors, IdentityError, evidence::Purpose};

const CHALLENGE: Challenge<'_> = Challenge {
    role: Role::Backend,
    nonce: b"0123456789abcdef",
    csr: b"a certificate request",
};

fn answer(platform: &SimulatedPlatform) -> Vec<u8> {
    let node = node(platform, Role::Backend);
    node.gate_evidence(platform, CHALLENGE.nonce, CHALLENGE.csr)
        .unwrap()
}

fn judge(challenge: Challenge<'_>, change: impl FnOnce(&mut Evidence<'_>)) -> Option<Reason> {
    let answer = answer(&SimulatedPlatform::default());
    let mut evidence = Evidence::parse(&answer).unwrap();
    change(&mut evidence);
    reason(&verifier(|_| ()).judge_gate(&evidence, challenge, NOW))
}

#[test]
fn an_honest_answer_is_admitted() {
    assert_eq!(judge(CHALLENGE, |_| ()), None);
}

#[test]
fn a_quote_replayed_for_another_nonce_is_refused() {
    let challenge = Challenge {
        nonce: b"fedcba9876543210",
        ..CHALLENGE
    };
    assert_eq!(judge(challenge, |_| ()), Some(Reason::WrongNonce));
}

#[test]
fn a_quote_replayed_for_another_certificate_key_is_refused() {
    let challenge = Challenge {
        csr: b"the host's request",
        ..CHALLENGE
    };
    assert_eq!(judge(challenge, |_| ()), Some(Reason::WrongCsr));
}

#[test]
fn a_quote_replayed_for_another_role_is_refused() {
    let challenge = Challenge {
        role: Role::Entry,
        ..CHALLENGE
    };
    assert_eq!(judge(challenge, |_| ()), Some(Reason::WrongRole));
}

#[test]
fn a_channel_quote_does_not_open_the_gate() {
    let evidence = node(&SimulatedPlatform::default(), Role::Backend).evidence();
    let verdict = verifier(|_| ()).judge_gate(&Evidence::parse(&evidence).unwrap(), CHALLENGE, NOW);
    assert_eq!(reason(&verdict), Some(Reason::WrongPurpose));
}

#[test]
fn the_quote_binds_every_field_of_the_statement() {
    let changes: [fn(&mut Evidence<'_>); 8] = [
        |e| e.statement.purpose = Purpose::Channel,
        |e| e.statement.role = Role::Entry,
        |e| e.statement.noise_key[0] ^= 1,
        |e| e.statement.parameters.push(0),
        |e| e.statement.floors.svn += 1,
        |e| e.statement.floors.evaluation_number += 1,
        |e| {
            if let Purpose::Gate { nonce, .. } = &mut e.statement.purpose {
                nonce[0] ^= 1
            }
        },
        |e| {
            if let Purpose::Gate { csr_hash, .. } = &mut e.statement.purpose {
                csr_hash[0] ^= 1
            }
        },
    ];
    for change in changes {
        assert_eq!(judge(CHALLENGE, change), Some(Reason::NotBound));
    }
}

#[test]
fn evidence_without_collateral_is_refused() {
    assert_eq!(
        judge(CHALLENGE, |e| e.collateral = None),
        Some(Reason::NoCollateral)
    );
}

#[test]
fn a_node_that_would_talk_to_peers_below_the_policy_is_refused() {
    let floors = Floors {
        svn: 1,
        evaluation_number: 17,
    };
    let answer = answer(&platform(|p| (p.svn, p.floors) = (2, Some(floors))));
    let judge = |svn, evaluation| {
        let verifier =
            verifier(|p| (p.min_svn, p.min_evaluation_number) = (Some(svn), Some(evaluation)));
        reason(&verifier.judge_gate(&Evidence::parse(&answer).unwrap(), CHALLENGE, NOW))
    };
    assert_eq!(judge(1, 17), None);
    assert_eq!(judge(2, 17), Some(Reason::LowFloor));
    assert_eq!(judge(1, 18), Some(Reason::LowFloor));
}

#[test]
fn cut_padded_and_newer_evidence_is_refused() {
    let mut answer = answer(&SimulatedPlatform::default());
    let refusal = |bytes: &[u8]| Evidence::parse(bytes).unwrap_err().reason();
    for length in 0..answer.len() {
        assert_eq!(refusal(&answer[..length]), Reason::Malformed);
    }
    assert_eq!(refusal(&[&answer[..], &[0]].concat()), Reason::Malformed);
    answer[0] = 3;
    assert_eq!(refusal(&answer), Reason::UnsupportedVersion);
}

#[test]
fn collateral_too_large_for_a_handshake_leaves_the_old_in_place() {
    let platform = SimulatedPlatform::default();
    let node = node(&platform, Role::Entry);
    let before = node.collateral();
    let huge = Collateral {
        pck_crl: vec![0; 70_000],
        ..collateral(&platform)
    };
    assert!(matches!(
        node.set_collateral(huge),
        Err(IdentityError::TooLarge(_))
    ));
    assert_eq!(node.collateral(), before);
}
