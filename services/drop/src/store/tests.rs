use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use clap::Parser;
use pingpong_drop_core::{Secret, ServerAddress, ServerKey, Servers, Target};
use rand::{SeedableRng, rngs::StdRng};
use tempfile::TempDir;

use super::*;
use crate::{disk, journal};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1");
const FILES: [&str; 2] = [disk::FILE, journal::FILE];
const EPOCH: u64 = 100;
const LATE: Duration = Duration::from_secs(1 << 30);

struct Half {
    store: Store,
    disk: Arc<Disk>,
    /// As side a's loop knows it.
    pending: Option<Step>,
    directory: TempDir,
}

fn secret(side: usize) -> Secret {
    Secret::from_hex(&["01", "02"][side].repeat(32)).unwrap()
}

impl Half {
    /// From a copy of a directory. A copy of one in use is what a crash would leave.
    fn open(side: usize, from: Option<&Path>, flags: &str) -> anyhow::Result<Self> {
        let directory = tempfile::tempdir()?;
        for (from, name) in from.iter().flat_map(|it| FILES.map(|name| (it, name))) {
            fs::copy(from.join(name), directory.path().join(name))?;
        }
        let (name, peer) = (Side::BOTH[side], ServerKey::of(&secret(1 - side)));
        let flags = format!(
            "- --side {name} --peer-key {peer} --dir - --key-file - --mailboxes 320 --work-bits 4 --no-noise {flags}"
        );
        let mut settings = Settings::try_parse_from(flags.split_whitespace())?;
        settings.dir = directory.path().into();
        let identity = Arc::new(Identity::new(
            name,
            &secret(side),
            peer,
            settings.parameters()?,
        )?);
        let (disk, metrics) = (
            Arc::new(Disk::open(directory.path(), &identity)?),
            Metrics::new(&identity, 4),
        );
        let store = Store::load(identity, disk.clone(), metrics, &settings)?;
        Ok(Self {
            store,
            pending: disk.pending()?,
            disk,
            directory,
        })
    }

    fn crash(&mut self) {
        let side = self.store.identity.side() as usize;
        *self = Self::open(side, Some(self.directory.path()), "").unwrap();
    }

    fn decide(&mut self, step: &Step) -> Outcome {
        let mut reply = None;
        self.store
            .decide(step, LATE, |it| reply = Some(it))
            .unwrap();
        match reply {
            Some(Reply::Decided(outcome)) => outcome,
            other => panic!("{other:?}"),
        }
    }
}

struct Pair([Half; 2]);

impl Pair {
    fn new(flags: &str) -> Self {
        let mut pair = Self([0, 1].map(|side| Half::open(side, None, flags).unwrap()));
        pair.run(Action::Open(EPOCH));
        pair
    }

    fn write(&self, mailbox: u32, work_bits: u8) -> (Vec<u8>, [u8; 32]) {
        let (store, mut rng) = (&self.0[0].store, StdRng::seed_from_u64(mailbox.into()));
        let [a, b] = store.identity.keys().map(|key| ServerAddress {
            url: "http://localhost".into(),
            key,
        });
        let servers = Servers::new(a, b, *store.identity.parameters()).unwrap();
        let (when, target) = (
            (store.ledger.epoch, work_bits),
            Target::public(mailbox % 200),
        );
        let write = Write::new(&servers, when, target, &[mailbox as u8; 1024], &mut rng);
        (
            write.bytes().to_vec(),
            write.audit(&store.identity).unwrap().digest,
        )
    }

    fn propose(&mut self, action: Action) {
        let Half { store, pending, .. } = &mut self.0[0];
        let step = pending.insert(store.ledger.next(action));
        store.propose(step).unwrap();
    }

    /// As side a does at its start.
    fn settle(&mut self) -> Option<Outcome> {
        let [a, b] = &mut self.0;
        let step = a.pending.take()?;
        let (outcome, examined) = (b.decide(&step), a.store.examine_again(&step));
        a.store.finish(&step, &outcome, examined, || ()).unwrap();
        Some(outcome)
    }

    fn run(&mut self, action: Action) -> Outcome {
        self.propose(action);
        self.settle().unwrap()
    }

