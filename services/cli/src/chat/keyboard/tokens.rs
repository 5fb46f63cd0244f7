//! Cuts what a terminal sends into text, keys and reports, as xterm, rxvt, kitty and the Linux
//! console write them.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use crate::chat::input::interpret;

const PASTE_START: &str = "\x1b[200~";
pub(super) const PASTE_END: &str = "\x1b[201~";

#[derive(Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Printable characters.
    Text,
    /// Enter, Ctrl-J or Tab, which are also what a paste has between its lines and words.
    Separator(KeyEvent),
    Key(KeyEvent),
    /// What stands between the markers of a paste.
    Paste(&'a str),
    /// Something that the terminal says by itself, and its meaning if it has one here.
    Report(Option<Event>),
}

/// What the input stops in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unfinished {
    Nothing,
    /// Or else it is the Escape key.
    Escape,
    Sequence,
    Paste,
}

/// Each token with its source. What is unfinished is read as if no more will come.
pub(super) fn split(mut input: &str) -> (Vec<(Token<'_>, &str)>, Unfinished) {
    let (mut tokens, mut unfinished) = (Vec::new(), Unfinished::Nothing);
    while !input.is_empty() {
        let (token, length) = first(input, &mut unfinished);
        let (source, rest) = input.split_at(length);
        tokens.push((token, source));
        input = rest;
    }
    (tokens, unfinished)
}

/// The first token and its length.
fn first<'a>(input: &'a str, unfinished: &mut Unfinished) -> (Token<'a>, usize) {
    match input.as_bytes() {
        [b'\x1b', ..] => escape(input, unfinished),
        [b'\r', b'\n', ..] => (Token::Separator(KeyCode::Enter.into()), 2),
        &[byte @ (b'\r' | b'\n' | b'\t'), ..] => (Token::Separator(key(byte.into())), 1),
        &[byte, ..] if byte.is_ascii_control() => (Token::Key(key(byte.into())), 1),
        bytes => {
            let end = bytes.iter().position(u8::is_ascii_control);
            (Token::Text, end.unwrap_or(input.len()))
        }
    }
}

fn escape<'a>(input: &'a str, unfinished: &mut Unfinished) -> (Token<'a>, usize) {
    let mut stops_in = |what| *unfinished = what;
    if let Some(rest) = input.strip_prefix(PASTE_START) {
        let Some((text, after)) = rest.split_once(PASTE_END) else {
            stops_in(Unfinished::Paste);
            return (Token::Paste(rest), input.len());
        };
        return (Token::Paste(text), input.len() - after.len());
    }
    match input.as_bytes()[1..] {
        [] => stops_in(Unfinished::Escape),
        [b'[' | b'O', ..] => {
            let Some(length) = sequence_length(input) else {
                stops_in(Unfinished::Sequence);
                return (Token::Report(None), input.len());
            };
            return (sequence(&input[1..length]), length);
        }
        // The answer to an earlier program's query, which ends in BEL or in Escape and a backslash.
        [b']' | b'P' | b'_', ref rest @ ..] => {
            let end = rest.iter().position(u8::is_ascii_control);
            let end = end.unwrap_or(rest.len());
            match rest[end..] {
                [b'\x07', ..] => return (Token::Report(None), end + 3),
                [b'\x1b', b'\\', ..] => return (Token::Report(None), end + 4),
                [] | [b'\x1b'] => stops_in(Unfinished::Sequence),
                _ => {}
            }
        }
        [b'\x1b', b'[', letter @ b'A'..=b'D', ..] => {
            let arrow = lettered(letter.into()).unwrap_or(KeyCode::Null);
            return (Token::Key(KeyEvent::new(arrow, KeyModifiers::ALT)), 4);
        }
        [byte, ..] if byte.is_ascii() && byte != b'\x1b' => {
            let mut with_alt = key(byte.into());
            with_alt.modifiers |= KeyModifiers::ALT;
            // Otherwise it is Escape and then that key, which must not be lost.
            if interpret(Event::Key(with_alt)).is_some() {
                return (Token::Key(with_alt), 2);
            }
        }
        _ => {}
    }
    (Token::Key(KeyCode::Esc.into()), 1)
}

/// Of the sequence that `input` starts with. `None` if it is not all there.
fn sequence_length(input: &str) -> Option<usize> {
    let after = |count| {
        let (at, last) = input.char_indices().nth(count)?;
        Some(at + last.len_utf8())
    };
    match input.as_bytes() {
        // A mouse that an earlier program left on: a button, a column and a row.
        [_, b'[', b'M', ..] => after(5),
        // A function key of the Linux console.
        [_, b'[', b'[', ..] => after(3),
        bytes => {
            let is_parameter = |byte: &u8| (b' '..=b'?').contains(byte);
            let end = 2 + bytes[2..].iter().position(|byte| !is_parameter(byte))?;
            Some(end + usize::from(bytes[end].is_ascii_graphic()))
        }
    }
}

/// `source` is without its Escape.
fn sequence(source: &str) -> Token<'static> {
    match source {
        "[I" => return Token::Report(Some(Event::FocusGained)),
        "[O" => return Token::Report(Some(Event::FocusLost)),
        "[[A" => return Token::Key(KeyCode::F(1).into()),
        "OM" => return Token::Key(KeyCode::Enter.into()),
        _ => {}
    }
    numbered_key(&source[1..]).map_or(Token::Report(None), Token::Key)
}

