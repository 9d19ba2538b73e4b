//! Any graph, for many chains at once: each vertex has a cell, with one bit for each chain.
//!
//! Cells are stored in the order of their update, class by class, so a sweep writes straight
//! through memory, and the vertices of a large class can be shared among threads.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use chain_core::memory;
use fearless_simd::{dispatch, prelude::*, u8x64};
use rayon::prelude::*;

use super::band::{Band, Member};
use super::cell::{Cell, with_cell};
use crate::packed::{
    BATCH, Coins, InstructionSet, Word, add_batch, planes_for, read_counts, set_bit,
};
use crate::{Configuration, Graph, Result};

/// A band holds at least this many vertices: enough to be worth handing to another thread.
const BAND_VERTICES: usize = 1 << 12;
const MOST_BANDS: usize = 256;
/// Threads count this many words at a time.
const COUNTED_WORDS: usize = 1 << 13;
/// This many vertices at a time are sorted by degree, which makes long runs of one degree while
/// vertices that were close stay close.
const SORTED_VERTICES: usize = 1 << 12;

#[derive(Debug, Clone)]
pub(crate) struct ByChain {
    cell_bits: usize,
    /// The cell of each vertex.
    places: Vec<u32>,
    classes: Vec<Class>,
    /// Where the words of each side end. Empty cells pad a side to a whole [`BATCH`] of words.
    side_ends: [usize; 2],
}

#[derive(Debug, Clone)]
struct Class {
    side: usize,
    cells: Range<usize>,
    band_cells: usize,
    bands: Vec<Band>,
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
        let members = members_of_classes(graph)?;

        let cells_per_word = Word::BITS / cell_bits;
        let (mut places, mut classes) = (vec![0; vertices], Vec::new());
        let (mut next, mut side_ends) = (0, [0; 2]);
        for class in &members {
            let side = graph.side(class[0].vertex as usize);
            if side == 1 {
                next = next.max(side_ends[0] * cells_per_word);
            }
            for (member, cell) in class.iter().zip(next..) {
                places[member.vertex as usize] = cell as u32;
            }
            // A power of two divides evenly among the usual numbers of threads.
            let bands = 1 << (class.len() / BAND_VERTICES).clamp(1, MOST_BANDS).ilog2();
            let (cells, band_cells) = (next..next + class.len(), class.len().div_ceil(bands));
            next = cells.end;
            side_ends[side..].fill(next.div_ceil(cells_per_word).next_multiple_of(BATCH));
            classes.push(Class { side, cells, band_cells, bands: Vec::new() });
        }
        for (class, members) in classes.iter_mut().zip(&members) {
            let cells_around = |vertex| graph.neighbours(vertex).map(|other| places[other]);
            let band = |members| Band::new(members, class.cells.end, cell_bits, cells_around);
            class.bands = members.par_chunks(class.band_cells).map(band).collect();
        }
        Ok(Self { cell_bits, places, classes, side_ends })
    }

    pub(crate) fn cell_bits(&self) -> usize {
        self.cell_bits
    }

    pub(crate) fn words(&self) -> usize {
        self.side_ends[1]
    }

    pub(crate) fn bands(&self) -> usize {
        self.classes.iter().map(|class| class.bands.len()).max().unwrap_or(1)
    }

    /// The cell of each vertex.
    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.places.iter().map(|&cell| cell as usize)
    }

    /// The bit of a cell that belongs to a chain. This is the order in which counts are read.
    pub(crate) fn bit_of(&self, chain: usize) -> usize {
        let bytes = self.cell_bits / 8;
        chain % bytes * 8 + chain / bytes
    }

    /// Reads some of the chains from the first of the `copies` of each cell.
    pub(crate) fn configurations(
        &self,
        instructions: InstructionSet,
        words: &[Word],
        copies: usize,
        chains: Range<usize>,
    ) -> Result<Vec<Configuration>> {
        let empty = chains.clone().map(|_| Configuration::empty(self.places.len()));
        let mut found = empty.collect::<Result<Vec<_>>>()?;
        let (bytes, cell_bytes) = (cast_slice::<Word, u8>(words), self.cell_bits / 8);
        dispatch!(instructions.level, simd => {
            for (index, places) in self.places.chunks(64).enumerate() {
                // The chains that are `cell_bytes` apart share a byte.
                for first in chains.clone().take(cell_bytes) {
                    let (mut gathered, byte) = ([0; 64], first % cell_bytes);
                    for (gathered, &cell) in gathered.iter_mut().zip(places) {
                        *gathered = bytes[cell as usize * copies * cell_bytes + byte];
                    }
                    let gathered = u8x64::load_array_ref(simd, &gathered);
                    let sharers = found[first - chains.start..].iter_mut().step_by(cell_bytes);
                    for (found, bit) in sharers.zip(first / cell_bytes..) {
                        found.words_mut()[index] = (gathered & (1 << bit)).simd_ne(0).to_bitmask();
                    }
                }
            }
        });
        Ok(found)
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
            let update = |((own, band), coins): ((&mut [C], &Band), &mut Coins)| {
                band.update(instructions, own, [earlier, later], coins);
            };
            if let [band] = &class.bands[..] {
                update(((own, band), &mut coins[0]));
            } else {
                let bands = own.par_chunks_mut(class.band_cells).zip(&class.bands);
                bands.zip(&mut *coins).for_each(update);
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

/// The vertices of each class that has any, in the order of their cells.
fn members_of_classes(graph: &Graph) -> Result<Vec<Vec<Member>>> {
    let class_of = graph.classes()?;
    let mut sizes = vec![0; class_of.iter().max().map_or(0, |&last| last as usize + 1)];
    class_of.iter().for_each(|&class| sizes[class as usize] += 1);
    let mut members: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
    for (vertex, &class) in (0..).zip(&class_of) {
        members[class as usize].push(Member { vertex, degree: [0; 2] });
    }
    for (class, members) in (0..).zip(&mut members) {
        members.par_chunks_mut(SORTED_VERTICES).for_each(|members| {
            for Member { vertex, degree } in &mut *members {
                *degree =
                    graph.neighbours(*vertex as usize).fold([0; 2], |[before, after], other| {
                        let is_later = class_of[other] > class;
                        [before + u32::from(!is_later), after + u32::from(is_later)]
                    });
            }
            members.sort_by_key(|member| member.degree);
        });
    }
    members.retain(|class| !class.is_empty());
    Ok(members)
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

#[cfg(test)]
impl ByChain {
    /// The number and the cells of each band, in the order in which a sweep takes their coins.
    pub(super) fn bands_in_order(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.classes.iter().flat_map(|class| {
            let starts = class.cells.clone().step_by(class.band_cells);
            starts.map(|start| start..class.cells.end.min(start + class.band_cells)).enumerate()
        })
    }
}
