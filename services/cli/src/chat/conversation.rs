//! The part of a conversation that has been loaded, cut into rows, and where it is scrolled to.

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use pingpong_client::{Direction, MessageId, MessageState};

use super::text::{clipped, columns, paragraph};

/// Long rows are hard to read, however wide the pane.
const MAX_TEXT_COLUMNS: usize = 76;

/// A message's position and id, which order a conversation.
pub(super) type Place = (i64, MessageId);

/// A message, ready to be shown.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) id: MessageId,
    pub(super) position: i64,
    pub(super) follows_gap: bool,
    pub(super) direction: Direction,
    pub(super) state: MessageState,
    /// When it was written, in this machine's zone.
    pub(super) time: DateTime,
    /// When it arrived, if that was late.
    pub(super) late_arrival: Option<DateTime>,
    /// Who said it, in a group.
    pub(super) author: Option<String>,
    pub(super) kind: Kind,
    pub(super) text: String,
    /// The start of the message that it answers.
    pub(super) quote: Option<String>,
    /// Its edit, lifetime and reactions, in words.
    pub(super) marks: String,
    /// What it is still waiting for.
    pub(super) obstacle: Option<String>,
}

impl Entry {
    pub(super) fn place(&self) -> Place {
        (self.position, self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Text,
    /// Such as "bob left": not said by anyone.
    Notice,
    /// With the part that has been transferred, while it is under way.
    File(Option<f64>),
    Deleted,
}

impl Kind {
    pub(super) fn is_said(self) -> bool {
        matches!(self, Self::Text | Self::File(_))
    }
}

/// The message that commands act on.
#[derive(Clone, Copy)]
struct Selection {
    place: Place,
    /// Otherwise it lasts only as long as the draft needs one.
    is_chosen: bool,
}

/// An entry with its text wrapped.
pub(super) struct Bubble {
    pub(super) entry: Entry,
    pub(super) lines: Vec<String>,
    /// The quote, cut to one row.
    pub(super) quote: Option<String>,
    /// The marks, wrapped.
    pub(super) marks: Vec<String>,
    /// The obstacle, wrapped.
    pub(super) obstacle: Vec<String>,
    /// Of the longest line.
    pub(super) columns: usize,
}

/// What a row shows of its bubble, in the order from top to bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Gap,
    Day,
    Missing,
    Unread,
    Author,
    Quote,
    Line(usize),
    Progress,
    Marks(usize),
    Late,
    Obstacle(usize),
}

/// The columns beside a bubble, which hold what a friend cannot forge: the time and the ticks.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    pub(super) with_time: bool,
    pub(super) text_columns: usize,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// Whether the home may have messages before those that are loaded.
    pub(super) has_older: bool,
    bubbles: Vec<Bubble>,
    first_unread: Option<MessageId>,
    selection: Option<Selection>,
    width: usize,
    height: usize,
    rows: Vec<(Place, Part)>,
    /// The bottom row, unless the view follows the latest message.
    anchor: Option<(Place, Part)>,
}

impl Margins {
    pub(super) fn of(width: usize) -> Self {
        let with_time = width >= 30;
        let margin = if with_time { 14 } else { 5 };
        Self {
            with_time,
            text_columns: width.saturating_sub(margin).clamp(1, MAX_TEXT_COLUMNS),
        }
    }
}

impl Bubble {
    fn new(entry: Entry, width: usize) -> Self {
        let text = entry.text.trim_end_matches(['\r', '\n']);
        let room = Margins::of(width).text_columns;
        let lines = paragraph(text, room);
        let quote = (entry.quote.as_ref()).map(|quote| clipped(&format!("re: {quote}"), room));
        let marks = (!entry.marks.is_empty()).then(|| paragraph(&entry.marks, room));
        let marks = marks.unwrap_or_default();
        let all = lines.iter().chain(&quote).chain(&marks);
        let columns = all.map(|line| columns(line)).max().unwrap_or(0);
        let explain = |obstacle| paragraph(&format!("{}: {obstacle}", entry.state), width.max(1));
        Self {
            obstacle: entry.obstacle.as_ref().map(explain).unwrap_or_default(),
            entry,
            lines,
            quote,
            marks,
            columns,
        }
    }
}

