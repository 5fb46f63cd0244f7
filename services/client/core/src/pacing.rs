//! When a client uses its socket, and when it connects again. Both follow from the round and from
//! what the network has seen, and never from what a frame holds.
//!
//! Only after a real read has the client much to do. On a machine with one core, a host could time
//! that with anything that HTTP/2 or TLS answers at once, such as a PING. So the socket is used only
//! at a few fixed turns in each round, and the slow work starts just after a turn.

use std::time::Duration;

/// How many turns a round has. The last of them sends the frame.
const TURNS: u32 = 4;
/// The welcome marks the entry's tick. Sending this late in its round leaves the client time to act
/// on a reply, and the network time to deliver.
const SEND_PHASE: f64 = 0.65;
const LONGEST_LEAD: Duration = Duration::from_millis(20);
/// Longer than an entry waits for a backend.
const SILENCE: Duration = Duration::from_secs(20);

const AFTER_A_FAULT: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(8)];
/// Each try costs the cluster a handshake, and it takes a person or a new shard to change its mind.
const WHEN_TURNED_AWAY: [Duration; 2] = [Duration::from_secs(8), Duration::from_secs(180)];

/// The turns of one session. All its times count from the welcome.
pub struct Schedule {
    round: Duration,
    send_at: Duration,
    has_sent: bool,
}

/// One use of the socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// When to get ready, so that the time which that takes does not move the turn.
    pub prepare_at: Duration,
    /// When to use the socket.
    pub at: Duration,
    /// Whether the round's frame goes then.
    pub sends: bool,
}

impl Schedule {
    /// For rounds of this length.
    pub fn new(round: Duration) -> Self {
        let send_at = round.mul_f64(SEND_PHASE);
        Self {
            round,
            send_at,
            has_sent: false,
        }
    }

    /// The turn after the last one. A send may be late, but rounds that pass meanwhile are left out.
    pub fn next(&mut self, now: Duration) -> Turn {
        let lead = (self.round / 8).min(LONGEST_LEAD);
        while self.has_sent && self.send_at <= now + lead {
            self.send_at += self.round;
        }
        let before_send = |turns| self.send_at.checked_sub(self.round * turns / TURNS);
        let mut earlier = (1..TURNS).rev().filter_map(before_send);
        let at = earlier.find(|&at| now < at).unwrap_or(self.send_at);
        self.has_sent = at == self.send_at;
        Turn {
            prepare_at: at.saturating_sub(lead),
            at,
            sends: self.has_sent,
        }
    }

    /// A session is over if the entry has been silent for so long.
    pub fn silence_limit(&self) -> Duration {
        SILENCE + 8 * self.round
    }
}

/// How long to wait before connecting again.
#[derive(Default)]
pub struct Retry {
    delay: Duration,
}

impl Retry {
    /// Doubles within a range, and starts over if the session lasted. The range is longer for a
    /// cluster that is well and has no place for the account, where haste only adds load.
    pub fn after(&mut self, was_turned_away: bool, has_lasted: bool) -> Duration {
        let [shortest, longest] = match was_turned_away {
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
    use super::*;

    #[test]
    fn turns_keep_their_times_however_long_each_takes_and_missed_rounds_are_left_out() {
        let mut schedule = Schedule::new(Duration::from_secs(1));
        let turns = [1, 151, 470, 651, 1399, 1700, 2990].map(|now| {
            let turn = schedule.next(Duration::from_millis(now));
            (turn.at.as_millis(), turn.sends)
        });
        let expected = [150, 400, 650, 900, 1400, 1650, 3150].map(|at| (at, at % 1000 == 650));
        assert_eq!(turns, expected);
    }
}
