//! What a device tells the devices of friends: who it is, and which others the person has.

use serde::{Deserialize, Serialize};

use super::{PublicKey, encode};
use crate::{content::Content, limits::MAX_DEVICES};

/// A person who has changed devices more often than this needs a new invitation.
const MAX_REMOVED: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum PersonMessage {
    Card(Card),
    Introduction(Introduction),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    /// In the first card on a link.
    pub(crate) greeting: Option<Greeting>,
    pub(crate) devices: Devices,
    /// Those of the reader's devices that the writer sends to from now on.
    pub(crate) knows: Vec<ShortKey>,
    /// The reader's recovery key, as the writer has pinned it.
    pub(crate) pinned: Option<ShortKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub(crate) identity: PublicKey,
    pub(crate) device: PublicKey,
    /// The identity's signature of this link's session, so that nobody can claim another's key.
    pub(crate) proof: Vec<u8>,
    pub(crate) standing_place: Option<StandingPlace>,
}

/// Where a restored backup calls a friend's device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StandingPlace {
    pub(crate) token: Vec<u8>,
    pub(crate) secret: [u8; 32],
}

/// One cell, with which a restored backup asks a friend's device to shut all earlier devices out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) invitation: Vec<u8>,
    pub(crate) device: PublicKey,
    /// When it was restored, in Unix milliseconds.
    pub(crate) epoch: u64,
    /// Of the rest and the standing place's token, by the recovery key.
    pub(crate) signature: Vec<u8>,
}

/// An invitation from one device to another, sealed between their keys, and passed on by others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Introduction {
    pub(crate) from: Address,
    pub(crate) to: Address,
    pub(crate) sealed: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Address {
    pub(crate) identity: PublicKey,
    pub(crate) device: PublicKey,
}

/// A person's devices. When two lists merge, a removal wins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Devices {
    /// Oldest first.
    pub(crate) current: Vec<Device>,
    pub(crate) removed: Vec<ShortKey>,
    /// The key whose calls count. The first one stays.
    pub(crate) recovery: Option<PublicKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Device {
    /// In Unix seconds, or zero for a person's first. Of two devices, the later one invites the other.
    pub(crate) added: u32,
    pub(crate) key: PublicKey,
    /// Only its own person learns it.
    pub(crate) name: String,
}

/// Enough to tell one person's keys apart.
pub(crate) type ShortKey = [u8; 8];

pub(crate) fn short(key: &PublicKey) -> ShortKey {
    std::array::from_fn(|at| key[at])
}

impl PersonMessage {
    pub(crate) fn to_content(&self) -> Content {
        Content::new(Content::PERSON, encode(self))
    }
}

impl std::fmt::Debug for StandingPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("StandingPlace")
    }
}

impl Device {
    /// The one device that a person has after restoring a backup.
    pub(crate) fn restored(key: PublicKey, epoch: u64) -> Self {
        Self {
            added: (epoch / 1000) as u32,
            key,
            name: "restored".into(),
        }
    }
}

impl Devices {
    pub(crate) fn get(&self, key: &PublicKey) -> Option<&Device> {
        self.current.iter().find(|device| device.key == *key)
    }

    /// A removal also voids every device that its author did not know of. Otherwise a stolen device
    /// could link another just before the word of its removal comes, and live on in that.
    pub(crate) fn merge(&mut self, other: &Self) {
        let theirs = &other.removed[..other.removed.len().min(MAX_REMOVED)];
        let we_are_behind = theirs.iter().any(|key| !self.removed.contains(key));
        let they_are_behind = self.removed.iter().any(|key| !theirs.contains(key));
        if we_are_behind {
            let unknown = self
                .current
                .iter()
                .filter(|it| other.get(&it.key).is_none());
            self.removed.extend(
                unknown
                    .map(|it| short(&it.key))
                    .chain(theirs.iter().copied()),
            );
            self.removed.sort_unstable();
            self.removed.dedup();
        }
        // Past the limit some removals are forgotten, so no device may be added any more.
        if !they_are_behind && self.removed.len() < MAX_REMOVED {
            for device in other.current.iter().take(MAX_DEVICES) {
                if self.get(&device.key).is_none() {
                    self.current.push(device.clone());
                }
            }
        }
        self.current
            .retain(|it| !self.removed.contains(&short(&it.key)));
        self.current.sort();
        self.current.truncate(MAX_DEVICES);
        self.removed.truncate(MAX_REMOVED);
        self.recovery = self.recovery.or(other.recovery);
    }

    pub(crate) fn add(&mut self, device: Device) {
        let mut longer = self.clone();
        longer.current.push(device);
        self.merge(&longer);
    }

    pub(crate) fn remove(&mut self, key: &PublicKey) {
        let mut shorter = self.clone();
        shorter.removed.insert(0, short(key));
        self.merge(&shorter);
    }

    pub(crate) fn without_names(mut self) -> Self {
        self.current.iter_mut().for_each(|it| it.name.clear());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(current: &[u8], removed: &[u8], recovery: Option<u8>) -> Devices {
        let device = |&number: &u8| Device {
            added: number.into(),
            key: [number; 32],
            name: String::new(),
        };
        Devices {
            current: current.iter().map(device).collect(),
            removed: removed.iter().map(|&number| [number; 8]).collect(),
            recovery: recovery.map(|number| [number; 32]),
        }
    }

    fn merged(one: Devices, other: Devices) -> Vec<u32> {
        let both = [(one.clone(), &other), (other.clone(), &one)].map(|(mut first, second)| {
            first.merge(second);
            Vec::from_iter(first.current.iter().map(|device| device.added))
        });
        assert_eq!(both[0], both[1], "the order matters");
        both[0].clone()
    }

    #[test]
    fn devices_that_were_linked_at_once_all_count_but_for_a_fifth() {
        assert_eq!(
            merged(list(&[1, 2, 5], &[], None), list(&[1, 3, 4], &[], None)),
            [1, 2, 3, 4]
        );
    }

    #[test]
    fn a_removal_also_voids_a_device_that_was_linked_behind_its_back() {
        assert_eq!(
            merged(list(&[1, 2, 3], &[], None), list(&[2], &[1], None)),
            [2]
        );
        assert_eq!(
            merged(list(&[2, 3], &[1], None), list(&[2], &[1], None)),
            [2, 3]
        );
    }

    #[test]
    fn the_first_recovery_key_stays() {
        let mut devices = list(&[1], &[], None);
        devices.merge(&list(&[1], &[], Some(7)));
        devices.merge(&list(&[1], &[], Some(8)));
        assert_eq!(devices.recovery, Some([7; 32]));
    }
}
