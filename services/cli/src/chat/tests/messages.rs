//! The commands that act on one message.

use ratatui::crossterm::event::KeyCode;

use super::{Seat, home};

fn seat() -> Seat {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.write("first\nsecond\nthird\n");
    seat
}

#[test]
fn edit_takes_the_latest_text_and_offers_it_as_the_draft() {
    let mut seat = seat();
    seat.write("/edit\n");
    assert_eq!(seat.draft(), "/edit third");
    seat.write(" time\n");
    assert_eq!(seat.history("bob"), ["first", "second", "third time"]);
    seat.assert_shows("third time │");
    seat.assert_shows("edited     ┆");
}

#[test]
fn a_chosen_message_is_answered_reacted_to_and_deleted_and_its_quote_goes_with_it() {
    let mut seat = seat();
    seat.write("/reply to what\n");
    seat.assert_shows("no message is marked");
    (0..2).for_each(|_| drop(seat.control('r')));
    seat.key(KeyCode::Enter);
    seat.assert_shows("re: second ┆");

    seat.control('r');
    seat.write("/react :+1:\n");
    seat.assert_shows("👍 you");

    (0..3).for_each(|_| drop(seat.control('r')));
    seat.write("/delete\n");
    seat.assert_shows("Delete \"second\"?");
    seat.write("y");
    assert_eq!(seat.history("bob"), ["first", "third", "to what"]);
    seat.assert_shows("re: a message that is gone");
    assert!(!seat.screen().contains("second"));
}

#[test]
fn unsend_asks_first_and_leaves_a_mark() {
    let mut seat = seat();
    seat.write("/unsend\nn");
    assert_eq!(seat.history("bob"), ["first", "second", "third"]);
    seat.write("/unsend\ny");
    assert_eq!(seat.history("bob"), ["first", "second", ""]);
    seat.assert_shows("deleted ┆");
}

#[test]
fn the_title_shows_the_settings_and_search_lists_what_it_finds() {
    let mut seat = Seat::new(home(&["bob"]), 140, 24);
    seat.write("Café at nine\n/mute\n/disappear 8H\n");
    seat.assert_shows("messages last 8 hours · muted");
    seat.assert_shows("you set new messages to disappear after 8 hours");
    seat.write("/search NINE cafe\n");
    seat.assert_shows("1 found");
    seat.assert_shows("Café at nine");
}

#[test]
fn a_device_is_linked_listed_and_unlinked() {
    let mut seat = seat();
    seat.write("/device phone\n");
    seat.assert_shows("On phone, run: pingpong init");
    seat.key(KeyCode::Esc);
    seat.write("/devices\n");
    seat.assert_shows("phone: has not taken its link yet");
    seat.key(KeyCode::Esc);
    seat.write("/unlink Phone\ny");
    assert_eq!(seat.app.home().devices().unwrap().len(), 1);
}

#[test]
fn a_backups_passphrase_never_shows_and_must_be_the_same_twice() {
    let mut seat = seat();
    seat.write("/backup file\nsesame");
    seat.assert_shows("******");
    assert!(!seat.screen().contains("sesame") && seat.draft().is_empty());
    seat.write("\nsesami\n");
    seat.assert_shows("the two passphrases differ");
}
