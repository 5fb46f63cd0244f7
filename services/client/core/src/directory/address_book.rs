//! Reads the names out of an address book: a list, a table or a vCard file.

mod vcard;

use std::collections::HashSet;

use pingpong_directory_protocol::Name;
use serde::{Deserialize, Serialize};

use super::MAX_SEARCH_NAMES;
use crate::text::{self, NotText};

/// The largest address book, in bytes. Phones put photographs into theirs.
pub const MAX_ADDRESS_BOOK_BYTES: usize = 32 << 20;
/// How many entries are looked at, with those that repeat an earlier one.
const MAX_ENTRIES: usize = 10 * MAX_SEARCH_NAMES;

/// A name to look for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// As it was written. It may turn out to be no name.
    pub name: String,
    /// What the address book calls this person.
    pub label: Option<String>,
}

/// The names in a file, each once and in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AddressBook {
    /// For [`find`](super::DirectoryState::find).
    pub entries: Vec<Entry>,
    /// The cards that have no e-mail address, and are left out.
    pub without_address: u32,
}

/// A file from which no search can be made.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum AddressBookError {
    #[error(
        "the address book is larger than {} MiB; export it without photographs",
        MAX_ADDRESS_BOOK_BYTES >> 20
    )]
    TooLarge,
    #[error("the address book has more than {MAX_SEARCH_NAMES} names; split it")]
    TooMany,
    #[error("the address book has no names or e-mail addresses")]
    Empty,
    #[error(transparent)]
    NotText(#[from] NotText),
}

impl From<&str> for Entry {
    fn from(name: &str) -> Self {
        Self {
            name: name.into(),
            label: None,
        }
    }
}

impl AddressBook {
    /// Tells the three forms apart by their contents.
    ///
    /// - Of vCards, in version 2.1, 3.0 or 4.0, it takes the e-mail addresses. Not the people's own
    ///   names: whoever claimed `mum` would pass for everybody's.
    /// - Of a table (CSV) whose first line has an e-mail column, it takes the e-mail addresses.
    /// - A list has names, or entries such as `Ann Lee <ann@example.org>`, between line breaks, commas,
    ///   semicolons or tabs. A line that starts with `#` is left out.
    pub fn parse(bytes: &[u8]) -> Result<Self, AddressBookError> {
        if bytes.len() > MAX_ADDRESS_BOOK_BYTES {
            return Err(AddressBookError::TooLarge);
        }
        // Outlook writes in the system's code page, which can garble only a label.
        let (text, is_unicode) = match text::decode(bytes) {
            Ok(text) => (text, true),
            Err(_) => (encoding_rs::WINDOWS_1252.decode(bytes).0.into(), false),
        };
        let mut book = Builder::default();
        let first = lines(&text).find(|line| !line.trim().is_empty());
        match first.unwrap_or_default() {
            _ if text.contains('\0') => return Err(NotText.into()),
            first if vcard::is_start(first) => vcard::read(&text, &mut book)?,
            first if is_heading(first) => read_table(&text, &mut book)?,
            _ if is_unicode => read_list(&text, &mut book)?,
            _ => return Err(NotText.into()),
        }
        match book.book.entries.is_empty() {
            true => Err(AddressBookError::Empty),
            false => Ok(book.book),
        }
    }
}

#[derive(Default)]
struct Builder {
    book: AddressBook,
    seen: HashSet<String>,
    count: usize,
}

impl Builder {
    fn add(&mut self, name: &str, label: &str) -> Result<(), AddressBookError> {
        let (name, label) = (address(name), label.trim());
        if name.is_empty() {
            return Ok(());
        }
        self.count += 1;
        let folded = Name::new("", name).map_or_else(|_| name.into(), |it| it.to_string());
        if self.seen.insert(folded) {
            let label = String::from_iter(label.chars().take(200));
            self.book.entries.push(Entry {
                name: name.into(),
                label: Some(label).filter(|it| !it.is_empty()),
            });
        }
        match self.book.entries.len() > MAX_SEARCH_NAMES || self.count > MAX_ENTRIES {
            true => Err(AddressBookError::TooMany),
            false => Ok(()),
        }
    }

    /// Takes `Ann Lee <ann@example.org>` apart.
    fn add_item(&mut self, item: &str) -> Result<(), AddressBookError> {
        match (item.strip_suffix('>')).and_then(|rest| rest.rsplit_once('<')) {
            Some((label, name)) => self.add(name, unquoted(label)),
            None => self.add(item, ""),
        }
    }
}

fn read_list(text: &str, book: &mut Builder) -> Result<(), AddressBookError> {
    let lines = lines(text).filter(|line| !line.trim_start().starts_with('#'));
    lines
        .flat_map(items)
        .try_for_each(|item| book.add_item(item))
}

fn read_table(text: &str, book: &mut Builder) -> Result<(), AddressBookError> {
    // Google puts several addresses into one field.
    let fields = lines(text).flat_map(items).flat_map(|it| it.split(":::"));
    let is_address = |field: &&str| {
        let parts = field
            .split_once('@')
            .filter(|_| !field.contains([' ', '/']));
        parts.is_some_and(|(user, domain)| !user.is_empty() && domain.contains('.'))
    };
    let mut addresses = fields.map(str::trim).filter(is_address);
    addresses.try_for_each(|field| book.add(field, ""))
}

fn is_heading(line: &str) -> bool {
    let names_mail = |item: &str| {
        let item = item.to_ascii_lowercase().replace("e-mail", "email");
        item.split([' ', '-', '_']).any(|word| word == "email")
    };
    !line.contains('@') && items(line).any(names_mail)
}

/// They may end in CR, LF or both. Files that were joined have a byte order mark in the middle.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\r', '\n']).filter(|line| !line.is_empty());
    lines.map(|line| line.trim_start_matches('\u{feff}'))
}

/// What stands between a line's separators. One within quotes does not count.
fn items(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let is_separator = move |c| {
        is_quoted ^= c == '"';
        !is_quoted && matches!(c, ',' | ';' | '\t')
    };
    line.split(is_separator).map(unquoted)
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inner = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inner.unwrap_or(text).trim()
}

fn address(text: &str) -> &str {
    let text = text.trim();
    match text.split_at_checked("mailto:".len()) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("mailto:") => rest.trim(),
        _ => text,
    }
}
