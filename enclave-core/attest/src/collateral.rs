//! What Intel publishes for judging quotes: TCB levels, the quoting enclave's identity, revocations.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use x509_cert::{
    Certificate,
    crl::CertificateList,
    ext::pkix::{
        CrlDistributionPoints,
        name::{DistributionPointName, GeneralName},
    },
};

use crate::{
    Family, PckCa, PlatformKind, QuoteRefusal, Reason, pki, rfc3339,
    wire::{Reader, put_field},
};

/// Collateral for one [`Family`]. In JSON, the binary fields are hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collateral {
    /// PEM: the PCK CA and the root.
    pub pck_crl_issuer_chain: String,
    /// DER: what the root has revoked.
    #[serde(with = "hex")]
    pub root_ca_crl: Vec<u8>,
    /// DER: what the PCK CA has revoked.
    #[serde(with = "hex")]
    pub pck_crl: Vec<u8>,
    /// PEM: the signer of `tcb_info` and the root.
    pub tcb_info_issuer_chain: String,
    /// JSON, byte for byte as it was signed.
    pub tcb_info: String,
    /// ECDSA `r` and `s`.
    #[serde(with = "hex")]
    pub tcb_info_signature: Vec<u8>,
    /// PEM: the signer of `qe_identity` and the root.
    pub qe_identity_issuer_chain: String,
    /// JSON, byte for byte as it was signed.
    pub qe_identity: String,
    /// ECDSA `r` and `s`.
    #[serde(with = "hex")]
    pub qe_identity_signature: Vec<u8>,
}

/// How fresh a set of collateral is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CollateralSummary {
    /// When its newest part was issued.
    pub issued_at: u64,
    /// When its first part expires.
    pub expires_at: u64,
    /// The lower of its two documents' `tcbEvaluationDataNumber`.
    pub evaluation_number: u32,
    /// The higher of the two.
    pub highest_evaluation_number: u32,
    parts_issued_at: [u64; 4],
}

impl CollateralSummary {
    /// Whether taking this in place of `other` would go back in any part.
    pub fn is_behind(&self, other: &Self) -> bool {
        let mut parts = self.parts_issued_at.iter().zip(&other.parts_issued_at);
        self.evaluation_number < other.evaluation_number
            || parts.any(|(ours, theirs)| ours < theirs)
    }
}

/// A part's name, with when it was issued and when it expires.
type Dated = (&'static str, Option<(u64, u64)>);

/// The fields that TCB info and QE identity have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    version: u32,
    issue_date: String,
    next_update: String,
    tcb_evaluation_data_number: u32,
    fmspc: Option<String>,
}

impl Collateral {
    /// Reads the JSON form, in UTF-8. A `pck_certificate_chain` is ignored: only the quote's own counts.
    pub fn from_json(json: &[u8]) -> Result<Self, QuoteRefusal> {
        serde_json::from_slice(json).map_err(|error| bad(&format!("cannot be read: {error}")))
    }

