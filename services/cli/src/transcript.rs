//! A message as `history` and `search` print it for people.

use pingpong_client::{Direction, Home, Message, MessageKind};

use crate::{
    message, queue,
    terminal::{harmless, timestamp},
};

/// What stands between the time and the message.
#[derive(Clone, Copy)]
pub(crate) struct Labels {
    pub(crate) id: bool,
    pub(crate) conversation: bool,
}

/// All that is ours to say comes before the colon, where no text can put it.
pub(crate) fn line(
    home: &Home,
    with: &str,
    message: &Message,
    labels: Labels,
) -> anyhow::Result<String> {
    let mut facts = Vec::new();
    let who = match message.direction {
        Direction::In => message::author(message).unwrap_or(with.into()),
        Direction::Out => {
            facts.push(queue::describe_state(home, message)?.to_string());
            "you".into()
        }
    };
    let late = || format!("arrived late, {}", timestamp(message.time));
    facts.extend(message.is_late().then(late));
    facts.extend(message.reply_to.map(|id| format!("reply to #{id}")));
    facts.extend(message::marks(message, with));
    let who = match facts.is_empty() {
        true => who,
        false => format!("{who} ({})", facts.join("; ")),
    };
    let text = message::text(message);
    let mut said = match message.kind {
        MessageKind::Notice(_) => format!("* {text}"),
        MessageKind::Deleted => format!("* {who} deleted a message"),
        MessageKind::File => format!(
            "file from {who}: {}",
            message::describe_file(home, message)?
        ),
        _ => format!("{who}: {}", text.trim_end_matches(['\r', '\n'])),
    };
    if labels.conversation {
        said = format!("[{with}] {said}");
    }
    if labels.id {
        said = format!("#{} {said}", message.id);
    }
    // Indented, so that no line of a message can pass for the start of another.
    let said = harmless(&said).replace('\n', "\n    ");
    let time = timestamp(message.written);
    let gap = (message.follows_gap && !labels.conversation)
        .then(|| format!("{time}  * {}\n", message::GAP));
    Ok(format!("{}{time}  {said}", gap.unwrap_or_default()))
}
