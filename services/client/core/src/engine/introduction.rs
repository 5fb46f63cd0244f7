//! From an invitation to a conversation.
//!
//! The link's token is for a place of its own, which takes only hellos. The friend gets another
//! place in the answer, so a link that has leaked gives no hold on the friendship.

use pingpong_protocol::{Lane, MailboxId, Notification, Place, Reader, Token};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{
    Change, Clock, Context, HelloSecret, PairKey, Placement, TokenIssuer,
    backoff::Backoff,
    cell::{Cell, put_sized, sized},
    conversation::Conversation,
    key_schedule::KeySchedule,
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
pub(super) struct PendingInvitation {
    pub(super) reading: ReadSlots,
    keys: InvitationKeys,
    /// For whoever comes first.
    pub(super) friend_token: Token,
    used_ms: Option<u64>,
    refusals: u8,
    #[serde(skip)]
    refusal: Option<Box<Sealed>>,
}

impl PendingInvitation {
    pub(super) fn new(
        issuer: &TokenIssuer,
        cluster: &str,
        places: [Place; 2],
    ) -> (Self, Invitation) {
        let [hellos, friend] = places;
        let (keys, identity_key, prekey) = InvitationKeys::generate(&issuer.hello_keys.identity);
        let invitation = Invitation::new(cluster, issuer.token(hellos), identity_key, prekey);
        let pending = Self {
            reading: ReadSlots::new(KeySchedule::hellos(&invitation.secret()), hellos),
            keys,
            friend_token: issuer.token(friend),
            used_ms: None,
            refusals: 0,
            refusal: None,
        };
        (pending, invitation)
    }

    pub(super) fn invitation(&self, issuer: &TokenIssuer, cluster: &str) -> Option<Invitation> {
        let (identity_key, prekey) = self.keys.public()?;
        let token = issuer.token(self.reading.place);
        Some(Invitation::new(cluster, token, identity_key, prekey))
    }

    /// The first valid hello starts `conversation`. A later one is a resend, or a latecomer's.
    pub(super) fn read(
        &mut self,
        slot: u32,
        cell: &[u8],
        conversation: &mut Option<Conversation>,
        context: &mut Context<'_>,
    ) {
        let content = self.reading.settle(Lane::Text, slot, cell);
        let Some(hello) = content.and_then(|hello| self.open(&hello)) else {
            return;
        };
        match conversation {
            None => {
                *conversation = Conversation::as_inviter(hello, &self.friend_token, context);
                self.used_ms = conversation.is_some().then_some(context.clock.now_ms);
            }
            Some(conversation) if conversation.id() == hello.ratchet.id() => {
                conversation.answer_again(context.clock)
            }
            Some(_) => {
                let keys = KeySchedule::from_inviter(&hello.pair_key);
                // Its slot is the hello's, so that each refusal has a new one with nothing stored.
                let mut slots = WriteSlots::new(keys, hello.token, slot - 1);
                self.refusal = slots
                    .seal(Lane::Text, Cell::Refusal.encode(), context)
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
        let (ratchet, plain) = self.keys.answer(sized(&mut outer).ok()?)?;
        let plain = Zeroizing::new(plain);
        let mut inner = Reader::new(&plain);
        Some(Hello {
            ratchet,
            token: Token::decode(&mut inner).ok()?,
            pair_key: inner.array().ok()?.into(),
            has_file_lane: outer.u8() == Ok(1),
        })
    }
}

/// A standing place. A call's slot comes from a clock, so only the highest is read.
#[derive(Serialize, Deserialize)]
pub(super) struct Listener {
    pub(super) reading: ReadSlots,
}

impl Listener {
    pub(super) fn new(secret: &[u8; 32], place: Place) -> Self {
        let reading = ReadSlots::new(KeySchedule::calls(secret), place);
        Self { reading }
    }

    pub(super) fn read(&mut self, slot: u32, cell: &[u8], context: &mut Context<'_>) {
        if let Some(content) = self.reading.settle(Lane::Text, slot, cell)
            && let Ok(call) = sized(&mut Reader::new(&content))
        {
            context.record(Change::Called(call.into()));
        }
    }
}

/// What an invitee has said.
pub(super) struct Hello {
    pub(super) ratchet: Ratchet,
    pub(super) token: Token,
    pub(super) pair_key: PairKey,
    pub(super) has_file_lane: bool,
}

/// The invitee's side: sends the hello until it is answered.
#[derive(Serialize, Deserialize)]
pub(super) struct OutgoingHandshake {
    pub(super) slots: WriteSlots,
    #[serde(with = "hex")]
    hello: Vec<u8>,
    /// A call has none, since its token is in no link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) secret: Option<HelloSecret>,
    pub(super) backoff: Backoff,
    is_stored: bool,
    /// Keeps the newest hello for an inviter who is away.
    #[serde(default)]
    pub(super) pin: Option<Placement>,
    #[serde(skip)]
    in_flight: bool,
}

impl OutgoingHandshake {
    /// The hello carries a token for `place`, and `pair_key`, which only the inviter can decrypt.
    pub(super) fn new(
        invitation: &Invitation,
        issuer: &TokenIssuer,
        place: Place,
        pair_key: &PairKey,
    ) -> Result<(Self, Conversation), InvitationError> {
        let secret = issuer.hello_keys.with_inviter(&invitation.identity_key);
        let mut plain = Zeroizing::new(Vec::new());
        issuer.token(place).encode(&mut plain);
        plain.extend(pair_key.expose());
        let (ratchet, message) =
            Ratchet::start(invitation, &plain).ok_or(InvitationError::Mangled)?;
        let mut hello = Vec::new();
        put_sized(&message, &mut hello);
        let handshake = Self {
            slots: WriteSlots::new(
                KeySchedule::hellos(&invitation.secret()),
                invitation.token,
                0,
            ),
            hello,
            secret: Some(secret.ok_or(InvitationError::Mangled)?),
            backoff: Backoff::default(),
            is_stored: false,
            pin: None,
            in_flight: false,
        };
        Ok((
            handshake,
            Conversation::as_invitee(ratchet, pair_key, place),
        ))
    }

    /// A call is written, kept and repeated as a hello is. Its first slot follows `used`.
    pub(super) fn call(secret: &[u8; 32], token: Token, used: u32, call: &[u8]) -> Self {
        let mut hello = Vec::new();
        put_sized(call, &mut hello);
        Self {
            slots: WriteSlots::new(KeySchedule::calls(secret), token, used),
            hello,
            secret: None,
            backoff: Backoff::default(),
            is_stored: false,
            pin: None,
            in_flight: false,
        }
    }

    pub(super) fn inviter(&self) -> MailboxId {
        self.slots.recipient()
    }

    pub(super) fn next_write(&mut self, context: &mut Context<'_>) -> Option<Sealed> {
        let is_due = !self.in_flight
            && (!self.is_stored
                || (self.pin.is_none() && context.rings.can_pin_soon(Lane::Text))
                || self.backoff.fire(context.clock, FIRST_HELLO_RESEND_ROUNDS));
        if !is_due {
            return None;
        }
        self.is_stored = false;
        self.in_flight = true;
        context.rings.make_room();
        let content = [&self.hello[..], &[context.rings.has_file_lane().into()]].concat();
        self.slots.seal(Lane::Text, content, context)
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

    pub(super) fn renotification(&self) -> Option<Notification> {
        self.slots.renotification(Lane::Text)
    }
}
