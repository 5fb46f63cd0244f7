//! `history`.

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Write},
    thread,
    time::Duration,
};

use pingpong_client::{ContactError, Direction, Error, Home, Message, MessageId, MessageState};

use crate::{
    message::Line,
    terminal::json_line,
    transcript::{self, Labels},
};

const PAGE: usize = 64;
const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub(crate) struct History {
    /// The friend or group. With --follow, leave it out for every conversation
    #[arg(required_unless_present = "follow")]
    name: Option<String>,

    /// Print one JSON object a line, with the text exactly as it was sent
    #[arg(long)]
    json: bool,

    /// Show each message's number, which `send --reply-to`, `edit`, `delete` and `react` take
    #[arg(long, conflicts_with = "json")]
    ids: bool,

    /// Go on printing messages as they come, until stopped. `run` must be up to fetch them
    #[arg(long, short)]
    follow: bool,

    /// Only the messages after the one with this id
    #[arg(
        long,
        value_name = "ID",
        default_value_t = 0,
        hide_default_value = true
    )]
    after: MessageId,
}

impl History {
    pub(crate) fn run(mut self, mut home: Home) -> anyhow::Result<()> {
        self.name = self.name.map(|name| home.resolve_name(&name)).transpose()?;
        let mut out = BufWriter::new(io::stdout().lock());
        // Each is printed again when it is whole.
        let mut arriving: Vec<(String, MessageId)> = Vec::new();
        let mut shown = BTreeMap::new();
        // A whole conversation is in its own order. What follows an id is in that of its coming.
        let mut last_shown =
            (self.name.is_some() && self.after == 0 && !self.follow).then_some(None);
        loop {
            let page = self.next_page(&home, last_shown)?;
            let is_last = page.len() < PAGE;
            for (with, id) in std::mem::take(&mut arriving) {
                match home.message(id)? {
                    Some(file) if is_arriving(&file) => arriving.push((with, id)),
                    Some(file) if self.follow => self.print(&home, &with, &file, &mut out)?,
                    _ => {}
                }
            }
            for (with, message) in page {
                self.print(&home, &with, &message, &mut out)?;
                self.after = self.after.max(message.id);
                last_shown = last_shown.map(|_| Some(message.id));
                arriving.extend(is_arriving(&message).then(|| (with.clone(), message.id)));
                shown.insert(with, message.id);
            }
            out.flush()?;
            if !is_last {
                continue;
            }
            if !self.json {
                // What `--after` passed over counts as seen, too.
                shown.extend(self.name.clone().map(|name| (name, self.after)));
                mark_read(&mut home, std::mem::take(&mut shown))?;
            }
            if !self.follow {
                return Ok(());
            }
            while !home.has_changed()? {
                thread::sleep(POLL);
            }
        }
    }

    fn next_page(
        &self,
        home: &Home,
        last_shown: Option<Option<MessageId>>,
    ) -> Result<Vec<(String, Message)>, Error> {
        let Some(name) = &self.name else {
            return home.messages_after(self.after, PAGE);
        };
        let page = match last_shown {
            Some(after) => home.history_from(name, after, PAGE)?,
            None => home.history_after(name, self.after, PAGE)?,
        };
        Ok(page
            .into_iter()
            .map(|message| (name.clone(), message))
            .collect())
    }

    fn print(
        &self,
        home: &Home,
        with: &str,
        message: &Message,
        out: &mut impl Write,
    ) -> anyhow::Result<()> {
        if self.json {
            let line = Line::new(home, with, message)?;
            return Ok(writeln!(out, "{}", json_line(&line)?)?);
        }
        let labels = Labels {
            id: self.ids,
            conversation: self.name.is_none(),
        };
        let line = transcript::line(home, with, message, labels)?;
        Ok(writeln!(out, "{line}")?)
    }
}

fn is_arriving(message: &Message) -> bool {
    let has_ended = matches!(
        message.state,
        MessageState::Received | MessageState::Cancelled
    );
    message.direction == Direction::In && !has_ended
}

fn mark_read(home: &mut Home, shown: BTreeMap<String, MessageId>) -> Result<(), Error> {
    for (name, id) in shown {
        match home.mark_read(&name, id) {
            // Reading goes on if the disk is full, or one conversation has just lost its name.
            Ok(()) | Err(Error::DiskFull | Error::Contact(ContactError::Unknown(_))) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
