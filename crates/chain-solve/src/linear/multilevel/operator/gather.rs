//! The passes that give each state a sum along its own row.

use std::hint::black_box;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use qd::Quad;

use super::{Halves, Operator};
use crate::linear::scalar::{Signed, add_long_products};

impl Halves<'_> {
    #[inline(always)]
    fn gather<T: Signed>(
        &self,
        entries: impl Iterator<Item = (usize, f64)>,
        start: T,
        value: impl Fn(usize) -> T,
    ) -> T {
        entries
            .fold(start, |sum, (other, weight)| sum + T::from(weight * self.scale) * value(other))
    }
}

impl Operator<'_> {
    /// Writes each state's `start` plus its flows times their `value`, to twice the digits of a
    /// double and then as `narrow` gives it.
    #[inline(always)]
    pub(super) fn each_long_sum<T: Send>(
        &self,
        out: &mut [T],
        start: impl Fn(usize) -> Quad + Sync,
        value: impl Fn(usize) -> Quad + Sync,
        narrow: impl Fn(Quad) -> T + Sync,
    ) {
        const GROUP: usize = 64;
        self.each_block(out, |first, out| {
            let groups = (first..).step_by(GROUP).zip(out.chunks_mut(GROUP));
            // A fused multiplication is one instruction only where the processor is known to have it.
            dispatch!(Level::new(), _ => for (first, out) in groups {
                self.fetch(first..first + out.len(), &value);
                for (state, out) in (first..).zip(out) {
                    let (row, mut sum) = (self.halves(state), start(state));
                    for half in [row.lower, row.upper] {
                        sum = add_long_products(sum, half, row.scale, &value);
                    }
                    *out = narrow(sum);
                }
            });
        });
    }

    /// Brings the values for these rows into the cache if they lie far away. So short a loop has
    /// many more reads under way than the long sums would.
    #[inline(always)]
    fn fetch(&self, rows: Range<usize>, value: impl Fn(usize) -> Quad) {
        let is_far = |&to: &u32| (to as usize).abs_diff(rows.start) > 1 << 16;
        if self.rows.stored_row(rows.start).targets.iter().any(is_far) {
            let targets = self.rows.stored_rows(rows).flat_map(|row| row.targets);
            black_box(targets.fold(0, |all, &to| all ^ value(to as usize).0.to_bits()));
        }
    }

    pub(super) fn apply_by_rows<T: Signed>(&self, vector: &[T], out: &mut [T]) {
        self.each_state(out, |_, state| {
            let row = self.halves(state);
            let lower = row.gather(row.lower.iter(), T::zeroed(), |other| vector[other]);
            T::from_quad(self.diagonal[state]) * vector[state]
                - row.gather(row.upper.iter(), lower, |other| vector[other])
        });
    }

    pub(super) fn smooth_before_by_rows<T: Signed>(
        &self,
        source: &[T],
        out: &mut [T],
        residual: &mut [T],
    ) {
        self.each_block(out, |first, own| {
            for state in first..first + own.len() {
                let (row, inverse) = (self.halves(state), T::inverse(self.diagonal[state]));
                let within = row.lower.iter().skip_while(|entry| entry.0 < first);
                own[state - first] =
                    row.gather(within, source[state], |other| own[other - first]) * inverse;
            }
        });
        self.each_state(residual, |first, state| {
            let row = self.halves(state);
            let outside = row.lower.iter().take_while(|entry| entry.0 < first);
            let outside = row.gather(outside, T::zeroed(), |other| out[other]);
            row.gather(row.upper.iter(), outside, |other| out[other])
        });
    }

    pub(super) fn smooth_after_by_rows<T: Signed>(&self, source: &[T], old: &[T], out: &mut [T]) {
        self.each_block(out, |first, own| {
            for state in (first..first + own.len()).rev() {
                let (row, inverse) = (self.halves(state), T::inverse(self.diagonal[state]));
                let before = row.gather(row.lower.iter(), source[state], |other| old[other]);
                let sum = row.gather(row.upper.iter().rev(), before, |other| {
                    own.get(other - first).copied().unwrap_or_else(|| old[other])
                });
                own[state - first] = sum * inverse;
            }
        });
    }
}
