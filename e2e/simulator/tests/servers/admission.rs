//! A full cluster refuses newcomers, and never shortens a promise.

use pingpong_protocol::Refusal::NoRoomForAccount;
use pingpong_roles::Capacity;
use pingpong_simulator::Faults;

use super::*;

const ROOM: u16 = 8;

fn memory_for(accounts: u16) -> u64 {
    Capacity::memory_for(&parameters(), accounts.into(), accounts.into())
}

fn blueprint(parameters: Parameters) -> Result<Blueprint> {
    Ok(Blueprint::new(parameters)?.with_backend_memory(memory_for(ROOM)))
}

#[test]
fn a_full_backend_refuses_the_next_account_while_its_own_go_on() -> Result<()> {
    let blueprint = blueprint(parameters())?;
    let mut world = cluster(&blueprint, [1, 1, 2])?;
    come_online(&mut world, 0..ROOM)?;
    assert_eq!(open(&mut world, ROOM, true)?, Err(NoRoomForAccount));
    assert_eq!(open(&mut world, ROOM, false)?, Err(NoRoomForAccount));
    // Every position of every writer's rings.
    leave_notes(&mut world, 0..ROOM, 64)?;
    let full = stats(&world, 0);
    assert_eq!([full.mailboxes, full.mailbox_limit], [usize::from(ROOM); 2]);
    assert!(full.store.bytes + full.store.spare_bytes <= memory_for(ROOM));
    assert_eq!(collect_notes(&mut world, 0..ROOM, 64)?, 1.0);
    Ok(())
}

#[test]
fn an_account_keeps_its_room_for_30_days_past_the_retention_and_then_gives_it_up() -> Result<()> {
    const DAY: u64 = 24 * 60;
    let blueprint = blueprint(Parameters {
        round_ms: 60_000,
        retention_secs: 86_400,
        ..parameters()
    })?;
    let mut world = cluster(&blueprint, [1, 1, 1])?;
    leave_notes(&mut world, 0..ROOM, 1)?;
    world.run_servers(31 * DAY - 10)?;
    assert_eq!(open(&mut world, ROOM, true)?, Err(NoRoomForAccount));
    assert_eq!(come_online(&mut world, 1..2)?[0].lanes.text.slots[0], 1);
    go_offline(&mut world, 1..2);

    world.run_servers(100)?;
    assert_eq!(stats(&world, 0).mailboxes, 1);
    assert!(open(&mut world, ROOM, true)?.is_ok());
    Ok(())
}

#[test]
fn an_account_without_files_takes_less_room() -> Result<()> {
    let blueprint = blueprint(parameters())?;
    let mut world = cluster(&blueprint, [1, 1, 1])?;
    let mut admitted = 0;
    while open(&mut world, admitted, false)?.is_ok() {
        admitted += 1;
    }
    assert!(admitted > 3 * ROOM, "{admitted}");
    let full = stats(&world, 0);
    let promised = Capacity::of(&parameters(), memory_for(ROOM)).accounts(false);
    assert_eq!([full.mailboxes, full.mailbox_limit], [promised; 2]);
    assert_eq!(
        (promised, full.file_lane_accounts),
        (usize::from(admitted), 0)
    );
    // Nor is there room for a lane that an account has not had.
    assert_eq!(open(&mut world, 0, true)?, Err(NoRoomForAccount));
    assert!(open(&mut world, 0, false)?.is_ok());
    Ok(())
}

#[test]
fn a_move_into_a_backend_with_no_room_loses_nothing_and_ends_once_there_is_room() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?.with_backend_memory(memory_for(12));
    let mut world = cluster(&blueprint, [1, 2, 2])?;
    leave_notes(&mut world, 0..16, 5)?;
    world.scale(1, 2);
    world.run(100)?;
    let stalled = stats(&world, 0);
    assert!(world.layout().is_moving() && stalled.mailboxes_left_out > 0);
    assert!(stalled.is_serving && stalled.move_sources_done == 0);

    world.set_backend_memory(memory_for(16));
    for copy in 0..2 {
        restart(&mut world, Party::Backend(copy))?;
        world.run_until(30, |world| stats(world, copy).is_serving)?;
    }
    world.run_until(60, |world| world.is_scaled())?;
    assert_eq!(collect_notes(&mut world, 0..16, 5)?, 1.0);
    Ok(())
}

#[test]
fn a_copy_with_no_room_does_not_catch_up_and_is_in_nobodys_way() -> Result<()> {
    let blueprint = blueprint(parameters())?;
    let mut world = cluster(&blueprint, [1, 1, 2])?;
    come_online(&mut world, 0..ROOM)?;
    world.set_backend_memory(memory_for(ROOM / 2));
    restart(&mut world, Party::Backend(1))?;
    world.run(30)?;
    leave_notes(&mut world, 0..ROOM, 5)?;
    assert_eq!(collect_notes(&mut world, 0..ROOM, 5)?, 1.0);
    let stalled = stats(&world, 1);
    assert!(!stalled.is_serving && stalled.mailboxes_left_out > 0);

    world.set_backend_memory(memory_for(ROOM));
    restart(&mut world, Party::Backend(1))?;
    world.run_until(30, |world| world.is_healthy())?;
    world.kill(Party::Backend(0));
    assert_eq!(collect_notes(&mut world, 0..ROOM, 5)?, 1.0);
    Ok(())
}

#[test]
fn newcomers_who_keep_trying_do_not_take_the_room_that_a_copy_needs_to_catch_up() -> Result<()> {
    let blueprint = blueprint(parameters())?;
    let mut world = cluster(&blueprint, [1, 1, 2])?;
    leave_notes(&mut world, 0..ROOM, 5)?;
    world.split(Party::Backend(1), [Party::Backend(0)]);
    restart(&mut world, Party::Backend(1))?;
    for round in 0..40 {
        if round == 5 {
            assert_eq!(stats(&world, 1).mailboxes, 3);
            world.heal();
        }
        let newcomer = ROOM + round % 3;
        assert_eq!(open(&mut world, newcomer, true)?, Err(NoRoomForAccount));
    }
    assert!(world.is_healthy() && stats(&world, 1).mailboxes_left_out == 0);
    world.kill(Party::Backend(0));
    assert_eq!(collect_notes(&mut world, 0..ROOM, 5)?, 1.0);
    Ok(())
}

/// It has all mailboxes, and is among the rings, when an account comes that it has no room for.
#[test]
fn a_copy_that_had_no_room_for_a_write_while_it_caught_up_does_not_serve() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?;
    let late = Faults {
        delay: 1.0,
        longest_delay: 1,
        ..Faults::default()
    };
    let mut world = cluster(&blueprint, [1, 1, 2])?;
    leave_notes(&mut world, 0..ROOM, 5)?;
    world.set_backend_memory(memory_for(ROOM));
    restart(&mut world, Party::Backend(1))?;
    world.set_faults(late, 0.0);
    // More than all mailboxes take.
    world.run_until(60, |world| stats(world, 1).transferred_bytes > 25_000)?;
    world.set_faults(Faults::default(), 0.0);
    world.hold(Party::Backend(0), Party::Backend(1));
    world.run(2)?;
    leave_notes(&mut world, ROOM..ROOM + 2, 1)?;
    assert_eq!(stats(&world, 1).catch_ups, 0);

    world.heal();
    world.run(20)?;
    let stalled = stats(&world, 1);
    assert!(stalled.catch_ups == 1 && !stalled.is_serving, "{stalled:?}");
    assert_eq!(collect_notes(&mut world, ROOM..ROOM + 2, 1)?, 1.0);
    Ok(())
}
