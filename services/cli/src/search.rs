//! `search`.

use std::io::{self, BufWriter, Write};

use pingpong_client::Home;

use crate::{
    message::Line,
    terminal::{json_line, note},
    transcript::{self, Labels},
};

#[derive(clap::Args)]
pub(crate) struct Search {
    /// The words that a text or a file's name must hold, in any order, case and accents
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,

    /// Only in the conversation with this friend or group
    #[arg(long, value_name = "NAME")]
    with: Option<String>,

    /// Only the newest so many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// Print one JSON object a line, as `history --json` does
    #[arg(long)]
    json: bool,
}

impl Search {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<()> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let found = home.search(&self.words.join(" "), self.with.as_deref(), limit)?;
        let mut out = BufWriter::new(io::stdout().lock());
        let labels = Labels {
            id: true,
            conversation: true,
        };
        for (with, message) in &found {
            let line = match self.json {
                true => json_line(&Line::new(home, with, message)?)?,
                false => transcript::line(home, with, message, labels)?,
            };
            writeln!(out, "{line}")?;
        }
        if found.is_empty() && !self.json {
            note("No message holds that.");
        }
        Ok(out.flush()?)
    }
}
