//! The account's name, its jobs and its requests, as a tab shows them.

use pingpong_client::{
    Home,
    directory::{
        Availability, Failure, FriendRequest, Job, JobState, Lookup, Outcome as Found, Person,
        Warning,
    },
};
use serde_json::{Value, json};

use crate::failure::{Outcome, sentence};

pub(super) fn show(home: &Home) -> Outcome<Value> {
    let status = home.directory_status()?;
    let mut shown = json!({
        "availability": status.availability,
        "name": status.name,
        "jobs": [], "requests": [], "blocked": [], "sent": [], "issuers": [],
    });
    if status.availability != Availability::NeedsEnclaves {
        shown["jobs"] = home.jobs()?.iter().map(job).collect();
        shown["requests"] = home.friend_requests()?.iter().map(request).collect();
        shown["blocked"] = home.blocked_requests()?.iter().map(request).collect();
        shown["sent"] = json!(home.sent_requests()?);
        shown["issuers"] = json!(home.trusted_issuers()?);
    }
    Ok(shown)
}

pub(crate) fn lookup(lookup: &Lookup) -> Value {
    let (found, absence) = match &lookup.outcome {
        Found::Found(found) => (Some(person(found)), None),
        Found::NotFound => (None, Some(Failure::NotFound.to_string())),
        Found::LookAlike(other) => (None, Some(Failure::LookAlike(other.clone()).to_string())),
        Found::Unreadable => (None, Some(Failure::Unreadable.to_string())),
        Found::NotAName(cause) => (None, Some(cause.clone())),
    };
    json!({
        "name": lookup.name,
        "label": lookup.label,
        "person": found,
        "absence": absence.as_deref().map(sentence),
    })
}

fn job(job: &Job) -> Value {
    let mut shown = json!(job);
    if let JobState::Failed(failure) = &job.state {
        shown["failure"] = sentence(&failure.to_string()).into();
    }
    shown
}

fn request(request: &FriendRequest) -> Value {
    json!({
        "id": request.id,
        "sender": request.sender.as_ref().map(person),
        "unconfirmed_name": request.unconfirmed_name,
        "note": request.note,
        "time": u64::from(request.received) * 1000,
    })
}

fn person(person: &Person) -> Value {
    let warnings = person.warnings.iter().map(|it| sentence(&it.to_string()));
    json!({
        "name": person.name,
        "vouched_by": person.vouched_by,
        "warnings": Vec::from_iter(warnings),
        "is_new_owner": person.warnings.contains(&Warning::NewOwner),
    })
}