    /// Writes the JSON form.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("strings always serialise")
    }

    /// Checks that it is genuine, current and for `family`, without judging any quote.
    ///
    /// A cache must use this and not a quote's verdict, or it would turn away the very update
    /// that revokes that quote.
    pub fn check(
        &self,
        platform: PlatformKind,
        family: Family,
        now: u64,
    ) -> Result<CollateralSummary, QuoteRefusal> {
        let summary = self.check_dates(now)?;
        let (ca, root) = issuer("PCK CRL", &self.pck_crl_issuer_chain, platform)?;
        for (name, signer, der) in [
            ("root CRL", &root, &self.root_ca_crl),
            ("PCK CRL", &ca, &self.pck_crl),
        ] {
            if !pki::issued_crl(signer, &crl(name, der)?) {
                return Err(bad(&format!("has a wrong signature on its {name}")));
            }
        }
        for (name, chain, text, signature) in [
            (
                "TCB info",
                &self.tcb_info_issuer_chain,
                &self.tcb_info,
                &self.tcb_info_signature,
            ),
            (
                "QE identity",
                &self.qe_identity_issuer_chain,
                &self.qe_identity,
                &self.qe_identity_signature,
            ),
        ] {
            let (signer, _) = issuer(name, chain, platform)?;
            if !pki::signed(&signer, text.as_bytes(), signature) {
                return Err(bad(&format!("has a wrong signature on its {name}")));
            }
        }
        // Intel signs TDX documents with the same key.
        let tcb_info = serde_json::from_str::<dcap_qvl::TcbInfo>(&self.tcb_info);
        let qe_identity = serde_json::from_str::<dcap_qvl::QeIdentity>(&self.qe_identity);
        if !tcb_info.is_ok_and(|info| info.id == "SGX")
            || !qe_identity.is_ok_and(|qe| qe.id == "QE")
        {
            return Err(bad("does not describe SGX"));
        }
        let fmspc = document("TCB info", &self.tcb_info)?
            .fmspc
            .unwrap_or_default();
        if !fmspc.eq_ignore_ascii_case(&hex::encode(family.fmspc)) || PckCa::of(&ca) != family.ca {
            return Err(bad(&format!(
                "is for FMSPC {fmspc} ({} CA), but the quote needs {family}",
                PckCa::of(&ca)
            )));
        }
        Ok(summary)
    }

    /// Names the part that is out of date, which `dcap-qvl` does not.
    pub(crate) fn check_dates(&self, now: u64) -> Result<CollateralSummary, QuoteRefusal> {
        let tcb_info = document("TCB info", &self.tcb_info)?;
        let qe_identity = document("QE identity", &self.qe_identity)?;
        if tcb_info.version != 3 {
            return Err(Reason::BadCollateral.because(format!(
                "the collateral's TCB info has format {}, not 3; fetch it from a version 4 PCS or PCCS",
                tcb_info.version
            )));
        }
        let parts = self.dates(&tcb_info, &qe_identity)?;
        let mut summary = CollateralSummary {
            issued_at: 0,
            parts_issued_at: [0; 4],
            expires_at: u64::MAX,
            evaluation_number: tcb_info
                .tcb_evaluation_data_number
                .min(qe_identity.tcb_evaluation_data_number),
            highest_evaluation_number: tcb_info
                .tcb_evaluation_data_number
                .max(qe_identity.tcb_evaluation_data_number),
        };
        for (part, (name, dates)) in parts.into_iter().enumerate() {
            let (issued_at, expires_at) =
                dates.ok_or_else(|| bad(&format!("has bad dates in its {name}")))?;
            if now >= expires_at {
                return Err(Reason::CollateralExpired.because(format!(
                    "the collateral's {name} expired at {}, and it is now {}; \
                     fetch fresh collateral, or correct this machine's clock",
                    rfc3339(expires_at),
                    rfc3339(now)
                )));
            }
            summary.parts_issued_at[part] = issued_at;
            summary.issued_at = summary.issued_at.max(issued_at);
            summary.expires_at = summary.expires_at.min(expires_at);
        }
        if now < summary.issued_at {
            return Err(Reason::CollateralNotYetValid.because(format!(
                "the collateral is not valid until {}, and it is now {}; correct this machine's clock",
                rfc3339(summary.issued_at),
                rfc3339(now)
            )));
        }
        Ok(summary)
    }

    /// When its first part expires, even if that has passed. `None` if it cannot be read.
    pub fn expires_at(&self) -> Option<u64> {
        let tcb_info = document("TCB info", &self.tcb_info).ok()?;
        let qe_identity = document("QE identity", &self.qe_identity).ok()?;
        let parts = self.dates(&tcb_info, &qe_identity).ok()?;
        parts.into_iter().map(|(_, dates)| Some(dates?.1)).min()?
    }

    fn dates(
        &self,
        tcb_info: &Document,
        qe_identity: &Document,
    ) -> Result<[Dated; 4], QuoteRefusal> {
        Ok([
            ("TCB info", tcb_info.dates()),
            ("QE identity", qe_identity.dates()),
            ("PCK CRL", crl_dates(&crl("PCK CRL", &self.pck_crl)?)),
            ("root CRL", crl_dates(&crl("root CRL", &self.root_ca_crl)?)),
        ])
    }

    /// The compact form that travels in evidence.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for field in [
            self.pck_crl_issuer_chain.as_bytes(),
            &self.root_ca_crl,
            &self.pck_crl,
            self.tcb_info_issuer_chain.as_bytes(),
            self.tcb_info.as_bytes(),
            &self.tcb_info_signature,
            self.qe_identity_issuer_chain.as_bytes(),
            self.qe_identity.as_bytes(),
            &self.qe_identity_signature,
        ] {
            put_field(&mut out, field);
        }
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let mut next = || reader.field().map(<[u8]>::to_vec);
        let text = |bytes| String::from_utf8(bytes).ok();
        let collateral = Self {
            pck_crl_issuer_chain: text(next()?)?,
            root_ca_crl: next()?,
            pck_crl: next()?,
            tcb_info_issuer_chain: text(next()?)?,
            tcb_info: text(next()?)?,
            tcb_info_signature: next()?,
            qe_identity_issuer_chain: text(next()?)?,
            qe_identity: text(next()?)?,
            qe_identity_signature: next()?,
        };
        reader.end().map(|()| collateral)
    }
}

