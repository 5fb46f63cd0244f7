//! What a journalist keeps in the home. The number in each kind's name is its format's version.

use pingpong_client::{Home, Records};
use pingpong_drop_core::{Card, DAY, Pass, Secret, Servers, fragments::Assembly};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, inbox::Thread, receipts::Receipts};

/// Documents, by the id of their tip.
pub(crate) const FILES: &str = "drop-file/1";
/// Unsent replies as UTF-8, by the name of their thread.
pub(crate) const DRAFTS: &str = "drop-draft/1";

pub(crate) trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
}

/// The one record of its kind, under the empty key.
#[derive(Serialize, Deserialize)]
pub(crate) struct Journalist {
    pub(crate) secret: Secret,
    pub(crate) last_id: u64,
    /// For how many seconds a silent thread is kept.
    pub(crate) keep: Option<u64>,
}

/// By [`box_key`].
#[derive(Serialize, Deserialize)]
pub(crate) struct DropBox {
    pub(crate) servers: Servers,
    pub(crate) cards: Vec<Card>,
    /// Oldest first, each with its expiry.
    pub(crate) tip_keys: Vec<(Secret, u64)>,
    /// Every earlier one has been collected.
    pub(crate) next_epoch: u64,
    pub(crate) collected: Option<u64>,
    pub(crate) jammed_until: u64,
    pub(crate) pass: Option<Pass>,
    /// The mailboxes that were not empty, in all epochs so far.
    pub(crate) occupied: u64,
    pub(crate) receipts: Receipts,
}

/// A tip of which some fragments have come, by its id. It stays for a while when whole, to stop the spares.
#[derive(Serialize, Deserialize)]
pub(crate) struct Partial {
    pub(crate) drop_box: String,
    /// The start of the last epoch that had a fragment.
    pub(crate) touched: u64,
    /// [`DropBox::occupied`] before the epoch of its first fragment.
    pub(crate) born: u64,
    /// `None` once it is whole.
    pub(crate) assembly: Option<Assembly>,
}

impl Record for Journalist {
    const KIND: &str = "drop-journalist/1";
}

impl Record for DropBox {
    const KIND: &str = "drop-box/1";
}

impl Record for Partial {
    const KIND: &str = "drop-partial/1";
}

impl Record for Thread {
    const KIND: &str = "drop-thread/1";
}

pub(crate) fn box_key(servers: &Servers) -> String {
    hex::encode(servers.id())
}

/// A home, or a transaction on one.
pub(crate) trait Load {
    fn bytes(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, Error>;
    fn rows(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, Error>;

    fn load<T: Record>(&self, key: &str) -> Result<Option<T>, Error> {
        self.bytes(T::KIND, key)?.as_deref().map(decode).transpose()
    }

    fn load_all<T: Record>(&self) -> Result<Vec<(String, T)>, Error> {
        let rows = self.rows(T::KIND)?.into_iter();
        rows.map(|(key, bytes)| Ok((key, decode(&bytes)?)))
            .collect()
    }
}

impl Load for Home {
    fn bytes(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.record(kind, key)?)
    }

    fn rows(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
        Ok(self.records(kind)?)
    }
}

impl Load for Records<'_> {
    fn bytes(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.get(kind, key)?)
    }

    fn rows(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
        Ok(self.all(kind)?)
    }
}

pub(crate) fn save<T: Record>(records: &mut Records, key: &str, value: &T) -> Result<(), Error> {
    let bytes = postcard::to_allocvec(value).expect("every record can be encoded");
    Ok(records.put(T::KIND, key, &bytes)?)
}

fn decode<T: Record>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).or(Err(Error::Damaged))
}

impl Journalist {
    pub(crate) const DEFAULT_KEEP: u64 = 90 * DAY;

    /// Makes the key if there is none.
    pub(crate) fn get(records: &mut Records) -> Result<Self, Error> {
        if let Some(journalist) = records.load("")? {
            return Ok(journalist);
        }
        let journalist = Self {
            secret: Secret::random(&mut rand::rng()),
            last_id: 0,
            keep: Some(Self::DEFAULT_KEEP),
        };
        save(records, "", &journalist).map(|()| journalist)
    }

    /// For a tip or a reply.
    pub(crate) fn next_id(records: &mut Records) -> Result<u64, Error> {
        let mut journalist = Self::get(records)?;
        journalist.last_id += 1;
        save(records, "", &journalist).map(|()| journalist.last_id)
    }
}
