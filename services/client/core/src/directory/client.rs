//! The directory's part of a running client.

use rand::CryptoRng;

use super::{DirectoryState, News, schedule::Plan};
use crate::{
    Error, Transaction, View,
    frames::{DirectoryEvent, StagedAsk},
    storage::StoreError,
};

/// Carries out an account's jobs. There must be at most one for an account.
///
/// A step is [`handle`](Self::handle) for each event, then [`write`](Self::write) and
/// [`saved`](Self::saved) if there [are any](Self::has_events), and then [`poll`](Self::poll). A failed
/// save loses nothing, and nor does dropping it at any moment.
#[derive(Default)]
pub struct DirectoryClient {
    is_offered: bool,
    /// That of the latest request.
    ticket: u64,
    /// Of that request, until its event has been saved.
    plan: Option<Plan>,
    events: Vec<DirectoryEvent>,
}

impl DirectoryClient {
    /// Takes in what the frame scheduler has seen.
    pub fn handle(&mut self, event: DirectoryEvent) {
        self.events.push(event);
    }

    /// Whether [`Self::write`] is due.
    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Applies the events, in a transaction of their own. If saving that fails, call this again with a new one.
    pub fn write(
        &self,
        state: DirectoryState<'_>,
        account: &mut Transaction<'_>,
    ) -> Result<Vec<News>, StoreError> {
        let mut news = Vec::new();
        for event in &self.events {
            let plan = self.plan.as_ref().filter(|_| self.is_awaited(event));
            news.extend(state.apply(account, event, plan)?);
        }
        Ok(news)
    }

    /// The transaction of the last [`Self::write`] has been saved.
    pub fn saved(&mut self) {
        for event in std::mem::take(&mut self.events) {
            match event {
                DirectoryEvent::Offered(is_offered) => self.is_offered = is_offered,
                _ if self.is_awaited(&event) => self.plan = None,
                _ => {}
            }
        }
    }

    /// The next request, unless one is under way or a dummy will do. It must reach the frame scheduler.
    pub fn poll(
        &mut self,
        state: DirectoryState<'_>,
        account: &View<'_>,
        rng: &mut impl CryptoRng,
    ) -> Result<Option<StagedAsk>, StoreError> {
        if !self.is_offered || self.plan.is_some() || self.has_events() {
            return Ok(None);
        }
        match account.check_may_use_directory() {
            Ok(()) => {}
            Err(Error::Store(error)) => return Err(error),
            Err(_) => return Ok(None),
        }
        let ticket = self.ticket + 1;
        Ok(state.next(account, ticket, rng)?.map(|(plan, request)| {
            (self.ticket, self.plan) = (ticket, Some(plan));
            StagedAsk { ticket, request }
        }))
    }

    fn is_awaited(&self, event: &DirectoryEvent) -> bool {
        match *event {
            DirectoryEvent::Answered { ticket, .. }
            | DirectoryEvent::Unavailable { ticket }
            | DirectoryEvent::Full { ticket } => ticket == Some(self.ticket),
            DirectoryEvent::Offered(_) => false,
        }
    }
}
