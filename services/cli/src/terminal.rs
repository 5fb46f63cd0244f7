//! Output: other people's text never commands the terminal, and a reader may go away.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
    sync::atomic::{AtomicBool, Ordering},
    time::SystemTime,
};

static IS_LOG: AtomicBool = AtomicBool::new(false);

/// `text`, with every character that could move the cursor or reorder the line spelled out.
/// Line feeds and tabs stay.
pub(crate) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_commanding(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `value` as one line of JSON, which a terminal can show as safely as a program can parse it.
pub(crate) fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        // Some programs split lines at the Unicode separators too.
        if is_commanding(character) || matches!(character, '\u{2028}' | '\u{2029}') {
            line.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            line.push(character);
        }
    }
    Ok(line)
}

/// A line for standard error. If nobody is reading, the work goes on without it.
pub(crate) fn note(message: impl Display) {
    let mut text = harmless(&message.to_string());
    if IS_LOG.load(Ordering::Relaxed) {
        let now = timestamp(SystemTime::now());
        text = format!("{now}  {}", text.replace('\n', &format!("\n{now}  ")));
    }
    io::stderr().write_all((text + "\n").as_bytes()).ok();
}

/// From here on every [`note`] starts with the time, as does the error that ends the program.
pub(crate) fn start_log() {
    IS_LOG.store(true, Ordering::Relaxed);
}

/// RFC 3339, in UTC.
pub(crate) fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// The exit status of a command that judges. It stands even if nobody has read what was `printed`.
pub(crate) fn verdict(has_passed: bool, printed: io::Result<()>) -> io::Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ if has_passed => Ok(ExitCode::SUCCESS),
        _ => Ok(ExitCode::FAILURE),
    }
}

fn is_commanding(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out_and_ordinary_text_is_untouched() {
        assert_eq!(
            harmless("\u{1b}[2J\u{9b}\u{202e}\r\u{7}"),
            r"\u{1b}[2J\u{9b}\u{202e}\r\u{7}"
        );
        assert_eq!(harmless("سلام 👩‍👩‍👧\r\n\t你好"), "سلام 👩‍👩‍👧\n\t你好");
    }

    #[test]
    fn json_holds_no_raw_control_and_parses_to_the_same_text() {
        let text = "\u{1b}\u{7f}\u{85}\u{9b}\u{2028}\u{202e}\n👋";
        let line = json_line(&text).unwrap();
        assert_eq!(line, r#""\u001b\u007f\u0085\u009b\u2028\u202e\n👋""#);
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), text);
    }
}
