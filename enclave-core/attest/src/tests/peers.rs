//! What a client demands of its entry holds for every enclave that its metadata can reach.

use pingpong_channel::Versions;

use super::{channel::connect, *};
use crate::{
    Approver, Challenge, Credentials, Evidence, HandshakeError, IdentityError, Initiator,
    Responder, TcbStatus,
};

const V1: Versions = Versions { min: 1, max: 1 };

/// A policy that lists builds and machines by the byte that their ids are made of.
fn listing(builds: &[u8], machines: &[u8]) -> Policy {
    Policy {
        mr_enclaves: Some(builds.iter().map(|&id| [id; 32].into()).collect()),
        platform_ids: Some(machines.iter().map(|&id| [id; 16].into()).collect()),
        ..Policy::simulated()
    }
}

fn running(build: u8, machine: u8) -> SimulatedPlatform {
    platform(|p| (p.mr_enclave, p.platform_id) = ([build; 32].into(), [machine; 16].into()))
}

type Node<'a> = (&'a SimulatedPlatform, &'a Policy);

fn start((platform, policy): Node<'_>, role: Role) -> Identity {
    Identity::with_policy(platform, role, b"", policy, NOW).unwrap()
}

fn cause<T>(result: Result<T, HandshakeError>) -> Option<Reason> {
    result.err().map(|error| match error {
        HandshakeError::Refused(refusal) => refusal.reason(),
        other => panic!("{other}"),
    })
}

/// Why a node in `role` gets no link to a backend, or `None` if it does.
fn call(caller: Node<'_>, role: Role, backend: Node<'_>) -> Option<Reason> {
    let (caller, backend) = (start(caller, role), start(backend, Role::Backend));
    let (initiator, first) = Initiator::start(Credentials::Node(&caller), V1).unwrap();
    let (responder, second) = Responder::accept(&backend, V1, &first).unwrap();
    let finished = initiator.finish(&second, Role::Backend, &caller.peer_verifier(), NOW);
    cause(finished.and_then(|(_, third)| {
        responder.finish_with_node(&third, role, &backend.peer_verifier(), NOW)
    }))
}

/// Why metadata cannot pass between two nodes, be it an entry's requests or a backend's store.
#[track_caller]
fn pass(from: Node<'_>, to: Node<'_>) -> Option<Reason> {
    let refusal = call(from, Role::Entry, to);
    assert_eq!(call(to, Role::Backend, from), refusal);
    refusal
}

fn client(policy: &Policy, entry: Node<'_>) -> Option<Reason> {
    let verifier = Verifier::new(policy.clone());
    cause(connect(&start(entry, Role::Entry), &verifier, NOW))
}

fn with_key(policy: Policy, key: u8) -> Policy {
    Policy {
        approval_keys: vec![Approver::new(&[key; 32]).public_key()],
        ..policy
    }
}

fn approved(policy: Policy, key: u8) -> Policy {
    Policy {
        approval: Some(Approver::new(&[key; 32]).approve(&policy)),
        ..policy
    }
}

#[test]
fn an_unlisted_build_or_machine_gets_no_link_in_either_role_or_direction() {
    let (policy, listed) = (listing(&[1, 2], &[1, 2]), running(1, 1));
    assert_eq!(pass((&listed, &policy), (&running(2, 2), &policy)), None);
    for (stranger, expected) in [
        (running(3, 1), Reason::WrongMeasurement),
        (running(1, 3), Reason::UnknownPlatformId),
    ] {
        let (listed, stranger) = ((&listed, &policy), (&stranger, &policy));
        assert_eq!(pass(listed, stranger), Some(expected));
        assert_eq!(pass(stranger, listed), Some(expected));
    }
}

#[test]
fn metadata_passes_to_a_stricter_node_and_never_to_a_laxer_one() {
    let lax = listing(&[1, 2], &[1, 2]);
    let stricter = |change: fn(&mut Policy)| {
        let mut policy = lax.clone();
        change(&mut policy);
        policy
    };
    let platform = SimulatedPlatform {
        evaluation_number: 22,
        tcb_status: Some(TcbStatus::UpToDate),
        ..running(1, 1)
    };
    let statuses = stricter(|p| p.accepted_tcb_statuses = Some(vec![TcbStatus::UpToDate]));
    for (strict, lax, expected) in [
        (listing(&[1], &[1, 2]), &lax, Reason::LaxPeerPolicy),
        (listing(&[1, 2], &[1]), &lax, Reason::LaxPeerPolicy),
        (lax.clone(), &Policy::simulated(), Reason::LaxPeerPolicy),
        (
            lax.clone(),
            &with_key(lax.clone(), 1),
            Reason::LaxPeerPolicy,
        ),
        (statuses, &lax, Reason::LaxPeerPolicy),
        (
            stricter(|p| p.accepted_advisories = Some(Vec::new())),
            &lax,
            Reason::LaxPeerPolicy,
        ),
        (
            stricter(|p| p.min_evaluation_number = Some(22)),
            &lax,
            Reason::LowFloor,
        ),
    ] {
        let (strict, lax) = ((&platform, &strict), (&platform, lax));
        assert_eq!(pass(lax, strict), None);
        assert_eq!(pass(strict, lax), Some(expected));
        assert_eq!(
            (client(lax.1, strict), client(strict.1, strict)),
            (None, None)
        );
        assert_eq!(client(strict.1, lax), Some(expected));
    }
}

