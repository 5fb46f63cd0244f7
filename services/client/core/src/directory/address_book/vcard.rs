//! The two properties of a vCard that a search needs. It passes over whatever else a card holds, valid or not.

use std::{borrow::Cow, iter};

use encoding_rs::{Encoding, UTF_8};

use super::{AddressBookError, Builder, MAX_ENTRIES};

/// A property on a longer line, such as a photograph, is of no use here.
const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
struct Card {
    formatted_name: String,
    structured_name: String,
    addresses: Vec<String>,
}

struct Property<'a> {
    name: String,
    parameters: &'a str,
    value: &'a str,
}

pub(super) fn is_start(line: &str) -> bool {
    line.trim().eq_ignore_ascii_case("BEGIN:VCARD")
}

pub(super) fn read(text: &str, book: &mut Builder) -> Result<(), AddressBookError> {
    let (mut card, mut depth, mut follows_agent) = (None, 0u32, false);
    for line in unfolded(text) {
        let Some(property) = Property::new(&line) else {
            continue;
        };
        match (property.name.as_str(), &mut card) {
            // In version 2.1 the card of a person's assistant stands within their own.
            ("BEGIN", _) if follows_agent || depth > 0 => depth += 1,
            ("END", _) if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            ("BEGIN", _) => finish(card.replace(Card::default()), book)?,
            ("END", _) => finish(card.take(), book)?,
            ("FN", Some(card)) => card.formatted_name = unescaped(&property.decoded()),
            ("N", Some(card)) => card.structured_name = given_then_family(&property.decoded()),
            ("EMAIL", Some(card)) if card.addresses.len() >= MAX_ENTRIES => {
                return Err(AddressBookError::TooMany);
            }
            ("EMAIL", Some(card)) => card.addresses.push(unescaped(&property.decoded())),
            _ => {}
        }
        follows_agent = property.name == "AGENT" && property.value.trim().is_empty();
    }
    finish(card, book)
}

fn finish(card: Option<Card>, book: &mut Builder) -> Result<(), AddressBookError> {
    let Some(card) = card else {
        return Ok(());
    };
    let label = match card.formatted_name.trim() {
        "" => &card.structured_name,
        name => name,
    };
    let has_address = card.addresses.iter().any(|it| !it.trim().is_empty());
    book.book.without_address += u32::from(!has_address);
    // Some programs put `Ann <ann@example.org>`, or several addresses, into one property.
    let items = card.addresses.iter().flat_map(|it| super::items(it));
    let mut addresses = items.map(|it| it.rsplit('<').next().unwrap_or(it).trim_end_matches('>'));
    addresses.try_for_each(|address| book.add(address, label))
}

/// A line goes on in the next if that starts with a space. In quoted-printable, also if it ends in `=`.
fn unfolded(text: &str) -> impl Iterator<Item = String> {
    let mut lines = super::lines(text).peekable();
    let all = iter::from_fn(move || {
        let first = lines.next()?;
        let is_quoted = Property::new(first).is_some_and(|it| it.is_quoted_printable());
        let (mut line, mut last) = (String::from(first), first);
        while let Some(&next) = lines.peek() {
            // Android ends some values in `=` and an empty line.
            let ends_card = next.trim().eq_ignore_ascii_case("END:VCARD");
            let is_property = || Property::new(next).is_some_and(|it| it.is_known());
            let rest = match next.strip_prefix([' ', '\t']) {
                _ if is_quoted && last.ends_with('=') && !ends_card && !is_property() => {
                    line.pop();
                    next
                }
                Some(rest) => rest,
                None => break,
            };
            if line.len() <= MAX_LINE_BYTES {
                line.push_str(rest);
            }
            last = next;
            lines.next();
        }
        Some(line)
    });
    all.filter(|line| line.len() <= MAX_LINE_BYTES)
}

impl<'a> Property<'a> {
    /// A line is `group.NAME;parameters:value`, and a parameter may hold a colon within quotes.
    fn new(line: &'a str) -> Option<Self> {
        let mut is_quoted = false;
        let (head, value) = line.split_once(|c| {
            is_quoted ^= c == '"';
            !is_quoted && c == ':'
        })?;
        let (name, parameters) = head.split_once(';').unwrap_or((head, ""));
        Some(Self {
            name: name.rsplit('.').next()?.trim().to_ascii_uppercase(),
            parameters,
            value,
        })
    }

    fn is_known(&self) -> bool {
        matches!(self.name.as_str(), "FN" | "N" | "EMAIL" | "TEL")
    }

    /// Version 2.1 may leave a parameter's name out.
    fn is_quoted_printable(&self) -> bool {
        let mut words = self.parameters.split([';', '=']);
        words.any(|word| word.eq_ignore_ascii_case("QUOTED-PRINTABLE"))
    }

    fn decoded(&self) -> Cow<'a, str> {
        if !self.is_quoted_printable() {
            return self.value.into();
        }
        let mut parts = self.value.split('=').map(str::as_bytes);
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            let byte = part.get(..2).and_then(|digits| hex::decode(digits).ok());
            let rest = &part[byte.as_ref().map_or(0, |_| 2)..];
            bytes.extend(byte.iter().flatten().chain(rest));
        }
        let mut parameters = self
            .parameters
            .split(';')
            .filter_map(|it| it.split_once('='));
        let charset = parameters.find(|(name, _)| name.eq_ignore_ascii_case("CHARSET"));
        let encoding = charset.and_then(|(_, label)| Encoding::for_label(label.as_bytes()));
        String::from(encoding.unwrap_or(UTF_8).decode(&bytes).0).into()
    }
}

fn unescaped(value: &str) -> String {
    let (mut characters, mut text) = (value.chars(), String::new());
    while let Some(character) = characters.next() {
        text.extend(match character {
            '\\' => characters
                .next()
                .map(|c| if matches!(c, 'n' | 'N') { ' ' } else { c }),
            other => Some(other),
        });
    }
    text
}

fn given_then_family(value: &str) -> String {
    let mut parts = value.split(';').map(unescaped);
    let family = parts.next().unwrap_or_default();
    format!("{} {family}", parts.next().unwrap_or_default())
}
