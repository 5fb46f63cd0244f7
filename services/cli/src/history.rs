//! `history`.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Write},
    thread,
    time::Duration,
};

use pingpong_client::{Direction, Home, Message, MessageId, MessageState, QueueReason};
use serde::Serialize;

use crate::{
    files, queue,
    terminal::{harmless, json_line},
};

const PAGE: usize = 64;
const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub(crate) struct History {
    /// The friend or group
    name: String,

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
        let mut out = BufWriter::new(io::stdout().lock());
        // Each is printed again when it is whole.
        let mut arriving = Vec::new();
        loop {
            let page = home.history_after(&self.name, self.after, PAGE)?;
            for id in std::mem::take(&mut arriving) {
                match home.message(id)? {
                    Some(file) if file.state == MessageState::Receiving => arriving.push(id),
                    Some(file) if self.follow => self.print(&home, &file, &mut out)?,
                    _ => {}
                }
            }
            for message in &page {
                self.print(&home, message, &mut out)?;
                self.after = message.id;
                arriving.extend((message.state == MessageState::Receiving).then_some(message.id));
            }
            out.flush()?;
            if page.len() == PAGE {
                continue;
            }
            if !self.json {
                home.mark_read(&self.name, self.after)?;
            }
            if !self.follow {
                return Ok(());
            }
            while !home.has_changed()? {
                thread::sleep(POLL);
            }
        }
    }

    fn print(&self, home: &Home, message: &Message, out: &mut impl Write) -> anyhow::Result<()> {
        let line = Line::new(home, &self.name, message)?;
        if self.json {
            return Ok(writeln!(out, "{}", json_line(&line)?)?);
        }
        let who = match message.direction {
            _ if message.is_notice => "*".into(),
            Direction::In => format!("{}:", line.author.unwrap_or(&self.name)),
            Direction::Out => format!("you ({}):", queue::describe_state(home, message)?),
        };
        let said = match message.file {
            // Before the colon, where no text can put it.
            Some(_) => format!("file from {who} {}", files::describe(home, message)?),
            None => format!("{who} {}", message.text.trim_end_matches(['\r', '\n'])),
        };
        // Indented, so that no line of a message can pass for the start of another.
        let said = harmless(&said).replace('\n', "\n    ");
        Ok(writeln!(out, "{}  {said}", line.time)?)
    }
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
            time: humantime::format_rfc3339_seconds(message.time).to_string(),
            author: message.author.as_deref(),
            notice: message.is_notice,
            file,
        })
    }
}
