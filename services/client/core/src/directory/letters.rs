//! The user's own requests to be friends. Each is a letter with a new invitation in it.
//!
//! A letter is withdrawn when its invitation is answered or removed, or after 30 days. Never earlier
//! to make room: its recipient would see that the sender has written to somebody else.

use pingpong_directory_protocol::{
    Answer, Letter, LetterError, MAX_NOTE_BYTES, Request, Slot, wire::LETTER_SLOTS,
};
use rand::seq::IteratorRandom;

use super::{
    DAY, DirectoryError, DirectoryState, Failure, JobId, NameState, NewRequest, SentRequest,
    SentState, Warning,
    pins::Found,
    stored::{JobRow, Outgoing, RequestTask, Stage, Summary, Task, numbered},
};
use crate::{Transaction, View, error::Error, invitation::Invitation, names, storage::StoreError};

const LIFETIME: u32 = 30 * DAY;

impl DirectoryState<'_> {
    /// Starts to ask the owner of a name to be friends. The invitation is made once they are found.
    pub fn request(
        &self,
        account: &mut Transaction<'_>,
        request: &NewRequest,
    ) -> Result<JobId, Error> {
        let name = self.name(&request.name)?.to_string();
        let task = RequestTask {
            local: request.local.clone().unwrap_or_else(|| name.clone()),
            note: one_line(&request.note).map_err(DirectoryError::from)?,
            takes_new_owner: request.takes_new_owner,
            person: None,
            name,
        };
        let asked = self.asked(account)?;
        if asked.contains(&task.name) {
            return Err(DirectoryError::AlreadyAsked(task.name).into());
        }
        if asked.len() >= LETTER_SLOTS {
            return Err(DirectoryError::TooManyRequests.into());
        }
        let job = self.start(account, Task::Request(task.clone()))?;
        // Only a trial, so that what is wrong with the local name is said now.
        self.invite(account, &task)?;
        drop(account.take_changes());
        Ok(job)
    }

    /// The user's requests that have had no answer.
    pub fn sent_requests(&self, account: &View<'_>) -> Result<Vec<SentRequest>, StoreError> {
        let mut sent = Vec::new();
        for letter in self.all::<Outgoing>()? {
            let Some(local) = self.invited_as(account, &letter)? else {
                continue;
            };
            let state = match letter.stage {
                Stage::New | Stage::Deferred => SentState::Sending,
                Stage::Left => SentState::Waiting,
                Stage::Abandoned | Stage::Withdrawn => SentState::Expired,
            };
            sent.push(SentRequest {
                name: letter.name,
                local,
                since: letter.since,
                state,
            });
        }
        Ok(sent)
    }

    /// The letters that have a slot.
    pub(super) fn letters(&self) -> Result<Vec<Outgoing>, StoreError> {
        let mut letters = self.all::<Outgoing>()?;
        letters.retain(|letter| letter.stage != Stage::Withdrawn);
        Ok(letters)
    }

    pub(super) fn has_expired(&self, letter: &Outgoing) -> bool {
        self.now.saturating_sub(letter.since) >= LIFETIME
    }

    pub(super) fn is_wanted(&self, account: &View<'_>, it: &Outgoing) -> Result<bool, StoreError> {
        Ok(it.stage != Stage::Abandoned && self.invited_as(account, it)?.is_some())
    }

    pub(super) fn recipient_answered(
        &self,
        (summary, account): (&Summary, &mut Transaction<'_>),
        id: JobId,
        answer: &Answer,
    ) -> Result<(), StoreError> {
        let Some(job @ JobRow { ended: None, .. }) = self.job_row(id)? else {
            return Ok(());
        };
        let Task::Request(mut task) = job.task else {
            return Ok(());
        };
        let found = match Found::read(&self.stored_name(&task.name)?, answer) {
            Some(Ok(found)) => found,
            Some(Err(failure)) => return self.end(id, Some(failure)),
            None => return Ok(()),
        };
        let person = self.judge(summary, &found)?;
        let failure = if *found.record.owner() == self.identity()?.owner(found.record.name()) {
            Some(Failure::Yourself)
        } else if person.warnings.contains(&Warning::NewOwner)
            && !(task.takes_new_owner && self.was_warned_of(&found.record)?)
        {
            self.pin(summary, &found.record, false)?;
            Some(Failure::NewOwner)
        } else {
            self.write_letter((summary, account), (id, &task), &found)?
        };
        task.person = Some(person);
        self.put(&JobRow {
            task: Task::Request(task),
            ..job
        })?;
        failure.map_or(Ok(()), |failure| {
            // Of an invitation that was begun.
            drop(account.take_changes());
            self.end(id, Some(failure))
        })
    }

    pub(super) fn leave_answered(&self, id: JobId, answer: &Answer) -> Result<(), StoreError> {
        let mut letter = self.letter(id)?;
        letter.stage = match (answer, letter.stage) {
            // The second, if the reply to an earlier try was lost.
            (Answer::Left | Answer::SlotInUse, _) => self.end(id, None).map(|()| Stage::Left)?,
            // The frame scheduler may have sent it once more, with another outcome.
            (Answer::NotFound, Stage::New) => {
                self.end(id, Some(Failure::NotFound))?;
                Stage::Abandoned
            }
            (Answer::OverQuota, _) => Stage::Deferred,
            (_, stage) => stage,
        };
        self.put(&letter)
    }

    pub(super) fn withdrawn(&self, account: &View<'_>, id: JobId) -> Result<(), StoreError> {
        let letter = self.letter(id)?;
        // The reply that said it was left may have been lost, and the letter accepted all the same.
        let name = account.contact_name(letter.contact)?;
        let is_accepted = name.is_some_and(|name| account.safety_number(&name).is_ok());
        self.end(id, (!is_accepted).then_some(Failure::Cancelled))?;
        let stage = Stage::Withdrawn;
        self.put(&Outgoing { stage, ..letter })
    }

    /// A withdrawn letter is kept while its invitation is open, so that a new request can take that over.
    pub(super) fn forget_old_letters(&self, account: &View<'_>) -> Result<(), StoreError> {
        for letter in self.all::<Outgoing>()? {
            if letter.stage == Stage::Withdrawn && self.invited_as(account, &letter)?.is_none() {
                self.delete(&letter)?;
            }
        }
        Ok(())
    }

    fn write_letter(
        &self,
        (summary, account): (&Summary, &mut Transaction<'_>),
        (id, task): (JobId, &RequestTask),
        found: &Found,
    ) -> Result<Option<Failure>, StoreError> {
        let (contact, invitation) = match self.invite(account, task) {
            Ok(made) => made,
            Err(Error::Store(error)) => return Err(error),
            Err(refusal) => return Ok(Some(Failure::Invitation(refusal.to_string()))),
        };
        let own = summary.own.as_ref();
        let own = own.filter(|own| own.state != NameState::Lost);
        let letter = Letter {
            from: own.map(|own| self.stored_name(&own.name)).transpose()?,
            note: task.note.clone(),
            invitation: invitation.encode(),
        };
        let Ok(sealed) = letter.seal(&self.identity()?, &found.record, account.rng()) else {
            return Ok(Some(Failure::Unreadable));
        };
        let letters = self.letters()?;
        let free = (0..LETTER_SLOTS).filter(|&slot| letters.iter().all(|it| it.slot != slot));
        // At random, since a sweep shows it. The recipient is looked for only while there is one.
        let slot = free.choose(account.rng()).ok_or(StoreError::Missing)?;
        let request = Request::leave(Slot::all()[slot], &found.record, &sealed);
        self.put(&Outgoing {
            id,
            name: task.name.clone(),
            contact,
            invitation: invitation.fingerprint(),
            since: self.now,
            slot,
            request: request.as_bytes().into(),
            stage: Stage::New,
        })?;
        self.pin(summary, &found.record, task.takes_new_owner)?;
        Ok(None)
    }

    /// Replaces the invitation of an earlier request to the same name, and never any other.
    fn invite(
        &self,
        account: &mut Transaction<'_>,
        task: &RequestTask,
    ) -> Result<(crate::ContactId, Invitation), Error> {
        let mut is_repeated = false;
        for letter in self.all::<Outgoing>()? {
            let local = self.invited_as(account, &letter)?;
            is_repeated |=
                letter.name == task.name && local.is_some_and(|it| names::same(&it, &task.local));
        }
        match is_repeated {
            true => account.invite_again(&task.local)?,
            false => account.invite(&task.local)?,
        };
        let contact = account.contact_id(&task.local)?;
        let invitation = account.open_invitation(self.cluster, contact)?;
        Ok((contact, invitation.ok_or(StoreError::Missing)?))
    }

    /// The local name of a letter's invitation, while that is open.
    fn invited_as(&self, account: &View<'_>, it: &Outgoing) -> Result<Option<String>, StoreError> {
        match account.open_invitation(self.cluster, it.contact)? {
            Some(open) if open.fingerprint() == it.invitation => account.contact_name(it.contact),
            _ => Ok(None),
        }
    }

    /// The names whose requests have a slot, or will need one.
    fn asked(&self, account: &View<'_>) -> Result<Vec<String>, StoreError> {
        let mut names = Vec::new();
        for job in self.open_jobs()? {
            if let Task::Request(RequestTask {
                name, person: None, ..
            }) = job.task
            {
                names.push(name);
            }
        }
        for letter in self.letters()? {
            let is_kept = self.is_wanted(account, &letter)? && !self.has_expired(&letter);
            names.extend(is_kept.then_some(letter.name));
        }
        Ok(names)
    }

    fn letter(&self, id: JobId) -> Result<Outgoing, StoreError> {
        self.get(&numbered(id))?.ok_or(StoreError::Missing)
    }
}

/// A note as it is sent. A pasted one may have line breaks.
fn one_line(note: &str) -> Result<String, LetterError> {
    let words = note.trim_start_matches('\u{feff}').split_whitespace();
    let line = Vec::from_iter(words).join(" ");
    match line {
        _ if line.len() > MAX_NOTE_BYTES => Err(LetterError::LongNote),
        _ if line.contains(names::is_unprintable) => Err(LetterError::UnprintableNote),
        _ => Ok(line),
    }
}
