//! The relay: it gathers shuffles, runs the rounds, and finds out who jams.

mod attendance;
mod epoch;
mod inquiry;
mod lifecycle;
mod preparation;
mod traffic;

use std::{collections::VecDeque, time::Duration};

use rand::rngs::ChaCha20Rng;
use serde::Serialize;

use self::{
    attendance::Attendance,
    epoch::Epoch,
    inquiry::Inquiry,
    preparation::{Preparation, Prepared},
    traffic::Traffic,
};
use crate::{
    Fault, PublicKey, Role, Roster, SecretKey, SessionEvent, SessionId,
    blame::Verdict,
    expulsion::Expulsion,
    frames::{ToGuard, ToMember, ToRelay, decode, encode},
    group::Digest,
    identity::Signed,
};

/// How often deadlines are looked at.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// The relay's clock settings.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// After this long the slots are dealt again, even if nobody has come or gone.
    pub epoch: Duration,
    /// How long a party may keep everybody waiting.
    pub timeout: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            epoch: Duration::from_secs(600),
            timeout: Duration::from_secs(5),
        }
    }
}

/// What a [`Relay`] has for its caller.
#[derive(Debug)]
pub enum RelayOutput {
    /// One frame for each of these parties.
    Send(Vec<PublicKey>, Vec<u8>),
    /// Hang up on this party, after the frames so far. The relay has forgotten it already.
    Close(PublicKey),
    /// News of somebody's session.
    Session(SessionId, SessionEvent),
    /// This party jammed, and stays out.
    Expelled(Role, String),
    /// This party kept the others waiting or broke the protocol. It may come back.
    Dropped(Role, String, Option<Fault>),
}

/// Counts, none of which says anything of one member's traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RelayStatus {
    /// Members who are connected.
    pub members: usize,
    /// Members in the running epoch.
    pub crowd: usize,
    /// Members who have verified the shuffle that waits for the next epoch.
    pub standby: usize,
    /// Guards who are not expelled.
    pub guards: usize,
    /// Those of them who are connected.
    pub guards_up: usize,
    /// Those of the roster.
    pub expelled_members: usize,
    /// Those of the roster.
    pub expelled_guards: usize,
    /// Epochs started.
    pub epochs: u64,
    /// Rounds decoded.
    pub rounds: u64,
    /// Cells that came damaged.
    pub garbled_cells: u64,
}

/// The relay. Its time is counted from any fixed moment, and moves only in [`Self::advance`].
pub struct Relay {
    key: SecretKey,
    roster: Roster,
    timing: Timing,
    rng: ChaCha20Rng,
    now: Duration,
    attendance: Attendance,
    /// The proofs against guards, which every schedule carries.
    verdicts: Vec<Verdict>,
    expulsions: Vec<Signed<Expulsion>>,
    shuffles: u64,
    preparation: Option<Preparation>,
    /// A finished shuffle, kept so that a departure need not wait for one.
    standby: Option<Prepared>,
    /// An epoch whose first pads are on their way.
    next: Option<Epoch>,
    running: Option<Epoch>,
    inquiry: Option<Inquiry>,
    /// The history at the end of the last epoch.
    previous: Digest,
    traffic: Traffic,
    epochs: u64,
    out: Outbox,
}

#[derive(Default)]
struct Outbox(VecDeque<RelayOutput>);

impl Outbox {
    fn send(&mut self, to: impl IntoIterator<Item = PublicKey>, frame: &impl Serialize) {
        self.push(RelayOutput::Send(Vec::from_iter(to), encode(frame)));
    }

    fn push(&mut self, output: RelayOutput) {
        self.0.push_back(output);
    }
}

impl Relay {
    /// A relay to which nobody is connected yet. `roster` lists `key` as the relay.
    pub fn new(key: SecretKey, roster: Roster, timing: Timing, rng: ChaCha20Rng) -> Self {
        Self {
            key,
            roster,
            timing,
            rng,
            now: Duration::ZERO,
            attendance: Attendance::default(),
            verdicts: Vec::new(),
            expulsions: Vec::new(),
            shuffles: 0,
            preparation: None,
            standby: None,
            next: None,
            running: None,
            inquiry: None,
            previous: Digest::default(),
            traffic: Traffic::default(),
            epochs: 0,
            out: Outbox::default(),
        }
    }

    /// The next thing to do.
    pub fn poll(&mut self) -> Option<RelayOutput> {
        self.out.0.pop_front()
    }

