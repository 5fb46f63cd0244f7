//! How the relay goes from one epoch to the next, as parties come, go and misbehave.

use std::{collections::BTreeSet, time::Duration};

use super::{
    Relay, RelayOutput,
    epoch::{Epoch, Outcome},
    inquiry::{Finding, Inquiry},
    preparation::{Preparation, Progress},
};
use crate::{
    Fault, MIN_CROWD, PublicKey, Refusal, Role,
    blame::Verdict,
    expulsion::Expulsion,
    frames::{ToGuard, ToMember, encode},
    lock,
};

/// A member straggles once it is behind the others by the timeout over this,
const GRACE_DIVISOR: u32 = 5;
/// and is dropped when that adds up to this many timeouts.
const STRAGGLING_ALLOWANCE: u32 = 4;

impl Relay {
    /// Keeps a shuffle ready that has everybody in it.
    pub(super) fn prepare(&mut self) {
        if let Some(preparation) = self.preparation.take() {
            let number = preparation.number;
            match preparation.advance(self.now, &self.verdicts, &mut self.rng, &mut self.out) {
                Progress::Waiting(preparation) => self.preparation = Some(*preparation),
                Progress::Failed => self.release(number),
                Progress::Done(prepared) => {
                    if let Some(replaced) = self.standby.replace(*prepared) {
                        self.release(replaced.number);
                    }
                }
            }
            return;
        }
        let (members, status) = (self.attendance.members(), self.status());
        if members.len() >= MIN_CROWD
            && status.standby < members.len()
            && status.guards_up == status.guards
            && status.guards > 0
            // A crowd that is waiting for its next epoch does not wait for newcomers too.
            && (self.attendance.finish_gathering(self.now)
                || (self.running.is_none() && self.attendance.continuing.len() >= MIN_CROWD))
        {
            self.shuffles += 1;
            let guards = self.roster.parties().guards.iter().map(|guard| guard.key);
            self.preparation = Some(Preparation::begin(
                (&self.roster, self.shuffles),
                self.attendance.members().clone(),
                (guards.filter(|&guard| !self.attendance.is_expelled(guard))).collect(),
                self.now,
                &mut self.out,
            ));
        }
    }

    /// The guards start on the next epoch while the running one goes on, so only a departure pauses.
    pub(super) fn change_epoch(&mut self) {
        if self.inquiry.is_some() {
            return;
        }
        let is_due = |present: &BTreeSet<PublicKey>| {
            let has_newcomer = !present.is_subset(&self.attendance.continuing);
            let is_over = |it: &Epoch| has_newcomer || self.now >= it.started + self.timing.epoch;
            present.len() >= MIN_CROWD && self.running.as_ref().is_none_or(is_over)
        };
        if self.next.is_none()
            && let Some(prepared) = self.standby.take_if(|it| is_due(&it.present))
        {
            self.next = Some(Epoch::new(prepared, self.now, &mut self.out));
        }
        let is_quiet = self.running.as_ref().is_none_or(Epoch::is_quiet);
        if let Some(mut epoch) = self.next.take_if(|next| is_quiet && next.has_pads()) {
            if let Some(old) = self.running.take() {
                self.previous = old.history;
                self.release(old.number);
            }
            let continuing = &mut self.attendance.continuing;
            let slots = epoch.start(self.previous, continuing, self.now, &mut self.out);
            *continuing = epoch.charter.member_keys().into_iter().collect();
            self.traffic.begin(slots, self.now);
            self.running = Some(epoch);
            self.epochs += 1;
        }
    }

    /// Returns when the next round is due, unless that depends on a frame.
    pub(super) fn start_round(&mut self) -> Option<Duration> {
        let is_ending = self.next.as_ref().is_some_and(Epoch::has_pads);
        let epoch = (self.running.as_mut()).filter(|it| !is_ending && it.has_room())?;
        if self.now >= self.traffic.next_round(self.now) {
            let round = self.traffic.plan(epoch.next_round(), self.now);
            epoch.send(round, self.now, &mut self.out);
        }
        epoch.has_room().then(|| self.traffic.next_round(self.now))
    }

    pub(super) fn decode_rounds(&mut self) {
        while let Some(epoch) = &mut self.running
            && let Some((round, outcome)) = epoch.decode()
        {
            let inquiry = match outcome {
                Outcome::Locked(member) => {
                    Inquiry::about_shares(epoch, round, member, self.now, &mut self.out)
                }
                Outcome::Open(keys, sum) => {
                    let Err((slot, bit)) = self.traffic.read(&round, &sum, self.now, &mut self.out)
                    else {
                        continue;
                    };
                    let accusation = epoch.accuse(slot, round.offset * 8 + bit, &mut self.rng);
                    Inquiry::about_trap(epoch, round, keys, accusation, self.now, &mut self.out)
                }
            };
            self.inquiry = Some(inquiry);
            self.stop();
        }
    }