impl Conversation {
    pub(super) fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.bubbles.iter().map(|bubble| &bubble.entry)
    }

    /// Adds entries, or replaces those with the same id. What is in view stays in view.
    pub(super) fn merge(&mut self, entries: Vec<Entry>) {
        let mut has_changed = false;
        for entry in entries {
            match self.position(entry.place()) {
                Ok(at) if self.bubbles[at].entry == entry => continue,
                Ok(at) => self.bubbles[at] = Bubble::new(entry, self.width),
                Err(at) => self.bubbles.insert(at, Bubble::new(entry, self.width)),
            }
            has_changed = true;
        }
        if has_changed {
            self.cut_into_rows();
        }
    }

    /// As [`Self::merge`], and drops all other entries.
    pub(super) fn replace(&mut self, entries: Vec<Entry>) {
        let kept = BTreeSet::from_iter(entries.iter().map(|entry| entry.id));
        self.bubbles
            .retain(|bubble| kept.contains(&bubble.entry.id));
        self.cut_into_rows();
        self.merge(entries);
    }

    /// It may be gone. It stays selected then, or a command would fall on another.
    pub(super) fn selected(&self) -> Option<MessageId> {
        self.selection.map(|selection| selection.place.1)
    }

    /// Moves the selection by one message, from the lowest in view, and scrolls to it.
    pub(super) fn select(&mut self, step: isize) {
        let mut places = self.bubbles.iter().map(|bubble| bubble.entry.place());
        let next = match self.selection.map(|selection| selection.place) {
            Some(now) if step < 0 => places.rfind(|&place| place < now).or(Some(now)),
            Some(now) => places.find(|&place| place > now),
            None => self
                .view()
                .next_back()
                .map(|(bubble, _)| bubble.entry.place()),
        };
        self.selection = next.map(|place| Selection {
            place,
            is_chosen: true,
        });
        if let Some(place) = next {
            let row =
                self.rows
                    .partition_point(|&row| row < (place, Part::Line(0))) as isize;
            let (bottom, height) = (self.end() as isize - 1, self.height.max(1) as isize);
            self.scroll(row - row.clamp(bottom + 1 - height, bottom));
        }
    }

    /// Selects the lowest message in view that is `wanted`, unless one is selected already.
    pub(super) fn suggest(&mut self, wanted: Option<fn(&Entry) -> bool>) {
        self.selection = match wanted {
            None => self.selection.filter(|it| it.is_chosen),
            Some(wanted) => self.selection.or_else(|| {
                let (bubble, _) = self.view().rfind(|(bubble, _)| wanted(&bubble.entry))?;
                Some(Selection {
                    place: bubble.entry.place(),
                    is_chosen: false,
                })
            }),
        };
    }

    pub(super) fn deselect(&mut self) {
        self.selection = None;
    }

    /// Draws a line above the last `count` incoming messages, or none.
    pub(super) fn mark_unread(&mut self, count: usize) {
        let incoming = self
            .entries()
            .rev()
            .filter(|e| e.direction == Direction::In && e.kind.is_said());
        self.first_unread = incoming.take(count).last().map(|entry| entry.id);
        self.cut_into_rows();
    }

    pub(super) fn resize(&mut self, width: usize, height: usize) {
        self.height = height;
        if width != self.width {
            self.width = width;
            let rewrap = |bubble: Bubble| Bubble::new(bubble.entry, width);
            self.bubbles = self.bubbles.drain(..).map(rewrap).collect();
            self.cut_into_rows();
        }
        self.scroll(0);
    }

    /// Negative is back in time.
    pub(super) fn scroll(&mut self, rows: isize) {
        let end = self
            .end()
            .saturating_add_signed(rows)
            .max(self.height.max(1));
        self.anchor = (end < self.rows.len()).then(|| self.rows[end - 1]);
    }

    /// Scrolls by pages that overlap by a row.
    pub(super) fn page(&mut self, pages: isize) {
        self.scroll(pages * (self.height.max(2) - 1) as isize);
    }

    pub(super) fn follow(&mut self) {
        (self.anchor, self.selection) = (None, None);
    }

    pub(super) fn is_following(&self) -> bool {
        self.anchor.is_none()
    }

    /// Whether scrolling back a page would run out of what is loaded.
    pub(super) fn wants_older(&self) -> bool {
        self.has_older && self.end() <= 2 * self.height
    }

    /// The rows in view, from the top.
    pub(super) fn view(&self) -> impl DoubleEndedIterator<Item = (&Bubble, Part)> {
        let rows = &self.rows[self.end().saturating_sub(self.height)..self.end()];
        (rows.iter()).filter_map(|&(at, part)| Some((&self.bubbles[self.position(at).ok()?], part)))
    }

    fn position(&self, place: Place) -> Result<usize, usize> {
        (self.bubbles).binary_search_by_key(&place, |bubble| bubble.entry.place())
    }

    /// How many rows there are down to the bottom of the view.
    fn end(&self) -> usize {
        let down_to = |anchor| self.rows.partition_point(|&row| row <= anchor);
        self.anchor.map_or(self.rows.len(), down_to)
    }

    fn cut_into_rows(&mut self) {
        let speaker = |e: &'_ Entry| (e.direction, e.author.clone(), e.kind == Kind::Notice);
        self.rows.clear();
        let mut previous: Option<&Entry> = None;
        for (at, bubble) in self.bubbles.iter().enumerate() {
            let Bubble { entry, lines, .. } = bubble;
            let new_day = previous.is_none_or(|p| p.time.date() != entry.time.date());
            let unread = self.first_unread == Some(entry.id);
            let new_turn = new_day || unread || previous.map(speaker) != Some(speaker(entry));
            let heading = [
                (new_turn && previous.is_some()).then_some(Part::Gap),
                new_day.then_some(Part::Day),
                entry.follows_gap.then_some(Part::Missing),
                unread.then_some(Part::Unread),
                (new_turn && entry.author.is_some()).then_some(Part::Author),
                bubble.quote.is_some().then_some(Part::Quote),
            ];
            let progress = matches!(entry.kind, Kind::File(Some(_))).then_some(Part::Progress);
            // Said once, under the last of the messages that it holds up.
            let next = self.bubbles.get(at + 1);
            let is_last = next.is_none_or(|next| next.entry.obstacle != entry.obstacle);
            let obstacle = (0..bubble.obstacle.len()).filter(|_| is_last);
            let arrival = |e: &Entry| e.late_arrival.map(|at| (at.date(), at.hour(), at.minute()));
            let is_last_late = next.is_none_or(|next| arrival(&next.entry) != arrival(entry));
            let late = (entry.late_arrival.is_some() && is_last_late).then_some(Part::Late);
            let parts = (heading.into_iter().flatten())
                .chain((0..lines.len()).map(Part::Line))
                .chain(progress)
                .chain((0..bubble.marks.len()).map(Part::Marks))
                .chain(late)
                .chain(obstacle.map(Part::Obstacle));
            self.rows.extend(parts.map(|part| (entry.place(), part)));
            previous = Some(entry);
        }
    }
}
