//! PING against a plain model.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use pingpong_oblivious::{Reveal, Word, conceal};
use pingpong_ping::Mailboxes;
use pingpong_protocol::{LaneSizes, MailboxId, MailboxKey, Mark, Notification, Place, Token};
use pingpong_replication::{Cursor, Form, Header, Watcher, Writer, follow_digest};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const PLACES: u16 = 64;

const SIZES: LaneSizes = LaneSizes {
    cell_bytes: 256,
    ring_cells: 64,
    friends: PLACES as u32,
    writes: 1,
    reads: 1,
};
const START: Duration = Duration::ZERO;
const RETENTION: Duration = days(3);
const MOMENT: Duration = Duration::from_millis(1);

const fn minutes(minutes: u64) -> Duration {
    Duration::from_secs(60 * minutes)
}

const fn days(days: u64) -> Duration {
    minutes(days * 24 * 60)
}

fn mailboxes() -> Mailboxes {
    Mailboxes::new(SIZES)
}

fn id(owner: u8) -> MailboxId {
    MailboxId::of_account(&[owner; 32])
}

fn token(owner: u8, index: u16, generation: u32) -> Token {
    MailboxKey([owner; 32]).token(id(owner), Place { index, generation })
}

fn open(mailboxes: &mut Mailboxes, owner: u8, raised: &[(u16, Mark)], now: Duration) {
    let mut upload = [&Header::EMPTY.words()[..], &conceal(&[owner; 32])].concat();
    upload.resize(SIZES.upload_words(), Word::ZERO);
    for &(index, mark) in raised {
        upload[Header::WORDS + 4 + usize::from(index)] = Word::new(mark.to_u64());
    }
    mailboxes.open(id(owner), &upload, now);
}

/// A request whose counter is one above its position.
fn request(mailboxes: &mut Mailboxes, owner: u8, (position, catch_up): (u64, u8), now: Duration) {
    let writer = Writer {
        mailbox: id(owner),
        position,
        catch_up,
    };
    let header = Header {
        counter: Word::new(position + 1),
        ..Header::EMPTY
    };
    mailboxes.record_request(&writer, header, now);
}

/// Opens a mailbox and sends its first request.
fn settle_in(mailboxes: &mut Mailboxes, owner: u8, now: Duration) {
    open(mailboxes, owner, &[], now);
    request(mailboxes, owner, (0, 0), now);
}

fn first_token(owner: u8, index: u16, slot: u32) -> Option<Notification> {
    let token = token(owner, index, 0);
    Some(Notification { token, slot })
}

/// Whether each is announced.
fn notify(mailboxes: &mut Mailboxes, batch: &[Option<Notification>], now: Duration) -> Vec<bool> {
    let mut bytes = Vec::new();
    (batch.iter()).for_each(|one| Notification::encode(one.as_ref(), &mut bytes));
    let is_set = |word: Word| [false, true][word.reveal(Reveal::Test) as usize];
    let announced = mailboxes.notify(&conceal(&bytes), now);
    announced.into_iter().map(is_set).collect()
}

/// The cursor, the counter and a slot per place, as a new session sees them.
fn view(mailboxes: &mut Mailboxes, owner: u8) -> Option<(Cursor, u32, Vec<u32>)> {
    static LINKS: AtomicU64 = AtomicU64::new(0);
    let watcher = Watcher {
        mailbox: id(owner),
        session: 0,
    };
    let (forms, words) = mailboxes.watch(LINKS.fetch_add(1, Relaxed), &[watcher], 0);
    assert_eq!(words.len(), forms[0].words(&SIZES));
    let (Form::Whole(cursor), halves) = (forms[0], halves(&words)) else {
        return None;
    };
    Some((cursor, halves[0], halves[2 * Header::WORDS..].to_vec()))
}

/// The catch-up reads of a session that starts now.
fn granted(mailboxes: &mut Mailboxes, owner: u8, now: Duration) -> u32 {
    open(mailboxes, owner, &[], now);
    view(mailboxes, owner).unwrap().0.catch_up_reads
}

