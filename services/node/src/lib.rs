//! The server, in each of its roles: sockets, threads and a clock around the state machines.

mod accept;
mod backend;
mod batch_limit;
mod collateral;
mod directory;
mod enclave;
mod entry;
mod gate;
#[cfg(feature = "simulated")]
mod in_memory;
mod limits;
mod links;
mod machine;
mod metrics;
mod node;
mod outbox;
mod platform;
mod processor;
mod server;
mod settings;
mod socket;
mod status;
mod threads;
mod wire;

use std::{io, net::SocketAddr, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use pingpong_attest::Role;
use pingpong_proto::v1::{backend_server, entry_server};
use pingpong_roles::{DIRECTORY_TICK, HugePages};
use pingpong_serving::serve_monitoring;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::timeout,
};
use tonic::service::Routes;

#[cfg(feature = "simulated")]
pub use crate::in_memory::InMemoryNode;
use crate::{
    accept::Acceptor, backend::BackendMachine, directory::DirectoryMachine, entry::EntryMachine,
    limits::Limits, links::Links, machine::Handle, node::Node, server::Server, status::Status,
};
pub use crate::{
    enclave::{BatchRoom, Enclave},
    limits::{DEFAULT_MAX_CLIENTS, DEFAULT_MEMORY},
    machine::{Event, Remote},
    settings::Settings,
    socket::Socket,
};

/// Gramine caps an enclave's threads, and Tokio would start hundreds.
const BLOCKING_THREADS: usize = 4;
/// Freed memory that each of an entry's threads may keep, for each session that it may hold.
const SLACK_PER_SESSION: u64 = 4 << 10;
/// The same for a backend's, as a part of its memory.
const SLACK_SHARE: u64 = 128;
/// With less, a node is so small that huge pages would waste more than they spare.
const LEAST_SLACK: u64 = 4 << 20;
/// For the last round to end, and again for the last frames to leave.
const GRACE: Duration = Duration::from_secs(5);

/// Serves until SIGTERM, SIGINT or `stop`, and logs to standard error.
pub fn run(settings: Settings, stop: impl Future<Output = ()>) -> ExitCode {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(io::stderr)
        .init();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(settings.threads.into())
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build();
    let result = runtime
        .context("cannot start the runtime")
        .and_then(|runtime| {
            let result = runtime.block_on(serve(settings, stop));
            runtime.shutdown_background();
            result
        });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(settings: Settings, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let limits = settings.limits()?;
    let (machine, inputs) = machine::channel_of(limits.queued_inputs);
    let node = prepare(&settings, limits, &machine, inputs)?;
    let (stopping, mut is_stopping) = watch::channel(false);

    let mut server = std::pin::pin!(listen(&settings, &node, async move {
        is_stopping.changed().await.ok();
    }));
    tokio::select! {
        result = &mut server => return result,
        result = gate::serve(settings.gate.clone(), node.clone(), std::future::pending()) => return result,
        () = machine.stopped() => bail!("{}", node.status.failure()),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = stop => {}
    }

    node.status.stop();
    tracing::info!("stopping");
    machine.send(Event::Stop).await;
    timeout(GRACE, machine.stopped()).await.ok();
    stopping.send_replace(true);
    timeout(GRACE, server).await.unwrap_or(Ok(()))
}

/// Checks the settings, makes the node's key and quote, and starts its rounds.
fn prepare(
    settings: &Settings,
    limits: Limits,
    machine: &Handle,
    inputs: machine::Inputs,
) -> anyhow::Result<Node> {
    let parameters = settings.parameters()?;
    if limits.enclave.is_some() {
        processor::check()?;
    }
    let slack = match settings.role {
        Role::Entry => u64::from(limits.max_clients) * SLACK_PER_SESSION,
        Role::Backend => limits.memory / SLACK_SHARE,
        Role::Directory => 0,
    };
    if slack >= LEAST_SLACK {
        HugePages::cover_heaps(slack);
    }
    let platform = platform::open()?;
    let identity = settings.identity(&*platform, machine.unix_time())?;
    let node = Node {
        role: settings.role,
        limits,
        identity: Arc::new(identity),
        platform,
        status: Arc::new(Status::new()),
        machine: machine.clone(),
        layout: watch::Sender::new(None),
    };
    if let Some(layout) = &settings.layout {
        node.offer_layout(layout.as_bytes())
            .context("PINGPONG_LAYOUT")?;
    }
    tokio::spawn(machine.clone().tick_every(match settings.role {
        Role::Entry | Role::Backend => parameters.round(),
        Role::Directory => DIRECTORY_TICK,
    }));
    match settings.role {
        Role::Entry => inputs.feed(
            EntryMachine::new(
                parameters,
                limits.max_clients,
                settings
                    .sign_up_tokens()
                    .context("PINGPONG_SIGN_UP_TOKENS")?,
                node.status.clone(),
            )
            .in_enclave(limits.enclave)
            .with_directory(settings.directory),
        ),
        Role::Backend => inputs.feed(BackendMachine::new(
            parameters,
            settings.address(),
            limits.memory,
            settings.threads.into(),
            machine,
            node.status.clone(),
        )?),
        Role::Directory => inputs.feed(DirectoryMachine::new(
            &settings.directory_copy,
            settings.address(),
            limits.memory,
            machine.clone(),
            node.status.clone(),
        )?),
    }?;
    Ok(node)
}

/// Opens the ports, and serves them until `shutdown`.
async fn listen(
    settings: &Settings,
    node: &Node,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    // Probes are answered from the start, since collateral may be slow to come.
    let monitor = status::Monitor(node.status.clone(), node.identity.clone());
    tokio::spawn(serve_monitoring(
        bind(settings.metrics_listen).await?,
        monitor,
    ));
    let attestor = settings.attestor.clone();
    tokio::spawn(
        collateral::keep_fresh(node.identity.clone(), node.platform.clone(), attestor).await?,
    );

    let frame_bytes = wire::usual_frame_bytes(node.role, &settings.parameters()?);
    let listener = bind(settings.listen).await?;
    let links = Links {
        node: node.clone(),
        egress: settings.egress,
    };
    tokio::spawn(links.follow(settings.address()));
    let service = match node.role {
        Role::Entry => entry_server::SERVICE_NAME,
        Role::Backend | Role::Directory => backend_server::SERVICE_NAME,
    };
    let (reporter, health) = tonic_health::server::health_reporter();
    tokio::spawn(node.status.clone().report_health(reporter, service));

    tracing::info!(role = %node.role, address = %settings.listen, "listening");
    let server = Server {
        acceptor: Acceptor::new(node.clone()),
        health: Routes::new(health),
        frame_bytes,
    };
    server.run(listener, shutdown).await;
    Ok(())
}

async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))
}
