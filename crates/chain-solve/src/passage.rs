//! Linear problems over a whole chain, one class at a time.

use std::borrow::Cow;

use chain_core::{Chain, Weights, memory};
use chain_graph::{Class, Classes};

use crate::linear::{self, Cutter, Side, Task};
use crate::solver::rounding_allowance;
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

    /// The share of the tolerance that each of the `wanted` classes gets, where their errors add up.
    fn shared<'s>(&self, solver: &Solver<'s>, wanted: &impl Fn(Class<'_>) -> bool) -> Solver<'s> {
        let large = self
            .classes
            .iter()
            .filter(|&class| class.states.len() > linear::MODERATE && wanted(class))
            .count();
        Solver { tolerance: spare_tolerance(solver, self.states) / large.max(1) as f64, ..*solver }
    }

    /// For the states of each `wanted` class, which must not be closed, replaces what a visit costs
    /// by the expected sum of costs, up to and including the value of the first unwanted state.
    pub fn sum_costs(
        &self,
        solver: &Solver<'_>,
        wanted: impl Fn(Class<'_>) -> bool,
        columns: &mut [Vec<Wide>],
    ) -> Result<Accuracy, Error> {
        let (part, cutter, labels) = (
            self.shared(solver, &wanted),
            Cutter::new(&self.weights, &self.classes),
            self.classes.labels(),
        );
        let mut accuracy = Accuracy::EXACT;
        for class in self.classes.downstream_first().filter(|&class| wanted(class)) {
            for state in class.states.iter().map(|&state| state as usize) {
                for (to, weight) in self
                    .weights
                    .row(state)
                    .iter()
                    .filter(|entry| labels[entry.0] as usize != class.index)
                {
                    columns.iter_mut().for_each(|column| {
                        column[state] = column[state] + Wide::from(weight) * column[to]
                    });
                }
            }
            let task = Task::Solve { side: Side::Right, floor: FLOOR.into() };
            accuracy = accuracy.then(
                self.solve_class(&part, &cutter, class, task, columns)
                    .map_err(|error| solver.blame(error))?,
            );
        }
        Ok(accuracy)
    }

    /// Replaces a start by the expected time in each transient state, and the chance of entering
    /// the closed classes at each of their states.
    pub fn spread(
        &self,
        solver: &Solver<'_>,
        start: &[f64],
    ) -> Result<(Vec<Wide>, Accuracy), Error> {
        let part = self.shared(solver, &|class| !class.closed);
        let (cutter, labels) = (Cutter::new(&self.weights, &self.classes), self.classes.labels());
        let (mut columns, mut accuracy) = ([self.column(|state| start[state])?], Accuracy::EXACT);
        for class in self.classes.downstream_first().rev().filter(|class| !class.closed) {
            if class.states.iter().all(|&state| columns[0][state as usize].is_zero()) {
                continue;
            }
            let exits = || {
                let rows = class
                    .states
                    .iter()
                    .map(|&from| (from as usize, self.weights.row(from as usize)));
                rows.flat_map(|(from, row)| row.iter().map(move |(to, weight)| (from, to, weight)))
                    .filter(|exit| labels[exit.1] as usize != class.index)
            };
            // A later transient class can multiply the least of arrivals without limit.
            let last = class.states.len() > 1
                && exits().all(|(_, to, _)| self.classes.containing(to).closed);
            let task =
                Task::Solve { side: Side::Left, floor: Wide::from(if last { FLOOR } else { 0.0 }) };
            accuracy = accuracy.then(
                self.solve_class(&part, &cutter, class, task, &mut columns)
                    .map_err(|error| solver.blame(error))?,
            );
            let [column] = &mut columns;
            exits().for_each(|(from, to, weight)| {
                column[to] = column[to] + column[from] * weight.into()
            });
        }
        let [column] = columns;
        Ok((column, accuracy))
    }

    fn solve_class(
        &self,
        solver: &Solver<'_>,
        cutter: &Cutter<'_>,
        class: Class<'_>,
        task: Task,
        columns: &mut [Vec<Wide>],
    ) -> Result<Accuracy, Error> {
        let states = class.states.iter().map(|&state| state as usize);
        if let &[state] = class.states {
            let leaving = Wide::from(self.weights.row(state as usize).sum_without(state as usize));
            columns
                .iter_mut()
                .for_each(|column| column[state as usize] = column[state as usize] / leaving);
            return Ok(Accuracy::EXACT);
        }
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
        let accuracy = linear::solve(solver, &cutter.system(class)?, task, &mut local)?;
        for (column, local) in columns.into_iter().zip(local) {
            states.clone().zip(local).for_each(|(state, value)| column[state] = value);
        }
        Ok(accuracy)
    }
}

/// What is left of the tolerance for iteration, once rounding has had its allowance. If that is
/// nothing the result will be refused, but with a true account of how near it came.
pub(crate) fn spare_tolerance(solver: &Solver<'_>, states: usize) -> f64 {
    (0.99 * solver.tolerance - rounding_allowance(states))
        .max(solver.tolerance / 100.0)
        .max(f64::EPSILON)
}

/// A figure that must fit in a double.
pub(crate) fn finite(value: Wide, state: usize) -> Result<f64, Error> {
    Some(value.narrow()).filter(|value| value.is_finite()).ok_or(Error::OutOfRange { state })
}
