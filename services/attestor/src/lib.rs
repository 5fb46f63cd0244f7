//! Verifies quotes for the operator, and fetches, caches and refreshes collateral for nodes.
//!
//! It runs outside any enclave and is not trusted for privacy: clients and nodes verify for themselves.

mod cache;
mod evaluation;
mod http;
mod metrics;
mod pcs;
mod scrape;
mod service;
mod settings;

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::Context;
use pingpong_proto::v1::attestor_server::AttestorServer;
use tokio::{net::TcpListener, sync::oneshot};
use tonic::transport::{Server, server::TcpIncoming};

pub use settings::{Clock, Evaluation, Settings, Source, parse_url};

use crate::{cache::Cache, metrics::Metrics, service::Service};

/// Room for the largest evidence, a CSR and a policy with thousands of entries.
const MAX_REQUEST_BYTES: usize = 1 << 20;

/// How long calls in progress may take once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(5);

/// Serves until `stop` completes, and then until calls in progress have finished.
pub async fn serve(
    settings: Settings,
    grpc: TcpListener,
    metrics_listener: Option<TcpListener>,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let Settings { source, clock } = settings;
    let metrics = Metrics::default();
    let cache = source.map(|source| Cache::new(source, clock.clone(), metrics.clone()));
    let cache = cache.transpose()?.map(Arc::new);

    let refresh = async {
        match &cache {
            Some(cache) => cache.refresh_for_ever().await,
            None => pending().await,
        }
    };
    let scrapes = async {
        match metrics_listener {
            Some(listener) => {
                pingpong_serving::serve_monitoring(
                    listener,
                    scrape::Monitor(metrics.clone(), cache.clone()),
                )
                .await
            }
            None => pending().await,
        }
    };

    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<AttestorServer<Service>>().await;
    let service = AttestorServer::new(Service {
        cache: cache.clone(),
        clock,
        metrics: metrics.clone(),
    });
    let (stopping, stopped) = oneshot::channel();
    let calls = Server::builder()
        .add_service(health_service)
        .add_service(service.max_decoding_message_size(MAX_REQUEST_BYTES))
        .serve_with_incoming_shutdown(TcpIncoming::from(grpc).with_nodelay(Some(true)), async {
            let _ = stopped.await;
        });
    let deadline = async {
        stop.await;
        tracing::info!("stopping");
        let _ = stopping.send(());
        tokio::time::sleep(DRAIN).await;
    };

    tokio::select! {
        result = calls => result.context("the gRPC server failed"),
        () = scrapes => anyhow::bail!("the metrics server failed"),
        () = refresh => Ok(()),
        () = deadline => Ok(()),
    }
}
