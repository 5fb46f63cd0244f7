//! A proxy's URL, as people write it.

use std::fmt::{self, Debug, Display};

use percent_encoding::percent_decode_str;
use tonic::transport::Uri;

use super::{ProxyError, socket::Target};
use pingpong_client_core::text;

/// hyper-util has 262 bytes for all that it says to a SOCKS proxy. This leaves an onion name room.
const MAX_SOCKS_CREDENTIAL_BYTES: usize = 180;

const FORM: &str = "write it as socks5h://HOST:PORT or http://HOST:PORT, with USER:PASSWORD@ \
                    before the host if the proxy wants them";

/// A SOCKS5 or HTTP proxy. It prints without its user name and password.
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    pub(super) protocol: Protocol,
    pub(super) server: Target,
    pub(super) credentials: Option<(String, String)>,
    url: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Socks5,
    Connect,
}

impl Proxy {
    /// Reads a URL. A blank one is no proxy. An error names `setting`, and never quotes the URL.
    pub fn parse(setting: &'static str, url: &[u8]) -> Result<Option<Self>, ProxyError> {
        let unusable = |cause| ProxyError::Setting { setting, cause };
        let url = text::decode(url).map_err(|_| unusable("it is not UTF-8".into()))?;
        // A byte order mark after a space too, or the stored URL would be read differently next time.
        match url.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}') {
            "" => Ok(None),
            url => Self::from_url(url).map(Some).map_err(unusable),
        }
    }

    /// With the password, for the home to store.
    pub fn secret_url(&self) -> &str {
        &self.url
    }

    fn from_url(url: &str) -> Result<Self, String> {
        let malformed = || format!("it is not a proxy's URL; {FORM}");
        // As for curl, a bare HOST:PORT is an HTTP proxy.
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (protocol, default_port) = match &*scheme.to_ascii_lowercase() {
            "socks5h" | "socks5" | "socks" => (Protocol::Socks5, 1080),
            "http" => (Protocol::Connect, 80),
            // Anything else that stands before `://` may hold a password.
            other if !other.is_empty() && other.chars().all(|c| c.is_ascii_alphanumeric()) => {
                return Err(format!("{other}:// proxies are not supported; {FORM}"));
            }
            _ => return Err(malformed()),
        };
        // At the last `@`, so that a password may hold `@`, `/` or `#` as it was typed.
        let (credentials, server) = match rest.rsplit_once('@') {
            Some((credentials, server)) => (Some(parse_credentials(credentials)?), server),
            None => (None, rest),
        };
        let server = parse_server(server, default_port).ok_or_else(malformed)?;
        if server.is_onion() {
            return Err("the proxy itself cannot be at an onion address".into());
        }
        if let (Protocol::Socks5, Some((user, password))) = (protocol, &credentials)
            && user.len() + password.len() > MAX_SOCKS_CREDENTIAL_BYTES
        {
            return Err(format!(
                "its user name and password are over {MAX_SOCKS_CREDENTIAL_BYTES} bytes together"
            ));
        }
        Ok(Self {
            protocol,
            server,
            credentials,
            url: url.into(),
        })
    }
}

fn parse_credentials(text: &str) -> Result<(String, String), String> {
    let decode = |part| match percent_decode_str(part).decode_utf8() {
        Ok(decoded) => Ok(decoded.into_owned()),
        Err(_) => Err("its user name or password has an escape that is not UTF-8; write % as %25"),
    };
    let (user, password) = text.split_once(':').unwrap_or((text, ""));
    Ok((decode(user)?, decode(password)?))
}

fn parse_server(text: &str, default_port: u16) -> Option<Target> {
    let text = text.trim_end_matches('/');
    let uri: Uri = format!("http://{text}").parse().ok()?;
    let host = uri.host().filter(|host| !host.is_empty())?;
    // `Uri` takes a port that is no number for none, and allows a path.
    let port = match text.strip_prefix(host)? {
        "" => default_port,
        rest => rest.strip_prefix(':')?.parse().ok()?,
    };
    let host = host.into();
    Some(Target { host, port })
}

impl Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.protocol {
            Protocol::Socks5 => "socks5h",
            Protocol::Connect => "http",
        };
        write!(f, "{scheme}://{}", self.server)
    }
}

impl Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Option<Proxy>, ProxyError> {
        Proxy::parse("ALL_PROXY", url.as_bytes())
    }

    #[test]
    fn a_url_is_taken_as_people_and_desktops_write_it() {
        for (url, shown) in [
            ("socks5h://127.0.0.1:9050", "socks5h://127.0.0.1:9050"),
            ("SOCKS5://tor.invalid", "socks5h://tor.invalid:1080"),
            ("socks://[::1]:9150/", "socks5h://[::1]:9150"),
            ("\u{feff} http://a.invalid/\r\n", "http://a.invalid:80"),
            ("ann:hunter2@a.invalid:3128", "http://a.invalid:3128"),
        ] {
            let proxy = parse(url).unwrap().unwrap();
            assert_eq!([proxy.to_string(), format!("{proxy:?}")], [shown; 2]);
        }
        assert_eq!(parse(" \n"), Ok(None));
    }

    #[test]
    fn a_password_is_the_same_typed_or_escaped() {
        for password in ["1/p@ss:#é 5%", "1%2Fp%40ss%3A%23%C3%A9%205%25"] {
            let proxy = parse(&format!("http://ann:{password}@a.invalid:3128"));
            let proxy = proxy.unwrap().unwrap();
            assert_eq!(proxy.to_string(), "http://a.invalid:3128");
            let expected = ("ann".into(), "1/p@ss:#é 5%".into());
            assert_eq!(proxy.credentials, Some(expected));
        }
    }

    #[test]
    fn a_bad_url_is_refused_by_the_settings_name_and_never_quoted() {
        let long = format!("socks5://ann:{}@a.invalid", "hunter2".repeat(26));
        for (url, cause) in [
            ("socks4://ann:hunter2@a.invalid", "socks4:// proxies"),
            ("https://ann:hunter2@a.invalid", "https:// proxies"),
            ("ann:hunter2://x@a.invalid", "not a proxy's URL"),
            ("socks5://ann:hunter2", "not a proxy's URL"),
            ("socks5://ann:hunter2@", "not a proxy's URL"),
            ("socks5://:9050", "not a proxy's URL"),
            ("socks5:/a.invalid:9050", "not a proxy's URL"),
            ("socks5://a.invalid:90500", "not a proxy's URL"),
            ("socks5://a.invalid 9050", "not a proxy's URL"),
            ("http://a.invalid/hunter2.pac", "not a proxy's URL"),
            ("http://ann:hunter2%ff@a.invalid", "%25"),
            ("socks5://a.onion:9050", "onion"),
            (&long, "180 bytes"),
        ] {
            let said = parse(url).unwrap_err().to_string();
            assert!(said.starts_with("ALL_PROXY cannot be used"), "{said}");
            assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
        }
        assert!(Proxy::parse("ALL_PROXY", b"http://a.invalid\xff").is_err());
    }
}
