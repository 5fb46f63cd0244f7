//! The rows that the directory's rules keep, as JSON. The number in each kind is its format's version.

use pingpong_directory_protocol::Identity;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::{
    Availability, DirectoryState, Failure, JobId, NameState, Outcome, Person, RequestId,
    sweep::Sweep,
};
use crate::{records::ContactId, storage::StoreError};

/// Values by kind and key, within one transaction.
pub trait RecordStore {
    /// One value.
    fn get(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// All of one kind, by key.
    fn all(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError>;

    /// Sets a value, or with `None` deletes it.
    fn set(&self, kind: &str, key: &str, value: Option<&[u8]>) -> Result<(), StoreError>;
}

pub(super) trait Row: Serialize + DeserializeOwned {
    const KIND: &str;

    fn key(&self) -> String;
}

/// The key of the row with this id. Keys sort as ids do.
pub(super) fn numbered(id: u64) -> String {
    format!("{id:012}")
}

pub(super) fn lookup_key(job: JobId, index: u32) -> String {
    format!("{job:012}/{index:05}")
}

/// The secret with which this device holds a name and signs letters.
#[derive(Serialize, Deserialize, ZeroizeOnDrop)]
pub(super) struct Seed(#[serde(with = "hex")] pub(super) [u8; 32]);

/// All that there is only one of.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) availability: Availability,
    pub(super) founded: Option<u64>,
    /// Whether `founded` has ever changed.
    pub(super) has_restarted: bool,
    pub(super) last_job: JobId,
    pub(super) last_request: RequestId,
    /// That of the record which a claim publishes.
    pub(super) number: u64,
    pub(super) own: Option<Own>,
    /// The name that was given up last, and whether a restart may have brought it back.
    pub(super) released: Option<(String, bool)>,
    pub(super) cursor: [u64; 3],
    pub(super) sweep: Sweep,
    /// When each quota was last found used up.
    pub(super) lookups_refused: Option<u32>,
    pub(super) claims_refused: Option<u32>,
    pub(super) letters_refused: Option<u32>,
    /// A day, and the lookups that strangers' letters have cost in it.
    pub(super) checks: (u32, u32),
}

impl Summary {
    pub(super) fn forget_refusals(&mut self) {
        (
            self.lookups_refused,
            self.claims_refused,
            self.letters_refused,
        ) = (None, None, None);
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Own {
    pub(super) name: String,
    pub(super) state: NameState,
    pub(super) published: u32,
    pub(super) is_provisional: bool,
    pub(super) receipt: Option<Receipt>,
    pub(super) voucher: Option<String>,
    /// When the directory last refused the voucher, unless it has taken it since.
    pub(super) voucher_refused: Option<u32>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Receipt(#[serde(with = "hex")] pub(super) [u8; 32]);

#[derive(Serialize, Deserialize)]
pub(super) struct JobRow {
    pub(super) id: JobId,
    pub(super) task: Task,
    pub(super) ended: Option<u32>,
    pub(super) failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Claim {
        name: String,
        voucher: Option<String>,
    },
    Release,
    Search {
        done: u32,
        total: u32,
    },
    Request(RequestTask),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RequestTask {
    pub(super) name: String,
    pub(super) local: String,
    pub(super) note: String,
    pub(super) takes_new_owner: bool,
    /// Once there is one, the rest is up to the [`Outgoing`] with the job's id.
    pub(super) person: Option<Person>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LookupRow {
    pub(super) job: JobId,
    pub(super) index: u32,
    pub(super) name: String,
    pub(super) asked: String,
    pub(super) label: Option<String>,
    pub(super) outcome: Option<Outcome>,
}

/// A letter of the user's.
#[derive(Serialize, Deserialize)]
pub(super) struct Outgoing {
    pub(super) id: JobId,
    pub(super) name: String,
    pub(super) contact: ContactId,
    /// The fingerprint of the invitation in it.
    #[serde(with = "hex")]
    pub(super) invitation: [u8; 32],
    pub(super) since: u32,
    pub(super) slot: usize,
    /// The whole request that leaves it. It is sealed to one owner, so no later one can get it.
    #[serde(with = "hex")]
    pub(super) request: Vec<u8>,
    pub(super) stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// It is to be left now.
    New,
    /// It is to be left in the next sweep.
    Deferred,
    /// Its job has failed, and its slot is to be emptied.
    Abandoned,
    Left,
    /// It has no slot any more.
    Withdrawn,
}

/// A stranger's letter.
#[derive(Serialize, Deserialize)]
pub(super) struct Incoming {
    pub(super) id: RequestId,
    #[serde(with = "hex")]
    pub(super) sender: [u8; 32],
    pub(super) from: Option<(String, Check)>,
    pub(super) note: String,
    #[serde(with = "hex")]
    pub(super) invitation: Vec<u8>,
    pub(super) received: u32,
}

/// Whether the sender of a letter has the name that it gives.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Check {
    Due,
    Failed,
    /// With the reply that showed it, so that vouchers and pins are judged as they stand later.
    Passed(#[serde(with = "hex")] Vec<u8>),
}

/// The letter for which its sender was blocked.
#[derive(Serialize, Deserialize)]
pub(super) struct Blocked(pub(super) Incoming);

/// A letter that has been collected once.
#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) digest: String,
    pub(super) id: RequestId,
}

/// Who had a name when it was first found.
#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    /// A keyed hash of the name, so that the pins are no list of whom the user has looked for.
    pub(super) tag: String,
    #[serde(with = "hex")]
    pub(super) signing_key: [u8; 32],
    #[serde(with = "hex")]
    pub(super) commitment: [u8; 16],
    pub(super) number: u64,
    pub(super) founded: Option<u64>,
    /// The signing key, in hex, of the other owner whom the user was shown last.
    pub(super) challenger: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct IssuerRow {
    pub(super) label: String,
    #[serde(with = "hex")]
    pub(super) key: [u8; 32],
    pub(super) domain: Option<String>,
}

macro_rules! rows {
    ($($row:ty, $kind:literal, $key:expr;)*) => {$(
        impl Row for $row {
            const KIND: &str = $kind;

            fn key(&self) -> String {
                let key: fn(&Self) -> String = $key;
                key(self)
            }
        }
    )*};
}

rows! {
    Seed, "directory-seed/1", |_| String::new();
    Summary, "directory/1", |_| String::new();
    JobRow, "directory-job/1", |it| numbered(it.id);
    LookupRow, "directory-lookup/1", |it| lookup_key(it.job, it.index);
    Outgoing, "directory-outgoing/1", |it| numbered(it.id);
    Incoming, "directory-incoming/1", |it| numbered(it.id);
    Blocked, "directory-blocked/1", |it| hex::encode(it.0.sender);
    Seen, "directory-seen/1", |it| it.digest.clone();
    Pin, "directory-pin/1", |it| it.tag.clone();
    IssuerRow, "directory-issuer/1", |it| {
        format!("{}/{}", hex::encode(it.key), it.domain.as_deref().unwrap_or_default())
    };
}

impl DirectoryState<'_> {
    pub(super) fn get<R: Row>(&self, key: &str) -> Result<Option<R>, StoreError> {
        self.records.get(R::KIND, key)?.map(decode).transpose()
    }

    pub(super) fn all<R: Row>(&self) -> Result<Vec<R>, StoreError> {
        let rows = self.records.all(R::KIND)?.into_iter();
        rows.map(|(_, value)| decode(value)).collect()
    }

    /// Writes only what differs, so that an answer without news leaves the disk alone.
    pub(super) fn put<R: Row>(&self, row: &R) -> Result<(), StoreError> {
        let (key, value) = (row.key(), Zeroizing::new(serde_json::to_vec(row)?));
        match self.records.get(R::KIND, &key)?.as_ref() == Some(&*value) {
            true => Ok(()),
            false => self.records.set(R::KIND, &key, Some(&value)),
        }
    }

    pub(super) fn delete<R: Row>(&self, row: &R) -> Result<(), StoreError> {
        self.records.set(R::KIND, &row.key(), None)
    }

    pub(super) fn summary(&self) -> Result<Summary, StoreError> {
        Ok(self.get("")?.unwrap_or_default())
    }

    /// There is one from the first job on.
    pub(super) fn identity(&self) -> Result<Identity, StoreError> {
        let seed = self.get::<Seed>("")?.ok_or(StoreError::Missing)?;
        Ok(Identity::from_seed(seed.0))
    }
}

fn decode<R: Row>(value: Vec<u8>) -> Result<R, StoreError> {
    Ok(serde_json::from_slice(&Zeroizing::new(value))?)
}
