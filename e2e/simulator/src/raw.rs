//! A client with no engine and no disk, which sends just the frames that a test asks for. It never
//! sends anything again, so it hides no loss.

use std::collections::VecDeque;

use anyhow::{Context, ensure};
use pingpong_channel::{Channel, account_public_key};
use pingpong_protocol::{
    CellKey, FromEntry, Lane, LaneRequest, Lanes, MailboxId, MailboxKey, Mark, Notification, Open,
    PerLane, Place, Read, Refusal, Reply, Request, Welcome, Write,
};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use crate::Blueprint;

/// A cell from one account to another. Its key, its content and its notification follow from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    /// The lane.
    pub lane: Lane,
    /// The writer, whose number is also its place in the reader's mailbox.
    pub from: u16,
    /// The reader.
    pub to: u16,
    /// Counts from 1.
    pub slot: u32,
}

/// What is real in a request. The rest is dummies.
#[derive(Clone, Debug, Default)]
pub struct Intent {
    /// Each goes with its notification.
    pub writes: Vec<Note>,
    /// Each names its writer.
    pub reads: Vec<Note>,
    /// Reads that name no writer, as those of hellos do.
    pub hellos: Vec<Note>,
    /// Extra reads.
    pub catch_up: u32,
    /// In place of one above the last.
    pub counter: Option<u32>,
}

/// A frame from the entry.
#[derive(Debug, PartialEq)]
pub enum Heard {
    /// The session is open.
    Welcome(Welcome),
    /// A request was served.
    Reply(Served),
    /// Its round failed.
    Failed,
    /// The session is over.
    Refusal(Refusal),
}

/// What came of a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Served {
    /// Of its writes.
    pub stored: Vec<Note>,
    /// Of its writes.
    pub announced: Vec<Note>,
    /// Of its reads.
    pub found: Vec<Note>,
    /// The newest note at each place that the digests have moved.
    pub news: Vec<Note>,
}

/// One session of a numbered account.
pub struct RawClient {
    account: u16,
    lanes: Lanes,
    channel: Channel,
    counter: u32,
    slots: PerLane<Vec<u32>>,
    unanswered: VecDeque<Intent>,
    rng: ChaCha20Rng,
}

/// The mailbox of a numbered account.
pub fn mailbox_of(account: u16) -> MailboxId {
    MailboxId::of_account(&account_public_key(&secret_of(account)))
}

fn secret_of(account: u16) -> [u8; 32] {
    let mut secret = [7; 32];
    secret[8..10].copy_from_slice(&account.to_le_bytes());
    secret
}

impl Note {
    /// In the text lane.
    pub fn text(from: u16, to: u16, slot: u32) -> Self {
        Self {
            lane: Lane::Text,
            from,
            to,
            slot,
        }
    }

    /// In the file lane.
    pub fn file(from: u16, to: u16, slot: u32) -> Self {
        Self {
            lane: Lane::Files,
            ..Self::text(from, to, slot)
        }
    }

    fn key(self) -> CellKey {
        let numbers = [
            self.lane as u32,
            self.from.into(),
            self.to.into(),
            self.slot,
        ];
        std::array::from_fn(|byte| numbers[byte / 4].to_le_bytes()[byte % 4])
    }

    fn cell(self, lanes: &Lanes) -> Vec<u8> {
        let repeats = lanes[self.lane].cell_bytes as usize / size_of::<CellKey>();
        self.key().repeat(repeats)
    }

    fn write(self, lanes: &Lanes) -> (Option<Write>, Option<Notification>) {
        let (key, cell, slot) = (self.key(), self.cell(lanes), self.slot);
        let place = Place {
            index: self.from,
            generation: 0,
        };
        let token = MailboxKey(secret_of(self.to)).token(mailbox_of(self.to), place);
        (
            Some(Write { key, cell }),
            Some(Notification { token, slot }),
        )
    }
}

impl Intent {
    /// With these writes.
    pub fn write(notes: impl IntoIterator<Item = Note>) -> Self {
        Self {
            writes: notes.into_iter().collect(),
            ..Self::default()
        }
    }

