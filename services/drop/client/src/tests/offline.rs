//! A journalist's home, with the servers and the clock played by the test.

use std::time::Duration;

use pingpong_client::Home;
use pingpong_drop_core::{
    Board, Card, DAY, File, Identity, Journalist, Parameters, Pass, Post, Secret, ServerAddress,
    ServerKey, Servers, Side, SourceKeys, Stamp, Status, Tip, Words, cells::Notice, desk::Request,
    fragments,
};
use rand::{SeedableRng, rngs::StdRng};
use tempfile::TempDir;

use super::new_home;
use crate::{
    Contents, Error, Event,
    collection::{self, Fetched},
    desks, inbox,
    records::{self, DropBox, FILES, Load, Partial, box_key, save},
};

const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../tests/fixtures/v1-records.json"
);

struct Desk {
    home: Home,
    key: String,
    now: u64,
    pass: Option<Pass>,
    _directory: TempDir,
}

fn words(source: u64) -> Words {
    Words::generate(&mut StdRng::seed_from_u64(source))
}

impl Desk {
    fn new() -> Self {
        let ((mut home, directory), now) = (new_home(), crate::now());
        let secrets = ["01", "02"].map(|it| Secret::from_hex(&it.repeat(32)).unwrap());
        let (keys, parameters) = (secrets.each_ref().map(ServerKey::of), Parameters::default());
        let [a, b] = keys.map(|key| ServerAddress {
            url: "http://localhost".into(),
            key,
        });
        let servers = Servers::new(a, b, parameters).unwrap();
        let identity =
            |at: usize| Identity::new(Side::BOTH[at], &secrets[at], keys[1 - at], parameters);
        let halves = [0, 1].map(|at| identity(at).unwrap().half_pass());
        let open = |records: &mut pingpong_client::Records| {
            let secret = records::Journalist::get(records)?.secret;
            let own = Journalist {
                name: "Ada".into(),
                key: secret.verifying_key(),
            };
            let cards = vec![Card::sign(&secret, &servers, "tips", vec![own], now)?];
            save(
                records,
                &box_key(&servers),
                &DropBox {
                    cards,
                    ..DropBox::new(&servers, Duration::from_secs(now))
                },
            )
        };
        home.update_records(open).unwrap();
        Self {
            home,
            key: box_key(&servers),
            now,
            pass: Pass::join(&servers, halves),
            _directory: directory,
        }
    }

    /// The next post as a board, and whether it reports a jam.
    fn board(&mut self) -> (Board, bool) {
        let request = collection::prepare(
            &mut self.home,
            &self.key,
            None,
            Duration::from_secs(self.now),
        );
        let Ok(Request::Publish {
            cards,
            post,
            is_jammed,
        }) = request
        else {
            panic!("there is no post");
        };
        let posts =
            vec![Post::parse(&post, &cards[0].servers.id(), &Parameters::default()).unwrap()];
        let status = Status {
            epoch: 0,
            work_bits: 0,
            interval: Duration::ZERO,
        };
        (
            Board {
                status,
                cards,
                posts,
            },
            is_jammed,
        )
    }

    fn fragments(&mut self, source: u64, text: &str, file: Option<File>) -> Vec<Vec<u8>> {
        let (board, stamp) = (
            self.board().0,
            Stamp::new(&Parameters::default(), self.now, self.now),
        );
        let tip = Tip {
            stamp,
            text: text.into(),
            file,
        };
        let sealed = tip.seal(
            &words(source),
            (&board.cards[0], None),
            (&board, self.now),
            &mut rand::rng(),
        );
        fragments::split(&sealed.unwrap(), &Parameters::default())
    }

    /// An hour passes, and its epoch holds these.
    fn collect(&mut self, mailboxes: Vec<Vec<u8>>) -> Vec<Event> {
        let (epoch, pass) = (self.now / 3600, self.pass.clone());
        let mailboxes = Some((1..).zip(mailboxes).collect());
        self.now += 3600;
        let fetched = Fetched {
            epochs: vec![Contents {
                epoch,
                mailboxes,
                pass,
            }],
            open: Some(epoch + 1),
            ..Fetched::default()
        };
        self.home
            .update_records(|it| collection::store(it, &self.key, &fetched, self.now))
            .unwrap()
    }

    /// Gives the thread's name.
    fn tip(&mut self, source: u64, text: &str) -> String {
        let fragments = self.fragments(source, text, None);
        self.collect(fragments);
        inbox::threads(&self.home).unwrap().remove(0).name
    }

    /// One epoch has a tip from each of `sources`. Gives the number that arrive.
    fn flood(&mut self, sources: std::ops::Range<u64>) -> usize {
        let (board, parameters) = (self.board().0, Parameters::default());
        let tip = Tip {
            stamp: Stamp::new(&parameters, self.now, 0),
            text: "spam".into(),
            file: None,
        };
        let (to, when) = ((&board.cards[0], None), (&board, self.now));
        let seal = |source| tip.seal(&words(source), to, when, &mut rand::rng());
        let mailboxes =
            sources.flat_map(|it| fragments::split(&seal(it).unwrap(), &parameters).pop());
        self.collect(mailboxes.collect()).len()
    }

