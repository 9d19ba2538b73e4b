use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator of job number `index` under `seed`.
///
/// Streams belong to jobs and not to threads, so one seed gives one result at any thread count.
/// Different pairs give different states. To nest jobs, draw a seed from the outer stream.
pub fn stream(seed: u64, index: u64) -> Xoshiro256PlusPlus {
    let mut of_seed = SplitMix64::seed_from_u64(seed);
    let mut of_both = SplitMix64::seed_from_u64(of_seed.next_u64() ^ index);
    // The generator's first output reads only words 0 and 3, so those must depend on the index.
    let mut words = [(); 4].map(|()| of_both.next_u64());
    words[1] ^= of_seed.next_u64();
    Xoshiro256PlusPlus::from_seed(bytemuck::cast(words.map(u64::to_le_bytes)))
}
