//! 512 counters side by side, one for each bit of a word. Plane `k` holds bit `k` of every count.

use fearless_simd::{prelude::*, u8x64, u64x8};

use super::Word;

/// Words are added this many at a time, which costs about one full adder each.
pub(crate) const BATCH: usize = 16;
const BATCH_PLANES: usize = 4;

/// The number of planes that can count up to `most`.
pub(crate) fn planes_for(most: u64) -> usize {
    ((u64::BITS - most.leading_zeros()) as usize).max(BATCH_PLANES)
}

/// Adds the bits of `word(0)` to `word(BATCH - 1)`, by Harley and Seal's tree of adders.
#[inline(always)]
pub(crate) fn add_batch<S: Simd>(simd: S, planes: &mut [Word], word: impl Fn(usize) -> u64x8<S>) {
    let (low, high) = planes.split_at_mut(BATCH_PLANES);
    let [mut ones, mut twos] = [low[0].load(simd), low[1].load(simd)];
    let mut fours = [ones; 4];
    for (index, four) in fours.iter_mut().enumerate() {
        let first = add(&mut ones, word(4 * index), word(4 * index + 1));
        let second = add(&mut ones, word(4 * index + 2), word(4 * index + 3));
        *four = add(&mut twos, first, second);
    }
    low[0].store(ones);
    low[1].store(twos);
    let [mut sum, mut eights] = [low[2].load(simd), low[3].load(simd)];
    let (first, second) = (add(&mut sum, fours[0], fours[1]), add(&mut sum, fours[2], fours[3]));
    let mut carry = add(&mut eights, first, second);
    low[2].store(sum);
    low[3].store(eights);
    for plane in high {
        let old = plane.load(simd);
        plane.store(old ^ carry);
        carry &= old;
    }
}

/// A full adder: leaves the sum in `sum` and returns the carry.
#[inline(always)]
fn add<S: Simd>(sum: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let either = a ^ b;
    let carry = (a & b) | (either & *sum);
    *sum ^= either;
    carry
}

/// Reads the counters. The count for bit `8 * byte + bit` of a word is left in `counts[bit][byte]`.
#[inline(always)]
pub(crate) fn read_counts<S: Simd>(simd: S, planes: &[Word], counts: &mut [[u32; 64]; 8]) {
    debug_assert!(planes.len() <= 32);
    for (digit, planes) in planes.chunks(8).enumerate() {
        let mut rows = [u64x8::splat(simd, 0); 8];
        for (row, plane) in rows.iter_mut().zip(planes) {
            *row = plane.load(simd);
        }
        transpose_bytes(&mut rows);
        for (counts, row) in counts.iter_mut().zip(rows) {
            let bytes = row.bitcast::<u8x64<S>>().to_array();
            for (count, byte) in counts.iter_mut().zip(bytes) {
                *count = if digit == 0 { 0 } else { *count } | u32::from(byte) << (8 * digit);
            }
        }
    }
}

/// Transposes the 8 × 8 matrix of bits that the rows make at each byte position.
#[inline(always)]
fn transpose_bytes<S: Simd>(rows: &mut [u64x8<S>; 8]) {
    const STAGES: [(usize, u64); 3] =
        [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)];
    for (distance, mask) in STAGES {
        for upper in 0..8 {
            if upper & distance == 0 {
                let swapped = ((rows[upper] >> distance as u32) ^ rows[upper + distance]) & mask;
                rows[upper] ^= swapped << distance as u32;
                rows[upper + distance] ^= swapped;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::packed::{Generator, InstructionSet, bit};

    #[test]
    fn counts_match_a_loop_over_bits() {
        for instructions in InstructionSet::available() {
            let mut words = vec![Word::default(); 70 * BATCH];
            Generator::from_rng(&mut chain_core::stream(2, 0)).fill(instructions, &mut words);
            words.iter_mut().for_each(|word| word.0[3] = u64::MAX);
            let mut planes = vec![Word::default(); planes_for(words.len() as u64)];
            let mut counts = [[9; 64]; 8];
            dispatch!(instructions.level, simd => {
                for batch in words.chunks(BATCH) {
                    add_batch(simd, &mut planes, |index| batch[index].load(simd));
                }
                read_counts(simd, &planes, &mut counts);
            });
            for place in 0..Word::BITS {
                let expected = words.chunks(1).filter(|word| bit(word, place)).count();
                assert_eq!(counts[place % 8][place / 8] as usize, expected, "{instructions}");
            }
        }
    }
}
