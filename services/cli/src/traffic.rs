//! An account's traffic in words.

use std::fmt;

use pingpong_client::{Connection, Home, Session};

/// What an account that stays online sends and receives, whether it talks or not.
#[derive(serde::Serialize)]
pub(crate) struct Traffic {
    bytes_per_day: u64,
    file_lane: bool,
    #[serde(skip)]
    basis: Basis,
}

/// In PIR mode, the traffic follows the size of the cluster.
enum Basis {
    Fixed,
    PresentSize,
    AnySize,
}

impl Traffic {
    /// By the latest session, or else by the profile, which may be out of date.
    pub(crate) fn of(home: &Home) -> anyhow::Result<Self> {
        let (status, wants_files) = (home.status()?, home.wants_file_lane()?);
        let is_online = status.connection == Connection::Online;
        // Switching the lane off takes effect with the next session.
        let still_holds =
            |session: &Session| is_online || wants_files || session.file_ring.is_none();
        Ok(match status.session.filter(still_holds) {
            Some(session) => Self {
                bytes_per_day: session.bytes_per_day,
                file_lane: session.file_ring.is_some(),
                basis: home
                    .profile()
                    .pir
                    .as_ref()
                    .map_or(Basis::Fixed, |_| Basis::PresentSize),
            },
            None => Self::by_profile(home)?,
        })
    }

    pub(crate) fn by_profile(home: &Home) -> anyhow::Result<Self> {
        let file_lane = home.wants_file_lane()? && home.profile().file_cell_bytes > 0;
        Ok(Self {
            bytes_per_day: home.profile().bytes_per_day(file_lane),
            file_lane,
            basis: home
                .profile()
                .pir
                .as_ref()
                .map_or(Basis::Fixed, |_| Basis::AnySize),
        })
    }

    pub(crate) fn has_file_lane(&self) -> bool {
        self.file_lane
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = if self.file_lane { "with" } else { "without" };
        let amount = per_day(self.bytes_per_day);
        match self.basis {
            Basis::Fixed => write!(f, "{amount} while online, {with} the file lane"),
            Basis::PresentSize => {
                write!(f, "{amount} while online, if all accounts are online too")
            }
            Basis::AnySize => write!(f, "at most {amount} while online"),
        }
    }
}

/// Such as "790 MB a day".
pub(crate) fn per_day(bytes: u64) -> String {
    match bytes as f64 / 1e6 {
        megabytes @ ..10.0 => format!("{megabytes:.1} MB a day"),
        megabytes @ ..999.5 => format!("{megabytes:.0} MB a day"),
        megabytes => format!("{:.1} GB a day", megabytes / 1e3),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_has_two_or_three_digits() {
        assert_eq!(
            [1_140_000, 66_700_000, 999_700_000].map(per_day),
            ["1.1 MB a day", "67 MB a day", "1.0 GB a day"]
        );
    }
}
