//! Frames and digests, from one side's encoder to the other side's decoder.

use std::time::Duration;

use pingpong_oblivious::{Reveal, Word, reveal_into};
use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Claim, FromEntry, Lane, LaneReply, LaneRequest, LaneWelcome, Lanes,
    MAX_CATCH_UP_READS, MailboxId, MailboxKey, Mark, Notification, OWNER_BIT, Open, Parameters,
    PerLane, Place, Read, Refusal, Request, Welcome, Write, apply_digest,
};
use pingpong_replication::{
    Answer, Batch, FromClient, Header, HomeShards, PageRequest, RingPage, RingRun, SecretLaneReply,
    SecretReply, Stamp, StoreBatch, TransferRequest, TransferResponse, Uploads, Watermark, Work,
    Writer, merge_view, pack_view, take_digest,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

fn bytes(words: &[Word]) -> Vec<u8> {
    let mut out = Vec::new();
    reveal_into(words, Reveal::Test, &mut out);
    out
}

fn view(counter: u32, slots: &[u32]) -> Vec<Word> {
    let word = |number: u32| Word::new(number.into());
    // The generation above each slot must not show in a view.
    let marks: Vec<_> = slots
        .iter()
        .map(|&slot| word(slot) | word(0xdead) << 32)
        .collect();
    let mut out = Vec::new();
    let header = Header {
        counter: word(counter),
        claim: Word::new(6 << 33 | 1 << 32 | 7),
        bookmark: Word::new(8),
    };
    pack_view(header, &marks, &mut out);
    out
}

fn lanes() -> Lanes {
    Parameters::new("test").lanes()
}

fn mailbox() -> MailboxId {
    MailboxId::from_bytes([6; 16])
}

/// A request that is all dummies.
fn idle_request(lanes: &Lanes, catch_up: u32) -> Vec<u8> {
    let reads = [Read {
        key: [4; 16],
        owner: None,
    }; 64];
    let request = Request {
        counter: 9,
        lanes: lanes.map(|lane, _| LaneRequest {
            bookmark: 0,
            writes: &[(None, None)],
            reads: &reads[..lanes.reads(lane, catch_up)],
        }),
    };
    request.encode(lanes)
}

#[test]
fn a_real_request_and_a_dummy_have_one_size_and_the_documented_layout() {
    let place = Place {
        index: 3,
        generation: 2,
    };
    let token = MailboxKey([5; 32]).token(mailbox(), place);
    for (has_files, catch_up, length) in [(false, 0, 370), (true, 0, 4570), (true, 32, 5594)] {
        let lanes = lanes().for_account(has_files);
        // Each lane has bytes of its own, so that one cannot pass for the other.
        let parts = lanes.map(|lane, sizes| {
            let write = Write {
                key: [10 + lane as u8; 16],
                cell: vec![20 + lane as u8; sizes.cell_bytes as usize],
            };
            let read = Read {
                key: [30 + lane as u8; 16],
                owner: Some(mailbox()),
            };
            let slot = 40 + lane as u32;
            let writes = [(Some(write), Some(Notification { token, slot }))];
            (writes, vec![read; lanes.reads(lane, catch_up)])
        });
        let request = Request {
            counter: 9,
            lanes: parts.map(|lane, (writes, reads)| LaneRequest {
                bookmark: 50 + lane as u64,
                writes,
                reads,
            }),
        };
        let (real, dummy) = (request.encode(&lanes), idle_request(&lanes, catch_up));
        assert_eq!(
            [real.len(), dummy.len(), lanes.request_bytes(catch_up)],
            [length; 3]
        );

        let Ok(FromClient::Request(request)) = FromClient::decode(&lanes, &real) else {
            panic!("not a request");
        };
        assert_eq!(request.counter().reveal(Reveal::Test), 9);
        assert_eq!(request.catch_up(), catch_up);
        for (lane, sizes) in lanes.iter() {
            let (part, mark) = (request.lane(&lanes, lane), lane as u8);
            let cell = vec![20 + mark; sizes.cell_bytes as usize];
            assert_eq!(part.bookmark.reveal(Reveal::Test), 50 + lane as u64);
            assert_eq!(bytes(part.writes), [vec![10 + mark; 16], cell].concat());
            let place_and_mark = [3, 0, 0, 0, 0, 0, 0, 0, 40 + mark, 0, 0, 0, 2, 0, 0, 0];
            assert_eq!(
                bytes(part.notifications),
                [[6; 16], token.mac, place_and_mark].concat()
            );
            let read = [[30 + mark; 16], [6; 16]].concat();
            assert_eq!(bytes(part.reads), read.repeat(lanes.reads(lane, catch_up)));
        }
    }
}

#[test]
fn a_frame_with_too_many_reads_or_with_a_lane_that_is_not_there_is_refused() {
    let (both, texts) = (lanes(), lanes().for_account(false));
    let is_read = |lanes, frame: Vec<u8>| FromClient::decode(&lanes, &frame).is_ok();
    assert!(is_read(both, idle_request(&both, CATCH_UP_PER_REQUEST)));
    assert!(!is_read(
        both,
        idle_request(&both, CATCH_UP_PER_REQUEST + 1)
    ));
    assert!(!is_read(both, idle_request(&texts, 0)));
    assert!(!is_read(texts, idle_request(&both, 0)));

    let open = |lanes: Lanes| {
        let (key, marks) = (MailboxKey([5; 32]), vec![Mark::default(); 512]);
        let marks = lanes.map(|_, _| marks.clone());
        Open::new(key, marks).encode(None)
    };
    assert!(is_read(both, open(both)) && is_read(both, open(texts)));
    assert!(is_read(texts, open(texts)) && !is_read(texts, open(both)));
}

#[test]
fn a_reply_and_a_failure_have_one_size() {
    let zeros = [0; 33 * 256];
    for (has_files, catch_up, length) in [(false, 0, 329), (true, 0, 4497), (true, 32, 12_689)] {
        let lanes = lanes().for_account(has_files);
        let cell_bytes = |lane| lanes.reads(lane, catch_up) * lanes[lane].cell_bytes as usize;
        let cells = lanes.map(|lane, _| vec![Word::ZERO; cell_bytes(lane) / 8]);
        let reply = SecretReply::Reply(cells.map(|lane, cells| SecretLaneReply {
            leap: Word::new(lane as u64 * (77 << 32 | 63 << 16)),
            stored: Word::new((1 + lane as u64) | (lane as u64) << OWNER_BIT),
            announced: Word::new(5 + lane as u64),
            digest: vec![Word::new(u64::MAX); 8],
            cells,
        }));
        let bytes = lanes.reply_bytes(catch_up);
        let (reply, failed) = (reply.encode(), SecretReply::Failed { bytes }.encode());
        assert_eq!((reply.len(), failed.len()), (length, length));

        let expected = lanes.map(|lane, _| LaneReply {
            leap: (lane as u64 == 1).then_some((63, 77)),
            is_owner: lane == Lane::Files,
            stored: 1 + lane as u32,
            announced: 5 + lane as u32,
            digest: &[0xff; 64],
            cells: &zeros[..cell_bytes(lane)],
        });
        let decode = |frame| FromEntry::decode(&lanes, catch_up, frame);
        assert_eq!(decode(&reply), Ok(FromEntry::Reply(expected)));
        assert_eq!(decode(&failed), Ok(FromEntry::Failed));
        assert!(FromEntry::decode(&lanes, catch_up ^ 1, &reply).is_err());
    }
    for cause in Refusal::ALL {
        let frame = SecretReply::Refusal(cause).encode();
        assert_eq!(
            FromEntry::decode(&lanes(), 0, &frame),
            Ok(FromEntry::Refusal(cause))
        );
    }
}

#[test]
fn a_welcome_cannot_name_a_position_past_the_ring_or_more_reads_than_can_be_earned() {
    let view = view(77, &[3; 512]);
    let welcome = SecretReply::Welcome {
        has_directory: false,
        catch_up_reads: u32::MAX,
        lanes: lanes().map(|_, _| (300, &view[..])),
    };
    let lane = |position| LaneWelcome {
        position,
        counter: 77,
        claim: Claim {
            generation: 6,
            run: 7,
        },
        bookmark: 8,
        slots: vec![3; 512],
    };
    let expected = Welcome {
        has_directory: false,
        catch_up_reads: MAX_CATCH_UP_READS,
        lanes: PerLane {
            text: lane(300),
            files: Some(lane(300 - 256)),
        },
    };
    assert_eq!(
        FromEntry::decode(&lanes(), 0, &welcome.encode()),
        Ok(FromEntry::Welcome(expected))
    );
}

#[test]
fn a_batch_that_is_cut_short_or_padded_is_refused() {
    let parameters = Parameters {
        friends: 64,
        ..Parameters::new("test")
    };
    let lanes = parameters.lanes();
    let writer = Writer {
        mailbox: mailbox(),
        position: 7,
        catch_up: 8,
    };
    let work = Work::Store(lanes.map(|_, sizes| StoreBatch {
        uploads: Uploads {
            mailboxes: vec![mailbox()],
            words: vec![Word::new(1); sizes.upload_words()],
        },
        writers: vec![writer; 2],
        deposits: vec![Word::new(2); 2 * sizes.deposit_words()],
        reads: vec![Word::new(3); 6],
    }));
    let watermarks = vec![Watermark {
        entry: 4,
        number: 5,
        age: Duration::from_secs(6),
    }];
    let stamp = Stamp {
        epoch: 1,
        entry: 2,
        number: 3,
        watermarks,
    };
    let mut encoded = Batch { stamp, work }.encode();
    assert_eq!(Batch::decode(&lanes, &encoded).unwrap().encode(), encoded);
    assert!(Batch::decode(&lanes.for_account(false), &encoded).is_err());
    for length in 0..encoded.len() {
        assert!(Batch::decode(&lanes, &encoded[..length]).is_err());
    }
    encoded.push(0);
    assert!(Batch::decode(&lanes, &encoded).is_err());
}

#[test]
fn a_transfer_past_the_end_of_a_ring_or_in_a_lane_that_is_not_there_is_refused() {
    let response = |lane, first| {
        let (id, words) = (mailbox(), 2 * lanes()[lane].position_words());
        let page = RingPage {
            runs: vec![RingRun { id, first, len: 2 }],
            words: vec![Word::ZERO; words],
            next: None,
        };
        TransferResponse::Rings(lane, page).encode()
    };
    for (lane, first, is_read) in [
        (Lane::Text, 510, true),
        (Lane::Text, 511, false),
        (Lane::Text, u32::MAX, false),
        (Lane::Files, 254, true),
        (Lane::Files, 255, false),
    ] {
        assert_eq!(
            TransferResponse::decode(&lanes(), &response(lane, first)).is_ok(),
            is_read
        );
    }

    let request = TransferRequest::Mailboxes(PageRequest {
        lane: Lane::Files,
        from: mailbox(),
        home: 0,
        homes: HomeShards::default(),
    });
    let texts = lanes().for_account(false);
    assert!(TransferResponse::decode(&texts, &response(Lane::Files, 0)).is_err());
    assert!(TransferRequest::decode(&texts, &request.encode()).is_err());
    assert_eq!(
        TransferRequest::decode(&lanes(), &request.encode()),
        Ok(request)
    );
}

#[test]
fn a_count_that_the_message_cannot_hold_is_refused_without_allocating_for_it() {
    let lanes = lanes();
    // That one ends with a position, which may be anything.
    const RING_REQUEST_BYTES: usize = 30;
    // Zeros stand for empty lists, so that each count in turn is the huge one.
    for (kind, before, after) in (1..=4)
        .flat_map(|kind| (0..40).map(move |at| (kind, at)))
        .flat_map(|(kind, at)| (0..28).map(move |after| (kind, at, after)))
    {
        let huge = [vec![0; before], vec![kind], vec![0; after], vec![0xff; 4]].concat();
        assert!(Batch::decode(&lanes, &huge).is_err());
        assert!(Answer::decode(&lanes, &huge).is_err());
        assert!(
            TransferRequest::decode(&lanes, &huge).is_err() || huge.len() == RING_REQUEST_BYTES
        );
        assert!(TransferResponse::decode(&lanes, &huge).is_err());
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn digests_bring_a_client_to_the_mailboxs_slots_and_never_past_them(
        writes in 1..=8_u32,
        places in prop::collection::vec((prop_oneof![0..9_u32, u32::MAX - 9..], 0..40_u32), 64),
    ) {
        let sizes = Parameters { writes, friends: 64, ..Parameters::new("test") }.lanes().text;
        let mut slots: Vec<_> = places.iter().map(|place| place.0).collect();
        // A copy that is behind may show a slot below the cursor.
        let mailbox: Vec<_> = places.iter().map(|&(from, by)| from.saturating_add(by).saturating_sub(3)).collect();
        let mut cursor = view(0, &slots);
        let most = (1 << sizes.digest_bits()) - 1;
        for _ in 0..40 {
            let step = |(&slot, &goal): (&u32, &u32)| slot + goal.saturating_sub(slot).min(most);
            let expected: Vec<_> = slots.iter().zip(&mailbox).map(step).collect();
            let moved: Vec<_> = (0..64).filter(|&i| expected[i] != slots[i]).map(|i| (i as u16, expected[i])).collect();
            let digest = take_digest(&sizes, &mut cursor, &view(5, &mailbox));
            prop_assert_eq!(digest.len(), sizes.digest_words());
            prop_assert_eq!(apply_digest(&sizes, &mut slots, &bytes(&digest)), moved);
            prop_assert_eq!(&slots, &expected);
        }
    }

    #[test]
    fn a_merged_view_has_the_higher_counter_and_slots(one: [u32; 7], other: [u32; 7]) {
        let packed = |numbers: [u32; 7]| view(numbers[0], &numbers[1..]);
        let mut merged = packed(one);
        merge_view(&mut merged, &packed(other));
        let expected = std::array::from_fn(|i| one[i].max(other[i]));
        prop_assert_eq!(bytes(&merged), bytes(&packed(expected)));
    }
}
