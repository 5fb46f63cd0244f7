//! The public constants of a cluster.

use std::{fmt, ops::RangeInclusive, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{LaneSizes, Lanes, Malformed, Reader};

const FORMAT: u8 = 2;
/// The round and the retention, which end the encoding.
const TIME_BYTES: usize = 8;

/// What every node of a cluster is started with.
///
/// The host chooses these, so a node checks their ranges and binds them into its quote, and a
/// client learns them from there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// Tells this cluster from every other.
    pub cluster: String,
    /// The length of a round, in milliseconds.
    pub round_ms: u32,
    /// How long the rings of an absent account are kept, in seconds.
    pub retention_secs: u32,
    /// The size of a cell in the text lane.
    pub cell_bytes: u32,
    /// Places in a mailbox.
    pub friends: u32,
    /// Writes in the text lane of a request.
    pub writes: u32,
    /// Reads in the text lane of a request.
    pub reads: u32,
    /// Positions in an account's ring, in the text lane.
    pub ring_cells: u32,
    /// `None` if the cluster has no file lane.
    pub files: Option<FileLane>,
    /// Which shards get a read or a notification.
    pub routing: Routing,
}

/// The sizes of the file lane. A request has one write and one read in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileLane {
    /// The size of a cell.
    pub cell_bytes: u32,
    /// Positions in an account's ring.
    pub ring_cells: u32,
}

impl Default for FileLane {
    fn default() -> Self {
        Self {
            cell_bytes: 4096,
            ring_cells: 256,
        }
    }
}

/// Which shards get a read or a notification. The greater gives the host more to work with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Routing {
    /// All of them.
    #[default]
    Broadcast = 0,
    /// Only the one that it is for, in sub-batches padded to a public size (paper §VI).
    Padded = 1,
}

impl FromStr for Routing {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "broadcast" => Ok(Self::Broadcast),
            "padded" => Ok(Self::Padded),
            _ => Err("expected broadcast or padded"),
        }
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Broadcast => "broadcast",
            Self::Padded => "padded",
        })
    }
}

/// Parameters that no node may run with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParameterError {
    /// A number is too small or too large.
    #[error("{name} is {value}; it must be from {} to {}", range.start(), range.end())]
    OutOfRange {
        /// The parameter.
        name: &'static str,
        /// What was given.
        value: u32,
        /// What is allowed.
        range: RangeInclusive<u32>,
    },
    /// A size does not fill whole vector registers.
    #[error("{name} is {value}; it must be a multiple of {step}")]
    NotAMultiple {
        /// The parameter.
        name: &'static str,
        /// What was given.
        value: u32,
        /// What it must be a multiple of.
        step: u32,
    },
    /// The cluster's id is empty, too long or not printable.
    #[error("the cluster id must be 1 to 253 printable ASCII characters")]
    ClusterId,
    /// The round is valid, but a client's profile rules it out.
    #[error(
        "its round of {round_ms} ms is shorter than the {least_ms} ms that the profile allows, and \
         short rounds let the host time this machine. If the cluster was changed on purpose, give \
         its new profile to `pingpong init --update`"
    )]
    ShortRound {
        /// What the quote states.
        round_ms: u32,
        /// What the profile demands.
        least_ms: u32,
    },
    /// The encoding is from another version.
    #[error(
        "the parameters have format {0}, and this program reads {FORMAT}; upgrade the older side"
    )]
    Format(u8),
    /// The encoding is damaged.
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

impl Parameters {
    /// The defaults, for the cluster with this id.
    pub fn new(cluster: impl Into<String>) -> Self {
        Self {
            cluster: cluster.into(),
            round_ms: 1000,
            retention_secs: 30 * 86_400,
            cell_bytes: 256,
            friends: 512,
            writes: 1,
            reads: 1,
            ring_cells: 512,
            files: Some(FileLane::default()),
            routing: Routing::Broadcast,
        }
    }

    /// Sets the round and the retention. One that is too long to hold fails [`Self::validate`].
    pub fn with_times(self, round: Duration, retention: Duration) -> Self {
        Self {
            round_ms: round.as_millis().try_into().unwrap_or(u32::MAX),
            retention_secs: retention.as_secs().try_into().unwrap_or(u32::MAX),
            ..self
        }
    }

    /// Checks every range. All sizes below assume that this has passed.
    pub fn validate(&self) -> Result<(), ParameterError> {
        let printable = self.cluster.bytes().all(|b| matches!(b, b' '..=b'~'));
        if !printable || !(1..=253).contains(&self.cluster.len()) {
            return Err(ParameterError::ClusterId);
        }
        let files = self.files.unwrap_or_default();
        for (name, value, range, step) in [
            ("the round in milliseconds", self.round_ms, 10..=60_000, 1),
            (
                "the retention in seconds",
                self.retention_secs,
                60..=30 * 86_400,
                1,
            ),
            ("the cell size in bytes", self.cell_bytes, 256..=4096, 32),
            ("the number of friends", self.friends, 64..=4096, 64),
            ("the number of writes per round", self.writes, 1..=8, 1),
            ("the number of reads per round", self.reads, 1..=8, 1),
            (
                "the number of cells in a ring",
                self.ring_cells,
                64..=16_384,
                64,
            ),
            (
                "the file lane's cell size in bytes",
                files.cell_bytes,
                1024..=16_384,
                32,
            ),
            (
                "the number of cells in a file lane's ring",
                files.ring_cells,
                64..=16_384,
                64,
            ),
        ] {
            if !range.contains(&value) {
                return Err(ParameterError::OutOfRange { name, value, range });
            }
            if value % step != 0 {
                return Err(ParameterError::NotAMultiple { name, value, step });
            }
        }
        Ok(())
    }

