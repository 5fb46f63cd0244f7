//! An entry's frames to a client, as the entry writes them.

use pingpong_oblivious::Word;
use pingpong_protocol::{PerLane, Refusal, kind};

use crate::wire::{put_secret, put_u32};

/// An entry's frame, before it is sealed.
pub enum SecretReply<'a> {
    /// The session is open.
    Welcome {
        /// As in [`pingpong_protocol::Welcome`].
        catch_up_reads: u32,
        /// The first position that the session writes, and the view of the mailbox.
        lanes: PerLane<(u32, &'a [Word])>,
        /// As in [`pingpong_protocol::Welcome`].
        has_directory: bool,
    },
    /// The answer to a request.
    Reply(PerLane<SecretLaneReply<'a>>),
    /// The round failed. It is as long as the reply would have been, so the stream keeps its rate.
    Failed {
        /// That length.
        bytes: usize,
    },
    /// The last frame of a session.
    Refusal(Refusal),
}

/// One lane of a reply, before it is sealed.
pub struct SecretLaneReply<'a> {
    /// As in [`pingpong_protocol::LaneReply`], with [`pingpong_protocol::OWNER_BIT`].
    pub stored: Word,
    /// As in [`pingpong_protocol::LaneReply`].
    pub announced: Word,
    /// From [`crate::take_digest`].
    pub digest: Vec<Word>,
    /// From [`crate::take_leap`].
    pub leap: Word,
    /// One per read; zeros for a miss.
    pub cells: &'a [Word],
}

impl SecretReply<'_> {
    /// The frame's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Welcome {
                catch_up_reads,
                lanes,
                has_directory,
            } => {
                out.push(match has_directory {
                    true => kind::WELCOME_WITH_DIRECTORY,
                    false => kind::WELCOME,
                });
                put_u32(catch_up_reads, &mut out);
                for (_, (position, view)) in lanes.iter() {
                    put_u32(position, &mut out);
                    put_secret(view, &mut out);
                }
            }
            Self::Reply(lanes) => {
                let words =
                    (lanes.iter()).map(|(_, lane)| 1 + lane.digest.len() + lane.cells.len());
                out.reserve_exact(1 + 8 * words.sum::<usize>());
                out.push(kind::REPLY);
                for (_, lane) in lanes.iter() {
                    put_secret(&[lane.stored | lane.announced << 8 | lane.leap], &mut out);
                    put_secret(&lane.digest, &mut out);
                    put_secret(lane.cells, &mut out);
                }
            }
            Self::Failed { bytes } => {
                out.push(kind::FAILED);
                out.resize(*bytes, 0);
            }
            Self::Refusal(refusal) => out.extend([kind::REFUSAL, *refusal as u8]),
        }
        out
    }
}
