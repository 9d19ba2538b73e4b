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
        let cutter = Cutter::new(&self.weights, &self.classes);
        let mut pass = Pass::new(self, &cutter, solver, &wanted);
        for class in self.classes.downstream_first().filter(|&class| wanted(class)) {
            for (from, to, weight) in cutter.exits(class) {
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
        let cutter = Cutter::new(&self.weights, &self.classes);
        let mut pass = Pass::new(self, &cutter, solver, &|class| !class.closed);
        let mut column = self.column(|state| start[state])?;
        for class in self.classes.downstream_first().rev().filter(|class| !class.closed) {
            // A later transient class can multiply the least of arrivals without limit.
            let last = class.states.len() > 1
                && cutter.exits(class).all(|(_, to, _)| self.classes.containing(to).closed);
            let floor = Wide::from(if last { FLOOR } else { 0.0 });
            pass.solve(class, Side::Left, floor, std::slice::from_mut(&mut column))?;
            for (from, to, weight) in cutter.exits(class) {
                column[to] = column[to] + column[from] * weight.into();
                pass.inherit(to, from);
            }
        }
        Ok((column, pass.accuracy))
    }
}

/// Classes being solved in turn. Their errors add up along each line of them.
struct Pass<'a> {
    passage: &'a Passage<'a>,
    cutter: &'a Cutter<'a>,
    solver: &'a Solver<'a>,
    /// What each class may add to the error.
    tolerance: f64,
    errors: Vec<f64>,
    accuracy: Accuracy,
}

impl<'a> Pass<'a> {
    fn new(
        passage: &'a Passage<'a>,
        cutter: &'a Cutter<'a>,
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
            cutter,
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
        let mut columns: Vec<_> = columns.iter_mut().filter(reached).collect();
        if columns.is_empty() {
            return Ok(Accuracy::EXACT);
        }
        let (mut local, others): (Vec<_>, Vec<_>) =
            columns.iter_mut().map(|column| take_out(class.states, column)).unzip();
        let solver = Solver { tolerance: self.tolerance, ..*self.solver };
        let accuracy = linear::solve(&solver, &self.cutter.system(class)?, task, &mut local)?;
        for ((column, local), others) in columns.into_iter().zip(local).zip(others) {
            put_back(class.states, local, others, column);
        }
        Ok(accuracy)
    }
}

/// The entries of `states`, which rise. If they are most of the column they take its memory, and the
/// other entries come apart.
fn take_out(states: &[u32], column: &mut Vec<Wide>) -> (Vec<Wide>, Option<Vec<Wide>>) {
    if 2 * states.len() <= column.len() {
        return (states.iter().map(|&state| column[state as usize]).collect(), None);
    }
    let (mut own, mut members, mut all) = (std::mem::take(column), states.iter().peekable(), 0..);
    let others =
        own.extract_if(.., |_| members.next_if_eq(&&all.next().unwrap_or(0)).is_none()).collect();
    (own, Some(others))
}

/// Undoes [`take_out`].
fn put_back(states: &[u32], mut own: Vec<Wide>, others: Option<Vec<Wide>>, column: &mut Vec<Wide>) {
    let Some(mut others) = others else {
        return states.iter().zip(own).for_each(|(&state, value)| column[state as usize] = value);
    };
    let mut left = states.len();
    own.reserve_exact(others.len());
    own.resize(left + others.len(), Wide::ZERO);
    for state in (0..own.len()).rev() {
        let is_member = states[..left].last() == Some(&(state as u32));
        left -= usize::from(is_member);
        own[state] = if is_member { own[left] } else { others.pop().unwrap_or(Wide::ZERO) };
    }
    *column = own;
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
