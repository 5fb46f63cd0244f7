//! Signed leave for running nodes to hand what they store to builds and machines that they do not list.
//!
//! Each policy names a key of its own, which signs only its successor. So an approval is of no use
//! against a later policy that has dropped that key.

use ring::signature::{Ed25519KeyPair, KeyPair};

use crate::{
    Approval, ApprovalKey, Policy, PolicyError,
    ids::Hex,
    peers::{AllowLists, approval_message},
};

/// The secret half of an [`ApprovalKey`].
#[derive(Debug)]
pub struct Approver(Ed25519KeyPair);

impl Approver {
    /// The key that these random bytes stand for.
    pub fn new(seed: &[u8; 32]) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed"))
    }

    /// What a policy lists in `approvalKeys`.
    pub fn public_key(&self) -> ApprovalKey {
        let key = self.0.public_key().as_ref().try_into();
        Hex(key.expect("an Ed25519 key is 32 bytes"))
    }

    /// Lets nodes that list this key hand over to nodes that run with `policy`.
    pub fn approve(&self, policy: &Policy) -> Approval {
        let signature = self.0.sign(&approval_message(&AllowLists::of(policy)));
        let bytes = signature.as_ref().try_into();
        Hex(bytes.expect("an Ed25519 signature is 64 bytes"))
    }
}

impl Policy {
    /// This policy with the builds, machines and keys of `previous` too, as a rollout needs them.
    pub fn including(mut self, previous: &Self) -> Result<Self, PolicyError> {
        fn add<T: Copy + PartialEq>(list: Option<&mut Vec<T>>, more: Option<&Vec<T>>) {
            if let (Some(list), Some(more)) = (list, more) {
                let missing: Vec<_> = more.iter().filter(|item| !list.contains(item)).collect();
                list.extend(missing);
            }
        }
        if AllowLists::of(previous).is_lifted_by(&AllowLists::of(&self)) {
            return Err(PolicyError::new(
                "the previous policy has mrEnclaves or platformIds and this one does not; \
                 an approval can lengthen a list, but not remove it",
            ));
        }
        add(self.mr_enclaves.as_mut(), previous.mr_enclaves.as_ref());
        add(self.platform_ids.as_mut(), previous.platform_ids.as_ref());
        add(Some(&mut self.approval_keys), Some(&previous.approval_keys));
        self.check_lengths().map(|()| self)
    }

    /// The first of `mrEnclaves`, `platformIds` and `approvalKeys` in which `other` allows more.
    pub fn list_exceeded_by(&self, other: &Self) -> Option<&'static str> {
        AllowLists::of(self).exceeded_by(&AllowLists::of(other))
    }
}
