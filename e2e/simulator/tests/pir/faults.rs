//! Crashes, a server that loses or forgets things, and copies of a home.

use std::time::Duration;

use anyhow::Result;
use pingpong_client_core::{MessageState::Sent, frames::SessionError};
use pingpong_client_store::Database;
use pingpong_pir_core::frames::{FromWorker, Reply};
use pingpong_simulator::{Device, Disk, PirWorld};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};
use rusqlite::Connection;

use super::{BROADCAST, LATTICE, deliver_all, friends, parameters, run_until, states};

#[test]
fn everything_arrives_once_and_in_order_whatever_crashes_and_whatever_the_server_does() -> Result<()>
{
    for seed in 0..24 {
        let mut parameters = parameters(if seed < 2 { LATTICE } else { BROADCAST });
        parameters.common.writes = [1, 1, 3][seed as usize % 3];
        let (world, rng) = (
            &mut friends(parameters, 2, seed)?,
            &mut ChaCha20Rng::seed_from_u64(seed),
        );
        let (mut whims, mut backup) = (ChaCha20Rng::seed_from_u64(!seed), world.disk().clone());
        world.tamper(move |_, mut frame| match whims.random_range(0..30) {
            0 => Vec::new(),
            1 => vec![frame.clone(), frame],
            2 => {
                let at = whims.random_range(frame.len() / 2..frame.len());
                frame[at..].iter_mut().for_each(|byte| *byte ^= 0x55);
                vec![frame]
            }
            _ => vec![frame],
        });
        for _ in 0..120 {
            let (client, friend) = (rng.random_range(0..3), rng.random_range(1..3));
            match rng.random_range(0..40) {
                0..4 => world.send(0, friend, rng.random_range(30..500))?,
                4..8 => world.send(friend, 0, rng.random_range(30..500))?,
                8 => world.send_file(friend, 0, 700)?,
                9..12 => world.kill(client),
                12..24 => world.start(client)?,
                24 => world.restart_server(world.disk().clone()),
                25 => backup = world.disk().clone(),
                26 if rng.random() => world.restart_server(backup.clone()),
                27 if rng.random() => world.restart_server(Disk::default()),
                _ => {}
            }
            world.run(1)?;
        }
        world.tamper(|_, frame| vec![frame]);
        (0..3).try_for_each(|client| world.start(client))?;
        deliver_all(world, 1500).map_err(|error| error.context(format!("seed {seed}")))?;
    }
    Ok(())
}

#[test]
fn a_recipient_that_crashes_at_any_moment_needs_no_help_from_a_sender_who_is_gone() -> Result<()> {
    for rounds in 1..6 {
        let world = &mut friends(parameters(LATTICE), 2, 1)?;
        world.kill(0);
        for friend in [1, 2, 1, 2] {
            world.send(friend, 0, 300)?;
        }
        run_until(world, 30, |it| {
            Ok([states(it, 1, 0)?, states(it, 2, 0)?] == [[Sent; 2]; 2])
        })?;
        [1, 2].into_iter().for_each(|friend| world.kill(friend));
        world.start(0)?;
        world.run(rounds)?;
        world.kill(0);
        world.start(0)?;
        deliver_all(world, 10)?;
    }
    Ok(())
}

#[test]
fn a_sender_sees_which_of_its_waiting_rows_the_server_has_lost_and_writes_them_again() -> Result<()>
{
    let world = &mut friends(parameters(BROADCAST), 1, 2)?;
    world.kill(1);
    world.send(0, 1, 100)?;
    run_until(world, 10, |world| Ok(states(world, 0, 1)? == [Sent]))?;
    world.kill(0);
    // The note stays, so its counter shows nothing.
    let accounts = world.disk().accounts.clone();
    world.restart_server(Disk {
        accounts,
        ..Disk::default()
    });
    world.start(0)?;
    world.run(8)?;
    assert_eq!(states(world, 0, 1)?, [Sent]);
    world.kill(0);
    world.start(1)?;
    deliver_all(world, 5).map(drop)
}

#[test]
fn a_backup_of_the_server_from_any_round_does_not_pass_for_a_later_one() -> Result<()> {
    // In every phase of the ring, since a write may wait a round for a position that it can pin.
    for (phase, restarts) in (0..4).flat_map(|phase| [(phase, false), (phase, true)]) {
        let world = &mut friends(parameters(BROADCAST), 1, 2)?;
        // Old rows for the same friend fill the ring.
        (0..60).try_for_each(|_| world.send(0, 1, 100))?;
        deliver_all(world, 100)?;
        world.run(4 + phase)?;
        world.kill(1);
        world.send(0, 1, 100)?;
        let mut backup = world.disk().clone();
        run_until(world, 10, |world| {
            let is_sent = states(world, 0, 1)?.last() == Some(&Sent);
            if !is_sent {
                backup = world.disk().clone();
            }
            Ok(is_sent)
        })?;
        world.restart_server(backup);
        if restarts {
            world.kill(0);
            world.start(0)?;
        }
        world.run(6)?;
        world.kill(0);
        world.start(1)?;
        deliver_all(world, 5)?;
    }
    Ok(())
}

#[test]
fn a_client_is_up_to_date_after_the_same_rounds_though_the_server_holds_a_friends_cell_back()
-> Result<()> {
    let world = &mut friends(parameters(LATTICE), 1, 2)?;
    world.kill(0);
    world.send(1, 0, 100)?;
    world.run(5)?;
    world.kill(1);
    world.sleep(Duration::from_secs(3600));
    world.tamper(
        |_, frame| match FromWorker::decode(&parameters(LATTICE), &frame) {
            Ok(FromWorker::Reply(reply)) => vec![
                FromWorker::Reply(Reply {
                    answers: &[],
                    ..reply
                })
                .encode(),
            ],
            _ => vec![frame],
        },
    );
    world.start(0)?;
    world.run(1)?;
    let is_up_to_date = |world: &mut PirWorld| {
        Ok(world
            .home(0)
            .view()
            .saved_status()?
            .session
            .is_some_and(|it| !it.is_catching_up))
    };
    assert_eq!(run_until(world, 30, is_up_to_date)?, 16);
    assert_eq!(world.audit()?.delivered, 0);
    Ok(())
}

#[test]
fn an_old_copy_of_a_home_stops_before_it_writes_anything() -> Result<()> {
    let (directory, parameters) = (tempfile::tempdir()?, parameters(BROADCAST));
    let [original, copy] = ["original", "copy"].map(|name| directory.path().join(name));
    let rng = &mut ChaCha20Rng::seed_from_u64(3);
    let world = &mut PirWorld::new(parameters.clone(), 3)?;
    let store = |path| anyhow::Ok(Box::new(Database::new(Connection::open(path)?)?));
    world.add_home(Device::create(store(&original)?, &parameters.common, rng)?)?;
    world.run(3)?;
    Connection::open(&original)?.execute("VACUUM INTO ?", [copy.to_str()])?;
    world.kill(0);
    world.start(0)?;
    world.run(3)?;

    world.kill(0);
    let rows = world.disk().rows.clone();
    world.add_home(Device::open(store(&copy)?, &parameters.common, rng))?;
    let error = world.run(3).unwrap_err();
    assert!(
        matches!(error.downcast_ref(), Some(SessionError::OldCopy)),
        "{error}"
    );
    assert!(world.disk().rows == rows);
    Ok(())
}
