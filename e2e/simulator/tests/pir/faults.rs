//! Crashes, a server that loses or forgets things, and copies of a home.

use anyhow::Result;
use pingpong_client_core::{MessageState::Sent, frames::SessionError};
use pingpong_client_store::Database;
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
