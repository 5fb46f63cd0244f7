//! Where the bytes of a file or a pipe become text, and the form in which text is searched.

use unicode_normalization::UnicodeNormalization;

use crate::names;

/// The most pasted text that is searched for an invitation link, in bytes.
pub const MAX_PASTE_BYTES: usize = 1 << 20;

/// Bytes that are not text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")]
#[non_exhaustive]
pub struct NotText;

/// Reads UTF-8, or UTF-16 if a byte order mark says so, as Notepad and PowerShell write it. The
/// mark is not part of the text.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(NotText),
    }
}

/// As [`decode`], with U+FFFD in place of what is not text. For a search in which the rest does
/// not matter, such as for a link in a mail.
pub fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The same for texts that differ only in case, accents, Unicode form or the shape of their quotes.
pub fn searchable(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Only marks that writers leave out at will: accents, and Hebrew and Arabic vowels.
    let is_optional =
        |c: char| matches!(u32::from(c), 0x300..=0x36f | 0x591..=0x5bd | 0x64b..=0x652);
    let plain = |character| match character {
        '‘' | '’' => '\'',
        '“' | '”' | '„' => '"',
        other => other,
    };
    let folded = names::fold(text);
    let letters = folded.chars().filter(|&c| !is_optional(c));
    letters.map(plain).nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "José 👋\r\n";

    #[test]
    fn text_is_the_same_however_an_editor_saved_it() {
        let marked = format!("\u{feff}{TEXT}");
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        let saved: [Vec<u8>; 4] = [
            TEXT.into(),
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes).as_deref(), Ok(TEXT));
            assert_eq!(decode_lossy(&bytes), TEXT);
        }
    }

    #[test]
    fn other_bytes_are_refused_and_not_guessed_at() {
        assert_eq!(decode(b"Jos\xe9"), Err(NotText));
        assert_eq!(decode(b"\xff\xfeJ\0o"), Err(NotText));
        assert_eq!(decode_lossy(b"Jos\xe9"), "Jos\u{fffd}");
    }
}
