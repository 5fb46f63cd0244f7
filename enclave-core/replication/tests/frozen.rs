//! Protocol version 2, byte for byte. Nodes and clients of different releases talk only while this
//! passes, so `frozen/v2.txt` is never edited: a change needs a new version beside it.

use std::{collections::BTreeMap, time::Duration};

use pingpong_oblivious::Word;
use pingpong_protocol::{
    FileLane, FromEntry, Lane, LaneRequest, Lanes, MailboxId, MailboxKey, Mark, Notification, Open,
    ParameterError, Parameters, Place, Read, Refusal, Request, Routing, Write,
};
use pingpong_replication::{
    Answer, Batch, Cursor, Form, FromClient, HomeShards, Layout, LayoutError, MailboxLabel,
    MailboxPage, NotifyBatch, Outcome, PageRequest, ReplicaStatus, RingPage, RingRun,
    SecretLaneReply, SecretReply, Shard, SourceStatus, Stage, Stamp, StoreAnswer, StoreBatch,
    TransferRequest, TransferResponse, Uploads, WatchAnswer, Watcher, Watermark, Work, Writer,
};

const CURSOR: Cursor = Cursor {
    position: 17,
    catch_up_reads: 18,
};

fn parameters() -> Parameters {
    Parameters {
        cluster: "frozen".into(),
        round_ms: 1000,
        retention_secs: 86_400,
        cell_bytes: 256,
        friends: 64,
        writes: 1,
        reads: 2,
        ring_cells: 512,
        files: Some(FileLane {
            cell_bytes: 1024,
            ring_cells: 128,
        }),
        routing: Routing::Padded,
    }
}

/// Those of a session with the file lane, and of one without.
fn sessions() -> [Lanes; 2] {
    [true, false].map(|has_files| parameters().lanes().for_account(has_files))
}

fn words(count: usize) -> Vec<Word> {
    (1..).take(count).map(Word::new).collect()
}

fn mailbox() -> MailboxId {
    MailboxId::of_account(&[1; 32])
}

fn watermarks() -> Vec<Watermark> {
    vec![Watermark {
        entry: 2,
        number: 3,
        age: Duration::from_millis(4),
    }]
}

fn replica() -> ReplicaStatus {
    ReplicaStatus {
        epoch: 5,
        is_current: true,
        has_mailboxes: true,
        has_rings: false,
        watermarks: watermarks(),
    }
}

/// Holds messages against the frozen ones of their `kind`, which must also still be readable.
fn check<const N: usize>(kind: &str, messages: [Vec<u8>; N], is_readable: impl Fn(&[u8]) -> bool) {
    let lines = include_str!("frozen/v2.txt")
        .lines()
        .filter_map(|line| line.split_once(' '));
    let frozen: Vec<_> = lines
        .filter(|(name, _)| *name == kind)
        .map(|(_, bytes)| bytes)
        .collect();
    assert_eq!(messages.each_ref().map(hex::encode), *frozen, "{kind}");
    assert!(
        messages.iter().all(|message| is_readable(message)),
        "{kind}"
    );
}

#[test]
fn a_clients_frames_are_as_they_were() {
    let key = MailboxKey([6; 32]);
    let place = Place {
        index: 7,
        generation: 8,
    };
    let token = key.token(mailbox(), place);
    let mark = Mark {
        generation: 9,
        slot: 10,
    };
    let reads = [Some(mailbox()), None, None].map(|owner| Read {
        key: [15; 16],
        owner,
    });
    for (lanes, kind) in sessions().iter().zip(["client", "client-without-files"]) {
        let open = Open::new(key.clone(), lanes.map(|_, _| vec![mark; 64]));
        let writes = lanes.map(|_, sizes| {
            let (key, cell) = ([11; 16], vec![12; sizes.cell_bytes as usize]);
            [(
                Some(Write { key, cell }),
                Some(Notification { token, slot: 14 }),
            )]
        });
        let request = Request {
            counter: 13,
            lanes: writes.map(|lane, writes| LaneRequest {
                bookmark: 0x0b0c,
                writes,
                reads: &reads[..lanes.reads(lane, 1)],
            }),
        };
        check(
            kind,
            [open.encode(Some("a sign-up token")), request.encode(lanes)],
            |bytes| FromClient::decode(lanes, bytes).is_ok(),
        );
    }
}

