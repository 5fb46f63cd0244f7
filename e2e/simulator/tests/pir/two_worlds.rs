//! A server, however it lies, sees the same whoever talks to whom.
//!
//! Ciphertexts differ from run to run, so the test has two halves. All that is public in the frames
//! must be equal between worlds. All the rest, in the frames and on the disk, must look random and
//! never come twice.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use pingpong_pir_core::{
    NOTE_BYTES, PirParameters,
    frames::{FromWorker, Request, Update},
};
use pingpong_simulator::{Disk, PirWorld, Seen};

use super::{BROADCAST, LATTICE, parameters};

/// One session lasts over a lap of the ring and a change of keys.
const ROUNDS: u64 = 120;
const VICTIM: usize = 1;

#[derive(Clone, Copy, Debug)]
enum Life {
    Strangers,
    /// Client 0 writes to the victim, and to client 2 while that one is away.
    Talking,
}

/// What the server does to the victim's replies.
#[derive(Clone, Copy, Debug)]
enum Attack {
    None,
    DropsSome,
    Replays,
    Truncates,
    /// Their tags, cells and answers.
    Garbles,
    /// Gives it another client's.
    Swaps,
    /// Leaves client 0's rows out, which singles out a reader of them.
    HidesASender,
    /// Fills the table with client 0's newest row.
    FloodsWithASender,
    /// Gives every client that returns an earlier welcome's note and ring, and says that it was long away.
    RewindsWelcomes,
}

const ATTACKS: [Attack; 9] = [
    Attack::None,
    Attack::DropsSome,
    Attack::Replays,
    Attack::Truncates,
    Attack::Garbles,
    Attack::Swaps,
    Attack::HidesASender,
    Attack::FloodsWithASender,
    Attack::RewindsWelcomes,
];

/// Round, client, length, and a request's number, seats, position and whether it has keys.
type Public = (u64, usize, Option<usize>, Option<(u32, u32, u32, bool)>);

struct View {
    public: Vec<Public>,
    /// On the disk: each account's seat, position and last sight, and which rows there are.
    accounts: Vec<(u32, u32, u64)>,
    rows: Vec<(u32, u32)>,
    /// The rows and the notes, as they were sent. The disk holds nothing else.
    sealed: Vec<Vec<u8>>,
    queries: Vec<Vec<u8>>,
    delivered: u64,
}

fn tamper(parameters: PirParameters, attack: Attack) -> impl FnMut(usize, Vec<u8>) -> Vec<Vec<u8>> {
    let (mut count, mut earlier) = (0, BTreeMap::<usize, Vec<u8>>::new());
    let mut old = BTreeMap::new();
    move |client, mut frame| {
        let is_senders = |row: usize| row < parameters.ring_cells();
        let encode =
            |row: usize, tag: &[u8], cell: &[u8]| [&(row as u32).to_le_bytes(), tag, cell].concat();
        let without_sender = |update: Update<'_>| {
            let others = update.iter().filter(|it| !is_senders(it.row));
            Vec::from_iter(others.flat_map(|it| encode(it.row, it.tag, it.cell)))
        };
        let mut reply = match FromWorker::decode(&parameters, &frame) {
            Ok(FromWorker::Reply(reply)) => reply,
            Ok(FromWorker::Welcome(mut welcome)) if matches!(attack, Attack::RewindsWelcomes) => {
                // The very first has neither.
                if welcome.note != [0; NOTE_BYTES] {
                    let (note, ring) = old
                        .entry(client)
                        .or_insert((welcome.note, welcome.ring.to_vec()));
                    (welcome.note, welcome.ring, welcome.away_secs) = (*note, ring, u32::MAX);
                }
                return vec![FromWorker::Welcome(welcome).encode()];
            }
            Ok(FromWorker::Welcome(mut welcome))
                if matches!((attack, client), (Attack::HidesASender, VICTIM)) =>
            {
                let changes = without_sender(welcome.update);
                welcome.update.changes = &changes;
                return vec![FromWorker::Welcome(welcome).encode()];
            }
            _ => return vec![frame],
        };
        let before = earlier.insert(client, frame.clone());
        // A request repeats the size of the table, so the victim is first told the same in every world.
        count += usize::from(client == VICTIM);
        if client != VICTIM || (count <= 2 && !matches!(attack, Attack::HidesASender)) {
            return vec![frame];
        }
        let changes: Vec<u8> = match attack {
            Attack::DropsSome if count % 5 < 3 => return Vec::new(),
            Attack::None | Attack::DropsSome | Attack::RewindsWelcomes => return vec![frame],
            Attack::Replays => return before.into_iter().chain([frame.clone(), frame]).collect(),
            Attack::Truncates => return vec![frame[..frame.len() - count % 2].into()],
            Attack::Garbles => {
                frame[20 + count % 50..]
                    .iter_mut()
                    .step_by(61)
                    .for_each(|byte| *byte ^= 1);
                return vec![frame];
            }
            Attack::Swaps => {
                let other = FromWorker::decode(&parameters, &earlier[&0]);
                let Ok(FromWorker::Reply(other)) = other else {
                    unreachable!()
                };
                (reply.update.changes, reply.answers) = (other.update.changes, other.answers);
                return vec![FromWorker::Reply(reply).encode()];
            }
            Attack::HidesASender => without_sender(reply.update),
            Attack::FloodsWithASender => {
                let rows = 0..reply.update.seats as usize * parameters.ring_cells();
                let sent = reply.update.iter().find(|it| is_senders(it.row));
                sent.iter()
                    .flat_map(|it| rows.clone().flat_map(|row| encode(row, it.tag, it.cell)))
                    .collect()
            }
        };
        reply.update.changes = &changes;
        vec![FromWorker::Reply(reply).encode()]
    }
}

