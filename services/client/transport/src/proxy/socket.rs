//! The name lookup and the socket, for a server on a direct route or for the proxy itself.

use std::{
    convert::Infallible,
    fmt::{self, Display},
    future::ready,
    time::Duration,
};

use hyper_util::client::legacy::connect::{HttpConnector, dns::Name};
use tokio::{
    net::TcpStream,
    time::{Instant, timeout},
};
use tonic::transport::Uri;
use tower::{ServiceExt, service_fn};

use super::ConnectError;
use crate::cause::Cause;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    /// As in a URL, so an IPv6 address has its brackets.
    pub(super) host: String,
    pub(super) port: u16,
}

impl Target {
    pub(super) fn of(address: &Uri) -> Self {
        let is_plain = address.scheme_str() == Some("http");
        Self {
            host: address.host().unwrap_or_default().into(),
            port: (address.port_u16()).unwrap_or(if is_plain { 80 } else { 443 }),
        }
    }

    pub(super) fn is_onion(&self) -> bool {
        let last_label = self.host.trim_end_matches('.').rsplit('.').next();
        last_label.is_some_and(|label| label.eq_ignore_ascii_case("onion"))
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// One time limit for several steps, so that the step that overruns it is the one that is blamed.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    start: Instant,
    limit: Duration,
}

impl Deadline {
    pub(super) fn after(limit: Duration) -> Self {
        let start = Instant::now();
        Self { start, limit }
    }

    pub(super) async fn bound<T>(
        self,
        step: impl Future<Output = Result<T, Cause>>,
    ) -> Result<T, Cause> {
        let outcome = timeout(self.limit.saturating_sub(self.start.elapsed()), step).await;
        outcome.unwrap_or_else(|_| Err(Cause::said(&format!("no answer within {:?}", self.limit))))
    }
}

#[allow(
    clippy::disallowed_methods,
    reason = "every route's socket is opened here"
)]
pub(super) async fn open(target: &Target, deadline: Deadline) -> Result<TcpStream, ConnectError> {
    let lookup = async {
        let found = tokio::net::lookup_host(target.to_string()).await;
        found.map(Vec::from_iter).map_err(Cause::root_of)
    };
    let found = deadline.bound(lookup).await;
    let found = found.map_err(|cause| ConnectError::Lookup {
        host: target.host.clone(),
        cause,
    })?;

    // This connector races IPv4 against an IPv6 that does not answer.
    let resolver = move |_: Name| ready(Ok::<_, Infallible>(found.clone().into_iter()));
    let mut connector = HttpConnector::new_with_resolver(service_fn(resolver));
    // A frame must leave when the pacer sends it, and not when the last one is acknowledged.
    connector.set_nodelay(true);
    let connect = async {
        let uri = Uri::try_from(format!("http://{target}")).map_err(Cause::root_of)?;
        let connected = connector.oneshot(uri).await;
        connected.map_err(Cause::root_of)
    };
    let connected = deadline.bound(connect).await;
    let socket = connected.map_err(|cause| ConnectError::Socket {
        target: target.to_string(),
        cause,
    })?;
    Ok(socket.into_inner())
}
