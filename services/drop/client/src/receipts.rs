//! Which tips have a receipt on the board.
//!
//! A post has a fixed size. If receipts competed for it, somebody who filled it with their own could count
//! the others in every post, and average any noise away. So tips get their places once, in *generations*
//! of which two always fit. Only a generation's end shows, and noise moves that.

use pingpong_drop_core::Parameters;
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};

/// On average the noise is one part in so many of a generation.
const NOISE_RATIO: u32 = 10;

/// The generation that takes new tips.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Receipts {
    generation: u64,
    tips: u32,
}

impl Receipts {
    /// An epoch ends one generation at most, so this follows any that threads of a forgotten desk name.
    pub(crate) fn new(epoch: u64) -> Self {
        Self {
            generation: epoch,
            tips: 0,
        }
    }

    /// The generation for an epoch's tips, or none if they are too many. Call it for an epoch without
    /// tips too, or the end of a generation would prove that there was one.
    pub(crate) fn admit(
        &mut self,
        tips: usize,
        parameters: &Parameters,
        rng: &mut impl CryptoRng,
    ) -> Option<u64> {
        // A receipt takes one cell at most, and receipts have half of a post.
        let (size, tips) = (parameters.board_cells / 4, u32::try_from(tips).ok()?);
        let mut room = size.checked_sub(tips)?;
        while rng.random_ratio(size, size + NOISE_RATIO) {
            room = room.checked_sub(1)?;
        }
        if self.tips > room {
            (self.generation, self.tips) = (self.generation + 1, 0);
        }
        self.tips += tips;
        Some(self.generation)
    }

    pub(crate) fn shows(&self, generation: u64) -> bool {
        generation + 1 >= self.generation
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn one_tip_makes_nothing_that_a_flooder_sees_more_than_a_ninth_likelier() {
        const RUNS: usize = 100_000;
        let (parameters, mut rng) = (Parameters::default(), StdRng::seed_from_u64(1));
        // The flooder nearly fills a generation, adds to it beside the tip, and then watches.
        let mut seen = |real: usize| {
            let mut counts = std::collections::BTreeMap::<_, f64>::new();
            for _ in 0..RUNS {
                let mut receipts = Receipts {
                    generation: 0,
                    tips: 20,
                };
                let mut admit = |tips| receipts.admit(tips, &parameters, &mut rng);
                let sight = [admit(160 + real), admit(0), admit(0)];
                *counts.entry(sight).or_default() += 1.0;
            }
            counts
        };
        let (without, with) = (seen(0), seen(1));
        let common = with.iter().filter(|(_, count)| **count > 5000.0);
        let odds = Vec::from_iter(common.map(|(sight, count)| count / without[sight]));
        let most = odds.iter().copied().fold(0.0, f64::max);
        assert!(odds.len() >= 4 && (1.04..1.14).contains(&most), "{odds:?}");
    }

    #[test]
    fn the_tips_that_are_shown_always_fit_half_a_post() {
        let (parameters, mut rng) = (Parameters::default(), StdRng::seed_from_u64(2));
        let (mut receipts, mut shown) = (Receipts::new(0), Vec::new());
        for _ in 0..5000 {
            let tips = rng.random_range(0..250);
            let generation = receipts.admit(tips, &parameters, &mut rng);
            shown.extend(generation.map(|generation| (generation, tips)));
            shown.retain(|it| receipts.shows(it.0));
            assert!(shown.iter().map(|it| it.1).sum::<usize>() <= 384);
        }
        assert!(receipts.generation > 1000);
    }
}
