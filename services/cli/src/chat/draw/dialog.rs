//! The pages that cover the conversations.

use ratatui::{
    Frame,
    layout::{Margin, Rect},
    text::{Line, Span},
    widgets::{Block, BorderType, Clear},
};

use super::{lines, theme::*, wrapped};
use crate::chat::{
    layout::rows,
    state::{Dialog, Invitation},
    text::{columns, paragraph, shown},
};
use crate::{backup::FIRST_BACKUP, devices::LINK_WARNING};

const MAX_COLUMNS: u16 = 88;
const BORDER: Margin = Margin::new(2, 1);
/// A code has four light modules all round, two to a row. It is still read without these rows.
const SPARE_CODE_ROWS: u16 = 3;

pub(super) fn draw(frame: &mut Frame<'_>, body: Rect, dialog: &Dialog) {
    match dialog {
        Dialog::Page {
            title,
            items,
            scroll,
        } => {
            let keys = if max_scroll(items, body) > 0 {
                "↑ ↓ scroll · Esc closes"
            } else {
                "Esc closes"
            };
            let text = table(items, body).split_off((*scroll).min(max_scroll(items, body)));
            draw_box(frame, body, title, text, keys);
        }
        Dialog::Question { text, .. } => {
            let text = wrapped(text, inner_columns(body), PLAIN);
            draw_box(
                frame,
                body,
                "Are you sure?",
                text,
                "y yes · any other key no",
            );
        }
        Dialog::Passphrase(asked) => {
            let advice = match (asked.is_new, &asked.first) {
                (true, None) => FIRST_BACKUP,
                (true, Some(_)) => "Type it again.",
                (false, _) => "Type the passphrase of your backups.",
            };
            let text = format!("{advice}\n\n{}", "*".repeat(asked.typed.chars().count()));
            let text = wrapped(&text, inner_columns(body), PLAIN);
            draw_box(frame, body, "Backup", text, "Enter goes on · Esc cancels");
        }
        Dialog::Invitation {
            invitation,
            code_only: true,
        } => draw_code_alone(frame, &invitation.code),
        Dialog::Invitation { invitation, .. } => draw_invitation(frame, body, invitation),
    }
}

/// How far a page with these items can be scrolled.
pub(in crate::chat) fn max_scroll(items: &[(&str, String)], body: Rect) -> usize {
    let room = body.inner(BORDER).height.max(1);
    table(items, body).len().saturating_sub(room.into())
}

fn inner_columns(body: Rect) -> u16 {
    body.width
        .min(MAX_COLUMNS)
        .saturating_sub(2 * BORDER.horizontal)
}

fn table(items: &[(&str, String)], body: Rect) -> Vec<Line<'static>> {
    let width = usize::from(inner_columns(body));
    let widest = items
        .iter()
        .map(|(heading, _)| columns(heading))
        .max()
        .unwrap_or(0);
    // Where two columns do not fit, a heading stands above its text.
    let indent = if widest > 0 && 2 * widest < width {
        widest + 2
    } else {
        0
    };
    let mut table = Vec::new();
    for (heading, text) in items {
        let mut heading = *heading;
        if indent == 0 && !heading.is_empty() {
            table.push(Line::styled(
                std::mem::take(&mut heading).to_owned(),
                ACCENT,
            ));
        }
        for row in paragraph(text, width - indent) {
            let heading = format!("{:indent$}", std::mem::take(&mut heading));
            table.push(Line::from(vec![Span::styled(heading, ACCENT), row.into()]));
        }
    }
    table
}

fn draw_box(frame: &mut Frame<'_>, body: Rect, title: &str, text: Vec<Line<'_>>, keys: &str) {
    let height = rows(text.len()).saturating_add(2 * BORDER.vertical);
    let area = centred(body, MAX_COLUMNS, height);
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(ACCENT)
        .title(Span::styled(format!(" {} ", shown(title)), STRONG))
        .title_bottom(Line::from(format!(" {keys} ")).right_aligned());
    frame.buffer_mut().set_style(body, FAINT);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    lines(frame, area.inner(BORDER), text);
}

/// It has no border, and nothing stands beside the link, so that a mouse selects only that.
fn draw_invitation(frame: &mut Frame<'_>, body: Rect, invitation: &Invitation) {
    let Invitation {
        name,
        link,
        code,
        is_for_device,
    } = invitation;
    let advice = match is_for_device {
        true => format!("On {name}, run: pingpong init --profile FILE --link LINK. {LINK_WARNING}"),
        false => format!(
            "Give this link to {name} over a channel that you trust. Whoever accepts it first \
             becomes that friend."
        ),
    };
    let gap = || vec![Line::default()];
    let link = wrapped(link, body.width, ACCENT);
    let keys = wrapped(
        "c copies · Tab shows the QR code alone · Esc closes",
        body.width,
        FAINT,
    );
    let mut text = [
        wrapped(&advice, body.width, STRONG),
        gap(),
        link.clone(),
        gap(),
        keys.clone(),
    ]
    .concat();
    if text.len() > body.height.into() {
        text = [link, keys].concat();
    }
    let used = rows(text.len() + 1).min(body.height);
    frame.render_widget(Clear, body);
    lines(frame, body, text);
    draw_code(
        frame,
        Rect::new(body.x, body.y + used, body.width, body.height - used),
        code,
    );
}

fn draw_code_alone(frame: &mut Frame<'_>, code: &str) {
    let screen = frame.area();
    frame.render_widget(Clear, screen);
    if !draw_code(frame, screen, code) {
        let (width, height) = code_size(code);
        let height = height - SPARE_CODE_ROWS;
        let text = format!("The QR code needs {width} columns and {height} rows. Tab goes back.");
        lines(frame, screen, wrapped(&text, screen.width, PLAIN));
    }
}

/// Returns whether it fits.
fn draw_code(frame: &mut Frame<'_>, area: Rect, code: &str) -> bool {
    let (width, height) = code_size(code);
    let surplus = height.saturating_sub(area.height);
    let fits = width <= area.width && surplus <= SPARE_CODE_ROWS;
    if fits {
        let code = code.lines().skip((surplus / 2).into());
        lines(
            frame,
            centred(area, width, height),
            code.map(|row| Line::styled(row, CODE)),
        );
    }
    fits
}

fn code_size(code: &str) -> (u16, u16) {
    let width = code.lines().next().map_or(0, columns);
    (rows(width), rows(code.lines().count()))
}

fn centred(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    let (left, above) = ((area.width - width) / 2, (area.height - height) / 2);
    Rect::new(area.x + left, area.y + above, width, height)
}
