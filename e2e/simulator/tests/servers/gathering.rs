//! A backend that finds the batches of several entries waiting serves them together.

use super::*;

const ACCOUNTS: Range<u16> = 0..12;

/// Every reply, and the tables after the first round. Neighbours are at different entries.
fn talk(blueprint: &Blueprint, gathers: bool) -> Result<(Vec<Served>, usize)> {
    let mut world = cluster(blueprint, [3, 1, 2])?;
    if gathers {
        world.gather_batches();
    }
    come_online(&mut world, ACCOUNTS)?;
    let (tables, mut replies) = (stats(&world, 0).store.tables, Vec::new());
    for slot in 1..=80 {
        // A third write to nobody's mailbox, so that the answers differ from one to the next.
        let to = |from: u16| if from % 3 == 2 { 40 } else { from + 1 };
        let write = |from| Intent::write(notes(from, to(from), slot));
        let read = |to: u16| Intent::read(notes(to.max(1) - 1, to, slot));
        let mut written = round(&mut world, ACCOUNTS, write)?;
        let mut found = round(&mut world, ACCOUNTS, read)?;
        // One by one, an entry that is served early learns of a later one's notes a round after.
        for (written, found) in written.iter_mut().zip(&mut found) {
            found.news.append(&mut written.news);
        }
        replies.extend([written, found].concat());
    }
    Ok((replies, tables))
}

#[test]
fn batches_that_are_served_together_get_the_same_answers_as_one_by_one() -> Result<()> {
    let blueprint = Blueprint::new(parameters())?;
    let (alone, together) = (talk(&blueprint, false)?, talk(&blueprint, true)?);
    assert_eq!((alone.1, together.1), (3 * 2, 2));
    assert_eq!(alone.0, together.0);
    let total = |part: fn(&Served) -> usize| together.0.iter().map(part).sum::<usize>();
    assert_eq!(total(|it| it.stored.len()), 80 * 12 * 2);
    assert_eq!(total(|it| it.announced.len()), 80 * 8 * 2);
    assert_eq!(total(|it| it.news.len()), 80 * 8 * 2);
    assert_eq!(total(|it| it.found.len()), 80 * 8 * 2);
    Ok(())
}
