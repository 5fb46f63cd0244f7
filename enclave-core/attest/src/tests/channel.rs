//! Handshakes.

use pingpong_channel::{Channel, ChannelError, Versions, account_public_key};

use super::*;
use crate::{
    Credentials, Evidence, Floors, HandshakeError, Initiator, PlatformKind, Responder, TcbStatus,
};

const V1: Versions = Versions { min: 1, max: 1 };
const ACCOUNT: Credentials<'_> = Credentials::Account(&[5; 32]);
const FULL: usize = 65_535;

fn entry() -> Identity {
    node(&SimulatedPlatform::default(), Role::Entry)
}

/// Runs the first two messages.
fn begin(credentials: Credentials<'_>, node: &Identity) -> (Initiator, Responder, Vec<u8>) {
    let (initiator, first) = Initiator::start(credentials, V1).unwrap();
    let (responder, second) = Responder::accept(node, V1, &first).unwrap();
    (initiator, responder, second)
}

pub(super) fn connect(
    entry: &Identity,
    verifier: &Verifier,
    now: u64,
) -> Result<(Channel, Channel), HandshakeError> {
    let (initiator, responder, second) = begin(ACCOUNT, entry);
    let (client, third) = initiator.finish(&second, Role::Entry, verifier, now)?;
    Ok((client, responder.finish_with_account(&third)?))
}

/// Links two nodes, the entry judging by `verifier` and the backend by its compiled-in policy.
fn link(
    entry: &Identity,
    verifier: &Verifier,
    backend: &Identity,
) -> Result<(Channel, Channel), HandshakeError> {
    let (initiator, responder, second) = begin(Credentials::Node(entry), backend);
    let (near, third) = initiator.finish(&second, Role::Backend, verifier, NOW)?;
    Ok((
        near,
        responder.finish_with_node(&third, Role::Entry, &backend.peer_verifier(), NOW)?,
    ))
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, HandshakeError>) -> Reason {
    let error = result.unwrap_err();
    assert!(error.is_refusal());
    match error {
        HandshakeError::Refused(refusal) => refusal.reason(),
        other => panic!("{other}"),
    }
}

#[test]
fn a_client_and_an_entry_learn_each_others_keys_and_talk() {
    let entry = entry();
    let (mut client, mut server) = connect(&entry, &verifier(|_| ()), NOW).unwrap();
    assert_eq!(client.peer_key(), entry.public_key());
    assert_eq!(server.peer_key(), account_public_key(&[5; 32]));
    assert_eq!(client.peer_parameters(), b"parameters");
    assert_eq!(server.peer_parameters(), b"");
    assert_eq!(server.open(&client.seal(b"ping")).unwrap(), b"ping");
    assert_eq!(client.open(&server.seal(b"pong")).unwrap(), b"pong");
}

#[test]
fn the_handshake_carries_both_key_exchanges_and_hides_the_account() {
    let (initiator, first) = Initiator::start(ACCOUNT, V1).unwrap();
    let (_, second) = Responder::accept(&entry(), V1, &first).unwrap();
    let (_, third) = initiator
        .finish(&second, Role::Entry, &verifier(|_| ()), NOW)
        .unwrap();
    let (header, x25519, ml_kem_768, versions) = (3, 32, 1184, 4);
    assert_eq!(first.len(), header + x25519 + ml_kem_768 + versions);
    let key = account_public_key(&[5; 32]);
    assert!(
        ![first, third]
            .concat()
            .windows(32)
            .any(|window| window == key)
    );
}

#[test]
fn a_proxy_with_its_own_noise_key_is_refused_even_by_a_client_that_knows_the_node() {
    let (entry, verifier) = (entry(), verifier(|_| ()));
    connect(&entry, &verifier, NOW).unwrap();
    let proxy = self::entry().showing(&entry.evidence());
    assert_eq!(refusal(connect(&proxy, &verifier, NOW)), Reason::WrongKey);
}

