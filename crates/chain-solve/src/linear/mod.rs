//! The linear problems of one class, and the choice among the methods that solve them.

mod elimination;
mod multilevel;
mod scalar;
mod shape;
mod sweeps;
mod system;

use chain_core::{Weights, memory};
use rayon::prelude::*;

pub(crate) use self::elimination::Tiny;
use self::elimination::{Order, WIDEST_BAND, narrow_reach};
pub(crate) use self::scalar::{add_multiple, add_product, dot};
pub(crate) use self::shape::{is_like_a_random_graph, is_thin};
pub(crate) use self::sweeps::{Compressed, PASS, Strip, Strips, Sweeps, in_pool};
pub(crate) use self::system::{Cutter, System};
use crate::balance::Potentials;
use crate::solver::{ROUNDING_IN_LINE, rounding_at_hubs};
use crate::wide::Wide;
use crate::{Accuracy, Error, Method, Solver};

/// Up to this size a class is not worth ordering.
const SMALL: usize = 96;
/// Up to this size a class is always eliminated, which gives every digit.
pub(crate) const MODERATE: usize = 1000;
/// Elimination comes first while it needs at most this many operations for each transition.
const CHEAP: f64 = 5e4;
/// The most operations that elimination may take as a last resort: about an hour.
const WORK_LIMIT: f64 = 1e14;

/// Which side of A the unknown vector stands on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// x A = b: expected visits, given the arrivals.
    Left,
    /// A v = b: expected sums until the class is left.
    Right,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Task {
    /// Overwrite the one column with a multiple of the stationary distribution. The error is
    /// relative to each entry if `relative`, and otherwise in L1.
    Stationary { relative: bool },
    /// Replace each column b by the solution. The error is relative to each entry, or to `floor`
    /// if that is larger.
    Solve { side: Side, floor: Wide },
}

/// The methods' common signature: the bound that was proved, without the allowance for rounding.
/// The columns are left unchanged unless it is within the solver's tolerance.
type Attempt = Result<f64, Error>;

pub(crate) fn solve(
    solver: &Solver<'_>,
    system: &System<'_>,
    task: Task,
    columns: &mut [Vec<Wide>],
) -> Result<Accuracy, Error> {
    let method = solver.only.unwrap_or(Method::Multilevel);
    let best = Accuracy { method, error_bound: f64::INFINITY };
    let mut choice = Choice { solver, task, best, longest_line: 0 };
    match solver.only {
        Some(method) => _ = choice.attempt(method, system, columns, WORK_LIMIT)?,
        None => choice.choose(system, columns)?,
    }
    let mut accuracy = solver.accept(choice.best)?;
    if matches!(accuracy.method, Method::DenseElimination | Method::SparseElimination)
        && system.size() > SMALL
    {
        accuracy.error_bound += ROUNDING_IN_LINE * choice.longest_line as f64;
        if matches!(task, Task::Stationary { .. }) {
            accuracy.error_bound += rounding_at_hubs(&system.weights);
        }
    }
    Ok(accuracy)
}

struct Choice<'a> {
    solver: &'a Solver<'a>,
    task: Task,
    best: Accuracy,

    /// Of the last elimination.
    longest_line: usize,
}

