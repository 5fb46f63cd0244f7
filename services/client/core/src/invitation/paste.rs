//! Undoes what mail and chat programs do to a link on its way.
//!
//! Nothing here needs to know which program it was. Each step gives one more version of the text
//! to search, and the link's checksum tells which version is right.

use std::iter;

/// Enough for a redirector within a redirector, in HTML, in a quoted-printable mail.
const MAX_ENCODINGS: usize = 5;
/// As in `&ZeroWidthSpace;`.
const MAX_ESCAPE_BYTES: usize = 16;
const MAX_INITIALS: usize = 4;

/// `text` as it is, and then after each further layer of escapes is taken off.
pub(super) fn decodings(text: &str) -> impl Iterator<Item = String> {
    let next = |text: &String| Some(unescape(text)).filter(|plain| plain != text);
    iter::successors(Some(text.to_owned()), next).take(1 + MAX_ENCODINGS)
}

/// The letters and digits of `text`: all of them, and without those that markup or the margin of
/// a quotation may have put inside a link.
pub(super) fn readings(text: &str) -> [String; 4] {
    let untagged = without_tags(text);
    let unquoted = [text, &untagged].map(without_margins);
    [text, &untagged, &unquoted[0], &unquoted[1]].map(letters)
}

fn letters(text: &str) -> String {
    let kept = text.chars().filter(char::is_ascii_alphanumeric);
    kept.map(|letter| letter.to_ascii_lowercase()).collect()
}

fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let (character, length) = escape(rest).unwrap_or((Some(first), first.len_utf8()));
        plain.extend(character);
        rest = &rest[length..];
    }
    plain
}

/// What the escape that starts `text` stands for, and its length. Only ASCII matters in a link,
/// so anything else stands for nothing.
fn escape(text: &str) -> Option<(Option<char>, usize)> {
    let number = |digits: &str, radix| {
        let code = u32::from_str_radix(digits, radix).ok()?;
        Some(char::from_u32(code).filter(char::is_ascii))
    };
    let end = |last: u8| (text.bytes().take(MAX_ESCAPE_BYTES)).position(|byte| byte == last);
    match text.as_bytes() {
        // Quoted-printable breaks a line anywhere, even inside another escape.
        [b'=', b'\r', b'\n', ..] => Some((None, 3)),
        [b'=', b'\n', ..] => Some((None, 2)),
        [b'%' | b'=', ..] => Some((number(text.get(1..3)?, 16)?, 3)),
        // A chat's export in JSON.
        [b'\\', b'u', ..] => Some((number(text.get(2..6)?, 16)?, 6)),
        [b'\\', b'n' | b'r' | b't', ..] => Some((Some('\n'), 2)),
        // A terminal's colours.
        [0x1b, b'[', ..] => Some((None, end(b'm')? + 1)),
        [b'&', ..] => {
            let name = &text[1..end(b';')?];
            let character = match name.as_bytes() {
                [b'#', b'x' | b'X', ..] => number(&name[2..], 16)?,
                [b'#', ..] => number(&name[1..], 10)?,
                b"amp" => Some('&'),
                b"gt" => Some('>'),
                other if other.iter().all(u8::is_ascii_alphabetic) => Some(' '),
                _ => return None,
            };
            Some((character, name.len() + 2))
        }
        _ => None,
    }
}

fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, after)| after));
    first.into_iter().chain(rest).collect()
}

/// Drops the `AB> `, `12:01 <alice> ` or `[12:01] alice: ` that starts a line.
fn without_margins(text: &str) -> String {
    fn content(mut line: &str) -> &str {
        while let Some((initials, rest)) = line.split_once('>')
            && initials.trim().chars().count() <= MAX_INITIALS
        {
            line = rest;
        }
        let nickname = line.split_once("> ").filter(|(who, _)| who.contains('<'));
        let margin = nickname.or_else(|| line.split_once(": "));
        margin.map_or(line, |(_, said)| said)
    }
    text.lines().map(content).collect()
}
