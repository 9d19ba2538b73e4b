//! The choice between the two ways of packing chains into words, and what they have in common.

mod band;
mod by_chain;
mod by_site;
mod cell;
mod line;
#[cfg(test)]
mod tests;

use bytemuck::cast_slice_mut;
use chain_core::{MAX_STATES, stream};
use chain_graph::Lattice;
use rand::Rng;

use self::by_chain::ByChain;
use self::by_site::BySite;
pub(super) use self::cell::{Cell, with_cell};
use super::{Configuration, Fugacity, Graph};
use crate::packed::{Chance, Coins, InstructionSet, Word};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub(super) enum Layout {
    BySite(BySite),
    ByChain(ByChain),
}

impl Layout {
    /// The faster layout for this many chains, with the nanoseconds that a sweep of one state takes.
    ///
    /// The costs fix the layout and the length of a run, and so what a seed produces and what a
    /// checkpoint holds. They depend on the arguments alone, and must not follow the kernels' tuning.
    pub(super) fn choose(graph: &Graph, fugacity: Fugacity, chains: usize) -> Result<(Self, u64)> {
        let Some(lattice) = graph.lattice() else { return Self::by_chain(graph, fugacity, chains) };
        let (by_site, cell_bits) =
            (Self::by_site(lattice, fugacity), ByChain::cell_bits_for(chains));
        let by_chain = Self::cost_by_chain(graph, fugacity, cell_bits) as f64
            * chains.div_ceil(cell_bits) as f64;
        if by_site.1 as f64 * chains as f64 <= by_chain || graph.vertices() > MAX_STATES {
            return Ok(by_site);
        }
        Self::by_chain(graph, fugacity, chains)
    }

    pub(super) fn by_site(lattice: Lattice, fugacity: Fugacity) -> (Self, u64) {
        let layout = BySite::new(lattice);
        let cost = layout.cost() + tossing_cost(fugacity, layout.tosses());
        (Self::BySite(layout), cost)
    }

    pub(super) fn by_chain(
        graph: &Graph,
        fugacity: Fugacity,
        chains: usize,
    ) -> Result<(Self, u64)> {
        if graph.vertices() > MAX_STATES {
            return Err(Error::TooManySites { limit: MAX_STATES as u64 });
        }
        let cell_bits = ByChain::cell_bits_for(chains);
        Ok((
            Self::ByChain(ByChain::new(graph, cell_bits)?),
            Self::cost_by_chain(graph, fugacity, cell_bits),
        ))
    }

    fn cost_by_chain(graph: &Graph, fugacity: Fugacity, cell_bits: usize) -> u64 {
        ByChain::cost(graph, cell_bits) + tossing_cost(fugacity, graph.vertices() * cell_bits)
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

    /// The memory that a state takes, with its coins.
    pub(super) fn bytes(&self) -> usize {
        self.words() * size_of::<Word>() + self.bands() * Coins::BYTES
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

    /// The bit of a cell that belongs to a chain.
    pub(super) fn bit_of(&self, chain: usize) -> usize {
        match self {
            Self::BySite(_) => 0,
            Self::ByChain(layout) => layout.bit_of(chain),
        }
    }

    pub(super) fn configuration(
        &self,
        instructions: InstructionSet,
        words: &[Word],
        chain: usize,
    ) -> Result<Configuration> {
        match self {
            Self::BySite(layout) => layout.configuration(words),
            Self::ByChain(layout) => {
                Ok(layout.configurations(instructions, words, 1, chain..chain + 1)?.remove(0))
            }
        }
    }

    /// Occupies each vertex of one side that is free when its turn comes, in every chain.
    pub(super) fn fill_side(&self, instructions: InstructionSet, words: &mut [Word], side: usize) {
        let heads = &mut self.coins(Chance::ALWAYS, &mut stream(0, 0));
        match self {
            Self::BySite(layout) => drop(layout.update_colour(instructions, words, side, heads)),
            Self::ByChain(layout) => with_cell!(layout.cell_bits(), C => {
                layout.sweep::<C>(instructions, cast_slice_mut(words), heads, side..side + 1);
            }),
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
                with_cell!(layout.cell_bits(), C => layout.sweep::<C>(instructions, cast_slice_mut(words), coins, 0..2));
                None
            }
        }
    }

    /// Sweeps, and counts the occupied vertices on each side, for each bit of a cell.
    #[inline]
    pub(super) fn sweep_and_count(
        &self,
        instructions: InstructionSet,
        words: &mut [Word],
        coins: &mut [Coins],
        [even, odd]: [&mut [f64]; 2],
    ) {
        if let Some(counts) = self.sweep(instructions, words, coins) {
            [even[0], odd[0]] = counts.map(|count| count as f64);
        } else if let Self::ByChain(layout) = self {
            layout.count(instructions, words, [even, odd]);
        }
    }
}

/// Roughly the nanoseconds that biased coins add to a sweep.
fn tossing_cost(fugacity: Fugacity, tosses: usize) -> u64 {
    if fugacity == Fugacity::UNIFORM { 0 } else { tosses as u64 / 40 }
}
