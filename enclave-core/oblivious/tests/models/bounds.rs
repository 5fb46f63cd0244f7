use pingpong_oblivious::{Bins, Shape, Table, spill_bound};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// The exact distribution of the spill, bucket by bucket, sharing nothing with the solver.
fn exact_spill(cells: usize, bins: Bins) -> Vec<f64> {
    // chance[left][spill]: `left` cells are still to fall in the remaining buckets.
    let mut chance = vec![vec![0.0; cells + 1]; cells + 1];
    chance[cells][0] = 1.0;
    for remaining in (1..=bins.count).rev() {
        let here = 1.0 / remaining as f64;
        let mut next = vec![vec![0.0; cells + 1]; cells + 1];
        for left in 0..=cells {
            let mut ways = 1.0;
            for load in 0..=left {
                let binomial =
                    ways * here.powi(load as i32) * (1.0 - here).powi((left - load) as i32);
                for spill in 0..=cells - left {
                    next[left - load][spill + load.saturating_sub(bins.capacity)] +=
                        chance[left][spill] * binomial;
                }
                ways *= (left - load) as f64 / (load + 1) as f64;
            }
        }
        chance = next;
    }
    chance.swap_remove(0)
}

#[test]
fn the_spill_bound_holds_and_is_within_about_twice_the_truth_by_exact_computation() {
    for (cells, count, capacity) in [
        (49, 98, 4),
        (100, 200, 4),
        (150, 120, 2),
        (120, 120, 1),
        (90, 10, 12),
        (30, 2, 15),
        (5, 1, 2),
        (3, 4, 3),
    ] {
        let bins = Bins { count, capacity };
        let exact = exact_spill(cells, bins);
        assert!((exact.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        for bits in [4, 20, 68] {
            let holds =
                |spill: usize| exact[spill + 1..].iter().sum::<f64>() <= 0.5_f64.powi(bits as i32);
            let least = (0..cells).find(|spill| holds(*spill)).unwrap();
            let bound = spill_bound(cells, bins, bits);
            assert!(
                least <= bound && bound <= 2 * least + 5,
                "{cells} in {bins:?}: {bound}, exactly {least}"
            );
        }
    }
}

#[test]
fn a_weak_bound_is_exceeded_no_more_often_than_it_says() {
    let (cells, bins) = (
        5000,
        Bins {
            count: 4000,
            capacity: 2,
        },
    );
    let bound = spill_bound(cells, bins, 4);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut spill = || {
        let mut loads = vec![0_usize; bins.count];
        (0..cells).for_each(|_| loads[rng.random_range(0..bins.count)] += 1);
        loads
            .iter()
            .map(|load| load.saturating_sub(bins.capacity))
            .sum::<usize>()
    };
    let spills: Vec<_> = (0..4000).map(|_| spill()).collect();
    assert!(spills.iter().filter(|spill| **spill > bound).count() <= spills.len() / 16);
    assert!(spills.iter().any(|spill| *spill > bound * 95 / 100));
}

#[test]
fn the_solver_agrees_with_sizes_computed_independently() {
    // Three-tier tables at 2^-64, which leaves each tier between 2^-65 and 2^-66. Another search
    // for the best bound may end a little higher.
    for (cells, count, capacity, spill) in [
        (5000, 813, 8, 597),
        (597, 398, 6, 31),
        (1 << 20, 340_788, 4, 122_993),
        (122_993, 81_996, 6, 227),
        (1 << 24, 6_291_456, 4, 1_363_021),
        (1_363_021, 908_681, 6, 1415),
    ] {
        let [low, high] = [65, 66].map(|bits| spill_bound(cells, Bins { count, capacity }, bits));
        assert!(
            (low..=high + 1 + high / 5000).contains(&spill),
            "{cells} cells: {low} to {high}, not {spill}"
        );
    }
}

#[test]
fn every_size_gets_tiers_whose_risks_add_up_to_less_than_2_to_the_minus_64() {
    let large = std::iter::successors(Some(3000), |cells| Some(cells + cells / 100));
    let large = large.take_while(|cells| *cells < Shape::MAX_CELLS);
    for cells in (0..3000).chain(large).chain([Shape::MAX_CELLS]) {
        let shape = Shape::for_cells(cells);
        assert!(shape.tiers().len() <= 8 && shape.stash() <= 48);
        let mut input = cells;
        for tier in shape.tiers() {
            assert!(input <= tier.bins.total_rows());
            assert!(
                spill_bound(input, tier.bins, 68) <= tier.spill,
                "{cells}: {shape:?}"
            );
            input = tier.spill;
        }
        assert_eq!(input, shape.stash());
        if cells >= 20_000 {
            assert!(
                Table::bytes_for(cells, 36) <= 700 * cells as u64,
                "{cells}: {shape:?}"
            );
        }
    }
}
