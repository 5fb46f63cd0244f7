//! The commands that start with a slash.

use anyhow::{bail, ensure};

/// How every invitation starts, and how that looks inside another address.
const LINK_STARTS: [&str; 2] = ["pingpong://", "pingpong%3a%2f%2f"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Invite,
    Link,
    Accept,
    Open,
    Split,
    Close,
    File,
    Save,
    Take,
    Cancel,
    Reply,
    React,
    Edit,
    Delete,
    Unsend,
    Search,
    Disappear,
    Mute,
    Safety,
    Verify,
    Rename,
    Remove,
    Group,
    Add,
    Kick,
    Admin,
    Nick,
    Befriend,
    Members,
    Leave,
    Name,
    Release,
    Find,
    FindAll,
    Request,
    Requests,
    Approve,
    Ignore,
    Block,
    Unblock,
    Apply,
    Trust,
    Distrust,
    Devices,
    Device,
    Unlink,
    Backup,
    Status,
    Connect,
    Help,
    Quit,
}

pub(super) struct Command {
    pub(super) verb: Verb,
    /// The name, then the argument, which is in brackets if it may be left out.
    pub(super) usage: &'static str,
    pub(super) summary: &'static str,
}

#[rustfmt::skip]
pub(super) const COMMANDS: [Command; 51] = [
    command(Verb::Invite, "/invite NAME", "Make a one-time link for a new friend"),
    command(Verb::Accept, "/accept NAME LINK", "Accept a friend's link"),
    command(Verb::File, "/file PATH", "Send a file, or several; drop them here"),
    command(Verb::Open, "/open CONTACT", "Show a conversation"),
    command(Verb::Split, "/split [CONTACT]", "Show a conversation beside this one"),
    command(Verb::Close, "/close", "Close this side"),
    command(Verb::Save, "/save [FOLDER]", "Save the latest received file in view"),
    command(Verb::Take, "/take", "Accept the latest offered file in view"),
    command(Verb::Cancel, "/cancel", "Stop or decline the latest file in view"),
    command(Verb::Reply, "/reply TEXT", "Answer the marked message"),
    command(Verb::React, "/react [EMOJI]", "Put an emoji or a :name: on it, or take yours back"),
    command(Verb::Edit, "/edit [TEXT]", "Change the marked text of yours"),
    command(Verb::Delete, "/delete", "Delete the marked message for yourself"),
    command(Verb::Unsend, "/unsend", "Delete the marked message of yours for everybody"),
    command(Verb::Search, "/search TEXT", "Find messages in all conversations"),
    command(Verb::Disappear, "/disappear TIME", "Make new messages last 5m, 8h, 1w, ..., or: off"),
    command(Verb::Mute, "/mute", "Turn this conversation's notifications off, or on"),
    command(Verb::Link, "/link", "Show this invitation again"),
    command(Verb::Safety, "/safety", "Show the number to compare with this friend"),
    command(Verb::Verify, "/verify", "Mark this friend as verified, or take that back"),
    command(Verb::Rename, "/rename NAME", "Change what you call this friend or group"),
    command(Verb::Remove, "/remove", "Remove this friend or group, with its history"),
    command(Verb::Group, "/group NAME", "Start a group"),
    command(Verb::Add, "/add CONTACT", "Add a friend to this group; end with: as NICKNAME"),
    command(Verb::Kick, "/kick CONTACT", "Take a member out of this group"),
    command(Verb::Admin, "/admin CONTACT", "Make a member an admin, or take that back"),
    command(Verb::Nick, "/nick NAME", "Choose what this group sees you as"),
    command(Verb::Befriend, "/befriend [MEMBER]", "Offer a member, or all of them, friendship"),
    command(Verb::Members, "/members", "List this group's members"),
    command(Verb::Leave, "/leave", "Leave this group"),
    command(Verb::Name, "/name [NAME]", "Show your name in the directory, or claim one"),
    command(Verb::Release, "/release", "Give your name up"),
    command(Verb::Find, "/find [NAME, NAME]", "Look for names, or show the latest answers"),
    command(Verb::FindAll, "/findall PATH", "Look for everybody in an address book"),
    command(Verb::Request, "/request NAME", "Ask to be friends; may end with as LOCAL, and : NOTE"),
    command(Verb::Requests, "/requests", "List the requests to be friends"),
    command(Verb::Approve, "/approve NUMBER NAME", "Accept a request, and name its sender"),
    command(Verb::Ignore, "/ignore NUMBER", "Delete a request"),
    command(Verb::Block, "/block NUMBER", "Hide a request, and its sender's later ones"),
    command(Verb::Unblock, "/unblock NUMBER", "Take a block back"),
    command(Verb::Apply, "/apply NAME", "Get the code to ask for a voucher with"),
    command(Verb::Trust, "/trust [LABEL KEY]", "List whose vouchers you believe, or add an issuer"),
    command(Verb::Distrust, "/distrust LABEL", "No longer believe an issuer"),
    command(Verb::Devices, "/devices", "List your devices"),
    command(Verb::Device, "/device NAME", "Make a one-time link for a new device"),
    command(Verb::Unlink, "/unlink NAME", "Shut one of your devices out"),
    command(Verb::Backup, "/backup FILE", "Write an encrypted backup"),
    command(Verb::Status, "/status", "Show the connection and what was attested"),
    command(Verb::Connect, "/connect", "Try again after the cluster was refused"),
    command(Verb::Help, "/help", "List the keys and the commands"),
    command(Verb::Quit, "/quit", "Quit"),
];

