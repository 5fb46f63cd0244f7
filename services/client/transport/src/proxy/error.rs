//! Why no connection was made. No message holds a proxy's user name or password.

use crate::cause::Cause;

/// A fault of the proxy, or of the setting that names it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ProxyError {
    #[error("{setting} cannot be used: {cause}")]
    Setting {
        setting: &'static str,
        cause: String,
    },
    #[error("{0} is an onion address, which only Tor can reach, and no proxy is in use")]
    Onion(String),
    #[error("the proxy {proxy} cannot be reached: {cause}")]
    Unreachable { proxy: String, cause: Cause },
    #[error("the proxy {proxy} wants another user name and password")]
    Credentials { proxy: String },
    #[error("the proxy {proxy} opened no tunnel to {target}: {cause}")]
    NoTunnel {
        proxy: String,
        target: String,
        cause: String,
    },
    /// The proxy works, and says that the fault lies beyond it.
    #[error("the proxy {proxy} cannot reach {target}: {cause}")]
    Target {
        proxy: String,
        target: String,
        cause: String,
    },
}

/// A failure of [`Route::connect`](super::Route::connect).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ConnectError {
    #[error("cannot resolve {host}: {cause}")]
    Lookup { host: String, cause: Cause },
    #[error("cannot connect to {target}: {cause}")]
    Socket { target: String, cause: Cause },
    #[error(transparent)]
    Proxy(#[from] ProxyError),
}
