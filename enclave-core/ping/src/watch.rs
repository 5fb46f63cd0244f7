//! Shows connected owners their mailboxes: whole at first, and then by what has changed.

use pingpong_oblivious::Word;
use pingpong_replication::{Form, Watcher, pack_view, take_digest};

use crate::Mailboxes;

/// A copy that has lost notifications sees a slot leap with the next one, and changes would take as
/// many rounds to follow. That is secret, so every mirror starts afresh this often.
const MIRROR_ROUNDS: u64 = 64;

/// The view as far as one session's entry has been told of it.
pub(crate) struct Mirror {
    lease: Lease,
    view: Vec<Word>,
}

#[derive(PartialEq)]
struct Lease {
    link: u64,
    session: u64,
    period: u64,
}

impl Mailboxes {
    /// Shows each watcher its mailbox: a form each, and their words. The entry at the other end of `link` must take every answer,
    /// in order.
    ///
    /// Leaks: the watchers.
    pub fn watch(&mut self, link: u64, watchers: &[Watcher], round: u64) -> (Vec<Form>, Vec<Word>) {
        let sizes = &self.sizes;
        let mut words = Vec::with_capacity(watchers.len() * Form::Change.words(sizes));
        let mut view = Vec::new();
        let show = |&Watcher { mailbox, session }| {
            let Some(mailbox) = self.mailboxes.get_mut(&mailbox) else {
                return Form::Absent;
            };
            view.clear();
            pack_view(mailbox.header, &mailbox.marks, &mut view);
            let lease = Lease {
                link,
                session,
                // Sessions take turns, so that no round carries many views.
                period: round.wrapping_add(session) / MIRROR_ROUNDS,
            };
            match &mut mailbox.mirror {
                Some(mirror) if mirror.lease == lease => {
                    words.extend(take_digest(sizes, &mut mirror.view, &view));
                    Form::Change
                }
                other => {
                    words.extend(&view);
                    let view = view.clone();
                    *other = Some(Mirror { lease, view });
                    Form::Whole(mailbox.cursor)
                }
            }
        };
        let forms = watchers.iter().map(show).collect();
        (forms, words)
    }
}
