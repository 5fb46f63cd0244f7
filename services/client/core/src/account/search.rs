//! Finds texts and the names of files by their words.

use super::{Transaction, View};
use crate::{
    content::Content,
    error::{Error, MessageError},
    payload::INLINE_OFFER,
    records::{Message, MessageId},
    storage::{MessageRow, Page, Search, SearchRow},
    text::searchable,
};

/// How many candidates are in memory at a time.
const PAGE: usize = 256;

impl View<'_> {
    /// The last `limit` messages that hold every word of `query`, oldest first, each with its
    /// contact's name. A word may be part of a longer one, since many scripts have no spaces.
    pub fn search(
        &self,
        query: &str,
        within: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Message)>, Error> {
        let within = within.map(|name| self.contact_id(name)).transpose()?;
        let query = searchable(query);
        let words = Vec::from_iter(query.split_whitespace());
        let longest = words.iter().max_by_key(|word| word.len());
        let longest = *longest.ok_or(MessageError::EmptySearch)?;
        let is_match = |row: &&SearchRow| {
            within.is_none_or(|contact| row.contact == contact)
                && words.iter().all(|word| row.text.contains(word))
        };

        let (mut found, mut below) = (Vec::new(), MessageId::MAX);
        while found.len() < limit {
            let candidates = Search::Containing(longest.into(), below);
            let page = self.page::<SearchRow>(candidates, Page::Last(PAGE))?;
            found.extend(page.iter().filter(is_match).map(|row| row.message));
            match page.get(PAGE - 1) {
                Some(last) => below = last.message,
                None => break,
            }
        }
        let oldest_first = found.into_iter().take(limit).rev();
        (oldest_first.map(|id| Ok(self.show_named(self.row(id)?)?))).collect()
    }
}

impl Transaction<'_> {
    pub(super) fn index(&mut self, message: &MessageRow) {
        if matches!(message.kind, Some(Content::TEXT | INLINE_OFFER)) {
            self.put(SearchRow {
                message: message.id,
                contact: message.contact,
                text: searchable(&String::from_utf8_lossy(&message.body)),
            });
        }
    }
}
