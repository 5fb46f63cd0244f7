//! Which other enclaves a node shares metadata with.
//!
//! The host chooses a node's peer policy, so it can only narrow what is compiled in, and the quote
//! carries it. Metadata goes only to a node whose own peer policy is as narrow, or is approved. So
//! what a client demands of its entry holds for every enclave that its metadata can reach.

use std::collections::BTreeSet;

use ring::signature::{ED25519, UnparsedPublicKey};

use crate::{
    Approval, ApprovalKey, Floors, Measurement, PlatformId, Policy, QuoteRefusal, Reason, Report,
    Tcb, TcbStatus,
    ids::Hex,
    policy::{DEFAULT_ADVISORIES, DEFAULT_STATUSES},
    wire::{Reader, put_field},
};

/// The builds and machines that may see metadata, and the keys that may approve others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct AllowLists {
    builds: Option<BTreeSet<Measurement>>,
    machines: Option<BTreeSet<PlatformId>>,
    keys: BTreeSet<ApprovalKey>,
}

/// The part of a [`Policy`] that a node holds its peers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PeerPolicy {
    lists: AllowLists,
    approval: Option<Approval>,
    /// Zero if it adds nothing to the compiled-in floor.
    min_evaluation_number: u32,
    /// For each default status and advisory, whether it is still accepted.
    statuses: [bool; DEFAULT_STATUSES.len()],
    advisories: [bool; DEFAULT_ADVISORIES.len()],
}

impl AllowLists {
    pub(crate) fn of(policy: &Policy) -> Self {
        Self {
            builds: policy.mr_enclaves.clone().map(BTreeSet::from_iter),
            machines: policy.platform_ids.clone().map(BTreeSet::from_iter),
            keys: policy.approval_keys.iter().copied().collect(),
        }
    }

    /// The first field in which `other` allows more.
    pub(crate) fn exceeded_by(&self, other: &Self) -> Option<&'static str> {
        fn holds<T: Ord>(ours: &Option<BTreeSet<T>>, theirs: &Option<BTreeSet<T>>) -> bool {
            (ours.as_ref()).is_none_or(|ours| theirs.as_ref().is_some_and(|t| t.is_subset(ours)))
        }
        // With no list, there is nothing that a key could add.
        let has_list = self.builds.is_some() || self.machines.is_some();
        if !holds(&self.builds, &other.builds) {
            Some("mrEnclaves")
        } else if !holds(&self.machines, &other.machines) {
            Some("platformIds")
        } else {
            (has_list && !other.keys.is_subset(&self.keys)).then_some("approvalKeys")
        }
    }

    /// Whether `other` leaves out a list that this has. No approval allows that.
    pub(crate) fn is_lifted_by(&self, other: &Self) -> bool {
        (self.builds.is_some() && other.builds.is_none())
            || (self.machines.is_some() && other.machines.is_none())
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_list(&mut out, self.builds.as_ref());
        put_list(&mut out, self.machines.as_ref());
        put_list(&mut out, Some(&self.keys));
        out
    }
}

impl Default for PeerPolicy {
    fn default() -> Self {
        Self::of(&Policy::default())
    }
}

impl PeerPolicy {
    pub(crate) fn of(policy: &Policy) -> Self {
        Self {
            lists: AllowLists::of(policy),
            approval: policy.approval,
            min_evaluation_number: policy.min_evaluation_number.unwrap_or(0),
            statuses: DEFAULT_STATUSES.map(|status| policy.accepts_status(status)),
            advisories: DEFAULT_ADVISORIES.map(|id| policy.accepts_advisory(id)),
        }
    }

    /// Checks a peer that the compiled-in policy has admitted, and whose peer policy is `theirs`.
    pub(crate) fn check_peer(
        &self,
        theirs: &Self,
        report: &Report,
        tcb: &Tcb,
    ) -> Result<(), QuoteRefusal> {
        let lists = self.lists_for(theirs);
        let policy = Policy {
            mr_enclaves: lists.builds.clone().map(Vec::from_iter),
            platform_ids: lists.machines.clone().map(Vec::from_iter),
            min_evaluation_number: Some(self.min_evaluation_number),
            accepted_tcb_statuses: Some(kept::<TcbStatus, _>(DEFAULT_STATUSES, self.statuses)),
            accepted_advisories: Some(kept(DEFAULT_ADVISORIES, self.advisories)),
            ..Policy::default()
        };
        policy.check_enclave(report)?;
        policy.check_processor(tcb)
    }

