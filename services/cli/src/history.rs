//! `history`.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    io::{self, BufWriter, Write},
    thread,
    time::Duration,
};

use pingpong_client::{Direction, Error, Home, Message, MessageId, MessageState, QueueReason};
use serde::Serialize;

use crate::{
    files, queue,
    terminal::{harmless, json_line, timestamp},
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
        loop {
            let page = self.next_page(&home)?;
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
                self.after = message.id;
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

    fn next_page(&self, home: &Home) -> Result<Vec<(String, Message)>, Error> {
        let Some(name) = &self.name else {
            return home.messages_after(self.after, PAGE);
        };
        let page = home.history_after(name, self.after, PAGE)?.into_iter();
        Ok(page.map(|message| (name.clone(), message)).collect())
    }

    fn print(
        &self,
        home: &Home,
        with: &str,
        message: &Message,
        out: &mut impl Write,
    ) -> anyhow::Result<()> {
        let line = Line::new(home, with, message)?;
        if self.json {
            return Ok(writeln!(out, "{}", json_line(&line)?)?);
        }
        let author = line.author.unwrap_or(with);
        let who = match message.direction {
            _ if message.is_notice => "*".into(),
            Direction::In if line.late => {
                format!("{author} (arrived late, {}):", line.time)
            }
            Direction::In => format!("{author}:"),
            Direction::Out => format!("you ({}):", queue::describe_state(home, message)?),
        };
        let said = match message.file {
            // Before the colon, where no text can put it.
            Some(_) => format!("file from {who} {}", files::describe(home, message)?),
            None => format!("{who} {}", message.text.trim_end_matches(['\r', '\n'])),
        };
        let said = match self.name {
            Some(_) => said,
            None => format!("[{with}] {said}"),
        };
        // Indented, so that no line of a message can pass for the start of another.
        let said = harmless(&said).replace('\n', "\n    ");
        Ok(writeln!(out, "{}  {said}", line.written)?)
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
            Ok(()) | Err(Error::DiskFull | Error::UnknownFriend(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A message in JSON.
#[derive(Serialize)]
pub(crate) struct Line<'a> {
    id: MessageId,
    with: &'a str,
    direction: Direction,
    text: &'a str,
    state: MessageState,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<QueueReason>,
    time: String,
    written: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    late: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    notice: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    size: u64,
    transferred: u64,
    seconds_left: Option<u64>,
    path: Option<Cow<'a, str>>,
}

impl<'a> Line<'a> {
    pub(crate) fn new(home: &Home, with: &'a str, message: &'a Message) -> anyhow::Result<Self> {
        let file = match &message.file {
            None => None,
            Some(file) => Some(File {
                name: &file.name,
                size: file.size,
                transferred: file.transferred,
                seconds_left: home.time_left(message)?.map(|left| left.as_secs()),
                path: file.path.as_ref().map(|path| path.to_string_lossy()),
            }),
        };
        Ok(Self {
            id: message.id,
            with,
            direction: message.direction,
            text: &message.text,
            state: message.state,
            reason: home.queue_reason(message)?,
            time: timestamp(message.time),
            written: timestamp(message.written),
            late: message.is_late(),
            author: message.author.as_deref(),
            notice: message.is_notice,
            file,
        })
    }
}
