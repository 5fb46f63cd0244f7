//! The entry's first answer, and all that can be judged from it.

use std::time::{Duration, SystemTime};

use pingpong_attest::{HandshakeError, Reason};
use pingpong_channel::ChannelError;
use pingpong_protocol::Parameters;
use tokio::time::{Instant, sleep};
use tonic::transport::Channel;

use super::{Check, Finding, Visit, session::Session, span};
use pingpong_client_transport::{ConnectionError, Profile, admit};

/// Far more than any synchronised clock is off, and far less than a wrong time zone.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(5 * 60);

const RETRY: Duration = Duration::from_millis(500);

const NEWER_PROFILE: &str = "Get the cluster's current profile from its operator, over a channel \
                             that you trust.";

impl Visit {
    pub(super) async fn shake_hands(&mut self, transport: Channel) -> Result<Session, Finding> {
        let secret = self.doctor.public_secret();
        let (dialer, started) = (&self.doctor.dialer, Instant::now());
        let greeting = async {
            let greeted = loop {
                match dialer
                    .greet(&self.address, transport.clone(), &secret)
                    .await
                {
                    Err(error)
                        if has_no_upstream(&error)
                            && started.elapsed() < self.doctor.timeout * 2 / 3 =>
                    {
                        sleep(RETRY).await;
                    }
                    greeted => break greeted,
                }
            };
            greeted.map_err(|error| match error {
                ConnectionError::Unreachable { cause, .. } => cause.to_string(),
                other => other.to_string(),
            })
        };
        let greeted = self.within(Duration::ZERO, greeting).await;
        let greeted = greeted.map_err(|cause| self.no_entry(cause))?;
        self.note(judge_clock(SystemTime::now(), greeted.date));

        let answered = Check::Entry.passed("answers the handshake");
        let (stream, channel) = match greeted.verify() {
            Ok(verified) => verified,
            Err(HandshakeError::Refused(refusal)) => {
                self.note(answered);
                return Err(Check::Quote.failed(refusal.message(), quote_advice(refusal.reason())));
            }
            Err(HandshakeError::Channel(
                error @ (ChannelError::NoCommonVersion { .. } | ChannelError::UnknownFormat(_)),
            )) => {
                self.note(answered);
                return Err(Check::Versions.failed(&error, version_advice(&error)));
            }
            Err(HandshakeError::Channel(error @ ChannelError::WrongKey)) => {
                self.note(answered);
                return Err(Check::Quote.failed(error, NEWER_PROFILE));
            }
            Err(error) => return Err(self.no_entry(error.to_string())),
        };
        self.note(answered);
        self.note(self.admitted_quote());
        self.note(Check::Versions.passed(format_args!(
            "protocol {}, with pingpong {}",
            channel.version(),
            env!("CARGO_PKG_VERSION")
        )));

        let admitted = admit(self.doctor.dialer.profile(), channel.peer_parameters());
        let parameters = admitted.map_err(|error| Check::Cluster.failed(error, NEWER_PROFILE))?;
        self.note(describe(&parameters, self.doctor.dialer.profile()));
        Ok(Session {
            turns: Default::default(),
            stream,
            channel,
            lanes: parameters.lanes().for_account(self.doctor.file_lane),
            parameters,
        })
    }

    fn admitted_quote(&self) -> Finding {
        let profile = self.doctor.dialer.profile();
        if profile.pir.is_some() {
            Check::Quote.passed("none is needed in PIR mode, and the server has the profile's key")
        } else if profile.is_simulated() {
            Check::Quote.warns(
                "a simulated enclave, which the profile admits",
                "Whoever runs this cluster can see who talks to whom. Use it only for trials.",
            )
        } else {
            Check::Quote.passed("a genuine SGX enclave, which the profile admits")
        }
    }
}

/// A gateway finds a new entry through DNS, some seconds after Kubernetes has called it ready.
fn has_no_upstream(error: &ConnectionError) -> bool {
    matches!(error, ConnectionError::Unreachable { cause, .. } if cause.to_string() == "no healthy upstream")
}

fn describe(parameters: &Parameters, profile: &Profile) -> Finding {
    let lane = parameters.files.map_or("no file lane", |_| "a file lane");
    let retrieval = match profile.pir_parameters() {
        Some(pir) => format!(
            "PIR mode with broadcast up to {} accounts",
            pir.broadcast_limit()
        ),
        None => format!("{lane}, {} routing", parameters.routing),
    };
    Check::Cluster.passed(format_args!(
        "{}: a round every {}, messages wait {}, rings of {} cells, {retrieval}",
        parameters.cluster,
        span(parameters.round()),
        span(parameters.retention()),
        parameters.ring_cells,
    ))
}

fn judge_clock(ours: SystemTime, theirs: Option<SystemTime>) -> Finding {
    let Some(theirs) = theirs else {
        return Check::Clock.skipped("the server does not tell its time");
    };
    let (gap, way) = match ours.duration_since(theirs) {
        Ok(gap) => (gap, "ahead of"),
        Err(error) => (error.duration(), "behind"),
    };
    if gap <= CLOCK_TOLERANCE {
        // The header is in whole seconds.
        let seconds = gap.as_secs() + 1;
        return Check::Clock.passed(format_args!("within {seconds} s of the server's"));
    }
    Check::Clock.failed(
        format_args!("this machine's clock is {} {way} the server's", span(gap)),
        "Check this clock against a source that you trust, not the server: quotes are judged by \
         it. If it is right, tell the cluster's operator.",
    )
}

fn quote_advice(reason: Reason) -> &'static str {
    match reason {
        Reason::CollateralExpired | Reason::CollateralNotYetValid | Reason::NoCollateral => {
            "If this machine's clock is right, the cluster's operator must check the attestor, \
             which fetches the collateral."
        }
        Reason::WrongRole => "The address leads to a backend. Give the profile an entry's.",
        Reason::UnsupportedVersion => "Upgrade pingpong on this machine.",
        _ => {
            "This is not an enclave that the profile trusts. Tell the cluster's operator, and do \
             not loosen the profile to get past this."
        }
    }
}

fn version_advice(error: &ChannelError) -> &'static str {
    match error {
        ChannelError::NoCommonVersion { ours, theirs } if theirs.max < ours.min => {
            "Ask the cluster's operator to upgrade it."
        }
        _ => "Upgrade pingpong on this machine.",
    }
}
