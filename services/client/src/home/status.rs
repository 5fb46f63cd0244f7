//! Passes the running client's status to other processes.

use super::{Home, database};
use crate::{Connection, Error, Status};

impl Home {
    /// How the account is connected, by this process or another.
    pub fn status(&self) -> Result<Status, Error> {
        let is_running = self.is_running()?;
        let mut status = self.noted_status()?;
        if !is_running {
            status.connection = Connection::Stopped;
            status.route = self.next_route()?;
        } else if self.is_waiting_for_room()? {
            status.connection = Connection::Halted(Error::DiskFull.to_string());
        }
        Ok(status)
    }

    pub(crate) fn noted_status(&self) -> Result<Status, Error> {
        let row: Option<(String,)> =
            database::row(&self.database, "SELECT record FROM status", [])?;
        // Only a note: one that another version left is not worth failing for.
        let status = row.and_then(|(record,)| serde_json::from_str(&record).ok());
        Ok(status.unwrap_or_default())
    }

    pub(super) fn note_status(&self, status: &Status) -> Result<(), Error> {
        let record = serde_json::to_string(status)?;
        database::execute(
            &self.database,
            "REPLACE INTO status VALUES (1, ?1)",
            [record],
        )?;
        Ok(())
    }

    pub(crate) fn note_connection(&self, connection: Connection) -> Result<(), Error> {
        let mut status = self.noted_status()?;
        // A client that starts may take another route than the last one.
        if connection == Connection::Connecting {
            status.route.clear();
        }
        self.note_status(&Status {
            connection,
            ..status
        })
    }
}
