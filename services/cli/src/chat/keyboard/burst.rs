//! Tells a paste from typing, for terminals that do not mark one.
//!
//! A burst is input that comes faster than anybody types. If it goes on after a line break or a tab,
//! it is a paste. If it only ends in one, it may be a program's line and Enter, or the first part of
//! a paste, so the end is awaited for a moment. Where timing cannot tell, nothing is sent.

use std::{io, time::Duration};

use pingpong_client::MAX_TEXT_BYTES;
use ratatui::crossterm::event::{Event, KeyCode};

use super::tokens::{self, PASTE_END, Token, Unfinished};

/// Keys that follow each other within this are not typed.
const KEY_GAP: Duration = Duration::from_millis(8);
/// The same after a piece of text or a lone Enter, which a program may type one after the other.
const WRITE_GAP: Duration = Duration::from_millis(2);
/// After this, Escape is a key and not the start of a sequence.
const ESCAPE_GAP: Duration = Duration::from_millis(30);
/// How long the next part of a paste is awaited.
const PASTE_GAP: Duration = Duration::from_millis(100);
/// How long a paste that has plainly begun may stall.
const STALL: Duration = Duration::from_secs(1);
/// So much text at once is handed over as a paste, even on one line: it may hold an invitation.
const LONG_TEXT_BYTES: usize = 64;
/// More than a draft takes even if every line ends in two bytes, so that it is refused.
const MAX_BURST_BYTES: usize = 3 * MAX_TEXT_BYTES;

/// `read` returns no bytes if none come within its timeout.
pub(super) struct Bursts<R> {
    read: R,
    /// Whether the last burst was a paste that may not be over.
    is_pasting: bool,
}

struct Burst<'a> {
    tokens: Vec<(Token<'a>, &'a str)>,
    unfinished: Unfinished,
    follows_paste: bool,
}

impl<R: FnMut(Option<Duration>) -> io::Result<Vec<u8>>> Bursts<R> {
    pub(super) fn new(read: R) -> Self {
        Self {
            read,
            is_pasting: false,
        }
    }

