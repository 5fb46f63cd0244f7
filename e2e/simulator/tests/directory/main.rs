//! The directory behind an entry: turns, copies, and what the host sees.

mod rig;

use pingpong_client_core::frames::DirectoryEvent;
use pingpong_directory_protocol::{Answer, Cursor, Identity, Name, Receipt, Request};
use pingpong_protocol::directory::DUMMY_ASK;
use pingpong_roles::DirectoryStats;
use rand::{RngExt, seq::IteratorRandom};

use self::rig::{Party, Rig, seeded};

fn name(typed: &str) -> Name {
    Name::new("test", typed).unwrap()
}

fn claim(person: u8, typed: &str, receipt: Option<&Receipt>) -> Request {
    Request::claim(
        &Identity::from_seed([person; 32]),
        (&name(typed), 1),
        receipt,
        &mut seeded(0),
    )
}

#[track_caller]
fn claimed(rig: &mut Rig, person: u8, typed: &str) -> (Receipt, u64) {
    let reply = rig.ask(person, &claim(person, typed, None));
    match reply.answer {
        Answer::Claimed { receipt, .. } => (receipt.unwrap(), reply.founded),
        other => panic!("{other:?}"),
    }
}

/// Whether the name is held, and when the directory was founded.
fn find(rig: &mut Rig, typed: &str) -> (bool, u64) {
    let reply = rig.ask(3, &Request::find(&name(typed)));
    (matches!(reply.answer, Answer::Found { .. }), reply.founded)
}

#[test]
fn the_frame_schedulers_dummy_is_the_directorys() {
    assert_eq!(Request::dummy().as_bytes(), &DUMMY_ASK);
}

#[test]
fn the_host_sees_the_same_whether_people_use_the_directory_or_not() {
    let world = |is_busy: bool| {
        let mut rig = Rig::new(2, 100);
        let collect = Request::collect(
            &Identity::from_seed([1; 32]),
            &name("ada"),
            Cursor::default(),
        );
        let requests = [
            claim(1, "ada", None),
            claim(2, "ada", None),
            Request::find(&name("ada")),
            Request::find(&name("nobody")),
            collect,
        ];
        let mut fates = 0;
        for (step, request) in requests.iter().cycle().take(20).enumerate() {
            let client = 1 + step as u8 % 3;
            if is_busy {
                rig.stage(client, request);
            }
            match step {
                5 => rig.kill(0),
                9 => rig.start(0),
                12 => rig.stalled = Some(Party::Copy(0)),
                15 => rig.stalled = None,
                _ => {}
            }
            rig.rounds(8);
            fates += usize::from(rig.fate(client).is_some());
        }
        // A page that was never written is not read, and chance picks the pages. The map's own two
        // worlds tests that it does.
        let figures = |copy| DirectoryStats {
            pages_read: 0,
            ..rig.stats(copy)
        };
        (
            (
                rig.transcript.clone(),
                rig.entry.stats(),
                [0, 1].map(figures),
            ),
            fates,
        )
    };
    let ((busy, fates), (idle, _)) = (world(true), world(false));
    assert!(
        fates > 10 && busy.1.turns.late > 0 && busy.1.turns.unavailable > 0,
        "{fates} {:?}",
        busy.1
    );
    assert!(busy.0 == idle.0);
    assert_eq!((busy.1, busy.2), (idle.1, idle.2));
}

#[test]
fn losing_any_one_copy_at_a_time_loses_nothing() {
    for (seed, copies, capacity) in [(1, 2, 8), (2, 2, 200), (3, 3, 8), (4, 3, 200)] {
        let (mut rig, mut rng) = (Rig::new(copies, capacity), seeded(seed));
        let (_, founded) = claimed(&mut rig, 1, "ada");
        for step in 0..12 {
            // The name changes, so a copy that lacks the last answered request would show.
            let latest = format!("name-{step}");
            claimed(&mut rig, 2, &latest);
            let victim = rig.copies.keys().copied().choose(&mut rng).unwrap();
            rig.kill(victim);
            rig.rounds(rng.random_range(0..12));
            rig.start(victim);
            assert_eq!(
                find(&mut rig, &latest),
                (true, founded),
                "seed {seed}, step {step}"
            );
            rig.until_level();
        }
        assert_eq!(find(&mut rig, "ada"), (true, founded));
        assert_eq!(rig.failures, [""; 0]);
    }
}

#[test]
fn a_copy_loads_more_accounts_than_one_message_holds() {
    let mut rig = Rig::new(2, 200);
    (4..=150).for_each(|client| rig.connect(client));
    let names = [4, 77, 150].map(|client| {
        (
            format!("p{client}"),
            claimed(&mut rig, client, &format!("p{client}")).1,
        )
    });
    for copy in [0, 1] {
        rig.kill(copy);
        rig.start(copy);
        rig.until_level();
    }
    assert_eq!(rig.stats(1).accounts, 150);
    for (name, founded) in names {
        assert_eq!(find(&mut rig, &name), (true, founded));
    }
}

