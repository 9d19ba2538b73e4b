//! Any graph, for many chains at once: each vertex has a cell, with one bit for each chain.
//!
//! Cells are stored in the order of their update, class by class, so a sweep writes straight
//! through memory, and the vertices of a large class can be shared among threads.

use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use chain_core::memory;
use fearless_simd::dispatch;
use rayon::prelude::*;

use crate::packed::{
    BATCH, Coins, InstructionSet, Word, add_batch, planes_for, read_counts, set_bit,
};
use crate::{Configuration, Graph, Result};

/// A band holds at least this many vertices: enough to be worth handing to another thread.
const BAND_VERTICES: usize = 1 << 12;
const MOST_BANDS: usize = 256;
/// Threads count this many words at a time.
const COUNTED_WORDS: usize = 1 << 13;
/// Runs of this many vertices are sorted by degree, which lets the processor predict the loops
/// over neighbours while vertices that were close stay close.
const SORTED_RUN: usize = 1 << 12;

/// The bits of one vertex, and the rule that updates them.
pub(crate) trait Cell: Pod + Send + Sync {
    type Heads: Pod;

    fn or(self, other: &Self) -> Self;

    /// The new value, given the union of the neighbours.
    fn decide(heads: &Self::Heads, blocked: Self) -> Self;
}

macro_rules! integer_cell {
    ($($integer:ty),*) => {$(
        impl Cell for $integer {
            type Heads = Self;

            #[inline(always)]
            fn or(self, other: &Self) -> Self {
                self | other
            }

            #[inline(always)]
            fn decide(heads: &Self, blocked: Self) -> Self {
                heads & !blocked
            }
        }
    )*};
}
integer_cell!(u8, u64);

impl Cell for Word {
    type Heads = Self;

    #[inline(always)]
    fn or(mut self, other: &Self) -> Self {
        for lane in 0..Self::LANES {
            self.0[lane] |= other.0[lane];
        }
        self
    }

    #[inline(always)]
    fn decide(heads: &Self, mut blocked: Self) -> Self {
        for lane in 0..Self::LANES {
            blocked.0[lane] = u64::decide(&heads.0[lane], blocked.0[lane]);
        }
        blocked
    }
}

/// Evaluates `$body` with `$cell` as the type that holds `$bits` chains.
macro_rules! with_cell {
    ($bits:expr, $cell:ident => $body:expr) => {
        match $bits {
            8 => {
                type $cell = u8;
                $body
            }
            64 => {
                type $cell = u64;
                $body
            }
            _ => {
                type $cell = $crate::Word;
                $body
            }
        }
    };
}
pub(crate) use with_cell;

#[derive(Debug, Clone)]
pub(crate) struct ByChain {
    cell_bits: usize,
    /// The cell of each vertex.
    places: Vec<u32>,
    classes: Vec<Class>,
    /// For each cell, how many neighbours come before its class, and how many after.
    degrees: Vec<[u32; 2]>,
    /// Earlier neighbours as cells, and later ones as cells past the end of the class.
    neighbours: Vec<u32>,
    /// Where the words of each side end. Empty cells pad a side to a whole [`BATCH`] of words.
    side_ends: [usize; 2],
}

#[derive(Debug, Clone)]
struct Class {
    side: usize,
    cells: Range<usize>,
    band: usize,
    /// Where each band starts in `neighbours`.
    band_starts: Vec<usize>,
}

impl ByChain {
    /// The size of the cell that suits this many chains.
    pub(crate) fn cell_bits_for(chains: usize) -> usize {
        [8, 64].into_iter().find(|&bits| chains <= bits).unwrap_or(Word::BITS)
    }

    /// Roughly the nanoseconds that a measured sweep of all chains in the cells takes.
    pub(crate) fn cost(graph: &Graph, cell_bits: usize) -> u64 {
        let bytes = graph.vertices() * cell_bits / 8;
        // In halves of a nanosecond, by the cache that a neighbour's cell comes from.
        let per_neighbour = match bytes {
            ..0x10_0000 => 1,
            0x10_0000..0x100_0000 => 2,
            _ if graph.lattice().is_some() => 4,
            _ => 10,
        };
        (graph.vertices()
            + bytes / 32
            + graph.degree_sum() * per_neighbour / 2
            + 3 * cell_bits
            + 200) as u64
    }

