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
const LONGEST_LEAD_OF_LONG_FRAMES: Duration = Duration::from_secs(2);
/// Short enough that the kernel's buffers do not slow the transfer of a long frame.
const SHORTEST_STEP: Duration = Duration::from_millis(10);
/// Every turn spins before its moment, so a long round takes longer steps and not more of them.
const MOST_STEPS_IN_A_ROUND: u32 = 200;
/// Longer than an entry waits for a backend.
const SILENCE: Duration = Duration::from_secs(20);

const AFTER_A_FAULT: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(8)];
/// Each try costs the cluster a handshake, and it takes a person or a new shard to change its mind.
const WHEN_TURNED_AWAY: [Duration; 2] = [Duration::from_secs(8), Duration::from_secs(180)];

/// The turns of one session. All its times count from the welcome.
pub struct Schedule {
    round: Duration,
    lead: Duration,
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
            lead: (round / 8).min(LONGEST_LEAD),
            send_at,
            has_sent: false,
        }
    }

    /// For PIR mode, whose frames take long to make, to carry and to read. A server can make the
    /// reading take as long as it likes, so even the first send is left out if it would be late.
    pub fn for_long_frames(round: Duration) -> Self {
        Self {
            lead: (round / 8).min(LONGEST_LEAD_OF_LONG_FRAMES),
            has_sent: true,
            ..Self::new(round)
        }
    }

    /// Until when a client waits for the reply to a long frame.
    pub fn reply_deadline(&self, send: Turn) -> Duration {
        send.at + self.round * 3 / 5
    }

    /// The time between the turns that carry a long frame and its reply.
    pub fn transfer_step(&self) -> Duration {
        SHORTEST_STEP.max(self.round / MOST_STEPS_IN_A_ROUND)
    }

    /// As [`Self::next`], when the client is woken `now` and not at a turn. It gets time to finish.
    pub fn next_after_work(&mut self, now: Duration) -> Turn {
        self.next(now + self.round / 5)
    }

    /// When to send a frame that is ready `now`. If that is late, only whole steps of it show.
    pub fn send_moment(&self, send: Turn, now: Duration) -> Duration {
        let step = self.round / 16;
        let steps = now.saturating_sub(send.at).div_duration_f64(step).ceil();
        send.at + step.mul_f64(steps)
    }

    /// The turn after the last one. A send may be late, but rounds that pass meanwhile are left out.
    pub fn next(&mut self, now: Duration) -> Turn {
        let lead = self.lead;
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

    #[test]
    fn however_long_a_reply_takes_to_read_the_client_has_time_to_work_before_the_next_turn() {
        let round = Duration::from_secs(2);
        for now in (0..6000).step_by(7).map(Duration::from_millis) {
            let mut schedule = Schedule::for_long_frames(round);
            let turn = schedule.next_after_work(now);
            assert!(turn.at >= now + round / 5 && turn.at.as_millis() % 500 == 300);
            let sent = |late| schedule.send_moment(turn, turn.at + Duration::from_millis(late));
            assert_eq!(
                [0, 1, 125].map(|late| (sent(late) - turn.at).as_millis()),
                [0, 125, 125]
            );
        }
    }

    #[test]
    fn a_long_round_carries_its_frame_in_longer_steps_and_not_in_more() {
        let steps = [250, 2000, 30_000, 60_000].map(|round| {
            let schedule = Schedule::for_long_frames(Duration::from_millis(round));
            schedule.transfer_step().as_millis()
        });
        assert_eq!(steps, [10, 10, 150, 300]);
    }
}
