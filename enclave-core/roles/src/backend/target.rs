//! The target's side of transfers: polls each possible source for its status, and pulls what is
//! lacking.

mod needs;

use std::{collections::BTreeMap, mem};

use pingpong_replication::{Layout, SourceStatus, TransferRequest, TransferResponse};

use self::needs::{Needs, Purpose};
use super::{
    BackendStats,
    pull::{Pull, Receipts},
    state::ShardState,
};
use crate::{ConnectionId, LinkError, Timeout};

pub(super) struct TransferTarget {
    needs: Needs,
    sources: BTreeMap<ConnectionId, Source>,
    receipts: Receipts,
    requests: Vec<(ConnectionId, TransferRequest)>,
}

struct Source {
    address: String,
    /// Asked for every round, except while a pull has the link.
    status: Option<SourceStatus>,
    pull: Option<(Pull, Purpose)>,
    /// When the unanswered request was sent, if there is one.
    requested_in: Option<u64>,
}

impl TransferTarget {
    pub(super) fn new(address: String) -> Self {
        Self {
            needs: Needs::new(address),
            sources: BTreeMap::new(),
            receipts: Receipts::default(),
            requests: Vec::new(),
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.needs.epoch()
    }

    pub(super) fn is_current(&self, state: &ShardState) -> bool {
        self.needs.is_current(state)
    }

    pub(super) fn has_mailboxes(&self) -> bool {
        self.needs.moves().all(|left| !left.mailboxes)
    }

    pub(super) fn has_rings(&self) -> bool {
        self.needs.moves().all(|left| !left.rings)
    }

    /// Adds the figures about transfers.
    pub(super) fn complete(&self, stats: BackendStats, state: &ShardState) -> BackendStats {
        // An entry that reaches only the other copies is about to leave this one behind.
        let hears_their_entries = (self.sources.values())
            .filter(|source| self.needs.is_sibling(&source.address))
            .filter_map(|source| source.status.as_ref())
            .all(|status| state.progress.hears_all(&status.entries));
        BackendStats {
            epoch: self.epoch(),
            is_serving: self.is_current(state) && hears_their_entries,
            catch_ups: self.needs.catch_ups,
            move_sources: self.needs.moves().count(),
            move_sources_done: self.needs.moves().filter(|left| left.is_nothing()).count(),
            transferred_bytes: self.receipts.bytes,
            mailboxes_left_out: self.receipts.mailboxes_left_out,
            ..stats
        }
    }

    pub(super) fn set_layout(&mut self, layout: Layout, state: &mut ShardState) {
        self.needs.set_layout(layout, state);
        self.settle(state);
        self.poll_sources(state);
    }

    pub(super) fn start_alone(&mut self, state: &mut ShardState) {
        self.needs.start_alone(state);
        self.settle(state);
    }

    pub(super) fn link_up(&mut self, link: ConnectionId, address: String, state: &ShardState) {
        let source = Source {
            address,
            status: None,
            pull: None,
            requested_in: None,
        };
        self.sources.insert(link, source);
        self.poll_sources(state);
    }

    pub(super) fn link_down(&mut self, link: ConnectionId) {
        self.sources.remove(&link);
    }

    /// Returns the links that have gone silent.
    pub(super) fn tick(&mut self, state: &ShardState) -> Vec<ConnectionId> {
        self.poll_sources(state);
        let timeout = Timeout::NODE.rounds(&state.parameters);
        let is_silent = |source: &Source| {
            source
                .requested_in
                .is_some_and(|then| state.round - then > timeout)
        };
        let silent = self.sources.iter().filter(|(_, source)| is_silent(source));
        silent.map(|(&link, _)| link).collect()
    }

    pub(super) fn take(
        &mut self,
        link: ConnectionId,
        response: TransferResponse,
        state: &mut ShardState,
    ) -> Result<(), LinkError> {
        let mut source = self.sources.remove(&link).ok_or(LinkError::OutOfTurn)?;
        source.requested_in.take().ok_or(LinkError::OutOfTurn)?;
        if let Some((pull, _)) = &mut source.pull {
            pull.take(&response, state, &mut self.receipts)?;
        }
        if let TransferResponse::Status(status) = response {
            state.learn(&status.replica.watermarks);
            source
                .pull
                .take_if(|(_, purpose)| !self.needs.still_serves(purpose, &status));
            source.pull = source
                .pull
                .or_else(|| self.start_pull(&source.address, &status, state));
            source.status = Some(status);
        }

        let request = match source.pull.take_if(|(pull, _)| pull.is_done()) {
            Some((_, purpose)) => {
                self.needs.finish(purpose, &source.address, state);
                Some(TransferRequest::Status(state.watermarks()))
            }
            None => (source.pull.as_ref()).and_then(|(pull, _)| pull.next_request(state)),
        };
        source.requested_in = request.is_some().then_some(state.round);
        self.requests.extend(request.map(|request| (link, request)));
        self.sources.insert(link, source);
        self.settle(state);
        Ok(())
    }

    /// Stops waiting for exchanges that no copy has.
    pub(super) fn settle(&mut self, state: &mut ShardState) {
        let is_linked = |address: &str| {
            self.sources
                .values()
                .any(|source| source.address == address)
        };
        self.needs.give_up_if_hopeless(is_linked, state);
    }

    pub(super) fn take_requests(&mut self) -> Vec<(ConnectionId, TransferRequest)> {
        mem::take(&mut self.requests)
    }

    fn start_pull(
        &mut self,
        address: &str,
        status: &SourceStatus,
        state: &ShardState,
    ) -> Option<(Pull, Purpose)> {
        // Otherwise a batch would be missed while the pull runs, and the pull would be in vain.
        if !state.progress.hears_all(&status.entries) {
            return None;
        }
        let (order, purpose) = self.needs.wanted_from(address, status, state)?;
        let mut running = self
            .sources
            .values()
            .filter_map(|source| source.pull.as_ref());
        (!running.any(|(_, other)| purpose.repeats(other))).then(|| (Pull::new(order), purpose))
    }

    fn poll_sources(&mut self, state: &ShardState) {
        let idle = self
            .sources
            .iter_mut()
            .filter(|(_, source)| source.requested_in.is_none());
        for (&link, source) in idle {
            source.requested_in = Some(state.round);
            self.requests
                .push((link, TransferRequest::Status(state.watermarks())));
        }
    }
}
