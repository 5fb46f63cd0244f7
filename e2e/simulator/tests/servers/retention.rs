//! What is stored waits for the whole retention with its writer gone, whatever the cluster goes through.

use std::time::Duration;

use super::*;

const ACCOUNTS: Range<u16> = 0..24;
/// A backend looks for rings to empty only this often.
const EXPIRY_ROUNDS: u64 = 64;

/// The cells of an emptied ring stay readable until their tables go, which others' writes bring about.
fn let_others_write_for_some_laps(world: &mut World<'_>) -> Result<()> {
    come_online(world, 30..40)?;
    for _ in 0..3 * 64 {
        round(world, 30..40, |_| Intent::default())?;
    }
    go_offline(world, 30..40);
    Ok(())
}

#[test]
fn a_ring_goes_after_the_retention_and_not_before() -> Result<()> {
    const RETENTION: u64 = 1000;
    let blueprint = Blueprint::new(Parameters {
        retention_secs: RETENTION as u32,
        ..parameters()
    })?;
    // Whatever the phase of the backend's look at its rings.
    for (start, wait, found) in [
        (0, RETENTION - 2, 1.0),
        (21, RETENTION - 2, 1.0),
        (42, RETENTION - 2, 1.0),
        (0, RETENTION + EXPIRY_ROUNDS + 2, 0.0),
    ] {
        let mut world = cluster(&blueprint, [1, 1, 1])?;
        world.run(start)?;
        leave_notes(&mut world, 0..2, 1)?;
        let left = world.round();
        let_others_write_for_some_laps(&mut world)?;
        world.run_servers(left + wait - world.round())?;
        if found == 0.0 {
            let_others_write_for_some_laps(&mut world)?;
        }
        assert_eq!(collect_notes(&mut world, 0..2, 1)?, found);
    }
    Ok(())
}

#[test]
fn rings_move_with_their_absent_owners_as_the_cluster_grows_and_shrinks() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?;
    let mut world = cluster(&blueprint, [2, 1, 2])?;
    leave_notes(&mut world, ACCOUNTS, 64)?;
    for shards in [3, 4, 2, 1] {
        world.scale(shards, 2);
        world.run_until(60, |world| world.is_scaled())?;
        let homes: Vec<_> = (0..shards).map(|shard| stats(&world, 2 * shard)).collect();
        assert!(homes.iter().all(|home| home.mailboxes > 0));
        let accounts = homes.iter().map(|home| home.mailboxes);
        assert_eq!(accounts.sum::<usize>(), ACCOUNTS.len());
        // The former homes' tables must not stand in for the rings.
        for backend in 0..2 * shards {
            restart(&mut world, Party::Backend(backend))?;
            world.run_until(30, |world| world.is_healthy())?;
        }
    }
    assert_eq!(collect_notes(&mut world, ACCOUNTS, 64)?, 1.0);
    Ok(())
}

#[test]
fn a_rolling_change_of_the_round_and_the_retention_loses_nothing() -> Result<()> {
    const DAY: Duration = Duration::from_secs(86_400);
    let minute = Duration::from_secs(60);
    let blueprint = Blueprint::new(parameters().with_times(minute, DAY))?;
    let mut world = cluster(&blueprint, [2, 2, 2])?;
    leave_notes(&mut world, ACCOUNTS, 10)?;
    world.run_servers(12 * 60)?;
    for (round, retention) in [(Duration::from_millis(10), 30 * DAY), (minute / 2, 2 * DAY)] {
        world.set_times(round, retention);
        for node in world.parties() {
            restart(&mut world, node)?;
            world.run_until(30, |world| world.is_healthy())?;
        }
    }
    // Past the old retention, and within the new.
    world.run_servers(24 * 120)?;
    let earned = come_online(&mut world, 0..1)?[0].catch_up_reads;
    assert!((36 * 12..37 * 12).contains(&earned), "{earned}");
    let_others_write_for_some_laps(&mut world)?;
    assert_eq!(collect_notes(&mut world, ACCOUNTS, 10)?, 1.0);
    Ok(())
}

#[test]
fn a_copy_that_missed_a_write_does_not_erase_it_with_its_older_ring() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?;
    let mut world = cluster(&blueprint, [1, 1, 2])?;
    come_online(&mut world, 0..2)?;
    for slot in 1..=64 {
        round(&mut world, 0..2, |it| Intent::write(notes(it, 9, slot)))?;
    }
    go_offline(&mut world, 0..2);
    world.split(Party::Backend(1), [Party::Entry(0), Party::Backend(0)]);
    world.run(10)?;
    leave_notes(&mut world, 0..2, 10)?;

    // Now it gets a lap of dummies at those positions, while it still has the older cells there.
    world.heal();
    world.split(Party::Backend(1), [Party::Backend(0)]);
    come_online(&mut world, 0..1)?;
    for _ in 0..64 {
        round(&mut world, 0..1, |_| Intent::default())?;
    }
    world.heal();
    world.run_until(30, |world| world.is_healthy())?;
    restart(&mut world, Party::Backend(0))?;
    world.run_until(30, |world| world.is_healthy())?;
    world.kill(Party::Backend(1));
    assert_eq!(collect_notes(&mut world, 0..2, 10)?, 1.0);
    Ok(())
}

#[test]
fn a_note_to_an_account_with_no_mailbox_is_stored_and_not_announced() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?;
    let mut world = cluster(&blueprint, [1, 2, 1])?;
    come_online(&mut world, 0..1)?;
    let announced = |world: &mut World<'_>, slot| -> Result<Vec<Note>> {
        let served = round(world, 0..1, |_| Intent::write(notes(0, 1, slot)))?.remove(0);
        assert_eq!(served.stored, notes(0, 1, slot));
        Ok(served.announced)
    };
    assert_eq!(announced(&mut world, 1)?, []);
    open(&mut world, 1, false)??;
    assert_eq!(announced(&mut world, 2)?, []);
    round(&mut world, 1..2, |_| Intent::default())?;
    assert_eq!(announced(&mut world, 3)?, [Note::text(0, 1, 3)]);
    Ok(())
}
