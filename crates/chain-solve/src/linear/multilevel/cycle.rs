//! Approximate solutions: Notay's K-cycle (2010) inside a truncated Krylov method.

use chain_core::memory;
use rayon::prelude::*;

use super::aggregate::restrict;
use super::hierarchy::{Hierarchy, Level};
use super::operator::Operator;
use super::refine::Corrector;
use crate::Error;
use crate::linear::elimination::Dense;
use crate::linear::scalar::{Signed, add_multiple, sum_pairs};

/// How many directions the outer iteration keeps at first, and at most.
const REMEMBERED: (usize, usize) = (3, 27);
/// The most steps of one run of the outer iteration.
const STEPS: usize = 100;

/// How the Krylov method chooses the length of a step. Each stalls on some chains that the other
/// solves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Steps {
    /// It leaves a residual that is orthogonal to the step, as conjugate gradients do. This sees
    /// slow modes, and is best near reversibility.
    Galerkin,
    /// It leaves the least residual, and so cannot diverge.
    LeastResidual,
}

pub(super) struct Cycle<'a, T> {
    context: Context<'a, T>,
    spaces: Vec<Space<T>>,
    steps: Steps,
}

struct Context<'a, T> {
    levels: &'a [Level<'a>],
    coarsest: Dense<T>,
    /// Whether a residual is measured against each state's flow.
    relative: bool,
}

/// The vectors of one level.
struct Space<T> {
    directions: Vec<Direction<T>>,
    cycling: Cycling<T>,
}

struct Direction<T> {
    step: Vec<T>,
    image: Vec<T>,
    /// The image's part along this direction.
    size: f64,
}

impl<T: Signed> Direction<T> {
    fn new(states: usize) -> Result<Self, Error> {
        Ok(Self { step: memory::zeroed(states)?, image: memory::zeroed(states)?, size: 0.0 })
    }
}

struct Cycling<T> {
    smoothed: Vec<T>,
    coarse_source: Vec<T>,
    coarse_solution: Vec<T>,
}

impl<'a, T: Signed> Cycle<'a, T> {
    /// Residuals are measured against each state's flow if `relative`, and otherwise as they are.
    pub fn new(hierarchy: &'a Hierarchy<'a>, relative: bool) -> Result<Self, Error> {
        let Hierarchy { levels, coarsest } = hierarchy;
        let mut coarsest = coarsest.clone();
        if coarsest.leaks.iter().all(|&leak| leak == 0.0) {
            // A source of no net mass sends nothing down this drain, but rounding does.
            let leaving = coarsest.leaving();
            let root = super::largest(leaving.len(), |state| leaving[state]);
            coarsest.leaks[root] = leaving[root].max(super::LARGEST_FLOW);
        }

        let mut spaces = Vec::new();
        for (depth, Level { operator, .. }) in levels.iter().enumerate() {
            let coarse =
                levels.get(depth + 1).map_or(coarsest.size(), |level| level.operator.size());

            let direction = |_| Direction::new(operator.size());
            spaces.push(Space {
                directions: (0..if depth == 0 { REMEMBERED.0 } else { 2 })
                    .map(direction)
                    .collect::<Result<_, Error>>()?,
                cycling: Cycling {
                    smoothed: memory::zeroed(operator.size())?,
                    coarse_source: memory::zeroed(coarse)?,
                    coarse_solution: memory::zeroed(coarse)?,
                },
            });
        }
        Ok(Self {
            context: Context { levels, coarsest: Dense::new(&coarsest)?, relative },
            spaces,
            steps: Steps::Galerkin,
        })
    }
}

impl<T: Signed> Corrector<T> for Cycle<'_, T> {
    /// The first step is a plain cycle, taken whole. A weak coupling leaves almost no residual, so
    /// a method that goes by residuals might never correct it.
    fn correct(
        &mut self,
        residual: &mut [T],
        reduction: f64,
        stalled: bool,
        correction: &mut [T],
    ) -> bool {
        if stalled {
            self.steps =
                if self.steps == Steps::Galerkin { Steps::LeastResidual } else { Steps::Galerkin };
        }
        let (Self { context, spaces, steps }, reduction) = (self, reduction.max(T::REACH));
        let operator = &context.levels[0].operator;
        // Scaled so, neither squares nor products with the flows leave the range of a double.
        let share = |(value, flow): (&T, &qd::Quad)| {
            value.narrow().abs() / if context.relative { flow.0 } else { super::LARGEST_FLOW }
        };
        let largest = residual.iter().zip(&operator.diagonal).map(share).fold(0.0, f64::max);
        if !largest.is_normal() {
            correction.fill(T::zeroed());
            return true;
        }
        operator.each_block(residual, |_, block| {
            block.iter_mut().for_each(|value| *value = *value / T::from(largest))
        });
        let goal = reduction * reduction * context.inner(operator, residual, residual);
        if let [Space { directions, cycling }, below @ ..] = &mut spaces[..] {
            context.precondition(0, cycling, below, residual, None, correction);
            operator.apply(correction, &mut directions[0].image);
            update(operator, residual, -1.0, &directions[0].image);
        }
        context.iterate(0, spaces, residual, *steps, Some(goal), correction);
        if context.inner(operator, residual, residual) > goal {
            // Traps leave a few slow modes, and each needs a direction of its own while memory lasts.
            let directions = &mut spaces[0].directions;
            let more = directions.len()..REMEMBERED.1.min(3 * directions.len());
            if memory::ensure((more.len() * 2 * size_of::<T>() * operator.size()) as f64).is_ok() {
                directions.extend(more.map_while(|_| Direction::new(operator.size()).ok()));
            }
        }
        operator.each_block(correction, |_, block| {
            block.iter_mut().for_each(|value| *value = *value * T::from(largest))
        });
        true
    }
}

