//! The Noise suite, and the libraries behind it.
//!
//! snow's own KEM is pre-standard Kyber from an unmaintained crate. Its hybrid pattern is kept, with
//! ML-KEM (FIPS 203) plugged in through the resolver and named in the protocol.

use ml_kem::{
    DecapsulationKey768, EncapsulationKey768, MlKem768,
    kem::{Decapsulate, Encapsulate, Kem as _, KeyExport, TryKeyInit},
};
use snow::{
    Builder, Error, HandshakeState,
    params::{CipherChoice, DHChoice, HashChoice, KemChoice, NoiseParams},
    resolvers::{CryptoResolver, RingResolver},
    types::{Cipher, Dh, Hash, Kem, Random},
};
use x25519_dalek::{PublicKey, StaticSecret};

pub(crate) const MAX_MESSAGE_BYTES: usize = 65_535;
pub(crate) const TAG_BYTES: usize = 16;

const PROTOCOL: &str = "Noise_XXhfs_25519+MLKEM768_AESGCM_SHA256";
const PROLOGUE: &[u8] = b"pingpong channel v1";

/// The public key by which nodes know the account with this X25519 secret key.
pub fn account_public_key(secret: &[u8; 32]) -> [u8; 32] {
    PublicKey::from(&StaticSecret::from(*secret)).to_bytes()
}

pub(crate) fn initiator(secret: &[u8; 32]) -> Result<HandshakeState, Error> {
    builder(secret)?.build_initiator()
}

pub(crate) fn responder(secret: &[u8; 32]) -> Result<HandshakeState, Error> {
    builder(secret)?.build_responder()
}

fn builder(secret: &[u8; 32]) -> Result<Builder<'_>, Error> {
    // snow parses only one KEM's name. The name that it hashes is ours.
    let mut params: NoiseParams = PROTOCOL.replace("MLKEM768", "Kyber1024").parse()?;
    params.name = PROTOCOL.into();
    Builder::with_resolver(params, Box::new(Resolver))
        .prologue(PROLOGUE)?
        .local_private_key(secret)
}

pub(crate) struct Resolver;

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        RingResolver.resolve_rng()
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn Dh>> {
        Some(Box::new(X25519 {
            secret: [0; 32].into(),
            public: [0; 32].into(),
        }))
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        RingResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        RingResolver.resolve_cipher(choice)
    }

    fn resolve_kem(&self, _: &KemChoice) -> Option<Box<dyn Kem>> {
        Some(Box::new(MlKem::default()))
    }
}

/// snow's own X25519 accepts keys of low order, and leaves its secret in memory when dropped.
struct X25519 {
    secret: StaticSecret,
    public: PublicKey,
}

impl Dh for X25519 {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        32
    }

    fn priv_len(&self) -> usize {
        32
    }

    fn set(&mut self, secret: &[u8]) {
        let secret: [u8; 32] = secret.try_into().expect("snow checks the key's length");
        self.secret = secret.into();
        self.public = PublicKey::from(&self.secret);
    }

    fn generate(&mut self, rng: &mut dyn Random) -> Result<(), Error> {
        let mut secret = [0; 32];
        rng.try_fill_bytes(&mut secret)?;
        self.set(&secret);
        Ok(())
    }

    fn pubkey(&self) -> &[u8] {
        self.public.as_bytes()
    }

    fn privkey(&self) -> &[u8] {
        self.secret.as_bytes()
    }

    fn dh(&self, public: &[u8], out: &mut [u8]) -> Result<(), Error> {
        let public: [u8; 32] = *public.first_chunk().ok_or(Error::Dh)?;
        let shared = self.secret.diffie_hellman(&public.into());
        // Anybody could prove a key of low order, and so open its mailbox.
        if !shared.was_contributory() {
            return Err(Error::Dh);
        }
        out[..32].copy_from_slice(shared.as_bytes());
        Ok(())
    }
}

/// Only the initiator has a key.
#[derive(Default)]
struct MlKem {
    secret: Option<DecapsulationKey768>,
    public: Vec<u8>,
}

impl Kem for MlKem {
    fn name(&self) -> &'static str {
        "MLKEM768"
    }

    fn pub_len(&self) -> usize {
        1184
    }

    fn ciphertext_len(&self) -> usize {
        1088
    }

    fn shared_secret_len(&self) -> usize {
        32
    }

    fn generate(&mut self, _: &mut dyn Random) {
        let (secret, public) = MlKem768::generate_keypair();
        self.secret = Some(secret);
        self.public = public.to_bytes().to_vec();
    }

    fn pubkey(&self) -> &[u8] {
        &self.public
    }

    fn encapsulate(
        &self,
        public: &[u8],
        shared_out: &mut [u8],
        ciphertext_out: &mut [u8],
    ) -> Result<(usize, usize), Error> {
        let public = EncapsulationKey768::new_from_slice(public).map_err(|_| Error::Kem)?;
        let (ciphertext, shared) = public.encapsulate();
        shared_out.copy_from_slice(&shared);
        ciphertext_out.copy_from_slice(&ciphertext);
        Ok((shared.len(), ciphertext.len()))
    }

    fn decapsulate(&self, ciphertext: &[u8], shared_out: &mut [u8]) -> Result<usize, Error> {
        let secret = self.secret.as_ref().ok_or(Error::Kem)?;
        let shared = secret.decapsulate(ciphertext.try_into().map_err(|_| Error::Kem)?);
        shared_out.copy_from_slice(&shared);
        Ok(shared.len())
    }
}
