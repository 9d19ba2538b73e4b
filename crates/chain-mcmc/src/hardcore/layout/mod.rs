//! The choice between the two ways of packing chains into words, and what they have in common.

mod by_chain;
mod by_site;
#[cfg(test)]
mod tests;

use bytemuck::cast_slice_mut;
use chain_core::MAX_STATES;
use rand::Rng;

use self::by_chain::{ByChain, with_cell};
use self::by_site::BySite;
use super::{Configuration, Fugacity, Graph};
use crate::Result;
use crate::packed::{Chance, Coins, InstructionSet, Word, bit};

#[derive(Debug, Clone)]
pub(super) enum Layout {
    BySite(BySite),
    ByChain(ByChain),
}

impl Layout {
    /// The faster layout for this many chains, with the nanoseconds that a sweep of one state takes.
    /// The choice depends on the arguments alone, so it is the same on every machine.
    pub(super) fn choose(graph: &Graph, fugacity: Fugacity, chains: usize) -> Result<(Self, u64)> {
        let tossing =
            |tosses: usize| if fugacity == Fugacity::UNIFORM { 0 } else { tosses as u64 / 40 };
        let cell_bits = ByChain::cell_bits_for(chains);
        let by_chain = ByChain::cost(graph, cell_bits) + tossing(graph.vertices() * cell_bits);
        if let Some(lattice) = graph.lattice() {
            let layout = BySite::new(lattice);
            let by_site = layout.cost() + tossing(layout.tosses());
            let is_faster = by_site as f64 * chains as f64
                <= by_chain as f64 * chains.div_ceil(cell_bits) as f64;
            if is_faster || graph.vertices() > MAX_STATES {
                return Ok((Self::BySite(layout), by_site));
            }
        }
        Ok((Self::ByChain(ByChain::new(graph, cell_bits)?), by_chain))
    }

    /// How many chains share a state, which is also the number of bits that a vertex takes.
    pub(super) fn cell_bits(&self) -> usize {
        match self {
            Self::BySite(_) => 1,
            Self::ByChain(layout) => layout.cell_bits(),
        }
    }

    pub(super) fn words(&self) -> usize {
        match self {
            Self::BySite(layout) => layout.words(),
            Self::ByChain(layout) => layout.words(),
        }
    }

    /// How many runs of coins a state has, one for each band of vertices that a thread may take.
    pub(super) fn bands(&self) -> usize {
        match self {
            Self::BySite(layout) => layout.bands(),
            Self::ByChain(layout) => layout.bands(),
        }
    }

    pub(super) fn coins(&self, chance: Chance, rng: &mut impl Rng) -> Vec<Coins> {
        (0..self.bands()).map(|_| Coins::new(chance, rng)).collect()
    }

    /// Calls `visit(vertex, cell)` for every vertex.
    pub(super) fn for_each_cell(&self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::BySite(layout) => layout.for_each_site(visit),
            Self::ByChain(layout) => {
                layout.places().enumerate().for_each(|(vertex, cell)| visit(vertex, cell))
            }
        }
    }

    pub(super) fn configuration(
        &self,
        vertices: usize,
        words: &[Word],
        chain: usize,
    ) -> Result<Configuration> {
        let offset = match self {
            Self::BySite(_) => 0,
            Self::ByChain(layout) => layout.bit_of(chain),
        };
        let (mut configuration, cell_bits) = (Configuration::empty(vertices)?, self.cell_bits());
        self.for_each_cell(|vertex, cell| {
            configuration.set(vertex, bit(words, cell * cell_bits + offset))
        });
        Ok(configuration)
    }

    /// Occupies side `(first + k) % 2` in chain `k` of an empty state, on a bipartite graph.
    pub(super) fn fill_sides(
        &self,
        instructions: InstructionSet,
        words: &mut [Word],
        first: usize,
        rng: &mut impl Rng,
    ) {
        match self {
            Self::BySite(layout) => {
                layout.update_colour(
                    instructions,
                    words,
                    first % 2,
                    &mut self.coins(Chance::ALWAYS, rng),
                );
            }
            Self::ByChain(layout) => layout.fill_sides(words, first),
        }
    }

    /// Updates every vertex once. The layout by site counts the occupied ones of each side as it goes.
    #[inline]
    pub(super) fn sweep(
        &self,
        instructions: InstructionSet,
        words: &mut [Word],
        coins: &mut [Coins],
    ) -> Option<[u64; 2]> {
        match self {
            Self::BySite(layout) => {
                Some([0, 1].map(|colour| layout.update_colour(instructions, words, colour, coins)))
            }
            Self::ByChain(layout) => {
                with_cell!(layout.cell_bits(), C => layout.sweep::<C>(instructions, cast_slice_mut(words), coins));
                None
            }
        }
    }
}
