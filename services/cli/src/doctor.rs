//! `doctor`.

mod examination;
mod report;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use pingpong_client::{Connection, Error, Home, check_sign_up_token, proxy::Proxy};
use pingpong_client_transport::Dialer;

use self::{
    examination::{Check, Examiner, Finding},
    report::Report,
};
use crate::{
    advice::explain,
    profile,
    terminal::{json_line, verdict},
};

const DIRECT_TIMEOUT: Duration = Duration::from_secs(15);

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

    /// Go through this proxy. An empty one leaves it to ALL_PROXY and the like [default: your
    /// account's, also with --profile]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,

    /// How long to wait at each step, on top of the rounds that it needs [default: 15s, or 130s
    /// through a proxy]
    #[arg(long, value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    /// Stop before the session: no sign-up token is needed, and no account is left in the cluster
    #[arg(long)]
    no_session: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    /// No key is taken from `home`, and with `--profile` only its proxy.
    pub(crate) fn run(
        self,
        home: impl FnOnce() -> anyhow::Result<Home>,
    ) -> anyhow::Result<ExitCode> {
        // An empty one stands for none, even if the account has one.
        let given = match self.sign_up_token.as_deref() {
            Some(token) if !token.is_empty() => Some(check_sign_up_token(token)?),
            other => other.map(String::from),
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
            Err(finding) => Report::unexamined(finding),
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
        given_token: Option<String>,
    ) -> Result<(Examiner, Connection), Finding> {
        let (subject, proxy) = match &self.profile {
            Some(path) => (
                Subject::of_file(path).map_err(no_profile)?,
                self.proxy(|| stored_proxy(home()))?,
            ),
            None => {
                let home = home().map_err(no_profile)?;
                (
                    Subject::of_account(&home).map_err(no_profile)?,
                    self.proxy(|| Ok(home.proxy()?))?,
                )
            }
        };
        let dialer = subject.dialer.with_proxy(proxy);
        let default_timeout = match dialer.route() {
            Ok(route) if route.proxy().is_some() => route.timeout(),
            _ => DIRECT_TIMEOUT,
        };
        let token = given_token.or(subject.sign_up_token);
        let doctor = Examiner {
            dialer,
            sign_up_token: token.filter(|token| !token.is_empty()),
            timeout: self.timeout.unwrap_or(default_timeout),
            file_lane: subject.file_lane,
            opens_session: !self.no_session,
        };
        Ok((doctor, subject.connection))
    }

    fn proxy(
        &self,
        stored: impl FnOnce() -> anyhow::Result<Option<Proxy>>,
    ) -> Result<Option<Proxy>, Finding> {
        match &self.proxy {
            Some(url) => Proxy::parse("--proxy", url.as_bytes())
                .map_err(|error| Check::Proxy.failed(error, "Correct the URL.")),
            None => stored().map_err(|error| {
                Check::Proxy.failed(
                    format_args!(
                        "cannot tell whether your account has a proxy: {}",
                        explain(&*error)
                    ),
                    "Name one with --proxy URL, or give --proxy \"\" to go without the account's.",
                )
            }),
        }
    }
}

/// The cluster to examine, and what the user's account adds to that.
struct Subject {
    dialer: Dialer,
    sign_up_token: Option<String>,
    file_lane: bool,
    connection: Connection,
}

impl Subject {
    fn of_file(path: &Path) -> anyhow::Result<Self> {
        Ok(Self {
            dialer: Dialer::new(&profile::read(path)?)?,
            sign_up_token: None,
            file_lane: true,
            connection: Connection::Stopped,
        })
    }

    fn of_account(home: &Home) -> anyhow::Result<Self> {
        Ok(Self {
            dialer: Dialer::new(home.profile())?,
            sign_up_token: home.sign_up_token()?,
            file_lane: home.wants_file_lane()?,
            connection: home.status()?.connection,
        })
    }
}

/// Trying a new profile must not show the address of somebody who has stored a proxy to hide it.
fn stored_proxy(home: anyhow::Result<Home>) -> anyhow::Result<Option<Proxy>> {
    match home {
        Err(error) if matches!(error.downcast_ref(), Some(Error::NoAccount(_))) => Ok(None),
        home => Ok(home?.proxy()?),
    }
}

fn no_profile(error: anyhow::Error) -> Finding {
    Check::Profile.failed(
        explain(&*error),
        "Get the profile from the cluster's operator, and name it with --profile FILE.",
    )
}