    pub(super) fn conclude_inquiry(&mut self) {
        let Some(inquiry) = &mut self.inquiry else {
            return;
        };
        let Some(finding) = inquiry.finding(self.now, self.timing.timeout) else {
            return;
        };
        let number = inquiry.number;
        self.inquiry = None;
        match finding {
            Finding::Proved(culprit, verdict) => {
                let members = Vec::from_iter(self.attendance.members().iter().copied());
                let frame = encode(&ToMember::Verdict(verdict.clone()));
                self.previous = lock::extend(&self.previous, &frame);
                self.out.push(RelayOutput::Send(members, frame));
                let is_guard = self.roster.role(culprit) == Some(Role::Guard);
                self.expel(culprit, is_guard.then_some(verdict));
            }
            Finding::Unsigned(member) => self.expel(member, None),
            Finding::Silent(parties) => {
                parties.into_iter().for_each(|it| self.drop_party(it, None))
            }
        }
        self.release(number);
    }

    pub(super) fn drop_the_late(&mut self) {
        let (now, timeout) = (self.now, self.timing.timeout);
        let epochs = self.running.iter().chain(&self.next);
        let late = (epochs.flat_map(|epoch| epoch.late(now, timeout)))
            .chain(self.preparation.iter().flat_map(|it| it.late(now, timeout)));
        for party in BTreeSet::from_iter(late) {
            self.drop_party(party, None);
        }
    }

    /// Catches a member that answers, or leaves, just before each timeout.
    pub(super) fn drop_stragglers(&mut self, elapsed: Duration) {
        let Some(epoch) = &self.running else {
            return;
        };
        let timeout = self.timing.timeout;
        for member in epoch.stragglers(self.now, timeout / GRACE_DIVISOR) {
            if self.attendance.charge(member, elapsed, self.now) > timeout * STRAGGLING_ALLOWANCE {
                self.drop_party(member, None);
            }
        }
    }

    pub(super) fn drop_party(&mut self, party: PublicKey, fault: Option<Fault>) {
        let Some((role, name)) = self.roster.find(party) else {
            return;
        };
        self.out
            .push(RelayOutput::Dropped(role, name.into(), fault));
        if role == Role::Member {
            self.attendance.suspend(party, self.now);
        }
        self.hang_up(party);
    }

    /// A guard has a `verdict`, and a member has none.
    pub(super) fn expel(&mut self, party: PublicKey, verdict: Option<Box<Verdict>>) {
        let is_new = !self.attendance.is_expelled(party);
        let Some((role, name)) = self.roster.find(party).filter(|_| is_new) else {
            return;
        };
        self.out.push(RelayOutput::Expelled(role, name.into()));
        if self.attendance.members().contains(&party) {
            (self.out).send([party], &ToMember::Refused(Refusal::Expelled));
        }
        self.attendance.expel(party);
        self.hang_up(party);
        self.verdicts.extend(verdict.as_deref().cloned());
        let note = self.key.sign(Expulsion { party, verdict });
        let guards = self.attendance.guards().iter().copied();
        self.out.send(guards, &ToGuard::Expelled(note.clone()));
        self.expulsions.push(note);
    }

    fn hang_up(&mut self, party: PublicKey) {
        if self.attendance.is_present(party) {
            self.out.push(RelayOutput::Close(party));
        }
        self.remove(party);
    }

    /// No round can be decoded without the party, but a shuffle is good without a member: its slots
    /// stay closed, like those of anybody who has nothing to say.
    pub(super) fn remove(&mut self, party: PublicKey) {
        let Some(role) = self.attendance.remove(party) else {
            return;
        };
        self.inquiry.iter_mut().for_each(|it| it.remove(party));
        let has_party = |epoch: &Epoch| epoch.charter.find(party).is_some();
        if self.running.as_ref().is_some_and(has_party) {
            self.stop();
        }
        let mut lost = Vec::from_iter(self.next.take_if(|it| has_party(it)).map(|it| it.number));
        if role == Role::Guard {
            lost.extend(self.preparation.take().map(|it| it.number));
            lost.extend(self.standby.take().map(|it| it.number));
        }
        lost.into_iter().for_each(|number| self.release(number));
        self.preparation.iter_mut().for_each(|it| it.remove(party));
        if let Some(standby) = &mut self.standby {
            standby.present.remove(&party);
        }
    }

    fn stop(&mut self) {
        let Some(epoch) = self.running.take() else {
            return;
        };
        self.previous = epoch.history;
        self.traffic.end(self.now);
        let crowd = self.attendance.continuing.iter().copied();
        self.out.send(crowd, &ToMember::Stop);
        // Blame needs the guards' secrets a little longer.
        if self.inquiry.is_none() {
            self.release(epoch.number);
        }
    }

    /// Lets the guards forget a shuffle, and its epoch.
    fn release(&mut self, number: u64) {
        let guards = self.attendance.guards().iter().copied();
        self.out.send(guards, &ToGuard::End { number });
    }
}
