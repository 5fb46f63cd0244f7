//! Keeps the user's devices alike: their friends, their settings and their histories.

mod history;

use std::slice;

use super::{Transaction, View, holding::Waiting, outbox::Rank};
use crate::{
    content::Content,
    names,
    records::{ContactId, DeviceState, MessageId, Standing, Tag},
    storage::{ContactRow, Contacts, LinkRow, OURSELVES, PersonRow, StoreError},
    wire::{ContactRecord, Friendship, SyncMessage},
};

impl View<'_> {
    pub(super) fn with_uid(&self, uid: Tag) -> Result<Option<ContactRow>, StoreError> {
        self.first(Contacts::WithUid(uid))
    }

    /// `None` for an invitation, which stays with the device that made it until it is answered.
    fn contact_record(&self, contact: &ContactRow) -> Result<Option<ContactRecord>, StoreError> {
        let friendship = match self.get::<PersonRow>(contact.id)? {
            _ if contact.standing.is_group() => None,
            Some(PersonRow {
                safety_number: Some(safety_number),
                identity,
                ..
            }) => Some(Friendship {
                safety_number,
                has_ended: contact.standing == Standing::Removed,
                identity,
                person: self.person(contact.id)?,
            }),
            _ => return Ok(None),
        };
        Ok(Some(ContactRecord {
            uid: contact.uid,
            settings_ms: contact.settings_ms,
            name: contact.name.clone(),
            is_muted: contact.is_muted,
            verification: contact.verification,
            timer: contact.timer(),
            friendship,
        }))
    }
}