    /// Checks that a node with `theirs` and `floors` would pass this node's metadata no further.
    pub(crate) fn check_receiver(&self, theirs: &Self, floors: Floors) -> Result<(), QuoteRefusal> {
        let remedy = "give both the same PINGPONG_POLICY, or have longer lists approved \
                      (`pingpong attest approve`)";
        self.check_bounds(self.lists_for(theirs), theirs, floors, remedy)
    }

    /// The same for a client, which goes by its own lists whatever was approved.
    pub(crate) fn check_entry(&self, theirs: &Self, floors: Floors) -> Result<(), QuoteRefusal> {
        let remedy = "get the current policy from its publisher, or have the cluster's operator \
                      give every node yours (spec.attestation, or PINGPONG_POLICY)";
        self.check_bounds(&self.lists, theirs, floors, remedy)
    }

    fn check_bounds(
        &self,
        lists: &AllowLists,
        theirs: &Self,
        floors: Floors,
        remedy: &str,
    ) -> Result<(), QuoteRefusal> {
        let floor = floors.evaluation_number.max(theirs.min_evaluation_number);
        if floor < self.min_evaluation_number {
            return Err(Reason::LowFloor.because(format!(
                "the node accepts peers from TCB evaluation {floor}, below minEvaluationNumber {}; \
                 give every node that minimum (spec.attestation, or PINGPONG_POLICY)",
                self.min_evaluation_number
            )));
        }
        let adds = |ours: &[bool], theirs: &[bool]| ours.iter().zip(theirs).any(|(a, b)| b > a);
        let field = (lists.exceeded_by(&theirs.lists))
            .or(adds(&self.statuses, &theirs.statuses).then_some("acceptedTcbStatuses"))
            .or(adds(&self.advisories, &theirs.advisories).then_some("acceptedAdvisories"));
        match field {
            Some(field) => Err(Reason::LaxPeerPolicy.because(format!(
                "the node would share metadata with enclaves that {field} does not allow; {remedy}"
            ))),
            None => Ok(()),
        }
    }

    /// The peer's lists if one of our keys has approved them, and otherwise ours.
    fn lists_for<'a>(&'a self, theirs: &'a Self) -> &'a AllowLists {
        let is_approved = theirs.approval.is_some_and(|approval| {
            let mut keys = self.lists.keys.iter();
            keys.any(|key| approves(key, &theirs.lists, &approval))
        });
        match is_approved && !self.lists.is_lifted_by(&theirs.lists) {
            true => &theirs.lists,
            false => &self.lists,
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = self.lists.encode();
        put_field(&mut out, self.approval.as_ref().map_or(&[], |hex| &hex.0));
        out.extend(self.min_evaluation_number.to_le_bytes());
        out.extend(self.statuses.map(u8::from));
        out.extend(self.advisories.map(u8::from));
        out
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let policy = Self {
            lists: AllowLists {
                builds: read_list(&mut reader)?,
                machines: read_list(&mut reader)?,
                keys: read_list(&mut reader)??,
            },
            approval: reader.field()?.try_into().ok().map(Hex),
            min_evaluation_number: reader.u32()?,
            statuses: reader.array()?.map(|byte| byte == 1),
            advisories: reader.array()?.map(|byte| byte == 1),
        };
        // The quote covers the hash of the encoding, so there must be only one.
        (policy.encode() == bytes).then_some(policy)
    }
}

fn kept<T, const N: usize>(all: [impl Into<T>; N], is_kept: [bool; N]) -> Vec<T> {
    let pairs = all.into_iter().zip(is_kept);
    pairs
        .filter_map(|(item, is_kept)| is_kept.then(|| item.into()))
        .collect()
}

fn put_list<const N: usize>(out: &mut Vec<u8>, list: Option<&BTreeSet<Hex<N>>>) {
    out.push(list.is_some().into());
    let items = list.into_iter().flatten().flat_map(|item| item.0);
    put_field(out, &items.collect::<Vec<_>>());
}

fn read_list<const N: usize>(reader: &mut Reader<'_>) -> Option<Option<BTreeSet<Hex<N>>>> {
    let ([is_some], (items, _)) = (reader.array()?, reader.field()?.as_chunks());
    Some((is_some == 1).then(|| items.iter().copied().map(Hex).collect()))
}

fn approves(key: &ApprovalKey, lists: &AllowLists, approval: &Approval) -> bool {
    let key = UnparsedPublicKey::new(&ED25519, key.0);
    key.verify(&approval_message(lists), &approval.0).is_ok()
}

/// What an [`Approval`] signs.
pub(crate) fn approval_message(lists: &AllowLists) -> Vec<u8> {
    [&b"pingpong approval v1"[..], &lists.encode()].concat()
}