    fn notices(&mut self, source: u64) -> Vec<Notice> {
        let board = self.board().0;
        board.posts[0]
            .cells
            .open(&SourceKeys::new(&words(source), &board.cards[0], None))
            .unwrap()
    }
}

#[test]
fn a_tip_that_spans_epochs_and_loses_fragments_arrives_once_and_only_then_has_a_receipt() {
    let mut desk = Desk::new();
    let fragments = desk.fragments(1, &"long ".repeat(2000), None);
    assert_eq!(fragments.len(), 19);
    assert!(
        desk.collect([&fragments[1..6], &[vec![9; 1024]]].concat())
            .is_empty()
    );
    assert_eq!(desk.notices(1), []);
    assert!(matches!(
        desk.collect(fragments[7..13].into())[..],
        [Event::Tip { .. }]
    ));
    assert!(matches!(desk.notices(1)[..], [Notice::Receipt(_)]));
    assert!(desk.collect(fragments.clone()).is_empty());
    desk.now += 3 * DAY;
    desk.collect(Vec::new());
    assert!(desk.home.load_all::<Partial>().unwrap().is_empty());
    assert!(desk.collect(fragments).is_empty());
    assert_eq!(inbox::threads(&desk.home).unwrap()[0].messages.len(), 1);
}

#[test]
fn keys_and_cards_are_renewed_weekly_and_an_old_key_goes_only_after_its_tips_are_collected() {
    let mut desk = Desk::new();
    let (first, waiting, late) = (
        desk.board().0,
        desk.fragments(1, "waits", None),
        desk.fragments(2, "late", None),
    );
    let start = desk.now;
    desk.now = start + 7 * DAY - 1;
    assert_eq!(desk.board().0.posts[0].tip_key, first.posts[0].tip_key);
    desk.now = start + 40 * DAY;
    let later = desk.board().0;
    assert!(
        later.posts[0].tip_key != first.posts[0].tip_key
            && later.cards[0].replaces(&first.cards[0])
    );
    assert_eq!(later.cards[0].expires, desk.now + 60 * DAY);

    desk.now = start;
    assert_eq!(desk.collect(waiting).len(), 1);
    desk.now = start + 40 * DAY;
    desk.collect(Vec::new());
    assert!(desk.collect(late).is_empty());
    assert_eq!(
        desk.home
            .load::<DropBox>(&desk.key)
            .unwrap()
            .unwrap()
            .tip_keys
            .len(),
        1
    );
}

#[test]
fn a_muted_source_is_kept_but_brings_no_event_and_has_nothing_on_the_board() {
    let mut desk = Desk::new();
    let name = desk.tip(1, "first");
    inbox::reply(&mut desk.home, &name, "hello").unwrap();
    inbox::set_muted(&mut desk.home, &name, true).unwrap();
    let second = desk.fragments(1, "second", None);
    assert!(desk.collect(second).is_empty() && desk.notices(1).is_empty());
    assert!(matches!(
        inbox::reply(&mut desk.home, &name, "hello"),
        Err(Error::Muted)
    ));
    inbox::set_muted(&mut desk.home, &name, false).unwrap();
    assert_eq!(
        (
            desk.notices(1).len(),
            inbox::thread(&desk.home, &name).unwrap().unread()
        ),
        (3, 2)
    );
}

#[test]
fn a_draft_stays_until_its_reply_is_sent_or_its_thread_goes() {
    let mut desk = Desk::new();
    let names = [1, 2, 3].map(|source| desk.tip(source, "hello"));
    let home = &mut desk.home;
    names
        .iter()
        .for_each(|name| inbox::set_draft(home, name, "half a").unwrap());
    inbox::reply(home, &names[0], "whole").unwrap();
    inbox::delete(home, &names[1]).unwrap();
    assert!(matches!(
        inbox::set_draft(home, &names[1], "x"),
        Err(Error::NoSuchSource(_))
    ));
    assert_eq!(
        inbox::drafts(home).unwrap(),
        [(names[2].clone(), "half a".into())]
    );
}

#[test]
fn a_silent_thread_expires_with_its_documents() {
    let mut desk = Desk::new();
    let fragments = desk.fragments(
        1,
        "",
        Some(File {
            name: "a".into(),
            bytes: vec![1],
        }),
    );
    desk.collect(fragments);
    let arrived = desk.now;
    desk.tip(2, "later");
    let mut left_at = |now| {
        inbox::expire(&mut desk.home, now).unwrap();
        (
            inbox::threads(&desk.home).unwrap().len(),
            desk.home.records(FILES).unwrap().len(),
        )
    };
    assert_eq!(
        [left_at(arrived + 90 * DAY - 1), left_at(arrived + 90 * DAY)],
        [(2, 1), (1, 0)]
    );
    inbox::set_expiry(&mut desk.home, None).unwrap();
    inbox::expire(&mut desk.home, u64::MAX).unwrap();
    assert_eq!(inbox::threads(&desk.home).unwrap().len(), 1);
}

