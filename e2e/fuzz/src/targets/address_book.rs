//! What a user of the directory is handed: address books, and applications for vouchers.

use data_encoding::BASE32_DNSSEC as BASE32;
use pingpong_client_core::directory::{AddressBook, Application, MAX_SEARCH_NAMES};

use super::refuse;
use crate::Target;

const APPLICATION_PREFIX: &str = "pingpong://application/";

pub(super) const ADDRESS_BOOK: Target = Target {
    name: "address-book",
    seeds: || {
        let books = [
            "# desk\r\nann, bob;\"Lee, Dan\" <mailto:dan@example.org>",
            "Name,E-mail 1\n\"Lee, Ann\",a@example.org ::: b@example.org",
            "BEGIN:VCARD\nFN:A\\, B\nitem1.EMAIL;TYPE=\"a:b\":a@exam\n ple.org\nEND:VCARD",
            "BEGIN:VCARD\nN;CHARSET=latin1;QUOTED-PRINTABLE:M=FC=\nller;J\nAGENT:\n\
             BEGIN:VCARD\nEND:VCARD\nEMAIL:j@example.org\nEND:VCARD",
        ];
        books.map(Into::into).into()
    },
    parse: |input| {
        AddressBook::parse(input).map_or_else(refuse, |book| {
            assert!((1..=MAX_SEARCH_NAMES).contains(&book.entries.len()));
            let mut names = book.entries.iter().map(|entry| &entry.name);
            assert!(names.all(|name| !name.is_empty() && name.trim() == name));
            true
        })
    },
};

/// After a zero, the input is the body of a code, and gets the checksum that no fuzzer would guess.
pub(super) const APPLICATION: Target = Target {
    name: "voucher-application",
    seeds: || {
        let body = [&[1; 49][..], b"ann@example.org\0fuzz"].concat();
        vec![code(&body).into(), [&[0], &body[..]].concat()]
    },
    parse: |input| {
        let text = match input {
            [0, body @ ..] => code(body),
            text => String::from_utf8_lossy(text).into(),
        };
        text.parse()
            .map_or_else(refuse, |application: Application| {
                assert_eq!(application.to_string().parse(), Ok(application));
                true
            })
    },
};

fn code(body: &[u8]) -> String {
    let checked = [APPLICATION_PREFIX.as_bytes(), body].concat();
    let sum = blake3::derive_key("pingpong v1 directory code checksum", &checked);
    let bytes = [body, &sum[..4]].concat();
    format!("{APPLICATION_PREFIX}{}", BASE32.encode(&bytes))
}
