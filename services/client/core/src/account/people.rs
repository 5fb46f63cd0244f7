//! A person is an identity key and a list of devices. This keeps the links in step with the lists.

use super::{Transaction, View};
use crate::{
    event::Event,
    keys::{IdentitySecret, SealingSecret},
    records::{ContactId, DeviceState, Notice, Standing},
    signatures,
    storage::{ContactRow, Contacts, LinkRole, LinkRow, OURSELVES, PersonRow, StoreError},
    wire::{self, Address, Device, Devices, Person, PublicKey},
};

/// What a person's first device is called.
pub(super) const FIRST_DEVICE: &str = "first";

impl Standing {
    /// Whether it is that of a friend, or of one to be.
    pub(super) fn is_connected(self) -> bool {
        matches!(self, Self::Invited | Self::Accepted | Self::Friend)
    }
}

impl View<'_> {
    pub(super) fn identity_secret(&self) -> Result<IdentitySecret, StoreError> {
        let account = self.account()?;
        let first = || blake3::derive_key("pingpong v3 identity", account.secret.expose()).into();
        Ok(account.identity.clone().unwrap_or_else(first))
    }

    /// Not the account's own key, which would give its mailbox away to whoever learns of the device.
    pub(super) fn device_secret(&self) -> Result<SealingSecret, StoreError> {
        Ok(SealingSecret::derive(
            "pingpong v3 device",
            self.account()?.secret.expose(),
        ))
    }

    pub(super) fn own_address(&self) -> Result<Address, StoreError> {
        Ok(Address {
            identity: signatures::public_key(self.identity_secret()?.expose()),
            device: self.device_secret()?.public(),
        })
    }

    /// A friend has no devices until their first card has come.
    pub(super) fn person(&self, contact: ContactId) -> Result<Person, StoreError> {
        if let Some(row) = self.get::<PersonRow>(contact)? {
            return wire::decode(&row.record).ok_or(StoreError::Undecodable);
        }
        let mut person = Person::default();
        if contact == OURSELVES {
            person.devices.current.push(Device {
                added: 0,
                key: self.device_secret()?.public(),
                name: FIRST_DEVICE.into(),
            });
        }
        Ok(person)
    }

    pub(super) fn identity_of(&self, person: ContactId) -> Result<Option<PublicKey>, StoreError> {
        match person {
            OURSELVES => Ok(Some(self.own_address()?.identity)),
            _ => Ok(self.get::<PersonRow>(person)?.and_then(|row| row.identity)),
        }
    }

    /// Every friend, and everybody who has been invited.
    pub(super) fn friends(&self) -> Result<Vec<ContactId>, StoreError> {
        let contacts = self.all::<ContactRow>(Contacts::All)?.into_iter();
        Ok(contacts
            .filter(|it| it.standing.is_connected())
            .map(|it| it.id)
            .collect())
    }
}

