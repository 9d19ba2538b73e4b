use chain_core::{Chain, Weights};
use petgraph::graph::DiGraph;

use crate::Error;
use crate::giant::{Giant, giant};
use crate::period::Depths;
use crate::tarjan::{Components, Search, Traits};

/// The communication classes of a chain, numbered in the order of their first states.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Classes {
    labels: Vec<u32>,
    starts: Vec<u32>,
    members: Vec<u32>,
    closed: Vec<bool>,
    /// 0 where there is none.
    periods: Vec<u32>,
    downstream_first: Vec<u32>,
}

/// States that can all reach each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Class<'a> {
    /// The number of the class.
    pub index: usize,
    /// Its states, in increasing order.
    pub states: &'a [u32],
    /// Whether the chain cannot leave it.
    pub closed: bool,
    /// None for a state that cannot return, and in continuous time.
    pub period: Option<u32>,
}

impl Classes {
    /// Finds the classes of a chain, and their periods.
    ///
    /// # Errors
    /// If they do not fit in memory.
    ///
    /// # Complexity
    /// Linear in the states and transitions, with no recursion.
    pub fn of(chain: &(impl Chain + ?Sized)) -> Result<Self, Error> {
        Self::find(chain.weights(), !chain.is_continuous())
    }

    /// Finds the classes of any matrix, but no periods.
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn of_weights(weights: &Weights) -> Result<Self, Error> {
        Self::find(weights, false)
    }

    fn find(weights: &Weights, with_periods: bool) -> Result<Self, Error> {
        chain_core::memory::ensure(48.0 * weights.size() as f64)?;
        let Components { mut labels, mut traits } = components(&*weights.through_hub()?);
        if let Some(&hub) = labels.get(weights.size()) {
            // A uniform row leads to its own state, in one step where the hub takes two.
            traits[hub as usize].period = 1;
        }
        labels.truncate(weights.size());

        let count = traits.len();
        let mut downstream_first = vec![u32::MAX; count];
        let (mut closed, mut periods) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut starts = vec![0; count + 2];
        // One state speaks for an irreducible chain.
        let listed = if count == 1 { 1 } else { labels.len() };
        for label in &mut labels[..listed] {
            let number = &mut downstream_first[*label as usize];
            if *number == u32::MAX {
                *number = closed.len() as u32;
                closed.push(traits[*label as usize].closed);
                periods.push(if with_periods { traits[*label as usize].period } else { 0 });
            }
            *label = *number;
            starts[*number as usize + 2] += 1;
        }
        let mut members: Vec<_> = (0..labels.len() as u32).collect();
        (1..=count).for_each(|class| starts[class + 1] += starts[class]);
        for (state, &label) in (0..).zip(&labels[..listed]) {
            members[starts[label as usize + 1] as usize] = state;
            starts[label as usize + 1] += 1;
        }
        starts[count] = labels.len() as u32;
        starts.pop();
        Ok(Self { labels, starts, members, closed, periods, downstream_first })
    }

    /// How many classes there are.
    pub fn count(&self) -> usize {
        self.closed.len()
    }

    /// The class with this number.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    pub fn get(&self, index: usize) -> Class<'_> {
        let states = &self.members[self.starts[index] as usize..self.starts[index + 1] as usize];
        Class {
            index,
            states,
            closed: self.closed[index],
            period: Some(self.periods[index]).filter(|&period| period > 0),
        }
    }

    /// The class of a state.
    ///
    /// # Panics
    /// If there is no such state.
    #[inline]
    pub fn containing(&self, state: usize) -> Class<'_> {
        self.get(self.labels[state] as usize)
    }

    /// The number of each state's class.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The classes, in the order of their first states.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Class<'_>> + DoubleEndedIterator + Clone {
        (0..self.count()).map(|index| self.get(index))
    }

    /// The closed classes, in the order of their first states.
    pub fn closed(&self) -> impl Iterator<Item = Class<'_>> + Clone {
        self.iter().filter(|class| class.closed)
    }

    /// The classes, each after all those that it leads to.
    pub fn downstream_first(&self) -> impl DoubleEndedIterator<Item = Class<'_>> + Clone {
        self.downstream_first.iter().map(|&index| self.get(index as usize))
    }

    /// The states that the chain never leaves, in increasing order.
    pub fn absorbing(&self) -> impl Iterator<Item = usize> + Clone {
        self.closed().filter(|class| class.states.len() == 1).map(|class| class.states[0] as usize)
    }

    /// Whether every state can reach every other.
    pub fn is_irreducible(&self) -> bool {
        self.count() == 1
    }

    /// Whether no class has a period above 1.
    pub fn is_aperiodic(&self) -> bool {
        self.periods.iter().all(|&period| period <= 1)
    }

    /// Splits a class of `chain` into as many parts as its period. Within the class, each step
    /// leads from one part to the next, and from the last to the first, which holds the first state.
    ///
    /// # Panics
    /// If there is no such class, or these are not the classes of `chain`.
    pub fn cyclic_subclasses(&self, chain: &(impl Chain + ?Sized), index: usize) -> Vec<Vec<u32>> {
        let class = self.get(index);
        let Some(period @ 2..) = class.period else { return vec![class.states.to_vec()] };
        let depths = Depths::of(chain.weights(), class.states[0] as usize, |state| {
            self.labels[state] as usize == index
        });
        let mut parts = vec![Vec::new(); period as usize];
        class
            .states
            .iter()
            .for_each(|&state| parts[(depths.depth(state) % period) as usize].push(state));
        parts
    }

    /// The graph with a node for each class of `chain`, which holds its number, and an edge where
    /// one step can lead from one class to another.
    ///
    /// # Panics
    /// If these are not the classes of `chain`.
    pub fn condensation(&self, chain: &(impl Chain + ?Sized)) -> DiGraph<usize, ()> {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = (0..self.count()).map(|index| graph.add_node(index)).collect();
        let mut last_source = vec![usize::MAX; self.count()];
        for class in self.iter().filter(|class| !class.closed) {
            last_source[class.index] = class.index;
            for &to in
                class.states.iter().flat_map(|&state| chain.weights().row(state as usize).targets)
            {
                let target = self.labels[to as usize] as usize;
                if std::mem::replace(&mut last_source[target], class.index) != class.index {
                    graph.add_edge(nodes[class.index], nodes[target], ());
                }
            }
        }
        graph
    }
}

fn components(weights: &Weights) -> Components {
    let whole = |period| Components {
        labels: vec![0; weights.size()],
        traits: vec![Traits { period, closed: true }],
    };
    if weights.is_full() {
        return whole(1);
    }
    let Some(Giant { members, downstream }) = giant(weights) else {
        return Search::new(weights).finish();
    };
    let depths = members.minimum().map(|root| Depths::of(weights, root, |state| members[state]));
    let period = depths.map_or(0, |depths| depths.period);
    if members.is_full() {
        return whole(period);
    }
    let mut search = Search::new(weights);
    downstream.ones().for_each(|root| search.visit(root));
    search.add(members.ones(), Traits { period, closed: downstream.is_clear() });
    search.finish()
}
