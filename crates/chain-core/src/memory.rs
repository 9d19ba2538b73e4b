//! Large allocations that are refused, rather than abort the process or set it swapping.

use std::cell::Cell;
use std::sync::OnceLock;

use bytemuck::Zeroable;

pub use crate::unchecked::HugePages;
use crate::unchecked::prefer_huge_pages;

/// Below this many bytes, asking the system costs more than it saves.
const WORTH_ASKING: f64 = 256e6;

/// A request for more memory than the process can have.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("this needs about {:.1} GB of memory, which is more than is available", (self.bytes / 1e8).ceil() / 10.0)]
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
    let reserved = fallibly(|| probe.try_reserve_exact(bytes).is_ok());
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
    let mut vector =
        fallibly(|| bytemuck::try_zeroed_vec::<T>(len)).map_err(|()| OutOfMemory { bytes })?;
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
    fallibly(|| vector.try_reserve_exact(capacity)).map_err(|_| OutOfMemory { bytes })?;
    prefer_huge_pages(vector.as_mut_ptr().cast(), bytes as usize);
    Ok(vector)
}

/// The parts of `items` between consecutive `borders`, which count from the first of them.
pub fn split_at_each<'a, T>(mut items: &'a mut [T], borders: &[usize]) -> Vec<&'a mut [T]> {
    borders.windows(2).filter_map(|ends| items.split_off_mut(..ends[1] - ends[0])).collect()
}

static LAST_RESORT: OnceLock<extern "C" fn(usize) -> !> = OnceLock::new();

thread_local! {
    /// Whether this thread is ready for an allocation to fail.
    static IS_READY: Cell<bool> = const { Cell::new(false) };
}

/// Has [`HugePages`] call `exit` with the size of any block that the system refuses, other than to
/// this module's functions. Rust would abort there. Only the first call counts.
///
/// The function is `extern "C"` so that it cannot unwind out of the allocator.
pub fn when_exhausted(exit: extern "C" fn(usize) -> !) {
    LAST_RESORT.get_or_init(|| exit);
}

fn fallibly<T>(allocate: impl FnOnce() -> T) -> T {
    let before = IS_READY.replace(true);
    let result = allocate();
    IS_READY.set(before);
    result
}

/// Hears from the allocator that `bytes` were refused.
#[cold]
pub(crate) fn refused(bytes: usize) {
    if let Some(exit) = LAST_RESORT.get().filter(|_| !IS_READY.get()) {
        fallibly(|| exit(bytes))
    }
}
