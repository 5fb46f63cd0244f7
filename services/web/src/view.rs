//! What a tab shows, and how little it must be sent to stay up to date.

mod account;
pub(crate) mod directory;
pub(crate) mod message;
mod tips;
mod window;

use std::collections::BTreeMap;

use pingpong_client::{Contact, ContactId, Draft, Home};
use pingpong_drop_client::inbox;
use serde_json::{Map, Value, json};

pub(crate) use self::{account::protection, window::Place};
use crate::{
    app::{App, Phase},
    failure::Outcome,
};

/// What one tab has been sent.
#[derive(Default)]
pub(crate) struct Tab {
    topics: BTreeMap<&'static str, Value>,
    contacts: BTreeMap<ContactId, Value>,
    place: Option<Place>,
    /// The source whose thread it shows.
    source: Option<String>,
    has_moved: bool,
    /// The app's version that it has seen.
    version: u64,
}

type Update = Map<String, Value>;

impl Tab {
    pub(crate) fn watch(&mut self, place: Option<Place>) {
        (self.place, self.has_moved) = (place, true);
    }

    pub(crate) fn watch_thread(&mut self, source: Option<String>) {
        self.source = source;
    }

    /// The topics that differ from what the tab has. One that cannot be read is tried again next time.
    pub(crate) fn changes(&mut self, app: &mut App) -> Update {
        let mut update = Update::new();
        let fault = self.collect(app, &mut update).err();
        self.put(&mut update, "fault", json!(fault.map(|it| it.explain())));
        update
    }

    fn collect(&mut self, app: &mut App, update: &mut Update) -> Outcome<()> {
        self.put(update, "account", account::show(app)?);
        if app.phase() != Phase::Open {
            // The page forgets as much.
            self.topics
                .retain(|topic, _| ["account", "fault"].contains(topic));
            (self.contacts, self.version) = (BTreeMap::new(), 0);
            return Ok(());
        }
        let (version, home) = (app.version, app.home()?);
        self.put(update, "drafts", drafts(home)?);
        if self.version != version {
            self.put_contacts(update, home)?;
            let tips = tips::show(home, self.source.as_deref())?;
            self.put(update, "tips", tips);
            self.put(update, "directory", directory::show(home)?);
            self.put(update, "amendments", json!(home.amendments()?));
        }
        if self.version != version || self.has_moved {
            let window = self.place.map(|place| window::show(home, place));
            self.put(update, "window", json!(window.transpose()?));
        }
        (self.version, self.has_moved) = (version, false);
        Ok(())
    }

    fn put(&mut self, update: &mut Update, topic: &'static str, value: Value) {
        if self.topics.get(topic) != Some(&value) {
            update.insert(topic.into(), value.clone());
            self.topics.insert(topic, value);
        }
    }

    /// Only those that have changed, and null for those that have gone.
    fn put_contacts(&mut self, update: &mut Update, home: &Home) -> Outcome<()> {
        let now = home
            .contacts()?
            .into_iter()
            .map(|it| Ok((it.id, contact(home, &it)?)));
        let now = now.collect::<Outcome<BTreeMap<_, _>>>()?;
        let gone = self.contacts.keys().filter(|id| !now.contains_key(id));
        let changed = now
            .iter()
            .filter(|(id, it)| self.contacts.get(id) != Some(it));
        let changes = BTreeMap::from_iter(changed.chain(gone.map(|id| (id, &Value::Null))));
        if !changes.is_empty() {
            update.insert("contacts".into(), json!(changes));
        }
        self.contacts = now;
        Ok(())
    }
}

/// By a contact's number, or a source's name.
fn drafts(home: &Home) -> Outcome<Value> {
    let to_friends = home
        .drafts()?
        .into_iter()
        .map(|(id, draft)| (id.to_string(), draft));
    let to_sources = inbox::drafts(home)?.into_iter();
    let to_sources = to_sources.map(|(source, text)| {
        (
            source,
            Draft {
                text,
                ..Draft::default()
            },
        )
    });
    Ok(json!(BTreeMap::from_iter(to_friends.chain(to_sources))))
}

fn contact(home: &Home, contact: &Contact) -> Outcome<Value> {
    let last = home.history_before(&contact.name, None, 1)?;
    Ok(json!({
        "id": contact.id,
        "name": contact.name,
        "standing": contact.standing,
        "is_group": contact.is_group,
        "unread": contact.unread,
        "time": contact.last_message.map(message::millis),
        "last": last.first().map(message::brief),
        "is_muted": contact.is_muted,
        "lifetime": contact.lifetime.map(|it| it.as_secs()),
        "verification": contact.verification,
    }))
}
