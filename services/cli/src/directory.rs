//! The commands that use the cluster's directory, and how they wait for the running client.

mod find;
mod name;
mod requests;
mod voucher;
pub(crate) mod wording;

use std::{
    io::{self, Read},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use pingpong_client::{
    Connection, Error, Home,
    directory::{Availability, DirectoryError, Job, JobId, JobState},
    text,
};

pub(crate) use self::{
    find::{Find, read_address_book},
    name::Name,
    requests::{Request, Requests},
    voucher::Voucher,
};
use crate::terminal::note;

const POLL: Duration = Duration::from_millis(100);
/// For a client that was started just before, as in `pingpong run & pingpong find bob`.
const GRACE: Duration = Duration::from_secs(5);
/// More than any voucher or key, however it was wrapped.
const MAX_CODE_BYTES: u64 = 16 << 10;

/// Fails where there is no directory, unless the home has something left from when there was one.
pub(crate) fn check(home: &Home) -> Result<(), Error> {
    let status = home.directory_status()?;
    match status.availability {
        Availability::NeedsEnclaves => Err(DirectoryError::NeedsEnclaves.into()),
        Availability::Absent if status.name.is_none() && status.requests == 0 => {
            Err(DirectoryError::NoDirectory.into())
        }
        _ => Ok(()),
    }
}

fn expect_client(home: &Home) -> anyhow::Result<()> {
    if !home.is_running()? {
        note("No client is running for this account, and this takes one.");
    }
    let start = Instant::now();
    while !home.is_running()? {
        ensure!(
            start.elapsed() < GRACE,
            "nothing was asked; start `pingpong run`, and try again"
        );
        thread::sleep(POLL);
    }
    Ok(())
}

/// Returns the job once it has succeeded, and leaves none that has ended in the home.
///
/// `look` is called whenever it may have come further. `later` says how to see an outcome that is not waited for.
fn wait(
    home: &mut Home,
    id: JobId,
    later: &str,
    mut look: impl FnMut(&Home) -> anyhow::Result<()>,
) -> anyhow::Result<Job> {
    let mut told = None;
    loop {
        // Before the job is read, since a client may finish it and then stop.
        let connection = home.status()?.connection;
        let job = home.job(id)?.context("it was cancelled")?;
        look(home)?;
        match &job.state {
            JobState::Done => return Ok(home.forget_job(id).map(|()| job)?),
            JobState::Failed(failure) => {
                home.forget_job(id)?;
                bail!(
                    "{}",
                    wording::failure(&job, failure, "repeat the request with --new-owner")
                );
            }
            JobState::OverQuota => bail!("{}; {later}", wording::OVER_QUOTA),
            JobState::Waiting => {}
        }
        let obstacle = match connection {
            Connection::Stopped => {
                bail!("the client has stopped. This goes on when it runs again; {later}")
            }
            Connection::Offline(cause) => Some(format!("the client is offline ({cause})")),
            Connection::Halted(cause) => Some(format!("the client has halted ({cause})")),
            Connection::Connecting => told.clone(),
            Connection::Online => {
                wording::obstacle(home.directory_status()?.availability).map(Into::into)
            }
        };
        if let Some(new) = obstacle.as_ref().filter(|_| obstacle != told) {
            note(format_args!(
                "Waiting: {new}. This stays queued after Ctrl-C; {later}."
            ));
        }
        told = obstacle;
        thread::sleep(POLL);
    }
}

/// As [`wait`], for a job that may as well be left to the next client.
fn wait_if_running(home: &mut Home, id: JobId, later: &str) -> anyhow::Result<Option<Job>> {
    if home.is_running()? {
        return wait(home, id, later, |_| Ok(())).map(Some);
    }
    note(format_args!(
        "Queued. No client is running, so this waits for `pingpong run`; {later}."
    ));
    Ok(None)
}

/// A code that was given as an argument, or with `-` on standard input.
fn code_or_standard_input(given: String) -> anyhow::Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_CODE_BYTES).read_to_end(&mut bytes);
    read.context("standard input")?;
    Ok(text::decode_lossy(&bytes))
}