impl Transaction<'_> {
    /// Queues something for our devices that `source` does not write to. No state waits for them.
    pub(super) fn sync(
        &mut self,
        source: Option<&LinkRow>,
        message: Option<MessageId>,
        content: &Content,
    ) -> Result<Vec<LinkRow>, StoreError> {
        let links = self.uninformed(source)?;
        for link in &links {
            self.queue(Rank::Spare, link.contact, message, content.clone())?;
        }
        Ok(links)
    }

    pub(super) fn tell_own(&mut self, news: &SyncMessage) -> Result<(), StoreError> {
        self.sync(None, None, &news.to_content()).map(drop)
    }

    pub(super) fn sync_contact(&mut self, contact: ContactId) -> Result<(), StoreError> {
        let record = self.contact_record(&self.row(contact)?)?;
        record.map_or(Ok(()), |record| {
            self.tell_own(&SyncMessage::Contact(record))
        })
    }

    /// Saves a contact whose settings the user has changed, and has the other devices follow.
    pub(super) fn put_settings(&mut self, mut contact: ContactRow) -> Result<(), StoreError> {
        contact.settings_ms = self.time_ms().max(contact.settings_ms.saturating_add(1));
        let id = contact.id;
        self.put(contact);
        self.sync_contact(id)
    }

    /// Gives a new device the friends, then the groups that they are in, then the recent history.
    pub(super) fn send_everything(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        let mut contacts = self.all::<ContactRow>(Contacts::All)?;
        contacts.retain(|it| it.standing.is_connected() || it.standing == Standing::Member);
        contacts.sort_by_key(|contact| contact.standing.is_group());
        let (links, mut shared) = (slice::from_ref(link), Vec::new());
        for contact in contacts {
            if contact.standing.is_group() && !self.share_group(contact.id, links)? {
                continue;
            }
            if let Some(record) = self.contact_record(&contact)? {
                self.tell(links, &SyncMessage::Contact(record).to_content())?;
                shared.push(contact);
            }
        }
        self.send_history(link, &shared)
    }

    pub(super) fn take_sync(&mut self, link: LinkRow, news: SyncMessage) -> Result<(), StoreError> {
        let content = news.to_content();
        let uid = match (news.clone(), self.account()?.device_state, link.device) {
            (SyncMessage::ShutOut, DeviceState::Linking, _)
            | (SyncMessage::ShutOut, DeviceState::Linked, Some(_)) => return self.shut_out(),
            (SyncMessage::Join(key), DeviceState::Linked, None) => return self.enrol(link, key),
            (SyncMessage::Enrol(secret, device, own), DeviceState::Linking, _) => {
                return self.enrolled(&link, (secret, device), &own);
            }
            (_, DeviceState::Linking | DeviceState::Removed, _) | (.., None) => return Ok(()),
            (SyncMessage::Own(own), ..) => return self.take_own_devices(&link, &own),
            (SyncMessage::Contact(record), ..) if record.friendship.is_some() => {
                self.take_contact(record)?;
                return self.sync(Some(&link), None, &content).map(drop);
            }
            (SyncMessage::Contact(ContactRecord { uid, .. }), ..)
            | (SyncMessage::Post(uid, ..) | SyncMessage::History(uid, _), ..)
            | (SyncMessage::State(uid, ..) | SyncMessage::Read(uid, _), ..)
            | (SyncMessage::Forget(uid, _), ..) => uid,
            _ => return Ok(()),
        };
        let Some(contact) = self.with_uid(uid)? else {
            return match self.has_seen(OURSELVES, uid)? {
                true => Ok(()),
                false => self.hold(link.contact, None, &Waiting::Message(content)),
            };
        };
        let message = match news {
            SyncMessage::State(_, tag, _) | SyncMessage::Read(_, tag)
                if !self.has_seen(contact.id, tag)? =>
            {
                return self.hold(link.contact, Some(tag), &Waiting::Message(content));
            }
            SyncMessage::Post(_, speaker, written) => {
                let message = self.take_post(&link, contact.id, &speaker, &written)?;
                // Nothing would give the other device a file's bytes.
                if message.map(|id| self.is_file(id)).transpose()? == Some(true) {
                    return Ok(());
                }
                message
            }
            SyncMessage::History(_, messages) => return self.take_history(contact, messages),
            SyncMessage::Contact(record) => self.take_settings(contact, &record).map(|()| None)?,
            SyncMessage::State(_, tag, state) => {
                self.take_state(&contact, tag, state).map(|()| None)?
            }
            SyncMessage::Read(_, tag) => self.take_read_mark(contact, tag).map(|()| None)?,
            SyncMessage::Forget(_, Some(tag)) => {
                self.forget_message(&contact, tag).map(|()| None)?
            }
            SyncMessage::Forget(_, None) => self.delete_contact(&contact).map(|()| None)?,
            _ => None,
        };
        self.sync(Some(&link), message, &content).map(drop)
    }

    fn take_contact(&mut self, record: ContactRecord) -> Result<(), StoreError> {
        let Some(said) = &record.friendship else {
            return Ok(());
        };
        let contact = match self.with_uid(record.uid)? {
            Some(contact) => contact,
            None if said.has_ended || self.has_seen(OURSELVES, record.uid)? => return Ok(()),
            None => {
                let id = self.add_numbered(&record.name, Standing::Removed)?;
                self.update(id, |row: &mut ContactRow| {
                    (row.uid, row.settings_ms) = (record.uid, -1)
                })?;
                self.row(id)?
            }
        };
        let (id, known) = (contact.id, self.get::<PersonRow>(contact.id)?);
        let is_same = known.and_then(|it| it.safety_number).as_ref() == Some(&said.safety_number);
        match (is_same, said.has_ended) {
            (true, true) if contact.standing.is_connected() => self.end_friendship(id)?,
            (false, false) if record.settings_ms > contact.settings_ms => {
                self.end_friendship(id)?;
                self.change_person(id, |row| {
                    row.safety_number = Some(said.safety_number.clone())
                })?;
                self.set_standing(id, Standing::Accepted)?;
            }
            (false, _) => return Ok(()),
            _ => {}
        }
        self.has_news = true;
        self.take_settings(self.row(id)?, &record)?;
        if !self.row::<ContactRow>(id)?.standing.is_connected() || said.identity.is_none() {
            return Ok(());
        }
        let is_first = self.identity_of(id)?.is_none();
        self.change_person(id, |row| row.identity = row.identity.or(said.identity))?;
        self.learn_of_friend(id, &said.person)?;
        match is_first {
            true => self.recognise_in_groups(id),
            false => Ok(()),
        }
    }

    fn take_settings(
        &mut self,
        mut contact: ContactRow,
        record: &ContactRecord,
    ) -> Result<(), StoreError> {
        if record.friendship.is_some() && record.timer.supersedes(contact.timer()) {
            (contact.timer_version, contact.lifetime) =
                (record.timer.version, record.timer.lifetime);
        }
        if record.settings_ms > contact.settings_ms {
            let is_free = self
                .namesakes(&record.name)?
                .iter()
                .all(|it| it.id == contact.id);
            if is_free && names::key(&record.name).is_some() {
                contact.name.clone_from(&record.name);
            }
            contact.settings_ms = record.settings_ms;
            (contact.is_muted, contact.verification) = (record.is_muted, record.verification);
        }
        self.put(contact);
        Ok(())
    }
}