impl Transaction<'_> {
    /// Does what an upgrade, or a lack of places, has left undone.
    pub(crate) fn catch_up(&mut self) -> Result<(), StoreError> {
        for person in self.friends()?.into_iter().chain([OURSELVES]) {
            self.reconcile(person)?;
        }
        self.sign_earlier_groups()?;
        self.forget_stale();
        Ok(())
    }

    pub(super) fn change_person(
        &mut self,
        contact: ContactId,
        change: impl FnOnce(&mut PersonRow),
    ) -> Result<(), StoreError> {
        let mut row = match self.get(contact)? {
            Some(row) => row,
            None => PersonRow {
                contact,
                identity: None,
                safety_number: None,
                record: wire::encode(&self.person(contact)?),
            },
        };
        change(&mut row);
        self.put(row);
        Ok(())
    }

    pub(super) fn set_person(&mut self, id: ContactId, person: &Person) -> Result<(), StoreError> {
        self.change_person(id, |row| row.record = wire::encode(person))
    }

    /// Takes in what is said of a friend's devices. Returns whether any of it was news.
    pub(super) fn learn_of_friend(
        &mut self,
        friend: ContactId,
        said: &Person,
    ) -> Result<bool, StoreError> {
        let old = self.person(friend)?;
        let mut new = old.clone();
        if said.epoch > old.epoch {
            let recovery = old.devices.recovery;
            new.epoch = said.epoch;
            new.devices = Devices {
                recovery,
                ..Devices::default()
            };
        }
        if said.epoch == new.epoch {
            new.devices.merge(&said.devices.clone().without_names());
        }
        if new == old {
            return Ok(false);
        }
        self.set_person(friend, &new)?;
        self.has_news = true;

        let lacks = |one: &Person, other: &Person| {
            (other.devices.current.iter()).any(|it| one.devices.get(&it.key).is_none())
        };
        let (name, is_first) = (self.name_of(friend)?, old.devices.current.is_empty());
        let has_lost_one = lacks(&new, &old);
        let notice = match (new.epoch > old.epoch, has_lost_one, lacks(&old, &new)) {
            _ if is_first => None,
            (true, ..) => Some(Notice::Restored { name }),
            (_, true, _) => Some(Notice::DeviceRemoved { name }),
            (.., has_new_one) => has_new_one.then_some(Notice::DeviceLinked { name }),
        };
        notice.map_or(Ok(()), |notice| self.notice(friend, notice))?;
        self.reconcile(friend)?;
        // The removed device may know the standing place, and nothing else would keep it from calling.
        if has_lost_one && new.devices.recovery.is_none() && new.epoch == old.epoch {
            self.stop_listening(friend)?;
            self.send_cards(friend, true)?;
        } else if !is_first || new.devices.current.len() > 1 || new.devices.recovery.is_some() {
            self.send_cards(friend, false)?;
        }
        Ok(true)
    }

    /// Gives each of a person's devices a link, and ends every other.
    pub(super) fn reconcile(&mut self, person: ContactId) -> Result<(), StoreError> {
        if self.account()?.device_state != DeviceState::Linked {
            return Ok(());
        }
        let (devices, links) = (self.person(person)?.devices, self.links(person)?);
        let this_one = (person == OURSELVES)
            .then(|| self.device_secret())
            .transpose()?;
        let this_one = this_one.map(|secret| secret.public());
        for key in devices.current.iter().map(|device| Some(device.key)) {
            if key != this_one && !links.iter().any(|link| link.device == key) {
                self.new_link(person, LinkRole::Device, key)?;
            }
        }
        for link in links {
            match link.device.filter(|key| devices.get(key).is_none()) {
                Some(_) if person == OURSELVES => self.retire(&link)?,
                Some(_) => self.drop_link(&link)?,
                None => {}
            }
        }
        for link in self.links(person)? {
            // A first link's greeting has to name its session.
            if !link.is_greeted && (!link.is_first() || self.is_open(&link)?) {
                self.greet(&link)?;
            }
            if !link.is_first() && !self.has_keys(&link)? {
                self.introduce(&link)?;
            }
        }
        Ok(())
    }

    /// The invitation of a link has been answered or refused.
    pub(super) fn link_answered(
        &mut self,
        link: &LinkRow,
        standing: Standing,
    ) -> Result<(), StoreError> {
        self.set_standing(link.contact, standing)?;
        if link.person == OURSELVES {
            return self.own_link_answered(link, standing);
        }
        let is_open = standing == Standing::Friend;
        let person = self.row::<ContactRow>(link.person)?;
        if link.is_first() || (is_open && person.standing != standing) {
            self.set_standing(person.id, standing)?;
            self.events.push(Event::Standing(person.name, standing));
        }
        match (is_open, link.is_first()) {
            (false, _) => Ok(()),
            (true, true) => {
                self.reconcile(link.person)?;
                self.sync_contact(link.person)
            }
            (true, false) => {
                self.repeat_introductions(link)?;
                self.repeat_rosters(link)
            }
        }
    }
}
