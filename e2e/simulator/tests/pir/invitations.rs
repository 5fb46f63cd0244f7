//! What a host learns from an invitation's link.

use std::{cell::RefCell, rc::Rc};

use anyhow::Result;
use pingpong_client_core::{
    Client, PirScheduler,
    frames::{FrameEvent, FrameScheduler, HelloKeys, Start},
};
use pingpong_pir_core::frames::FromWorker;
use pingpong_simulator::PirWorld;
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{BROADCAST, LATTICE, deliver_all, parameters};

const INVITER: usize = 0;
const INVITEE: usize = 1;

/// Whether a client with these keys finds any row in a welcome.
fn finds_a_row(start: Start, welcome: &[u8]) -> Result<bool> {
    let rng = &mut ChaCha20Rng::seed_from_u64(0);
    let mut reader = PirScheduler::new(parameters(BROADCAST), start, rng);
    reader.open(parameters(BROADCAST).common, None);
    // Its own note would tell it of a newer copy.
    let FromWorker::Welcome(mut welcome) = FromWorker::decode(&parameters(BROADCAST), welcome)?
    else {
        anyhow::bail!("that is no welcome");
    };
    welcome.note.fill(0);
    reader.receive(&FromWorker::Welcome(welcome).encode())?;
    Ok(reader.take_events().iter().any(|event| {
        matches!(event, FrameEvent::Opened { slots, .. } if slots.text.iter().any(|&it| it > 0))
    }))
}

#[test]
fn no_token_finds_a_hello_that_is_new_kept_repeated_or_taken_back_after_a_restart() -> Result<()> {
    let world = &mut PirWorld::new(parameters(BROADCAST), 0)?;
    (0..2).try_for_each(|_| world.add_client().map(drop))?;
    world.kill(INVITER);
    world.befriend(INVITER, INVITEE)?;
    let last = Rc::new(RefCell::new(Vec::new()));
    let tap = last.clone();
    world.tamper(move |_, frame| {
        tap.replace(frame.clone());
        vec![frame]
    });
    // Each welcome has the whole last lap of the ring.
    for _ in 0..8 {
        world.run(40)?;
        world.kill(INVITEE);
        world.start(INVITEE)?;
        world.run(1)?;
        let lanes = parameters(BROADCAST).common.lanes();
        let mut start = || world.home(INVITER).write(|it| Client::start(it, lanes));
        assert!(finds_a_row(start()?.1, &last.borrow())?);
        // A link holds one token. This reader has them all, and lacks only the identity key's secret.
        let hello_keys = HelloKeys::default();
        assert!(!finds_a_row(
            Start {
                hello_keys,
                ..start()?.1
            },
            &last.borrow()
        )?);
    }
    Ok(())
}

#[test]
fn a_hello_waits_for_its_inviter_through_a_restart_of_the_server() -> Result<()> {
    for way in [BROADCAST, LATTICE] {
        let world = &mut PirWorld::new(parameters(way), 0)?;
        (0..2).try_for_each(|_| world.add_client().map(drop))?;
        world.kill(INVITER);
        world.befriend(INVITER, INVITEE)?;
        world.run(10)?;
        world.kill(INVITEE);
        world.restart_server(world.disk().clone());
        world.start(INVITER)?;
        world.run(20)?;
        assert_eq!(world.introductions(), 1);
        world.start(INVITEE)?;
        world.send(INVITEE, INVITER, 10)?;
        deliver_all(world, 60)?;
    }
    Ok(())
}
