//! The test root and the certificates under it, laid out like Intel's.

use std::{ops::Range, sync::LazyLock, time::Duration};

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer,
    CustomExtension, DnType, IsCa, KeyIdMethod, KeyUsagePurpose, PublicKeyData, RevokedCertParams,
    SerialNumber, SignatureAlgorithm, SigningKey, date_time_ymd,
};
use ring::{
    rand::SystemRandom,
    signature::{
        ECDSA_P256_SHA256_ASN1_SIGNING, ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair,
        EcdsaSigningAlgorithm,
    },
};
use yasna::{DERWriter, DERWriterSeq, models::ObjectIdentifier};

use super::{PCE_SVN, SimulatedPlatform};
use crate::{PlatformError, PlatformId, pki::sha256, refusal::END_OF_TIME};

const SGX_EXTENSION: [u64; 7] = [1, 2, 840, 113_741, 1, 13, 1];

static ROOT_KEY: LazyLock<Key> = LazyLock::new(|| {
    Key::new(
        "pingpong simulated root key",
        "d0ab30e7cd7efdf59d2ac354798db86d7665a4f8a3d9badeddb87fdb844053d5",
        "d290bf13dd262882d7f8e981b3a322169bc9612f8238b1f98221ff6a09b93a5f",
    )
});
static PCK_CA_KEY: LazyLock<Key> = LazyLock::new(|| {
    Key::new(
        "pingpong simulated PCK CA key",
        "237e66cc9a44519f370919626c3546984978083ca2e310720606386ea0dc3651",
        "98dd552c4534f94f045a20464cbd9909395dbfaf2d0b75f41c7fc453d5f7abbc",
    )
});
pub(super) static PCK_KEY: LazyLock<Key> = LazyLock::new(|| {
    Key::new(
        "pingpong simulated PCK key",
        "ebf8797d4b554c8bd28325c3561990a153941d08f165fc9967825cf1428cc3dd",
        "e2616df8d78af7eef2a5abbf99f04ceab58d558a698c9fa1757ca472107b12bc",
    )
});
pub(super) static TCB_SIGNING_KEY: LazyLock<Key> = LazyLock::new(|| {
    Key::new(
        "pingpong simulated TCB signing key",
        "f00b688bdc56310d7c14c4aab4364830c75875b8bb5da2f4b0bb8f78960e0b13",
        "dddf024ed76f014516032e6e263955e17d657d02b682c20bfe0bfe4fdebee8ff",
    )
});
pub(super) static ATTESTATION_KEY: LazyLock<Key> = LazyLock::new(|| {
    Key::new(
        "pingpong simulated attestation key",
        "ed8d73efb93ada07f27f784a46c1e97125ae71d56820598a117978b4da570d42",
        "5a7f1ccc22c5844d0fca3e69cfc5c1e003d12a5f2e236fc21a5907118331cfa3",
    )
});

type Authority = CertifiedIssuer<'static, &'static Key>;

static ROOT: LazyLock<Authority> = LazyLock::new(|| {
    Authority::self_signed(authority("Root CA", 1), &ROOT_KEY).expect("the root is well formed")
});
static PCK_CA: LazyLock<Authority> = LazyLock::new(|| {
    Authority::signed_by(authority("PCK Platform CA", 0), &PCK_CA_KEY, &ROOT)
        .expect("the CA is well formed")
});

/// The root's certificate, DER.
pub(crate) fn root_certificate() -> Vec<u8> {
    ROOT.der().to_vec()
}

pub(super) fn pck_ca_chain() -> String {
    PCK_CA.pem() + &ROOT.pem()
}

pub(super) fn tcb_signing_chain() -> Result<String, PlatformError> {
    let signer = certificate("TCB Signing").signed_by(&*TCB_SIGNING_KEY, &ROOT);
    Ok(signer.map_err(failed)?.pem() + &ROOT.pem())
}

pub(super) fn pck_chain(
    platform: &SimulatedPlatform,
    cpu_svn: [u8; 16],
) -> Result<String, PlatformError> {
    let mut pck = certificate("PCK Certificate");
    pck.serial_number = Some(serial(&platform.platform_id.0));
    pck.custom_extensions = vec![CustomExtension::from_oid_content(
        &SGX_EXTENSION,
        sgx_extension(platform, cpu_svn),
    )];
    Ok(pck.signed_by(&*PCK_KEY, &PCK_CA).map_err(failed)?.pem() + &pck_ca_chain())
}

pub(super) fn root_crl(validity: &Range<u64>) -> Result<Vec<u8>, PlatformError> {
    crl(&ROOT, validity, None)
}

