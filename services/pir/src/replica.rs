//! A worker's table, for as long as one link to the store lasts.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{bail, ensure};
use pingpong_pir_core::{
    Refusal, Table,
    link::{FromStore, ToStore, Verdict},
};
use tokio::sync::oneshot;

use crate::{link::Link, worker::Worker};

pub(crate) struct Replica {
    table: Mutex<Table>,
    send: Box<dyn Fn(ToStore) + Send + Sync>,
    /// The sessions that have asked the store something.
    waiting: Mutex<HashMap<u64, oneshot::Sender<Verdict>>>,
}

impl Replica {
    /// Gives the worker a replica once it is whole, and keeps it current until the link ends.
    pub(crate) async fn follow(worker: &Worker, mut link: Link) -> anyhow::Result<Infallible> {
        let parameters = &worker.settings.parameters;
        let replica = Arc::new(Self {
            table: Mutex::new(Table::new(parameters.clone())),
            send: link.send,
            waiting: Mutex::default(),
        });
        while let Some(messages) = link.incoming.recv().await {
            for message in messages {
                match message {
                    FromStore::Sizes {
                        cell_bytes,
                        ring_cells,
                    } => ensure!(
                        (cell_bytes, ring_cells)
                            == (parameters.common.cell_bytes, parameters.common.ring_cells),
                        "it has rings of {ring_cells} cells of {cell_bytes} bytes, and this worker does not"
                    ),
                    FromStore::Edit(edit) => replica.table().apply(&edit)?,
                    FromStore::Synced => {
                        tracing::info!(
                            seats = replica.table().seats(),
                            "this worker has the table"
                        );
                        worker.set_replica(Some(replica.clone()));
                    }
                    FromStore::Verdict(session, verdict) => {
                        if let Some(session) = lock(&replica.waiting).remove(&session) {
                            session.send(verdict).ok();
                        }
                    }
                }
            }
        }
        bail!("it hung up")
    }

    pub(crate) fn table(&self) -> MutexGuard<'_, Table> {
        lock(&self.table)
    }

    /// If the link has ended this may never return, so a session watches [`Worker::replica`] too.
    pub(crate) async fn ask(&self, message: ToStore) -> Result<Verdict, Refusal> {
        let (sender, verdict) = oneshot::channel();
        lock(&self.waiting).insert(message.session, sender);
        (self.send)(message);
        match verdict.await.map_err(|_| Refusal::Unavailable)? {
            Verdict::Refused(refusal) => Err(refusal),
            verdict => Ok(verdict),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
