//! What friends and groups have in common: a name, and a count of unread messages.

use rusqlite::Connection;

use super::{
    Contact, Home, MessageId, Standing, contents,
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

    /// Changes what a friend or a group is called here. Whoever is added to a group of ours from
    /// now on learns the new name.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<(), Error> {
        let transaction = self.begin()?;
        let (id, _) = find(&transaction, name)?;
        if name != new_name {
            check_is_free(&transaction, new_name)?;
        }
        let update = "UPDATE conversations SET name = ?2 WHERE id = ?1";
        execute(&transaction, update, (id, new_name))?;
        Ok(transaction.commit()?)
    }

    /// As [`Self::disconnect`], and deletes the name and its history. Saved files stay.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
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

pub(super) fn lookup(
    database: &Connection,
    name: &str,
) -> rusqlite::Result<Option<(ConversationId, Standing)>> {
    let query = "SELECT id, standing FROM conversations WHERE name = ?1";
    row(database, query, [name])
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
    if !names::is_valid(name) {
        return Err(Error::BadName(name.into()));
    }
    match lookup(database, name)? {
        Some(_) => Err(Error::NameTaken(name.into())),
        None => Ok(()),
    }
}

pub(super) fn insert(
    database: &Connection,
    name: &str,
    standing: Standing,
) -> rusqlite::Result<ConversationId> {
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
