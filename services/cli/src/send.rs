//! `send`.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use pingpong_client::{Error, Home, MAX_TEXT_BYTES, MessageId, Verification};

use crate::{
    message::{Line, describe_file},
    terminal::{json_line, note},
};

#[derive(clap::Args)]
pub(crate) struct Send {
    /// The friend or group
    name: String,

    /// The text, or - to read it from standard input. Put -- before one that may look like an option
    #[arg(allow_hyphen_values = true, required_unless_present = "file")]
    text: Option<String>,

    /// Send this file instead
    #[arg(long, value_name = "PATH", conflicts_with = "text")]
    file: Option<PathBuf>,

    /// Answer this message of the conversation, as `history --ids` numbers it
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    reply_to: Option<MessageId>,

    /// Print the queued message, with its id, as `history --json` does
    #[arg(long)]
    json: bool,
}

impl Send {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let name = home.resolve_name(&self.name)?;
        let text = text_or_standard_input(self.text.unwrap_or_default())?;
        let id = match (self.file, self.reply_to) {
            (Some(path), _) => send_file(&mut home, &name, &path)?,
            (None, Some(answered)) => home.reply(&name, answered, &text)?,
            (None, None) => home.send_text(&name, &text)?,
        };
        if home.contact(&name)?.verification == Verification::Changed {
            note(format_args!(
                "warning: your safety number with {name} has changed since you verified it; \
                 `pingpong friends verify` shows the new one"
            ));
        }
        if self.json {
            let message = home.message(id)?;
            let message = message.with_context(|| format!("{name} was removed meanwhile"))?;
            let line = json_line(&Line::new(&home, &name, &message)?)?;
            writeln!(io::stdout(), "{line}")?;
        }
        Ok(())
    }
}

fn send_file(home: &mut Home, name: &str, path: &Path) -> anyhow::Result<MessageId> {
    let id = home.send_file(name, path)?;
    if let Some(message) = home.message(id)? {
        let file = describe_file(home, &message)?;
        note(format_args!(
            "Queued file {id}: {file}. `pingpong files` shows how far it is."
        ));
    }
    Ok(id)
}

/// Not decoded: the friend gets the very bytes that a program wrote.
pub(crate) fn text_or_standard_input(text: String) -> anyhow::Result<String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_TEXT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("standard input")?;
    anyhow::ensure!(bytes.len() <= MAX_TEXT_BYTES, Error::TooLong);
    String::from_utf8(bytes).context("a message must be text in UTF-8")
}
