use std::sync::Arc;

use chain_core::{States, memory};
use chain_graph::{Bipartition, Lattice, NamedGraph, Network};

use crate::{Error, Result};

/// An undirected graph without self-loops, for the hard-core model. Weights play no part.
///
/// It is made by `try_into` from a [`Lattice`], which stays a description, a [`NamedGraph`] or a
/// [`Network`], and is cheap to clone.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph(Shape);

#[derive(Debug, Clone, PartialEq)]
enum Shape {
    Lattice(Lattice),
    Network { network: Arc<Network>, sides: Arc<[bool]>, is_bipartite: bool },
}

impl Graph {
    /// The most sites that a lattice may have.
    pub const MAX_SITES: u64 = 1 << 42;

    /// How many vertices there are.
    pub fn vertices(&self) -> usize {
        match &self.0 {
            Shape::Lattice(lattice) => lattice.vertex_count(),
            Shape::Network { network, .. } => network.vertex_count(),
        }
    }

    /// What the vertices are called.
    pub fn states(&self) -> States {
        match &self.0 {
            Shape::Lattice(lattice) => States::numbered(lattice.vertex_count()),
            Shape::Network { network, .. } => network.states().clone(),
        }
    }

    /// The lattice, if the graph was given as one.
    pub fn lattice(&self) -> Option<Lattice> {
        match self.0 {
            Shape::Lattice(lattice) => Some(lattice),
            Shape::Network { .. } => None,
        }
    }

    /// The neighbours of a vertex, each once.
    ///
    /// # Panics
    /// May panic if there is no such vertex.
    #[inline]
    pub fn neighbours(&self, vertex: usize) -> impl Iterator<Item = usize> {
        match &self.0 {
            Shape::Lattice(lattice) => rayon::iter::Either::Left(lattice.neighbours(vertex)),
            Shape::Network { network, .. } => rayon::iter::Either::Right(
                network.neighbours(vertex).iter().map(|&other| other as usize),
            ),
        }
    }

    /// Whether there are two sides with no edge within either.
    pub fn is_bipartite(&self) -> bool {
        match &self.0 {
            Shape::Lattice(lattice) => lattice.is_bipartite(),
            Shape::Network { is_bipartite, .. } => *is_bipartite,
        }
    }

    /// The side of a vertex, 0 or 1. On a lattice it is the parity of the row plus the column, also
    /// on an odd torus. On other graphs that are not bipartite, side 0 is a maximal independent set.
    ///
    /// # Panics
    /// May panic if there is no such vertex.
    #[inline]
    pub fn side(&self, vertex: usize) -> usize {
        match &self.0 {
            Shape::Lattice(lattice) => (vertex / lattice.columns + vertex % lattice.columns) % 2,
            Shape::Network { sides, .. } => sides[vertex].into(),
        }
    }

    /// At least twice the number of edges, and no more than four for each site of a lattice.
    pub(crate) fn degree_sum(&self) -> usize {
        match &self.0 {
            Shape::Lattice(lattice) => 4 * lattice.vertex_count(),
            Shape::Network { network, .. } => network.weights().entry_count(),
        }
    }

    pub(crate) fn max_degree(&self) -> usize {
        match &self.0 {
            Shape::Lattice(_) => 4,
            Shape::Network { network, .. } => {
                network.weights().rows().map(|row| row.len()).max().unwrap_or(0)
            }
        }
    }

    /// A class for each vertex, never that of a neighbour. A sweep takes the classes in order.
    pub(crate) fn classes(&self) -> Result<Vec<u32>> {
        let mut classes = memory::with_capacity(self.vertices())?;
        if let Some(Lattice { rows, columns, wrap }) = self.lattice() {
            // The last row or column of an odd torus comes after the rest of its side.
            let on_seam =
                |at: usize, side: usize| usize::from(wrap && side % 2 == 1 && at + 1 == side);
            classes.extend((0..self.vertices()).map(|vertex| {
                let seams = on_seam(vertex / columns, rows) + on_seam(vertex % columns, columns);
                (3 * self.side(vertex) + seams) as u32
            }));
        } else if self.is_bipartite() {
            classes.extend((0..self.vertices()).map(|vertex| self.side(vertex) as u32));
        } else {
            let mut barred_for = vec![usize::MAX; self.max_degree() + 1];
            for vertex in 0..self.vertices() {
                for other in self.neighbours(vertex).take_while(|&other| other < vertex) {
                    barred_for[classes[other] as usize] = vertex;
                }
                classes
                    .push(barred_for.iter().take_while(|&&barred| barred == vertex).count() as u32);
            }
        }
        Ok(classes)
    }
}

impl TryFrom<Lattice> for Graph {
    type Error = Error;

    fn try_from(lattice: Lattice) -> Result<Self> {
        match lattice.vertex_count() as u64 {
            0 => Err(Error::NoVertices),
            1..=Self::MAX_SITES => Ok(Self(Shape::Lattice(lattice))),
            _ => Err(Error::TooManySites { limit: Self::MAX_SITES }),
        }
    }
}

impl TryFrom<NamedGraph> for Graph {
    type Error = Error;

    fn try_from(graph: NamedGraph) -> Result<Self> {
        match graph.lattice() {
            Some(lattice) => lattice.try_into(),
            None => graph.network()?.try_into(),
        }
    }
}

impl TryFrom<Network> for Graph {
    type Error = Error;

    fn try_from(network: Network) -> Result<Self> {
        if let Some(vertex) = network.loops().next() {
            return Err(Error::SelfLoop(network.states().name(vertex).into_owned()));
        }
        // What the search for the sides keeps.
        memory::ensure(24.0 * network.vertex_count() as f64)?;
        let (sides, is_bipartite) = match network.bipartition()? {
            Bipartition::Sides(sides) => (sides, true),
            Bipartition::OddCycle(_) => {
                // Side 0 is the first class of the greedy colouring.
                let mut blocked = vec![false; network.vertex_count()];
                for vertex in 0..blocked.len() {
                    if !blocked[vertex] {
                        network
                            .neighbours(vertex)
                            .iter()
                            .for_each(|&other| blocked[other as usize] = true);
                    }
                }
                (blocked, false)
            }
        };
        Ok(Self(Shape::Network { network: Arc::new(network), sides: sides.into(), is_bipartite }))
    }
}

impl std::str::FromStr for Graph {
    type Err = Error;

    /// Reads the name of a [`NamedGraph`].
    fn from_str(name: &str) -> Result<Self> {
        name.parse::<NamedGraph>()?.try_into()
    }
}
