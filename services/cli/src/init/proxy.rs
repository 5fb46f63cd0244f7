//! `init --proxy`.

use anyhow::Context;
use pingpong_client::{Home, proxy::Proxy};

use crate::terminal::note;

#[derive(clap::Args)]
pub(super) struct Setting {
    /// Always connect through this proxy, such as socks5h://127.0.0.1:9050 for Tor. An empty one
    /// removes it [default: as ALL_PROXY and the like say]
    // Not parsed by clap, whose errors would quote the password.
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

pub(super) enum Change {
    Keep,
    Set(Option<Proxy>),
}

impl Setting {
    pub(super) fn parse(&self) -> anyhow::Result<Change> {
        Ok(match &self.proxy {
            Some(url) => Change::Set(Proxy::parse("--proxy", url.as_bytes())?),
            None => Change::Keep,
        })
    }
}

impl Change {
    pub(super) fn apply(self, home: &mut Home) -> anyhow::Result<()> {
        let Self::Set(proxy) = self else {
            return Ok(());
        };
        (home.set_proxy(proxy.as_ref())).context("the proxy is not changed")?;
        match proxy {
            Some(proxy) => note(format_args!("Every connection goes through {proxy}.")),
            None => note("No proxy is stored."),
        }
        Ok(())
    }
}