#[test]
fn nobody_is_answered_before_the_follower_has_the_request_or_is_given_up() {
    let mut rig = Rig::new(2, 8);
    rig.stalled = Some(Party::Copy(1));
    rig.stage(1, &claim(1, "ada", None));
    rig.rounds(30);
    assert_eq!(rig.fate(1), None);
    rig.until(|rig| rig.fate(1).is_some());
    assert_eq!(rig.stats(0).followers, 0);
    rig.stalled = None;
    rig.until_level();
    rig.kill(0);
    assert!(find(&mut rig, "ada").0);
}

#[test]
fn a_leader_that_hangs_is_replaced_and_follows_when_it_wakes() {
    let mut rig = Rig::new(2, 8);
    let (_, founded) = claimed(&mut rig, 1, "ada");
    rig.stalled = Some(Party::Copy(0));
    claimed(&mut rig, 2, "grace");
    rig.stalled = None;
    rig.until_level();
    assert_eq!(rig.leaders(), [1]);
    assert_eq!(
        ["ada", "grace"].map(|it| find(&mut rig, it)),
        [(true, founded); 2]
    );
}

#[test]
fn what_was_told_on_the_losing_side_of_a_split_is_announced_as_lost_and_can_be_won_back() {
    let mut rig = Rig::new(2, 8);
    assert!(!find(&mut rig, "ada").0);
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.cut(Party::Entry, Party::Copy(1));
    let (receipt, founded) = claimed(&mut rig, 1, "ada");
    rig.cut(Party::Entry, Party::Copy(0));
    rig.cuts.remove(&[Party::Entry, Party::Copy(1)]);
    claimed(&mut rig, 2, "grace");
    rig.cuts.clear();
    rig.until_level();

    let (is_held, refounded) = find(&mut rig, "ada");
    assert!(!is_held && refounded > founded);
    assert_eq!(find(&mut rig, "grace"), (true, refounded));
    claimed(&mut rig, 3, "ada");
    let again = rig.ask(1, &claim(1, "ada", Some(&receipt)));
    assert!(matches!(again.answer, Answer::Claimed { .. }) && again.founded == refounded);
}

#[test]
fn a_follower_that_was_cut_off_from_everybody_costs_nothing_when_it_is_back() {
    // The first is back in time for the records that it has missed.
    for (rounds_away, loads) in [(60, 1), (300, 2)] {
        let mut rig = Rig::new(2, 8);
        claimed(&mut rig, 2, "grace");
        rig.cut(Party::Copy(0), Party::Copy(1));
        rig.cut(Party::Entry, Party::Copy(1));
        let (_, founded) = claimed(&mut rig, 1, "ada");
        rig.rounds(rounds_away);
        assert_eq!(rig.leaders(), [0, 1]);
        rig.cuts.clear();
        rig.until_level();
        assert_eq!((rig.leaders(), rig.stats(1).loads), (vec![0], loads));
        rig.kill(0);
        assert_eq!(find(&mut rig, "ada"), (true, founded));
    }
}

#[test]
fn a_broken_link_or_a_new_leader_makes_no_follower_give_up_its_state() {
    let mut rig = Rig::new(3, 8);
    let (_, founded) = claimed(&mut rig, 1, "ada");
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.rounds(5);
    rig.cuts.clear();
    rig.until_level();
    rig.kill(0);
    claimed(&mut rig, 2, "grace");
    rig.until_level();
    assert_eq!([1, 2].map(|copy| rig.stats(copy).loads), [1, 1]);
    rig.kill(rig.leaders()[0]);
    assert_eq!(
        ["ada", "grace"].map(|it| find(&mut rig, it)),
        [(true, founded); 2]
    );
}

#[test]
fn a_copy_that_leads_idly_on_an_old_state_displaces_none_that_has_more() {
    let mut rig = Rig::new(3, 8);
    claimed(&mut rig, 2, "grace");
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.cut(Party::Copy(2), Party::Copy(1));
    rig.until(|rig| rig.leaders() == [0, 1]);
    let (_, founded) = claimed(&mut rig, 1, "ada");
    rig.cuts.clear();
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.until(|rig| rig.leaders() == [0]);
    rig.kill(0);
    assert_eq!(find(&mut rig, "ada"), (true, founded));
}

