//! Whole rounds for valgrind to watch: every word that an entry or a backend decrypts is marked
//! undefined, so memcheck reports any branch or address that depends on one.
//!
//! Memcheck follows where a value goes, whatever it is. So what has to be covered is every public
//! path, and each scenario checks by public figures that it took the ones that it is for.

#[path = "../../../enclave-core/oblivious/tests/models/threads.rs"]
mod threads;

use std::{env, hint::black_box, ops::Range, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use pingpong_oblivious::{Word, conceal, on_portable_path, vector_path};
use pingpong_ping::Mailboxes;
use pingpong_protocol::{
    FileLane, Lane, MailboxId, MailboxKey, Mark, NOTIFICATION_WORDS, Open, Parameters, PerLane,
    Routing,
};
use pingpong_replication::{
    Cursor, Form, FromClient, RingPage, RingRun, SignUpTokens, TransferResponse, Watcher,
};
use pingpong_roles::{BackendStats, Capacity};
use pingpong_simulator::{Blueprint, Heard, Intent, Note, Party, Served, Shape, World};

const SIGN_UP_TOKEN: &str = "0123456789abcdef";
const RETENTION_ROUNDS: u64 = 200;
/// The accounts that a backend of the second blueprint has room for.
const ROOM: u16 = 4;

fn main() -> Result<()> {
    if let Some(control) = env::args().nth(1) {
        return leak(&control);
    }
    let minute = Duration::from_secs(60);
    let slow = parameters().with_times(minute, minute * RETENTION_ROUNDS as u32);
    let memory = Capacity::memory_for(&slow, ROOM.into(), ROOM.into());
    let padded = Parameters {
        routing: Routing::Padded,
        ..parameters()
    };
    let blueprints = [
        Blueprint::new(parameters())?,
        Blueprint::new(slow)?.with_backend_memory(memory),
        Blueprint::new(padded)?,
    ];
    everything(&blueprints)?;
    on_portable_path(|| everything(&blueprints))
}

fn parameters() -> Parameters {
    Parameters {
        friends: 128,
        writes: 2,
        reads: 2,
        ring_cells: 64,
        files: Some(FileLane {
            cell_bytes: 1024,
            ring_cells: 64,
        }),
        ..Parameters::new("memcheck")
    }
}

fn everything([plain, slow, padded]: &[Blueprint; 3]) -> Result<()> {
    sign_up()?;
    many_mailboxes();
    copies_and_moves(plain)?;
    absences(slow)?;
    routing(padded)?;
    println!("ran the {} path", vector_path());
    Ok(())
}

fn sign_up() -> Result<()> {
    let tokens = SignUpTokens::parse(&format!("another-token-of-16 {SIGN_UP_TOKEN}"))?;
    for shown in [Some(SIGN_UP_TOKEN), Some("wrong"), None] {
        ensure!(tokens.admit(&opened(shown)?.0) == (shown == Some(SIGN_UP_TOKEN)));
    }
    Ok(())
}

/// PING at sizes that a few simulated clients do not reach, on two threads, and in parts.
fn many_mailboxes() {
    for (friends, count) in [(512, 300), (64, 40), (4096, 3)] {
        let parameters = Parameters {
            friends,
            ..parameters()
        };
        let (sizes, now) = (parameters.lanes().text, Duration::ZERO);
        let secrets = |words: usize| conceal(&vec![0x5a; words * 8]);
        let ids: Vec<_> = (0..count as u128)
            .map(|number| MailboxId::from_bytes(number.to_le_bytes()))
            .collect();
        let mut mailboxes = Mailboxes::new(sizes);
        mailboxes.use_threads(Arc::new(threads::Spawned(2)));
        for &id in &ids {
            mailboxes.open(id, &secrets(sizes.upload_words()), now);
        }
        for notifications in [1, count, 17 * count] {
            black_box(mailboxes.notify(&secrets(notifications * NOTIFICATION_WORDS), now));
        }
        let watcher = |&mailbox| Watcher {
            mailbox,
            session: 0,
        };
        let watchers: Vec<_> = ids.iter().map(watcher).collect();
        for form in [Form::Whole(Cursor::default()), Form::Change] {
            let (forms, _) = black_box(mailboxes.watch(0, &watchers, 1));
            assert_eq!(forms, vec![form; count]);
        }
    }
}

/// Real clients in both lanes, for more than a lap, through a catch-up and two moves. The entries'
/// batches are served one by one at first, and then together.
fn copies_and_moves(blueprint: &Blueprint) -> Result<()> {
    let mut world = cluster(blueprint, [2, 1, 2])?;
    for _ in 0..5 {
        world.add_client()?;
    }
    let without_files = world.add_client_without_files()?;
    world.run(2)?;
    for friend in [1, without_files] {
        world.befriend(0, friend)?;
        world.send(friend, 0, 2000)?;
        world.send(0, friend, 10)?;
        world.send_file(0, friend, 3000)?;
    }
    world.run(20)?;
    // Each entry has added a table to each lane in each round.
    let store = stats(&world, 0)?.store;
    ensure!(store.tables < 40, "nothing was merged: {store:?}");
    world.gather_batches();
    world.kill(Party::Backend(0));
    world.start(Party::Backend(0))?;
    world.run_until(30, |world| world.is_healthy())?;
    let caught_up = stats(&world, 0)?;
    ensure!(
        caught_up.catch_ups > 0 && caught_up.store.cells >= store.cells,
        "{caught_up:?}"
    );

    world.scale(2, 2);
    world.run_until(60, |world| world.is_scaled())?;
    ensure!(stats(&world, 2)?.store.cells > 0, "no ring moved");
    world.scale(1, 2);
    world.run_until(60, |world| world.is_scaled())?;
    ensure!(stats(&world, 0)?.transferred_bytes > caught_up.transferred_bytes);

    world.run(70u64.saturating_sub(world.round()))?;
    world.run_until(100, |world| world.is_idle())?;
    ensure!(world.audit()?.is_perfect());
    Ok(())
}

/// A full backend, catch-up reads, and rings that outlive their retention.
fn absences(blueprint: &Blueprint) -> Result<()> {
    let mut world = cluster(blueprint, [1, 1, 1])?;
    open(&mut world, 0..ROOM)?;
    ensure!(open(&mut world, ROOM..ROOM + 1).is_err(), "there was room");
    let notes = |from| [Note::text(from, 0, 1), Note::file(from, 0, 1)];
    round(&mut world, 0..ROOM, |from| Intent::write(notes(from)))?;
    (0..ROOM).for_each(|account| world.kill(Party::Raw(account)));

    world.run_servers(RETENTION_ROUNDS - 30)?;
    open(&mut world, 0..1)?;
    let catching_up = |_| Intent {
        catch_up: 32,
        ..Intent::read((0..ROOM).map(|from| notes(from)[0]))
    };
    ensure!(round(&mut world, 0..1, catching_up)?[0].found.len() == usize::from(ROOM));
    world.kill(Party::Raw(0));

    world.run_servers(100)?;
    open(&mut world, 0..1)?;
    for _ in 0..2 * 64 {
        round(&mut world, 0..1, |_| Intent::default())?;
    }
    let expired = round(&mut world, 0..1, |_| Intent::read(notes(1)))?;
    ensure!(expired[0].found.is_empty(), "no ring expired");
    Ok(())
}

/// With so many requests that both lanes are routed, and then with all of them aimed at one shard.
fn routing(blueprint: &Blueprint) -> Result<()> {
    const CROWD: Range<u16> = 0..64;
    let mut world = cluster(blueprint, [1, 12, 1])?;
    open(&mut world, CROWD)?;
    let notes = |from, to, slot| [Note::text(from, to, slot), Note::file(from, to, slot)];
    let overflows = |world: &World<'_>| world.entry_stats(0).map(|it| it.routing_overflows);
    round(&mut world, CROWD, |it| Intent::write(notes(it, it ^ 1, 1)))?;
    let found = round(&mut world, CROWD, |it| Intent::read(notes(it ^ 1, it, 1)))?;
    ensure!(found.iter().all(|served| served.found.len() == 2));
    ensure!(overflows(&world) == Some(0));
    // Only what is routed can overflow, and the file lane has the fewest requests.
    round(&mut world, CROWD, |_| Intent::read([Note::file(2, 3, 1)]))?;
    ensure!(overflows(&world) == Some(1), "nothing was routed");

    let aimed = |it| Intent {
        reads: notes(1, 0, 1).into(),
        hellos: vec![Note::text(0, 1, 1)],
        ..Intent::write(notes(it, 0, 2))
    };
    let found = round(&mut world, CROWD, aimed)?;
    ensure!(found.iter().all(|served| served.found.len() == 3));
    ensure!(overflows(&world) == Some(3), "nothing overflowed");
    Ok(())
}

fn cluster(blueprint: &Blueprint, [entries, shards, copies]: [usize; 3]) -> Result<World<'_>> {
    let shape = Shape {
        entries,
        shards,
        copies,
    };
    World::new(blueprint, shape, 1, 1)
}

