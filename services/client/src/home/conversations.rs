//! What friends and groups have in common: a name, and a count of unread messages.

use rusqlite::Connection;

use super::{
    Contact, Home, Message, MessageId, Standing, contents,
    database::{execute, row, rows},
    friends, groups,
    records::time,
};
use crate::{Error, names};

pub(super) type ConversationId = i64;

impl Home {
    /// Every friend, invitation and group, by name.
    pub fn contacts(&self) -> Result<Vec<Contact>, Error> {
        let query = "SELECT name, standing,
                (SELECT count(*) FROM messages WHERE conversation = c.id AND id > c.read_up_to
                    AND state IN ('receiving', 'received') AND kind IS NOT NULL),
                (SELECT time_ms FROM messages WHERE conversation = c.id ORDER BY id DESC LIMIT 1)
            FROM conversations c ORDER BY name";
        let contact = |(name, standing, unread, time_ms): (_, Standing, _, Option<_>)| Contact {
            name,
            standing,
            is_group: standing.is_group(),
            unread,
            last_message: time_ms.map(time),
        };
        let found = rows(&self.database, query, [])?;
        Ok(found.into_iter().map(contact).collect())
    }

    /// The name as it is stored, of the friend or group that `name` stands for.
    ///
    /// Every method takes a name in any case and [spelling](crate::names). If a home has two names
    /// that are the same in that sense, each is reached by its exact spelling.
    pub fn resolve_name(&self, name: &str) -> Result<String, Error> {
        let (id, _) = find(&self.database, name)?;
        Ok(self::name(&self.database, id)?)
    }

    /// A number for a friend, invitation or group. It outlasts a change of name, and is never
    /// given to another.
    pub fn contact_id(&self, name: &str) -> Result<i64, Error> {
        Ok(find(&self.database, name)?.0)
    }

    /// As [`Self::history_after`] for all conversations together, each message with its
    /// conversation's name.
    pub fn messages_after(
        &self,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<(String, Message)>, Error> {
        let query = "SELECT name, m.id FROM messages m JOIN conversations c ON c.id = conversation
                     WHERE m.id > ?1 ORDER BY m.id LIMIT ?2";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        // One snapshot, or a removal meanwhile would make a short page pass for the last.
        let snapshot = self.database.unchecked_transaction()?;
        let mut messages = Vec::new();
        for (name, id) in rows::<(String, _)>(&snapshot, query, (after, limit))? {
            messages.extend(self.message(id)?.map(|message| (name, message)));
        }
        Ok(messages)
    }

    /// Notes that the user has seen a conversation as far as this message. Nobody else learns it.
    pub fn mark_read(&mut self, name: &str, up_to: MessageId) -> Result<(), Error> {
        let (id, _) = find(&self.database, name)?;
        let query = "SELECT max(m.id) FROM messages m JOIN conversations c ON c.id = conversation
                     WHERE c.id = ?1 AND m.id > read_up_to AND m.id <= ?2";
        // Only if there is news, so that a caller need not check and `has_changed` settles.
        if let Some((Some::<MessageId>(newest),)) = row(&self.database, query, (id, up_to))? {
            let update = "UPDATE conversations SET read_up_to = max(read_up_to, ?2) WHERE id = ?1";
            execute(&self.database, update, (id, newest))?;
        }
        Ok(())
    }

    /// Changes what a friend or a group is called here. Nobody else learns the new name.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        let transaction = self.begin()?;
        let (id, _) = find(&transaction, name)?;
        if self::name(&transaction, id)? == new_name {
            return Ok(());
        }
        let new_name = names::normalize(new_name)?;
        if (namesakes(&transaction, &new_name)?.iter()).any(|(other, ..)| *other != id) {
            return Err(Error::NameTaken(new_name));
        }
        let update = "UPDATE conversations SET name = ?2 WHERE id = ?1";
        execute(&transaction, update, (id, new_name))?;
        Ok(transaction.commit()?)
    }

