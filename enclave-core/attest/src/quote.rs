//! An SGX DCAP quote, version 3.

use std::fmt;

use dcap_qvl::quote::{AuthData, AuthDataV3, EnclaveReport};
use scale::{Decode, Encode as _};
use x509_cert::{Certificate, der::Encode};

use crate::{Measurement, PlatformKind, QuoteRefusal, Reason, pki, wire::Reader};

pub(crate) const VERSION: u16 = 3;
pub(crate) const CERTIFICATION_PCK_CHAIN: u16 = 5;
pub(crate) const DEBUG_FLAG: u8 = 0x02;

/// What a quote states about its enclave. None of it is true until the quote is verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The hash of the enclave as it was loaded.
    pub mr_enclave: Measurement,
    /// The hash of the key that signed it.
    pub mr_signer: Measurement,
    /// Which of the signer's products it is.
    pub product_id: u16,
    /// Its security version.
    pub svn: u16,
    /// Whether the host can read its memory.
    pub debug: bool,
    /// What the enclave asked to have quoted.
    pub report_data: [u8; 64],
}

/// The processors that share one set of collateral.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    /// Family, model, stepping and platform type.
    pub fmspc: [u8; 6],
    /// Who certifies them.
    pub ca: PckCa,
}

/// Which of Intel's two authorities issues a processor's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PckCa {
    /// For single-socket processors.
    Processor,
    /// For servers that can hold several.
    Platform,
}

/// A quote that is well formed, and not yet verified.
#[derive(Clone, Debug)]
pub struct Quote<'a> {
    bytes: &'a [u8],
    report: Report,
    /// The signatures, and the quoting enclave's report.
    proof: Box<AuthDataV3>,
    /// The processor's certificate, its issuer and the root.
    chain: [Certificate; 3],
}

impl<'a> Quote<'a> {
    /// Real quotes are under 5 KiB, and Gramine returns at most this.
    pub const MAX_BYTES: usize = 8 << 10;

    /// The largest buffer that a quote is read from.
    pub const MAX_PADDED_BYTES: usize = 1 << 20;

