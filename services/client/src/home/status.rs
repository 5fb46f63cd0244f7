//! Passes the running client's status to other processes.

use pingpong_client_core::{Connection, Status};

use super::Home;
use crate::error::Error;

impl Home {
    /// How the account is connected, by this process or another.
    pub fn status(&self) -> Result<Status, Error> {
        let is_running = self.is_running()?;
        let mut status = self.read(|account| account.saved_status())?;
        if !is_running {
            status.connection = Connection::Stopped;
            status.route = self.next_route()?;
        } else if self.is_waiting_for_room()? {
            status.connection = Connection::Halted(Error::DiskFull.to_string());
        }
        Ok(status)
    }

    pub(crate) fn note_connection(&self, connection: Connection) -> Result<(), Error> {
        self.write(|account| {
            let mut status = account.saved_status()?;
            // A client that starts may take another route than the last one.
            if connection == Connection::Connecting {
                status.route.clear();
            }
            status.connection = connection;
            account.set_status(&status)
        })
    }
}
