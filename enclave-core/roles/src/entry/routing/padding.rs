//! How large a shard's sub-batch is. It follows from the public number of requests.

const OVERFLOW_BITS: i32 = 64;
/// Terms this much smaller than the likeliest are left out; a billion of them would not matter.
const NEGLIGIBLE: f64 = 1e-60;

/// The rows of one shard. Dummies go to random shards and real requests do not, so there is a margin
/// of a quarter beyond what chance needs.
pub(super) fn sub_batch_size(requests: usize, shards: u32) -> usize {
    let by_chance = binomial_bound(requests, shards);
    by_chance + by_chance / 4
}

/// The rows that every shard gets, for reads of hellos. Invitations are taken up seldom.
pub(super) fn shared_size(reads: usize) -> usize {
    16 + reads / 256
}

/// The least size that the share of every shard stays within, but for a chance of 2^-64, when
/// `requests` go to random shards.
///
/// One share is binomial. Its exact tail is summed, and the union bound covers the others.
fn binomial_bound(requests: usize, shards: u32) -> usize {
    if shards <= 1 {
        return requests;
    }
    let others = f64::from(shards - 1);
    // The chance of k + 1, over the chance of k.
    let ratio = |k: usize| (requests - k) as f64 / ((k + 1) as f64 * others);
    let mean = requests / shards as usize;
    let matters = |weight: &f64| *weight > NEGLIGIBLE;
    let scaled = |weight: &mut f64, by: f64| {
        *weight *= by;
        Some(*weight)
    };
    let below = (0..mean).rev().map(|k| 1.0 / ratio(k)).scan(1.0, scaled);
    let above = (mean..requests).map(ratio).scan(1.0, scaled);
    let above: Vec<f64> = above.take_while(matters).collect();
    let total = below.take_while(matters).sum::<f64>() + 1.0 + above.iter().sum::<f64>();

    let allowed = total * 2_f64.powi(-OVERFLOW_BITS) / f64::from(shards);
    let mut tail = 0.0;
    let too_likely = above.iter().rposition(|weight| {
        tail += weight;
        tail > allowed
    });
    mean + too_likely.map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// log2 of the chance that one share exceeds `size`, from factorials.
    fn log2_tail(requests: usize, shards: u32, size: usize) -> f64 {
        let mut factorials = vec![0.0];
        (1..=requests).for_each(|k| factorials.push(factorials[k - 1] + (k as f64).ln()));
        let p = 1.0 / f64::from(shards);
        let chance = |k: usize| {
            let ways = factorials[requests] - factorials[k] - factorials[requests - k];
            (ways + k as f64 * p.ln() + (requests - k) as f64 * (1.0 - p).ln()).exp()
        };
        (size + 1..=requests).map(chance).sum::<f64>().log2()
    }

    #[test]
    fn the_size_is_the_least_that_overflows_with_a_chance_below_two_to_the_minus_64() {
        for requests in [1, 2, 17, 64, 65, 300, 10_000, 100_000] {
            for shards in [2, 3, 8, 16] {
                let size = binomial_bound(requests, shards);
                let any = |size| log2_tail(requests, shards, size) + f64::from(shards).log2();
                assert!(any(size) <= -63.999_999, "{requests} over {shards}: {size}");
                assert!(
                    any(size - 1) > -64.000_001,
                    "{requests} over {shards}: {size}"
                );
            }
        }
    }

    #[test]
    fn sizes_match_values_computed_elsewhere() {
        assert_eq!(binomial_bound(10_000, 8), 1568);
        assert_eq!(binomial_bound(10_000, 1), 10_000);
        assert_eq!(binomial_bound(0, 8), 0);
    }
}
