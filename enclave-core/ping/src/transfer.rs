//! Mailboxes on their way between backends.

use std::time::Duration;

use pingpong_oblivious::Word;
use pingpong_protocol::{MAILBOX_KEY_WORDS, MailboxId, catch_up_reads};
use pingpong_replication::{Cursor, Header, MailboxLabel, MailboxPage};

use crate::Mailboxes;

impl Mailboxes {
    /// Those that are `wanted`, among at most `limit` mailboxes with ids from `from` on.
    ///
    /// Leaks: which mailboxes.
    pub fn export(
        &self,
        from: MailboxId,
        limit: usize,
        wanted: impl Fn(MailboxId) -> bool,
        now: Duration,
    ) -> MailboxPage {
        let mut page = MailboxPage::default();
        let mut rest = self.mailboxes.range(from..);
        for (&id, mailbox) in rest.by_ref().take(limit).filter(|(id, _)| wanted(**id)) {
            page.mailboxes.push(MailboxLabel {
                id,
                absence: mailbox.absence(now),
                cursor: mailbox.cursor,
            });
            page.words.extend(mailbox.header.words());
            page.words.extend(mailbox.key);
            page.words.extend(&mailbox.marks);
        }
        page.next = rest.next().map(|(&id, _)| id);
        page
    }

    /// Joins one mailbox of a page with the one here: the higher marks, header and cursor. So pages
    /// may come twice, late, and in any order.
    ///
    /// Leaks: the label.
    pub fn import(&mut self, label: &MailboxLabel, words: &[Word], now: Duration) {
        let (header, rest) = Header::split(words);
        let (key, marks) = rest.split_at(MAILBOX_KEY_WORDS);
        let connected = now.saturating_sub(label.absence);
        let mailbox = self.find_or_create(label.id, key, connected);
        mailbox.see_owner(connected);
        // An owner who comes back during a move opens a new mailbox here, which knows of no absence.
        let gap = mailbox.last_connected - connected;
        mailbox.cursor = mailbox.cursor.join(Cursor {
            catch_up_reads: catch_up_reads(label.cursor.catch_up_reads, gap),
            ..label.cursor
        });
        mailbox.header = mailbox.header.join(header);
        mailbox.join_marks(marks);
    }
}
