//! Names of friends, groups and files, which may have been chosen by somebody else.
//!
//! Two spellings are one name if they differ only in case, Unicode form, spacing, or characters
//! that cannot be seen.

use caseless::Caseless;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::error::ContactError;

const MAX_NAME_CHARS: usize = 64;
/// Leaves room for a number within a file system's 255.
const MAX_FILE_NAME_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;

/// Whether two spellings are one name.
pub fn same(one: &str, other: &str) -> bool {
    one == other || key(one).is_some_and(|one| Some(one) == key(other))
}

/// Whether `typed` is the start of `name`, for completion.
pub fn starts_with(name: &str, typed: &str) -> bool {
    fold(name).starts_with(&fold(typed))
}

/// A new name as it is stored: composed (NFC), and without what copying may have added unseen.
pub fn normalize(given: &str) -> Result<String, ContactError> {
    let is_kept = |&c: &char| !is_ignorable(c) || is_shaping(c) || is_unprintable(c);
    let name: String = given.chars().filter(is_kept).nfc().collect();
    let is_visible = |c| !is_ignorable(c) && !is_blank(c) && !is_combining_mark(c);
    match is_valid(&name) && name.contains(is_visible) {
        true => Ok(name),
        false => Err(ContactError::BadName(given.into())),
    }
}

/// The same for every spelling of a name. `None` if nothing of it can be seen.
pub(crate) fn key(name: &str) -> Option<String> {
    let folded = fold(name);
    let words: Vec<_> = folded.split_whitespace().collect();
    (!words.is_empty()).then(|| words.join(" "))
}

/// The same for names that could be taken for each other, such as one with a Cyrillic `а`. Unicode's
/// table of confusables goes first, since it knows that `I` looks like `l`.
pub(crate) fn look(name: &str) -> String {
    let skeleton = |name: &str| String::from_iter(unicode_security::skeleton(name));
    skeleton(&key(&skeleton(name)).unwrap_or_default()).replace('i', "l")
}

/// Whether a name is safe to show. One that a friend sends is asked no more than this.
pub(crate) fn is_valid(name: &str) -> bool {
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    fits && name.trim() == name && !name.contains(is_unprintable)
}

/// The names to try in turn: `name`, `name (2)`, and so on.
pub(crate) fn numbered(name: &str) -> impl Iterator<Item = String> {
    let later = (2u64..).map(move |number| format!("{name} ({number})"));
    std::iter::once(name.to_owned()).chain(later)
}

/// As [`numbered`], with the number before the extension.
pub fn numbered_files(name: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = split_extension(name);
    numbered(stem).map(move |stem| stem + extension)
}

/// One printable path component, which is not hidden and cannot pass for an option.
pub fn file_name(given: &str) -> String {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default();
    let printable = last.replace(is_unprintable, "_");
    let is_misleading = |c: char| matches!(c, '.' | '-') || c.is_whitespace();
    let name = printable.trim_start_matches(is_misleading).trim_end();
    if name.is_empty() {
        return "file".into();
    }
    let (stem, extension) = split_extension(name);
    let room = MAX_FILE_NAME_BYTES - extension.len();
    let fits = |&(start, c): &(usize, char)| start + c.len_utf8() <= room;
    let stem = stem.char_indices().take_while(fits).map(|(_, c)| c);
    stem.chain(extension.chars()).collect()
}

fn split_extension(name: &str) -> (&str, &str) {
    match name.rfind('.') {
        Some(dot) if name.len() - dot <= MAX_EXTENSION_BYTES => name.split_at(dot),
        _ => (name, ""),
    }
}

/// Controls, line separators, and the marks that make `fdp.exe` read as `exe.pdf`.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Unicode's compatibility caseless match (section 3.13), on what can be seen.
pub(crate) fn fold(name: &str) -> String {
    let seen = name.chars().filter(|&c| !is_ignorable(c));
    let spaced = seen.map(|c| if is_blank(c) { ' ' } else { c });
    let folded = spaced.nfd().default_case_fold().nfkd();
    folded.default_case_fold().nfkd().collect()
}

