//! `friends`.

use std::io::{self, Write};

use pingpong_client::{Contact, Home, Standing, names};
use serde::Serialize;

use crate::{
    consent::Consent,
    groups,
    terminal::{harmless, json_line, note},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Friends {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List your friends and invitations (the default)
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Change what you call a friend or a group
    Rename {
        /// The present name
        name: String,
        /// The new one
        new_name: String,
    },
    /// End a friendship or an invitation, or leave a group, and delete the history
    Remove {
        /// The friend, who is not told
        name: String,
        /// Keep the history. A new invitation under the same name continues it
        #[arg(long)]
        keep_history: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Print the number to compare with a friend
    #[command(visible_alias = "verify")]
    SafetyNumber {
        /// The friend
        name: String,
    },
}

impl Friends {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        match self.command.unwrap_or(Command::List { json: self.json }) {
            Command::List { json } => list(&home, |contact| !contact.is_group, json)?,
            Command::Rename { name, new_name } => home.rename(&name, &new_name)?,
            Command::Remove {
                name,
                keep_history,
                consent,
            } => {
                let name = home.resolve_name(&name)?;
                consent.ask(removal_question(&home, &name, keep_history)?)?;
                match keep_history {
                    true => home.disconnect(&name)?,
                    false => home.remove(&name)?,
                }
                note(format_args!("Removed {name}."));
            }
            Command::SafetyNumber { name } => {
                writeln!(io::stdout(), "{}", home.safety_number(&name)?)?;
                note(format_args!(
                    "Compare this with {name}'s, in person or on a call. If they differ, somebody \
                     else is at the other end: remove this friend and start again."
                ));
            }
        }
        Ok(())
    }
}

fn removal_question(home: &Home, name: &str, keep_history: bool) -> anyhow::Result<String> {
    let contact = home.contacts()?.into_iter().find(|it| it.name == name);
    let ending = match contact.map(|contact| contact.standing) {
        Some(Standing::Member) => groups::leaving_question(home, name)?,
        Some(Standing::Removed | Standing::Left) | None => format!("Remove {name}?"),
        Some(_) => format!(
            "Remove {name}? What is not delivered is cancelled, and it takes a new invitation to \
             talk again."
        ),
    };
    Ok(match keep_history {
        true => format!("{ending} The history is kept."),
        false => format!("{ending} The history is deleted, for good."),
    })
}

#[derive(Serialize)]
struct Line<'a> {
    id: i64,
    name: &'a str,
    standing: Standing,
    unread: u32,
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
            };
            writeln!(out, "{}", json_line(&line)?)?;
            continue;
        }
        write!(out, "{}: {}", harmless(name), explain(standing))?;
        if !names::normalize(name).is_ok_and(|usual| usual == name) && !name.is_ascii() {
            write!(out, ", spelled {}", shell_word(name))?;
        }
        match unread {
            0 => writeln!(out)?,
            _ => writeln!(out, " ({unread} unread)")?,
        }
    }
    Ok(())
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
