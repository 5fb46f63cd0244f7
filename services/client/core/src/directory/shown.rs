//! What an account shows of the directory. Times are Unix times, in seconds.
//!
//! Names and notes are strangers' text. Escape them before they reach a terminal or a page.

use serde::{Deserialize, Serialize};

use super::Failure;

/// Names a job within its home. Later ones are greater.
pub type JobId = u64;
/// Names a request to be friends within its recipient's home.
pub type RequestId = u64;

/// How an account stands with the directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DirectoryStatus {
    /// As the client last saw it.
    pub availability: Availability,
    /// The name of this device.
    pub name: Option<OwnName>,
    /// How many requests to be friends wait for the user.
    pub requests: u32,
    /// When the directory last started afresh.
    pub founded: Option<u64>,
}

/// Whether the directory answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Availability {
    /// The cluster runs in PIR mode.
    NeedsEnclaves,
    /// The account has not been online yet.
    #[default]
    Unknown,
    /// The cluster has no directory.
    Absent,
    /// It answers.
    Available,
    /// It does not answer. Jobs wait.
    Unavailable,
    /// It has no room for this account. Jobs wait.
    Full,
}

/// The name that this device has claimed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OwnName {
    /// Folded, as others see it.
    pub name: String,
    /// Whether it still has it.
    pub state: NameState,
    /// As in [`Person`].
    pub is_provisional: bool,
    /// When its voucher expires, if it has one that the directory takes.
    pub vouched_until: Option<u32>,
    /// Whether it had a voucher that the directory no longer takes.
    pub is_voucher_refused: bool,
}

/// Whether a device still has its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameState {
    /// It has.
    Held,
    /// The directory may have lost it, and the client is claiming it again.
    Publishing,
    /// Somebody else has it now.
    Lost,
}

/// A command that takes the running client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Job {
    /// Its number.
    pub id: JobId,
    /// What it is for.
    #[serde(flatten)]
    pub kind: JobKind,
    /// How far it has come.
    #[serde(flatten)]
    pub state: JobState,
}

/// What a job is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JobKind {
    /// To take a name.
    Claim {
        /// Folded.
        name: String,
    },
    /// To give the name up.
    Release,
    /// To look for names.
    Search {
        /// How many have an answer.
        done: u32,
        /// How many there are.
        total: u32,
    },
    /// To ask somebody to be friends.
    Request {
        /// Their name in the directory.
        name: String,
        /// What they will be called here.
        local: String,
        /// Who has the name, once that is known.
        person: Option<Person>,
    },
}

/// How far a job has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", content = "failure", rename_all = "snake_case")]
pub enum JobState {
    /// It waits for the client, or for the directory.
    Waiting,
    /// Today's quota is used up. It goes on after midnight, UTC.
    OverQuota,
    /// It has succeeded.
    Done,
    /// It has not, and is not tried again.
    Failed(Failure),
}

/// One name of a search, with its answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lookup {
    /// Folded, if it is a name.
    pub name: String,
    /// As it was given.
    pub asked: String,
    /// What the address book calls this person.
    pub label: Option<String>,
    /// The answer.
    pub outcome: Outcome,
}

/// What the directory has under a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", content = "detail", rename_all = "snake_case")]
pub enum Outcome {
    /// Somebody has exactly this name.
    Found(Person),
    /// Nobody has.
    NotFound,
    /// Nobody has, and somebody has this one, which looks like it.
    LookAlike(String),
    /// It is taken, and its record is not valid or is from a newer version.
    Unreadable,
    /// It cannot be a name, for this reason.
    NotAName(String),
}

/// The owner of a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Person {
    /// Folded.
    pub name: String,
    /// The label of the trusted issuer that vouches for it.
    pub vouched_by: Option<String>,
    /// Whether an earlier owner could still win it back. That alone is no cause for alarm: it holds
    /// for every name without a voucher in a directory's first 30 days.
    pub is_provisional: bool,
    /// Causes to doubt that it is the person whom the user means.
    pub warnings: Vec<Warning>,
}

/// A cause to doubt who has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each text says what its variant means")]
pub enum Warning {
    #[strum(
        to_string = "when you last found this name, or one that looks like it, it had another owner"
    )]
    NewOwner,
    #[strum(to_string = "the directory shows an older record of this name than it did before")]
    OlderRecord,
    #[strum(
        to_string = "the directory has had to start afresh, and nothing shows that this person had the name before"
    )]
    ClaimedAfterLoss,
}

/// What it takes to ask somebody to be friends.
#[derive(Clone, Debug, Default)]
pub struct NewRequest {
    /// Their name in the directory.
    pub name: String,
    /// What to call them here, if not that.
    pub local: Option<String>,
    /// For them to read. It becomes one line.
    pub note: String,
    /// Whether to go on in spite of [`Warning::NewOwner`]. It counts only for the owner whom the
    /// latest lookup or failed request has shown.
    pub takes_new_owner: bool,
}

/// Somebody's request to be friends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FriendRequest {
    /// Its number.
    pub id: RequestId,
    /// Its sender, if the directory has confirmed their name.
    pub sender: Option<Person>,
    /// A name that the sender gives, and that the directory does not confirm.
    pub unconfirmed_name: Option<String>,
    /// One line.
    pub note: String,
    /// When it was collected.
    pub received: u32,
}

/// A request of the user's that has had no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SentRequest {
    /// Its recipient's name in the directory.
    pub name: String,
    /// What its invitation is called here.
    pub local: String,
    /// When it was made.
    pub since: u32,
    /// Where it is.
    pub state: SentState,
}

/// Where a request of the user's is. Whether it has been read never shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SentState {
    /// It is not in the directory yet, or has to be left there again.
    Sending,
    /// It is in the directory.
    Waiting,
    /// No longer. A recipient who has collected it can still accept.
    Expired,
}

/// An organisation whose vouchers the user believes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KnownIssuer {
    /// What the user calls it.
    pub label: String,
    /// Its public key, as it publishes it.
    pub key: String,
    /// It is believed only for e-mail addresses at this domain, or else for any name.
    pub domain: Option<String>,
}

/// Something that no job has asked for, and that the user may want to know. It has been saved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum News {
    /// Somebody asks to be friends.
    Request(RequestId),
    /// Somebody else has this name of the user's now.
    NameLost(String),
    /// The directory no longer takes the voucher for this name. The client claims it without.
    VoucherRefused(String),
    /// The directory has started afresh. The client publishes the name and its requests again.
    Restarted,
}