    /// A party has proved its key on a new connection. Any earlier one has been
    /// [disconnected](Self::disconnected).
    pub fn connected(&mut self, party: PublicKey) {
        let (role, roster) = (self.roster.role(party), self.roster.to_json());
        match (self.attendance.admit(party, role, self.now), role) {
            (Ok(()), Some(Role::Guard)) => {
                self.out.send([party], &ToGuard::Welcome { roster });
                for note in &self.expulsions {
                    self.out.send([party], &ToGuard::Expelled(note.clone()));
                }
            }
            (Ok(()), _) => self.out.send([party], &ToMember::Welcome { roster }),
            (Err(_), Some(Role::Guard)) => self.out.push(RelayOutput::Close(party)),
            (Err(refusal), _) => {
                self.out.send([party], &ToMember::Refused(refusal));
                self.out.push(RelayOutput::Close(party));
            }
        }
    }

    /// A party's connection has ended.
    pub fn disconnected(&mut self, party: PublicKey) {
        self.remove(party);
    }

    /// Takes a frame from a party.
    pub fn receive(&mut self, from: PublicKey, frame: &[u8]) {
        if self.attendance.is_present(from)
            && let Err(fault) = decode(frame).and_then(|frame| self.handle(from, frame))
        {
            self.drop_party(from, Some(fault));
        }
    }

    /// Queues bytes for a session's owner, unless the session is over.
    pub fn write(&mut self, session: SessionId, bytes: &[u8]) {
        self.traffic.write(session, bytes);
    }

    /// Ends a session.
    pub fn close_session(&mut self, session: SessionId) {
        self.traffic.close(session);
    }

    /// Does what is due. Call it after any of the above, and at the time that it returns.
    pub fn advance(&mut self, now: Duration) -> Duration {
        // A longer gap is the relay's own delay, and no member's.
        let elapsed = now.saturating_sub(self.now).min(CHECK_INTERVAL);
        self.now = now;
        self.drop_the_late();
        self.drop_stragglers(elapsed);
        self.conclude_inquiry();
        self.prepare();
        self.change_epoch();
        self.traffic.expire(now, &mut self.out);
        let next_check = now + CHECK_INTERVAL;
        self.start_round()
            .map_or(next_check, |it| it.min(next_check))
    }

    /// What the metrics show.
    pub fn status(&self) -> RelayStatus {
        let expelled_guards = self.verdicts.len();
        let (rounds, garbled_cells) = self.traffic.counts();
        RelayStatus {
            members: self.attendance.members().len(),
            crowd: (self.running.as_ref()).map_or(0, |it| it.charter.members.len()),
            standby: self.standby.as_ref().map_or(0, |it| it.present.len()),
            guards: self.roster.parties().guards.len() - expelled_guards,
            guards_up: self.attendance.guards().len(),
            expelled_members: self.attendance.expelled() - expelled_guards,
            expelled_guards,
            epochs: self.epochs,
            rounds,
            garbled_cells,
        }
    }

    /// Frames for a shuffle or an epoch that is over are dropped, since they may have been on their way.
    fn handle(&mut self, from: PublicKey, frame: ToRelay) -> Result<(), Fault> {
        match frame {
            ToRelay::Offer { .. } | ToRelay::Step { .. } | ToRelay::Ready { .. } => {
                (self.preparation.as_mut()).map_or(Ok(()), |it| it.receive(from, frame))
            }
            ToRelay::Answer(answer) => {
                let running = self.running.as_mut();
                if let Some(epoch) = running.filter(|it| it.digest == answer.head.body.epoch) {
                    epoch.take_answer(from, answer, self.now)?;
                    self.decode_rounds();
                }
                Ok(())
            }
            ToRelay::Chunk(chunk) => {
                let mut epochs = self.running.iter_mut().chain(&mut self.next);
                let epoch = epochs.find(|it| it.digest == chunk.body.epoch);
                epoch.map_or(Ok(()), |it| it.take_chunk(from, chunk, self.now))
            }
            ToRelay::Opening(opening) => (self.inquiry.as_mut()).map_or(Ok(()), |it| {
                it.take_opening(from, opening, self.now, &mut self.out)
            }),
            ToRelay::Evidence(evidence) => {
                (self.inquiry.as_mut()).map_or(Ok(()), |it| it.take_evidence(from, *evidence))
            }
            ToRelay::Expelled(note) => {
                if note.applies_to(&self.roster)? {
                    self.expel(note.body.party, note.body.verdict);
                }
                Ok(())
            }
        }
    }
}

#[cfg(test)]
impl Relay {
    /// What a dishonest relay can claim of any bit of the running epoch.
    pub(crate) fn accuse(&mut self, slot: u16, position: u64) -> crate::blame::Accusation {
        (self.running.as_ref().unwrap()).accuse(slot.into(), position, &mut self.rng)
    }
}
