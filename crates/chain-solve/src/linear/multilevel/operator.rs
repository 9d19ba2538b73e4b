//! One level's matrix, and the passes over it.

use std::borrow::Cow;

use chain_core::{Row, Weights};
use fearless_simd::{Level, dispatch};
use qd::Quad;
use rayon::prelude::*;

use crate::Error;
use crate::linear::Side;
use crate::linear::scalar::{Signed, add_long_product};

/// The matrix D − F of a chain's flows F, or its transpose for a problem on the left.
///
/// Gauss-Seidel runs within blocks of rows, side by side. The blocks depend on the size alone.
pub(super) struct Operator<'a> {
    pub side: Side,
    /// F or its transpose, once each row is multiplied by any scale and the diagonal is skipped.
    /// Rounding a flow changes its weight in the last digit, which does no more harm than reading it did.
    rows: Cow<'a, Weights>,
    scales: &'a [f64],
    /// D, summed to twice the digits of a double: it must cancel against its row.
    pub diagonal: Vec<Quad>,
    /// Twice the entries of each row that come before the diagonal, plus 1 if that is stored.
    splits: Vec<u32>,
    /// 1 / D.
    pub inverses: Vec<f64>,
    pub block: usize,
}

/// The flows of one row, before and after the diagonal.
struct Halves<'a> {
    lower: Row<'a>,
    upper: Row<'a>,
    scale: f64,
}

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

    /// `sum` plus each flow times its `value`, to twice the digits of a double.
    #[inline(always)]
    fn gather_long(&self, mut sum: Quad, value: impl Fn(usize) -> Quad) -> Quad {
        for half in [self.lower, self.upper] {
            for (other, weight) in half.iter() {
                sum = add_long_product(sum, weight * self.scale, value(other));
            }
        }
        sum
    }
}

impl<'a> Operator<'a> {
    /// The operator of a problem on the right.
    pub fn new(rows: Cow<'a, Weights>, scales: &'a [f64], leaks: &[f64]) -> Self {
        let size = rows.size();
        let operator = Self {
            side: Side::Right,
            splits: splits(&rows),
            block: size.div_ceil(16).max(size.div_ceil(1 + rows.stored_count() / 50_000)),
            rows,
            scales,
            diagonal: Vec::new(),
            inverses: Vec::new(),
        };
        let mut diagonal = vec![Quad::ZERO; size];
        operator.each_long_sum(
            &mut diagonal,
            |state| leaks[state].into(),
            |_| Quad::ONE,
            |sum| sum,
        );
        let inverses = operator.rows.par_states().map(|state| 1.0 / diagonal[state].0).collect();
        Self { diagonal, inverses, ..operator }
    }

    /// Turns it to the left. The transpose of its rows may be at hand.
    pub fn turn(&mut self, turned: Option<Weights>) -> Result<(), Error> {
        let mut turned = turned.map_or_else(|| self.rows.transpose(), Ok)?;
        if !self.scales.is_empty() {
            let (starts, sources, mut flows) = turned.into_sprs()?.into_raw_storage();
            let states = flows.par_iter_mut().zip(&sources).with_min_len(1 << 16);
            // A loop is skipped, but must stay in range.
            states.for_each(|(flow, &from)| {
                *flow = (*flow * self.scales[from as usize]).clamp(f64::MIN_POSITIVE, f64::MAX);
            });
            turned = Weights::from_csr(starts, sources, flows)?;
        }
        (self.side, self.scales, self.splits) = (Side::Left, &[], splits(&turned));
        self.rows = Cow::Owned(turned);
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.splits.len()
    }