    pub(crate) fn new(graph: &Graph, cell_bits: usize) -> Result<Self> {
        let vertices = graph.vertices();
        memory::ensure(32.0 * vertices as f64 + 4.0 * graph.degree_sum() as f64)?;
        let class_of = graph.classes()?;
        let degree_of: Vec<[u32; 2]> = (0..vertices)
            .into_par_iter()
            .with_min_len(BAND_VERTICES)
            .map(|vertex| {
                let mut degree = [0; 2];
                graph
                    .neighbours(vertex)
                    .for_each(|other| degree[usize::from(class_of[other] > class_of[vertex])] += 1);
                degree
            })
            .collect();
        let mut members =
            vec![Vec::new(); class_of.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(&class_of).for_each(|(vertex, &class)| members[class as usize].push(vertex));
        members.retain(|class: &Vec<u32>| !class.is_empty());

        let cells_per_word = Word::BITS / cell_bits;
        let (mut places, mut classes) = (vec![0; vertices], Vec::new());
        let (mut next, mut side_ends) = (0, [0; 2]);
        for class in &mut members {
            class
                .chunks_mut(SORTED_RUN)
                .for_each(|run| run.sort_by_key(|&vertex| degree_of[vertex as usize]));
            let side = graph.side(class[0] as usize);
            if side == 1 {
                next = next.max(side_ends[0] * cells_per_word);
            }
            class
                .iter()
                .zip(next..)
                .for_each(|(&vertex, cell)| places[vertex as usize] = cell as u32);
            // A power of two divides evenly among the usual numbers of threads.
            let bands = 1 << (class.len() / BAND_VERTICES).clamp(1, MOST_BANDS).ilog2();
            let (cells, band) = (next..next + class.len(), class.len().div_ceil(bands));
            next = cells.end;
            side_ends[side..].fill(next.div_ceil(cells_per_word).next_multiple_of(BATCH));
            classes.push(Class { side, cells, band, band_starts: Vec::new() });
        }

        let (mut degrees, mut neighbours) =
            (vec![[0; 2]; next], memory::with_capacity(graph.degree_sum())?);
        let mut later = Vec::new();
        for (class, members) in classes.iter_mut().zip(&members) {
            for band in members.chunks(class.band) {
                class.band_starts.push(neighbours.len());
                for vertex in band.iter().map(|&vertex| vertex as usize) {
                    degrees[places[vertex] as usize] = degree_of[vertex];
                    for cell in graph.neighbours(vertex).map(|other| places[other]) {
                        match cell.checked_sub(class.cells.end as u32) {
                            Some(past) => later.push(past),
                            None => neighbours.push(cell),
                        }
                    }
                    neighbours.append(&mut later);
                }
            }
        }
        Ok(Self { cell_bits, places, classes, degrees, neighbours, side_ends })
    }

    pub(crate) fn cell_bits(&self) -> usize {
        self.cell_bits
    }

    pub(crate) fn words(&self) -> usize {
        self.side_ends[1]
    }

    pub(crate) fn bands(&self) -> usize {
        self.classes.iter().map(|class| class.band_starts.len()).max().unwrap_or(1)
    }

    /// The cell of each vertex.
    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.places.iter().map(|&cell| cell as usize)
    }

    #[inline]
    pub(crate) fn place(&self, vertex: usize) -> usize {
        self.places[vertex] as usize
    }

    /// The bit of a cell that belongs to a chain. This is the order in which counts are read.
    pub(crate) fn bit_of(&self, chain: usize) -> usize {
        let bytes = self.cell_bits / 8;
        chain % bytes * 8 + chain / bytes
    }

    /// Gives one configuration to all the chains that are `chosen`.
    pub(crate) fn set(
        &self,
        words: &mut [Word],
        chosen: impl Fn(usize) -> bool,
        configuration: &Configuration,
    ) {
        let mut chains = [Word::default()];
        (0..self.cell_bits)
            .for_each(|chain| set_bit(&mut chains, self.bit_of(chain), chosen(chain)));
        with_cell!(self.cell_bits, C => {
            let (chains, cells) = (cast_slice_mut::<Word, C>(&mut chains)[0], cast_slice_mut::<Word, C>(words));
            for (vertex, cell) in self.places().enumerate() {
                let others = C::decide(&cells[cell], chains);
                cells[cell] = if configuration.is_occupied(vertex) { others.or(&chains) } else { others };
            }
        });
    }

