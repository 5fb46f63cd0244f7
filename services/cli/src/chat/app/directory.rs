//! The commands about the directory.
//!
//! An answer comes seconds later, while the user may be typing. So it is only a notice, and never a
//! page or a question that would take the keys.

use std::mem;

use anyhow::{Context, bail};
use pingpong_client::{
    directory::{
        AddressBook, Availability, Failure, Job, JobId, JobKind, JobState, NameState, NewRequest,
        Outcome as Answer, RequestId,
    },
    names,
};

use super::{App, Effect, Outcome};
use crate::{
    chat::{
        command::{Verb, split_at_link, split_word},
        paths,
        state::{Dialog, Notice, Question},
    },
    directory::{self, read_address_book, wording},
};

const CONSENT: &str = "repeat /request";

/// What the user has not been told the end of.
#[derive(Default)]
pub(super) struct Watch {
    jobs: Vec<JobId>,
    availability: Availability,
    is_lost: bool,
}

impl App {
    pub(super) fn use_directory(&mut self, verb: Verb, argument: &str) -> Outcome {
        directory::check(&self.home)?;
        match (verb, argument) {
            (Verb::Name, "") => self.show_name()?,
            (Verb::Name, _) => {
                let text = format!("Claim {}? {}", with_code(argument).0, wording::CLAIM_NOTICE);
                let about = Question::Claim(argument.into());
                self.state.dialog = Some(Dialog::Question { text, about });
            }
            (Verb::Release, _) => {
                let text = "Give your name up? Anybody can then take it. Your friends stay.".into();
                let about = Question::Release;
                self.state.dialog = Some(Dialog::Question { text, about });
            }
            (Verb::Find, "") => self.show_answers()?,
            (Verb::Find, _) => self.search(&AddressBook::parse(argument.as_bytes())?)?,
            (Verb::FindAll, _) => match &paths::files(argument)?[..] {
                [path] => self.search(&read_address_book(&std::path::absolute(path)?)?)?,
                _ => bail!("give one address book"),
            },
            (Verb::Request, _) => self.request(argument)?,
            (Verb::Approve, _) => {
                let (id, local) = split_word(argument);
                let local = Some(local.trim()).filter(|it| !it.is_empty());
                let local = local.context("write it as /approve NUMBER NAME")?;
                self.home.accept_request(number(id)?, local)?;
                self.open_new(&self.home.resolve_name(local)?)?;
                self.state.inform(format!("Accepted. {}", wording::COMPARE));
            }
            (Verb::Ignore, _) => self.home.ignore_request(number(argument)?)?,
            (Verb::Block, _) => self.home.block_request(number(argument)?)?,
            (Verb::Unblock, _) => self.home.unblock_request(number(argument)?)?,
            (Verb::Apply, _) => {
                let code = self.home.voucher_application(argument)?;
                let advice = "Give this to your organisation, and claim the name with /name NAME \
                              VOUCHER. It is copied, if your terminal allows that.";
                self.show_page("Application", [("", advice), ("", ""), ("", &code)]);
                return Ok(Some(Effect::Copy(code)));
            }
            (Verb::Trust, _) => self.trust(argument)?,
            (Verb::Distrust, _) => self.home.distrust_issuer(argument)?,
            _ => self.show_requests()?,
        }
        Ok(None)
    }

    pub(super) fn claim(&mut self, argument: &str) -> anyhow::Result<()> {
        let (name, voucher) = with_code(argument);
        let job = self.home.claim_name(name, voucher)?;
        self.watch(job, "Claiming it.".into())
    }

    pub(super) fn release(&mut self) -> anyhow::Result<()> {
        let job = self.home.release_name()?;
        self.watch(job, "Giving it up.".into())
    }

    pub(super) fn ask(&mut self, request: &NewRequest) -> anyhow::Result<()> {
        let job = self.home.request_friendship(request)?;
        self.watch(job, format!("Looking for {}.", request.name))
    }