#[test]
fn a_reply_that_would_push_out_a_recent_one_is_refused_and_strangers_push_out_none() {
    let mut desk = Desk::new();
    let (name, text) = (desk.tip(0, "hello"), "x".repeat(2000));
    let taken = (0..)
        .take_while(|_| inbox::reply(&mut desk.home, &name, &text).is_ok())
        .count();
    assert!(matches!(
        inbox::reply(&mut desk.home, &name, &text),
        Err(Error::BoardFull)
    ));
    assert_eq!(
        (
            taken,
            inbox::thread(&desk.home, &name).unwrap().messages.len()
        ),
        (10, 11)
    );

    for first in [1, 41, 81] {
        assert_eq!(desk.flood(first..first + 40), 40);
    }
    assert_eq!(desk.notices(0).len(), 11);
}

#[test]
fn a_flood_of_tips_gets_no_receipts_and_takes_none_away() {
    let mut desk = Desk::new();
    desk.tip(0, "hello");
    assert_eq!(desk.flood(1..194), 193);
    assert_eq!([0, 1, 193].map(|it| desk.notices(it).len()), [1, 0, 0]);
}

#[test]
fn a_part_of_a_tip_is_forgotten_by_the_mailboxes_in_use_whatever_they_hold() {
    let mut desk = Desk::new();
    let fragments = desk.fragments(1, &"long ".repeat(400), None);
    desk.collect(fragments[..1].into());
    let kept = [10_239, 10_239, 10_239, 10_239, 3, 1].map(|garbled| {
        desk.collect(vec![vec![1]; garbled]);
        desk.home.load_all::<Partial>().unwrap().len()
    });
    assert_eq!(kept, [1, 1, 1, 1, 1, 0]);
}

#[test]
fn a_closed_desk_collects_and_answers_for_two_weeks_and_then_leaves_only_its_threads() {
    let mut desk = Desk::new();
    let (late, start) = (desk.fragments(1, "late", None), desk.now);
    let close = |records: &mut pingpong_client::Records| {
        let mut drop_box: DropBox = records.load(&desk.key)?.unwrap();
        let mut card = drop_box.cards.remove(0);
        card.closed = true;
        let secret = records::Journalist::get(records)?.secret;
        drop_box.cards.push(card.sign_again(&secret, start)?);
        save(records, &desk.key, &drop_box)
    };
    desk.home.update_records(close).unwrap();
    desk.now = start + 13 * DAY;
    assert!(matches!(desk.collect(late)[..], [Event::Tip { .. }]));
    assert_eq!(desk.notices(1).len(), 1);
    desk.now = start + 14 * DAY;
    let events = desk.collect(Vec::new());
    assert!(matches!(events[..], [Event::Removed { .. }]));
    assert!(desk.home.load::<DropBox>(&desk.key).unwrap().is_none());
    assert_eq!(inbox::threads(&desk.home).unwrap().len(), 1);
}

#[test]
fn a_jam_is_reported_for_a_while_and_answered_sources_get_a_pass() {
    let mut desk = Desk::new();
    let answered = desk.tip(1, "hello");
    desk.tip(2, "hello");
    inbox::reply(&mut desk.home, &answered, "hello").unwrap();
    let state = |desk: &mut Desk| {
        let has_pass = [1, 2].map(|source| {
            desk.notices(source)
                .iter()
                .any(|it| matches!(it, Notice::Pass(_)))
        });
        (desk.board().1, has_pass)
    };
    assert!(desk.collect(vec![vec![1; 1024]; 2730]).is_empty());
    assert_eq!(state(&mut desk), (false, [false, false]));
    assert!(matches!(
        desk.collect(vec![vec![1; 1024]; 2731])[..],
        [Event::Jammed]
    ));
    assert_eq!(state(&mut desk), (true, [true, false]));
    desk.now += 6 * 3600;
    assert_eq!(state(&mut desk), (false, [false, false]));
}

#[test]
fn records_of_the_first_format_open() {
    let (mut home, _directory) = new_home();
    let rows: Vec<[String; 3]> = serde_json::from_slice(&std::fs::read(FIXTURE).unwrap()).unwrap();
    for [kind, key, value] in rows {
        home.update_records(|it| it.put(&kind, &key, &hex::decode(value).unwrap()))
            .unwrap();
    }
    let (desk, thread) = (
        desks::list(&home).unwrap().remove(0),
        inbox::threads(&home).unwrap().remove(0),
    );
    assert!(desk.is_owner && desk.card.check().is_ok());
    assert_eq!(
        Vec::from_iter(thread.messages.iter().map(|it| &*it.text)),
        ["a tip", "a reply"]
    );
    assert_eq!(inbox::file(&home, 1).unwrap().1, b"a document");
    assert_eq!(home.load_all::<Partial>().unwrap().len(), 2);
}