    #[inline(always)]
    fn halves(&self, state: usize) -> Halves<'_> {
        let split = self.splits[state] as usize;
        let (lower, rest) = self.rows.stored_row(state).split_at(split / 2);
        let scale = self.scales.get(state).copied().unwrap_or(1.0);
        Halves { lower, upper: rest.split_at(split % 2).1, scale }
    }

    /// Calls `fill` with the first state of each block, and that block of `out`.
    #[inline(always)]
    pub fn each_block<T: Send>(&self, out: &mut [T], fill: impl Fn(usize, &mut [T]) + Sync) {
        out.par_chunks_mut(self.block)
            .enumerate()
            .for_each(|(index, out)| fill(index * self.block, out));
    }

    #[inline(always)]
    fn each_state<T: Send>(&self, out: &mut [T], value: impl Fn(usize, usize) -> T + Sync) {
        self.each_block(out, |first, out| {
            (first..).zip(out).for_each(|(state, out)| *out = value(first, state))
        });
    }

    /// Writes each state's `start` plus its flows times their `value`, as `narrow` gives it.
    #[inline(always)]
    fn each_long_sum<T: Send>(
        &self,
        out: &mut [T],
        start: impl Fn(usize) -> Quad + Sync,
        value: impl Fn(usize) -> Quad + Sync,
        narrow: impl Fn(Quad) -> T + Sync,
    ) {
        self.each_block(out, |first, out| {
            // A fused multiplication is one instruction only where the processor is known to have it.
            dispatch!(Level::new(), _ => for (state, out) in (first..).zip(out) {
                *out = narrow(self.halves(state).gather_long(start(state), &value));
            });
        });
    }

    pub fn apply<T: Signed>(&self, vector: &[T], out: &mut [T]) {
        self.each_state(out, |_, state| {
            let row = self.halves(state);
            let lower = row.gather(row.lower.iter(), T::zeroed(), |other| vector[other]);
            T::from_quad(self.diagonal[state]) * vector[state]
                - row.gather(row.upper.iter(), lower, |other| vector[other])
        });
    }

    /// A forward sweep from zero, and the residual that it leaves.
    pub fn smooth_before<T: Signed>(&self, source: &[T], out: &mut [T], residual: &mut [T]) {
        self.each_block(out, |first, own| {
            for state in first..first + own.len() {
                let inverse = T::inverse(&self.diagonal[state], self.inverses[state]);
                let row = self.halves(state);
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

    /// A backward sweep from `old`.
    pub fn smooth_after<T: Signed>(&self, source: &[T], old: &[T], out: &mut [T]) {
        self.each_block(out, |first, own| {
            for state in (first..first + own.len()).rev() {
                let inverse = T::inverse(&self.diagonal[state], self.inverses[state]);
                let row = self.halves(state);
                let before = row.gather(row.lower.iter(), source[state], |other| old[other]);
                let sum = row.gather(row.upper.iter().rev(), before, |other| {
                    own.get(other - first).copied().unwrap_or_else(|| old[other])
                });
                own[state - first] = sum * inverse;
            }
        });
    }

    /// `source` less the product with `vector`, from sums of twice the digits of a double.
    pub fn residual<T: Signed>(
        &self,
        source: impl Fn(usize) -> Quad + Sync,
        vector: &[Quad],
        out: &mut [T],
    ) {
        if vector.iter().all(|value| value.0 == 0.0) {
            return self.each_state(out, |_, state| T::from_quad(source(state)));
        }
        self.each_long_sum(
            out,
            #[inline(always)]
            |state| {
                let (Quad(high, low), value) = (self.diagonal[state], vector[state]);
                add_long_product(add_long_product(source(state), -low, value), -high, value)
            },
            |other| vector[other],
            T::from_quad,
        );
    }

    /// An allowance for the rounding in an entry of [`Self::residual`] near a solution.
    pub fn residual_noise(&self, state: usize, value: Quad) -> f64 {
        (2.0 + (self.rows.stored_row(state).len() as f64).sqrt())
            * 0.5f64.powi(105)
            * (self.diagonal[state].0 * value.0).abs()
    }
}

fn splits(rows: &Weights) -> Vec<u32> {
    let split = |state: usize| {
        let others = rows.row(state).targets;
        let lower = others.partition_point(|&other| (other as usize) < state);
        2 * lower as u32 + u32::from(others.get(lower) == Some(&(state as u32)))
    };
    rows.par_states().map(split).collect()
}
