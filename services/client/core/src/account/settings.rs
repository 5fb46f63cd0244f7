//! The account's keys and settings, and the status that a running client leaves for others.

use pingpong_protocol::MailboxKey;
use rand::RngExt;

use super::{Transaction, View};
use crate::{
    keys::{AccountSecret, TokenIssuer},
    records::DeviceState,
    status::Status,
    storage::{
        AccountRow, All, LinkRow, Links, OURSELVES, PersonRow, PlaceRow, StatusRow, StoreError,
    },
};

impl View<'_> {
    /// The key that the account proves in a handshake.
    pub fn account_secret(&self) -> Result<AccountSecret, StoreError> {
        Ok(self.account()?.secret)
    }

    /// What every session shows to a cluster that is not open to all.
    pub fn sign_up_token(&self) -> Result<Option<String>, StoreError> {
        Ok(self.account()?.sign_up_token)
    }

    /// Whether the account uses the file lane where the cluster has one.
    pub fn wants_file_lane(&self) -> Result<bool, StoreError> {
        Ok(self.account()?.wants_file_lane)
    }

    /// What a client has saved last. That client may have ended since.
    pub fn saved_status(&self) -> Result<Status, StoreError> {
        // Only a note: one that another version left is not worth failing for.
        let parse = |row: StatusRow| serde_json::from_str(&row.record).ok();
        Ok(self.get(())?.and_then(parse).unwrap_or_default())
    }

    pub(super) fn token_issuer(&self) -> Result<TokenIssuer, StoreError> {
        let account = self.account()?;
        Ok(TokenIssuer::new(&account.secret, account.mailbox_key))
    }
}

impl Transaction<'_> {
    /// Makes an account in a store that has none.
    pub fn create_account(&mut self) {
        let [secret, mailbox_key]: [[u8; 32]; 2] = self.rng.random();
        self.put(AccountRow {
            secret: secret.into(),
            mailbox_key: MailboxKey(mailbox_key),
            counter: 0,
            revision: 0,
            generation: 0,
            sign_up_token: None,
            wants_file_lane: true,
            amendments: 0,
            unerased: None,
            identity: None,
            device_state: DeviceState::Linked,
        });
    }

    /// Becomes a new account with the same names and history. Every friendship ends.
    pub fn replace_keys(&mut self) -> Result<(), StoreError> {
        // First, so that nothing is queued for them.
        for link in self.all::<LinkRow>(Links::Of(OURSELVES))? {
            self.drop_link(&link)?;
        }
        for friend in self.friends()? {
            self.end_friendship(friend)?;
        }
        self.delete::<PersonRow>(OURSELVES);
        self.become_new_device()
    }

    /// Keeps the person's identity, and nothing of the mailbox. No link may be left.
    pub(super) fn become_new_device(&mut self) -> Result<(), StoreError> {
        let identity = self.identity_secret()?;
        let [secret, mailbox_key]: [[u8; 32]; 2] = self.rng.random();
        self.update((), |account: &mut AccountRow| {
            account.secret = secret.into();
            account.mailbox_key = MailboxKey(mailbox_key);
            account.counter = 0;
            (account.identity, account.device_state) = (Some(identity), DeviceState::Linked);
        })?;
        self.forget_runs();
        self.delete_all::<PlaceRow>(All);
        self.delete::<StatusRow>(());
        Ok(())
    }

    /// Sets or clears the sign-up token. A running client shows it from its next attempt on.
    pub fn set_sign_up_token(&mut self, token: Option<String>) -> Result<(), StoreError> {
        self.update((), |it: &mut AccountRow| it.sign_up_token = token)?;
        self.raise_revision()
    }

    /// Gives up the file lane for good, from the next session on.
    pub fn disable_file_lane(&mut self) -> Result<(), StoreError> {
        self.update((), |it: &mut AccountRow| it.wants_file_lane = false)?;
        self.raise_revision()
    }

    /// Replaces what [`View::saved_status`] gives.
    pub fn set_status(&mut self, status: &Status) -> Result<(), StoreError> {
        let record = serde_json::to_string(status)?;
        self.put(StatusRow { record });
        Ok(())
    }
}