#[test]
fn a_quote_replayed_for_another_key_is_refused() {
    let (stolen, proxy) = (entry().evidence(), entry());
    let mut evidence = Evidence::parse(&stolen).unwrap();
    evidence.statement.noise_key = proxy.public_key();
    let proxy = proxy.showing(&Evidence::encode(
        &evidence.statement,
        evidence.quote,
        evidence.collateral.as_ref(),
    ));
    assert_eq!(
        refusal(connect(&proxy, &verifier(|_| ()), NOW)),
        Reason::NotBound
    );
}

#[test]
fn a_host_cannot_join_a_backend_with_an_entrys_evidence() {
    let host = entry().showing(&entry().evidence());
    let backend = node(&SimulatedPlatform::default(), Role::Backend);
    assert_eq!(
        refusal(link(&host, &verifier(|_| ()), &backend)),
        Reason::WrongKey
    );
}

#[test]
fn a_gate_quote_does_not_open_a_channel() {
    let entry = entry();
    let answer = entry
        .gate_evidence(&SimulatedPlatform::default(), b"nonce", b"csr")
        .unwrap();
    assert_eq!(
        refusal(connect(&entry.showing(&answer), &verifier(|_| ()), NOW)),
        Reason::WrongPurpose
    );
}

#[test]
fn a_backend_cannot_pose_as_an_entry() {
    let backend = node(&SimulatedPlatform::default(), Role::Backend);
    assert_eq!(
        refusal(connect(&backend, &verifier(|_| ()), NOW)),
        Reason::WrongRole
    );
    assert_eq!(
        refusal(link(&backend, &verifier(|_| ()), &backend)),
        Reason::WrongRole
    );
}

#[test]
fn a_client_with_an_sgx_profile_refuses_a_simulated_node() {
    let verifier = verifier(|policy| policy.platform = PlatformKind::Sgx);
    assert_eq!(
        refusal(connect(&entry(), &verifier, NOW)),
        Reason::WrongPlatform
    );
}

#[test]
fn a_remembered_node_is_refused_outside_its_collaterals_dates_until_it_refreshes() {
    let entry = node(&platform(|p| p.validity = Some(NOW..NOW + 10)), Role::Entry);
    let verifier = verifier(|_| ());
    connect(&entry, &verifier, NOW).unwrap();
    connect(&entry, &verifier, NOW + 9).unwrap();
    assert_eq!(
        refusal(connect(&entry, &verifier, NOW + 10 + 300)),
        Reason::CollateralExpired
    );
    assert_eq!(
        refusal(connect(&entry, &verifier, NOW - 1 - 86_400)),
        Reason::CollateralNotYetValid
    );

    entry
        .set_collateral(collateral(&SimulatedPlatform::default()))
        .unwrap();
    connect(&entry, &verifier, NOW + 10).unwrap();
    entry
        .set_collateral(collateral(&platform(|p| p.revoked = true)))
        .unwrap();
    assert_eq!(
        refusal(connect(&entry, &verifier, NOW + 10)),
        Reason::Revoked
    );
}

#[test]
fn a_clients_clock_may_be_a_day_behind_or_five_minutes_ahead_and_no_more() {
    let end = NOW + 30 * 86_400;
    let entry = node(&platform(|p| p.validity = Some(NOW..end)), Role::Entry);
    let at = |time| connect(&entry, &verifier(|_| ()), time);
    for time in [NOW - 86_400, NOW - 1, end, end + 299] {
        at(time).unwrap();
    }
    assert_eq!(refusal(at(NOW - 86_401)), Reason::CollateralNotYetValid);
    assert_eq!(refusal(at(end + 300)), Reason::CollateralExpired);
    let strict = verifier(|p| p.mr_signer = Some([1; 32].into()));
    assert_eq!(
        refusal(connect(&entry, &strict, NOW - 1)),
        Reason::WrongSigner
    );
}

