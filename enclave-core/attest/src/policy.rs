//! Which genuine enclaves are admitted.

mod json;

use serde::{Deserialize, Serialize};

use crate::{
    Approval, ApprovalKey, Floors, Measurement, PlatformId, PlatformKind, PolicyError,
    QuoteRefusal, Reason, Report, Tcb, TcbStatus,
};

// Quotes refer to the items of these two lists by position.
pub(crate) const DEFAULT_STATUSES: [TcbStatus; 2] =
    [TcbStatus::UpToDate, TcbStatus::SWHardeningNeeded];

/// The two that apply to a fully patched Ice Lake.
pub(crate) const DEFAULT_ADVISORIES: [&str; 2] = ["INTEL-SA-00615", "INTEL-SA-00657"];

/// What a verified quote must show to be admitted.
///
/// `None` leaves a measurement unpinned and gives a TCB list its default. An empty list admits
/// nothing. The default takes any enclave on a patched SGX processor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "json::Fields", into = "json::Fields")]
pub struct Policy {
    /// The root of trust.
    pub platform: PlatformKind,
    /// MRSIGNER: the hash of the key that signed the enclave.
    pub mr_signer: Option<Measurement>,
    /// MRENCLAVE: the hashes of the builds that are accepted.
    pub mr_enclaves: Option<Vec<Measurement>>,
    /// ISVPRODID: which of the signer's products.
    pub product_id: Option<u16>,
    /// The lowest ISVSVN, for the node and for the peers that it talks to.
    pub min_svn: Option<u16>,
    /// The default is `UpToDate` and `SWHardeningNeeded`.
    pub accepted_tcb_statuses: Option<Vec<TcbStatus>>,
    /// The default is INTEL-SA-00615 and INTEL-SA-00657.
    pub accepted_advisories: Option<Vec<String>>,
    /// The lowest `tcbEvaluationDataNumber`, for the node and for the peers that it talks to.
    pub min_evaluation_number: Option<u32>,
    /// PPIDs: the processors that are accepted.
    pub platform_ids: Option<Vec<PlatformId>>,
    /// The keys that may approve other `mr_enclaves` and `platform_ids` for a node's peers.
    pub approval_keys: Vec<ApprovalKey>,
    /// This policy's lists, signed by a key of the policy that it follows.
    pub approval: Option<Approval>,
}

impl Policy {
    /// Whether it trusts the public test root.
    pub fn is_simulated(&self) -> bool {
        self.platform == PlatformKind::Simulated
    }

    /// Whether it names a signer or measurements. One that does not admits anybody's enclave.
    pub fn pins_enclave(&self) -> bool {
        self.mr_signer.is_some() || self.mr_enclaves.is_some()
    }

    /// Checks that its lists fit in a node's evidence.
    pub fn check_lengths(&self) -> Result<(), PolicyError> {
        for (name, length, most) in [
            (
                "mrEnclaves",
                self.mr_enclaves.as_ref().map_or(0, Vec::len),
                32,
            ),
            (
                "platformIds",
                self.platform_ids.as_ref().map_or(0, Vec::len),
                1024,
            ),
            ("approvalKeys", self.approval_keys.len(), 8),
        ] {
            if length > most {
                return Err(PolicyError::new(format!(
                    "{name} has {length} items, and a node takes {most}; retire those that are not in use"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn check_enclave(&self, report: &Report) -> Result<(), QuoteRefusal> {
        if let Some(signer) = self.mr_signer
            && signer != report.mr_signer
        {
            return Err(Reason::WrongSigner.because(format!(
                "the enclave's signer is {}, not {signer}; run an image from that signer, \
                 or check mrSigner against the release",
                report.mr_signer
            )));
        }
        if let Some(builds) = &self.mr_enclaves
            && !builds.contains(&report.mr_enclave)
        {
            return Err(Reason::WrongMeasurement.because(format!(
                "the enclave's measurement {} is not in mrEnclaves; run a listed image, \
                 or add the measurement if the release lists it",
                report.mr_enclave
            )));
        }
        if let Some(product) = self.product_id
            && product != report.product_id
        {
            return Err(Reason::WrongProduct.because(format!(
                "the enclave's product id is {}, not {product}; run the right image, \
                 or check productId",
                report.product_id
            )));
        }
        if let Some(min) = self.min_svn
            && report.svn < min
        {
            return Err(Reason::OldSvn.because(format!(
                "the enclave's security version is {}, below minSvn {min}; upgrade the node",
                report.svn
            )));
        }
        Ok(())
    }

    pub(crate) fn check_processor(&self, tcb: &Tcb) -> Result<(), QuoteRefusal> {
        if !self.accepts_status(tcb.status) {
            let advisories = match tcb.advisories.as_slice() {
                [] => String::new(),
                some => format!(" ({})", some.join(", ")),
            };
            return Err(Reason::TcbStatus.because(format!(
                "TCB is {}{advisories}; patch the node or add the status to acceptedTcbStatuses \
                 (between enclaves, only patching helps)",
                tcb.status
            )));
        }
        let advisories = tcb.advisories.iter().map(String::as_str);
        let open: Vec<_> = advisories.filter(|id| !self.accepts_advisory(id)).collect();
        if !open.is_empty() {
            return Err(Reason::Advisory.because(format!(
                "the processor is exposed to {}; patch the node or add that to acceptedAdvisories \
                 (between enclaves, only patching helps)",
                open.join(", ")
            )));
        }
        if let Some(min) = self.min_evaluation_number
            && tcb.evaluation_number < min
        {
            return Err(Reason::OldEvaluation.because(format!(
                "the collateral is from TCB evaluation {}, below minEvaluationNumber {min}; \
                 set the attestor's PINGPONG_ATTESTOR_TCB_EVALUATION to {min} or more",
                tcb.evaluation_number
            )));
        }
        if let Some(ids) = &self.platform_ids
            && !ids.contains(&tcb.platform_id)
        {
            return Err(Reason::UnknownPlatformId.because(format!(
                "processor {} is not in platformIds; move the node, \
                 or add the id if the machine is yours",
                tcb.platform_id
            )));
        }
        Ok(())
    }

    /// A node passes metadata on to its peers, so they must meet the same minimums.
    ///
    /// An evaluation above this release's floor is left to the node's peer policy. So the gate
    /// still admits the running nodes when the minimum is raised, and they can hand over.
    pub(crate) fn check_floors(&self, floors: Floors) -> Result<(), QuoteRefusal> {
        let pairs = [
            (
                "security version",
                floors.svn.into(),
                self.min_svn.map(u32::from),
            ),
            (
                "TCB evaluation",
                floors.evaluation_number,
                (self.min_evaluation_number).map(|min| min.min(Floors::RELEASE.evaluation_number)),
            ),
        ];
        for (name, floor, min) in pairs {
            if let Some(min) = min
                && floor < min
            {
                return Err(Reason::LowFloor.because(format!(
                    "the node accepts peers from {name} {floor}, below the policy's {min}; \
                     upgrade the node"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn accepts_status(&self, status: TcbStatus) -> bool {
        let statuses = self.accepted_tcb_statuses.as_deref();
        statuses.unwrap_or(&DEFAULT_STATUSES).contains(&status)
    }

    pub(crate) fn accepts_advisory(&self, id: &str) -> bool {
        match &self.accepted_advisories {
            Some(accepted) => accepted.iter().any(|a| a.eq_ignore_ascii_case(id)),
            None => DEFAULT_ADVISORIES.contains(&id),
        }
    }
}
