//! The reasons for which a secret is made public.

/// Why a secret may be made public. Searching for `Reveal::` lists every place where one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reveal {
    /// The value is about to be encrypted, and only the ciphertext leaves the enclave.
    Sealed,
    /// The bucket that a lookup scans. It is a pseudorandom function of a key that is read once,
    /// under a hash key that never leaves its enclave, so it is uniform whether or not the read hits.
    ProbedBucket,
    /// Whether a session showed a valid sign-up token. The host sees a refused session end.
    SignUp,
    /// With padded routing, whether some shard got more requests than its sub-batch holds. The
    /// round is then broadcast, which the host sees.
    RoutingOverflow,
    /// A test or a benchmark checks a result. Never used in an enclave.
    Test,
}
