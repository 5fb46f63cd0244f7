//! What the parties say to each other, in postcard's encoding, and how long a frame may be.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Fault, Refusal,
    blame::{Accusation, Answer, Chunk, Evidence, Head, Opening, Verdict},
    charter::Charter,
    expulsion::Expulsion,
    group::{Digest, digest},
    identity::Signed,
    schedule::{Offer, Schedule, Step},
    slot::{Grant, Post},
};

/// The version of these frames, on which a channel's handshake agrees.
pub const VERSION: u16 = 1;
/// The longest frame from the relay: a full schedule, or the heads of a full crowd.
pub const MAX_FROM_RELAY_BYTES: usize = 2 << 20;
/// The longest frame to the relay: a guard's step for a full roster.
pub const MAX_TO_RELAY_BYTES: usize = 128 << 10;

/// `number` always names a shuffle, and the one epoch that may come of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToMember {
    Welcome {
        roster: String,
    },
    Refused(Refusal),
    Invite {
        number: u64,
    },
    Schedule(Box<Schedule>),
    Start(Start),
    Round(Round),
    /// The epoch is over, and the next is not ready.
    Stop,
    Accusation(Accusation),
    /// This member's key did not come out of the shares in these heads.
    Shares(Vec<Signed<Head>>),
    /// This guard's opening and the member's differ.
    Dispute(Signed<Opening>),
    Verdict(Box<Verdict>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) number: u64,
    /// For each of the schedule's members.
    pub(crate) presence: Vec<Presence>,
    /// The history at the end of the last epoch.
    pub(crate) previous: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Presence {
    Absent,
    New,
    /// It was there to the end of the last epoch, and takes part only if it saw the same as the others.
    Continuing,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    /// Milliseconds since a moment at which the relay had every answer to the epoch's first round.
    pub(crate) stamp: u32,
    pub(crate) grants: Vec<Grant>,
    /// Slots whose cells have come damaged.
    pub(crate) lost: Vec<u16>,
    pub(crate) posts: Vec<Post>,
    pub(crate) parcels: Vec<Parcel>,
}

/// A segment that only one slot's owner can read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) slot: u16,
    #[serde(with = "serde_bytes")]
    pub(crate) sealed: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToGuard {
    Welcome {
        roster: String,
    },
    Shuffle {
        number: u64,
        offers: Vec<Signed<Offer>>,
        steps: Vec<Signed<Step>>,
    },
    Start {
        number: u64,
        charter: Charter,
    },
    /// Asks for the next chunk of pads.
    More {
        number: u64,
    },
    End {
        number: u64,
    },
    /// Every member has opened one bit.
    Open {
        number: u64,
        openings: Vec<Signed<Opening>>,
    },
    Dispute {
        number: u64,
        opening: Signed<Opening>,
    },
    /// To be given back at the start of every later call.
    Expelled(Signed<Expulsion>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ToRelay {
    Offer {
        number: u64,
        offer: Signed<Offer>,
    },
    Step {
        number: u64,
        step: Box<Signed<Step>>,
    },
    Ready {
        number: u64,
    },
    Answer(Answer),
    Chunk(Signed<Chunk>),
    Opening(Signed<Opening>),
    Evidence(Box<Evidence>),
    Expelled(Signed<Expulsion>),
}

impl Start {
    /// The history before an epoch's first round.
    pub(crate) fn history(&self, epoch: &Digest) -> Digest {
        digest("pingpong relay v1 history", &(epoch, self))
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every length is known")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(Fault::Malformed),
    }
}
