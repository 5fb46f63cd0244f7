//! What friends and groups have in common: a name, and a count of unread messages.

use rand::RngExt;

use super::{Transaction, View};
use crate::{
    error::{ContactError, Error},
    names,
    records::{
        Contact, ContactId, MessageId, MessageState, Standing, Verification, duration, system_time,
    },
    storage::{
        AmendmentRow, ContactRow, Contacts, DownloadRow, Downloads, FileRow, Files, GroupRow,
        MemberRow, MessageRow, Messages, OURSELVES, Outbox, OutboxRow, Page, PersonRow, Search,
        SearchRow, Seen, SeenRow, StoreError, UnaskedRow,
    },
    wire::SyncMessage,
};

impl View<'_> {
    /// Every friend, invitation and group, by name.
    pub fn contacts(&self) -> Result<Vec<Contact>, StoreError> {
        let mut rows = self.all::<ContactRow>(Contacts::All)?;
        rows.sort_by(|one, other| one.name.cmp(&other.name));
        rows.into_iter().map(|row| self.show_contact(row)).collect()
    }

    /// One friend, invitation or group.
    pub fn contact(&self, name: &str) -> Result<Contact, Error> {
        Ok(self.show_contact(self.find(name)?)?)
    }

    /// The name as it is stored, of the friend or group that `name` stands for.
    pub fn resolve_name(&self, name: &str) -> Result<String, Error> {
        Ok(self.find(name)?.name)
    }

    /// A number for a friend or group that outlasts a change of name.
    pub fn contact_id(&self, name: &str) -> Result<ContactId, Error> {
        Ok(self.find(name)?.id)
    }

    /// The name that goes with that number now.
    pub fn contact_name(&self, id: ContactId) -> Result<Option<String>, StoreError> {
        let row = self.get::<ContactRow>(id)?.filter(|row| !row.is_hidden);
        Ok(row.map(|row| row.name))
    }

    /// Whether [`Transaction::mark_read`] would change anything.
    pub fn has_unread(&self, name: &str, up_to: MessageId) -> Result<bool, Error> {
        Ok(self.newly_read(name, up_to)?.is_some())
    }

    pub(super) fn find(&self, name: &str) -> Result<ContactRow, Error> {
        let unknown = || ContactError::Unknown(name.into()).into();
        self.lookup(name)?.ok_or_else(unknown)
    }

    /// The contact that is spelled exactly so, or else the only one of that name.
    pub(super) fn lookup(&self, name: &str) -> Result<Option<ContactRow>, Error> {
        if let Some(exact) = self.first(Contacts::Named(name.into()))? {
            return Ok(Some(exact));
        }
        let mut found = self.namesakes(name)?;
        if found.len() > 1 {
            let spellings = found.into_iter().map(|row| row.name).collect();
            let name = name.into();
            return Err(ContactError::Ambiguous { name, spellings }.into());
        }
        Ok(found.pop())
    }

    /// A friend, or one to be, for whom something can be queued.
    pub(super) fn find_friend(&self, name: &str) -> Result<ContactId, Error> {
        let contact = self.find(name)?;
        let error = match contact.standing {
            Standing::Invited | Standing::Accepted | Standing::Friend => return Ok(contact.id),
            Standing::Refused => ContactError::Refused,
            Standing::Removed => ContactError::Removed,
            Standing::Member | Standing::Left => ContactError::IsGroup,
        };
        Err(error(name.into()).into())
    }

    pub(super) fn name_of(&self, contact: ContactId) -> Result<String, StoreError> {
        Ok(self.row::<ContactRow>(contact)?.name)
    }

    /// The contacts whose names fold to the same. Folding is done afresh, so that it follows Unicode's updates.
    pub(super) fn namesakes(&self, name: &str) -> Result<Vec<ContactRow>, StoreError> {
        let (mut all, key) = (self.all::<ContactRow>(Contacts::All)?, names::key(name));
        all.retain(|row| row.name == name || (key.is_some() && names::key(&row.name) == key));
        Ok(all)
    }

    fn show_contact(&self, row: ContactRow) -> Result<Contact, StoreError> {
        let newest = self.newest_message(row.id, MessageId::MAX)?;
        // Most conversations are read to their end, and a screen lists them all in every round.
        let unread = match newest.as_ref().is_some_and(|it| it.id > row.read_up_to) {
            true => self.count::<MessageRow>(Messages::Unread(row.id, row.read_up_to))?,
            false => 0,
        };
        Ok(Contact {
            id: row.id,
            name: row.name,
            standing: row.standing,
            is_group: row.standing.is_group(),
            unread: unread as u32,
            last_id: newest.as_ref().map(|message| message.id),
            last_message: newest.map(|message| system_time(message.time_ms)),
            is_muted: row.is_muted,
            lifetime: row.lifetime.map(duration),
            verification: row.verification,
        })
    }

    fn files_of(&self, contact: ContactId) -> Result<Vec<(MessageId, MessageState)>, StoreError> {
        let mut files = Vec::new();
        for file in self.all::<FileRow>(Files::All)? {
            let message = self.row::<MessageRow>(file.message)?;
            files.extend((message.contact == contact).then_some((message.id, message.state)));
        }
        Ok(files)
    }

    fn newest_message(
        &self,
        contact: ContactId,
        below: MessageId,
    ) -> Result<Option<MessageRow>, StoreError> {
        let filter = Messages::Of(contact, 0..below);
        Ok(self.page(filter, Page::Last(1))?.pop())
    }

    /// The contact's row as it would be after reading that far, if that is further than before.
    fn newly_read(&self, name: &str, up_to: MessageId) -> Result<Option<ContactRow>, Error> {
        let contact = self.find(name)?;
        let newest = self.newest_message(contact.id, up_to.saturating_add(1))?;
        let further = newest.map(|it| it.id).filter(|&id| id > contact.read_up_to);
        Ok(further.map(|read_up_to| ContactRow {
            read_up_to,
            ..contact
        }))
    }
}

