//! Why a message is still queued, and how long a file still takes.

use std::time::Duration;

use super::{
    Home, Message, MessageState, QueueReason, Standing,
    acceptance::IS_POSTPONED,
    database::{row, rows},
    friends,
};
use crate::{Connection, Error, Session, engine::chunk_bytes, payload::FILE_PART};

impl Home {
    /// What a queued message is waiting for. `None` for a message in any other state.
    pub fn queue_reason(&self, message: &Message) -> Result<Option<QueueReason>, Error> {
        if message.state != MessageState::Queued {
            return Ok(None);
        }
        // No other process can run an account that is in memory, so it has no lock to ask.
        let status = match self.directory {
            Some(_) => self.status()?,
            None => self.noted_status()?,
        };
        if status.connection != Connection::Online {
            return Ok(Some(QueueReason::Offline));
        }
        let query = "SELECT DISTINCT recipient, standing, kind = ?2 AND rank = 0
                     FROM sendings JOIN conversations c ON c.id = recipient
                     WHERE message = ?1 AND NOT is_stored ORDER BY 3";
        for (friend, standing, is_contents) in rows(&self.database, query, (message.id, FILE_PART))?
        {
            let obstacles = friends::load(&self.database, friend)?.map(|it| it.obstacles());
            let reason = match (standing, is_contents) {
                (Standing::Friend, true) if self.is_postponed(message.id)? => {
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

    /// How long a file that is on its way still takes if both sides stay online. `None` for any
    /// other message, while the file has to be accepted or offered again, and until a session has told us the cluster's pace.
    pub fn time_left(&self, message: &Message) -> Result<Option<Duration>, Error> {
        let is_under_way = message.file.is_some()
            && matches!(
                message.state,
                MessageState::Queued | MessageState::Receiving
            )
            && !self.is_postponed(message.id)?;
        let Some(session) = self.noted_status()?.session.filter(|_| is_under_way) else {
            return Ok(None);
        };
        let query = "SELECT conversation FROM messages WHERE id = ?1";
        let Some((friend,)) = row(&self.database, query, [message.id])? else {
            return Ok(None);
        };

        // One friend's files go one after another, and friends take turns.
        let query = format!(
            "SELECT conversation = ?3, sum(size - transferred),
                            sum((size - transferred) * (id <= ?1))
                     FROM files CROSS JOIN messages ON id = message
                     WHERE state = ?2 AND NOT {IS_POSTPONED} GROUP BY conversation"
        );
        let left: Vec<(bool, i64, i64)> =
            rows(&self.database, &query, (message.id, message.state, friend))?;
        let ours = left.iter().find(|(is_ours, ..)| *is_ours);
        let ours = ours.map_or(0, |&(.., up_to_this)| up_to_this);
        let bytes: i64 = left.iter().map(|&(_, all, _)| all.min(ours)).sum();

        // Most accounts have the lane, so a friend who has not said is taken to have it.
        let friend = friends::load(&self.database, friend)?;
        let lacks_lane = friend.is_some_and(|it| it.lacks_file_lane());
        Ok(Some(time_for(bytes.unsigned_abs(), lacks_lane, &session)))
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
