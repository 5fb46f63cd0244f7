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
    storage::{AcceptedInvitationRow, ContactRow, LinkRow, Links, PersonRow, StoreError},
    wire::{self, Person},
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
    /// They are the same on all devices of both.
    pub fn safety_number(&self, name: &str) -> Result<String, Error> {
        let friend = self.find_friend(name)?;
        let stored = self
            .get::<PersonRow>(friend)?
            .and_then(|row| row.safety_number);
        let number = stored.or(self.session_id(friend)?.as_deref().map(safety_number));
        Ok(number.ok_or_else(|| ContactError::NotYetFriend(name.into()))?)
    }
}

impl Transaction<'_> {
    /// Makes a one-time link for the friend who will be called `name`.
    pub fn invite(&mut self, name: &str) -> Result<String, Error> {
        let contact = self.contact_for_new_friend(name)?;
        let link = self.make_link(contact, &self.cluster.cluster.clone())?;
        self.restate_timer(name).map(|()| link)
    }

    /// As [`Self::invite`], but an unanswered invitation of that name is revoked and replaced.
    pub fn invite_again(&mut self, name: &str) -> Result<String, Error> {
        let unanswered = (self.lookup(name)?).filter(|it| it.standing == Standing::Invited);
        let Some(contact) = unanswered else {
            return self.invite(name);
        };
        self.revoke(contact.id)?;
        self.make_link(contact.id, &self.cluster.cluster.clone())
    }

    /// Accepts the link that `text` holds, and calls the friend `name`.
    pub fn accept(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let (cluster, own) = (&self.cluster.cluster, self.token_issuer()?.mailbox);
        let is_for_device =
            || Invitation::find(text, &Invitation::device_scope(cluster), own).is_ok();
        let invitation = match Invitation::find(text, cluster, own) {
            Err(InvitationError::Foreign) if is_for_device() => Err(InvitationError::ForDevice),
            found => found,
        }?;
        let fingerprint = invitation.fingerprint();
        if let Some(earlier) = self.get::<AcceptedInvitationRow>(fingerprint)? {
            let contact = earlier.contact.map(|id| self.get::<ContactRow>(id));
            let name = contact.transpose()?.flatten().map(|contact| contact.name);
            return Err(InvitationError::Used(name).into());
        }
        let contact = self.contact_for_new_friend(name)?;
        self.accept_as(contact, &invitation)?;
        self.put(AcceptedInvitationRow {
            fingerprint,
            contact: Some(contact),
        });
        self.restate_timer(name)
    }

    /// Notes that the user has compared safety numbers with a friend, or takes that back.
    pub fn set_verified(&mut self, name: &str, is_verified: bool) -> Result<(), Error> {
        let verification = match is_verified {
            true => self.safety_number(name).map(|_| Verification::Verified)?,
            false => Verification::Unverified,
        };
        let contact = self.find(name)?;
        Ok(self.put_settings(ContactRow {
            verification,
            ..contact
        })?)
    }

    /// Deletes a friend's keys, revokes their places, and ends all that goes through them.
    pub(super) fn end_friendship(&mut self, friend: ContactId) -> Result<(), StoreError> {
        // The safety number stays, to tell our other devices which friendship has ended.
        self.update(friend, |row: &mut PersonRow| {
            (row.identity, row.record) = (None, wire::encode(&Person::default()));
        })?;
        for link in self.all::<LinkRow>(Links::Of(friend))? {
            self.drop_link(&link)?;
        }
        self.drop_from_groups(friend)?;
        self.update(friend, |contact: &mut ContactRow| {
            (contact.standing, contact.timer_version) = (Standing::Removed, 0);
            if contact.verification == Verification::Verified {
                contact.verification = Verification::Changed;
            }
        })
    }

    /// `scope` is the cluster's name, or what stands for it in a device's link.
    pub(super) fn make_link(&mut self, link: ContactId, scope: &str) -> Result<String, Error> {
        let places = [self.take_place()?, self.take_place()?];
        let (keys, invitation) = Friend::invited(&self.token_issuer()?, scope, places);
        self.insert_keys(link, &keys)?;
        self.make_room_for_friends()?;
        Ok(invitation.to_link())
    }

    pub(super) fn accept_as(
        &mut self,
        link: ContactId,
        invitation: &Invitation,
    ) -> Result<(), Error> {
        let (issuer, place) = (self.token_issuer()?, self.take_place()?);
        let pair_key = PairKey::from(self.rng.random::<[u8; 32]>());
        self.insert_keys(
            link,
            &Friend::accepted(invitation, &issuer, place, &pair_key)?,
        )?;
        Ok(self.make_room_for_friends()?)
    }

    /// A new friend inherits the name and history of a refused or removed one.
    fn contact_for_new_friend(&mut self, name: &str) -> Result<ContactId, Error> {
        self.check_is_linked()?;
        match self.lookup(name)? {
            Some(old) if matches!(old.standing, Standing::Refused | Standing::Removed) => {
                self.revoke(old.id)?;
                self.delete::<PersonRow>(old.id);
                self.put_settings(old.clone())?;
                if old.verification == Verification::Changed {
                    self.notice(old.id, Notice::KeyChanged { name: old.name })?;
                }
                Ok(old.id)
            }
            _ => self.add_contact(name, Standing::Removed),
        }
    }
}

pub(super) fn safety_number(session: &str) -> String {
    let mut stream = blake3::Hasher::new_derive_key("pingpong v1 safety number")
        .update(session.as_bytes())
        .finalize_xof();
    let groups = [[0; 8]; 12].map(|mut bytes| {
        stream.fill(&mut bytes);
        format!("{:05}", u64::from_le_bytes(bytes) % 100_000)
    });
    groups.join(" ")
}
