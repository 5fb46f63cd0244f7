//! Both sides and a sample page on loopback. One process holds both keys, so nothing is private.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    os::unix::fs::DirBuilderExt,
    path::Path,
    sync::Arc,
};

use anyhow::Context;
use axum::{
    Router,
    http::{StatusCode, Uri, header::CONTENT_TYPE},
    response::Html,
    routing::get,
};
use clap::Parser;
use pingpong_drop_core::{ServerAddress, ServerKey, Servers, Side};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use crate::{Server, Settings, desks::Desks, key_file, listener, page, server::bind};

/// Where it differs from a real drop box: in speed, size and noise, and in who may open a desk.
const FLAGS: &str = "--open-desks --epoch 2s --write-interval 100ms --work-bits 8 --max-epochs 120 \
                     --mailboxes 5120 --no-noise --metrics-listen 127.0.0.1:0";

/// A drop box for trying things out.
pub struct Dev {
    /// What `servers.json` holds.
    pub servers: Servers,
    /// The address of an article with the widget in it.
    pub page: String,
    sides: [Server; 2],
    _pages: JoinSet<()>,
}

/// `servers.json`.
#[derive(Serialize, Deserialize)]
struct Site {
    #[serde(flatten)]
    servers: Servers,
    page: String,
    /// Of side a and side b.
    metrics: [String; 2],
}

impl Dev {
    /// Starts one in `directory`, or goes on with the one there, at its old addresses.
    pub async fn start(directory: &Path) -> anyhow::Result<Self> {
        let made = fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory);
        made.with_context(|| format!("cannot make {}", directory.display()))?;
        let path = directory.join("servers.json");
        let old = match fs::read(&path) {
            Ok(json) => Some(
                serde_json::from_slice::<Site>(&json)
                    .with_context(|| format!("cannot read {}", path.display()))?,
            ),
            Err(_) => None,
        };
        // Cards name the ports, so they must stay.
        let address = |url: Option<&String>| {
            let port = url.and_then(|url| url.parse::<Uri>().ok()?.port_u16());
            SocketAddr::from((Ipv4Addr::LOCALHOST, port.unwrap_or(0)))
        };
        let key_file = |side: Side| directory.join(format!("{side}.key"));
        let key = |side| {
            let file = key_file(side);
            let load = if file.exists() {
                key_file::read
            } else {
                key_file::create
            };
            load(&file).map(|secret| ServerKey::of(&secret))
        };
        let keys = [key(Side::A)?, key(Side::B)?];
        let settings = |side: Side, peer_url: &str| {
            let listen = address(old.as_ref().map(|old| &old.servers.side(side).url));
            let peer_key = keys[1 - side as usize];
            let flags = format!(
                "dev --side {side} --listen {listen} --peer-key {peer_key} --peer-url {peer_url} \
                 --dir - --key-file - {FLAGS}"
            );
            let mut settings = Settings::try_parse_from(flags.split(' '))?;
            (settings.dir, settings.key_file) = (directory.join(side.to_string()), key_file(side));
            anyhow::Ok(settings)
        };
        let url = |server: &Server, port: usize| format!("http://{}", server.addresses()[port]);
        let b = Server::start(settings(Side::B, "none")?).await?;
        let settings = settings(Side::A, &url(&b, 0))?;
        let parameters = settings.parameters()?;
        let sides = [Server::start(settings).await?, b];
        let [a, b] = [0, 1].map(|at| ServerAddress {
            url: url(&sides[at], 0),
            key: keys[at],
        });
        let servers = Servers::new(a, b, parameters)?;

        let article = bind(address(old.as_ref().map(|old| &old.page))).await?;
        let widget = bind(address(None)).await?;
        let page = format!("http://{}/", article.local_addr()?);
        let html =
            include_str!("article.html").replace("{widget}", &widget.local_addr()?.to_string());
        let mut pages = JoinSet::new();
        pages.spawn(listener::serve(
            article,
            Router::new().route("/", get(Html(html))),
        ));
        pages.spawn(listener::serve(
            widget,
            widget_routes(servers.clone(), sides[0].desks.clone()),
        ));

        let metrics = sides.each_ref().map(|side| url(side, 1));
        let site = Site {
            servers,
            page,
            metrics,
        };
        // Whoever waits for the file finds it whole.
        let draft = path.with_extension("new");
        fs::write(&draft, serde_json::to_string_pretty(&site)? + "\n")
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            servers: site.servers,
            page: site.page,
            sides,
            _pages: pages,
        })
    }

    /// Serves until a disk fails.
    pub async fn serve(self) -> anyhow::Error {
        let [a, b] = self.sides;
        tokio::select! {
            error = a.serve() => error,
            error = b.serve() => error,
        }
    }
}

/// With every desk that has been opened.
fn widget_routes(servers: Servers, desks: Arc<Desks>) -> Router {
    Router::new().fallback(async move |uri: Uri| {
        let files = page::files(&servers, desks.registry().cards());
        let file = files
            .into_iter()
            .find(|file| uri.path().strip_prefix('/') == Some(file.name));
        let file = file.ok_or(StatusCode::NOT_FOUND)?;
        Ok::<_, StatusCode>(([(CONTENT_TYPE, file.content_type)], file.text))
    })
}

#[cfg(test)]
#[test]
fn the_first_format_of_servers_json_keeps_its_addresses() {
    let frozen = include_str!("../tests/fixtures/v1-files/dev-servers.json");
    let site: Site = serde_json::from_str(frozen).unwrap();
    site.servers.check().unwrap();
    let urls = [&site.servers.a.url, &site.page, &site.metrics[1]];
    assert!(
        urls.iter()
            .all(|it| it.starts_with("http://") && frozen.contains(*it))
    );
}
