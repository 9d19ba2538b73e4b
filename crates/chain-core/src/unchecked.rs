//! All the `unsafe` code: advice to use huge pages, and a faster check of a sparse matrix.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use rayon::prelude::*;

use crate::SparseMatrix;
use crate::weights::{RowBuilder, TASK_ENTRIES};

/// The system's allocator, except that every large block asks for huge pages. A program that makes
/// this its `#[global_allocator]` spends far less time on page faults in large problems.
#[derive(Debug, Clone, Copy, Default)]
pub struct HugePages;

// SAFETY: each call goes to the system's allocator unchanged, and its result comes back unchanged.
// Nothing on the way can unwind.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        answer(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        answer(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        answer(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Passes on the system's answer to a request for `bytes`.
#[inline]
fn answer(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        crate::memory::refused(bytes);
    }
    prefer_huge_pages(block, bytes)
}

/// Returns `block`, which is null or a live allocation of `bytes`.
#[inline]
pub(crate) fn prefer_huge_pages(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 && !block.is_null() {
        // Whole pages are advised, since a block that is advised in part can no longer be remapped.
        let before = block.addr() % 4096;
        // SAFETY: the range lies in pages that are mapped. This advice changes neither contents
        // nor permissions, and may be declined.
        let _ = unsafe {
            rustix::mm::madvise(
                block.wrapping_sub(before).cast(),
                before + bytes,
                rustix::mm::Advice::LinuxHugepage,
            )
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = bytes;
    block
}

/// The square matrix with these rows, unless their structure is at fault. It checks what sprs would,
/// but in parallel and with no branch for each row.
pub(crate) fn sparse_matrix(rows: RowBuilder) -> Result<SparseMatrix, RowBuilder> {
    let RowBuilder { starts, targets, values } = &rows;
    let size = starts.len() - 1;
    let task = (TASK_ENTRIES / 4).div_ceil(1 + targets.len() / starts.len());
    let holds = |first: usize| is_in_order(&starts[first..=size.min(first + task)], targets, size);
    let is_sound = u32::try_from(size).is_ok()
        && (starts[0], starts[size], targets.len()) == (0, values.len(), values.len())
        && (0..size).into_par_iter().step_by(task).with_min_len(8).all(holds);
    if !is_sound {
        return Err(rows);
    }
    let RowBuilder { starts, targets, values } = rows;
    // SAFETY: `starts` has one item more than there are rows, and rises from 0 to the common length
    // of the other two. Each row's targets rise strictly, and are below `size`, which fits their type.
    Ok(unsafe { SparseMatrix::new_unchecked(sprs::CSR, (size, size), starts, targets, values) })
}

/// Whether the rows between `starts` lie within `targets`, rise strictly and stay below `size`.
fn is_in_order(starts: &[usize], targets: &[u32], size: usize) -> bool {
    let Some(all) = targets.get(starts[0]..starts[starts.len() - 1]) else { return false };
    if !starts.is_sorted() || all.iter().fold(false, |any, &to| any | (to >= size as u32)) {
        return false;
    }
    // Every fall must be at the start of a row.
    let falls = all.iter().zip(all.iter().skip(1)).filter(|(before, after)| before >= after);
    let later_rows = starts.windows(2).filter(|ends| starts[0] < ends[0] && ends[0] < ends[1]);
    falls.count() == later_rows.filter(|ends| targets[ends[0] - 1] >= targets[ends[0]]).count()
}
