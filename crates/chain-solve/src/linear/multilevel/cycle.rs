//! Approximate solutions: Notay's K-cycle (2010) inside a truncated Krylov method.

use chain_core::memory;
use qd::Quad;
use rayon::prelude::*;

use super::aggregate::restrict;
use super::hierarchy::{Hierarchy, Level};
use super::operator::Operator;
use super::refine::Corrector;
use crate::Error;
use crate::linear::elimination::Dense;
use crate::linear::scalar::{Signed, add_long, add_multiple, sum_pairs};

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
    /// Only one, unless the level takes Krylov steps.
    directions: Vec<Direction<T>>,
    coarse: Coarse<T>,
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

/// The problem that a cycle hands to the next level.
struct Coarse<T> {
    source: Vec<T>,
    solution: Vec<T>,
}

/// What the steps of the Krylov method are added to.
enum Solution<'a, T> {
    /// The solution that is being refined, and the unit of the steps.
    Long(&'a mut [Quad], f64),
    Coarse(&'a mut [T]),
}

impl<T: Signed> Solution<'_, T> {
    fn add(&mut self, operator: &Operator<'_>, length: f64, step: &[T]) {
        match self {
            Self::Coarse(values) => update(operator, values, length, step),
            Self::Long(values, unit) => operator.each_block(values, |first, block| {
                for (value, &step) in block.iter_mut().zip(&step[first..]) {
                    *value = add_long(*value, (step * length.into() * (*unit).into()).widen());
                }
            }),
        }
    }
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
        for (depth, Level { operator, is_repeated, .. }) in levels.iter().enumerate() {
            let coarse =
                levels.get(depth + 1).map_or(coarsest.size(), |level| level.operator.size());
            let count = if depth == 0 { REMEMBERED.0 } else { 1 + usize::from(*is_repeated) };
            spaces.push(Space {
                directions: (0..count)
                    .map(|_| Direction::new(operator.size()))
                    .collect::<Result<_, _>>()?,
                coarse: Coarse {
                    source: memory::zeroed(coarse)?,
                    solution: memory::zeroed(coarse)?,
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
        solution: &mut [Quad],
    ) -> bool {
        if stalled {
            self.steps =
                if self.steps == Steps::Galerkin { Steps::LeastResidual } else { Steps::Galerkin };
        }
        let (Self { context, spaces, steps }, reduction) = (self, reduction.max(T::REACH));
        let operator = &context.levels[0].operator;
        // Scaled so, neither squares nor products with the flows leave the range of a double.
        let share = |(value, flow): (&T, &Quad)| {
            value.narrow().abs() / if context.relative { flow.0 } else { super::LARGEST_FLOW }
        };
        let largest = residual.iter().zip(&operator.diagonal).map(share).fold(0.0, f64::max);
        if !largest.is_normal() {
            return true;
        }
        operator.each_block(residual, |_, block| {
            block.iter_mut().for_each(|value| *value = *value / T::from(largest))
        });
        let goal = reduction * reduction * context.inner(operator, residual, residual);
        let mut solution = Solution::Long(solution, largest);
        if let [Space { directions, coarse }, below @ ..] = &mut spaces[..] {
            let Direction { step, image, .. } = &mut directions[0];
            context.precondition(0, (image, coarse), below, residual, None, step);
            operator.apply(step, image);
            update(operator, residual, -1.0, image);
            solution.add(operator, 1.0, step);
        }
        context.iterate(0, spaces, residual, *steps, Some(goal), solution);
        if context.inner(operator, residual, residual) > goal {
            // Traps leave a few slow modes, and each needs a direction of its own while memory lasts.
            let directions = &mut spaces[0].directions;
            // The last of them take as much memory as all the rest of the method.
            let most = if stalled { REMEMBERED.1 } else { 3 * REMEMBERED.0 };
            let more = directions.len()..most.min(3 * directions.len());
            if memory::ensure((more.len() * 2 * size_of::<T>() * operator.size()) as f64).is_ok() {
                directions.extend(more.map_while(|_| Direction::new(operator.size()).ok()));
            }
        }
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
        mut solution: Solution<'_, T>,
    ) {
        let operator = &self.levels[depth].operator;
        let [Space { directions, coarse }, below @ ..] = spaces else { return };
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
            self.precondition(
                depth,
                (&mut new.image, coarse),
                below,
                residual,
                Some(steps),
                &mut new.step,
            );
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
            solution.add(operator, length, &new.step);
            if taken + 1 < most || depth == 0 {
                update(operator, residual, -length, &new.image);
                remaining = self.inner(operator, residual, residual);
            }
        }
    }

    /// One cycle: smooth, correct from the coarser level, smooth again. With `steps`, the coarser
    /// levels take Krylov steps too. `smoothed` is room for a vector.
    fn precondition(
        &self,
        depth: usize,
        (smoothed, coarse): (&mut [T], &mut Coarse<T>),
        below: &mut [Space<T>],
        source: &[T],
        steps: Option<Steps>,
        out: &mut [T],
    ) {
        let Level { operator, labels, .. } = &self.levels[depth];
        let Coarse { source: coarse_source, solution: coarse_solution } = coarse;
        operator.smooth_before(source, smoothed, out);
        restrict(out, labels, coarse_source);
        if let Some(steps) =
            steps.filter(|_| self.levels.get(depth + 1).is_some_and(|next| next.is_repeated))
        {
            coarse_solution.fill(T::zeroed());
            self.iterate(
                depth + 1,
                below,
                coarse_source,
                steps,
                None,
                Solution::Coarse(coarse_solution),
            );
        } else if let [next, below @ ..] = below {
            self.precondition(
                depth + 1,
                (&mut next.directions[0].image, &mut next.coarse),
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
            let terms = first.iter().zip(second).zip(&operator.diagonal[start..]);
            terms.map(|((a, b), flow)| (a.narrow() / flow.0) * (b.narrow() / flow.0)).sum()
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
