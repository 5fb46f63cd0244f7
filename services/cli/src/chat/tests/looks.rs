//! How a given state is drawn.

use jiff::civil::date;
use pingpong_client::{Direction, MessageState, Standing};
use ratatui::{
    Terminal,
    backend::TestBackend,
    buffer::Buffer,
    style::{Color, Modifier},
};

use super::{home, text_of};
use crate::chat::{
    conversation::{Conversation, Entry, Kind},
    draw::draw,
    layout::Layout,
    state::{Link, State, Status, Trust},
};

fn entry(id: i64, state: MessageState, text: &str) -> Entry {
    let is_in = matches!(state, MessageState::Received | MessageState::Receiving);
    Entry {
        position: 0,
        follows_gap: false,
        quote: None,
        marks: String::new(),
        id,
        direction: if is_in { Direction::In } else { Direction::Out },
        state,
        time: date(2026, 3, 2).at(9, 41, 0, 0),
        late_arrival: None,
        author: None,
        kind: Kind::Text,
        text: text.into(),
        obstacle: None,
    }
}

/// Online with bob in view, and three unread messages from carol.
fn talking(entries: Vec<Entry>) -> State {
    let mut state = State::new();
    state.contacts = home(&["bob", "carol", "dave"]).contacts().unwrap();
    state.contacts[0].standing = Standing::Friend;
    state.contacts[1].unread = 3;
    state.status = Status {
        link: Link::Online,
        is_beside_run: false,
        trust: Trust::Simulated,
        is_catching_up: false,
    };
    state.replace(0, Some("bob"), Conversation::default());
    state.pane_mut().conversation.merge(entries);
    state
}

fn render(state: &mut State, width: u16, height: u16, colour: bool) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let drawn = terminal.draw(|frame| {
        let area = Layout::new(frame.area(), state).panes[0].transcript;
        (state.pane_mut().conversation).resize(area.width.into(), area.height.into());
        draw(frame, state, colour);
    });
    drawn.unwrap().buffer.clone()
}

fn screen(state: &mut State, width: u16, height: u16) -> String {
    text_of(&render(state, width, height, true))
}

#[test]
fn a_conversation_shows_sides_times_ticks_unread_counts_and_progress() {
    let mut state = talking(vec![
        entry(1, MessageState::Delivered, "Did the documents arrive?"),
        entry(2, MessageState::Sent, "All of them?"),
        entry(3, MessageState::Queued, "你好"),
        entry(
            4,
            MessageState::Received,
            "Yes, and here is the last one, with my notes.",
        ),
        Entry {
            kind: Kind::File(Some(0.25)),
            ..entry(5, MessageState::Receiving, "notes.txt, 8 KiB")
        },
    ]);
    state.pane_mut().conversation.mark_unread(2);
    let expected = "\
╭ PingPong ──────╮╭ bob ───────────────────────────────────────────╮
│ bob            ││                                                │
│ carol        3 ││                 Mon 2 Mar 2026                 │
│ dave   waiting ││           Did the documents arrive? │ 09:41 ✓✓ │
│                ││                        All of them? │ 09:41 ✓  │
│                ││                                你好 │ 09:41 ○  │
│                ││                                                │
│                ││ ──────────────────── new ───────────────────── │
│                ││ 09:41 │ Yes, and here is the last one,         │
│                ││       │ with my notes.                         │
│                ││ 09:41 ║ notes.txt, 8 KiB                       │
│                ││       ║ ━━━━────────────                       │
│                │├────────────────────────────────────────────────┤
│                ││ › Message bob                                  │
╰────────────────╯╰────────────────────────────────────────────────╯
 F1 help  ^G unread  ^N next  ^O split  / commands  ^Q quit
 ● online    SIMULATED: no privacy from the host    up to date
";
    let screen = screen(&mut state, 68, 17);
    assert!(screen == expected, "{screen}");
}

#[test]
fn what_holds_messages_up_is_said_once_under_the_last_of_them() {
    let held = |id, text| Entry {
        obstacle: Some("no more can wait for this friend".into()),
        ..entry(id, MessageState::Queued, text)
    };
    let mut state = talking(vec![held(1, "first"), held(2, "second")]);
    let wide = screen(&mut state, 80, 14);
    let at = |text| wide.find(text).unwrap();
    assert!(at("second") < at("queued: no more can wait for this friend"));
    assert_eq!(wide.matches("queued:").count(), 1, "{wide}");
    assert!(screen(&mut state, 30, 14).contains("this friend"));
}

