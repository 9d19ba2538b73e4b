//! Lists of neighbours, as the search for an order reads them.

use chain_core::memory::{self, OutOfMemory};

pub(super) const UNSEEN: u32 = u32::MAX;

pub(super) struct Adjacency {
    starts: Vec<usize>,
    neighbours: Vec<u32>,
}

impl Adjacency {
    pub fn new<I: Iterator<Item = usize>>(
        vertices: usize,
        neighbours_of: impl Fn(usize) -> I,
    ) -> Result<Self, OutOfMemory> {
        let ends = (0..vertices).map(|vertex| neighbours_of(vertex).count()).sum();
        // The search keeps about this much beside each vertex.
        memory::ensure(64.0 * vertices as f64 + 4.0 * ends as f64)?;
        let (mut starts, mut neighbours) = (vec![0], Vec::with_capacity(ends));
        for vertex in 0..vertices {
            neighbours.extend(neighbours_of(vertex).map(|neighbour| neighbour as u32));
            starts.push(neighbours.len());
        }
        Ok(Self { starts, neighbours })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The vertices and the ends of edges together: what one pass over the graph costs.
    pub fn size(&self) -> usize {
        self.len() + self.neighbours.len()
    }

    pub fn of(&self, vertex: u32) -> &[u32] {
        &self.neighbours[self.starts[vertex as usize]..self.starts[vertex as usize + 1]]
    }

    /// The vertices that `root` reaches, nearest first. It records how each was reached in
    /// `parents`, and passes over those that have a parent already.
    pub fn breadth_first(&self, root: u32, parents: &mut [u32]) -> Vec<u32> {
        let (mut reached, mut next) = (vec![root], 0);
        parents[root as usize] = root;
        while let Some(&vertex) = reached.get(next) {
            for &neighbour in self.of(vertex) {
                if parents[neighbour as usize] == UNSEEN {
                    parents[neighbour as usize] = vertex;
                    reached.push(neighbour);
                }
            }
            next += 1;
        }
        reached
    }

    /// The vertices of each component, in increasing order.
    pub fn components(&self) -> impl Iterator<Item = Vec<u32>> {
        let mut parents = vec![UNSEEN; self.len()];
        (0..self.len() as u32).filter_map(move |root| {
            let is_new = parents[root as usize] == UNSEEN;
            let mut members = is_new.then(|| self.breadth_first(root, &mut parents))?;
            members.sort_unstable();
            Some(members)
        })
    }
}

/// Where each vertex comes in an order of them all.
pub(super) fn positions(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    for (position, &vertex) in (0..).zip(order) {
        positions[vertex as usize] = position;
    }
    positions
}