#[test]
fn an_entrys_frames_are_as_they_were() {
    let view = words(parameters().lanes().text.view_words());
    let view: Vec<_> = view.into_iter().map(|word| word | word << 33).collect();
    for (lanes, kind) in sessions().iter().zip(["entry", "entry-without-files"]) {
        let welcome = SecretReply::Welcome {
            has_directory: false,
            catch_up_reads: 19,
            lanes: lanes.map(|lane, _| (20 + lane as u32, &view[..])),
        };
        let cells = lanes.map(|lane, sizes| words(lanes.reads(lane, 1) * sizes.cell_words()));
        let reply = SecretReply::Reply(cells.map(|_, cells| SecretLaneReply {
            leap: Word::new(77 << 32 | 5 << 16),
            stored: Word::new(1),
            announced: Word::new(2),
            digest: words(1),
            cells,
        }));
        let bytes = lanes.reply_bytes(1);
        let frames = [welcome, reply, SecretReply::Failed { bytes }];
        check(kind, frames.map(|frame| frame.encode()), |bytes| {
            FromEntry::decode(lanes, 1, bytes).is_ok()
        });
    }
    check(
        "refusal",
        Refusal::ALL.map(|cause| SecretReply::Refusal(cause).encode()),
        |bytes| FromEntry::decode(&parameters().lanes(), 0, bytes).is_ok(),
    );
}

#[test]
fn batches_and_answers_are_as_they_were() {
    let lanes = parameters().lanes();
    let batches = [
        Work::Store(lanes.map(|_, sizes| StoreBatch {
            uploads: Uploads {
                mailboxes: vec![mailbox()],
                words: words(sizes.upload_words()),
            },
            writers: vec![Writer {
                mailbox: mailbox(),
                position: 10,
                catch_up: 11,
            }],
            deposits: words(sizes.deposit_words()),
            reads: words(4),
        })),
        Work::Notify(lanes.map(|_, _| NotifyBatch {
            watchers: vec![Watcher {
                mailbox: mailbox(),
                session: 9,
            }],
            notifications: words(6),
        })),
    ];
    let stamp = Stamp {
        epoch: 6,
        entry: 7,
        number: 8,
        watermarks: watermarks(),
    };
    let encode = |work| {
        let stamp = stamp.clone();
        Batch { stamp, work }.encode()
    };
    check("batch", batches.map(encode), |bytes| {
        Batch::decode(&lanes, bytes).is_ok_and(|batch| batch.encode() == bytes)
    });

    let outcomes = [
        Outcome::Store(lanes.map(|_, sizes| StoreAnswer {
            stored: words(1),
            cells: words(sizes.cell_words()),
        })),
        Outcome::Watch(lanes.map(|_, sizes| WatchAnswer {
            announced: words(1),
            forms: vec![Form::Whole(CURSOR), Form::Absent, Form::Change],
            words: words(sizes.view_words() + sizes.digest_words()),
        })),
        Outcome::Outdated,
    ];
    let encode = |outcome| {
        let replica = replica();
        Answer { replica, outcome }.encode(&lanes)
    };
    check("answer", outcomes.map(encode), |bytes| {
        Answer::decode(&lanes, bytes).is_ok_and(|answer| answer.encode(&lanes) == bytes)
    });
}

