//! What each event does. An answer that does not fit its request does nothing, so the request goes again.

use pingpong_directory_protocol::{Answer, Reply};

use super::{
    Availability, DirectoryState, Failure, JobId, NameState, News, Outcome,
    pins::Found,
    schedule::{Plan, Purpose},
    stored::{Outgoing, Stage, Summary},
    sweep::Sweep,
};
use crate::{Transaction, frames::DirectoryEvent, storage::StoreError};

impl DirectoryState<'_> {
    /// `plan` is that of the request whose ticket the event has.
    pub(super) fn apply(
        &self,
        account: &mut Transaction<'_>,
        event: &DirectoryEvent,
        plan: Option<&Plan>,
    ) -> Result<Vec<News>, StoreError> {
        let (mut summary, mut news) = (self.summary()?, Vec::new());
        summary.availability = match event {
            DirectoryEvent::Offered(true) => Availability::Available,
            DirectoryEvent::Offered(false) => {
                for job in self.open_jobs()? {
                    self.end(job.id, Some(Failure::NoDirectory))?;
                }
                Availability::Absent
            }
            DirectoryEvent::Unavailable { .. } => Availability::Unavailable,
            DirectoryEvent::Full { .. } => Availability::Full,
            DirectoryEvent::Answered { reply: bytes, .. } => match Reply::decode(bytes) {
                Ok(Reply { founded, answer }) => {
                    // Before a restart is noted, which begins a new sweep.
                    if plan.is_some_and(|plan| plan.is_in_sweep) {
                        summary.sweep.advance(self.now);
                    }
                    let is_restart = summary.founded.is_some_and(|it| it != founded);
                    summary.founded = Some(founded);
                    if is_restart {
                        news.extend(self.restarted(&mut summary)?);
                    }
                    // That sweep empties every slot, so a letter has to be left again in any case.
                    let counts =
                        |it: &&Plan| !(is_restart && matches!(it.purpose, Purpose::Leave(_)));
                    if let Some(Plan { purpose, .. }) = plan.filter(counts) {
                        let reply = (&answer, &bytes[..]);
                        news.extend(self.answered((&mut summary, account), purpose, reply)?);
                    }
                    Availability::Available
                }
                Err(_) => Availability::Unavailable,
            },
        };
        self.put(&summary)?;
        self.forget_old_jobs()?;
        self.forget_old_letters(account)?;
        Ok(news)
    }

    /// After a restart the directory may have lost everything, or only its latest changes.
    fn restarted(&self, summary: &mut Summary) -> Result<Option<News>, StoreError> {
        summary.has_restarted = true;
        summary.sweep = Sweep::after_restart();
        summary.forget_refusals();
        if let Some(own) = summary
            .own
            .as_mut()
            .filter(|it| it.state == NameState::Held)
        {
            own.state = NameState::Publishing;
        }
        if let Some((_, may_be_back)) = &mut summary.released {
            *may_be_back = true;
        }
        let letters = self.letters()?;
        let has_published = summary.own.is_some() || !letters.is_empty();
        for letter in letters
            .into_iter()
            .filter(|it| it.stage != Stage::Abandoned)
        {
            let stage = Stage::Deferred;
            self.put(&Outgoing { stage, ..letter })?;
        }
        Ok(has_published.then_some(News::Restarted))
    }

    fn answered(
        &self,
        (summary, account): (&mut Summary, &mut Transaction<'_>),
        purpose: &Purpose,
        (answer, reply): (&Answer, &[u8]),
    ) -> Result<Option<News>, StoreError> {
        let refused = (*answer == Answer::OverQuota).then_some(self.now);
        match purpose {
            Purpose::Claim(_) => summary.claims_refused = refused,
            Purpose::Leave(_) => summary.letters_refused = refused,
            Purpose::Lookup(..) | Purpose::Recipient(_) | Purpose::Check(_) => {
                summary.lookups_refused = refused;
            }
            _ => {}
        }
        match (purpose, answer) {
            (Purpose::Claim(claim), _) => return self.claim_answered(summary, claim, answer),
            // The claim will tell whether it is lost.
            (Purpose::Probe, Answer::NotYours) => {
                (summary.own.iter_mut()).for_each(|own| own.state = NameState::Publishing);
            }
            (Purpose::Collect | Purpose::Probe, _) => {
                return self.collect_answered((summary, account), answer);
            }
            (&Purpose::Check(id), _) => return self.check_answered(summary, id, (answer, reply)),
            (&Purpose::Lookup(job, index), _) => self.looked_up(summary, (job, index), answer)?,
            (&Purpose::Recipient(job), _) => {
                self.recipient_answered((summary, account), job, answer)?;
            }
            (&Purpose::Leave(id), _) => self.leave_answered(id, answer)?,
            (&Purpose::Withdraw(id), Answer::Withdrawn) => self.withdrawn(account, id)?,
            // `NotYours` if an earlier reply was lost, and `Nothing` if there was no name to release.
            (&Purpose::Release(job), Answer::Released | Answer::NotYours | Answer::Nothing) => {
                self.released(summary, job)?;
            }
            (Purpose::Withdraw(_) | Purpose::Release(_) | Purpose::Nothing, _) => {}
        }
        Ok(None)
    }

    fn looked_up(
        &self,
        summary: &Summary,
        (job, index): (JobId, u32),
        answer: &Answer,
    ) -> Result<(), StoreError> {
        if self.job_row(job)?.is_none_or(|job| job.ended.is_some()) {
            return Ok(());
        }
        let mut lookup = self.lookup(job, index)?;
        lookup.outcome = Some(
            match Found::read(&self.stored_name(&lookup.name)?, answer) {
                Some(Ok(found)) => {
                    let person = self.judge(summary, &found)?;
                    self.pin(summary, &found.record, false)?;
                    Outcome::Found(person)
                }
                Some(Err(Failure::NotFound)) => Outcome::NotFound,
                Some(Err(Failure::LookAlike(other))) => Outcome::LookAlike(other),
                Some(Err(_)) => Outcome::Unreadable,
                None => return Ok(()),
            },
        );
        self.put(&lookup)?;
        self.advance_search(job)
    }
}
