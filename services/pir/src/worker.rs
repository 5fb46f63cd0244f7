//! What a worker's sessions share.

use std::sync::Arc;

use pingpong_pir_core::{PirParameters, Refusal};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use zeroize::Zeroizing;

use crate::{
    metrics::{Monitor, WorkerMetrics},
    replica::Replica,
};

/// A welcome holds the whole table. So many bytes of them are made or on their way at once.
const WELCOMES_BYTES: usize = 128 << 20;
/// Long replies have room of their own, so that slow newcomers hold up nobody who is online.
const REPLIES_BYTES: usize = 64 << 20;
/// A frame up to this long waits for no other.
const SHORT_FRAME_BYTES: usize = 512 << 10;

/// What a worker is started with.
pub struct WorkerSettings {
    /// They must be valid.
    pub parameters: PirParameters,
    /// The X25519 secret whose public key is in the profile.
    pub secret: Zeroizing<[u8; 32]>,
    /// What every session must show one of. `None` lets anybody in.
    pub sign_up_tokens: Option<Vec<[u8; 32]>>,
    /// The most sessions.
    pub max_clients: u32,
    /// How many queries are answered at once.
    pub threads: usize,
}

pub(crate) struct Worker {
    pub(crate) settings: WorkerSettings,
    /// `None` while there is no link to the store. Every session ends when this changes.
    pub(crate) replica: watch::Sender<Option<Arc<Replica>>>,
    /// A permit for each further session.
    pub(crate) sessions: Semaphore,
    threads: Arc<Semaphore>,
    pub(crate) welcomes: Room,
    pub(crate) replies: Room,
    pub(crate) metrics: WorkerMetrics,
}

impl Worker {
    pub(crate) fn new(settings: WorkerSettings, monitor: &mut Monitor) -> Self {
        Self {
            replica: watch::Sender::new(None),
            sessions: Semaphore::new(settings.max_clients as usize),
            threads: Arc::new(Semaphore::new(settings.threads)),
            welcomes: Room(Semaphore::new(WELCOMES_BYTES)),
            replies: Room(Semaphore::new(REPLIES_BYTES)),
            metrics: monitor.for_worker(settings.max_clients),
            settings,
        }
    }

    /// Returns whether there was one before.
    pub(crate) fn set_replica(&self, replica: Option<Arc<Replica>>) -> bool {
        self.metrics.store_up.set(replica.is_some().into());
        self.replica.send_replace(replica).is_some()
    }

    pub(crate) fn check_token(&self, shown: [u8; 32]) -> Result<(), Refusal> {
        // This type compares in constant time.
        let is_shown = |token: &[u8; 32]| blake3::Hash::from(shown) == *token;
        match &self.settings.sign_up_tokens {
            Some(tokens) if !tokens.iter().any(is_shown) => Err(Refusal::SignUpTokenRefused),
            _ => Ok(()),
        }
    }

    /// Does slow work on one of the worker's threads, in the order of arrival.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let thread = self.threads.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || (work(), thread)).await;
        match done {
            Ok((result, _)) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Memory for long frames.
pub(crate) struct Room(Semaphore);

impl Room {
    /// Waits until a frame fits, which counts until the permit is dropped. `None` if its client leaves first.
    pub(crate) async fn take(
        &self,
        bytes: usize,
        has_left: impl Future<Output = ()>,
    ) -> Option<SemaphorePermit<'_>> {
        let counted = if bytes > SHORT_FRAME_BYTES { bytes } else { 0 };
        tokio::select! {
            permit = self.0.acquire_many(counted as u32) => permit.ok(),
            () = has_left => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        future::{pending, ready},
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    #[tokio::test]
    async fn a_full_room_holds_up_only_long_frames_whose_clients_stay() {
        let room = Room(Semaphore::new(REPLIES_BYTES));
        let context = &mut Context::from_waker(Waker::noop());
        let all = room.take(REPLIES_BYTES, pending()).await;
        assert!(room.take(REPLIES_BYTES, ready(())).await.is_none());

        let mut long = pin!(room.take(SHORT_FRAME_BYTES + 1, pending()));
        assert!(long.as_mut().poll(context).is_pending());
        let short = pin!(room.take(SHORT_FRAME_BYTES, pending())).poll(context);
        assert!(matches!(short, Poll::Ready(Some(_))));
        drop(all);
        assert!(long.await.is_some());
    }
}