#[test]
fn a_raised_floor_refuses_a_peer_with_older_collateral_but_the_gate_admits_the_old_floor() {
    let raised = Policy {
        min_evaluation_number: Some(22),
        ..Policy::simulated()
    };
    let (fresh, stale) = (platform(|p| p.evaluation_number = 22), platform(|_| ()));
    assert_eq!(
        pass((&fresh, &raised), (&stale, &raised)),
        Some(Reason::OldEvaluation)
    );

    let (role, nonce, csr) = (Role::Backend, &[1; 16], b"request");
    let answer = node(&fresh, role)
        .gate_evidence(&fresh, nonce, csr)
        .unwrap();
    let evidence = Evidence::parse(&answer).unwrap();
    let verdict = Verifier::new(raised).judge_gate(&evidence, Challenge { role, nonce, csr }, NOW);
    assert_eq!(verdict.outcome, Ok(()));
}

#[test]
fn no_policy_or_approval_widens_what_is_compiled_in() {
    let wide = Policy {
        mr_signer: Some([9; 32].into()),
        min_evaluation_number: Some(1),
        accepted_tcb_statuses: Some(vec![TcbStatus::SWHardeningNeeded, TcbStatus::OutOfDate]),
        accepted_advisories: Some(vec!["INTEL-SA-00615".into(), "INTEL-SA-01153".into()]),
        ..Policy::simulated()
    };
    let wide = approved(with_key(wide, 1), 1);
    for (bad, expected) in [
        (
            platform(|p| p.mr_signer = [9; 32].into()),
            Reason::WrongSigner,
        ),
        (
            platform(|p| p.evaluation_number = 20),
            Reason::OldEvaluation,
        ),
        (
            platform(|p| p.tcb_status = Some(TcbStatus::OutOfDate)),
            Reason::TcbStatus,
        ),
    ] {
        assert_eq!(
            pass((&platform(|_| ()), &wide), (&bad, &wide)),
            Some(expected)
        );
    }
}

#[test]
fn an_approved_release_runs_beside_the_old_one_and_only_its_own_clients_use_it() {
    let before = with_key(listing(&[1], &[1]), 1);
    let after = with_key(listing(&[2], &[2]), 2).including(&before).unwrap();
    let after = approved(after, 1);
    let (old, new) = ((&running(1, 1), &before), (&running(2, 2), &after));
    assert_eq!((pass(old, new), pass(new, old)), (None, None));
    assert_eq!((client(&after, old), client(&after, new)), (None, None));
    assert_eq!(
        client(&before, (old.0, &after)),
        Some(Reason::LaxPeerPolicy)
    );
    assert_eq!(
        pass(old, (&running(2, 3), &after)),
        Some(Reason::UnknownPlatformId)
    );
}

#[test]
fn an_approval_counts_only_for_its_own_lists_under_a_listed_key() {
    let (before, after) = (with_key(listing(&[1], &[1]), 1), listing(&[1], &[1, 2]));
    let stretched = Policy {
        approval: approved(after.clone(), 1).approval,
        ..listing(&[1], &[1, 2, 3])
    };
    let lifted = Policy {
        platform_ids: None,
        ..after.clone()
    };
    assert!(lifted.clone().including(&before).is_err());
    let platform = running(1, 1);
    for forged in [
        after.clone(),
        approved(after.clone(), 2),
        with_key(approved(after.clone(), 1), 2),
        stretched,
        approved(lifted, 1),
    ] {
        let refusal = pass((&platform, &before), (&platform, &forged));
        assert_eq!(refusal, Some(Reason::LaxPeerPolicy), "{forged:?}");
    }
    let retired = with_key(listing(&[1], &[1]), 2);
    let replayed = (&running(1, 2), &approved(after, 1));
    assert_eq!(pass((&platform, &before), replayed), None);
    assert_eq!(
        pass((&platform, &retired), replayed),
        Some(Reason::UnknownPlatformId)
    );
}

#[test]
fn a_host_cannot_state_shorter_lists_than_the_quote_binds() {
    let (platform, strict) = (running(1, 1), listing(&[1], &[1]));
    let entry = start((&platform, &listing(&[1], &[1, 2])), Role::Entry);
    let genuine = entry.evidence();
    let mut evidence = Evidence::parse(&genuine).unwrap();
    evidence.statement.peers = crate::peers::PeerPolicy::of(&strict);
    let edited = Evidence::encode(
        &evidence.statement,
        evidence.quote,
        evidence.collateral.as_ref(),
    );
    let result = connect(&entry.showing(&edited), &Verifier::new(strict), NOW);
    assert_eq!(cause(result), Some(Reason::NotBound));
}

#[test]
fn the_longest_lists_fit_a_handshake_and_a_longer_one_is_named() {
    let mut policy = listing(&Vec::from_iter(0..32), &[1]);
    let machines = policy.platform_ids.as_mut().unwrap();
    machines.extend((1..1024u128).map(|id| crate::PlatformId::from(id.to_le_bytes())));
    let platform = running(1, 1);
    assert_eq!(client(&policy, (&platform, &policy)), None);
    // Real collateral takes up to half of the evidence.
    let bound = crate::peers::PeerPolicy::of(&policy).encode();
    assert!(bound.len() < Evidence::MAX_BYTES / 3);

    policy.platform_ids.as_mut().unwrap().push([2; 16].into());
    let error = Identity::with_policy(&platform, Role::Entry, b"", &policy, NOW).unwrap_err();
    assert!(matches!(&error, IdentityError::Policy(_)));
    assert!(error.to_string().starts_with("platformIds has 1025"));
}