#[test]
fn a_follower_of_the_lesser_leader_changes_to_the_one_that_serves() {
    let mut rig = Rig::new(3, 8);
    claimed(&mut rig, 1, "ada");
    rig.kill(2);
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.cut(Party::Copy(0), Party::Copy(2));
    rig.start(2);
    rig.until(|rig| rig.stats(1).followers == 1);
    rig.cuts.clear();
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.until(|rig| rig.stats(0).followers == 1);
}

#[test]
fn whatever_breaks_the_copies_end_level_and_no_answered_claim_is_lost_unannounced() {
    for seed in 0..40 {
        let (mut rig, mut rng) = (Rig::new(2 + seed as usize % 2, 8), seeded(seed));
        let (copies, mut last) = (rig.copies.len(), None);
        for step in 0..15 {
            let [one, other] = [(); 2].map(|()| rng.random_range(0..copies));
            match rng.random_range(0..6) {
                0 => {
                    rig.kill(one);
                    rig.start(one);
                }
                1 => rig.cut(Party::Copy(one), Party::Copy((one + 1) % copies)),
                2 => rig.cut(Party::Entry, Party::Copy(other)),
                3 => rig.cuts.clear(),
                _ => rig.rounds(rng.random_range(0..20)),
            }
            let name = format!("name-{step}");
            let reply = rig.try_ask(1, &claim(1, &name, None));
            last = reply.map(|reply| (name, reply.founded));
        }
        rig.cuts.clear();
        rig.until_level();
        if let Some((name, founded)) = last {
            let (is_held, refounded) = find(&mut rig, &name);
            assert!(is_held || refounded != founded, "seed {seed}");
        }
        assert_eq!(rig.failures, [""; 0], "seed {seed}");
    }
}

#[test]
fn messaging_goes_on_while_every_copy_is_lost_and_the_owner_then_beats_a_squatter() {
    let mut rig = Rig::new(2, 8);
    let (receipt, founded) = claimed(&mut rig, 1, "ada");
    (0..2).for_each(|copy| rig.kill(copy));
    let served = rig.clients[&1].rounds_served;
    rig.rounds(20);
    assert_eq!(rig.clients[&1].rounds_served, served + 20);
    assert!(rig.try_ask(1, &Request::find(&name("ada"))).is_none());

    (0..2).for_each(|copy| rig.start(copy));
    assert!(claimed(&mut rig, 2, "ada").1 > founded);
    assert!(matches!(
        rig.ask(1, &claim(1, "ada", Some(&receipt))).answer,
        Answer::Claimed { .. }
    ));
    assert!(matches!(
        rig.ask(2, &claim(2, "ada", None)).answer,
        Answer::Taken
    ));
}

#[test]
fn an_empty_copy_waits_for_one_out_of_reach_and_gives_way_to_it_even_after_starting_alone() {
    let mut rig = Rig::new(2, 8);
    claimed(&mut rig, 1, "ada");
    rig.kill(0);
    rig.cut(Party::Copy(0), Party::Copy(1));
    rig.start(0);
    rig.rounds(100);
    assert!(!rig.stats(0).is_level);

    rig.copies.get_mut(&0).unwrap().0.start_alone();
    rig.until(|rig| rig.leaders() == [0, 1]);
    assert!(find(&mut rig, "ada").0);
    rig.cuts.clear();
    rig.until_level();
    assert_eq!(rig.leaders(), [1]);
}

#[test]
fn a_changed_page_stops_its_copy_with_the_cause_and_the_other_goes_on() {
    let mut rig = Rig::new(2, 8);
    let (_, founded) = claimed(&mut rig, 1, "ada");
    (rig.copies[&0].1.0.borrow_mut().0.iter_mut()).for_each(|byte| *byte ^= 1);
    assert_eq!(find(&mut rig, "ada"), (true, founded));
    assert!(
        matches!(&rig.failures[..], [cause] if cause.contains("has been changed")),
        "{:?}",
        rig.failures
    );
}

#[test]
fn a_full_directory_says_so_until_it_grows_and_frees_an_account_after_180_days_away() {
    let mut rig = Rig::new(2, 3);
    claimed(&mut rig, 1, "ada");
    rig.connect(4);
    rig.try_ask(4, &Request::dummy());
    assert_eq!(rig.fate(4), Some(&DirectoryEvent::Full { ticket: Some(1) }));

    rig.capacity = 4;
    for copy in [1, 0] {
        rig.kill(copy);
        rig.start(copy);
        rig.until_level();
    }
    claimed(&mut rig, 4, "grace");

    rig.clients.remove(&1);
    for (days, is_held) in [(90, true), (89, true), (3, false)] {
        rig.now += days * 86_400;
        rig.rounds(8);
        assert_eq!(find(&mut rig, "ada").0, is_held);
    }
    assert!(find(&mut rig, "grace").0);
    assert_eq!([0, 1].map(|copy| rig.stats(copy).accounts), [3, 3]);
}
