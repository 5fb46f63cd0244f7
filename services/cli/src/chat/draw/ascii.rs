//! For a terminal that does not read UTF-8, and would take some of its bytes for commands.

use std::env;

use ratatui::buffer::Buffer;

/// The locale, if it names another character set. `C`, and one that names none, are common on
/// terminals that do read UTF-8.
pub(in crate::chat) fn foreign_locale() -> Option<String> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable)?;
    let (_, charset) = locale.split_once('.')?;
    let is_utf8 = charset.to_lowercase().replace('-', "").starts_with("utf8");
    (!is_utf8).then_some(locale)
}

pub(super) fn keep_to_ascii(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        let stand_in = match cell.symbol() {
            symbol if symbol.is_ascii() => continue,
            "╭" | "╮" | "╰" | "╯" | "├" | "┤" | "✓" => '+',
            "─" | "·" => '-',
            "━" => '=',
            "│" => '|',
            "║" => '#',
            "┆" => ':',
            "›" => '>',
            "●" => '*',
            "○" | "◌" => 'o',
            "✗" => 'x',
            "↑" => '^',
            "↓" => 'v',
            "…" => '~',
            _ => '?',
        };
        cell.set_char(stand_in);
    }
}
