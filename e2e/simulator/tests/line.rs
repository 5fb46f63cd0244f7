//! What an entry sees of a client's frames. The test plays the entry.

use std::collections::BTreeSet;

use pingpong_attest::Channel;
use pingpong_client::{Client, Event, Home, Line};
use pingpong_oblivious::Word;
use pingpong_protocol::{Lane, Lanes, Parameters, SecretLaneReply, SecretReply, WINDOW, pack_view};
use pingpong_simulator::Blueprint;
use rand::{SeedableRng, rngs::ChaCha20Rng};

/// A key and its owner.
type Read = [u8; 32];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Frame {
    counter: u32,
    has_real_write: bool,
    text_reads: Vec<Read>,
    file_read: Read,
}

impl Frame {
    fn reads(&self) -> Vec<Read> {
        [&self.text_reads[..], &[self.file_read]].concat()
    }
}

struct Rig {
    blueprint: Blueprint,
    lanes: Lanes,
    client: Client,
    line: Line,
    entry: Channel,
    /// How many slots the client's one friend has announced, in each lane.
    announced: u64,
    /// What the next welcome grants.
    catch_up_reads: u32,
    is_engine_stalled: bool,
    events: Vec<Event>,
    rng: ChaCha20Rng,
}

impl Rig {
    fn new(announced: u64) -> Self {
        Self::offline(announced).connected()
    }

    fn offline(announced: u64) -> Self {
        let parameters = Parameters::new("test");
        let blueprint = Blueprint::new(parameters.clone()).unwrap();
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        let [mut home, mut friend] =
            [0; 2].map(|_| Home::in_memory(blueprint.profile(), &mut rng).unwrap());
        home.accept("friend", &friend.invite("us").unwrap(), &mut rng)
            .unwrap();
        let (_, entry) = blueprint.client_channel(home.account_secret()).unwrap();
        let client = Client::start(home).unwrap();
        let line = Line::new(client.opening().unwrap());
        Self {
            blueprint,
            lanes: parameters.lanes(),
            client,
            line,
            entry,
            announced,
            catch_up_reads: 0,
            is_engine_stalled: false,
            events: Vec::new(),
            rng,
        }
    }

    fn connected(mut self) -> Self {
        let (near, far) = self
            .blueprint
            .client_channel(self.client.home().account_secret())
            .unwrap();
        self.entry = far;
        self.entry
            .open(&self.line.open(near, self.blueprint.profile()).unwrap())
            .unwrap();
        let (mut marks, mut view) = (vec![Word::ZERO; 512], Vec::new());
        marks[0] = Word::new(self.announced);
        pack_view(Word::ZERO, &marks, &mut view);
        self.tell(&SecretReply::Welcome {
            catch_up_reads: self.catch_up_reads,
            lanes: self.lanes.map(|_, _| (0, &view[..])),
        });
        self
    }

    fn restarted(mut self, in_good_order: bool) -> Self {
        let home = if in_good_order {
            self.client.step(self.line.finish(), 0).unwrap();
            self.client.stop().unwrap()
        } else {
            self.client.into_home()
        };
        let client = Client::start(home).unwrap();
        Self {
            line: Line::new(client.opening().unwrap()),
            client,
            ..self
        }
        .connected()
    }

    fn tell(&mut self, reply: &SecretReply<'_>) {
        self.line
            .receive(&self.entry.seal(&reply.encode()))
            .unwrap();
        self.think();
    }

    fn think(&mut self) {
        if !self.is_engine_stalled {
            let (supply, events) = self.client.step(self.line.take_reports(), 0).unwrap();
            self.line.supply(supply);
            self.events.extend(events);
        }
    }

    /// Every write is stored, and every read misses.
    fn answer(&mut self, frame: &Frame) {
        let catch_up = frame.text_reads.len() as u32 - 1;
        let cells = (self.lanes).map(|lane, sizes| {
            vec![Word::ZERO; self.lanes.reads(lane, catch_up) * sizes.cell_words()]
        });
        self.tell(&SecretReply::Reply(cells.map(|_, cells| SecretLaneReply {
            stored: Word::new(1),
            announced: Word::new(1),
            digest: vec![Word::ZERO; 8],
            cells,
        })));
    }

    fn fail(&mut self, frame: &Frame) {
        let bytes = self.lanes.reply_bytes(frame.text_reads.len() as u32 - 1);
        self.tell(&SecretReply::Failed { bytes });
    }

    fn next_frame(&mut self) -> Frame {
        let sealed = self.line.frame(&mut self.rng).unwrap();
        let request = self.entry.open(&sealed).unwrap();
        self.think();
        let (catch_up, text) = (request[1].into(), &request[10..]);
        assert_eq!(request.len(), self.lanes.request_bytes(catch_up));
        let reads = self.lanes.reads(Lane::Text, catch_up);
        let [start, end] = [0, reads].map(|reads| 8 * self.lanes.text.request_words(reads));
        Frame {
            counter: u32::from_le_bytes(*request[2..].first_chunk().unwrap()),
            has_real_write: text[..16] != [0; 16],
            text_reads: text[start..end].as_chunks().0.to_vec(),
            file_read: *request.last_chunk().unwrap(),
        }
    }

