//! From an invitation to a conversation.
//!
//! The link's token is for a place of its own, which takes only hellos. The friend gets another
//! place in the answer, so a link that has leaked gives no hold on the friendship.

use pingpong_protocol::{Lane, MailboxId, Notification, Place, Reader, Token};
use serde::{Deserialize, Serialize};

use super::{
    Account, Clock, Placement, Turn,
    backoff::Backoff,
    cell::{Cell, put_sized, sized},
    conversation::Conversation,
    keys::KeySchedule,
    ratchet::{InvitationKeys, Ratchet},
    slots::{ReadSlots, Sealed, WriteSlots},
};
use crate::{InvitationError, invitation::Invitation};

const FIRST_HELLO_RESEND_ROUNDS: u64 = 32;
/// How long, and how often, a used invitation still tells latecomers so.
const LINGER_MS: u64 = 7 * 86_400_000;
const MAX_REFUSALS: u8 = 8;

/// The inviter's side: listens for hellos.
#[derive(Serialize, Deserialize)]
pub(super) struct Door {
    pub(super) reading: ReadSlots,
    keys: InvitationKeys,
    /// For whoever comes first.
    pub(super) friend_token: Token,
    used_ms: Option<u64>,
    refusals: u8,
    #[serde(skip)]
    refusal: Option<Box<Sealed>>,
}

impl Door {
    pub(super) fn new(account: &Account, cluster: &str, places: [Place; 2]) -> (Self, Invitation) {
        let [hellos, friend] = places;
        let (keys, identity_key, prekey) = InvitationKeys::generate();
        let invitation = Invitation::new(cluster, account.token(hellos), identity_key, prekey);
        let door = Self {
            reading: ReadSlots::new(KeySchedule::hellos(&invitation.secret()), hellos),
            keys,
            friend_token: account.token(friend),
            used_ms: None,
            refusals: 0,
            refusal: None,
        };
        (door, invitation)
    }

    pub(super) fn invitation(&self, account: &Account, cluster: &str) -> Option<Invitation> {
        let (identity_key, prekey) = self.keys.public()?;
        let token = account.token(self.reading.place);
        Some(Invitation::new(cluster, token, identity_key, prekey))
    }

    /// The first valid hello starts `conversation`. A later one is a resend, or a latecomer's.
    pub(super) fn read(
        &mut self,
        slot: u32,
        cell: &[u8],
        conversation: &mut Option<Conversation>,
        turn: &mut Turn<'_>,
    ) {
        let content = self.reading.settle(Lane::Text, slot, cell);
        let Some(hello) = content.and_then(|hello| self.open(&hello)) else {
            return;
        };
        match conversation {
            None => {
                *conversation = Conversation::as_inviter(hello, &self.friend_token, turn);
                self.used_ms = conversation.is_some().then_some(turn.clock.now_ms);
            }
            Some(conversation) if conversation.id() == hello.ratchet.id() => {
                conversation.answer_again(turn.clock)
            }
            Some(_) => {
                let keys = KeySchedule::from_inviter(&hello.pair_key);
                // Its slot is the hello's, so that each refusal has a new one with nothing stored.
                let mut slots = WriteSlots::new(keys, hello.token, slot - 1);
                self.refusal = slots
                    .seal(Lane::Text, Cell::Refusal.encode(), turn)
                    .map(Box::new);
                self.refusals = self.refusals.saturating_add(1);
            }
        }
    }

    pub(super) fn take_refusal(&mut self) -> Option<Sealed> {
        self.refusal.take().map(|refusal| *refusal)
    }

    pub(super) fn has_lingered_enough(&self, clock: Clock) -> bool {
        let worn_out = self.refusals >= MAX_REFUSALS && self.refusal.is_none();
        worn_out
            || self
                .used_ms
                .is_some_and(|used| clock.now_ms >= used + LINGER_MS)
    }

    fn open(&mut self, content: &[u8]) -> Option<Hello> {
        let mut outer = Reader::new(content);
        let (ratchet, greeting) = self.keys.answer(sized(&mut outer).ok()?)?;
        let mut inner = Reader::new(&greeting);
        Some(Hello {
            ratchet,
            token: Token::decode(&mut inner).ok()?,
            pair_key: inner.array().ok()?,
            has_file_lane: outer.u8() == Ok(1),
        })
    }
}

/// What an invitee has said.
pub(super) struct Hello {
    pub(super) ratchet: Ratchet,
    pub(super) token: Token,
    pub(super) pair_key: [u8; 32],
    pub(super) has_file_lane: bool,
}

/// The invitee's side: sends the hello until it is answered.
#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub(super) slots: WriteSlots,
    #[serde(with = "hex")]
    hello: Vec<u8>,
    pub(super) backoff: Backoff,
    is_stored: bool,
    /// Keeps the newest hello for an inviter who is away.
    #[serde(default)]
    pub(super) pin: Option<Placement>,
    #[serde(skip)]
    in_flight: bool,
}

impl Greeting {
    /// The hello carries our token and `pair_key`, which only the inviter can decrypt.
    pub(super) fn new(
        invitation: &Invitation,
        token: Token,
        pair_key: &[u8; 32],
    ) -> Result<(Self, Conversation), InvitationError> {
        let mut greeting = Vec::new();
        token.encode(&mut greeting);
        greeting.extend(pair_key);
        let (ratchet, message) =
            Ratchet::start(invitation, &greeting).ok_or(InvitationError::Mangled)?;
        let mut hello = Vec::new();
        put_sized(&message, &mut hello);
        let greeting = Self {
            slots: WriteSlots::new(
                KeySchedule::hellos(&invitation.secret()),
                invitation.token,
                0,
            ),
            hello,
            backoff: Backoff::default(),
            is_stored: false,
            pin: None,
            in_flight: false,
        };
        Ok((
            greeting,
            Conversation::as_invitee(ratchet, pair_key, token.place),
        ))
    }

    pub(super) fn inviter(&self) -> MailboxId {
        self.slots.recipient()
    }

    pub(super) fn next_write(&mut self, turn: &mut Turn<'_>) -> Option<Sealed> {
        let is_due = !self.in_flight
            && (!self.is_stored
                || (self.pin.is_none() && turn.rings.can_pin_soon(Lane::Text))
                || self.backoff.fire(turn.clock, FIRST_HELLO_RESEND_ROUNDS));
        if !is_due {
            return None;
        }
        self.is_stored = false;
        self.in_flight = true;
        turn.rings.make_room();
        let content = [&self.hello[..], &[turn.rings.has_file_lane().into()]].concat();
        self.slots.seal(Lane::Text, content, turn)
    }

    /// Returns whether the hello keeps its position.
    pub(super) fn written(&mut self, placement: Option<Placement>, clock: Clock) -> bool {
        self.slots.landed(Lane::Text);
        self.in_flight = false;
        self.is_stored = placement.is_some();
        self.backoff.stored(clock);
        let pin = placement.filter(|placement| placement.is_pinnable(Lane::Text));
        self.pin = pin.or(self.pin);
        pin.is_some()
    }

    pub(super) fn reminder(&self) -> Option<Notification> {
        self.slots.reminder(Lane::Text)
    }
}
