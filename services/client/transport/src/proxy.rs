//! How a connection leaves this machine: directly, or through the user's proxy.
//!
//! [`Route::connect`] is the only place where the client and the command line look a name up or
//! open a socket. Their `clippy.toml` refuses the other ways.

mod connector;
mod environment;
mod error;
mod route;
mod socket;
mod tunnel;
mod url;

pub(crate) use self::connector::connector;
pub use self::{
    error::{ConnectError, ProxyError},
    route::Route,
    url::Proxy,
};
