//! A friend who holds a conversation's keys, and sends whatever it is told to.

mod signed;
mod wire;

use std::collections::BTreeMap;

use pingpong_client_core::{
    Error, Event,
    frames::{Bookmark, FrameEvent, Placement, ReadProgress, Resumed, RingState, Taken, Transmit},
};
use pingpong_protocol::{Lane, MailboxId, MailboxKey, Parameters, PerLane, Place};
use pingpong_simulator::{Device, Running};
use vodozemac::olm::{Account, OlmMessage, Session, SessionConfig};

use self::wire::{Ack, FRAGMENT_HEADER_BYTES, Fragment, Invitation, Keys, TAG_BYTES, sized};

const PAIR_KEY: [u8; 32] = [5; 32];
const HELLOS: usize = 0;
const CONVERSATION: usize = 1;
/// Olm's type number for a message within an established session.
const NORMAL_MESSAGE: usize = 1;

/// Stands in for both the friend and the cluster of one client.
pub struct HostileFriend {
    /// The victim.
    pub client: Running,
    /// What has happened to it.
    pub events: Vec<Event>,
    /// The plaintext of each message that it has sent.
    pub heard: Vec<Vec<u8>>,
    parameters: Parameters,
    ratchet: Session,
    /// For hellos and for the conversation, each with the victim's place for it.
    keys: [(Keys, u16); 2],
    slots: PerLane<Vec<u32>>,
    /// The victim's counter, as its rings have seen it.
    counter: u32,
    /// Where its next writes go.
    positions: PerLane<u32>,
    /// The number of its next read.
    next_reads: PerLane<u64>,
    sent_fragments: u32,
    ack: Ack,
    unfinished: Vec<u8>,
    now_ms: u64,
}

impl HostileFriend {
    /// Takes up an invitation of `device`, which has made no other, and is known there as `name`.
    pub fn of(mut device: Device, name: &str, parameters: Parameters) -> Result<Self, Error> {
        let invitation = Invitation::parse(&device.invite(name)?);
        let place = Place {
            index: 0,
            generation: 0,
        };
        let mut plain = Vec::new();
        let token = MailboxKey([1; 32]).token(MailboxId::of_account(&[2; 32]), place);
        token.encode(&mut plain);
        plain.extend(PAIR_KEY);
        let (config, keys) = (SessionConfig::version_1(), Account::new());
        let ratchet =
            keys.create_outbound_session(config, invitation.identity_key, invitation.prekey);
        let mut ratchet = ratchet.expect("the keys are real");
        let (_, hello) = ratchet
            .encrypt(plain)
            .expect("the keys are real")
            .to_parts();
        let hellos_place = invitation.token.place.index;
        let mut this = Self {
            client: Running::start(device)?.0,
            events: Vec::new(),
            heard: Vec::new(),
            ratchet,
            keys: [
                (invitation.hellos, hellos_place),
                (
                    Keys::derive("pingpong v1 lane from the invitee", &PAIR_KEY),
                    hellos_place + 1,
                ),
            ],
            slots: (parameters.lanes()).map(|_, sizes| vec![0; sizes.friends as usize]),
            counter: 0,
            positions: parameters.lanes().map(|_, _| 0),
            next_reads: parameters.lanes().map(|_, _| 0),
            parameters,
            sent_fragments: 0,
            ack: Ack::default(),
            unfinished: Vec::new(),
            now_ms: 0,
        };
        this.open_session()?;
        this.send_hello(&sized(&hello)).map(|()| this)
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
        let (_, sealed) = self
            .ratchet
            .encrypt(plain)
            .expect("the keys are real")
            .to_parts();
        let room = self.parameters.cell_bytes as usize - TAG_BYTES - FRAGMENT_HEADER_BYTES;
        for (left, bytes) in (0..sealed.len().div_ceil(room))
            .rev()
            .zip(sealed.chunks(room))
        {
            let fragment = Fragment {
                sequence: self.sent_fragments,
                bytes,
                last: left == 0,
            };
            self.sent_fragments += 1;
            self.send_cell(&fragment.encode(&self.ack))?;
        }
        Ok(())
    }

    /// Has the victim load all that it holds from its database again.
    pub fn restart_victim(mut self) -> Result<Self, Error> {
        self.client = Running::start(self.client.into_device())?.0;
        self.open_session().map(|()| self)
    }