    /// Waits for the next burst, or single key.
    pub(super) fn next(&mut self) -> io::Result<Vec<Event>> {
        let mut piece = (self.read)(self.is_pasting.then_some(STALL))?;
        self.is_pasting &= !piece.is_empty();
        let mut bytes = Vec::new();
        while !piece.is_empty() {
            let is_key = String::from_utf8_lossy(&piece).chars().count() == 1 && piece != b"\r";
            append(&mut bytes, &piece);
            piece = (self.read)(Some(if is_key { KEY_GAP } else { WRITE_GAP }))?;
            if piece.is_empty() {
                let timeout = self.timeout(&bytes);
                piece = (self.read)(Some(timeout))?;
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        let burst = Burst::new(&text, self.is_pasting);
        self.is_pasting = burst.may_go_on();
        Ok(burst.into_events())
    }

    /// How long to wait for the rest of `bytes`.
    fn timeout(&self, bytes: &[u8]) -> Duration {
        let text = String::from_utf8_lossy(bytes);
        let burst = Burst::new(&text, self.is_pasting);
        let last = bytes.utf8_chunks().last();
        match burst.unfinished {
            _ if last.is_some_and(|chunk| !chunk.invalid().is_empty()) => STALL,
            Unfinished::Paste => STALL,
            Unfinished::Sequence => PASTE_GAP,
            _ if burst.is_paste() || burst.ends_a_line() => PASTE_GAP,
            Unfinished::Escape => ESCAPE_GAP,
            Unfinished::Nothing => Duration::ZERO,
        }
    }
}

/// Past the limit it keeps only enough to see a paste end.
fn append(bytes: &mut Vec<u8>, piece: &[u8]) {
    bytes.extend(piece);
    let tail = bytes.len().saturating_sub(PASTE_END.len());
    bytes.drain(MAX_BURST_BYTES.min(tail)..tail);
}

impl<'a> Burst<'a> {
    fn new(text: &'a str, follows_paste: bool) -> Self {
        let (tokens, unfinished) = tokens::split(text);
        Self {
            tokens,
            unfinished,
            follows_paste,
        }
    }

    /// What came from the user.
    fn typed(&self) -> impl DoubleEndedIterator<Item = &Token<'a>> {
        let tokens = self.tokens.iter().map(|(token, _)| token);
        tokens.filter(|token| !matches!(token, Token::Report(_)))
    }

    /// Whether a separator ends it, and did not come alone as a person's Enter does.
    fn ends_a_line(&self) -> bool {
        let mut typed = self.typed().rev();
        matches!(typed.next(), Some(Token::Separator(_))) && typed.next().is_some()
    }

    /// Whether it is a paste without markers, or the rest of one whose start has been given up on.
    fn is_paste(&self) -> bool {
        let is_separator = |token: &&Token<'_>| matches!(token, Token::Separator(_));
        let mut after = self.typed().skip_while(|it| !is_separator(it)).skip(1);
        after.any(|token| matches!(token, Token::Text | Token::Separator(_)))
            || (self.continues_paste() && self.ends_a_line())
            || self.tokens.iter().any(|(_, source)| *source == PASTE_END)
    }

    fn continues_paste(&self) -> bool {
        let is_text = |token: &Token<'_>| matches!(token, Token::Text | Token::Separator(_));
        self.follows_paste && self.typed().all(is_text)
    }

    /// Whether the next burst may be more of the same paste.
    fn may_go_on(&self) -> bool {
        let is_one_key = matches!(self.tokens[..], [(_, source)] if source.chars().count() == 1);
        self.unfinished == Unfinished::Paste
            || self.is_paste()
            || (self.continues_paste() && !is_one_key)
    }

    fn into_events(self) -> Vec<Event> {
        let (is_paste, mut events, mut pasted) = (self.is_paste(), Vec::new(), String::new());
        for (token, source) in self.tokens {
            match token {
                Token::Report(event) => events.extend(event),
                Token::Paste(text) if is_paste => pasted += text,
                _ if is_paste => pasted += source,
                Token::Paste(text) => events.push(Event::Paste(text.into())),
                Token::Text if source.len() >= LONG_TEXT_BYTES => {
                    events.push(Event::Paste(source.into()));
                }
                Token::Text => {
                    events.extend(source.chars().map(|c| Event::Key(KeyCode::Char(c).into())));
                }
                Token::Separator(key) | Token::Key(key) => events.push(Event::Key(key)),
            }
        }
        events.extend(is_paste.then_some(Event::Paste(pasted)));
        events
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// The events for pieces that each come after so many milliseconds, on a simulated clock.
    /// A character stands for itself, another key is in angle brackets, and a paste in square ones.
    fn play<P: AsRef<[u8]>>(script: impl IntoIterator<Item = (u64, P)>) -> String {
        let timed = |(gap, piece): (u64, P)| (Duration::from_millis(gap), piece.as_ref().to_vec());
        let mut script = VecDeque::from_iter(script.into_iter().map(timed));
        let mut bursts = Bursts::new(|timeout| match (script.front_mut(), timeout) {
            (None, None) => Err(io::ErrorKind::UnexpectedEof.into()),
            (None, Some(_)) => Ok(Vec::new()),
            (Some((gap, _)), Some(timeout)) if *gap > timeout => {
                *gap -= timeout;
                Ok(Vec::new())
            }
            _ => Ok(script.pop_front().unwrap().1),
        });
        let spell = |event| match event {
            Event::Key(key) => match key.code {
                KeyCode::Char(character) if key.modifiers.is_empty() => character.into(),
                code => format!("<{code:?}>"),
            },
            Event::Paste(text) => format!("[{text}]"),
            other => format!("<{other:?}>"),
        };
        let events = std::iter::from_fn(|| bursts.next().ok()).flatten();
        events.map(spell).collect()
    }

    fn in_pieces(text: &str, length: usize, gap: u64) -> String {
        play(text.as_bytes().chunks(length).map(|piece| (gap, piece)))
    }

    #[test]
    fn a_paste_without_markers_presses_no_key_however_it_is_split() {
        for text in [
            "first\rsecond\rthird",
            "first\r\nsecond\r\n",
            "first\nsecond\r",
            "\rsecond\r\r",
            "name\tcafé\r/quit\r你好\r",
        ] {
            let slow = (2..=text.len()).flat_map(|length| [0, 20, 90].map(|gap| (length, gap)));
            for (length, gap) in slow.chain([(1, 0), (1, 2)]) {
                let events = in_pieces(text, length, gap);
                let context = format!("{length} bytes every {gap} ms");
                assert_eq!(events.replace(['[', ']'], ""), text, "{context}");
            }
        }
        assert_eq!(in_pieces("one\rtwo\r", 1, 8), "[one\rtwo\r]");
    }

    #[test]
    fn keys_inside_a_paste_without_markers_are_text() {
        let text = "a\x0e\r\x1b[Ab\x03\x11";
        assert_eq!(play([(0, text)]), format!("[{text}]"));
    }

    #[test]
    fn a_paste_that_stalls_sends_nothing_and_enter_then_sends_it() {
        let pieces = ["one\rtw", "o and", " more\r", "three\r", "\r", "next\r"];
        assert_eq!(
            play(pieces.map(|piece| (900, piece))),
            "[one\rtw]o and[ more\r][three\r]<Enter>next<Enter>"
        );
        assert_eq!(play([(0, "a\rb"), (1200, "c\r")]), "[a\rb]c<Enter>");
    }

    #[test]
    fn fast_typing_and_a_programs_lines_are_sent() {
        let sent = "one<Enter>two<Enter>";
        assert_eq!(in_pieces("one\rtwo\r", 1, 10), sent);
        assert_eq!(in_pieces("one\rtwo\r", 4, 110), sent);
        assert_eq!(in_pieces("one\r\ntwo\r\n", 5, 110), sent);
        assert_eq!(play(["one", "\r", "two", "\r"].map(|it| (3, it))), sent);
        assert_eq!(in_pieces("one\r", 1, 0), "one<Enter>");
        assert_eq!(play([(0, "/inv\t")]), "/inv<Tab>");
        assert_eq!(play([(0, "bye\r\x11")]), "bye<Enter><Char('q')>");
        assert_eq!(play([(0, "hi\r\x1b[O")]), "hi<Enter><FocusLost>");
    }

    #[test]
    fn a_marked_paste_is_whole_however_it_is_split() {
        let input = "\x1b[200~one\r\x1b[Atwo é\x1b[201~\r";
        for length in 1..=input.len() {
            assert_eq!(in_pieces(input, length, 20), "[one\r\x1b[Atwo é]<Enter>");
        }
    }

    #[test]
    fn a_marked_paste_whose_end_is_lost_or_late_neither_blocks_the_keys_nor_sends() {
        let start = (0, "\x1b[200~one");
        assert_eq!(play([start, (1500, "\x11")]), "[one]<Char('q')>");
        assert_eq!(play([start, (5000, "two\r\x1b[201~")]), "[one][two\r]");
    }

    #[test]
    fn a_character_may_come_in_parts_and_a_stray_byte_takes_no_other_with_it() {
        assert_eq!(in_pieces("é你👋", 1, 500), "é你👋");
        assert_eq!(play([(0, b"caf\xe9 au")]), "caf\u{fffd} au");
    }

    #[test]
    fn an_endless_paste_is_cut_to_a_size_that_is_refused() {
        let input = format!("\x1b[200~{}\x1b[201~", "x".repeat(8 * MAX_TEXT_BYTES));
        let events = in_pieces(&input, 4096, 0);
        assert!((2 * MAX_TEXT_BYTES..=MAX_BURST_BYTES).contains(&events.len()));
        assert!(events.ends_with("xxx]"));
    }
}
