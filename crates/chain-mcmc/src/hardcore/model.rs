use std::fmt;

use chain_core::Progress;

use super::{Configuration, Graph, Occupations, Report};
use crate::packed::Chance;
use crate::{Error, Kernel, Result, Run, Settings};

/// The factor λ by which each occupied vertex multiplies the weight of a configuration.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Fugacity(f64);

impl Fugacity {
    /// λ = 1, at which all feasible configurations are equally likely.
    pub const UNIFORM: Self = Self(1.0);

    /// Checks a fugacity.
    ///
    /// # Errors
    /// If it is negative, infinite or not a number.
    pub fn new(value: f64) -> Result<Self> {
        if value.is_finite() && value >= 0.0 {
            Ok(Self(value.abs()))
        } else {
            Err(Error::BadFugacity(value))
        }
    }

    /// λ itself.
    pub fn get(self) -> f64 {
        self.0
    }

    /// The binary digits of λ / (1 + λ) that every kernel's coin uses: at most 1074 leading ones,
    /// and the digit that then repeats for ever.
    pub fn coin_digits(self) -> (Vec<bool>, bool) {
        self.chance().digits()
    }

    /// The coin that shows heads with probability λ / (1 + λ).
    pub(crate) fn chance(self) -> Chance {
        Chance::from_odds(self.0)
    }
}

impl fmt::Display for Fugacity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The hard-core model: a distribution over the independent sets of a graph. It is cheap to clone.
#[derive(Debug, Clone, PartialEq)]
pub struct HardCore {
    graph: Graph,
    fugacity: Fugacity,
}

impl HardCore {
    /// The index of the density among the observables.
    pub const DENSITY: usize = 0;
    /// The index of |m| among the observables of a bipartite graph, where m is the occupied count of
    /// one side less that of the other, over the vertices. m² and m⁴ follow it.
    pub const ORDER: usize = 1;

    /// The model on `graph`.
    pub fn new(graph: Graph, fugacity: Fugacity) -> Self {
        Self { graph, fugacity }
    }

    /// Its graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Its fugacity.
    pub fn fugacity(&self) -> Fugacity {
        self.fugacity
    }

    /// How many observables its kernels report.
    pub fn observables(&self) -> usize {
        if self.graph.is_bipartite() { 4 } else { 1 }
    }

    /// The value for [`Kernel::persistence`]. An occupied vertex stays so for 1 + λ sweeps, and
    /// nothing around it can change meanwhile.
    pub fn persistence(&self) -> u64 {
        (self.fugacity.0 / 2.0).clamp(1.0, 256.0) as u64
    }

    /// Fills `values` for [`Trace::record`](crate::Trace::record), from the number of occupied
    /// vertices that each chain has on each [side](Graph::side).
    ///
    /// # Panics
    /// If `values` has no room for each observable of each chain.
    #[inline(always)]
    pub fn observe(&self, [even, odd]: [&[f64]; 2], values: &mut [f64]) {
        let (chains, share) = (even.len(), 1.0 / self.graph.vertices() as f64);
        let (density, rest) = values.split_at_mut(chains);
        for ((density, even), odd) in density.iter_mut().zip(even).zip(odd) {
            *density = (even + odd) * share;
        }
        if self.graph.is_bipartite() {
            let (order, rest) = rest.split_at_mut(chains);
            let (square, fourth) = rest.split_at_mut(chains);
            for (((order, square), fourth), (even, odd)) in
                order.iter_mut().zip(square).zip(fourth).zip(even.iter().zip(odd))
            {
                *order = (even - odd).abs() * share;
                *square = *order * *order;
                *fourth = *square * *square;
            }
        }
    }
}

/// What must converge besides the density.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Watch {
    /// |m|, on a bipartite graph. It is measured whether or not it must converge.
    pub order: bool,
    /// The chance that each vertex is occupied, which is not measured otherwise.
    pub marginals: bool,
}

impl Watch {
    /// The value for [`Kernel::required`].
    pub fn required(self, model: &HardCore) -> usize {
        1 + usize::from(self.order && model.graph.is_bipartite())
    }
}

/// A kernel of the hard-core model. Its step is a sweep, and it reports [`HardCore::observe`].
pub trait HardCoreKernel: Kernel {
    /// The model that it samples.
    fn model(&self) -> &HardCore;

    /// Where one of the chains in `state` is now, counting them from 0.
    ///
    /// # Errors
    /// If there is no such chain, or the configuration does not fit in memory.
    fn configuration(&self, state: &Self::State, chain: usize) -> Result<Configuration>;

    /// How often each vertex was occupied while the states had a trace, if marginals are watched.
    fn occupations(&self, states: &[&Self::State]) -> Option<Occupations>;

    /// Makes a [`Run`], finishes it and reports on it.
    ///
    /// # Errors
    /// As [`Run::new`] and [`Run::finish`].
    fn run(&self, settings: Settings, progress: Progress<'_>) -> Result<Report> {
        let mut run = Run::new(self, settings)?;
        run.finish(self, progress)?;
        Ok(Report::new(self, &run))
    }
}