impl Choice<'_> {
    fn choose(&mut self, system: &System<'_>, columns: &mut [Vec<Wide>]) -> Result<(), Error> {
        let (size, entries) = (system.size(), system.weights.stored_count());
        let cheap = (CHEAP * entries as f64 * columns.len() as f64).max((MODERATE as f64).powi(3));
        let direct = if size <= SMALL || entries > size * size / 16 {
            Method::DenseElimination
        } else {
            Method::SparseElimination
        };
        let [first, last] = [(direct, cheap), (direct, WORK_LIMIT)];
        let [sweeps, multilevel] = [(Method::Sweeps, 0.0), (Method::Multilevel, 0.0)];
        if self.attempt(Method::DetailedBalance, system, columns, cheap)? {
            return Ok(());
        }
        if size <= MODERATE
            || direct == Method::DenseElimination
            || narrow_reach(&system.weights).is_some()
        {
            return self.in_turn(&[first, sweeps, multilevel, last], system, columns);
        }
        let thin = is_thin(system);
        if !thin && self.attempt(Method::Sweeps, system, columns, 0.0)? {
            return Ok(());
        }
        let widest = 2 * WORK_LIMIT.cbrt() as usize;
        let layers = system.layers(0, widest);

        let orderable = thin || size < 200_000 || layers.widest() <= widest;
        let methods = &[first, sweeps, multilevel, last]
            [if thin { 0 } else { 2 }..3 + usize::from(orderable)];
        let is_hidden = || layers.widest() <= WIDEST_BAND / 2 || system.is_scattered();
        if layers.order.len() < size || layers.ends.len() < 16 || !is_hidden() {
            return self.in_turn(methods, system, columns);
        }
        // The graph has a geometry that its numbering hides. Iteration does best from one end of it.
        let order = if thin { layers } else { system.layers(layers.order[size - 1], size) }.order;
        let states = || order.iter().map(|&state| state as usize);
        let moved = |column: &Vec<Wide>| match self.task {
            // Zeros that are not written take no memory.
            Task::Stationary { .. } => memory::zeroed(size),
            Task::Solve { .. } => Ok(states().map(|state| column[state]).collect()),
        };
        let mut moved = columns
            .iter()
            .map(moved)
            .collect::<Result<Vec<_>, _>>()
            .map_err(chain_core::Error::from)?;
        self.in_turn(methods, &system.renumbered(&order)?, &mut moved)?;
        for (column, moved) in columns.iter_mut().zip(moved) {
            states().zip(moved).for_each(|(state, value)| column[state] = value);
        }
        Ok(())
    }

    fn in_turn(
        &mut self,
        methods: &[(Method, f64)],
        system: &System<'_>,
        columns: &mut [Vec<Wide>],
    ) -> Result<(), Error> {
        for &(method, work_limit) in methods {
            if self.attempt(method, system, columns, work_limit)? {
                break;
            }
        }
        Ok(())
    }

    /// Whether `method` solves the task. `work_limit` bounds the operations of an elimination.
    fn attempt(
        &mut self,
        method: Method,
        system: &System<'_>,
        columns: &mut [Vec<Wide>],
        work_limit: f64,
    ) -> Result<bool, Error> {
        let (solver, task) = (self.solver, self.task);
        let attempt = match (method, task) {
            (Method::DetailedBalance, Task::Stationary { .. }) => {
                Ok(Potentials::stationary(&system.weights, solver.tolerance, &mut columns[0]))
            }
            (Method::Sweeps, Task::Stationary { relative: false }) if !solver.has_swept => {
                by_sweeps(solver, system, &mut columns[0])
            }
            (Method::Sweeps, Task::Solve { side: Side::Right, floor }) => {
                in_pool(system.size(), || multilevel::relax(solver, system, floor, columns))
            }
            (Method::Multilevel, _) => multilevel::solve(solver, system, task, columns),
            (Method::DenseElimination | Method::SparseElimination, _) => {
                self.eliminate(method, system, columns, work_limit)
            }
            _ => Ok(f64::INFINITY),
        };
        let error_bound = match attempt {
            // Elimination that would not fit gives way to iteration, which has nothing lighter behind it.
            Err(Error::Core(chain_core::Error::OutOfMemory(_))) if method < Method::Sweeps => {
                f64::INFINITY
            }
            attempt => attempt?,
        };
        if error_bound < self.best.error_bound {
            self.best = Accuracy { method, error_bound };
        }
        Ok(error_bound <= solver.tolerance)
    }

    fn eliminate(
        &mut self,
        method: Method,
        system: &System<'_>,
        columns: &mut [Vec<Wide>],
        work_limit: f64,
    ) -> Attempt {
        let Some(order) = Order::new(method, &system.weights, work_limit)? else {
            return Ok(f64::INFINITY);
        };
        self.longest_line = order.longest_line(system.size());
        elimination::solve(self.solver, system, &order, self.task, columns)
    }
}

fn by_sweeps(solver: &Solver<'_>, system: &System<'_>, solution: &mut [Wide]) -> Attempt {
    // On a lattice, sweeps that are not soon done only get slower.
    let is_patient = solver.only.is_some() || system.spreads_fast();
    let (bound, weights) =
        sweep_to_balance(solver, &system.weights, |sweeps| is_patient || sweeps <= 60.0)?;
    let states = solution.par_iter_mut().zip(weights.unwrap_or_default()).with_min_len(1 << 16);
    states.for_each(|(entry, weight)| *entry = weight.into());
    Ok(bound)
}

/// The bound that sweeps prove, and if that is within the tolerance, their stationary weights.
pub(crate) fn sweep_to_balance(
    solver: &Solver<'_>,
    weights: &Weights,
    are_worth: impl Fn(f64) -> bool + Send,
) -> Result<(f64, Option<Vec<f64>>), Error> {
    in_pool(weights.size(), || {
        let mut sweeps = Sweeps::new(&*weights.to_sprs()?, |_| 1.0)?;
        let bound = sweeps.converge(solver, are_worth)?;
        Ok((bound, (bound <= solver.tolerance).then(|| sweeps.into_weights())))
    })
}
