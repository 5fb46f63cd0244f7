//! The port at which a server is watched.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio::net::TcpListener;

use crate::connections::Probes;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What a server shows to those who run it.
pub trait Monitored: Send + Sync + 'static {
    /// For `/metrics`, in OpenMetrics' text form.
    fn metrics(&self) -> String;

    /// For `/status`, as one line of JSON, if the server has that.
    fn status(&self) -> Option<String> {
        None
    }

    /// For `/readyz`: why the server is not ready, if it is not.
    fn obstacle(&self) -> Option<&'static str>;
}

/// Serves those three and `/healthz`, until it is dropped.
pub async fn serve_monitoring(listener: TcpListener, server: impl Monitored) {
    type State = axum::extract::State<Arc<dyn Monitored>>;
    let metrics = async |it: State| ([(CONTENT_TYPE, OPEN_METRICS)], it.metrics());
    let status = async |it: State| {
        let line = it.status().ok_or(StatusCode::NOT_FOUND)? + "\n";
        Ok::<_, StatusCode>(([(CONTENT_TYPE, "application/json")], line))
    };
    let ready = async |it: State| match it.obstacle() {
        Some(cause) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("not ready: {cause}\n"),
        ),
        None => (StatusCode::OK, "ready\n".into()),
    };
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route("/status", get(status));
    let routes = routes.with_state(Arc::new(server) as Arc<dyn Monitored>);
    axum::serve(Probes::from(listener), routes).await.ok();
}
