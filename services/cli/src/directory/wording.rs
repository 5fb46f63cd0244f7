//! What the commands and `chat` say of the directory.

use std::time::{Duration, UNIX_EPOCH};

use pingpong_client::directory::{
    AddressBook, Availability, Failure, FriendRequest, Job, JobKind, JobState, KnownIssuer, Lookup,
    NameState, News, Outcome, OwnName, Person, SentRequest, SentState,
};

use crate::terminal::{harmless, timestamp};

pub(crate) const CLAIM_NOTICE: &str = "Anybody on this cluster can find a name, and its host can \
    learn whose name it is. Who looks for it stays hidden.";
pub(crate) const OVER_QUOTA: &str = "today's quota in the directory is used up. The running client \
    goes on with this after midnight, UTC";
pub(crate) const COMPARE: &str =
    "A name does not prove who somebody is, so compare safety numbers.";

/// Why jobs wait although the client is online.
pub(crate) fn obstacle(availability: Availability) -> Option<&'static str> {
    match availability {
        Availability::Unavailable => Some("the directory is unavailable"),
        Availability::Full => {
            Some("the directory is full, until whoever runs the cluster makes room in it")
        }
        _ => None,
    }
}

/// `consent` says how to go on with a new owner.
pub(crate) fn failure(job: &Job, failure: &Failure, consent: &str) -> String {
    let advice = match failure {
        Failure::Taken => "; choose another, or claim it with a voucher".into(),
        Failure::NewOwner => format!(". If you know that it has changed hands, {consent}"),
        _ => String::new(),
    };
    match &job.kind {
        JobKind::Claim { name } => format!("cannot claim {name}: {failure}{advice}"),
        JobKind::Request { name, .. } => format!("cannot ask {name}: {failure}{advice}"),
        JobKind::Release | JobKind::Search { .. } => failure.to_string(),
    }
}

/// A job that has not succeeded.
pub(crate) fn unfinished(job: &Job, consent: &str) -> Option<String> {
    let what = match &job.kind {
        JobKind::Claim { name } => format!("the claim of {name}"),
        JobKind::Release => "the release of your name".into(),
        JobKind::Request { name, .. } => format!("the request to {name}"),
        JobKind::Search { done, total } => format!("the search, after {done} of {total} names,"),
    };
    match &job.state {
        JobState::Waiting => Some(format!("{what} is queued")),
        JobState::OverQuota => Some(format!("{what} waits: {OVER_QUOTA}")),
        JobState::Failed(cause) => Some(failure(job, cause, consent)),
        JobState::Done => None,
    }
}

/// What there is to know of the user's name besides the name.
pub(crate) fn own_name(own: &OwnName) -> Vec<String> {
    let mut remarks = Vec::new();
    match own.state {
        NameState::Lost => return vec![lost(&own.name)],
        NameState::Publishing => remarks.push("The client is publishing it again.".into()),
        NameState::Held => {}
    }
    remarks
        .extend((own.vouched_until).map(|time| format!("Its voucher lasts until {}.", day(time))));
    remarks.extend(own.is_voucher_refused.then(|| voucher_refused(&own.name)));
    remarks.extend(own.is_provisional.then(|| {
        "It is provisional, as new names are in a directory's first 30 days: only if the directory \
         has lost its contents could an earlier owner take it back."
            .into()
    }));
    remarks
}

pub(crate) fn lost(name: &str) -> String {
    format!(
        "You have lost the name {name}: somebody else has it now, and gets its requests. Your \
         friends are not affected. Claim another, or claim it with a voucher."
    )
}

fn voucher_refused(name: &str) -> String {
    format!(
        "The voucher for {name} has expired, or the directory no longer knows its issuer. The name \
         no longer shows as vouched for; ask for a new voucher."
    )
}

/// For a log, so it has no stranger's text.
pub(crate) fn news(news: &News) -> Option<String> {
    Some(match news {
        News::Request(_) => "a request to be friends; `pingpong requests` shows it".into(),
        News::NameLost(name) => format!("warning: {}", lost(name)),
        News::VoucherRefused(name) => format!("warning: {}", voucher_refused(name)),
        News::Restarted => {
            "the directory has started afresh; publishing your name and requests again".into()
        }
        _ => return None,
    })
}

/// What speaks for and against the owner of a name.
pub(crate) fn standing(person: &Person) -> String {
    let vouched = match &person.vouched_by {
        Some(issuer) => format!("vouched for by {issuer}"),
        None => "not vouched for".into(),
    };
    let provisional = match person.is_provisional && person.warnings.is_empty() {
        true => ", provisional while the directory is new",
        false => "",
    };
    let warnings = person.warnings.iter().map(|it| format!(". WARNING: {it}"));
    format!("{vouched}{provisional}{}", String::from_iter(warnings))
}

pub(crate) fn lookup(lookup: &Lookup) -> String {
    let answer = match &lookup.outcome {
        Outcome::Found(person) => format!("found, {}", standing(person)),
        Outcome::NotFound => "not found".into(),
        Outcome::LookAlike(other) => {
            format!("not found. WARNING: somebody has a name that looks like it, {other}")
        }
        Outcome::Unreadable => format!("not found: {}", Failure::Unreadable),
        Outcome::NotAName(why) => format!("not a name: {why}"),
    };
    let label = lookup.label.as_ref().map(|label| format!(" ({label})"));
    one_line(&format!(
        "{}{}: {answer}",
        lookup.name,
        label.unwrap_or_default()
    ))
}

pub(crate) fn left_out(book: &AddressBook) -> Option<String> {
    let count = book.without_address;
    (count > 0).then(|| format!("Cards with no e-mail address are left out: {count}."))
}

/// A name is in quotes, which it cannot hold, so that none passes for a remark.
pub(crate) fn sender(request: &FriendRequest) -> String {
    match (&request.sender, &request.unconfirmed_name) {
        (Some(person), _) => format!("from \"{}\", {}", person.name, standing(person)),
        (None, Some(name)) => {
            format!(
                "from somebody unknown. WARNING: they give the name \"{name}\", and the directory does not confirm it"
            )
        }
        (None, None) => "from somebody with no name".into(),
    }
}

pub(crate) fn asked(name: &str, local: &str, person: Option<&Person>) -> String {
    let standing = person.map(|it| format!(" ({})", standing(it)));
    format!(
        "Asked \"{name}\"{}. If they accept, they are your friend {local}. {COMPARE}",
        standing.unwrap_or_default()
    )
}

pub(crate) fn sent(request: &SentRequest) -> String {
    let state = match request.state {
        SentState::Sending => "on its way to the directory",
        SentState::Waiting => "waits for an answer",
        SentState::Expired => "no longer in the directory",
    };
    let (name, local) = (&request.name, &request.local);
    format!(
        "to \"{name}\", as {local}, since {}: {state}",
        day(request.since)
    )
}

pub(crate) fn issuer(issuer: &KnownIssuer) -> String {
    let names =
        (issuer.domain.as_ref()).map_or("any name".into(), |it| format!("addresses at {it}"));
    format!("{}, for {names}: {}", issuer.label, issuer.key)
}

pub(crate) fn time(seconds: u32) -> String {
    timestamp(UNIX_EPOCH + Duration::from_secs(seconds.into()))
}

pub(crate) fn day(seconds: u32) -> String {
    time(seconds).split('T').take(1).collect()
}

/// So that what an address book holds cannot pass for another answer.
fn one_line(text: &str) -> String {
    harmless(text).replace(['\n', '\t', '\u{2028}', '\u{2029}'], " ")
}
