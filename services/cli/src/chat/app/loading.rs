//! Brings the state up to date with the home, which other threads and processes change.

use std::{collections::HashMap, mem, time::SystemTime};

use jiff::{Timestamp, civil::DateTime};
use pingpong_client::{
    Connection, ContactError, Error, Message, MessageId, MessageKind, MessageState, Standing,
};
use ratatui::layout::Rect;

use super::App;
use crate::{
    advice::explain,
    chat::{
        conversation::{Conversation, Entry, Kind},
        draw::max_scroll,
        layout::Layout,
        state::{Dialog, Link, Status, Trust},
    },
    message,
    online::explain_halt,
    queue,
};

/// How many messages are loaded at a time.
const PAGE: usize = 100;

impl App {
    /// Returns whether the home has changed.
    pub(in crate::chat) fn refresh(&mut self) -> bool {
        // A running client does this too, but there may be none. A failure would come at every poll.
        if !self.copies.are_under_way() && matches!(self.state.status.link, Link::Stopped(_)) {
            self.home.expire().ok();
        }
        let loaded = match self.home.has_changed() {
            Ok(false) => return false,
            Ok(true) => self.load(),
            Err(error) => Err(error.into()),
        };
        self.or_complain(loaded);
        true
    }

    /// Returns whether the status has changed. `trouble` and `is_here` are the presence's.
    pub(in crate::chat) fn refresh_status(
        &mut self,
        trouble: Option<String>,
        is_here: bool,
    ) -> bool {
        let (connection, session) = match self.home.status() {
            Ok(status) => (status.connection, status.session),
            Err(error) => (Connection::Offline(explain(&error)), None),
        };
        let is_beside_run = !is_here && connection != Connection::Stopped;
        let link = match (trouble.filter(|_| !is_beside_run), connection) {
            (Some(trouble), _) => Link::Stopped(trouble),
            (None, Connection::Online) => Link::Online,
            (None, Connection::Offline(cause)) => Link::Offline(cause),
            (None, Connection::Halted(cause)) => Link::Stopped(explain_halt(&cause)),
            (None, _) => Link::Connecting,
        };
        let is_catching_up = session.as_ref().is_some_and(|s| s.is_catching_up);
        let trust = match session
            .filter(|_| link == Link::Online)
            .and_then(|s| s.attested)
        {
            _ if self.home.profile().pir.is_some() => Trust::Nothing,
            Some(attested) if !attested.simulated => Trust::Attested {
                signer: attested.mr_signer,
                tcb_status: attested.tcb_status,
            },
            None if !self.home.profile().is_simulated() => Trust::Pending,
            _ => Trust::Simulated,
        };
        let status = Status {
            link,
            is_beside_run,
            trust,
            is_catching_up,
        };
        mem::replace(&mut self.state.status, status) != self.state.status
    }

    /// Makes the state fit a screen that is about to be drawn, and marks what it shows as read.
    pub(in crate::chat) fn fit(&mut self, screen: Rect) {
        self.screen = screen;
        let layout = Layout::new(screen, &self.state);
        if let Some(Dialog::Page { items, scroll, .. }) = &mut self.state.dialog {
            *scroll = max_scroll(items, layout.body).min(*scroll);
        }
        for place in layout.panes {
            let fitted = self.fit_pane(place.index, place.transcript);
            self.or_complain(fitted);
        }
    }

    /// Whether a message has arrived out of sight since the last call.
    pub(in crate::chat) fn take_arrival(&mut self) -> bool {
        mem::take(&mut self.has_arrival)
    }

    pub(super) fn load(&mut self) -> anyhow::Result<()> {
        let is_amended =
            mem::replace(&mut self.amendments, self.home.amendments()?) != self.amendments;
        let before = mem::replace(&mut self.state.contacts, self.home.contacts()?);
        let before = HashMap::<_, _>::from_iter(before.iter().map(|old| (&old.name, old)));
        for contact in self.state.contacts.clone() {
            let old = before.get(&contact.name);
            self.has_arrival |= contact.unread > old.map_or(0, |old| old.unread)
                && !contact.is_muted
                && !self.is_in_sight(&contact.name);
            if contact.standing == Standing::Friend
                && old.is_some_and(|old| old.standing != Standing::Friend)
            {
                self.welcome(&contact.name);
            }
        }
        for pane in (0..self.state.panes.len()).rev() {
            match self.state.panes[pane].name.clone() {
                Some(name) if self.state.contact(&name).is_none() => {
                    self.state.close(pane);
                    self.state
                        .inform(format!("{name} is no longer in your list."));
                }
                Some(name) => self.load_pane(pane, &name, is_amended)?,
                None => {}
            }
        }
        self.state.drop_orphaned_drafts();
        self.load_directory()
    }

    /// The latest messages, with a line above the unread ones.
    pub(super) fn load_conversation(&self, name: &str) -> anyhow::Result<Conversation> {
        let contact = self.state.contact(name);
        let unread = contact
            .ok_or_else(|| Error::from(ContactError::Unknown(name.into())))?
            .unread as usize;
        let mut conversation = Conversation::default();
        let latest = self
            .home
            .history_before(name, None, PAGE + unread.min(10 * PAGE))?;
        conversation.has_older = latest.len() >= PAGE;
        conversation.merge(self.entries(name, latest)?);
        conversation.mark_unread(unread);
        Ok(conversation)
    }

