//! Address books, in the forms that phones and mail programs write.

use pingpong_client_core::directory::{
    AddressBook, AddressBookError, MAX_ADDRESS_BOOK_BYTES, MAX_SEARCH_NAMES,
};

/// Each entry as `label|name`.
fn read(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let entries = AddressBook::parse(bytes.as_ref())
        .unwrap()
        .entries
        .into_iter();
    let show = |label: Option<String>, name| format!("{}|{name}", label.unwrap_or_default());
    entries.map(|it| show(it.label, it.name)).collect()
}

#[test]
fn a_list_is_the_same_however_it_was_saved() {
    let list = "# desk\nAnn Lee\n\n bob , carol;\"Lee, Dan\" <dan@example.org>\tMAILTO:e@example.org\nANN  LEE\n";
    let expected = [
        "|Ann Lee",
        "|bob",
        "|carol",
        "Lee, Dan|dan@example.org",
        "|e@example.org",
    ];
    let marked = format!("\u{feff}{}", list.replace('\n', "\r\n"));
    assert_eq!(read(list), expected);
    assert_eq!(read(list.replace('\n', "\r")), expected);
    assert_eq!(read(&marked), expected);
    assert_eq!(
        read(Vec::from_iter(
            marked.encode_utf16().flat_map(u16::to_le_bytes)
        )),
        expected
    );
}

#[test]
fn a_vcard_3_may_have_groups_folds_escapes_and_a_photograph() {
    let photo = format!(" {}\r\n", "A".repeat(74)).repeat(2000);
    let cards = format!(
        "BEGIN:VCARD\r\nVERSION:3.0\r\nN:Lee;Ann;;;\r\nFN:Lee\\, Ann\r\n\
         item1.EMAIL;type=INTERNET;type=pref:ann.lee@exam\r\n ple.org\r\nitem1.X-ABLabel:_$!<Other>!$_\r\n\
         NOTE:write to\\n\r\n EMAIL:not@example.org\r\nPHOTO;ENCODING=b;TYPE=JPEG:\r\n{photo}\
         EMAIL;type=WORK:ann@example.com\r\nEND:VCARD\r\n\
         \u{feff}BEGIN:VCARD\r\nVERSION:3.0\r\nFN:Mum\r\nTEL:+1 555 0100\r\nEND:VCARD\r\n"
    );
    assert_eq!(
        read(&cards),
        ["Lee, Ann|ann.lee@example.org", "Lee, Ann|ann@example.com"]
    );
    assert_eq!(
        AddressBook::parse(cards.as_bytes())
            .unwrap()
            .without_address,
        1
    );
}

#[test]
fn a_vcard_2_1_may_be_quoted_printable_in_a_code_page_with_a_card_inside() {
    let android = "BEGIN:VCARD\nVERSION:2.1\n\
        FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=D0=90=D0=BD=D0=\n=BD=D0=B0=\n\n\
        EMAIL;PREF;HOME:anna@example.org\nPHOTO;ENCODING=BASE64;JPEG:/9j/4AAQ\n SkZJRg==\n\nEND:VCARD\n";
    assert_eq!(read(android), ["Анна|anna@example.org"]);

    let outlook = b"BEGIN:VCARD\r\nVERSION:2.1\r\nN;CHARSET=Windows-1252:M\xfcller;J\xfcrgen\r\n\
        LABEL;WORK;ENCODING=QUOTED-PRINTABLE:Street 1=0D=0A=\r\nTown\r\n\
        AGENT:\r\nBEGIN:VCARD\r\nFN:Assistant\r\nEMAIL:desk@example.org\r\nEND:VCARD\r\n\
        EMAIL;PREF;INTERNET;QUOTED-PRINTABLE:jm=40example.org\r\nEND:VCARD\r\n";
    assert_eq!(read(outlook), ["Jürgen Müller|jm@example.org"]);
}

#[test]
fn a_vcard_4_may_be_in_lower_case_with_a_colon_in_a_parameter_and_cut_short() {
    let card = "begin:vcard\nversion:4.0\nemail;type=\"work:1,x\";pref=1:mailto:zoe@example.org\n\
        EMAIL:Zoë <z@example.org>\nfn:Zoë";
    assert_eq!(read(card), ["Zoë|zoe@example.org", "Zoë|z@example.org"]);
}

#[test]
fn of_a_table_only_the_addresses_are_taken() {
    let table = "First Name,Notes,E-mail 1 - Value\r\n\
        Ann,\"met @ the fair, twice\",ann@example.org ::: al@example.org\r\nMum,@mum,\r\n";
    assert_eq!(read(table), ["|ann@example.org", "|al@example.org"]);
}

#[test]
fn a_file_that_gives_no_search_is_refused_with_its_cause() {
    let refusal = |bytes: &[u8]| AddressBook::parse(bytes).unwrap_err();
    let names = |count| String::from_iter((0..count).map(|it| format!("name {it}\n")));
    assert_eq!(read(names(MAX_SEARCH_NAMES)).len(), MAX_SEARCH_NAMES);
    assert_eq!(
        refusal(names(MAX_SEARCH_NAMES + 1).as_bytes()),
        AddressBookError::TooMany
    );
    assert_eq!(
        refusal(&vec![b'\n'; MAX_ADDRESS_BOOK_BYTES + 1]),
        AddressBookError::TooLarge
    );
    assert_eq!(
        refusal(b"BEGIN:VCARD\nFN:Mum\nEND:VCARD"),
        AddressBookError::Empty
    );
    for bytes in [&b"PK\x03\x04\0\0"[..], b"Jos\xe9"] {
        assert!(matches!(refusal(bytes), AddressBookError::NotText(_)));
    }
}
