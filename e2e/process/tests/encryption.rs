//! Homes under a passphrase.
