//! Linear problems over a whole chain, one class at a time.

use std::borrow::Cow;

use chain_core::{Chain, Weights, memory};
use chain_graph::{Class, Classes};

use crate::linear::{self, Cutter, Side, Task, Tiny};
use crate::solver::{ROUNDING_IN_LINE, rounding_allowance, rounding_at_hubs};
use crate::wide::Wide;
use crate::{Accuracy, Error, Solver};

/// Figures below this are given to an absolute accuracy only.
const FLOOR: f64 = 1e-300;

/// A chain's weights and classes. Uniform rows lead to a *hub*, a last state that takes no time.
pub(crate) struct Passage<'a> {
    pub weights: Cow<'a, Weights>,
    pub classes: Classes,
    /// How many states there are, but for the hub.
    pub states: usize,
}

impl<'a> Passage<'a> {
    pub fn of(chain: &'a (impl Chain + ?Sized)) -> Result<Self, Error> {
        Self::new(chain.weights().through_hub()?, chain.state_count())
    }

    pub fn new(weights: Cow<'a, Weights>, states: usize) -> Result<Self, Error> {
        Ok(Self { classes: Classes::of_weights(&weights)?, weights, states })
    }

    /// A column with these values, and 0 at the hub.
    pub fn column(&self, value: impl Fn(usize) -> f64) -> Result<Vec<Wide>, Error> {
        let mut column = memory::zeroed(self.weights.size())?;
        column[..self.states]
            .iter_mut()
            .enumerate()
            .for_each(|(state, entry)| *entry = Wide::from(value(state)));
        Ok(column)
    }

    /// The states of a class, but for the hub.
    pub fn members<'c>(&self, class: Class<'c>) -> &'c [u32] {
        class.states.strip_suffix(&[self.states as u32]).unwrap_or(class.states)
    }

    /// For the states of each `wanted` class, which must not be closed, replaces what a visit costs
    /// by the expected sum of costs, up to and including the value of the first unwanted state.
    pub fn sum_costs(
        &self,
        solver: &Solver<'_>,
        wanted: impl Fn(Class<'_>) -> bool,
        columns: &mut [Vec<Wide>],
    ) -> Result<Accuracy, Error> {
        let mut pass = Pass::new(self, solver, &wanted);
        for class in self.classes.downstream_first().filter(|&class| wanted(class)) {
            for (from, to, weight) in self.exits(class) {
                for column in &mut *columns {
                    column[from] = column[from] + column[to] * weight.into();
                }
                pass.inherit(from, to);
            }
            pass.solve(class, Side::Right, FLOOR.into(), columns)?;
        }
        Ok(pass.accuracy)
    }

    /// Replaces a start by the expected time in each transient state, and the chance of entering
    /// the closed classes at each of their states.
    pub fn spread(
        &self,
        solver: &Solver<'_>,
        start: &[f64],
    ) -> Result<(Vec<Wide>, Accuracy), Error> {
        let mut pass = Pass::new(self, solver, &|class| !class.closed);
        let mut column = self.column(|state| start[state])?;
        for class in self.classes.downstream_first().rev().filter(|class| !class.closed) {
            // A later transient class can multiply the least of arrivals without limit.
            let last = class.states.len() > 1
                && self.exits(class).all(|(_, to, _)| self.classes.containing(to).closed);
            let floor = Wide::from(if last { FLOOR } else { 0.0 });
            pass.solve(class, Side::Left, floor, std::slice::from_mut(&mut column))?;
            for (from, to, weight) in self.exits(class) {
                column[to] = column[to] + column[from] * weight.into();
                pass.inherit(to, from);
            }
        }
        Ok((column, pass.accuracy))
    }

    /// The transitions out of a class.
    fn exits(&self, class: Class<'_>) -> impl Iterator<Item = (usize, usize, f64)> {
        let entries =
            |from: usize| self.weights.row(from).iter().map(move |(to, weight)| (from, to, weight));
        let entries = class.states.iter().flat_map(move |&from| entries(from as usize));
        entries.filter(move |entry| self.classes.labels()[entry.1] as usize != class.index)
    }
}

