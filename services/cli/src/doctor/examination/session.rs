//! A session of dummies, to see whether the cluster lets a client in and serves it on time.

use std::{iter, time::Duration};

use pingpong_channel::Channel;
use pingpong_protocol::{
    FromEntry, LaneRequest, Lanes, MailboxId, MailboxKey, Mark, Open, Parameters, Read, Refusal,
    Request,
    directory::{ClientTurns, DUMMY_ASK},
};
use tokio::time::Instant;

use super::{Check, Finding, Visit, span};
use pingpong_client_transport::Stream;

/// Odd, so that the median is one of them.
const ROUNDS: usize = 5;

const BACKENDS: &str = "The cluster's operator must check that every shard has a copy that serves.";
pub(super) const LATE: &str = "If other networks do better, this one or its proxy is slow. Otherwise the \
                    cluster is overloaded, and its operator must add capacity or lengthen the round.";

pub(super) struct Session {
    pub(super) stream: Stream,
    pub(super) channel: Channel,
    pub(super) parameters: Parameters,
    pub(super) lanes: Lanes,
    pub(super) turns: ClientTurns,
}

enum Answer {
    Welcome,
    Served,
    RoundFailed,
    Refused(Refusal),
}

impl Session {
    async fn exchange(&mut self, frame: &[u8]) -> Result<Answer, String> {
        self.stream.send(self.channel.seal(frame));
        let sealed = self.stream.receive().await.map_err(|e| e.to_string())?;
        let plain = self.channel.open(&sealed).map_err(|e| e.to_string())?;
        let (plain, _) = self.turns.split(&plain).map_err(|e| e.to_string())?;
        match FromEntry::decode(&self.lanes, 0, plain).map_err(|e| e.to_string())? {
            // Its counter means nothing: anybody may have used this account.
            FromEntry::Welcome(_) => Ok(Answer::Welcome),
            FromEntry::Reply(_) => Ok(Answer::Served),
            FromEntry::Failed => Ok(Answer::RoundFailed),
            FromEntry::Refusal(refusal) => Ok(Answer::Refused(refusal)),
        }
    }

    fn dummy_request(&mut self) -> Vec<u8> {
        let read = || Read {
            key: rand::random(),
            owner: Some(MailboxId::from_bytes(rand::random())),
        };
        let dummies = self.lanes.map(|_, sizes| {
            let reads = iter::repeat_with(read).take(sizes.reads as usize);
            (
                vec![(None, None); sizes.writes as usize],
                Vec::from_iter(reads),
            )
        });
        let request = Request {
            counter: 0,
            lanes: dummies.map(|_, (writes, reads)| LaneRequest {
                bookmark: 0,
                writes,
                reads,
            }),
        };
        let mut frame = request.encode(&self.lanes);
        self.turns.append(&mut frame, &DUMMY_ASK);
        frame
    }
}

impl Visit {
    pub(super) async fn open(&mut self, session: &mut Session) -> Result<(), Finding> {
        let open = Open::new(
            MailboxKey(rand::random()),
            (session.lanes).map(|_, sizes| vec![Mark::default(); sizes.friends as usize]),
        );
        let frame = open.encode(self.doctor.sign_up_token.as_deref());
        match self.ask(Check::Session, session, &frame).await? {
            Answer::Welcome => self.note(Check::Session.passed("the entry lets a client in")),
            _ => return Err(out_of_turn(Check::Session)),
        }
        Ok(())
    }

    /// Each request follows the last reply, so a cluster that keeps up answers once a round.
    pub(super) async fn time_rounds(&mut self, session: &mut Session) -> Result<(), Finding> {
        let mut waits = [Duration::ZERO; ROUNDS];
        for wait in &mut waits {
            let (request, sent) = (session.dummy_request(), Instant::now());
            match self.ask(Check::Rounds, session, &request).await? {
                Answer::Served => *wait = sent.elapsed(),
                _ => return Err(out_of_turn(Check::Rounds)),
            }
        }
        self.note(judge_rounds(waits, session.parameters.round()));
        Ok(())
    }

    async fn ask(
        &self,
        check: Check,
        session: &mut Session,
        frame: &[u8],
    ) -> Result<Answer, Finding> {
        let rounds = 2 * session.parameters.round();
        match self.within(rounds, session.exchange(frame)).await {
            Ok(Answer::RoundFailed) => {
                Err(check.failed("a shard left a round unanswered", BACKENDS))
            }
            Ok(Answer::Refused(refusal)) => Err(check.failed(refusal, refusal_advice(refusal))),
            Ok(answer) => Ok(answer),
            Err(cause) => Err(check.failed(cause, BACKENDS)),
        }
    }
}

/// Answers come on the entry's ticks, so a wait is close to a whole number of rounds. An entry
/// takes two requests from a client in a round, which makes up for a wait of two, and no more.
fn judge_rounds(mut waits: [Duration; ROUNDS], round: Duration) -> Finding {
    waits.sort();
    let median = waits[ROUNDS / 2];
    let detail = format!(
        "an answer takes {} (the slowest of {ROUNDS}: {}), and should take {}",
        span(median),
        span(waits[ROUNDS - 1]),
        span(round)
    );
    match median.div_duration_f64(round) {
        ..1.5 => Check::Rounds.passed(detail),
        ..2.5 => Check::Rounds.warns(detail, LATE),
        _ => Check::Rounds.failed(detail, LATE),
    }
}

fn refusal_advice(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::SignUpTokenRefused => "Ask the cluster's operator for a current sign-up token.",
        Refusal::Full => "The cluster's operator must add entries or shards.",
        Refusal::NoRoomForAccount => {
            "The accounts that it already has go on. For new ones, the cluster's operator must add shards \
             or give the backends more memory."
        }
        Refusal::Unavailable => BACKENDS,
        _ => "Try again. If it stays so, tell the cluster's operator.",
    }
}

fn out_of_turn(check: Check) -> Finding {
    check.failed(
        "the entry answered out of turn",
        "Tell the cluster's operator: no release does that.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::examination::Outcome;

    #[test]
    fn rounds_are_judged_by_the_median_so_one_slow_answer_is_no_failure() {
        let judge = |waits: [u64; ROUNDS]| {
            judge_rounds(waits.map(Duration::from_millis), Duration::from_secs(1)).outcome
        };
        assert_eq!(judge([990, 9000, 1010, 1000, 4000]), Outcome::Ok);
        assert_eq!(judge([2000, 1000, 2010, 1000, 1990]), Outcome::Warning);
        assert_eq!(judge([3000, 1000, 3000, 1000, 3000]), Outcome::Failed);
    }
}
