//! What the doctor reports. The names are stable: scripts read them.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

/// One question about a cluster, in the order in which they are asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    /// Whether the profile can be used at all.
    Profile,
    /// Whether the proxy's setting is sound, and the proxy works. Not asked on a direct route.
    Proxy,
    /// Whether the name resolves, and the port takes a connection.
    Reachability,
    /// Whether the certificate is trusted, current and for this name.
    Tls,
    /// Whether an entry answers there.
    Entry,
    /// Whether this machine and the server agree on the time.
    Clock,
    /// Whether the profile admits the entry's enclave, or in PIR mode the server's key.
    Quote,
    /// Whether there is a protocol version that both sides speak.
    Versions,
    /// Whether the attested parameters are the profile's.
    Cluster,
    /// Whether the entry lets a client in.
    Session,
    /// Whether rounds are served, and on time.
    Rounds,
}

/// How a check went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Nothing is wrong.
    Ok,
    /// A client works, but its user should know this.
    Warning,
    /// This must be mended.
    Failed,
    /// An earlier failure stood in the way, or there was nothing to check.
    Skipped,
}

/// The answer to one check. Its texts may quote the server, so escape them for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Finding {
    /// The question.
    pub(crate) check: Check,
    /// The verdict.
    pub(crate) outcome: Outcome,
    /// What was seen.
    pub(crate) detail: String,
    /// What to do about a failure or a warning.
    pub(crate) advice: Option<String>,
}

/// All that was found at one address.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Examination {
    /// As in the profile.
    pub(crate) address: String,
    /// In words, such as `direct`. `none` if the proxy's setting cannot be used.
    pub(crate) route: String,
    /// One for each check after [`Check::Profile`] that is asked on this route, in order.
    pub(crate) checks: Vec<Finding>,
}

impl Check {
    const OF_AN_ADDRESS: [Self; 9] = [
        Self::Reachability,
        Self::Tls,
        Self::Entry,
        Self::Clock,
        Self::Quote,
        Self::Versions,
        Self::Cluster,
        Self::Session,
        Self::Rounds,
    ];

    /// A failure of this check.
    pub(crate) fn failed(self, detail: impl Display, advice: &str) -> Finding {
        self.found(Outcome::Failed, detail, Some(advice))
    }

    pub(super) fn warns(self, detail: impl Display, advice: &str) -> Finding {
        self.found(Outcome::Warning, detail, Some(advice))
    }

    pub(super) fn passed(self, detail: impl Display) -> Finding {
        self.found(Outcome::Ok, detail, None)
    }

    pub(super) fn skipped(self, detail: &str) -> Finding {
        self.found(Outcome::Skipped, detail, None)
    }

    fn found(self, outcome: Outcome, detail: impl Display, advice: Option<&str>) -> Finding {
        Finding {
            check: self,
            outcome,
            detail: detail.to_string(),
            advice: advice.map(Into::into),
        }
    }
}

impl Examination {
    pub(super) fn new(address: String, route: String, findings: Vec<Finding>) -> Self {
        let answer = |check: Check| {
            let found = findings.iter().find(|finding| finding.check == check);
            found.cloned().unwrap_or_else(|| check.skipped(""))
        };
        let proxy = findings.iter().find(|it| it.check == Check::Proxy).cloned();
        let checks = proxy.into_iter().chain(Check::OF_AN_ADDRESS.map(answer));
        Self {
            address,
            route,
            checks: checks.collect(),
        }
    }

    /// The first thing that is wrong here.
    pub(crate) fn problem(&self) -> Option<&Finding> {
        (self.checks.iter()).find(|finding| finding.outcome == Outcome::Failed)
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
