//! The ring that lets a group's posts wait for members who are away.

use std::fmt;

use serde::Serialize;

/// Members are friends, each with one device, and a post takes one cell.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Group {
    people: u32,
    /// From one author, with all others away.
    waiting_posts: u32,
    ring_cells: u32,
}

impl Group {
    pub(super) fn with_ring(people: u32, ring_cells: u32) -> Self {
        // Posts take half of a friend's eighth, and three positions in four can be pinned.
        let waiting_posts = (ring_cells / 16).min(ring_cells / 4 * 3 / (people - 1));
        Self {
            people,
            waiting_posts,
            ring_cells,
        }
    }

    /// The smallest ring from `least` up, by doubling, in which so many posts can wait.
    pub(super) fn ring_for(people: u32, posts: u32, least: u32) -> u32 {
        let mut rings = std::iter::successors(Some(least), |ring| ring.checked_mul(2));
        let ring = rings.find(|&ring| Self::with_ring(people, ring).waiting_posts >= posts);
        ring.unwrap_or(u32::MAX)
    }
}

impl fmt::Display for Group {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "group      of {} friends: with a ring of {}, {} short posts by each can wait while the others are away",
            self.people, self.ring_cells, self.waiting_posts
        )
    }
}
