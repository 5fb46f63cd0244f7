//! What a message is still waiting for, in words.

use pingpong_client::{Home, Message, QueueReason};

/// `None` if nothing is in the message's way.
pub(crate) fn obstacle(home: &Home, message: &Message) -> anyhow::Result<Option<String>> {
    let reason = home
        .queue_reason(message)?
        .and_then(explain)
        .map(String::from);
    let relayer = home.awaited_relayer(message)?;
    Ok(reason.or(relayer.map(|name| format!("it waits for {name} to pass it on"))))
}

/// Such as "sent" or "queued, you are offline".
pub(crate) fn describe_state(home: &Home, message: &Message) -> anyhow::Result<String> {
    Ok(match obstacle(home, message)? {
        Some(obstacle) => format!("{}, {obstacle}", message.state),
        None => message.state.to_string(),
    })
}

fn explain(reason: QueueReason) -> Option<&'static str> {
    Some(match reason {
        QueueReason::InTurn => return None,
        QueueReason::Offline => "you are offline",
        QueueReason::InvitationUnanswered => "the invitation is not answered yet",
        QueueReason::FriendNotSeen => "the friend has not been online lately",
        QueueReason::ShareFull => "no more can wait for this friend",
        QueueReason::RingFull => "your ring is full of what waits for friends",
        QueueReason::Expired => "it expired unread, and goes again when you next talk",
        QueueReason::NotAccepted => "the friend has not accepted the file yet",
        QueueReason::OtherDevice => "another device of yours is sending it",
        QueueReason::OutOfStep => "another copy of this home has written; invite this friend again",
    })
}
