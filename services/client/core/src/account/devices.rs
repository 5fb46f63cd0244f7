//! The user's own devices: linking one, and shutting one out.

use std::slice;

use super::{Transaction, View};
use crate::{
    error::{DeviceError, Error},
    event::Event,
    invitation::{Invitation, InvitationError},
    limits::MAX_DEVICES,
    names,
    records::{Device, DeviceEvent, DeviceState, Standing, system_time},
    storage::{
        AccountRow, ContactRow, Contacts, LinkRole, LinkRow, Links, OURSELVES, Outbox, OutboxRow,
        StoreError,
    },
    wire::{self, Person, PublicKey, SyncMessage, short},
};

/// Whoever takes a link becomes the user, so one that has gone astray must not work for long.
const LINK_LIFETIME_MS: i64 = 86_400_000;

impl View<'_> {
    /// The user's devices, oldest first, and then those whose links have not been taken.
    pub fn devices(&self) -> Result<Vec<Device>, StoreError> {
        let (this_one, state) = (self.device_secret()?.public(), self.account()?.device_state);
        let listed = |it: wire::Device| Device {
            name: it.name,
            is_this_one: it.key == this_one,
            added: (it.added > 0).then(|| system_time(i64::from(it.added) * 1000)),
            state: DeviceState::Linked,
        };
        let other = |name, is_this_one, state| Device {
            name,
            is_this_one,
            added: None,
            state,
        };
        if state != DeviceState::Linked {
            return Ok(vec![other(String::new(), true, state)]);
        }
        let invited = self
            .untaken_links()?
            .into_iter()
            .filter_map(|link| link.name);
        let linked = self
            .person(OURSELVES)?
            .devices
            .current
            .into_iter()
            .map(listed);
        Ok(linked
            .chain(invited.map(|name| other(name, false, DeviceState::Linking)))
            .collect())
    }

    pub(super) fn check_is_linked(&self) -> Result<(), Error> {
        match self.account()?.device_state {
            DeviceState::Linked => Ok(()),
            DeviceState::Linking => Err(DeviceError::NotLinkedYet.into()),
            DeviceState::Removed => Err(DeviceError::Removed.into()),
        }
    }

    fn untaken_links(&self) -> Result<Vec<LinkRow>, StoreError> {
        let mut links = self.all::<LinkRow>(Links::Of(OURSELVES))?;
        links.retain(|link| link.device.is_none());
        Ok(links)
    }

    fn untaken_link(&self, name: &str) -> Result<Option<LinkRow>, StoreError> {
        let is_it = |link: &LinkRow| link.name.as_ref().is_some_and(|it| names::same(it, name));
        Ok(self.untaken_links()?.into_iter().find(is_it))
    }
}

