//! A session that is as busy as a session can be, and checks every reply.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use pingpong_attest::{Credentials, Initiator, Policy, Role, Verifier};
use pingpong_channel::Channel;
use pingpong_protocol::{
    CellKey, FromEntry, LaneRequest, LaneSizes, Lanes, MailboxKey, Mark, Notification, Open,
    Parameters, Place, Read, Request, Token, Write,
};
use pingpong_roles::VERSIONS;
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, sleep},
};

use super::load::{Load, Speaker};
use crate::{
    SEND_PHASE,
    nodes::{
        connection::{Connections, Stream},
        mailbox, secret, unix_time,
    },
};

/// Few enough that handshakes hardly delay the sessions that are open.
const HANDSHAKES_AT_ONCE: usize = 8;
/// An entry takes a thousand a second.
const BETWEEN_HANDSHAKES: Duration = Duration::from_micros(1200);

struct Account {
    lanes: Lanes,
    channel: Channel,
    token: Token,
    counter: u32,
    slot: u32,
    /// The newest cell that is stored and has not been read.
    readable: Option<CellKey>,
    /// For each, the key that it wrote and the stored key that it read.
    unanswered: VecDeque<(CellKey, Option<CellKey>)>,
}

/// Opens a session for each client, and adds it to the load as soon as it is welcomed.
///
/// A client is its number and its round trip. It counts from its welcome, so its frames reach the
/// server later by just that.
pub(super) async fn open_all(
    load: &mut Load,
    connections: &Connections,
    parameters: &Arc<Parameters>,
    clients: impl Iterator<Item = (u32, Duration)>,
) -> anyhow::Result<()> {
    let verifier = Verifier::new(Policy::simulated());
    let handshakes = Arc::new(Semaphore::new(HANDSHAKES_AT_ONCE));
    let mut opening = JoinSet::new();
    for (client, round_trip) in clients {
        let (connections, parameters) = (connections.clone(), parameters.clone());
        let (verifier, handshakes) = (verifier.clone(), handshakes.clone());
        opening.spawn(async move {
            let turn = handshakes.acquire().await?;
            let pause = sleep(BETWEEN_HANDSHAKES * HANDSHAKES_AT_ONCE as u32);
            let mut stream = connections.session(client).await?;
            let channel = shake_hands(&mut stream, client, &verifier).await?;
            pause.await;
            drop(turn);
            let phase = parameters.round().mul_f64(SEND_PHASE) + round_trip;
            let account = Account::open(&mut stream, channel, client, &parameters).await?;
            anyhow::Ok((stream, account, Instant::now() + phase))
        });
    }
    while let Some(opened) = opening.join_next().await {
        let (stream, account, phase) = opened??;
        load.add(stream, account, phase);
    }
    Ok(())
}

async fn shake_hands(
    stream: &mut Stream,
    client: u32,
    verifier: &Verifier,
) -> anyhow::Result<Channel> {
    let (initiator, first) = Initiator::start(Credentials::Account(&secret(client)), VERSIONS)?;
    stream.send(first)?;
    let second = stream.receive().await?.data;
    let (channel, third) = initiator.finish(&second, Role::Entry, verifier, unix_time()?)?;
    stream.send(third)?;
    Ok(channel)
}

impl Account {
    async fn open(
        stream: &mut Stream,
        mut channel: Channel,
        client: u32,
        parameters: &Parameters,
    ) -> anyhow::Result<Self> {
        let lanes = parameters.lanes();
        let open = Open::new(
            MailboxKey(rand::random()),
            lanes.map(|_, sizes| vec![Mark::default(); sizes.friends as usize]),
        );
        let place = Place {
            index: (client % parameters.friends) as u16,
            generation: 0,
        };
        let token = open.key.token(mailbox(client), place);
        stream.send(channel.seal(&open.encode(None)))?;
        drop(open);
        let frame = channel.open(&stream.receive().await?.data)?;
        let welcome = match FromEntry::decode(&lanes, 0, &frame)? {
            FromEntry::Welcome(welcome) => welcome,
            other => bail!("a session was not welcomed: {other:?}"),
        };
        Ok(Self {
            lanes,
            channel,
            token,
            counter: welcome.lanes.text.counter,
            slot: 0,
            readable: None,
            unanswered: VecDeque::new(),
        })
    }
}

fn cell(sizes: &LaneSizes, key: CellKey) -> Vec<u8> {
    key.repeat(sizes.cell_bytes as usize / key.len())
}

impl Speaker for Account {
    fn speak(&mut self) -> Vec<u8> {
        (self.slot, self.counter) = (self.slot + 1, self.counter + 1);
        let (key, read) = (rand::random(), self.readable.take());
        self.unanswered.push_back((key, read));
        let notification = Notification {
            token: self.token,
            slot: self.slot,
        };
        let writes = self.lanes.map(|_, sizes| {
            let cell = cell(sizes, key);
            [(Some(Write { key, cell }), Some(notification))]
        });
        let reads = &[Read {
            key: read.unwrap_or_else(rand::random),
            owner: Some(self.token.mailbox),
        }];
        let request = Request {
            counter: self.counter,
            lanes: writes.map(|_, writes| LaneRequest {
                bookmark: 0,
                writes,
                reads,
            }),
        };
        self.channel.seal(&request.encode(&self.lanes))
    }

    fn hear(&mut self, frame: &[u8]) -> anyhow::Result<bool> {
        let plain = self.channel.open(frame)?;
        let frame = FromEntry::decode(&self.lanes, 0, &plain)?;
        let (reply, (written, read)) = match (frame, self.unanswered.pop_front()) {
            (FromEntry::Reply(reply), Some(sent)) => (reply, sent),
            (FromEntry::Failed, Some(_)) => return Ok(false),
            (other, _) => bail!("a session ended: {other:?}"),
        };
        let place = usize::from(self.token.place.index);
        for (lane, reply) in reply.iter() {
            let right = reply.cells == cell(&self.lanes[lane], read.unwrap_or_default());
            ensure!(right, "a read returned the wrong cell");
            ensure!(reply.stored == 1, "a write was not stored");
            let notified = reply.announced == 1 && reply.digest[place / 8] == 1 << (place % 8);
            ensure!(notified, "a notification did not reach its mailbox");
        }
        self.readable = Some(written);
        Ok(true)
    }
}
