//! What friends put inside a cell.

use pingpong_protocol::{Malformed, Reader};

use super::{FilePosition, key_schedule::TAG_BYTES};

const FRAGMENT_HEADER_BYTES: usize = 17;
const RUN_HEADER_BYTES: usize = 6;
const CHUNK_HEADER_BYTES: usize = 11;

const ACK: u8 = 1;
const FRAGMENT: u8 = 2;
const LAST_FRAGMENT: u8 = 3;
const REFUSAL: u8 = 4;
const CHUNK: u8 = 5;
const RUN: u8 = 6;
const LAST_RUN: u8 = 7;
const KIND_MASK: u8 = 0x0f;

const HAS_FILE_LANE: u8 = 0x10;
const IS_BEHIND: u8 = 0x20;
const IS_PING: u8 = 0x40;
const HAS_GAP: u8 = 0x80;

/// How much of a message one cell of the text lane carries.
pub(super) fn fragment_bytes(cell_bytes: usize) -> usize {
    cell_bytes - TAG_BYTES - FRAGMENT_HEADER_BYTES
}

/// How many fragments one cell of the file lane carries.
pub(super) fn run_fragments(text_cell_bytes: usize, file_cell_bytes: usize) -> usize {
    (file_cell_bytes - TAG_BYTES - RUN_HEADER_BYTES) / (2 + fragment_bytes(text_cell_bytes))
}

/// How much of a file one cell carries. A chunk is sealed twice: by the file's key and the slot's.
pub(crate) fn chunk_bytes(cell_bytes: usize) -> usize {
    cell_bytes - 2 * TAG_BYTES - CHUNK_HEADER_BYTES
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Cell {
    /// Takes a slot but no sequence number. Only a ping is answered.
    Ack {
        ack: Ack,
        files: FileAck,
        is_ping: bool,
    },
    Data {
        ack: Ack,
        sequence: u32,
        fragment: Fragment,
    },
    /// Consecutive fragments of one message, from `first` on.
    Run {
        first: u32,
        fragments: Vec<Fragment>,
    },
    /// Bytes of a file, under that file's key.
    Chunk {
        position: FilePosition,
        sealed: Vec<u8>,
    },
    /// Tells a latecomer that the invitation has been used.
    Refusal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Ack {
    /// The low half of a sequence number. Every fragment below it is on disk.
    pub(super) wanted: u16,
    /// The sum of those fragments' [`Fragment::checksum`].
    pub(super) checksum: u32,
    /// How many sequence numbers, from `wanted` on, are missing for certain. Beside a fragment there
    /// is room only for one, or all.
    pub(super) gap: u16,
    /// Every slot of the text lane up to this one has been read, hit or miss.
    pub(super) read: u32,
    /// Its writer's session has the file lane.
    pub(super) has_file_lane: bool,
    /// Its writer has several of our file cells still to read.
    pub(super) is_behind: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FileAck {
    /// Everything below this position is on disk, or belongs to a cancelled file.
    pub(super) wanted: FilePosition,
    /// Everything from `wanted` to here is missing for certain.
    pub(super) missing_until: FilePosition,
    /// Every slot of the file lane up to this one has been read, hit or miss.
    pub(super) read: u32,
    /// The fragments below this sequence number name every file that its writer has declined.
    pub(super) declined_below: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fragment {
    pub(crate) bytes: Vec<u8>,
    /// This fragment ends a message.
    pub(crate) last: bool,
}

impl Fragment {
    /// Tells this fragment from what another copy of its sender's home has sent under the same number.
    pub(super) fn checksum(&self, sequence: u32) -> u32 {
        let hash = (blake3::Hasher::new().update(&sequence.to_le_bytes()))
            .update(&self.bytes)
            .finalize();
        u32::from_le_bytes(hash.as_bytes().as_chunks().0[0])
    }
}

impl Cell {
    pub(super) fn encode(&self) -> Vec<u8> {
        match self {
            Self::Ack {
                ack,
                files,
                is_ping,
            } => {
                let mut out = ack.encode(ACK | flag(*is_ping, IS_PING));
                out.extend(ack.gap.to_le_bytes());
                out.extend(files.wanted.to_le_bytes());
                out.extend(files.missing_until.to_le_bytes());
                out.extend(files.read.to_le_bytes());
                out.extend(files.declined_below.to_le_bytes());
                out
            }
            Self::Data {
                ack,
                sequence,
                fragment,
            } => {
                let mut out = ack.encode(if fragment.last {
                    LAST_FRAGMENT
                } else {
                    FRAGMENT
                });
                out.extend(sequence.to_le_bytes());
                put_sized(&fragment.bytes, &mut out);
                out
            }
            Self::Run { first, fragments } => {
                let is_last = fragments.last().is_some_and(|fragment| fragment.last);
                let mut out = vec![if is_last { LAST_RUN } else { RUN }];
                out.extend(first.to_le_bytes());
                out.push(u8::try_from(fragments.len()).expect("a cell holds at most 72 fragments"));
                for fragment in fragments {
                    put_sized(&fragment.bytes, &mut out);
                }
                out
            }
            Self::Chunk { position, sealed } => {
                let mut out = vec![CHUNK];
                out.extend(position.to_le_bytes());
                put_sized(sealed, &mut out);
                out
            }
            Self::Refusal => vec![REFUSAL],
        }
    }

    /// Ignores the padding.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let head = reader.u8()?;
        match head & KIND_MASK {
            ACK => Ok(Self::Ack {
                ack: Ack::decode(head, &mut reader)?.with_gap(reader.u16()?),
                files: FileAck {
                    wanted: reader.u64()?,
                    missing_until: reader.u64()?,
                    read: reader.u32()?,
                    declined_below: reader.u32()?,
                },
                is_ping: head & IS_PING != 0,
            }),
            kind @ (FRAGMENT | LAST_FRAGMENT) => Ok(Self::Data {
                ack: Ack::decode(head, &mut reader)?,
                sequence: reader.u32()?,
                fragment: Fragment {
                    bytes: sized(&mut reader)?.to_vec(),
                    last: kind == LAST_FRAGMENT,
                },
            }),
            kind @ (RUN | LAST_RUN) => {
                let (first, count) = (reader.u32()?, reader.u8()?);
                let fragment = |number| {
                    Ok(Fragment {
                        bytes: sized(&mut reader)?.to_vec(),
                        last: kind == LAST_RUN && number == count,
                    })
                };
                let fragments = (1..=count).map(fragment).collect::<Result<_, _>>()?;
                Ok(Self::Run { first, fragments })
            }
            CHUNK => Ok(Self::Chunk {
                position: reader.u64()?,
                sealed: sized(&mut reader)?.to_vec(),
            }),
            REFUSAL => Ok(Self::Refusal),
            _ => Err(Malformed("its kind is unknown")),
        }
    }
}

impl Ack {
    fn encode(&self, head: u8) -> Vec<u8> {
        let flags = flag(self.has_file_lane, HAS_FILE_LANE)
            | flag(self.is_behind, IS_BEHIND)
            | flag(self.gap != u16::MAX, HAS_GAP);
        let mut out = vec![head | flags];
        out.extend(self.wanted.to_le_bytes());
        out.extend(self.checksum.to_le_bytes());
        out.extend(self.read.to_le_bytes());
        out
    }

    fn decode(head: u8, reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            wanted: reader.u16()?,
            checksum: reader.u32()?,
            gap: if head & HAS_GAP == 0 { u16::MAX } else { 1 },
            read: reader.u32()?,
            has_file_lane: head & HAS_FILE_LANE != 0,
            is_behind: head & IS_BEHIND != 0,
        })
    }

    fn with_gap(self, gap: u16) -> Self {
        Self { gap, ..self }
    }
}

fn flag(is_set: bool, bit: u8) -> u8 {
    if is_set { bit } else { 0 }
}

/// Appends `bytes` behind their length, so that padding can follow.
pub(super) fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    let length = u16::try_from(bytes.len()).expect("a cell is at most 16 KiB");
    out.extend(length.to_le_bytes());
    out.extend(bytes);
}

