//! What goes into a journalist's post, which has a fixed size.
//!
//! Replies have half of it, newest first, so no stranger can push one out. [Receipts](crate::receipts)
//! for sources who have no reply there have the other half.

use std::cmp::Reverse;

use pingpong_drop_core::{
    DAY, Source,
    cells::{self, Notice, PASS_BYTES, RECEIPT_BYTES},
};

use crate::{
    inbox::{Message, Thread},
    records::{DropBox, box_key},
};

/// A source sees receipts for so many of their latest tips.
const RECEIPTS: usize = 8;
/// No new reply may push out one that is younger than this.
const REPLY_GUARANTEE: u64 = 7 * DAY;

fn posted<'a>(drop_box: &DropBox, threads: &'a [Thread]) -> Vec<&'a Thread> {
    let key = box_key(&drop_box.servers);
    let has_desk = |thread: &Thread| drop_box.cards.iter().any(|card| card.desk == thread.desk);
    Vec::from_iter(
        threads
            .iter()
            .filter(|it| !it.is_muted && it.drop_box == key && has_desk(it)),
    )
}

/// The replies that fit for each of `threads`, and the time of the newest that does not.
fn replies(drop_box: &DropBox, threads: &[&Thread]) -> (Vec<Vec<Notice>>, Option<u64>) {
    let mut all = Vec::new();
    for (place, thread) in threads.iter().enumerate() {
        all.extend(
            thread
                .messages
                .iter()
                .filter(|it| it.is_reply())
                .map(|it| (place, it)),
        );
    }
    all.sort_by_key(|it| Reverse(it.1.id));
    let needed = |notices: &[Notice]| match notices {
        [] => 0,
        _ => cells::needed(notices, PASS_BYTES + RECEIPTS * RECEIPT_BYTES),
    };
    let room = drop_box.servers.parameters.board_cells as usize / 2;
    let (mut chosen, mut used) = (vec![Vec::new(); threads.len()], 0);
    for (place, reply) in all {
        let notices = &mut chosen[place];
        used -= needed(notices);
        notices.insert(0, Notice::Reply(reply.time, reply.text.clone()));
        used += needed(notices);
        if used > room {
            notices.remove(0);
            return (chosen, Some(reply.time));
        }
    }
    (chosen, None)
}

/// Whether every reply of the last week has a place.
pub(crate) fn have_room(drop_box: &DropBox, threads: &[Thread], now: u64) -> bool {
    let threads = posted(drop_box, threads);
    (replies(drop_box, &threads).1).is_none_or(|time| time + REPLY_GUARANTEE <= now)
}

pub(crate) fn for_post(
    drop_box: &DropBox,
    threads: &[Thread],
    now: u64,
) -> Vec<(Source, Vec<Notice>)> {
    let threads = posted(drop_box, threads);
    let fill = |(mut notices, thread): (Vec<Notice>, &&Thread)| {
        let is_answered = !notices.is_empty();
        if is_answered && now < drop_box.jammed_until {
            notices.extend(drop_box.pass.clone().map(Notice::Pass));
        }
        let has_place = |tip: &&Message| {
            is_answered || (tip.generation).is_some_and(|it| drop_box.receipts.shows(it))
        };
        let tips = thread.messages.iter().rev().filter(has_place);
        let stamps = tips.filter_map(|it| it.stamp);
        notices.extend(stamps.take(RECEIPTS).map(Notice::Receipt));
        (!notices.is_empty()).then_some((thread.source, notices))
    };
    let entries = replies(drop_box, &threads).0.into_iter().zip(&threads);
    entries.filter_map(fill).collect()
}
