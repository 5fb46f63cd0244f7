//! The entry's mirrors of one session's mailbox in one lane: one for each copy, kept in step by
//! digests.

use pingpong_oblivious::Word;
use pingpong_protocol::LaneSizes;
use pingpong_replication::{Cursor, Form, follow_digest, merge_view, take_digest, take_leap};

use crate::{ConnectionId, LinkError};

#[derive(Default)]
pub(super) struct Mirrors(Vec<Mirror>);

/// The backend may send changes to it for as long as the link lasts.
struct Mirror {
    link: ConnectionId,
    view: Vec<Word>,
    /// As of the last whole view.
    cursor: Cursor,
}

impl Mirrors {
    /// Leaks: the form.
    pub(super) fn update(
        &mut self,
        sizes: &LaneSizes,
        link: ConnectionId,
        (form, words): (Form, &[Word]),
    ) -> Result<(), LinkError> {
        let mirror = self.0.iter_mut().find(|mirror| mirror.link == link);
        match (form, mirror) {
            (Form::Absent, _) => {}
            (Form::Whole(cursor), None) => {
                let view = words.to_vec();
                self.0.push(Mirror { link, view, cursor });
            }
            (Form::Whole(cursor), Some(mirror)) => {
                mirror.view.copy_from_slice(words);
                mirror.cursor = cursor;
            }
            (Form::Change, Some(mirror)) => follow_digest(sizes, &mut mirror.view, words),
            (Form::Change, None) => return Err(LinkError::OutOfTurn),
        }
        Ok(())
    }

    /// Makes `view` the mailbox as `links` show it together; zeros if none has shown it.
    ///
    /// Leaks: which of them have.
    pub(super) fn merge_into(&self, links: &[ConnectionId], view: &mut [Word]) {
        let mut mirrors = self.of(links);
        match mirrors.next() {
            Some(first) => view.copy_from_slice(&first.view),
            None => view.fill(Word::ZERO),
        }
        mirrors.for_each(|other| merge_view(view, &other.view));
    }

    /// Moves `told` towards the mailbox as `links` show it together, and returns that digest and leap.
    ///
    /// Leaks: which of them have shown it, and the turn.
    pub(super) fn take_digest(
        &self,
        sizes: &LaneSizes,
        (links, turn): (&[ConnectionId], usize),
        told: &mut [Word],
        scratch: &mut [Word],
    ) -> (Vec<Word>, Word) {
        let mut mirrors = self.of(links);
        let view = match (mirrors.next(), mirrors.next()) {
            (Some(only), None) => &only.view[..],
            _ => {
                self.merge_into(links, scratch);
                &scratch[..told.len()]
            }
        };
        (take_digest(sizes, told, view), take_leap(told, view, turn))
    }

    /// Where a new session starts, as far as `links` know together.
    pub(super) fn cursor(&self, links: &[ConnectionId]) -> Cursor {
        (self.of(links)).fold(Cursor::default(), |cursor, mirror| {
            cursor.join(mirror.cursor)
        })
    }

    pub(super) fn keep_only(&mut self, is_open: impl Fn(ConnectionId) -> bool) {
        self.0.retain(|mirror| is_open(mirror.link));
    }

    fn of(&self, links: &[ConnectionId]) -> impl Iterator<Item = &Mirror> {
        self.0.iter().filter(|mirror| links.contains(&mirror.link))
    }
}
