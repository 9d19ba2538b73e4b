//! One lattice packed a site to a bit, so that many sites of a colour are updated at once.
//!
//! The colour of a site is the parity of its row plus its column. Column `c` is bit `c / lines` of
//! line `c % lines`, and a line is an array of 64-bit lanes, one for each row where it has that
//! colour. All four neighbours of a site are then the same bit of other lanes, and no shift is
//! needed but at the first and last line. Those read shifted copies, called ghosts.

use bytemuck::{cast_slice, cast_slice_mut};
use chain_graph::Lattice;
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::line::Occupied;
use crate::packed::{Coins, InstructionSet, Word, ones};
use crate::{Configuration, Result};

/// A band holds about this many sites of a colour: enough to be worth handing to another thread.
const BAND_SITES: usize = 1 << 21;
const MOST_BANDS: usize = 256;
/// One before the first line, one after the last, and one for the seam of a torus.
const GHOSTS: usize = 3;
/// With no more rows than this, no line fills a word.
const NARROW_ROWS: usize = 2 * (Word::LANES - 1);
/// The lanes of a narrow lattice that are updated together, within the first-level cache.
const NARROW_LANES: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct BySite {
    rows: usize,
    columns: usize,
    /// Whether `rows` are the columns of the lattice that was given.
    transposed: bool,
    wrap: bool,
    /// Even, so that the columns of a line have one parity.
    lines: usize,
    /// Lanes from one line to the next. At least one is empty, and borders both.
    stride: usize,
    lines_per_band: usize,
    /// Its line and its bit.
    last_column: (usize, usize),
}

impl BySite {
    pub(crate) fn new(lattice: Lattice) -> Self {
        let [upright, transposed] = [false, true].map(|turn| Self::oriented(lattice, turn));
        if transposed.cost() < upright.cost() { transposed } else { upright }
    }

    pub(crate) fn oriented(lattice: Lattice, transposed: bool) -> Self {
        let (mut rows, mut columns) = (lattice.rows, lattice.columns);
        if transposed {
            (rows, columns) = (columns, rows);
        }
        let mut lines = columns.div_ceil(64).next_multiple_of(2);
        // Across an odd seam the first and last columns are neighbours of one colour.
        while lattice.wrap && columns > 2 && (columns - 1) % lines == 0 {
            lines += 2;
        }
        let lanes = rows.div_ceil(2) + 1;
        let stride = if lanes > Word::LANES { lanes.next_multiple_of(Word::LANES) } else { lanes };
        let bands = (lines * lanes * 64 / BAND_SITES).clamp(1, MOST_BANDS);
        let lines_per_band = (lines - 1).div_ceil(bands);
        let (wrap, last_column) = (lattice.wrap, ((columns - 1) % lines, (columns - 1) / lines));
        Self { rows, columns, transposed, wrap, lines, stride, lines_per_band, last_column }
    }

    /// Roughly the nanoseconds that a sweep of one chain takes.
    pub(crate) fn cost(&self) -> u64 {
        let lanes = self.rows.div_ceil(2);
        let line = 10 + lanes / Word::LANES * 4 + lanes % Word::LANES * 2;
        (2 * self.lines * line + lanes + 80) as u64
    }

    /// Roughly how many coins a sweep takes, those for unused bits included.
    pub(crate) fn tosses(&self) -> usize {
        64 * self.lines * self.rows
    }

    pub(crate) fn bands(&self) -> usize {
        (self.lines - 1).div_ceil(self.lines_per_band)
    }

    pub(crate) fn words(&self) -> usize {
        2 * self.colour_lanes() / Word::LANES
    }

    fn colour_lanes(&self) -> usize {
        ((self.lines + GHOSTS) * self.stride).next_multiple_of(Word::LANES)
    }

    /// Calls `visit(lane, vertex, step, sites)` for every lane. Its bit `k` holds `vertex + k * step`,
    /// for `k` below `sites`.
    fn for_each_lane(&self, mut visit: impl FnMut(usize, usize, usize, usize)) {
        let (row_step, column_step) =
            if self.transposed { (1, self.rows) } else { (self.columns, 1) };
        // Taking a few rows at a time keeps both the lanes and the vertices in the cache.
        for top in (0..self.rows).step_by(16) {
            for line in 0..self.lines.min(self.columns) {
                let sites = (self.columns - line).div_ceil(self.lines);
                for row in top..self.rows.min(top + 16) {
                    let lane =
                        (row + line) % 2 * self.colour_lanes() + (line + 1) * self.stride + row / 2;
                    visit(
                        lane,
                        row * row_step + line * column_step,
                        self.lines * column_step,
                        sites,
                    );
                }
            }
        }
    }

