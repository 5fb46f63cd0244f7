//! What each key means.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::editor::{Edit, Reach};

/// The keys, as the help lists them.
pub(super) const KEYS: [(&str, &str); 12] = [
    ("Enter", "Send. Alt-Enter or Ctrl-J starts a new line"),
    ("Ctrl-N, Ctrl-P", "The next or the previous conversation"),
    ("Ctrl-G", "The next conversation with unread messages"),
    (
        "Ctrl-O, Ctrl-X",
        "Open another conversation beside this one, or close this one",
    ),
    ("Tab", "Go to the next side, or complete a command"),
    ("PgUp, PgDn, ↑, ↓", "Scroll. Esc returns to the latest"),
    (
        "Shift-↑, Shift-↓",
        "Choose the message for /reply, /edit, /react, /delete or /unsend. So does Ctrl-R",
    ),
    (
        "Ctrl-A, Ctrl-E",
        "The start or the end of the line. Alt-B and Alt-F move by words",
    ),
    (
        "Ctrl-W, -U, -K",
        "Cut a word, to the start, or to the end. Ctrl-Y puts it back",
    ),
    ("Ctrl-L", "Repaint the screen"),
    ("Ctrl-C", "Cut the draft, or quit if there is none"),
    ("Ctrl-Q", "Quit"),
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action {
    Edit(Edit),
    Paste(String),
    Submit,
    /// Completes a command, or else moves between the panes, this way.
    Tab(isize),
    /// Moves through the draft, or else scrolls. Negative is up.
    Row(isize),
    Page(isize),
    /// Moves the selection by a message.
    Select(isize),
    /// Shows a neighbour in the list of conversations.
    Switch(isize),
    NextUnread,
    Split,
    ClosePane,
    Escape,
    Interrupt,
    Help,
    Repaint,
    Quit,
    /// Whether the terminal's window is in front.
    Watch(bool),
}

pub(super) fn interpret(event: Event) -> Option<Action> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => interpret_key(key),
        // Terminals paste a line break as a carriage return.
        Event::Paste(text) => Some(Action::Paste(
            text.replace("\r\n", "\n").replace('\r', "\n"),
        )),
        Event::FocusGained => Some(Action::Watch(true)),
        Event::FocusLost => Some(Action::Watch(false)),
        Event::Resize(..) => Some(Action::Repaint),
        _ => None,
    }
}

fn interpret_key(key: KeyEvent) -> Option<Action> {
    use KeyCode::*;
    const PLAIN: KeyModifiers = KeyModifiers::NONE;
    const CTRL: KeyModifiers = KeyModifiers::CONTROL;
    const ALT: KeyModifiers = KeyModifiers::ALT;
    let go = |reach| Action::Edit(Edit::Move(reach));
    let delete = |reach| Action::Edit(Edit::Delete(reach));
    let insert = |character: char| Action::Edit(Edit::Insert(character.into()));

    Some(match (key.modifiers - KeyModifiers::SHIFT, key.code) {
        (PLAIN, Char(character)) => insert(character),
        (ALT, Enter) | (CTRL, Char('j')) => insert('\n'),
        (PLAIN, Enter) if key.modifiers == KeyModifiers::SHIFT => insert('\n'),
        (PLAIN, Enter) => Action::Submit,

        (PLAIN, Left) | (CTRL, Char('b')) => go(Reach::Left),
        (PLAIN, Right) | (CTRL, Char('f')) => go(Reach::Right),
        (CTRL | ALT, Left) | (ALT, Char('b')) => go(Reach::WordLeft),
        (CTRL | ALT, Right) | (ALT, Char('f')) => go(Reach::WordRight),
        (PLAIN, Home) | (CTRL, Char('a')) => go(Reach::LineStart),
        (PLAIN, End) | (CTRL, Char('e')) => go(Reach::LineEnd),
        (PLAIN, Backspace) | (CTRL, Char('h')) => delete(Reach::Left),
        (PLAIN, Delete) | (CTRL, Char('d')) => delete(Reach::Right),
        (CTRL | ALT, Backspace) | (CTRL, Char('w')) => delete(Reach::WordLeft),
        (CTRL, Delete) | (ALT, Char('d')) => delete(Reach::WordRight),
        (CTRL, Char('u')) => delete(Reach::LineStart),
        (CTRL, Char('k')) => delete(Reach::LineEnd),
        (CTRL, Char('y')) => Action::Edit(Edit::Yank),

        (PLAIN, Tab) => Action::Tab(1),
        (PLAIN, BackTab) => Action::Tab(-1),
        (PLAIN, Up) if key.modifiers == KeyModifiers::SHIFT => Action::Select(-1),
        (PLAIN, Down) if key.modifiers == KeyModifiers::SHIFT => Action::Select(1),
        (CTRL, Char('r')) => Action::Select(-1),
        (PLAIN, Up) => Action::Row(-1),
        (PLAIN, Down) => Action::Row(1),
        (PLAIN, PageUp) => Action::Page(-1),
        (PLAIN, PageDown) => Action::Page(1),
        (CTRL, Char('p')) | (ALT, Up) => Action::Switch(-1),
        (CTRL, Char('n')) | (ALT, Down) => Action::Switch(1),
        (CTRL, Char('g')) => Action::NextUnread,
        (CTRL, Char('o')) => Action::Split,
        (CTRL, Char('x')) => Action::ClosePane,

        (_, Esc) => Action::Escape,
        (CTRL, Char('c')) => Action::Interrupt,
        (_, F(1)) => Action::Help,
        (CTRL, Char('l')) => Action::Repaint,
        (CTRL, Char('q')) => Action::Quit,
        _ => return None,
    })
}
