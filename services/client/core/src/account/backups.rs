//! Backups: the recovery key, what a backup leaves out, and how a restored one takes over.

use super::{Transaction, View};
use crate::{
    error::{DeviceError, Error},
    keys::RecoverySecret,
    records::{ContactId, MessageState, Standing},
    signatures,
    storage::{
        AccountRow, DownloadRow, Downloads, FileRow, Files, GroupRow, Groups, LinkRole, LinkRow,
        Links, MessageRow, Messages, OURSELVES, StoreError,
    },
    wire::{BackupKey, Device, Devices, Person, TICKS_PER_SECOND},
};

/// What a backup that is made now can do for one friendship.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It can call the friend, who takes a call from nobody else.
    Pinned,
    /// It can call the friend, who has yet to learn the recovery key. A thief could give them another first.
    NotPinned,
    /// It cannot: the friend has named no standing place.
    Unreachable,
}

impl View<'_> {
    /// What the recovery secret is derived with, once there has been a backup.
    pub fn recovery_salt(&self) -> Result<Option<[u8; 16]>, StoreError> {
        Ok(self.person(OURSELVES)?.backups.map(|key| key.salt))
    }

    /// Each friend's name, with what a backup can do for that friendship.
    pub fn reach(&self) -> Result<Vec<(String, Reach)>, StoreError> {
        let reach = |friend| {
            let mut links = self.links(friend)?;
            links.retain(|link| link.standing_place.is_some());
            let reach = match (links.is_empty(), links.iter().all(|link| link.has_pinned)) {
                (true, _) => Reach::Unreachable,
                (_, true) => Reach::Pinned,
                (_, false) => Reach::NotPinned,
            };
            Ok((self.name_of(friend)?, reach))
        };
        self.friends()?.into_iter().map(reach).collect()
    }

    fn check_recovery(&self, secret: &RecoverySecret) -> Result<Person, Error> {
        let own = self.person(OURSELVES)?;
        match own
            .backups
            .is_some_and(|key| key.sealing == secret.sealing().public())
        {
            true => Ok(own),
            false => Err(DeviceError::OtherPassphrase.into()),
        }
    }
}

impl Transaction<'_> {
    /// The first call makes the recovery key, and tells all friends. A later one only checks the secret.
    pub fn set_recovery(&mut self, secret: &RecoverySecret, salt: [u8; 16]) -> Result<(), Error> {
        self.check_is_linked()?;
        let mut own = self.person(OURSELVES)?;
        if own.backups.is_some() {
            return self.check_recovery(secret).map(drop);
        }
        let sealing = secret.sealing().public();
        own.backups = Some(BackupKey { salt, sealing });
        own.devices.recovery = Some(signatures::public_key(&secret.signing()));
        Ok(self.change_own_devices(&own)?)
    }

    /// Makes a copy of the account into a backup: it loses every ratchet, slot and disappearing message.
    pub fn strip_for_backup(&mut self) -> Result<(), StoreError> {
        let mut kept = self.all::<LinkRow>(Links::All)?;
        self.drop_all_links()?;
        kept.retain(|it| it.role == LinkRole::Device && it.person != OURSELVES && it.is_sealed);
        // Only what it takes to call them. No contact goes with these, so nothing can be queued.
        kept.into_iter().for_each(|link| self.put(link));
        for message in self.all::<MessageRow>(Messages::Disappearing)? {
            self.erase(&message)?;
        }
        for file in self.all::<FileRow>(Files::All)? {
            self.delete_all::<DownloadRow>(Downloads::Of(file.message));
        }
        self.delete_all::<DownloadRow>(Downloads::Due);
        for message in self.all::<MessageRow>(Messages::Undelivered)? {
            self.set_state(message.id, MessageState::Cancelled)?;
        }
        self.become_new_device()?;
        self.update((), |account: &mut AccountRow| account.unerased = None)
    }

    /// Makes a backup into its person's only device. Returns the friends whom it cannot call.
    pub fn restore(&mut self, secret: &RecoverySecret) -> Result<Vec<String>, Error> {
        let old = self.check_recovery(secret)?;
        let links = self.all::<LinkRow>(Links::All)?;
        self.delete_all::<LinkRow>(Links::All);
        self.become_new_device()?;
        let devices = Devices {
            current: vec![Device::restored(
                self.device_secret()?.public(),
                self.now_ms,
            )],
            removed: Vec::new(),
            recovery: old.devices.recovery,
        };
        let epoch = self.now_ms;
        self.set_person(
            OURSELVES,
            &Person {
                epoch,
                devices,
                ..old
            },
        )?;
        for group in self.all::<GroupRow>(Groups::All)? {
            let since = i64::from(self.seconds()) * TICKS_PER_SECOND;
            self.put(GroupRow { since, ..group });
        }

        let mut lost: Vec<ContactId> = Vec::new();
        for friend in self.friends()? {
            let mut is_called = false;
            for link in links.iter().filter(|link| link.person == friend) {
                if let Some((place, device)) = link.unsealed_place(secret).zip(link.device) {
                    is_called |= self.call((friend, device), &place, secret)?;
                }
            }
            self.set_standing(friend, Standing::Accepted)?;
            lost.extend((!is_called).then_some(friend));
        }
        let mut names = Vec::new();
        for friend in lost {
            // The rest of a group may still reach them, so it keeps them.
            self.forget_in_groups(friend)?;
            self.end_friendship(friend)?;
            names.push(self.name_of(friend)?);
        }
        // Only now, so that the calls come first where places are short.
        self.catch_up()?;
        Ok(names)
    }
}
