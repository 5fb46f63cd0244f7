//! The relay's process: members call it, it calls the guards, and one task owns the core.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use pingpong_relay_core::{
    ExitRule, FileError, PublicKey, Relay, RelayOutput, RelayStatus, Role, Roster, SecretKey,
    Server, SessionEvent, SessionId, Timing,
    frames::{MAX_FROM_RELAY_BYTES, MAX_TO_RELAY_BYTES},
};
use tokio::{
    net::TcpListener,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    Dialer, LinkError,
    exit::Exit,
    fresh_rng,
    link::{Identity, Link},
    listener::listen,
    metrics::{self, Snapshot},
    session::{Session, Written},
};

/// Frames that wait for the core.
const INBOX: usize = 512;
/// What may wait for one link. Rounds and shuffles wait for answers, so a party that reads what it
/// answers is never more than a few frames behind.
const QUEUE_BYTES: usize = 16 * MAX_FROM_RELAY_BYTES;
/// What a frame's place in the queue costs.
const ENTRY_BYTES: usize = 128;
/// How long a link that the relay has let go may take over its last frames.
const FAREWELL: Duration = Duration::from_secs(10);
const REDIAL: Duration = Duration::from_millis(250);
const SLOWEST_REDIAL: Duration = Duration::from_secs(5);

/// The relay.
pub struct RelayServer {
    identity: Identity,
    roster: Roster,
    core: Relay,
    exit: Arc<Exit>,
    links: HashMap<PublicKey, (LinkId, Queue)>,
    sessions: HashMap<SessionId, Session>,
    writes: (
        mpsc::UnboundedSender<Written>,
        mpsc::UnboundedReceiver<Written>,
    ),
    status: watch::Sender<RelayStatus>,
    dropped: watch::Sender<u64>,
}

/// Tells a party's link from its earlier ones.
type LinkId = u64;

enum Input {
    Opened(Queue),
    Frame(Vec<u8>),
    Closed,
}

type Inbox = mpsc::Sender<(PublicKey, LinkId, Input)>;

/// The frames that wait for a link. Dropping it ends the link.
struct Queue {
    frames: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
    _held: oneshot::Sender<()>,
}

type Queued = (Bytes, OwnedSemaphorePermit);

impl Queue {
    /// Also gives the frames, and what completes when the queue is dropped.
    fn new() -> (Self, mpsc::UnboundedReceiver<Queued>, oneshot::Receiver<()>) {
        let ((frames, queued), (_held, dropped)) = (mpsc::unbounded_channel(), oneshot::channel());
        let room = Arc::new(Semaphore::new(QUEUE_BYTES));
        (
            Self {
                frames,
                room,
                _held,
            },
            queued,
            dropped,
        )
    }

    /// Returns whether there was room.
    fn push(&self, frame: Bytes) -> bool {
        let cost = (frame.len() + ENTRY_BYTES) as u32;
        let Ok(permit) = self.room.clone().try_acquire_many_owned(cost) else {
            return false;
        };
        self.frames.send((frame, permit)).ok();
        true
    }
}

impl RelayServer {
    /// Fails unless `roster` lists `key` as the relay.
    pub fn new(
        key: &SecretKey,
        roster: Roster,
        timing: Timing,
        rule: ExitRule,
    ) -> Result<Self, FileError> {
        key.check_role(&roster, Role::Relay)?;
        let core = Relay::new(key.clone(), roster.clone(), timing, fresh_rng());
        Ok(Self {
            identity: Identity::new(key),
            roster,
            status: watch::Sender::new(core.status()),
            core,
            exit: Exit::new(rule),
            links: HashMap::new(),
            sessions: HashMap::new(),
            writes: mpsc::unbounded_channel(),
            dropped: watch::Sender::new(0),
        })
    }

    /// Its counts, as they change.
    pub fn status(&self) -> watch::Receiver<RelayStatus> {
        self.status.subscribe()
    }