    /// The mailboxes of the first closed epoch that are not empty. Each must hold one whole message.
    fn read(&self) -> Vec<u8> {
        let [a, b] = self
            .0
            .each_ref()
            .map(|it| it.disk.closed_epoch(0).unwrap().unwrap());
        assert_eq!(a.0, b.0);
        let sum = Vec::from_iter(a.1.iter().zip(b.1).map(|(a, b)| a ^ b));
        assert!(sum.chunks(1024).all(|it| *it == [it[0]; 1024]));
        sum.chunks(1024)
            .map(|it| it[0])
            .filter(|it| *it != 0)
            .collect()
    }
}

#[test]
fn a_crash_of_either_side_at_any_stage_of_a_step_leaves_each_write_in_both_once() {
    for (stage, sides) in (0..3).flat_map(|stage| [0..1, 1..2, 0..2].map(|sides| (stage, sides))) {
        let mut pair = Pair::new("");
        let writes = [1, 2, 3].map(|mailbox| pair.write(mailbox, 4));
        for action in [
            Action::Writes(writes[..2].into()),
            Action::Writes(writes[1..].into()),
            Action::Open(EPOCH + 1),
        ] {
            pair.propose(action);
            let step = pair.0[0].pending.clone().unwrap();
            match stage {
                0 => {}
                1 => drop(pair.0[1].decide(&step)),
                _ => drop(pair.settle()),
            }
            pair.0[sides.clone()].iter_mut().for_each(Half::crash);
            pair.settle();
            assert_eq!(pair.0[0].store.ledger, pair.0[1].store.ledger);
        }
        assert_eq!(pair.read(), [1, 2, 3], "stage {stage}, sides {sides:?}");
    }
}

#[test]
fn a_start_goes_on_from_the_saved_table_and_the_writes_after_it() {
    let mut pair = Pair::new("");
    pair.0
        .iter_mut()
        .for_each(|half| half.store.logged = SAVE_EVERY - 1);
    for mailbox in [1, 2] {
        pair.run(Action::Writes(vec![pair.write(mailbox, 4)]));
    }
    pair.0[1].crash();
    assert_eq!(pair.0[1].store.logged, 1);
    pair.run(Action::Open(EPOCH + 1));
    assert_eq!(pair.read(), [1, 2]);
}

#[test]
fn writes_before_and_after_a_sweep_are_each_in_the_closed_epoch_once() {
    let mut pair = Pair::new("");
    let mailboxes = Vec::from_iter(1..SWEEP_EVERY as u8 + 4);
    for &mailbox in &mailboxes {
        pair.run(Action::Writes(vec![pair.write(mailbox.into(), 4)]));
    }
    assert_eq!(pair.0[0].store.unswept.len(), 3);
    pair.0[1].crash();
    pair.run(Action::Open(EPOCH + 1));
    assert_eq!(pair.read(), mailboxes);
}

#[test]
fn steps_outlast_a_crash_after_the_journal_has_filled_and_started_over() {
    let mut pair = Pair::new("");
    pair.run(Action::Writes(vec![pair.write(1, 4)]));
    // Each is refused, and takes a page. Older records then follow the last ones in the file.
    for _ in 0..300 {
        pair.run(Action::Writes(vec![(vec![1], [0; 32])]));
    }
    pair.run(Action::Writes(vec![pair.write(2, 4)]));
    let ledger = pair.0[1].store.ledger.clone();
    pair.0.iter_mut().for_each(Half::crash);
    pair.settle();
    assert!(pair.0.iter().all(|half| half.store.ledger == ledger));
    pair.run(Action::Open(EPOCH + 1));
    assert_eq!(pair.read(), [1, 2]);
}

#[test]
fn the_journal_is_private_and_keeps_no_write_of_an_epoch_that_has_ended() {
    let mut pair = Pair::new("");
    let path = pair.0[1].directory.path().join(journal::FILE);
    let is_blank = || fs::read(&path).unwrap().iter().all(|&byte| byte == 0);
    pair.run(Action::Writes(vec![pair.write(1, 4)]));
    assert!(!is_blank());
    pair.run(Action::Open(EPOCH + 1));
    assert!(is_blank());
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_step_whose_record_is_torn_was_not_decided_and_is_decided_again() {
    let mut pair = Pair::new("");
    pair.run(Action::Writes(vec![pair.write(1, 4)]));
    pair.propose(Action::Writes(vec![pair.write(2, 4)]));
    let step = pair.0[0].pending.clone().unwrap();
    pair.0[1].decide(&step);
    let path = pair.0[1].directory.path().join(journal::FILE);
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096 + 512..].fill(0);
    fs::write(path, bytes).unwrap();
    pair.0[1].crash();
    assert_eq!(pair.0[1].store.ledger.sequence, step.sequence - 1);
    pair.settle();
    pair.run(Action::Open(EPOCH + 1));
    assert_eq!(pair.read(), [1, 2]);
}

