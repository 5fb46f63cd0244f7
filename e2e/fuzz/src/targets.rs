//! The list of targets.

mod address_book;
mod attestation;
mod client;
mod copies;
mod directory;
mod drop;
mod export;
mod frames;
mod friend;
mod nodes;
mod pasted;
mod pir;
mod records;
mod relay;
mod relay_session;
mod settings;
mod web;

use std::hint::black_box;

use pingpong_protocol::{FileLane, Lanes, Parameters};

use crate::Target;

/// Every target.
pub static TARGETS: &[Target] = &[
    frames::FROM_CLIENT,
    frames::FROM_ENTRY,
    nodes::BATCH,
    nodes::ANSWER,
    nodes::TRANSFER_REQUEST,
    nodes::TRANSFER_RESPONSE,
    nodes::ENTRY,
    nodes::TRANSFER_SOURCE,
    nodes::TRANSFER_TARGET,
    pir::FROM_CLIENT,
    pir::FROM_WORKER,
    pir::LINK,
    pir::PARAMETERS,
    relay::FRAMES,
    relay::FILES,
    relay_session::SEGMENTS,
    web::CALLS,
    pasted::PROXY,
    pasted::QUOTE_FILE,
    pasted::CHAT_DRAFT,
    drop::WRITE,
    drop::BOARD,
    drop::CARD_AND_WORDS,
    drop::TIP,
    drop::REQUESTS,
    settings::PARAMETERS,
    settings::LAYOUT,
    settings::SIGN_UP_TOKENS,
    settings::TRACE,
    attestation::POLICY,
    attestation::QUOTE,
    attestation::COLLATERAL,
    attestation::EVIDENCE,
    attestation::HANDSHAKE,
    client::PROFILE,
    client::INVITATION,
    export::EXPORT,
    copies::TO_COPY,
    copies::FROM_COPY,
    copies::ANSWER,
    directory::REQUESTS,
    directory::REPLY,
    directory::TRANSFER,
    directory::NAME,
    directory::VOUCHER,
    directory::RECORD,
    directory::LETTER,
    address_book::ADDRESS_BOOK,
    address_book::APPLICATION,
    friend::CELLS,
    friend::FILE_CELLS,
    friend::MESSAGES,
    friend::PEOPLE,
];

/// Fails on an input that chance alone would never give, so only a guided fuzzer finds it.
pub static CONTROL: Target = Target {
    name: "control",
    seeds: || vec![vec![0; 5]],
    parse: |input| {
        // A branch for each byte, which the compiler must not fold into one.
        let has = |position: usize, byte| black_box(input.get(position) == Some(&byte));
        if has(0, b'f') && has(1, b'o') && has(2, b'u') && has(3, b'n') && has(4, b'd') {
            panic!("the planted bug");
        }
        true
    },
};

/// Small, so that most of an input is structure and not filling.
fn parameters() -> Parameters {
    Parameters {
        friends: 64,
        writes: 2,
        ring_cells: 64,
        files: Some(FileLane {
            cell_bytes: 1024,
            ring_cells: 64,
        }),
        ..Parameters::new("fuzz")
    }
}

/// The lanes of a session or a cluster with the file lane, and of one without.
fn all_lanes() -> [Lanes; 2] {
    [true, false].map(|has_files| parameters().lanes().for_account(has_files))
}

/// An error goes to a terminal or a log, so it must not carry the input's control characters.
fn refuse(error: impl std::fmt::Display) -> bool {
    let message = error.to_string();
    assert!(
        !message.is_empty() && !message.contains(char::is_control),
        "{message:?}"
    );
    false
}
