use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u64x8};

/// 512 bits, aligned to a cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C, align(64))]
pub struct Word(pub [u64; Word::LANES]);

impl Word {
    /// The number of bits in a word.
    pub const BITS: usize = 512;
    /// The number of 64-bit lanes in a word.
    pub const LANES: usize = 8;

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, vector: u64x8<S>) {
        vector.store_array(&mut self.0);
    }
}

#[inline]
pub(crate) fn bit(words: &[Word], index: usize) -> bool {
    let lanes: &[u64] = bytemuck::cast_slice(words);
    lanes[index / 64] >> (index % 64) & 1 == 1
}

#[inline]
pub(crate) fn set_bit(words: &mut [Word], index: usize, value: bool) {
    let lane = &mut bytemuck::cast_slice_mut::<Word, u64>(words)[index / 64];
    *lane = *lane & !(1 << (index % 64)) | u64::from(value) << (index % 64);
}

/// The places of the set bits, lowest first.
#[inline]
pub(crate) fn ones(mut lane: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (lane != 0).then_some(lane.trailing_zeros() as usize);
        lane &= lane.wrapping_sub(1);
        place
    })
}
