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

/// The sweep, as it acts on brackets.
#[derive(Debug, Clone)]
pub(super) struct BracketSweep {
    pub(super) layout: Layout,
    pub(super) instructions: InstructionSet,
    pub(super) chance: Chance,
    /// Roughly the nanoseconds that one sweep takes.
    pub(super) cost: u64,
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
        Ok(Self { layout, instructions, chance, cost: 2 * cost })
    }

    /// How many brackets move together.
    pub(super) fn width(&self) -> usize {
        self.layout.cell_bits()
    }

    /// The most memory that one set of brackets takes: two states, and tosses that are kept.
    pub(super) fn bytes(&self) -> f64 {
        let keeps_tosses = matches!(self.layout, Layout::BySite(_)) && !self.chance.is_fair();
        self.layout.bytes() as f64 * if keeps_tosses { 4.0 } else { 2.0 }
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
                let [upper, lower] = Coins::twice(
                    coins,
                    |coins| self.layout.sweep(self.instructions, first, coins),
                    |coins| self.layout.sweep(self.instructions, second, coins),
                );
                brackets.met = upper == lower;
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

    /// The one configuration in each of the first `count` brackets, which must have coalesced.
    pub(super) fn configurations(
        &self,
        brackets: &Brackets,
        count: usize,
    ) -> Result<Vec<Configuration>> {
        match &self.layout {
            Layout::BySite(layout) => Ok(vec![layout.configuration(&brackets.words)?]),
            Layout::ByChain(layout) => {
                layout.configurations(self.instructions, &brackets.words, 2, 0..count)
            }
        }
    }
}