#[test]
fn side_b_takes_no_bad_write_on_side_as_word() {
    let mut pair = Pair::new("");
    let (good, wrong_digest) = (pair.write(1, 4), (pair.write(2, 4).0, [0; 32]));
    let (mut other_tag, no_work) = (good.clone(), pair.write(3, 0));
    let tag_a = other_tag.0.len() - 30;
    other_tag.0[tag_a] ^= 1;
    let taken = |outcome| match outcome {
        Outcome::Receipts(receipts) => Vec::from_iter(receipts.iter().map(Option::is_some)),
        other => panic!("{other:?}"),
    };
    let batch = vec![
        good.clone(),
        good.clone(),
        wrong_digest,
        no_work,
        (vec![1], [0; 32]),
    ];
    assert_eq!(
        taken(pair.run(Action::Writes(batch))),
        [true, false, false, false, false]
    );
    for epoch in [EPOCH + 1, EPOCH + 2] {
        pair.run(Action::Open(epoch));
        pair.0[1].crash();
        let replays = vec![good.clone(), other_tag.clone()];
        assert_eq!(taken(pair.run(Action::Writes(replays))), [false, false]);
    }
    assert_eq!(pair.read(), [1]);
}

#[test]
fn an_open_epoch_cannot_be_read_and_a_closed_one_goes_after_the_retention() {
    let mut pair = Pair::new("--retention 2h");
    let first = |pair: &Pair| pair.0[1].disk.closed_epoch(0).unwrap().map(|it| it.0);
    let mut firsts = Vec::new();
    for step in 1..=4 {
        pair.run(Action::Writes(vec![pair.write(step, 4)]));
        firsts.push(first(&pair));
        pair.run(Action::Open(EPOCH + u64::from(step)));
    }
    assert_eq!(firsts, [None, Some(EPOCH), Some(EPOCH), Some(EPOCH + 1)]);
    assert_eq!(pair.read(), [3]);
}

#[test]
fn a_directory_of_the_first_format_opens_but_not_under_other_settings() {
    let mut pair = Pair::new("");
    for mailbox in [6, 7] {
        pair.run(Action::Writes(vec![pair.write(mailbox, 4)]));
    }
    pair.0[0] = Half::open(0, Some(FIXTURE.as_ref()), "").unwrap();
    pair.settle().unwrap();
    pair.run(Action::Open(EPOCH + 1));
    assert_eq!(pair.read(), [6, 7, 8]);
    for (side, flags) in [(1, ""), (0, "--epoch 2h")] {
        let error = Half::open(side, Some(FIXTURE.as_ref()), flags)
            .err()
            .unwrap();
        assert!(format!("{error:#}").contains("Those cannot change"));
    }
}

#[test]
fn either_side_alone_adds_noise_to_a_closed_epoch_and_keeps_the_same_through_a_crash() {
    for side in 0..2 {
        let mut pair = Pair::new("");
        pair.0[side].store.settings.no_noise = false;
        let share = |half: &Half, epoch| half.disk.closed_epoch(epoch).unwrap().unwrap().1;
        // A table this small has no noise in one epoch of twenty-five.
        let noisy = (EPOCH..EPOCH + 20).find(|&epoch| {
            pair.run(Action::Writes(vec![pair.write(1, 4)]));
            assert_eq!(pair.run(Action::Open(epoch + 1)), Outcome::Done);
            let [a, b] = pair.0.each_ref().map(|half| share(half, epoch));
            a[2 * 1024..] != b[2 * 1024..]
        });
        let (epoch, half) = (noisy.expect("there is noise"), &mut pair.0[side]);
        let before = share(half, epoch);
        half.crash();
        assert!(share(half, epoch) == before);
    }
}
