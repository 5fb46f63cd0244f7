//! `files`, and a file's progress in words.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
    thread,
    time::Duration,
};

use pingpong_client::{Direction, Home, Message, MessageId, MessageState};

use crate::{
    consent::Consent,
    message::{Line, describe_file},
    queue,
    terminal::{harmless, json_line, note},
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Files {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,

    /// Go on printing progress until no file is under way
    #[arg(long, short)]
    follow: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take a file that a friend has offered and that waits for you
    Accept {
        /// Its number in the list
        id: MessageId,
    },
    /// Write out a received file that is still inside the account, and print its path
    Save {
        /// Its number in the list
        id: MessageId,
        /// Where to [default: the download folder]
        #[arg(long, value_name = "DIR")]
        to: Option<PathBuf>,
    },
    /// Stop a file that is under way, in either direction, or decline one
    Cancel {
        /// Its number in the list
        id: MessageId,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Files {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        match &self.command {
            Some(Command::Accept { id }) => {
                home.accept_file(*id)?;
                note("Accepted. It comes while you and its sender are online.");
            }
            Some(Command::Save { id, to }) => {
                let path = home.save_file(*id, to.as_deref())?;
                writeln!(io::stdout(), "{}", harmless(&path.to_string_lossy()))?;
            }
            Some(Command::Cancel { id, consent }) => {
                // For any other, the refusal comes without a question.
                let message = home.message(*id)?.filter(|it| can_cancel(it.state));
                if let Some(file) = message.and_then(|message| message.file) {
                    consent.ask(format_args!("Cancel {:?}?", file.name))?;
                }
                home.cancel_file(*id)?;
            }
            None => self.list(&home)?,
        }
        Ok(())
    }

    fn list(&self, home: &Home) -> anyhow::Result<()> {
        let mut shown = BTreeMap::new();
        loop {
            let files = home.files()?;
            for (friend, message) in &files {
                let line = match self.json {
                    true => json_line(&Line::new(home, friend, message)?)?,
                    false => harmless(&row(home, friend, message)?),
                };
                if shown.get(&message.id) != Some(&line) {
                    writeln!(io::stdout(), "{line}")?;
                    shown.insert(message.id, line);
                }
            }
            if !self.follow || !files.iter().any(|(_, message)| is_under_way(message.state)) {
                return Ok(());
            }
            thread::sleep(PROGRESS_INTERVAL);
        }
    }
}

fn row(home: &Home, friend: &str, message: &Message) -> anyhow::Result<String> {
    let way = match message.direction {
        Direction::In => format!("from {friend}"),
        Direction::Out => format!("to {friend} ({})", queue::describe_state(home, message)?),
    };
    Ok(format!(
        "{}  {way}: {}",
        message.id,
        describe_file(home, message)?
    ))
}

pub(crate) fn is_under_way(state: MessageState) -> bool {
    use MessageState::{Queued, Receiving, Sent};
    matches!(state, Queued | Sent | Receiving)
}

pub(crate) fn can_cancel(state: MessageState) -> bool {
    is_under_way(state) || state == MessageState::Offered
}