    /// Checks that `bytes` are one quote, followed by nothing but the zeros of an oversized buffer.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, QuoteRefusal> {
        let malformed = |what: &str| {
            Reason::Malformed.because(format!(
                "the quote {what}; expected the raw bytes of one SGX DCAP quote"
            ))
        };
        let has_data = |rest: &[u8]| rest.iter().any(|&byte| byte != 0);
        if bytes.len() > Self::MAX_PADDED_BYTES {
            return Err(malformed("is over 1 MiB"));
        }
        let (head, tail) = bytes.split_at(bytes.len().min(Self::MAX_BYTES));
        if has_data(tail) {
            return Err(malformed("is over 8 KiB"));
        }
        match Reader(bytes).u16() {
            Some(VERSION) | None => {}
            Some(version @ 1..=15) => {
                return Err(Reason::UnsupportedVersion.because(format!(
                    "the quote has version {version}; only SGX DCAP quotes of version 3 are read"
                )));
            }
            Some(_) => return Err(malformed("has no quote header")),
        }
        let (length, report, proof) = decode(head).ok_or_else(|| {
            malformed(&format!(
                "is cut short or has a wrong length field ({} bytes)",
                bytes.len()
            ))
        })?;
        if has_data(&head[length..]) {
            return Err(Reason::Malformed.because(format!(
                "the quote is followed by other data, such as Open Enclave's custom claims; \
                 keep only its {length} bytes"
            )));
        }
        let certification_type = proof.certification_data.cert_type;
        if certification_type != CERTIFICATION_PCK_CHAIN {
            return Err(Reason::Malformed.because(format!(
                "the quote carries no PCK certificate chain (certification type \
                 {certification_type}); configure the quote provider library of the host's AESM"
            )));
        }
        let chain = pki::chain(&proof.certification_data.body.data)
            .ok_or_else(|| malformed("has a damaged PCK chain"))?;
        Ok(Self {
            bytes: &bytes[..length],
            report,
            proof: proof.into(),
            chain,
        })
    }

    /// What the quote states.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Which collateral the quote needs, once its certificates are seen to lead to `platform`'s root.
    pub fn family(&self, platform: PlatformKind) -> Result<Family, QuoteRefusal> {
        self.check_root(platform)?;
        let [pck, ca, root] = &self.chain;
        match self.pck_extension() {
            Some(extension) if pki::issued(root, ca) && pki::issued(ca, pck) => Ok(Family {
                fmspc: extension.fmspc,
                ca: PckCa::of(ca),
            }),
            _ => Err(damaged_chain()),
        }
    }

    /// The processor's family and patch level, as its certificate states them.
    pub(crate) fn pck_extension(&self) -> Option<dcap_qvl::intel::PckExtension> {
        dcap_qvl::intel::parse_pck_extension(&self.chain[0].to_der().ok()?).ok()
    }

    /// The quoting enclave's report, if the processor's certificate vouches for it.
    pub(crate) fn quoting_enclave(&self) -> Option<Report> {
        let (report, signature) = (&self.proof.qe_report, &self.proof.qe_report_signature);
        Report::parse(report).filter(|_| pki::signed(&self.chain[0], report, signature))
    }

    /// Without any padding.
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn check_root(&self, platform: PlatformKind) -> Result<(), QuoteRefusal> {
        let [.., root] = &self.chain;
        if pki::root_kind(root) == Some(platform) {
            return pki::issued(root, root)
                .then_some(())
                .ok_or_else(damaged_chain);
        }
        Err(Reason::WrongPlatform.because(match platform {
            PlatformKind::Sgx => {
                "the policy asks for SGX, but Intel did not certify this quote; the node is \
                 simulated or an impostor, and gives no privacy from its host"
            }
            PlatformKind::Simulated => {
                "the policy's platform is Simulated, but the quote is not under a test root \
                 that this build holds; set platform to SGX for real enclaves"
            }
        }))
    }
}

impl Report {
    /// Reads the 384-byte body that starts an SGX report.
    pub fn parse(mut body: &[u8]) -> Option<Self> {
        EnclaveReport::decode(&mut body).ok().as_ref().map(Self::of)
    }

    fn of(report: &EnclaveReport) -> Self {
        Self {
            mr_enclave: report.mr_enclave.into(),
            mr_signer: report.mr_signer.into(),
            product_id: report.isv_prod_id,
            svn: report.isv_svn,
            debug: report.attributes[0] & DEBUG_FLAG != 0,
            report_data: report.report_data,
        }
    }
}

impl PckCa {
    pub(crate) fn of(ca: &Certificate) -> Self {
        if ca
            .tbs_certificate()
            .subject()
            .to_string()
            .contains("Platform CA")
        {
            Self::Platform
        } else {
            Self::Processor
        }
    }
}

/// As Intel's service spells it.
impl fmt::Display for PckCa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Processor => "processor",
            Self::Platform => "platform",
        })
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "FMSPC {} ({} CA)",
            hex::encode_upper(self.fmspc),
            self.ca
        )
    }
}

fn damaged_chain() -> QuoteRefusal {
    Reason::BadSignature
        .because("the quote's certificates were changed or forged; do not trust this node")
}

/// Returns the length, the report and the proof of the quote that `bytes` start with.
fn decode(bytes: &[u8]) -> Option<(usize, Report, AuthDataV3)> {
    let quote = dcap_qvl::quote::Quote::parse(bytes).ok()?;
    // The parser skips whatever a length field covers beyond the last part.
    let exact = Some(quote.encode()).filter(|exact| bytes.starts_with(exact))?;
    let AuthData::V3(proof) = quote.auth_data else {
        return None;
    };
    Some((exact.len(), Report::of(quote.report.as_sgx()?), proof))
}