    fn answered_frames(&mut self, count: usize) -> Vec<Frame> {
        let answered = |_| {
            let frame = self.next_frame();
            self.answer(&frame);
            frame
        };
        (0..count).map(answered).collect()
    }

    fn answered_reads(&mut self, frames: usize) -> Vec<Vec<Read>> {
        let frames = self.answered_frames(frames);
        frames.iter().map(Frame::reads).collect()
    }

    fn is_up_to_date(&self) -> bool {
        (self.events.iter()).any(|event| matches!(event, Event::UpToDate))
    }
}

#[test]
fn no_key_is_read_twice_in_either_lane_while_replies_arrive() {
    let mut rig = Rig::new(10);
    let mut reads = rig.answered_reads(20).concat();
    reads.extend(rig.connected().answered_reads(20).concat());
    let keys = reads.iter().map(|read| &read[..16]);
    assert_eq!(BTreeSet::from_iter(keys).len(), 80);
}

#[test]
fn unanswered_keys_and_owners_are_repeated_after_a_lost_connection_whether_real_or_dummy() {
    for announced in [0, 2, 100] {
        let mut rig = Rig::new(announced);
        let unanswered = [0; WINDOW].map(|_| rig.next_frame().reads());
        assert_eq!(rig.line.frame(&mut rig.rng), None);

        let again = rig.connected().answered_reads(2 * WINDOW);
        assert_eq!(again[..WINDOW], unanswered);
        let (fresh, unanswered) = (again[WINDOW..].concat(), unanswered.concat());
        assert!(fresh.iter().all(|read| !unanswered.contains(read)));
    }
}

#[test]
fn a_clean_stop_on_a_dead_link_leaves_its_unanswered_reads_to_the_next_run_dummies_too() {
    for announced in [0, 2, 100] {
        let mut rig = Rig::new(announced);
        let unanswered = [0; WINDOW].map(|_| rig.next_frame().reads());
        let mut rig = rig.restarted(true).restarted(true);
        assert_eq!(rig.answered_reads(WINDOW), unanswered);

        let fresh = rig.restarted(true).answered_reads(WINDOW).concat();
        assert!(fresh.iter().all(|read| !unanswered.concat().contains(read)));
    }
}

#[test]
fn the_keys_and_owners_of_a_failed_round_are_repeated_whether_real_or_dummy() {
    for announced in [0, 100] {
        let mut rig = Rig::new(announced);
        let frame = rig.next_frame();
        for _ in 0..3 {
            rig.fail(&frame);
            assert_eq!(rig.next_frame().reads(), frame.reads());
        }
        rig.answer(&frame);
        let fresh = rig.next_frame().reads();
        assert!(fresh.iter().all(|read| !frame.reads().contains(read)));
    }
}

#[test]
fn a_crash_repeats_no_key_and_a_clean_stop_skips_none() {
    // The seed makes the keys of the friend's slots the same in every rig.
    let real = Rig::new(100).answered_reads(4);
    for (in_good_order, expected) in [(false, &real[3]), (true, &real[2])] {
        let mut rig = Rig::new(100);
        assert_eq!(rig.answered_reads(2), real[..2]);
        assert_eq!(&rig.restarted(in_good_order).next_frame().reads(), expected);
    }
}

#[test]
fn a_frame_is_ready_even_when_the_engine_has_stalled() {
    let mut rig = Rig::new(100);
    let sizes = [0; WINDOW].map(|_| rig.line.frame(&mut rig.rng).map(|frame| frame.len()));
    assert_eq!(sizes, [Some(4570); WINDOW]);
}

#[test]
fn every_catch_up_read_is_spent_whether_real_or_not_and_only_then_is_the_client_up_to_date() {
    for announced in [0, 5, 70] {
        let mut rig = Rig::offline(announced);
        rig.catch_up_reads = 70;
        let mut rig = rig.connected();
        let failed = rig.next_frame();
        rig.fail(&failed);

        let mut frames = rig.answered_frames(2);
        assert_eq!(frames[0].reads(), failed.reads());
        assert!(!rig.is_up_to_date());
        frames.extend(rig.answered_frames(1));
        assert!(rig.is_up_to_date());
        frames.extend(rig.answered_frames(1));
        let reads = frames.iter().map(|frame| frame.text_reads.len());
        assert_eq!(Vec::from_iter(reads), [33, 33, 7, 1]);
    }
}

#[test]
fn a_client_with_more_waiting_than_its_catch_up_reads_is_up_to_date_only_when_it_has_read_them() {
    let mut rig = Rig::offline(10);
    rig.catch_up_reads = 2;
    let mut rig = rig.connected();
    rig.answered_frames(7);
    assert!(!rig.is_up_to_date());
    rig.answered_frames(1);
    assert!(rig.is_up_to_date());
}

#[test]
fn the_sign_of_a_lost_ring_stands_until_the_engine_has_saved_it() {
    let mut rig = Rig::new(0);
    rig.is_engine_stalled = true;
    let mut rig = rig.connected();
    let frame = &rig.answered_frames(1)[0];
    assert_eq!((frame.counter, frame.has_real_write), (0, false));

    rig.is_engine_stalled = false;
    rig.think();
    let frame = rig.next_frame();
    assert!(
        frame.counter > 0 && frame.has_real_write,
        "the hello waited"
    );
}
