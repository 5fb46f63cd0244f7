//! The links to each device of a person: making them, sending over all of them, and ending them.

use super::{Transaction, View, outbox::Rank};
use crate::{
    content::Content,
    engine::Friend,
    records::{ContactId, MessageId, Standing},
    storage::{
        ContactRow, Fragments, FriendRow, Friends, Held, HeldRow, IncomingChunkRow,
        IncomingFragmentRow, LinkRole, LinkRow, Links, OURSELVES, OutboxRow, OutgoingFragmentRow,
        StoreError,
    },
    wire::{PublicKey, short},
};

impl LinkRow {
    /// Whether it came of the invitation that the user made or accepted.
    pub(super) fn is_first(&self) -> bool {
        self.contact == self.person
    }
}

impl View<'_> {
    /// Those that a person's messages take, open or not. A device of ours counts once it has joined.
    pub(super) fn links(&self, person: ContactId) -> Result<Vec<LinkRow>, StoreError> {
        let mut links = self.all::<LinkRow>(Links::Of(person))?;
        links.retain(|it| it.role == LinkRole::Device && (it.is_first() || it.device.is_some()));
        Ok(links)
    }

    pub(super) fn open_links(&self, person: ContactId) -> Result<Vec<LinkRow>, StoreError> {
        let mut open = Vec::new();
        for link in self.links(person)? {
            open.extend(self.is_open(&link)?.then_some(link));
        }
        Ok(open)
    }

    pub(super) fn is_open(&self, link: &LinkRow) -> Result<bool, StoreError> {
        Ok(self.row::<ContactRow>(link.contact)?.standing == Standing::Friend)
    }

    /// Our other devices, but for those that the other end of `source` writes to itself.
    pub(super) fn uninformed(&self, source: Option<&LinkRow>) -> Result<Vec<LinkRow>, StoreError> {
        let mut own = self.links(OURSELVES)?;
        if let Some(source) = source {
            let is_known = |key: PublicKey| source.knows.as_chunks().0.contains(&short(&key));
            own.retain(|it| it.contact != source.contact && !it.device.is_some_and(is_known));
        }
        Ok(own)
    }

    /// The keys of a link.
    pub(super) fn friend(&self, link: ContactId) -> Result<Option<Friend>, StoreError> {
        let row = self.first::<FriendRow>(Friends::Of(link))?;
        Ok(row
            .map(|row| serde_json::from_str(&row.record))
            .transpose()?)
    }

    pub(super) fn has_keys(&self, link: &LinkRow) -> Result<bool, StoreError> {
        Ok(self.count::<FriendRow>(Friends::Of(link.contact))? > 0)
    }
}

impl Transaction<'_> {
    /// A link with a hidden contact, and no keys yet. What is queued for it waits for them.
    pub(super) fn new_link(
        &mut self,
        person: ContactId,
        role: LinkRole,
        device: Option<PublicKey>,
    ) -> Result<LinkRow, StoreError> {
        let contact = self.insert_contact(String::new(), Standing::Accepted)?;
        self.update(contact, |row: &mut ContactRow| {
            // No name that a person can have, since they share a column.
            (row.name, row.is_hidden) = (format!("\u{1}{contact}"), true);
        })?;
        let link = LinkRow {
            role,
            device,
            ..self.blank_link(contact, person)
        };
        self.put(link.clone());
        Ok(link)
    }

    /// Gives a link its keys. For a friend's own contact, that makes their first link.
    pub(super) fn insert_keys(&mut self, link: ContactId, keys: &Friend) -> Result<(), StoreError> {
        let id = self.next_id(|ids| &mut ids.friend)?;
        self.put(FriendRow {
            id,
            contact: link,
            record: serde_json::to_string(keys)?.into(),
        });
        if self.get::<LinkRow>(link)?.is_none() {
            self.put(self.blank_link(link, link));
        }
        self.set_standing(link, keys.standing())
    }

    /// Queues something for each of a person's devices, and returns their links. The state of
    /// `message` waits until one of them has it.
    pub(super) fn queue_for(
        &mut self,
        rank: Rank,
        person: ContactId,
        (message, is_relayed): (Option<MessageId>, bool),
        content: &Content,
    ) -> Result<Vec<LinkRow>, StoreError> {
        let links = self.links(person)?;
        for link in &links {
            let entry = self.new_entry(rank, link.contact, message, content.clone())?;
            self.put(OutboxRow {
                person: message.map(|_| person),
                is_relayed,
                ..entry
            });
        }
        Ok(links)
    }

    /// Queues news that no history shows. It all has one rank, so that it stays in order.
    pub(super) fn tell(&mut self, links: &[LinkRow], content: &Content) -> Result<(), StoreError> {
        (links.iter()).try_for_each(|it| self.queue(Rank::Spare, it.contact, None, content.clone()))
    }

    /// Deletes a link with its keys, and gives up on what is under way on it.
    pub(super) fn drop_link(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        self.revoke(link.contact)?;
        self.delete::<LinkRow>(link.contact);
        self.delete_all::<HeldRow>(Held::From(link.contact));
        self.abandon(link.contact)?;
        if !link.is_first() {
            self.delete::<ContactRow>(link.contact);
        }
        Ok(())
    }

    /// Our own devices' go first, so that they are not told what becomes of the others.
    pub(super) fn drop_all_links(&mut self) -> Result<(), StoreError> {
        let mut links = self.all::<LinkRow>(Links::All)?;
        links.sort_by_key(|link| link.person);
        links.iter().try_for_each(|link| self.drop_link(link))
    }

    /// Revokes a link's places and deletes its keys.
    pub(super) fn revoke(&mut self, link: ContactId) -> Result<(), StoreError> {
        for place in self.friend(link)?.iter().flat_map(Friend::places) {
            self.revoke_place(place)?;
        }
        if let Some(FriendRow { id, .. }) = self.first(Friends::Of(link))? {
            self.delete_all::<OutgoingFragmentRow>(Fragments::of(id));
            self.delete_all::<IncomingFragmentRow>(Fragments::of(id));
            self.delete_all::<IncomingChunkRow>(id);
            self.delete::<FriendRow>(id);
        }
        self.raise_revision()
    }

    fn blank_link(&self, contact: ContactId, person: ContactId) -> LinkRow {
        LinkRow {
            contact,
            person,
            role: LinkRole::Device,
            device: None,
            name: None,
            created_ms: self.time_ms(),
            is_greeted: false,
            knows: Vec::new(),
            has_pinned: false,
            standing_place: None,
            is_sealed: false,
        }
    }
}