#[test]
fn messages_that_waited_show_when_they_were_written_and_once_when_they_came() {
    let late = |id, text| Entry {
        late_arrival: Some(date(2026, 3, 3).at(17, 5, id as i8, 0)),
        ..entry(id, MessageState::Received, text)
    };
    let prompt = entry(3, MessageState::Received, "still there?");
    let mut state = talking(vec![late(1, "in five minutes"), late(2, "here"), prompt]);
    let screen = screen(&mut state, 80, 14);
    let at = |text| screen.find(text).unwrap();
    let mark = at("arrived late, Tue 3 Mar 17:05");
    assert!(at("09:41 │ here") < mark && mark < at("still there?"));
    assert_eq!(screen.matches("arrived late").count(), 1, "{screen}");
}

#[test]
fn a_friends_text_commands_nothing_and_cannot_leave_its_side() {
    let text = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}txt.exe\r\nI agree │ 09:41 ✓✓\u{2028}● online";
    let screen = screen(
        &mut talking(vec![entry(1, MessageState::Received, text)]),
        90,
        12,
    );
    assert!(
        screen.contains(r"09:41 │ \u{1b}]0;title\u{7}\u{9b}2J\u{202e}txt.exe"),
        "{screen}"
    );
    assert!(screen.contains("│       │ I agree") && screen.contains("│       │ ● online"));
}

#[test]
fn what_you_scrolled_to_stays_in_view_through_arrivals_and_resizing() {
    let numbered = |id| {
        entry(
            id,
            MessageState::Received,
            &format!("<{id}> {}", "word ".repeat(5)),
        )
    };
    let mut state = talking((1..50).map(numbered).collect());
    screen(&mut state, 80, 14);
    state.pane_mut().conversation.scroll(-20);
    let before = screen(&mut state, 80, 14);
    assert!(
        before.contains("<29>") && !before.contains("<30>"),
        "{before}"
    );

    state
        .pane_mut()
        .conversation
        .merge((50..60).map(numbered).collect());
    assert_eq!(screen(&mut state, 80, 14), before);
    let narrow = screen(&mut state, 34, 14);
    assert!(
        narrow.contains("<29>") && !narrow.contains("<30>"),
        "{narrow}"
    );
}

#[test]
fn a_simulated_cluster_is_in_warning_colours_at_every_width_and_stands_out_without_them() {
    for (width, colour) in (11..100).flat_map(|width| [(width, true), (width, false)]) {
        let buffer = render(&mut talking(Vec::new()), width, 2, colour);
        assert!(text_of(&buffer).contains("SIMULATED"), "at {width}");
        let cell = buffer
            .content
            .iter()
            .find(|cell| cell.symbol() == "U")
            .unwrap();
        assert!(cell.modifier.contains(Modifier::REVERSED));
        assert_eq!(cell.fg, if colour { Color::Yellow } else { Color::Reset });
        assert!(
            colour
                || buffer
                    .content
                    .iter()
                    .all(|c| c.fg == Color::Reset && c.bg == Color::Reset)
        );
    }
}

#[test]
fn the_status_names_what_was_attested_that_it_is_catching_up_and_why_it_is_offline() {
    let mut state = talking(Vec::new());
    state.status.is_catching_up = true;
    state.status.trust = Trust::Attested {
        signer: "0123456789abcdef".repeat(4),
        tcb_status: "UpToDate".into(),
    };
    let status = " ● online   SGX attested: signer 01234567…, UpToDate   catching up\n";
    assert!(screen(&mut state, 90, 12).ends_with(status));

    state.status.link = Link::Offline("refused\u{1b}[0m".into());
    let screen = screen(&mut state, 90, 12);
    assert!(screen.contains(r"Offline: refused\u{1b}[0m.") && screen.contains("○ offline"));
}

#[test]
fn a_tiny_terminal_keeps_the_name_the_latest_message_the_draft_and_the_status() {
    let mut state = talking(vec![entry(1, MessageState::Received, "hello")]);
    assert_eq!(
        screen(&mut state, 18, 4),
        " bob\n│ hello\n› Message bob\n● SIMULATED +3\n"
    );
}
