use std::fmt;

use chain_core::memory;

use super::Graph;
use crate::Result;
use crate::packed::ones;

/// Which vertices are occupied, a bit for each. It is shown as 0s and 1s, vertex 0 first.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Configuration {
    vertices: usize,
    bits: Vec<u64>,
}

impl Configuration {
    /// The configuration with no vertex occupied.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn empty(vertices: usize) -> Result<Self> {
        Ok(Self { vertices, bits: memory::zeroed(vertices.div_ceil(64))? })
    }

    pub(crate) fn from_fn(vertices: usize, is_occupied: impl Fn(usize) -> bool) -> Result<Self> {
        let mut bits = memory::with_capacity(vertices.div_ceil(64))?;
        bits.extend((0..vertices).step_by(64).map(|first| {
            (first..vertices.min(first + 64))
                .rev()
                .fold(0, |bits, vertex| bits << 1 | u64::from(is_occupied(vertex)))
        }));
        Ok(Self { vertices, bits })
    }

    /// How many vertices there are, occupied or not.
    pub fn vertices(&self) -> usize {
        self.vertices
    }

    /// Whether a vertex is occupied.
    ///
    /// # Panics
    /// If there is no such vertex.
    #[inline]
    pub fn is_occupied(&self, vertex: usize) -> bool {
        assert!(vertex < self.vertices, "there is no vertex {vertex}");
        self.bits[vertex / 64] >> (vertex % 64) & 1 == 1
    }

    /// Occupies or empties a vertex.
    ///
    /// # Panics
    /// If there is no such vertex.
    #[inline]
    pub fn set(&mut self, vertex: usize, occupied: bool) {
        assert!(vertex < self.vertices, "there is no vertex {vertex}");
        let bits = &mut self.bits[vertex / 64];
        *bits = *bits & !(1 << (vertex % 64)) | u64::from(occupied) << (vertex % 64);
    }

    /// The bits themselves: vertex `v` is bit `v % 64` of word `v / 64`. Those left over are 0.
    pub fn words(&self) -> &[u64] {
        &self.bits
    }

    #[inline]
    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.bits
    }

    /// The occupied vertices, in increasing order.
    pub fn occupied(&self) -> impl Iterator<Item = usize> {
        self.bits
            .iter()
            .enumerate()
            .flat_map(|(index, &bits)| ones(bits).map(move |place| 64 * index + place))
    }

    /// How many vertices are occupied.
    pub fn size(&self) -> usize {
        self.bits.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Whether it has the vertices of `graph`, and no two neighbours are both occupied.
    pub fn is_feasible(&self, graph: &Graph) -> bool {
        self.vertices == graph.vertices()
            && self
                .occupied()
                .all(|vertex| !graph.neighbours(vertex).any(|other| self.is_occupied(other)))
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..self.vertices).try_for_each(|vertex| {
            formatter.write_str(if self.is_occupied(vertex) { "1" } else { "0" })
        })
    }
}
