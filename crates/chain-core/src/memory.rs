//! Large allocations that are refused, rather than abort the process or set it swapping.
//!
//! This module holds the only `unsafe` code of the crate: it advises the kernel to use huge pages.

use std::alloc::{GlobalAlloc, Layout, System};

use bytemuck::Zeroable;

/// Below this many bytes, asking the system costs more than it saves.
const WORTH_ASKING: f64 = 256e6;

/// A request for more memory than the process can have.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("this needs about {:.1} GB of memory, which is more than is available", self.bytes / 1e9)]
#[non_exhaustive]
pub struct OutOfMemory {
    /// The size of the request.
    pub bytes: f64,
}

/// Checks that `bytes` more would fit in the machine's free memory, its container and the process's
/// address space. The size is a float so that callers' products cannot overflow.
///
/// # Errors
/// If they would not.
pub fn ensure(bytes: f64) -> Result<(), OutOfMemory> {
    let fits = bytes < WORTH_ASKING || (bytes <= available() && reservable(bytes as usize));
    if fits { Ok(()) } else { Err(OutOfMemory { bytes }) }
}

fn reservable(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes).is_ok();
    // The compiler may otherwise drop an unused allocation, and call it a success.
    std::hint::black_box(probe);
    reserved
}

fn available() -> f64 {
    let Ok(mut system) = sysinfo::System::new() else { return f64::INFINITY };
    system.refresh_memory();
    let container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(container.unwrap_or(u64::MAX)) as f64
}

/// A vector of `len` zeros. A large one asks for huge pages, which makes it several times cheaper
/// to fill and to read at random.
///
/// # Errors
/// If it does not fit: see [`ensure`].
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>, OutOfMemory> {
    let bytes = len as f64 * size_of::<T>() as f64;
    ensure(bytes)?;
    let mut vector = bytemuck::try_zeroed_vec::<T>(len).map_err(|()| OutOfMemory { bytes })?;
    prefer_huge_pages(vector.as_mut_ptr().cast(), bytes as usize);
    Ok(vector)
}

/// An empty vector with room for `capacity` items, on the terms of [`zeroed`].
///
/// # Errors
/// If it does not fit: see [`ensure`].
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>, OutOfMemory> {
    let bytes = capacity as f64 * size_of::<T>() as f64;
    ensure(bytes)?;
    let mut vector = Vec::<T>::new();
    vector.try_reserve_exact(capacity).map_err(|_| OutOfMemory { bytes })?;
    prefer_huge_pages(vector.as_mut_ptr().cast(), bytes as usize);
    Ok(vector)
}

/// The parts of `items` between consecutive `borders`, which count from the first of them.
pub fn split_at_each<'a, T>(mut items: &'a mut [T], borders: &[usize]) -> Vec<&'a mut [T]> {
    borders.windows(2).filter_map(|ends| items.split_off_mut(..ends[1] - ends[0])).collect()
}

/// The system's allocator, except that every large block asks for huge pages. A program that makes
/// this its `#[global_allocator]` spends far less time on page faults in large problems.
#[derive(Debug, Clone, Copy, Default)]
pub struct HugePages;

// SAFETY: each call goes to the system's allocator unchanged, and its result comes back unchanged.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        prefer_huge_pages(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        prefer_huge_pages(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        prefer_huge_pages(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Returns `block`, which is null or a live allocation of `bytes`.
#[inline]
#[allow(unsafe_code)]
fn prefer_huge_pages(block: *mut u8, bytes: usize) -> *mut u8 {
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
