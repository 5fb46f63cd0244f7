//! The directory service, as a state machine on a [`Map`].
//!
//! It is deterministic in all that a client can see. So copies that are given the same calls in the
//! same order stay equal, though each has keys and leaves of its own.

mod account;
mod entries;
mod operation;
mod policy;
mod transfer;

pub use policy::{MAX_ISSUERS, Policy};
pub use transfer::{Export, Import};

use std::collections::BTreeMap;

use pingpong_directory_protocol::wire::{LETTER_SLOTS, REQUEST_BYTES, VERSION, request};
use pingpong_oblivious::{Reveal, Word, conceal_into, reveal_into};
use rand::CryptoRng;

use crate::{Key, Map, MapError, MapSizes, Statistics, Volume};
use account::Account;
use entries::{VALUE_WORDS, is_held_by};
use operation::Operation;

/// A clock that goes back by less is ignored. One that goes back further corrects a jump ahead, which
/// would otherwise stop the quotas and end the vouchers until that time came.
const MAX_SKEW_SECONDS: u32 = 2 * 86_400;

/// Names an account. It is public, and whoever calls the directory has authenticated it.
pub type AccountId = [u8; 16];

/// The sizes of one copy. Copies may differ in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The accounts that there is room for, each with a name and all of its letters.
    pub accounts: u32,
    /// As in [`MapSizes`].
    pub cache_bytes: u64,
}

impl Sizes {
    /// The sizes of the map.
    pub fn map(self) -> MapSizes {
        // An account that changes its name has two for a moment.
        let entries = u64::from(self.accounts) * (1 + LETTER_SLOTS as u64) + 1;
        MapSizes::new(entries, VALUE_WORDS).with_cache(self.cache_bytes)
    }
}

/// Why a call failed. None of these depends on a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum DirectoryError {
    /// The map has stopped, and so has this copy.
    #[error(transparent)]
    Map(#[from] MapError),
    #[error("the directory has room for {0} accounts, and needs more; raise its capacity")]
    Full(u32),
    #[error("the account has not been admitted to the directory")]
    UnknownAccount,
    #[error(
        "the peer speaks version {0} of the directory's protocol, and this node version {VERSION}; upgrade the older one"
    )]
    Version(u8),
    #[error("a request to the directory takes {REQUEST_BYTES} bytes, not {0}")]
    RequestSize(usize),
    #[error("the directory accepts at most {MAX_ISSUERS} issuers of vouchers, not {0}")]
    TooManyIssuers(usize),
    #[error(
        "the state from another copy is malformed, out of order or incomplete; start the transfer again"
    )]
    BadTransfer,
}

/// The state that is public, apart from the list of accounts. Times are seconds since 1970.
#[derive(Clone)]
struct Public {
    policy: Policy,
    /// When the directory started empty.
    founded: u32,
    /// The time that it has been told.
    now: u32,
    /// The requests that it has served. A new inbox takes this as its number.
    operations: u64,
}

/// One copy of the directory.
pub struct Directory<V> {
    sizes: Sizes,
    public: Public,
    accounts: BTreeMap<AccountId, Account>,
    map: Map<V>,
}

