//! A node's key and the evidence for it.

use std::{
    fmt,
    sync::{Arc, PoisonError, RwLock},
};

use ring::rand::{SystemRandom, generate};
use x25519_dalek::{PublicKey, StaticSecret};

use crate::{
    Collateral, Evidence, Platform, PlatformError, Policy, PolicyError, Quote, QuoteRefusal, Role,
    Verifier,
    evidence::{Purpose, Statement},
    peers::PeerPolicy,
    pki::sha256,
};

/// A Noise key that was made inside the enclave and never leaves it, with a quote that says so.
pub struct Identity {
    secret: StaticSecret,
    statement: Arc<Statement>,
    quote: Vec<u8>,
    peer_verifier: Verifier,
    shared_part: SharedPart,
    current: RwLock<Current>,
}

/// Picks the part of encoded parameters on which two nodes must agree.
type SharedPart = fn(&[u8]) -> &[u8];

/// What a node demands of another, beyond the compiled-in policy.
pub(crate) struct Terms {
    pub(crate) statement: Arc<Statement>,
    pub(crate) shared_part: SharedPart,
}

/// The part that changes while the node runs.
struct Current {
    collateral: Option<Collateral>,
    evidence: Arc<[u8]>,
}

/// A node could not make evidence.
#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    /// The platform gave no quote, collateral or randomness.
    #[error(transparent)]
    Platform(#[from] PlatformError),
    /// The platform's quote is one that no verifier would read.
    #[error("the platform's own quote is unusable: {}", .0.message())]
    Quote(QuoteRefusal),
    /// The policy for its peers is too long.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// The parameters, nonce or collateral do not fit.
    #[error(
        "the evidence would be {0} bytes, and a handshake holds {max}; check the collateral \
         and the parameters",
        max = Evidence::MAX_BYTES
    )]
    TooLarge(usize),
}

impl Identity {
    /// Draws a key and has it quoted with `role`, `parameters` and the release's floors.
    ///
    /// Unless the platform issues collateral, peers refuse it until [`Self::set_collateral`].
    pub fn new(
        platform: &dyn Platform,
        role: Role,
        parameters: &[u8],
        now: u64,
    ) -> Result<Self, IdentityError> {
        Self::with_policy(platform, role, parameters, &Policy::default(), now)
    }

    /// As [`Self::new`], for a node that also holds its peers to `policy`, and says so in its quote.
    ///
    /// The policy's builds, machines, evaluation, statuses and advisories narrow
    /// [`Self::peer_verifier`]. Nothing in it widens that.
    pub fn with_policy(
        platform: &dyn Platform,
        role: Role,
        parameters: &[u8],
        policy: &Policy,
        now: u64,
    ) -> Result<Self, IdentityError> {
        policy.check_lengths()?;
        let random = generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| PlatformError("the system gave no random bytes".into()))?;
        let secret = StaticSecret::from(random.expose());
        let floors = platform.floors();
        let statement = Statement {
            purpose: Purpose::Channel,
            role,
            noise_key: PublicKey::from(&secret).to_bytes(),
            parameters: parameters.to_vec(),
            floors,
            peers: PeerPolicy::of(policy),
        };
        let quote = platform.quote(&statement.report_data())?;
        let quote = Quote::parse(&quote).map_err(IdentityError::Quote)?;
        let quote = quote.bytes().to_vec();
        // Not from the quote: that came through the host, which could name any signer in it.
        let own = platform.report()?;
        let peer_verifier = Verifier::new(Policy {
            platform: platform.kind(),
            mr_signer: Some(own.mr_signer),
            product_id: Some(own.product_id),
            min_svn: Some(floors.svn),
            min_evaluation_number: Some(floors.evaluation_number),
            ..Policy::default()
        });
        let collateral = platform.collateral(now)?;
        let evidence = encode(&statement, &quote, collateral.as_ref())?.into();
        Ok(Self {
            secret,
            statement: statement.into(),
            quote,
            peer_verifier,
            shared_part: |all| all,
            current: RwLock::new(Current {
                collateral,
                evidence,
            }),
        })
    }

    /// Talks to nodes whose parameters agree with these in `shared_part`. Otherwise they must be equal.
    #[must_use]
    pub fn comparing(self, shared_part: fn(&[u8]) -> &[u8]) -> Self {
        Self {
            shared_part,
            ..self
        }
    }

    pub(crate) fn terms(&self) -> Terms {
        Terms {
            statement: Arc::clone(&self.statement),
            shared_part: self.shared_part,
        }
    }

    /// Replaces the collateral that later handshakes carry. Open channels are not affected.
    pub fn set_collateral(&self, collateral: Collateral) -> Result<(), IdentityError> {
        let evidence = encode(&self.statement, &self.quote, Some(&collateral))?.into();
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Current {
            collateral: Some(collateral),
            evidence,
        };
        Ok(())
    }

    /// The collateral that handshakes carry now.
    pub fn collateral(&self) -> Option<Collateral> {
        let current = self.current.read().unwrap_or_else(PoisonError::into_inner);
        current.collateral.clone()
    }

    /// The quote that handshakes carry.
    pub fn quote(&self) -> &[u8] {
        &self.quote
    }

    /// The public half of the Noise key.
    pub fn public_key(&self) -> [u8; 32] {
        self.statement.noise_key
    }

    /// Answers the operator's challenge with a new quote. `csr` is DER.
    pub fn gate_evidence(
        &self,
        platform: &dyn Platform,
        nonce: &[u8],
        csr: &[u8],
    ) -> Result<Vec<u8>, IdentityError> {
        let statement = Statement {
            purpose: Purpose::Gate {
                nonce: nonce.to_vec(),
                csr_hash: sha256(csr),
            },
            ..Statement::clone(&self.statement)
        };
        let quote = platform.quote(&statement.report_data())?;
        encode(&statement, &quote, self.collateral().as_ref())
    }

    /// The compiled-in policy between enclaves: this one's signer and product, the release's floors
    /// and the default TCB lists. The host has no say in it.
    pub fn peer_verifier(&self) -> Verifier {
        self.peer_verifier.clone()
    }

    pub(crate) fn secret(&self) -> &[u8; 32] {
        self.secret.as_bytes()
    }

    pub(crate) fn evidence(&self) -> Arc<[u8]> {
        let current = self.current.read().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(&current.evidence)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity")
            .field("role", &self.statement.role)
            .field("public_key", &hex::encode(self.public_key()))
            .finish_non_exhaustive()
    }
}

fn encode(
    statement: &Statement,
    quote: &[u8],
    collateral: Option<&Collateral>,
) -> Result<Vec<u8>, IdentityError> {
    let evidence = Evidence::encode(statement, quote, collateral);
    if evidence.len() > Evidence::MAX_BYTES {
        return Err(IdentityError::TooLarge(evidence.len()));
    }
    Ok(evidence)
}

/// Dishonest nodes.
#[cfg(test)]
impl Identity {
    pub(crate) fn showing(self, evidence: &[u8]) -> Self {
        self.current.write().unwrap().evidence = evidence.into();
        self
    }

    pub(crate) fn expecting(mut self, parameters: &[u8]) -> Self {
        Arc::make_mut(&mut self.statement).parameters = parameters.to_vec();
        self
    }
}
