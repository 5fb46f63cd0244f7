//! The accounts that live on a backend: who is admitted, what a batch does to them, and when they go.

use std::{collections::BTreeSet, time::Duration};

use pingpong_oblivious::Word;
use pingpong_ping::Mailboxes;
use pingpong_pong::{Merge, Merged, Store};
use pingpong_protocol::{
    Lane, LaneSizes, MailboxId, NOTIFICATION_WORDS, OWNER_BIT, Parameters, PerLane,
};
use pingpong_replication::{Header, MailboxPage, NotifyBatch, StoreBatch, WatchAnswer};
use rand::CryptoRng;

use super::BackendStats;
use crate::{Capacity, ConnectionId, bits, capacity::lane_bytes};

pub(super) struct Accounts {
    pub(super) lanes: PerLane<LaneState>,
    capacity: Capacity,
    /// How many fit with the text lane alone, and how many with every lane.
    limits: [usize; 2],
}

/// An account has a mailbox and a ring in each of its lanes, and they come and go together.
pub(super) struct LaneState {
    pub(super) sizes: LaneSizes,
    pub(super) mailboxes: Mailboxes,
    pub(super) store: Store,
}

impl Accounts {
    pub(super) fn new(parameters: &Parameters, memory: u64, rng: &mut impl CryptoRng) -> Self {
        let capacity = Capacity::of(parameters, memory);
        Self {
            lanes: parameters.lanes().map(|_, &sizes| LaneState {
                sizes,
                mailboxes: Mailboxes::new(sizes),
                store: Store::new(sizes, rng),
            }),
            capacity,
            limits: [false, true].map(|with_files| capacity.accounts(with_files)),
        }
    }

    /// Applies a batch's uploads and writes. Returns, per writer, a bit for each write that is stored.
    ///
    /// Leaks: the batch's counts, and which accounts are connected.
    pub(super) fn write(
        &mut self,
        batch: &PerLane<StoreBatch>,
        now: Duration,
    ) -> PerLane<Vec<Word>> {
        self.open(batch, now);
        batch.map(|lane, batch| {
            let LaneState {
                sizes,
                mailboxes,
                store,
            } = &mut self.lanes[lane];
            // In the order of the accounts, so that one lookup brings the next into the cache.
            let mut order: Vec<_> =
                (batch.writers.iter().map(|it| it.mailbox).zip(0_usize..)).collect();
            order.sort_unstable();
            let mut stored = vec![Word::ZERO; order.len()];
            for (mailbox, index) in order {
                let (writer, width) = (&batch.writers[index], sizes.deposit_words());
                let (header, writes) = Header::split(&batch.deposits[index * width..][..width]);
                let is_owner = mailboxes.record_request(writer, header, now);
                // No real write with a counter of zero is stored.
                let counter = is_owner.select(header.counter, Word::ZERO);
                stored[index] = is_owner.to_word() << OWNER_BIT;
                for (write, bit) in writes.chunks_exact(sizes.write_words()).zip(0_u32..) {
                    let position = writer.position.wrapping_add(bit.into());
                    stored[index] |=
                        store.write(mailbox, position, counter, write).to_word() << bit;
                }
            }
            stored
        })
    }

    /// Whether each writer of a batch has its ring here.
    pub(super) fn has_every_writer(&self, batch: &PerLane<StoreBatch>) -> bool {
        batch.iter().all(|(lane, batch)| {
            (batch.writers.iter()).all(|writer| self.lanes[lane].store.has_ring(writer.mailbox))
        })
    }

    /// Applies the notifications of several entries in one sweep over the mailboxes, and then shows
    /// each entry those that it watches.
    ///
    /// Leaks: the batches' counts, and the watchers.
    pub(super) fn notify(
        &mut self,
        batches: &[(ConnectionId, &PerLane<NotifyBatch>)],
        round: u64,
        now: Duration,
    ) -> Vec<PerLane<WatchAnswer>> {
        let mut announced = self.lanes.map(|_, _| Vec::new().into_iter());
        for (lane, state) in self.lanes.iter_mut() {
            let all: Vec<_> = batches
                .iter()
                .map(|(_, it)| &it[lane].notifications[..])
                .collect();
            announced[lane] = state.mailboxes.notify(&all.concat(), now).into_iter();
        }
        let answer = |&(link, batch): &(ConnectionId, &PerLane<NotifyBatch>)| {
            batch.map(|lane, batch| {
                let count = batch.notifications.len() / NOTIFICATION_WORDS;
                let mailboxes = &mut self.lanes[lane].mailboxes;
                let (forms, words) = mailboxes.watch(link.0, &batch.watchers, round);
                WatchAnswer {
                    announced: bits::pack(announced[lane].by_ref().take(count)),
                    forms,
                    words,
                }
            })
        };
        batches.iter().map(answer).collect()
    }

