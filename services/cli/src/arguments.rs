//! Reads the command line, so that a text or a name is never taken for a request for help.

use std::ffi::OsString;

use clap::{
    Command, CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};

use crate::{Cli, help};

/// The commands that take a text, each with the argument that comes before it.
const TAKE_TEXT: [(&str, &str); 2] = [("send", "name"), ("edit", "id")];
const TIP: &str = "to use a text or a name that looks like an option, put -- before it";

pub(crate) fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let error = match Cli::try_parse_from(arguments) {
        Ok(cli) => return Ok(cli),
        Err(error) => error,
    };
    // Once `send` has its name, or `edit` its message, `-h` is a text like any other.
    if has_recipient(arguments) {
        let matches = without_text_help().try_get_matches_from(arguments);
        return Cli::from_arg_matches(&matches.map_err(with_tip)?);
    }
    // clap reads a name such as `-hq@alice` as far as the `h`, and would exit with success.
    let wants_help = |it: &OsString| matches!(it.to_str(), Some("-h" | "--help" | "help"));
    if error.kind() == ErrorKind::DisplayHelp && !arguments.iter().any(wants_help) {
        let unknown = clap::Error::new(ErrorKind::UnknownArgument).with_cmd(&Cli::command());
        return Err(with_tip(unknown));
    }
    Err(help::grouped()
        .try_get_matches_from(arguments)
        .err()
        .unwrap_or(error))
}

fn without_text_help() -> Command {
    (TAKE_TEXT.iter()).fold(Cli::command(), |all, (command, _)| {
        all.mut_subcommand(command, |it| it.disable_help_flag(true))
    })
}

fn has_recipient(arguments: &[OsString]) -> bool {
    let lenient = without_text_help().ignore_errors(true);
    lenient
        .try_get_matches_from(arguments)
        .is_ok_and(|matches| {
            TAKE_TEXT.iter().any(|(command, first)| {
                (matches.subcommand_matches(command)).is_some_and(|it| it.contains_id(first))
            })
        })
}

fn with_tip(mut error: clap::Error) -> clap::Error {
    let tips = ContextValue::StyledStrs(vec![TIP.into()]);
    error.insert(ContextKind::Suggested, tips);
    error
}
