//! Reads the command line, so that a text or a name is never taken for a request for help.

use std::ffi::OsString;

use clap::{
    Command, CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};

use crate::Cli;

const TIP: &str = "to use a text or a name that looks like an option, put -- before it";

pub(crate) fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let error = match Cli::try_parse_from(arguments) {
        Ok(cli) => return Ok(cli),
        Err(error) => error,
    };
    // Once `send` has its name, `-h` is a text like any other.
    if has_recipient(arguments) {
        let matches = without_send_help().try_get_matches_from(arguments);
        return Cli::from_arg_matches(&matches.map_err(with_tip)?);
    }
    // clap reads a name such as `-hq@alice` as far as the `h`, and would exit with success.
    let wants_help = |it: &OsString| matches!(it.to_str(), Some("-h" | "--help" | "help"));
    if error.kind() == ErrorKind::DisplayHelp && !arguments.iter().any(wants_help) {
        let unknown = clap::Error::new(ErrorKind::UnknownArgument).with_cmd(&Cli::command());
        return Err(with_tip(unknown));
    }
    Err(error)
}

fn without_send_help() -> Command {
    Cli::command().mut_subcommand("send", |send| send.disable_help_flag(true))
}

fn has_recipient(arguments: &[OsString]) -> bool {
    let lenient = without_send_help().ignore_errors(true);
    lenient
        .try_get_matches_from(arguments)
        .is_ok_and(|matches| {
            (matches.subcommand_matches("send")).is_some_and(|send| send.contains_id("name"))
        })
}

fn with_tip(mut error: clap::Error) -> clap::Error {
    let tips = ContextValue::StyledStrs(vec![TIP.into()]);
    error.insert(ContextKind::Suggested, tips);
    error
}
