//! Texts, and the history.

use std::time::Duration;

use pingpong_client_core::{Connection, Message, MessageId, MessageState, QueueReason};

use super::{Home, database::BUSY_TIMEOUT};
use crate::error::Error;

impl Home {
    /// Queues a text for a friend or a group. It leaves once we are online and the friend has
    /// answered the invitation.
    pub fn send(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.send_text(name, text).map(drop)
    }

    /// As [`Self::send`], and returns the message's id.
    pub fn send_text(&mut self, name: &str, text: &str) -> Result<MessageId, Error> {
        self.change(|account| account.send_text(name, text))
    }

    /// As [`Self::send_text`], in answer to a message of that conversation.
    pub fn reply(&mut self, name: &str, to: MessageId, text: &str) -> Result<MessageId, Error> {
        self.change(|account| account.reply(name, to, text))
    }

    /// Replaces a text of ours, for everybody. Its state is then that of the new text.
    pub fn edit(&mut self, id: MessageId, text: &str) -> Result<(), Error> {
        self.change(|account| account.edit(id, text))?;
        self.erase_leftovers(BUSY_TIMEOUT)
    }

    /// Puts an emoji on a message in place of our earlier one, or with `None` takes that back.
    /// It may be given by its name, such as `:thumbsup:`.
    pub fn react(&mut self, id: MessageId, emoji: Option<&str>) -> Result<(), Error> {
        self.change(|account| account.react(id, emoji))
    }

    /// Makes new messages disappear for everybody in a conversation after this long, or with `None` stay.
    pub fn set_lifetime(&mut self, name: &str, lifetime: Option<Duration>) -> Result<(), Error> {
        self.change(|account| account.set_lifetime(name, lifetime))
    }

    /// The last `limit` messages that hold every word of `query`, oldest first, each with its
    /// conversation's name. Case and accents do not matter.
    pub fn search(
        &self,
        query: &str,
        within: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Message)>, Error> {
        self.read(|account| account.search(query, within, limit))
    }

    /// A number that changes when a message is edited, deleted or reacted to, or a gap before one
    /// opens or closes. What a program shows is then out of date.
    pub fn amendments(&self) -> Result<i64, Error> {
        self.read(|account| account.amendments())
    }

    /// A whole conversation, in the order in which it is shown.
    pub fn history(&self, name: &str) -> Result<Vec<Message>, Error> {
        self.history_from(name, None, usize::MAX)
    }

    /// The first `limit` of those, or the first that follow the one with the id `after`.
    pub fn history_from(
        &self,
        name: &str,
        after: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        self.read(|account| account.history_from(name, after, limit))
    }

    /// The first `limit` messages that came after the one with the id `after`, in the order of their
    /// coming. In a group, or with several devices, a late one is shown above others that came earlier.
    pub fn history_after(
        &self,
        name: &str,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        self.read(|account| account.history_after(name, after, limit))
    }

    /// The last `limit` messages, or the last that precede the id `before`, as they are shown.
    pub fn history_before(
        &self,
        name: &str,
        before: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        self.read(|account| account.history_before(name, before, limit))
    }

    /// As [`Self::history_after`] for all conversations together, each message with its
    /// conversation's name.
    pub fn messages_after(
        &self,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<(String, Message)>, Error> {
        self.read(|account| account.messages_after(after, limit))
    }

    /// One message as it stands now.
    pub fn message(&self, id: MessageId) -> Result<Option<Message>, Error> {
        self.read(|account| account.message(id))
    }

    /// The friend who has yet to get one of our posts, and is to pass it on to other members.
    pub fn awaited_relayer(&self, message: &Message) -> Result<Option<String>, Error> {
        self.read(|account| account.awaited_relayer(message))
    }

    /// What a queued message is waiting for. `None` for a message in any other state.
    pub fn queue_reason(&self, message: &Message) -> Result<Option<QueueReason>, Error> {
        let is_queued = message.state == MessageState::Queued;
        let is_online = is_queued && self.status()?.connection == Connection::Online;
        self.read(|account| account.queue_reason(message, is_online))
    }
}
