//! Turns what the engine has done into changes to rows.

use std::collections::BTreeMap;

use pingpong_protocol::Place;

use super::{
    Transaction,
    arrivals::{Arrival, Effect},
};
use crate::{
    engine::{Change, Engine},
    records::{ContactId, FriendId},
    storage::{
        AccountRow, FileRow, Files, Fragments, FriendRow, IncomingChunkRow, IncomingFragmentRow,
        OutgoingFragmentRow, StoreError,
    },
};

impl Transaction<'_> {
    /// `freed` are places whose revocation the mailbox has taken.
    pub(crate) fn apply_journal(
        &mut self,
        engine: &Engine,
        counter: u32,
        freed: &[Place],
    ) -> Result<Vec<Arrival>, StoreError> {
        let journal = engine.journal();
        self.update((), |account: &mut AccountRow| account.counter = counter)?;
        freed.iter().try_for_each(|&place| self.free_place(place))?;
        if let Some(generation) = journal.generation {
            self.confirm_claim(generation)?;
        }
        for (lane, change) in &journal.reads {
            self.apply_read(*lane, change)?;
        }
        // Without those that have just been removed. Their keys are gone, so no slot is used again.
        let mut present = BTreeMap::new();
        for &id in &journal.touched {
            if let Some((friend, row)) = engine.friends().get(&id).zip(self.get::<FriendRow>(id)?) {
                present.insert(id, row.contact);
                let record = serde_json::to_string(friend)?.into();
                self.put(FriendRow { record, ..row });
            }
        }
        let mut arrivals = Vec::new();
        for &(friend, ref change) in &journal.changes {
            if let Some(&contact) = present.get(&friend) {
                arrivals.extend(self.apply(friend, contact, change)?);
            }
        }
        Ok(arrivals)
    }

    fn apply(
        &mut self,
        friend: FriendId,
        contact: ContactId,
        change: &Change,
    ) -> Result<Option<Arrival>, StoreError> {
        match *change {
            Change::Encrypted(id) => self.entry_encrypted(id)?,
            Change::Outgoing(sequence, ref outgoing) => self.put(OutgoingFragmentRow {
                friend,
                sequence,
                bytes: outgoing.fragment.bytes.clone(),
                last: outgoing.fragment.last,
                outbox_id: outgoing.outbox_id,
            }),
            Change::Acknowledged(below) => {
                self.delete_all::<OutgoingFragmentRow>(Fragments(friend, below.into()));
            }
            Change::Incoming(sequence, ref fragment) => self.put(IncomingFragmentRow {
                friend,
                sequence,
                bytes: fragment.bytes.clone(),
                last: fragment.last,
            }),
            Change::Assembled(below) => {
                self.delete_all::<IncomingFragmentRow>(Fragments(friend, below.into()));
            }
            Change::ChunkHeld(position, ref sealed) => self.put(IncomingChunkRow {
                friend,
                position: position.cast_signed(),
                sealed: sealed.clone(),
            }),
            Change::ChunkDropped(position) => {
                self.delete::<IncomingChunkRow>((friend, position.cast_signed()));
            }
            Change::FileProgress(id, transferred) => {
                if let Some(file) = self.first(Files::SentAs(id))? {
                    self.put(FileRow {
                        transferred,
                        ..file
                    });
                }
            }
            Change::Revoked(place) => self.revoke_place(place)?,
            Change::State(id, state) => self.set_entry_state(id, state)?,
            Change::FileData(tag, position, ref bytes) => {
                let message = self.file_part_arrived(contact, tag, position, bytes)?;
                return self.arrival(message.map(Effect::Added));
            }
            Change::Received(ref content) => {
                let effect = self.receive(contact, content)?;
                return self.arrival(effect);
            }
            Change::Standing(standing) => {
                self.set_standing(contact, standing)?;
                return Ok(Some(Arrival::Standing(self.name_of(contact)?, standing)));
            }
        }
        Ok(None)
    }

    fn arrival(&mut self, effect: Option<Effect>) -> Result<Option<Arrival>, StoreError> {
        let Some(effect) = effect else {
            return Ok(None);
        };
        self.start_timer(effect.message())?;
        let (name, message) = self.show_named(self.row(effect.message())?)?;
        Ok(Some(match effect {
            Effect::Added(_) => Arrival::Added(name, message.into()),
            Effect::Changed(_) => Arrival::Changed(name, message.into()),
        }))
    }
}
