//! What a user types, or copies from another program.

#[allow(dead_code, reason = "only its parser is wanted")]
#[path = "../../../../services/cli/src/chat/command.rs"]
mod command;
#[path = "../../../../services/cli/src/attest/quote_file.rs"]
mod quote_file;

use pingpong_client::proxy::Proxy;

use super::refuse;
use crate::Target;

/// What is shown of a proxy names the same server, and has no password.
pub(super) const PROXY: Target = Target {
    name: "proxy-url",
    seeds: || {
        let urls = [
            "socks5h://me:p%40ss@[::1]:9050/",
            "\u{feff}proxy.invalid:3128\r\n",
        ];
        urls.map(Vec::from).into()
    },
    parse: |input| match Proxy::parse("the proxy", input) {
        Err(error) => refuse(error),
        Ok(None) => true,
        Ok(Some(proxy)) => {
            let read = |url: &str| Proxy::parse("the proxy", url.as_bytes()).unwrap().unwrap();
            let shown = proxy.to_string();
            assert!(!shown.contains('@') && !shown.contains(char::is_control));
            assert_eq!(read(&shown).to_string(), shown);
            assert_eq!(read(proxy.secret_url()), proxy);
            true
        }
    },
};

/// The wrapping alone. What comes out of it goes to the target `quote`.
pub(super) const QUOTE_FILE: Target = Target {
    name: "quote-file",
    seeds: || {
        let files: [&[u8]; 4] = [
            b"\x03\0\x02\0\0\0\0\0rest",
            b"0x0300 0200 0000 0000 ff\n",
            br#"{"Quote": "AwACAAAAAAD_"}"#,
            b"\x01\0\0\0\x02\0\0\0\x09\0\0\0\0\0\0\0\x03\0\x02\0\0\0\0\0x",
        ];
        files.map(Vec::from).into()
    },
    parse: |input| {
        quote_file::extract(input.into()).map_or_else(refuse, |quote| {
            assert!(quote.len() <= input.len());
            true
        })
    },
};

/// A draft in `chat`. No command is ever sent as a text, and no text runs as a command.
pub(super) const CHAT_DRAFT: Target = Target {
    name: "chat-draft",
    seeds: || {
        let drafts = [
            "/accept Zoë İ «PINGPONG://INVITE/AB»",
            "/Request\u{a0}ann as Ann: hello",
            "//etc/hosts pingpong%3A%2F%2Finvite",
            "/quit ",
        ];
        drafts.map(Vec::from).into()
    },
    parse: |input| {
        let draft = &*String::from_utf8_lossy(input);
        assert!(command::invitation_in(draft).is_none_or(|link| draft.contains(link)));
        assert!(command::matching(draft).is_empty() || command::is_command(draft));
        match command::parse(draft) {
            Err(error) => return refuse(error),
            Ok(command::Request::Say(text)) => {
                assert!(!command::is_command(draft) && draft.ends_with(text));
                assert!(draft.len() - text.len() <= 1);
            }
            Ok(command::Request::Do(verb, argument)) => {
                assert!(command::is_command(draft) && command::is(verb, draft));
                assert!(draft.trim_end().ends_with(argument));
            }
        }
        true
    },
};
