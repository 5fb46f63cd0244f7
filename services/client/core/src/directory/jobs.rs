//! Starting jobs, showing them and ending them. Searches, which are nothing more than jobs, are here too.

use rand::RngExt;

use super::{
    Availability, DAY, DirectoryError, DirectoryState, DirectoryStatus, Entry, Failure, Job, JobId,
    JobKind, JobState, Lookup, MAX_SEARCH_NAMES, Outcome,
    stored::{JobRow, LookupRow, Row, Seed, Summary, Task, lookup_key, numbered},
};
use crate::{Transaction, error::Error, storage::StoreError};

/// The most jobs that wait, and the most that are kept when they have ended.
pub(super) const MAX_JOBS: usize = 64;
const KEPT_FOR: u32 = 7 * DAY;
/// How much is kept of a label, and of a text that is no name.
const MAX_SHOWN_CHARS: usize = 200;

impl DirectoryState<'_> {
    /// How the account stands.
    pub fn status(&self) -> Result<DirectoryStatus, StoreError> {
        let summary = self.summary()?;
        Ok(DirectoryStatus {
            availability: summary.availability,
            name: summary.own.map(|own| own.show()),
            requests: self.ready_letters()?.len() as u32,
            founded: summary.founded,
        })
    }

    /// Starts to look for names. An entry that cannot be a name gets that as its answer.
    pub fn find(&self, account: &mut Transaction<'_>, entries: &[Entry]) -> Result<JobId, Error> {
        let total = match entries.len() {
            0 => return Err(DirectoryError::EmptySearch.into()),
            count @ ..=MAX_SEARCH_NAMES => count as u32,
            _ => return Err(DirectoryError::LongSearch.into()),
        };
        let job = self.start(account, Task::Search { done: 0, total })?;
        let short = |text: &str| String::from_iter(text.chars().take(MAX_SHOWN_CHARS));
        for (index, entry) in (0..).zip(entries) {
            let (name, outcome) = match self.name(&entry.name) {
                Ok(name) => (name.to_string(), None),
                Err(why) => (short(&entry.name), Some(Outcome::NotAName(why.to_string()))),
            };
            self.put(&LookupRow {
                job,
                index,
                name,
                asked: short(&entry.name),
                label: entry.label.as_deref().map(short),
                outcome,
            })?;
        }
        self.advance_search(job)?;
        Ok(job)
    }

    /// One job, unless it has been forgotten.
    pub fn job(&self, id: JobId) -> Result<Option<Job>, StoreError> {
        let summary = self.summary()?;
        Ok(self.job_row(id)?.map(|row| self.show_job(&summary, row)))
    }

    /// Every job, oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>, StoreError> {
        let (summary, rows) = (self.summary()?, self.all()?.into_iter());
        Ok(rows.map(|row| self.show_job(&summary, row)).collect())
    }

    /// A search's answers so far, but for the first `from`.
    pub fn lookups(&self, id: JobId, from: u32) -> Result<Vec<Lookup>, StoreError> {
        let Some(Task::Search { done, .. }) = self.job_row(id)?.map(|job| job.task) else {
            return Ok(Vec::new());
        };
        let show = |index| {
            let row = self.lookup(id, index)?;
            Ok(Lookup {
                outcome: row.outcome.ok_or(StoreError::Missing)?,
                name: row.name,
                asked: row.asked,
                label: row.label,
            })
        };
        (from..done).map(show).collect()
    }

    /// Deletes a job, which stops a search, or a request whose recipient has not been found yet.
    ///
    /// A claim or a release stays until it ends, since the directory may have carried it out already.
    pub fn forget(&self, id: JobId) -> Result<(), StoreError> {
        let Some(job) = self.job_row(id)? else {
            return Ok(());
        };
        match job.task {
            Task::Claim { .. } | Task::Release if job.ended.is_none() => return Ok(()),
            Task::Search { total, .. } => (0..total).try_for_each(|index| {
                (self.records).set(LookupRow::KIND, &lookup_key(id, index), None)
            })?,
            _ => {}
        }
        self.delete(&job)
    }

    pub(super) fn start(&self, account: &mut Transaction<'_>, task: Task) -> Result<JobId, Error> {
        account.check_may_use_directory()?;
        let mut summary = self.summary()?;
        if summary.availability == Availability::Absent {
            return Err(DirectoryError::NoDirectory.into());
        }
        if self.open_jobs()?.len() >= MAX_JOBS {
            return Err(DirectoryError::TooManyJobs.into());
        }
        self.make_identity(account)?;
        summary.last_job += 1;
        summary.number += u64::from(matches!(task, Task::Claim { .. }));
        // Another refusal costs nothing, and this job may not need what has run out.
        summary.forget_refusals();
        self.put(&summary)?;
        self.put(&JobRow {
            id: summary.last_job,
            task,
            ended: None,
            failure: None,
        })?;
        Ok(summary.last_job)
    }

    pub(super) fn make_identity(&self, account: &mut Transaction<'_>) -> Result<(), StoreError> {
        match self.get::<Seed>("")? {
            Some(_) => Ok(()),
            None => self.put(&Seed(account.rng().random())),
        }
    }

    pub(super) fn job_row(&self, id: JobId) -> Result<Option<JobRow>, StoreError> {
        self.get(&numbered(id))
    }

    pub(super) fn open_jobs(&self) -> Result<Vec<JobRow>, StoreError> {
        let mut jobs = self.all::<JobRow>()?;
        jobs.retain(|job| job.ended.is_none());
        Ok(jobs)
    }

    /// Does nothing if the job has ended already, or has been forgotten.
    pub(super) fn end(&self, id: JobId, failure: Option<Failure>) -> Result<(), StoreError> {
        match self.job_row(id)?.filter(|job| job.ended.is_none()) {
            Some(job) => self.put(&JobRow {
                ended: Some(self.now),
                failure,
                ..job
            }),
            None => Ok(()),
        }
    }

    pub(super) fn forget_old_jobs(&self) -> Result<(), StoreError> {
        let jobs = self.all::<JobRow>()?.into_iter();
        let mut ended = Vec::from_iter(jobs.filter_map(|job| Some((job.ended?, job.id))));
        ended.sort_unstable();
        for (later, (time, id)) in ended.into_iter().rev().enumerate() {
            if later >= MAX_JOBS || self.has_passed(KEPT_FOR, time) {
                self.forget(id)?;
            }
        }
        Ok(())
    }

    pub(super) fn lookup(&self, job: JobId, index: u32) -> Result<LookupRow, StoreError> {
        self.get(&lookup_key(job, index))?
            .ok_or(StoreError::Missing)
    }

    /// Moves a search past the names that have an answer.
    pub(super) fn advance_search(&self, id: JobId) -> Result<(), StoreError> {
        let Some(mut job) = self.job_row(id)? else {
            return Ok(());
        };
        if let Task::Search { done, total } = &mut job.task {
            while done < total && self.lookup(id, *done)?.outcome.is_some() {
                *done += 1;
            }
            job.ended = (done == total).then_some(self.now);
        }
        self.put(&job)
    }

    pub(super) fn is_today(&self, time: Option<u32>) -> bool {
        time.is_some_and(|time| time / DAY == self.now / DAY)
    }

    fn show_job(&self, summary: &Summary, job: JobRow) -> Job {
        let is_over_quota = self.is_today(match &job.task {
            Task::Release => None,
            Task::Claim { .. } => summary.claims_refused,
            Task::Request(task) if task.person.is_some() => summary.letters_refused,
            Task::Request(_) | Task::Search { .. } => summary.lookups_refused,
        });
        let state = match (job.failure, job.ended) {
            (Some(failure), _) => JobState::Failed(failure),
            (None, Some(_)) => JobState::Done,
            (None, None) if is_over_quota => JobState::OverQuota,
            (None, None) => JobState::Waiting,
        };
        let kind = match job.task {
            Task::Claim { name, .. } => JobKind::Claim { name },
            Task::Release => JobKind::Release,
            Task::Search { done, total } => JobKind::Search { done, total },
            Task::Request(task) => JobKind::Request {
                name: task.name,
                local: task.local,
                person: task.person,
            },
        };
        Job {
            id: job.id,
            kind,
            state,
        }
    }
}
