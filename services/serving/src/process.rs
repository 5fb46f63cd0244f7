//! A server that has a process to itself.

use std::{io, pin::Pin, process::ExitCode};

use anyhow::Context;
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

/// Completes when the server should end.
pub type Stop<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Runs `serve`, and logs JSON to standard error. Its [`Stop`] completes on SIGTERM, SIGINT or `stop`.
/// Tasks that it leaves behind are not waited for.
pub fn run<'a>(
    stop: impl Future<Output = ()> + 'a,
    serve: impl AsyncFnOnce(Stop<'a>) -> anyhow::Result<()>,
) -> ExitCode {
    run_on(Builder::new_multi_thread(), stop, serve)
}

/// As [`run`], on another kind of runtime.
pub fn run_on<'a>(
    mut runtime: Builder,
    stop: impl Future<Output = ()> + 'a,
    serve: impl AsyncFnOnce(Stop<'a>) -> anyhow::Result<()>,
) -> ExitCode {
    let logs = tracing_subscriber::fmt().json().flatten_event(true);
    logs.with_writer(io::stderr).init();
    let work = async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        serve(Box::pin(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                () = stop => {}
            }
        }))
        .await
    };
    let runtime = (runtime.enable_all().build()).context("cannot start the runtime");
    let result = runtime.and_then(|runtime| {
        let result = runtime.block_on(work);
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
