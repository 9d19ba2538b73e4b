//! The elimination of Grassmann, Taksar and Heyman (1985). Each pivot is the sum of what leaves its
//! state, so nothing is ever subtracted and every entry keeps its digits.

mod assembly;
mod band;
mod dense;
mod front;
mod fronts;
mod plan;
mod tiny;

use chain_core::{Weights, memory};
use rayon::prelude::*;

use self::band::Band;
pub(super) use self::band::{WIDEST_BAND, narrow_reach};
pub(crate) use self::dense::Dense;
use self::fronts::Problem;
use self::plan::Plan;
pub(crate) use self::tiny::Tiny;
use super::scalar::total;
use super::{Attempt, Side, System, Task};
use crate::wide::Wide;
use crate::{Error, Method, Solver};

/// Up to this size the wide exponent costs less than checking whether doubles were enough.
const TINY: usize = 8;
/// The most relative error that underflow may cause before the wide exponent takes over.
const UNDERFLOW_ALLOWED: f64 = 1e-11;

/// How a system will be eliminated.
pub(super) enum Order {
    /// As it is numbered, with no jump longer than this.
    Band(usize),
    Fronts(Box<Plan>),
}

impl Order {
    /// There is none if it would take more than `work_limit` operations.
    pub fn new(method: Method, weights: &Weights, work_limit: f64) -> Result<Option<Self>, Error> {
        let plan = if method == Method::DenseElimination {
            Some(Plan::dense(weights.size()))
        } else if let Some(reach) = narrow_reach(weights) {
            return Ok(Some(Self::Band(reach)));
        } else {
            Plan::sparse(weights, work_limit)?
        };
        Ok(plan.filter(|plan| plan.work() <= work_limit).map(|plan| Self::Fronts(plan.into())))
    }

    /// The most pivots through which rounding passes, one after another, from one state to another.
    pub fn longest_line(&self, states: usize) -> usize {
        match self {
            Self::Band(_) => states,
            Self::Fronts(plan) => states.min(2 * plan.height()),
        }
    }
}

pub(super) fn solve(
    solver: &Solver<'_>,
    system: &System<'_>,
    order: &Order,
    task: Task,
    columns: &mut [Vec<Wide>],
) -> Attempt {
    match (task, order) {
        (Task::Stationary { relative }, _) => {
            // With the wide exponent any root will do, and the last leaves the pivots as they are.
            let is_wide = matches!(order, Order::Band(_));
            let root = if is_wide { system.size() - 1 } else { system.typical_state() };
            let drained = system.drained(root);
            let mut visits = [memory::zeroed::<Wide>(system.size())?];
            visits[0][root] = drained.leaks[root].into();
            // The root then gets 1, so the floor is at most 1e-288 of the whole.
            let floor = Wide::from(if relative { 0.0 } else { 1e-288 });
            let task = Task::Solve { side: Side::Left, floor };
            let error = solve(solver, &drained, order, task, &mut visits)?;
            if error <= solver.tolerance {
                columns.swap_with_slice(&mut visits);
            }
            return Ok(2.0 * error);
        }
        (Task::Solve { side, .. }, &Order::Band(reach)) => {
            let band = Band::new(solver, system, reach)?;
            let each = columns.par_iter_mut().with_min_len((1 << 14) / system.size());
            each.for_each(|column| band.solve(side, column));
        }
        (Task::Solve { side, floor }, Order::Fronts(plan)) => {
            if let Some(error) = solve_in_doubles(solver, system, plan, side, floor, columns)? {
                return Ok(error);
            }
            Problem { solver, system, plan, scale: |_| 1.0, side }.solve(columns)?;
        }
    }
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