    /// Serves metrics and probes until it is dropped.
    pub fn monitor(&self, listener: TcpListener) -> impl Future<Output = ()> + use<> {
        let (status, dropped, exit) = (self.status(), self.dropped.subscribe(), self.exit.clone());
        let (listed, serial) = (self.roster.parties().members.len(), self.roster.serial());
        metrics::serve(listener, move || {
            let it = *status.borrow();
            let gauges = [
                ("members", "Members who are connected", it.members),
                ("crowd", "Members in the running epoch", it.crowd),
                ("roster_members", "Members on the roster", listed),
                ("guards", "Guards who are not expelled", it.guards),
                ("guards_up", "Guards who are linked", it.guards_up),
                (
                    "expelled_members",
                    "Members who jammed",
                    it.expelled_members,
                ),
                ("expelled_guards", "Guards who jammed", it.expelled_guards),
            ];
            let gauges = gauges.map(|(name, help, count)| (name, help, count as u64));
            let serial = ("roster_serial", "The serial of the roster", serial);
            let has_guards = it.guards > 0 && it.guards_up == it.guards;
            Snapshot {
                prefix: "pingpong_relay",
                gauges: gauges.into_iter().chain([serial]).collect(),
                counters: vec![
                    ("rounds", "Rounds decoded", it.rounds),
                    ("epochs", "Epochs started", it.epochs),
                    ("dropped", "Parties dropped", *dropped.borrow()),
                    ("garbled_cells", "Cells that came damaged", it.garbled_cells),
                    ("exit_refusals", "Connections refused", exit.refusals()),
                ],
                obstacle: (!has_guards).then_some("a guard is not linked"),
            }
        })
    }

    /// Serves members until it is dropped, and reaches the guards by `dialer`.
    pub async fn serve(mut self, listener: TcpListener, dialer: Dialer) {
        let (inbox, mut inputs) = mpsc::channel(INBOX);
        let mut tasks = JoinSet::new();
        for guard in self.roster.parties().guards.clone() {
            let identity = self.identity.clone();
            tasks.spawn(keep_linked(guard, identity, dialer.clone(), inbox.clone()));
        }
        let terms = (self.identity.clone(), None, MAX_TO_RELAY_BYTES);
        tasks.spawn(listen(listener, terms, move |link| {
            let inbox = inbox.clone();
            async move { drop(carry(link, inbox).await) }
        }));

        let (start, mut batch) = (Instant::now(), Vec::new());
        let mut alarm = std::pin::pin!(sleep_until(start));
        loop {
            tokio::select! {
                _ = inputs.recv_many(&mut batch, INBOX) => {
                    batch.drain(..).for_each(|(party, id, input)| self.take(party, id, input));
                }
                Some((id, bytes)) = self.writes.1.recv() => match bytes {
                    Some(bytes) => self.core.write(id, &bytes),
                    None => self.close_session(id),
                },
                () = &mut alarm => {}
            }
            let next = self.core.advance(start.elapsed());
            alarm.as_mut().reset(start + next);
            self.flush();
            let status = self.core.status();
            (self.status).send_if_modified(|it| std::mem::replace(it, status) != status);
        }
    }

    fn take(&mut self, party: PublicKey, id: LinkId, input: Input) {
        let is_current = self.links.get(&party).is_some_and(|link| link.0 == id);
        match input {
            Input::Opened(frames) => {
                self.core.disconnected(party);
                // What is meant for an earlier link must not go out on this one.
                self.flush();
                self.links.insert(party, (id, frames));
                self.core.connected(party);
            }
            Input::Frame(frame) if is_current => self.core.receive(party, &frame),
            Input::Closed if is_current => {
                self.links.remove(&party);
                self.core.disconnected(party);
            }
            Input::Frame(_) | Input::Closed => {}
        }
    }

    fn flush(&mut self) {
        while let Some(output) = self.core.poll() {
            self.act(output);
        }
    }

