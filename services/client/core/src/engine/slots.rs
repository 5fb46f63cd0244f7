//! Counts the slots of one direction in both lanes, so that each is written once and read once.

use std::collections::BTreeSet;

use pingpong_protocol::{CellKey, Lane, MailboxId, Notification, PerLane, Place, Token, Write};
use serde::{Deserialize, Serialize};

use super::{Context, key_schedule::KeySchedule};

/// The reading end.
#[derive(Serialize, Deserialize)]
pub(super) struct ReadSlots {
    #[serde(rename = "lane")]
    keys: KeySchedule,
    pub(super) place: Place,
    #[serde(flatten)]
    text: ReadCounts,
    #[serde(default)]
    files: ReadCounts,
}

#[derive(Default, Serialize, Deserialize)]
struct ReadCounts {
    announced: u32,
    /// On disk before the read leaves, so that no crash makes a new read of it.
    issued: u32,
    /// Every read up to here has had its result.
    settled: u32,
    #[serde(skip)]
    pending: BTreeSet<u32>,
}

impl ReadSlots {
    pub(super) fn new(keys: KeySchedule, place: Place) -> Self {
        Self {
            keys,
            place,
            text: ReadCounts::default(),
            files: ReadCounts::default(),
        }
    }

    /// Gives up on the last run's reads, but for those that [`Self::resume`] then names. True if any
    /// had no result.
    pub(super) fn recover(&mut self) -> bool {
        let lost = [&mut self.text, &mut self.files]
            .map(|counts| std::mem::replace(&mut counts.settled, counts.issued) < counts.issued);
        lost.contains(&true)
    }

    /// This place's slot in a whole mailbox.
    pub(super) fn slot_in(&self, mailbox: &[u32]) -> u32 {
        let slot = mailbox.get(usize::from(self.place.index));
        slot.copied().unwrap_or(0)
    }

    /// Takes this place's slots from the mailboxes. True if any is news.
    pub(super) fn hear(&mut self, mailboxes: &PerLane<Vec<u32>>) -> bool {
        let mut is_news = false;
        for (lane, mailbox) in mailboxes.iter() {
            let slot = self.slot_in(mailbox);
            let counts = self.counts_mut(lane);
            is_news |= slot > counts.announced;
            counts.announced = counts.announced.max(slot);
        }
        is_news
    }

    pub(super) fn announced(&self, lane: Lane) -> u32 {
        self.counts(lane).announced
    }

    pub(super) fn settled(&self, lane: Lane) -> u32 {
        self.counts(lane).settled
    }

    /// How many announced slots have had no result yet.
    pub(super) fn unread(&self, lane: Lane) -> u32 {
        self.announced(lane) - self.settled(lane)
    }

    pub(super) fn issue(&mut self, lane: Lane) -> Option<(u32, CellKey)> {
        let counts = self.counts_mut(lane);
        if counts.issued >= counts.announced {
            return None;
        }
        counts.issued += 1;
        let slot = counts.issued;
        counts.pending.insert(slot);
        Some((slot, self.keys.of_lane(lane).key(slot)))
    }

    /// As [`Self::issue`], and passes over every slot but the highest.
    pub(super) fn issue_newest(&mut self, lane: Lane) -> Option<(u32, CellKey)> {
        let counts = self.counts_mut(lane);
        counts.issued = counts.issued.max(counts.announced.saturating_sub(1));
        self.issue(lane)
    }

    /// Waits again for a read that the last run left unanswered.
    pub(super) fn resume(&mut self, lane: Lane, slot: u32) {
        let counts = self.counts_mut(lane);
        counts.pending.insert(slot);
        counts.settled = counts.settled.min(slot - 1);
    }

    /// Takes back the newest read, which never left this machine.
    pub(super) fn withdraw(&mut self, lane: Lane, slot: u32) {
        let counts = self.counts_mut(lane);
        if slot == counts.issued && counts.pending.remove(&slot) {
            counts.issued -= 1;
        }
    }

    /// Ends a read. Returns the cell's content, or `None` for a miss.
    pub(super) fn settle(&mut self, lane: Lane, slot: u32, cell: &[u8]) -> Option<Vec<u8>> {
        let counts = self.counts_mut(lane);
        counts.pending.remove(&slot);
        counts.settled = (counts.pending.first()).map_or(counts.issued, |oldest| oldest - 1);
        self.keys.of_lane(lane).open(slot, cell)
    }

