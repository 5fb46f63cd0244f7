//! What the parts of PIR mode say to each other.

use std::time::Duration;

use pingpong_client_core::{PirScheduler, frames::FrameScheduler};
use pingpong_pir_core::{
    NOTE_BYTES, PirParameters, SEAT_KEY_BYTES, Session, Store, StoreLimits, Table,
    frames::{FromWorker, Open},
    link::{self, Edit, FromStore, ToStore, Write},
};
use pingpong_protocol::{MailboxKey, Mark, PerLane};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::refuse;
use crate::Target;

/// A table takes memory for every seat that is named, up to the parameters' limit. That is by design,
/// and more than a target may take.
const FEW_SEATS: u32 = 8;

/// Rows are broadcast. Lattice messages have no structure: any bytes of their length are valid.
fn parameters() -> PirParameters {
    let mut parameters = PirParameters::new("fuzz");
    parameters.common.friends = 64;
    parameters
}

fn row() -> Edit {
    Edit::Row {
        seat: 1,
        position: 2,
        bytes: vec![3; parameters().row_bytes()],
    }
}

fn table() -> Table {
    let mut table = Table::new(parameters());
    table.apply(&row()).unwrap();
    table
        .apply(&Edit::Key {
            seat: 1,
            key: [9; 32],
        })
        .unwrap();
    table
}

/// A client that has sent its first frame, and that frame.
fn client() -> (PirScheduler, Vec<u8>) {
    let marks = PerLane::text_only(vec![Mark::default(); 64]);
    let start = pingpong_protocol::Open::new(MailboxKey([1; 32]), marks).into();
    let mut client = PirScheduler::new(parameters(), start, &mut ChaCha20Rng::seed_from_u64(0));
    let open = client.open(parameters().common, None);
    (client, open)
}

/// The welcome, a request and its reply, with the client that waits for that.
fn exchange() -> (PirScheduler, [Vec<u8>; 3]) {
    let ((mut client, _), table) = (client(), &mut table());
    let (mut session, welcome) = Session::open(table, None);
    client.receive(&welcome).unwrap();
    let request = client.frame().unwrap();
    let (_, mut work) = session.admit(&request, Duration::ZERO).unwrap();
    table.apply(&row()).unwrap();
    session.look(&mut work, table);
    (client, [welcome, request, session.finish(work)])
}

pub(super) const FROM_CLIENT: Target = Target {
    name: "pir-client-frame",
    seeds: || vec![client().1, exchange().1[1].clone()],
    parse: |input| {
        let table = &mut table();
        let (mut session, _) = Session::open(table, None);
        let served = session
            .admit(input, Duration::ZERO)
            .map(|(write, mut work)| {
                assert_eq!(write.rows.len(), parameters().row_bytes());
                session.look(&mut work, table);
                FromWorker::decode(&parameters(), &session.finish(work))
                    .map(drop)
                    .unwrap();
            });
        Open::decode(input).is_ok() || served.map_or_else(refuse, |()| true)
    },
};

pub(super) const FROM_WORKER: Target = Target {
    name: "pir-worker-frame",
    seeds: || {
        let [welcome, _, reply] = exchange().1;
        vec![welcome, reply]
    },
    parse: |input| {
        let frame = FromWorker::decode(&parameters(), input);
        let (seats, is_refusal) = match &frame {
            Ok(FromWorker::Welcome(welcome)) => (welcome.update.seats, false),
            Ok(FromWorker::Reply(reply)) => (reply.update.seats, false),
            other => (0, other.is_ok()),
        };
        if seats <= FEW_SEATS {
            client().0.receive(input).ok();
            // Whatever it is told, a client that has a session goes on as before.
            let (mut client, [_, request, _]) = exchange();
            assert_eq!(client.receive(input).is_err(), is_refusal);
            assert_eq!(
                client.frame().map(|it| it.len()),
                Some(request.len() - SEAT_KEY_BYTES)
            );
        }
        frame.map_or_else(refuse, |frame| {
            assert_eq!(frame.encode(), input);
            true
        })
    },
};

pub(super) const LINK: Target = Target {
    name: "pir-link",
    seeds: || {
        let write = Write {
            position: 0,
            note: vec![0; NOTE_BYTES],
            seat_key: Some([9; 32]),
            rows: vec![0; parameters().row_bytes()],
        };
        let question = ToStore {
            session: 1,
            account: [1; 32],
            write: Some(write),
        };
        vec![
            link::encode(&question),
            link::encode(&vec![FromStore::Edit(row()), FromStore::Synced]),
        ]
    },
    parse: |input| {
        let mut edits = Vec::new();
        let to_store = link::decode::<ToStore>(input).map(|message| {
            let limits = StoreLimits {
                cell_bytes: 256,
                ring_cells: 64,
                max_accounts: 1,
                most_seats: 1,
                retention_secs: 60,
            };
            let mut store = Store::new(limits, Default::default());
            store.handle(
                0,
                ToStore {
                    write: None,
                    ..message
                },
                0,
            );
            store.handle(0, message, 0);
            edits = store.take_outcome().edits;
        });
        let table = &mut table();
        edits.iter().for_each(|edit| table.apply(edit).unwrap());
        let from_store = link::decode::<Vec<FromStore>>(input).map(|messages| {
            for message in messages {
                if let FromStore::Edit(edit) = message
                    && let Edit::Row {
                        seat: ..FEW_SEATS, ..
                    }
                    | Edit::Key {
                        seat: ..FEW_SEATS, ..
                    } = edit
                {
                    table.apply(&edit).ok();
                }
            }
        });
        to_store.or(from_store).map_or_else(refuse, |()| true)
    },
};

pub(super) const PARAMETERS: Target = Target {
    name: "pir-parameters",
    seeds: || vec![parameters().encode()],
    parse: |input| {
        PirParameters::decode(input).map_or_else(refuse, |parameters| {
            assert!(parameters.max_accounts() > 0 && parameters.bytes_per_day(1, 1) > 0);
            true
        })
    },
};
