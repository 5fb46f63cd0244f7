//! What an entry says to a backend inside their Noise channel.
//!
//! A round is two exchanges. Notifications travel in the second, once every write is known to be
//! stored, so a notification never outruns its write.

use pingpong_oblivious::Word;
use pingpong_protocol::{
    KEY_WORDS, LaneSizes, Lanes, MailboxId, Malformed, NOTIFICATION_WORDS, PerLane, Reader,
};

use crate::{
    EntryId, Watermark,
    wire::{ReaderExt, put_list, put_mailboxes, put_records, put_secret, put_u64},
};

const STORE: u8 = 1;
const NOTIFY: u8 = 2;

/// From an entry to a backend.
pub struct Batch {
    /// Which entry sent it, and in which exchange.
    pub stamp: Stamp,
    /// What the backend is to do.
    pub work: Work,
}

/// The public head of a batch, by which a copy notices that it has missed one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The epoch of the layout that the round follows.
    pub epoch: u64,
    /// The sender.
    pub entry: EntryId,
    /// Counts that entry's exchanges.
    pub number: u64,
    /// Every watermark that it knows of, its own among them.
    pub watermarks: Vec<Watermark>,
}

/// One exchange of a round, in every lane that the cluster has.
pub enum Work {
    /// The first.
    Store(PerLane<StoreBatch>),
    /// The second.
    Notify(PerLane<NotifyBatch>),
}

/// Mailbox keys and marks from accounts of one shard. They are sent when a session starts, and
/// again to a copy that has not had them.
#[derive(Default)]
pub struct Uploads {
    /// The accounts.
    pub mailboxes: Vec<MailboxId>,
    /// [`LaneSizes::upload_words`] each.
    pub words: Vec<Word>,
}

/// The uploads and writes of the accounts that live on one shard, and a share of everybody's reads.
#[derive(Default)]
pub struct StoreBatch {
    /// Applied first.
    pub uploads: Uploads,
    /// One per request.
    pub writers: Vec<Writer>,
    /// [`LaneSizes::deposit_words`] per writer.
    pub deposits: Vec<Word>,
    /// [`KEY_WORDS`] per read.
    pub reads: Vec<Word>,
}

/// What is public about a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writer {
    /// Whose it is.
    pub mailbox: MailboxId,
    /// Where in the ring its first write goes. It counts on from lap to lap.
    pub position: u64,
    /// The catch-up reads that it spends.
    pub catch_up: u8,
}

/// Notifications, and the mailboxes of this shard whose owners are waiting.
#[derive(Default)]
pub struct NotifyBatch {
    /// Who is to be shown their mailbox.
    pub watchers: Vec<Watcher>,
    /// [`NOTIFICATION_WORDS`] each.
    pub notifications: Vec<Word>,
}

/// A connected account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watcher {
    /// Its mailbox.
    pub mailbox: MailboxId,
    /// The entry's number for its session, which no other of that entry's sessions ever has.
    pub session: u64,
}

impl Batch {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for number in [self.stamp.epoch, self.stamp.entry, self.stamp.number] {
            put_u64(&number, &mut out);
        }
        put_list(&self.stamp.watermarks, Watermark::put, &mut out);
        match &self.work {
            Work::Store(lanes) => {
                out.reserve(lanes.iter().map(|(_, batch)| batch.bytes()).sum());
                out.push(STORE);
                lanes.iter().for_each(|(_, batch)| batch.put(&mut out));
            }
            Work::Notify(lanes) => {
                out.push(NOTIFY);
                for (_, batch) in lanes.iter() {
                    put_list(&batch.watchers, Watcher::put, &mut out);
                    put_records(&batch.notifications, NOTIFICATION_WORDS, &mut out);
                }
            }
        }
        out
    }

    /// Reads what [`Self::encode`] wrote, in a cluster with these lanes.
    pub fn decode(lanes: &Lanes, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let stamp = Stamp {
            epoch: reader.u64()?,
            entry: reader.u64()?,
            number: reader.u64()?,
            watermarks: reader.list(Watermark::read)?,
        };
        let work = match reader.u8()? {
            STORE => Work::Store(lanes.try_map(|_, sizes| StoreBatch::read(sizes, &mut reader))?),
            NOTIFY => Work::Notify(lanes.try_map(|_, _| {
                Ok(NotifyBatch {
                    watchers: reader.list(Watcher::read)?,
                    notifications: reader.records(NOTIFICATION_WORDS)?,
                })
            })?),
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| Self { stamp, work })
    }
}

impl StoreBatch {
    /// At least the length of the encoding, so that megabytes are not copied as it grows.
    fn bytes(&self) -> usize {
        let words = self.uploads.words.len() + self.deposits.len() + self.reads.len();
        let accounts = self.uploads.mailboxes.len() + self.writers.len() + 1;
        8 * words + size_of::<Writer>() * accounts
    }

    fn put(&self, out: &mut Vec<u8>) {
        put_mailboxes(&self.uploads.mailboxes, out);
        put_secret(&self.uploads.words, out);
        put_list(&self.writers, Writer::put, out);
        put_secret(&self.deposits, out);
        put_records(&self.reads, KEY_WORDS, out);
    }

    fn read(sizes: &LaneSizes, reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mailboxes = reader.mailboxes()?;
        let words = reader.secret(mailboxes.len(), sizes.upload_words())?;
        let writers = reader.list(Writer::read)?;
        Ok(Self {
            uploads: Uploads { mailboxes, words },
            deposits: reader.secret(writers.len(), sizes.deposit_words())?,
            writers,
            reads: reader.records(KEY_WORDS)?,
        })
    }
}

impl Writer {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.mailbox.to_bytes());
        put_u64(&self.position, out);
        out.push(self.catch_up);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            mailbox: reader.mailbox()?,
            position: reader.u64()?,
            catch_up: reader.u8()?,
        })
    }
}

impl Watcher {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.mailbox.to_bytes());
        put_u64(&self.session, out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            mailbox: reader.mailbox()?,
            session: reader.u64()?,
        })
    }
}
