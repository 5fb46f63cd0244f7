//! A client's frames, as an entry reads them.

use pingpong_oblivious::Word;
use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Lane, Lanes, Malformed, NOTIFICATION_WORDS, PerLane, Reader,
    SIGN_UP_WORDS, kind,
};

use crate::wire::ReaderExt;

/// A client's frame as an entry sees it.
pub enum FromClient {
    /// The start of a session.
    Open {
        /// For [`crate::SignUpTokens::admit`].
        sign_up: Vec<Word>,
        /// For each of the session's lanes, [`pingpong_protocol::LaneSizes::upload_words`].
        uploads: PerLane<Vec<Word>>,
    },
    /// A round's request.
    Request(SecretRequest),
}

impl FromClient {
    /// Checks the kind and the length, which are public, and conceals the rest. `lanes` are the
    /// session's, or the cluster's until it has opened.
    pub fn decode(lanes: &Lanes, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let frame = match reader.u8()? {
            kind::OPEN => {
                let wants_files = reader.bool()?;
                if wants_files && lanes.files.is_none() {
                    return Err(Malformed("it asks for a file lane, and there is none"));
                }
                Self::Open {
                    sign_up: reader.secret(1, SIGN_UP_WORDS)?,
                    uploads: (lanes.for_account(wants_files))
                        .try_map(|_, sizes| reader.secret(1, sizes.upload_words()))?,
                }
            }
            kind::REQUEST => {
                let catch_up = reader.u8()?.into();
                if catch_up > CATCH_UP_PER_REQUEST {
                    return Err(Malformed("it has too many reads"));
                }
                let words = reader.secret(1, lanes.request_bytes(catch_up) / 8)?;
                Self::Request(SecretRequest { catch_up, words })
            }
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| frame)
    }
}

/// The words of a [`pingpong_protocol::Request`].
pub struct SecretRequest {
    catch_up: u32,
    words: Vec<Word>,
}

/// The words of a [`pingpong_protocol::LaneRequest`].
pub struct SecretLaneRequest<'a> {
    /// For the mailbox's header.
    pub bookmark: Word,
    /// A key and a cell each.
    pub writes: &'a [Word],
    /// In the order of the writes.
    pub notifications: &'a [Word],
    /// [`pingpong_protocol::READ_WORDS`] each.
    pub reads: &'a [Word],
}

impl SecretRequest {
    /// How many extra reads it makes, which is public.
    pub fn catch_up(&self) -> u32 {
        self.catch_up
    }

    /// The client's counter.
    pub fn counter(&self) -> Word {
        self.words[0] & Word::new(u32::MAX.into())
    }

    /// One lane of a request that was decoded with `lanes`.
    pub fn lane(&self, lanes: &Lanes, lane: Lane) -> SecretLaneRequest<'_> {
        let text_words = lanes
            .text
            .request_words(lanes.reads(Lane::Text, self.catch_up));
        let (text, files) = self.words[1..].split_at(text_words);
        let (words, sizes) = (if lane == Lane::Text { text } else { files }, &lanes[lane]);
        let (writes, rest) = words[1..].split_at(sizes.writes as usize * sizes.write_words());
        let (notifications, reads) = rest.split_at(sizes.writes as usize * NOTIFICATION_WORDS);
        SecretLaneRequest {
            bookmark: words[0],
            writes,
            notifications,
            reads,
        }
    }
}
