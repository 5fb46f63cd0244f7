//! Making friends, checking them, and letting them go.

use rand::{CryptoRng, RngExt};
use rusqlite::Connection;

use super::{
    Home, Standing,
    conversations::{self, ConversationId},
    database::{execute, row},
    groups, places, sendings,
};
use crate::{Error, InvitationError, engine::Friend, invitation::Invitation};

impl Home {
    /// Makes a one-time link for the friend who will be called `name`.
    pub fn invite(&mut self, name: &str) -> Result<String, Error> {
        let transaction = self.begin()?;
        let conversation = make_way(&transaction, name)?;
        let link = self.make_link(conversation)?;
        transaction.commit()?;
        Ok(link)
    }

    /// The link that was made for `name`, if no hello has come for it yet.
    pub fn invitation(&self, name: &str) -> Result<Option<String>, Error> {
        let Some((conversation, _)) = conversations::lookup(&self.database, name)? else {
            return Ok(None);
        };
        let invitation = load(&self.database, conversation)?
            .and_then(|friend| friend.open_invitation(&self.account, &self.profile.cluster));
        Ok(invitation.as_ref().map(Invitation::to_link))
    }

    /// As [`Self::invite`], but an unanswered invitation of that name is revoked and replaced.
    /// What is queued for the friend stays queued.
    pub fn invite_again(&mut self, name: &str) -> Result<String, Error> {
        let transaction = self.begin()?;
        let conversation = match conversations::lookup(&transaction, name)? {
            Some((id, Standing::Invited)) => revoke(&transaction, id).map(|()| id)?,
            _ => make_way(&transaction, name)?,
        };
        let link = self.make_link(conversation)?;
        transaction.commit()?;
        Ok(link)
    }

    /// Accepts a friend's link, and calls the friend `name`. The hello leaves when we are online.
    ///
    /// `link` may be a whole mail or chat message that holds one, of up to
    /// [`MAX_PASTE_BYTES`](crate::text::MAX_PASTE_BYTES).
    pub fn accept(
        &mut self,
        name: &str,
        link: &str,
        rng: &mut impl CryptoRng,
    ) -> Result<(), Error> {
        let invitation = Invitation::find(link, &self.profile.cluster, self.account.mailbox)?;
        let transaction = self.begin()?;
        let fingerprint = invitation.fingerprint();
        let earlier = "SELECT ifnull(name, 'a friend since removed') FROM accepted_invitations
                       LEFT JOIN conversations ON id = conversation WHERE fingerprint = ?1";
        if let Some((name,)) = row(&transaction, earlier, [fingerprint])? {
            return Err(InvitationError::Used(name).into());
        }
        let conversation = make_way(&transaction, name)?;
        let place = places::take(&transaction, self.profile.friends)?;
        let friend = Friend::accepted(&self.account, &invitation, place, &rng.random())?;
        insert(&transaction, conversation, &friend)?;
        transaction.execute(
            "INSERT INTO accepted_invitations VALUES (?1, ?2)",
            (fingerprint, conversation),
        )?;
        Ok(transaction.commit()?)
    }

    /// Sixty digits that the friend also has, unless somebody swapped the link or took it first.
    pub fn safety_number(&self, name: &str) -> Result<String, Error> {
        let conversation = conversations::find_friend(&self.database, name)?;
        let friend = load(&self.database, conversation)?;
        let session = friend.as_ref().and_then(Friend::session_id);
        let session = session.ok_or_else(|| Error::NotYetFriend(name.into()))?;
        let mut stream = blake3::Hasher::new_derive_key("pingpong v1 safety number")
            .update(session.as_bytes())
            .finalize_xof();
        let groups = [[0; 8]; 12].map(|mut bytes| {
            stream.fill(&mut bytes);
            format!("{:05}", u64::from_le_bytes(bytes) % 100_000)
        });
        Ok(groups.join(" "))
    }

    /// Gives a conversation the keys and places for a link. The caller holds the transaction.
    fn make_link(&self, conversation: ConversationId) -> Result<String, Error> {
        let place = || places::take(&self.database, self.profile.friends);
        let places = [place()?, place()?];
        let (friend, invitation) = Friend::invited(&self.account, &self.profile.cluster, places);
        insert(&self.database, conversation, &friend)?;
        Ok(invitation.to_link())
    }
}

/// Deletes a friend's keys, revokes their places, and ends all that goes through them.
pub(super) fn disconnect(database: &Connection, friend: ConversationId) -> Result<(), Error> {
    revoke(database, friend)?;
    groups::forget(database, friend)?;
    sendings::abandon(database, friend)?;
    Ok(conversations::set_standing(
        database,
        friend,
        Standing::Removed,
    )?)
}

pub(super) fn load(
    database: &Connection,
    conversation: ConversationId,
) -> Result<Option<Friend>, Error> {
    let query = "SELECT record FROM friends WHERE conversation = ?1";
    let record: Option<(String,)> = row(database, query, [conversation])?;
    let friend = record.map(|(record,)| serde_json::from_str(&record));
    Ok(friend.transpose()?)
}

/// Revokes a friend's places and deletes their keys.
fn revoke(database: &Connection, friend: ConversationId) -> Result<(), Error> {
    for place in load(database, friend)?.iter().flat_map(Friend::places) {
        places::revoke(database, place)?;
    }
    forget_keys(database, friend)?;
    execute(database, "UPDATE account SET revision = revision + 1", [])?;
    Ok(())
}

fn forget_keys(database: &Connection, friend: ConversationId) -> rusqlite::Result<()> {
    execute(
        database,
        "DELETE FROM friends WHERE conversation = ?1",
        [friend],
    )
    .map(drop)
}

/// The conversation for a new friend, who inherits that of a refused or removed one.
fn make_way(database: &Connection, name: &str) -> Result<ConversationId, Error> {
    if let Some((id, Standing::Refused | Standing::Removed)) =
        conversations::lookup(database, name)?
    {
        forget_keys(database, id)?;
        return Ok(id);
    }
    conversations::check_is_free(database, name)?;
    Ok(conversations::insert(database, name, Standing::Removed)?)
}

fn insert(database: &Connection, id: ConversationId, friend: &Friend) -> Result<(), Error> {
    database.execute(
        "INSERT INTO friends (conversation, record) VALUES (?1, ?2)",
        (id, serde_json::to_string(friend)?),
    )?;
    Ok(conversations::set_standing(
        database,
        id,
        friend.standing(),
    )?)
}
