//! Sends each request to the one shard that it is for, and shows nobody which that is (paper §VI).

mod padding;

use pingpong_oblivious::{Bins, Reveal, Rows, Word, all_zero, conceal_into, copy_if, place, sort};
use pingpong_protocol::{KEY_WORDS, NOTIFICATION_WORDS, READ_WORDS};
use pingpong_replication::HomeShards;
use rand::{CryptoRng, RngExt};

// A row is its bin, its place in the batch counted from 1, and then the request.
const BIN: usize = 0;
const ARRIVAL: usize = 1;
const REQUEST: usize = 2;

/// More requests went to one shard than its sub-batch holds.
#[derive(Debug)]
pub(super) struct Overflow;

/// What is routed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A read goes to the home of its owner. That of a hello names none, and goes to every shard.
    Reads,
    /// A notification goes to the home of its mailbox. A dummy names none, and goes to any.
    Notifications,
}

impl Kind {
    /// The words of a request as a client sends it.
    pub(super) fn width(self) -> usize {
        match self {
            Self::Reads => READ_WORDS,
            Self::Notifications => NOTIFICATION_WORDS,
        }
    }

    /// The first so many of them go on to a shard.
    pub(super) fn forwarded(self) -> usize {
        match self {
            Self::Reads => KEY_WORDS,
            Self::Notifications => NOTIFICATION_WORDS,
        }
    }

    fn mailbox(self, request: &[Word]) -> [Word; 2] {
        let at = if self == Self::Reads { KEY_WORDS } else { 0 };
        [request[at], request[at + 1]]
    }
}

/// A sub-batch for each shard, all of one size, and then a short one that they all get.
pub(super) struct Routed {
    /// A request for each row. Padding is a dummy.
    words: Vec<Word>,
    /// For each row, its request's place in the batch counted from 1, or zero for padding.
    arrivals: Vec<Word>,
    width: usize,
    shards: usize,
    own_rows: usize,
}

impl Routed {
    /// `None` if the batch is so small that the sub-batches would be no smaller.
    ///
    /// Leaks: the number of requests, and whether they overflow.
    pub(super) fn new(
        kind: Kind,
        requests: &[Word],
        homes: &HomeShards,
        rng: &mut impl CryptoRng,
    ) -> Result<Option<Self>, Overflow> {
        let (requests, shards) = (requests.chunks_exact(kind.width()), homes.0.len());
        let (count, width) = (requests.len(), kind.forwarded());
        let own_rows = padding::sub_batch_size(count, shards as u32);
        let shared_rows = match kind {
            Kind::Reads => padding::shared_size(count).min(own_rows),
            Kind::Notifications => 0,
        };
        if own_rows + shared_rows >= count {
            return Ok(None);
        }

        let mut rows = Rows::new((REQUEST + width).next_multiple_of(4), count);
        let mut for_all = Word::ZERO;
        for ((row, request), arrival) in rows.iter_mut().zip(requests).zip(1..) {
            let mailbox = kind.mailbox(request);
            let names_none = all_zero(&mailbox);
            let otherwise = match kind {
                Kind::Reads => Word::new(shards as u64),
                Kind::Notifications => random_words(rng)[0].scale_to(shards as u64),
            };
            row[BIN] = names_none.select(otherwise, homes.index_of(mailbox));
            for_all = for_all.wrapping_add(row[BIN].equals(Word::new(shards as u64)).to_word());
            row[ARRIVAL] = Word::new(arrival);
            row[REQUEST..][..width].copy_from_slice(&request[..width]);
        }
        sort(&mut rows, ARRIVAL + 1);
        let bins = Bins {
            count: shards + 1,
            capacity: own_rows,
        };
        let mut storage = Rows::new(rows.width(), bins.total_rows());
        storage.words_mut()[..rows.words().len()].copy_from_slice(rows.words());
        let mut spill = vec![Word::ZERO; rows.width()];
        place(storage.words_mut(), count, bins, &mut spill);
        let overflows =
            !spill[ARRIVAL].is_zero() | Word::new(shared_rows as u64).less_than(for_all);
        if overflows.reveal(Reveal::RoutingOverflow) {
            return Err(Overflow);
        }

        storage.truncate(shards * own_rows + shared_rows);
        // Padding gets random keys, since a repeated probe would give it away.
        for row in storage.iter_mut() {
            copy_if(
                row[ARRIVAL].is_zero(),
                &mut row[REQUEST..][..KEY_WORDS],
                &random_words(rng),
            );
        }
        Ok(Some(Self {
            words: (storage
                .iter()
                .flat_map(|row| &row[REQUEST..][..width])
                .copied())
            .collect(),
            arrivals: storage.iter().map(|row| row[ARRIVAL]).collect(),
            width,
            shards,
            own_rows,
        }))
    }

    /// The rows of all sub-batches together.
    pub(super) fn row_count(&self) -> usize {
        self.arrivals.len()
    }

    /// The rows that the shard at this index among the homes gets, in order.
    pub(super) fn rows_of(&self, shard: usize) -> impl Iterator<Item = usize> + use<> {
        let own = shard * self.own_rows..(shard + 1) * self.own_rows;
        own.chain(self.shards * self.own_rows..self.row_count())
    }

