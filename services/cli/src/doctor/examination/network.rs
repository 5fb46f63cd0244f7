//! The proxy, the name, the port and TLS.

use std::time::Duration;

use tokio::{net::TcpStream, time::Instant};
use tonic::transport::Channel;

use super::{Check, Finding, Visit, span};
use pingpong_client_transport::{
    proxy::{ConnectError, ProxyError},
    start_transport,
};

impl Visit {
    pub(super) async fn reach(&mut self) -> Result<TcpStream, Finding> {
        let route = self.doctor.dialer.route().map_err(proxy_fault)?;
        let started = Instant::now();
        let connected = route
            .connect(self.endpoint.uri(), self.doctor.timeout)
            .await;
        if let Some(proxy) = route.proxy()
            && let Ok(_) | Err(ConnectError::Proxy(ProxyError::Target { .. })) = connected
        {
            self.note(Check::Proxy.passed(format_args!("{proxy} takes the request")));
        }
        let socket = connected.map_err(|error| match error {
            ConnectError::Proxy(error) => proxy_fault(error),
            ConnectError::Lookup { .. } => Check::Reachability.failed(
                error,
                "Check this machine's network and DNS, and the address in the profile.",
            ),
            _ => Check::Reachability.failed(
                error,
                "Check that the cluster is up, that the profile's port is right, and that no \
                 firewall is in the way.",
            ),
        })?;
        let peer = match (route.proxy(), socket.peer_addr()) {
            (None, Ok(peer)) => peer.to_string(),
            (None, Err(_)) => "it".into(),
            (Some(_), _) => "the proxy".into(),
        };
        let detail = format!("{peer} connects in {}", span(started.elapsed()));
        self.note(Check::Reachability.passed(detail));
        Ok(socket)
    }

    pub(super) async fn connect(&mut self, socket: TcpStream) -> Result<Channel, Finding> {
        let connect =
            async { (start_transport(&self.endpoint, socket).await).map_err(|it| it.to_string()) };
        let connected = self.within(Duration::ZERO, connect).await;
        if !self.uses_tls() {
            self.note(Check::Tls.skipped("an http address; the enclave's channel still encrypts"));
            return connected.map_err(|cause| self.no_entry(cause));
        }
        let transport = connected.map_err(|cause| Check::Tls.failed(&cause, tls_advice(&cause)))?;
        let profile = self.doctor.dialer.profile();
        let name = (profile.tls_server_name.as_deref()).or(self.endpoint.uri().host());
        let detail = format!(
            "the certificate is valid for {} under the {} roots",
            name.unwrap_or_default(),
            profile
                .tls_roots
                .as_ref()
                .map_or("system's", |_| "profile's"),
        );
        self.note(Check::Tls.passed(detail));
        Ok(transport)
    }

    /// Something took the connection, and did not behave as an entry.
    pub(super) fn no_entry(&self, cause: String) -> Finding {
        let advice = if self.uses_tls() {
            "Check that the address is the cluster's gateway, and that an entry behind it is ready."
        } else {
            "Check that the address is a running entry's, and whether it should start with https."
        };
        Check::Entry.failed(format_args!("no entry answers: {cause}"), advice)
    }

    fn uses_tls(&self) -> bool {
        self.endpoint.uri().scheme_str() == Some("https")
    }
}

fn proxy_fault(error: ProxyError) -> Finding {
    let (check, advice) = match error {
        ProxyError::Setting { .. } => (
            Check::Proxy,
            "Correct that setting, or remove it. Until then nothing connects.",
        ),
        ProxyError::Onion(_) => (
            Check::Proxy,
            "Start Tor and name its SOCKS port as the proxy. NO_PROXY must not cover this address.",
        ),
        ProxyError::Unreachable { .. } => (
            Check::Proxy,
            "Start the proxy, or correct its address. Until then nothing connects.",
        ),
        ProxyError::Credentials { .. } => (
            Check::Proxy,
            "Put USER:PASSWORD@ before the host in the proxy's URL, or leave it out if the proxy \
             takes none.",
        ),
        ProxyError::NoTunnel { .. } => (
            Check::Proxy,
            "Check that the proxy is online, that it is of the kind that its URL says, and that \
             it allows this address. A cluster on this machine belongs in NO_PROXY.",
        ),
        _ => (
            Check::Reachability,
            "Check that the cluster is up, and that the profile's address is one that the proxy \
             can reach.",
        ),
    };
    check.failed(error, advice)
}

/// The transport passes on only the text of rustls's error. A wrong guess is still a failure.
fn tls_advice(cause: &str) -> &'static str {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    if says(&["UnknownIssuer", "BadSignature"]) {
        "Get the cluster's current profile: its tlsRoots must hold the certificate's issuer. If it \
         does, something on this network is intercepting TLS."
    } else if says(&["not valid for name", "NotValidForName"]) {
        "Use the name that the certificate was issued for, in the address or in tlsServerName."
    } else if says(&["expired", "Expired", "not valid yet", "NotValidYet"]) {
        "Check this machine's clock. If it is right, the cluster's operator must renew the \
         gateway's certificate."
    } else {
        "Check that this port speaks TLS and HTTP/2, and whether the address should start with http."
    }
}