/// Passes every mailbox, two to a page, between backends that each have a time of their own.
fn pass((source, then): (&Mailboxes, Duration), (target, now): (&mut Mailboxes, Duration)) {
    let mut next = Some(MailboxId::from_bytes([0; 16]));
    while let Some(from) = next {
        let page = source.export(from, 2, |_| true, then);
        let words = page.words.chunks(SIZES.upload_words());
        (page.mailboxes.iter().zip(words)).for_each(|(it, words)| target.import(it, words, now));
        next = page.next;
    }
}

fn halves(words: &[Word]) -> Vec<u32> {
    let words = words.iter().map(|word| word.reveal(Reveal::Test));
    words
        .flat_map(|word| [word as u32, (word >> 32) as u32])
        .collect()
}

fn slots(mailboxes: &mut Mailboxes, owner: u8) -> Option<Vec<u32>> {
    view(mailboxes, owner).map(|(.., slots)| slots)
}

#[derive(Clone, Debug)]
enum Step {
    Open { owner: u8, index: u16, mark: Mark },
    Request(u8),
    Notify(Vec<Sent>),
}

#[derive(Clone, Debug)]
struct Sent {
    owner: u8,
    index: u16,
    mark: Mark,
    tampering: Option<Tampering>,
}

#[derive(Clone, Copy, Debug)]
enum Tampering {
    Dummy,
    Mac,
    OtherMailbox,
    OtherPlace,
    NextGeneration,
}

