//! The allocator that asks for huge pages.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::copy_nonoverlapping;

#[cfg(not(target_os = "linux"))]
use System as Mapped;

#[cfg(target_os = "linux")]
use super::mapped::Mapped;

/// The system's allocator, except that on Linux each large block is mapped alone, in huge pages. A
/// program that makes this its `#[global_allocator]` spends far less time on page faults in large
/// problems, and what it frees goes back to the system at once.
#[derive(Debug, Clone, Copy, Default)]
pub struct HugePages;

#[inline]
fn is_large(bytes: usize, layout: Layout) -> bool {
    cfg!(target_os = "linux") && bytes >= 1 << 20 && layout.align() <= 4096
}

// SAFETY: a block's layout decides which of the two allocators has it, and `realloc` moves a block
// whose new layout belongs to the other. Nothing on the way can unwind.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let large = is_large(layout.size(), layout);
        let block = unsafe { if large { Mapped.alloc(layout) } else { System.alloc(layout) } };
        answer(block, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let large = is_large(layout.size(), layout);
        let block = unsafe {
            if large { Mapped.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) }
        };
        answer(block, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|bytes| is_large(bytes, layout)) {
            [false, false] => answer(unsafe { System.realloc(block, layout, size) }, size),
            [true, true] => answer(unsafe { Mapped.realloc(block, layout, size) }, size),
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    copy_nonoverlapping(block, moved, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let large = is_large(layout.size(), layout);
        unsafe { if large { Mapped.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }
}

/// Passes on the system's answer to a request for `bytes`.
#[inline]
fn answer(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        crate::memory::refused(bytes);
    }
    block
}

/// Asks for huge pages for a large live block, whichever allocator it is from.
pub(crate) fn prefer_huge_pages(block: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        super::mapped::advise(block, bytes);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (block, bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_contents_through_every_change_of_size() {
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        let (mut size, mark) = (3 << 20, |at: usize| (at % 251) as u8);
        // SAFETY: each call has the block's current layout, and only its current size is read.
        unsafe {
            let mut block = HugePages.alloc_zeroed(layout(size));
            assert!(std::slice::from_raw_parts(block, size).iter().all(|&byte| byte == 0));
            for next in [(4 << 20) + 1, 9 << 20, (2 << 20) + 5, 1 << 20, 999, 5000, (1 << 20) + 7] {
                (0..size).for_each(|at| block.add(at).write(mark(at)));
                block = HugePages.realloc(block, layout(size), next);
                assert!((0..size.min(next)).all(|at| block.add(at).read() == mark(at)));
                size = next;
            }
            HugePages.dealloc(block, layout(size));
        }
    }
}
