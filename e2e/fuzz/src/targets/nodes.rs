//! What nodes say to each other: first each message alone, then sequences of them to real nodes.

use std::sync::LazyLock;

use pingpong_channel::Channel;
use pingpong_protocol::{Lanes, Malformed};
use pingpong_replication::{Answer, Batch, Layout, Shard, TransferRequest, TransferResponse};
use pingpong_roles::{Action, Backend, ConnectionId, Entry, Peer};
use pingpong_simulator::Blueprint;
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{all_lanes, frames, parameters, records, refuse};
use crate::Target;

const MEMORY: u64 = 1 << 20;
const CLIENT: ConnectionId = ConnectionId(1);
const ROUNDS: ConnectionId = ConnectionId(2);
const TRANSFER: ConnectionId = ConnectionId(3);

const TICK: u8 = 0;
const FIRST: u8 = 1;
const SECOND: u8 = 2;

static BLUEPRINT: LazyLock<Blueprint> = LazyLock::new(|| Blueprint::new(parameters()).unwrap());
static RECORDING: LazyLock<Recording> = LazyLock::new(Recording::make);

/// The plaintext of a few real rounds, and of a copy that then catches up.
#[derive(Default)]
struct Recording {
    batches: Vec<Vec<u8>>,
    answers: Vec<Vec<u8>>,
    requests: Vec<Vec<u8>>,
    responses: Vec<Vec<u8>>,
}

/// Whatever decodes has an encoding, no longer than the input, that reads back as itself.
fn round_trip(input: &[u8], recode: fn(&Lanes, &[u8]) -> Result<Vec<u8>, Malformed>) -> bool {
    let is_accepted = |lanes| {
        recode(&lanes, input).map_or_else(refuse, |encoded| {
            assert!(encoded.len() <= input.len());
            assert_eq!(recode(&lanes, &encoded), Ok(encoded));
            true
        })
    };
    all_lanes().map(is_accepted) != [false; 2]
}

/// A session's first frame, and a request.
fn client_frames() -> [Vec<u8>; 2] {
    let lanes = parameters().lanes();
    [frames::open(&lanes), frames::request(&lanes, 0)]
}

pub(super) const BATCH: Target = Target {
    name: "batch",
    seeds: || RECORDING.batches.clone(),
    parse: |input| {
        round_trip(input, |lanes, bytes| {
            Ok(Batch::decode(lanes, bytes)?.encode())
        })
    },
};

pub(super) const ANSWER: Target = Target {
    name: "answer",
    seeds: || RECORDING.answers.clone(),
    parse: |input| {
        round_trip(input, |lanes, bytes| {
            Ok(Answer::decode(lanes, bytes)?.encode(lanes))
        })
    },
};

pub(super) const TRANSFER_REQUEST: Target = Target {
    name: "transfer-request",
    seeds: || RECORDING.requests.clone(),
    parse: |input| {
        round_trip(input, |lanes, bytes| {
            Ok(TransferRequest::decode(lanes, bytes)?.encode())
        })
    },
};

pub(super) const TRANSFER_RESPONSE: Target = Target {
    name: "transfer-response",
    seeds: || RECORDING.responses.clone(),
    parse: |input| {
        round_trip(input, |lanes, bytes| {
            Ok(TransferResponse::decode(lanes, bytes)?.encode())
        })
    },
};

/// A client's frames and a backend's answers, to an entry. Accepted if it hangs up on neither.
pub(super) const ENTRY: Target = Target {
    name: "entry",
    seeds: || {
        let (frames, answers) = (client_frames(), &RECORDING.answers);
        let round = |frame: usize| {
            let answer = |phase: usize| (SECOND, &answers[2 * frame + phase][..]);
            [
                (FIRST, &frames[frame][..]),
                (TICK, &[]),
                answer(0),
                answer(1),
            ]
        };
        vec![records::join([round(0), round(1)].as_flattened())]
    },
    parse: |input| {
        let (mut entry, mut client, mut backend) = entry();
        for (action, plain) in records::split(input) {
            match action % 3 {
                TICK => entry.tick(),
                FIRST => entry.receive(CLIENT, &client.seal(plain)),
                _ => entry.receive(ROUNDS, &backend.seal(plain)),
            }
        }
        only_sends(&entry.take_actions())
    },
};

/// An entry's batches and another backend's transfer requests, to a backend.
pub(super) const TRANSFER_SOURCE: Target = Target {
    name: "transfer-source",
    seeds: || {
        let batches = RECORDING.batches.iter().map(|batch| (FIRST, &batch[..]));
        let requests = RECORDING
            .requests
            .iter()
            .map(|request| (SECOND, &request[..]));
        vec![records::join(&batches.chain(requests).collect::<Vec<_>>())]
    },
    parse: |input| {
        let (mut backend, mut entry, mut target) = source();
        let mut is_accepted = true;
        for (action, plain) in records::split(input) {
            match action % 3 {
                TICK => tick(&mut backend),
                FIRST => backend.receive(ROUNDS, &entry.seal(plain)),
                _ => backend.receive(TRANSFER, &target.seal(plain)),
            }
            is_accepted &= only_sends(&backend.take_actions());
        }
        assert_fits(&backend);
        is_accepted
    },
};

