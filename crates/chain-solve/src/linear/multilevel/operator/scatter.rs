//! The passes of a problem on the left, along rows that were not transposed.
//!
//! Each block sends its own states' flows to its own states. That suits a chain like a lattice, few of
//! whose flows cross between blocks.

use chain_core::{Row, Weights};
use fearless_simd::{Level, dispatch};
use qd::Quad;
use rayon::prelude::*;

use super::Operator;
use crate::linear::scalar::{Signed, add_long_product};
use crate::linear::shape::sample_states;

/// The flows into each block from the others.
pub(super) struct Crossings {
    blocks: Vec<Vec<Crossing>>,
    /// The most flows into one state.
    pub most_terms: usize,
}

#[derive(Clone, Copy)]
struct Crossing {
    from: u32,
    /// Within its block.
    to: u32,
    flow: f64,
}

impl Crossings {
    /// Whether a sample of the rows has at most a quarter of its entries outside their blocks.
    pub fn are_few(rows: &Weights, block: usize) -> bool {
        let votes = |from: usize| {
            rows.row(from)
                .iter()
                .map(move |(to, _)| if to / block == from / block { 1 } else { -3 })
        };
        sample_states(rows.size(), 512).flat_map(votes).sum::<i64>() >= 0
    }

    pub fn of(operator: &Operator<'_>) -> Self {
        let (size, block) = (operator.size(), operator.block);
        let mut blocks = vec![Vec::new(); size.div_ceil(block)];
        for own in (0..size).step_by(block).map(|first| first..size.min(first + block)) {
            for from in own.clone() {
                let row = operator.halves(from);
                let before = row.lower.iter().take_while(|entry| entry.0 < own.start);
                for (to, weight) in
                    before.chain(row.upper.iter().skip_while(|entry| entry.0 < own.end))
                {
                    let crossing = Crossing {
                        from: from as u32,
                        to: (to % block) as u32,
                        flow: weight * row.scale,
                    };
                    blocks[to / block].push(crossing);
                }
            }
        }
        blocks.iter_mut().for_each(Vec::shrink_to_fit);
        Self { blocks, most_terms: operator.rows.max_degree() }
    }

    /// Adds to the block that starts at `first` what the others send it.
    fn arrive<T: Signed>(
        &self,
        operator: &Operator<'_>,
        first: usize,
        values: &[T],
        own: &mut [T],
    ) {
        for &Crossing { from, to, flow } in &self.blocks[first / operator.block] {
            own[to as usize] += T::from(flow) * values[from as usize];
        }
    }

    pub fn apply<T: Signed>(&self, operator: &Operator<'_>, vector: &[T], out: &mut [T]) {
        operator.each_block(out, |first, own| {
            own.fill(T::zeroed());
            self.arrive(operator, first, vector, own);
            for (state, &value) in (first..).zip(&vector[first..][..own.len()]) {
                let row = operator.halves(state);
                send(row.lower, row.scale, value, first, own);
                send(row.upper, row.scale, value, first, own);
            }
            for ((own, &value), &flow) in
                own.iter_mut().zip(&vector[first..]).zip(&operator.diagonal[first..])
            {
                *own = T::from_quad(flow) * value - *own;
            }
        });
    }

    pub fn smooth_before<T: Signed>(
        &self,
        operator: &Operator<'_>,
        source: &[T],
        out: &mut [T],
        residual: &mut [T],
    ) {
        let blocks =
            out.par_chunks_mut(operator.block).zip(residual.par_chunks_mut(operator.block));
        blocks.enumerate().for_each(|(index, (own, residual))| {
            let first = index * operator.block;
            own.copy_from_slice(&source[first..][..own.len()]);
            residual.fill(T::zeroed());
            for state in first..first + own.len() {
                let (row, value) =
                    (operator.halves(state), balance(operator, state, &mut own[state - first]));
                send(row.upper, row.scale, value, first, own);
                send(row.lower, row.scale, value, first, residual);
            }
        });
        operator
            .each_block(residual, |first, residual| self.arrive(operator, first, out, residual));
    }

    pub fn smooth_after<T: Signed>(
        &self,
        operator: &Operator<'_>,
        source: &[T],
        old: &[T],
        out: &mut [T],
    ) {
        operator.each_block(out, |first, own| {
            let states = first..first + own.len();
            own.copy_from_slice(&source[states.clone()]);
            self.arrive(operator, first, old, own);
            for state in states.clone() {
                let row = operator.halves(state);
                send(row.upper, row.scale, old[state], first, own);
            }
            for state in states.rev() {
                let (row, value) =
                    (operator.halves(state), balance(operator, state, &mut own[state - first]));
                send(row.lower, row.scale, value, first, own);
            }
        });
    }

    /// Writes each state's `start` plus what `vector` sends it, summed in long numbers.
    #[inline(always)]
    pub fn residual<T: Signed>(
        &self,
        operator: &Operator<'_>,
        start: impl Fn(usize) -> Quad + Sync,
        vector: &[Quad],
        out: &mut [T],
    ) {
        operator.each_block(out, |first, out| {
            let mut sums = vec![Quad::ZERO; out.len()];
            dispatch!(Level::new(), _ => {
                for (state, sum) in (first..).zip(&mut sums) {
                    *sum = start(state);
                }
                for &Crossing { from, to, flow } in &self.blocks[first / operator.block] {
                    let sum = &mut sums[to as usize];
                    *sum = add_long_product(*sum, flow, vector[from as usize]);
                }
                for (state, &value) in (first..).zip(&vector[first..][..out.len()]) {
                    let row = operator.halves(state);
                    for (to, weight) in row.lower.iter().chain(row.upper.iter()) {
                        if let Some(sum) = sums.get_mut(to.wrapping_sub(first)) {
                            *sum = add_long_product(*sum, weight * row.scale, value);
                        }
                    }
                }
            });
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = T::from_quad(sum));
        });
    }
}

/// Replaces what has `arrived` at a state by the value that balances it, and returns that.
#[inline(always)]
fn balance<T: Signed>(operator: &Operator<'_>, state: usize, arrived: &mut T) -> T {
    *arrived = *arrived * T::inverse(operator.diagonal[state]);
    *arrived
}

/// Adds the flows of `row` times `value` to those of its targets that are in the block from `first`.
#[inline(always)]
fn send<T: Signed>(row: Row<'_>, scale: f64, value: T, first: usize, own: &mut [T]) {
    for (to, weight) in row.iter() {
        if let Some(sum) = own.get_mut(to.wrapping_sub(first)) {
            *sum += T::from(weight * scale) * value;
        }
    }
}
