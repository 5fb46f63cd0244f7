//! What a member does with the owner's news. A friend can speak only for its own groups.

use rusqlite::Connection;

use super::Group;
use crate::{
    MessageId, MessageState, Standing,
    home::{
        conversations::{self, ConversationId},
        database::{execute, row},
        sendings,
    },
    names,
    payload::{FromOwner, OWNER, Payload, Roster, Tag, ToOwner},
};

/// How many of one friend's groups we keep. We leave any further one at once.
const MAX_GROUPS_PER_OWNER: u32 = 64;

/// Returns the message, if the news was a post.
pub(in crate::home) fn heard_from_owner(
    database: &Connection,
    owner: ConversationId,
    tag: Tag,
    news: FromOwner<'_>,
) -> rusqlite::Result<Option<MessageId>> {
    if let FromOwner::Welcome { name, number, .. } = news {
        join(database, owner, tag, name, number)?;
    }
    let Some(group) = Group::select(database, "owner = ?1 AND tag = ?2", (owner, tag))?.pop()
    else {
        return Ok(None);
    };
    let owner = conversations::name(database, owner)?;
    match news {
        FromOwner::Welcome { roster, .. } => {
            group.notice(&format!("{owner} added you"))?;
            group.set_roster(&roster)?;
        }
        FromOwner::Roster(roster) => {
            group.announce_changes(&roster)?;
            group.set_roster(&roster)?;
        }
        FromOwner::End => group.close(&format!("{owner} removed you, or ended the group"))?,
        FromOwner::Relay { author, text } => {
            // A nickname is the owner's word, and must not pass for the name of a friend.
            let author = match (author, group.nickname(author)?) {
                (OWNER, _) => owner,
                (_, Some(nickname)) => format!("{nickname} via {owner}"),
                (_, None) => format!("somebody via {owner}"),
            };
            return (group.record(MessageState::Received, text, Some(&author))).map(Some);
        }
    }
    Ok(None)
}

fn join(
    database: &Connection,
    owner: ConversationId,
    tag: Tag,
    name: &str,
    number: u32,
) -> rusqlite::Result<()> {
    let rejoin =
        "UPDATE groups SET number = ?3 WHERE owner = ?1 AND tag = ?2 RETURNING conversation";
    if let Some((id,)) = row(database, rejoin, (owner, tag, number))? {
        return conversations::set_standing(database, id, Standing::Member);
    }
    let count = "SELECT count(*) FROM groups WHERE owner = ?1";
    if row(database, count, [owner])? >= Some((MAX_GROUPS_PER_OWNER,)) {
        let leave = Payload::ToOwner(ToOwner::Leave).encode(tag);
        return sendings::queue(database, owner, None, &leave);
    }
    // Marked with its owner, or what is meant for a friend of that name could go to this group.
    let name = format!("{name}@{}", conversations::name(database, owner)?);
    for name in names::numbered(&name) {
        if !conversations::is_taken(database, &name)? {
            let id = conversations::insert(database, &name, Standing::Member)?;
            let insert = "INSERT INTO groups VALUES (?1, ?2, 0, ?3, ?4, NULL)";
            execute(database, insert, (id, tag, owner, number))?;
            break;
        }
    }
    Ok(())
}

impl Group<'_> {
    fn set_roster(&self, roster: &Roster) -> rusqlite::Result<()> {
        self.clear_roster()?;
        for (number, nickname) in roster {
            let insert = "REPLACE INTO members VALUES (?1, ?2, ?3, NULL)";
            execute(self.database, insert, (self.id, number, nickname))?;
        }
        Ok(())
    }

    fn announce_changes(&self, roster: &Roster) -> rusqlite::Result<()> {
        for (number, nickname) in self.roster()? {
            if !roster.iter().any(|(other, _)| *other == number) {
                self.notice(&format!("{nickname} left"))?;
            }
        }
        for (number, nickname) in roster {
            match self.nickname(*number)? {
                None => self.notice(&format!("{nickname} was added"))?,
                Some(old) if old != *nickname => {
                    self.notice(&format!("{old} is now {nickname}"))?
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
