//! The list of friends or of groups.

use std::io::{self, Write};

use pingpong_client::{Contact, Home, Standing, Verification, names};
use serde::Serialize;

use crate::{
    disappear::spell,
    terminal::{harmless, json_line},
};

#[derive(Serialize)]
struct Line<'a> {
    id: i64,
    name: &'a str,
    standing: Standing,
    unread: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    muted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    verification: Option<Verification>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lifetime_seconds: Option<u64>,
}

pub(crate) fn list(home: &Home, wanted: fn(&Contact) -> bool, json: bool) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    for contact in home.contacts()?.into_iter().filter(wanted) {
        let (name, standing, unread) = (&*contact.name, contact.standing, contact.unread);
        if json {
            let line = Line {
                id: home.contact_id(name)?,
                name,
                standing,
                unread,
                muted: contact.is_muted,
                verification: Some(contact.verification)
                    .filter(|&it| it != Verification::Unverified),
                lifetime_seconds: contact.lifetime.map(|lifetime| lifetime.as_secs()),
            };
            writeln!(out, "{}", json_line(&line)?)?;
            continue;
        }
        write!(out, "{}: {}", harmless(name), explain(standing))?;
        if !names::normalize(name).is_ok_and(|usual| usual == name) && !name.is_ascii() {
            write!(out, ", spelled {}", shell_word(name))?;
        }
        for mark in marks(&contact) {
            write!(out, ", {mark}")?;
        }
        match unread {
            0 => writeln!(out)?,
            _ => writeln!(out, " ({unread} unread)")?,
        }
    }
    Ok(())
}

/// The settings that are not the usual ones.
pub(crate) fn marks(contact: &Contact) -> Vec<String> {
    let key = match contact.verification {
        Verification::Verified => Some("verified"),
        Verification::Changed if contact.standing != Standing::Removed => {
            Some("SAFETY NUMBER CHANGED")
        }
        _ => None,
    };
    let lifetime = (contact.lifetime).map(|lifetime| format!("messages last {}", spell(lifetime)));
    let muted = contact.is_muted.then(|| "muted".into());
    key.map(String::from)
        .into_iter()
        .chain(lifetime)
        .chain(muted)
        .collect()
}

/// For a name from an older home that cannot be seen, or that looks like another.
fn shell_word(name: &str) -> String {
    format!("$'{}'", name.as_bytes().escape_ascii())
}

pub(crate) fn explain(standing: Standing) -> &'static str {
    match standing {
        Standing::Invited => "invited, and has not accepted yet",
        Standing::Accepted => "has not answered yet: offline, or the invitation was already used",
        Standing::Friend => "friend",
        Standing::Removed => "removed; a new invitation under this name continues the history",
        Standing::Member => "group",
        Standing::Left => "a group that you are no longer in",
        Standing::Refused => {
            "the invitation was already used by someone else; tell them, and accept a new one \
             under the same name"
        }
    }
}
