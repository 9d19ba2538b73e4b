//! One level's matrix, and the passes over it.

use chain_core::{Row, Weights};
use qd::Quad;
use rayon::prelude::*;

use crate::Error;
use crate::linear::Side;
use crate::linear::scalar::Signed;

/// The matrix D − F of a chain's flows F, or its transpose for a problem on the left.
///
/// Gauss-Seidel runs within blocks of rows, side by side. The blocks depend on the size alone.
pub(super) struct Operator {
    pub side: Side,
    /// F or its transpose, without a diagonal.
    pub rows: Weights,
    pub leaks: Vec<f64>,
    /// D, summed to twice the digits of a double: it must cancel against its row.
    pub diagonal: Vec<Quad>,
    /// How many entries of each row come before the diagonal.
    lower_lens: Vec<u32>,
    /// 1 / D.
    pub inverses: Vec<f64>,
    pub block: usize,
}

#[inline(always)]
fn gather<T: Signed>(
    entries: impl Iterator<Item = (usize, f64)>,
    start: T,
    value: impl Fn(usize) -> T,
) -> T {
    entries.fold(start, |sum, (other, flow)| sum + T::from(flow) * value(other))
}

impl Operator {
    /// The operator of a problem on the right.
    pub fn new(flows: Weights, leaks: Vec<f64>) -> Self {
        let sum = |state: usize| {
            flows
                .row(state)
                .values
                .iter()
                .fold(Quad::from(leaks[state]), |sum, &flow| sum + Quad::from(flow))
        };
        let diagonal: Vec<Quad> = flows.par_states().map(sum).collect();
        let inverses = diagonal.iter().map(|flow| 1.0 / flow.0).collect();
        let block =
            flows.size().div_ceil(16).max(flows.size().div_ceil(1 + flows.stored_count() / 50_000));
        Self {
            side: Side::Right,
            lower_lens: lower_lens(&flows),
            rows: flows,
            leaks,
            diagonal,
            inverses,
            block,
        }
    }

    /// Changes sides, given the transpose of the rows.
    pub fn turn_to(&mut self, turned: Weights) {
        self.side = if self.side == Side::Right { Side::Left } else { Side::Right };
        self.lower_lens = lower_lens(&turned);
        self.rows = turned;
    }

    pub fn face(&mut self, side: Side) -> Result<(), Error> {
        if side != self.side {
            self.turn_to(self.rows.transpose()?);
        }
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.leaks.len()
    }

    /// The rows of the block that starts at `first`, each split at the diagonal.
    #[inline(always)]
    fn halves(
        &self,
        first: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, Row<'_>, Row<'_>)> + ExactSizeIterator {
        let states = first..self.size().min(first + self.block);
        let rows = self.rows.stored_rows(states.clone()).zip(&self.lower_lens[states.clone()]);
        states.zip(rows).map(|(state, (row, &len))| {
            let (lower, upper) = row.split_at(len as usize);
            (state, lower, upper)
        })
    }

    /// Calls `fill` with the first state of each block, and that block of `out`.
    #[inline(always)]
    pub fn each_block<T: Send>(&self, out: &mut [T], fill: impl Fn(usize, &mut [T]) + Sync) {
        out.par_chunks_mut(self.block)
            .enumerate()
            .for_each(|(index, out)| fill(index * self.block, out));
    }

    /// Sets each entry of `out` from its state and its row.
    #[inline(always)]
    fn each_row<T: Send>(&self, out: &mut [T], value: impl Fn(usize, Row<'_>) -> T + Sync + Copy) {
        self.each_block(out, |first, out| {
            // A copy's captures stay in registers.
            let (value, rows) = (value, self.rows.stored_rows(first..first + out.len()));
            (first..).zip(out).zip(rows).for_each(|((state, out), row)| *out = value(state, row));
        });
    }

    pub fn apply<T: Signed>(&self, vector: &[T], out: &mut [T]) {
        let diagonal = &self.diagonal[..];
        self.each_row(out, move |state, row| {
            T::from_quad(diagonal[state]) * vector[state]
                - gather(row.iter(), T::zeroed(), |other| vector[other])
        });
    }

    /// A forward sweep from zero, and the residual that it leaves.
    pub fn smooth_before<T: Signed>(&self, source: &[T], out: &mut [T], residual: &mut [T]) {
        self.each_block(out, |first, own| {
            let (diagonal, inverses, source) = (&self.diagonal[..], &self.inverses[..], source);
            for (state, lower, _) in self.halves(first) {
                let sum = gather(lower.iter(), source[state], |other| {
                    own.get(other.wrapping_sub(first)).copied().unwrap_or(T::zeroed())
                });
                own[state - first] = sum * T::inverse(&diagonal[state], inverses[state]);
            }
        });
        self.each_block(residual, |first, own| {
            let out = &*out;
            for ((_, lower, upper), residual) in self.halves(first).zip(own) {
                let outside = gather(
                    lower.iter().take_while(|entry| entry.0 < first),
                    T::zeroed(),
                    |other| out[other],
                );
                *residual = gather(upper.iter(), outside, |other| out[other]);
            }
        });
    }

    /// A backward sweep from `old`.
    pub fn smooth_after<T: Signed>(&self, source: &[T], old: &[T], out: &mut [T]) {
        self.each_block(out, |first, own| {
            let (diagonal, inverses, source, old) =
                (&self.diagonal[..], &self.inverses[..], source, old);
            for (state, lower, upper) in self.halves(first).rev() {
                let before = gather(lower.iter(), source[state], |other| old[other]);
                let sum = gather(upper.iter().rev(), before, |other| {
                    own.get(other - first).copied().unwrap_or_else(|| old[other])
                });
                own[state - first] = sum * T::inverse(&diagonal[state], inverses[state]);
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
        self.each_row(out, |state, row| {
            let own = source(state) - self.diagonal[state] * vector[state];
            T::from_quad(gather(row.iter(), own, |other| vector[other]))
        });
    }

    /// An allowance for the rounding in an entry of [`Self::residual`] near a solution.
    pub fn residual_noise(&self, state: usize, value: Quad) -> f64 {
        (2.0 + (self.rows.stored_row(state).len() as f64).sqrt())
            * 0.5f64.powi(105)
            * (self.diagonal[state].0 * value.0).abs()
    }
}

fn lower_lens(rows: &Weights) -> Vec<u32> {
    rows.par_states()
        .map(|state| {
            rows.row(state).targets.partition_point(|&other| (other as usize) < state) as u32
        })
        .collect()
}
