//! Approximate solutions: Notay's K-cycle (2010) inside the generalised conjugate residual method.

use chain_core::memory;
use rayon::prelude::*;

use super::aggregate::restrict;
use super::hierarchy::{Hierarchy, Level};
use super::operator::Operator;
use crate::linear::elimination::{Factors, Plan};
use crate::linear::scalar::{Signed, add_multiple};
use crate::{Error, Solver};

/// How many earlier directions the outer iteration keeps.
const REMEMBERED: usize = 3;
/// The most steps of one run of the outer iteration.
const STEPS: usize = 40;

pub(super) struct Cycle<'a, T> {
    levels: &'a [Level],
    coarsest: (Plan, Factors<T>),
    spaces: Vec<Space<T>>,
}

/// The vectors of one level.
struct Space<T> {
    /// Each entry's weight in the norm of a residual.
    norm: Vec<f32>,
    scratch: Vec<T>,
    /// Directions, each with its product and that product's squared norm.
    directions: Vec<(Vec<T>, Vec<T>, f64)>,
    coarse_source: Vec<T>,
    coarse_solution: Vec<T>,
}

impl<'a, T: Signed> Cycle<'a, T> {
    /// Residuals are measured against each state's flow if `relative`, and otherwise as they are.
    pub fn new(hierarchy: &'a Hierarchy, relative: bool) -> Result<Self, Error> {
        let Hierarchy { levels, coarsest } = hierarchy;
        let mut coarsest = coarsest.clone();
        if coarsest.leaks.iter().all(|&leak| leak == 0.0) {
            // A source of no net mass sends nothing down this drain, but rounding does.
            let leaving = coarsest.leaving();
            let root =
                (0..leaving.len()).max_by(|&a, &b| leaving[a].total_cmp(&leaving[b])).unwrap_or(0);
            coarsest.leaks[root] = leaving[root].max(super::LARGEST_FLOW);
        }
        let plan = Plan::dense(coarsest.size());
        let factors = Factors::new(&Solver::new(), &coarsest, &plan, |_| 1.0)?;
        let mut spaces = Vec::new();
        for (depth, Level { operator, .. }) in levels.iter().enumerate() {
            let coarse =
                levels.get(depth + 1).map_or(coarsest.size(), |level| level.operator.size());
            let vector = || memory::zeroed(operator.size());
            let directions = (0..if depth == 0 { REMEMBERED + 1 } else { 2 })
                .map(|_| Ok((vector()?, vector()?, 0.0)));
            let norm = operator.diagonal.iter().map(|flow| {
                if relative {
                    (1e-37 * super::LARGEST_FLOW / flow.0).min(1e37) as f32
                } else {
                    1e-37
                }
            });
            spaces.push(Space {
                norm: norm.collect(),
                scratch: vector()?,
                directions: directions.collect::<Result<_, Error>>()?,
                coarse_source: memory::zeroed(coarse)?,
                coarse_solution: memory::zeroed(coarse)?,
            });
        }
        Ok(Self { levels, coarsest: (plan, factors), spaces })
    }

    /// Writes a correction that reduces `residual` by about `reduction`, and uses up the residual.
    ///
    /// The first step is taken whole. A weak coupling leaves almost no residual, so a method that
    /// minimises residuals would never correct it.
    pub fn correct(&mut self, residual: &mut [T], reduction: f64, correction: &mut [T]) {
        let (levels, coarsest) = (self.levels, &self.coarsest);
        let (operator, (space, below)) = (&levels[0].operator, self.spaces.split_at_mut(1));
        let Space { norm, scratch, directions, coarse_source, coarse_solution } = &mut space[0];
        let largest = residual.iter().zip(&*norm).fold(0.0, |most: f64, (value, &weight)| {
            most.max(value.narrow().abs() * f64::from(weight))
        });
        if largest == 0.0 {
            return correction.fill(T::zeroed());
        }
        operator.each_block(residual, |_, block| {
            block.iter_mut().for_each(|value| *value = *value / T::from(largest))
        });
        let goal = reduction * reduction * inner(operator, norm, residual, residual);
        let image = &mut directions[0].1;
        precondition(
            levels,
            coarsest,
            (scratch, coarse_source, coarse_solution),
            below,
            residual,
            correction,
            false,
        );
        operator.apply(correction, image);
        update(operator, residual, -1.0, image);
        minimise(
            levels,
            coarsest,
            &mut self.spaces,
            residual,
            correction,
            (Some(goal), STEPS),
            true,
        );
        operator.each_block(correction, |_, block| {
            block.iter_mut().for_each(|value| *value = *value * T::from(largest))
        });
    }
}

type Coarsest<T> = (Plan, Factors<T>);

