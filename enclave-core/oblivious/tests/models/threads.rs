//! Real threads. The programs that run under memcheck include this file too.

use std::thread;

use pingpong_oblivious::Threads;

pub(crate) struct Spawned(pub(crate) usize);

impl Threads for Spawned {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, helpers: usize, work: &(dyn Fn() + Sync)) {
        thread::scope(|scope| {
            for _ in 0..helpers {
                scope.spawn(work);
            }
            work();
        });
    }
}
