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
    /// Make a group. You pass its posts on between members who are not friends
    Create {
        /// Its name, which the members learn
        group: String,
        /// Its first members
        friends: Vec<String>,
    },
    /// Add a friend to a group that you are an admin of, or change their nickname
    Add {
        /// The group
        group: String,
        /// The friend
        friend: String,
        /// What the other members see, until they choose [default: member 1, member 2, ...]
        #[arg(long = "as", value_name = "NICKNAME")]
        nickname: Option<String>,
    },
    /// Take a member out of a group that you are an admin of
    Remove {
        /// The group
        group: String,
        /// Your name for them, or their nickname
        friend: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Let a member of your own group add and remove others
    Admin {
        /// The group
        group: String,
        /// Your name for them, or their nickname
        member: String,
        /// Take that back
        #[arg(long)]
        remove: bool,
    },
    /// Choose what the other members see you as
    #[command(alias = "name")]
    Nickname {
        /// The group
        group: String,
        /// It must not look like another member's
        nickname: String,
    },
    /// Offer members friendship, so that posts go straight to them. An offer from both sides makes it
    Connect {
        /// The group
        group: String,
        /// Only this one, by their nickname [default: all]
        member: Option<String>,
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
                    "Made the group. Members never learn your names for each other; each chooses \
                     what the others see with `pingpong group nickname GROUP NAME`.",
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
                if home
                    .members(&group)?
                    .iter()
                    .any(|it| it.is_you && it.is_admin)
                {
                    consent.ask(format_args!(
                        "Take {friend} out of {group}? Their posts that you have not passed on \
                         yet are dropped."
                    ))?;
                }
                home.remove_member(&group, &friend)?;
            }
            Command::Admin {
                group,
                member,
                remove,
            } => home.set_admin(&group, &member, !remove)?,
            Command::Nickname { group, nickname } => home.set_nickname(&group, &nickname)?,
            Command::Connect { group, member } => {
                note(offered(home.connect(&group, member.as_deref())?))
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
        Some(_) => format!("Leave {group}? Only an admin can add you again."),
        None => format!("Leave {group}? You started it, so it ends for everyone."),
    })
}

pub(crate) fn offered(count: usize) -> String {
    match count {
        0 => "You are friends already. Posts now go only straight to them, so a relayer can tell that.".into(),
        _ => format!(
            "Offered to {count}. Each who offers it too becomes your friend, and a friend who works \
             with the cluster's host can find your connection."
        ),
    }
}

/// A member in JSON.
#[derive(serde::Serialize)]
struct MemberLine<'a> {
    name: &'a str,
    nickname: Option<&'a str>,
    is_you: bool,
    is_owner: bool,
    is_admin: bool,
    is_friend: bool,
    via: Option<&'a str>,
}

impl<'a> From<&'a Member> for MemberLine<'a> {
    fn from(member: &'a Member) -> Self {
        Self {
            name: member_name(member),
            nickname: member.nickname.as_deref(),
            is_you: member.is_you,
            is_owner: member.is_owner,
            is_admin: member.is_admin,
            is_friend: member.name.is_some(),
            via: member.via.as_deref(),
        }
    }
}

/// Our own name for a member if we know which friend it is, and otherwise the nickname.
pub(crate) fn member_name(member: &Member) -> &str {
    let known = member.name.as_deref().or(member.nickname.as_deref());
    known.unwrap_or(if member.is_you { "you" } else { "owner" })
}

/// Not escaped.
pub(crate) fn describe(member: &Member) -> String {
    let name = member_name(member);
    let is_cut_off = !member.is_you && member.name.is_none() && member.via.is_none();
    let remarks = [
        (member.is_you && member.nickname.is_some(), "you"),
        (member.is_owner, "owner"),
        (member.is_admin && !member.is_owner, "admin"),
        (is_cut_off, "cut off from you"),
        (member.has_offered, "offers friendship"),
        (member.is_offered, "has your offer"),
    ];
    let remarks = Vec::from_iter(
        remarks
            .into_iter()
            .filter_map(|(holds, it)| holds.then_some(it)),
    );
    let nickname = member.nickname.as_ref().filter(|&it| it != name);
    let who = nickname.map_or(name.into(), |nickname| format!("{name}, as {nickname}"));
    match remarks.is_empty() {
        true => who,
        false => format!("{who} ({})", remarks.join(", ")),
    }
}
