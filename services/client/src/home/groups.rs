//! Groups. Members talk only to the owner, who is a friend of each and passes everything on.

mod member;
mod owner;

use rusqlite::{Connection, Params};

pub(super) use self::{member::heard_from_owner, owner::heard_from_member};
use super::{
    Home, Member, MessageId, MessageState, Standing,
    conversations::{self, ConversationId},
    database::{execute, row, rows},
    history,
    sendings::{self, Rank},
};
use crate::{
    Error,
    engine::Content,
    names,
    payload::{FromOwner, OWNER, Payload, Roster, Tag, ToOwner},
};

/// The most people in a group, with its owner.
pub const MAX_MEMBERS: usize = 32;
/// The longest text in a group, in bytes of UTF-8. The owner writes it once for every member.
pub const MAX_GROUP_TEXT_BYTES: usize = 4096;

impl Home {
    /// Makes a group that we own, with these friends in it. They, and all who are added later,
    /// learn this name, whatever we rename it to.
    pub fn create_group_with(&mut self, name: &str, friends: &[&str]) -> Result<(), Error> {
        let transaction = self.begin()?;
        conversations::check_is_free(&transaction, name)?;
        let id = conversations::insert(&transaction, name, Standing::Member)?;
        let insert = "INSERT INTO groups VALUES (?1, ?2, 1, NULL, 0, ?3)";
        let name = &conversations::name(&transaction, id)?;
        execute(&transaction, insert, (id, rand::random::<Tag>(), name))?;
        Group::own(&transaction, name)?.add(friends, None)?;
        Ok(transaction.commit()?)
    }

    /// Makes a group that we own, with nobody else in it yet.
    pub fn create_group(&mut self, name: &str) -> Result<(), Error> {
        self.create_group_with(name, &[])
    }

    /// Adds a friend to a group of ours, or changes their nickname. That is all that the other
    /// members learn of them; without one it is `member 1`, `member 2` and so on.
    pub fn add_member(
        &mut self,
        group: &str,
        friend: &str,
        nickname: Option<&str>,
    ) -> Result<(), Error> {
        let nickname = nickname.map(names::normalize).transpose()?;
        let transaction = self.begin()?;
        Group::own(&transaction, group)?.add(&[friend], nickname.as_deref())?;
        Ok(transaction.commit()?)
    }

    /// Takes a friend out of a group of ours, and drops those of their posts that wait to be relayed.
    pub fn remove_member(&mut self, group: &str, friend: &str) -> Result<(), Error> {
        let transaction = self.begin()?;
        let ours = Group::own(&transaction, group)?;
        match conversations::lookup(&transaction, friend)? {
            Some((id, _)) if ours.expel(id)? => Ok(transaction.commit()?),
            _ => Err(Error::NotAMember(friend.into(), group.into())),
        }
    }

    /// Leaves a group and keeps its history. If it is ours, that ends it for everybody.
    pub fn leave_group(&mut self, name: &str) -> Result<(), Error> {
        let transaction = self.begin()?;
        Group::find(&transaction, name)?.leave()?;
        Ok(transaction.commit()?)
    }

    /// Whether `name` is a group that we made, and that has not ended.
    pub fn owns_group(&self, name: &str) -> Result<bool, Error> {
        let Some((id, _)) = conversations::lookup(&self.database, name)? else {
            return Ok(false);
        };
        Ok(!Group::select(&self.database, "is_ours AND id = ?1", [id])?.is_empty())
    }

    /// Who is in a group, the owner first.
    pub fn members(&self, name: &str) -> Result<Vec<Member>, Error> {
        let group = Group::find(&self.database, name)?;
        let owner = Member {
            name: match group.owner {
                Some(owner) => conversations::name(&self.database, owner)?,
                None => "you".into(),
            },
            nickname: None,
            is_you: group.owner.is_none(),
            is_owner: true,
        };
        let query = "SELECT ifnull(name, nickname), nickname, number FROM members
                     LEFT JOIN conversations ON id = friend WHERE conversation = ?1 ORDER BY number";
        let member = |(name, nickname, number): (_, _, u32)| Member {
            name,
            nickname,
            is_you: group.owner.is_some() && number == group.number,
            is_owner: false,
        };
        let others = rows(&self.database, query, [group.id])?.into_iter();
        Ok(std::iter::once(owner).chain(others.map(member)).collect())
    }
}

/// A group that we are in.
pub(super) struct Group<'a> {
    database: &'a Connection,
    id: ConversationId,
    tag: Tag,
    /// `None` if it is ours.
    owner: Option<ConversationId>,
    /// In our own group the highest number given out, and in another's our own.
    number: u32,
    /// While we relay a post, its author's time.
    written: Option<u32>,
}

