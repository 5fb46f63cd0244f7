//! Sources and journalists, against both servers on loopback.

use std::{
    sync::mpsc,
    thread::sleep,
    time::{Duration, Instant},
};

use pingpong_client::Home;
use pingpong_drop::Dev;
use pingpong_drop_core::{File, Side, TipError, desk::Denial};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::new_home;
use crate::{Card, Collector, Error, Event, Visit, Words, desks, inbox};

struct Site {
    dev: Dev,
    runtime: Runtime,
    _directory: TempDir,
}

impl Site {
    fn start() -> Self {
        let (runtime, directory) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let dev = runtime.block_on(Dev::start(directory.path())).unwrap();
        Self {
            dev,
            runtime,
            _directory: directory,
        }
    }

    fn visit(&self, card: &Card) -> Visit {
        self.runtime
            .block_on(Visit::start(card, None, false))
            .unwrap()
    }

    fn send(&self, card: &Card, words: &Words, to: Option<&str>, text: &str, file: Option<File>) {
        let mut visit = self.visit(card);
        let sending = visit.seal(words, to, text, file).unwrap();
        self.runtime.block_on(visit.send(sending, |_| ())).unwrap();
    }
}

fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(240);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        sleep(Duration::from_millis(50));
    }
}

fn tips(home: &Home) -> Vec<String> {
    let mut all = Vec::from_iter(
        inbox::threads(home)
            .unwrap()
            .into_iter()
            .flat_map(|it| it.messages),
    );
    all.sort_by_key(|it| it.id);
    all.into_iter()
        .filter(|it| !it.is_reply())
        .map(|it| it.text)
        .collect()
}

