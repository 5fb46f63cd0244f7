//! The parameters and quotes of a simulated cluster, and handshakes with them.

use pingpong_attest::{
    Credentials, Identity, Initiator, Policy, Responder, Role, SimulatedPlatform, Verifier,
};
use pingpong_channel::Channel;
use pingpong_client_transport::Profile;
use pingpong_protocol::Parameters;
use pingpong_roles::VERSIONS;

/// When every simulation starts, in Unix seconds.
pub(crate) const START_TIME: u64 = 1_800_000_000;

/// A limit, of which a backend takes only what its accounts use.
const BACKEND_MEMORY: u64 = 8 << 30;

/// A cluster's parameters, with the quotes for them. Slow to make, so many worlds share one.
pub struct Blueprint {
    pub(crate) parameters: Parameters,
    pub(crate) profile: Profile,
    pub(crate) backend_memory: u64,
    entry: Identity,
    backend: Identity,
    directory: Identity,
    verifier: Verifier,
}

impl Blueprint {
    /// Fails if the parameters are out of range.
    pub fn new(parameters: Parameters) -> anyhow::Result<Self> {
        parameters.validate()?;
        let identity = |role| {
            Identity::new(
                &SimulatedPlatform::default(),
                role,
                &parameters.encode(),
                START_TIME,
            )
        };
        Ok(Self {
            profile: Profile::new(
                &parameters,
                vec!["http://simulated.invalid".into()],
                Policy::simulated(),
            ),
            backend_memory: BACKEND_MEMORY,
            entry: identity(Role::Entry)?,
            backend: identity(Role::Backend)?,
            directory: identity(Role::Directory)?,
            verifier: Verifier::new(Policy::simulated()),
            parameters,
        })
    }

    /// Gives each backend so many bytes.
    pub fn with_backend_memory(self, backend_memory: u64) -> Self {
        Self {
            backend_memory,
            ..self
        }
    }

    /// The client's and the entry's ends of a new channel.
    pub fn client_channel(&self, account_secret: &[u8; 32]) -> anyhow::Result<(Channel, Channel)> {
        let (initiator, first) = Initiator::start(
            Credentials::Account(account_secret),
            pingpong_client_transport::VERSIONS,
        )?;
        let (responder, second) = Responder::accept(&self.entry, VERSIONS, &first)?;
        let (channel, third) =
            initiator.finish(&second, Role::Entry, &self.verifier, START_TIME)?;
        Ok((channel, responder.finish_with_account(&third)?))
    }

    /// What its nodes are started with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// What a client of this cluster is given.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The entry's and the backend's ends of a new channel.
    pub fn link_channel(&self) -> anyhow::Result<(Channel, Channel)> {
        self.node_channel(Role::Entry, Role::Backend)
    }

    /// The target's and the source's ends of a new channel between backends.
    pub fn transfer_channel(&self) -> anyhow::Result<(Channel, Channel)> {
        self.node_channel(Role::Backend, Role::Backend)
    }

    /// The caller's and the other node's ends of a new channel.
    pub fn node_channel(&self, from: Role, to: Role) -> anyhow::Result<(Channel, Channel)> {
        let [caller, called] = [from, to].map(|role| match role {
            Role::Entry => &self.entry,
            Role::Backend => &self.backend,
            Role::Directory => &self.directory,
        });
        let (initiator, first) = Initiator::start(Credentials::Node(caller), VERSIONS)?;
        let (responder, second) = Responder::accept(called, VERSIONS, &first)?;
        let (channel, third) =
            initiator.finish(&second, to, &caller.peer_verifier(), START_TIME)?;
        let verifier = called.peer_verifier();
        Ok((
            channel,
            responder.finish_with_node(&third, from, &verifier, START_TIME)?,
        ))
    }
}
