//! What an account that stays online sends and receives, whether it talks or not.

use pingpong_client_core::{Connection, Session, directory::Availability, directory_bytes_per_day};
use serde::Serialize;

use super::Home;
use crate::error::Error;

/// A day of an account's traffic.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// In both directions, before TLS and TCP.
    pub bytes_per_day: u64,
    /// Whether the file lane is part of it.
    pub file_lane: bool,
    /// How firm the figure is.
    #[serde(skip)]
    pub basis: TrafficBasis,
}

/// In PIR mode, the traffic follows the size of the cluster.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrafficBasis {
    /// It does not.
    Fixed,
    /// The figure holds if all present accounts are online.
    PresentSize,
    /// The figure is the most that a full cluster needs.
    AnySize,
}

impl Home {
    /// By the latest session, or else by the profile, which may be out of date.
    pub fn traffic(&self) -> Result<Traffic, Error> {
        let (status, wants_files) = (self.status()?, self.wants_file_lane()?);
        let is_online = status.connection == Connection::Online;
        // Switching the lane off takes effect with the next session.
        let still_holds =
            |session: &Session| is_online || wants_files || session.file_ring.is_none();
        match status.session.filter(still_holds) {
            Some(session) => Ok(Traffic {
                bytes_per_day: session.bytes_per_day,
                file_lane: session.file_ring.is_some(),
                basis: self.basis(TrafficBasis::PresentSize),
            }),
            None => {
                let mut traffic = self.traffic_by_profile()?;
                if let Availability::Available | Availability::Unavailable | Availability::Full =
                    self.directory_status()?.availability
                {
                    traffic.bytes_per_day += directory_bytes_per_day(&self.profile.parameters());
                }
                Ok(traffic)
            }
        }
    }

    /// By the profile alone.
    pub fn traffic_by_profile(&self) -> Result<Traffic, Error> {
        let file_lane = self.wants_file_lane()? && self.profile.file_cell_bytes > 0;
        Ok(Traffic {
            bytes_per_day: self.profile.bytes_per_day(file_lane),
            file_lane,
            basis: self.basis(TrafficBasis::AnySize),
        })
    }

    fn basis(&self, in_pir_mode: TrafficBasis) -> TrafficBasis {
        (self.profile.pir.as_ref()).map_or(TrafficBasis::Fixed, |_| in_pir_mode)
    }
}
