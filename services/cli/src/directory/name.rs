//! `name`.

use std::io::{self, Write};

use pingpong_client::{
    Home,
    directory::{JobKind, NameState},
};

use super::{code_or_standard_input, expect_client, wait, wait_if_running, wording};
use crate::terminal::{json_line, note};

const LATER: &str = "`pingpong name` shows how it stands";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Name {
    /// Print the name and its state as a JSON object, or nothing if there is none
    #[arg(long)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take a name in place of any that you have. The cluster's host can learn whose name it is
    Claim {
        /// Such as ann, "Ann Lee" or ann@example.org
        name: String,
        /// An organisation's voucher for it, or - to read that from standard input
        #[arg(long)]
        voucher: Option<String>,
    },
    /// Give your name up. Anybody can then take it. Your friends stay
    Release,
}

impl Name {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        super::check(&home)?;
        match self.command {
            None => show(&home, self.json),
            Some(Command::Claim { name, voucher }) => {
                let voucher = voucher.map(code_or_standard_input).transpose()?;
                note(wording::CLAIM_NOTICE);
                expect_client(&home)?;
                let job = home.claim_name(&name, voucher.as_deref())?;
                wait(&mut home, job, LATER, |_| Ok(()))?;
                if let Some(own) = home.directory_status()?.name {
                    note(format_args!("You have the name {}.", own.name));
                    wording::own_name(&own).into_iter().for_each(note);
                }
                Ok(())
            }
            Some(Command::Release) => {
                let job = home.release_name()?;
                if wait_if_running(&mut home, job, LATER)?.is_some() {
                    note("You have no name in the directory now.");
                }
                Ok(())
            }
        }
    }
}

fn show(home: &Home, json: bool) -> anyhow::Result<()> {
    let status = home.directory_status()?;
    match &status.name {
        Some(own) if json => writeln!(io::stdout(), "{}", json_line(own)?)?,
        Some(own) => {
            if own.state != NameState::Lost {
                writeln!(io::stdout(), "{}", own.name)?;
            }
            wording::own_name(own).into_iter().for_each(note);
        }
        None => note("This device has no name; `pingpong name claim NAME` takes one."),
    }
    let mut jobs = home.jobs()?;
    jobs.retain(|job| matches!(job.kind, JobKind::Claim { .. } | JobKind::Release));
    let latest = jobs.last().and_then(|job| wording::unfinished(job, ""));
    let obstacle =
        wording::obstacle(status.availability).filter(|_| home.is_running().unwrap_or(false));
    for remark in latest.into_iter().chain(obstacle.map(Into::into)) {
        note(format_args!("note: {remark}"));
    }
    Ok(())
}