pub(super) fn sized<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    let length = reader.u16()?;
    reader.bytes(length.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_cell_fits_when_it_is_full_and_reads_back() {
        let ack = Ack {
            wanted: 3,
            checksum: 0xdead_beef,
            gap: 1,
            read: 9,
            has_file_lane: true,
            is_behind: false,
        };
        let fragment = |last| Fragment {
            bytes: vec![0xab; fragment_bytes(256)],
            last,
        };
        let data = Cell::Data {
            ack,
            sequence: 70_000,
            fragment: fragment(true),
        };
        let run = Cell::Run {
            first: 70_000,
            fragments: (0..run_fragments(256, 4096))
                .map(|n| fragment(n == 17))
                .collect(),
        };
        let chunk = Cell::Chunk {
            position: 5 << 32 | 7,
            sealed: vec![1; chunk_bytes(4096) + TAG_BYTES],
        };
        let ping = Cell::Ack {
            ack: ack.with_gap(2),
            files: FileAck {
                wanted: 1 << 40,
                missing_until: 1 << 41,
                read: 4,
                declined_below: 5,
            },
            is_ping: true,
        };
        for (cell, size) in [(data, 256), (run, 4072), (chunk, 4096), (ping, 53)] {
            let bytes = cell.encode();
            assert_eq!(bytes.len() + TAG_BYTES, size);
            for cut in 0..bytes.len() {
                assert!(Cell::decode(&bytes[..cut]).is_err());
            }
            assert_eq!(Cell::decode(&bytes), Ok(cell));
        }
    }
}
