//! What `doctor` prints.

use pingpong_client::Connection;
use pingpong_protocol::Refusal;
use serde::Serialize;

use super::examination::{Check, Examination, Finding, Outcome};
use crate::terminal::harmless;

const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(super) struct Report {
    version: u32,
    pub(super) healthy: bool,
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
    pub(super) fn of(addresses: Vec<Examination>, own: &Connection) -> Self {
        let problem = addresses.iter().find_map(|examination| {
            Some(Problem {
                finding: examination.problem()?.clone(),
                address: Some(examination.address.clone()),
            })
        });
        Self::new(problem.or_else(|| Problem::no_room(own)), addresses)
    }

    pub(super) fn unexamined(finding: Finding) -> Self {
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

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Examination {
            address,
            route,
            checks,
        } in &self.addresses
        {
            lines.push(format!("{address}, route: {route}"));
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
            let mut checks = self.addresses.iter().flat_map(|it| &it.checks);
            let is_partial =
                checks.any(|it| (it.check, it.outcome) == (Check::Session, Outcome::Skipped));
            return vec![match is_partial {
                true => "The cluster answers, and is the profile's. No session was tried.".into(),
                false => "The cluster works from this machine.".into(),
            }];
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