impl<V: Volume> Directory<V> {
    /// An empty directory: a cluster's first, or the one after a total loss. `now` is in seconds since 1970.
    pub fn new(
        sizes: Sizes,
        policy: Policy,
        now: u32,
        volume: V,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, DirectoryError> {
        policy.check()?;
        Ok(Self {
            sizes,
            public: Public {
                policy,
                founded: now,
                now,
                operations: 0,
            },
            accounts: BTreeMap::new(),
            map: Map::new(sizes.map(), volume, rng)?,
        })
    }

    /// Changes the keys from the next request on, and the quotas from each account's next day.
    pub fn set_policy(&mut self, policy: Policy) -> Result<(), DirectoryError> {
        policy.check()?;
        self.public.policy = policy;
        Ok(())
    }

    /// Tells clients that something may have been lost, as if the directory had started empty, and
    /// keeps all that it has. They publish again, and their receipts count.
    pub fn refound(&mut self, now: u32) {
        self.public.founded = self.public.now.max(now).saturating_add(1);
        self.public.now = self.public.founded;
    }

    /// When the directory last started empty, or said that it had lost something.
    pub fn founded(&self) -> u32 {
        self.public.founded
    }

    /// The accounts that have made no request in the `days` before `now`.
    pub fn absent_for(&self, days: u32, now: u32) -> impl Iterator<Item = AccountId> {
        let first_day = Account::day_of(now).saturating_sub(days);
        let absent = (self.accounts.iter()).filter(move |(_, account)| account.day < first_day);
        absent.map(|(id, _)| *id)
    }

    /// Reserves all the room that an account can use, unless it has that already.
    pub fn admit(&mut self, id: AccountId) -> Result<(), DirectoryError> {
        if !self.accounts.contains_key(&id) && self.accounts.len() >= self.sizes.accounts as usize {
            return Err(DirectoryError::Full(self.sizes.accounts));
        }
        self.accounts.entry(id).or_default();
        Ok(())
    }

    /// Frees an account's room, and with it any name and letters that it has.
    ///
    /// Leaks: the account, and not what it had.
    pub fn remove(&mut self, id: AccountId) -> Result<(), DirectoryError> {
        let account = self
            .accounts
            .remove(&id)
            .ok_or(DirectoryError::UnknownAccount)?;
        let name = Key::new(account.name);
        self.map
            .update(name, |exists, value| exists & !is_held_by(value, id))?;
        for place in account.letters {
            self.map.delete(place.key())?;
        }
        Ok(())
    }

    /// Serves one request of an account, and returns the reply, which must leave only encrypted.
    /// Whatever the request holds, that takes two updates of the map.
    ///
    /// Leaks: the account, the time, and the request's length and version.
    pub fn serve(
        &mut self,
        id: AccountId,
        now: u32,
        request: &[u8],
    ) -> Result<Vec<u8>, DirectoryError> {
        let words = read_request(request)?;
        let account = self
            .accounts
            .get_mut(&id)
            .ok_or(DirectoryError::UnknownAccount)?;
        if !(now..=now.saturating_add(MAX_SKEW_SECONDS)).contains(&self.public.now) {
            self.public.now = now.max(self.public.founded);
        }
        self.public.operations += 1;

        let mut operation = Operation::new(&self.public, (id, account), &words);
        self.map.update(operation.name(), |exists, value| {
            operation.at_name(exists, value)
        })?;
        self.map.update(operation.second_key(), |exists, value| {
            operation.at_second_key(exists, value)
        })?;

        let mut reply = vec![VERSION];
        seal_later(&operation.into_reply(), &mut reply);
        Ok(reply)
    }

    /// The accounts that have room.
    pub fn accounts(&self) -> impl ExactSizeIterator<Item = AccountId> {
        self.accounts.keys().copied()
    }

    /// The requests served since the directory was founded. Copies that agree on this are level.
    pub fn operations(&self) -> u64 {
        self.public.operations
    }

    /// What this copy has asked of its volume.
    pub fn statistics(&self) -> Statistics {
        self.map.statistics()
    }

    /// The volume, to which the host can do anything at any time.
    pub fn volume(&mut self) -> &mut V {
        self.map.volume()
    }
}

fn read_request(bytes: &[u8]) -> Result<[Word; request::WORDS], DirectoryError> {
    match bytes.split_first() {
        Some((&VERSION, rest)) if bytes.len() == REQUEST_BYTES => {
            let mut words = [Word::ZERO; request::WORDS];
            conceal_into(rest, &mut words);
            Ok(words)
        }
        Some((&VERSION, _)) | None => Err(DirectoryError::RequestSize(bytes.len())),
        Some((&other, _)) => Err(DirectoryError::Version(other)),
    }
}

/// Appends secrets to a message for an attested channel.
fn seal_later(words: &[Word], out: &mut Vec<u8>) {
    reveal_into(words, Reveal::Sealed, out);
}
