//! Why a message is still queued, and how long a file still takes.

use std::{collections::BTreeMap, time::Duration};

use super::View;
use crate::{
    engine::chunk_bytes,
    payload::FILE_PART,
    records::{Message, MessageState, QueueReason, Standing},
    status::Session,
    storage::{ContactRow, FileRow, Files, MessageRow, Outbox, OutboxRow, StoreError},
};

impl View<'_> {
    /// What a queued message is waiting for. `None` for a message in any other state.
    pub fn queue_reason(
        &self,
        message: &Message,
        is_online: bool,
    ) -> Result<Option<QueueReason>, StoreError> {
        if message.state != MessageState::Queued {
            return Ok(None);
        }
        if !is_online {
            return Ok(Some(QueueReason::Offline));
        }
        let entries = self.all::<OutboxRow>(Outbox::UnstoredFor(message.id))?;
        let wait = |it: &OutboxRow| (it.kind == FILE_PART && it.rank == 0, it.recipient);
        let mut waits = Vec::from_iter(entries.iter().map(wait));
        waits.sort_unstable();
        waits.dedup();
        for (is_contents, friend) in waits {
            let obstacles = self.friend(friend)?.map(|it| it.obstacles());
            let reason = match (self.row::<ContactRow>(friend)?.standing, is_contents) {
                (Standing::Friend, true) if self.row::<FileRow>(message.id)?.is_postponed() => {
                    Some(QueueReason::NotAccepted)
                }
                (Standing::Friend, true) => obstacles.and_then(|it| it.files),
                (Standing::Friend, false) => obstacles.and_then(|it| it.texts),
                _ => Some(QueueReason::InvitationUnanswered),
            };
            if reason.is_some() {
                return Ok(reason);
            }
        }
        Ok(Some(QueueReason::InTurn))
    }

    /// How long a file that is on its way still takes if both sides stay online. `None` for any other
    /// message, while the file has to be accepted, and until a session has told us the cluster's pace.
    pub fn time_left(&self, message: &Message) -> Result<Option<Duration>, StoreError> {
        let is_under_way = matches!(
            message.state,
            MessageState::Queued | MessageState::Receiving
        );
        let file = is_under_way.then(|| self.get::<FileRow>(message.id));
        let file = file.transpose()?.flatten().filter(|it| !it.is_postponed());
        let Some(session) = self.saved_status()?.session.filter(|_| file.is_some()) else {
            return Ok(None);
        };
        let friend = self.row::<MessageRow>(message.id)?.contact;

        // One friend's files go one after another, and friends take turns.
        let (mut by_friend, mut up_to_this) = (BTreeMap::new(), 0);
        for file in self.all::<FileRow>(Files::Unfinished)? {
            let other = self.row::<MessageRow>(file.message)?;
            if other.state == message.state && !file.is_postponed() {
                let left = u64::from(file.size - file.transferred);
                *by_friend.entry(other.contact).or_insert(0) += left;
                up_to_this += left * u64::from(other.contact == friend && other.id <= message.id);
            }
        }
        let bytes = by_friend.values().map(|&all| up_to_this.min(all)).sum();

        // Most accounts have the lane, so a friend who has not said is taken to have it.
        let lacks_lane = self.friend(friend)?.is_some_and(|it| it.lacks_file_lane());
        Ok(Some(time_for(bytes, lacks_lane, &session)))
    }
}

fn time_for(bytes: u64, friend_lacks_lane: bool, session: &Session) -> Duration {
    let (ring, cells_per_round) = match &session.file_ring {
        Some(ring) if !friend_lacks_lane => (ring, 1),
        _ => (&session.ring, session.writes.min(session.reads)),
    };
    let per_round = chunk_bytes(ring.cell_bytes as usize) as u64 * u64::from(cells_per_round);
    Duration::from_millis(bytes.div_ceil(per_round) * u64::from(session.round_ms))
}
