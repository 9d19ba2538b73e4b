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

    #[inline(always)]
    fn halves(&self, state: usize) -> (Row<'_>, Row<'_>) {
        self.rows.stored_row(state).split_at(self.lower_lens[state] as usize)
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

    pub fn apply<T: Signed>(&self, vector: &[T], out: &mut [T]) {
        self.each_state(out, |_, state| {
            T::from_quad(self.diagonal[state]) * vector[state]
                - gather(self.rows.stored_row(state).iter(), T::zeroed(), |other| vector[other])
        });
    }

    /// A forward sweep from zero, and the residual that it leaves.
    pub fn smooth_before<T: Signed>(&self, source: &[T], out: &mut [T], residual: &mut [T]) {
        self.each_block(out, |first, own| {
            for state in first..first + own.len() {
                let inverse = T::inverse(&self.diagonal[state], self.inverses[state]);
                let within = self.halves(state).0.iter().skip_while(|entry| entry.0 < first);
                own[state - first] =
                    gather(within, source[state], |other| own[other - first]) * inverse;
            }
        });
        self.each_state(residual, |first, state| {
            let (lower, upper) = self.halves(state);
            let outside =
                gather(lower.iter().take_while(|entry| entry.0 < first), T::zeroed(), |other| {
                    out[other]
                });
            gather(upper.iter(), outside, |other| out[other])
        });
    }

    /// A backward sweep from `old`.
    pub fn smooth_after<T: Signed>(&self, source: &[T], old: &[T], out: &mut [T]) {
        self.each_block(out, |first, own| {
            for state in (first..first + own.len()).rev() {
                let inverse = T::inverse(&self.diagonal[state], self.inverses[state]);
                let (lower, upper) = self.halves(state);
                let before = gather(lower.iter(), source[state], |other| old[other]);
                let sum = gather(upper.iter().rev(), before, |other| {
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
        self.each_state(out, |_, state| {
            let own = source(state) - self.diagonal[state] * vector[state];
            T::from_quad(gather(self.rows.stored_row(state).iter(), own, |other| vector[other]))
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
