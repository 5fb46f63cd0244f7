//! What a target and a source tell each other of exchanges that one of them has missed.

use pingpong_protocol::Parameters;
use pingpong_replication::{MailboxPage, SourceStatus, Watermark};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::*;

const EXCHANGE: Watermark = Watermark {
    entry: 7,
    number: 3,
    age: std::time::Duration::ZERO,
};

/// A pull of mailboxes that has taken its first pass, in a page per lane that came with `watermarks`.
fn after_first_pass(watermarks: Vec<Watermark>) -> (Pull, ShardState) {
    let rng = &mut ChaCha20Rng::seed_from_u64(1);
    let mut state = ShardState::new(Parameters::new("test"), 1 << 20, rng);
    let mut pull = Pull::new(Order {
        accounts: (0, HomeShards::default()),
        mailboxes: true,
        rings: false,
        must_fit: true,
    });
    for lane in [Lane::Text, Lane::Files] {
        let page = TransferResponse::Mailboxes(lane, MailboxPage::default(), watermarks.clone());
        take(&mut pull, &mut state, page);
    }
    (pull, state)
}

fn take(
    pull: &mut Pull,
    state: &mut ShardState,
    response: TransferResponse,
) -> Option<TransferRequest> {
    pull.take(&response, state, &mut Receipts::default())
        .unwrap();
    pull.next_request(state)
}

#[test]
fn mailboxes_bring_the_news_of_the_exchanges_that_raised_them() {
    let (_, state) = after_first_pass(vec![EXCHANGE]);
    assert_eq!(state.watermarks(), [EXCHANGE]);
}

#[test]
fn the_source_hears_what_the_target_knows_before_the_second_pass() {
    let (mut pull, mut state) = after_first_pass(Vec::new());
    state.learn(&[EXCHANGE]);
    let mut status = || {
        take(
            &mut pull,
            &mut state,
            TransferResponse::Status(SourceStatus::default()),
        )
    };
    assert_eq!(status(), Some(TransferRequest::Status(vec![EXCHANGE])));
    assert!(matches!(status(), Some(TransferRequest::Mailboxes { .. })));
}
