//! Which tables to merge. It sees only public counts, never a table's contents.

use std::cmp::Reverse;

use crate::segment_id::SegmentId;

/// Tables merge once they hold this many times the cells of the largest among them. More means fewer
/// builds for each cell, and more tables for each read.
const FAN_IN: usize = 8;

/// What is public about a segment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outline {
    pub(crate) id: SegmentId,
    /// Those that it was built with.
    pub(crate) cells: usize,
    pub(crate) live: usize,
}

/// The merges that are due, most pressing first, if no table is to have more than `largest` cells.
/// They may overlap: the caller starts the first that it has memory for, and asks again.
pub(crate) fn due(idle: &[Outline], largest: usize) -> impl Iterator<Item = Vec<Outline>> {
    let mut small = idle.to_vec();
    small.retain(|outline| outline.cells <= largest / 2);
    small.sort_by_key(|outline| outline.cells);
    let plans = [
        shed_dead_cells(idle, largest),
        fill_a_largest_table(&small, largest),
        reach_the_next_level(&small, largest),
    ];
    plans.into_iter().flatten()
}

/// The segments with the fewest live cells, as many as one table holds.
pub(crate) fn emptiest(idle: &[Outline], largest: usize) -> Vec<Outline> {
    let mut all = idle.to_vec();
    all.sort_by_key(|outline| outline.live);
    fitting(all, largest)
}

/// While accounts stay online, the oldest table dies off by itself within a lap. So dead cells are
/// left alone until there are more than one table can account for.
fn shed_dead_cells(idle: &[Outline], largest: usize) -> Option<Vec<Outline>> {
    let dead = |outline: &Outline| outline.cells - outline.live;
    if idle.iter().map(dead).sum::<usize>() <= largest + largest / 4 {
        return None;
    }
    let dead_share = |outline: &Outline| (dead(outline) << 16) / outline.cells;
    let mut worst = idle.to_vec();
    worst.sort_by_key(|outline| Reverse(dead_share(outline)));
    let worth_it = dead_share(worst.first()?) / 2;
    worst.retain(|outline| dead_share(outline) >= worth_it);
    Some(fitting(worst, largest))
}

fn fill_a_largest_table(small: &[Outline], largest: usize) -> Option<Vec<Outline>> {
    let total: usize = small.iter().map(|outline| outline.cells).sum();
    (small.len() > 1 && total >= largest).then(|| fitting(small.iter().rev().copied(), largest))
}

fn reach_the_next_level(ascending: &[Outline], largest: usize) -> Option<Vec<Outline>> {
    let (mut total, mut last) = (0, None);
    for (index, outline) in ascending.iter().enumerate() {
        total += outline.cells;
        if (FAN_IN * outline.cells..=largest).contains(&total) {
            last = Some(index);
        }
    }
    Some(ascending[..=last?].to_vec())
}

/// The first, and then each whose live cells still fit in one table.
fn fitting(candidates: impl IntoIterator<Item = Outline>, largest: usize) -> Vec<Outline> {
    let mut total = 0;
    let fits = |outline: &Outline| {
        let fits = total == 0 || total + outline.live <= largest;
        total += if fits { outline.live } else { 0 };
        fits
    };
    candidates.into_iter().filter(fits).collect()
}