/// Adds to `solution` the steps that minimise `residual`, until its squared norm reaches the goal,
/// which by default is a sixteenth of what it was.
fn minimise<T: Signed>(
    levels: &[Level],
    coarsest: &Coarsest<T>,
    spaces: &mut [Space<T>],
    residual: &mut [T],
    solution: &mut [T],
    (goal, steps): (Option<f64>, usize),
    accelerated: bool,
) {
    let (operator, (space, below)) = (&levels[0].operator, spaces.split_at_mut(1));
    let Space { norm, scratch, directions, coarse_source, coarse_solution } = &mut space[0];
    let mut remaining = inner(operator, norm, residual, residual);
    let goal = goal.unwrap_or(remaining / 16.0);
    let mut earlier = remaining;
    for step in 0..steps {
        if remaining <= goal {
            break;
        }
        directions.rotate_right(1);
        let ((direction, image, size), older) =
            directions.split_first_mut().expect("a level has directions");
        precondition(
            levels,
            coarsest,
            (scratch, coarse_source, coarse_solution),
            below,
            residual,
            direction,
            accelerated,
        );
        operator.apply(direction, image);
        for (old_direction, old_image, old_size) in older.iter().take(step) {
            let overlap = inner(operator, norm, image, old_image) / old_size;
            update(operator, direction, -overlap, old_direction);
            update(operator, image, -overlap, old_image);
        }
        *size = inner(operator, norm, image, image);
        let length = inner(operator, norm, image, residual) / *size;
        if !length.is_finite() {
            break;
        }
        update(operator, solution, length, direction);
        update(operator, residual, -length, image);
        remaining = if step + 1 < steps { inner(operator, norm, residual, residual) } else { 0.0 };
        if std::env::var_os("TRACE").is_some() && steps > 2 {
            eprint!("{:.1} ", (remaining / goal).log10() / 2.0);
        }
        if step % 8 == 7 && remaining > 0.8 * std::mem::replace(&mut earlier, remaining) {
            break;
        }
    }
}

/// One cycle: smooth, correct from the coarser level, smooth again.
fn precondition<T: Signed>(
    levels: &[Level],
    coarsest: &Coarsest<T>,
    (scratch, coarse_source, coarse_solution): (&mut [T], &mut [T], &mut [T]),
    below: &mut [Space<T>],
    source: &[T],
    out: &mut [T],
    accelerated: bool,
) {
    let Level { operator, labels } = &levels[0];
    operator.smooth_before(source, scratch, out);
    restrict(out, labels, coarse_source);
    match levels.get(1) {
        None => {
            coarse_solution.copy_from_slice(coarse_source);
            coarsest.1.solve(&coarsest.0, operator.side, coarse_solution);
        }
        // Two visits to a level are affordable only if it is much smaller.
        Some(next)
            if accelerated
                && 5 * next.operator.rows.stored_count() < 2 * operator.rows.stored_count() =>
        {
            coarse_solution.fill(T::zeroed());
            minimise(
                &levels[1..],
                coarsest,
                below,
                coarse_source,
                coarse_solution,
                (None, 2),
                true,
            );
        }
        Some(_) => {
            let (space, below) = below.split_at_mut(1);
            let Space {
                scratch, coarse_source: next_source, coarse_solution: next_solution, ..
            } = &mut space[0];
            precondition(
                &levels[1..],
                coarsest,
                (scratch, next_source, next_solution),
                below,
                coarse_source,
                coarse_solution,
                accelerated,
            );
        }
    }
    operator.each_block(scratch, |first, block| {
        block
            .iter_mut()
            .zip(&labels[first..])
            .for_each(|(value, &label)| *value += coarse_solution[label as usize]);
    });
    operator.smooth_after(source, scratch, out);
}

fn update<T: Signed>(operator: &Operator, sum: &mut [T], factor: f64, values: &[T]) {
    operator.each_block(sum, |first, block| add_multiple(block, factor.into(), &values[first..]));
}

fn inner<T: Signed>(operator: &Operator, norm: &[f32], first: &[T], second: &[T]) -> f64 {
    let blocks = first
        .par_chunks(operator.block)
        .zip(second.par_chunks(operator.block))
        .zip(norm.par_chunks(operator.block));
    let sums = blocks.map(|((first, second), norm)| {
        let term = |first: T, second: T, weight: f32| {
            (first.narrow() * f64::from(weight)) * (second.narrow() * f64::from(weight))
        };
        let (firsts, seconds, weights) =
            (first.as_chunks::<4>(), second.as_chunks::<4>(), norm.as_chunks::<4>());
        let mut lanes = [0.0; 4];
        for ((first, second), weights) in firsts.0.iter().zip(seconds.0).zip(weights.0) {
            (0..4).for_each(|lane| lanes[lane] += term(first[lane], second[lane], weights[lane]));
        }
        lanes.iter().sum::<f64>()
            + (0..firsts.1.len())
                .map(|at| term(firsts.1[at], seconds.1[at], weights.1[at]))
                .sum::<f64>()
    });
    sums.collect::<Vec<_>>().iter().sum()
}
