//! An allocator for a process that fills large buffers in every round.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use super::memory::ask_for_huge_pages;

/// glibc cuts a thread's blocks from heaps of this size and alignment.
const HEAP_BYTES: usize = 64 << 20;
/// Every heap soon gets a block of such a size, and none of them is mapped by itself.
const MIDDLING_BYTES: std::ops::Range<usize> = 1 << 10..1 << 20;

static COVERS_HEAPS: AtomicBool = AtomicBool::new(false);
/// The heaps that have been advised. Two that share a place are only advised more often.
static ADVISED_HEAPS: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];

/// The system's allocator, but large blocks get huge pages, which spares most of their page faults.
pub struct HugePages;

impl HugePages {
    /// Gives small blocks huge pages too, since a round touches a few of them for every account. Each
    /// busy thread also keeps up to `slack_bytes` of freed memory, for the next round's buffers.
    ///
    /// It does nothing without glibc. Call it before other threads are busy.
    pub fn cover_heaps(slack_bytes: u64) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            let slack = slack_bytes.min(HEAP_BYTES as u64) as i32;
            // SAFETY: these take numbers, and change only when glibc asks the kernel for memory.
            unsafe {
                libc::mallopt(libc::M_TOP_PAD, slack);
                libc::mallopt(
                    libc::M_MMAP_THRESHOLD,
                    (slack / 2).max(MIDDLING_BYTES.end as i32),
                );
            }
            COVERS_HEAPS.store(true, Relaxed);
        }
        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        let _ = slack_bytes;
    }
}

#[inline]
fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        return block;
    }
    ask_for_huge_pages(block, bytes);
    if MIDDLING_BYTES.contains(&bytes) && COVERS_HEAPS.load(Relaxed) {
        let heap = block.addr() / HEAP_BYTES;
        let known = &ADVISED_HEAPS[heap % ADVISED_HEAPS.len()];
        if known.load(Relaxed) != heap {
            known.store(heap, Relaxed);
            ask_for_huge_pages(block.with_addr(heap * HEAP_BYTES), HEAP_BYTES);
        }
    }
    block
}

// SAFETY: every call goes to `System` as it came, and the advice changes no contents.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as the caller promises.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}
