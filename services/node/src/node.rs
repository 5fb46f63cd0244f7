//! What the operator may see and change of a running node.

use std::sync::Arc;

use pingpong_attest::{Identity, Platform, Role};
use pingpong_replication::Layout;
use tokio::sync::watch;

use crate::{limits::Limits, machine::Handle, status::Status};

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) role: Role,
    pub(crate) limits: Limits,
    pub(crate) identity: Arc<Identity>,
    pub(crate) platform: Arc<dyn Platform>,
    pub(crate) status: Arc<Status>,
    pub(crate) machine: Handle,
    pub(crate) layout: watch::Sender<Option<Layout>>,
}

impl Node {
    pub(crate) fn connected_clients(&self) -> u64 {
        self.status.entry.borrow().clients as u64
    }

    pub(crate) fn layout_epoch(&self) -> Option<u64> {
        self.layout.borrow().as_ref().map(Layout::epoch)
    }

    /// Takes a layout, unless this node has one of the same or a higher epoch.
    pub(crate) fn offer_layout(&self, json: &[u8]) -> anyhow::Result<()> {
        let offered = Layout::from_json(json)?;
        self.layout.send_if_modified(|current| {
            let is_newer = current
                .as_ref()
                .is_none_or(|current| current.epoch() < offered.epoch());
            if is_newer {
                *current = Some(offered);
            }
            is_newer
        });
        Ok(())
    }
}

#[cfg(all(test, feature = "simulated"))]
impl Node {
    /// A node whose rounds never run.
    pub(crate) fn idle(role: Role, platform: pingpong_attest::SimulatedPlatform) -> Self {
        let (machine, _) = crate::machine::channel();
        Self {
            role,
            limits: Limits::default(),
            identity: Arc::new(Identity::new(&platform, role, b"", machine.unix_time()).unwrap()),
            platform: Arc::new(platform),
            status: Arc::new(Status::new()),
            machine,
            layout: watch::Sender::new(None),
        }
    }
}
