//! `friends`.

use std::io::{self, Write};

use pingpong_client::{Home, Standing};

use crate::{consent::Consent, contacts::list, groups, terminal::note};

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
    /// Print the number to compare with a friend, or note that you have
    #[command(visible_alias = "verify")]
    SafetyNumber {
        /// The friend
        name: String,
        /// You have both seen the same number: mark the friend as verified
        #[arg(long)]
        mark: bool,
        /// Take that mark, or the warning that the number has changed, away
        #[arg(long, conflicts_with = "mark")]
        unmark: bool,
    },
    /// Stop the notifications of a friend or a group
    Mute {
        /// The friend or group, who is not told
        name: String,
    },
    /// Have them again
    Unmute {
        /// The friend or group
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
            Command::Mute { name } => home.set_muted(&name, true)?,
            Command::Unmute { name } => home.set_muted(&name, false)?,
            Command::SafetyNumber { name, mark, unmark } if mark || unmark => {
                home.set_verified(&name, mark)?;
            }
            Command::SafetyNumber { name, .. } => {
                writeln!(io::stdout(), "{}", home.safety_number(&name)?)?;
                note(format_args!(
                    "Compare this with {name}'s, in person or on a call. If they are the same, \
                     --mark notes that. If they differ, somebody else is at the other end: remove \
                     this friend and start again."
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