/// Another backend's transfer responses, to a copy that is catching up. Accepted if it does.
pub(super) const TRANSFER_TARGET: Target = Target {
    name: "transfer-target",
    seeds: || {
        let responses = RECORDING.responses.iter();
        let steps = responses.flat_map(|response| [(TICK, &[][..]), (FIRST, response)]);
        vec![records::join(&steps.collect::<Vec<_>>())]
    },
    parse: |input| {
        let (mut backend, mut source) = target();
        for (action, plain) in records::split(input) {
            match action % 2 {
                TICK => tick(&mut backend),
                _ => backend.receive(TRANSFER, &source.seal(plain)),
            }
        }
        // What has come must also bear being read and merged.
        let (mut entry, far) = BLUEPRINT.link_channel().unwrap();
        backend.link_up(ROUNDS, Peer::Entry, far);
        for batch in &RECORDING.batches {
            backend.receive(ROUNDS, &entry.seal(batch));
            backend.take_actions();
            tick(&mut backend);
        }
        assert_fits(&backend);
        let stats = backend.stats();
        stats.catch_ups > 0 && stats.transferred_bytes > 0
    },
};

impl Recording {
    fn make() -> Self {
        let mut this = Self::default();
        let (mut entry, mut client, mut to_entry) = entry();
        let (mut source, mut from_entry, mut from_target) = source();
        let frames = client_frames();
        for frame in [&frames[0], &frames[1], &frames[1]] {
            entry.receive(CLIENT, &client.seal(frame));
            entry.tick();
            while let Some(batch) = sent(entry.take_actions(), ROUNDS, &mut to_entry) {
                source.receive(ROUNDS, &from_entry.seal(&batch));
                let answer = sent(source.take_actions(), ROUNDS, &mut from_entry).unwrap();
                entry.receive(ROUNDS, &to_entry.seal(&answer));
                this.batches.push(batch);
                this.answers.push(answer);
            }
        }

        source.closed(ROUNDS);
        let (mut target, mut to_target) = target();
        while target.stats().catch_ups == 0 {
            target.tick();
            let request = sent(target.take_actions(), TRANSFER, &mut to_target).unwrap();
            source.receive(TRANSFER, &from_target.seal(&request));
            let response = sent(source.take_actions(), TRANSFER, &mut from_target).unwrap();
            target.receive(TRANSFER, &to_target.seal(&response));
            this.requests.push(request);
            this.responses.push(response);
            assert!(this.requests.len() < 12, "the copy does not catch up");
        }
        this
    }
}

/// With the far ends of a client's and a backend's channel.
fn entry() -> (Entry, Channel, Channel) {
    let mut entry = Entry::new(parameters(), 1, ChaCha20Rng::seed_from_u64(1));
    entry.set_layout(layout());
    let (client, near) = BLUEPRINT.client_channel(&[1; 32]).unwrap();
    entry.client_up(CLIENT, near);
    let (near, backend) = BLUEPRINT.link_channel().unwrap();
    entry.link_up(ROUNDS, "source:1".into(), near);
    (entry, client, backend)
}

/// With the far ends of an entry's and a target's channel.
fn source() -> (Backend, Channel, Channel) {
    let mut backend = backend("source:1", 2);
    backend.start_alone();
    let (entry, near) = BLUEPRINT.link_channel().unwrap();
    backend.link_up(ROUNDS, Peer::Entry, near);
    let (target, near) = BLUEPRINT.transfer_channel().unwrap();
    backend.link_up(TRANSFER, Peer::Target, near);
    (backend, entry, target)
}

/// With the far end of a source's channel.
fn target() -> (Backend, Channel) {
    let mut backend = backend("target:1", 3);
    let (near, source) = BLUEPRINT.transfer_channel().unwrap();
    backend.link_up(TRANSFER, Peer::Source("source:1".into()), near);
    (backend, source)
}

fn backend(address: &str, seed: u64) -> Backend {
    let rng = ChaCha20Rng::seed_from_u64(seed);
    let mut backend = Backend::new(parameters(), address.into(), MEMORY, rng);
    backend.set_layout(layout());
    backend
}

fn layout() -> Layout {
    let shard = Shard {
        copies: vec!["source:1".into(), "target:1".into()],
        ..Shard::default()
    };
    Layout::new(1, vec![shard]).unwrap()
}

fn tick(backend: &mut Backend) {
    backend.tick();
    while let Some(merge) = backend.start_merge() {
        backend.finish_merge(merge.run());
    }
}

fn assert_fits(backend: &Backend) {
    let stats = backend.stats();
    assert!(stats.store.bytes + stats.store.spare_bytes <= MEMORY);
    assert!(stats.mailboxes <= stats.mailbox_limit);
}

fn only_sends(actions: &[Action]) -> bool {
    (actions.iter()).all(|action| matches!(action, Action::Send(..)))
}

/// The plaintext of what was sent on `link`, whose far end is `channel`.
fn sent(actions: Vec<Action>, link: ConnectionId, channel: &mut Channel) -> Option<Vec<u8>> {
    actions.into_iter().find_map(|action| match action {
        Action::Send(to, sealed) if to == link => Some(channel.open(&sealed).unwrap()),
        _ => None,
    })
}
