//! Disappearing messages: a conversation's setting, and when each message's time starts.

use std::time::Duration;

use super::{Transaction, View, outbox::Rank, posts::Speaker};
use crate::{
    error::{Error, GroupError, MessageError},
    limits::MAX_LIFETIME,
    payload::{FILE_PART, OWNER},
    post::{Post, Timer},
    records::{Author, ContactId, MessageId, MessageState, Notice},
    storage::{ContactRow, MessageRow, Outbox, OutboxRow, StoreError},
};

impl ContactRow {
    pub(super) fn timer(&self) -> Timer {
        Timer {
            version: self.timer_version,
            lifetime: self.lifetime,
        }
    }
}

impl View<'_> {
    /// Whether deleting it now would keep it from somebody.
    fn is_under_way(&self, message: &MessageRow) -> Result<bool, StoreError> {
        let is_waiting = |entry: &OutboxRow| entry.body.is_some() || entry.kind == FILE_PART;
        let is_arriving = matches!(
            message.state,
            MessageState::Offered | MessageState::Receiving
        );
        Ok(is_arriving || self.all(Outbox::For(message.id))?.iter().any(is_waiting))
    }
}

impl Transaction<'_> {
    /// Sets how long new messages last for everybody in a conversation. `None` is for ever.
    pub fn set_lifetime(&mut self, name: &str, lifetime: Option<Duration>) -> Result<(), Error> {
        if lifetime.is_some_and(|it| !(Duration::from_secs(1)..=MAX_LIFETIME).contains(&it)) {
            return Err(MessageError::BadLifetime.into());
        }
        let audience = self.audience(name)?;
        if let Some(owner) = audience.group.as_ref().and_then(|group| group.owner) {
            let (group, owner) = (name.into(), self.name_of(owner)?);
            return Err(GroupError::NotOwnersTimer { group, owner }.into());
        }
        let timer = Timer {
            version: audience.contact.timer_version.saturating_add(1),
            lifetime: lifetime.map(|it| it.as_secs() as u32),
        };
        self.publish(&audience, Post::Timer(timer)).map(drop)
    }

    pub(super) fn apply_timer(
        &mut self,
        contact: ContactId,
        speaker: &Speaker,
        timer: Timer,
    ) -> Result<(), StoreError> {
        let mut row = self.row::<ContactRow>(contact)?;
        let may_set = speaker.member.is_none_or(|number| number == OWNER);
        if !(speaker.is_us || may_set && timer.supersedes(row.timer())) {
            return Ok(());
        }
        if row.lifetime != timer.lifetime {
            let name = match &speaker.author {
                Some(Author::Friend(owner)) => Some(owner.clone()),
                _ => (!speaker.is_us).then(|| row.name.clone()),
            };
            let seconds = timer.lifetime;
            self.notice(contact, Notice::Timer { name, seconds })?;
        }
        (row.timer_version, row.lifetime) = (timer.version, timer.lifetime);
        self.put(row);
        Ok(())
    }

    /// A new friend under an old name knows nothing of the setting, and counts its changes from zero.
    pub(super) fn restate_timer(&mut self, friend: ContactId) -> Result<(), StoreError> {
        let mut row = self.row::<ContactRow>(friend)?;
        row.timer_version = row.lifetime.is_some().into();
        if row.lifetime.is_some() {
            self.queue(
                Rank::Text,
                friend,
                None,
                Post::Timer(row.timer()).to_content(),
            )?;
        }
        self.put(row);
        Ok(())
    }

    /// Starts the time of a disappearing message, unless it runs already or something of it still waits.
    pub(super) fn start_timer(&mut self, id: MessageId) -> Result<(), StoreError> {
        if let Some(mut message) = self.get::<MessageRow>(id)?
            && let (Some(seconds), None) = (message.lifetime, message.expires_ms)
            && !self.is_under_way(&message)?
        {
            let now_ms = i64::try_from(self.now_ms).unwrap_or(i64::MAX);
            message.expires_ms = Some(now_ms.saturating_add(i64::from(seconds) * 1000));
            self.put(message);
        }
        Ok(())
    }
}
