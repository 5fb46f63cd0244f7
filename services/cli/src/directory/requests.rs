//! `request` and `requests`.

use std::io::{self, Write};

use pingpong_client::{
    Home,
    directory::{FriendRequest, JobKind, NameState, NewRequest, RequestId, SentState, Warning},
};
use serde::Serialize;

use super::{wait_if_running, wording};
use crate::terminal::{harmless, json_line, note};

#[derive(clap::Args)]
pub(crate) struct Request {
    /// Their name in the directory
    name: String,

    /// What you will call this friend [default: their name]
    #[arg(long = "as", value_name = "LOCAL")]
    local: Option<String>,

    /// A line for them to read, of up to 256 bytes. They also see your own name, if you have one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,

    /// Ask although the name has another owner than when you last found it
    #[arg(long)]
    new_owner: bool,
}

impl Request {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let job = home.request_friendship(&NewRequest {
            name: self.name,
            local: self.local,
            note: self.note.unwrap_or_default(),
            takes_new_owner: self.new_owner,
        })?;
        let job = wait_if_running(
            &mut home,
            job,
            "`pingpong requests sent` shows how it stands",
        )?;
        if let Some(JobKind::Request {
            name,
            local,
            person,
        }) = job.map(|job| job.kind)
        {
            note(wording::asked(&name, &local, person.as_ref()));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Requests {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the requests that wait for you (the default)
    List,
    /// Become friends with a request's sender
    Accept {
        /// The request's number
        id: RequestId,
        /// What you will call this friend. Nobody else learns it
        local: String,
    },
    /// Delete a request. Its sender is not told, and may ask again
    Ignore {
        /// The request's number
        id: RequestId,
    },
    /// Hide a request, and all later ones from its sender, who is not told
    Block {
        /// The request's number
        id: RequestId,
    },
    /// List the requests whose senders you have blocked
    Blocked,
    /// Take a block back
    Unblock {
        /// The request's number
        id: RequestId,
    },
    /// List your own requests that have had no answer. `friends remove` takes one back
    Sent,
}

#[derive(Serialize)]
struct Line<'a> {
    id: RequestId,
    name: Option<&'a str>,
    note: &'a str,
    time: String,
    vouched_by: Option<&'a str>,
    provisional: bool,
    warnings: &'a [Warning],
    #[serde(skip_serializing_if = "Option::is_none")]
    unconfirmed_name: Option<&'a str>,
}

#[derive(Serialize)]
struct SentLine<'a> {
    name: &'a str,
    local: &'a str,
    time: String,
    state: SentState,
}

impl Requests {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        super::check(&home)?;
        match self.command.unwrap_or(Command::List) {
            Command::List => {
                let requests = home.friend_requests()?;
                list(&requests, self.json)?;
                if !self.json {
                    note(remark(&home, requests.is_empty())?);
                }
            }
            Command::Accept { id, local } => {
                home.accept_request(id, &local)?;
                note(format_args!(
                    "Accepted. Messages to {} leave once you have both been online. {}",
                    home.resolve_name(&local)?,
                    wording::COMPARE
                ));
            }
            Command::Ignore { id } => home.ignore_request(id)?,
            Command::Block { id } => home.block_request(id)?,
            Command::Blocked => list(&home.blocked_requests()?, self.json)?,
            Command::Unblock { id } => home.unblock_request(id)?,
            Command::Sent => list_sent(&home, self.json)?,
        }
        Ok(())
    }
}

fn list(requests: &[FriendRequest], json: bool) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    for request in requests {
        let sender = request.sender.as_ref();
        if json {
            let line = Line {
                id: request.id,
                name: sender.map(|it| &*it.name),
                note: &request.note,
                time: wording::time(request.received),
                vouched_by: sender.and_then(|it| it.vouched_by.as_deref()),
                provisional: sender.is_some_and(|it| it.is_provisional),
                warnings: sender.map_or(&[], |it| &it.warnings),
                unconfirmed_name: request.unconfirmed_name.as_deref(),
            };
            writeln!(out, "{}", json_line(&line)?)?;
            continue;
        }
        let (id, day) = (request.id, wording::day(request.received));
        writeln!(out, "{id:<4} {day}  {}", wording::sender(request))?;
        if !request.note.is_empty() {
            // With single spaces, so that padding cannot push a false entry onto the next row.
            let words = Vec::from_iter(request.note.split_whitespace());
            writeln!(out, "     note: {}", harmless(&words.join(" ")))?;
        }
    }
    Ok(())
}

fn remark(home: &Home, is_empty: bool) -> anyhow::Result<String> {
    let status = home.directory_status()?;
    Ok(
        match (status.name, wording::obstacle(status.availability)) {
            _ if !is_empty => {
                "`pingpong requests accept ID LOCAL` accepts one; see also `ignore` and `block`."
                    .into()
            }
            (None, _) => {
                "Nobody can ask you until you have a name; see `pingpong name claim`.".into()
            }
            (Some(own), _) if own.state == NameState::Lost => wording::lost(&own.name),
            _ if !home.is_running()? => {
                "No request waits here. `pingpong run` collects them.".into()
            }
            (_, Some(obstacle)) => format!("No request waits here, but {obstacle}."),
            _ => "No request waits.".into(),
        },
    )
}

fn list_sent(home: &Home, json: bool) -> anyhow::Result<()> {
    let sent = home.sent_requests()?;
    for request in &sent {
        let line = SentLine {
            name: &request.name,
            local: &request.local,
            time: wording::time(request.since),
            state: request.state,
        };
        match json {
            true => writeln!(io::stdout(), "{}", json_line(&line)?)?,
            false => writeln!(io::stdout(), "{}", harmless(&wording::sent(request)))?,
        }
    }
    let jobs = home.jobs()?.into_iter();
    let jobs = jobs.filter(|job| matches!(job.kind, JobKind::Request { .. }));
    for remark in
        jobs.filter_map(|job| wording::unfinished(&job, "repeat the request with --new-owner"))
    {
        note(format_args!("note: {remark}"));
    }
    Ok(())
}
