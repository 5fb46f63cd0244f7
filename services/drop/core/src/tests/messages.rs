//! Words, cards, tips, fragments and replies.

use std::time::Duration;

use rand::{RngExt, seq::SliceRandom};

use super::{EPOCH, Pair, rng};
use crate::{
    Board, Card, CardError, DAY, File, Journalist, MAX_FILE_BYTES, MAX_TEXT_BYTES, Outbox, Pass,
    Post, Secret, SourceKeys, Stamp, Status, Tip, TipError, Words, WordsError,
    cells::{Cells, Notice},
    fragments::{self, Assembly, Fragment},
};

pub(super) const NOW: u64 = 1_800_000_000;
pub(super) const STAMP: Stamp = Stamp {
    written: NOW,
    serial: 77,
};

/// Ada owns it, and Ben works there too.
pub(super) struct Desk {
    pub(super) pair: Pair,
    pub(super) secrets: [Secret; 2],
    pub(super) tip_keys: [Secret; 2],
    pub(super) card: Card,
    pub(super) board: Board,
}

impl Desk {
    pub(super) fn new() -> Self {
        let pair = Pair::small();
        let [secrets, tip_keys] = [[3, 4], [5, 6]].map(|it| it.map(|byte| Secret([byte; 32])));
        let journalist = |(name, secret): (&str, &Secret)| Journalist {
            name: name.into(),
            key: secret.verifying_key(),
        };
        let journalists = ["Ada", "Ben Öz"].into_iter().zip(&secrets).map(journalist);
        let card = Card::sign(
            &secrets[0],
            &pair.servers,
            "tips",
            journalists.collect(),
            NOW,
        )
        .unwrap();
        let post = |at: usize| {
            let cells = Cells::seal(&pair.servers.parameters, &[], &mut rng(0));
            let key = (tip_keys[at].exchange_key(), NOW + (at as u64 + 1) * DAY);
            Post::sign(&secrets[at], &pair.servers.id(), NOW, key, cells)
        };
        let board = Board {
            status: Status {
                epoch: EPOCH,
                work_bits: 4,
                interval: Duration::from_secs(10),
            },
            cards: vec![card.clone()],
            posts: vec![post(0), post(1)],
        };
        Self {
            pair,
            secrets,
            tip_keys,
            card,
            board,
        }
    }

    fn seal(&self, tip: &Tip, to: Option<usize>) -> Result<Vec<u8>, TipError> {
        let to = to.map(|at| &self.card.journalists[at]);
        tip.seal(
            &words(1),
            (&self.card, to),
            (&self.board, tip.stamp.written),
            &mut rng(2),
        )
    }

    fn readers(&self, sealed: &[u8]) -> [bool; 2] {
        [0, 1].map(|at| Tip::open(sealed, &self.pair.servers.id(), &self.tip_keys[at..=at]).is_ok())
    }
}

fn words(seed: u64) -> Words {
    Words::generate(&mut rng(seed))
}

fn tip(text: &str) -> Tip {
    Tip {
        stamp: STAMP,
        text: text.into(),
        file: None,
    }
}

#[test]
fn words_match_in_any_case_and_spacing() {
    for seed in 0..200 {
        let text = words(seed).reveal();
        let numbered = text
            .split(' ')
            .enumerate()
            .map(|(at, word)| format!("{at}. {word},\r\n"));
        for typed in [
            format!(
                "\u{feff} {} \n",
                text.to_uppercase().replace(' ', " \t\u{a0}")
            ),
            text.replace(' ', ""),
            text.replace(' ', "-").replace('a', "ａ"),
            numbered.collect(),
        ] {
            assert_eq!(
                Words::parse(&typed).unwrap().secret().0,
                words(seed).secret().0
            );
        }
    }
}

#[test]
fn a_mistake_in_the_words_is_named() {
    let text = words(1).reveal();
    let error = |change: fn(&mut Vec<&str>)| {
        let mut list = Vec::from_iter(text.split(' '));
        change(&mut list);
        Words::parse(&list.join(" ")).err()
    };
    assert_eq!(error(|list| list.truncate(9)), Some(WordsError::Count(9)));
    assert_eq!(
        error(|list| list[2] = "zébra"),
        Some(WordsError::Unknown(3))
    );
    assert_eq!(error(|list| list.swap(0, 1)), Some(WordsError::Check));
    assert_eq!(
        Words::parse(&"a".repeat(2000)).err(),
        Some(WordsError::TooLong)
    );
}

#[test]
fn a_tip_with_anybodys_words_in_it_is_refused() {
    let (desk, own) = (Desk::new(), words(1).reveal());
    let list = Vec::from_iter(own.split(' '));
    let backwards = Vec::from_iter(list.iter().rev().copied()).join(" and ");
    let earlier = format!("My words were {}.", *words(9).reveal());
    for text in [
        own.to_uppercase(),
        list[3..7].join(",\n"),
        backwards,
        earlier,
    ] {
        assert_eq!(desk.seal(&tip(&text), None), Err(TipError::HasWords));
    }
    let file = Some(File {
        name: "notes.txt".into(),
        bytes: own.as_bytes().into(),
    });
    assert_eq!(
        desk.seal(&Tip { file, ..tip("") }, None),
        Err(TipError::HasWords)
    );
    assert!(desk.seal(&tip(&list[..3].join(" ")), None).is_ok());
}