impl Transaction<'_> {
    /// Makes a one-time link for a new device. It replaces an earlier one of that name.
    pub fn link_device(&mut self, name: &str) -> Result<String, Error> {
        self.check_is_linked()?;
        let name = names::normalize(name)?;
        if let Some(earlier) = self.untaken_link(&name)? {
            self.drop_link(&earlier)?;
        }
        let devices = self.devices()?;
        if devices.iter().any(|it| names::same(&it.name, &name)) {
            return Err(DeviceError::NameTaken(name).into());
        }
        if devices.len() >= MAX_DEVICES {
            return Err(DeviceError::TooMany.into());
        }
        let link = self.new_link(OURSELVES, LinkRole::Device, None)?;
        self.update(link.contact, |row: &mut LinkRow| row.name = Some(name))?;
        self.make_link(
            link.contact,
            &Invitation::device_scope(&self.cluster.cluster),
        )
    }

    /// Makes a new account into a device of the person whose link `text` holds.
    pub fn join(&mut self, text: &str) -> Result<(), Error> {
        if self.count::<ContactRow>(Contacts::All)? + self.count::<LinkRow>(Links::All)? > 0 {
            return Err(DeviceError::InUse.into());
        }
        let (cluster, own) = (&self.cluster.cluster, self.token_issuer()?.mailbox);
        let invitation = match Invitation::find(text, &Invitation::device_scope(cluster), own) {
            Err(InvitationError::Foreign) if Invitation::find(text, cluster, own).is_ok() => {
                Err(InvitationError::ForFriend)
            }
            found => found,
        }?;
        let link = self.new_link(OURSELVES, LinkRole::Device, None)?;
        self.accept_as(link.contact, &invitation)?;
        self.set_device_state(DeviceState::Linking)?;
        let join = SyncMessage::Join(self.device_secret()?.public());
        Ok(self.tell(&[link], &join.to_content())?)
    }

    /// Shuts a device out here and, once they are online, at every friend. Or revokes its link.
    pub fn remove_device(&mut self, name: &str) -> Result<(), Error> {
        self.check_is_linked()?;
        if let Some(link) = self.untaken_link(name)? {
            return Ok(self.drop_link(&link)?);
        }
        let (mut own, this_one) = (self.person(OURSELVES)?, self.device_secret()?.public());
        // Two devices may each have linked one under the same name, and then both go.
        let named = own
            .devices
            .current
            .iter()
            .filter(|it| names::same(&it.name, name));
        let mut keys = Vec::from_iter(named.map(|device| device.key));
        match keys[..] {
            [] => return Err(DeviceError::Unknown(name.into()).into()),
            [only] if only == this_one => return Err(DeviceError::IsThisOne(name.into()).into()),
            _ => keys.retain(|&key| key != this_one),
        }
        keys.iter().for_each(|key| own.devices.remove(key));
        Ok(self.change_own_devices(&own)?)
    }

    /// Saves the user's record, and tells all devices and friends. Each device does, so that none waits for another.
    pub(super) fn change_own_devices(&mut self, own: &Person) -> Result<(), StoreError> {
        let old = self.person(OURSELVES)?;
        self.set_person(OURSELVES, own)?;
        self.has_news = true;
        if own.devices.get(&self.device_secret()?.public()).is_none() {
            return self.shut_out();
        }
        let missing_in = |one: &Person, other: &Person| {
            let missing = other
                .devices
                .current
                .iter()
                .filter(|it| one.devices.get(&it.key).is_none());
            Vec::from_iter(missing.map(|device| device.name.clone()))
        };
        let linked = missing_in(&old, own).into_iter().map(DeviceEvent::Linked);
        let removed = missing_in(own, &old).into_iter().map(DeviceEvent::Removed);
        self.events.extend(linked.chain(removed).map(Event::Device));
        if own.backups != old.backups {
            for link in self.all::<LinkRow>(Links::All)? {
                if link.role == LinkRole::Device {
                    self.put_sealed(link, own);
                }
            }
            self.note_deletion()?;
        }
        let mut informed = self.links(OURSELVES)?;
        informed.retain(|it| {
            it.is_greeted && it.device.is_some_and(|key| own.devices.get(&key).is_some())
        });
        self.tell(&informed, &SyncMessage::Own(own.clone()).to_content())?;
        self.reconcile(OURSELVES)?;
        self.announce()
    }

    pub(super) fn take_own_devices(
        &mut self,
        link: &LinkRow,
        said: &Person,
    ) -> Result<(), StoreError> {
        let knows = Vec::from_iter(said.devices.current.iter().map(|it| short(&it.key))).concat();
        self.update(link.contact, |row: &mut LinkRow| row.knows = knows)?;
        let old = self.person(OURSELVES)?;
        let mut own = old.clone();
        own.devices.merge(&said.devices);
        own.backups = own.backups.or(said.backups);
        match own == old {
            true => Ok(()),
            false => self.change_own_devices(&own),
        }
    }

    /// A new device has taken our link, and gets all that it needs to be the user.
    pub(super) fn enrol(&mut self, mut link: LinkRow, key: PublicKey) -> Result<(), StoreError> {
        let (mut own, name) = (self.person(OURSELVES)?, link.name.take());
        let is_fresh = self.time_ms() - link.created_ms < LINK_LIFETIME_MS;
        // Later than all others, whatever their clocks said.
        let latest = own.devices.current.last().map_or(0, |device| device.added);
        let added = self.seconds().max(latest.saturating_add(1));
        let is_new = own.devices.get(&key).is_none();
        if let Some(name) = name {
            own.devices.add(wire::Device { added, key, name });
        }
        if !(is_fresh && is_new && own.devices.get(&key).is_some()) {
            return self.retire(&link);
        }
        let (secret, this_one) = (
            *self.identity_secret()?.expose(),
            self.device_secret()?.public(),
        );
        let enrolment = SyncMessage::Enrol(secret, this_one, own.clone());
        self.tell(slice::from_ref(&link), &enrolment.to_content())?;
        link.knows = Vec::from_iter(own.devices.current.iter().map(|it| short(&it.key))).concat();
        (link.device, link.is_greeted) = (Some(key), true);
        self.put(link.clone());
        self.change_own_devices(&own)?;
        self.send_everything(&link)
    }

    /// The answer to our [`SyncMessage::Join`].
    pub(super) fn enrolled(
        &mut self,
        link: &LinkRow,
        (secret, device): ([u8; 32], PublicKey),
        own: &Person,
    ) -> Result<(), StoreError> {
        self.update((), |it: &mut AccountRow| it.identity = Some(secret.into()))?;
        self.update(link.contact, |row: &mut LinkRow| {
            (row.device, row.is_greeted) = (Some(device), true)
        })?;
        self.set_device_state(DeviceState::Linked)?;
        self.set_person(OURSELVES, own)?;
        self.take_own_devices(link, own)?;
        self.events.push(Event::Device(DeviceEvent::Joined));
        self.reconcile(OURSELVES)
    }

    pub(super) fn own_link_answered(
        &mut self,
        link: &LinkRow,
        standing: Standing,
    ) -> Result<(), StoreError> {
        match (standing, link.device, self.account()?.device_state) {
            (Standing::Refused, _, DeviceState::Linking) => self.shut_out(),
            (Standing::Friend, Some(_), _) => self.repeat_introductions(link),
            _ => Ok(()),
        }
    }

    /// All that waits for a removed device is dropped, and it is told only that it is out.
    pub(super) fn retire(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        if !self.is_open(link)? {
            return self.drop_link(link);
        }
        self.put(LinkRow {
            role: LinkRole::Retired,
            name: None,
            ..link.clone()
        });
        self.abandon(link.contact)?;
        self.raise_revision()?;
        self.tell(slice::from_ref(link), &SyncMessage::ShutOut.to_content())
    }

    /// A retired link ends once its last word has been delivered.
    pub(super) fn drop_if_retired(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        if link.role == LinkRole::Retired && self.count::<OutboxRow>(Outbox::To(link.contact))? == 0
        {
            self.drop_link(link)?;
        }
        Ok(())
    }

    /// This device is out. It keeps its history, and talks to no friend any more.
    pub(super) fn shut_out(&mut self) -> Result<(), StoreError> {
        self.set_device_state(DeviceState::Removed)?;
        self.events.push(Event::Device(DeviceEvent::ShutOut));
        for link in self.all::<LinkRow>(Links::All)? {
            // Our own stay, so that the word can be acknowledged.
            if link.person != OURSELVES {
                self.drop_link(&link)?;
            }
        }
        (self.friends()?.into_iter()).try_for_each(|it| self.set_standing(it, Standing::Removed))
    }

    fn set_device_state(&mut self, state: DeviceState) -> Result<(), StoreError> {
        self.update((), |account: &mut AccountRow| account.device_state = state)
    }
}
