//! A journalist's desks, and who works at them.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Context;
use pingpong_client::Home;
use pingpong_drop_client::{Card, Servers, VerifyingKey, desks};

use super::{read_card, read_json, time};
use crate::{
    consent::Consent,
    terminal::{harmless, json_line, note},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print your public key as a journalist
    Key,
    /// Open a desk, and print its signed card
    Open {
        /// The desk's name, as sources see it
        desk: String,
        /// The drop box's servers.json
        #[arg(long, value_name = "FILE")]
        servers: PathBuf,
        /// Your name over your replies [default: the desk's]
        #[arg(long = "as", value_name = "NAME")]
        name: Option<String>,
    },
    /// List your desks
    Desks {
        /// Print one JSON object for each desk
        #[arg(long)]
        json: bool,
    },
    /// Print a desk's latest card
    Card {
        /// The desk
        desk: String,
    },
    /// Put a colleague on your desk's card, and print the new card
    Add {
        /// The desk
        desk: String,
        /// Their name over their replies
        name: String,
        /// What their `pingpong drop key` prints
        key: VerifyingKey,
    },
    /// Start to work at a colleague's desk
    Join {
        /// The desk's card
        #[arg(long, value_name = "FILE")]
        card: PathBuf,
    },
    /// Take a colleague off your desk's card, and print the new card
    Remove {
        /// The desk
        desk: String,
        /// The colleague
        name: String,
    },
    /// Close your desk to new tips. You collect and reply for two weeks more, and its threads stay
    Close {
        /// The desk
        desk: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stop collecting for a desk at once, for example because its servers are gone. Its threads stay
    Forget {
        /// The desk
        desk: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Command {
    pub(super) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let (home, mut out) = (&mut home, io::stdout());
        let print = |card: Card| anyhow::Ok(writeln!(io::stdout(), "{}", json_line(&card)?)?);
        match self {
            Self::Key => writeln!(out, "{}", desks::key(home)?)?,
            Self::Open {
                desk,
                servers,
                name,
            } => {
                let parsed = serde_json::from_str::<Servers>(&read_json(&servers)?);
                let parsed = parsed
                    .with_context(|| format!("{} is not a servers.json", servers.display()))?;
                print(desks::open(home, &desk, &parsed, name.as_deref())?)?;
                note(
                    "The desk is open. Publish its card, and keep `pingpong run` running to collect tips.",
                );
            }
            Self::Desks { json } => list(home, json)?,
            Self::Card { desk } => print(desks::card(home, &desk)?)?,
            Self::Add { desk, name, key } => print(desks::add(home, &desk, &name, key)?)?,
            Self::Join { card } => {
                let card = desks::join(home, &read_card(&card)?)?;
                note(format_args!(
                    "You are at {}. Tips sent from now on reach you too.",
                    card.desk
                ));
            }
            Self::Remove { desk, name } => print(desks::remove(home, &desk, &name)?)?,
            Self::Close { desk, consent } => {
                let desk = desks::card(home, &desk)?.desk;
                consent.ask(format_args!(
                    "Close {desk}? Sources can then no longer write to it."
                ))?;
                desks::close(home, &desk)?;
                note(
                    "The desk is closed. Keep `pingpong run` running, to collect the tips that are on their way.",
                );
            }
            Self::Forget { desk, consent } => {
                let desk = desks::card(home, &desk)?.desk;
                consent.ask(format_args!(
                    "Forget {desk}? You lose the tips that you have not collected, and can no longer reply. \
                     Unless the desk is closed, sources can still write to it."
                ))?;
                desks::forget(home, &desk)?;
            }
        }
        Ok(())
    }
}

fn list(home: &Home, json: bool) -> anyhow::Result<()> {
    for desk in desks::list(home)? {
        let names = Vec::from_iter(desk.card.journalists.iter().map(|it| &*it.name));
        let (expires, collected) = (time(desk.card.expires), desk.collected.map(time));
        let line = match json {
            true => json_line(&serde_json::json!({
                "desk": desk.card.desk,
                "journalists": names,
                "owner": desk.is_owner,
                "closed": desk.card.closed,
                "expires": expires,
                "collected": collected,
                "jammed": desk.is_jammed,
            }))?,
            false => harmless(&format!(
                "{}{}: {}. Last collected: {}. The card expires {expires}.{}",
                desk.card.desk,
                if desk.card.closed { " (closed)" } else { "" },
                names.join(", "),
                collected.as_deref().unwrap_or("never"),
                if desk.is_jammed {
                    " The drop box is jammed."
                } else {
                    ""
                },
            )),
        };
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(())
}
