//! An entry's links to backends, and which of them can answer reads.

use std::{collections::BTreeMap, ops::Range};

use pingpong_channel::Channel;
use pingpong_protocol::Lanes;
use pingpong_replication::{Answer, Layout, Shard, Stage};

use crate::{ConnectionId, LinkError};

#[derive(Default)]
pub(super) struct Links(BTreeMap<ConnectionId, Link>);

struct Link {
    address: String,
    channel: Channel,
    /// As of its last answer.
    is_current: bool,
}

impl Links {
    pub(super) fn add(&mut self, id: ConnectionId, address: String, channel: Channel) {
        let link = Link {
            address,
            channel,
            is_current: false,
        };
        self.0.insert(id, link);
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.0.remove(&id);
    }

    pub(super) fn contains(&self, id: ConnectionId) -> bool {
        self.0.contains_key(&id)
    }

    pub(super) fn is_current(&self, id: ConnectionId) -> bool {
        self.0.get(&id).is_some_and(|link| link.is_current)
    }

    pub(super) fn seal(&mut self, id: ConnectionId, plain: &[u8]) -> Option<Vec<u8>> {
        Some(self.0.get_mut(&id)?.channel.seal(plain))
    }

    pub(super) fn open(
        &mut self,
        id: ConnectionId,
        lanes: &Lanes,
        sealed: &[u8],
    ) -> Result<Answer, LinkError> {
        let link = self.0.get_mut(&id).ok_or(LinkError::OutOfTurn)?;
        let answer = Answer::decode(lanes, &link.channel.open(sealed)?)?;
        link.is_current = answer.replica.is_current;
        Ok(answer)
    }

    /// Per shard of the layout, the newest link to each copy.
    pub(super) fn of(&self, layout: &Layout) -> Vec<Vec<ConnectionId>> {
        let by_address: BTreeMap<_, _> = self
            .0
            .iter()
            .map(|(&id, link)| (&link.address, id))
            .collect();
        let links = |shard: &Shard| {
            let copies = shard.copies.iter();
            copies
                .filter_map(|copy| by_address.get(copy).copied())
                .collect()
        };
        layout.shards().iter().map(links).collect()
    }

    /// Whether every shard that a round needs has a link that `will_do`.
    pub(super) fn cover(&self, layout: &Layout, will_do: impl Fn(ConnectionId) -> bool) -> bool {
        (layout.shards().iter().zip(self.of(layout)))
            .all(|(shard, links)| shard.stage == Stage::Joining || links.into_iter().any(&will_do))
    }

    /// Each link's part of `reads`: even among the current copies, or among all if none is known to be.
    pub(super) fn share_reads(&self, links: &[ConnectionId], reads: usize) -> Vec<Range<usize>> {
        let current = links.iter().filter(|&&id| self.is_current(id)).count();
        let readers = if current == 0 { links.len() } else { current };
        let (mut served, mut start) = (0, 0);
        let share = |&id: &ConnectionId| {
            served += usize::from(current == 0 || self.is_current(id));
            let end = reads * served / readers;
            std::mem::replace(&mut start, end)..end
        };
        links.iter().map(share).collect()
    }
}
