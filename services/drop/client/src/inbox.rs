//! The threads in a journalist's home. None of these calls uses the network.

use std::time::Duration;

use pingpong_client::{Home, Records};
use pingpong_drop_core::{Source, Stamp, cells::MAX_REPLY_BYTES};
use serde::{Deserialize, Serialize};

use crate::{
    Error, notices, now,
    records::{DRAFTS, DropBox, FILES, Journalist, Load, Record, save},
};

/// All that one source has sent to one desk, with this journalist's replies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// Words that stand for the source, such as `amber-fox-lake`. They are not the source's secret ones.
    pub name: String,
    /// The desk's name.
    pub desk: String,
    /// Whether the source writes to this journalist alone.
    pub is_private: bool,
    /// A muted source's tips are kept, but bring no event and get no receipt.
    pub is_muted: bool,
    /// The id of the last message that has been seen.
    pub read: u64,
    /// Oldest first.
    pub messages: Vec<Message>,
    pub(crate) source: Source,
    pub(crate) drop_box: String,
}

/// A tip or a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Grows over all threads.
    pub id: u64,
    /// When it was collected or written here, in seconds since 1970.
    pub time: u64,
    /// A tip's is a stranger's text, and may hold any character.
    pub text: String,
    /// Only [`file`] gives its bytes.
    pub file: Option<Attachment>,
    /// `None` for a reply.
    pub stamp: Option<Stamp>,
    /// Of a tip's receipt, if the board had room for one.
    pub(crate) generation: Option<u64>,
}

/// A document that came with a tip.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// Safe as a file's name.
    pub name: String,
    /// In bytes.
    pub size: u64,
}

impl Thread {
    pub(crate) fn new(
        name: String,
        source: Source,
        drop_box: &str,
        desk: &str,
        is_private: bool,
    ) -> Self {
        Self {
            name,
            desk: desk.into(),
            is_private,
            is_muted: false,
            read: 0,
            messages: Vec::new(),
            source,
            drop_box: drop_box.into(),
        }
    }

    /// The time of its last message.
    pub fn last_time(&self) -> u64 {
        self.messages.last().map_or(0, |it| it.time)
    }

    /// The tips that have come since it was [read](mark_read).
    pub fn unread(&self) -> usize {
        let is_new = |it: &&Message| !it.is_reply() && it.id > self.read;
        self.messages.iter().filter(is_new).count()
    }
}

impl Message {
    /// Whether this journalist wrote it.
    pub fn is_reply(&self) -> bool {
        self.stamp.is_none()
    }
}

/// Every thread, muted ones too. The one with the latest message is first.
pub fn threads(home: &Home) -> Result<Vec<Thread>, Error> {
    all(home)
}

/// One thread, by its name in any letter case.
pub fn thread(home: &Home, name: &str) -> Result<Thread, Error> {
    find(home, name)
}

/// Queues a reply, which goes on the board with the next collection, and gives its id.
pub fn reply(home: &mut Home, name: &str, text: &str) -> Result<u64, Error> {
    if text.trim().is_empty() || text.len() > MAX_REPLY_BYTES {
        return Err(Error::ReplyLength);
    }
    home.update_records(|records| {
        let (mut thread, time) = (find(records, name)?, now());
        let drop_box = records.load::<DropBox>(&thread.drop_box)?;
        let drop_box = drop_box.filter(|it| it.cards.iter().any(|card| card.desk == thread.desk));
        let drop_box = drop_box.ok_or_else(|| Error::NoSuchDesk(thread.desk.clone()))?;
        if thread.is_muted {
            return Err(Error::Muted);
        }
        let (id, text) = (Journalist::next_id(records)?, text.into());
        thread.messages.push(Message {
            id,
            time,
            text,
            file: None,
            stamp: None,
            generation: None,
        });
        save(records, &thread.name, &thread)?;
        put_draft(records, &thread, "")?;
        let has_room = notices::have_room(&drop_box, &all(records)?, time);
        has_room.then_some(id).ok_or(Error::BoardFull)
    })
}

/// Keeps an unsent reply until the next [`reply`]. An empty one removes it.
pub fn set_draft(home: &mut Home, name: &str, text: &str) -> Result<(), Error> {
    home.update_records(|records| put_draft(records, &find(records, name)?, text))
}

