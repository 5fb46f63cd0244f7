//! Shows the state, and changes nothing. All text from outside goes through [`super::text`].

mod ascii;
mod dialog;
mod pane;
mod sidebar;
mod status;
mod theme;
mod transcript;

use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Style},
    text::Line,
};

pub(super) use self::{ascii::foreign_locale, dialog::max_scroll};
use super::{layout::Layout, state::State, text::paragraph};

pub(super) fn draw(frame: &mut Frame<'_>, state: &State, colour: bool) {
    let layout = Layout::new(frame.area(), state);
    sidebar::draw(frame, layout.sidebar, state);
    for place in &layout.panes {
        pane::draw(frame, place, state);
    }
    status::draw_banner(frame, layout.banner, state);
    status::draw(frame, layout.status, state, layout.sidebar.is_empty());
    match &state.dialog {
        Some(open) => dialog::draw(frame, layout.body, open),
        None => pane::draw_suggestions(frame, &layout, state),
    }
    if state.is_ascii {
        ascii::keep_to_ascii(frame.buffer_mut());
    }
    // Nothing is told by colour alone, so it can simply be left out.
    if !colour {
        for cell in &mut frame.buffer_mut().content {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
}

/// Draws one line a row, for as many as fit.
fn lines<'a>(frame: &mut Frame<'_>, area: Rect, lines: impl IntoIterator<Item = Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(line, row);
    }
}

fn wrapped(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let rows = paragraph(text, width.into()).into_iter();
    rows.map(|row| Line::styled(row, style)).collect()
}
