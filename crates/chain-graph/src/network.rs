use chain_core::{Distribution, States, TransitionMatrix, Weights, check_length};
use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeIdentifiers, NodeIndexable};
use rayon::prelude::*;

use crate::{Bipartition, Classes, Error, View, bipartite};

/// A graph with named vertices and positive weights on its edges, directed or not.
///
/// A self-loop is one edge, and counts once in its vertex's degree.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    weights: Weights,
    states: States,
    directed: bool,
}

impl Network {
    /// Takes an adjacency matrix, and numbers the vertices from 0.
    ///
    /// # Errors
    /// If the graph is undirected and the matrix is not symmetric.
    pub fn new(weights: Weights, directed: bool) -> Result<Self, Error> {
        let lopsided = |from: usize| {
            let mut entries = weights.row(from).iter();
            entries
                .find(|&(to, weight)| weights.row(to).get(from) != weight)
                .map(|(to, _)| (from, to))
        };
        match (!directed).then(|| weights.par_states().filter_map(lopsided).min()).flatten() {
            Some((from, to)) => Err(Error::NotSymmetric { from, to }),
            None => Ok(Self::trusted(weights, directed)),
        }
    }

    /// Takes the undirected graph whose edges are on and above the diagonal of `weights`.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn from_triangle(weights: &Weights) -> Result<Self, Error> {
        Ok(Self::trusted(weights.mirror_upper_triangle()?, false))
    }

    pub(crate) fn trusted(weights: Weights, directed: bool) -> Self {
        Self { states: States::numbered(weights.size()), weights, directed }
    }

    /// Takes `(from, to, weight)` edges. Parallel ones are added up, and a weight of 0 is no edge.
    ///
    /// # Errors
    /// If an index is `vertices` or more, or a weight is negative or not finite.
    pub fn from_edges(
        vertices: usize,
        edges: impl IntoIterator<Item = (usize, usize, f64)>,
        directed: bool,
    ) -> Result<Self, Error> {
        let entries = edges.into_iter().flat_map(|(from, to, weight)| {
            std::iter::once((from, to, weight))
                .chain((!directed && from != to).then_some((to, from, weight)))
        });
        Ok(Self::trusted(Weights::from_triplets(vertices, entries)?, directed))
    }

    /// Takes any petgraph graph. The vertices are numbered in the order of its node identifiers.
    ///
    /// # Errors
    /// If it has no vertices, or a weight is negative or not finite.
    ///
    /// # Examples
    /// ```
    /// use chain_graph::Network;
    ///
    /// let roads = petgraph::graph::UnGraph::<(), f64>::from_edges([(0, 1, 3.0), (1, 2, 1.0)]);
    /// let walk = Network::from_petgraph(&roads, |road| *road.weight())?.walk()?;
    /// assert_eq!(walk.get(1, 0), 0.75);
    /// # Ok::<(), chain_graph::Error>(())
    /// ```
    pub fn from_petgraph<G>(
        graph: G,
        mut weight: impl FnMut(G::EdgeRef) -> f64,
    ) -> Result<Self, Error>
    where
        G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable + GraphProp,
    {
        // A graph with removed nodes has gaps among its indices.
        let mut number = vec![0; graph.node_bound()];
        let vertices = graph
            .node_identifiers()
            .enumerate()
            .map(|(at, node)| number[graph.to_index(node)] = at)
            .count();
        let number = |node| number[graph.to_index(node)];
        let edges = graph
            .edge_references()
            .map(|edge| (number(edge.source()), number(edge.target()), weight(edge)));
        Self::from_edges(vertices, edges, graph.is_directed())
    }

    /// Replaces what the vertices are called.
    ///
    /// # Errors
    /// If their number differs.
    pub fn with_states(self, states: States) -> Result<Self, Error> {
        check_length(states.len(), self.vertex_count())?;
        Ok(Self { states, ..self })
    }

    /// The adjacency matrix, which is symmetric if the graph is undirected.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// What the vertices are called.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// Gives up the adjacency matrix and the names.
    pub fn into_parts(self) -> (Weights, States) {
        (self.weights, self.states)
    }

    /// Whether the edges have a direction.
    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// How many vertices there are.
    pub fn vertex_count(&self) -> usize {
        self.weights.size()
    }

    /// How many edges there are.
    pub fn edge_count(&self) -> usize {
        let entries = self.weights.entry_count();
        if self.directed { entries } else { (entries + self.loops().count()) / 2 }
    }

    /// The vertices that an edge leads to from `vertex`, in increasing order.
    ///
    /// # Panics
    /// If there is no such vertex.
    #[inline]
    pub fn neighbours(&self, vertex: usize) -> &[u32] {
        self.weights.row(vertex).targets
    }

    /// The vertices that have a self-loop.
    pub fn loops(&self) -> impl Iterator<Item = usize> {
        (0..self.vertex_count()).filter(|&vertex| self.weights.row(vertex).get(vertex) > 0.0)
    }

    /// The graph for petgraph's algorithms. An undirected edge appears once each way.
    pub fn view(&self) -> View<'_> {
        View::new(&self.weights)
    }

    /// The random walk, which stays for ever at a vertex with no way out.
    /// [`TransitionMatrix::lazy`] makes it lazy.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn walk(&self) -> Result<TransitionMatrix, Error> {
        Ok(TransitionMatrix::from_weights(self.weights.try_clone()?)?
            .with_states(self.states.clone())?)
    }

    /// The connected components, or the strongly connected ones if the graph is directed.
    /// The graph is connected if they are [irreducible](Classes::is_irreducible).
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn components(&self) -> Result<Classes, Error> {
        Classes::of_weights(&self.weights)
    }

    /// Two sides with no edge within either, or else an odd cycle.
    ///
    /// # Errors
    /// If the graph is directed.
    pub fn bipartition(&self) -> Result<Bipartition, Error> {
        if self.directed { Err(Error::Directed) } else { Ok(bipartite::split(&self.weights)) }
    }

    /// For each component, its vertices and the walk's stationary distribution over them: each
    /// vertex's degree over the component's total degree.
    ///
    /// # Errors
    /// If the graph is directed.
    pub fn stationary(&self) -> Result<Vec<(Vec<u32>, Distribution)>, Error> {
        if self.directed {
            return Err(Error::Directed);
        }
        let degrees = self.weights.row_sums();
        let of_component = |vertices: &[u32]| match vertices {
            [_] => Distribution::uniform(1),
            _ => Distribution::from_weights(
                vertices.iter().map(|&vertex| degrees[vertex as usize]).collect::<Vec<_>>(),
            ),
        };
        self.components()?
            .iter()
            .map(|class| Ok((class.states.to_vec(), of_component(class.states)?)))
            .collect()
    }
}
