//! `pingpong-attestor`: reads its settings, listens, and serves until it is told to stop.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Context;
use clap::Parser;
use hyper::Uri;
use pingpong_attest::Floors;
use pingpong_attestor::{Evaluation, Settings, Source, parse_url, serve};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

/// Verifies quotes for the operator, and keeps Intel's collateral fresh for nodes.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Where to serve gRPC and its health service, without TLS
    #[arg(
        long,
        env = "PINGPONG_ATTESTOR_LISTEN",
        default_value = "127.0.0.1:7100"
    )]
    listen: SocketAddr,
    /// Where to serve /metrics and /healthz [default: nowhere]
    #[arg(long, env = "PINGPONG_ATTESTOR_METRICS_LISTEN")]
    metrics_listen: Option<SocketAddr>,
    /// Intel's PCS or a PCCS, API version 4. Without it, evidence must bring its own collateral
    #[arg(long, env = "PINGPONG_ATTESTOR_PCS_URL", value_parser = optional_url, default_value = "", hide_default_value = true)]
    pcs_url: MaybeUrl,
    /// The root CRL [default: the service's rootcacrl, or else the address in Intel's root certificate]
    #[arg(long, env = "PINGPONG_ATTESTOR_ROOT_CRL_URL", value_parser = parse_url)]
    root_crl_url: Option<Uri>,
    /// A PEM file of TLS roots to trust beside the system's, for a private PCCS
    #[arg(long, env = "PINGPONG_ATTESTOR_PCS_ROOTS")]
    pcs_roots: Option<PathBuf>,
    /// The number of the TCB evaluation to judge by. Newer ones only warn [default: the nodes' floor]
    #[arg(long, env = "PINGPONG_ATTESTOR_TCB_EVALUATION",
          value_parser = clap::value_parser!(u32).range(i64::from(Floors::RELEASE.evaluation_number)..))]
    tcb_evaluation: Option<u32>,
    /// Follow Intel's evaluations instead, with no warning before a new one applies
    #[arg(
        long,
        env = "PINGPONG_ATTESTOR_TCB_UPDATE",
        conflicts_with = "tcb_evaluation"
    )]
    tcb_update: Option<TcbUpdate>,
    /// How often to fetch collateral again, from 1m to 7d
    #[arg(long, env = "PINGPONG_ATTESTOR_REFRESH", default_value = "1h", value_parser = refresh_interval)]
    refresh: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TcbUpdate {
    /// The newest
    Early,
    /// The one of about a year ago, which may be below the nodes' floor
    Standard,
}

/// An alias, so that clap leaves the absent case to the parser: charts write it as an empty value.
type MaybeUrl = Option<Uri>;

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let options = Options::parse();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(std::io::stderr)
        .init();
    match run(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };

    let grpc = listen("PINGPONG_ATTESTOR_LISTEN", options.listen).await?;
    let metrics = match options.metrics_listen {
        Some(address) => Some(listen("PINGPONG_ATTESTOR_METRICS_LISTEN", address).await?),
        None => None,
    };
    let source = options.pcs_url.map(|url| Source {
        root_crl_url: options.root_crl_url,
        extra_tls_roots: options.pcs_roots,
        evaluation: match options.tcb_update {
            Some(TcbUpdate::Early) => Evaluation::Early,
            Some(TcbUpdate::Standard) => Evaluation::Standard,
            None => (options.tcb_evaluation).map_or_else(Evaluation::default, Evaluation::Number),
        },
        refresh: options.refresh,
        ..Source::new(url)
    });
    if source.is_none() {
        tracing::warn!(
            "PINGPONG_ATTESTOR_PCS_URL is not set, so SGX nodes can get no collateral here"
        );
    }
    let settings = Settings {
        source,
        ..Settings::default()
    };
    serve(settings, grpc, metrics, stop).await
}

async fn listen(name: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address} ({name})"))?;
    tracing::info!(setting = name, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

fn optional_url(text: &str) -> anyhow::Result<MaybeUrl> {
    (!text.is_empty()).then(|| parse_url(text)).transpose()
}

fn refresh_interval(text: &str) -> anyhow::Result<Duration> {
    let interval = humantime::parse_duration(text)?;
    anyhow::ensure!(
        (60..=7 * 86_400).contains(&interval.as_secs()),
        "expected 1m to 7d"
    );
    Ok(interval)
}