/// What a draft asks for.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Request<'a> {
    Say(&'a str),
    Do(Verb, &'a str),
}

const fn command(verb: Verb, usage: &'static str, summary: &'static str) -> Command {
    Command {
        verb,
        usage,
        summary,
    }
}

impl Command {
    pub(super) fn name(&self) -> &'static str {
        split_word(self.usage).0
    }

    pub(super) fn argument(&self) -> &'static str {
        split_word(self.usage).1
    }
}

pub(super) fn is_command(draft: &str) -> bool {
    draft.starts_with('/') && !draft.starts_with("//")
}

/// Whether `draft` starts with the command for `verb`.
pub(super) fn is(verb: Verb, draft: &str) -> bool {
    verb_of(draft) == Some(verb)
}

/// That of the command which `draft` starts with.
pub(super) fn verb_of(draft: &str) -> Option<Verb> {
    named(split_word(draft).0).map(|command| command.verb)
}

fn named(name: &str) -> Option<&'static Command> {
    (COMMANDS.iter()).find(|command| command.name().eq_ignore_ascii_case(name))
}

pub(super) fn parse(draft: &str) -> anyhow::Result<Request<'_>> {
    if !is_command(draft) {
        return Ok(Request::Say(draft.strip_prefix('/').unwrap_or(draft)));
    }
    let (name, argument) = split_word(draft);
    let Some(command) = named(name) else {
        bail!(
            "there is no such command; /help lists them, /file PATH sends a file, and // starts a \
             message with a slash"
        );
    };
    let argument = argument.trim();
    let fits = match command.argument() {
        "" => argument.is_empty(),
        wanted => wanted.starts_with('[') || !argument.is_empty(),
    };
    ensure!(fits, "write it as {}", command.usage);
    Ok(Request::Do(command.verb, argument))
}

/// The commands that a draft may become.
pub(super) fn matching(draft: &str) -> Vec<&'static Command> {
    let (name, _) = split_word(draft);
    let fits = |command: &&Command| {
        command.name().starts_with(draft) || (name != draft && command.name() == name)
    };
    let commands = COMMANDS.iter().filter(|_| is_command(draft));
    commands.filter(fits).collect()
}

/// Splits text where an invitation starts, and leaves out the quotes or brackets that open it.
pub(super) fn split_at_link(text: &str) -> Option<(&str, &str)> {
    let lowercase = text.to_ascii_lowercase();
    let starts = LINK_STARTS.iter().filter_map(|start| lowercase.find(start));
    let (before, link) = text.split_at(starts.min()?);
    let before = before.trim_end_matches(['"', '\'', '<', '[', '(', '`', '*', '“', '„', '«']);
    Some((before.trim(), link))
}

/// The invitation in a pasted text, and what follows it. Prose that only mentions the scheme has none.
pub(super) fn invitation_in(text: &str) -> Option<&str> {
    let (before, link) = split_at_link(text)?;
    let start = String::from_iter(link.chars().take(32)).to_ascii_lowercase();
    let is_other_code = ["//voucher/", "//issuer/", "//application/"].map(|it| start.contains(it));
    let is_bare = before.is_empty() && !is_other_code.contains(&true);
    (is_bare || start.contains("invite")).then(|| link.trim())
}

pub(super) fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_leading_slash_makes_a_command() {
        assert_eq!(parse("a /quit").unwrap(), Request::Say("a /quit"));
        assert_eq!(parse("//etc/hosts").unwrap(), Request::Say("/etc/hosts"));
        assert_eq!(
            parse("/Invite  Ann Lee ").unwrap(),
            Request::Do(Verb::Invite, "Ann Lee")
        );
        assert!(parse("/etc/hosts").unwrap_err().to_string().contains("//"));
    }

    #[test]
    fn a_missing_or_surplus_argument_gets_the_usage() {
        assert_eq!(
            parse("/file ").unwrap_err().to_string(),
            "write it as /file PATH"
        );
        assert_eq!(
            parse("/remove bob").unwrap_err().to_string(),
            "write it as /remove"
        );
        assert_eq!(parse("/save").unwrap(), Request::Do(Verb::Save, ""));
    }

    #[test]
    fn a_name_with_spaces_is_told_from_a_link_in_quotes_or_capitals() {
        let split = split_at_link("Zoë Li \"PINGPONG://INVITE/AB\nCD\"");
        assert_eq!(split, Some(("Zoë Li", "PINGPONG://INVITE/AB\nCD\"")));
    }
}