    fn act(&mut self, output: RelayOutput) {
        match output {
            RelayOutput::Send(parties, frame) => {
                let frame = Bytes::from(frame);
                for party in parties {
                    if self
                        .links
                        .get(&party)
                        .is_some_and(|link| !link.1.push(frame.clone()))
                    {
                        self.links.remove(&party);
                        self.core.disconnected(party);
                    }
                }
            }
            RelayOutput::Close(party) => drop(self.links.remove(&party)),
            RelayOutput::Session(id, SessionEvent::Opened) => {
                let (session, stream) = Session::start(id, self.writes.0.clone());
                self.sessions.insert(id, session);
                tokio::spawn(self.exit.clone().serve(stream));
            }
            RelayOutput::Session(id, event) => {
                if self.sessions.get(&id).is_some_and(|it| !it.deliver(event)) {
                    self.close_session(id);
                }
            }
            RelayOutput::Expelled(role, name) => {
                tracing::error!(%role, name, "expelled for jamming; take it off the roster");
            }
            RelayOutput::Dropped(role, name, fault) => {
                self.dropped.send_modify(|count| *count += 1);
                let cause = fault.map_or("it kept the others waiting".into(), |it| it.to_string());
                tracing::warn!(%role, name, cause, "dropped");
            }
        }
    }

    fn close_session(&mut self, id: SessionId) {
        self.sessions.remove(&id);
        self.core.close_session(id);
    }
}

/// Passes frames between a link and the core. Succeeds if it is the core that hangs up.
async fn carry(mut link: Link, inbox: Inbox) -> Result<(), LinkError> {
    let (party, id) = (link.peer, rand::random());
    let (queue, mut frames, dropped) = Queue::new();
    let tell = async |input| inbox.send((party, id, input)).await.ok();
    tell(Input::Opened(queue)).await;
    let inward = async {
        while tell(Input::Frame(link.reader.receive().await?))
            .await
            .is_some()
        {}
        Ok(())
    };
    let outward = async {
        loop {
            let frame = tokio::select! {
                queued = frames.recv() => queued.map(|(frame, _room)| frame),
                () = link.writer.heartbeat() => Some(Bytes::new()),
            };
            let Some(frame) = frame else { return Ok(()) };
            link.writer.send(&frame).await?;
        }
    };
    let farewell = async {
        dropped.await.ok();
        sleep(FAREWELL).await;
    };
    let result = tokio::select! {
        () = farewell => Ok(()),
        result = inward => result,
        result = outward => result,
    };
    tell(Input::Closed).await;
    result
}

async fn keep_linked(guard: Server, identity: Identity, dialer: Dialer, inbox: Inbox) {
    let (mut pause, mut last_cause) = (REDIAL, String::new());
    loop {
        let link = identity.dial(&dialer, (&guard.address, guard.key), MAX_TO_RELAY_BYTES);
        let started = Instant::now();
        let cause = match link.await {
            Ok(link) => carry(link, inbox.clone()).await.err(),
            Err(cause) => Some(cause),
        };
        if started.elapsed() > SLOWEST_REDIAL * 4 {
            (pause, last_cause) = (REDIAL, String::new());
        }
        if let Some(cause) = cause
            .map(|it| it.to_string())
            .filter(|it| *it != last_cause)
        {
            tracing::warn!(name = guard.name, address = %guard.address, cause, "no link to a guard");
            last_cause = cause;
        }
        sleep(pause).await;
        pause = SLOWEST_REDIAL.min(pause * 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_links_queue_is_bounded_and_has_room_again_once_it_is_read() {
        let (queue, mut frames, _dropped) = Queue::new();
        let frame = Bytes::from(vec![0; MAX_FROM_RELAY_BYTES]);
        let taken = (0..100).take_while(|_| queue.push(frame.clone())).count();
        assert_eq!(taken, 15);
        drop(frames.try_recv().unwrap());
        assert!(queue.push(frame.clone()) && !queue.push(frame));
    }
}
