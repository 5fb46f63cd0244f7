//! Disappearing messages: a conversation's setting, and when each message's time starts.

use std::time::Duration;

use super::{Transaction, View};
use crate::{
    error::{Error, MessageError},
    limits::MAX_LIFETIME,
    payload::FILE_PART,
    records::{ContactId, MessageId, MessageState, Notice, duration},
    storage::{ContactRow, MessageRow, Outbox, OutboxRow, StoreError},
    wire::{Body, Change, Speaker, Timer},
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
        Ok(is_arriving
            || self
                .all(Outbox::AwaitedFor(message.id))?
                .iter()
                .any(is_waiting))
    }
}

impl Transaction<'_> {
    /// Sets how long new messages last for everybody in a conversation. `None` is for ever.
    pub fn set_lifetime(&mut self, name: &str, lifetime: Option<Duration>) -> Result<(), Error> {
        if lifetime.is_some_and(|it| !(Duration::from_secs(1)..=MAX_LIFETIME).contains(&it)) {
            return Err(MessageError::BadLifetime.into());
        }
        let audience = self.audience(name)?;
        let lifetime = lifetime.map(|it| it.as_secs() as u32);
        if audience.group.is_some() {
            let group = self.administered_group(name)?;
            return self.amend(&group, vec![Change::Lifetime(lifetime)]);
        }
        let version = audience.contact.timer_version.saturating_add(1);
        self.publish(&audience, Body::Timer(Timer { version, lifetime }), None)
            .map(drop)
    }

    /// Between friends, either of whom can set it.
    pub(super) fn apply_timer(
        &mut self,
        contact: ContactId,
        speaker: &Speaker,
        timer: Timer,
    ) -> Result<(), StoreError> {
        let mut row = self.row::<ContactRow>(contact)?;
        // A friend who has used the versions up must not keep us from changing our own messages.
        let is_forced = speaker.is_us && timer.version == u32::MAX;
        if speaker.member.is_some() || !(is_forced || timer.supersedes(row.timer())) {
            return Ok(());
        }
        if row.lifetime != timer.lifetime {
            let (name, seconds) = ((!speaker.is_us).then(|| row.name.clone()), timer.lifetime);
            self.notice(contact, Notice::Timer { name, seconds })?;
        }
        (row.timer_version, row.lifetime) = (timer.version, timer.lifetime);
        self.put(row);
        Ok(())
    }

    /// A new friend under an old name knows nothing of the setting.
    pub(super) fn restate_timer(&mut self, name: &str) -> Result<(), Error> {
        match self.find(name)? {
            row @ ContactRow {
                timer_version: 0,
                lifetime: Some(_),
                ..
            } => self.set_lifetime(name, row.lifetime.map(duration)),
            _ => Ok(()),
        }
    }

    /// Starts the time of a disappearing message, unless it runs already or something of it still waits.
    pub(super) fn start_timer(&mut self, id: MessageId) -> Result<(), StoreError> {
        if let Some(mut message) = self.get::<MessageRow>(id)?
            && let (Some(seconds), None) = (message.lifetime, message.expires_ms)
            && !self.is_under_way(&message)?
        {
            message.expires_ms = Some(self.time_ms().saturating_add(i64::from(seconds) * 1000));
            self.put(message);
        }
        Ok(())
    }
}