    pub(crate) fn sweep<C: Cell>(
        &self,
        instructions: InstructionSet,
        cells: &mut [C],
        coins: &mut [Coins],
        sides: Range<usize>,
    ) {
        for class in self.classes.iter().filter(|class| sides.contains(&class.side)) {
            let (rest, later) = cells.split_at_mut(class.cells.end);
            let (earlier, own) = rest.split_at_mut(class.cells.start);
            let update_band = |(band, (own, coins)): (usize, (&mut [C], &mut Coins))| {
                let degrees = &self.degrees[class.cells.start + band * class.band..];
                let neighbours = &self.neighbours[class.band_starts[band]..];
                dispatch!(instructions.level, _ => {
                    update(instructions, own, [earlier, later], degrees, neighbours, coins);
                });
            };
            if class.band_starts.len() == 1 {
                update_band((0, (own, &mut coins[0])));
            } else {
                own.par_chunks_mut(class.band).zip(&mut *coins).enumerate().for_each(update_band);
            }
        }
    }

    /// Counts the occupied vertices of each chain on each side. There must be a place for each bit
    /// of a cell.
    pub(crate) fn count(
        &self,
        instructions: InstructionSet,
        words: &[Word],
        sides: [&mut [f64]; 2],
    ) {
        let (even, odd) = words.split_at(self.side_ends[0]);
        for (words, totals) in
            [even, odd].into_iter().zip(sides).filter(|(words, _)| !words.is_empty())
        {
            let mut counts = [[0; 64]; 8];
            if words.len() <= COUNTED_WORDS {
                count_bits(instructions, words, &mut counts);
            } else {
                let parts = words.par_chunks(COUNTED_WORDS).map(|words| {
                    let mut part = [[0; 64]; 8];
                    count_bits(instructions, words, &mut part);
                    part
                });
                for part in parts.collect::<Vec<_>>() {
                    counts
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(part.as_flattened())
                        .for_each(|(count, part)| *count += part);
                }
            }
            dispatch!(instructions.level, _ => {
                for (counts, totals) in counts.iter().zip(totals.chunks_exact_mut(self.cell_bits / 8)) {
                    with_cell!(self.cell_bits, C => fold::<{ size_of::<C>() }>(counts, totals));
                }
            });
        }
    }
}

/// For each bit of a word, counts the words in which it is set.
fn count_bits(instructions: InstructionSet, words: &[Word], counts: &mut [[u32; 64]; 8]) {
    let mut planes = [Word::default(); COUNTED_WORDS.ilog2() as usize + 1];
    let planes = &mut planes[..planes_for(words.len() as u64)];
    dispatch!(instructions.level, simd => {
        for batch in words.as_chunks::<BATCH>().0 {
            add_batch(simd, planes, #[inline(always)] |index| batch[index].load(simd));
        }
        read_counts(simd, planes, counts);
    });
}

/// Adds up the counts at the same byte of each cell of a word.
#[inline(always)]
fn fold<const CELL_BYTES: usize>(counts: &[u32; 64], totals: &mut [f64]) {
    let mut sums = [0; CELL_BYTES];
    for cell in counts.as_chunks::<CELL_BYTES>().0 {
        sums.iter_mut().zip(cell).for_each(|(sum, count)| *sum += count);
    }
    // There are fewer than 2^31 vertices, and only the signed conversion is a vector instruction.
    totals[..CELL_BYTES]
        .iter_mut()
        .zip(sums)
        .for_each(|(total, sum)| *total = f64::from(sum as i32));
}

#[inline(always)]
fn update<C: Cell>(
    instructions: InstructionSet,
    mut own: &mut [C],
    [earlier, later]: [&[C]; 2],
    mut degrees: &[[u32; 2]],
    mut neighbours: &[u32],
    coins: &mut Coins,
) {
    while !own.is_empty() {
        let heads = coins.take::<C::Heads>(instructions, own.len());
        for ((cell, heads), &[before, after]) in own.iter_mut().zip(heads).zip(degrees) {
            let (before, rest) = neighbours.split_at(before as usize);
            let (after, rest) = rest.split_at(after as usize);
            neighbours = rest;
            let mut blocked = C::zeroed();
            for &other in before {
                blocked = blocked.or(&earlier[other as usize]);
            }
            for &other in after {
                blocked = blocked.or(&later[other as usize]);
            }
            *cell = C::decide(heads, blocked);
        }
        (own, degrees) = (&mut own[heads.len()..], &degrees[heads.len()..]);
    }
}

#[cfg(test)]
impl ByChain {
    /// The number and the cells of each band, in the order in which a sweep takes their coins.
    pub(super) fn bands_in_order(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.classes.iter().flat_map(|class| {
            let starts = class.cells.clone().step_by(class.band);
            starts.map(|start| start..class.cells.end.min(start + class.band)).enumerate()
        })
    }
}
