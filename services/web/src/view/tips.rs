//! A journalist's desks and threads.

use pingpong_client::Home;
use pingpong_drop_client::{
    desks::{self, Desk},
    inbox::{self, Message, Thread},
};
use serde_json::{Value, json};

use crate::failure::Outcome;

const BRIEF_CHARACTERS: usize = 120;

/// Only the thread with `watched` has its messages.
pub(super) fn show(home: &Home, watched: Option<&str>) -> Outcome<Value> {
    let threads = inbox::threads(home)?;
    let threads = threads
        .iter()
        .map(|it| thread(it, Some(&*it.name) == watched));
    Ok(json!({
        "desks": Vec::from_iter(desks::list(home)?.iter().map(desk)),
        "threads": Vec::from_iter(threads),
        "expiry": inbox::expiry(home)?.map(|it| it.as_secs()),
    }))
}

fn desk(desk: &Desk) -> Value {
    let journalists = desk.card.journalists.iter();
    let journalists =
        journalists.map(|it| json!({ "name": it.name, "is_owner": it.key == desk.card.owner }));
    json!({
        "name": desk.card.desk,
        "journalists": Vec::from_iter(journalists),
        "is_owner": desk.is_owner,
        "is_closed": desk.card.closed,
        "collected": desk.collected.map(millis),
        "is_jammed": desk.is_jammed,
        "card": desk.card.to_json(),
    })
}

fn thread(thread: &Thread, is_watched: bool) -> Value {
    let brief = |it: &Message| String::from_iter(it.text.chars().take(BRIEF_CHARACTERS));
    json!({
        "source": thread.name,
        "desk": thread.desk,
        "is_private": thread.is_private,
        "is_muted": thread.is_muted,
        "unread": thread.unread(),
        "time": millis(thread.last_time()),
        "last": thread.messages.last().map(brief),
        "messages": is_watched.then(|| Vec::from_iter(thread.messages.iter().map(message))),
    })
}

fn message(message: &Message) -> Value {
    json!({
        "id": message.id,
        "is_reply": message.is_reply(),
        "time": millis(message.time),
        "text": message.text,
        "file": message.file,
    })
}

fn millis(seconds: u64) -> u64 {
    seconds.saturating_mul(1000)
}
