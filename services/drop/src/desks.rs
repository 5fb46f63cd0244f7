//! What journalists ask of either side, and the board that side a serves.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock},
    time::Duration,
};

use axum::body::Bytes;
use pingpong_drop_core::{
    Admitted, Board, Card, Identity, Post, Registry,
    desk::{Body, Caller, Denial, Request},
};

use crate::{disk::Disk, metrics::Metrics};

pub(crate) struct Desks {
    identity: Arc<Identity>,
    disk: Arc<Disk>,
    metrics: Metrics,
    registry: Mutex<Registry>,
    /// Apart from the registry, so that no reader waits for the disk.
    board: RwLock<Bytes>,
}

impl Desks {
    /// Leaves out the desks of an owner who is no longer admitted.
    pub(crate) fn load(
        identity: Arc<Identity>,
        disk: Arc<Disk>,
        metrics: Metrics,
        admitted: Admitted,
        now: Duration,
    ) -> anyhow::Result<Self> {
        let mut registry = Registry::new(identity.id(), admitted);
        for card in disk.cards()? {
            registry.add_card(&card, now.as_secs()).ok();
        }
        for post in disk.posts()? {
            let post = Post::parse(&post, &identity.id(), identity.parameters())?;
            registry.add_post(post, now.as_secs());
        }
        let desks = Self {
            identity,
            disk,
            metrics,
            registry: Mutex::new(registry),
            board: RwLock::default(),
        };
        desks.show(&desks.registry());
        Ok(desks)
    }

    /// The board, but for the status in front.
    pub(crate) fn board(&self) -> Bytes {
        self.board
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// The answer, and the share that goes with it. Fails only if the disk does.
    pub(crate) fn answer(
        &self,
        caller: &Caller,
        request: Request,
        now: Duration,
    ) -> anyhow::Result<(Result<Body, Denial>, Vec<u8>)> {
        let seconds = now.as_secs();
        if let Err(denial) = caller.check_time(seconds) {
            return Ok((Err(denial), Vec::new()));
        }
        let from = match request {
            Request::Publish {
                cards,
                post,
                is_jammed,
            } => {
                let cards = self.publish(caller, &cards, &post, is_jammed, seconds)?;
                return Ok((Ok(Body::Published(cards)), Vec::new()));
            }
            Request::Read(from) if self.registry().is_journalist(&caller.key, seconds) => from,
            Request::Read(_) => return Ok((Err(Denial::NotJournalist), Vec::new())),
        };
        self.metrics.last_collection.set(seconds);
        let Some((epoch, mut share)) = self.disk.closed_epoch(from)? else {
            return Ok((Ok(Body::Nothing), Vec::new()));
        };
        share.drain(..self.identity.parameters().mailbox_bytes as usize);
        let pass = self.identity.half_pass();
        Ok((Ok(Body::Epoch { epoch, pass }), share))
    }

    fn publish(
        &self,
        caller: &Caller,
        cards: &[Card],
        post: &[u8],
        is_jammed: bool,
        now: u64,
    ) -> anyhow::Result<Vec<Result<Card, Denial>>> {
        let post = Post::parse(post, &self.identity.id(), self.identity.parameters());
        let post = post.ok().filter(|post| post.author == caller.key);
        let mut registry = self.registry();
        let before = registry.cards().to_vec();
        let latest = Vec::from_iter(cards.iter().map(|card| registry.add_card(card, now)));
        let post = post.filter(|post| registry.add_post(post.clone(), now));
        if post.is_some() && is_jammed {
            self.metrics.report_jam(now);
        }
        if post.is_some() || before != registry.cards() {
            let change = self.disk.change()?;
            change.set_board(registry.cards(), registry.posts(), post.as_ref())?;
            change.commit()?;
            self.show(&registry);
        }
        Ok(latest)
    }

    fn show(&self, registry: &Registry) {
        let board = Board::encode_contents(registry.cards(), registry.posts());
        *self.board.write().unwrap_or_else(PoisonError::into_inner) = board.into();
        let open = (registry.cards().iter()).filter(|card| !card.closed);
        self.metrics.desks.set(open.clone().count() as u64);
        let earliest = open.map(|card| card.expires).min();
        self.metrics.card_expiry.set(earliest.unwrap_or(0));
    }

    pub(crate) fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
