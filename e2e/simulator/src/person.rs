//! A simulated user: a home that lasts, and a client process that comes and goes.

use pingpong_client::{Client, Event, Home, Line};
use pingpong_roles::ConnectionId;
use rand::CryptoRng;

pub(crate) enum Person {
    Offline(Box<Home>),
    Online(Box<Process>),
}

pub(crate) struct Process {
    pub(crate) client: Client,
    pub(crate) line: Line,
    pub(crate) connection: Option<ConnectionId>,
    /// The step at which to dial, while there is no connection.
    pub(crate) dial_at: u64,
    /// Somebody has had the home in hand since the client last looked.
    home_was_used: bool,
}

impl Process {
    /// Lets the engine catch up with the line. Returns how many real operations it supplied.
    pub(crate) fn think(&mut self, now_ms: u64) -> anyhow::Result<(usize, Vec<Event>)> {
        if std::mem::take(&mut self.home_was_used) {
            self.client.load_new()?;
        }
        let reports = self.line.take_reports();
        let (supply, events) = self.client.step(reports, now_ms)?;
        let real = supply.len();
        self.line.supply(supply);
        Ok((real, events))
    }
}

impl Person {
    pub(crate) fn home(&mut self) -> &mut Home {
        match self {
            Self::Offline(home) => home,
            Self::Online(process) => {
                process.home_was_used = true;
                process.client.home()
            }
        }
    }

    pub(crate) fn process(&mut self) -> Option<&mut Process> {
        match self {
            Self::Offline(_) => None,
            Self::Online(process) => Some(process),
        }
    }

    pub(crate) fn started(self, rng: &mut impl CryptoRng) -> anyhow::Result<Self> {
        let Self::Offline(home) = self else {
            return Ok(self);
        };
        let client = Client::start(*home)?;
        let line = Line::new(client.line_start()?, rng);
        Ok(Self::Online(Box::new(Process {
            client,
            line,
            connection: None,
            dial_at: 0,
            home_was_used: false,
        })))
    }

    /// As Ctrl-C does, on a link that is dead.
    pub(crate) fn stopped(self, now_ms: u64) -> anyhow::Result<Self> {
        let Self::Online(mut process) = self else {
            return Ok(self);
        };
        process.client.step(process.line.finish(), now_ms)?;
        Ok(Self::Offline(Box::new(process.client.stop()?)))
    }

    /// As `kill -9` does: whatever the line or the engine held in memory is gone.
    pub(crate) fn killed(self) -> Self {
        match self {
            Self::Offline(_) => self,
            Self::Online(process) => Self::Offline(Box::new(process.client.into_home())),
        }
    }
}
