use std::ops::Range;

use chain_core::{Chain, Weights};
use fixedbitset::FixedBitSet;
use petgraph::visit;

/// A matrix as a directed petgraph graph, without a copy: a node for each state, and an edge for
/// each positive entry.
///
/// ```
/// use chain_core::TransitionMatrix;
/// use chain_graph::View;
/// use petgraph::visit::EdgeRef;
///
/// let chain = TransitionMatrix::from_rows([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [0.0, 0.0, 1.0]])?;
/// let surprise = petgraph::algo::dijkstra(View::of(&chain), 0, None, |edge| -edge.weight().log2());
/// assert_eq!(surprise[&2], 2.0);
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct View<'a>(&'a Weights);

/// A positive entry of the matrix behind a [`View`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Edge {
    from: usize,
    to: usize,
    weight: f64,
}

impl<'a> View<'a> {
    /// The graph of a matrix.
    pub fn new(weights: &'a Weights) -> Self {
        Self(weights)
    }

    /// The graph of a chain.
    pub fn of(chain: &'a (impl Chain + ?Sized)) -> Self {
        Self(chain.weights())
    }
}

impl visit::EdgeRef for Edge {
    type NodeId = usize;
    type EdgeId = (usize, usize);
    type Weight = f64;

    fn source(&self) -> usize {
        self.from
    }

    fn target(&self) -> usize {
        self.to
    }

    fn weight(&self) -> &f64 {
        &self.weight
    }

    fn id(&self) -> (usize, usize) {
        (self.from, self.to)
    }
}

impl visit::GraphBase for View<'_> {
    type NodeId = usize;
    type EdgeId = (usize, usize);
}

impl visit::GraphRef for View<'_> {}

impl visit::Data for View<'_> {
    type NodeWeight = ();
    type EdgeWeight = f64;
}

impl visit::GraphProp for View<'_> {
    type EdgeType = petgraph::Directed;
}

impl visit::NodeCount for View<'_> {
    fn node_count(&self) -> usize {
        self.0.size()
    }
}

impl visit::EdgeCount for View<'_> {
    fn edge_count(&self) -> usize {
        self.0.entry_count()
    }
}

impl visit::NodeIndexable for View<'_> {
    fn node_bound(&self) -> usize {
        self.0.size()
    }

    fn to_index(&self, node: usize) -> usize {
        node
    }

    fn from_index(&self, index: usize) -> usize {
        index
    }
}

impl visit::NodeCompactIndexable for View<'_> {}

impl visit::Visitable for View<'_> {
    type Map = FixedBitSet;

    fn visit_map(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.0.size())
    }

    fn reset_map(&self, map: &mut FixedBitSet) {
        map.clear();
        map.grow(self.0.size());
    }
}

impl visit::IntoNodeIdentifiers for View<'_> {
    type NodeIdentifiers = Range<usize>;

    fn node_identifiers(self) -> Range<usize> {
        0..self.0.size()
    }
}

impl<'a> visit::IntoNeighbors for View<'a> {
    type Neighbors = std::iter::Map<std::slice::Iter<'a, u32>, fn(&u32) -> usize>;

    fn neighbors(self, node: usize) -> Self::Neighbors {
        self.0.row(node).targets.iter().map(|&to| to as usize)
    }
}

impl<'a> visit::IntoEdgeReferences for View<'a> {
    type EdgeRef = Edge;
    type EdgeReferences = Box<dyn Iterator<Item = Edge> + 'a>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new(self.0.entries().map(|(from, to, weight)| Edge { from, to, weight }))
    }
}

impl<'a> visit::IntoEdges for View<'a> {
    type Edges = Box<dyn Iterator<Item = Edge> + 'a>;

    fn edges(self, from: usize) -> Self::Edges {
        Box::new(self.0.row(from).iter().map(move |(to, weight)| Edge { from, to, weight }))
    }
}