    /// Takes in a page of mailboxes. Returns how many that are in use found no room.
    pub(super) fn import(&mut self, lane: Lane, page: &MailboxPage, now: Duration) -> usize {
        let all = page
            .words
            .chunks_exact(self.lanes[lane].sizes.upload_words());
        let (mut left_out, mut has_made_room) = (0, false);
        for (label, words) in page.mailboxes.iter().zip(all) {
            let is_used = label.cursor.position > 0;
            // A new account that the other copies have refused would otherwise hold room here for
            // as long as it retries.
            if is_used && !has_made_room && !self.has_room_for(label.id, &[lane]) {
                self.forget(Mailboxes::remove_unused);
                has_made_room = true;
            }
            if self.has_room_for(label.id, &[lane]) {
                self.lanes[lane].mailboxes.import(label, words, now);
                self.lanes[lane].store.add_ring(label.id);
            } else {
                left_out += usize::from(is_used);
            }
        }
        self.lend_free_memory();
        left_out
    }

    /// Empties the rings of those who have been away for the retention. Their room is kept for as long
    /// as their mailbox is, or a full cluster could refuse somebody who has messages waiting.
    pub(super) fn expire(&mut self, retention: Duration, now: Duration) {
        self.forget(|mailboxes| mailboxes.evict(retention, now));
        for (_, lane) in self.lanes.iter_mut() {
            (lane.mailboxes.away_for(retention, now)).for_each(|id| lane.store.clear_ring(id));
        }
    }

    /// Forgets the accounts that live elsewhere now.
    pub(super) fn keep_only(&mut self, lives_here: impl Fn(MailboxId) -> bool) {
        self.forget(|mailboxes| mailboxes.keep_only(&lives_here));
    }

    pub(super) fn start_merge(&mut self) -> Option<Merge> {
        (self.lanes.iter_mut()).find_map(|(_, lane)| lane.store.start_merge())
    }

    pub(super) fn finish_merge(&mut self, merged: Merged) {
        let mut stores = self.lanes.iter_mut().map(|(_, lane)| &mut lane.store);
        if let Some(store) = stores.find(|store| store.started(&merged)) {
            store.finish_merge(merged);
        }
    }

    pub(super) fn stats(&self) -> BackendStats {
        let counts = self.counts();
        let with_files = counts.files.unwrap_or(0).min(counts.text);
        let [small, large] = self.limits.map(|limit| limit as u128);
        // Each account takes the share of memory that it would if all were like it.
        let taken = (counts.text - with_files) as u128 * large + with_files as u128 * small;
        let limit = (counts.text as u128 * small * large).checked_div(taken);
        BackendStats {
            mailboxes: counts.text,
            file_lane_accounts: with_files,
            mailbox_limit: limit.unwrap_or(if counts.text == 0 { large } else { small }) as usize,
            store: self.lanes.iter().map(|(_, lane)| lane.store.stats()).sum(),
            store_limit: self.capacity.memory(),
            ..BackendStats::default()
        }
    }

    /// An account is admitted to all of its lanes or to none.
    fn open(&mut self, batch: &PerLane<StoreBatch>, now: Duration) {
        let files = batch
            .files
            .iter()
            .flat_map(|files| &files.uploads.mailboxes);
        let with_files: BTreeSet<_> = files.collect();
        let mut admitted = BTreeSet::new();
        for id in &batch.text.uploads.mailboxes {
            let lanes = &[Lane::Text, Lane::Files][..1 + usize::from(with_files.contains(id))];
            if self.has_room_for(*id, lanes) {
                admitted.insert(id);
                lanes
                    .iter()
                    .for_each(|&lane| self.lanes[lane].store.add_ring(*id));
            }
        }
        for (
            lane,
            LaneState {
                sizes, mailboxes, ..
            },
        ) in self.lanes.iter_mut()
        {
            let uploads = &batch[lane].uploads;
            let all =
                (uploads.mailboxes.iter()).zip(uploads.words.chunks_exact(sizes.upload_words()));
            for (&id, upload) in all.filter(|(id, _)| admitted.contains(id)) {
                mailboxes.open(id, upload, now);
            }
        }
        self.lend_free_memory();
    }

    /// Removes the ring of each mailbox that `remove` takes from a lane.
    fn forget(&mut self, remove: impl Fn(&mut Mailboxes) -> Vec<MailboxId>) {
        for (_, lane) in self.lanes.iter_mut() {
            (remove(&mut lane.mailboxes).into_iter()).for_each(|id| lane.store.remove_ring(id));
        }
        self.lend_free_memory();
    }

    /// Whether there is room for the account. There always is if it has these lanes already.
    fn has_room_for(&self, id: MailboxId, lanes: &[Lane]) -> bool {
        let (before, mut after) = (self.counts(), self.counts());
        for &lane in lanes {
            after[lane] += usize::from(!self.lanes[lane].store.has_ring(id));
        }
        after == before || self.capacity.fits(after)
    }

    fn counts(&self) -> PerLane<usize> {
        self.lanes.map(|_, lane| lane.store.rings())
    }

    /// Memory that no account has reserved is lent to the stores, so that merges can fall behind
    /// without holding up a round. That matters most when accounts have just moved away, and left
    /// their tables half dead.
    fn lend_free_memory(&mut self) {
        let reserved = self.capacity.reserved(self.counts());
        let free = u128::from(self.capacity.memory().saturating_sub(reserved));
        for (_, LaneState { sizes, store, .. }) in self.lanes.iter_mut() {
            let share = free * u128::from(lane_bytes(sizes, store.rings()));
            store.lend((share / u128::from(reserved.max(1))) as u64);
        }
    }
}
