//! The usual proxy variables.
//!
//! hyper-util reads them too, but takes a value that it cannot parse for no proxy at all, and
//! ignores every one when `REQUEST_METHOD` is set. Either would show the user's address.

use std::{ffi::OsString, os::unix::ffi::OsStrExt};

use hyper_util::client::proxy::matcher::Matcher;
use tonic::transport::Uri;

use super::{Proxy, ProxyError, socket::Target};

const HTTP: [&str; 2] = ["http_proxy", "HTTP_PROXY"];
const HTTPS: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const ALL: [&str; 2] = ["all_proxy", "ALL_PROXY"];
const NO: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// Gives the value of a variable.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The proxy for these addresses, and the variable that names it. Any bad variable is an error.
pub(super) fn proxy(
    variables: Variables,
    addresses: &[Uri],
) -> Result<Option<(Proxy, &'static str)>, ProxyError> {
    // The other scheme's comes last: who has set any proxy does not expect a direct connection.
    let names = match addresses.iter().any(|it| it.scheme_str() == Some("https")) {
        true => [HTTPS, ALL, HTTP],
        false => [HTTP, ALL, HTTPS],
    };
    let mut first = None;
    for &name in names.as_flattened() {
        let proxy = Proxy::parse(name, variables(name).unwrap_or_default().as_bytes())?;
        first = first.or(proxy.map(|proxy| (proxy, name)));
    }
    Ok(first)
}

/// The variable that exempts the addresses from the proxy. It must cover them all, or a client
/// whose proxy is down would go on to the exempt one.
pub(super) fn exemption(variables: Variables, addresses: &[Uri]) -> Option<&'static str> {
    let (name, list) = NO.into_iter().find_map(|name| {
        let list = variables(name).filter(|list| !list.is_empty())?;
        Some((name, list.to_string_lossy().into_owned()))
    })?;
    let is_exempt = |address| list.split([',', ' ']).any(|it| covers(it, address));
    addresses.iter().all(is_exempt).then_some(name)
}

fn covers(entry: &str, address: &Uri) -> bool {
    // The matcher knows domains and networks. It has no ports, and its `*` leaves IP addresses out.
    let entry = entry.trim().trim_start_matches("*.");
    let matcher = Matcher::builder().all("http://unused.invalid").no(entry);
    entry == "*"
        || entry.eq_ignore_ascii_case(&Target::of(address).to_string())
        || matcher.build().intercept(address).is_none()
}
