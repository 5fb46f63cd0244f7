//! The few X.509 checks that are needed apart from a whole quote. They can only refuse:
//! nothing is admitted unless `dcap-qvl` has verified it too.

use ring::{
    digest::{SHA256, digest},
    signature::{ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_FIXED, UnparsedPublicKey},
};
use x509_cert::{
    Certificate,
    crl::CertificateList,
    der::{Decode, DecodePem, Encode, EncodePem, asn1::BitString, pem::LineEnding},
};

use crate::PlatformKind;

/// SHA-256 of the public key of Intel's SGX root, as an uncompressed point.
const INTEL_ROOT_KEY_DIGEST: &str =
    "a512ddae5b8a05fd0738d708f29ddccaca53aad8b3698e77194cb05cc0723e89";

/// The same for the test root, under which the simulated platform issues its quotes.
#[cfg(feature = "simulated")]
const SIMULATED_ROOT_KEY_DIGEST: &str =
    "277c70aa7803d1fe49a0ec2e543474f28be0f087b94eb4605550c3b693a84267";

/// Reads exactly `N` PEM certificates, with nothing around them but line ends and a C terminator.
pub(crate) fn chain<const N: usize>(pem: &[u8]) -> Option<[Certificate; N]> {
    let text = str::from_utf8(pem)
        .ok()?
        .trim_end_matches(['\0', '\r', '\n']);
    let blocks = text
        .split_inclusive("-----END CERTIFICATE-----")
        .take(N + 1);
    let certificates = blocks.map(|block| {
        let block = block.trim_start_matches(['\r', '\n']);
        let certificate = Certificate::from_pem(block).ok()?;
        // The parser forgives some changed bytes, which must not pass for the same certificate.
        let canonical = certificate.to_pem(LineEnding::LF).ok()?;
        canonical.lines().eq(block.lines()).then_some(certificate)
    });
    certificates.collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub(crate) fn crl(der: &[u8]) -> Option<CertificateList> {
    CertificateList::from_der(der).ok()
}

/// The platform whose root has this certificate's key, if this build knows it.
pub(crate) fn root_kind(root: &Certificate) -> Option<PlatformKind> {
    match hex::encode(sha256(key(root))).as_str() {
        INTEL_ROOT_KEY_DIGEST => Some(PlatformKind::Sgx),
        #[cfg(feature = "simulated")]
        SIMULATED_ROOT_KEY_DIGEST => Some(PlatformKind::Simulated),
        _ => None,
    }
}

pub(crate) fn issued(issuer: &Certificate, subject: &Certificate) -> bool {
    subject.signature_algorithm() == subject.tbs_certificate().signature()
        && signed_der(issuer, subject.tbs_certificate(), subject.signature())
}

pub(crate) fn issued_crl(issuer: &Certificate, crl: &CertificateList) -> bool {
    signed_der(issuer, &crl.tbs_cert_list, &crl.signature)
}

/// Checks a signature in the form that Intel's JSON documents use: `r` then `s`.
pub(crate) fn signed(signer: &Certificate, message: &[u8], signature: &[u8]) -> bool {
    let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, key(signer));
    key.verify(message, signature).is_ok()
}

pub(crate) fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, bytes).as_ref());
    hash
}

fn signed_der(signer: &Certificate, body: &impl Encode, signature: &BitString) -> bool {
    let (Ok(body), Some(signature)) = (body.to_der(), signature.as_bytes()) else {
        return false;
    };
    let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key(signer));
    key.verify(&body, signature).is_ok()
}

fn key(certificate: &Certificate) -> &[u8] {
    let info = certificate.tbs_certificate().subject_public_key_info();
    info.subject_public_key.raw_bytes()
}
