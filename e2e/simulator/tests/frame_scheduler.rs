//! What an entry sees of a client's frames. The test plays the entry.

use std::collections::BTreeSet;

use pingpong_channel::Channel;
use pingpong_client_core::Event;
use pingpong_client_transport::{ConnectionError, Link};
use pingpong_oblivious::{Word, conceal};
use pingpong_protocol::{Lane, Lanes, OWNER_BIT, Parameters, PerLane, WINDOW};
use pingpong_replication::{Header, SecretLaneReply, SecretReply, pack_view};
use pingpong_simulator::{Blueprint, Device, Running};
use rand::{SeedableRng, rngs::ChaCha20Rng};

/// A key and its owner.
type Read = [u8; 32];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Frame {
    counter: u32,
    bookmarks: [u64; 2],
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
    client: Running,
    link: Link,
    entry: Channel,
    /// The mailboxes', but for a counter that stays zero.
    headers: PerLane<Header>,
    /// The session's.
    claim: Word,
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
        let [mut home, mut friend] = [0; 2].map(|_| Device::new(&parameters, &mut rng));
        home.accept("friend", &friend.invite("us").unwrap())
            .unwrap();
        let (_, entry) = blueprint
            .client_channel(home.account_secret().expose())
            .unwrap();
        let (client, start) = Running::start(home).unwrap();
        let link = Link::new(blueprint.profile(), start, &mut rng);
        Self {
            blueprint,
            lanes: parameters.lanes(),
            client,
            link,
            entry,
            headers: parameters.lanes().map(|_, _| Header::EMPTY),
            claim: Word::ZERO,
            announced,
            catch_up_reads: 0,
            is_engine_stalled: false,
            events: Vec::new(),
            rng,
        }
    }

    /// The second try is for a run that died before it had saved its claim.
    fn connected(mut self) -> Self {
        self.connect().or_else(|_| self.connect()).unwrap();
        self
    }

    fn connect(&mut self) -> Result<(), ConnectionError> {
        let (near, far) = self
            .blueprint
            .client_channel(self.client.device().account_secret().expose())
            .unwrap();
        self.entry = far;
        let open = self.link.open(near, self.blueprint.profile()).unwrap();
        let (session, _) = Header::split(&conceal(&self.entry.open(&open).unwrap()[34..]));
        self.claim = session.claim;
        let mut marks = vec![Word::ZERO; 512];
        marks[0] = Word::new(self.announced);
        let views = self.lanes.map(|lane, _| {
            let mut view = Vec::new();
            self.headers[lane].open(session);
            pack_view(self.headers[lane], &marks, &mut view);
            view
        });
        let welcome = SecretReply::Welcome {
            has_directory: false,
            catch_up_reads: self.catch_up_reads,
            lanes: views.map(|_, view| (0, &view[..])),
        };
        self.link.receive(&self.entry.seal(&welcome.encode()))?;
        self.think();
        Ok(())
    }

    fn restarted(mut self, in_good_order: bool) -> Self {
        let home = if in_good_order {
            self.client.step(self.link.finish(), 0).unwrap();
            self.client.into_device()
        } else {
            self.client.into_device()
        };
        let (client, start) = Running::start(home).unwrap();
        Self {
            link: Link::new(self.blueprint.profile(), start, &mut self.rng),
            client,
            ..self
        }
        .connected()
    }

    fn tell(&mut self, reply: &SecretReply<'_>) {
        self.link
            .receive(&self.entry.seal(&reply.encode()))
            .unwrap();
        self.think();
    }

    fn think(&mut self) {
        if !self.is_engine_stalled {
            let (transmit, events) = self.client.step(self.link.take_events(), 0).unwrap();
            self.link.transmit(transmit);
            self.events.extend(events);
        }
    }

    /// The frame reaches the mailboxes.
    fn record(&mut self, frame: &Frame) {
        for (lane, header) in self.headers.iter_mut() {
            header.record(Header {
                counter: Word::ZERO,
                claim: self.claim,
                bookmark: Word::new(frame.bookmarks[lane as usize]),
            });
        }
    }

    /// Every write is stored, and every read misses.
    fn answer(&mut self, frame: &Frame) {
        self.record(frame);
        let catch_up = frame.text_reads.len() as u32 - 1;
        let cells = (self.lanes).map(|lane, sizes| {
            vec![Word::ZERO; self.lanes.reads(lane, catch_up) * sizes.cell_words()]
        });
        self.tell(&SecretReply::Reply(cells.map(|_, cells| SecretLaneReply {
            leap: Word::ZERO,
            stored: Word::new(1 | 1 << OWNER_BIT),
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
        let sealed = self.link.frame().unwrap();
        let request = self.entry.open(&sealed).unwrap();
        self.think();
        let (catch_up, text) = (request[1].into(), &request[10..]);
        assert_eq!(request.len(), self.lanes.request_bytes(catch_up));
        let reads = self.lanes.reads(Lane::Text, catch_up);
        let [start, end] = [0, reads].map(|reads| 8 * self.lanes.text.request_words(reads));
        Frame {
            counter: u32::from_le_bytes(*request[2..].first_chunk().unwrap()),
            bookmarks: [0, end].map(|at| u64::from_le_bytes(*text[at..].first_chunk().unwrap())),
            has_real_write: text[8..24] != [0; 16],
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
        assert_eq!(rig.link.frame(), None);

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

/// For each frame, which of `earlier` it repeats. That is all that a host sees of keys.
fn repeated(earlier: &[Vec<Read>], later: &[Vec<Read>]) -> Vec<Option<usize>> {
    let find = |reads: &Vec<Read>| {
        let [text, file] = [0, 1].map(|lane| earlier.iter().position(|it| it[lane] == reads[lane]));
        assert_eq!(text, file);
        text
    };
    later.iter().map(find).collect()
}

/// These frames in turn, and then new ones up to `length`.
fn only(frames: std::ops::Range<usize>, length: usize) -> Vec<Option<usize>> {
    (frames.map(Some).chain(std::iter::repeat(None)).take(length)).collect()
}

#[test]
fn a_clean_stop_repeats_no_answered_key_and_skips_none() {
    // The seed makes the keys of the friend's slots the same in every rig.
    let real = Rig::new(100).answered_reads(4);
    let mut rig = Rig::new(100);
    assert_eq!(rig.answered_reads(2), real[..2]);
    assert_eq!(rig.restarted(true).answered_reads(2), real[2..]);
}

#[test]
fn a_crash_repeats_the_same_frames_whichever_reads_were_real_and_wherever_the_frames_got_to() {
    for announced in [0, 15, 21, 100] {
        for (unanswered, reached_the_mailbox) in [(0, 0), (3, 0), (3, 3)] {
            let mut rig = Rig::new(announced);
            let mut sent = rig.answered_reads(20);
            for index in 0..unanswered {
                let frame = rig.next_frame();
                if index < reached_the_mailbox {
                    rig.record(&frame);
                }
                sent.push(frame.reads());
            }
            let again = rig.restarted(false).answered_reads(30);
            assert_eq!(
                repeated(&sent, &again),
                only(12 + reached_the_mailbox..sent.len(), 30)
            );
        }
    }
}

#[test]
fn a_crash_skips_no_slot_though_the_next_run_crashes_too() {
    let real = Rig::new(40).answered_reads(40);
    for frames_between in [0, 1, 9, 20] {
        let mut rig = Rig::new(40);
        let mut answered = rig.answered_reads(10);
        rig.next_frame();
        let mut rig = rig.restarted(false);
        answered.extend(rig.answered_reads(frames_between));
        rig.next_frame();
        answered.extend(rig.restarted(false).answered_reads(80));
        assert!(real.iter().all(|reads| answered.contains(reads)));
    }
}

#[test]
fn a_host_that_offers_an_old_bookmark_or_none_learns_nothing_from_what_is_repeated() {
    for kept_at in [0, 30, 590] {
        let [idle, busy] = [0, 1000].map(|announced| {
            let mut rig = Rig::new(announced);
            let mut sent = rig.answered_reads(kept_at);
            let kept = rig.headers;
            sent.extend(rig.answered_reads(600 - kept_at));
            rig.headers = kept;
            repeated(&sent, &rig.restarted(false).answered_reads(30))
        });
        assert_eq!(idle, busy);
        assert!(idle.iter().any(Option::is_some));
    }
}

#[test]
fn a_read_that_misses_its_frame_goes_in_a_later_one_however_slow_the_disk() {
    let real = Rig::new(12).answered_reads(12);
    for frames_per_save in [1, 2, 5] {
        let mut rig = Rig::new(12);
        rig.is_engine_stalled = true;
        let mut sent = Vec::new();
        for _ in 0..40 {
            let (transmit, _) = rig.client.step(rig.link.take_events(), 0).unwrap();
            sent.extend(rig.answered_reads(frames_per_save));
            rig.link.transmit(transmit);
        }
        sent.retain(|reads| real.contains(reads));
        assert_eq!(sent, real);
    }
}

#[test]
fn a_crash_repeats_the_dummy_that_took_a_late_read_s_frame_and_then_makes_that_read() {
    let real = Rig::new(5).answered_reads(5);
    let mut rig = Rig::new(5);
    rig.is_engine_stalled = true;
    let mut sent = rig.answered_reads(1);
    let _never_handed_over = rig.client.step(rig.link.take_events(), 0).unwrap();
    sent.extend(rig.answered_reads(3));
    assert!(!sent.contains(&real[1]));

    rig.is_engine_stalled = false;
    let again = rig.restarted(false).answered_reads(20);
    assert_eq!(repeated(&sent, &again), only(0..4, 20));
    assert!(real.iter().all(|reads| again.contains(reads)));
}

#[test]
fn a_run_that_died_before_it_saved_its_claim_is_not_taken_for_another_copy() {
    let mut rig = Rig::offline(0);
    rig.is_engine_stalled = true;
    for _ in 0..3 {
        rig = rig.connected();
        rig.answered_frames(1);
        rig = rig.restarted(false);
    }
    let mut stranger = Rig::offline(0);
    stranger.headers = rig.headers;
    assert!(matches!(stranger.connect(), Err(ConnectionError::OldCopy)));
}

#[test]
fn a_frame_is_ready_even_when_the_engine_has_stalled() {
    let mut rig = Rig::new(100);
    let sizes = [0; WINDOW].map(|_| rig.link.frame().map(|frame| frame.len()));
    assert_eq!(sizes, [Some(4586); WINDOW]);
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
