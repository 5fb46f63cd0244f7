//! A friend who follows no rules, for the fuzz targets. It holds a real conversation's keys, so what
//! it sends gets past the ciphers and reaches the parsers.

use std::collections::BTreeMap;

use pingpong_protocol::{Lane, MailboxId, MailboxKey, Parameters, PerLane, Place};

use super::{
    Bookmark, Placement, ReadProgress, Report, Resumed, RingState, Supply, Taken,
    cell::{Ack, Cell, Piece, piece_bytes, put_sized},
    keys::{KeySchedule, TAG_BYTES},
    ratchet::Ratchet,
};
use crate::{Client, Error, Event, Home, invitation::Invitation};

const HELLOS: usize = 0;
const CONVERSATION: usize = 1;
const PAIR_KEY: [u8; 32] = [7; 32];

/// Stands in for both the friend and the cluster of one client.
pub struct HostileFriend {
    /// The victim.
    pub client: Client,
    /// What has happened to it.
    pub events: Vec<Event>,
    /// The plaintext of each message that it has sent.
    pub heard: Vec<Vec<u8>>,
    parameters: Parameters,
    ratchet: Ratchet,
    /// For hellos and for the conversation, each with the victim's place for it.
    keys: [(KeySchedule, u16); 2],
    slots: PerLane<Vec<u32>>,
    /// The victim's counter, as its rings have seen it.
    counter: u32,
    /// Where its next writes go.
    positions: PerLane<u32>,
    /// The slots of its text lane that have been read.
    slots_read: u32,
    /// The number of its next read.
    next_reads: PerLane<u64>,
    sent_pieces: u32,
    heard_pieces: u32,
    checksum: u32,
    unfinished: Vec<u8>,
    now_ms: u64,
}

impl HostileFriend {
    /// Takes up an invitation of `home`, which has made no other, and is known there as `name`.
    pub fn of(mut home: Home, name: &str, parameters: Parameters) -> Result<Self, Error> {
        let own = MailboxId::of_account(&[2; 32]);
        let invitation = Invitation::find(&home.invite(name)?, &parameters.cluster, own)?;
        let place = Place {
            index: 0,
            generation: 0,
        };
        let mut greeting = Vec::new();
        let token = MailboxKey([1; 32]).token(own, place);
        token.encode(&mut greeting);
        greeting.extend(PAIR_KEY);
        let (ratchet, message) = Ratchet::start(&invitation, &greeting).expect("the keys are real");
        let door = invitation.token.place.index;
        let mut this = Self {
            client: Client::start(home)?,
            events: Vec::new(),
            heard: Vec::new(),
            ratchet,
            keys: [
                (KeySchedule::hellos(&invitation.secret()), door),
                (KeySchedule::from_invitee(&PAIR_KEY), door + 1),
            ],
            slots: (parameters.lanes()).map(|_, sizes| vec![0; sizes.friends as usize]),
            counter: 0,
            positions: parameters.lanes().map(|_, _| 0),
            slots_read: 0,
            next_reads: parameters.lanes().map(|_, _| 0),
            checksum: 0,
            parameters,
            sent_pieces: 0,
            heard_pieces: 0,
            unfinished: Vec::new(),
            now_ms: 0,
        };
        let mut hello = Vec::new();
        put_sized(&message, &mut hello);
        this.open_session()?;
        this.send_hello(&hello).map(|()| this)
    }

    /// Sends any bytes as a cell to the invitation.
    pub fn send_hello(&mut self, content: &[u8]) -> Result<(), Error> {
        self.write(HELLOS, Lane::Text, content)
    }

    /// Sends any bytes as a cell of the conversation.
    pub fn send_cell(&mut self, content: &[u8]) -> Result<(), Error> {
        self.write(CONVERSATION, Lane::Text, content)
    }

    /// Sends any bytes as a cell of the file lane, or of the text lane if the cluster has no other.
    pub fn send_file_cell(&mut self, content: &[u8]) -> Result<(), Error> {
        let lane = self.parameters.files.map_or(Lane::Text, |_| Lane::Files);
        self.write(CONVERSATION, lane, content)
    }

    /// Sends any bytes through the ratchet, in well-formed cells.
    pub fn send_message(&mut self, plain: &[u8]) -> Result<(), Error> {
        let sealed = self.ratchet.encrypt(plain).expect("the keys are real");
        let pieces = sealed.chunks(piece_bytes(self.parameters.cell_bytes as usize));
        for (left, bytes) in (0..pieces.len()).rev().zip(pieces) {
            let cell = Cell::Data {
                ack: Ack {
                    wanted: self.heard_pieces as u16,
                    checksum: self.checksum,
                    read: self.slots_read,
                    ..Ack::default()
                },
                sequence: self.sent_pieces,
                piece: Piece {
                    bytes: bytes.into(),
                    last: left == 0,
                },
            };
            self.sent_pieces += 1;
            self.send_cell(&cell.encode())?;
        }
        Ok(())
    }

