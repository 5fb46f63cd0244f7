//! A stand-in for SGX that issues real-format quotes and collateral under a public test root.
//!
//! It gives no privacy from the host: its keys are in this source, so anybody can quote anything.

mod authority;
mod collateral;

use std::ops::Range;

use dcap_qvl::quote::{EnclaveReport, Header};
use scale::Encode;

use crate::{
    Collateral, Floors, Measurement, PRODUCT_ID, Platform, PlatformError, PlatformId, PlatformKind,
    Policy, Report, SVN, TcbStatus, pki::sha256, quote, wire::put_field,
};
pub(crate) use authority::root_certificate;

const TEE_TYPE_SGX: u32 = 0;
const KEY_TYPE_P256: u16 = 2;
const PCE_SVN: u16 = 13;
const QE_SVN: u16 = 8;

/// INIT and MODE64BIT, as on a production enclave.
const ATTRIBUTE_FLAGS: u8 = 0x05;

/// A simulated enclave on a simulated processor. The default is this release on a patched Ice Lake.
#[derive(Clone, Debug)]
pub struct SimulatedPlatform {
    /// The enclave's measurement.
    pub mr_enclave: Measurement,
    /// Its signer.
    pub mr_signer: Measurement,
    /// Its product id.
    pub product_id: u16,
    /// Its security version.
    pub svn: u16,
    /// Whether it is a debug enclave.
    pub debug: bool,
    /// Its floors. If unset, the release's, with the enclave's own security version.
    pub floors: Option<Floors>,
    /// The processor's PPID.
    pub platform_id: PlatformId,
    /// The processor's family.
    pub fmspc: [u8; 6],
    /// The processor's patch level, by its status. If unset, it is below every listed level.
    pub tcb_status: Option<TcbStatus>,
    /// Advisories that the collateral adds to every level.
    pub extra_advisories: Vec<String>,
    /// Whether the collateral revokes this processor's certificate.
    pub revoked: bool,
    /// The collateral's evaluation number.
    pub evaluation_number: u32,
    /// When the collateral is valid. If unset, from a day before it is issued, for ten years.
    pub validity: Option<Range<u64>>,
}

impl Default for SimulatedPlatform {
    fn default() -> Self {
        Self {
            mr_enclave: sha256(b"pingpong simulated enclave").into(),
            mr_signer: sha256(b"pingpong simulated signer").into(),
            product_id: PRODUCT_ID,
            svn: SVN,
            debug: false,
            floors: None,
            platform_id: (*b"simulated CPU 01").into(),
            fmspc: *b"SIMSGX",
            tcb_status: Some(TcbStatus::SWHardeningNeeded),
            extra_advisories: Vec::new(),
            revoked: false,
            evaluation_number: Floors::RELEASE.evaluation_number,
            validity: None,
        }
    }
}

impl Policy {
    /// Admits the simulated platform as it is by default. This gives no privacy from the host.
    pub fn simulated() -> Self {
        Self {
            platform: PlatformKind::Simulated,
            mr_signer: Some(SimulatedPlatform::default().mr_signer),
            product_id: Some(PRODUCT_ID),
            min_svn: Some(Floors::RELEASE.svn),
            ..Self::default()
        }
    }
}

impl Platform for SimulatedPlatform {
    fn kind(&self) -> PlatformKind {
        PlatformKind::Simulated
    }

    fn report(&self) -> Result<Report, PlatformError> {
        Ok(self.report_with([0; 64]))
    }

    fn quote(&self, report_data: &[u8; 64]) -> Result<Vec<u8>, PlatformError> {
        let cpu_svn = collateral::cpu_svn(self.tcb_status);
        let mut quote = header();
        quote.extend(report_body(&self.report_with(*report_data), cpu_svn));

        let attestation_key = authority::ATTESTATION_KEY.coordinates();
        let auth_data: Vec<u8> = (0..32).collect();
        let mut binding = [0; 64];
        binding[..32].copy_from_slice(&sha256(&[attestation_key, &auth_data].concat()));
        let qe_report = report_body(&quoting_enclave(binding), cpu_svn);
        let chain = authority::pck_chain(self, cpu_svn)? + "\0";

        let mut proof = authority::ATTESTATION_KEY.sign_raw(&quote)?;
        proof.extend(attestation_key);
        proof.extend(&qe_report);
        proof.extend(authority::PCK_KEY.sign_raw(&qe_report)?);
        proof.extend(32u16.to_le_bytes());
        proof.extend(auth_data);
        proof.extend(quote::CERTIFICATION_PCK_CHAIN.to_le_bytes());
        put_field(&mut proof, chain.as_bytes());
        put_field(&mut quote, &proof);
        Ok(quote)
    }

    fn collateral(&self, now: u64) -> Result<Option<Collateral>, PlatformError> {
        collateral::issue(self, now).map(Some)
    }

    fn floors(&self) -> Floors {
        self.floors.unwrap_or(Floors {
            svn: self.svn,
            ..Floors::RELEASE
        })
    }
}

impl SimulatedPlatform {
    fn report_with(&self, report_data: [u8; 64]) -> Report {
        Report {
            mr_enclave: self.mr_enclave,
            mr_signer: self.mr_signer,
            product_id: self.product_id,
            svn: self.svn,
            debug: self.debug,
            report_data,
        }
    }
}

fn quoting_enclave(report_data: [u8; 64]) -> Report {
    Report {
        mr_enclave: sha256(b"pingpong simulated quoting enclave").into(),
        mr_signer: sha256(b"pingpong simulated quoting enclave signer").into(),
        product_id: 1,
        svn: QE_SVN,
        debug: false,
        report_data,
    }
}

fn header() -> Vec<u8> {
    let header = Header {
        version: quote::VERSION,
        attestation_key_type: KEY_TYPE_P256,
        tee_type: TEE_TYPE_SGX,
        qe_svn: QE_SVN,
        pce_svn: PCE_SVN,
        qe_vendor_id: dcap_qvl::INTEL_QE_VENDOR_ID,
        user_data: [0; 20],
    };
    header.encode()
}

fn report_body(report: &Report, cpu_svn: [u8; 16]) -> Vec<u8> {
    let mut attributes = [0; 16];
    attributes[0] = ATTRIBUTE_FLAGS | if report.debug { quote::DEBUG_FLAG } else { 0 };
    let body = EnclaveReport {
        cpu_svn,
        misc_select: 0,
        reserved1: [0; 28],
        attributes,
        mr_enclave: report.mr_enclave.0,
        reserved2: [0; 32],
        mr_signer: report.mr_signer.0,
        reserved3: [0; 96],
        isv_prod_id: report.product_id,
        isv_svn: report.svn,
        reserved4: [0; 60],
        report_data: report.report_data,
    };
    body.encode()
}
