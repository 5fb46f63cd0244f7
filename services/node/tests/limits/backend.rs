//! A backend with all the memory, accounts and entries that its enclave allows.

use std::net::SocketAddr;

use anyhow::{Result, bail, ensure};
use pingpong_attest::{Credentials, Role};
use pingpong_channel::Channel;
use pingpong_oblivious::Word;
use pingpong_protocol::{KEY_WORDS, Lanes, Parameters, Refusal};
use pingpong_replication::{Answer, Batch, Outcome, Stamp, StoreBatch, Work};
use pingpong_roles::Capacity;

use crate::{
    default_cells, large_cells, large_mailboxes, no_files,
    node::{Node, Within, enclave},
    peers::{Client, Stream, identity},
};

/// An entry takes two of a session's requests in a round.
const AT_ONCE: u32 = 2;

#[tokio::test]
async fn a_full_backend_keeps_every_cell_in_its_enclave_with_the_defaults() -> Result<()> {
    fill(&default_cells()).await
}

#[tokio::test]
async fn a_full_backend_keeps_every_cell_in_its_enclave_without_files() -> Result<()> {
    fill(&no_files()).await
}

#[tokio::test]
async fn a_full_backend_keeps_every_cell_in_its_enclave_with_large_cells() -> Result<()> {
    fill(&large_cells()).await
}

#[tokio::test]
async fn a_full_backend_keeps_every_cell_in_its_enclave_with_large_mailboxes() -> Result<()> {
    fill(&large_mailboxes()).await
}

#[tokio::test]
async fn a_backend_with_more_memory_than_its_enclave_has_room_for_does_not_start() -> Result<()> {
    let most = enclave().most_memory();
    let mut backend = Node::backend(&default_cells(), most + 1, Within::Enclave)?;
    let refusal = format!("this enclave has room for {most}");
    backend.wait_to_say(&refusal, 1).await?;
    crate::wait_for("the end", async || backend.has_ended()).await
}

/// One real entry brings the accounts. The others read as much as they may, as for other shards' clients.
async fn fill(parameters: &Parameters) -> Result<()> {
    let (lanes, memory) = (parameters.lanes(), enclave().most_memory());
    let room = enclave().batch_room(memory).unwrap();
    let mut backend = (Node::backend(parameters, memory, Within::Enclave)?.ready()).await?;
    let shards = [vec![backend.address.to_string()]];
    let entry = Node::entry(parameters, (backend.address, &shards), Within::Nothing)?;
    let entry = entry.ready().await?;

    let mut readers = Vec::new();
    for id in 1..room.entries as u64 {
        readers.push(Reader::dial(backend.address, parameters, id).await?);
    }
    assert!(readers.iter().all(|it| it.batch_bytes == room.batch_bytes));
    assert!(Reader::dial(backend.address, parameters, 0).await.is_err());
    let refusal = format!("has room for {} entries", room.entries);
    backend.wait_to_say(&refusal, 1).await?;

    // Accounts come a few at a time, so that tables of every size leave their gaps.
    let accounts = Capacity::of(parameters, memory).accounts(lanes.files.is_some());
    let (lap, mut clients) = (lanes.text.ring_cells / lanes.text.writes, Vec::new());
    for quarter in 1..=4 {
        let (known, wanted) = (clients.len(), accounts * quarter / 4);
        for number in known..wanted {
            clients.push(Client::connect(entry.address, lanes, number as u32).await?);
        }
        for client in &mut clients[known..] {
            assert_eq!(client.refusal().await?, None);
        }
        write(&mut clients, &lanes, lap / 8).await?;
    }
    let mut late = Client::connect(entry.address, lanes, u32::MAX).await?;
    assert_eq!(late.refusal().await?, Some(Refusal::NoRoomForAccount));

    // Nearly two laps more. The readers' answers wait in the backend meanwhile.
    for _ in 0..7 {
        readers.iter_mut().for_each(Reader::ask);
        write(&mut clients, &lanes, lap / 4).await?;
        for reader in &mut readers {
            reader.check().await?;
        }
    }
    println!("{accounts} accounts in {memory} bytes, and {room:?}");
    Ok(())
}

/// Each client sends so many requests, and reads back the oldest cells that its rings must still hold.
async fn write(clients: &mut [Client], lanes: &Lanes, requests: u32) -> Result<()> {
    let oldest = |request: u32| {
        lanes.map(|_, sizes| request.saturating_sub(sizes.ring_cells / sizes.writes - AT_ONCE))
    };
    for _ in 0..requests / AT_ONCE {
        for client in &mut *clients {
            (0..AT_ONCE).for_each(|_| client.send(oldest(client.sent), 0));
        }
        for client in &mut *clients {
            for request in client.sent - AT_ONCE..client.sent {
                client.check(oldest(request), 0).await?;
            }
        }
    }
    Ok(())
}

/// An entry whose batches are all reads, and as large as the backend allows.
struct Reader {
    lanes: Lanes,
    stream: Stream,
    channel: Channel,
    stamp: Stamp,
    batch_bytes: u64,
}

impl Reader {
    async fn dial(backend: SocketAddr, parameters: &Parameters, id: u64) -> Result<Self> {
        let identity = identity(Role::Entry, parameters)?;
        let node = Credentials::Node(&identity);
        let (mut stream, channel) = Stream::dial(backend, Role::Backend, node).await?;
        Ok(Self {
            lanes: parameters.lanes(),
            batch_bytes: u64::from_le_bytes(stream.receive().await?[..].try_into()?),
            stream,
            channel,
            stamp: Stamp {
                epoch: 1,
                entry: id,
                number: 0,
                watermarks: Vec::new(),
            },
        })
    }

    fn reads(&self) -> usize {
        self.batch_bytes as usize / (self.lanes.text.write_words() * size_of::<Word>())
    }

    fn ask(&mut self) {
        self.stamp.number += 1;
        let mut batches = self.lanes.map(|_, _| StoreBatch::default());
        let words = 1..=(self.reads() * KEY_WORDS) as u64;
        batches.text.reads = words.map(Word::new).collect();
        let batch = Batch {
            stamp: self.stamp.clone(),
            work: Work::Store(batches),
        };
        self.stream.send(&self.channel.seal(&batch.encode()));
    }

    async fn check(&mut self) -> Result<()> {
        let plain = self.channel.open(&self.stream.receive().await?)?;
        let Outcome::Store(answers) = Answer::decode(&self.lanes, &plain)?.outcome else {
            bail!("the backend refused a batch");
        };
        let words = self.reads() * self.lanes.text.cell_words();
        ensure!(answers.text.cells.len() == words, "some reads are missing");
        Ok(())
    }
}
