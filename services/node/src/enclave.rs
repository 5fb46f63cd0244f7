//! How a node shares out an enclave, which cannot grow or overcommit: every address counts, used or not.

use pingpong_channel::Channel;
use pingpong_protocol::{CATCH_UP_PER_REQUEST, Lanes, Parameters, WINDOW, directory::ASK_BYTES};

const MIB: u64 = 1 << 20;
const WORD_BYTES: usize = 8;

/// Gramine's own part, most of it for the 80 threads that the manifest allows.
const GRAMINE_BYTES: u64 = 29 * MIB;
/// Code, libraries, the main thread's stack, and the heap of an idle node.
const PROGRAM_BYTES: u64 = 32 * MIB;
/// Rust's default, with its guard page and signal stack.
const STACK_BYTES: u64 = 2 * MIB + (64 << 10);
/// Beside the network's: 4 that may block, 1 for rounds, 3 that help it and 2 for merges.
const OTHER_THREADS: u64 = 10;

/// A backend's handshakes, and the pages that pass between it and other backends.
const PEER_BYTES: u64 = 24 * MIB;
/// The heap keeps what it has once had, and tables leave gaps. This part of a backend's memory is allowed for both.
const BACKEND_WASTE_SHARE: u64 = 16;
/// A batch and its answer are held as they came and as words, or as words and sealed.
const BATCHES_FOR_EACH_ENTRY: u64 = 2;
/// HTTP/2 holds up to two frames of a mebibyte each way.
const LINK_BYTES: u64 = 4 * MIB;
/// For the one batch that is being served: its cells, and buffers that are copied as they grow.
const BATCHES_IN_SERVICE: u64 = 5;
/// A batch takes this part of the room for all of them, which leaves enough for about 20 entries.
const BATCH_SHARE: u64 = 48;
/// The least holds the largest frames of any session, and the most a round of 20,000 clients.
const BATCH_BYTES: (u64, u64) = (MIB, 24 * MIB);
/// Two, and their successors during an upgrade.
const LEAST_ENTRIES: u64 = 4;

// An entry's shares, in 32nds. Sessions get the rest.
const ROUND_SHARE: u64 = 4;
const HANDSHAKE_SHARE: u64 = 2;
const QUEUE_SHARE: u64 = 1;
/// For gaps in the heap, and for what waits in HTTP/2's windows.
const ENTRY_WASTE_SHARE: u64 = 4;
const SESSION_SHARE: u64 = 32 - ROUND_SHARE - HANDSHAKE_SHARE - QUEUE_SHARE - ENTRY_WASTE_SHARE;
/// An entry holds a batch's size this many times as it builds it and folds the answers in...
const BATCHES_IN_ROUND: u64 = 6;
/// ...and this many more for each backend, since with broadcast routing each answers every read.
const BATCHES_FOR_EACH_BACKEND: u64 = 5;

/// A stream, its keys, and a connection of its own with that one's buffers.
const SESSION_BYTES: usize = 64 << 10;
/// A stream, its keys, and a copy of this node's evidence.
const HANDSHAKE_BYTES: usize = 32 << 10;
/// What the client has been told, and for each of a layout's 8 copies a mirror and a view on its way.
const VIEWS_HELD: usize = 1 + 2 * 8;
/// Those that wait, and those in a round.
const REQUESTS_HELD: usize = WINDOW + 2;
/// For a client that has stopped reading: a full outbox, one on its way out, and one in HTTP/2.
const REPLIES_HELD: usize = WINDOW + 4 + 2;
/// A message that comes in pieces: the piece, and a buffer that may have doubled.
const MESSAGES_HELD: usize = 3;
/// A frame's kind, the hash of a sign-up token, and protobuf.
const MESSAGE_HEAD_BYTES: usize = 256;
/// Enough for an account's side of the handshake.
const LEAST_MESSAGE_BYTES: usize = 4 << 10;

/// An enclave of some size, with a node in it.
#[derive(Clone, Copy, Debug)]
pub struct Enclave {
    size: u64,
    /// What is left once the node's threads have started.
    free: u64,
}

/// What a backend has room for beside its accounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchRoom {
    /// Entries that may be linked to it at once.
    pub entries: usize,
    /// The most that each may have in a batch and its answer together.
    pub batch_bytes: u64,
}

impl Enclave {
    /// An enclave of `size` bytes, for a node with so many network threads.
    pub fn new(size: u64, threads: u8) -> Self {
        let stacks = (u64::from(threads) + OTHER_THREADS) * STACK_BYTES;
        let free = size.saturating_sub(GRAMINE_BYTES + PROGRAM_BYTES + stacks);
        Self { size, free }
    }

    /// The addresses that Gramine leaves to the node.
    pub fn address_bytes(&self) -> u64 {
        self.size.saturating_sub(GRAMINE_BYTES)
    }

    /// The most memory that a backend may have for accounts.
    pub fn most_memory(&self) -> u64 {
        let batches =
            BATCHES_IN_SERVICE * BATCH_BYTES.0 + LEAST_ENTRIES * entry_bytes(BATCH_BYTES.0);
        let left = self.free.saturating_sub(PEER_BYTES + batches);
        (left / (BACKEND_WASTE_SHARE + 1) * BACKEND_WASTE_SHARE).min(self.size / 4 * 3)
    }