#[test]
fn clones_of_a_verifier_remember_the_latest_nodes_and_forget_the_rest() {
    let (verifier, evidence) = (verifier(|_| ()), entry().evidence());
    let first = verifier.admit(&evidence, NOW).unwrap();
    let remembered =
        || std::sync::Arc::ptr_eq(&first, &verifier.clone().admit(&evidence, NOW).unwrap());
    assert!(remembered());
    for _ in 0..64 {
        verifier.admit(&entry().evidence(), NOW).unwrap();
    }
    assert!(!remembered());
}

#[test]
fn nodes_of_one_signer_link_even_if_their_builds_differ() {
    let (entry, backend) = (
        entry(),
        node(&platform(|p| p.mr_enclave = [4; 32].into()), Role::Backend),
    );
    let (mut near, mut far) = link(&entry, &entry.peer_verifier(), &backend).unwrap();
    assert_eq!(
        (near.peer_key(), far.peer_key()),
        (backend.public_key(), entry.public_key())
    );
    assert_eq!(far.peer_parameters(), b"parameters");
    assert_eq!(far.open(&near.seal(b"batch")).unwrap(), b"batch");
}

#[test]
fn the_compiled_in_policy_holds_in_both_directions() {
    let lax = Floors {
        evaluation_number: 10,
        ..Floors::RELEASE
    };
    for (bad, expected) in [
        (
            platform(|p| p.mr_signer = [1; 32].into()),
            Reason::WrongSigner,
        ),
        (platform(|p| p.product_id = 2), Reason::WrongProduct),
        (platform(|p| p.svn = 0), Reason::OldSvn),
        (platform(|p| p.debug = true), Reason::DebugEnclave),
        (
            platform(|p| p.evaluation_number = 10),
            Reason::OldEvaluation,
        ),
        (
            platform(|p| p.tcb_status = Some(TcbStatus::OutOfDate)),
            Reason::TcbStatus,
        ),
        (platform(|p| p.floors = Some(lax)), Reason::LowFloor),
    ] {
        let (entry, backend) = (entry(), node(&SimulatedPlatform::default(), Role::Backend));
        assert_eq!(
            refusal(link(
                &entry,
                &entry.peer_verifier(),
                &node(&bad, Role::Backend)
            )),
            expected
        );
        assert_eq!(
            refusal(link(&node(&bad, Role::Entry), &verifier(|_| ()), &backend)),
            expected
        );
    }
}

#[test]
fn nodes_with_unequal_parameters_refuse_each_other() {
    let backend =
        Identity::new(&SimulatedPlatform::default(), Role::Backend, b"other", NOW).unwrap();
    let differ = |ours: &[u8], theirs: &[u8]| HandshakeError::ParametersDiffer {
        ours: ours.into(),
        theirs: theirs.into(),
    };
    let error = link(&entry(), &verifier(|_| ()), &backend).unwrap_err();
    assert_eq!(error, differ(b"parameters", b"other"));

    // An entry that skips its own check is stopped by the backend's.
    let careless = entry().expecting(b"other");
    let error = link(&careless, &verifier(|_| ()), &backend).unwrap_err();
    assert_eq!(error, differ(b"other", b"parameters"));
}

#[test]
fn clients_and_nodes_cannot_use_each_others_doors() {
    let (entry, verifier) = (entry(), verifier(|_| ()));
    let third_from = |credentials| {
        let (initiator, responder, second) = begin(credentials, &entry);
        (
            responder,
            initiator
                .finish(&second, Role::Entry, &verifier, NOW)
                .unwrap()
                .1,
        )
    };
    let (responder, third) = third_from(ACCOUNT);
    let error = responder
        .finish_with_node(&third, Role::Entry, &verifier, NOW)
        .unwrap_err();
    assert_eq!(error, HandshakeError::NotANode(Role::Entry));
    let (responder, third) = third_from(Credentials::Node(&entry));
    assert_eq!(
        responder.finish_with_account(&third).unwrap_err(),
        HandshakeError::NotAnAccount
    );
}

