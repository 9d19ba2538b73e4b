//! Small models as explicit chains.

use chain_core::{Distribution, States, TransitionMatrix, Weights, memory};
use rayon::prelude::*;

use super::{Configuration, Dynamics, HardCore};
use crate::{Error, Result};

/// Every feasible configuration of a small model, as the states of its chains.
///
/// They are sorted as binary numbers in which vertex 0 is the lowest digit.
///
/// # Examples
/// ```
/// use chain_core::Chain;
/// use chain_mcmc::{Dynamics, Fugacity, HardCore, StateSpace};
///
/// let edge = HardCore::new("path:2".parse()?, Fugacity::UNIFORM);
/// let chain = StateSpace::new(&edge, 100)?.matrix(Dynamics::Textbook)?;
/// assert_eq!(chain.states().iter().collect::<Vec<_>>(), ["00", "10", "01"]);
/// assert_eq!(chain.get(0, 1), 0.25);
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct StateSpace {
    model: HardCore,
    /// For each state but the empty one, its highest vertex and the state without that.
    parents: Vec<(u32, u32)>,
    /// For each vertex, the pairs of states that differ only there: without it, and with it.
    flips: Vec<Vec<(u32, u32)>>,
}

impl StateSpace {
    /// The highest limit on the number of states.
    pub const MAX_STATES: usize = 1 << 23;

    /// Lists the configurations.
    ///
    /// # Errors
    /// If there are more than `limit` or [`Self::MAX_STATES`], or they do not fit in memory.
    ///
    /// # Complexity
    /// O(states × vertices) time, and memory for the entries of the textbook matrix.
    pub fn new(model: &HardCore, limit: usize) -> Result<Self> {
        let (graph, limit) = (model.graph(), limit.min(Self::MAX_STATES));
        if graph.vertices() >= limit {
            return Err(Error::TooManyConfigurations { limit });
        }
        let mut parents: Vec<(u32, u32)> = vec![(0, 0)];
        let mut flips: Vec<Vec<(u32, u32)>> = Vec::new();
        let mut is_neighbour = vec![false; graph.vertices()];
        // The state that adding the current vertex leads to, if it is free.
        let mut added: Vec<Option<u32>> = Vec::new();
        for vertex in 0..graph.vertices() {
            graph.neighbours(vertex).for_each(|other| is_neighbour[other] = true);
            added.clear();
            let mut own = Vec::new();
            for state in 0..parents.len() {
                let (highest, rest) = parents[state];
                let free = state == 0
                    || (added[rest as usize].is_some() && !is_neighbour[highest as usize]);
                added.push(free.then_some(parents.len() as u32));
                if free {
                    own.push((state as u32, parents.len() as u32));
                    parents.push((vertex as u32, state as u32));
                }
            }
            if parents.len() > limit {
                return Err(Error::TooManyConfigurations { limit });
            }
            graph.neighbours(vertex).for_each(|other| is_neighbour[other] = false);
            flips.push(own);
        }
        let mut space = Self { model: model.clone(), parents, flips };
        space.complete_flips()?;
        Ok(space)
    }

    /// So far a vertex's flips are those where it is the highest. Each of those carries over to the
    /// states that add higher vertices.
    fn complete_flips(&mut self) -> Result<()> {
        let entries: usize = (0..self.len()).map(|state| self.vertices_of(state).count()).sum();
        memory::ensure(16.0 * entries as f64)?;
        let mut added = vec![0; self.len()];
        for vertex in 0..self.flips.len() {
            let (lower, rest) = self.flips.split_at_mut(vertex);
            rest[0].iter().for_each(|&(without, with)| added[without as usize] = with);
            let first = rest[0][0].1;
            for flips in lower {
                for index in 0..flips.len() {
                    let (without, with) = flips[index];
                    if added[with as usize] >= first {
                        flips.push((added[without as usize], added[with as usize]));
                    }
                }
            }
        }
        Ok(())
    }