/// Spaces, and the Braille cell and the note head that are drawn as one.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{2800}' | '\u{1d159}')
}

/// Unicode's `Default_Ignorable_Code_Point`, and the annotation marks, which are not drawn either.
fn is_ignorable(character: char) -> bool {
    matches!(
        u32::from(character),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f
            | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f
            | 0xfeff | 0xffa0 | 0xfff0..=0xfffb | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a
            | 0xe0000..=0xe0fff
    )
}

/// Joiners, variation selectors and tags: unseen, but Persian, Mongolian and emoji need them.
fn is_shaping(character: char) -> bool {
    matches!(
        u32::from(character),
        0x180b..=0x180f | 0x200c..=0x200d | 0xfe00..=0xfe0f | 0xe0020..=0xe01ef
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_that_a_reader_takes_for_one_name_are_the_same() {
        for (one, other) in [
            ("José", "Jose\u{301}"),
            ("Cy", "cy"),
            ("Straße", "STRASSE"),
            ("Οδυσσεύς", "ΟΔΥΣΣΕΎΣ"),
            ("한", "\u{1112}\u{1161}\u{11ab}"),
            ("Ｂｏｂ", "bob"),
            ("Ann Lee", " ann\u{a0} lee\r"),
            ("bob", "\u{feff}b\u{200d}ob\u{2800}"),
            ("❤", "❤\u{fe0f}"),
        ] {
            assert!(same(one, other), "{one:?} and {other:?}");
        }
        for (one, other) in [("José", "Jose"), ("Ann Lee", "AnnLee"), ("\u{200b}", "")] {
            assert!(!same(one, other), "{one:?} and {other:?}");
        }
        assert!(starts_with("José", "JOSE") && !starts_with("Annie", "ann "));
    }

    #[test]
    fn a_name_that_cannot_be_seen_is_refused_and_every_script_is_kept() {
        let unseen = "\u{200b}\u{200d}\u{3164}\u{2800}\u{fe0f}\u{ad}\u{301}\u{a0}\u{e0041}";
        let others = ["", "\u{200d} \u{200d}", "a\u{202e}b", " a"].map(String::from);
        for name in unseen.chars().map(String::from).chain(others) {
            assert!(
                matches!(normalize(&name), Err(ContactError::BadName(_))),
                "{name:?}"
            );
        }
        for name in [
            "علی\u{200c}رضا",
            "👩\u{200d}👧",
            "❤\u{fe0f}",
            "नमस्ते",
            "Ｂｏｂ",
        ] {
            assert_eq!(normalize(name).unwrap(), name);
        }
        assert_eq!(normalize("\u{200e}Jose\u{301}\u{200b}").unwrap(), "José");
        assert_eq!(normalize(&"e\u{301}".repeat(64)).unwrap(), "é".repeat(64));
    }

    #[test]
    fn any_file_name_becomes_one_plain_component() {
        for (given, expected) in [
            ("../../.ssh/authorized_keys", "authorized_keys"),
            ("/etc/passwd", "passwd"),
            (r"C:\Users\bob\a.txt", "a.txt"),
            ("..", "file"),
            ("folder/", "file"),
            (".bashrc", "bashrc"),
            (" -rf", "rf"),
            ("a\0\n\u{1b}[2J\u{202e}fdp.exe", "a___[2J_fdp.exe"),
            ("résumé 履歴.pdf", "résumé 履歴.pdf"),
        ] {
            assert_eq!(file_name(given), expected);
        }
        assert_eq!(
            file_name(&("履".repeat(500) + ".pdf")),
            "履".repeat(65) + ".pdf"
        );
    }

    #[test]
    fn a_number_goes_before_the_extension() {
        let names: Vec<_> = numbered_files("a.b.txt").take(3).collect();
        assert_eq!(names, ["a.b.txt", "a.b (2).txt", "a.b (3).txt"]);
    }
}
