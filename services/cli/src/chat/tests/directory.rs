//! The directory's commands, as far as they need no directory.

use pingpong_client::directory::{Issuer, JobKind, issuer_code};
use ratatui::crossterm::event::KeyCode;

use super::{Seat, home};

fn jobs(seat: &Seat) -> Vec<JobKind> {
    let jobs = seat.app.home().jobs().unwrap().into_iter();
    jobs.map(|job| job.kind).collect()
}

#[test]
fn a_name_is_claimed_only_after_the_user_has_read_who_can_learn_it() {
    let mut seat = Seat::new(home(&[]), 140, 30);
    seat.write("/name Ann Lee\n");
    seat.assert_shows("its host can learn");
    seat.write("n");
    assert_eq!(jobs(&seat), []);

    seat.write("/name Ann Lee\ny/name\n");
    seat.assert_shows("the claim of ann lee is queued");
}

#[test]
fn a_request_takes_a_local_name_and_a_note_and_a_bad_one_stays_in_the_draft() {
    let mut seat = Seat::new(home(&["bob"]), 140, 30);
    seat.write("/request Bob: as we said\n");
    seat.assert_shows("you already have a friend");
    assert_eq!(seat.draft(), "/request Bob: as we said");

    seat.control('u');
    seat.write("/request Bob as Robert: as we said: at 10\n");
    let (name, local, person) = ("bob".into(), "Robert".into(), None);
    assert_eq!(
        jobs(&seat),
        [JobKind::Request {
            name,
            local,
            person
        }]
    );
}

#[test]
fn an_address_book_is_searched_and_what_it_holds_stays_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "BEGIN:VCARD\nFN:\u{1b}[2JEve\nEMAIL:eve!\nEMAIL:e@example.org\n",
    )
    .unwrap();
    let mut seat = Seat::new(home(&[]), 140, 30);
    seat.write(&format!("/findall {}\n/find\n", file.path().display()));
    seat.assert_shows(r"eve! (\u{1b}[2JEve): not a name");
    seat.assert_shows("after 1 of 2 names");
}

#[test]
fn an_issuer_is_trusted_for_a_domain_and_distrusted() {
    let mut seat = Seat::new(home(&[]), 140, 30);
    let key = issuer_code(&Issuer::from_seed([1; 32]));
    seat.write(&format!("/trust The Paper {key} example.org\n"));
    seat.assert_shows("The Paper, for addresses at example.org");
    seat.key(KeyCode::Esc);
    seat.write("/distrust the paper\n");
    assert_eq!(seat.app.home().trusted_issuers().unwrap(), []);
}