impl Sent {
    fn notification(&self) -> Option<Notification> {
        let mut token = token(self.owner, self.index, self.mark.generation);
        match self.tampering {
            None => {}
            Some(Tampering::Dummy) => return None,
            Some(Tampering::Mac) => token.mac[15] ^= 0x80,
            Some(Tampering::OtherMailbox) => token.mailbox = id((self.owner + 1) % 6),
            Some(Tampering::OtherPlace) => token.place.index ^= 1,
            Some(Tampering::NextGeneration) => token.place.generation ^= 1,
        }
        Some(Notification {
            token,
            slot: self.mark.slot,
        })
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use Tampering::{Dummy, Mac, NextGeneration, OtherMailbox, OtherPlace};

    let number = || prop_oneof![8 => 0..3_u32, 1 => Just(u32::MAX), 1 => any::<u32>()];
    let mark =
        move || (number(), number()).prop_map(|(generation, slot)| Mark { generation, slot });
    let tamperings = vec![Dummy, Mac, OtherMailbox, OtherPlace, NextGeneration];
    let tampering = prop::option::weighted(0.4, prop::sample::select(tamperings));
    let index = prop_oneof![0..3_u16, PLACES - 2..PLACES + 2];
    let sent =
        (0..6_u8, index, mark(), tampering).prop_map(|(owner, index, mark, tampering)| Sent {
            owner,
            index,
            mark,
            tampering,
        });
    let step = prop_oneof![
        (0..6_u8, 0..3_u16, mark()).prop_map(|(owner, index, mark)| Step::Open {
            owner,
            index,
            mark
        }),
        (0..6_u8).prop_map(Step::Request),
        prop::collection::vec(sent, 0..40).prop_map(Step::Notify),
    ];
    prop::collection::vec(step, 0..24)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mailbox_holds_the_highest_authentic_mark_of_each_place_and_only_a_used_one_announces_it(steps in steps()) {
        let (mut real, mut is_used) = (mailboxes(), [false; 6]);
        let mut model: BTreeMap<u8, Vec<Mark>> = BTreeMap::new();
        for step in steps {
            let raised = match step {
                Step::Open { owner, index, mark } => {
                    open(&mut real, owner, &[(index, mark)], START);
                    model.entry(owner).or_insert_with(|| vec![Mark::default(); PLACES.into()]);
                    vec![(owner, index, mark)]
                }
                Step::Request(owner) => {
                    request(&mut real, owner, (0, 0), START);
                    is_used[usize::from(owner)] = model.contains_key(&owner);
                    Vec::new()
                }
                Step::Notify(batch) => {
                    let notifications: Vec<_> = batch.iter().map(Sent::notification).collect();
                    let arrives = |sent: &Sent| sent.tampering.is_none() && is_used[usize::from(sent.owner)];
                    let expected: Vec<_> = batch.iter().map(arrives).collect();
                    prop_assert_eq!(notify(&mut real, &notifications, START), expected);
                    let authentic = batch.iter().filter(|sent| sent.tampering.is_none());
                    authentic.map(|sent| (sent.owner, sent.index, sent.mark)).collect()
                }
            };
            for (owner, index, mark) in raised {
                if let Some(held) = model.get_mut(&owner).and_then(|m| m.get_mut(usize::from(index))) {
                    *held = mark.max(*held);
                }
            }
            for owner in 0..6 {
                let expected = model.get(&owner).map(|marks| marks.iter().map(|m| m.slot).collect());
                prop_assert_eq!(slots(&mut real, owner), expected);
            }
        }
    }

    #[test]
    fn each_five_minutes_of_an_absence_earn_a_read_and_each_is_spent_once(
        visits in prop::collection::vec((prop_oneof![0..1000_u64, 0..1_000_000_u64], 0..80_u64), 0..12),
    ) {
        let mut real = mailboxes();
        open(&mut real, 0, &[], START);
        let (mut now, mut position, mut unspent) = (START, 0, 0);
        for (seconds, requests) in visits {
            now += Duration::from_secs(seconds);
            unspent = (unspent + seconds as u32 / 300).min(2048);
            prop_assert_eq!(granted(&mut real, 0, now), unspent);
            prop_assert_eq!(view(&mut real, 0).unwrap().0.position, position);
            for _ in 0..requests {
                now += minutes(1);
                let spent = unspent.min(32);
                request(&mut real, 0, (position, spent as u8), now);
                (position, unspent) = (position + 1, unspent - spent);
            }
        }
    }
}

#[test]
fn empty_single_all_dummy_and_all_duplicate_batches_come_out_right() {
    let real = Some(Notification {
        token: token(0, 5, 0),
        slot: 9,
    });
    for owners in [0, 1, 2] {
        for (batch, slot) in [
            (vec![], 0),
            (vec![None], 0),
            (vec![real], 9),
            (vec![None; 33], 0),
            (vec![real; 33], 9),
        ] {
            let mut mailboxes = mailboxes();
            (0..owners).for_each(|owner| open(&mut mailboxes, owner, &[], START));
            let announced = notify(&mut mailboxes, &batch, START);
            assert_eq!(announced, vec![false; batch.len()]);
            let mut expected = vec![0; PLACES.into()];
            assert_eq!(
                slots(&mut mailboxes, 1),
                (owners > 1).then(|| expected.clone())
            );
            expected[5] = slot;
            assert_eq!(slots(&mut mailboxes, 0), (owners > 0).then_some(expected));
        }
    }
}

#[test]
fn every_friend_can_notify_in_one_round_even_if_memory_holds_few_notifications() {
    let mut mailboxes = mailboxes();
    settle_in(&mut mailboxes, 0, START);
    let from = |index| first_token(0, index, u32::from(index) + 1);
    let batch: Vec<_> = (0..PLACES).map(from).collect();
    assert_eq!(notify(&mut mailboxes, &batch, START), [true; 64]);
    assert_eq!(
        slots(&mut mailboxes, 0),
        Some((1..=PLACES.into()).collect())
    );
}

#[test]
fn an_upload_of_the_next_generation_revokes_a_token_and_its_holder_is_not_told() {
    let mut mailboxes = mailboxes();
    settle_in(&mut mailboxes, 0, START);
    let next = Mark {
        generation: 1,
        slot: 0,
    };
    open(&mut mailboxes, 0, &[(2, next)], START);
    let revoked = [first_token(0, 2, u32::MAX)];
    assert_eq!(notify(&mut mailboxes, &revoked, START), [true]);
    assert_eq!(slots(&mut mailboxes, 0).unwrap()[2], 0);
}

#[test]
fn a_notification_is_announced_only_while_its_mailbox_will_last_the_retention() {
    let mut mailboxes = mailboxes();
    settle_in(&mut mailboxes, 0, START);
    let mut announce = |slot, now| notify(&mut mailboxes, &[first_token(0, 0, slot)], now)[0];
    assert!(announce(1, days(30)));
    assert!(!announce(2, days(30) + MOMENT));
    assert_eq!(mailboxes.evict(RETENTION, days(30) + RETENTION), []);
    assert_eq!(slots(&mut mailboxes, 0).unwrap()[0], 2);

    open(&mut mailboxes, 0, &[], days(33));
    let repeated = [first_token(0, 0, 2)];
    assert_eq!(notify(&mut mailboxes, &repeated, days(33)), [true]);
}

#[test]
fn only_its_owners_absence_evicts_a_mailbox() {
    let mut mailboxes = mailboxes();
    (0..3).for_each(|owner| settle_in(&mut mailboxes, owner, START));
    notify(&mut mailboxes, &[first_token(0, 0, 1)], days(10));
    open(&mut mailboxes, 1, &[], days(10));
    request(&mut mailboxes, 2, (1, 0), days(10));

    let away = |now| mailboxes.away_for(RETENTION, now).collect::<Vec<_>>();
    assert_eq!(away(days(13)), [id(0)]);
    assert_eq!(away(days(13) + MOMENT).len(), 3);
    assert_eq!(mailboxes.evict(RETENTION, days(33)), []);
    assert_eq!(mailboxes.evict(RETENTION, days(33) + MOMENT), [id(0)]);
    let is_there = |owner| view(&mut mailboxes, owner).is_some();
    assert_eq!([0, 1, 2].map(is_there), [false, true, true]);
}

#[test]
fn a_mailbox_that_is_never_used_goes_after_ten_minutes_or_when_its_room_is_needed() {
    let mut mailboxes = mailboxes();
    settle_in(&mut mailboxes, 0, START);
    open(&mut mailboxes, 1, &[], START);
    open(&mut mailboxes, 2, &[], minutes(5));
    assert_eq!(mailboxes.evict(RETENTION, minutes(10)), []);
    assert_eq!(mailboxes.evict(RETENTION, minutes(10) + MOMENT), [id(1)]);
    assert_eq!(mailboxes.remove_unused(), [id(2)]);
}

#[test]
fn a_request_creates_no_mailbox() {
    let mut mailboxes = mailboxes();
    request(&mut mailboxes, 0, (0, 0), START);
    assert_eq!(view(&mut mailboxes, 0), None);
}

#[test]
fn the_counter_and_the_position_only_rise_and_reconnecting_earns_no_read() {
    let mut mailboxes = mailboxes();
    settle_in(&mut mailboxes, 0, START);
    assert_eq!(granted(&mut mailboxes, 0, minutes(50)), 10);
    request(&mut mailboxes, 0, (70, 3), minutes(50));
    request(&mut mailboxes, 0, (4, 3), minutes(50));
    open(&mut mailboxes, 0, &[], minutes(54));
    let (cursor, counter, _) = view(&mut mailboxes, 0).unwrap();
    assert_eq!(
        (cursor.position, cursor.catch_up_reads, counter),
        (71, 4, 71)
    );
    request(&mut mailboxes, 0, (71, 32), minutes(54));
    assert_eq!(granted(&mut mailboxes, 0, minutes(54)), 0);
}

#[test]
fn an_import_joins_marks_counters_and_cursors_however_often_it_comes() {
    let [mut source, mut target] = [(); 2].map(|()| mailboxes());
    (0..5).for_each(|owner| settle_in(&mut source, owner, START));
    settle_in(&mut target, 0, START);
    request(&mut source, 0, (8, 0), START);
    let marks = |one, other| [first_token(0, 0, one), first_token(0, 1, other)];
    notify(&mut source, &marks(5, 1), START);
    notify(&mut target, &marks(2, 6), START);
    for _ in 0..2 {
        pass((&source, START), (&mut target, START));
        let (cursor, counter, slots) = view(&mut target, 0).unwrap();
        assert_eq!((cursor.position, counter, &slots[..2]), (9, 9, &[5, 6][..]));
        let to_the_others = [1, 2, 3, 4].map(|owner| first_token(owner, 0, 1));
        assert_eq!(notify(&mut target, &to_the_others, START), [true; 4]);
    }
}

/// A backend's time is its count of rounds times their length, so two of them share no origin.
#[test]
fn an_absence_keeps_its_length_between_backends_with_rounds_of_different_lengths() {
    let origin = |round_ms: u64| Duration::from_millis(round_ms << 32);
    for (there, here) in [(origin(10), origin(60_000)), (origin(60_000), origin(10))] {
        let [mut source, mut target] = [(); 2].map(|()| mailboxes());
        (0..2).for_each(|owner| settle_in(&mut source, owner, there));
        pass((&source, there + days(2)), (&mut target, here));
        assert_eq!(granted(&mut target, 1, here + days(1)), 3 * 288);
        assert_eq!(target.evict(RETENTION, here + days(31)), []);
        assert_eq!(target.evict(RETENTION, here + days(31) + MOMENT), [id(0)]);
    }
}

#[test]
fn an_owner_who_returns_ahead_of_their_moving_mailbox_still_earns_their_reads() {
    let [mut source, mut target] = [(); 2].map(|()| mailboxes());
    settle_in(&mut source, 0, START);
    assert_eq!(granted(&mut target, 0, days(1)), 0);
    pass((&source, days(1)), (&mut target, days(1)));
    assert_eq!(granted(&mut target, 0, days(1)), 288);
}

#[test]
fn a_mirror_follows_by_a_slot_a_round_and_makes_up_a_leap_within_64() {
    let (mut mailboxes, mut mirror) = (mailboxes(), Vec::new());
    open(&mut mailboxes, 0, &[], START);
    let watcher = Watcher {
        mailbox: id(0),
        session: 0,
    };
    for round in 0..70 {
        let sent = [first_token(0, 1, round), first_token(0, 2, 1000 * round)];
        notify(&mut mailboxes, &sent, START);
        request(&mut mailboxes, 0, (round.into(), 0), START);
        let (forms, words) = mailboxes.watch(0, &[watcher], round.into());
        match forms[0] {
            Form::Change => follow_digest(&SIZES, &mut mirror, &words),
            _ => mirror = words,
        }
        let leaping = round / 64 * 64_000 + round % 64;
        assert_eq!(
            halves(&mirror[Header::WORDS..])[..4],
            [0, round, leaping, 0]
        );
    }
}

#[test]
fn a_view_is_sent_whole_to_another_link_or_session_and_after_an_upload_or_an_import() {
    let mut mailboxes = mailboxes();
    let twice = |mailboxes: &mut Mailboxes, link, session| {
        let watcher = Watcher {
            mailbox: id(0),
            session,
        };
        mailboxes.watch(link, &[watcher; 2], 0).0
    };
    assert_eq!(twice(&mut mailboxes, 0, 0), [Form::Absent; 2]);
    open(&mut mailboxes, 0, &[], START);
    let afresh = [Form::Whole(Cursor::default()), Form::Change];
    for (link, session) in [(0, 0), (1, 0), (1, 1)] {
        assert_eq!(twice(&mut mailboxes, link, session), afresh);
        assert_eq!(twice(&mut mailboxes, link, session), [Form::Change; 2]);
    }
    open(&mut mailboxes, 0, &[], START);
    assert_eq!(twice(&mut mailboxes, 1, 1), afresh);
    let page = mailboxes.export(id(0), 1, |_| true, START);
    mailboxes.import(&page.mailboxes[0], &page.words, START);
    assert_eq!(twice(&mut mailboxes, 1, 1), afresh);
}

#[test]
fn sessions_take_turns_at_being_sent_whole_views() {
    let mut mailboxes = mailboxes();
    (0..64).for_each(|owner| open(&mut mailboxes, owner, &[], START));
    let watcher = |owner: u8| Watcher {
        mailbox: id(owner),
        session: owner.into(),
    };
    let watchers: Vec<_> = (0..64).map(watcher).collect();
    mailboxes.watch(0, &watchers, 0);
    for round in 1..100 {
        let forms = mailboxes.watch(0, &watchers, round).0;
        let whole = forms.iter().filter(|form| matches!(form, Form::Whole(_)));
        assert_eq!(whole.count(), 1);
    }
}
