//! One side: a title, a conversation and a draft.

use pingpong_client::{Contact, Standing, Verification};
use ratatui::{
    Frame,
    layout::{Position, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear},
};

use super::{lines, sidebar::label, theme::*, transcript, wrapped};
use crate::{
    chat::{
        command,
        layout::{Layout, PROMPT, PaneLayout, rows},
        state::{Pane, State},
        text::{clipped, shown},
    },
    contacts::{explain, marks},
};

const WELCOME: &str = "/invite NAME makes a link to give to a friend.\n\
    If a friend gave you a link, paste it here.\n\n\
    F1 lists the keys and the commands.";
const MAX_SUGGESTIONS: usize = 8;

pub(super) fn draw(frame: &mut Frame<'_>, place: &PaneLayout, state: &State) {
    let (pane, is_focused) = (&state.panes[place.index], place.index == state.focus);
    let contact = pane.name.as_ref().and_then(|name| state.contact(name));
    let style = if is_focused { ACCENT } else { FAINT };
    draw_frame(frame, place, pane, contact, style);
    match contact {
        Some(_) if pane.conversation.entries().next().is_some() => {
            transcript::draw(frame, place.transcript, pane);
        }
        Some(contact) => draw_centred(frame, place.transcript, &introduction(contact)),
        None if state.contacts.is_empty() => draw_centred(frame, place.transcript, WELCOME),
        None => draw_centred(frame, place.transcript, "Ctrl-N opens a conversation."),
    }
    let cursor = draw_draft(frame, place, pane, contact, style);
    if is_focused && state.dialog.is_none() && place.draft.contains(cursor) {
        frame.set_cursor_position(cursor);
    }
}

/// The commands that the focused draft may become, just above it.
pub(super) fn draw_suggestions(frame: &mut Frame<'_>, layout: &Layout, state: &State) {
    let Some(place) = layout.panes.iter().find(|place| place.index == state.focus) else {
        return;
    };
    let mut commands = command::matching(state.pane().draft.text());
    commands.truncate(MAX_SUGGESTIONS.min(place.transcript.height.into()));
    let height = rows(commands.len());
    let area = Rect {
        y: place.transcript.bottom() - height,
        height,
        ..place.transcript
    };
    let column = commands
        .iter()
        .map(|c| c.usage.len() + 2)
        .max()
        .unwrap_or(0);
    let room = usize::from(area.width).saturating_sub(column);
    let suggestions = commands.iter().map(|command| {
        Line::from(vec![
            Span::styled(format!("{:column$}", command.usage), ACCENT),
            Span::styled(clipped(command.summary, room), FAINT),
        ])
    });
    frame.render_widget(Clear, area);
    lines(frame, area, suggestions);
}

fn draw_frame(
    frame: &mut Frame<'_>,
    place: &PaneLayout,
    pane: &Pane,
    contact: Option<&Contact>,
    style: Style,
) {
    let room = usize::from(place.whole.width).saturating_sub(4);
    let name = clipped(&contact.map_or("Welcome".into(), label), room);
    let mut title = Line::from(Span::styled(format!(" {name} "), style.bold().not_dim()));
    if let Some(contact) =
        contact.filter(|c| !matches!(c.standing, Standing::Friend | Standing::Member))
    {
        let room = room.saturating_sub(title.width());
        title.push_span(Span::styled(
            clipped(&format!("{} ", explain(contact.standing)), room),
            CAUTION,
        ));
    }
    if let Some(contact) = contact
        && let marks @ [_, ..] = &marks(contact)[..]
    {
        let room = room.saturating_sub(title.width());
        let style = match contact.verification {
            Verification::Changed => BAD.bold().not_dim(),
            _ => FAINT,
        };
        title.push_span(Span::styled(
            clipped(&format!("{} ", marks.join(" · ")), room),
            style,
        ));
    }
    let below = match contact.map_or(0, |contact| contact.unread) {
        _ if pane.conversation.is_following() => Line::default(),
        0 => Line::styled(" ↓ Esc ", style),
        count => Line::styled(format!(" ↓ {count} new · Esc "), UNREAD),
    };
    let top = Rect {
        height: place.whole.height.min(1),
        ..place.whole
    };
    if place.has_border {
        let block = Block::bordered().border_type(BorderType::Rounded);
        frame.render_widget(block.border_style(style).title(title), place.whole);
        let rule = Rect {
            y: place.transcript.bottom(),
            ..top
        };
        let dashes = "─".repeat(usize::from(rule.width) - 2);
        frame.render_widget(Line::styled(format!("├{dashes}┤"), style), rule);
        frame.render_widget(
            below.right_aligned(),
            Rect {
                width: rule.width - 2,
                ..rule
            },
        );
    } else if place.draft.y > top.y {
        frame.render_widget(title.style(style.reversed()), top);
        frame.render_widget(below.right_aligned(), top);
    }
}

/// Returns where the cursor is.
fn draw_draft(
    frame: &mut Frame<'_>,
    place: &PaneLayout,
    pane: &Pane,
    contact: Option<&Contact>,
    style: Style,
) -> Position {
    let (area, text) = (place.draft, pane.draft.text());
    let prompt = Rect::new(
        place.transcript.x,
        area.y,
        area.x - place.transcript.x,
        area.height,
    );
    lines(frame, prompt, [Line::styled(PROMPT, style)]);
    if text.is_empty() {
        let hint = match contact.map(|contact| (&contact.name, contact.standing)) {
            None | Some((_, Standing::Refused | Standing::Removed | Standing::Left)) => {
                "Type / for commands".into()
            }
            Some((name, _)) => format!("Message {name}"),
        };
        lines(
            frame,
            area,
            [Line::styled(clipped(&hint, area.width.into()), FAINT)],
        );
    }
    let wrapped = pane.draft.wrapped(place.draft_columns());
    let first = (wrapped.cursor_row + 1).saturating_sub(area.height.max(1).into());
    let visible = wrapped.rows[first..].iter();
    lines(
        frame,
        area,
        visible.map(|row| shown(&text[row.clone()]).into()),
    );
    let column = wrapped.cursor_column.min(place.draft_columns());
    Position::new(
        area.x + rows(column),
        area.y + rows(wrapped.cursor_row - first),
    )
}

fn introduction(Contact { name, standing, .. }: &Contact) -> String {
    match standing {
        Standing::Invited => format!(
            "Waiting for {name} to accept. You can write already.\n/link shows the invitation again."
        ),
        Standing::Accepted => format!("Waiting for {name} to come online. You can write already."),
        Standing::Friend => "No messages yet.\n/safety checks that nobody is between you.".into(),
        Standing::Member => "No messages yet.\n/members lists who is here.".into(),
        other => explain(*other).into(),
    }
}

fn draw_centred(frame: &mut Frame<'_>, mut area: Rect, text: &str) {
    let text = wrapped(text, area.width, FAINT);
    let above = area.height.saturating_sub(rows(text.len())) / 2;
    (area.y, area.height) = (area.y + above, area.height - above);
    lines(frame, area, text.into_iter().map(Line::centered));
}