#[test]
fn a_desk_of_two_gets_tips_and_documents_and_each_reply_says_who_wrote_it() {
    let (site, words) = (Site::start(), Words::generate(&mut rand::rng()));
    let [(mut ada, _a), (mut ben, _b)] = [(); 2].map(|()| new_home());
    // The source keeps this first card throughout.
    let card = desks::open(&mut ada, "tips", &site.dev.servers, Some("Ada")).unwrap();
    assert!(matches!(
        desks::join(&mut ben, &card),
        Err(Error::NotOnCard)
    ));
    desks::add(&mut ada, "TIPS", "Ben", desks::key(&mut ben).unwrap()).unwrap();
    desks::join(&mut ben, &card).unwrap();
    assert!(matches!(
        desks::remove(&mut ben, "tips", "Ada"),
        Err(Error::NotOwner(_))
    ));

    let bytes = Vec::from_iter((0..9000u32).map(|it| (it * it % 251) as u8));
    let file = File {
        name: "../../ledger.pdf".into(),
        bytes: bytes.clone(),
    };
    site.send(&card, &words, None, "for both", Some(file));
    site.send(&card, &words, Some("ben"), "for Ben", None);
    assert_eq!(site.visit(&card).mail(&words), []);

    let (events, heard) = mpsc::channel();
    let tell = move |event| drop(events.send(event));
    let _collectors = [
        Collector::start(&ada).unwrap(),
        Collector::start(&ada).unwrap(),
        Collector::start_with(&ben, tell).unwrap(),
    ];
    wait_for("the tips", || {
        tips(&ben).len() == 2 && !tips(&ada).is_empty()
    });
    let thread = inbox::threads(&ada).unwrap().remove(0);
    let (attachment, saved) = inbox::file(&ada, thread.messages[0].id).unwrap();
    assert_eq!((&*attachment.name, saved), ("ledger.pdf", bytes));
    inbox::reply(&mut ada, &thread.name.to_uppercase(), "from Ada").unwrap();
    inbox::reply(&mut ben, &thread.name, "from Ben").unwrap();
    let seen = || {
        let mail = site.visit(&card).mail(&words).into_iter();
        Vec::from_iter(mail.map(|it| {
            format!(
                "{} {} {:?}",
                it.from,
                it.receipts.len(),
                it.replies.first().map(|it| &it.1)
            )
        }))
    };
    wait_for("the replies", || {
        seen() == [r#"Ada 1 Some("from Ada")"#, r#"Ben 2 Some("from Ben")"#]
    });
    assert_eq!(
        site.visit(&card).mail(&Words::generate(&mut rand::rng())),
        []
    );

    desks::remove(&mut ada, "tips", "Ben").unwrap();
    site.send(&card, &words, None, "after Ben", None);
    wait_for("the last tip", || tips(&ada).len() == 2);
    wait_for("Ben to hear", || {
        heard
            .try_iter()
            .any(|it| matches!(it, Event::Removed { .. }))
    });
    assert_eq!(
        [tips(&ada), tips(&ben)],
        [["for both", "after Ben"], ["for both", "for Ben"]]
    );
    assert_eq!(inbox::threads(&ada).unwrap().len(), 1);
    assert!(desks::list(&ben).unwrap().is_empty());
}

#[test]
fn a_running_collector_takes_up_a_new_desk_which_only_its_owner_can_close_and_open_again() {
    let (site, words) = (Site::start(), Words::generate(&mut rand::rng()));
    let [(mut ada, _a), (mut eve, _e)] = [(); 2].map(|()| new_home());
    let (_collectors, servers) = (
        [&ada, &eve].map(|it| Collector::start(it).unwrap()),
        &site.dev.servers,
    );
    let card = desks::open(&mut ada, "tips", servers, None).unwrap();
    desks::close(&mut ada, "tips").unwrap();
    let sealed = site.visit(&card).seal(&words, None, "hello", None);
    assert!(matches!(sealed, Err(Error::Tip(TipError::Closed))));
    let taken = desks::open(&mut eve, "Tips", servers, None);
    assert!(matches!(taken, Err(Error::Denied(Side::B, Denial::Taken))));

    desks::open(&mut ada, "tips", servers, None).unwrap();
    let other = desks::open(&mut eve, "sport", servers, None).unwrap();
    site.send(&card, &words, None, "news", None);
    site.send(&other, &words, None, "scores", None);
    wait_for("the tips", || {
        !tips(&ada).is_empty() && !tips(&eve).is_empty()
    });
    assert_eq!([tips(&ada), tips(&eve)], [["news"], ["scores"]]);
    let [first, second] = [&ada, &eve].map(|it| inbox::threads(it).unwrap().remove(0).name);
    assert_ne!(first, second);
}

#[test]
fn a_tip_that_is_on_its_way_when_the_desk_closes_reaches_every_journalist_and_is_confirmed() {
    let (site, words) = (Site::start(), Words::generate(&mut rand::rng()));
    let [(mut ada, _a), (mut ben, _b)] = [(); 2].map(|()| new_home());
    desks::open(&mut ada, "tips", &site.dev.servers, Some("Ada")).unwrap();
    let card = desks::add(&mut ada, "tips", "Ben", desks::key(&mut ben).unwrap()).unwrap();
    desks::join(&mut ben, &card).unwrap();
    site.send(&card, &words, None, "before", None);
    let mut visit = site.visit(&card);
    let sending = visit.seal(&words, None, "during", None).unwrap();
    desks::close(&mut ada, "tips").unwrap();
    site.runtime.block_on(visit.send(sending, |_| ())).unwrap();

    let collectors = [&ada, &ben].map(|it| Collector::start(it).unwrap());
    wait_for("the receipts", || {
        let mail = site.visit(&card).mail(&words);
        Vec::from_iter(mail.iter().map(|it| it.receipts.len())) == [2, 2]
    });
    drop(collectors);
    assert_eq!([tips(&ada), tips(&ben)], [["before", "during"]; 2]);
    assert!(desks::card(&ben, "tips").unwrap().closed);
    desks::forget(&mut ben, "TIPS").unwrap();
    assert!(desks::list(&ben).unwrap().is_empty() && tips(&ben).len() == 2);
}
