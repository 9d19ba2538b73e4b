//! Classes of a few states, of which a chain may have millions. They need no plan and no allocation.

use chain_core::Weights;

use super::TINY;
use super::front::invert;
use crate::linear::Side;
use crate::wide::Wide;

/// The expected visits within a tiny class.
pub(crate) struct Tiny {
    size: usize,
    /// Rows of `size` + 1.
    visits: [Wide; TINY * (TINY + 1)],
}

impl Tiny {
    /// There is none if the class is larger. A `closed` one is drained at its first state, so the
    /// visits from there are in proportion to its stationary distribution.
    pub fn new(weights: &Weights, states: &[u32], closed: bool) -> Option<Self> {
        let size = Some(states.len()).filter(|&size| size <= TINY)?;
        let mut visits = [Wide::ZERO; TINY * (TINY + 1)];
        for (row, &from) in visits.chunks_mut(size + 1).zip(states) {
            for (to, weight) in
                weights.row(from as usize).iter().filter(|entry| entry.0 != from as usize)
            {
                row[states.iter().position(|&state| state as usize == to).unwrap_or(size)] +=
                    weight.into();
            }
        }
        if closed {
            visits[size] = Wide::ONE;
        }
        invert(&mut visits[..size * (size + 1)], size);
        Some(Self { size, visits })
    }

    pub fn stationary(&self) -> &[Wide] {
        &self.visits[..self.size]
    }

    /// Replaces the entries of `column` at the class's `states` by the solution.
    pub fn solve(&self, side: Side, states: &[u32], column: &mut [Wide]) {
        let mut solution = [Wide::ZERO; TINY];
        for (own, entry) in solution[..self.size].iter_mut().enumerate() {
            for (other, &state) in states.iter().enumerate() {
                let (from, to) = if side == Side::Right { (own, other) } else { (other, own) };
                *entry += self.visits[from * (self.size + 1) + to] * column[state as usize];
            }
        }
        states.iter().zip(solution).for_each(|(&state, value)| column[state as usize] = value);
    }
}