/// The name of each thread that has a draft, and the draft.
pub fn drafts(home: &Home) -> Result<Vec<(String, String)>, Error> {
    let draft = |(name, bytes)| Ok((name, String::from_utf8(bytes).or(Err(Error::Damaged))?));
    home.records(DRAFTS)?.into_iter().map(draft).collect()
}

/// Mutes or unmutes a source. Muting also takes their replies and receipts off the board.
pub fn set_muted(home: &mut Home, name: &str, is_muted: bool) -> Result<(), Error> {
    change(home, name, |thread| thread.is_muted = is_muted)
}

/// Notes that the messages up to `id` have been seen. The source is not told.
pub fn mark_read(home: &mut Home, name: &str, id: u64) -> Result<(), Error> {
    change(home, name, |thread| thread.read = thread.read.max(id))
}

/// Erases a thread and its documents. A later tip from the source starts a new one.
pub fn delete(home: &mut Home, name: &str) -> Result<(), Error> {
    home.update_records(|records| erase(records, &find(records, name)?))
}

/// The document of the tip with this id. It is a stranger's: nothing here looks inside it.
pub fn file(home: &Home, id: u64) -> Result<(Attachment, Vec<u8>), Error> {
    let mut messages = all(home)?.into_iter().flat_map(|thread| thread.messages);
    let file = messages.find(|it| it.id == id).and_then(|it| it.file);
    file.zip(home.record(FILES, &id.to_string())?)
        .ok_or(Error::NoSuchFile(id))
}

/// How long a thread is kept after its last message. `None` is for ever.
pub fn expiry(home: &Home) -> Result<Option<Duration>, Error> {
    let keep = home.load::<Journalist>("")?.map(|it| it.keep);
    Ok(keep
        .unwrap_or(Some(Journalist::DEFAULT_KEEP))
        .map(Duration::from_secs))
}

/// Sets the [`expiry`], and erases the threads that are past it.
pub fn set_expiry(home: &mut Home, expiry: Option<Duration>) -> Result<(), Error> {
    home.update_records(|records| {
        let mut journalist = Journalist::get(records)?;
        journalist.keep = expiry.map(|it| it.as_secs());
        save(records, "", &journalist)
    })?;
    erase_expired(home)
}

/// Erases the threads that are past the [`expiry`]. A running collector does this by itself.
pub fn erase_expired(home: &mut Home) -> Result<(), Error> {
    expire(home, now())
}

pub(crate) fn expire(home: &mut Home, now: u64) -> Result<(), Error> {
    let Some(keep) = expiry(home)? else {
        return Ok(());
    };
    let is_due = |thread: &&Thread| thread.last_time().saturating_add(keep.as_secs()) <= now;
    if !all(home)?.iter().any(|it| is_due(&it)) {
        return Ok(());
    }
    home.update_records(|records| {
        all(records)?
            .iter()
            .filter(is_due)
            .try_for_each(|it| erase(records, it))
    })
}

fn all(from: &impl Load) -> Result<Vec<Thread>, Error> {
    let mut threads = Vec::from_iter(from.load_all::<Thread>()?.into_iter().map(|it| it.1));
    threads.sort_by_key(|thread| std::cmp::Reverse(thread.messages.last().map(|it| it.id)));
    Ok(threads)
}

fn find(from: &impl Load, name: &str) -> Result<Thread, Error> {
    let key = Vec::from_iter(name.split_whitespace())
        .join("-")
        .to_lowercase();
    from.load(&key)?
        .ok_or_else(|| Error::NoSuchSource(name.into()))
}

fn change(home: &mut Home, name: &str, edit: impl FnOnce(&mut Thread)) -> Result<(), Error> {
    home.update_records(|records| {
        let mut thread = find(records, name)?;
        edit(&mut thread);
        save(records, &thread.name, &thread)
    })
}

fn put_draft(records: &mut Records, thread: &Thread, text: &str) -> Result<(), Error> {
    if !text.is_empty() {
        records.put(DRAFTS, &thread.name, text.as_bytes())?;
    } else if records.get(DRAFTS, &thread.name)?.is_some() {
        records.remove(DRAFTS, &thread.name)?;
    }
    Ok(())
}

fn erase(records: &mut Records, thread: &Thread) -> Result<(), Error> {
    for message in &thread.messages {
        records.remove(FILES, &message.id.to_string())?;
    }
    put_draft(records, thread, "")?;
    Ok(records.remove(Thread::KIND, &thread.name)?)
}
