//! PING: tells each account which friends have written, and shows nobody else (paper §IV).
//!
//! Which mailboxes exist, and which account opens, writes or watches, is public. Everything in a
//! mailbox and in a notification is secret.

mod aggregate;
mod transfer;
mod watch;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use pingpong_oblivious::{Flag, Threads, Word, max_each};
use pingpong_protocol::{
    LaneSizes, MAILBOX_KEY_WORDS, MailboxId, NOTIFICATION_WORDS, catch_up_reads,
};
use pingpong_replication::{Cursor, Header, Writer};

use crate::{
    aggregate::{Aggregator, Carrier},
    watch::Mirror,
};

/// How long past the retention a mailbox waits for an owner who does not connect.
const GRACE: Duration = Duration::from_secs(30 * 86_400);
/// How long one waits whose owner has never sent a request, and may have been refused by another copy.
const UNUSED_GRACE: Duration = Duration::from_secs(600);
/// One sweep takes at most so many notifications for each mailbox, which bounds its memory.
const NOTIFICATIONS_PER_MAILBOX: usize = 16;

/// The mailboxes of one lane of one shard. Times are the backend's own, counted in ticks.
pub struct Mailboxes {
    sizes: LaneSizes,
    mailboxes: BTreeMap<MailboxId, Mailbox>,
    aggregator: Aggregator,
}

struct Mailbox {
    key: [Word; MAILBOX_KEY_WORDS],
    marks: Vec<Word>,
    header: Header,
    /// As of `last_connected`.
    cursor: Cursor,
    last_connected: Duration,
    mirror: Option<Mirror>,
}

impl Mailboxes {
    /// The most memory that a mailbox takes, with its share of a sweep's.
    pub fn bytes_each(sizes: &LaneSizes) -> u64 {
        let words = sizes.friends as usize + sizes.view_words();
        // A tree's nodes are at least about half full.
        let in_tree = 2 * size_of::<(MailboxId, Mailbox)>();
        let in_sweep = (1 + NOTIFICATIONS_PER_MAILBOX) * Aggregator::BYTES_PER_PACKET;
        (words * size_of::<Word>() + in_tree + in_sweep) as u64
    }

    /// No mailboxes yet.
    pub fn new(sizes: LaneSizes) -> Self {
        Self {
            sizes,
            mailboxes: BTreeMap::new(),
            aggregator: Aggregator::new(),
        }
    }

    /// Lets a large batch of notifications run on these threads.
    pub fn use_threads(&mut self, threads: Arc<dyn Threads>) {
        self.aggregator.use_threads(threads);
    }

    /// Starts a session: creates the mailbox if it is new, and raises it to what the owner knows.
    /// `upload` is the session's header, the mailbox key, then a mark per place.
    ///
    /// Leaks: the mailbox.
    pub fn open(&mut self, id: MailboxId, upload: &[Word], now: Duration) {
        let (header, rest) = Header::split(upload);
        let (key, marks) = rest.split_at(MAILBOX_KEY_WORDS);
        let mailbox = self.find_or_create(id, key, now);
        // A copy of the home that is turned away must not revoke a friend of the one that is not.
        let is_owner = mailbox.header.open(header);
        let marks = Vec::from_iter(marks.iter().map(|&mark| is_owner.select(mark, Word::ZERO)));
        mailbox.key.copy_from_slice(key);
        mailbox.see_owner(now);
        mailbox.join_marks(&marks);
    }

    /// Notes that the owner has sent a request. False if another session has the account.
    ///
    /// Leaks: the writer.
    pub fn record_request(&mut self, writer: &Writer, header: Header, now: Duration) -> Flag {
        let Some(mailbox) = self.mailboxes.get_mut(&writer.mailbox) else {
            return Flag::new(true);
        };
        mailbox.see_owner(now);
        let Cursor {
            position,
            catch_up_reads,
        } = &mut mailbox.cursor;
        *position = (writer.position.saturating_add(self.sizes.writes.into())).max(*position);
        *catch_up_reads = catch_up_reads.saturating_sub(writer.catch_up.into());
        mailbox.header.record(header)
    }