    /// Lets the victim send what has been queued in its home.
    pub fn listen(&mut self) -> Result<(), Error> {
        self.client.refresh()?;
        self.serve(Vec::new(), &[])
    }

    fn open_session(&mut self) -> Result<(), Error> {
        let lanes = self.parameters.lanes();
        let opened = FrameEvent::Opened {
            session: 1,
            generation: 1,
            reads: self.next_reads.map(|_, &next| progress(next)),
            parameters: self.parameters.clone(),
            rings: RingState {
                lanes,
                positions: self.positions,
                counters: lanes.map(|_, _| self.counter),
                lost: Default::default(),
            },
            bytes_per_day: 0,
            slots: self.slots.clone(),
            catch_up_reads: 0,
            awaits_backlog: true,
            revoked: Vec::new(),
        };
        let resume = |(lane, &next)| {
            let resumed = Resumed {
                seed: [0; 32].into(),
                bookmark: progress(next).bookmark,
                repeats: BTreeMap::new(),
            };
            FrameEvent::Resumed(lane, resumed)
        };
        let events = self.next_reads.iter().map(resume).chain([opened]);
        self.serve(events.collect(), &[])
    }

    fn write(&mut self, keys: usize, lane: Lane, content: &[u8]) -> Result<(), Error> {
        let (keys, place) = &self.keys[keys];
        let cell_bytes = self.parameters.lanes()[lane].cell_bytes as usize;
        let slot = &mut self.slots[lane][usize::from(*place)];
        *slot += 1;
        let cell = keys.seal(lane, *slot, content, cell_bytes);
        let mut announced = self.positions.map(|_, _| Vec::new());
        announced[lane].push((*place, *slot));
        let news = FrameEvent::Served {
            announced,
            catch_up_reads: 0,
        };
        self.serve(vec![news], &cell)
    }

    /// Runs rounds, in which every read finds `cell`, until the victim has nothing to do.
    fn serve(&mut self, mut events: Vec<FrameEvent>, cell: &[u8]) -> Result<(), Error> {
        loop {
            self.now_ms += u64::from(self.parameters.round_ms);
            let (transmit, news) = self.client.step(events, self.now_ms)?;
            self.events.extend(news);
            self.counter = transmit.counter;
            if transmit.is_empty() {
                return Ok(());
            }
            events = self.round(transmit, cell);
        }
    }

    /// Stores every write at the next position. Nobody reads a ring here, so a pin is no obstacle.
    fn round(&mut self, transmit: Transmit, cell: &[u8]) -> Vec<FrameEvent> {
        let (lanes, mut results) = (self.parameters.lanes(), Vec::new());
        for write in &transmit.writes {
            let lane = write.ticket.lane;
            let placement = Placement {
                position: self.positions[lane],
                counter: self.counter,
            };
            self.positions[lane] = (placement.position + 1) % lanes[lane].ring_cells;
            results.push(FrameEvent::Written(write.ticket, Some(placement)));
            results.push(FrameEvent::Notified(write.ticket, true));
            if lane == Lane::Text {
                self.hear(write.notification.slot, &write.write.cell);
            }
        }
        for read in &transmit.reads {
            self.next_reads[read.lane] = read.number + 1;
            results.push(FrameEvent::Read(read.lane, read.number, cell.into()));
        }
        let taken = FrameEvent::Taken(self.positions.map(|lane, &next_position| Taken {
            writes: (transmit.writes.iter().filter(|it| it.ticket.lane == lane)).count(),
            reads: progress(self.next_reads[lane]),
            next_position,
        }));
        [taken].into_iter().chain(results).collect()
    }

    fn hear(&mut self, slot: u32, cell: &[u8]) {
        self.ack.slots = slot;
        let content = Keys::derive("pingpong v1 lane from the inviter", &PAIR_KEY).open(slot, cell);
        let fragment = content.as_deref().and_then(Fragment::decode);
        let Some(fragment) = fragment.filter(|it| it.sequence == self.ack.fragments) else {
            return;
        };
        self.ack.fragments += 1;
        self.ack.checksum = self.ack.checksum.wrapping_add(fragment.checksum());
        self.unfinished.extend(fragment.bytes);
        if fragment.last {
            let sealed = std::mem::take(&mut self.unfinished);
            let message = OlmMessage::from_parts(NORMAL_MESSAGE, &sealed).ok();
            (self.heard).extend(message.and_then(|it| self.ratchet.decrypt(&it).ok()));
        }
    }
}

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
