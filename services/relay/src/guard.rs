//! A guard's process. It takes calls from the relay, and makes none.

use pingpong_relay_core::{Expulsions, FileError, Guard, Role, Roster, SecretKey, frames};
use tokio::{net::TcpListener, sync::watch};

use crate::{
    LinkError, fresh_rng,
    link::{Identity, Link},
    listener::listen,
    metrics::{self, Snapshot},
};

/// A guard.
#[derive(Clone)]
pub struct GuardServer {
    key: SecretKey,
    roster: Roster,
    figures: watch::Sender<Figures>,
    expulsions: watch::Sender<Expulsions>,
    /// Counts the relay's calls. Each ends the one before.
    calls: watch::Sender<u64>,
}

#[derive(Clone, Copy, Default)]
struct Figures {
    links: u64,
    crowd: u64,
    serial: u64,
    shuffles: u64,
    pad_bytes: u64,
}

impl GuardServer {
    /// Fails unless `roster` lists `key` as a guard.
    pub fn new(key: SecretKey, roster: Roster) -> Result<Self, FileError> {
        key.check_role(&roster, Role::Guard)?;
        let figures = watch::Sender::new(Figures {
            serial: roster.serial(),
            ..Figures::default()
        });
        Ok(Self {
            key,
            roster,
            figures,
            expulsions: watch::Sender::default(),
            calls: watch::Sender::new(0),
        })
    }

    /// Serves metrics and probes until it is dropped.
    pub fn monitor(&self, listener: TcpListener) -> impl Future<Output = ()> + use<> {
        let figures = self.figures.subscribe();
        metrics::serve(listener, move || {
            let it = *figures.borrow();
            Snapshot {
                prefix: "pingpong_guard",
                gauges: vec![
                    ("relay_up", "Whether the relay is linked", it.links.min(1)),
                    ("crowd", "Members in the newest epoch", it.crowd),
                    ("roster_serial", "The serial of the roster", it.serial),
                ],
                counters: vec![
                    ("shuffles", "Shuffles made", it.shuffles),
                    ("pad_bytes", "Pads sent", it.pad_bytes),
                ],
                obstacle: None,
            }
        })
    }

    /// Serves the relay until it is dropped.
    pub async fn serve(self, listener: TcpListener) {
        let relay = Some(self.roster.parties().relay.key);
        let terms = (
            Identity::new(&self.key),
            relay,
            frames::MAX_FROM_RELAY_BYTES,
        );
        listen(listener, terms, move |link| self.clone().attend(link)).await;
    }

    async fn attend(self, link: Link) {
        self.calls.send_modify(|count| *count += 1);
        let mut calls = self.calls.subscribe();
        self.figures.send_modify(|it| it.links += 1);
        tracing::info!("the relay has called");
        tokio::select! {
            Err(cause) = self.answer(link) => tracing::warn!(%cause, "lost the relay"),
            _ = calls.changed() => {}
        }
        (self.figures).send_modify(|it| (it.links, it.crowd) = (it.links - 1, 0));
    }

    async fn answer(&self, mut link: Link) -> Result<(), LinkError> {
        let kept = self.expulsions.borrow().clone();
        for frame in kept.frames() {
            link.writer.send(frame).await?;
        }
        let mut guard = Guard::new(self.key.clone(), self.roster.clone(), kept, fresh_rng());
        loop {
            let before = guard.work();
            let reply = tokio::select! {
                frame = link.reader.receive() => guard.receive(&frame?)?,
                () = link.writer.heartbeat() => Some(Vec::new()),
            };
            self.expulsions.send_replace(guard.expulsions().clone());
            self.figures.send_modify(|it| {
                (it.crowd, it.serial) = (guard.crowd() as u64, guard.roster().serial());
                it.shuffles += guard.work().0 - before.0;
                it.pad_bytes += guard.work().1 - before.1;
            });
            if let Some(reply) = reply {
                link.writer.send(&reply).await?;
            }
        }
    }
}

#[cfg(test)]
mod tests;
