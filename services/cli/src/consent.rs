//! The question that comes before a command destroys something.

use std::{
    fmt::Display,
    fs::File,
    io::{self, IsTerminal, Write},
};

use anyhow::ensure;

use crate::terminal::harmless;

#[derive(clap::Args)]
pub(crate) struct Consent {
    /// Do not ask first. Without a terminal, nothing is asked anyway
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Fails if standard input is a terminal, and whoever is at it does not say yes.
    pub(crate) fn ask(&self, question: impl Display) -> anyhow::Result<()> {
        if self.yes || !io::stdin().is_terminal() {
            return Ok(());
        }
        // Standard error may be redirected, and a question that nobody sees looks like a hang.
        let mut out: Box<dyn Write> = match File::options().write(true).open("/dev/tty") {
            Ok(terminal) if !io::stderr().is_terminal() => Box::new(terminal),
            _ => Box::new(io::stderr()),
        };
        // Not passed on as it is: `main` takes a broken pipe for success.
        let asked = write!(out, "{} [y/N] ", harmless(&question.to_string()));
        ensure!(asked.is_ok(), "the question could not be shown; add --yes");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let is_yes = matches!(&*answer.trim().to_lowercase(), "y" | "yes");
        ensure!(is_yes, "nothing was changed");
        Ok(())
    }
}
