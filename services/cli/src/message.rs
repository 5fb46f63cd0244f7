//! A message in words, and in JSON.

use std::{borrow::Cow, time::Duration};

use pingpong_client::{
    Author, Direction, Home, Message, MessageId, MessageKind, MessageState, Notice, QueueReason,
};
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::{disappear::spell, terminal::timestamp};

/// How much of a message stands for it in a question or a quote.
const EXCERPT_GRAPHEMES: usize = 60;

pub(crate) const GAP: &str = "a post is missing here, which somebody else has seen";

/// A message in JSON.
#[derive(Serialize)]
pub(crate) struct Line<'a> {
    id: MessageId,
    with: &'a str,
    direction: Direction,
    text: Cow<'a, str>,
    state: MessageState,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<QueueReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waits_for: Option<String>,
    time: String,
    written: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    late: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    notice: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<File<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_to: Option<MessageId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    edited: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reactions: Vec<Reaction<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    follows_gap: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    lifetime_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<String>,
}

#[derive(Serialize)]
struct Reaction<'a> {
    emoji: &'a str,
    direction: Direction,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<String>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    size: u64,
    transferred: u64,
    seconds_left: Option<u64>,
    path: Option<Cow<'a, str>>,
}

impl<'a> Line<'a> {
    pub(crate) fn new(home: &Home, with: &'a str, message: &'a Message) -> anyhow::Result<Self> {
        let file = match &message.file {
            None => None,
            Some(file) => Some(File {
                name: &file.name,
                size: file.size,
                transferred: file.transferred,
                seconds_left: home.time_left(message)?.map(|left| left.as_secs()),
                path: file.path.as_ref().map(|path| path.to_string_lossy()),
            }),
        };
        let reactions = message.reactions.iter().map(|reaction| Reaction {
            emoji: &reaction.emoji,
            direction: reaction.direction,
            author: reaction.author.as_ref().map(name_of),
        });
        Ok(Self {
            id: message.id,
            with,
            direction: message.direction,
            text: text(message),
            state: message.state,
            reason: home.queue_reason(message)?,
            waits_for: home.awaited_relayer(message)?,
            time: timestamp(message.time),
            written: timestamp(message.written),
            late: message.is_late(),
            author: author(message),
            notice: is_notice(message),
            file,
            reply_to: message.reply_to,
            edited: message.is_edited,
            deleted: message.kind == MessageKind::Deleted,
            reactions: reactions.collect(),
            follows_gap: message.follows_gap,
            lifetime_seconds: message.lifetime.map(|lifetime| lifetime.as_secs()),
            expires: message.expires.map(timestamp),
        })
    }
}

pub(crate) fn is_notice(message: &Message) -> bool {
    matches!(message.kind, MessageKind::Notice(_))
}

/// A text, a file's name, or our own words for anything else. Not escaped.
pub(crate) fn text(message: &Message) -> Cow<'_, str> {
    match &message.kind {
        MessageKind::Text | MessageKind::File | MessageKind::Deleted => Cow::from(&message.text),
        MessageKind::Notice(notice) => describe_notice(notice).into(),
        MessageKind::Unreadable => "[a message that could not be read]".into(),
        _ => "[a message that needs a newer pingpong]".into(),
    }
}

/// The start of a message, on one line. Not escaped.
pub(crate) fn excerpt(message: &Message) -> String {
    if message.kind == MessageKind::Deleted {
        return "a deleted message".into();
    }
    let text = text(message);
    let mut graphemes = text.trim().graphemes(true);
    let start = String::from_iter(graphemes.by_ref().take(EXCERPT_GRAPHEMES));
    let words = Vec::from_iter(start.split_whitespace()).join(" ");
    words + graphemes.next().map_or("", |_| "…")
}

/// What has been done to a message, and what will be: its edit, its reactions and its lifetime.
pub(crate) fn marks(message: &Message, with: &str) -> Vec<String> {
    let reactions = message.reactions.iter().map(|reaction| {
        let who = match reaction.direction {
            Direction::In => reaction.author.as_ref().map_or(with.into(), name_of),
            Direction::Out => "you".into(),
        };
        format!("{} {who}", reaction.emoji)
    });
    let lifetime = (message.lifetime).map(|lifetime| format!("lasts {}", spell(lifetime)));
    let edited = message.is_edited.then(|| "edited".into());
    edited
        .into_iter()
        .chain(lifetime)
        .chain(reactions)
        .collect()
}

