//! What keys do to the home and to the screen.

use pingpong_client::{MAX_TEXT_BYTES, Standing};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use ratatui::crossterm::event::{Event, KeyCode::*};

use super::{Effect, Seat, home};

#[test]
fn a_draft_stays_with_the_friend_that_it_was_written_for() {
    let mut seat = Seat::new(home(&["bob", "carol"]), 80, 24);
    seat.write("for bob");
    seat.control('n');
    seat.assert_shows("draft");
    seat.write("for carol\n");
    seat.control('p');
    seat.write(" only\n");
    assert_eq!(seat.history("bob"), ["for bob only"]);
    assert_eq!(seat.history("carol"), ["for carol"]);
}

#[test]
fn each_side_has_its_own_draft_and_closing_one_keeps_it() {
    let mut seat = Seat::new(home(&["bob", "carol"]), 100, 24);
    seat.control('o');
    seat.write("later");
    seat.key(Tab);
    seat.write("left\n");
    let is_side_by_side = |row: &str| row.contains("› Message bob") && row.contains("› later");
    assert!(
        seat.screen().lines().any(is_side_by_side),
        "{}",
        seat.screen()
    );
    seat.key(Tab);
    seat.control('x');
    seat.write("/open carol\n\n");
    assert_eq!(
        [seat.history("bob"), seat.history("carol")],
        [["left"], ["later"]]
    );
}

#[test]
fn a_paste_is_one_message_and_presses_no_key() {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.event(Event::Paste("one\r/quit\r\n\tthree".into()));
    assert!(seat.history("bob").is_empty());
    seat.event(Event::Paste("x".repeat(MAX_TEXT_BYTES)));
    seat.assert_shows("too large");
    seat.key(Enter);
    assert_eq!(seat.history("bob"), ["one\n/quit\n\tthree"]);
}

#[test]
fn a_pasted_invitation_is_accepted_and_never_sent_on() {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.event(Event::Paste(format!(
        "\"{}\"\r",
        home(&[]).invite("me").unwrap()
    )));
    seat.key(Enter);
    seat.assert_shows("write it as /accept NAME LINK");
    seat.write("Zoë Li\n");
    assert_eq!(
        seat.app.state().contact("Zoë Li").unwrap().standing,
        Standing::Accepted
    );
    assert!(seat.history("bob").is_empty());
}

#[test]
fn a_paste_is_kept_as_text_if_it_only_mentions_links_or_a_question_is_open() {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.event(Event::Paste("Links start with pingpong://, I think".into()));
    seat.write("\n/remove\n");
    seat.event(Event::Paste("y".into()));
    seat.write("es\n");
    assert_eq!(
        seat.history("bob"),
        ["Links start with pingpong://, I think", "yes"]
    );
}

#[test]
fn an_invitation_shows_its_whole_link_and_its_code_on_80_by_24() {
    let mut seat = Seat::new(home(&[]), 80, 24);
    seat.write("/invite bob\n");
    let Some(Effect::Copy(link)) = seat.key(Char('c')) else {
        panic!("nothing was copied");
    };
    assert!(seat.screen().replace('\n', "").contains(&link));

    seat.key(Tab);
    let code = crate::invitations::qr_code(&link).unwrap();
    code.lines()
        .for_each(|row| seat.assert_shows(row.trim_matches(['█', '▀'])));
    seat.resize(40, 24);
    seat.assert_shows("The QR code needs");
}

#[test]
fn an_invitation_from_before_chat_started_is_shown_again_and_not_replaced() {
    let home = home(&["bob"]);
    let link = home.invitation("bob").unwrap().unwrap();
    let mut seat = Seat::new(home, 80, 24);
    for command in ["/invite Bob\n", "/link\n"] {
        seat.write(command);
        assert_eq!(seat.key(Char('c')), Some(Effect::Copy(link.clone())));
        seat.key(Esc);
    }
}

#[test]
fn what_is_refused_says_why_and_stays_in_the_draft() {
    let mut seat = Seat::new(home(&["bob"]), 120, 24);
    for (draft, cause) in [
        ("/group bob", "already have"),
        ("/take", "no file in view waits"),
        ("/open nobody", "nobody"),
        ("/file /no/such/file", "/no/such/file"),
        ("/usr/bin is a folder", "no such command"),
        ("/save", "no received file"),
        ("/cancel", "no file in view"),
        ("/members", "\"bob\" is not a group"),
        ("/kick bob", "\"bob\" is not a group"),
        ("/leave", "\"bob\" is not a group"),
        ("/connect", "trying already"),
    ] {
        seat.write(&format!("{draft}\n"));
        assert!(
            seat.app.state().banner().unwrap().text().contains(cause),
            "{}",
            seat.screen()
        );
        assert_eq!(seat.draft(), draft);
        seat.control('u');
    }
    assert!(seat.history("bob").is_empty());
}

