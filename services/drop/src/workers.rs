//! The threads that audit and apply writes. They are kept, since starting one for each write is dear.

use anyhow::Context;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

pub(crate) struct Workers {
    /// All but the calling thread.
    helpers: Option<ThreadPool>,
}

impl Workers {
    pub(crate) fn new(count: usize) -> anyhow::Result<Self> {
        let start = || ThreadPoolBuilder::new().num_threads(count - 1).build();
        let helpers = (count > 1).then(start).transpose();
        Ok(Self {
            helpers: helpers.context("cannot start the threads")?,
        })
    }

    pub(crate) fn count(&self) -> usize {
        1 + (self.helpers.as_ref()).map_or(0, ThreadPool::current_num_threads)
    }

    /// Maps `items` in order. One item wakes no thread.
    pub(crate) fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> U + Sync,
    ) -> Vec<U> {
        let Some(helpers) = self.helpers.as_ref().filter(|_| items.len() > 1) else {
            return items.into_iter().map(work).collect();
        };
        let mut slots = Vec::from_iter(items.into_iter().map(|item| (Some(item), None)));
        let each = slots.len().div_ceil(self.count());
        let run = |part: &mut [(Option<T>, Option<U>)]| {
            (part.iter_mut()).for_each(|(item, result)| *result = item.take().map(&work));
        };
        let (own, others) = slots.split_at_mut(each);
        helpers.in_place_scope(|scope| {
            for part in others.chunks_mut(each) {
                scope.spawn(|_| run(part));
            }
            run(own);
        });
        slots.into_iter().filter_map(|slot| slot.1).collect()
    }
}

#[cfg(test)]
#[test]
fn any_number_of_workers_maps_every_item_in_order() {
    for count in 1..=4 {
        let workers = Workers::new(count).unwrap();
        for length in 0..10 {
            let doubled = workers.map(Vec::from_iter(0..length), |it| 2 * it);
            assert_eq!(doubled, Vec::from_iter((0..2 * length).step_by(2)));
        }
    }
}