/// Where the root of an issuer chain publishes its CRL, if it is `platform`'s root and says so.
pub fn root_crl_url(issuer_chain: &str, platform: PlatformKind) -> Option<String> {
    let (_, root) = issuer("root CRL", issuer_chain, platform).ok()?;
    let extension = root
        .tbs_certificate()
        .get_extension::<CrlDistributionPoints>();
    let (_, points) = extension.ok()??;
    let DistributionPointName::FullName(names) = points.0.into_iter().next()?.distribution_point?
    else {
        return None;
    };
    names.into_iter().find_map(|name| match name {
        GeneralName::UniformResourceIdentifier(url) => Some(url.to_string()),
        _ => None,
    })
}

impl Document {
    fn dates(&self) -> Option<(u64, u64)> {
        let seconds = |text| {
            let time = humantime::parse_rfc3339(text).ok()?;
            Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
        };
        Some((seconds(&self.issue_date)?, seconds(&self.next_update)?))
    }
}

fn crl_dates(crl: &CertificateList) -> Option<(u64, u64)> {
    let list = &crl.tbs_cert_list;
    Some((
        list.this_update.to_unix_duration().as_secs(),
        list.next_update?.to_unix_duration().as_secs(),
    ))
}

fn document(name: &str, json: &str) -> Result<Document, QuoteRefusal> {
    serde_json::from_str(json).map_err(|error| bad(&format!("has an unreadable {name}: {error}")))
}

fn crl(name: &str, der: &[u8]) -> Result<CertificateList, QuoteRefusal> {
    pki::crl(der).ok_or_else(|| bad(&format!("has an unreadable {name}")))
}

/// Returns the signer and the root of a chain that ends in `platform`'s root.
fn issuer(
    name: &str,
    chain: &str,
    platform: PlatformKind,
) -> Result<(Certificate, Certificate), QuoteRefusal> {
    match pki::chain(chain.as_bytes()) {
        Some([signer, root])
            if pki::root_kind(&root) == Some(platform)
                && pki::issued(&root, &root)
                && pki::issued(&root, &signer) =>
        {
            Ok((signer, root))
        }
        _ => Err(bad(&format!(
            "has no chain from its {name} to the {platform} root"
        ))),
    }
}

fn bad(what: &str) -> QuoteRefusal {
    Reason::BadCollateral.because(format!(
        "the collateral {what}; fetch it again for this quote"
    ))
}
