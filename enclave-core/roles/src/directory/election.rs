//! Which copy leads. Each decides for itself, from what the others report.

use std::cmp::Reverse;

use pingpong_replication::directory::{Mandate, Position, Report};

use crate::ConnectionId;

/// Ticks for which a copy waits to hear a lost leader again, 2 s. A link that merely broke is back by then.
const GRACE: u64 = 8;

/// What a copy has to offer.
#[derive(Clone, Copy)]
pub(super) enum Standing {
    /// Nothing. It knows whether the copies out of reach hold nothing either.
    Empty(bool),
    /// A state, whose leader it lost so many ticks ago.
    Waiting(Position, u64),
    /// It leads.
    Leading(Mandate),
    /// It follows the copy on this link.
    Following(ConnectionId),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Stay,
    Follow(ConnectionId),
    Lead,
    /// Stop leading or following, and wait with the state.
    Resign,
}

/// `reports` are from the other `copies`, as far as they are in reach.
pub(super) fn choose<'a>(
    standing: Standing,
    own_address: &str,
    copies: &[String],
    reports: impl Iterator<Item = (ConnectionId, &'a str, Report)>,
) -> Choice {
    let rank_of = |address: &str| copies.iter().position(|copy| copy == address);
    let Some(rank) = rank_of(own_address) else {
        return Choice::Stay;
    };
    let (mut heard, mut leader, mut holder) = (vec![false; copies.len()], None, None);
    heard[rank] = true;
    let mut followed = None;
    for (link, address, report) in reports {
        let Some(their_rank) = rank_of(address) else {
            continue;
        };
        heard[their_rank] = true;
        if let (Standing::Following(own), Report::Leads(mandate) | Report::Exports(mandate)) =
            (standing, report)
            && own == link
        {
            followed = Some(mandate);
        }
        match report {
            Report::Leads(mandate) => leader = leader.max(Some((mandate, Some(link)))),
            Report::Exports(mandate) => leader = leader.max(Some((mandate, None))),
            Report::Holds(position) => holder = holder.max(Some((position, Reverse(their_rank)))),
            Report::Empty => {}
        }
    }
    let hears_all = !heard.contains(&false);
    let follow = |link: Option<_>| link.map_or(Choice::Stay, Choice::Follow);
    let lead_if = |may: bool| if may { Choice::Lead } else { Choice::Stay };
    match (standing, leader) {
        (Standing::Leading(own), Some((theirs, link))) if theirs > own => follow(link),
        // Were it to serve a client now, it would outrank a copy that has more.
        (Standing::Leading(own), _) if holder.is_some_and(|(theirs, _)| theirs > own.position) => {
            Choice::Resign
        }
        (Standing::Following(_), Some((best, _))) if followed.is_some_and(|own| best > own) => {
            Choice::Resign
        }
        (Standing::Leading(_) | Standing::Following(_), _) => Choice::Stay,
        (Standing::Empty(_), Some((_, link))) => follow(link),
        (Standing::Empty(alone), None) => {
            lead_if(holder.is_none() && (alone || hears_all && rank == 0))
        }
        (Standing::Waiting(own, _), Some((theirs, link))) if theirs.position >= own => follow(link),
        (Standing::Waiting(own, waited), _) => {
            lead_if((hears_all || waited >= GRACE) && holder < Some((own, Reverse(rank))))
        }
    }
}
