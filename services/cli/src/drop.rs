//! `drop`: the drop box, for sources, journalists and those who run it.

mod desks;
mod inbox;
mod site;
mod source;

use std::{
    fs::File,
    future::pending,
    io::Read,
    path::Path,
    process::ExitCode,
    time::{Duration, UNIX_EPOCH},
};

use anyhow::Context;
use pingpong_client::{Home, text};
use pingpong_drop_client::{Card, Error, Event};
use pingpong_drop_core::{MAX_CARD_BYTES, desk::Denial};

use crate::terminal::{harmless, timestamp};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Leave a tip at a desk. It needs no account, and stores nothing
    Send(source::Send),
    /// Read the replies to your tips, and see which have arrived
    Replies(source::Replies),
    #[command(flatten)]
    Inbox(inbox::Command),
    #[command(flatten)]
    Desks(desks::Command),
    #[command(flatten)]
    Site(site::Command),
    #[command(flatten)]
    Server(pingpong_drop::Command),
}

impl Command {
    pub(crate) fn run(
        self,
        home: impl FnOnce() -> anyhow::Result<Home>,
    ) -> anyhow::Result<ExitCode> {
        let result = match self {
            Self::Send(send) => send.run(),
            Self::Replies(replies) => replies.run(),
            Self::Inbox(command) => command.run(home()?),
            Self::Desks(command) => command.run(home()?),
            Self::Site(command) => command.run(),
            Self::Server(command) => return Ok(command.run(pending())),
        };
        result
            .map(|()| ExitCode::SUCCESS)
            .map_err(|error| match error.downcast() {
                Ok(Error::Home(error)) => error.into(),
                Ok(error) => anyhow::anyhow!(explain(&error)),
                Err(other) => other,
            })
    }
}

/// For a log. It never has a tip's text.
pub(crate) fn explain_event(event: &Event) -> String {
    match event {
        Event::Tip { source, desk } => format!("a tip from {source} at the desk {desk}"),
        Event::Jammed => "somebody is flooding the drop box, so tips of new sources may be lost. \
                          Writes now take more work, and sources whom you have answered get mailboxes that strangers cannot reach"
            .into(),
        Event::Lost => "one drop server has lost an epoch. Its tips stay unconfirmed, and their sources see that".into(),
        Event::Removed { desk } => format!("the desk {desk} has been closed for two weeks, or you are no longer on its card"),
        Event::Failed(error) => format!("cannot collect tips: {}. Trying again at the usual times", explain(error)),
        _ => "news from the drop box".into(),
    }
}

fn explain(error: &Error) -> String {
    let advice = match error {
        Error::NoProxy => {
            "; start Tor and add --proxy socks5h://127.0.0.1:9050, or add --direct if that does not matter to you"
        }
        Error::Denied(_, Denial::NotNewsroom) => {
            "; give what `pingpong drop key` prints to those who run both servers, for --newsroom-keys"
        }
        Error::Denied(_, Denial::Taken) => {
            "; choose another, or ask its owner to `pingpong drop add` you"
        }
        Error::NotOnCard => "; give the desk's owner what `pingpong drop key` prints",
        Error::DeskExists(_) => "; `pingpong drop forget` frees the name",
        Error::NoSuchDesk(_) => "; `pingpong drop desks` lists yours",
        Error::NoSuchSource(_) | Error::NoSuchFile(_) => "; `pingpong drop inbox` lists them",
        Error::Muted => "; `pingpong drop unmute` undoes that",
        Error::BoardFull => "; shorten this one, wait, or mute a source with whom you are done",
        _ => "",
    };
    format!("{error}{advice}")
}

/// At most `most` bytes and one more, so that a huge file is refused unread.
fn read_up_to(path: &Path, most: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// JSON as an editor or a shell saves it.
fn read_json(path: &Path) -> anyhow::Result<String> {
    let most = 4 * MAX_CARD_BYTES;
    let bytes = read_up_to(path, most)?;
    anyhow::ensure!(
        bytes.len() <= most,
        "{} has over {most} bytes",
        path.display()
    );
    text::decode(&bytes)
        .ok()
        .with_context(|| format!("{} is not text", path.display()))
}

fn read_card(path: &Path) -> anyhow::Result<Card> {
    Card::parse(read_json(path)?.as_bytes())
        .with_context(|| format!("cannot use {}", path.display()))
}

fn time(seconds: u64) -> String {
    timestamp(UNIX_EPOCH + Duration::from_secs(seconds))
}

/// Somebody else's text, set in so that none of its lines can pass for one of ours.
fn quoted(text: &str) -> String {
    format!("  | {}", harmless(text).replace('\n', "\n  | "))
}

/// Rounded up, to seconds or to minutes.
fn about(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().ceil() as u64;
    let rounded = if seconds > 90 {
        seconds.next_multiple_of(60)
    } else {
        seconds.max(1)
    };
    humantime::format_duration(Duration::from_secs(rounded)).to_string()
}
