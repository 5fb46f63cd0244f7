//! What the owner of a group does: keeps the roster, and relays.

use rusqlite::Connection;

use super::{Group, MAX_MEMBERS};
use crate::{
    Error, MessageId, MessageState,
    home::{
        conversations::{self, ConversationId},
        database::{execute, row, rows},
        sendings,
    },
    names,
    payload::{FromOwner, Payload, Tag, ToOwner},
};

/// Acts on what a friend says about a group of ours. Returns the message, if it was a post.
pub(in crate::home) fn heard_from_member(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    said: ToOwner<'_>,
    written: Option<u32>,
) -> rusqlite::Result<Option<MessageId>> {
    let Some(group) = Group::select(database, "is_ours AND tag = ?1", [tag])?.pop() else {
        return Ok(None);
    };
    match (said, group.number_of(friend)?) {
        (_, None) => Ok(None),
        (ToOwner::Leave, Some(_)) => group.dismiss(friend, "left").map(|()| None),
        (ToOwner::Post(text), Some(author)) => {
            let group = Group { written, ..group };
            group.tell_members(&[friend], None, FromOwner::Relay { author, text })?;
            let name = conversations::name(database, friend)?;
            (group.record(MessageState::Received, text, Some(&name))).map(Some)
        }
    }
}

impl Group<'_> {
    /// Adds friends, or gives those who are members the nickname.
    pub(super) fn add(mut self, names: &[&str], nickname: Option<&str>) -> Result<(), Error> {
        let group = conversations::name(self.database, self.id)?;
        let mut newcomers = Vec::new();
        for &name in names {
            let friend = conversations::find_friend(self.database, name)?;
            let number = match (self.number_of(friend)?, nickname) {
                (Some(number), Some(_)) => number,
                (Some(_), None) => return Err(Error::AlreadyMember(name.into(), group)),
                (None, _) => {
                    self.number += 1;
                    newcomers.push((friend, self.number));
                    let name = conversations::name(self.database, friend)?;
                    self.notice(&format!("{name} was added"))?;
                    self.number
                }
            };
            let nickname = nickname.map_or_else(|| format!("member {number}"), Into::into);
            if (self.roster()?.iter())
                .any(|(other, taken)| *other != number && names::same(taken, &nickname))
            {
                return Err(Error::NicknameTaken(nickname, group));
            }
            let replace = "REPLACE INTO members VALUES (?1, ?2, ?3, ?4)";
            execute(self.database, replace, (self.id, number, nickname, friend))?;
        }
        let roster = self.roster()?;
        if roster.len() >= MAX_MEMBERS {
            return Err(Error::GroupFull(group));
        }
        let update = "UPDATE groups SET number = ?2 WHERE conversation = ?1";
        execute(self.database, update, (self.id, self.number))?;

        let query = "SELECT shared_name FROM groups WHERE conversation = ?1";
        let (name,): (String,) = row(self.database, query, [self.id])?.unwrap_or_default();
        for &(friend, number) in &newcomers {
            let (name, roster) = (&*name, roster.clone());
            let welcome = FromOwner::Welcome {
                name,
                number,
                roster,
            };
            self.tell(friend, None, &Payload::FromOwner(welcome))?;
        }
        let newcomers: Vec<_> = newcomers.into_iter().map(|(friend, _)| friend).collect();
        Ok(self.tell_members(&newcomers, None, FromOwner::Roster(roster))?)
    }

    /// False if the friend is no member.
    pub(super) fn expel(&self, friend: ConversationId) -> rusqlite::Result<bool> {
        let Some(author) = self.number_of(friend)? else {
            return Ok(false);
        };
        // Or a flood would go on taking our writes.
        let any_post = Payload::FromOwner(FromOwner::Relay { author, text: "" });
        sendings::drop_waiting(self.database, &any_post.encode(self.tag))?;
        self.dismiss(friend, "was removed").map(|()| true)
    }

    fn dismiss(&self, friend: ConversationId, how: &str) -> rusqlite::Result<()> {
        let delete = "DELETE FROM members WHERE conversation = ?1 AND friend = ?2";
        execute(self.database, delete, (self.id, friend))?;
        self.tell(friend, None, &Payload::FromOwner(FromOwner::End))?;
        self.tell_members(&[], None, FromOwner::Roster(self.roster()?))?;
        let name = conversations::name(self.database, friend)?;
        self.notice(&format!("{name} {how}"))
    }

    pub(super) fn tell_members(
        &self,
        except: &[ConversationId],
        message: Option<MessageId>,
        news: FromOwner<'_>,
    ) -> rusqlite::Result<()> {
        let payload = Payload::FromOwner(news);
        let query = "SELECT friend FROM members WHERE conversation = ?1 ORDER BY number";
        for (friend,) in rows(self.database, query, [self.id])? {
            if !except.contains(&friend) {
                self.tell(friend, message, &payload)?;
            }
        }
        Ok(())
    }

    fn number_of(&self, friend: ConversationId) -> rusqlite::Result<Option<u32>> {
        let query = "SELECT number FROM members WHERE conversation = ?1 AND friend = ?2";
        Ok(row(self.database, query, (self.id, friend))?.map(|(number,)| number))
    }
}
