//! The messages: a friend's on the left, and yours on the right.
//!
//! Every row of a message has a bar beside it, and the time and the ticks are beyond the bar. So
//! no text can pass for a message of yours, or for anything that the messenger says.

use pingpong_client::{Direction, MessageState};
use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use super::{lines, theme::*};
use crate::chat::{
    conversation::{Bubble, Kind, Margins, Part},
    layout::rows,
    state::Pane,
    text::{clipped, columns},
};

const MAX_PROGRESS_COLUMNS: usize = 40;

pub(super) fn draw(frame: &mut Frame<'_>, mut area: Rect, pane: &Pane) {
    let (name, width) = (pane.name.as_deref().unwrap_or_default(), area.width.into());
    let view = pane.conversation.view();
    let is_selected = |bubble: &Bubble| pane.conversation.selected() == Some(bubble.entry.id);
    let view: Vec<_> = view
        .map(
            |(bubble, part)| match (part, row(bubble, part, name, width)) {
                (Part::Line(_), row) if is_selected(bubble) => row.patch_style(PLAIN.reversed()),
                (_, row) => row,
            },
        )
        .collect();
    // A short conversation sits just above the draft.
    let above = area.height.saturating_sub(rows(view.len()));
    (area.y, area.height) = (area.y + above, area.height - above);
    lines(frame, area, view);
}

fn row<'a>(bubble: &'a Bubble, part: Part, name: &str, width: usize) -> Line<'a> {
    let (entry, margins) = (&bubble.entry, Margins::of(width));
    let speaker = speaker(entry.author.as_deref().unwrap_or(name));
    let body = match (part, entry.kind) {
        (Part::Day, _) => {
            let day = entry.time.strftime("%a %-d %b %Y").to_string();
            return Line::styled(day, FAINT).centered();
        }
        (Part::Missing, _) => {
            return Line::styled(clipped(crate::message::GAP, width), CAUTION).centered();
        }
        (Part::Unread, _) => {
            return Line::styled(format!("{:─^width$}", " new "), UNREAD.not_bold());
        }
        (Part::Author, _) => {
            let author = clipped(
                entry.author.as_deref().unwrap_or_default(),
                margins.text_columns,
            );
            let indent = if margins.with_time { 6 } else { 0 };
            return Line::styled(format!("{:indent$}{author}", ""), speaker.bold());
        }
        (Part::Late, _) => {
            let arrival = entry.late_arrival.unwrap_or(entry.time);
            let mark = arrival.strftime("arrived late, %a %-d %b %H:%M");
            return Line::styled(mark.to_string(), CAUTION);
        }
        (Part::Obstacle(line), _) => {
            return Line::styled(&bubble.obstacle[line], CAUTION).right_aligned();
        }
        (Part::Line(line), Kind::Notice) => {
            return Line::styled(&bubble.lines[line], FAINT.italic()).centered();
        }
        (Part::Quote, _) => vec![Span::styled(
            bubble.quote.as_deref().unwrap_or_default(),
            FAINT,
        )],
        (Part::Marks(line), _) => vec![Span::styled(&bubble.marks[line], FAINT)],
        (Part::Line(line), Kind::Deleted) => {
            vec![Span::styled(&bubble.lines[line], FAINT.italic())]
        }
        (Part::Line(0), Kind::File(_)) => vec![Span::styled(&bubble.lines[0], STRONG)],
        (Part::Line(line), _) => vec![Span::raw(&bubble.lines[line])],
        (Part::Progress, Kind::File(Some(part))) => progress(part, bubble.columns),
        (Part::Gap | Part::Progress, _) => return Line::default(),
    };
    let is_first = part == Part::Line(0);
    let time = match (margins.with_time, is_first) {
        (true, true) => entry.time.strftime("%H:%M ").to_string(),
        (true, false) => " ".repeat(6),
        (false, _) => String::new(),
    };
    let time = Span::styled(time, entry.late_arrival.map_or(FAINT, |_| CAUTION));
    // A file and our own remarks have bars of their own, which no text can have.
    let bar = match (part, entry.kind) {
        (Part::Quote | Part::Marks(_), _) | (_, Kind::Deleted) => "┆",
        (_, Kind::Text) => "│",
        _ => "║",
    };
    if entry.direction == Direction::In {
        let start = [time, Span::styled(bar, speaker), " ".into()];
        return start.into_iter().chain(body).collect();
    }
    let used: usize = body.iter().map(|span| columns(&span.content)).sum();
    let (ticks, style) = if is_first {
        ticks(entry.state)
    } else {
        ("  ", PLAIN)
    };
    let end = [
        " ".repeat(bubble.columns.saturating_sub(used) + 1).into(),
        Span::styled(bar, ACCENT),
        " ".into(),
        time,
        Span::styled(ticks, style),
    ];
    Line::from_iter(body.into_iter().chain(end)).right_aligned()
}

fn ticks(state: MessageState) -> (&'static str, Style) {
    match state {
        MessageState::Queued => ("○ ", FAINT),
        MessageState::Sent => ("✓ ", FAINT),
        MessageState::Delivered => ("✓✓", GOOD),
        MessageState::Cancelled => ("✗ ", BAD),
        _ => ("  ", PLAIN),
    }
}

fn progress(part: f64, columns: usize) -> Vec<Span<'static>> {
    let columns = columns.min(MAX_PROGRESS_COLUMNS);
    let done = ((part * columns as f64) as usize).min(columns);
    vec![
        Span::styled("━".repeat(done), ACCENT),
        Span::styled("─".repeat(columns - done), FAINT),
    ]
}