    /// Calls `visit(vertex, bit)` for every site, with the index of the bit that holds it.
    pub(crate) fn for_each_site(&self, mut visit: impl FnMut(usize, usize)) {
        self.for_each_lane(|lane, vertex, step, sites| {
            (0..sites).for_each(|bit| visit(vertex + bit * step, 64 * lane + bit))
        });
    }

    pub(crate) fn configuration(&self, words: &[Word]) -> Result<Configuration> {
        let mut configuration = Configuration::empty(self.rows * self.columns)?;
        let lanes: &[u64] = cast_slice(words);
        self.for_each_lane(|lane, vertex, step, _| {
            ones(lanes[lane]).for_each(|bit| configuration.set(vertex + bit * step, true))
        });
        Ok(configuration)
    }

    /// Updates every site of one colour, and returns how many are then occupied.
    pub(crate) fn update_colour(
        &self,
        instructions: InstructionSet,
        words: &mut [Word],
        colour: usize,
        coins: &mut [Coins],
    ) -> u64 {
        let (even, odd) = cast_slice_mut::<Word, u64>(words).split_at_mut(self.colour_lanes());
        let (own, other) = if colour == 0 { (even, odd) } else { (odd, even) };
        let own = &mut own[self.stride..][..self.lines * self.stride];

        // The seam's ghost needs the first line as it is after its update.
        let mut occupied = dispatch!(instructions.level, simd => {
            self.copy_end_ghosts(own, other);
            let first = &mut own[..self.stride];
            let occupied = self.update_lines(simd, instructions, colour, 0, first, other, &mut coins[0]);
            self.copy_seam_ghost(own, other);
            occupied
        });
        let (rest, other) = (&mut own[self.stride..], &*other);
        let update_band = |(band, (lines, coins)): (usize, (&mut [u64], &mut Coins))| {
            let first = 1 + band * self.lines_per_band;
            if self.rows <= NARROW_ROWS {
                return self.update_narrow(instructions, colour, first, lines, other, coins);
            }
            dispatch!(instructions.level, simd => {
                self.update_lines(simd, instructions, colour, first, lines, other, coins)
            })
        };
        occupied += if let [coins] = coins {
            update_band((0, (rest, coins)))
        } else {
            let bands = rest.par_chunks_mut(self.lines_per_band * self.stride);
            bands.zip(coins).enumerate().map(update_band).sum()
        };
        occupied
    }

    /// The bits of a line's lanes that hold sites.
    #[inline(always)]
    fn mask(&self, line: usize) -> u64 {
        let (last_line, last_bit) = self.last_column;
        u64::MAX.unbounded_shr(64 - last_bit as u32 - u32::from(line <= last_line))
    }

    /// The line and bit of the last column, if it borders the first.
    #[inline(always)]
    fn seam(&self) -> Option<(usize, usize)> {
        (self.wrap && self.columns > 2).then_some(self.last_column)
    }

    #[inline(always)]
    fn copy_end_ghosts(&self, own: &[u64], other: &mut [u64]) {
        let (before, rest) = other.split_at_mut(self.stride);
        let (lines, after) = rest.split_at_mut(self.lines * self.stride);
        let last = &lines[(self.lines - 1) * self.stride..];
        after[..self.stride].iter_mut().zip(&*lines).for_each(|(ghost, lane)| *ghost = lane >> 1);
        let (seam, bit, wraps) = self.seam().map_or((1, 0, 0), |(line, bit)| (line, bit, 1));
        let last_column = &if seam % 2 == 0 { own } else { &*lines }[seam * self.stride..];
        for ((ghost, lane), across) in before.iter_mut().zip(last).zip(last_column) {
            *ghost = lane << 1 | across >> bit & wraps;
        }
    }

