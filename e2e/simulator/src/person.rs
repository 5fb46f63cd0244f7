//! A simulated user: an account that lasts, and a client process that comes and goes.

use pingpong_client_core::Event;
use pingpong_client_transport::{Link, Profile};
use pingpong_roles::ConnectionId;
use rand::CryptoRng;

use crate::device::{Device, Running};

pub(crate) enum Person {
    Offline(Box<Device>),
    Online(Box<Process>),
}

pub(crate) struct Process {
    pub(crate) client: Running,
    pub(crate) link: Link,
    pub(crate) connection: Option<ConnectionId>,
    /// The step at which to dial, while there is no connection.
    pub(crate) dial_at: u64,
}

impl Process {
    /// Lets the client catch up with its link. Returns how many real operations it supplied.
    pub(crate) fn think(&mut self, now_ms: u64) -> anyhow::Result<(usize, Vec<Event>)> {
        let reports = self.link.take_events();
        let (transmit, events) = self.client.step(reports, now_ms)?;
        let real = transmit.len();
        self.link.transmit(transmit);
        Ok((real, events))
    }
}

impl Person {
    pub(crate) fn home(&mut self) -> &mut Device {
        match self {
            Self::Offline(home) => home,
            Self::Online(process) => process.client.device(),
        }
    }

    pub(crate) fn process(&mut self) -> Option<&mut Process> {
        match self {
            Self::Offline(_) => None,
            Self::Online(process) => Some(process),
        }
    }

    pub(crate) fn started(
        self,
        profile: &Profile,
        rng: &mut impl CryptoRng,
    ) -> anyhow::Result<Self> {
        let Self::Offline(home) = self else {
            return Ok(self);
        };
        let (client, start) = Running::start(*home)?;
        let link = Link::new(profile, start, rng);
        Ok(Self::Online(Box::new(Process {
            client,
            link,
            connection: None,
            dial_at: 0,
        })))
    }

    /// As Ctrl-C does, on a link that is dead.
    pub(crate) fn stopped(self, now_ms: u64) -> anyhow::Result<Self> {
        let Self::Online(mut process) = self else {
            return Ok(self);
        };
        process.client.step(process.link.finish(), now_ms)?;
        Ok(Self::Offline(Box::new(process.client.into_device())))
    }

    /// As `kill -9` does: whatever the link or the client held in memory is gone.
    pub(crate) fn killed(self) -> Self {
        match self {
            Self::Offline(_) => self,
            Self::Online(process) => Self::Offline(Box::new(process.client.into_device())),
        }
    }
}
