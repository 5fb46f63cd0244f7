//! The list of commands in `pingpong --help`, by who uses them.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use crate::Cli;

#[rustfmt::skip]
const GROUPS: [(&str, &[&str]); 4] = [
    ("For people who talk", &[
        "init", "web", "chat", "run",
        "invite", "accept", "friends", "group",
        "name", "find", "request", "requests", "voucher",
        "send", "history", "search", "edit", "delete", "react", "disappear", "files",
        "status", "doctor",
        "passphrase", "devices", "backup", "restore", "export", "import", "recover",
        "completions",
    ]),
    ("For sources and journalists", &["drop"]),
    ("For relay members", &["relay"]),
    ("For people who run servers", &["serve", "dev", "plan", "attest"]),
];

const TEMPLATE: &str = "{about}\n\n{usage-heading} {usage}{after-help}\n{options}";

/// The command line, with that list in place of clap's, which has no headings.
pub(crate) fn grouped() -> Command {
    let all = Cli::command();
    let (heading, literal) = (
        all.get_styles().get_header(),
        all.get_styles().get_literal(),
    );
    let names = || all.get_subcommands().map(Command::get_name);
    let width = names().map(str::len).max().unwrap_or(0);
    let mut list = String::new();
    for (title, members) in GROUPS {
        writeln!(list, "{heading}{title}:{heading:#}").ok();
        for command in members.iter().filter_map(|name| all.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about());
            let about = about.map(ToString::to_string).unwrap_or_default();
            writeln!(list, "  {literal}{name:width$}{literal:#}  {about}").ok();
        }
        list.push('\n');
    }
    list +=
        &format!("`pingpong help COMMAND` describes a command.\n\n{heading}Options:{heading:#}");
    Cli::command().help_template(TEMPLATE).after_help(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|group| group.1).copied());
        let all = Cli::command();
        let mut commands = Vec::from_iter(all.get_subcommands().map(Command::get_name));
        listed.sort_unstable();
        commands.sort_unstable();
        assert_eq!(listed, commands);
    }

    #[test]
    fn every_way_of_asking_for_help_shows_the_groups() {
        for words in [
            "pingpong",
            "pingpong -h",
            "pingpong --help",
            "pingpong help",
        ] {
            let words = Vec::from_iter(words.split(' ').map(Into::into));
            let help = crate::arguments::parse(&words).err().unwrap().to_string();
            assert!(help.contains("\n\nFor relay members:\n  relay "), "{help}");
            assert!(help.contains("Options:\n      --home <DIR>"), "{help}");
        }
    }
}
