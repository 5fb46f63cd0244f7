//! `group`.

use std::io::{self, Write};

use pingpong_client::{Home, Member};

use crate::{
    consent::Consent,
    contacts,
    terminal::{harmless, json_line, note},
};

#[derive(clap::Args)]
pub(crate) struct Group {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List your groups (the default)
    List,
    /// Make a group. Its messages pass through you, so its members need not be friends
    Create {
        /// Its name, which the members learn
        group: String,
        /// Its first members
        friends: Vec<String>,
    },
    /// Add a friend to a group of yours, or change their nickname
    Add {
        /// The group
        group: String,
        /// The friend
        friend: String,
        /// What the other members see [default: member 1, member 2, ...]
        #[arg(long = "as", value_name = "NICKNAME")]
        nickname: Option<String>,
    },
    /// Take a friend out of a group of yours
    Remove {
        /// The group
        group: String,
        /// The friend
        friend: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Leave a group and keep its history. Leaving your own ends it
    Leave {
        /// The group
        group: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// List who is in a group
    Members {
        /// The group
        group: String,
    },
}

impl Group {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        match self.command.unwrap_or(Command::List) {
            Command::List => contacts::list(&home, |contact| contact.is_group, self.json)?,
            Command::Create { group, friends } => {
                let friends: Vec<_> = friends.iter().map(String::as_str).collect();
                home.create_group_with(&group, &friends)?;
                note(
                    "Made the group. Members never learn your names for each other; `pingpong \
                     group add GROUP FRIEND --as NICKNAME` says what they see.",
                );
            }
            Command::Add {
                group,
                friend,
                nickname,
            } => home.add_member(&group, &friend, nickname.as_deref())?,
            Command::Remove {
                group,
                friend,
                consent,
            } => {
                // Anything else is refused, with nothing to ask about.
                if home.owns_group(&group)? {
                    consent.ask(format_args!(
                        "Take {friend} out of {group}? Their posts that you have not passed on \
                         yet are dropped."
                    ))?;
                }
                home.remove_member(&group, &friend)?;
            }
            Command::Leave { group, consent } => {
                consent.ask(leaving_question(&home, &group)?)?;
                home.leave_group(&group)?;
            }
            Command::Members { group } => {
                for member in home.members(&group)? {
                    let line = match self.json {
                        true => json_line(&MemberLine::from(&member))?,
                        false => harmless(&describe(&member)),
                    };
                    writeln!(io::stdout(), "{line}")?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn leaving_question(home: &Home, group: &str) -> anyhow::Result<String> {
    let members = home.members(group)?;
    Ok(match members.iter().find(|it| it.is_owner && !it.is_you) {
        Some(owner) => format!(
            "Leave {group}? Only {} can add you again.",
            member_name(owner)
        ),
        None => format!("Leave {group}? You started it, so it ends for everyone."),
    })
}

/// A member in JSON.
#[derive(serde::Serialize)]
struct MemberLine<'a> {
    name: &'a str,
    nickname: Option<&'a str>,
    is_you: bool,
    is_owner: bool,
}

impl<'a> From<&'a Member> for MemberLine<'a> {
    fn from(member: &'a Member) -> Self {
        Self {
            name: member_name(member),
            nickname: member.nickname.as_deref(),
            is_you: member.is_you,
            is_owner: member.is_owner,
        }
    }
}

/// Our own name for a member if we know which friend it is, and otherwise the nickname.
pub(crate) fn member_name(member: &Member) -> &str {
    let known = member.name.as_deref().or(member.nickname.as_deref());
    known.unwrap_or("you")
}

fn describe(member: &Member) -> String {
    let name = member_name(member);
    match &member.nickname {
        None => format!("{name} (owner)"),
        Some(_) if member.is_you => format!("{name} (you)"),
        Some(nickname) if nickname != name => format!("{name}, as {nickname}"),
        Some(_) => name.into(),
    }
}
