//! The keys that make an account.

use pingpong_channel::account_public_key;
use pingpong_protocol::{MailboxId, MailboxKey, Place, Token};

#[derive(Clone)]
pub(crate) struct Account {
    /// Proven in every handshake.
    pub(crate) secret: [u8; 32],
    pub(crate) mailbox: MailboxId,
    pub(crate) mailbox_key: MailboxKey,
}

impl Account {
    pub(crate) fn new(secret: [u8; 32], mailbox_key: [u8; 32]) -> Self {
        Self {
            secret,
            mailbox: MailboxId::of_account(&account_public_key(&secret)),
            mailbox_key: MailboxKey(mailbox_key),
        }
    }

    pub(super) fn token(&self, place: Place) -> Token {
        self.mailbox_key.token(self.mailbox, place)
    }
}
