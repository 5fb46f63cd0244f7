//! Sort, scan and compact: gathers each mailbox's notifications onto its carrier (paper, Figure 4).

use std::sync::Arc;

use pingpong_oblivious::{
    OneThread, Rows, Scatter, Threads, Update, Word, all_equal, copy_if, sort,
};
use pingpong_protocol::{MAILBOX_KEY_WORDS, MailboxId, NOTIFICATION_WORDS};
use pingpong_replication::SecretNotification;

/// A packet is a notification, or a mailbox id followed by that mailbox's key.
const PACKET_WORDS: usize = NOTIFICATION_WORDS.next_multiple_of(4);
const ID_WORDS: usize = 2;
/// For the sort, a notification's index changes places with the word that follows its id.
const INDEX: usize = SecretNotification::INDEX;
/// After a notification, its number in the batch. After a key, a number above all of those.
const ARRIVAL: usize = NOTIFICATION_WORDS;
/// After that, 1 for a mailbox that will last.
const WILL_LAST: usize = ARRIVAL + 1;
/// The narrowest row. Its first word is an arrival, and in the lowest bit what became of it.
const RESULT_WORDS: usize = 4;
/// Set in a notification's id, so that it sorts just after its carrier.
const NOTIFICATION_TAG: Word = Word::new(1);

/// A mailbox, as far as notifications concern it.
pub(crate) struct Carrier<'a> {
    pub(crate) id: MailboxId,
    pub(crate) will_last: bool,
    pub(crate) key: &'a [Word; MAILBOX_KEY_WORDS],
    pub(crate) marks: &'a mut [Word],
}

/// Holds its buffers from round to round, since they are large.
pub(crate) struct Aggregator {
    packets: Rows,
    results: Rows,
    scatter: Scatter,
    threads: Arc<dyn Threads>,
}

impl Aggregator {
    /// The most working memory for a carrier or a notification.
    pub(crate) const BYTES_PER_PACKET: usize = (PACKET_WORDS + RESULT_WORDS) * size_of::<Word>()
        + size_of::<Update>()
        + size_of::<&[Word]>()
        + Scatter::bytes_per_update();

    pub(crate) fn new() -> Self {
        Self {
            packets: Rows::new(PACKET_WORDS, 0),
            results: Rows::new(RESULT_WORDS, 0),
            scatter: Scatter::default(),
            threads: Arc::new(OneThread),
        }
    }

    pub(crate) fn use_threads(&mut self, threads: Arc<dyn Threads>) {
        self.threads = threads;
    }

    /// Raises the mark that each authentic notification names, and appends for each whether it
    /// reached a mailbox that will last. The carriers must come in ascending order of id.
    ///
    /// Leaks: the numbers of carriers, notifications and places.
    pub(crate) fn run<'a>(
        &mut self,
        carriers: impl ExactSizeIterator<Item = Carrier<'a>>,
        notifications: &[Word],
        announced: &mut Vec<Word>,
    ) {
        let notifications = notifications.chunks_exact(NOTIFICATION_WORDS);
        let count = notifications.len();
        self.packets.reset(PACKET_WORDS, carriers.len() + count);
        let mut marks = Vec::with_capacity(carriers.len());
        let mut packets = self.packets.iter_mut();
        for (carrier, packet) in carriers.zip(&mut packets) {
            packet[..ID_WORDS].copy_from_slice(&carrier.id.words().map(Word::new));
            packet[ID_WORDS..][..MAILBOX_KEY_WORDS].copy_from_slice(carrier.key);
            packet[ARRIVAL] = Word::new(count as u64);
            packet[WILL_LAST] = Word::new(carrier.will_last.into());
            marks.push(carrier.marks);
        }
        for ((notification, packet), arrival) in notifications.zip(packets).zip(0..) {
            packet[..NOTIFICATION_WORDS].copy_from_slice(notification);
            packet[1] |= NOTIFICATION_TAG;
            packet[ARRIVAL] = Word::new(arrival);
        }
        sort_by_mailbox_and_index(&mut self.packets);
        self.results.reset(RESULT_WORDS, self.packets.len());
        let updates = authenticate(&self.packets, &mut self.results);
        self.scatter.raise(&mut marks, &updates, &*self.threads);
        sort(&mut self.results, 1);
        announced.extend(
            self.results
                .iter()
                .take(count)
                .map(|result| result[0] & Word::new(1)),
        );
    }
}

fn sort_by_mailbox_and_index(packets: &mut Rows) {
    let exchange = |packet: &mut [Word]| packet.swap(ID_WORDS, INDEX);
    packets.iter_mut().for_each(exchange);
    sort(packets, ID_WORDS + 1);
    packets.iter_mut().for_each(exchange);
}

/// Scans forwards, each carrier handing its key to the packets behind it. Only a notification
/// which that key vouches for raises anything.
fn authenticate(packets: &Rows, results: &mut Rows) -> Vec<Update> {
    let mut id = [Word::ZERO; ID_WORDS];
    let mut key = [Word::ZERO; MAILBOX_KEY_WORDS];
    let mut will_last = Word::ZERO;
    let update = |(packet, result): (&[Word], &mut [Word])| {
        let is_carrier = (packet[1] & NOTIFICATION_TAG).is_zero();
        let (tagged_id, own_key) = (
            [packet[0], packet[1] | NOTIFICATION_TAG],
            &packet[ID_WORDS..][..MAILBOX_KEY_WORDS],
        );
        copy_if(is_carrier, &mut id, &tagged_id);
        copy_if(is_carrier, &mut key, own_key);
        will_last = is_carrier.select(packet[WILL_LAST], will_last);
        let notification = SecretNotification(packet);
        // Until the first carrier `id` lacks the tag, so it equals no notification's.
        let valid = all_equal(notification.mailbox(), &id) & notification.is_authentic(&key);
        result[0] = packet[ARRIVAL] << 1 | valid.select(will_last, Word::ZERO);
        Update {
            is_head: is_carrier,
            index: notification.index(),
            value: valid.select(notification.mark(), Word::ZERO),
        }
    };
    packets.iter().zip(results.iter_mut()).map(update).collect()
}
