//! Decides what a source's next scheduled write carries: a fragment if one waits, and otherwise cover.

use std::{
    collections::{HashSet, VecDeque},
    ops::Range,
};

use rand::{CryptoRng, RngExt};

use crate::{Pass, Servers, Status, Target, Write};

/// The reserved mailboxes are few, and their noise would not hide a longer tip.
const MAX_RESERVED_FRAGMENTS: usize = 7;

/// The fragments that both servers have not yet signed for.
pub struct Outbox {
    servers: Servers,
    waiting: VecDeque<Vec<u8>>,
    mailboxes: Range<u32>,
    secret: u128,
    /// A write whose answer was lost may have been applied, and a second to the same mailbox would undo it.
    used: HashSet<u32>,
}

impl Outbox {
    /// A short tip goes by `pass`, if there is a valid one.
    pub fn new(servers: &Servers, fragments: Vec<Vec<u8>>, pass: Option<&Pass>) -> Self {
        let is_short = fragments.len() <= MAX_RESERVED_FRAGMENTS;
        let (mailboxes, secret) = match pass.filter(|pass| is_short && pass.is_valid(servers)) {
            Some(pass) => (servers.parameters.reserved(), pass.secret),
            None => (servers.parameters.pool(), 0),
        };
        Self {
            servers: servers.clone(),
            waiting: fragments.into(),
            mailboxes,
            secret,
            used: HashSet::new(),
        }
    }

    /// How many fragments wait.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// The next write. It carries the same fragment, to another mailbox, until that is [taken](Self::taken).
    pub fn next_write(&mut self, status: &Status, rng: &mut impl CryptoRng) -> Write {
        if self.used.len() == self.mailboxes.len() {
            self.used.clear();
        }
        let cover = vec![0; self.servers.parameters.mailbox_bytes as usize];
        let (target, message) = match self.waiting.front() {
            None => (Target::DUMMY, &cover),
            Some(fragment) => loop {
                let (mailbox, secret) = (rng.random_range(self.mailboxes.clone()), self.secret);
                if self.used.insert(mailbox) {
                    break (Target { mailbox, secret }, fragment);
                }
            },
        };
        Write::new(
            &self.servers,
            (status.epoch, status.work_bits),
            target,
            message,
            rng,
        )
    }

    /// Both servers have signed for the last write.
    pub fn taken(&mut self) {
        self.waiting.pop_front();
    }
}
