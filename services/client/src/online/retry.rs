//! How long to wait before connecting again. That depends only on what the network has seen.

use std::time::Duration;

use crate::ConnectionError;

const AFTER_A_FAULT: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(8)];
/// Each try costs the cluster a handshake, and it takes a person or a new shard to change its mind.
const WHEN_TURNED_AWAY: [Duration; 2] = [Duration::from_secs(8), Duration::from_secs(180)];

#[derive(Default)]
pub(super) struct Retry {
    delay: Duration,
}

impl Retry {
    /// Doubles within a range that depends on the cause, and starts over if the session lasted.
    pub(super) fn after(&mut self, cause: &ConnectionError, has_lasted: bool) -> Duration {
        let [shortest, longest] = match cause.is_turned_away() {
            true => WHEN_TURNED_AWAY,
            false => AFTER_A_FAULT,
        };
        self.delay = match has_lasted {
            true => shortest,
            false => (self.delay * 2).clamp(shortest, longest),
        };
        self.delay
    }
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::Refusal;

    use super::*;

    #[test]
    fn a_cluster_that_turns_us_away_is_asked_far_less_often_than_one_that_is_down() {
        for cause in [
            Refusal::Full.into(),
            Refusal::NoRoomForAccount.into(),
            ConnectionError::SignUpToken,
        ] {
            let mut retry = Retry::default();
            let waits = [(); 7].map(|()| retry.after(&cause, false).as_secs());
            assert_eq!(waits, [8, 16, 32, 64, 128, 180, 180]);

            let fault = ConnectionError::TimedOut;
            assert_eq!(retry.after(&fault, false).as_secs(), 8);
            assert_eq!(retry.after(&fault, true).as_millis(), 250);
        }
    }
}
