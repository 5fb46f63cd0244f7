//! Drives a backend as an attested entry that does not wait for ticks.

use anyhow::{bail, ensure};
use pingpong_attest::{Credentials, Identity, Initiator, Role, SimulatedPlatform};
use pingpong_channel::Channel;
use pingpong_oblivious::{Reveal, Word, all_equal, all_zero};
use pingpong_proto::v1::Frame;
use pingpong_protocol::{
    KEY_WORDS, Lane, LaneSizes, Lanes, MailboxId, NOTIFICATION_WORDS, Parameters, PerLane,
};
use pingpong_replication::{
    Answer, Batch, Form, Header, NotifyBatch, Outcome, Stamp, StoreAnswer, StoreBatch, Uploads,
    WatchAnswer, Watcher, Work, Writer,
};
use pingpong_roles::VERSIONS;

use super::{
    connection::{Connections, Stream},
    servers::Server,
    unix_time,
};

const FRAME_BYTES: usize = 1 << 20;

/// The accounts that take part in each lane.
pub(crate) type Accounts<'a> = PerLane<&'a [MailboxId]>;

pub(crate) struct Link {
    lanes: Lanes,
    stream: Stream,
    channel: Channel,
    stamp: Stamp,
}

impl Link {
    pub(crate) async fn dial(backend: &Server, parameters: &Parameters) -> anyhow::Result<Self> {
        let (platform, now) = (SimulatedPlatform::default(), unix_time()?);
        let identity = Identity::new(&platform, Role::Entry, &parameters.encode(), now)?;
        let connections = Connections::open(backend.address, 1).await?;
        let mut stream = connections.link().await?;

        let (initiator, first) = Initiator::start(Credentials::Node(&identity), VERSIONS)?;
        stream.send(first)?;
        let (second, verifier) = (stream.receive().await?.data, identity.peer_verifier());
        let (channel, third) = initiator.finish(&second, Role::Backend, &verifier, now)?;
        stream.send(third)?;
        stream.receive().await?;
        let stamp = Stamp {
            epoch: 1,
            entry: rand::random(),
            number: 0,
            watermarks: Vec::new(),
        };
        Ok(Self {
            lanes: parameters.lanes(),
            stream,
            channel,
            stamp,
        })
    }

    /// Opens the accounts, and returns those that the backend has admitted.
    pub(crate) async fn open(&mut self, accounts: Accounts<'_>) -> anyhow::Result<Vec<MailboxId>> {
        let batches = accounts.map(|lane, &accounts| StoreBatch {
            uploads: Uploads {
                mailboxes: accounts.into(),
                words: vec![Word::ZERO; accounts.len() * self.lanes[lane].upload_words()],
            },
            ..StoreBatch::default()
        });
        self.store(batches).await?;
        let shown = self.notify(accounts).await?.text.forms;
        let admitted = (accounts.text.iter().zip(shown)).filter(|(_, form)| *form != Form::Absent);
        Ok(admitted.map(|(&id, _)| id).collect())
    }

    /// Has each account write its real cell for `position`, and read a key that nobody wrote.
    pub(crate) async fn write(
        &mut self,
        accounts: Accounts<'_>,
        position: u32,
    ) -> anyhow::Result<()> {
        let batches = accounts.map(|lane, &accounts| {
            let mut batch = StoreBatch::default();
            for &mailbox in accounts {
                batch.writers.push(Writer {
                    mailbox,
                    position: position.into(),
                    catch_up: 0,
                });
                let key = key(mailbox, position);
                let header = Header {
                    counter: Word::new(u64::from(position) + 1),
                    ..Header::EMPTY
                };
                batch.deposits.extend(header.words());
                batch.deposits.extend(key);
                batch.deposits.extend(cell(&self.lanes[lane], key));
                batch.reads.extend([key[0], !key[1]]);
            }
            batch
        });
        for (_, StoreAnswer { stored, cells }) in self.store(batches).await?.iter() {
            let is_stored = |word: &Word| word.reveal(Reveal::Test) & 1 == 1;
            ensure!(stored.iter().all(is_stored), "the backend refused a cell");
            let missed = all_zero(cells).reveal(Reveal::Test);
            ensure!(missed, "a key that nobody wrote found a cell");
        }
        Ok(())
    }

    /// A round's second exchange: each account sends a notification, and is shown its mailbox.
    pub(crate) async fn notify(
        &mut self,
        accounts: Accounts<'_>,
    ) -> anyhow::Result<PerLane<WatchAnswer>> {
        let watcher = |(&mailbox, session)| Watcher { mailbox, session };
        let batches = accounts.map(|_, accounts| NotifyBatch {
            watchers: accounts.iter().zip(0..).map(watcher).collect(),
            notifications: vec![Word::ZERO; accounts.len() * NOTIFICATION_WORDS],
        });
        match self.exchange(Work::Notify(batches)).await? {
            Outcome::Watch(shown) => Ok(shown),
            _ => bail!("the backend refused a batch"),
        }
    }

    /// Reads what [`Self::write`] put at these accounts' positions. Returns how many cells are right.
    pub(crate) async fn read_back(
        &mut self,
        lane: Lane,
        written: impl Iterator<Item = (MailboxId, u32)>,
    ) -> anyhow::Result<u64> {
        let keys: Vec<_> = written.map(|(id, position)| key(id, position)).collect();
        let mut batches = self.lanes.map(|_, _| StoreBatch::default());
        batches[lane].reads = keys.concat();
        let (answers, sizes) = (self.store(batches).await?, self.lanes[lane]);
        let is_right = |&(found, key): &(&[Word], [Word; KEY_WORDS])| {
            all_equal(found, &cell(&sizes, key).collect::<Vec<_>>()).reveal(Reveal::Test)
        };
        let found = answers[lane].cells.chunks_exact(sizes.cell_words());
        Ok(found.zip(keys).filter(is_right).count() as u64)
    }

    async fn store(
        &mut self,
        batches: PerLane<StoreBatch>,
    ) -> anyhow::Result<PerLane<StoreAnswer>> {
        match self.exchange(Work::Store(batches)).await? {
            Outcome::Store(answers) => Ok(answers),
            _ => bail!("the backend refused a batch"),
        }
    }

    async fn exchange(&mut self, work: Work) -> anyhow::Result<Outcome> {
        self.stamp.number += 1;
        let stamp = self.stamp.clone();
        let sealed = self.channel.seal(&Batch { stamp, work }.encode());
        let mut parts = sealed.chunks(FRAME_BYTES).peekable();
        while let Some(part) = parts.next() {
            self.stream.send_frame(&Frame {
                data: part.into(),
                more: parts.peek().is_some(),
            })?;
        }
        let mut answer = Vec::new();
        loop {
            let frame = self.stream.receive().await?;
            answer.extend(frame.data);
            if !frame.more {
                return Ok(Answer::decode(&self.lanes, &self.channel.open(&answer)?)?.outcome);
            }
        }
    }
}

fn key(account: MailboxId, position: u32) -> [Word; KEY_WORDS] {
    [Word::new(account.words()[0]), Word::new(position.into())]
}

/// Every word depends on the whole key, and on its own place.
fn cell(sizes: &LaneSizes, key: [Word; KEY_WORDS]) -> impl Iterator<Item = Word> + use<> {
    let seed = key[0].wrapping_add(key[1]);
    (0..sizes.cell_words() as u64).map(move |index| seed.wrapping_mul(Word::new(2 * index + 1)))
}