    /// Raises the mark that each authentic notification names. Any other is a dummy.
    ///
    /// Returns 1 for each that has reached a mailbox which will last the whole retention, and 0 for the
    /// others. A revoked token counts as having reached it, so that its holder is not told.
    ///
    /// Leaks: the numbers of notifications and of mailboxes.
    pub fn notify(&mut self, notifications: &[Word], now: Duration) -> Vec<Word> {
        let count = notifications.len() / NOTIFICATION_WORDS;
        if self.mailboxes.is_empty() {
            return vec![Word::ZERO; count];
        }
        let mut announced = Vec::with_capacity(count);
        let at_once = NOTIFICATIONS_PER_MAILBOX * self.mailboxes.len();
        for part in notifications.chunks(at_once * NOTIFICATION_WORDS) {
            let carriers = self.mailboxes.iter_mut().map(|(&id, mailbox)| Carrier {
                id,
                will_last: mailbox.is_used() && mailbox.absence(now) <= GRACE,
                key: &mailbox.key,
                marks: &mut mailbox.marks,
            });
            self.aggregator.run(carriers, part, &mut announced);
        }
        announced
    }

    /// The accounts whose owners have been away for longer than `absence`.
    pub fn away_for(&self, absence: Duration, now: Duration) -> impl Iterator<Item = MailboxId> {
        let away =
            (self.mailboxes.iter()).filter(move |(_, mailbox)| mailbox.absence(now) > absence);
        away.map(|(&id, _)| id)
    }

    /// Forgets the mailboxes whose owners have stayed away too long, whatever they hold, and names them.
    pub fn evict(&mut self, retention: Duration, now: Duration) -> Vec<MailboxId> {
        self.remove_where(|_, mailbox| {
            mailbox.absence(now)
                > if mailbox.is_used() {
                    retention + GRACE
                } else {
                    UNUSED_GRACE
                }
        })
    }

    /// Forgets the mailboxes that live elsewhere now, and names them.
    pub fn keep_only(&mut self, lives_here: impl Fn(MailboxId) -> bool) -> Vec<MailboxId> {
        self.remove_where(|id, _| !lives_here(id))
    }

    /// Forgets the mailboxes whose owners have never sent a request, and names them. Nothing has been
    /// promised to those, or about them.
    pub fn remove_unused(&mut self) -> Vec<MailboxId> {
        self.remove_where(|_, mailbox| !mailbox.is_used())
    }

    fn remove_where(&mut self, goes: impl Fn(MailboxId, &Mailbox) -> bool) -> Vec<MailboxId> {
        let all = self.mailboxes.iter();
        let gone: Vec<_> = all
            .filter_map(|(&id, it)| goes(id, it).then_some(id))
            .collect();
        gone.iter().for_each(|id| drop(self.mailboxes.remove(id)));
        gone
    }

    fn find_or_create(&mut self, id: MailboxId, key: &[Word], connected: Duration) -> &mut Mailbox {
        self.mailboxes.entry(id).or_insert_with(|| Mailbox {
            key: std::array::from_fn(|i| key[i]),
            marks: vec![Word::ZERO; self.sizes.friends as usize],
            header: Header::EMPTY,
            cursor: Cursor::default(),
            last_connected: connected,
            mirror: None,
        })
    }
}

impl Mailbox {
    fn is_used(&self) -> bool {
        self.cursor.position > 0
    }

    fn absence(&self, now: Duration) -> Duration {
        now.saturating_sub(self.last_connected)
    }

    /// The absence that ends now earns its reads.
    fn see_owner(&mut self, now: Duration) {
        self.cursor.catch_up_reads = catch_up_reads(self.cursor.catch_up_reads, self.absence(now));
        self.last_connected = self.last_connected.max(now);
    }

    /// Slots may fall, with a new generation, or leap. No change can say that, so the mirror goes.
    fn join_marks(&mut self, marks: &[Word]) {
        max_each(&mut self.marks, marks);
        self.mirror = None;
    }
}
