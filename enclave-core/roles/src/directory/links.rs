//! The links of a copy of the directory, and what it has heard on them.

use std::collections::BTreeMap;

use pingpong_channel::Channel;
use pingpong_replication::directory::Report;

use super::PATIENCE;
use crate::{Action, ConnectionId, LinkError, Peer};

#[derive(Default)]
pub(super) struct Links {
    links: BTreeMap<ConnectionId, Link>,
    pub(super) tick: u64,
    pub(super) actions: Vec<Action>,
}

struct Link {
    peer: Peer,
    channel: Channel,
    /// Only from a copy that this one has called.
    report: Option<Report>,
    last_heard: u64,
}

impl Links {
    pub(super) fn add(&mut self, id: ConnectionId, peer: Peer, channel: Channel) {
        let link = Link {
            peer,
            channel,
            report: None,
            last_heard: self.tick,
        };
        self.links.insert(id, link);
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.links.remove(&id);
    }

    pub(super) fn close(&mut self, id: ConnectionId, error: LinkError) {
        if self.links.remove(&id).is_some() {
            self.actions.push(Action::CloseLink(id, error));
        }
    }

    pub(super) fn contains(&self, id: ConnectionId) -> bool {
        self.links.contains_key(&id)
    }

    pub(super) fn entries(&self) -> usize {
        self.matching(|link| matches!(link.peer, Peer::Entry)).len()
    }

    /// `None` for what was still on its way when the link was closed.
    pub(super) fn open(
        &mut self,
        id: ConnectionId,
        sealed: &[u8],
    ) -> Result<Option<(Peer, Vec<u8>)>, LinkError> {
        let Some(link) = self.links.get_mut(&id) else {
            return Ok(None);
        };
        link.last_heard = self.tick;
        Ok(Some((link.peer.clone(), link.channel.open(sealed)?)))
    }

    pub(super) fn send(&mut self, id: ConnectionId, plain: &[u8]) {
        if let Some(link) = self.links.get_mut(&id) {
            self.actions
                .push(Action::Send(id, link.channel.seal(plain)));
        }
    }

    pub(super) fn note(&mut self, id: ConnectionId, report: Report) {
        if let Some(link) = self.links.get_mut(&id) {
            link.report = Some(report);
        }
    }

    /// What each copy in reach has last said.
    pub(super) fn reports(&self) -> impl Iterator<Item = (ConnectionId, &str, Report)> {
        self.links
            .iter()
            .filter_map(|(&id, link)| match &link.peer {
                Peer::Source(address) => Some((id, address.as_str(), link.report?)),
                Peer::Entry | Peer::Target => None,
            })
    }

    pub(super) fn tell_callers(&mut self, plain: &[u8]) {
        (self.matching(Link::has_called).into_iter()).for_each(|id| self.send(id, plain));
    }

    pub(super) fn close_callers(&mut self) {
        (self.matching(Link::has_called).into_iter())
            .for_each(|id| self.close(id, LinkError::Superseded));
    }

    pub(super) fn close_silent_sources(&mut self) {
        for id in self.matching(|link| !link.has_called() && self.tick - link.last_heard > PATIENCE)
        {
            self.close(id, LinkError::TimedOut);
        }
    }

    fn matching(&self, applies: impl Fn(&Link) -> bool) -> Vec<ConnectionId> {
        let links = self.links.iter().filter(|(_, link)| applies(link));
        links.map(|(&id, _)| id).collect()
    }
}

impl Link {
    fn has_called(&self) -> bool {
        !matches!(self.peer, Peer::Source(_))
    }
}
