//! The two lowest lines: a notice or the hints, and the status.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use super::{lines, theme::*, wrapped};
use crate::chat::{
    state::{Link, Notice, State, Status, Trust},
    text::{clipped, shown},
};

/// One part of the status line, in wordings that get shorter.
type Item = (Style, [String; 3]);

pub(super) fn draw_banner(frame: &mut Frame<'_>, area: Rect, state: &State) {
    let banner = match state.banner() {
        Some(Notice::Info(text)) => wrapped(&text, area.width, ACCENT),
        Some(Notice::Error(text)) => wrapped(&text, area.width, BAD.bold()),
        None if state.dialog.is_some() => Vec::new(),
        None => vec![hints(state, area.width.into())],
    };
    lines(frame, area, banner);
}

/// `with_unread` is for a screen that has no list of contacts to show that.
pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, state: &State, with_unread: bool) {
    let status = &state.status;
    let unread = unread(state).filter(|_| with_unread);
    let items = [
        Some(link(status)),
        Some(trust(&status.trust)),
        unread,
        progress(status),
    ];
    let wording = |(brevity, count): (usize, usize)| {
        let gap = ["   ", "  ", " "][brevity];
        let parts = items[..count]
            .iter()
            .flatten()
            .flat_map(|(style, wordings)| {
                [
                    Span::raw(gap),
                    Span::styled(wordings[brevity].clone(), *style),
                ]
            });
        let indent = " ".repeat(usize::from(brevity < 2));
        Line::from_iter([indent.into()].into_iter().chain(parts.skip(1)))
    };
    // Shorter words, then no progress, and at last only marks.
    let mut choices = [(0, 4), (1, 4), (1, 3)].into_iter().map(wording);
    let fitting = choices.find(|line| line.width() <= area.width.into());
    lines(frame, area, [fitting.unwrap_or_else(|| wording((2, 3)))]);
}

fn link(status: &Status) -> Item {
    let (style, mark, word) = match status.link {
        Link::Online => (GOOD, "●", "online"),
        Link::Connecting => (CAUTION, "◌", "connecting"),
        Link::Offline(_) => (BAD, "○", "offline"),
        Link::Stopped(_) => (BAD, "✗", "stopped"),
    };
    let through = if status.is_beside_run { " via run" } else { "" };
    let long = format!("{mark} {word}{through}");
    (style, [long, format!("{mark} {word}"), mark.into()])
}

fn trust(trust: &Trust) -> Item {
    match trust {
        Trust::Pending => (
            FAINT,
            ["SGX not attested yet", "not attested", "SGX?"].map(Into::into),
        ),
        Trust::Simulated => {
            let wordings = [
                " SIMULATED: no privacy from the host ",
                " SIMULATED ",
                "SIMULATED",
            ];
            (WARNING, wordings.map(Into::into))
        }
        Trust::Nothing => (
            GOOD,
            ["PIR: private from the server", "PIR mode", "PIR"].map(Into::into),
        ),
        Trust::Attested { signer, tcb_status } => {
            let long = format!(
                "SGX attested: signer {}, {}",
                clipped(signer, 9),
                shown(tcb_status)
            );
            (GOOD, [long, "SGX attested".into(), "SGX".into()])
        }
    }
}

fn progress(status: &Status) -> Option<Item> {
    let (style, words) = match status.is_catching_up {
        true => (CAUTION.bold(), "catching up"),
        false => (FAINT, "up to date"),
    };
    (status.link == Link::Online).then(|| (style, [words, words, ""].map(Into::into)))
}

fn unread(state: &State) -> Option<Item> {
    let count: u64 = state.contacts.iter().map(|c| u64::from(c.unread)).sum();
    let long = format!("{count} unread");
    (count > 0).then(|| (UNREAD, [long.clone(), long, format!("+{count}")]))
}

/// The keys that are of use now, for as many as fit.
fn hints(state: &State, width: usize) -> Line<'static> {
    let (panes, contacts) = (state.panes.len(), state.contacts.len());
    let waiting = format!("{} waiting", state.requests);
    let hints = [
        ("F1", "help", true),
        ("/requests", &waiting, state.requests > 0),
        (
            "^G",
            "unread",
            state.contacts.iter().any(|contact| contact.unread > 0),
        ),
        ("^N", "next", contacts > panes),
        ("Tab", "other side", panes > 1),
        ("^O", "split", contacts > panes),
        ("^X", "close", panes > 1),
        ("/", "commands", true),
        ("^Q", "quit", true),
    ];
    let mut line = Line::default();
    for (key, meaning, _) in hints.into_iter().filter(|&(.., is_useful)| is_useful) {
        if line.width() + key.len() + meaning.len() < width {
            line.extend([Span::raw(key), Span::styled(format!(" {meaning}  "), FAINT)]);
        }
    }
    line
}
