//! The update of one line of a lattice that is packed by site.

use fearless_simd::{prelude::*, u8x64, u64x8};

use crate::packed::{Coins, InstructionSet, Word};

/// Updates lanes, and counts their occupied sites while they are in a register.
pub(super) struct Occupied<S: Simd> {
    bytes: u8x64<S>,
    /// How many more words `bytes` can count without overflow.
    room: usize,
    wide: u64,
}

impl<S: Simd> Occupied<S> {
    const ROOM: usize = 31;

    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self { bytes: u8x64::splat(simd, 0), room: Self::ROOM, wide: 0 }
    }

    #[inline(always)]
    pub(super) fn update(
        &mut self,
        own: &mut [u64],
        around: [&[u64]; 4],
        mask: u64,
        instructions: InstructionSet,
        coins: &mut Coins,
    ) {
        let simd = self.bytes.token();
        let [a, b, c, d] = around;
        let mut done = 0;
        while own.len() - done >= Word::LANES {
            let (own, around) =
                (&mut own[done..], [&a[done..], &b[done..], &c[done..], &d[done..]]);
            let wanted = own.len().min(Self::ROOM * Word::LANES);
            if let Some(generator) = coins.fair_source() {
                let mut lanes = generator.load(simd);
                done += self.update_words(
                    &mut own[..wanted],
                    around,
                    mask,
                    #[inline(always)]
                    |_| lanes.next(),
                );
                generator.store(lanes);
                continue;
            }
            let heads = coins.take::<u64>(instructions, wanted);
            let (own, words) = (&mut own[..heads.len()], heads.as_chunks().0);
            let whole = self.update_words(
                own,
                around,
                mask,
                #[inline(always)]
                |index| u64x8::load_array_ref(simd, &words[index]),
            );
            for (index, heads) in (whole..).zip(&heads[whole..]) {
                self.update_lane(own, around, index, heads & mask);
            }
            done += heads.len();
        }
        while done < own.len() {
            for heads in coins.take::<u64>(instructions, own.len() - done) {
                self.update_lane(own, around, done, heads & mask);
                done += 1;
            }
        }
    }

    #[inline(always)]
    fn update_lane(
        &mut self,
        own: &mut [u64],
        [a, b, c, d]: [&[u64]; 4],
        index: usize,
        heads: u64,
    ) {
        own[index] = heads & !(a[index] | b[index] | c[index] | d[index]);
        self.wide = self.wide.wrapping_add(own[index].count_ones().into());
    }

    /// Updates the whole words at the start of `own`, and returns how many lanes those are.
    #[inline(always)]
    fn update_words(
        &mut self,
        own: &mut [u64],
        around: [&[u64]; 4],
        mask: u64,
        mut heads: impl FnMut(usize) -> u64x8<S>,
    ) -> usize {
        let simd = self.bytes.token();
        let words = own.as_chunks_mut::<{ Word::LANES }>().0;
        let count = words.len();
        if count > self.room {
            *self = Self { wide: self.total(), ..Self::new(simd) };
        }
        self.room -= count;
        let whole = |side: usize| -> &[[u64; Word::LANES]] { &around[side].as_chunks().0[..count] };
        let (a, b, c, d) = (whole(0), whole(1), whole(2), whole(3));
        for index in 0..count {
            let blocked = u64x8::load_array_ref(simd, &a[index])
                | u64x8::load_array_ref(simd, &b[index])
                | u64x8::load_array_ref(simd, &c[index])
                | u64x8::load_array_ref(simd, &d[index]);
            let new = heads(index) & mask & !blocked;
            new.store_array(&mut words[index]);
            self.bytes += new.bitcast::<u8x64<S>>().count_ones();
        }
        count * Word::LANES
    }

    #[inline(always)]
    pub(super) fn evict(&mut self, lane: &mut u64, blocked: u64) {
        self.wide = self.wide.wrapping_sub((*lane & blocked).count_ones().into());
        *lane &= !blocked;
    }

    #[inline(always)]
    pub(super) fn total(&self) -> u64 {
        self.wide.wrapping_add(
            self.bytes.pairwise_widening_add().pairwise_widening_add().reduce_sum().into(),
        )
    }
}
