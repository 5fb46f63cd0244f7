//! The routes, and what holds for every request and response.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use pingpong_client::directory::MAX_ADDRESS_BOOK_BYTES;

use crate::{address_book, desks, files, server::Shared, socket};

/// Nothing loads but the page's own files and the pictures that it has fetched, and no string becomes markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 8] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
    ("x-frame-options", "DENY"),
];

macro_rules! asset {
    ($name:literal, $kind:literal) => {
        get(async || {
            let text = include_str!(concat!("../page/dist/", $name));
            (
                [(header::CONTENT_TYPE, concat!($kind, "; charset=utf-8"))],
                text,
            )
        })
    };
}

pub(crate) fn router(shared: &Arc<Shared>) -> Router {
    Router::new()
        .route("/api/files/{id}", get(files::download))
        .route("/api/previews/{id}", get(files::preview))
        .route("/api/contacts/{id}/files", post(files::send))
        .route("/api/tips/{id}", get(files::download_tip))
        .route("/api/desks", post(desks::change))
        .route(
            "/api/address-book",
            post(address_book::find).layer(DefaultBodyLimit::max(MAX_ADDRESS_BOOK_BYTES)),
        )
        .route("/api/scaled", post(files::scale))
        .route(
            "/api/backup",
            get(files::take_backup).post(files::give_backup),
        )
        .route_layer(from_fn_with_state(Arc::clone(shared), require_session))
        .route(
            "/api/session",
            post(exchange).layer(DefaultBodyLimit::max(256)),
        )
        .route("/api/socket", get(socket::upgrade))
        .route("/", asset!("index.html", "text/html"))
        .route("/app.js", asset!("app.js", "text/javascript"))
        .route("/app.css", asset!("app.css", "text/css"))
        .route("/icon.svg", asset!("icon.svg", "image/svg+xml"))
        .layer(from_fn_with_state(Arc::clone(shared), guard))
        .with_state(Arc::clone(shared))
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let mut response = match shared.access.is_own_origin(request.headers()) {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "Use the link that `pingpong web` printed.",
        )
            .into_response(),
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn require_session(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    let token = given.and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
    match token.and_then(|token| shared.access.session(token)) {
        Some(_) => next.run(request).await,
        None => StatusCode::UNAUTHORIZED.into_response(),
    }
}

async fn exchange(State(shared): State<Arc<Shared>>, code: Bytes) -> Response {
    match shared.access.exchange(&code) {
        Some(session) => serde_json::json!(session).to_string().into_response(),
        None => StatusCode::UNAUTHORIZED.into_response(),
    }
}