    pub(super) fn load_directory(&mut self) -> anyhow::Result<()> {
        let status = self.home.directory_status()?;
        if status.requests > mem::replace(&mut self.state.requests, status.requests) {
            self.has_arrival = true;
            (self.state.notice).get_or_insert(Notice::Info(
                "Somebody asks to be friends; /requests shows who.".into(),
            ));
        }
        let before = mem::replace(&mut self.directory.availability, status.availability);
        if let Some(obstacle) = wording::obstacle(status.availability)
            && before != status.availability
            && !self.directory.jobs.is_empty()
        {
            self.state.inform(format!("Waiting: {obstacle}."));
        }
        for id in mem::take(&mut self.directory.jobs) {
            match self.home.job(id)? {
                Some(job) if job.state == JobState::Waiting => self.directory.jobs.push(id),
                Some(job) => self.state.notice = Some(self.outcome(&job)?),
                None => {}
            }
        }
        let lost = status.name.filter(|own| own.state == NameState::Lost);
        let was_lost = mem::replace(&mut self.directory.is_lost, lost.is_some());
        if let Some(own) = lost.filter(|_| !was_lost) {
            self.state.notice = Some(Notice::Error(wording::lost(&own.name)));
        }
        Ok(())
    }

    fn watch(&mut self, job: JobId, doing: String) -> anyhow::Result<()> {
        self.directory.jobs.push(job);
        let obstacle = wording::obstacle(self.home.directory_status()?.availability);
        let waiting = obstacle.map(|it| format!(" Waiting: {it}."));
        self.state.inform(doing + &waiting.unwrap_or_default());
        Ok(())
    }

    fn outcome(&self, job: &Job) -> anyhow::Result<Notice> {
        if let Some(trouble) = wording::unfinished(job, CONSENT) {
            return Ok(Notice::Error(trouble));
        }
        Ok(Notice::Info(match &job.kind {
            JobKind::Claim { name } => format!("You have the name {name}."),
            JobKind::Release => "You have no name in the directory now.".into(),
            JobKind::Request {
                name,
                local,
                person,
            } => wording::asked(name, local, person.as_ref()),
            JobKind::Search { .. } => match &self.home.lookups(job.id, 0)?[..] {
                [only] => wording::lookup(only),
                all => {
                    let found = all
                        .iter()
                        .filter(|it| matches!(it.outcome, Answer::Found(_)));
                    format!(
                        "Found {} of {}; /find lists them.",
                        found.count(),
                        all.len()
                    )
                }
            },
        }))
    }

    fn search(&mut self, book: &AddressBook) -> anyhow::Result<()> {
        let job = self.home.find_names(&book.entries)?;
        let left_out = wording::left_out(book).map(|it| format!(" {it}"));
        let doing = "Looking; /find shows the answers so far.".to_owned();
        self.watch(job, doing + &left_out.unwrap_or_default())
    }

    /// No name holds a colon, so that is where the note starts.
    fn request(&mut self, argument: &str) -> anyhow::Result<()> {
        let (who, note) = argument.split_once(':').unwrap_or((argument, ""));
        let (name, local) = who.rsplit_once(" as ").unwrap_or((who, ""));
        let request = NewRequest {
            name: name.trim().into(),
            local: Some(local.trim().to_owned()).filter(|it| !it.is_empty()),
            note: note.into(),
            takes_new_owner: false,
        };
        let is_to_them = |job: &&Job| match &job.kind {
            JobKind::Request { name, .. } => {
                names::same(name, request.name.trim_start_matches('@'))
            }
            _ => false,
        };
        let jobs = self.home.jobs()?;
        match jobs.iter().rfind(is_to_them).map(|job| &job.state) {
            Some(JobState::Failed(failure @ Failure::NewOwner)) => {
                let text = format!("Ask {}, although {failure}?", request.name);
                let about = Question::Ask(NewRequest {
                    takes_new_owner: true,
                    ..request
                });
                self.state.dialog = Some(Dialog::Question { text, about });
                Ok(())
            }
            _ => self.ask(&request),
        }
    }

