//! Seeded schedules of faults. `PINGPONG_SEEDS=FIRST..END` plays others, or one alone.

use std::{env, ops::Range, thread};

use pingpong_protocol::{FileLane, Parameters, Routing};
use pingpong_simulator::{Blueprint, Outcome, Survival, run_abandoned, run_schedule};

/// A crowd makes padded routing slow, so it has one seed in so many.
const PADDED_EVERY: u64 = 61;

struct Blueprints {
    broadcast: Vec<Blueprint>,
    padded: Blueprint,
}

/// Small mailboxes and file cells keep it quick, and small rings come round and fill. With the last
/// of the broadcast ones, cells expire within a schedule.
fn blueprints() -> Blueprints {
    let plain = Parameters {
        friends: 64,
        retention_secs: 600,
        ring_cells: 64,
        files: Some(FileLane {
            cell_bytes: 1024,
            ring_cells: 64,
        }),
        ..Parameters::new("simulated")
    };
    let wide = Parameters {
        writes: 3,
        reads: 2,
        cell_bytes: 320,
        ring_cells: 128,
        ..plain.clone()
    };
    let texts_only = Parameters {
        files: None,
        ..plain.clone()
    };
    let brief = Parameters {
        retention_secs: 160,
        ..plain.clone()
    };
    let padded = Parameters {
        routing: Routing::Padded,
        writes: 8,
        reads: 8,
        ..plain.clone()
    };
    let blueprint = |parameters| Blueprint::new(parameters).unwrap();
    Blueprints {
        broadcast: [plain, wide, texts_only, brief].map(blueprint).into(),
        padded: blueprint(padded),
    }
}

type Story<T> = fn(&Blueprint, u64) -> anyhow::Result<T>;

fn play<T>(story: Story<T>, blueprints: &Blueprints, seed: u64) -> T {
    let blueprint = match seed % PADDED_EVERY {
        5 => &blueprints.padded,
        _ => &blueprints.broadcast[seed as usize % blueprints.broadcast.len()],
    };
    story(blueprint, seed).unwrap_or_else(|error| {
        panic!("{error:#}\nreplay with PINGPONG_SEEDS={seed}..{}", seed + 1)
    })
}

fn play_all<T: Send>(story: Story<T>, blueprints: &Blueprints, seeds: Range<u64>) -> Vec<T> {
    let seeds = &chosen_seeds().unwrap_or(seeds);
    let threads = thread::available_parallelism().unwrap().get();
    thread::scope(|scope| {
        let share = |first| {
            seeds
                .clone()
                .skip(first)
                .step_by(threads)
                .map(|seed| play(story, blueprints, seed))
        };
        let workers: Vec<_> = (0..threads)
            .map(|first| scope.spawn(move || share(first).collect::<Vec<_>>()))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    })
}

fn assert_rough(totals: &[(&str, u64)], least: u64) {
    for (name, count) in totals.iter().filter(|_| chosen_seeds().is_none()) {
        assert!(
            *count >= least,
            "the schedules are too gentle: only {count} {name}"
        );
    }
}

fn chosen_seeds() -> Option<Range<u64>> {
    let seeds = env::var("PINGPONG_SEEDS").ok()?;
    let (first, end) = seeds
        .split_once("..")
        .expect("PINGPONG_SEEDS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

#[test]
fn whatever_fails_each_message_arrives_once_and_in_order_and_then_traffic_goes_quiet() {
    let outcomes = play_all(run_schedule, &blueprints(), 0..1000);
    let total = |field: fn(&Outcome) -> u64| outcomes.iter().map(field).sum::<u64>();
    let totals = [
        ("messages", total(|outcome| outcome.messages)),
        ("files", total(|outcome| outcome.files)),
        ("faults", total(|outcome| outcome.faults)),
        ("client kills", total(|outcome| outcome.client_kills)),
        ("entry kills", total(|outcome| outcome.entry_kills)),
        ("backend kills", total(|outcome| outcome.backend_kills)),
        ("layout changes", total(|outcome| outcome.layout_changes)),
        ("splits", total(|outcome| outcome.splits)),
    ];
    let mut recoveries: Vec<_> = outcomes
        .iter()
        .map(|outcome| outcome.recovery_rounds)
        .collect();
    recoveries.sort();
    let (median, longest) = (
        recoveries[recoveries.len() / 2],
        recoveries[recoveries.len() - 1],
    );
    println!(
        "{} schedules: {totals:?}; recovery rounds: median {median}, longest {longest}",
        outcomes.len()
    );
    assert_rough(&totals, 1000);
    let promises = [("promises kept", total(|outcome| outcome.promises_kept))];
    println!("{promises:?}");
    assert_rough(&promises, 200);
}

#[test]
fn with_two_copies_a_message_outlives_its_sender_whatever_befalls_one_node_at_a_time() {
    let mut lasting = blueprints();
    lasting.broadcast.pop();
    let outcomes = play_all(run_abandoned, &lasting, 0..300);
    let total = |field: fn(&Survival) -> u64| outcomes.iter().map(field).sum::<u64>();
    let totals = [
        ("promised", total(|outcome| outcome.promised)),
        ("left queued", total(|outcome| outcome.left_queued)),
        ("laps", total(|outcome| outcome.laps)),
        ("layout changes", total(|outcome| outcome.layout_changes)),
        ("backend kills", total(|outcome| outcome.backend_kills)),
        ("entry kills", total(|outcome| outcome.entry_kills)),
        ("splits", total(|outcome| outcome.splits)),
        (
            "blows in mid-move",
            total(|outcome| outcome.blows_in_mid_move),
        ),
    ];
    println!("{} schedules: {totals:?}", outcomes.len());
    assert_rough(&totals, 200);
    let files = [("files", total(|outcome| outcome.files))];
    println!("{files:?}");
    assert_rough(&files, 50);
}

#[test]
fn a_seed_plays_out_the_same_every_time() {
    let blueprints = blueprints();
    for seed in 0..6 {
        let [first, second] = [(); 2].map(|()| play::<Outcome>(run_schedule, &blueprints, seed));
        assert_eq!(first, second);
    }
}