    fn counts(&self, lane: Lane) -> &ReadCounts {
        match lane {
            Lane::Text => &self.text,
            Lane::Files => &self.files,
        }
    }

    fn counts_mut(&mut self, lane: Lane) -> &mut ReadCounts {
        match lane {
            Lane::Text => &mut self.text,
            Lane::Files => &mut self.files,
        }
    }
}

/// The writing end.
#[derive(Serialize, Deserialize)]
pub(super) struct WriteSlots {
    #[serde(rename = "lane")]
    keys: KeySchedule,
    token: Token,
    #[serde(flatten)]
    text: WriteCounts,
    #[serde(default)]
    files: WriteCounts,
}

#[derive(Default, Serialize, Deserialize)]
struct WriteCounts {
    /// On disk before the write leaves.
    used: u32,
    /// The highest slot that the friend has reported read.
    #[serde(default)]
    read: u32,
    /// The highest slot that the friend's mailbox is known to have. One for a friend who has no
    /// mailbox is dropped, and then nothing would tell them to read.
    #[serde(default)]
    announced: u32,
    /// The newest slots, whose writes may not have landed yet.
    #[serde(skip)]
    in_flight: u32,
}

/// A cell sealed for its slot, with the notification that announces it.
pub(super) struct Sealed {
    pub(super) write: Write,
    pub(super) notification: Notification,
}

impl WriteSlots {
    /// With `used` slots of the text lane behind it.
    pub(super) fn new(keys: KeySchedule, token: Token, used: u32) -> Self {
        Self {
            keys,
            token,
            text: WriteCounts {
                used,
                ..WriteCounts::default()
            },
            files: WriteCounts::default(),
        }
    }

    pub(super) fn token(&self) -> Token {
        self.token
    }

    pub(super) fn recipient(&self) -> MailboxId {
        self.token.mailbox
    }

    /// For the text lane and the file lane.
    pub(super) fn announced(&self) -> [u32; 2] {
        [self.text.announced, self.files.announced]
    }

    /// The slots that the friend has been told of, or is about to be, and is not known to have read.
    pub(super) fn unread(&self, lane: Lane) -> usize {
        let counts = self.counts(lane);
        counts.announced.saturating_sub(counts.read) as usize + counts.in_flight as usize
    }

    /// A notification has reached the friend's mailbox, or found none. True if that is news.
    pub(super) fn notified(&mut self, lane: Lane, slot: u32, has_arrived: bool) -> bool {
        let counts = self.counts_mut(lane);
        let now = if has_arrived {
            counts.announced.max(slot)
        } else {
            0
        };
        std::mem::replace(&mut counts.announced, now) != now
    }

    /// Seals `content` for the next slot. Slots never wrap, so in the end there is none.
    pub(super) fn seal(
        &mut self,
        lane: Lane,
        content: Vec<u8>,
        context: &Context<'_>,
    ) -> Option<Sealed> {
        let counts = self.counts_mut(lane);
        let slot = counts.used.checked_add(1)?;
        counts.used = slot;
        counts.in_flight += 1;
        let keys = self.keys.of_lane(lane);
        Some(Sealed {
            write: keys.seal(slot, content, context.rings.cell_bytes(lane)),
            notification: Notification {
                token: self.token,
                slot,
            },
        })
    }

    /// The oldest write in flight has had its result.
    pub(super) fn landed(&mut self, lane: Lane) {
        let counts = self.counts_mut(lane);
        counts.in_flight = counts.in_flight.saturating_sub(1);
    }

    /// The friend says that they have read as far as `slot`.
    pub(super) fn was_read(&mut self, lane: Lane, slot: u32) {
        let counts = self.counts_mut(lane);
        counts.read = counts.read.max(slot);
    }

    /// Announces again what the friend is not known to have read, in case a mailbox missed it.
    pub(super) fn renotification(&self, lane: Lane) -> Option<Notification> {
        let counts = self.counts(lane);
        let slot = counts.used - counts.in_flight;
        (slot > counts.read).then_some(Notification {
            token: self.token,
            slot,
        })
    }

    fn counts(&self, lane: Lane) -> &WriteCounts {
        match lane {
            Lane::Text => &self.text,
            Lane::Files => &self.files,
        }
    }

    fn counts_mut(&mut self, lane: Lane) -> &mut WriteCounts {
        match lane {
            Lane::Text => &mut self.text,
            Lane::Files => &mut self.files,
        }
    }
}
