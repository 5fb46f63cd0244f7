//! Emoji on messages: one from each person.

use serde::{Deserialize, Serialize};

use super::Transaction;
use crate::{
    error::MessageError,
    limits::MAX_MEMBERS,
    records::{Author, Direction, Reaction},
    storage::{MessageRow, StoreError},
    wire::Speaker,
};

/// Members come and go, and an admin could make up any number of them.
const MAX_REACTIONS: usize = 2 * MAX_MEMBERS;

#[derive(Serialize, Deserialize)]
struct Stored {
    /// Empty once it has been taken back, so that an earlier one that comes later stays out.
    emoji: String,
    position: i64,
    is_ours: bool,
    member: Option<u32>,
    author: Option<Author>,
}

/// An emoji as it is typed or pasted, or its name with or without colons, in its full Unicode form.
pub(super) fn parse(typed: &str) -> Result<&'static str, MessageError> {
    let typed = typed.trim();
    let by_name = || emojis::get_by_shortcode(&typed.trim_matches(':').to_lowercase());
    let emoji = emojis::get(typed).or_else(by_name);
    Ok(emoji.ok_or(MessageError::NotAnEmoji)?.as_str())
}

pub(super) fn show(message: &MessageRow) -> Result<Vec<Reaction>, StoreError> {
    // A friend could send any words in place of an emoji.
    let reaction = |it: Stored| Reaction {
        emoji: (emojis::get(&it.emoji).map_or("\u{fffd}", |known| known.as_str())).into(),
        direction: match it.is_ours {
            true => Direction::Out,
            false => Direction::In,
        },
        author: it.author,
    };
    Ok(stored(message)?
        .into_iter()
        .filter(|it| !it.emoji.is_empty())
        .map(reaction)
        .collect())
}

fn stored(message: &MessageRow) -> serde_json::Result<Vec<Stored>> {
    (message.reactions.as_deref()).map_or(Ok(Vec::new()), serde_json::from_str)
}

impl Transaction<'_> {
    pub(super) fn set_reaction(
        &mut self,
        mut message: MessageRow,
        speaker: &Speaker,
        (position, emoji): (i64, String),
    ) -> Result<(), StoreError> {
        let mut all = stored(&message)?;
        let is_theirs = |it: &Stored| (it.is_ours, it.member) == (speaker.is_us, speaker.member);
        all.retain(|it| !is_theirs(it) || it.position > position);
        if !all.iter().any(is_theirs) && (speaker.is_us || all.len() < MAX_REACTIONS) {
            all.push(Stored {
                emoji,
                position,
                is_ours: speaker.is_us,
                member: speaker.member,
                author: speaker.author.clone(),
            });
        }
        all.sort_by_key(|it| it.position);
        message.reactions = Some(serde_json::to_string(&all)?);
        self.put(message);
        self.note_amendment()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_is_the_same_however_it_is_typed() {
        for typed in ["❤️", "❤", " ❤️\r\n", ":heart:", "Heart"] {
            assert_eq!(parse(typed), Ok("❤️"));
        }
        assert_eq!(parse("+1"), Ok("👍"));
        assert_eq!(parse("👩🏽‍💻"), Ok("👩🏽‍💻"));
        for typed in ["", "👍👍", "see you", "\u{1b}[2J"] {
            assert_eq!(parse(typed), Err(MessageError::NotAnEmoji));
        }
    }
}
