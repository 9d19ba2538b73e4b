//! Blocks that are each a mapping of their own.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;
use std::ptr::null_mut;

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

/// Linux starts a mapping on a huge page if its length is a multiple of one.
const HUGE: usize = 2 << 20;
/// A multiple of the size of a small page on every processor.
const SMALL: usize = 1 << 16;

/// Its blocks are aligned to 4096 bytes, and no layout may ask for more.
pub(super) struct Mapped;

/// The length of a block's mapping. A last huge page must be at least half used.
fn length(bytes: usize) -> usize {
    bytes.next_multiple_of(if bytes % HUGE < HUGE / 2 { SMALL } else { HUGE })
}

/// Cuts a new mapping of whole huge pages down to the [`length`] for `bytes`.
///
/// # Safety
/// Nothing else may use the mapping.
unsafe fn trimmed(mapping: rustix::io::Result<*mut c_void>, bytes: usize) -> *mut u8 {
    let Ok(block) = mapping else { return null_mut() };
    let (kept, whole) = (length(bytes), bytes.next_multiple_of(HUGE));
    if kept < whole {
        let _ = unsafe { mm::munmap(block.byte_add(kept), whole - kept) };
    }
    advise(block.cast(), kept);
    block.cast()
}

// SAFETY: each block is the start of a private mapping whose length follows from its layout.
unsafe impl GlobalAlloc for Mapped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (whole, access) =
            (layout.size().next_multiple_of(HUGE), ProtFlags::READ | ProtFlags::WRITE);
        unsafe {
            trimmed(mm::mmap_anonymous(null_mut(), whole, access, MapFlags::PRIVATE), layout.size())
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // A new mapping reads as zeros.
        unsafe { self.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (before, whole) = (length(layout.size()), size.next_multiple_of(HUGE));
        unsafe { trimmed(mm::mremap(block.cast(), before, whole, MremapFlags::MAYMOVE), size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _ = unsafe { mm::munmap(block.cast(), length(layout.size())) };
    }
}

/// Asks for huge pages for a live block.
pub(super) fn advise(block: *mut u8, bytes: usize) {
    // Whole pages are advised, since a block that is advised in part can no longer be remapped.
    let before = block.addr() % 4096;
    // SAFETY: the range lies in pages that are mapped. This advice changes neither contents nor
    // permissions, and may be declined.
    let _ = unsafe {
        mm::madvise(block.wrapping_sub(before).cast(), before + bytes, Advice::LinuxHugepage)
    };
}