    /// The requests in those rows.
    pub(super) fn sub_batch(&self, shard: usize) -> Vec<Word> {
        let request = |row| &self.words[row * self.width..][..self.width];
        self.rows_of(shard).flat_map(request).copied().collect()
    }

    /// Puts `replies`, which has `width` words for each row, in the order of the `count` requests.
    ///
    /// Leaks: the sizes.
    pub(super) fn route_back(&self, replies: &[Word], width: usize, count: usize) -> Vec<Word> {
        let mut rows = Rows::new((1 + width).next_multiple_of(4), self.row_count());
        for ((row, reply), arrival) in
            (rows.iter_mut().zip(replies.chunks_exact(width))).zip(&self.arrivals)
        {
            // Padding wraps round to the end.
            row[0] = arrival.wrapping_sub(Word::new(1));
            row[1..][..width].copy_from_slice(reply);
        }
        sort(&mut rows, 1);
        let replies = rows.iter().take(count).flat_map(|row| &row[1..][..width]);
        replies.copied().collect()
    }
}

fn random_words(rng: &mut impl CryptoRng) -> [Word; KEY_WORDS] {
    let mut words = [Word::ZERO; KEY_WORDS];
    conceal_into(&rng.random::<[u8; KEY_WORDS * 8]>(), &mut words);
    words
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use pingpong_protocol::MailboxId;
    use rand::{SeedableRng, rngs::ChaCha20Rng};

    use super::*;

    fn numbers(words: &[Word]) -> Vec<u64> {
        words.iter().map(|word| word.reveal(Reveal::Test)).collect()
    }

    /// Reads of distinct keys.
    fn reads(owners: &[Option<MailboxId>]) -> Vec<Word> {
        let read = |(owner, key): (&Option<MailboxId>, u64)| {
            [
                [Word::new(key); 2],
                owner.map_or([Word::ZERO; 2], |id| id.words().map(Word::new)),
            ]
            .concat()
        };
        owners.iter().zip(1..).flat_map(read).collect()
    }

    #[test]
    fn each_read_goes_to_its_owners_home_among_fresh_keys_and_its_reply_comes_back() {
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        for (count, shards) in [(1000, 2), (1000, 3), (3000, 8), (3000, 64)] {
            let homes = HomeShards((0..shards).collect());
            let owner = |i| (i % 400 != 0).then(|| MailboxId::from_bytes(rng.random()));
            let owners: Vec<_> = (0..count).map(owner).collect();
            let reads = reads(&owners);
            let routed = Routed::new(Kind::Reads, &reads, &homes, &mut rng)
                .unwrap()
                .unwrap();
            let sent: Vec<BTreeSet<_>> = (0..shards as usize)
                .map(|shard| routed.sub_batch(shard).chunks(2).map(numbers).collect())
                .collect();
            let size = padding::sub_batch_size(count, shards) + padding::shared_size(count);
            assert!(size < count && sent.iter().all(|keys| keys.len() == size));
            for (owner, read) in owners.iter().zip(reads.chunks(READ_WORDS)) {
                for (keys, shard) in sent.iter().zip(0..) {
                    let is_for_it = owner.is_none_or(|owner| homes.of(owner) == shard);
                    assert_eq!(keys.contains(&numbers(&read[..2])), is_for_it);
                }
            }
            let keys: Vec<_> = (1..=count as u64).flat_map(|key| [key; 2]).collect();
            assert_eq!(numbers(&routed.route_back(&routed.words, 2, count)), keys);
        }
    }

    #[test]
    fn requests_aimed_at_one_shard_overflow_it_and_dummy_notifications_do_not() {
        let (mut rng, homes) = (ChaCha20Rng::seed_from_u64(2), HomeShards(vec![0, 1]));
        let ids = (0..=u8::MAX).map(|byte| MailboxId::of_account(&[byte; 32]));
        let [first, second] = [0, 1].map(|home| ids.clone().find(|&id| homes.of(id) == home));
        let mut fits = |aimed: Option<MailboxId>, count: usize| {
            let owner = |i| {
                if i < count {
                    aimed
                } else if i % 2 == 0 || aimed.is_some() {
                    second
                } else {
                    first
                }
            };
            let owners: Vec<_> = (0..1000).map(owner).collect();
            Routed::new(Kind::Reads, &reads(&owners), &homes, &mut rng).is_ok()
        };
        let (own, shared) = (padding::sub_batch_size(1000, 2), padding::shared_size(1000));
        assert_eq!([fits(first, own), fits(first, own + 1)], [true, false]);
        assert_eq!([fits(None, shared), fits(None, shared + 1)], [true, false]);

        let dummies = [Word::ZERO; 1000 * NOTIFICATION_WORDS];
        assert!(
            Routed::new(Kind::Notifications, &dummies, &homes, &mut rng)
                .unwrap()
                .is_some()
        );
    }

    #[test]
    fn a_small_batch_is_not_routed_and_so_cannot_overflow() {
        let mut rng = ChaCha20Rng::seed_from_u64(3);
        for (count, homes) in [(0, vec![0, 1]), (100, vec![0, 1]), (5000, vec![0])] {
            let reads = reads(&vec![None; count]);
            assert!(
                Routed::new(Kind::Reads, &reads, &HomeShards(homes), &mut rng)
                    .unwrap()
                    .is_none()
            );
        }
    }
}
