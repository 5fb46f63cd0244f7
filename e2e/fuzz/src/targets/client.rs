//! What a user is handed by others.

use data_encoding::BASE32_DNSSEC as BASE32;
use pingpong_attest::Policy;
use pingpong_client_transport::Profile;
use pingpong_pir_core::PirParameters;
use pingpong_simulator::Device;
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{parameters, refuse};
use crate::Target;

const LINK_PREFIX: &str = "pingpong://invite/";
const CHECKSUM_BYTES: usize = 8;
/// Of version 1, which is read through a migration.
const STORED_PROFILE: &[u8] =
    include_bytes!("../../../../services/client/tests/fixtures/v1/profile.json");

fn profile() -> Profile {
    let addresses = vec!["https://chat.example.org:443".into()];
    Profile::new(&parameters(), addresses, Policy::simulated())
}

pub(super) fn device(seed: u64) -> Device {
    Device::new(&parameters(), &mut ChaCha20Rng::seed_from_u64(seed))
}

pub(super) const PROFILE: Target = Target {
    name: "profile",
    seeds: || {
        let mut with_tls = profile();
        with_tls.tls_roots = Some("-----BEGIN CERTIFICATE-----".into());
        with_tls.tls_server_name = Some("example.org".into());
        let pir = Profile::for_pir(&PirParameters::new("fuzz"), profile().addresses, [1; 32]);
        let current =
            [profile(), with_tls, pir].map(|profile| serde_json::to_vec(&profile).unwrap());
        [&current[..], &[STORED_PROFILE.into()]].concat()
    },
    parse: |input| {
        Profile::from_json(input).map_or_else(refuse, |profile| {
            let pins_enclave = profile
                .attestation
                .as_ref()
                .is_some_and(Policy::pins_enclave);
            assert!(pins_enclave != profile.pir.is_some() && !profile.addresses.is_empty());
            let json = serde_json::to_vec(&profile).unwrap();
            assert_eq!(Profile::from_json(&json).unwrap(), profile);
            true
        })
    },
};

/// After a zero, the input is the body of a link, and gets the checksum that no fuzzer would guess.
pub(super) const INVITATION: Target = Target {
    name: "invitation",
    seeds: || {
        let link = device(1).invite("bob").unwrap();
        let bytes = BASE32
            .decode(&link.as_bytes()[LINK_PREFIX.len()..])
            .unwrap();
        let body = &bytes[..bytes.len() - CHECKSUM_BYTES];
        vec![format!("> \"{link}\"\r\n").into(), [&[0], body].concat()]
    },
    parse: |input| {
        let link = match input {
            [0, body @ ..] => {
                let hash = blake3::hash(body);
                let bytes = [body, &hash.as_bytes()[..CHECKSUM_BYTES]].concat();
                format!("{LINK_PREFIX}{}", BASE32.encode(&bytes))
            }
            text => String::from_utf8_lossy(text).into_owned(),
        };
        let mut device = device(2);
        let outcome = device.accept("alice", &link);
        assert_eq!(
            device.contacts().unwrap().len(),
            usize::from(outcome.is_ok())
        );
        outcome.map_or_else(refuse, |_| true)
    },
};