    /// The bytes that a quote binds.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![FORMAT, self.routing as u8];
        for number in [
            self.cell_bytes,
            self.friends,
            self.writes,
            self.reads,
            self.ring_cells,
            self.files.map_or(0, |files| files.cell_bytes),
            self.files.map_or(0, |files| files.ring_cells),
        ] {
            out.extend(number.to_le_bytes());
        }
        out.extend(self.cluster.as_bytes());
        out.extend(self.round_ms.to_le_bytes());
        out.extend(self.retention_secs.to_le_bytes());
        out
    }

    /// The part of an encoding on which two nodes must agree: all but the round and the retention.
    /// Nothing that they exchange depends on those, so a cluster can change them node by node.
    pub fn shared_part(encoded: &[u8]) -> &[u8] {
        &encoded[..encoded.len().saturating_sub(TIME_BYTES)]
    }

    /// Reads and validates what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, ParameterError> {
        if let Some(&other) = bytes.first().filter(|&&format| format != FORMAT) {
            return Err(ParameterError::Format(other));
        }
        let (shared, times) = bytes.split_at(Self::shared_part(bytes).len());
        let (mut reader, mut times) = (Reader::new(shared), Reader::new(times));
        reader.u8()?;
        let parameters = Self {
            routing: match reader.bool()? {
                false => Routing::Broadcast,
                true => Routing::Padded,
            },
            cell_bytes: reader.u32()?,
            friends: reader.u32()?,
            writes: reader.u32()?,
            reads: reader.u32()?,
            ring_cells: reader.u32()?,
            files: match (reader.u32()?, reader.u32()?) {
                (0, 0) => None,
                (cell_bytes, ring_cells) => Some(FileLane {
                    cell_bytes,
                    ring_cells,
                }),
            },
            cluster: String::from_utf8_lossy(reader.rest()).into_owned(),
            round_ms: times.u32()?,
            retention_secs: times.u32()?,
        };
        parameters.validate()?;
        Ok(parameters)
    }

    /// The sizes of each lane that the cluster has.
    pub fn lanes(&self) -> Lanes {
        Lanes {
            text: LaneSizes {
                cell_bytes: self.cell_bytes,
                ring_cells: self.ring_cells,
                friends: self.friends,
                writes: self.writes,
                reads: self.reads,
            },
            files: self.files.map(|files| LaneSizes {
                cell_bytes: files.cell_bytes,
                ring_cells: files.ring_cells,
                friends: self.friends,
                writes: 1,
                reads: 1,
            }),
        }
    }

    /// The length of a round.
    pub fn round(&self) -> Duration {
        Duration::from_millis(self.round_ms.into())
    }

    /// How many rounds it takes for `duration` to pass.
    pub fn rounds_in(&self, duration: Duration) -> u64 {
        u64::try_from(duration.as_millis().div_ceil(self.round_ms.into())).unwrap_or(u64::MAX)
    }

    /// How long `rounds` rounds take.
    pub fn duration_of(&self, rounds: u64) -> Duration {
        Duration::from_millis(rounds.saturating_mul(self.round_ms.into()))
    }

    /// How long the rings of an absent account are kept.
    pub fn retention(&self) -> Duration {
        Duration::from_secs(self.retention_secs.into())
    }

    /// The same, in rounds.
    pub fn retention_rounds(&self) -> u64 {
        self.rounds_in(self.retention())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_survive_their_encoding() {
        let unusual = Parameters {
            writes: 3,
            reads: 5,
            files: None,
            routing: Routing::Padded,
            ..Parameters::new("news/chat")
        };
        for parameters in [Parameters::new("chat"), unusual] {
            assert_eq!(Parameters::decode(&parameters.encode()), Ok(parameters));
        }
    }

    #[test]
    fn nodes_must_agree_on_everything_but_the_round_and_the_retention() {
        let agrees = |change: fn(&mut Parameters)| {
            let (ours, mut theirs) = (Parameters::new("chat"), Parameters::new("chat"));
            change(&mut theirs);
            Parameters::shared_part(&ours.encode()) == Parameters::shared_part(&theirs.encode())
        };
        assert!(agrees(|p| (p.round_ms, p.retention_secs) = (20, 60)));
        assert!(!agrees(|p| p.cluster = "chad".into()));
        assert!(!agrees(|p| p.ring_cells = 1024));
        assert!(!agrees(|p| p.files = None));
        assert!(!agrees(|p| p.routing = Routing::Padded));
    }

    #[test]
    fn a_bad_value_is_named_with_what_is_allowed() {
        let error = |change: fn(&mut Parameters)| {
            let mut parameters = Parameters::new("chat");
            change(&mut parameters);
            Parameters::decode(&parameters.encode())
                .unwrap_err()
                .to_string()
        };
        assert_eq!(
            error(|p| p.round_ms = 0),
            "the round in milliseconds is 0; it must be from 10 to 60000"
        );
        assert_eq!(
            error(|p| p.cell_bytes = 300),
            "the cell size in bytes is 300; it must be a multiple of 32"
        );
        assert!(error(|p| p.cluster = "a\nb".into()).contains("printable"));
        assert!(error(|p| p.ring_cells = 32).contains("from 64 to 16384"));
    }

    #[test]
    fn another_format_is_refused_as_such() {
        assert_eq!(Parameters::decode(&[3]), Err(ParameterError::Format(3)));
    }

    #[test]
    fn a_digest_can_count_every_write_of_a_round() {
        let bits = |writes| {
            Parameters {
                writes,
                ..Parameters::new("chat")
            }
            .lanes()
            .text
            .digest_bits()
        };
        assert_eq!([1, 2, 3, 4, 7, 8].map(bits), [1, 2, 2, 4, 4, 4]);
    }
}
