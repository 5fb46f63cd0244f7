//! The best attack of a side that cheats, at the default sizes, and what the defence costs a source.
//!
//! The cheat has a tip with no spares in every mailbox, lets one reader's writes through, and learns from
//! its receipts which mailboxes were hit. They are uniform, so their number is all that it can use.

use std::ops::Range;

use rand::{RngExt, rngs::StdRng};

use super::rng;
use crate::{Parameters, fragments::with_spares, table::noise};

const EPOCHS: usize = 20_000;

/// How many of `range` are hit by the honest side's noise and by so many real writes, in each epoch.
fn probe(range: &Range<u32>, writes: usize, rng: &mut StdRng) -> Vec<usize> {
    let epoch = |_| {
        let mut hit = vec![false; range.end as usize];
        let real = Vec::from_iter((0..writes).map(|_| rng.random_range(range.clone())));
        let all = noise(&Parameters::default(), rng).into_iter().chain(real);
        let within = all.filter(|it| range.contains(it));
        (within.filter(|it| !std::mem::replace(&mut hit[*it as usize], true))).count()
    };
    (0..EPOCHS).map(epoch).collect()
}

/// The most that the odds grow, over accusing a reader at each count that at least 5% of readers reach.
fn best_odds(range: Range<u32>, writes: usize) -> f64 {
    let rng = &mut rng(1);
    let (mut reader, source) = (probe(&range, 0, rng), probe(&range, writes, rng));
    reader.sort();
    let odds = |least: &usize| {
        let accused = |counts: &[usize]| counts.iter().filter(|it| *it >= least).count() as f64;
        accused(&source) / accused(&reader)
    };
    let counts = reader[..EPOCHS * 95 / 100].iter().step_by(EPOCHS / 100);
    counts.map(odds).fold(0.0, f64::max)
}

#[test]
fn a_side_that_probes_one_reader_gains_no_more_than_the_stated_odds() {
    let parameters = Parameters::default();
    // The most writes that a browser makes for a few lines, for the largest tip, and with a pass.
    for (range, writes, stated) in [
        (parameters.pool(), 8, 1.03),
        (parameters.pool(), 245, 2.6),
        (parameters.reserved(), 9, 1.15),
    ] {
        // The attack works, and comes as close to the bound as so many epochs can show.
        let odds = best_odds(range, writes);
        assert!((odds / stated - 1.0).abs() < 0.08, "{writes}: {odds}");
    }
}

#[test]
fn a_tip_of_any_size_outlasts_both_sides_noise_in_all_but_one_epoch_in_a_thousand() {
    let (parameters, rng) = (Parameters::default(), &mut rng(2));
    let (sizes, mut lost) = ([1, 2, 5, 22, 134, 151], [0; 6]);
    for _ in 0..EPOCHS {
        let mut hits = vec![0u8; parameters.mailboxes as usize];
        for mailbox in [noise(&parameters, rng), noise(&parameters, rng)].concat() {
            hits[mailbox as usize] = 1;
        }
        for (pieces, lost) in sizes.into_iter().zip(&mut lost) {
            let place = |_| rng.random_range(parameters.pool()) as usize;
            let places = Vec::from_iter((0..with_spares(pieces)).map(place));
            places.iter().for_each(|at| hits[*at] += 1);
            let whole = places.iter().filter(|at| hits[**at] == 1).count();
            places.iter().for_each(|at| hits[*at] -= 1);
            *lost += usize::from(whole < pieces.into());
        }
    }
    assert!(lost.iter().all(|it| *it <= EPOCHS / 1000), "{lost:?}");
}
