//! Passing the state to another copy, inside an attested channel.
//!
//! A header is followed by one message for each account, in ascending order. Each has the same size,
//! and holds all that the account could have. No key, leaf or page travels: the target loads its own map.

use std::collections::{BTreeMap, btree_map};
use std::ops::Bound;

use pingpong_directory_protocol::wire::{LETTER_SLOTS, VERSION};
use pingpong_oblivious::{Flag, Word, clear_if, conceal, copy_if};
use rand::CryptoRng;

use super::entries::{VALUE_WORDS, is_held_by};
use super::{Account, AccountId, Directory, DirectoryError, Policy, Public, Sizes, seal_later};
use crate::{Key, Loader, Map, Volume};

/// After an account's id and day: its secrets, whether it holds its name, the name's entry, and its letters'.
const ACCOUNT_WORDS: usize = Account::SECRET_WORDS + 1 + (1 + LETTER_SLOTS) * VALUE_WORDS;

/// A bulk load takes the same time however few accounts there are. Below this part of the capacity it
/// is quicker to insert their entries one by one.
const BULK_LOAD_SHARE: u32 = 8;

/// The messages of a transfer. The source serves nothing until this is dropped, so they show one moment.
pub struct Export<'a, V> {
    header: Option<Vec<u8>>,
    accounts: btree_map::Range<'a, AccountId, Account>,
    map: &'a mut Map<V>,
}

impl<V: Volume> Directory<V> {
    /// The whole state, as messages that must leave only encrypted. The first is for [`Import::new`].
    ///
    /// Leaks: the accounts, and not what they have.
    pub fn export(&mut self) -> Export<'_, V> {
        let Public {
            policy,
            founded,
            now,
            operations,
        } = &self.public;
        let mut header = vec![VERSION];
        header.extend(operations.to_le_bytes());
        let numbers = [self.accounts.len() as u32, *founded, *now];
        header.extend(numbers.map(u32::to_le_bytes).as_flattened());
        header.extend(policy.encode());
        Export {
            header: Some(header),
            accounts: self.accounts.range::<AccountId, _>(..),
            map: &mut self.map,
        }
    }

    /// The rest of an export that has got as far as the account `id`. The directory must not
    /// have changed since.
    pub fn export_after(&mut self, id: AccountId) -> Export<'_, V> {
        Export {
            header: None,
            accounts: self.accounts.range((Bound::Excluded(id), Bound::Unbounded)),
            map: &mut self.map,
        }
    }
}

impl<V: Volume> Export<'_, V> {
    /// The account of a message that an export has given, for [`Directory::export_after`].
    pub fn account_of(message: &[u8]) -> Option<AccountId> {
        message.first_chunk().copied()
    }

    fn message(&mut self, id: AccountId, account: &Account) -> Result<Vec<u8>, DirectoryError> {
        let mut words = account.secrets();
        let mut entry = [Word::ZERO; VALUE_WORDS];
        let holds_name =
            self.map.find(Key::new(account.name), &mut entry)? & is_held_by(&entry, id);
        clear_if(!holds_name, &mut entry);
        words.push(holds_name.to_word());
        words.extend(entry);
        for place in account.letters {
            self.map.find(place.key(), &mut entry)?;
            words.extend(entry);
        }
        let mut message = [&id[..], &account.day.to_le_bytes()].concat();
        seal_later(&words, &mut message);
        Ok(message)
    }
}

impl<V: Volume> Iterator for Export<'_, V> {
    type Item = Result<Vec<u8>, DirectoryError>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(header) = self.header.take() {
            return Some(Ok(header));
        }
        let (id, account) = self.accounts.next()?;
        Some(self.message(*id, account))
    }
}

/// A copy that is receiving its state.
pub struct Import<V> {
    sizes: Sizes,
    public: Public,
    accounts: BTreeMap<AccountId, Account>,
    missing: u32,
    target: Target<V>,
}