/// Classes being solved in turn. Their errors add up along each line of them.
struct Pass<'a> {
    passage: &'a Passage<'a>,
    cutter: Cutter<'a>,
    solver: &'a Solver<'a>,
    /// What each class may add to the error.
    tolerance: f64,
    errors: Vec<f64>,
    accuracy: Accuracy,
}

impl<'a> Pass<'a> {
    fn new(
        passage: &'a Passage<'a>,
        solver: &'a Solver<'a>,
        wanted: &impl Fn(Class<'_>) -> bool,
    ) -> Self {
        let Passage { weights, classes, states } = passage;
        let sizes = classes.iter().filter(|&class| wanted(class)).map(|class| class.states.len());
        let large = sizes.clone().filter(|&size| size > linear::MODERATE).count();
        let at_hubs = if sizes.clone().next().is_some() { rounding_at_hubs(weights) } else { 0.0 };
        let rounding = at_hubs + ROUNDING_IN_LINE * sizes.count() as f64;
        let tolerance = spare_tolerance(solver, *states, rounding) / large.max(1) as f64;
        Self {
            passage,
            cutter: Cutter::new(weights, classes),
            solver,
            tolerance,
            errors: vec![at_hubs; classes.count()],
            accuracy: Accuracy::EXACT,
        }
    }

    /// Notes that the figures of `heir`'s class are built on those of `state`.
    fn inherit(&mut self, heir: usize, state: usize) {
        let [heir, class] =
            [heir, state].map(|state| self.passage.classes.labels()[state] as usize);
        self.errors[heir] = self.errors[heir].max(self.errors[class]);
    }

    fn solve(
        &mut self,
        class: Class<'_>,
        side: Side,
        floor: Wide,
        columns: &mut [Vec<Wide>],
    ) -> Result<(), Error> {
        let own = if let &[state] = class.states {
            let leaving =
                Wide::from(self.passage.weights.row(state as usize).sum_without(state as usize));
            columns
                .iter_mut()
                .for_each(|column| column[state as usize] = column[state as usize] / leaving);
            Accuracy::EXACT
        } else if let Some(tiny) = Tiny::new(&self.passage.weights, class.states, false)
            .filter(|_| self.solver.only.is_none())
        {
            columns.iter_mut().for_each(|column| tiny.solve(side, class.states, column));
            Accuracy::TINY
        } else {
            self.solve_system(class, Task::Solve { side, floor }, columns)
                .map_err(|error| self.solver.blame(error))?
        };
        self.errors[class.index] += own.error_bound + ROUNDING_IN_LINE;
        self.accuracy =
            self.accuracy.worse(Accuracy { error_bound: self.errors[class.index], ..own });
        Ok(())
    }

    fn solve_system(
        &self,
        class: Class<'_>,
        task: Task,
        columns: &mut [Vec<Wide>],
    ) -> Result<Accuracy, Error> {
        let states = class.states.iter().map(|&state| state as usize);
        let reached =
            |column: &&mut Vec<Wide>| states.clone().any(|state| !column[state].is_zero());
        let columns: Vec<_> = columns.iter_mut().filter(reached).collect();
        if columns.is_empty() {
            return Ok(Accuracy::EXACT);
        }
        let mut local: Vec<Vec<_>> = columns
            .iter()
            .map(|column| states.clone().map(|state| column[state]).collect())
            .collect();
        let solver = Solver { tolerance: self.tolerance, ..*self.solver };
        let accuracy = linear::solve(&solver, &self.cutter.system(class)?, task, &mut local)?;
        for (column, local) in columns.into_iter().zip(local) {
            states.clone().zip(local).for_each(|(state, value)| column[state] = value);
        }
        Ok(accuracy)
    }
}

/// What is left of the tolerance for iteration, once rounding has had its allowance and `more`.
/// If that is nothing the result will be refused, but with a true account of how near it came.
pub(crate) fn spare_tolerance(solver: &Solver<'_>, states: usize, more: f64) -> f64 {
    (0.99 * solver.tolerance - rounding_allowance(states) - more)
        .max(solver.tolerance / 100.0)
        .max(f64::EPSILON)
}

/// A figure that must fit in a double.
pub(crate) fn finite(value: Wide, state: usize) -> Result<f64, Error> {
    Some(value.narrow()).filter(|value| value.is_finite()).ok_or(Error::OutOfRange { state })
}