    #[inline(always)]
    fn copy_seam_ghost(&self, own: &[u64], other: &mut [u64]) {
        let Some((seam, bit)) = self.seam() else { return };
        let (lines, ghost) = other.split_at_mut((self.lines + 2) * self.stride);
        let first_column = if seam % 2 == 0 { own } else { &lines[self.stride..] };
        let next = &lines[(seam + 2) * self.stride..];
        for ((ghost, lane), across) in ghost[..self.stride].iter_mut().zip(next).zip(first_column) {
            *ghost = lane | (across & 1) << bit;
        }
    }

    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "a struct would only be taken apart again")]
    fn update_lines<S: Simd>(
        &self,
        simd: S,
        instructions: InstructionSet,
        colour: usize,
        first: usize,
        lines: &mut [u64],
        other: &[u64],
        coins: &mut Coins,
    ) -> u64 {
        let seam = self.seam().map(|(line, _)| line);
        let wraps = self.wrap && self.rows > 2;
        let mut occupied = Occupied::new(simd);
        for (line, own) in (first..).zip(lines.chunks_mut(self.stride)) {
            let first_row = (colour + line) % 2;
            let own = &mut own[..(self.rows - first_row).div_ceil(2)];
            let here = (line + 1) * self.stride;
            let right = if seam == Some(line) { self.lines + 2 } else { line + 2 } * self.stride;
            let starts = [here - self.stride, right, here + first_row - 1, here + first_row];

            // Rows 0 and `rows - 1` of a torus are updated as if apart, and then corrected.
            let last_lane = (self.rows - 1) / 2;
            let owns_last = (self.rows - 1) % 2 == first_row;
            let last_row = if owns_last { own[last_lane] } else { other[here + last_lane] };

            let around = |side: usize| &other[starts[side]..][..own.len()];
            let around = [around(0), around(1), around(2), around(3)];
            occupied.update(own, around, self.mask(line), instructions, coins);
            if wraps && first_row == 0 {
                occupied.evict(&mut own[0], last_row);
            }
            if wraps && owns_last {
                let top_row = if first_row == 0 { own[0] } else { other[here] };
                occupied.evict(&mut own[last_lane], top_row);
            }
        }
        occupied.total()
    }

    /// [`Self::update_lines`] for lines so short that starting on each would be the main cost.
    fn update_narrow(
        &self,
        instructions: InstructionSet,
        colour: usize,
        mut line: usize,
        mut lines: &mut [u64],
        other: &[u64],
        coins: &mut Coins,
    ) -> u64 {
        let (mut occupied, mut heads) = (0, [0; NARROW_LANES]);
        while !lines.is_empty() {
            // The line of the last column is unlike the others, and those after it are shorter.
            let alike = self.last_column.0.checked_sub(line).unwrap_or(usize::MAX);
            let pairs = (alike.min(lines.len() / self.stride) / 2).min(NARROW_LANES / self.rows);
            let (count, own) = ((2 * pairs).max(1), std::mem::take(&mut lines));
            let (own, rest) = own.split_at_mut(count * self.stride);
            occupied += dispatch!(instructions.level, simd => if pairs == 0 {
                self.update_lines(simd, instructions, colour, line, own, other, coins)
            } else {
                let heads = &mut heads[..pairs * self.rows];
                coins.fill(instructions, heads);
                self.update_pairs(colour, line, own, other, heads)
            });
            (line, lines) = (line + count, rest);
        }
        occupied
    }

    /// Takes pairs of lines, each of which holds every row once, a row at a time.
    #[inline(always)]
    fn update_pairs(
        &self,
        colour: usize,
        line: usize,
        pairs: &mut [u64],
        other: &[u64],
        heads: &[u64],
    ) -> u64 {
        let (&Self { rows, stride, .. }, mask) = (self, self.mask(line));
        let (empty, wraps) = (stride - 1, self.wrap && rows > 2);
        let first_row = (colour + line) % 2;
        let mut occupied = 0;
        for row in 0..rows {
            let second = (row + first_row) % 2;
            let (own, head) =
                (second * stride + row / 2, second * (rows - first_row).div_ceil(2) + row / 2);
            // These count from the line before the pair, in the other colour.
            let (left, right) = (own, own + 2 * stride);
            let mut vertical = [own + stride + row % 2 - 1, own + stride + row % 2];
            // Across an odd seam the first and last rows are neighbours of one colour.
            let mut across = empty;
            if wraps && (row == 0 || row == rows - 1) {
                let opposite = second * stride + (rows - 1 - row) / 2;
                match rows % 2 {
                    0 => vertical[row % 2] = opposite + stride,
                    _ => across = opposite,
                }
            }
            let mut around = &other[line * stride..];
            let (mut pairs, mut heads) = (&mut *pairs, heads);
            while let Some(pair) = pairs.split_off_mut(..2 * stride) {
                let near = &around[..4 * stride];
                let blocked = near[left] | near[right] | near[vertical[0]] | near[vertical[1]];
                pair[own] = heads[..rows][head] & mask & !(blocked | pair[across]);
                occupied += u64::from(pair[own].count_ones());
                (around, heads) = (&around[2 * stride..], &heads[rows..]);
            }
        }
        occupied
    }
}

#[cfg(test)]
impl BySite {
    /// The band and the lanes of each line, in the order in which a sweep takes their coins.
    pub(super) fn lines_in_order(&self) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        (0..2).flat_map(move |colour| {
            (0..self.lines).map(move |line| {
                let start = colour * self.colour_lanes() + (line + 1) * self.stride;
                let lanes = (self.rows - (colour + line) % 2).div_ceil(2);
                (line.saturating_sub(1) / self.lines_per_band, start..start + lanes)
            })
        })
    }
}
