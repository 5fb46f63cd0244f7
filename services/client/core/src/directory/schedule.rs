//! Which request goes next. It follows from what is on disk, and changes nothing.

use pingpong_directory_protocol::{Cursor, Request, Slot, wire::LETTER_SLOTS};
use rand::CryptoRng;

use super::{
    DAY, DirectoryState, JobId, MAX_FRIEND_REQUESTS, NameState, RequestId,
    own_name::Claim,
    stored::{Incoming, JobRow, Outgoing, Stage, Summary, Task},
};
use crate::{View, storage::StoreError};

/// One turn in so many goes to the inbox first, or a long search would hold up all requests.
const INBOX_PERIOD: u64 = 8;
/// After a refusal for the quota. The directory's day may not start when this machine's does.
const QUOTA_WAIT: u32 = 600;

/// What a request is for, and so what its answer means.
pub(super) enum Purpose {
    Claim(Claim),
    /// With its job, unless it is repeated after a restart.
    Release(Option<JobId>),
    /// A search, and a name in it.
    Lookup(JobId, u32),
    /// To find the recipient of a request.
    Recipient(JobId),
    Leave(JobId),
    Withdraw(JobId),
    Collect,
    /// To find the name that a letter gives.
    Check(RequestId),
}

type Next = Result<Option<(Purpose, Vec<u8>)>, StoreError>;

/// All that a choice depends on.
struct Turn<'a> {
    state: DirectoryState<'a>,
    account: &'a View<'a>,
    summary: Summary,
    jobs: Vec<JobRow>,
    letters: Vec<Outgoing>,
    has_lookups: bool,
}

impl DirectoryState<'_> {
    /// The request for the client's `turn`th turn, if a dummy will not do.
    pub(super) fn next(&self, account: &View<'_>, turn: u64, rng: &mut impl CryptoRng) -> Next {
        let summary = self.summary()?;
        let now = Turn {
            state: *self,
            account,
            jobs: self.open_jobs()?,
            letters: self.letters()?,
            has_lookups: !self.is_refused(summary.lookups_refused),
            summary,
        };
        let or = |earlier: Option<_>, later: &mut dyn FnMut() -> Next| match earlier {
            Some(_) => Ok(earlier),
            None => later(),
        };
        let mut next = now.publish(NameState::Publishing, rng)?;
        next = or(next, &mut || now.release_again())?;
        next = or(next, &mut || now.tend_letters())?;
        next = or(next, &mut || now.command(rng))?;
        next = or(next, &mut || now.publish(NameState::Held, rng))?;
        if turn.is_multiple_of(INBOX_PERIOD) {
            next = or(next, &mut || now.inbox())?;
        }
        next = or(next, &mut || now.search())?;
        or(next, &mut || now.inbox())
    }

    fn is_refused(&self, time: Option<u32>) -> bool {
        self.is_today(time) && time.is_some_and(|time| !self.has_passed(QUOTA_WAIT, time))
    }
}

impl Turn<'_> {
    /// A held name goes again daily, which renews its receipt.
    fn publish(&self, state: NameState, rng: &mut impl CryptoRng) -> Next {
        match &self.summary.own {
            Some(own)
                if own.state == state
                    && (state != NameState::Held || self.state.has_passed(DAY, own.published)) =>
            {
                self.claim(self.state.renewal(own), rng)
            }
            _ => Ok(None),
        }
    }

    fn claim(&self, claim: Claim, rng: &mut impl CryptoRng) -> Next {
        if !self.has_lookups {
            return Ok(None);
        }
        let request = self.state.claim_request(&self.summary, &claim, rng)?;
        ask(Purpose::Claim(claim), &request)
    }

    fn release_again(&self) -> Next {
        match &self.summary.released {
            Some((name, true)) => self.release(None, name),
            _ => Ok(None),
        }
    }

    fn release(&self, job: Option<JobId>, name: &str) -> Next {
        let request = Request::release(&self.state.identity()?, &self.state.stored_name(name)?);
        ask(Purpose::Release(job), &request)
    }

    fn tend_letters(&self) -> Next {
        let may_leave = self.has_lookups && !self.state.is_refused(self.summary.letters_refused);
        for letter in &self.letters {
            if letter.stage == Stage::Blocked || !self.state.is_wanted(self.account, letter)? {
                let request = Request::withdraw(Slot::all()[letter.slot]);
                return ask(Purpose::Withdraw(letter.id), &request);
            }
            if let Stage::Due { after, wait } = letter.stage
                && may_leave
                && self.state.has_passed(wait, after)
            {
                return Ok(Some((Purpose::Leave(letter.id), letter.request.clone())));
            }
        }
        Ok(None)
    }

    /// In order, each until it has an answer. Otherwise a lost reply could leave it unclear which name is held.
    fn command(&self, rng: &mut impl CryptoRng) -> Next {
        for job in &self.jobs {
            match (&job.task, &self.summary.own) {
                (Task::Claim { name, voucher }, _) => {
                    let claim = Claim {
                        job: Some(job.id),
                        name: name.clone(),
                        voucher: voucher.clone(),
                    };
                    return self.claim(claim, rng);
                }
                (Task::Release, Some(own)) => return self.release(Some(job.id), &own.name),
                // The claim before it has failed.
                (Task::Release, None) => {
                    return ask(Purpose::Release(Some(job.id)), &Request::dummy());
                }
                (Task::Request(task), _)
                    if task.person.is_none()
                        && self.has_lookups
                        && self.letters.len() < LETTER_SLOTS =>
                {
                    return self.find(Purpose::Recipient(job.id), &task.name);
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The one with the least left, so that one name does not wait for an address book.
    fn search(&self) -> Next {
        let searches = self.jobs.iter().filter_map(|job| match job.task {
            Task::Search { done, total } => Some((total - done, job.id, done)),
            _ => None,
        });
        match searches.min().filter(|_| self.has_lookups) {
            Some((_, job, index)) => {
                let name = self.state.lookup(job, index)?.name;
                self.find(Purpose::Lookup(job, index), &name)
            }
            None => Ok(None),
        }
    }

    fn inbox(&self) -> Next {
        let letters = self.state.all::<Incoming>()?;
        let mut unchecked = (letters.iter()).filter_map(|it| Some((it.id, it.unchecked_name()?)));
        let may_check = self.has_lookups && self.state.may_check(&self.summary);
        match (unchecked.next(), &self.summary.own) {
            (Some((id, name)), _) if may_check => self.find(Purpose::Check(id), name),
            (_, Some(own))
                if own.state == NameState::Held && letters.len() < MAX_FRIEND_REQUESTS =>
            {
                let (identity, name) = (self.state.identity()?, self.state.stored_name(&own.name)?);
                let request = Request::collect(&identity, &name, Cursor(self.summary.cursor));
                ask(Purpose::Collect, &request)
            }
            _ => Ok(None),
        }
    }

    fn find(&self, purpose: Purpose, name: &str) -> Next {
        ask(purpose, &Request::find(&self.state.stored_name(name)?))
    }
}

fn ask(purpose: Purpose, request: &Request) -> Next {
    Ok(Some((purpose, request.as_bytes().into())))
}