impl Transaction<'_> {
    /// Notes that the user has seen a conversation as far as this message.
    pub fn mark_read(&mut self, name: &str, up_to: MessageId) -> Result<(), Error> {
        let before = self.find(name)?.read_up_to;
        let Some(contact) = self.newly_read(name, up_to)? else {
            return Ok(());
        };
        let read = Messages::Of(contact.id, before + 1..contact.read_up_to + 1);
        let latest = self.page::<MessageRow>(read, Page::Last(16))?;
        if let Some(tag) = latest
            .iter()
            .find_map(|it| it.tag.filter(|_| it.is_incoming))
        {
            self.tell_own(&SyncMessage::Read(contact.uid, tag))?;
        }
        self.put(contact);
        Ok(())
    }

    /// Turns a conversation's notifications off, or on again. No friend learns it.
    pub fn set_muted(&mut self, name: &str, is_muted: bool) -> Result<(), Error> {
        let contact = self.find(name)?;
        Ok(self.put_settings(ContactRow {
            is_muted,
            ..contact
        })?)
    }

    /// Changes what a friend or a group is called here.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        let contact = self.find(name)?;
        if contact.name == new_name {
            return Ok(());
        }
        let name = names::normalize(new_name)?;
        if (self.namesakes(&name)?.iter()).any(|other| other.id != contact.id) {
            return Err(ContactError::NameTaken(name).into());
        }
        Ok(self.put_settings(ContactRow { name, ..contact })?)
    }

    /// Ends a friendship or an invitation, or leaves a group, and keeps the history.
    pub fn disconnect(&mut self, name: &str) -> Result<(), Error> {
        let contact = self.find(name)?;
        self.disconnect_contact(&contact)?;
        Ok(self.sync_contact(contact.id)?)
    }

    /// As [`Self::disconnect`], and deletes the name and its history.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let contact = self.find(name)?;
        self.delete_contact(&contact)?;
        Ok(self.tell_own(&SyncMessage::Forget(contact.uid, None))?)
    }

    pub(super) fn delete_contact(&mut self, contact: &ContactRow) -> Result<(), StoreError> {
        let id = contact.id;
        self.disconnect_contact(contact)?;
        for (file, _) in self.files_of(id)? {
            self.withdraw_uploads(file)?;
            self.delete_contents(file);
            self.delete::<FileRow>(file);
            self.delete_all::<DownloadRow>(Downloads::Of(file));
        }
        self.delete_all::<SearchRow>(Search::Of(id));
        self.delete_all::<SeenRow>(Seen::Of(id));
        self.delete_all::<MessageRow>(Messages::Of(id, 0..MessageId::MAX));
        // A group's last posts are still sent. Copies for our own devices are not.
        for entry in self.all::<OutboxRow>(Outbox::After(0))? {
            if entry
                .message
                .map(|it| self.get::<MessageRow>(it))
                .transpose()?
                .is_some_and(|it| it.is_none())
            {
                match (entry.person, &entry.body) {
                    (None, Some(_)) => self.delete::<OutboxRow>(entry.id),
                    _ => self.put(OutboxRow {
                        message: None,
                        person: None,
                        ..entry
                    }),
                }
            }
        }
        self.delete_all::<MemberRow>(id);
        self.delete_all::<AmendmentRow>(id);
        self.delete::<GroupRow>(id);
        self.delete_all::<UnaskedRow>(id);
        self.delete::<PersonRow>(id);
        self.delete::<ContactRow>(id);
        // So that nothing which was still on its way brings it back.
        self.note_seen(OURSELVES, contact.uid);
        self.raise_revision()?;
        self.note_deletion()
    }

    /// A new contact under a name that somebody else has chosen, with a number if it looks like another.
    pub(super) fn add_numbered(
        &mut self,
        name: &str,
        standing: Standing,
    ) -> Result<ContactId, StoreError> {
        let contacts = self.all::<ContactRow>(Contacts::All)?;
        let taken = Vec::from_iter(contacts.iter().map(|contact| names::look(&contact.name)));
        let mut candidates = names::numbered(name);
        let name = candidates.find(|name| !taken.contains(&names::look(name)));
        let name = name.expect("there is always another number");
        // It may be longer than a name that we could choose.
        self.insert_contact(names::normalize(&name).unwrap_or(name), standing)
    }

    fn disconnect_contact(&mut self, contact: &ContactRow) -> Result<(), StoreError> {
        match contact.standing {
            Standing::Member => self.leave(&self.row(contact.id)?),
            Standing::Left => Ok(()),
            // On a full disk, an earlier call may have been cut short.
            Standing::Removed => {
                for (id, state) in self.files_of(contact.id)? {
                    if state == MessageState::Cancelled {
                        self.delete_contents(id);
                    }
                }
                Ok(())
            }
            _ => self.end_friendship(contact.id),
        }
    }

    /// A new contact under a name that the user has chosen.
    pub(super) fn add_contact(
        &mut self,
        name: &str,
        standing: Standing,
    ) -> Result<ContactId, Error> {
        let normal = names::normalize(name)?;
        match self.namesakes(&normal)?.is_empty() {
            true => Ok(self.insert_contact(normal, standing)?),
            false => Err(ContactError::NameTaken(name.into()).into()),
        }
    }

    pub(super) fn insert_contact(
        &mut self,
        name: String,
        standing: Standing,
    ) -> Result<ContactId, StoreError> {
        let id = self.next_id(|ids| &mut ids.contact)?;
        let (uid, settings_ms) = (self.rng.random(), self.time_ms());
        self.put(ContactRow {
            id,
            name,
            standing,
            read_up_to: 0,
            files_sent: 0,
            is_muted: false,
            verification: Verification::Unverified,
            lifetime: None,
            timer_version: 0,
            is_hidden: false,
            uid,
            settings_ms,
            clock: 0,
        });
        Ok(id)
    }

    pub(super) fn set_standing(
        &mut self,
        id: ContactId,
        standing: Standing,
    ) -> Result<(), StoreError> {
        self.update(id, |contact: &mut ContactRow| contact.standing = standing)
    }
}
