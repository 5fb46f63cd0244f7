//! What a taker and a giver tell each other of exchanges that one of them has missed.

use pingpong_protocol::Parameters;
use pingpong_replication::{MailboxPage, Milestone, Report};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::*;

const EXCHANGE: Milestone = Milestone {
    entry: 7,
    number: 3,
    age: std::time::Duration::ZERO,
};

/// A pull of mailboxes that has taken its first pass, in a page per lane that came with `milestones`.
fn after_first_pass(milestones: Vec<Milestone>) -> (Pull, Holdings) {
    let rng = &mut ChaCha20Rng::seed_from_u64(1);
    let mut holdings = Holdings::new(Parameters::new("test"), 1 << 20, rng);
    let mut pull = Pull::new(Order {
        accounts: (0, Homes::default()),
        mailboxes: true,
        rings: false,
        must_fit: true,
    });
    for lane in [Lane::Text, Lane::Files] {
        let page = Gift::Mailboxes(lane, MailboxPage::default(), milestones.clone());
        take(&mut pull, &mut holdings, page);
    }
    (pull, holdings)
}

fn take(pull: &mut Pull, holdings: &mut Holdings, gift: Gift) -> Option<Ask> {
    pull.take(&gift, holdings, &mut Receipts::default())
        .unwrap();
    pull.next_ask(holdings)
}

#[test]
fn mailboxes_bring_the_news_of_the_exchanges_that_raised_them() {
    let (_, holdings) = after_first_pass(vec![EXCHANGE]);
    assert_eq!(holdings.milestones(), [EXCHANGE]);
}

#[test]
fn the_giver_hears_what_the_taker_knows_before_the_second_pass() {
    let (mut pull, mut holdings) = after_first_pass(Vec::new());
    holdings.learn(&[EXCHANGE]);
    let mut report = || take(&mut pull, &mut holdings, Gift::Report(Report::default()));
    assert_eq!(report(), Some(Ask::Report(vec![EXCHANGE])));
    assert!(matches!(report(), Some(Ask::Mailboxes { .. })));
}