#[test]
fn transfers_are_as_they_were() {
    let lanes = parameters().lanes();
    let request = |lane| PageRequest {
        lane,
        from: mailbox(),
        home: 1,
        homes: HomeShards(vec![0, 1]),
    };
    let requests = [
        TransferRequest::Status(watermarks()),
        TransferRequest::Mailboxes(request(Lane::Text)),
        TransferRequest::Rings(request(Lane::Files), 10),
    ];
    check(
        "transfer-request",
        requests.map(|request| request.encode()),
        |bytes| {
            TransferRequest::decode(&lanes, bytes).is_ok_and(|request| request.encode() == bytes)
        },
    );

    let mailboxes = MailboxPage {
        mailboxes: vec![MailboxLabel {
            id: mailbox(),
            absence: Duration::from_millis(9),
            cursor: CURSOR,
        }],
        words: words(lanes.text.upload_words()),
        next: Some(mailbox()),
    };
    let rings = RingPage {
        runs: vec![RingRun {
            id: mailbox(),
            first: 10,
            len: 2,
        }],
        words: words(2 * lanes.text.position_words()),
        next: Some((mailbox(), 12)),
    };
    let responses = [
        TransferResponse::Status(SourceStatus {
            replica: replica(),
            applied: BTreeMap::from([(6, 7)]),
            entries: vec![8],
        }),
        TransferResponse::Mailboxes(Lane::Text, mailboxes, watermarks()),
        TransferResponse::Mailboxes(Lane::Files, MailboxPage::default(), Vec::new()),
        TransferResponse::Rings(Lane::Text, rings),
        TransferResponse::Rings(Lane::Files, RingPage::default()),
    ];
    check(
        "transfer-response",
        responses.map(|response| response.encode()),
        |bytes| {
            TransferResponse::decode(&lanes, bytes).is_ok_and(|response| response.encode() == bytes)
        },
    );
}

#[test]
fn parameters_and_placement_are_as_they_were() {
    let plain = Parameters {
        files: None,
        routing: Routing::Broadcast,
        ..parameters()
    };
    check(
        "parameters",
        [parameters().encode(), plain.encode()],
        |bytes| Parameters::decode(bytes).is_ok_and(|read| read.encode() == bytes),
    );

    let layout = Layout::from_json(include_bytes!("frozen/layout-v1.json")).unwrap();
    let place = |homes: HomeShards| {
        (0..32)
            .map(|key| homes.of(MailboxId::of_account(&[key; 32])) as u8)
            .collect()
    };
    check(
        "homes",
        [layout.homes(), layout.former_homes()].map(place),
        |_| true,
    );
}

#[test]
fn the_parameters_of_version_1_are_refused_with_the_advice_to_upgrade() {
    let old =
        "01e803000080f403000001000040000000010000000100000000020000780000000100000066726f7a656e";
    let error = Parameters::decode(&hex::decode(old).unwrap()).unwrap_err();
    assert_eq!(error, ParameterError::Format(1));
    assert!(error.to_string().contains("upgrade"), "{error}");
}

#[test]
fn a_stored_layout_of_one_partition_is_read_and_one_of_two_is_refused() {
    let shard = |id, copies: &[&str], stage| Shard {
        id,
        copies: copies.iter().map(|&copy| copy.into()).collect(),
        stage,
    };
    let shards = vec![
        shard(0, &["backend-0-0:7000", "backend-0-1:7000"], Stage::Serving),
        shard(1, &["backend-1-0:7000"], Stage::Draining),
        shard(2, &["backend-2-0:7000"], Stage::Filling),
        shard(3, &["backend-3-0:7000"], Stage::Joining),
        shard(4, &["[::1]:7000"], Stage::Serving),
    ];
    assert_eq!(
        Layout::from_json(include_bytes!("frozen/layout-v1.json")).unwrap(),
        Layout::new(7, shards).unwrap()
    );

    let two = br#"{"version":1,"epoch":8,"partitions":2,"shards":[
        {"id":0,"copies":["a:1"]},{"id":0,"partition":1,"copies":["a:2"]}]}"#;
    assert!(matches!(
        Layout::from_json(two),
        Err(LayoutError::Repeated(_))
    ));
}
