//! `doctor`.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use pingpong_client::{Check, Connection, Dialer, Examination, Finding, Home, check_sign_up_token};
use pingpong_protocol::Refusal;
use serde::Serialize;

use crate::{
    profile,
    terminal::{harmless, json_line, verdict},
};

const FORMAT: u32 = 1;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// The cluster's profile [default: the one of your account]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,

    /// For a cluster that wants one [default: your account's, unless --profile is given]
    #[arg(
        long,
        env = "PINGPONG_SIGN_UP_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true,
        value_name = "TOKEN"
    )]
    sign_up_token: Option<String>,

    /// How long to wait at each step, on top of the rounds that it needs
    #[arg(long, default_value = "15s", value_parser = humantime::parse_duration)]
    timeout: Duration,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    healthy: bool,
    problem: Option<Problem>,
    addresses: Vec<Examination>,
}

/// The first thing that is wrong.
#[derive(Serialize)]
struct Problem {
    address: Option<String>,
    #[serde(flatten)]
    finding: Finding,
}

impl Doctor {
    /// No key is taken from `home`, and nothing at all with `--profile`.
    pub(crate) fn run(
        self,
        home: impl FnOnce() -> anyhow::Result<Home>,
    ) -> anyhow::Result<ExitCode> {
        // An empty one stands for none, even if the account has one.
        let given = match self.sign_up_token.as_deref() {
            Some(token) if !token.is_empty() => Some(check_sign_up_token(token)?),
            other => other,
        };
        let report = match self.prepare(home, given) {
            Ok((doctor, connection)) => {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()?;
                let examinations = runtime.block_on(doctor.examine());
                // A name lookup that hangs must not hold up the exit.
                runtime.shutdown_background();
                Report::of(examinations, &connection)
            }
            Err(error) => Report::without_profile(&error),
        };
        let text = if self.json {
            json_line(&report)?
        } else {
            report.lines().join("\n")
        };
        Ok(verdict(report.healthy, writeln!(io::stdout(), "{text}"))?)
    }

    fn prepare(
        &self,
        home: impl FnOnce() -> anyhow::Result<Home>,
        given_token: Option<&str>,
    ) -> anyhow::Result<(pingpong_client::Doctor, Connection)> {
        let mut connection = Connection::Stopped;
        let (profile, saved_token, file_lane) = match &self.profile {
            Some(path) => (profile::read(path)?, None, true),
            None => {
                let home = home()?;
                connection = home.status()?.connection;
                (
                    home.profile().clone(),
                    home.sign_up_token()?,
                    home.wants_file_lane()?,
                )
            }
        };
        let token = given_token.map(String::from).or(saved_token);
        let doctor = pingpong_client::Doctor {
            dialer: Dialer::new(&profile)?,
            sign_up_token: token.filter(|token| !token.is_empty()),
            patience: self.timeout,
            file_lane,
        };
        Ok((doctor, connection))
    }
}

impl Problem {
    /// The doctors' account may be older than the user's, or on another shard, and so get in.
    fn no_room(own: &Connection) -> Option<Self> {
        let refusal = Refusal::NoRoomForAccount.to_string();
        matches!(own, Connection::Offline(cause) if cause.contains(&refusal)).then(|| Self {
            address: None,
            finding: Check::Session.failed(
                format_args!("your account was refused: {refusal}"),
                "Leave the client running: it gets in as soon as there is room.",
            ),
        })
    }
}

impl Report {
    fn of(addresses: Vec<Examination>, own: &Connection) -> Self {
        let problem = addresses.iter().find_map(|examination| {
            Some(Problem {
                finding: examination.problem()?.clone(),
                address: Some(examination.address.clone()),
            })
        });
        Self::new(problem.or_else(|| Problem::no_room(own)), addresses)
    }

    fn without_profile(error: &anyhow::Error) -> Self {
        let finding = Check::Profile.failed(
            format_args!("{error:#}"),
            "Get the profile from the cluster's operator, and name it with --profile FILE.",
        );
        let address = None;
        Self::new(Some(Problem { address, finding }), Vec::new())
    }

    fn new(problem: Option<Problem>, addresses: Vec<Examination>) -> Self {
        Self {
            version: FORMAT,
            healthy: problem.is_none(),
            problem,
            addresses,
        }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Examination { address, checks } in &self.addresses {
            lines.push(address.clone());
            for finding in checks {
                let (outcome, check) = (finding.outcome, finding.check);
                lines.push(format!("  {outcome:8} {check:13} {}", finding.detail));
                lines.extend((finding.advice.iter()).map(|advice| format!("{:25}{advice}", "")));
            }
            lines.push(String::new());
        }
        lines.extend(self.verdict());
        // A server's words stay on their line, so that they cannot pass for a finding.
        let one_line = |line: &String| harmless(line.trim_end()).replace('\n', r"\n");
        lines.iter().map(one_line).collect()
    }

    fn verdict(&self) -> Vec<String> {
        let Some(Problem { address, finding }) = &self.problem else {
            return vec!["The cluster works from this machine.".into()];
        };
        let place = address.as_ref().map(|address| format!(" at {address}"));
        let (check, place) = (finding.check, place.unwrap_or_default());
        let mut lines = vec![format!(
            "First problem ({check}{place}): {}",
            finding.detail
        )];
        lines.extend((finding.advice.iter()).map(|advice| format!("What to do: {advice}")));
        let working = self.addresses.iter().filter(|a| a.problem().is_none());
        if let (working @ 1.., Some(_)) = (working.count(), address) {
            let all = self.addresses.len();
            lines.push(format!(
                "Clients can still get in by {working} of the {all} addresses."
            ));
        }
        lines
    }
}