    /// As [`Self::disconnect`], and deletes the name and its history. Saved files stay.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let _room = self.make_room_to_end(name, false)?;
        let transaction = self.begin()?;
        let id = end(&transaction, name)?;
        // A cascade would keep a copy of every page in memory, in case it had to be undone.
        let files =
            "SELECT message FROM files JOIN messages ON id = message WHERE conversation = ?1";
        for (file,) in rows(&transaction, files, [id])? {
            contents::delete(&transaction, file)?;
        }
        execute(
            &transaction,
            "DELETE FROM conversations WHERE id = ?1",
            [id],
        )?;
        transaction.commit()?;
        self.empty_log()
    }

    /// Ends a friendship or an invitation, or leaves a group, and keeps the history.
    ///
    /// A friend's keys are deleted, what was not delivered is cancelled, and the friend is not
    /// told. The mailbox learns of the revoked token at the next connection.
    pub fn disconnect(&mut self, name: &str) -> Result<(), Error> {
        let _room = self.make_room_to_end(name, true)?;
        let transaction = self.begin()?;
        end(&transaction, name)?;
        transaction.commit()?;
        self.empty_log()
    }

    /// Otherwise deleted pages would live on in the write-ahead log.
    fn empty_log(&self) -> Result<(), Error> {
        Ok(self
            .database
            .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

pub(super) fn find(database: &Connection, name: &str) -> Result<(ConversationId, Standing), Error> {
    lookup(database, name)?.ok_or_else(|| Error::UnknownFriend(name.into()))
}

/// The conversation that is spelled exactly so, or else the only one of that name.
pub(super) fn lookup(
    database: &Connection,
    name: &str,
) -> Result<Option<(ConversationId, Standing)>, Error> {
    let query = "SELECT id, standing FROM conversations WHERE name = ?1";
    if let Some(exact) = row(database, query, [name])? {
        return Ok(Some(exact));
    }
    let found = namesakes(database, name)?;
    if found.len() > 1 {
        let spellings = found.into_iter().map(|(.., name)| name).collect();
        return Err(Error::AmbiguousName(name.into(), spellings));
    }
    Ok(found.first().map(|&(id, standing, _)| (id, standing)))
}

pub(super) fn is_taken(database: &Connection, name: &str) -> rusqlite::Result<bool> {
    Ok(!namesakes(database, name)?.is_empty())
}

/// Keys are not stored, so they follow Unicode's tables as those grow.
fn namesakes(
    database: &Connection,
    name: &str,
) -> rusqlite::Result<Vec<(ConversationId, Standing, String)>> {
    let query = "SELECT id, standing, name FROM conversations ORDER BY id";
    let mut all: Vec<(_, _, String)> = rows(database, query, [])?;
    let key = names::key(name);
    all.retain(|(.., other)| other == name || (key.is_some() && names::key(other) == key));
    Ok(all)
}

/// A friend, or one to be, for whom something can be queued.
pub(super) fn find_friend(database: &Connection, name: &str) -> Result<ConversationId, Error> {
    match find(database, name)? {
        (id, Standing::Invited | Standing::Accepted | Standing::Friend) => Ok(id),
        (_, Standing::Refused) => Err(Error::Refused(name.into())),
        (_, Standing::Removed) => Err(Error::Removed(name.into())),
        (_, Standing::Member | Standing::Left) => Err(Error::IsGroup(name.into())),
    }
}

pub(super) fn name(database: &Connection, id: ConversationId) -> rusqlite::Result<String> {
    database
        .prepare_cached("SELECT name FROM conversations WHERE id = ?1")?
        .query_row([id], |row| row.get(0))
}

pub(super) fn check_is_free(database: &Connection, name: &str) -> Result<(), Error> {
    match is_taken(database, &names::normalize(name)?)? {
        true => Err(Error::NameTaken(name.into())),
        false => Ok(()),
    }
}

pub(super) fn insert(
    database: &Connection,
    name: &str,
    standing: Standing,
) -> rusqlite::Result<ConversationId> {
    // The name of a friend's group may be longer than one that we could choose.
    let name = names::normalize(name).unwrap_or_else(|_| name.into());
    let insert = "INSERT INTO conversations (name, standing) VALUES (?1, ?2)";
    execute(database, insert, (name, standing))?;
    Ok(database.last_insert_rowid())
}

pub(super) fn set_standing(
    database: &Connection,
    id: ConversationId,
    standing: Standing,
) -> rusqlite::Result<()> {
    let update = "UPDATE conversations SET standing = ?2 WHERE id = ?1";
    execute(database, update, (id, standing)).map(drop)
}

fn end(database: &Connection, name: &str) -> Result<ConversationId, Error> {
    let (id, standing) = find(database, name)?;
    match standing {
        Standing::Member => groups::Group::find(database, name)?.leave()?,
        Standing::Left | Standing::Removed => {}
        _ => friends::disconnect(database, id)?,
    }
    Ok(id)
}
