//! Walks the way that a client takes into a cluster, and says where it breaks.

mod findings;
mod handshake;
mod network;
mod pir;
mod session;

use std::{panic, time::Duration};

use tonic::transport::Endpoint;

pub(crate) use self::findings::{Check, Examination, Finding, Outcome};
use pingpong_client_transport::Dialer;

/// Examines a cluster with no user's account.
#[derive(Clone)]
pub(crate) struct Examiner {
    /// The cluster.
    pub(crate) dialer: Dialer,
    /// For a cluster that wants one. It is shown only to a server that the profile trusts.
    pub(crate) sign_up_token: Option<String>,
    /// How long each step may take, on top of the rounds that it needs.
    pub(crate) timeout: Duration,
    /// Whether to ask for the file lane, where the cluster has one.
    pub(crate) file_lane: bool,
    /// Whether to go on past [`Check::Cluster`]. In enclave mode that leaves the doctors' account there.
    pub(crate) opens_session: bool,
}

impl Examiner {
    /// Examines all of the profile's addresses at once, and returns them in its order.
    pub(crate) async fn examine(&self) -> Vec<Examination> {
        let ways_in = (self.dialer.profile().addresses.iter()).zip(self.dialer.endpoints());
        let tasks: Vec<_> = ways_in
            .map(|(address, endpoint)| {
                let visit = Visit {
                    doctor: self.clone(),
                    address: address.clone(),
                    endpoint: endpoint.clone(),
                    findings: Vec::new(),
                };
                tokio::spawn(visit.run())
            })
            .collect();
        let mut examinations = Vec::new();
        for task in tasks {
            let joined = task.await;
            examinations.push(joined.unwrap_or_else(|e| panic::resume_unwind(e.into_panic())));
        }
        examinations
    }

    /// The key of the one account that every doctor of this cluster shares.
    ///
    /// A mailbox stays for a month after its last session, so a fresh account for each visit would
    /// let a periodic check fill the cluster. This one has no friends and never writes, so its key
    /// protects nothing and may be public.
    fn public_secret(&self) -> [u8; 32] {
        let cluster = self.dialer.profile().cluster.as_bytes();
        blake3::derive_key("pingpong doctor account v1", cluster)
    }
}

/// The examination of one address. A step notes what it finds, and returns what it cannot get past.
struct Visit {
    doctor: Examiner,
    address: String,
    endpoint: Endpoint,
    findings: Vec<Finding>,
}

impl Visit {
    async fn run(mut self) -> Examination {
        let obstacle = self.walk().await.err();
        self.findings.extend(obstacle);
        let route = self.doctor.dialer.route();
        let route = route.map_or("none".into(), |route| route.to_string());
        Examination::new(self.address, route, self.findings)
    }

    async fn walk(&mut self) -> Result<(), Finding> {
        let socket = self.reach().await?;
        let transport = self.connect(socket).await?;
        let mut session = self.shake_hands(transport).await?;
        if !self.doctor.opens_session {
            self.note(Check::Session.skipped("not asked for"));
            return Ok(());
        }
        if let Some(parameters) = self.doctor.dialer.profile().pir_parameters() {
            return self.visit_pir_server(session, parameters).await;
        }
        self.open(&mut session).await?;
        self.time_rounds(&mut session).await
    }

    fn note(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// The outcome of `step`, or that it took longer than the timeout and `extra` together.
    async fn within<T>(
        &self,
        extra: Duration,
        step: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let limit = self.doctor.timeout.saturating_add(extra);
        let outcome = tokio::time::timeout(limit, step).await;
        outcome.unwrap_or_else(|_| Err(format!("no answer within {}", span(limit))))
    }
}

/// A length of time, as exactly as a person wants it.
fn span(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..120 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 120..7200 => format!("{} minutes", (seconds + 30) / 60),
        seconds @ 7200..172_800 => format!("{} hours", (seconds + 1800) / 3600),
        seconds => format!("{} days", seconds.saturating_add(43_200) / 86_400),
    }
}