    /// With these reads.
    pub fn read(notes: impl IntoIterator<Item = Note>) -> Self {
        Self {
            reads: notes.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl RawClient {
    /// Also returns the entry's end of the channel.
    pub fn connect(
        blueprint: &Blueprint,
        account: u16,
        wants_files: bool,
    ) -> anyhow::Result<(Self, Channel)> {
        let (channel, far) = blueprint.client_channel(&secret_of(account))?;
        let lanes = blueprint.parameters.lanes().for_account(wants_files);
        let client = Self {
            account,
            lanes,
            channel,
            counter: 0,
            slots: lanes.map(|_, _| Vec::new()),
            unanswered: VecDeque::new(),
            rng: ChaCha20Rng::seed_from_u64(account.into()),
        };
        Ok((client, far))
    }

    /// The first frame.
    pub fn open(&mut self, sign_up_token: Option<&str>) -> Vec<u8> {
        let open = Open::new(
            MailboxKey(secret_of(self.account)),
            (self.lanes).map(|_, sizes| vec![Mark::default(); sizes.friends as usize]),
        );
        self.seal(&open.encode(sign_up_token))
    }

    /// A round's frame.
    ///
    /// # Panics
    /// If `intent` has more than fits in one.
    pub fn request(&mut self, intent: Intent) -> Vec<u8> {
        let lanes = self.lanes;
        self.counter = intent.counter.unwrap_or(self.counter + 1);
        let parts = lanes.map(|lane, sizes| {
            let real = in_lane(&intent.writes, lane).map(|note| note.write(&lanes));
            let read = |note: Note, owner| Read {
                key: note.key(),
                owner,
            };
            let reads = in_lane(&intent.reads, lane)
                .map(|note| read(note, Some(mailbox_of(note.from))))
                .chain(in_lane(&intent.hellos, lane).map(|note| read(note, None)));
            let dummy = || Read {
                key: self.rng.random(),
                owner: Some(MailboxId::from_bytes(self.rng.random())),
            };
            (
                padded(real, sizes.writes as usize, || (None, None)),
                padded(reads, lanes.reads(lane, intent.catch_up), dummy),
            )
        });
        let request = Request {
            counter: self.counter,
            lanes: parts.map(|_, (writes, reads)| LaneRequest {
                bookmark: 0,
                writes,
                reads,
            }),
        };
        self.unanswered.push_back(intent);
        self.seal(&request.encode(&lanes))
    }

    /// Any bytes as the next frame.
    pub fn seal(&mut self, plain: &[u8]) -> Vec<u8> {
        self.channel.seal(plain)
    }

    /// Fails if the frame is malformed, or a read has found anything but its own cell or nothing.
    pub fn hear(&mut self, sealed: &[u8]) -> anyhow::Result<Heard> {
        let plain = self.channel.open(sealed)?;
        let catch_up = self.unanswered.front().map_or(0, |intent| intent.catch_up);
        Ok(match FromEntry::decode(&self.lanes, catch_up, &plain)? {
            FromEntry::Welcome(welcome) => {
                self.counter = welcome.lanes.text.counter;
                self.slots = welcome.lanes.map(|_, lane| lane.slots.clone());
                Heard::Welcome(welcome)
            }
            FromEntry::Reply(reply) => Heard::Reply(self.served(&reply)?),
            FromEntry::Failed => {
                self.unanswered.pop_front();
                Heard::Failed
            }
            FromEntry::Refusal(refusal) => Heard::Refusal(refusal),
        })
    }

    fn served(&mut self, reply: &Reply<'_>) -> anyhow::Result<Served> {
        let intent = self.unanswered.pop_front().context("nothing was asked")?;
        let (reads, mut served) = ([intent.reads, intent.hellos].concat(), Served::default());
        for (lane, reply) in reply.iter() {
            let sizes = &self.lanes[lane];
            let among = |bits: u32| {
                let numbered = in_lane(&intent.writes, lane).zip(0..);
                numbered.filter_map(move |(note, bit)| (bits >> bit & 1 == 1).then_some(note))
            };
            served.stored.extend(among(reply.stored));
            served.announced.extend(among(reply.announced));
            let mut asked = in_lane(&reads, lane);
            for cell in reply.cells.chunks(sizes.cell_bytes as usize) {
                let hit = asked.next().filter(|note| note.cell(&self.lanes) == cell);
                ensure!(hit.is_some() || cell.iter().all(|&byte| byte == 0));
                served.found.extend(hit);
            }
            let moved = reply.advance(sizes, &mut self.slots[lane]);
            served
                .news
                .extend(moved.into_iter().map(|(from, slot)| Note {
                    lane,
                    ..Note::text(from, self.account, slot)
                }));
        }
        Ok(served)
    }
}

fn in_lane(notes: &[Note], lane: Lane) -> impl Iterator<Item = Note> {
    notes.iter().copied().filter(move |note| note.lane == lane)
}

fn padded<T>(real: impl Iterator<Item = T>, length: usize, dummy: impl FnMut() -> T) -> Vec<T> {
    let mut all: Vec<_> = real.collect();
    assert!(all.len() <= length, "a request holds only {length}");
    all.resize_with(length, dummy);
    all
}