fn open(world: &mut World<'_>, mut accounts: Range<u16>) -> Result<()> {
    (accounts.clone()).try_for_each(|account| world.open_session(account, true))?;
    world.run(1)?;
    ensure!(accounts.all(|account| matches!(world.take_heard(account)[..], [Heard::Welcome(_)])));
    Ok(())
}

fn round(
    world: &mut World<'_>,
    accounts: Range<u16>,
    intent: impl Fn(u16) -> Intent,
) -> Result<Vec<Served>> {
    (accounts.clone()).for_each(|account| world.request(account, intent(account)));
    world.run(1)?;
    accounts.map(|account| world.take_reply(account)).collect()
}

fn stats(world: &World<'_>, backend: usize) -> Result<BackendStats> {
    world.backend_stats(backend).context("a backend is down")
}

/// The sign-up token and the uploads of a session's first frame, as an entry sees them.
fn opened(sign_up_token: Option<&str>) -> Result<(Vec<Word>, PerLane<Vec<Word>>)> {
    let lanes = parameters().lanes();
    let open = Open::new(
        MailboxKey([1; 32]),
        lanes.map(|_, sizes| vec![Mark::default(); sizes.friends as usize]),
    );
    match FromClient::decode(&lanes, &open.encode(sign_up_token))? {
        FromClient::Open { sign_up, uploads } => Ok((sign_up, uploads)),
        FromClient::Request(_) => bail!("an upload decoded as a request"),
    }
}

/// A position of a file lane's ring, as the backend that takes it sees it.
fn transferred() -> Result<Vec<Word>> {
    let (lanes, id) = (parameters().lanes(), MailboxId::from_bytes([0; 16]));
    let page = RingPage {
        runs: vec![RingRun {
            id,
            first: 0,
            len: 1,
        }],
        words: vec![Word::ZERO; lanes[Lane::Files].position_words()],
        next: None,
    };
    match TransferResponse::decode(&lanes, &TransferResponse::Rings(Lane::Files, page).encode())? {
        TransferResponse::Rings(_, page) => Ok(page.words),
        _ => bail!("a ring decoded as something else"),
    }
}

/// Each of these must be reported.
fn leak(control: &str) -> Result<()> {
    let branch_on = |word: Word| {
        if word.leak_on_purpose() == 0 {
            println!("it is zero");
        }
    };
    match control {
        "branch" => branch_on(opened(None)?.0[0]),
        "address" => {
            let table = black_box([0u8; 256]);
            black_box(table[usize::from(opened(None)?.1[Lane::Files][0].leak_on_purpose() as u8)]);
        }
        "transfer" => branch_on(transferred()?[0]),
        _ => bail!("there is no control {control:?}"),
    }
    Ok(())
}
