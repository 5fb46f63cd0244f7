//! Standing places: each device keeps one for each friend, where that friend's restored backup can call.

use pingpong_channel::one_way;
use pingpong_protocol::{Reader, Token};
use rand::RngExt;

use super::{Transaction, View};
use crate::{
    engine::Friend,
    keys::RecoverySecret,
    records::{ContactId, Standing},
    signatures,
    storage::{LinkRole, LinkRow, Links, Page, PlaceState, StoreError},
    wire::{self, Call, Device, Person, PublicKey, StandingPlace},
};

const CALL: &str = "call of a restored backup";
const SEALED: &[u8] = b"pingpong v3 standing place";
/// A call's slot counts quarters of a second from this Unix time, which lasts until 2057.
const FIRST_SLOT_MS: u64 = 1_700_000_000_000;
/// A call from further in the future would outrank every later one.
const MAX_SKEW_MS: u64 = 86_400_000;

impl LinkRow {
    /// Where to call the other end, if the secret opens that.
    pub(super) fn unsealed_place(&self, secret: &RecoverySecret) -> Option<StandingPlace> {
        let bytes = self.standing_place.as_ref()?;
        wire::decode(&one_way::open(
            secret.sealing().expose(),
            None,
            SEALED,
            bytes,
        )?)
    }
}

impl View<'_> {
    fn listener(&self, friend: ContactId) -> Result<Option<LinkRow>, StoreError> {
        let mut links = self.all::<LinkRow>(Links::Of(friend))?.into_iter();
        Ok(links.find(|link| link.role == LinkRole::Listener))
    }
}

impl Transaction<'_> {
    /// The standing place for a friend. There is none once half of the mailbox is in use.
    pub(super) fn listen_for(
        &mut self,
        friend: ContactId,
    ) -> Result<Option<StandingPlace>, StoreError> {
        if let Some(listener) = self.listener(friend)? {
            return Ok(listener.standing_place.as_deref().and_then(wire::decode));
        }
        if self.count_places(|state| state != PlaceState::Free)? >= self.cluster.friends / 2 {
            return Ok(None);
        }
        let Some([place]) = self.spare_places()? else {
            return Ok(None);
        };
        let (mut token, secret) = (Vec::new(), self.rng.random());
        self.token_issuer()?.token(place).encode(&mut token);
        let standing_place = StandingPlace { token, secret };
        let link = self.new_link(friend, LinkRole::Listener, None)?;
        self.insert_keys(link.contact, &Friend::listening(&secret, place))?;
        self.put(LinkRow {
            standing_place: Some(wire::encode(&standing_place)),
            ..link
        });
        Ok(Some(standing_place))
    }

    pub(super) fn stop_listening(&mut self, friend: ContactId) -> Result<(), StoreError> {
        (self.listener(friend)?).map_or(Ok(()), |listener| self.drop_link(&listener))
    }

    /// Gives the newest standing places up when the mailbox is nearly full, since friends come first.
    pub(super) fn make_room_for_friends(&mut self) -> Result<(), StoreError> {
        let wanted =
            self.count_places(|state| state == PlaceState::Taken)? + self.reserved_places();
        let excess = wanted.saturating_sub(self.cluster.friends) as usize;
        for listener in self.page::<LinkRow>(Links::Listeners, Page::Last(excess))? {
            self.drop_link(&listener)?;
            self.send_cards(listener.person, true)?;
        }
        Ok(())
    }

    /// Saves a link, with its standing place out of a thief's reach if there is a recovery key.
    pub(super) fn put_sealed(&mut self, mut link: LinkRow, own: &Person) {
        if let (Some(key), Some(place), false) = (own.backups, &link.standing_place, link.is_sealed)
        {
            link.standing_place = one_way::seal(None, &key.sealing, SEALED, place);
            link.is_sealed = true;
        }
        self.put(link);
    }

    /// Makes a link to a friend's device, and calls it. False if that cannot be done.
    pub(super) fn call(
        &mut self,
        (friend, device): (ContactId, PublicKey),
        place: &StandingPlace,
        secret: &RecoverySecret,
    ) -> Result<bool, StoreError> {
        let Ok(token) = Token::decode(&mut Reader::new(&place.token)) else {
            return Ok(false);
        };
        let Some((mut keys, invitation)) = self.spare_invitation()? else {
            return Ok(false);
        };
        let (invitation, ours, epoch) =
            (invitation.encode(), self.own_address()?.device, self.now_ms);
        let signed = (&place.token, &invitation, ours, epoch);
        let call = Call {
            signature: signatures::sign(&secret.signing(), CALL, &signed),
            invitation,
            device: ours,
            epoch,
        };
        let slot = u32::try_from(epoch.saturating_sub(FIRST_SLOT_MS) / 250).unwrap_or(u32::MAX);
        keys.call(&place.secret, token, slot, &wire::encode(&call));
        let link = self.new_link(friend, LinkRole::Device, Some(device))?;
        self.insert_keys(link.contact, &keys).map(|()| true)
    }

    /// A call from a later restore shuts every other device of that friend out.
    pub(super) fn take_call(&mut self, listener: &LinkRow, bytes: &[u8]) -> Result<(), StoreError> {
        let place = listener
            .standing_place
            .as_deref()
            .and_then(wire::decode::<StandingPlace>);
        let (Some(call), Some(place)) = (wire::decode::<Call>(bytes), place) else {
            return Ok(());
        };
        let friend = listener.person;
        // Until a recovery key is pinned, knowing the place is all the proof that there can be.
        let signed = (&place.token, &call.invitation, call.device, call.epoch);
        let is_signed = |key| signatures::verify(&key, CALL, &signed, &call.signature);
        let is_genuine = self.person(friend)?.devices.recovery.is_none_or(is_signed);
        let is_timely = call.epoch <= self.now_ms.saturating_add(MAX_SKEW_MS);
        if !(is_genuine && is_timely) || self.identity_of(friend)?.is_none() {
            return Ok(());
        }
        let mut restored = Person {
            epoch: call.epoch,
            ..Person::default()
        };
        restored
            .devices
            .current
            .push(Device::restored(call.device, call.epoch));
        if self.learn_of_friend(friend, &restored)? {
            self.sync_contact(friend)?;
        }
        for link in self.links(friend)? {
            if link.device == Some(call.device) && !self.is_open(&link)? {
                // Our own clock may have made us the one to invite, and nobody could pass that on.
                if self
                    .friend(link.contact)?
                    .is_some_and(|keys| keys.standing() == Standing::Invited)
                {
                    self.revoke(link.contact)?;
                }
                if !self.has_keys(&link)? {
                    self.accept_unasked(link.contact, &call.invitation)?;
                }
            }
        }
        Ok(())
    }
}
