//! Rings on their way between backends.

use pingpong_protocol::MailboxId;
use pingpong_replication::{RingPage, RingRun};

use super::Store;
use crate::{ring, segment_id::SegmentId};

impl Store {
    /// Up to `limit` written positions of the rings that are `wanted`, from this ring and position on.
    ///
    /// Leaks: which positions of which rings.
    pub fn export(
        &self,
        (from, first): (MailboxId, u32),
        limit: usize,
        wanted: impl Fn(MailboxId) -> bool,
    ) -> RingPage {
        let (mut page, mut left) = (RingPage::default(), limit);
        for (&id, ring) in self.rings.range(from..).filter(|(id, _)| wanted(**id)) {
            let (cells, start) = (ring.cells.lock(), if id == from { first } else { 0 });
            let is_written = |&position: &u32| ring.holders[position as usize] != SegmentId::NONE;
            for position in (start..self.sizes.ring_cells).filter(is_written) {
                if left == 0 {
                    page.next = Some((id, position));
                    return page;
                }
                left -= 1;
                ring::export(cells.row(position as usize), &mut page.words);
                match page.runs.last_mut() {
                    Some(run) if run.id == id && run.first + run.len == position => run.len += 1,
                    _ => page.runs.push(RingRun {
                        id,
                        first: position,
                        len: 1,
                    }),
                }
            }
        }
        page
    }

    /// Joins each position of a page with the one here: the later real write stays. So pages may come
    /// twice, late, and in any order. Accounts that have no ring here are left out.
    ///
    /// Leaks: which positions of which rings.
    pub fn import(&mut self, page: &RingPage) {
        let positions = |run: &RingRun| {
            let id = run.id;
            (run.first..run.first + run.len).map(move |position| (id, position))
        };
        let rows = page.words.chunks_exact(self.sizes.position_words());
        for ((id, position), row) in page.runs.iter().flat_map(positions).zip(rows) {
            self.write(id, position.into(), row[0], &row[1..]);
        }
    }
}
