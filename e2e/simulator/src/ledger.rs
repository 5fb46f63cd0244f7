//! What was sent, to hold against what arrived.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_client_core::{Direction, Message, MessageState};
use rand::{Rng, SeedableRng, rngs::ChaCha20Rng};

use crate::Device;

/// Scripts of one to four bytes a character, so that cells end in the middle of one.
const FILLER: &str = "a\né\u{0}ж中👋 ";

/// How the messages fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Messages sent.
    pub messages: u64,
    /// Those that are in their recipient's history.
    pub delivered: u64,
    /// Further copies of one.
    pub duplicated: u64,
    /// Those that stand after a later one.
    pub reordered: u64,
    /// Entries of a history that nobody sent.
    pub corrupted: u64,
    /// Files sent.
    pub files: u64,
    /// Those that their recipient has once, byte for byte.
    pub files_delivered: u64,
}

impl Tally {
    /// Whether everything arrived exactly once and in order.
    pub fn is_perfect(&self) -> bool {
        (self.delivered, self.files_delivered) == (self.messages, self.files)
            && self.duplicated + self.reordered + self.corrupted == 0
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// By sender and recipient.
    sent: BTreeMap<(usize, usize), Vec<Sent>>,
    /// The size of each file, by sender and recipient.
    files: BTreeMap<(usize, usize), Vec<usize>>,
    /// Rounds from queueing to arrival, in order of arrival.
    pub(crate) latencies: Vec<u64>,
}

/// A name and a content.
type File = (String, Vec<u8>);

struct Sent {
    text: String,
    round: u64,
}

impl Ledger {
    /// A new text of about `bytes` bytes, which starts with its number in the conversation.
    pub(crate) fn write(&mut self, pair: (usize, usize), bytes: usize, round: u64) -> &str {
        let sent = self.sent.entry(pair).or_default();
        let mut text = format!("{} from {} to {}: ", sent.len(), pair.0, pair.1);
        let mut filler = FILLER.chars().cycle();
        while text.len() < bytes {
            text.extend(filler.next());
        }
        sent.push(Sent { text, round });
        &sent[sent.len() - 1].text
    }

    /// The name and the content of a new file.
    pub(crate) fn write_file(&mut self, pair: (usize, usize), bytes: usize) -> File {
        let sizes = self.files.entry(pair).or_default();
        sizes.push(bytes);
        file(pair, sizes.len() - 1, bytes)
    }

    /// Each file with its sender and recipient, its name and its content.
    pub(crate) fn files(&self) -> Vec<((usize, usize), File)> {
        let all = self.files.iter().flat_map(|(&pair, sizes)| {
            let numbered = sizes.iter().enumerate();
            numbered.map(move |(number, &bytes)| (pair, file(pair, number, bytes)))
        });
        all.collect()
    }

    pub(crate) fn arrived(&mut self, pair: (usize, usize), text: &str, round: u64) {
        let sent = self.find(pair, text).map(|(_, sent)| sent.round);
        self.latencies.extend(sent.map(|sent| round - sent));
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sent.keys().copied()
    }

    /// Holds every recipient's history against what was sent. `at_home` lends out a client's device.
    pub(crate) fn audit_all(
        &self,
        mut at_home: impl FnMut(
            usize,
            &mut dyn FnMut(&Device) -> anyhow::Result<()>,
        ) -> anyhow::Result<()>,
    ) -> anyhow::Result<Tally> {
        let mut tally = Tally::default();
        for (from, to) in self.pairs() {
            at_home(to, &mut |home| {
                let texts = received(home, from)?
                    .into_iter()
                    .filter(|it| it.file.is_none());
                self.audit(
                    (from, to),
                    &Vec::from_iter(texts.map(|it| it.text)),
                    &mut tally,
                );
                Ok(())
            })?;
        }
        for ((from, to), (name, content)) in self.files() {
            tally.files += 1;
            at_home(to, &mut |home| {
                let mut received = received(home, from)?;
                received.retain(|message| message.file.is_some() && message.text == name);
                if let [only] = &received[..] {
                    tally.files_delivered += u64::from(home.file_bytes(only.id)? == content);
                }
                Ok(())
            })?;
        }
        Ok(tally)
    }

    /// Adds one direction of one conversation, given what its recipient has.
    pub(crate) fn audit(&self, pair: (usize, usize), received: &[String], tally: &mut Tally) {
        let mut seen = BTreeSet::new();
        for text in received {
            match self.find(pair, text) {
                None => tally.corrupted += 1,
                Some((number, _)) if !seen.insert(number) => tally.duplicated += 1,
                Some((number, _)) => tally.reordered += u64::from(seen.last() != Some(&number)),
            }
        }
        tally.messages += self.sent[&pair].len() as u64;
        tally.delivered += seen.len() as u64;
    }

    fn find(&self, pair: (usize, usize), text: &str) -> Option<(usize, &Sent)> {
        let number: usize = text.split(' ').next()?.parse().ok()?;
        let sent = self.sent.get(&pair)?.get(number)?;
        (sent.text == text).then_some((number, sent))
    }
}

/// What has arrived, whole, from the client with this number.
pub(crate) fn received(home: &Device, from: usize) -> anyhow::Result<Vec<Message>> {
    let mut history = home.history(&from.to_string())?;
    history.retain(|m| m.direction == Direction::In && m.state == MessageState::Received);
    Ok(history)
}

fn file((from, to): (usize, usize), number: usize, bytes: usize) -> File {
    let mut content = vec![0; bytes];
    ChaCha20Rng::seed_from_u64((from << 32 | to << 16 | number) as u64).fill_bytes(&mut content);
    (format!("file-{number}-from-{from}"), content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_audit_counts_each_way_of_going_wrong() {
        let mut ledger = Ledger::default();
        let [a, b, c, _lost] = [0; 4].map(|_| ledger.write((0, 1), 40, 0).to_owned());
        let mut tally = Tally::default();
        ledger.audit((0, 1), &[a.clone(), c, b, a.clone(), a + "!"], &mut tally);
        let expected = Tally {
            messages: 4,
            delivered: 3,
            duplicated: 1,
            reordered: 1,
            corrupted: 1,
            ..Tally::default()
        };
        assert_eq!(tally, expected);
        assert!(!tally.is_perfect());
    }
}
