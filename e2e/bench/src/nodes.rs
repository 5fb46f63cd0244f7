//! Real nodes as child processes, and the ways to talk to them.

pub(crate) mod connection;
pub(crate) mod link;
pub(crate) mod mesh;
mod metered;
pub(crate) mod process;
pub(crate) mod servers;

use std::time::SystemTime;

use pingpong_channel::account_public_key;
use pingpong_protocol::MailboxId;

/// The secret key of the account with this number.
pub(crate) fn secret(account: u32) -> [u8; 32] {
    // Away from the ends, where X25519 ignores bits.
    let mut secret = [7; 32];
    secret[8..12].copy_from_slice(&account.to_le_bytes());
    secret
}

pub(crate) fn mailbox(account: u32) -> MailboxId {
    MailboxId::of_account(&account_public_key(&secret(account)))
}

pub(crate) fn unix_time() -> anyhow::Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs())
}