    /// Has the victim load all that it holds from its database again.
    pub fn restart_victim(mut self) -> Result<Self, Error> {
        self.client = Client::start(self.client.into_home())?;
        self.open_session().map(|()| self)
    }

    /// Lets the victim send what has been queued in its home.
    pub fn listen(&mut self) -> Result<(), Error> {
        self.client.load_new()?;
        self.serve(Vec::new(), &[])
    }

    fn open_session(&mut self) -> Result<(), Error> {
        let lanes = self.parameters.lanes();
        let opened = Report::Opened {
            session: 1,
            generation: 1,
            reads: self.next_reads.map(|_, &next| progress(next)),
            parameters: self.parameters.clone(),
            rings: RingState {
                lanes,
                positions: self.positions,
                counters: lanes.map(|_, _| self.counter),
            },
            slots: self.slots.clone(),
            catch_up_reads: 0,
            revoked: Vec::new(),
        };
        let resume = |(lane, &next)| {
            let resumed = Resumed {
                seed: [0; 32],
                bookmark: progress(next).bookmark,
                repeats: BTreeMap::new(),
            };
            Report::Resumed(lane, resumed)
        };
        let reports = self.next_reads.iter().map(resume).chain([opened]);
        self.serve(reports.collect(), &[])
    }

    fn write(&mut self, keys: usize, lane: Lane, content: &[u8]) -> Result<(), Error> {
        let (keys, place) = &self.keys[keys];
        let cell_bytes = self.parameters.lanes()[lane].cell_bytes as usize;
        let slot = &mut self.slots[lane][usize::from(*place)];
        *slot += 1;
        let fitting = &content[..content.len().min(cell_bytes - TAG_BYTES)];
        let cell = keys
            .of_lane(lane)
            .seal(*slot, fitting.into(), cell_bytes)
            .cell;
        let mut announced = self.positions.map(|_, _| Vec::new());
        announced[lane].push((*place, *slot));
        let news = Report::Served {
            announced,
            catch_up_reads: 0,
        };
        self.serve(vec![news], &cell)
    }

    /// Runs rounds, in which every read finds `cell`, until the victim has nothing to do.
    fn serve(&mut self, mut reports: Vec<Report>, cell: &[u8]) -> Result<(), Error> {
        loop {
            self.now_ms += u64::from(self.parameters.round_ms);
            let (supply, events) = self.client.step(reports, self.now_ms)?;
            self.events.extend(events);
            self.counter = supply.counter;
            if supply.is_empty() {
                return Ok(());
            }
            reports = self.round(supply, cell);
        }
    }

    /// Stores every write at the next position. Nobody reads a ring here, so a pin is no obstacle.
    fn round(&mut self, supply: Supply, cell: &[u8]) -> Vec<Report> {
        let (lanes, mut results) = (self.parameters.lanes(), Vec::new());
        for write in &supply.writes {
            let lane = write.ticket.lane;
            let placement = Placement {
                position: self.positions[lane],
                counter: self.counter,
            };
            self.positions[lane] = (placement.position + 1) % lanes[lane].ring_cells;
            results.push(Report::Written(write.ticket, Some(placement)));
            results.push(Report::Notified(write.ticket, true));
            if lane == Lane::Text {
                self.hear(write.notification.slot, &write.write.cell);
            }
        }
        for read in &supply.reads {
            self.next_reads[read.lane] = read.number + 1;
            results.push(Report::Read(read.lane, read.number, cell.into()));
        }
        let taken = Report::Taken(self.positions.map(|lane, &next_position| Taken {
            writes: (supply.writes.iter().filter(|it| it.ticket.lane == lane)).count(),
            reads: progress(self.next_reads[lane]),
            next_position,
        }));
        [taken].into_iter().chain(results).collect()
    }

    fn hear(&mut self, slot: u32, cell: &[u8]) {
        self.slots_read = slot;
        let content = KeySchedule::from_inviter(&PAIR_KEY).open(slot, cell);
        if let Ok(Cell::Data {
            sequence, piece, ..
        }) = Cell::decode(&content.unwrap_or_default())
            && sequence == self.heard_pieces
        {
            self.heard_pieces += 1;
            self.checksum = self.checksum.wrapping_add(piece.checksum(sequence));
            self.unfinished.extend(piece.bytes);
            if piece.last {
                let sealed = std::mem::take(&mut self.unfinished);
                self.heard.extend(self.ratchet.decrypt(&sealed));
            }
        }
    }
}

/// Every read below `next` was real, and has had its result.
fn progress(next: u64) -> ReadProgress {
    let bookmark = Bookmark {
        start: next,
        next,
        end: next,
        real_below: next,
    };
    ReadProgress {
        per_frame: 1,
        catch_up: 0,
        bookmark,
        repeats: 0,
    }
}
