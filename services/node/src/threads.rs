//! The threads that a backend lends to the trusted core, and their priorities.

use std::thread;

use pingpong_roles::Threads;

/// Up to this many threads, which are started for each job.
pub(crate) struct ScopedThreads(pub(crate) usize);

impl Threads for ScopedThreads {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, helpers: usize, work: &(dyn Fn() + Sync)) {
        thread::scope(|scope| {
            for _ in 0..helpers {
                // If no more can be started, those that there are do the rest.
                thread::Builder::new().spawn_scoped(scope, work).ok();
            }
            work();
        });
    }
}

/// Makes the calling thread give way: each of the `steps` takes a fifth off its share of a core that
/// another wants. It still gets all of one that is idle. Only Linux sets this for a single thread,
/// so elsewhere nothing changes.
#[allow(
    unsafe_code,
    reason = "a safe wrapper would add a large crate to the enclave, and bypass Gramine's C library"
)]
pub(crate) fn lower_thread_priority(steps: u8) {
    if cfg!(target_os = "linux") {
        // SAFETY: it takes a number and touches no memory. If the kernel refuses, nothing changes.
        unsafe { nix::libc::nice(steps.into()) };
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_the_calling_thread_gives_way() {
        let niceness = || rustix::process::getpriority_process(None).unwrap();
        let before = niceness();
        let lowered = thread::spawn(move || {
            lower_thread_priority(5);
            niceness()
        });
        assert_eq!(lowered.join().unwrap(), (before + 5).min(19));
        assert_eq!(niceness(), before);
    }
}
