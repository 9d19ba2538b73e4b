//! Scattering a few dense bits to the set positions of a mask.

use std::sync::LazyLock;

/// Puts the low `bits` at the set positions of `mask`, lowest first, and counts those positions.
pub(super) trait Deposit: Copy {
    fn deposit(self, bits: u16, mask: u64) -> (u64, u32);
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
    fn deposit(self, bits: u16, mask: u64) -> (u64, u32) {
        fearless_simd::kernel!(
            #[inline(always)]
            fn pdep(_avx2: Avx2, bits: u64, mask: u64) -> u64 {
                std::arch::x86_64::_pdep_u64(bits, mask)
            }
        );
        (pdep(self.0, bits.into(), mask), mask.count_ones())
    }
}

/// By looking up a byte at a time, on any processor.
pub(super) struct Table {
    /// Indexed by mask, then bits.
    deposits: Box<[[u8; 256]; 256]>,
    counts: [u8; 256],
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut deposits = Box::new([[0; 256]; 256]);
    for mask in 1..256_usize {
        let others = mask & (mask - 1);
        for bits in 0..256 {
            deposits[mask][bits] =
                deposits[others][bits >> 1] | ((mask ^ others) * (bits & 1)) as u8;
        }
    }
    Table { deposits, counts: std::array::from_fn(|mask| mask.count_ones() as u8) }
});

impl Deposit for &Table {
    #[inline(always)]
    fn deposit(self, bits: u16, mask: u64) -> (u64, u32) {
        let (mut deposited, mut used) = (0, 0);
        for (index, mask) in mask.to_le_bytes().map(usize::from).into_iter().enumerate() {
            let next = (u64::from(bits) >> used) as u8;
            deposited |= u64::from(self.deposits[mask][usize::from(next)]) << (8 * index);
            used += u32::from(self.counts[mask]);
        }
        (deposited, used)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn bits_land_in_order(bits: u16, masks: [u64; 3]) {
            for mask in [0, u64::MAX, masks[0], masks[0] & masks[1] & masks[2]] {
                let places = (0..64).filter(|place| mask >> place & 1 == 1);
                let spread = places.enumerate().map(|(k, place)| (u64::from(bits) >> k & 1) << place);
                prop_assert_eq!((&*TABLE).deposit(bits, mask), (spread.sum(), mask.count_ones()));
            }
        }
    }
}