fn live(parameters: &PirParameters, life: Life, attack: Attack) -> Result<View> {
    let world = &mut PirWorld::new(parameters.clone(), life as u64)?;
    world.take_seen();
    world.tamper(tamper(parameters.clone(), attack));
    (0..3).try_for_each(|_| world.add_client().map(drop))?;
    let talks = matches!(life, Life::Talking);
    if talks {
        world.befriend(0, VICTIM)?;
        world.befriend(0, 2)?;
    }
    for round in 0..ROUNDS {
        match round {
            12 => world.kill(2),
            13..30 if talks => world.send(0, 1 + round as usize % 2, 200)?,
            40 if talks => world.send_file(VICTIM, 0, 1000)?,
            10 | 110 => world.restart_server(world.disk().clone()),
            100 => world.kill(VICTIM),
            101 => world.start(VICTIM)?,
            _ => {}
        }
        world.run(1)?;
    }
    let seen = world.take_seen();
    let delivered = world.audit()?.delivered;
    Ok(view(parameters, &seen, world.disk(), delivered))
}

fn view(parameters: &PirParameters, seen: &[Seen], disk: &Disk, delivered: u64) -> View {
    let (mut public, mut sealed, mut queries) = (Vec::new(), Vec::new(), Vec::new());
    for Seen {
        round,
        client,
        frame,
    } in seen
    {
        let request = frame
            .as_ref()
            .and_then(|it| Request::decode(parameters, it).ok());
        let head =
            (request.as_ref()).map(|it| (it.number, it.seats, it.position, it.keys.is_some()));
        public.push((*round, *client, frame.as_ref().map(Vec::len), head));
        if let Some(request) = request {
            sealed.extend([request.rows.to_vec(), request.note.to_vec()]);
            queries.extend([
                request.queries.to_vec(),
                request.keys.map_or(Vec::new(), |it| it.to_vec()),
            ]);
        }
    }
    let notes = disk.accounts.values().map(|it| &it.note);
    assert!(
        disk.rows
            .values()
            .chain(notes)
            .all(|it| sealed.contains(it))
    );
    let mut accounts = Vec::from_iter(
        disk.accounts
            .values()
            .map(|it| (it.seat, it.position, it.seen_secs)),
    );
    accounts.sort_unstable();
    View {
        public,
        accounts,
        rows: disk.rows.keys().copied().collect(),
        sealed,
        queries,
        delivered,
    }
}

/// Whether no eight bytes come twice, and no bit of the items is biased.
fn looks_random<'a>(items: impl Iterator<Item = &'a Vec<u8>> + Clone) -> bool {
    let mut known = HashSet::new();
    is_unbiased(items.clone())
        && items
            .flat_map(|it| it.windows(8))
            .all(|it| known.insert(it))
}

/// Whether each bit is set in half of the items, within eight standard deviations. All have one length.
fn is_unbiased<'a>(items: impl Iterator<Item = &'a Vec<u8>>) -> bool {
    let (mut count, mut ones) = (0.0f64, Vec::new());
    for item in items {
        count += 1.0;
        ones.resize(item.len(), [0u32; 8]);
        for (ones, byte) in ones.iter_mut().zip(item) {
            (0..8).for_each(|bit| ones[bit] += u32::from(byte >> bit & 1));
        }
    }
    (ones.as_flattened().iter())
        .all(|&ones| (f64::from(ones) - count / 2.0).abs() < 4.0 * count.sqrt())
}

fn check(way: Option<u32>) -> Result<()> {
    let parameters = &parameters(way);
    let idle = live(parameters, Life::Strangers, Attack::None)?;
    for attack in ATTACKS {
        let talking = live(parameters, Life::Talking, attack)?;
        assert_eq!(talking.public, idle.public, "{attack:?}");
        assert_eq!(
            (&talking.accounts, &talking.rows),
            (&idle.accounts, &idle.rows),
            "{attack:?}"
        );
        let [rows, notes] = [0, 1].map(|first| talking.sealed.iter().skip(first).step_by(2));
        assert!(looks_random(rows) && looks_random(notes), "{attack:?}");
        let queries = talking
            .queries
            .iter()
            .step_by(2)
            .filter(|it| !it.is_empty());
        let mut known = HashSet::new();
        let mut pieces = talking.queries.iter().flat_map(|it| it.chunks_exact(64));
        assert!(
            is_unbiased(queries) && pieces.all(|it| known.insert(it)),
            "{attack:?}"
        );
        match attack {
            Attack::None | Attack::Replays => assert_eq!(talking.delivered, 8, "{attack:?}"),
            Attack::HidesASender => assert_eq!(talking.delivered, 0),
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn with_rows_broadcast_no_lie_and_no_conversation_changes_what_the_server_sees() -> Result<()> {
    check(BROADCAST)
}

#[test]
fn with_lattice_queries_no_lie_and_no_conversation_changes_what_the_server_sees() -> Result<()> {
    check(LATTICE)
}

#[test]
fn the_check_notices_a_cell_that_is_uploaded_twice_and_a_field_in_the_clear() -> Result<()> {
    let view = live(&parameters(BROADCAST), Life::Strangers, Attack::None)?;
    let rows = Vec::from_iter(view.sealed.into_iter().step_by(2));
    assert!(looks_random(rows.iter()));

    let mut repeated = rows.clone();
    repeated[9][100..108].copy_from_slice(&rows[70][100..108]);
    let mut marked = rows.clone();
    marked.iter_mut().for_each(|row| row[19] &= !1);
    assert!(!looks_random(repeated.iter()) && !looks_random(marked.iter()));
    Ok(())
}
