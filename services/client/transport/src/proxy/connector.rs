//! Hands an open socket to a library that would otherwise open its own.

use std::{
    future::{Ready, ready},
    io,
};

use hyper_util::rt::TokioIo;
use tonic::transport::Uri;
use tower::{service_fn, util::ServiceFn};

/// Gives `socket` once, so the library cannot connect again on a schedule of its own.
pub(crate) fn connector<T>(
    socket: T,
) -> ServiceFn<impl FnMut(Uri) -> Ready<io::Result<TokioIo<T>>>> {
    let mut socket = Some(TokioIo::new(socket));
    service_fn(move |_| ready(socket.take().ok_or(io::ErrorKind::NotConnected.into())))
}
