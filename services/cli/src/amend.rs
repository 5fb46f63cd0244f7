//! `edit`, `delete` and `react`: what is done to a message after it was sent.

use pingpong_client::{Direction, Home, MessageError, MessageId, MessageKind, MessageState};

use crate::{consent::Consent, send::text_or_standard_input, terminal::note};

#[derive(clap::Args)]
pub(crate) struct Edit {
    /// The message, as `history --ids` numbers it
    id: MessageId,

    /// The new text, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
}

#[derive(clap::Args)]
pub(crate) struct Delete {
    /// The message, as `history --ids` numbers it
    id: MessageId,

    /// Also for everybody who got it. Only for a message of yours
    #[arg(long)]
    for_all: bool,

    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub(crate) struct React {
    /// The message, as `history --ids` numbers it
    id: MessageId,

    /// An emoji, or its name such as :thumbsup:. It replaces your earlier one
    #[arg(allow_negative_numbers = true, required_unless_present = "remove")]
    emoji: Option<String>,

    /// Take your reaction back
    #[arg(long, conflicts_with = "emoji")]
    remove: bool,
}

impl Edit {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        Ok(home.edit(self.id, &text_or_standard_input(self.text)?)?)
    }
}

impl Delete {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        self.consent.ask(question(&home, self.id, self.for_all)?)?;
        if self.for_all {
            home.delete_for_all(self.id)?;
            note("Deleted here. The others' clients delete it when this reaches them.");
            return Ok(());
        }
        let was_queued = is_queued(&home, self.id)?;
        home.delete(self.id)?;
        if was_queued {
            note("Deleted. It was still queued, and what had not left of it is not sent.");
        }
        Ok(())
    }
}

impl React {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        Ok(home.react(self.id, self.emoji.as_deref())?)
    }
}

/// Shows the start of the message, since a wrong number is easily typed.
pub(crate) fn question(home: &Home, id: MessageId, for_all: bool) -> anyhow::Result<String> {
    let message = home.message(id)?;
    let message = message.ok_or(pingpong_client::Error::from(MessageError::Unknown(id)))?;
    let start = crate::message::excerpt(&message);
    Ok(match (for_all, message.direction, is_queued(home, id)?) {
        (true, ..) => format!("Delete \"{start}\" for everybody?"),
        (_, Direction::Out, true) => format!("Delete \"{start}\"? What has not left is not sent."),
        _ => format!("Delete \"{start}\" from this account? The others keep it."),
    })
}

fn is_queued(home: &Home, id: MessageId) -> anyhow::Result<bool> {
    let message = home
        .message(id)?
        .filter(|it| it.kind != MessageKind::Deleted);
    Ok(message.is_some_and(|it| it.state == MessageState::Queued))
}