enum Target<V> {
    Loader(Box<Loader<V>>),
    Map(Box<Map<V>>),
}

impl<V: Volume> Import<V> {
    /// Starts from the first message of an [`Export`].
    pub fn new(
        sizes: Sizes,
        header: &[u8],
        volume: V,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, DirectoryError> {
        let (public, missing) = match header.split_first() {
            Some((&VERSION, rest)) => read_header(rest).ok_or(DirectoryError::BadTransfer)?,
            Some((&other, _)) => return Err(DirectoryError::Version(other)),
            None => return Err(DirectoryError::BadTransfer),
        };
        if missing > sizes.accounts {
            return Err(DirectoryError::Full(sizes.accounts));
        }
        Ok(Self {
            sizes,
            public,
            accounts: BTreeMap::new(),
            missing,
            target: match missing < sizes.accounts / BULK_LOAD_SHARE {
                true => Target::Map(Box::new(Map::new(sizes.map(), volume, rng)?)),
                false => Target::Loader(Box::new(Loader::new(sizes.map(), volume, rng)?)),
            },
        })
    }

    /// The messages that are still to come.
    pub fn missing(&self) -> u32 {
        self.missing
    }

    /// Takes the next message.
    ///
    /// Leaks: the account, and not what it has.
    pub fn push(&mut self, message: &[u8]) -> Result<(), DirectoryError> {
        let (id, day, words) = read_account(message).ok_or(DirectoryError::BadTransfer)?;
        let is_next = self
            .accounts
            .last_key_value()
            .is_none_or(|(last, _)| *last < id);
        if self.missing == 0 || !is_next {
            return Err(DirectoryError::BadTransfer);
        }
        let (secrets, rest) = words.split_at(Account::SECRET_WORDS);
        let account = Account::from_secrets(day, secrets);
        let name: (Key, Flag) = (Key::new(account.name), rest[0].bit(0));
        let letters = account
            .letters
            .map(|place| (place.key(), place.is_somewhere()));
        let entries = rest[1..].chunks_exact(VALUE_WORDS);
        for ((key, is_present), entry) in [name].into_iter().chain(letters).zip(entries) {
            match &mut self.target {
                Target::Loader(loader) => loader.push(key, is_present, entry)?,
                Target::Map(map) => {
                    map.update(key, |exists, value| {
                        copy_if(is_present, value, entry);
                        exists | is_present
                    })?;
                }
            }
        }
        self.accounts.insert(id, account);
        self.missing -= 1;
        Ok(())
    }

    /// The copy, as level with the source as that was when it exported.
    pub fn finish(self) -> Result<Directory<V>, DirectoryError> {
        if self.missing > 0 {
            return Err(DirectoryError::BadTransfer);
        }
        Ok(Directory {
            sizes: self.sizes,
            public: self.public,
            accounts: self.accounts,
            map: match self.target {
                Target::Loader(loader) => loader.finish()?,
                Target::Map(map) => *map,
            },
        })
    }
}

fn read_header(bytes: &[u8]) -> Option<(Public, u32)> {
    let (operations, rest) = bytes.split_first_chunk()?;
    let (numbers, policy) = rest.split_first_chunk::<12>()?;
    let [accounts, founded, now] =
        std::array::from_fn(|i| u32::from_le_bytes(numbers.as_chunks().0[i]));
    let (operations, policy) = (
        u64::from_le_bytes(*operations),
        Policy::decode(policy).ok()?,
    );
    if founded > now || operations > i64::MAX as u64 {
        return None;
    }
    Some((
        Public {
            policy,
            founded,
            now,
            operations,
        },
        accounts,
    ))
}

fn read_account(message: &[u8]) -> Option<(AccountId, u32, Vec<Word>)> {
    let (id, rest) = message.split_first_chunk()?;
    let (day, secrets) = rest.split_first_chunk()?;
    (secrets.len() == 8 * ACCOUNT_WORDS).then(|| (*id, u32::from_le_bytes(*day), conceal(secrets)))
}
