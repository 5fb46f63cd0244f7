//! Turns what the engine has done into changes to rows.

use std::mem;

use pingpong_protocol::Place;

use super::Transaction;
use crate::{
    engine::{Change, Engine},
    event::Event,
    records::{ContactId, FriendId},
    storage::{
        AccountRow, Fragments, FriendRow, IncomingChunkRow, IncomingFragmentRow, LinkRow,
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
    ) -> Result<Vec<Event>, StoreError> {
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
        for &id in &journal.touched {
            if let Some((friend, row)) = engine.friends().get(&id).zip(self.get::<FriendRow>(id)?) {
                let record = serde_json::to_string(friend)?.into();
                self.put(FriendRow { record, ..row });
            }
        }
        for &(friend, ref change) in &journal.changes {
            // An earlier change may have ended the link.
            if let Some(FriendRow { contact, .. }) = self.get(friend)? {
                self.apply(friend, contact, change)?;
                self.release_after_news()?;
            }
        }
        for id in mem::take(&mut self.arrived) {
            self.start_timer(id)?;
        }
        Ok(mem::take(&mut self.events))
    }

    fn apply(
        &mut self,
        friend: FriendId,
        contact: ContactId,
        change: &Change,
    ) -> Result<(), StoreError> {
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
            Change::FileProgress(id, transferred) => self.upload_progressed(id, transferred)?,
            Change::Revoked(place) => self.revoke_place(place)?,
            Change::State(id, state) => {
                self.set_entry_state(id, state)?;
                self.drop_if_retired(&self.row(contact)?)?;
            }
            Change::FileData(tag, position, ref bytes) => {
                self.file_part_arrived(contact, tag, position, bytes)?
            }
            Change::Received(ref content) => self.receive(contact, content)?,
            Change::Called(ref call) => self.take_call(&self.row::<LinkRow>(contact)?, call)?,
            Change::Standing(standing) => self.link_answered(&self.row(contact)?, standing)?,
        }
        Ok(())
    }
}