pub(super) fn pck_crl(
    validity: &Range<u64>,
    revoked: Option<PlatformId>,
) -> Result<Vec<u8>, PlatformError> {
    crl(&PCK_CA, validity, revoked)
}

/// A P-256 key whose secret is the hash of a phrase.
pub(super) struct Key {
    secret: [u8; 32],
    public: Vec<u8>,
}

impl Key {
    /// ring checks a public key against its secret, but cannot derive it.
    fn new(phrase: &str, x: &str, y: &str) -> Self {
        Self {
            secret: sha256(phrase.as_bytes()),
            public: hex::decode(format!("04{x}{y}")).expect("the coordinates are hex"),
        }
    }

    pub(super) fn coordinates(&self) -> &[u8] {
        &self.public[1..]
    }

    /// Signs as quotes and Intel's JSON documents do: `r` then `s`.
    pub(super) fn sign_raw(&self, message: &[u8]) -> Result<Vec<u8>, PlatformError> {
        self.sign_as(&ECDSA_P256_SHA256_FIXED_SIGNING, message)
            .map_err(failed)
    }

    fn sign_as(
        &self,
        format: &'static EcdsaSigningAlgorithm,
        message: &[u8],
    ) -> Result<Vec<u8>, rcgen::Error> {
        let random = SystemRandom::new();
        let pair = EcdsaKeyPair::from_private_key_and_public_key(
            format,
            &self.secret,
            &self.public,
            &random,
        )
        .map_err(|error| rcgen::Error::RingKeyRejected(error.to_string()))?;
        let signature = pair
            .sign(&random, message)
            .map_err(|_| rcgen::Error::RingUnspecified)?;
        Ok(signature.as_ref().to_vec())
    }
}

impl PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        self.sign_as(&ECDSA_P256_SHA256_ASN1_SIGNING, message)
    }
}

fn certificate(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, format!("PingPong Simulated {name}"));
    params.distinguished_name.push(
        DnType::OrganizationName,
        "Not Intel: no privacy from the host",
    );
    params.serial_number = Some(serial(name.as_bytes()));
    params.not_before = date_time_ymd(1970, 1, 1);
    params.not_after = date_time_ymd(9999, 12, 31);
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params
}

fn authority(name: &str, authorities_below: u8) -> CertificateParams {
    let mut params = certificate(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(authorities_below));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn serial(name: &[u8]) -> SerialNumber {
    SerialNumber::from_slice(&sha256(name)[..16])
}

fn crl(
    issuer: &Authority,
    validity: &Range<u64>,
    revoked: Option<PlatformId>,
) -> Result<Vec<u8>, PlatformError> {
    let time =
        |seconds: u64| date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds.min(END_OF_TIME));
    let revoked = revoked.map(|id| RevokedCertParams {
        serial_number: serial(&id.0),
        revocation_time: time(validity.start),
        reason_code: None,
        invalidity_date: None,
    });
    let params = CertificateRevocationListParams {
        this_update: time(validity.start),
        next_update: time(validity.end),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: revoked.into_iter().collect(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    Ok(params.signed_by(issuer).map_err(failed)?.der().to_vec())
}

/// The extension in which a PCK certificate names the processor and its patch level.
fn sgx_extension(platform: &SimulatedPlatform, cpu_svn: [u8; 16]) -> Vec<u8> {
    fn entry(list: &mut DERWriterSeq<'_>, arcs: &[u64], value: impl FnOnce(DERWriter<'_>)) {
        list.next().write_sequence(|pair| {
            pair.next()
                .write_oid(&ObjectIdentifier::new([&SGX_EXTENSION, arcs].concat()));
            value(pair.next());
        });
    }
    let tcb = |list: &mut DERWriterSeq<'_>| {
        for (component, svn) in (1..).zip(cpu_svn) {
            entry(list, &[2, component], |value| value.write_u8(svn));
        }
        entry(list, &[2, 17], |value| value.write_u16(PCE_SVN));
        entry(list, &[2, 18], |value| value.write_bytes(&cpu_svn));
    };
    yasna::construct_der(|extension| {
        extension.write_sequence(|list| {
            entry(list, &[1], |ppid| ppid.write_bytes(&platform.platform_id.0));
            entry(list, &[2], |level| level.write_sequence(tcb));
            entry(list, &[3], |pce_id| pce_id.write_bytes(&[0, 0]));
            entry(list, &[4], |fmspc| fmspc.write_bytes(&platform.fmspc));
            entry(list, &[5], |sgx_type| sgx_type.write_enum(1));
        });
    })
}

fn failed(error: rcgen::Error) -> PlatformError {
    PlatformError(format!("the simulated platform cannot sign: {error}"))
}
