//! Gives the engine the friends and the outbox entries that commands have added, and takes away
//! those that they have removed. A friend's record and fragments have one writer: the engine.

use std::collections::BTreeSet;

use crate::{
    account::{DEFERRED_RANKS, View},
    content::Content,
    engine::{Engine, Fragment, Friend, IncomingFile, Outgoing, OutgoingFile, Restored},
    payload::FILE_PART,
    records::{ContactId, FriendId, OutboxId},
    storage::{
        FileRow, Files, Fragments, FriendRow, Friends, IncomingChunkRow, IncomingFragmentRow,
        Outbox, OutboxRow, OutgoingFragmentRow, StoreError, UploadRow, Uploads,
    },
};

/// The newest rows that the engine has been given. Ids only grow.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Loaded {
    friend: FriendId,
    pub(super) outbox: OutboxId,
    /// When this grows, something that the engine has been given may be gone or changed.
    pub(super) revision: i64,
}

impl Loaded {
    pub(super) fn update(
        &mut self,
        account: &View<'_>,
        engine: &mut Engine,
    ) -> Result<(), StoreError> {
        let ids = account.last_ids()?;
        let newest = Self {
            friend: ids.friend,
            outbox: ids.outbox,
            revision: account.account()?.revision,
        };
        if (newest.revision, newest.friend) != (self.revision, self.friend) {
            drop_what_is_gone(account, engine)?;
        }
        if newest.outbox != self.outbox && !engine.friends().is_empty() {
            for entry in account.all::<OutboxRow>(Outbox::After(self.outbox))? {
                let friend = account.first::<FriendRow>(Friends::Of(entry.recipient))?;
                if let Some(friend) = friend.filter(|friend| friend.id <= self.friend) {
                    enqueue(account, engine, friend.id, entry)?;
                }
            }
        }
        if newest.friend != self.friend {
            for row in account.all::<FriendRow>(Friends::After(self.friend))? {
                add_friend(account, engine, &row)?;
            }
        }
        *self = newest;
        Ok(())
    }
}

/// A new friend may have inherited old entries. Deferred ones stay in the store until their turn.
fn add_friend(account: &View<'_>, engine: &mut Engine, row: &FriendRow) -> Result<(), StoreError> {
    let mut friend: Friend = serde_json::from_str(&row.record)?;
    friend.restore(restored(account, row)?);
    engine.add_friend(row.id, friend);
    let mut entries = account.all::<OutboxRow>(Outbox::Immediate(row.contact))?;
    for rank in DEFERRED_RANKS {
        let deferred = Outbox::Deferred(row.contact, rank, 0..OutboxId::MAX);
        entries.extend(account.first::<OutboxRow>(deferred)?);
    }
    (entries.into_iter()).try_for_each(|entry| enqueue(account, engine, row.id, entry))
}

fn enqueue(
    account: &View<'_>,
    engine: &mut Engine,
    friend: FriendId,
    entry: OutboxRow,
) -> Result<(), StoreError> {
    match (entry.body, entry.rank) {
        (Some(body), 0) => {
            let content = Content::new(entry.kind, body).written_at(entry.written);
            engine.enqueue(friend, entry.id, content);
        }
        (Some(_), _) => engine.expect_deferred(friend),
        (None, _) if entry.kind == FILE_PART => {
            if let Some(upload) = account.first::<UploadRow>(Uploads::SentAs(entry.id))?
                && let Some((number, key)) = upload.number.zip(upload.key)
            {
                let file = OutgoingFile {
                    outbox_id: entry.id,
                    number,
                    key,
                    size: account.row::<FileRow>(upload.message)?.size,
                    transferred: upload.transferred,
                };
                engine.enqueue_file(friend, file);
            }
        }
        (None, _) => {}
    }
    Ok(())
}

/// A command, or a friend's message, may have removed friends and cancelled entries or files.
fn drop_what_is_gone(account: &View<'_>, engine: &mut Engine) -> Result<(), StoreError> {
    let (mut friends, mut entries, mut files) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (&id, friend) in engine.friends() {
        let Some(FriendRow { contact, .. }) = account.get(id)? else {
            continue;
        };
        friends.insert(id);
        for entry in friend.droppable_entries() {
            entries.extend(account.get::<OutboxRow>(entry)?.map(|_| entry));
        }
        let incoming = incoming_files(account, contact)?;
        files.extend(incoming.iter().map(|file| (id, file.number)));
    }
    engine.keep_friends(|id| friends.contains(&id));
    engine.keep_entries(|id| entries.contains(&id));
    engine.keep_incoming_files(|friend, number| files.contains(&(friend, number)));
    Ok(())
}

fn incoming_files(account: &View<'_>, friend: ContactId) -> Result<Vec<IncomingFile>, StoreError> {
    let mut files = Vec::new();
    for file in account.all::<FileRow>(Files::ComingBy(friend))? {
        files.extend(file.number.zip(file.key).map(|(number, key)| IncomingFile {
            tag: file.tag,
            number,
            key,
            size: file.size,
            received: file.transferred,
        }));
    }
    Ok(files)
}

fn restored(account: &View<'_>, friend: &FriendRow) -> Result<Restored, StoreError> {
    let outgoing = |row: OutgoingFragmentRow| {
        let (bytes, last, outbox_id) = (row.bytes, row.last, row.outbox_id);
        let fragment = Fragment { bytes, last };
        (
            row.sequence,
            Outgoing {
                outbox_id,
                fragment,
            },
        )
    };
    let incoming = |row: IncomingFragmentRow| {
        let (bytes, last) = (row.bytes, row.last);
        (row.sequence, Fragment { bytes, last })
    };
    let chunk = |row: IncomingChunkRow| (row.position.cast_unsigned(), row.sealed);
    let fragments = || Fragments::of(friend.id);
    Ok(Restored {
        outgoing_fragments: account
            .all(fragments())?
            .into_iter()
            .map(outgoing)
            .collect(),
        incoming_fragments: account
            .all(fragments())?
            .into_iter()
            .map(incoming)
            .collect(),
        incoming_files: incoming_files(account, friend.contact)?
            .into_iter()
            .collect(),
        incoming_chunks: account.all(friend.id)?.into_iter().map(chunk).collect(),
    })
}
