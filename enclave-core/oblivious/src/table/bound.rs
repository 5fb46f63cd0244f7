//! A proven bound on the cells that a tier of buckets cannot hold. All inputs are public.
//!
//! Throw n cells into B buckets of Z rows. A bucket's load L is binomial, and the spill is
//! X = sum of max(L - Z, 0). The loads are negatively associated (Dubhashi and Ranjan, "Balls and
//! bins: a study in negative dependence"), so for every t > 0 Chernoff's method applies as if they
//! were independent:
//!
//! ```text
//! P(X > S) <= M(t)^B / exp(t (S + 1)),  where M(t) = E[exp(t max(L - Z, 0))].
//! ```
//!
//! Every t gives a valid bound, so the search for a good one cannot make the result wrong.

use std::f64::consts::LN_2;

use crate::Bins;

/// A number of cells that the spill exceeds with probability at most 2^-`bits`, when up to `cells`
/// cells each go to a uniformly random bin.
pub fn spill_bound(cells: usize, bins: Bins, bits: u32) -> usize {
    let certain = cells.saturating_sub(bins.capacity);
    if certain == 0 || bins.count < 2 {
        return certain;
    }
    let spill_plus_one =
        |t: f64| (bins.count as f64 * ln_moment(cells, bins, t) + f64::from(bits) * LN_2) / t;

    // That is a convex function over a linear one, so it has one minimum: a ternary search on ln t.
    let (mut low, mut high) = (-12.0_f64, 3.0_f64);
    for _ in 0..24 {
        let (left, right) = ((2.0 * low + high) / 3.0, (low + 2.0 * high) / 3.0);
        if spill_plus_one(left.exp()) <= spill_plus_one(right.exp()) {
            high = right;
        } else {
            low = left;
        }
    }
    // The margin is far above what rounding can lose in a few hundred operations.
    let bound = spill_plus_one(low.exp()) * (1.0 + 1e-9);
    (bound as usize).min(certain)
}

/// An upper bound on ln M(t), which may be infinite.
fn ln_moment(cells: usize, bins: Bins, t: f64) -> f64 {
    let (n, buckets) = (cells as f64, bins.count as f64);
    // P(L = load + 1) / P(L = load), which falls as the load grows.
    let step = |load: usize| (n - load as f64) / ((load + 1) as f64 * (buckets - 1.0));
    let ln_empty = n * (-1.0 / buckets).ln_1p();
    let full = (0..bins.capacity)
        .fold(ln_empty, |ln, load| ln + step(load).ln())
        .exp();
    if !full.is_normal() {
        return f64::INFINITY;
    }

    // M(t) - 1 is the sum, over loads above Z, of P(L = load) (exp(t (load - Z)) - 1).
    let growth = t.exp();
    let (mut plain, mut tilted, mut excess) = (full, full, 0.0);
    for load in bins.capacity..cells {
        let step = step(load);
        if step * growth <= 0.5 && tilted <= excess * 1e-12 {
            // The remaining terms at least halve each time, so they sum to less than the last.
            return (excess + tilted).ln_1p();
        }
        plain *= step;
        tilted *= step * growth;
        excess += tilted - plain;
        if excess.is_infinite() {
            break;
        }
    }
    excess.ln_1p()
}
