//! Following every start at once, under the same coins.
//!
//! A bracket keeps the vertices that are occupied from every start, and those that are from some. A
//! vertex is surely occupied on heads if no neighbour may be, and may be if no neighbour surely is.
//! Once the two sets are equal the chain has *coalesced*: it has forgotten its start. On a bipartite
//! graph this is the same as running the two chains that start with one side full.

use bytemuck::{cast_slice, cast_slice_mut};
use chain_core::{Progress, memory};
use rand::Rng;

use super::layout::{Cell, Layout, with_cell};
use super::{Configuration, HardCore};
use crate::Result;
use crate::packed::{Chance, Coins, InstructionSet, Word, bit};

impl<C: Cell> Cell for [C; 2] {
    type Heads = C::Heads;

    #[inline(always)]
    fn or(self, other: &Self) -> Self {
        [self[0].or(&other[0]), self[1].or(&other[1])]
    }

    #[inline(always)]
    fn decide(heads: &C::Heads, [surely, maybe]: Self) -> Self {
        [C::decide(heads, maybe), C::decide(heads, surely)]
    }
}

/// The sweep, as it acts on brackets.
#[derive(Debug, Clone)]
pub(super) struct BracketSweep {
    pub(super) layout: Layout,
    pub(super) instructions: InstructionSet,
    pub(super) chance: Chance,
    /// Roughly the nanoseconds that one sweep takes.
    pub(super) cost: u64,
    vertices: usize,
}

/// One bracket for each bit of a cell.
pub(super) struct Brackets {
    /// By site, the two extreme chains one after the other. By chain, a pair of cells for each vertex.
    words: Vec<Word>,
    /// By site, whether the chains were equal after the last sweep.
    met: bool,
}

impl BracketSweep {
    pub(super) fn new(model: &HardCore, brackets: usize) -> Result<Self> {
        let (graph, fugacity) = (model.graph(), model.fugacity());
        let (layout, cost) = match graph.is_bipartite() {
            true => Layout::choose(graph, fugacity, brackets)?,
            false => Layout::by_chain(graph, fugacity, brackets)?,
        };
        let (instructions, chance) = (InstructionSet::default(), fugacity.chance());
        Ok(Self { layout, instructions, chance, cost: 2 * cost, vertices: graph.vertices() })
    }

    /// How many brackets move together.
    pub(super) fn width(&self) -> usize {
        self.layout.cell_bits()
    }

    /// Brackets that hold every configuration.
    pub(super) fn open(&self) -> Result<Brackets> {
        let mut words = memory::zeroed(2 * self.layout.words())?;
        match &self.layout {
            // Side 0 is updated first, so only side 1 matters: it is full in one chain, and empty in the other.
            Layout::BySite(layout) => {
                self.layout.fill_side(self.instructions, &mut words[..layout.words()], 1)
            }
            Layout::ByChain(layout) => with_cell!(self.width(), C => {
                let cells = cast_slice_mut::<Word, [C; 2]>(&mut words);
                layout.places().for_each(|cell| bytemuck::bytes_of_mut(&mut cells[cell][1]).fill(u8::MAX));
            }),
        }
        Ok(Brackets { words, met: false })
    }

    pub(super) fn sweep(&self, brackets: &mut Brackets, coins: &mut [Coins]) {
        match &self.layout {
            Layout::BySite(layout) => {
                let (first, second) = brackets.words.split_at_mut(layout.words());
                if brackets.met {
                    self.layout.sweep(self.instructions, first, coins);
                    return;
                }
                // One chain's sides contain the other's, so equal counts mean equal chains.
                let counts = self.layout.sweep(self.instructions, second, &mut coins.to_vec());
                brackets.met = counts == self.layout.sweep(self.instructions, first, coins);
            }
            Layout::ByChain(layout) => with_cell!(self.width(), C => {
                layout.sweep::<[C; 2]>(self.instructions, cast_slice_mut(&mut brackets.words), coins, 0..2);
            }),
        }
    }

    /// Whether each bracket has coalesced.
    pub(super) fn coalesced(&self, brackets: &Brackets) -> impl Iterator<Item = bool> {
        let mut open = [Word::default()];
        match &self.layout {
            Layout::BySite(_) => open[0].0[0] = u64::from(!brackets.met),
            Layout::ByChain(_) => with_cell!(self.width(), C => {
                let cells = cast_slice::<Word, [C; 2]>(&brackets.words).iter();
                let open = &mut cast_slice_mut::<Word, C>(&mut open)[0];
                *open = cells.fold(*open, |open, [surely, maybe]| open.or(&C::decide(maybe, *surely)));
            }),
        }
        (0..self.width()).map(move |bracket| !bit(&open, self.layout.bit_of(bracket)))
    }

    /// The sweeps that each of a fresh set of brackets takes to coalesce, if at most `limit`.
    pub(super) fn coalescence_times(
        &self,
        rng: &mut impl Rng,
        limit: u64,
        progress: Progress<'_>,
    ) -> Result<Vec<Option<u64>>> {
        let (mut brackets, mut coins) = (self.open()?, self.layout.coins(self.chance, rng));
        let mut times = vec![None; self.width()];
        let mut sweeps = 0;
        while sweeps < limit && times.contains(&None) {
            // Looking costs as much as a sweep, and a time that is late by a hundredth is harmless.
            let run = (1 + sweeps / 128).min(limit - sweeps);
            (0..run).for_each(|_| self.sweep(&mut brackets, &mut coins));
            sweeps += run;
            for (time, coalesced) in times.iter_mut().zip(self.coalesced(&brackets)) {
                *time = time.or(coalesced.then_some(sweeps));
            }
            progress.report(0.0)?;
        }
        Ok(times)
    }

    /// The one configuration in a bracket that has coalesced.
    pub(super) fn configuration(
        &self,
        brackets: &Brackets,
        bracket: usize,
    ) -> Result<Configuration> {
        let copies = if matches!(self.layout, Layout::BySite(_)) { 1 } else { 2 };
        self.layout.read(self.vertices, &brackets.words, copies * self.width(), bracket)
    }
}
