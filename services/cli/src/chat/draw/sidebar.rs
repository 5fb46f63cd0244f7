//! The list of friends and groups.

use pingpong_client::{Contact, Standing, Verification};
use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
    widgets::{Block, BorderType},
};

use super::{lines, theme::*};
use crate::chat::{
    state::State,
    text::{clipped, columns},
};

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, state: &State) {
    if area.is_empty() {
        return;
    }
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(FAINT)
        .title(Span::styled(" PingPong ", STRONG.not_dim()));
    let inner = block.inner(area);

    let (contacts, height) = (&state.contacts, usize::from(inner.height));
    let is_focused = |contact: &Contact| state.pane().name.as_ref() == Some(&contact.name);
    let focused = contacts.iter().position(is_focused).unwrap_or(0);
    let first = (focused.saturating_sub(height / 2)).min(contacts.len().saturating_sub(height));
    let (above, rest) = contacts.split_at(first);
    let (visible, below) = rest.split_at(height.min(rest.len()));
    if !above.is_empty() {
        block = block.title(more('↑', above));
    }
    if !below.is_empty() {
        block = block.title_bottom(more('↓', below));
    }
    frame.render_widget(block, area);
    let row = |contact| row(contact, is_focused(contact), inner.width.into(), state);
    lines(frame, inner, visible.iter().map(row));
}

/// Stands for contacts that are scrolled out of sight.
fn more(arrow: char, contacts: &[Contact]) -> Line<'static> {
    let has_unread = contacts.iter().any(|it| it.unread > 0 && !it.is_muted);
    let style = if has_unread { UNREAD.not_dim() } else { FAINT };
    Line::styled(format!(" {arrow}{} ", contacts.len()), style).right_aligned()
}

fn row(contact: &Contact, is_focused: bool, width: usize, state: &State) -> Line<'static> {
    let unread = if contact.is_muted {
        FAINT
    } else {
        UNREAD.reversed()
    };
    let (badge, badge_style) = match (contact.unread, contact.standing) {
        (100.., _) => (" 99+ ".into(), unread),
        (count @ 1.., _) => (format!(" {count} "), unread),
        (_, Standing::Friend) if contact.verification == Verification::Changed => {
            (" new key ".into(), BAD)
        }
        _ if state.has_draft(&contact.name) => (" draft ".into(), FAINT),
        (_, Standing::Friend | Standing::Member) => (" ".into(), PLAIN),
        (_, Standing::Invited | Standing::Accepted) => (" waiting ".into(), FAINT),
        (_, Standing::Refused) => (" refused ".into(), BAD),
        _ => (" ended ".into(), FAINT),
    };
    let style = match (is_focused, state.pane_of(&contact.name), contact.unread) {
        (true, ..) => SELECTED,
        (_, Some(_), _) => ACCENT,
        (.., 1..) if !contact.is_muted => STRONG,
        _ => PLAIN,
    };
    let room = width.saturating_sub(badge.len() + 1);
    let name = clipped(&label(contact), room);
    let padding = room.saturating_sub(columns(&name));
    let badge_style = if is_focused && contact.unread == 0 {
        style
    } else {
        badge_style
    };
    Line::from(vec![
        Span::styled(format!(" {name}{:padding$}", ""), style),
        Span::styled(badge, badge_style),
    ])
}

pub(super) fn label(contact: &Contact) -> String {
    let mark = if contact.is_group { "# " } else { "" };
    format!("{mark}{}", contact.name)
}
