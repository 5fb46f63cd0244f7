//! Keeps a backend's links to the backends that it may take from, and runs a pull on each as needed.

mod needs;

use std::{collections::BTreeMap, mem};

use pingpong_replication::{Ask, Gift, Layout, Report};

use self::needs::{Needs, Purpose};
use super::{
    BackendStats,
    holdings::Holdings,
    pull::{Pull, Receipts},
};
use crate::{ConnectionId, LinkError, Patience};

pub(super) struct Taker {
    needs: Needs,
    sources: BTreeMap<ConnectionId, Source>,
    receipts: Receipts,
    asks: Vec<(ConnectionId, Ask)>,
}

struct Source {
    address: String,
    /// Asked for every round, except while a pull has the link.
    report: Option<Report>,
    pull: Option<(Pull, Purpose)>,
    /// The round of the ask that awaits its answer.
    asked_in: Option<u64>,
}

impl Taker {
    pub(super) fn new(address: String) -> Self {
        Self {
            needs: Needs::new(address),
            sources: BTreeMap::new(),
            receipts: Receipts::default(),
            asks: Vec::new(),
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.needs.epoch()
    }

    pub(super) fn is_current(&self, holdings: &Holdings) -> bool {
        self.needs.is_current(holdings)
    }

    pub(super) fn has_mailboxes(&self) -> bool {
        self.needs.moves().all(|left| !left.mailboxes)
    }

    pub(super) fn has_rings(&self) -> bool {
        self.needs.moves().all(|left| !left.rings)
    }

    /// Fills in the figures that are the taker's.
    pub(super) fn complete(&self, stats: BackendStats, holdings: &Holdings) -> BackendStats {
        // An entry that reaches only the other copies is about to leave this one behind.
        let hears_their_entries = (self.sources.values())
            .filter(|source| self.needs.is_sibling(&source.address))
            .filter_map(|source| source.report.as_ref())
            .all(|report| holdings.progress.hears_all(&report.hears));
        BackendStats {
            epoch: self.epoch(),
            is_serving: self.is_current(holdings) && hears_their_entries,
            catch_ups: self.needs.catch_ups,
            move_sources: self.needs.moves().count(),
            move_sources_done: self.needs.moves().filter(|left| left.is_nothing()).count(),
            transferred_bytes: self.receipts.bytes,
            mailboxes_left_out: self.receipts.mailboxes_left_out,
            ..stats
        }
    }

    pub(super) fn set_layout(&mut self, layout: Layout, holdings: &mut Holdings) {
        self.needs.set_layout(layout, holdings);
        self.settle(holdings);
        self.ask_for_reports(holdings);
    }

    pub(super) fn start_alone(&mut self, holdings: &mut Holdings) {
        self.needs.start_alone(holdings);
        self.settle(holdings);
    }

    pub(super) fn link_up(&mut self, link: ConnectionId, address: String, holdings: &Holdings) {
        let source = Source {
            address,
            report: None,
            pull: None,
            asked_in: None,
        };
        self.sources.insert(link, source);
        self.ask_for_reports(holdings);
    }

    pub(super) fn link_down(&mut self, link: ConnectionId) {
        self.sources.remove(&link);
    }

    /// Returns the links that have gone silent.
    pub(super) fn tick(&mut self, holdings: &Holdings) -> Vec<ConnectionId> {
        self.ask_for_reports(holdings);
        let patience = Patience::NODE.rounds(&holdings.parameters);
        let is_silent = |source: &Source| {
            source
                .asked_in
                .is_some_and(|then| holdings.round - then > patience)
        };
        let silent = self.sources.iter().filter(|(_, source)| is_silent(source));
        silent.map(|(&link, _)| link).collect()
    }

    pub(super) fn take(
        &mut self,
        link: ConnectionId,
        gift: Gift,
        holdings: &mut Holdings,
    ) -> Result<(), LinkError> {
        let mut source = self.sources.remove(&link).ok_or(LinkError::OutOfTurn)?;
        source.asked_in.take().ok_or(LinkError::OutOfTurn)?;
        if let Some((pull, _)) = &mut source.pull {
            pull.take(&gift, holdings, &mut self.receipts)?;
        }
        if let Gift::Report(report) = gift {
            holdings.learn(&report.standing.milestones);
            source
                .pull
                .take_if(|(_, purpose)| !self.needs.still_serves(purpose, &report));
            source.pull = source
                .pull
                .or_else(|| self.start_pull(&source.address, &report, holdings));
            source.report = Some(report);
        }

        let ask = match source.pull.take_if(|(pull, _)| pull.is_done()) {
            Some((_, purpose)) => {
                self.needs.finish(purpose, &source.address, holdings);
                Some(Ask::Report(holdings.milestones()))
            }
            None => (source.pull.as_ref()).and_then(|(pull, _)| pull.next_ask(holdings)),
        };
        source.asked_in = ask.is_some().then_some(holdings.round);
        self.asks.extend(ask.map(|ask| (link, ask)));
        self.sources.insert(link, source);
        self.settle(holdings);
        Ok(())
    }

    /// Gives up on what no copy has.
    pub(super) fn settle(&mut self, holdings: &mut Holdings) {
        let is_linked = |address: &str| {
            self.sources
                .values()
                .any(|source| source.address == address)
        };
        self.needs.give_up_if_hopeless(is_linked, holdings);
    }

    pub(super) fn take_asks(&mut self) -> Vec<(ConnectionId, Ask)> {
        mem::take(&mut self.asks)
    }

    fn start_pull(
        &mut self,
        address: &str,
        report: &Report,
        holdings: &Holdings,
    ) -> Option<(Pull, Purpose)> {
        // Otherwise a batch would be missed while the pull runs, and the pull would be in vain.
        if !holdings.progress.hears_all(&report.hears) {
            return None;
        }
        let (order, purpose) = self.needs.wanted_from(address, report, holdings)?;
        let mut running = self
            .sources
            .values()
            .filter_map(|source| source.pull.as_ref());
        (!running.any(|(_, other)| purpose.repeats(other))).then(|| (Pull::new(order), purpose))
    }

    fn ask_for_reports(&mut self, holdings: &Holdings) {
        let idle = self
            .sources
            .iter_mut()
            .filter(|(_, source)| source.asked_in.is_none());
        for (&link, source) in idle {
            source.asked_in = Some(holdings.round);
            self.asks.push((link, Ask::Report(holdings.milestones())));
        }
    }
}
