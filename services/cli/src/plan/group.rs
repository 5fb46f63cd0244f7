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
        // Posts take half of a friend's eighth. Three positions in four can be pinned, and the
        // last friend gets about four fifths of an even part of those.
        let waiting_posts = (ring_cells / 16).min(ring_cells / 5 * 3 / (people - 1));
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

#[cfg(test)]
mod tests {
    use super::Group;

    #[test]
    fn the_ring_is_sized_by_what_the_simulator_measures() {
        let waiting = [10, 40].map(|people| Group::with_ring(people, 512).waiting_posts);
        assert_eq!(waiting, [32, 7]);
        let rings = [7, 8, 20].map(|posts| Group::ring_for(40, posts, 512));
        assert_eq!(rings, [512, 1024, 2048]);
    }
}
