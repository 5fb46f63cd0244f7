//! An entry's links to the directory's copies. It sends its clients' asks to whichever leads.

use std::{collections::BTreeMap, mem};

use pingpong_channel::Channel;
use pingpong_protocol::directory::Fate;
use pingpong_replication::directory::{Asks, FromCopy, MAX_ASKS, Position, Report, ToCopy};

use super::clients::Clients;
use crate::{Action, ConnectionId, LinkError};

/// What became of the asks that clients have made. The host can count each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TurnStats {
    /// The directory served them.
    pub answered: u64,
    /// Dropped, because the session's earlier one was still held.
    pub late: u64,
    /// No copy led, or the leader failed.
    pub unavailable: u64,
    /// The directory had no room for the account.
    pub full: u64,
}

#[derive(Default)]
pub(super) struct DirectoryLinks {
    links: BTreeMap<ConnectionId, Link>,
    /// The link that has asks, and whose they are.
    in_flight: Option<(ConnectionId, Vec<ConnectionId>)>,
    seen: Option<Position>,
}

struct Link {
    channel: Channel,
    report: Report,
    last_heard: u64,
}

impl DirectoryLinks {
    pub(super) fn add(&mut self, id: ConnectionId, channel: Channel, tick: u64) {
        let link = Link {
            channel,
            report: Report::Empty,
            last_heard: tick,
        };
        self.links.insert(id, link);
    }

    pub(super) fn contains(&self, id: ConnectionId) -> bool {
        self.links.contains_key(&id)
    }

    pub(super) fn remove(&mut self, id: ConnectionId, clients: &mut Clients) {
        self.links.remove(&id);
        self.give_up_on(id, clients);
    }

    pub(super) fn receive(
        &mut self,
        (from, sealed): (ConnectionId, &[u8]),
        tick: u64,
        clients: &mut Clients,
    ) {
        if let Err(error) = self.absorb(from, sealed, tick, clients) {
            self.close(from, error, clients);
        }
    }

    /// Closes the links that have been silent since before `oldest_tick`, and sends what has been asked.
    pub(super) fn tick(&mut self, oldest_tick: u64, clients: &mut Clients) {
        let silent = (self.links.iter()).filter(|(_, link)| link.last_heard < oldest_tick);
        for id in silent.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.close(id, LinkError::TimedOut, clients);
        }
        self.send(clients);
    }

    fn absorb(
        &mut self,
        from: ConnectionId,
        sealed: &[u8],
        tick: u64,
        clients: &mut Clients,
    ) -> Result<(), LinkError> {
        let link = self.links.get_mut(&from).ok_or(LinkError::OutOfTurn)?;
        link.last_heard = tick;
        match FromCopy::decode(&link.channel.open(sealed)?)? {
            FromCopy::Report(report) => link.report = report,
            FromCopy::Declined => self.give_up_on(from, clients),
            FromCopy::Served(position, fates) => {
                let fits =
                    |(link, askers): &mut (_, Vec<_>)| *link == from && askers.len() == fates.len();
                let (_, askers) = self.in_flight.take_if(fits).ok_or(LinkError::OutOfTurn)?;
                self.seen = Some(position);
                let were_more = askers.len() == MAX_ASKS;
                for (client, fate) in askers.into_iter().zip(fates) {
                    clients.settle(client, fate);
                }
                if were_more {
                    self.send(clients);
                }
            }
            _ => return Err(LinkError::OutOfTurn),
        }
        Ok(())
    }

    fn send(&mut self, clients: &mut Clients) {
        if self.in_flight.is_some() || clients.asks.is_empty() {
            return;
        }
        let Some((id, link)) = leader(&mut self.links) else {
            for (client, _) in mem::take(&mut clients.asks) {
                clients.settle(client, Fate::Unavailable);
            }
            return;
        };
        let (askers, asks) = (clients.asks.drain(..clients.asks.len().min(MAX_ASKS))).unzip();
        let seen = self.seen;
        let sealed = link
            .channel
            .seal(&ToCopy::Asks(Asks { seen, asks }).encode());
        clients.actions.push(Action::Send(id, sealed));
        self.in_flight = Some((id, askers));
    }

    fn give_up_on(&mut self, id: ConnectionId, clients: &mut Clients) {
        if let Some((_, askers)) = self.in_flight.take_if(|(link, _)| *link == id) {
            (askers.into_iter()).for_each(|client| clients.settle(client, Fate::Unavailable));
        }
    }

    fn close(&mut self, id: ConnectionId, error: LinkError, clients: &mut Clients) {
        self.remove(id, clients);
        clients.actions.push(Action::CloseLink(id, error));
    }
}

/// The copy with the best claim to lead, unless it is busy. A rival's work would be thrown away.
fn leader(links: &mut BTreeMap<ConnectionId, Link>) -> Option<(ConnectionId, &mut Link)> {
    let claims = links
        .iter_mut()
        .filter_map(|(&id, link)| match link.report {
            Report::Leads(mandate) | Report::Exports(mandate) => Some((mandate, id, link)),
            Report::Empty | Report::Holds(_) => None,
        });
    let (_, id, link) = claims.max_by_key(|&(mandate, id, _)| (mandate, id))?;
    matches!(link.report, Report::Leads(_)).then_some((id, link))
}
