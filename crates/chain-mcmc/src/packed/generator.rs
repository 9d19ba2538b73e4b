use fearless_simd::{dispatch, prelude::*, u64x8};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{InstructionSet, Word};

/// Eight xoshiro256++ generators side by side: the source of every coin of the packed kernels.
///
/// Its bit rate is the limit on their speed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Generator {
    state: [Word; 4],
}

impl Generator {
    /// Seeds the eight lanes from another generator.
    pub fn from_rng(rng: &mut impl Rng) -> Self {
        let mut state = [Word::default(); 4];
        for lane in 0..Word::LANES {
            let seed = Xoshiro256PlusPlus::seed_from_u64(rng.next_u64()).state();
            for (word, bytes) in state.iter_mut().zip(seed.as_chunks().0) {
                word.0[lane] = u64::from_le_bytes(*bytes);
            }
        }
        Self { state }
    }

    /// Overwrites `words` with random bits.
    pub fn fill(&mut self, instructions: InstructionSet, words: &mut [Word]) {
        dispatch!(instructions.level, simd => {
            let mut lanes = self.load(simd);
            for word in words {
                word.store(lanes.next());
            }
            self.store(lanes);
        });
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        let [a, b, c, d] = &self.state;
        Lanes([a.load(simd), b.load(simd), c.load(simd), d.load(simd)])
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, lanes: Lanes<S>) {
        for (word, vector) in self.state.iter_mut().zip(lanes.0) {
            word.store(vector);
        }
    }
}

/// A [`Generator`] while it is held in registers.
pub(crate) struct Lanes<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub(crate) fn next(&mut self) -> u64x8<S> {
        let [a, b, c, d] = self.0;
        let output = rotate_left(a + d, 23) + a;
        let (c, d) = (c ^ a, d ^ b);
        self.0 = [a ^ d, b ^ c, c ^ (b << 17), rotate_left(d, 45)];
        output
    }
}

#[inline(always)]
fn rotate_left<S: Simd>(vector: u64x8<S>, bits: u32) -> u64x8<S> {
    (vector << bits) | (vector >> (64 - bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lane_matches_the_scalar_generator() {
        for instructions in InstructionSet::available() {
            let start = Generator::from_rng(&mut chain_core::stream(1, 0));
            let mut words = [Word::default(); 100];
            let mut generator = start.clone();
            words.chunks_mut(33).for_each(|chunk| generator.fill(instructions, chunk));
            for lane in 0..Word::LANES {
                let seed = start.state.map(|word| word.0[lane].to_le_bytes());
                let mut scalar = Xoshiro256PlusPlus::from_seed(bytemuck::cast(seed));
                for word in &words {
                    assert_eq!(word.0[lane], scalar.next_u64(), "{instructions}, lane {lane}");
                }
            }
        }
    }
}
