//! One lane's reads or notifications on their way to the shards, and the replies on their way back.

use std::borrow::Cow;

use pingpong_oblivious::{Word, all_zero, copy_if};
use pingpong_replication::HomeShards;
use rand::CryptoRng;

use super::routing::{Kind, Overflow, Routed};

pub(super) struct Fanout {
    route: Route,
    count: usize,
    /// For each request, or for each row if they are routed.
    replies: Vec<Word>,
    reply_width: usize,
    /// It was to be routed, and is broadcast.
    pub(super) has_overflowed: bool,
}

enum Route {
    Broadcast(Vec<Word>),
    Padded(Routed, HomeShards),
}

impl Fanout {
    /// Routes `requests` among `homes`, or broadcasts them if there are none.
    ///
    /// Leaks: the number of requests, and whether they overflow.
    pub(super) fn new(
        (kind, reply_width): (Kind, usize),
        requests: &[Word],
        homes: Option<HomeShards>,
        rng: &mut impl CryptoRng,
    ) -> Self {
        let count = requests.len() / kind.width();
        let routed =
            (homes.as_ref()).map_or(Ok(None), |homes| Routed::new(kind, requests, homes, rng));
        let has_overflowed = matches!(routed, Err(Overflow));
        let (row_count, route) = match routed.ok().flatten().zip(homes) {
            Some((routed, homes)) => (routed.row_count(), Route::Padded(routed, homes)),
            None => {
                let all = requests.chunks_exact(kind.width());
                let forwarded = all.flat_map(|request| &request[..kind.forwarded()]);
                (count, Route::Broadcast(forwarded.copied().collect()))
            }
        };
        Self {
            route,
            count,
            replies: vec![Word::ZERO; row_count * reply_width],
            reply_width,
            has_overflowed,
        }
    }

    /// What the shard with this id gets.
    pub(super) fn requests_for(&self, shard: u32) -> Cow<'_, [Word]> {
        match &self.route {
            Route::Broadcast(requests) => requests.into(),
            Route::Padded(routed, homes) => {
                (index_of(shard, homes).map_or(Vec::new(), |index| routed.sub_batch(index))).into()
            }
        }
    }

    /// Takes a shard's replies to its requests from the `first` on. A reply that is not zero wins
    /// over one that is.
    ///
    /// Leaks: the length.
    pub(super) fn absorb(&mut self, shard: u32, first: usize, replies: &[Word]) {
        let rows: Vec<usize> = match &self.route {
            Route::Broadcast(_) => (0..self.count).collect(),
            Route::Padded(routed, homes) => (index_of(shard, homes)
                .into_iter()
                .flat_map(|index| routed.rows_of(index)))
            .collect(),
        };
        let width = self.reply_width;
        for (row, reply) in rows
            .into_iter()
            .skip(first)
            .zip(replies.chunks_exact(width))
        {
            copy_if(
                !all_zero(reply),
                &mut self.replies[row * width..][..width],
                reply,
            );
        }
    }

    /// A reply for each request, in their order. Nothing is left here.
    ///
    /// Leaks: the sizes.
    pub(super) fn take_replies(&mut self) -> Vec<Word> {
        let replies = std::mem::take(&mut self.replies);
        match &self.route {
            Route::Broadcast(_) => replies,
            Route::Padded(routed, _) => routed.route_back(&replies, self.reply_width, self.count),
        }
    }
}

fn index_of(shard: u32, homes: &HomeShards) -> Option<usize> {
    homes.0.iter().position(|&id| id == shard)
}