    /// How many feasible configurations there are.
    #[expect(clippy::len_without_is_empty, reason = "the empty configuration is always feasible")]
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// The configuration of a state.
    ///
    /// # Errors
    /// If it does not fit in memory.
    ///
    /// # Panics
    /// If there is no such state.
    pub fn configuration(&self, state: usize) -> Result<Configuration> {
        let mut configuration = Configuration::empty(self.model.graph().vertices())?;
        self.vertices_of(state).for_each(|vertex| configuration.set(vertex, true));
        Ok(configuration)
    }

    /// The model's distribution over the states, which is stationary for both chains.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn distribution(&self) -> Result<Distribution> {
        let fugacity = self.model.fugacity().get();
        let sizes: Vec<i32> =
            (0..self.len()).map(|state| self.vertices_of(state).count() as i32).collect();
        let heaviest = if fugacity > 1.0 { sizes.iter().copied().fold(0, i32::max) } else { 0 };
        let weights: Vec<f64> = sizes.iter().map(|size| fugacity.powi(size - heaviest)).collect();
        Ok(Distribution::from_weights(weights)?)
    }

    /// The matrix of one update of the textbook chain, which is sparse, or of one sweep, which is
    /// full. Its states are named by their 0s and 1s, vertex 0 first.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn matrix(&self, dynamics: Dynamics) -> Result<TransitionMatrix> {
        let weights = match dynamics {
            Dynamics::Textbook => self.textbook_weights()?,
            Dynamics::Sweep => self.sweep_weights()?,
        };
        let names = (0..self.len()).map(|state| {
            let mut digits = vec![b'0'; self.model.graph().vertices()];
            self.vertices_of(state).for_each(|vertex| digits[vertex] = b'1');
            String::from_utf8(digits).expect("digits are text")
        });
        Ok(TransitionMatrix::new(weights)?.with_states(States::named(names)?)?)
    }

    fn textbook_weights(&self) -> Result<Weights> {
        let vertices = self.model.graph().vertices() as f64;
        let [tails, heads] = self.coin();
        let flips =
            self.flips.iter().flatten().map(|&(without, with)| (without as usize, with as usize));
        memory::ensure(64.0 * flips.clone().count() as f64 + 2.0 * vertices * self.len() as f64)?;
        // For each state, how many vertices are free and empty, and how many are occupied.
        let mut movable = vec![[0.0; 2]; self.len()];
        for (without, with) in flips.clone() {
            movable[without][0] += 1.0;
            movable[with][1] += 1.0;
        }
        let stays = movable.iter().enumerate().map(|(state, [free, occupied])| {
            let blocked = vertices - free - occupied;
            (state, state, (blocked + free * tails + occupied * heads) / vertices)
        });
        let moves = flips.flat_map(|(without, with)| {
            [(without, with, heads / vertices), (with, without, tails / vertices)]
        });
        Ok(Weights::from_triplets(self.len(), moves.chain(stays))?)
    }

    fn sweep_weights(&self) -> Result<Weights> {
        let classes = self.model.graph().classes()?;
        let mut order: Vec<usize> = (0..classes.len()).collect();
        order.sort_by_key(|&vertex| classes[vertex]);
        let [tails, heads] = self.coin();
        let mut matrix: Vec<f64> = memory::zeroed(self.len() * self.len())?;
        matrix.par_chunks_mut(self.len()).enumerate().with_min_len(64).for_each(|(state, row)| {
            row[state] = 1.0;
            for &(without, with) in order.iter().flat_map(|&vertex| &self.flips[vertex]) {
                let either = row[without as usize] + row[with as usize];
                (row[without as usize], row[with as usize]) = (either * tails, either * heads);
            }
        });
        Ok(Weights::from_dense(self.len(), matrix)?)
    }

    fn coin(&self) -> [f64; 2] {
        let fugacity = self.model.fugacity().get();
        [1.0, fugacity].map(|weight| weight / (1.0 + fugacity))
    }

    fn vertices_of(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(state), |&state| Some(self.parents[state].1 as usize))
            .take_while(|&state| state != 0)
            .map(|state| self.parents[state].0 as usize)
    }
}
