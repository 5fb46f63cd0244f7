//! How many accounts a backend's memory holds.

use pingpong_oblivious::Word;
use pingpong_ping::Mailboxes;
use pingpong_pong::reserved_bytes;
use pingpong_protocol::{LaneSizes, Lanes, Parameters, PerLane};

/// A request, a reply or a view is held sealed, in the clear and as words, and on its way through gRPC.
const COPIES_IN_FLIGHT: u64 = 4;

/// What a backend has room for. Each account reserves all that it could ever need, so whether the
/// next one fits depends only on how many there are.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    lanes: Lanes,
    memory: u64,
}

impl Capacity {
    /// For a backend with `memory` bytes.
    pub fn of(parameters: &Parameters, memory: u64) -> Self {
        let lanes = parameters.lanes();
        Self { lanes, memory }
    }

    /// The bytes that so many accounts reserve, of which `with_files` have the file lane.
    pub fn memory_for(parameters: &Parameters, accounts: usize, with_files: usize) -> u64 {
        Self::of(parameters, 0).reserved(PerLane {
            text: accounts,
            files: Some(with_files),
        })
    }

    /// How many accounts fit, if all of them have the file lane or none does.
    pub fn accounts(&self, with_files: bool) -> usize {
        let lanes = self.lanes.for_account(with_files);
        let fits = |count: usize| self.fits(lanes.map(|_, _| count));
        let bits = (0..).take_while(|bit| fits(1 << bit)).count();
        (0..bits).rev().fold(0, |count: usize, bit: usize| {
            let more = count + (1_usize << bit);
            if fits(more) { more } else { count }
        })
    }

    pub(crate) fn memory(&self) -> u64 {
        self.memory
    }

    /// Whether there is room for so many accounts in each lane.
    pub(crate) fn fits(&self, counts: PerLane<usize>) -> bool {
        self.reserved(counts) <= self.memory
    }

    pub(crate) fn reserved(&self, counts: PerLane<usize>) -> u64 {
        let lane = |(lane, sizes)| lane_bytes(sizes, counts.get(lane).copied().unwrap_or(0));
        self.lanes.iter().map(lane).sum()
    }
}

pub(crate) fn lane_bytes(sizes: &LaneSizes, accounts: usize) -> u64 {
    let reads = sizes.reads as usize;
    let frames = sizes.request_words(reads) + sizes.reply_words(reads);
    // A round's second exchange may show every mailbox whole.
    let in_flight = frames.max(sizes.view_words()) * size_of::<Word>();
    let each = Mailboxes::bytes_each(sizes) + COPIES_IN_FLIGHT * in_flight as u64;
    reserved_bytes(sizes, accounts) + accounts as u64 * each
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gibibyte_holds_1500_accounts_without_files_and_180_with_them() {
        let parameters = Parameters::new("test");
        let capacity = Capacity::of(&parameters, 1 << 30);
        let (without, with) = (capacity.accounts(false), capacity.accounts(true));
        assert!(without >= 1500 && with >= 180, "{without} and {with}");
        assert!(Capacity::memory_for(&parameters, with, with) <= 1 << 30);
        assert!(Capacity::memory_for(&parameters, with + 1, with + 1) > 1 << 30);
    }
}
