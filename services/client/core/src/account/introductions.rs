//! Links between devices that have never met. The later one invites the other, through those that have.

use pingpong_channel::one_way;
use rand::RngExt;

use super::{Transaction, View};
use crate::{
    engine::Friend,
    invitation::Invitation,
    keys::PairKey,
    records::ContactId,
    storage::{LinkRow, OURSELVES, PersonRow, StoreError},
    wire::{self, Address, Introduction, PersonMessage, PublicKey},
};

impl View<'_> {
    /// The user may have become friends with one person twice.
    fn people_with(&self, identity: PublicKey) -> Result<Vec<ContactId>, StoreError> {
        if identity == self.own_address()?.identity {
            return Ok(vec![OURSELVES]);
        }
        let rows = self.all::<PersonRow>(identity)?;
        Ok(rows.into_iter().map(|row| row.contact).collect())
    }

    fn links_to(&self, address: Address) -> Result<Vec<LinkRow>, StoreError> {
        let mut found = Vec::new();
        for person in self.people_with(address.identity)? {
            found.extend(self.links(person)?);
        }
        found.retain(|link| link.device == Some(address.device));
        Ok(found)
    }
}

impl Transaction<'_> {
    /// Invites the other end of a link that has no keys, if that falls to this device.
    pub(super) fn introduce(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        let age =
            |devices: wire::Devices, key: PublicKey| devices.get(&key).map(|it| (it.added, key));
        let ours = age(self.person(OURSELVES)?.devices, self.own_address()?.device);
        let theirs = age(
            self.person(link.person)?.devices,
            link.device.unwrap_or_default(),
        );
        if ours > theirs
            && let Some((keys, _)) = self.spare_invitation()?
        {
            self.insert_keys(link.contact, &keys)?;
            let mut ways = self.open_links(OURSELVES)?;
            if link.person != OURSELVES {
                ways.extend(self.open_links(link.person)?);
            }
            self.send_introduction(link, &ways)?;
        }
        Ok(())
    }

    /// A link has opened, and may be the first way to some of the devices that we have invited.
    pub(super) fn repeat_introductions(&mut self, way: &LinkRow) -> Result<(), StoreError> {
        let people = match way.person {
            OURSELVES => [self.friends()?, vec![OURSELVES]].concat(),
            friend => vec![friend],
        };
        for person in people {
            for link in self.links(person)? {
                if !link.is_first() && !self.is_open(&link)? {
                    self.send_introduction(&link, std::slice::from_ref(way))?;
                }
            }
        }
        Ok(())
    }

    /// False if it has to wait for news of the device that it is from, or for.
    pub(super) fn take_introduction(
        &mut self,
        way: &LinkRow,
        it: &Introduction,
    ) -> Result<bool, StoreError> {
        let ours = self.own_address()?;
        // A friend can reach only our own devices, and only in their own name.
        let is_theirs = self.identity_of(way.person)? == Some(it.from.identity);
        if way.person != OURSELVES && !(is_theirs && it.to.identity == ours.identity) {
            return Ok(true);
        }
        if it.to != ours {
            return self.pass_introduction_on(way, it);
        }
        let links = self.links_to(it.from)?;
        let context = wire::encode(&(it.from, it.to));
        let opened = one_way::open(
            self.device_secret()?.expose(),
            Some(&it.from.device),
            &context,
            &it.sealed,
        );
        for link in &links {
            if let Some(invitation) = opened.as_deref().filter(|_| !link.is_first())
                && !self.has_keys(link)?
            {
                self.accept_unasked(link.contact, invitation)?;
                break;
            }
        }
        Ok(!links.is_empty())
    }

    /// The keys of an invitation that no command has asked for, if there are places to spare.
    pub(super) fn spare_invitation(&mut self) -> Result<Option<(Friend, Invitation)>, StoreError> {
        let issuer = self.token_issuer()?;
        let places = self.spare_places()?;
        Ok(places.map(|places| Friend::invited(&issuer, &self.cluster.cluster, places)))
    }

    /// Accepts an invitation that has come in band. False if it is no good, or no place is spare.
    pub(super) fn accept_unasked(
        &mut self,
        link: ContactId,
        bytes: &[u8],
    ) -> Result<bool, StoreError> {
        let Ok(invitation) = Invitation::from_bytes(bytes) else {
            return Ok(false);
        };
        let Some([place]) = self.spare_places()? else {
            return Ok(false);
        };
        let pair_key = PairKey::from(self.rng.random::<[u8; 32]>());
        match Friend::accepted(&invitation, &self.token_issuer()?, place, &pair_key) {
            Ok(keys) => self.insert_keys(link, &keys).map(|()| true),
            Err(_) => self.revoke_place(place).map(|()| false),
        }
    }

    /// Each step is to the device itself, or from our devices to its person's, so none goes in circles.
    fn pass_introduction_on(
        &mut self,
        way: &LinkRow,
        it: &Introduction,
    ) -> Result<bool, StoreError> {
        let Some(target) = self.links_to(it.to)?.pop() else {
            return Ok(false);
        };
        let ways = match self.is_open(&target)? || target.person == OURSELVES {
            true => vec![target],
            false => [self.open_links(target.person)?, vec![target]].concat(),
        };
        let onward = Vec::from_iter(ways.into_iter().filter(|next| next.contact != way.contact));
        self.tell(
            &onward,
            &PersonMessage::Introduction(it.clone()).to_content(),
        )?;
        Ok(true)
    }

    fn send_introduction(&mut self, link: &LinkRow, ways: &[LinkRow]) -> Result<(), StoreError> {
        let (issuer, keys) = (self.token_issuer()?, self.friend(link.contact)?);
        let invitation = keys.and_then(|keys| keys.open_invitation(&issuer, &self.cluster.cluster));
        let (Some(invitation), Some(identity), Some(device)) =
            (invitation, self.identity_of(link.person)?, link.device)
        else {
            return Ok(());
        };
        let (from, to) = (self.own_address()?, Address { identity, device });
        let (secret, context) = (self.device_secret()?, wire::encode(&(from, to)));
        match one_way::seal(
            Some(secret.expose()),
            &device,
            &context,
            &invitation.encode(),
        ) {
            Some(sealed) => {
                let introduction = PersonMessage::Introduction(Introduction { from, to, sealed });
                self.tell(ways, &introduction.to_content())
            }
            None => Ok(()),
        }
    }
}
