//! The elimination of Grassmann, Taksar and Heyman (1985). Each pivot is the sum of what leaves its
//! state, so nothing is ever subtracted and every entry keeps its digits.

mod assembly;
mod dense;
mod front;
mod fronts;
mod plan;
mod tiny;

use rayon::prelude::*;

pub(crate) use self::dense::Dense;
use self::fronts::Problem;
pub(crate) use self::plan::Plan;
pub(crate) use self::tiny::Tiny;
use super::scalar::total;
use super::{Attempt, Side, System, Task};
use crate::wide::Wide;
use crate::{Error, Solver};

/// Up to this size the wide exponent costs less than checking whether doubles were enough.
const TINY: usize = 8;
/// The most relative error that underflow may cause before the wide exponent takes over.
const UNDERFLOW_ALLOWED: f64 = 1e-11;

pub(super) fn solve(
    solver: &Solver<'_>,
    system: &System<'_>,
    plan: &Plan,
    task: Task,
    columns: &mut [Vec<Wide>],
) -> Attempt {
    let (side, floor) = match task {
        Task::Solve { side, floor } => (side, floor),
        Task::Stationary { relative } => {
            let root = system.typical_state();
            let drained = system.drained(root);
            let mut visits = [vec![Wide::ZERO; system.size()]];
            visits[0][root] = drained.leaks[root].into();
            // The root then gets 1, so the floor is at most 1e-288 of the whole.
            let floor = Wide::from(if relative { 0.0 } else { 1e-288 });
            let error = solve(
                solver,
                &drained,
                plan,
                Task::Solve { side: Side::Left, floor },
                &mut visits,
            )?;
            if error <= solver.tolerance {
                columns.swap_with_slice(&mut visits);
            }
            return Ok(2.0 * error);
        }
    };
    if let Some(error) = solve_in_doubles(solver, system, plan, side, floor, columns)? {
        return Ok(error);
    }
    Problem { solver, system, plan, scale: |_| 1.0, side }.solve(columns)?;
    Ok(0.0)
}

/// Returns the error that underflow may have caused, unless that is too large or doubles overflowed.
///
/// With each row scaled to sum to about 1, underflow changes a row by at most a known `dust`. The
/// chain meets that change once for each jump that it makes, which bounds the effect.
fn solve_in_doubles(
    solver: &Solver<'_>,
    system: &System<'_>,
    plan: &Plan,
    side: Side,
    floor: Wide,
    columns: &mut [Vec<Wide>],
) -> Result<Option<f64>, Error> {
    let scales: Vec<_> = system.leaving().into_iter().map(inverse_power_of_two).collect();

    let scale_if =
        |wanted: Side, state: usize| Wide::from(if side == wanted { scales[state] } else { 1.0 });
    let narrowed = |column: &Vec<Wide>| {
        let scaled =
            column.iter().enumerate().map(|(state, &value)| value * scale_if(Side::Right, state));
        let unit = scaled.clone().fold(Wide::ZERO, Wide::max);
        let source: Vec<_> = scaled
            .map(|value| if unit.is_zero() { 0.0 } else { (value / unit).narrow() })
            .collect();
        (unit, source)
    };
    let least = (1 << 16) / system.size();
    let (units, mut solutions): (Vec<_>, Vec<_>) =
        columns.par_iter().with_min_len(least).map(narrowed).unzip();
    let scale = |state: usize| scales[state];
    let jumps = Problem { solver, system, plan, scale, side }.solve(&mut solutions)?;
    let solutions: Vec<_> = units.into_iter().zip(solutions).collect();
    if jumps.is_infinite() || solutions.iter().any(|(_, solution)| !total(solution).is_finite()) {
        return Ok(None);
    }
    let dust = Wide::from(0f64.next_up())
        * Wide::from((plan.widest_front() as f64 + 2.0).powi(2))
        * jumps.into();
    let mut error: f64 = 0.0;
    for (unit, solution) in solutions.iter().filter(|(unit, _)| !unit.is_zero()) {
        let size = if side == Side::Left {
            total(solution)
        } else {
            solution.iter().fold(0.0, |most, &value| value.max(most))
        };
        let absolute = dust * Wide::from(size.max(1.0));
        let reference = |(state, &value): (usize, &f64)| match side {
            Side::Left => Wide::from(value).max(floor / (*unit * scales[state].into())),
            Side::Right => Wide::from(value).max(floor / *unit),
        };
        let least =
            solution.iter().enumerate().map(reference).reduce(|a, b| if a < b { a } else { b });
        error = error.max(
            least
                .filter(|least| !least.is_zero())
                .map_or(f64::INFINITY, |least| (absolute / least).narrow()),
        );
    }
    if error > UNDERFLOW_ALLOWED.min(solver.tolerance / 4.0) {
        return Ok(None);
    }
    for (column, (unit, solution)) in columns.iter_mut().zip(solutions) {
        for (state, (entry, value)) in column.iter_mut().zip(solution).enumerate() {
            *entry = Wide::from(value) * unit * scale_if(Side::Left, state);
        }
    }
    Ok(Some(error))
}

/// A factor that brings `value` near 1 and rounds nothing.
fn inverse_power_of_two(value: f64) -> f64 {
    1.0 / f64::from_bits(value.clamp(f64::MIN_POSITIVE, 1e307).to_bits() & 0x7ff << 52)
}
