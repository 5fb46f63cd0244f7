//! How large an entry's batches may be: no larger than it, or any backend, has room for.
//!
//! A backend gives its figure in the message that admits an entry. The host can change it, and so slow
//! the rounds or make the backend run out of memory, which is no more than it can do anyway.

use std::collections::BTreeMap;

use pingpong_replication::Layout;

use crate::enclave::{BatchRoom, Enclave};

/// The longest message that admits a node.
pub(crate) const ADMISSION_BYTES: usize = size_of::<u64>();

/// The message that admits a node. It is empty if there is no limit.
pub(crate) fn admission(room: Option<BatchRoom>) -> Vec<u8> {
    room.map_or(Vec::new(), |room| room.batch_bytes.to_le_bytes().into())
}

#[derive(Default)]
pub(crate) struct BatchLimit {
    /// The entry's own.
    pub(crate) enclave: Option<Enclave>,
    /// Every backend of the layout, with what it last said.
    backends: BTreeMap<String, Option<u64>>,
}

impl BatchLimit {
    pub(crate) fn set_layout(&mut self, layout: &Layout) {
        let known = |address: &String| (address.clone(), self.backends.remove(address).flatten());
        self.backends = layout.addresses().map(known).collect();
    }

    pub(crate) fn admitted(&mut self, address: &str, message: &[u8]) {
        if let Some(limit) = self.backends.get_mut(address) {
            *limit = message.try_into().ok().map(u64::from_le_bytes);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let own = (self.enclave).map(|enclave| enclave.batch_bytes(self.backends.len()));
        let least = self.backends.values().flatten().chain(&own).min();
        least.map_or(usize::MAX, |&bytes| bytes as usize)
    }
}

#[cfg(test)]
mod tests {
    use pingpong_replication::Shard;

    use super::*;

    fn layout(shards: u32) -> Layout {
        let shard = |id| Shard {
            id,
            copies: vec![format!("backend-{id}:7000")],
            ..Shard::default()
        };
        Layout::new(1, (0..shards).map(shard).collect()).unwrap()
    }

    #[test]
    fn the_smallest_backend_sets_the_limit_until_it_grows_or_leaves() {
        let room = |batch_bytes| {
            admission(Some(BatchRoom {
                entries: 4,
                batch_bytes,
            }))
        };
        let mut limit = BatchLimit::default();
        limit.set_layout(&layout(2));
        assert_eq!(limit.bytes(), usize::MAX);
        limit.admitted("backend-0:7000", &room(2000));
        limit.admitted("backend-1:7000", &room(1000));
        assert_eq!(limit.bytes(), 1000);
        limit.set_layout(&layout(1));
        assert_eq!(limit.bytes(), 2000);
        limit.admitted("backend-0:7000", &admission(None));
        assert_eq!(limit.bytes(), usize::MAX);
    }
}
