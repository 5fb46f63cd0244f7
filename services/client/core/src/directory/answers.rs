//! What each event does. An answer that does not fit its request does nothing, so the request goes again.

use pingpong_directory_protocol::{Answer, Reply};

use super::{
    Availability, DirectoryState, Failure, JobId, NameState, News, Outcome,
    pins::Found,
    schedule::Purpose,
    stored::{Outgoing, Stage, Summary},
};
use crate::{Transaction, frames::DirectoryEvent, storage::StoreError};

impl DirectoryState<'_> {
    /// `purpose` is that of the request whose ticket the event has.
    pub(super) fn apply(
        &self,
        account: &mut Transaction<'_>,
        event: &DirectoryEvent,
        purpose: Option<&Purpose>,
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
                    news.extend(self.note_founding(&mut summary, founded)?);
                    if let Some(purpose) = purpose {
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
    fn note_founding(
        &self,
        summary: &mut Summary,
        founded: u64,
    ) -> Result<Option<News>, StoreError> {
        if summary
            .founded
            .replace(founded)
            .is_none_or(|it| it == founded)
        {
            return Ok(None);
        }
        summary.has_restarted = true;
        summary.doubtful_slots.fill(true);
        (summary.lookups_refused, summary.letters_refused) = (None, None);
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
        for letter in letters {
            let stage = Stage::NOW;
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
            Purpose::Leave(_) => summary.letters_refused = refused,
            Purpose::Release(_) | Purpose::Withdraw(_) | Purpose::Collect => {}
            _ => summary.lookups_refused = refused,
        }
        match (purpose, answer) {
            (Purpose::Claim(claim), _) => return self.claim_answered(summary, claim, answer),
            (Purpose::Collect, _) => return self.collect_answered((summary, account), answer),
            (&Purpose::Check(id), _) => return self.check_answered(summary, id, (answer, reply)),
            (&Purpose::Lookup(job, index), _) => self.looked_up(summary, (job, index), answer)?,
            (&Purpose::Recipient(job), _) => {
                self.recipient_answered((summary, account), job, answer)?;
            }
            (&Purpose::Leave(id), _) => self.leave_answered(summary, id, answer)?,
            (&Purpose::Withdraw(id), Answer::Withdrawn) => {
                self.withdrawn((summary, account), id)?
            }
            // `NotYours` if an earlier reply was lost, and `Nothing` if there was no name to release.
            (&Purpose::Release(job), Answer::Released | Answer::NotYours | Answer::Nothing) => {
                self.released(summary, job)?;
            }
            (Purpose::Withdraw(_) | Purpose::Release(_), _) => {}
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
