//! Reaches an entry over gRPC, and verifies it before saying who we are.

use std::time::{Duration, SystemTime};

use pingpong_attest::HandshakeError;
use pingpong_channel::Channel;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};
use tonic::transport::{self, Certificate, ClientTlsConfig, Endpoint};

use super::{
    pausable::{Pausable, PauseHandle},
    stream::Stream,
    trust::{Handshake, Trust},
};
use crate::{
    Cause, ConnectionError, Profile, ProfileError,
    proxy::{ConnectError, Proxy, ProxyError, Route, connector},
};

/// For TLS and the entry's answer, once there is a connection.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

/// Knows the ways into one cluster.
#[derive(Clone)]
pub struct Dialer {
    pub(crate) profile: Profile,
    endpoints: Vec<Endpoint>,
    /// The user's own choice, which outranks the environment.
    proxy: Option<Proxy>,
    trust: Trust,
}

/// A server that has answered the first message of a handshake, and is not verified yet.
pub struct Greeted {
    /// The server's time, which nobody vouches for.
    pub date: Option<SystemTime>,
    stream: Stream,
    handshake: Handshake,
    answer: Vec<u8>,
}

impl Dialer {
    /// Checks the profile's addresses and TLS settings. Nothing is contacted yet.
    ///
    /// It knows only the environment's proxy. An account may have [its own](Self::with_proxy).
    pub fn new(profile: &Profile) -> Result<Self, ProfileError> {
        profile.validate()?;
        let mut tls = match &profile.tls_roots {
            Some(roots) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(roots)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(name) = &profile.tls_server_name {
            tls = tls.domain_name(name);
        }
        let endpoint = |address: &String| {
            let endpoint = Endpoint::from_shared(address.clone())
                .map_err(|_| ProfileError::Address(address.clone()))?;
            if endpoint.uri().scheme_str() != Some("https") {
                return Ok(endpoint);
            }
            endpoint
                .tls_config(tls.clone())
                .map_err(|error| ProfileError::Tls(Cause::root_of(error)))
        };
        Ok(Self {
            endpoints: profile
                .addresses
                .iter()
                .map(endpoint)
                .collect::<Result<_, _>>()?,
            proxy: None,
            trust: Trust::of(profile)?,
            profile: profile.clone(),
        })
    }

    /// The cluster.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Each address of the profile, with its TLS settings.
    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// Goes through `proxy`, if there is one, whatever the environment says.
    #[must_use]
    pub fn with_proxy(self, proxy: Option<Proxy>) -> Self {
        Self { proxy, ..self }
    }

    /// The route that every connection takes, if it can lead to one of the addresses.
    pub fn usable_route(&self) -> Result<Route, ProxyError> {
        Ok(self.way_in(0)?.0)
    }

    /// The route that every connection takes.
    pub fn route(&self) -> Result<Route, ProxyError> {
        Route::to_cluster(self.proxy.as_ref(), &self.profile)
    }

    /// Connects to address number `attempt`, counting round the list.
    pub(crate) async fn dial(
        &self,
        attempt: usize,
        secret: &[u8; 32],
    ) -> Result<(Stream, Channel, PauseHandle), ConnectionError> {
        let (route, position) = self.way_in(attempt)?;
        let (address, endpoint) = (&self.profile.addresses[position], &self.endpoints[position]);
        let connected = route.connect(endpoint.uri(), route.timeout()).await;
        let socket = connected.map_err(|error| match error {
            ConnectError::Proxy(error) => error.into(),
            ConnectError::Socket { cause, .. } => unreachable(address)(cause),
            lookup => unreachable(address)(Cause::worded(lookup.to_string(), lookup)),
        })?;
        let (socket, pause) = Pausable::new(socket);
        let greeting = async {
            let transport = start_transport(endpoint, socket).await;
            self.greet(address, transport.map_err(unreachable(address))?, secret)
                .await
        };
        let greeted = timeout(HANDSHAKE_TIMEOUT, greeting).await;
        let (stream, channel) = greeted.map_err(|_| ConnectionError::TimedOut)??.verify()?;
        Ok((stream, channel, pause))
    }

    /// The route, and the position of address number `attempt` among those that it can lead to.
    fn way_in(&self, attempt: usize) -> Result<(Route, usize), ProxyError> {
        let route = self.route()?;
        let check = |position: usize| route.check(self.endpoints[position].uri());
        let usable = Vec::from_iter((0..self.endpoints.len()).filter(|&at| check(at).is_ok()));
        // With none, the first address says why.
        let position = attempt.checked_rem(usable.len()).map_or(0, |at| usable[at]);
        check(position)?;
        Ok((route, position))
    }

    /// Sends the first message of a handshake, and waits for the answer.
    pub async fn greet(
        &self,
        address: &str,
        transport: transport::Channel,
        secret: &[u8; 32],
    ) -> Result<Greeted, ConnectionError> {
        let (handshake, first) = self.trust.start(secret)?;
        let called = Stream::call(transport, first, self.trust.max_frame_bytes()).await;
        let (mut stream, date) = called.map_err(unreachable(address))?;
        Ok(Greeted {
            answer: stream.receive().await?,
            date,
            stream,
            handshake,
        })
    }
}

impl Greeted {
    /// Finishes the handshake, and so names the account, only if the profile admits the server.
    pub fn verify(self) -> Result<(Stream, Channel), HandshakeError> {
        let (channel, last) = self.handshake.finish(&self.answer)?;
        self.stream.send(last);
        Ok((self.stream, channel))
    }
}

/// TLS if the address asks for it, and then HTTP/2.
pub async fn start_transport(
    endpoint: &Endpoint,
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<transport::Channel, Cause> {
    let started = endpoint.connect_with_connector(connector(socket)).await;
    started.map_err(Cause::root_of)
}

fn unreachable(address: &str) -> impl FnOnce(Cause) -> ConnectionError {
    move |cause| ConnectionError::Unreachable {
        address: address.into(),
        cause,
    }
}
