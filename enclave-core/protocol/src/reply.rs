//! What an entry says to a client inside their Noise channel: a welcome, then a reply per request.

use crate::{
    Claim, LaneSizes, Lanes, MAX_CATCH_UP_READS, Malformed, PerLane, Reader, apply_digest, kind,
};

/// Among a request's `stored` bits, the one that says that its session still has the account.
pub const OWNER_BIT: u32 = 31;

/// Why an entry ends a session. Each cause is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No room for another session.
    #[error("the cluster is full; retry later")]
    Full = 1,
    /// Some shard cannot be reached.
    #[error("the entry cannot reach its backends; retry later")]
    Unavailable = 2,
    /// A copy of the home shard lacks this session's upload. A new session brings it.
    #[error("the mailbox must be opened again")]
    MailboxLost = 3,
    /// The entry is stopping.
    #[error("the entry is shutting down")]
    ShuttingDown = 4,
    /// The client sent something that no client sends.
    #[error("the entry received a frame that was damaged, repeated or out of turn")]
    BadFrame = 5,
    /// The client has sent nothing for too long.
    #[error("the entry heard nothing from this client for too long")]
    Silent = 6,
    /// The cluster asks for a sign-up token, and the session showed none of its own.
    #[error("the cluster wants a valid sign-up token; ask whoever runs it for one")]
    SignUpTokenRefused = 7,
    /// The account is new, and the memory of its home shard is promised to others.
    #[error(
        "the cluster is full: it has no room for another account; ask whoever runs it to add memory or shards"
    )]
    NoRoomForAccount = 8,
}

impl Refusal {
    /// Every cause.
    pub const ALL: [Self; 8] = [
        Self::Full,
        Self::Unavailable,
        Self::MailboxLost,
        Self::ShuttingDown,
        Self::BadFrame,
        Self::Silent,
        Self::SignUpTokenRefused,
        Self::NoRoomForAccount,
    ];
}

/// The first frame from the entry.
#[derive(Debug, PartialEq, Eq)]
pub struct Welcome {
    /// The extra reads that the account's absence has earned. A client spends all of them.
    pub catch_up_reads: u32,
    /// The session's lanes.
    pub lanes: PerLane<LaneWelcome>,
    /// Whether the session takes [`crate::directory`] turns.
    pub has_directory: bool,
}

/// How one lane of an account stands.
#[derive(Debug, PartialEq, Eq)]
pub struct LaneWelcome {
    /// Where in the ring the session's first write goes. Each later one, real or not, goes to the next.
    pub position: u32,
    /// The highest counter that this lane has seen in a request. Zero if the ring is new.
    pub counter: u32,
    /// The session that has the account. If it is not this one, this one must end.
    pub claim: Claim,
    /// The highest that this lane has seen in a request.
    pub bookmark: u64,
    /// The highest slot announced at each place.
    pub slots: Vec<u32>,
}

/// The answer to one request.
pub type Reply<'a> = PerLane<LaneReply<'a>>;

/// One lane of a reply.
#[derive(Debug, PartialEq, Eq)]
pub struct LaneReply<'a> {
    /// False once another session has the account. No real write is stored then.
    pub is_owner: bool,
    /// Bit `i` tells whether write `i` was stored. A dummy counts as stored.
    pub stored: u32,
    /// Bit `i` tells whether notification `i` reached a mailbox that will last the retention.
    pub announced: u32,
    /// For [`Self::advance`].
    pub digest: &'a [u8],
    /// A place and its slot, which has risen further than digests soon tell. It comes after the digest.
    pub leap: Option<(u16, u32)>,
    /// One cell per read; zeros for a miss.
    pub cells: &'a [u8],
}

impl LaneReply<'_> {
    /// Advances `slots` by the digest and the leap, and returns the places that moved.
    pub fn advance(&self, sizes: &LaneSizes, slots: &mut [u32]) -> Vec<(u16, u32)> {
        let mut moved = apply_digest(sizes, slots, self.digest);
        if let Some((place, slot)) = self.leap {
            slots[usize::from(place)] = slot;
            moved.retain(|&(other, _)| other != place);
            moved.push((place, slot));
        }
        moved
    }
}

/// An entry's frame as a client sees it.
#[derive(Debug, PartialEq, Eq)]
pub enum FromEntry<'a> {
    /// The session is open.
    Welcome(Welcome),
    /// The oldest unanswered request was served.
    Reply(Reply<'a>),
    /// The oldest unanswered request may or may not have reached the backends.
    Failed,
    /// The session is over.
    Refusal(Refusal),
}

impl<'a> FromEntry<'a> {
    /// Reads an entry's frame, in a session with these lanes whose oldest
    /// unanswered request made `catch_up` extra reads.
    pub fn decode(lanes: &Lanes, catch_up: u32, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let frame = match reader.u8()? {
            first @ (kind::WELCOME | kind::WELCOME_WITH_DIRECTORY) => Self::Welcome(Welcome {
                has_directory: first == kind::WELCOME_WITH_DIRECTORY,
                catch_up_reads: reader.u32()?.min(MAX_CATCH_UP_READS),
                lanes: lanes.try_map(|_, sizes| {
                    Ok(LaneWelcome {
                        position: reader.u32()? % sizes.ring_cells,
                        counter: reader.u64()? as u32,
                        claim: Claim::from_u64(reader.u64()?),
                        bookmark: reader.u64()?,
                        slots: (0..sizes.friends)
                            .map(|_| reader.u32())
                            .collect::<Result<_, _>>()?,
                    })
                })?,
            }),
            kind::REPLY => Self::Reply(lanes.try_map(|lane, sizes| {
                let (results, slot) = (reader.u32()?, reader.u32()?);
                let place = (results >> 16 & 0x7fff) as u16;
                Ok(LaneReply {
                    is_owner: results >> OWNER_BIT == 1,
                    stored: results & 0xff,
                    announced: results >> 8 & 0xff,
                    leap: (slot > 0 && u32::from(place) < sizes.friends).then_some((place, slot)),
                    digest: reader.bytes(sizes.digest_words() * 8)?,
                    cells: reader.bytes(lanes.reads(lane, catch_up) * sizes.cell_bytes as usize)?,
                })
            })?),
            kind::FAILED => reader
                .bytes(lanes.reply_bytes(catch_up) - 1)
                .map(|_| Self::Failed)?,
            kind::REFUSAL => {
                let code = reader.u8()?;
                let refusal = Refusal::ALL.into_iter().find(|&known| known as u8 == code);
                Self::Refusal(refusal.ok_or(Malformed::UNKNOWN_KIND)?)
            }
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| frame)
    }
}