    fn trust(&mut self, argument: &str) -> anyhow::Result<()> {
        if !argument.is_empty() {
            let (label, rest) = with_code(argument);
            let rest = rest
                .context("write it as /trust LABEL KEY [DOMAIN]; a key starts with pingpong://")?;
            // A key may be broken over lines, and only a domain has a dot.
            let domain = rest.split_whitespace().last().filter(|it| it.contains('.'));
            let key = rest
                .strip_suffix(domain.unwrap_or_default())
                .unwrap_or(rest);
            self.home.trust_issuer(label, key, domain)?;
        }
        let mut lines = Vec::from_iter(self.home.trusted_issuers()?.iter().map(wording::issuer));
        lines.push("/trust LABEL KEY [DOMAIN] adds one, and /distrust LABEL removes one.".into());
        self.show_page("Trusted issuers", lines.into_iter().map(|it| ("", it)));
        Ok(())
    }

    fn show_name(&mut self) -> anyhow::Result<()> {
        let status = self.home.directory_status()?;
        let mut items = Vec::new();
        match &status.name {
            Some(own) => {
                items.push(("Name", own.name.clone()));
                items.extend(wording::own_name(own).into_iter().map(|it| ("", it)));
            }
            None => items.push(("Name", "None on this device; /name NAME takes one.".into())),
        }
        let is_about_name =
            |job: &&Job| matches!(job.kind, JobKind::Claim { .. } | JobKind::Release);
        let jobs = self.home.jobs()?;
        let latest = jobs.iter().rfind(is_about_name);
        let latest = latest.and_then(|job| wording::unfinished(job, CONSENT));
        let obstacle = wording::obstacle(status.availability).map(Into::into);
        items.extend(latest.into_iter().chain(obstacle).map(|it| ("Note", it)));
        self.show_page("Your name", items);
        Ok(())
    }

    fn show_answers(&mut self) -> anyhow::Result<()> {
        let mut jobs = self.home.jobs()?.into_iter();
        let job = jobs.rfind(|job| matches!(job.kind, JobKind::Search { .. }));
        let job = job.context("there is no search; /find NAME starts one")?;
        let mut lookups = self.home.lookups(job.id, 0)?;
        lookups.sort_by_key(|it| !matches!(it.outcome, Answer::Found(_)));
        let rest = wording::unfinished(&job, CONSENT).map(|it| ("Note", it));
        let answers = lookups.iter().map(|it| ("Name", wording::lookup(it)));
        self.show_page("The latest search", rest.into_iter().chain(answers));
        Ok(())
    }

    /// Every entry has a heading, where no note can reach.
    fn show_requests(&mut self) -> anyhow::Result<()> {
        let mut items = Vec::new();
        for (heading, requests) in [
            ("Request", self.home.friend_requests()?),
            ("Blocked", self.home.blocked_requests()?),
        ] {
            for request in requests {
                items.push((
                    heading,
                    format!("{}: {}", request.id, wording::sender(&request)),
                ));
                items.extend(Some(("  note", request.note)).filter(|it| !it.1.is_empty()));
            }
        }
        let sent = self.home.sent_requests()?;
        items.extend(sent.iter().map(|it| ("Yours", wording::sent(it))));
        let mut jobs = self.home.jobs()?;
        jobs.retain(|job| matches!(job.kind, JobKind::Request { .. }));
        let unfinished = jobs
            .iter()
            .filter_map(|job| wording::unfinished(job, CONSENT));
        items.extend(unfinished.map(|it| ("Yours", it)));
        let advice = match items.is_empty() {
            true => "No request waits. Others can ask you once you have a /name.",
            false => "/approve NUMBER NAME, /ignore NUMBER, /block NUMBER, /unblock NUMBER",
        };
        items.push(("Next", advice.into()));
        self.show_page("Requests to be friends", items);
        Ok(())
    }
}

/// What stands before a voucher or a key, and that with all that follows it.
fn with_code(argument: &str) -> (&str, Option<&str>) {
    split_at_link(argument).map_or((argument, None), |(before, code)| (before, Some(code)))
}

fn number(text: &str) -> anyhow::Result<RequestId> {
    let number = text.trim_end_matches(':').parse().ok();
    number.context("give the request's number, which /requests shows")
}
