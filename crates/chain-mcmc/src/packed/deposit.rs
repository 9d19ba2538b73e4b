//! Scattering a few dense bits to the set positions of a mask.

use bytemuck::{bytes_of, bytes_of_mut};
use fearless_simd::{prelude::*, u8x16, u16x8};

use super::Word;

/// Sixteen bits for each lane of a word.
pub(super) type Shares = [u16; Word::LANES];

pub(super) trait Deposit: Copy {
    /// Adds each lane's share to `word`, at the set positions of `mask`, lowest first.
    ///
    /// Calls `short` if a lane has more positions than bits. All positions may then hold anything.
    fn deposit(self, shares: &Shares, mask: &Word, word: &mut Word, short: impl FnMut());
}

/// By the instruction that does just this.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(super) struct Pdep(fearless_simd::Avx2);

#[cfg(target_arch = "x86_64")]
impl Pdep {
    #[inline(always)]
    pub(super) fn detect(level: fearless_simd::Level) -> Option<Self> {
        // AMD processors before Zen 3 have the instruction, but take hundreds of cycles over it.
        let slow = is_x86_feature_detected!("sse4a") && !is_x86_feature_detected!("vaes");
        level.as_avx2().filter(|_| !slow).map(Self)
    }
}

#[cfg(target_arch = "x86_64")]
impl Deposit for Pdep {
    #[inline(always)]
    fn deposit(self, shares: &Shares, mask: &Word, word: &mut Word, mut short: impl FnMut()) {
        fearless_simd::kernel!(
            #[inline(always)]
            fn pdep(_avx2: Avx2, bits: u64, mask: u64) -> u64 {
                std::arch::x86_64::_pdep_u64(bits, mask)
            }
        );
        for ((lane, &share), &mask) in word.0.iter_mut().zip(shares).zip(&mask.0) {
            *lane |= pdep(self.0, share.into(), mask);
            if mask.count_ones() > u16::BITS {
                short();
            }
        }
    }
}

/// A position of each lane at a time, for SSE2, which cannot look up the bytes of a vector.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
#[derive(Clone, Copy)]
pub(super) struct Lanewise<S>(pub S);

impl<S: Simd> Deposit for Lanewise<S> {
    #[inline(always)]
    fn deposit(self, shares: &Shares, mask: &Word, word: &mut Word, mut short: impl FnMut()) {
        let mut bits = Word(shares.map(u64::from)).load(self.0);
        let (mut mask, mut filled) = (mask.load(self.0), word.load(self.0));
        for _ in 0..u16::BITS {
            // Taking 1 away clears the lowest position.
            filled |= mask & !(mask - (bits & 1));
            (mask, bits) = (mask & (mask - 1), bits >> 1);
        }
        word.store(filled);
        if mask.simd_ne(0).any_true() {
            short();
        }
    }
}

/// All bytes of a vector at once, each from its own part of the share.
#[derive(Clone, Copy)]
pub(super) struct Bytewise<S>(pub S);

impl<S: Simd> Deposit for Bytewise<S> {
    #[inline(always)]
    fn deposit(self, shares: &Shares, mask: &Word, word: &mut Word, mut short: impl FnMut()) {
        /// Gives each pair of bytes in a word the share of its lane.
        const SPREAD: [u8; 64] = {
            let (mut spread, mut byte) = ([0; 64], 0);
            while byte < 64 {
                spread[byte as usize] = byte / 8 * 2 + byte % 2;
                byte += 1;
            }
            spread
        };
        let (simd, width) = (self.0, S::u8s::LEN);
        // Reversed, a share is moved on by multiplying, and its next bit is the sign.
        let shares = u16x8::load_array_ref(simd, shares).reverse_bits();
        let shares = S::u8s::block_splat(shares.bitcast());
        let mut most = S::u8s::splat(simd, 0);
        for start in (0..size_of::<Word>()).step_by(width) {
            let mask = S::u8s::from_slice(simd, &bytes_of(mask)[start..][..width]);
            let counts = mask.count_ones();
            let mut ends = counts;
            for shift in [8, 16, 32] {
                ends = ends + (ends.bitcast::<S::u64s>() << shift).bitcast::<S::u8s>();
            }
            most = most.max(ends);
            let spread = S::u8s::from_slice(simd, &SPREAD[start..][..width]);
            let shares = shares.swizzle_dyn_within_blocks(spread).bitcast();
            let bits = bits_after::<S>(shares, ends - counts);
            let bytes = &mut bytes_of_mut(word)[start..][..width];
            (S::u8s::from_slice(simd, bytes) | fill::<S>(mask, bits)).store_slice(bytes);
        }
        if most.saturating_sub(u16::BITS as u8).simd_ne(0).any_true() {
            short();
        }
    }
}

/// For each byte, the top eight bits of its share once so many have been `used`.
#[inline(always)]
fn bits_after<S: Simd>(shares: S::u16s, used: S::u8s) -> S::u8s {
    const POWERS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
    let powers = S::u8s::block_splat(u8x16::load_array_ref(used.token(), &POWERS));
    // The two bytes of 2^used.
    let low = powers.swizzle_dyn_within_blocks(used).bitcast::<S::u16s>();
    let high = powers.swizzle_dyn_within_blocks(used ^ 8).bitcast::<S::u16s>();
    let (even, odd) = (low & 0xff | high << 8, low >> 8 | high & 0xff00);
    ((shares * even) >> 8 | (shares * odd) & 0xff00).bitcast()
}

/// Deals the `bits` of each byte, highest first, to the positions of its `mask`, lowest first.
#[inline(always)]
fn fill<S: Simd>(mut mask: S::u8s, mut bits: S::u8s) -> S::u8s {
    let mut filled = S::u8s::splat(mask.token(), 0);
    loop {
        // One byte in 800 has more positions than this.
        for _ in 0..4 {
            let minus_bit = bits.bitcast::<S::i8s>().simd_lt(0).to_vector().bitcast::<S::u8s>();
            filled |= mask & !(mask + minus_bit);
            (mask, bits) = (mask & (mask - 1), bits + bits);
        }
        if !mask.simd_ne(0).any_true() {
            return filled;
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use proptest::prelude::*;

    use super::*;
    use crate::packed::{InstructionSet, ones};

    fn dealt(depositor: impl Deposit, shares: &Shares, mask: [u64; Word::LANES]) -> Option<Word> {
        let (mut word, mut is_short) = (Word::default(), false);
        depositor.deposit(shares, &Word(mask), &mut word, || is_short = true);
        (!is_short).then_some(word)
    }

    proptest! {
        #[test]
        fn bits_land_in_order(shares: Shares, random: [[u64; 3]; Word::LANES], shift in 0..64) {
            let sparse = random.map(|[a, b, c]| a & b & c);
            let clumped = random.map(|[a, ..]| a >> 48 << shift);
            for mask in [[0; Word::LANES], sparse, clumped, random.map(|[a, b, _]| a & b)] {
                let expected = std::array::from_fn(|lane| {
                    let places = ones(mask[lane]).enumerate();
                    places.map(|(k, place)| (u64::from(shares[lane]) >> k & 1) << place).sum()
                });
                let is_short = mask.iter().any(|lane| lane.count_ones() > u16::BITS);
                let expected = (!is_short).then_some(Word(expected));
                for instructions in InstructionSet::available() {
                    let found = dispatch!(instructions.level, simd => {
                        [dealt(Lanewise(simd), &shares, mask), dealt(Bytewise(simd), &shares, mask)]
                    });
                    prop_assert_eq!(found, [expected; 2], "{}", instructions);
                }
            }
        }
    }
}