#[test]
fn removing_a_friend_takes_a_yes() {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.write("hello\n/rename robert\n/remove\n");
    seat.assert_shows("Remove robert?");
    seat.key(Enter);
    assert_eq!(seat.history("robert"), ["hello"]);
    seat.write("/remove\ny");
    assert!(seat.app.home().contacts().unwrap().is_empty());
    seat.assert_shows("/invite NAME");
}

#[test]
fn the_owner_of_a_group_is_told_what_the_members_will_notice() {
    let mut seat = Seat::new(home(&["bob"]), 100, 24);
    seat.write("/group club\n/add bob\n/rename bores\n");
    seat.write("/remove\n");
    seat.assert_shows("Remove bores? It ends for everyone");
    seat.write("n/leave\n");
    seat.assert_shows("Leave bores? You started it, so it ends for everyone.");
    seat.write("y/remove\n");
    seat.assert_shows("Remove bores? The conversation is deleted");
}

#[test]
fn control_c_first_cuts_a_draft_and_then_quits() {
    let mut seat = Seat::new(home(&["bob"]), 80, 24);
    seat.write("unsent");
    assert_eq!((seat.control('c'), seat.draft()), (None, ""));
    seat.control('y');
    assert_eq!(seat.draft(), "unsent");
    assert_eq!(
        [seat.control('c'), seat.control('c')],
        [None, Some(Effect::Quit)]
    );
}

#[test]
fn paging_back_shows_every_message_and_loads_them_only_as_needed() {
    let mut home = home(&["bob"]);
    for number in 0..350 {
        home.send("bob", &format!("<{number}>")).unwrap();
    }
    let mut seat = Seat::new(home, 80, 24);
    assert_eq!(seat.app.state().pane().conversation.entries().count(), 100);
    let mut seen = String::new();
    for _ in 0..30 {
        seen += &seat.screen();
        seat.key(PageUp);
    }
    assert!((0..350).all(|number| seen.contains(&format!("<{number}>"))));
    seat.assert_shows("<0>");
    seat.key(Esc);
    seat.assert_shows("<349>");
}

#[test]
fn the_cursor_stands_after_wide_characters_and_follows_a_long_draft() {
    let mut seat = Seat::new(home(&["bob"]), 20, 6);
    seat.write("你好a");
    seat.terminal.backend_mut().assert_cursor_position((7, 4));
    seat.write(" and a good deal more, to the end");
    seat.assert_shows("end");
}

#[test]
fn no_keys_on_a_terminal_of_any_size_make_it_fail() {
    let mut rng = StdRng::seed_from_u64(7);
    let texts = [
        "你好 👩‍👩‍👧\u{301}",
        "\n",
        "/",
        "/help\n",
        "/status\n",
        "/link\n",
        "/remove\n",
        "/invite 名前\n",
        "/group g\n",
    ];
    let keys = [
        Tab,
        BackTab,
        Up,
        Down,
        PageUp,
        PageDown,
        Left,
        Right,
        Backspace,
        Esc,
        Enter,
        F(1),
    ];
    let mut seat = Seat::new(home(&["bob", "carol", &"long ".repeat(12)[..59]]), 80, 24);
    for _ in 0..3000 {
        match rng.random_range(0..5) {
            0 => seat.resize(rng.random_range(0..30), rng.random_range(0..10)),
            1 => seat.resize(rng.random_range(0..150), rng.random_range(0..30)),
            2 => seat.write(texts.choose(&mut rng).unwrap()),
            3 => drop(seat.key(*keys.choose(&mut rng).unwrap())),
            _ => drop(
                seat.control(
                    *['n', 'p', 'o', 'x', 'c', 'u', 'j', 'g']
                        .choose(&mut rng)
                        .unwrap(),
                ),
            ),
        }
    }
    seat.resize(80, 24);
    // A dialog may be open over a draft.
    seat.key(Esc);
    seat.control('c');
    seat.write("/open bob\n");
    seat.control('c');
    seat.write("still here\n");
    assert_eq!(seat.history("bob").last().unwrap(), "still here");
}
