//! Puts posts in one order for everybody, by Lamport clocks, and notices those that are missing.

use rand::RngExt;

use super::{Transaction, View};
use crate::{
    records::{ContactId, Tag},
    storage::{
        ContactRow, GroupRow, MemberRow, MessageRow, Messages, OURSELVES, Page, Seen, SeenRow,
        SeenState, StoreError,
    },
    wire::{self, Body, Hash, MAX_PARENTS, Parent, Post, TICKS_PER_SECOND, Written, tag_of},
};

/// A position is a clock, and below that so many bits of a post's hash for ties.
pub(super) const POSITION_BITS: u32 = 20;
const TIES: i64 = (1 << POSITION_BITS) - 1;
/// A clock that is further ahead is not followed, or one post could use all clocks up.
const MAX_LEAD: i64 = 86_400 * TICKS_PER_SECOND;

impl ContactRow {
    /// After every post so far.
    pub(super) fn last_position(&self) -> i64 {
        self.clock << POSITION_BITS | TIES
    }
}

impl View<'_> {
    pub(super) fn has_seen(&self, contact: ContactId, tag: Tag) -> Result<bool, StoreError> {
        let row = self.get::<SeenRow>((contact, tag))?;
        Ok(row.is_some_and(|row| row.state != SeenState::Missing))
    }

    /// Whether a missing post belongs between this message and the one before.
    pub(super) fn follows_gap(&self, message: &MessageRow) -> Result<bool, StoreError> {
        let (contact, clock) = (message.contact, message.position >> POSITION_BITS);
        let is_missing = |from| {
            let missing = Seen::In(contact, SeenState::Missing, from..clock);
            Ok::<_, StoreError>(self.first::<SeenRow>(missing)?.is_some())
        };
        if message.member.is_none() || !is_missing(0)? {
            return Ok(false);
        }
        let mut place = (message.position, message.id);
        // Notices show no gap, so they do not end one.
        loop {
            let earlier = Messages::Placed(contact, (i64::MIN, 0)..place);
            match self.page::<MessageRow>(earlier, Page::Last(1))?.pop() {
                Some(it) if it.member.is_none() && it.position > 0 => place = (it.position, it.id),
                before => return is_missing(before.map_or(0, |it| it.position >> POSITION_BITS)),
            }
        }
    }
}

impl Transaction<'_> {
    /// Makes a post that comes after all that this device has seen.
    pub(super) fn compose(
        &mut self,
        contact: ContactId,
        body: Body,
    ) -> Result<(Post, Written), StoreError> {
        let (time, row) = (self.seconds(), self.row::<ContactRow>(contact)?);
        let ticks = |ticks: i64| u32::try_from(ticks.max(0)).unwrap_or(u32::MAX);
        let mut post = Post {
            salt: self.rng.random(),
            ahead: ticks(row.clock + 1 - i64::from(time) * TICKS_PER_SECOND),
            additions: 0,
            parents: Vec::new(),
            body,
        };
        if row.standing.is_group() {
            let (heads, clock) = (
                Seen::In(contact, SeenState::Head, 0..i64::MAX),
                post.clock(time),
            );
            let parent = |head: SeenRow| Parent {
                hash: head.hash,
                additions: head.additions,
                behind: ticks(clock - head.clock),
            };
            post.parents = self
                .page(heads, Page::First(MAX_PARENTS))?
                .into_iter()
                .map(parent)
                .collect();
            post.additions = self.count::<MemberRow>(contact)? as u32;
        }
        let bytes = wire::encode(&post);
        Ok((post, Written { time, bytes }))
    }

    /// Notes a new post, and returns its position.
    pub(super) fn note_post(
        &mut self,
        contact: ContactId,
        post: &Post,
        time: u32,
        hash: Hash,
    ) -> Result<i64, StoreError> {
        let (clock, tag) = (post.clock(time), tag_of(&hash));
        if clock <= i64::from(self.seconds()) * TICKS_PER_SECOND + MAX_LEAD {
            self.update(contact, |row: &mut ContactRow| {
                row.clock = row.clock.max(clock)
            })?;
        }
        let mut state = SeenState::Settled;
        if let Some(group) = self.get::<GroupRow>(contact)? {
            (post.parents.iter()).try_for_each(|parent| self.note_parent(&group, parent, clock))?;
            match self.get::<SeenRow>((contact, tag))? {
                Some(_was_missing) => self.note_amendment()?,
                None => state = SeenState::Head,
            }
        }
        self.put(SeenRow {
            contact,
            tag,
            state,
            hash,
            clock,
            additions: post.additions,
        });
        Ok(clock << POSITION_BITS | i64::from_le_bytes(tag) & TIES)
    }

    /// Where a post's message goes. Between just two devices that is the end, as it arrives.
    pub(super) fn place(&self, contact: ContactId, position: i64) -> Result<i64, StoreError> {
        let row = self.row::<ContactRow>(contact)?;
        let devices = self.links(contact)?.len() + self.links(OURSELVES)?.len();
        Ok(match row.standing.is_group() || devices > 1 {
            true => position,
            false => row.last_position(),
        })
    }

    /// For a message that has come with no post.
    pub(super) fn note_seen(&mut self, contact: ContactId, tag: Tag) {
        self.put(SeenRow {
            contact,
            tag,
            state: SeenState::Settled,
            hash: Hash::default(),
            clock: 0,
            additions: 0,
        });
    }

    fn note_parent(
        &mut self,
        group: &GroupRow,
        parent: &Parent,
        child: i64,
    ) -> Result<(), StoreError> {
        let (contact, mut tag) = (group.contact, tag_of(&parent.hash));
        if let Some(seen) = self.get::<SeenRow>((contact, tag))? {
            if seen.hash == parent.hash || seen.hash == Hash::default() {
                if seen.state == SeenState::Head {
                    self.put(SeenRow {
                        state: SeenState::Settled,
                        ..seen
                    });
                }
                return Ok(());
            }
            // Its author has made two posts with one tag. The other goes by the rest of its hash.
            tag = std::array::from_fn(|at| parent.hash[8 + at]);
        }
        let clock = child - i64::from(parent.behind).max(1);
        let rank = self
            .get::<MemberRow>((contact, group.number))?
            .map_or(0, |own| own.rank);
        if parent.additions > rank && clock > group.since && !self.has_seen(contact, tag)? {
            self.put(SeenRow {
                contact,
                tag,
                state: SeenState::Missing,
                hash: parent.hash,
                clock,
                additions: parent.additions,
            });
            self.note_amendment()?;
        }
        Ok(())
    }
}
