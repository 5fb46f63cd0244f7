//! Padded routing, with batches so large that they are routed and not broadcast.

use pingpong_protocol::Routing;
use pingpong_simulator::mailbox_of;

use super::*;

fn blueprint(routing: Routing) -> Result<Blueprint> {
    Blueprint::new(Parameters {
        routing,
        writes: 8,
        reads: 8,
        ..parameters()
    })
}

fn overflows(world: &World<'_>) -> u64 {
    world.entry_stats(0).unwrap().routing_overflows
}

/// Each account writes a note in each lane to the next, which reads it. Returns the bytes that the
/// entry got from the shards for that.
fn pass_notes(world: &mut World<'_>, accounts: u16, slot: u32) -> Result<u64> {
    let before = world.bytes_to(Party::Entry(0));
    let own = |from| notes(from, (from + 1) % accounts, slot);
    let theirs = |to| own((to + accounts - 1) % accounts);
    let written = round(world, 0..accounts, |it| Intent::write(own(it)))?;
    let read = round(world, 0..accounts, |it| Intent::read(theirs(it)))?;
    for ((written, read), account) in written.into_iter().zip(read).zip(0..) {
        assert_eq!(written.announced, own(account));
        assert_eq!(written.news, theirs(account));
        assert_eq!(read.found, theirs(account));
    }
    Ok(world.bytes_to(Party::Entry(0)) - before)
}

#[test]
fn padded_routing_delivers_in_both_lanes_and_each_shard_answers_fewer_reads() -> Result<()> {
    // The first is the crowd of the seeded schedules. With the second the file lane is routed too.
    for (accounts, shards, most, routes_files) in [(16, 4, 0.97, false), (64, 12, 0.6, true)] {
        let bytes = |routing| {
            let blueprint = blueprint(routing)?;
            let mut world = cluster(&blueprint, [1, shards, 2])?;
            come_online(&mut world, 0..accounts)?;
            let bytes = pass_notes(&mut world, accounts, 1)?;
            assert_eq!(overflows(&world), 0);
            // Only what is routed can overflow.
            round(&mut world, 0..accounts, |_| {
                Intent::read([Note::file(0, 1, 2)])
            })?;
            assert_eq!(
                overflows(&world) == 1,
                routes_files && routing == Routing::Padded
            );
            anyhow::Ok(bytes as f64)
        };
        let share = bytes(Routing::Padded)? / bytes(Routing::Broadcast)?;
        assert!(share < most, "{share} with {accounts} accounts");
    }
    Ok(())
}

#[test]
fn a_read_that_names_no_owner_is_routed_to_every_shard() -> Result<()> {
    let blueprint = blueprint(Routing::Padded)?;
    let mut world = cluster(&blueprint, [1, 4, 1])?;
    come_online(&mut world, 0..32)?;
    round(&mut world, 0..32, |it| {
        Intent::write([Note::text(it, 0, 1)])
    })?;
    let hellos = |reader: u16| (reader < 12).then_some(Note::text(reader, 0, 1));
    let intent = |reader| Intent {
        hellos: hellos(reader).into_iter().collect(),
        ..Intent::default()
    };
    for (served, reader) in round(&mut world, 0..32, intent)?.into_iter().zip(0..) {
        assert_eq!(served.found, Vec::from_iter(hellos(reader)));
    }
    assert_eq!(overflows(&world), 0);
    Ok(())
}

#[test]
fn real_clients_become_friends_and_talk_in_a_crowd_that_is_routed() -> Result<()> {
    let blueprint = blueprint(Routing::Padded)?;
    let mut world = cluster(&blueprint, [1, 4, 1])?;
    for _ in 0..24 {
        world.add_client()?;
    }
    world.run(3)?;
    for one in 0..4 {
        world.befriend(one, one + 1)?;
        world.send(one + 1, one, 2000)?;
        world.send_file(one, one + 1, 3000)?;
    }
    world.run_until(60, |world| world.introductions() == 8 && world.is_idle())?;
    assert!(world.audit()?.is_perfect());
    assert_eq!(overflows(&world), 0);
    Ok(())
}

#[test]
fn a_round_that_overflows_a_shard_is_broadcast_and_loses_nothing() -> Result<()> {
    let blueprint = blueprint(Routing::Padded)?;
    let mut world = cluster(&blueprint, [1, 4, 1])?;
    come_online(&mut world, 0..32)?;
    let to_one = |from| Vec::from_iter((1..=8).map(|slot| Note::text(from, 0, slot)));
    let written = round(&mut world, 0..32, |it| Intent {
        writes: to_one(it),
        ..Intent::default()
    })?;
    assert!(written.iter().all(|served| served.announced.len() == 8));
    assert_eq!((written[0].news.len(), overflows(&world)), (32, 1));

    let homes = world.layout().homes();
    let neighbours = (0..32).filter(|&account| homes.of(mailbox_of(account)) == 0);
    let neighbours: Vec<_> = neighbours.collect();
    let of_one_shard = |reader: u16| to_one(neighbours[usize::from(reader) % neighbours.len()]);
    for (as_hellos, count) in [(false, 2), (true, 3)] {
        let intent = |reader| match as_hellos {
            false => Intent::read(of_one_shard(reader)),
            true => Intent {
                hellos: of_one_shard(reader),
                ..Intent::default()
            },
        };
        let read = round(&mut world, 0..32, intent)?;
        assert!(read.iter().all(|served| served.found.len() == 8));
        assert_eq!(overflows(&world), count);
    }
    Ok(())
}

#[test]
fn padded_routing_delivers_in_every_round_of_a_move() -> Result<()> {
    let blueprint = blueprint(Routing::Padded)?;
    let mut world = cluster(&blueprint, [1, 4, 1])?;
    come_online(&mut world, 0..32)?;
    let mut slot = 0;
    for shards in [5, 3] {
        world.scale(shards, 1);
        while !world.is_scaled() {
            slot += 1;
            assert!(slot < 60, "the move did not end");
            let own = |from| notes(from, from ^ 1, slot);
            let written = round(&mut world, 0..32, |it| Intent::write(own(it)))?;
            let read = round(&mut world, 0..32, |it| Intent::read(own(it ^ 1)))?;
            assert!(written.iter().all(|served| served.announced.len() == 2));
            assert!(read.iter().all(|served| served.found.len() == 2));
        }
    }
    Ok(())
}