impl<T: Signed> Context<'_, T> {
    /// Adds steps to `solution` until the squared norm of `residual` reaches the goal. With no goal
    /// it takes two, or one if that goes well.
    fn iterate(
        &self,
        depth: usize,
        spaces: &mut [Space<T>],
        residual: &mut [T],
        steps: Steps,
        goal: Option<f64>,
        solution: &mut [T],
    ) {
        let operator = &self.levels[depth].operator;
        let [Space { directions, cycling }, below @ ..] = spaces else { return };
        let along = |direction: &Direction<T>, vector: &[T]| match steps {
            Steps::Galerkin => sum_blocks(operator, &direction.step, vector, |_, step, vector| {
                sum_pairs(step, vector, |a, b| a * b).narrow()
            }),
            Steps::LeastResidual => self.inner(operator, &direction.image, vector),
        };
        let mut remaining = self.inner(operator, residual, residual);
        let (most, goal) = (goal.map_or(2, |_| STEPS), goal.unwrap_or(remaining / 16.0));
        // A plateau that outlasts the memory calls for a longer one, until that is at its longest.
        let patience = if directions.len() < REMEMBERED.1 { directions.len() + 3 } else { STEPS };
        let (mut halved_to, mut halved_at) = (f64::INFINITY, 0);
        for taken in 0..most {
            if remaining < halved_to / 2.0 {
                (halved_to, halved_at) = (remaining, taken);
            }
            if remaining <= goal || taken - halved_at >= patience {
                break;
            }
            directions.rotate_right(1);
            let [new, older @ ..] = &mut directions[..] else { return };
            self.precondition(depth, cycling, below, residual, Some(steps), &mut new.step);
            operator.apply(&new.step, &mut new.image);
            for old in older.iter().take(taken).rev() {
                let overlap = along(old, &new.image) / old.size;
                update(operator, &mut new.step, -overlap, &old.step);
                update(operator, &mut new.image, -overlap, &old.image);
            }
            new.size = along(new, &new.image);
            let length = along(new, residual) / new.size;
            if !length.is_finite() {
                break;
            }
            update(operator, solution, length, &new.step);
            if taken + 1 < most || depth == 0 {
                update(operator, residual, -length, &new.image);
                remaining = self.inner(operator, residual, residual);
            }
        }
    }

    /// One cycle: smooth, correct from the coarser level, smooth again. With `steps`, the coarser
    /// levels take Krylov steps too.
    fn precondition(
        &self,
        depth: usize,
        cycling: &mut Cycling<T>,
        below: &mut [Space<T>],
        source: &[T],
        steps: Option<Steps>,
        out: &mut [T],
    ) {
        let (Level { operator, labels, .. }, Cycling { smoothed, coarse_source, coarse_solution }) =
            (&self.levels[depth], cycling);
        operator.smooth_before(source, smoothed, out);
        restrict(out, labels, coarse_source);
        if let Some(steps) =
            steps.filter(|_| self.levels.get(depth + 1).is_some_and(|next| next.is_repeated))
        {
            coarse_solution.fill(T::zeroed());
            self.iterate(depth + 1, below, coarse_source, steps, None, coarse_solution);
        } else if let [next, below @ ..] = below {
            self.precondition(
                depth + 1,
                &mut next.cycling,
                below,
                coarse_source,
                steps,
                coarse_solution,
            );
        } else {
            coarse_solution.copy_from_slice(coarse_source);
            self.coarsest.solve(operator.side, coarse_solution);
        }
        operator.each_block(smoothed, |first, block| {
            block
                .iter_mut()
                .zip(&labels[first..])
                .for_each(|(value, &label)| *value += coarse_solution[label as usize]);
        });
        operator.smooth_after(source, smoothed, out);
    }

    /// The inner product of two residuals.
    fn inner(&self, operator: &Operator<'_>, first: &[T], second: &[T]) -> f64 {
        sum_blocks(operator, first, second, |start, first, second| {
            if !self.relative {
                return sum_pairs(first, second, |a, b| a * b).narrow();
            }
            let terms = first.iter().zip(second).zip(&operator.inverses[start..]);
            terms.map(|((a, b), inverse)| (a.narrow() * inverse) * (b.narrow() * inverse)).sum()
        })
    }
}

fn update<T: Signed>(operator: &Operator<'_>, sum: &mut [T], factor: f64, values: &[T]) {
    operator.each_block(sum, |first, block| add_multiple(block, factor.into(), &values[first..]));
}

/// Adds up `sum` of each block's first state and its part of two vectors, in a fixed order.
fn sum_blocks<T: Signed>(
    operator: &Operator<'_>,
    first: &[T],
    second: &[T],
    sum: impl Fn(usize, &[T], &[T]) -> f64 + Sync,
) -> f64 {
    let blocks =
        first.par_chunks(operator.block).zip(second.par_chunks(operator.block)).enumerate();
    blocks
        .map(|(index, (first, second))| sum(index * operator.block, first, second))
        .collect::<Vec<_>>()
        .iter()
        .sum()
}
