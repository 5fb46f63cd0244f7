//! Spreads one job over several cores. How it is cut follows from its public size.

use std::sync::Mutex;

/// The threads that the caller lends to a large job. The trusted core starts none itself.
pub trait Threads: Send + Sync {
    /// How many may work at once, the calling thread among them.
    fn count(&self) -> usize;

    /// Calls `work` on this thread and on up to `helpers` others, and returns when every call has.
    /// Fewer helpers will do, since each call goes on until the job is done.
    fn run(&self, helpers: usize, work: &(dyn Fn() + Sync));
}

/// Does all the work on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct OneThread;

impl Threads for OneThread {
    fn count(&self) -> usize {
        1
    }

    fn run(&self, _: usize, work: &(dyn Fn() + Sync)) {
        work();
    }
}

/// Below this many items to a thread, starting the thread costs more than it saves.
const MIN_ITEMS: usize = 1024;

/// Into how many parts to cut a job of `items`.
pub(crate) fn parts_for(items: usize, threads: usize) -> usize {
    threads.min(items / MIN_ITEMS).max(1)
}

/// Works through `parts`, on up to a thread each.
pub(crate) fn share<T>(
    threads: &dyn Threads,
    parts: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let (helpers, parts) = (parts.len().saturating_sub(1), Mutex::new(parts));
    let take = || parts.lock().ok()?.next();
    threads.run(helpers, &|| std::iter::from_fn(take).for_each(&work));
}
