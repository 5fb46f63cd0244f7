//! A node's limits, from its settings and the size of its enclave.

use anyhow::{Context, ensure};
use pingpong_attest::Role;
use pingpong_protocol::Parameters;
use pingpong_roles::Capacity;

use crate::{
    enclave::{BatchRoom, Enclave, message_bytes},
    wire::MAX_CLIENT_MESSAGE_BYTES,
};

/// A backend's bytes, unless it is told otherwise.
pub const DEFAULT_MEMORY: u64 = 1 << 30;
/// An entry's sessions, unless it is told otherwise.
pub const DEFAULT_MAX_CLIENTS: u32 = 20_000;

/// Only nodes call a backend.
const BACKEND_HANDSHAKES: usize = 128;
/// Beyond one for each session, so that a full entry can still say that it is.
const SPARE_CONNECTIONS: usize = 64;

/// What the settings ask for.
#[derive(Clone, Copy)]
pub(crate) struct Asked {
    pub(crate) memory: u64,
    pub(crate) max_clients: u32,
    pub(crate) threads: u8,
}

/// What a node may fill.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// A backend's bytes for accounts, or a directory's for its cache.
    pub(crate) memory: u64,
    /// An entry's sessions.
    pub(crate) max_clients: u32,
    /// The longest message that a client may send.
    pub(crate) message_bytes: usize,
    /// Handshakes that run at once.
    pub(crate) handshakes: usize,
    /// When this many inputs wait, connections stop reading and flow control holds their peers back.
    pub(crate) queued_inputs: usize,
    /// Open connections to the gRPC port.
    pub(crate) connections: usize,
    pub(crate) enclave: Option<Enclave>,
    /// For a backend in an enclave.
    pub(crate) batch_room: Option<BatchRoom>,
}

impl Default for Limits {
    /// Those of a node in no enclave.
    fn default() -> Self {
        Self {
            memory: DEFAULT_MEMORY,
            max_clients: DEFAULT_MAX_CLIENTS,
            message_bytes: MAX_CLIENT_MESSAGE_BYTES,
            handshakes: 2048,
            queued_inputs: 4096,
            connections: usize::MAX,
            enclave: None,
            batch_room: None,
        }
    }
}

impl Asked {
    /// An entry that would not fit takes fewer clients; a backend refuses, since less memory would
    /// mean fewer accounts than its other copies hold.
    pub(crate) fn within(
        self,
        role: Role,
        parameters: &Parameters,
        enclave_bytes: Option<u64>,
    ) -> anyhow::Result<Limits> {
        let one_account = Capacity::memory_for(parameters, 1, 1);
        ensure!(
            role != Role::Backend || self.memory >= one_account,
            "PINGPONG_MEMORY is {}, and one account takes {one_account}; raise it, or use smaller rings",
            self.memory,
        );
        let limits = Limits {
            memory: self.memory,
            max_clients: self.max_clients,
            enclave: enclave_bytes.map(|size| Enclave::new(size, self.threads)),
            ..Limits::default()
        };
        match (limits.enclave, role) {
            (None, _) => Ok(limits),
            (Some(enclave), Role::Entry) => limits.for_entry(enclave, parameters),
            (Some(enclave), Role::Backend) => limits.for_backend(enclave),
            (Some(enclave), Role::Directory) => limits.for_directory(enclave),
        }
    }
}

impl Limits {
    fn for_entry(self, enclave: Enclave, parameters: &Parameters) -> anyhow::Result<Self> {
        let (lanes, sessions) = (parameters.lanes(), enclave.sessions(parameters));
        ensure!(
            sessions > 0,
            "this enclave has no room for a session; lower PINGPONG_THREADS, or use a larger image"
        );
        if sessions < self.max_clients {
            tracing::warn!(
                max_clients = sessions,
                "this enclave holds fewer clients than were asked for"
            );
        }
        Ok(Self {
            max_clients: self.max_clients.min(sessions),
            message_bytes: message_bytes(&lanes),
            handshakes: enclave.handshakes(&lanes).clamp(1, self.handshakes),
            queued_inputs: enclave.queued_inputs(&lanes).clamp(1, self.queued_inputs),
            connections: sessions as usize + SPARE_CONNECTIONS,
            ..self
        })
    }

    fn for_backend(self, enclave: Enclave) -> anyhow::Result<Self> {
        let room = enclave.batch_room(self.memory).with_context(|| {
            format!(
                "PINGPONG_MEMORY is {}, and this enclave has room for {}; lower it or \
                 PINGPONG_THREADS, or use a larger image",
                self.memory,
                enclave.most_memory(),
            )
        })?;
        Ok(Self {
            handshakes: BACKEND_HANDSHAKES,
            batch_room: Some(room),
            ..self
        })
    }

    /// What a backend keeps for batches is more than a load's buffers and each entry's asks take.
    fn for_directory(self, enclave: Enclave) -> anyhow::Result<Self> {
        Ok(Self {
            batch_room: None,
            ..self.for_backend(enclave)?
        })
    }
}

/// Reads a size as a Gramine manifest gives it, such as `4G`.
pub(crate) fn parse_enclave_size(text: &str) -> anyhow::Result<u64> {
    let with_unit = |(unit, shift): (char, u32)| {
        let number: u16 = text.strip_suffix(unit)?.parse().ok()?;
        Some(u64::from(number) << shift)
    };
    let size = [('M', 20), ('G', 30)].into_iter().find_map(with_unit);
    size.context("expected a size such as 512M or 4G")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASKED: Asked = Asked {
        memory: 1 << 30,
        max_clients: 5000,
        threads: 2,
    };

    fn within(role: Role, size: &str) -> anyhow::Result<Limits> {
        let size = parse_enclave_size(size)?;
        ASKED.within(role, &Parameters::new("test"), Some(size))
    }

    #[test]
    fn a_small_enclave_takes_fewer_clients_and_refuses_a_store_that_would_not_fit() {
        assert!(within(Role::Entry, "1G").unwrap().max_clients < ASKED.max_clients);
        let refusal = within(Role::Backend, "1G").unwrap_err().to_string();
        assert!(refusal.contains("room for 805306368"), "{refusal}");
        let refusal = within(Role::Entry, "64M").unwrap_err().to_string();
        assert!(refusal.contains("no room for a session"), "{refusal}");
    }

    #[test]
    fn a_backend_with_room_for_no_account_refuses_to_start() {
        let parameters = Parameters {
            ring_cells: 16_384,
            ..Parameters::new("test")
        };
        let small = Asked {
            memory: 16 << 20,
            ..ASKED
        };
        let refusal = small.within(Role::Backend, &parameters, None).unwrap_err();
        assert!(refusal.to_string().contains("one account takes"));
    }

    #[test]
    fn limits_that_fit_are_kept() {
        for role in [Role::Entry, Role::Backend] {
            for limits in [
                within(role, "4G").unwrap(),
                ASKED.within(role, &Parameters::new("test"), None).unwrap(),
            ] {
                assert_eq!(limits.memory, ASKED.memory);
                assert_eq!(limits.max_clients, ASKED.max_clients);
            }
        }
    }
}