/// Who wrote a post.
pub(crate) fn author(message: &Message) -> Option<String> {
    message.author.as_ref().map(name_of)
}

/// A member chooses their own nickname, so it must not pass for the name of a friend.
fn name_of(author: &Author) -> String {
    match author {
        Author::Friend(name) => name.clone(),
        Author::Relayed { nickname, owner } => {
            format!("{} via {owner}", nickname.as_deref().unwrap_or("somebody"))
        }
    }
}

/// Such as "a.pdf, 1.2 MiB, 40%, about 3 hours left". Not escaped.
pub(crate) fn describe_file(home: &Home, message: &Message) -> anyhow::Result<String> {
    let Some(file) = &message.file else {
        return Ok(message.text.clone());
    };
    let mut parts = vec![file.name.clone(), size(file.size)];
    match (message.state, &file.path) {
        (MessageState::Queued | MessageState::Receiving, _) => {
            parts.push(format!("{}%", file.transferred * 100 / file.size.max(1)));
            let left = home.time_left(message)?;
            parts.extend(left.map(|left| format!("about {} left", roughly(left))));
        }
        (MessageState::Offered, _) => {
            parts.push(format!("`pingpong files accept {}` takes it", message.id));
        }
        (MessageState::Received, Some(path)) => parts.push(format!("saved as {}", path.display())),
        (MessageState::Received, None) => {
            parts.push(format!(
                "`pingpong files save {}` writes it out",
                message.id
            ));
        }
        (MessageState::Cancelled, _) => parts.push("cancelled".into()),
        _ => {}
    }
    Ok(parts.join(", "))
}

fn describe_notice(notice: &Notice) -> String {
    match notice {
        Notice::Added { name } => format!("{name} was added"),
        Notice::Left { name } => format!("{name} left"),
        Notice::Removed { name } => format!("{name} was removed"),
        Notice::Renamed { from, to } => format!("{from} is now {to}"),
        Notice::AddedYou { owner } => format!("{owner} added you"),
        Notice::RemovedYou { owner } => format!("you were removed, or {owner} ended the group"),
        Notice::YouLeft => "you left".into(),
        Notice::OwnerRemoved => "you removed your only friend in the group, and so left".into(),
        Notice::Admin { name, is_admin } => {
            let who = name
                .as_ref()
                .map_or("you are".into(), |name| format!("{name} is"));
            format!(
                "{who} {} an admin",
                if *is_admin { "now" } else { "no longer" }
            )
        }
        Notice::CutOff { name } => format!(
            "nobody passes posts between you and {name} any more; `group connect` from both sides mends that"
        ),
        Notice::FriendshipOffered { name } => {
            format!("{name} would like to be friends; `group connect` agrees")
        }
        Notice::DeviceLinked { name } => format!("{name} linked a new device"),
        Notice::DeviceRemoved { name } => format!("{name} removed a device, which is now shut out"),
        Notice::Restored { name } => {
            format!("{name} restored a backup, and their earlier devices are shut out")
        }
        Notice::Timer { name, seconds } => {
            let who = name.as_deref().unwrap_or("you");
            match seconds.map(|seconds| spell(Duration::from_secs(seconds.into()))) {
                Some(lifetime) => format!("{who} set new messages to disappear after {lifetime}"),
                None => format!("{who} turned disappearing messages off"),
            }
        }
        Notice::KeyChanged { name } => {
            format!("your safety number with {name} has changed; compare it again")
        }
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// In the largest unit of which there are two.
fn roughly(time: Duration) -> String {
    let seconds = time.as_secs().max(2);
    let units = [(86_400, "days"), (3600, "hours"), (60, "minutes")];
    let unit = units.into_iter().find(|(length, _)| seconds >= 2 * length);
    let (length, name) = unit.unwrap_or((1, "seconds"));
    format!("{} {name}", (seconds + length / 2) / length)
}
