//! Clients behind a proxy.