    /// If the history `is_amended`, any message may have changed or be gone.
    fn load_pane(&mut self, pane: usize, name: &str, is_amended: bool) -> anyhow::Result<()> {
        let conversation = &self.state.panes[pane].conversation;
        let Some(newest) = self.ids(pane).max() else {
            let mut conversation = self.load_conversation(name)?;
            conversation.mark_unread(0);
            self.state.panes[pane].conversation = conversation;
            return Ok(());
        };
        let may_change = |entry: &&Entry| {
            let is_settled = matches!(
                entry.state,
                MessageState::Delivered | MessageState::Received
            );
            is_amended || !is_settled || matches!(entry.kind, Kind::File(_))
        };
        let mut messages = Vec::new();
        for entry in conversation.entries().filter(may_change) {
            messages.extend(self.home.message(entry.id)?);
        }
        // A late one may belong above all that is loaded, and then scrolling finds it.
        let top = conversation
            .entries()
            .next()
            .filter(|_| conversation.has_older)
            .map(Entry::place);
        let newer = self
            .home
            .history_after(name, newest, usize::MAX)?
            .into_iter();
        messages.extend(newer.filter(|it| Some((it.position, it.id)) > top));
        let entries = self.entries(name, messages)?;
        let conversation = &mut self.state.panes[pane].conversation;
        match is_amended {
            true => conversation.replace(entries),
            false => conversation.merge(entries),
        }
        Ok(())
    }

    fn fit_pane(&mut self, pane: usize, area: Rect) -> anyhow::Result<()> {
        let Some(name) = self.state.panes[pane].name.clone() else {
            return Ok(());
        };
        (self.state.panes[pane].conversation).resize(area.width.into(), area.height.into());
        while self.state.panes[pane].conversation.wants_older() {
            let first = self.ids(pane).next();
            let older = self.entries(&name, self.home.history_before(&name, first, PAGE)?)?;
            let conversation = &mut self.state.panes[pane].conversation;
            conversation.has_older = older.len() == PAGE;
            conversation.merge(older);
        }
        let has_unread = self.state.contact(&name).is_some_and(|c| c.unread > 0);
        let last = self.ids(pane).max();
        let is_read = has_unread && self.is_in_sight(&name) && !self.copies.are_under_way();
        if let Some(last) = last.filter(|_| is_read) {
            // A late post that belongs further up would otherwise stay unread.
            let later = self.home.history_after(&name, last, PAGE)?;
            let top = self.state.panes[pane]
                .conversation
                .entries()
                .next()
                .map(Entry::place);
            let above = later
                .iter()
                .take_while(|it| Some((it.position, it.id)) < top);
            self.home
                .mark_read(&name, above.last().map_or(last, |it| it.id))?;
            let contacts = self.state.contacts.iter_mut();
            contacts
                .filter(|c| c.name == name)
                .for_each(|contact| contact.unread = 0);
        }
        Ok(())
    }

    /// Whether the user can see the end of this conversation.
    fn is_in_sight(&self, name: &str) -> bool {
        let shows_end = |pane: usize| {
            let places = Layout::new(self.screen, &self.state).panes;
            places
                .iter()
                .any(|place| place.index == pane && !place.transcript.is_empty())
                && self.state.panes[pane].conversation.is_following()
        };
        self.is_watched
            && self.state.dialog.is_none()
            && self.state.pane_of(name).is_some_and(shows_end)
    }

    fn welcome(&mut self, friend: &str) {
        self.state.dialog.take_if(
            |dialog| matches!(dialog, Dialog::Invitation { invitation, .. } if invitation.name == friend),
        );
        self.state.inform(format!("{friend} is now your friend."));
    }

    fn ids(&self, pane: usize) -> impl DoubleEndedIterator<Item = MessageId> {
        self.state.panes[pane]
            .conversation
            .entries()
            .map(|entry| entry.id)
    }

    /// Its name, and below that how it stands.
    fn describe_file(&self, message: &Message) -> anyhow::Result<String> {
        let description = message::describe_file(&self.home, message)?;
        let facts = description.strip_prefix(&format!("{}, ", message.text));
        let command = |verb| format!("`pingpong files {verb} {}`", message.id);
        let facts = (facts.unwrap_or(&description))
            .replace(&command("save"), "/save")
            .replace(&command("accept"), "/take");
        Ok(format!("{}\n{facts}", message.text))
    }

    fn entries(&self, with: &str, messages: Vec<Message>) -> anyhow::Result<Vec<Entry>> {
        messages
            .into_iter()
            .map(|message| self.entry(with, message))
            .collect()
    }

    pub(super) fn local_time(&self, time: SystemTime) -> DateTime {
        (self.zone).to_datetime(Timestamp::try_from(time).unwrap_or_default())
    }

    fn entry(&self, with: &str, message: Message) -> anyhow::Result<Entry> {
        use MessageState::{Queued, Receiving};
        let obstacle = queue::obstacle(&self.home, &message)?;
        let answered = message
            .reply_to
            .map(|id| self.home.message(id))
            .transpose()?;
        let quote = |answered: Option<Message>| {
            answered.map_or("a message that is gone".into(), |it| message::excerpt(&it))
        };
        let late_arrival = message.is_late().then(|| self.local_time(message.time));
        let (kind, text) = match &message.file {
            Some(file) => {
                let is_under_way = matches!(message.state, Queued | Receiving);
                let part = file.transferred as f64 / file.size.max(1) as f64;
                (
                    Kind::File(is_under_way.then_some(part)),
                    self.describe_file(&message)?,
                )
            }
            None if message.kind == MessageKind::Deleted => (Kind::Deleted, "deleted".into()),
            None if message::is_notice(&message) => (Kind::Notice, message::text(&message).into()),
            None => (Kind::Text, message::text(&message).into()),
        };
        Ok(Entry {
            id: message.id,
            position: message.position,
            follows_gap: message.follows_gap,
            direction: message.direction,
            state: message.state,
            time: self.local_time(message.written),
            late_arrival,
            author: message::author(&message),
            kind,
            text,
            quote: answered.map(quote),
            marks: message::marks(&message, with).join(" · "),
            obstacle,
        })
    }
}
