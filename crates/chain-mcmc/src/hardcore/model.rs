use super::{Fugacity, Graph};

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

    /// The value for [`Kernel::persistence`](crate::Kernel::persistence). An occupied vertex stays so for 1 + λ sweeps, and
    /// nothing around it can change meanwhile.
    pub fn persistence(&self) -> u64 {
        (self.fugacity.get() / 2.0).clamp(1.0, 256.0) as u64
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