/// From parameters and a final character, such as `1;5D` for Ctrl and the left arrow.
fn numbered_key(source: &str) -> Option<KeyEvent> {
    let last = source.chars().next_back()?;
    let parameters = source.strip_suffix(last)?.split_terminator(';');
    let numbers: Vec<u32> = parameters
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    let mut key = match (last, &numbers[..]) {
        ('u', &[code, ..]) | ('~', &[27, _, code]) => key(char::from_u32(code)?),
        ('~', [1 | 7, ..]) => KeyCode::Home.into(),
        ('~', [3, ..]) => KeyCode::Delete.into(),
        ('~', [4 | 8, ..]) => KeyCode::End.into(),
        ('~', [5, ..]) => KeyCode::PageUp.into(),
        ('~', [6, ..]) => KeyCode::PageDown.into(),
        ('~', [11, ..]) => KeyCode::F(1).into(),
        (letter, _) => lettered(letter)?.into(),
    };
    let held = numbers.get(1).map_or(0, |number| number.saturating_sub(1));
    let modifiers = [
        (1, KeyModifiers::SHIFT),
        (2, KeyModifiers::ALT),
        (4, KeyModifiers::CONTROL),
        (8, KeyModifiers::SUPER),
    ];
    for (bit, modifier) in modifiers {
        key.modifiers.set(modifier, held & bit != 0);
    }
    Some(key)
}

fn lettered(letter: char) -> Option<KeyCode> {
    Some(match letter {
        'A' => KeyCode::Up,
        'B' => KeyCode::Down,
        'C' => KeyCode::Right,
        'D' => KeyCode::Left,
        'F' => KeyCode::End,
        'H' => KeyCode::Home,
        'P' => KeyCode::F(1),
        'Z' => KeyCode::BackTab,
        _ => return None,
    })
}

/// The key that sends this character.
fn key(character: char) -> KeyEvent {
    match character {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        ..' ' => {
            let letter = char::from(character as u8 + b'`');
            KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)
        }
        _ => KeyCode::Char(character).into(),
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
    use ratatui::crossterm::event::KeyCode::*;

    use super::*;

    fn tokens(input: &str) -> Vec<Token<'_>> {
        split(input).0.into_iter().map(|(token, _)| token).collect()
    }

    #[test]
    fn each_terminals_spelling_of_a_key_is_that_key() {
        let (plain, shift) = (KeyModifiers::NONE, KeyModifiers::SHIFT);
        let (alt, control) = (KeyModifiers::ALT, KeyModifiers::CONTROL);
        for (spellings, code, modifiers) in [
            ("\x1b[A \x1bOA", Up, plain),
            ("\x1b[1;3B \x1b\x1b[B", Down, alt),
            ("\x1b[1;5D \x1bO1;5D", Left, control),
            ("\x1b[C", Right, plain),
            ("\x1b[H \x1bOH \x1b[1~ \x1b[7~", Home, plain),
            ("\x1b[F \x1bOF \x1b[4~ \x1b[8~", End, plain),
            ("\x1b[3;5~", Delete, control),
            ("\x1b[5~", PageUp, plain),
            ("\x1b[6~", PageDown, plain),
            ("\x1b[Z", BackTab, plain),
            ("\x1bOP \x1b[P \x1b[11~ \x1b[[A", F(1), plain),
            ("\x1bOM \x1b[13u", Enter, plain),
            ("\x1b[13;2u \x1b[27;2;13~", Enter, shift),
            ("\x1b\r \x1b[13;3u", Enter, alt),
            ("\x11 \x1b[113;5u \x1b[27;5;113~", Char('q'), control),
            ("\x1bb", Char('b'), alt),
            ("\x7f", Backspace, plain),
            ("\x1b\x7f", Backspace, alt),
            ("\x1b \x1b[27u", Esc, plain),
        ] {
            for spelling in spellings.split(' ') {
                let key = Token::Key(KeyEvent::new(code, modifiers));
                assert_eq!(tokens(spelling), [key], "{spelling:?}");
            }
        }
    }

    #[test]
    fn what_a_terminal_reports_unasked_types_nothing_and_swallows_nothing() {
        for report in [
            "\x1b[?62;22c",
            "\x1b[?2026;2$y",
            "\x1b[24;80R",
            "\x1b[<35;10;5M",
            "\x1b[M !!",
            "\x1b]11;rgb:0000/0000/0000\x07",
            "\x1bP>|XTerm(390)\x1b\\",
            "\x1b_Gi=1;OK\x1b\\",
        ] {
            let input = format!("{report}next");
            let expected = vec![(Token::Report(None), report), (Token::Text, "next")];
            assert_eq!(split(&input), (expected, Unfinished::Nothing));
        }
    }

    #[test]
    fn the_key_just_after_escape_is_not_lost() {
        let escape = || Token::Key(Esc.into());
        assert_eq!(tokens("\x1b/é"), [escape(), Token::Text]);
        assert_eq!(tokens("\x1b\x1bé"), [escape(), escape(), Token::Text]);
    }

    #[test]
    fn any_input_is_cut_into_tokens_that_add_up_to_it() {
        let mut pieces = vec!["\x1b", "\x1b[", "\x1b[M", PASTE_START, PASTE_END];
        pieces.extend("[ O ] P \\ 1 27 ; ~ u A é 你 \r \n \x07 \0".split(' '));
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let input: String = (0..6).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
            let sources = split(&input).0.into_iter().map(|(_, source)| source);
            assert_eq!(sources.collect::<String>(), input);
        }
    }
}
