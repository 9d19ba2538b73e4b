//! One level's matrix.

mod gather;
mod scatter;

use std::borrow::Cow;

use chain_core::{Row, Weights};
use qd::Quad;
use rayon::prelude::*;

use self::scatter::Crossings;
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
    /// With these, a problem on the left scatters along the rows of F, and needs no transpose.
    crossings: Option<Crossings>,
    /// D, summed to twice the digits of a double: it must cancel against its row.
    pub diagonal: Vec<Quad>,
    /// Twice the entries of each row that come before the diagonal, plus 1 if that is stored.
    splits: Vec<u32>,
    pub block: usize,
}

/// The flows of one row, before and after the diagonal.
struct Halves<'a> {
    lower: Row<'a>,
    upper: Row<'a>,
    scale: f64,
}

impl<'a> Operator<'a> {
    /// The operator of a problem on the right.
    pub fn new(rows: Cow<'a, Weights>, scales: &'a [f64], leaks: &[f64]) -> Self {
        let operator = Self {
            side: Side::Right,
            splits: splits(&rows),
            block: block_len(&rows),
            rows,
            scales,
            crossings: None,
            diagonal: Vec::new(),
        };
        let mut diagonal = vec![Quad::ZERO; leaks.len()];
        operator.each_long_sum(
            &mut diagonal,
            |state| leaks[state].into(),
            |_| Quad::ONE,
            |sum| sum,
        );
        Self { diagonal, ..operator }
    }

    /// Whether [`Self::turn`] would use a transpose of these borrowed rows.
    pub fn needs_transpose(rows: &Weights) -> bool {
        !Crossings::are_few(rows, block_len(rows))
    }

    /// Turns it to the left. The transpose of its rows may be at hand.
    pub fn turn(&mut self, turned: Option<Weights>) -> Result<(), Error> {
        self.side = Side::Left;
        if matches!(self.rows, Cow::Borrowed(rows) if !Self::needs_transpose(rows)) {
            self.crossings = Some(Crossings::of(self));
            return Ok(());
        }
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
        (self.scales, self.splits) = (&[], splits(&turned));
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

    pub fn apply<T: Signed>(&self, vector: &[T], out: &mut [T]) {
        match &self.crossings {
            Some(crossings) => crossings.apply(self, vector, out),
            None => self.apply_by_rows(vector, out),
        }
    }

    /// A forward sweep from zero, and the residual that it leaves.
    pub fn smooth_before<T: Signed>(&self, source: &[T], out: &mut [T], residual: &mut [T]) {
        match &self.crossings {
            Some(crossings) => crossings.smooth_before(self, source, out, residual),
            None => self.smooth_before_by_rows(source, out, residual),
        }
    }

    /// A backward sweep from `old`.
    pub fn smooth_after<T: Signed>(&self, source: &[T], old: &[T], out: &mut [T]) {
        match &self.crossings {
            Some(crossings) => crossings.smooth_after(self, source, old, out),
            None => self.smooth_after_by_rows(source, old, out),
        }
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
        let start = inlined(
            #[inline(always)]
            |state| {
                let (Quad(high, low), value) = (self.diagonal[state], vector[state]);
                add_long_product(add_long_product(source(state), -low, value), -high, value)
            },
        );
        match &self.crossings {
            Some(crossings) => crossings.residual(self, start, vector, out),
            None => self.each_long_sum(out, start, |other| vector[other], T::from_quad),
        }
    }

    /// An allowance for the rounding in an entry of [`Self::residual`] near a solution.
    #[inline]
    pub fn residual_noise(&self, state: usize, value: Quad) -> f64 {
        let terms = self
            .crossings
            .as_ref()
            .map_or_else(|| self.rows.stored_row(state).len(), |crossings| crossings.most_terms);
        (2.0 + (terms as f64).sqrt()) * 0.5f64.powi(105) * (self.diagonal[state].0 * value.0).abs()
    }
}

/// Only a closure that is an argument can have an attribute.
fn inlined<F: Fn(usize) -> Quad>(closure: F) -> F {
    closure
}

fn block_len(rows: &Weights) -> usize {
    rows.size().div_ceil(16).max(rows.size().div_ceil(1 + rows.stored_count() / 50_000))
}

fn splits(rows: &Weights) -> Vec<u32> {
    let split = |state: usize| {
        let others = rows.row(state).targets;
        let lower = others.partition_point(|&other| (other as usize) < state);
        2 * lower as u32 + u32::from(others.get(lower) == Some(&(state as u32)))
    };
    rows.par_states().map(split).collect()
}