fn negotiate(
    ours: [u16; 2],
    theirs: [u16; 2],
    on_the_way: fn(&mut [u8]),
) -> Result<[u16; 2], HandshakeError> {
    let versions = |[min, max]: [u16; 2]| Versions { min, max };
    let (initiator, mut first) = Initiator::start(ACCOUNT, versions(ours))?;
    on_the_way(&mut first);
    let (responder, second) = Responder::accept(&entry(), versions(theirs), &first)?;
    let (client, third) = initiator.finish(&second, Role::Entry, &verifier(|_| ()), NOW)?;
    Ok([
        client.version(),
        responder.finish_with_account(&third)?.version(),
    ])
}

#[test]
fn both_sides_choose_the_highest_common_version() {
    assert_eq!(negotiate([1, 3], [2, 5], |_| ()), Ok([3, 3]));
    assert_eq!(negotiate([2, 5], [1, 2], |_| ()), Ok([2, 2]));
}

#[test]
fn disjoint_versions_say_which_side_to_upgrade() {
    let error = negotiate([1, 1], [2, 3], |_| ()).unwrap_err();
    assert!(error.is_refusal());
    assert_eq!(
        error.to_string(),
        "the peer speaks protocol versions 2 to 3 and this side speaks version 1; upgrade this side"
    );
    assert!(
        negotiate([4, 4], [2, 3], |_| ())
            .unwrap_err()
            .to_string()
            .ends_with("upgrade the peer")
    );
}

#[test]
fn lowering_the_offered_version_on_the_way_breaks_the_handshake() {
    let lower_max = |first: &mut [u8]| first[first.len() - 2] = 1;
    assert_eq!(
        negotiate([1, 3], [1, 3], lower_max),
        Err(ChannelError::Garbled.into())
    );
}

#[test]
fn a_later_handshake_format_is_named_as_such() {
    assert_eq!(
        negotiate([1, 1], [1, 1], |first| first[2] = 2),
        Err(ChannelError::UnknownFormat(2).into())
    );
}

#[test]
fn a_key_of_low_order_is_refused() {
    assert_eq!(
        negotiate([1, 1], [1, 1], |first| first[3..35].fill(0)),
        Err(ChannelError::Garbled.into())
    );
}

#[test]
fn cut_oversized_and_replayed_handshake_messages_are_garbled() {
    let (entry, verifier) = (entry(), verifier(|_| ()));
    let (_, first) = Initiator::start(ACCOUNT, V1).unwrap();
    for length in 0..first.len() {
        assert_eq!(
            Responder::accept(&entry, V1, &first[..length]).unwrap_err(),
            ChannelError::Garbled
        );
    }
    let oversized = [&first[..], &[0; FULL]].concat();
    assert_eq!(
        Responder::accept(&entry, V1, &oversized).unwrap_err(),
        ChannelError::Garbled
    );

    for length in [
        0,
        2,
        3,
        34,
        35,
        51,
        66,
        68,
        1138,
        1139,
        1187,
        1203,
        5000,
        FULL + 3,
        1 << 20,
    ] {
        let (initiator, _, mut second) = begin(ACCOUNT, &entry);
        second.resize(length, 0);
        let error = initiator
            .finish(&second, Role::Entry, &verifier, NOW)
            .unwrap_err();
        assert!(error == ChannelError::Garbled.into() && !error.is_refusal());

        let (initiator, responder, second) = begin(ACCOUNT, &entry);
        let (_, mut third) = initiator
            .finish(&second, Role::Entry, &verifier, NOW)
            .unwrap();
        let (_, another, _) = begin(ACCOUNT, &entry);
        assert_eq!(
            another.finish_with_account(&third).unwrap_err(),
            ChannelError::Garbled.into()
        );
        third.resize(length, 0);
        assert_eq!(
            responder.finish_with_account(&third).unwrap_err(),
            ChannelError::Garbled.into()
        );
    }
}
