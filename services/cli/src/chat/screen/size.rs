//! The size of a terminal, which may not know its own.

use std::{env, io};

use ratatui::layout::Rect;
use rustix::termios::tcgetwinsize;

/// No screen has more columns or rows. Serial lines report 0, and some containers 65535.
const MAX_CREDIBLE: u16 = 2000;
/// Every cell costs memory and time.
const MAX_COLUMNS: u16 = 1000;
const MAX_ROWS: u16 = 300;

/// Of standard output, which need not be the controlling terminal.
pub(super) fn area() -> io::Result<Rect> {
    let size = tcgetwinsize(io::stdout())?;
    let columns = credible(size.ws_col, "COLUMNS").unwrap_or(80);
    let rows = credible(size.ws_row, "LINES").unwrap_or(24);
    Ok(Rect::new(
        0,
        0,
        columns.min(MAX_COLUMNS),
        rows.min(MAX_ROWS),
    ))
}

fn credible(reported: u16, variable: &str) -> Option<u16> {
    let is_credible = |count: &u16| (1..=MAX_CREDIBLE).contains(count);
    let from_variable = || env::var(variable).ok()?.parse().ok().filter(is_credible);
    Some(reported).filter(is_credible).or_else(from_variable)
}
