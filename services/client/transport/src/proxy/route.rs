//! Chooses between a direct connection and a proxy. Nothing but the user's settings and the
//! server's addresses decides it: no failure changes the choice.

use std::{
    env,
    fmt::{self, Display},
    time::Duration,
};

use tokio::net::TcpStream;
use tonic::transport::Uri;

use super::{
    ConnectError, Proxy, ProxyError,
    environment::{self, Variables},
    socket::{self, Deadline, Target},
    tunnel,
};
use crate::Profile;

const DIRECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Tor tries circuits for two minutes, and then says why it has failed.
const PROXY_TIMEOUT: Duration = Duration::from_secs(130);

/// The one way to all the addresses of a server.
#[derive(Clone, Debug)]
pub struct Route(Way);

#[derive(Clone, Debug)]
enum Way {
    Direct,
    /// Direct, because this variable says so.
    Exempt(&'static str),
    /// With the variable that names the proxy, unless it is the user's own choice.
    Proxied(Proxy, Option<&'static str>),
}

impl Route {
    /// The route to `addresses`: through `chosen`, or else as the environment says.
    pub fn new(chosen: Option<&Proxy>, addresses: &[Uri]) -> Result<Self, ProxyError> {
        Self::choose(chosen, &|name| env::var_os(name), addresses)
    }

    /// As [`Self::new`], for a profile that has been validated.
    pub fn to_cluster(chosen: Option<&Proxy>, profile: &Profile) -> Result<Self, ProxyError> {
        let addresses = profile.addresses.iter().filter_map(|it| it.parse().ok());
        Self::new(chosen, &Vec::from_iter(addresses))
    }

    /// The proxy, if there is one.
    pub fn proxy(&self) -> Option<&Proxy> {
        match &self.0 {
            Way::Direct | Way::Exempt(_) => None,
            Way::Proxied(proxy, _) => Some(proxy),
        }
    }

    /// Refuses an address that this route cannot lead to.
    pub fn check(&self, address: &Uri) -> Result<(), ProxyError> {
        let target = Target::of(address);
        match self.proxy() {
            None if target.is_onion() => Err(ProxyError::Onion(target.host)),
            _ => Ok(()),
        }
    }

    /// How long [`Self::connect`] may need.
    pub fn timeout(&self) -> Duration {
        self.proxy().map_or(DIRECT_TIMEOUT, |_| PROXY_TIMEOUT)
    }

    /// Opens a connection to the host and port of `address`. A proxy is given the host's name.
    pub async fn connect(
        &self,
        address: &Uri,
        timeout: Duration,
    ) -> Result<TcpStream, ConnectError> {
        self.check(address)?;
        let deadline = Deadline::after(timeout);
        match &self.0 {
            Way::Direct | Way::Exempt(_) => socket::open(&Target::of(address), deadline).await,
            Way::Proxied(proxy, variable) => {
                let name = describe(proxy, *variable);
                Ok(tunnel::open(proxy, name, address, deadline).await?)
            }
        }
    }

    fn choose(
        chosen: Option<&Proxy>,
        variables: Variables,
        addresses: &[Uri],
    ) -> Result<Self, ProxyError> {
        if let Some(proxy) = chosen {
            return Ok(Self(Way::Proxied(proxy.clone(), None)));
        }
        let Some((proxy, name)) = environment::proxy(variables, addresses)? else {
            return Ok(Self(Way::Direct));
        };
        let exemption = environment::exemption(variables, addresses);
        let proxied = Way::Proxied(proxy, Some(name));
        Ok(Self(exemption.map_or(proxied, Way::Exempt)))
    }
}

fn describe(proxy: &Proxy, variable: Option<&str>) -> String {
    format!("{proxy} (from {})", variable.unwrap_or("--proxy"))
}

impl Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Way::Direct => write!(f, "direct"),
            Way::Exempt(variable) => write!(f, "direct (exempt by {variable})"),
            Way::Proxied(proxy, variable) => write!(f, "through {}", describe(proxy, *variable)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "http://chat.example.invalid:8443";
    const SECURE: &str = "https://chat.example.invalid";

    /// `variables` is `NAME=VALUE;NAME=VALUE`.
    fn route(chosen: &str, variables: &str, addresses: &[&str]) -> String {
        let value = |name: &str| {
            let mut pairs = variables.split(';').filter_map(|it| it.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        };
        let chosen = Proxy::parse("--proxy", chosen.as_bytes()).unwrap();
        let addresses: Vec<Uri> = addresses.iter().map(|it| it.parse().unwrap()).collect();
        let route = Route::choose(chosen.as_ref(), &value, &addresses);
        route.map_or_else(|error| error.to_string(), |route| route.to_string())
    }

    #[test]
    fn each_variable_alone_covers_both_schemes_and_the_most_specific_wins() {
        let plain = "http_proxy HTTP_PROXY all_proxy ALL_PROXY https_proxy HTTPS_PROXY";
        let secure = "https_proxy HTTPS_PROXY all_proxy ALL_PROXY http_proxy HTTP_PROXY";
        for (address, order) in [(PLAIN, plain), (SECURE, secure)] {
            let names: Vec<_> = order.split(' ').collect();
            for (rank, name) in names.iter().enumerate() {
                let expected = format!("through http://p:1 (from {name})");
                assert_eq!(route("", &format!("{name}=p:1"), &[address]), expected);
                // An empty variable hides none of the others.
                let (empty, set) = (names[..rank].join("=;"), names[rank..].join("=p:1;"));
                let variables = format!("{empty}=;{set}=p:1;REQUEST_METHOD=GET");
                assert_eq!(route("", &variables, &[address]), expected);
            }
            assert_eq!(route("", "", &[address]), "direct");
        }
    }

    #[test]
    fn a_bad_variable_is_an_error_even_beside_a_good_one() {
        let said = route("", "https_proxy=p:1;ALL_PROXY=socks6://p", &[SECURE]);
        assert!(said.starts_with("ALL_PROXY cannot be used"), "{said}");
    }

    #[test]
    fn a_chosen_proxy_outranks_every_variable() {
        assert_eq!(
            route("socks5://p:2", "ALL_PROXY=socks6://p;NO_PROXY=*", &[SECURE]),
            "through socks5h://p:2 (from --proxy)"
        );
    }

    #[test]
    fn no_proxy_exempts_a_cluster_only_if_it_covers_every_address() {
        let is_exempt = |list: &str, addresses: &[&str]| {
            let route = route("", &format!("ALL_PROXY=p:1;NO_PROXY={list}"), addresses);
            route == "direct (exempt by NO_PROXY)"
        };
        let numeric = "http://127.0.0.1:8443";
        for (list, address) in [
            ("*", numeric),
            ("localhost, 127.0.0.0/8", numeric),
            ("::1", "http://[::1]:8443"),
            ("a.invalid Example.invalid", PLAIN),
            (".example.invalid", PLAIN),
            ("*.example.invalid", PLAIN),
            ("chat.example.invalid:443", SECURE),
        ] {
            assert!(is_exempt(list, &[address]), "{list}");
        }
        for list in ["", ",", "*.", "ample.invalid", "chat.example.invalid:443"] {
            assert!(!is_exempt(list, &[PLAIN]), "{list}");
        }
        assert!(!is_exempt("127.0.0.1", &[numeric, PLAIN]));
    }

    #[test]
    fn an_onion_address_needs_a_proxy_however_it_is_spelled() {
        let check = |address: &str| Route(Way::Direct).check(&address.parse().unwrap());
        for onion in ["http://a.onion", "https://b.A.ONION:1", "http://a.onion."] {
            assert!(matches!(check(onion), Err(ProxyError::Onion(_))), "{onion}");
        }
        assert_eq!(check("http://a.onion.invalid"), Ok(()));
    }
}