impl<'a> Group<'a> {
    pub(super) fn find(database: &'a Connection, name: &str) -> Result<Self, Error> {
        let found = conversations::lookup(database, name)?;
        let (id, standing) = found.ok_or_else(|| Error::UnknownGroup(name.into()))?;
        match (Self::select(database, "id = ?1", [id])?.pop(), standing) {
            (Some(group), _) => Ok(group),
            (None, Standing::Left) => Err(Error::LeftGroup(name.into())),
            (None, _) => Err(Error::NotAGroup(name.into())),
        }
    }

    pub(super) fn post(&self, text: &str) -> Result<MessageId, Error> {
        if text.len() > MAX_GROUP_TEXT_BYTES {
            return Err(Error::TooLongForGroup);
        }
        let id = self.record(MessageState::Queued, text, None)?;
        match self.owner {
            Some(owner) => self.tell(owner, Some(id), &Payload::ToOwner(ToOwner::Post(text)))?,
            None => {
                let author = OWNER;
                self.tell_members(&[], Some(id), FromOwner::Relay { author, text })?;
            }
        }
        sendings::settle(self.database, id)?;
        Ok(id)
    }

    pub(super) fn leave(&self) -> rusqlite::Result<()> {
        match self.owner {
            Some(owner) => self.tell(owner, None, &Payload::ToOwner(ToOwner::Leave))?,
            None => self.tell_members(&[], None, FromOwner::End)?,
        }
        self.close("you left")
    }

    fn own(database: &'a Connection, name: &str) -> Result<Self, Error> {
        let group = Self::find(database, name)?;
        match group.owner {
            None => Ok(group),
            Some(owner) => Err(Error::NotOwner(
                name.into(),
                conversations::name(database, owner)?,
            )),
        }
    }

    fn select(
        database: &'a Connection,
        filter: &str,
        params: impl Params,
    ) -> rusqlite::Result<Vec<Self>> {
        let query = format!(
            "SELECT id, tag, owner, number FROM groups JOIN conversations ON id = conversation
             WHERE standing = 'member' AND {filter}"
        );
        let group = |(id, tag, owner, number)| Self {
            database,
            id,
            tag,
            owner,
            number,
            written: None,
        };
        let found = rows(database, &query, params)?;
        Ok(found.into_iter().map(group).collect())
    }

    fn roster(&self) -> rusqlite::Result<Roster> {
        let query = "SELECT number, nickname FROM members WHERE conversation = ?1 ORDER BY number";
        rows(self.database, query, [self.id])
    }

    fn nickname(&self, number: u32) -> rusqlite::Result<Option<String>> {
        let query = "SELECT nickname FROM members WHERE conversation = ?1 AND number = ?2";
        Ok(row(self.database, query, (self.id, number))?.map(|(nickname,)| nickname))
    }

    fn tell(
        &self,
        friend: ConversationId,
        message: Option<MessageId>,
        payload: &Payload<'_>,
    ) -> rusqlite::Result<()> {
        let rank = self.owner.map_or(Rank::Group, |_| Rank::Text);
        let content = Content {
            written: self.written,
            ..payload.encode(self.tag)
        };
        sendings::queue_as(rank, self.database, friend, message, &content)
    }

    fn record(
        &self,
        state: MessageState,
        text: &str,
        author: Option<&str>,
    ) -> rusqlite::Result<MessageId> {
        history::insert(self.database, self.id, state, &Content::text(text), author)
    }

    fn notice(&self, text: &str) -> rusqlite::Result<()> {
        history::notice(self.database, self.id, text)
    }

    fn clear_roster(&self) -> rusqlite::Result<()> {
        let delete = "DELETE FROM members WHERE conversation = ?1";
        execute(self.database, delete, [self.id]).map(drop)
    }

    fn close(&self, why: &str) -> rusqlite::Result<()> {
        self.clear_roster()?;
        conversations::set_standing(self.database, self.id, Standing::Left)?;
        self.notice(why)
    }
}

/// Takes a removed friend out of our groups, and us out of theirs.
pub(super) fn forget(database: &Connection, friend: ConversationId) -> rusqlite::Result<()> {
    for group in Group::select(database, "is_ours", [])? {
        group.expel(friend)?;
    }
    for group in Group::select(database, "owner = ?1", [friend])? {
        group.close("you removed the group's owner")?;
    }
    execute(
        database,
        "UPDATE groups SET owner = NULL WHERE owner = ?1",
        [friend],
    )
    .map(drop)
}