    /// For a backend with `memory` bytes for accounts. `None` if that is too much.
    pub fn batch_room(&self, memory: u64) -> Option<BatchRoom> {
        (memory <= self.most_memory()).then(|| {
            let taken = PEER_BYTES + memory + memory / BACKEND_WASTE_SHARE;
            let room = self.free.saturating_sub(taken);
            let batch_bytes = (room / BATCH_SHARE).clamp(BATCH_BYTES.0, BATCH_BYTES.1);
            let for_entries = room.saturating_sub(BATCHES_IN_SERVICE * batch_bytes);
            BatchRoom {
                entries: (for_entries / entry_bytes(batch_bytes)) as usize,
                batch_bytes,
            }
        })
    }

    /// The most sessions that an entry holds, were all of them to catch up and stop reading at once.
    pub fn sessions(&self, parameters: &Parameters) -> u32 {
        let each = session_bytes(&parameters.lanes()) as u64;
        u32::try_from(self.share(SESSION_SHARE) / each).unwrap_or(u32::MAX)
    }

    /// The most that an entry with links to so many backends may have in a batch and its answer together.
    pub(crate) fn batch_bytes(&self, backends: usize) -> u64 {
        self.share(ROUND_SHARE) / (BATCHES_IN_ROUND + BATCHES_FOR_EACH_BACKEND * backends as u64)
    }

    /// The most handshakes that an entry runs at once.
    pub(crate) fn handshakes(&self, lanes: &Lanes) -> usize {
        let each = HANDSHAKE_BYTES + MESSAGES_HELD * message_bytes(lanes);
        self.share(HANDSHAKE_SHARE) as usize / each
    }

    /// The most messages that wait for an entry's thread, while it works through as many.
    pub(crate) fn queued_inputs(&self, lanes: &Lanes) -> usize {
        self.share(QUEUE_SHARE) as usize / (2 * message_bytes(lanes))
    }

    fn share(&self, parts: u64) -> u64 {
        self.free / 32 * parts
    }
}

/// The longest message that a client has reason to send.
pub(crate) fn message_bytes(lanes: &Lanes) -> usize {
    let longest = upload_bytes(lanes).max(lanes.request_bytes(CATCH_UP_PER_REQUEST) + ASK_BYTES);
    (Channel::sealed_len(longest) + MESSAGE_HEAD_BYTES).max(LEAST_MESSAGE_BYTES)
}

fn session_bytes(lanes: &Lanes) -> usize {
    let views: usize = lanes.iter().map(|(_, sizes)| sizes.view_words()).sum();
    SESSION_BYTES
        + upload_bytes(lanes)
        + VIEWS_HELD * views * WORD_BYTES
        + MESSAGES_HELD * message_bytes(lanes)
        + REQUESTS_HELD * lanes.request_bytes(CATCH_UP_PER_REQUEST)
        + REPLIES_HELD * Channel::sealed_len(lanes.reply_bytes(CATCH_UP_PER_REQUEST))
}

fn upload_bytes(lanes: &Lanes) -> usize {
    let words = lanes.iter().map(|(_, sizes)| sizes.upload_words());
    words.sum::<usize>() * WORD_BYTES
}

/// What a link to one entry takes of a backend.
fn entry_bytes(batch_bytes: u64) -> u64 {
    BATCHES_FOR_EACH_ENTRY * batch_bytes + LINK_BYTES
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::FileLane;

    use super::*;

    const GIB: u64 = 1 << 30;

    #[test]
    fn each_signed_size_gives_three_quarters_to_accounts_and_still_serves_eight_entries() {
        for (size, threads) in [(GIB, 2), (GIB, 8), (4 * GIB, 64), (16 * GIB, 64)] {
            let room = Enclave::new(size, threads).batch_room(size / 4 * 3);
            assert!(room.unwrap().entries >= 8, "{size}, {threads}: {room:?}");
        }
    }

    #[test]
    fn stacks_leave_less_for_accounts_and_whatever_is_allowed_serves_four_entries() {
        assert!(Enclave::new(GIB, 64).most_memory() < 768 * MIB);
        for (size, threads) in [(GIB / 4, 2), (GIB, 64), (GIB, 2)] {
            let enclave = Enclave::new(size, threads);
            let most = enclave.most_memory();
            assert!(enclave.batch_room(most).unwrap().entries >= 4);
            assert_eq!(enclave.batch_room(most + 1), None);
        }
    }

    #[test]
    fn every_parameter_that_makes_a_frame_or_a_mailbox_larger_leaves_room_for_fewer_sessions() {
        let sessions = |change: fn(&mut Parameters)| {
            let mut parameters = Parameters::new("test");
            change(&mut parameters);
            Enclave::new(GIB, 2).sessions(&parameters)
        };
        let usual = sessions(|_| {});
        assert!(sessions(|it| it.files = None) > usual);
        for change in [
            |it: &mut Parameters| it.cell_bytes = 512,
            |it: &mut Parameters| it.friends = 1024,
            |it: &mut Parameters| it.writes = 2,
            |it: &mut Parameters| it.reads = 2,
            |it: &mut Parameters| {
                it.files = Some(FileLane {
                    cell_bytes: 8192,
                    ring_cells: 256,
                });
            },
        ] {
            assert!(sessions(change) < usual);
        }
    }
}
