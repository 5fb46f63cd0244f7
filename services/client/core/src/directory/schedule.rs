//! Which request goes next. It follows from what is on disk, and changes nothing.
//!
//! The host can watch a name's record, and the inbox of a name that it holds. So whatever changes
//! those goes first, and never waits for a search or for the quota of lookups.

use pingpong_directory_protocol::{Cursor, Request, Slot, wire::LETTER_SLOTS};
use rand::CryptoRng;

use super::{
    DAY, DirectoryState, JobId, NameState, RequestId,
    own_name::Claim,
    stored::{Incoming, JobRow, Outgoing, Stage, Summary, Task},
    sweep::Step,
};
use crate::{View, storage::StoreError};

/// One turn in so many is a [`Purpose::Probe`], and in the next a check goes before any search.
const INBOX_PERIOD: u64 = 8;
/// After a refusal for a quota. The directory's day may not start when this machine's does.
const QUOTA_WAIT: u32 = 600;

pub(super) struct Plan {
    pub(super) purpose: Purpose,
    pub(super) is_in_sweep: bool,
}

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
    /// The only collect that leads to a new claim if the name has gone. Otherwise the host could take
    /// a name away, and tell by how soon it is back whether a search is under way.
    Probe,
    /// To find the name that a letter gives.
    Check(RequestId),
    /// Only that it is answered matters.
    Nothing,
}

type Next = Result<Option<(Purpose, Vec<u8>)>, StoreError>;

/// All that a choice depends on.
struct Turn<'a> {
    state: DirectoryState<'a>,
    account: &'a View<'a>,
    number: u64,
    summary: Summary,
    jobs: Vec<JobRow>,
    letters: Vec<Outgoing>,
    has_lookups: bool,
}

impl DirectoryState<'_> {
    /// The request for the client's turn of this number, unless a dummy will do.
    pub(super) fn next(
        &self,
        account: &View<'_>,
        number: u64,
        rng: &mut impl CryptoRng,
    ) -> Result<Option<(Plan, Vec<u8>)>, StoreError> {
        let summary = self.summary()?;
        let turn = Turn {
            state: *self,
            account,
            number,
            jobs: self.open_jobs()?,
            letters: self.letters()?,
            has_lookups: !self.is_refused(summary.lookups_refused),
            summary,
        };
        let mut next = or(turn.publish(rng), || turn.release_again());
        if number.is_multiple_of(INBOX_PERIOD) {
            next = or(next, || turn.collect(Purpose::Probe));
        }
        let step = turn.sweep_step().filter(|_| matches!(next, Ok(None)));
        let is_in_sweep = step.is_some();
        next = match step {
            Some(step) => turn.sweep(&step),
            None => {
                let next = or(next, || turn.tend_letters());
                or(or(next, || turn.command(rng)), || turn.unseen_work())
            }
        };
        Ok(next?.map(|(purpose, request)| {
            (
                Plan {
                    purpose,
                    is_in_sweep,
                },
                request,
            )
        }))
    }

    fn is_refused(&self, time: Option<u32>) -> bool {
        self.is_today(time) && time.is_some_and(|time| !self.has_passed(QUOTA_WAIT, time))
    }
}

impl Turn<'_> {
    /// A held name goes again daily, which renews its receipt and counts against no quota.
    fn publish(&self, rng: &mut impl CryptoRng) -> Next {
        let Some(own) = &self.summary.own else {
            return Ok(None);
        };
        match own.state {
            NameState::Publishing if self.may_claim() => {}
            NameState::Held if self.state.has_passed(DAY, own.published) => {}
            _ => return Ok(None),
        }
        self.claim(self.state.renewal(own), rng)
    }

    fn may_claim(&self) -> bool {
        !self.state.is_refused(self.summary.claims_refused)
    }

    fn claim(&self, claim: Claim, rng: &mut impl CryptoRng) -> Next {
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

    fn sweep_step(&self) -> Option<Step> {
        let waits = |it: &Outgoing| it.stage == Stage::Deferred || self.state.has_expired(it);
        (self.summary.sweep).step(&self.state, self.letters.iter().any(waits))
    }

    /// It always makes a request, whose answer moves the sweep on.
    fn sweep(&self, step: &Step) -> Next {
        let letter = match *step {
            Step::Empty(slot) => return withdraw(Purpose::Nothing, slot),
            Step::Tend(slot) => self.letters.iter().find(|letter| letter.slot == slot),
        };
        match letter {
            Some(it)
                if self.state.has_expired(it) || !self.state.is_wanted(self.account, it)? =>
            {
                withdraw(Purpose::Withdraw(it.id), it.slot)
            }
            Some(it) if it.stage != Stage::Left => leave(it),
            _ => or(self.unseen_work(), || {
                ask(Purpose::Nothing, &Request::dummy())
            }),
        }
    }

    /// What the user, or a letter's own recipient, has just caused.
    fn tend_letters(&self) -> Next {
        for letter in &self.letters {
            if !self.state.is_wanted(self.account, letter)? {
                return withdraw(Purpose::Withdraw(letter.id), letter.slot);
            }
            if letter.stage == Stage::New {
                return leave(letter);
            }
        }
        Ok(None)
    }

    /// In order, each until it has an answer. Otherwise a lost reply could leave it unclear which name is held.
    fn command(&self, rng: &mut impl CryptoRng) -> Next {
        for job in &self.jobs {
            match (&job.task, &self.summary.own) {
                (Task::Claim { .. }, _) if !self.may_claim() => break,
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

    /// Finds and collects, which change nothing that anybody could watch.
    fn unseen_work(&self) -> Next {
        let find = match self.number % INBOX_PERIOD {
            1 => or(self.check(), || self.search()),
            _ => or(self.search(), || self.check()),
        };
        or(find, || self.collect(Purpose::Collect))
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

    fn check(&self) -> Next {
        let letters = self.state.all::<Incoming>()?;
        let mut unchecked = (letters.iter()).filter_map(|it| Some((it.id, it.unchecked_name()?)));
        let may_check = self.has_lookups && self.state.may_check(&self.summary);
        match unchecked.next().filter(|_| may_check) {
            Some((id, name)) => self.find(Purpose::Check(id), name),
            None => Ok(None),
        }
    }

    fn collect(&self, purpose: Purpose) -> Next {
        match &self.summary.own {
            Some(own) if own.state == NameState::Held => {
                let (identity, name) = (self.state.identity()?, self.state.stored_name(&own.name)?);
                let cursor = Cursor(self.summary.cursor);
                ask(purpose, &Request::collect(&identity, &name, cursor))
            }
            _ => Ok(None),
        }
    }

    fn find(&self, purpose: Purpose, name: &str) -> Next {
        ask(purpose, &Request::find(&self.state.stored_name(name)?))
    }
}

fn or(first: Next, second: impl FnOnce() -> Next) -> Next {
    first?.map_or_else(second, |next| Ok(Some(next)))
}

fn leave(letter: &Outgoing) -> Next {
    Ok(Some((Purpose::Leave(letter.id), letter.request.clone())))
}

fn withdraw(purpose: Purpose, slot: usize) -> Next {
    ask(purpose, &Request::withdraw(Slot::all()[slot]))
}

fn ask(purpose: Purpose, request: &Request) -> Next {
    Ok(Some((purpose, request.as_bytes().into())))
}