#[test]
fn changing_any_field_of_a_card_breaks_it() {
    let json = Desk::new().card.to_json();
    assert!(Card::parse(json.as_bytes()).is_ok());
    for (from, to) in [
        ("tips", "tops"),
        ("Ada", "Eve"),
        ("false", "true"),
        ("b.example", "c.example"),
        (":333", ":334"),
        ("\"issued\":18", "\"issued\":19"),
        ("\"expires\":18", "\"expires\":19"),
    ] {
        assert_eq!(
            Card::parse(json.replace(from, to).as_bytes()),
            Err(CardError::Signature)
        );
    }
}

#[test]
fn a_tip_opens_for_those_it_is_for_while_their_keys_last_and_has_one_size() {
    let desk = Desk::new();
    let [all, one] = [None, Some(1)].map(|to| desk.seal(&tip("hello"), to).unwrap());
    assert_eq!(
        [desk.readers(&all), desk.readers(&one)],
        [[true, true], [false, true]]
    );
    assert_eq!(all.len(), one.len());
    let open = |sealed| Tip::open(sealed, &desk.pair.servers.id(), &desk.tip_keys).unwrap();
    let source = SourceKeys::new(&words(1), &desk.card, None).public();
    assert_eq!(open(&all), (tip("hello"), source, "tips".into(), false));
    assert!(open(&one).3 && open(&one).1.key != source.key);
    assert!(Tip::open(&all, &[0; 32], &desk.tip_keys).is_err());

    let after = |days| {
        desk.seal(
            &Tip {
                stamp: Stamp {
                    written: NOW + days * DAY,
                    ..STAMP
                },
                ..tip("hello")
            },
            None,
        )
    };
    assert_eq!(desk.readers(&after(1).unwrap()), [false, true]);
    assert_eq!(
        [after(2), after(60)],
        [Err(TipError::NoKey), Err(TipError::Expired)]
    );
}

#[test]
fn a_tip_survives_the_loss_of_as_many_fragments_as_it_has_spares_up_to_the_largest() {
    let (desk, mut rng) = (Desk::new(), rng(3));
    let parameters = &desk.pair.servers.parameters;
    let bytes = (0..MAX_FILE_BYTES).map(|_| rng.random()).collect();
    let file = Some(File {
        name: "n".repeat(255),
        bytes,
    });
    let largest = Tip {
        file,
        ..tip(&"x".repeat(MAX_TEXT_BYTES))
    };
    for (tip, count, spares) in [(tip("short"), 4, 3), (largest, 229, 78)] {
        let sealed = desk.seal(&tip, None).unwrap();
        let mut mailboxes = fragments::split(&sealed, parameters);
        assert_eq!(mailboxes.len(), count);
        let collided = Vec::from_iter(mailboxes[0].iter().zip(&mailboxes[1]).map(|(a, b)| a ^ b));
        assert!(Fragment::parse(&collided).is_err());
        mailboxes.shuffle(&mut rng);
        let mut assembly = Assembly::default();
        let mut add = |mailbox: &Vec<u8>| assembly.add(Fragment::parse(mailbox).unwrap());
        assert!(mailboxes[spares + 1..].iter().all(|it| add(it).is_none()));
        assert_eq!(add(&mailboxes[spares]), Some(sealed));
    }
}

#[test]
fn each_source_finds_its_own_notices_and_no_cell_is_the_same_in_two_posts() {
    let desk = Desk::new();
    let keys = [1, 2, 3, 4].map(|seed| SourceKeys::new(&words(seed), &desk.card, None));
    let long = |letter: &str| vec![Notice::Reply(7, letter.repeat(2000)); 2];
    let notices = [
        long("a"),
        long("b"),
        vec![Notice::Receipt(STAMP), Notice::Reply(6, "hé".into())],
    ];
    let sources = Vec::from_iter(keys.iter().map(SourceKeys::public).zip(notices.clone()));
    let seal = |sources, seed| Cells::seal(&desk.pair.servers.parameters, sources, &mut rng(seed));
    let [first, second, empty] = [seal(&sources, 1), seal(&sources, 2), seal(&[], 3)];
    // The second source's do not fit.
    let expected = [notices[0].clone(), vec![], notices[2].clone(), vec![]];
    assert_eq!(keys.each_ref().map(|it| first.open(it).unwrap()), expected);
    assert_eq!(first.0.len(), empty.0.len());
    assert!(
        first
            .0
            .chunks(8)
            .all(|part| second.0.chunks(8).all(|it| it != part))
    );
}

#[test]
fn an_outbox_repeats_a_fragment_elsewhere_until_it_is_taken_and_then_sends_cover() {
    let (desk, mut rng) = (Desk::new(), rng(4));
    let (pair, status) = (&desk.pair, &desk.board.status);
    let pass = pair.pass();
    let forged = Pass {
        secret: 1,
        ..pass.clone()
    };
    let parameters = pair.servers.parameters;
    for (pass, count, range) in [
        (&pass, 7, parameters.reserved()),
        (&pass, 8, parameters.pool()),
        (&forged, 1, parameters.pool()),
    ] {
        let mut outbox = Outbox::new(&pair.servers, vec![vec![1; 1024]; count], Some(pass));
        let mut writes = Vec::from_iter((0..4).map(|_| outbox.next_write(status, &mut rng)));
        (0..count).for_each(|_| outbox.taken());
        writes.push(outbox.next_write(status, &mut rng));
        assert!(writes.iter().all(|write| pair.passes(write)));
        let mailboxes = pair.mailboxes_after(&writes);
        assert_eq!(mailboxes.len(), 4);
        assert!(
            mailboxes
                .iter()
                .all(|(at, bytes)| range.contains(at) && *bytes == [1; 1024])
        );
    }
}
