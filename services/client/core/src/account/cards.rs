//! Cards, by which friends learn each other's identity and devices.

use super::{Transaction, View};
use crate::{
    engine::Friend,
    records::ContactId,
    signatures,
    storage::{LinkRow, OURSELVES, StoreError},
    wire::{self, Card, Greeting, Person, PersonMessage, SyncMessage, short},
};

const PROOF: &str = "session of an identity";

impl View<'_> {
    pub(super) fn session_id(&self, link: ContactId) -> Result<Option<String>, StoreError> {
        Ok(self.friend(link)?.as_ref().and_then(Friend::session_id))
    }
}

impl Transaction<'_> {
    pub(super) fn greet(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        self.update(link.contact, |row: &mut LinkRow| row.is_greeted = true)?;
        if link.person == OURSELVES {
            let own = SyncMessage::Own(self.person(OURSELVES)?);
            return self.tell(std::slice::from_ref(link), &own.to_content());
        }
        // Any other link has been sealed between two device keys, which is proof enough.
        let mut proof = Vec::new();
        if let Some(session) = self.session_id(link.contact)?.filter(|_| link.is_first()) {
            proof = signatures::sign(self.identity_secret()?.expose(), PROOF, &session);
            let number = super::friends::safety_number(&session);
            self.change_person(link.person, |row| row.safety_number = Some(number))?;
        }
        let address = self.own_address()?;
        let greeting = Greeting {
            identity: address.identity,
            device: address.device,
            proof,
            standing_place: self.listen_for(link.person)?,
        };
        self.send_card(link, Some(greeting))
    }

    pub(super) fn send_cards(&mut self, friend: ContactId, greets: bool) -> Result<(), StoreError> {
        for link in self.links(friend)?.into_iter().filter(|it| it.is_greeted) {
            match greets {
                true => self.greet(&link)?,
                false => self.send_card(&link, None)?,
            }
        }
        Ok(())
    }

    /// Our own devices have changed, so every friend is told.
    pub(super) fn announce(&mut self) -> Result<(), StoreError> {
        (self.friends()?.into_iter()).try_for_each(|friend| self.send_cards(friend, false))
    }

    pub(super) fn take_card(&mut self, mut link: LinkRow, card: Card) -> Result<(), StoreError> {
        let (friend, is_first_card) = (link.person, self.identity_of(link.person)?.is_none());
        if is_first_card {
            let session = self.session_id(link.contact)?.unwrap_or_default();
            let ours = self.own_address()?.identity;
            let is_proved = |it: &&Greeting| {
                it.identity != ours
                    && card.devices.get(&it.device).is_some()
                    && signatures::verify(&it.identity, PROOF, &session, &it.proof)
            };
            let Some(greeting) = card.greeting.as_ref().filter(is_proved) else {
                return Ok(());
            };
            self.change_person(friend, |row| row.identity = Some(greeting.identity))?;
            link.device = Some(greeting.device);
        }
        if let Some(greeting) = card.greeting {
            let place = greeting.standing_place.as_ref().map(wire::encode);
            (link.standing_place, link.is_sealed) = (place, false);
        }
        let own = self.person(OURSELVES)?;
        link.knows = card.knows.concat();
        link.has_pinned =
            card.pinned.is_some() && card.pinned == own.devices.recovery.as_ref().map(short);
        self.put_sealed(link, &own);

        // Only a call, and never a device, can start a new epoch.
        let said = Person {
            devices: card.devices,
            ..self.person(friend)?
        };
        if self.learn_of_friend(friend, &said)? {
            self.sync_contact(friend)?;
        }
        match is_first_card {
            true => self.recognise_in_groups(friend),
            false => Ok(()),
        }
    }

    fn send_card(&mut self, link: &LinkRow, greeting: Option<Greeting>) -> Result<(), StoreError> {
        let theirs = self.person(link.person)?.devices;
        let card = PersonMessage::Card(Card {
            greeting,
            devices: self.person(OURSELVES)?.devices.without_names(),
            knows: theirs.current.iter().map(|it| short(&it.key)).collect(),
            pinned: theirs.recovery.as_ref().map(short),
        });
        self.tell(std::slice::from_ref(link), &card.to_content())
    }
}
