//! Holds a node's settings to the size of its enclave, which cannot grow or overcommit.

use anyhow::{Context, ensure};
use pingpong_attest::Role;
use pingpong_protocol::{LaneSizes, Parameters};
use pingpong_roles::Capacity;

/// A backend's bytes, unless it is told otherwise.
pub const DEFAULT_MEMORY: u64 = 1 << 30;
/// An entry's sessions, unless it is told otherwise.
pub const DEFAULT_MAX_CLIENTS: u32 = 20_000;

/// What a session costs an entry with the default parameters and no file lane, when it has a connection to itself,
/// rounded up from a measurement.
const SESSION_BYTES: u64 = 104 << 10;
/// The most that the operator runs. A session has a mirror of its mailbox for each.
const MAX_COPIES: usize = 5;
/// A request and its reply are held as they came, in a batch, and sealed for each copy.
const FRAMES_HELD: usize = 3 + MAX_COPIES;

/// What a node may fill.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    /// A backend's bytes for accounts.
    pub(crate) memory: u64,
    /// An entry's sessions.
    pub(crate) max_clients: u32,
}

impl Limits {
    /// An entry that would not fit takes fewer clients; a backend refuses, since less memory would
    /// mean fewer accounts than its other copies hold.
    pub(crate) fn within(
        self,
        role: Role,
        parameters: &Parameters,
        enclave_bytes: Option<u64>,
    ) -> anyhow::Result<Self> {
        let one_account = Capacity::memory_for(parameters, 1, 1);
        ensure!(
            role != Role::Backend || self.memory >= one_account,
            "PINGPONG_MEMORY is {}, and one account takes {one_account}; raise it, or use smaller rings",
            self.memory,
        );
        let Some(enclave_bytes) = enclave_bytes else {
            return Ok(self);
        };
        let room = enclave_room(enclave_bytes);
        ensure!(
            role != Role::Backend || self.memory <= room,
            "PINGPONG_MEMORY is {}, and this enclave has room for {room}; lower it, or use a larger image",
            self.memory,
        );
        let fitting = sessions_in(enclave_bytes, parameters);
        if role == Role::Entry && fitting < self.max_clients {
            tracing::warn!(
                max_clients = fitting,
                "this enclave holds fewer clients than were asked for"
            );
        }
        Ok(Self {
            max_clients: self.max_clients.min(fitting),
            ..self
        })
    }
}

/// What a node may fill of an enclave. A quarter is left for code, stacks and batches.
pub fn enclave_room(enclave_bytes: u64) -> u64 {
    enclave_bytes / 4 * 3
}

/// The most sessions that fit in an entry's enclave.
pub fn sessions_in(enclave_bytes: u64, parameters: &Parameters) -> u32 {
    let lane_bytes = |sizes: &LaneSizes| {
        let reads = sizes.reads as usize;
        let frames = sizes.request_words(reads) + sizes.reply_words(reads);
        8 * (sizes.upload_words() + (1 + MAX_COPIES) * sizes.view_words() + FRAMES_HELD * frames)
    };
    let all: usize = parameters
        .lanes()
        .iter()
        .map(|(_, sizes)| lane_bytes(sizes))
        .sum();
    let extra = all.saturating_sub(lane_bytes(&Parameters::new("").lanes().text));
    u32::try_from(enclave_room(enclave_bytes) / (SESSION_BYTES + extra as u64)).unwrap_or(u32::MAX)
}

/// Reads a size as the Gramine manifest gives it, such as `4G`.
pub(crate) fn parse_enclave_size(text: &str) -> anyhow::Result<u64> {
    let gibibytes = text
        .strip_suffix('G')
        .and_then(|number| number.parse::<u16>().ok());
    Ok(u64::from(gibibytes.context("expected a number of gibibytes, such as 4G")?) << 30)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASKED: Limits = Limits {
        memory: 1 << 30,
        max_clients: 20_000,
    };

    fn without_files() -> Parameters {
        Parameters {
            files: None,
            ..Parameters::new("test")
        }
    }

    fn within(role: Role, size: &str) -> anyhow::Result<Limits> {
        ASKED.within(role, &without_files(), Some(parse_enclave_size(size)?))
    }

    #[test]
    fn a_small_enclave_takes_fewer_clients_and_refuses_a_store_that_would_not_fit() {
        assert_eq!(within(Role::Entry, "1G").unwrap().max_clients, 7561);
        let refusal = within(Role::Backend, "1G").unwrap_err().to_string();
        assert!(refusal.contains("room for 805306368"), "{refusal}");
    }

    #[test]
    fn larger_mailboxes_and_the_file_lane_leave_room_for_fewer_sessions() {
        let parameters = Parameters {
            friends: 4096,
            ..without_files()
        };
        assert_eq!(sessions_in(1 << 30, &parameters), 3582);
        assert_eq!(sessions_in(1 << 30, &Parameters::new("test")), 4242);
    }

    #[test]
    fn a_backend_with_room_for_no_account_refuses_to_start() {
        let parameters = Parameters {
            ring_cells: 16_384,
            ..Parameters::new("test")
        };
        let small = Limits {
            memory: 16 << 20,
            ..ASKED
        };
        let refusal = small.within(Role::Backend, &parameters, None).unwrap_err();
        assert!(refusal.to_string().contains("one account takes"));
    }

    #[test]
    fn limits_that_fit_are_kept() {
        for role in [Role::Entry, Role::Backend] {
            assert_eq!(within(role, "4G").unwrap(), ASKED);
            assert_eq!(
                ASKED.within(role, &Parameters::new("test"), None).unwrap(),
                ASKED
            );
        }
    }
}
