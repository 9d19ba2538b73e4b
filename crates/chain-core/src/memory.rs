//! Large allocations that are refused, rather than abort the process or set it swapping.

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
    let mut vector = bytemuck::try_zeroed_vec(len).map_err(|()| OutOfMemory { bytes })?;
    prefer_huge_pages(&mut vector);
    Ok(vector)
}

/// An empty vector with room for `capacity` items, on the terms of [`zeroed`].
///
/// # Errors
/// If it does not fit: see [`ensure`].
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>, OutOfMemory> {
    let bytes = capacity as f64 * size_of::<T>() as f64;
    ensure(bytes)?;
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).map_err(|_| OutOfMemory { bytes })?;
    prefer_huge_pages(vector.spare_capacity_mut());
    Ok(vector)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(block: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = block.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let len = size_of_val(block).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        let start = block.as_mut_ptr().wrapping_byte_add(skipped).cast();
        // SAFETY: the range is aligned to pages and lies within `block`, which is borrowed
        // exclusively. This advice changes neither contents nor permissions, and may be declined.
        let _ = unsafe { rustix::mm::madvise(start, len, rustix::mm::Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_block: &mut [T]) {}
