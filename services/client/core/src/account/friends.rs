//! Making friends, checking them, and letting them go.

use pingpong_protocol::Parameters;
use rand::RngExt;

use super::{Transaction, View};
use crate::{
    engine::Friend,
    error::{ContactError, Error},
    invitation::{Invitation, InvitationError},
    keys::PairKey,
    records::{ContactId, Notice, Standing, Verification},
    storage::{
        AcceptedInvitationRow, ContactRow, Fragments, FriendRow, Friends, IncomingChunkRow,
        IncomingFragmentRow, OutgoingFragmentRow, StoreError,
    },
};

impl View<'_> {
    /// The link that was made for `name`, if no hello has come for it yet.
    pub fn invitation(&self, cluster: &Parameters, name: &str) -> Result<Option<String>, Error> {
        let Some(contact) = self.lookup(name)? else {
            return Ok(None);
        };
        let issuer = self.token_issuer()?;
        let invitation = (self.friend(contact.id)?)
            .and_then(|friend| friend.open_invitation(&issuer, &cluster.cluster));
        Ok(invitation.as_ref().map(Invitation::to_link))
    }

    /// Sixty digits that the friend also has, unless somebody swapped the link or took it first.
    pub fn safety_number(&self, name: &str) -> Result<String, Error> {
        let friend = self.friend(self.find_friend(name)?)?;
        let session = friend.as_ref().and_then(Friend::session_id);
        let session = session.ok_or_else(|| ContactError::NotYetFriend(name.into()))?;
        let mut stream = blake3::Hasher::new_derive_key("pingpong v1 safety number")
            .update(session.as_bytes())
            .finalize_xof();
        let groups = [[0; 8]; 12].map(|mut bytes| {
            stream.fill(&mut bytes);
            format!("{:05}", u64::from_le_bytes(bytes) % 100_000)
        });
        Ok(groups.join(" "))
    }

    pub(super) fn friend(&self, contact: ContactId) -> Result<Option<Friend>, StoreError> {
        let row = self.first::<FriendRow>(Friends::Of(contact))?;
        Ok(row
            .map(|row| serde_json::from_str(&row.record))
            .transpose()?)
    }
}

impl Transaction<'_> {
    /// Makes a one-time link for the friend who will be called `name`.
    pub fn invite(&mut self, cluster: &Parameters, name: &str) -> Result<String, Error> {
        let contact = self.contact_for_new_friend(name)?;
        self.make_link(cluster, contact)
    }

    /// As [`Self::invite`], but an unanswered invitation of that name is revoked and replaced.
    pub fn invite_again(&mut self, cluster: &Parameters, name: &str) -> Result<String, Error> {
        let unanswered = (self.lookup(name)?).filter(|it| it.standing == Standing::Invited);
        let Some(contact) = unanswered else {
            return self.invite(cluster, name);
        };
        self.revoke(contact.id)?;
        self.make_link(cluster, contact.id)
    }

    /// Accepts the link that `text` holds, and calls the friend `name`.
    pub fn accept(&mut self, cluster: &Parameters, name: &str, text: &str) -> Result<(), Error> {
        let issuer = self.token_issuer()?;
        let invitation = Invitation::find(text, &cluster.cluster, issuer.mailbox)?;
        let fingerprint = invitation.fingerprint();
        if let Some(earlier) = self.get::<AcceptedInvitationRow>(fingerprint)? {
            let contact = earlier.contact.map(|id| self.get::<ContactRow>(id));
            let name = contact.transpose()?.flatten().map(|contact| contact.name);
            return Err(InvitationError::Used(name).into());
        }
        let contact = self.contact_for_new_friend(name)?;
        let token = issuer.token(self.take_place(cluster.friends)?);
        let pair_key = PairKey::from(self.rng.random::<[u8; 32]>());
        self.insert_friend(contact, &Friend::accepted(&invitation, token, &pair_key)?)?;
        self.put(AcceptedInvitationRow {
            fingerprint,
            contact: Some(contact),
        });
        Ok(())
    }

    /// Notes that the user has compared safety numbers with a friend, or takes that back.
    pub fn set_verified(&mut self, name: &str, is_verified: bool) -> Result<(), Error> {
        let verification = match is_verified {
            true => self.safety_number(name).map(|_| Verification::Verified)?,
            false => Verification::Unverified,
        };
        let contact = self.find(name)?;
        self.put(ContactRow {
            verification,
            ..contact
        });
        Ok(())
    }

    /// Deletes a friend's keys, revokes their places, and ends all that goes through them.
    pub(super) fn end_friendship(&mut self, friend: ContactId) -> Result<(), StoreError> {
        self.revoke(friend)?;
        self.drop_from_groups(friend)?;
        self.abandon(friend)?;
        self.update(friend, |contact: &mut ContactRow| {
            if contact.verification == Verification::Verified {
                contact.verification = Verification::Changed;
            }
        })?;
        self.set_standing(friend, Standing::Removed)
    }

    fn make_link(&mut self, cluster: &Parameters, contact: ContactId) -> Result<String, Error> {
        let places = [
            self.take_place(cluster.friends)?,
            self.take_place(cluster.friends)?,
        ];
        let (friend, invitation) = Friend::invited(&self.token_issuer()?, &cluster.cluster, places);
        self.insert_friend(contact, &friend)?;
        Ok(invitation.to_link())
    }

    /// A new friend inherits the name and history of a refused or removed one.
    fn contact_for_new_friend(&mut self, name: &str) -> Result<ContactId, Error> {
        match self.lookup(name)? {
            Some(old) if matches!(old.standing, Standing::Refused | Standing::Removed) => {
                self.delete_keys(old.id)?;
                self.restate_timer(old.id)?;
                if old.verification == Verification::Changed {
                    self.notice(old.id, Notice::KeyChanged { name: old.name })?;
                }
                Ok(old.id)
            }
            _ => self.add_contact(name, Standing::Removed),
        }
    }

    fn insert_friend(&mut self, contact: ContactId, friend: &Friend) -> Result<(), StoreError> {
        let id = self.next_id(|ids| &mut ids.friend)?;
        self.put(FriendRow {
            id,
            contact,
            record: serde_json::to_string(friend)?.into(),
        });
        self.set_standing(contact, friend.standing())
    }

    /// Revokes a friend's places and deletes their keys.
    fn revoke(&mut self, contact: ContactId) -> Result<(), StoreError> {
        for place in self.friend(contact)?.iter().flat_map(Friend::places) {
            self.revoke_place(place)?;
        }
        self.delete_keys(contact)?;
        self.raise_revision()
    }

    fn delete_keys(&mut self, contact: ContactId) -> Result<(), StoreError> {
        if let Some(FriendRow { id, .. }) = self.first(Friends::Of(contact))? {
            self.delete_all::<OutgoingFragmentRow>(Fragments::of(id));
            self.delete_all::<IncomingFragmentRow>(Fragments::of(id));
            self.delete_all::<IncomingChunkRow>(id);
            self.delete::<FriendRow>(id);
        }
        Ok(())
    }
}
