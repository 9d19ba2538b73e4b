//! Filling the tiles of one strip, in simple passes that have no branch for each row.

use std::ops::Range;

use chain_core::{Row, SparseMatrix};

use super::{Block, STRIP};

/// How many jumps are given their positions at once.
const BATCH: usize = 512;
/// Rough sweeps drop smaller chances, so that no product is subnormal and slow.
const LEAST_CHANCE: f64 = 1e-13;
/// A row of more jumps needs a better sum than one after another.
const LONG_ROW: usize = 32;

/// A tile to be filled.
pub(super) struct Slots<'a> {
    pub places: &'a mut [u32],
    pub chances: &'a mut [f64],
    pub rough_chances: &'a mut [f32],
    pub first_target: u32,
    /// Whether its targets are in a later stage than its sources.
    pub is_ahead: bool,
}

/// Room for one thread. No row of its matrix is empty.
pub(super) struct Dealer<'a> {
    matrix: &'a SparseMatrix,
    block: Block,
    /// 1 for each jump of the strip that starts a new row.
    new_rows: Vec<u8>,
    /// The strip's jumps by block. They are sorted in the cache, and the tiles written in order.
    places: Vec<u32>,
    weights: Vec<f64>,
}

impl<'a> Dealer<'a> {
    pub fn new(matrix: &'a SparseMatrix, block: Block) -> Self {
        Self { matrix, block, new_rows: Vec::new(), places: Vec::new(), weights: Vec::new() }
    }

    /// Fills all the tiles of the strip of `rows`, and the `holding` and `waiting` of those.
    pub fn fill(
        &mut self,
        rows: Range<usize>,
        slots: &mut [Slots<'_>],
        holding: &mut [f64],
        waiting: &mut [f32],
    ) {
        let starts = &self.matrix.indptr().into_raw_storage()[rows.start..=rows.end];
        let jumps = |jumps: Range<usize>| Row {
            targets: &self.matrix.indices()[jumps.clone()],
            values: &self.matrix.data()[jumps],
        };
        let mut borders = vec![0];
        slots.iter().for_each(|tile| borders.push(borders[borders.len() - 1] + tile.places.len()));
        self.sort(rows.start, starts, jumps(starts[0]..starts[rows.len()]), &borders);
        let tiles = borders
            .windows(2)
            .map(|ends| (&self.places[ends[0]..ends[1]], &self.weights[ends[0]..ends[1]]));

        let [mut behind, mut times] = [[0.0; STRIP]; 2];
        for (tile, (places, weights)) in slots.iter().zip(tiles.clone()) {
            let sums = if tile.is_ahead { &mut times } else { &mut behind };
            places
                .iter()
                .zip(weights)
                .for_each(|(&place, weight)| sums[place as usize % STRIP] += weight);
        }
        for (place, ends) in starts.windows(2).enumerate() {
            let leaving = if ends[1] - ends[0] > LONG_ROW {
                jumps(ends[0]..ends[1]).sum_without(rows.start + place)
            } else {
                behind[place] + times[place]
            };
            times[place] = 1.0 / leaving;
            (holding[place], waiting[place]) =
                (times[place], (behind[place] * times[place]) as f32);
        }
        for (tile, (places, weights)) in slots.iter_mut().zip(tiles) {
            tile.write(places, weights, &times);
        }
    }

    /// Sorts the `jumps` of the rows with these `starts` between the `borders` of their tiles.
    fn sort(&mut self, first: usize, starts: &[usize], jumps: Row<'_>, borders: &[usize]) {
        let Self { block, new_rows, places, weights, .. } = self;
        new_rows.clear();
        new_rows.resize(jumps.len() + 1, 0);
        starts[1..].iter().for_each(|start| new_rows[start - starts[0]] = 1);
        places.resize(jumps.len(), 0);
        weights.resize(jumps.len(), 0.0);
        let (mut next, mut positions, mut row) = (borders.to_vec(), [0; BATCH], 0);
        let batches = jumps.targets.chunks(BATCH).zip(jumps.values.chunks(BATCH));
        for ((targets, values), new_rows) in batches.zip(new_rows.chunks(BATCH)) {
            position(targets, *block, &mut next, &mut positions);
            row = scatter(
                Row { targets, values },
                &positions,
                new_rows,
                (first as u32, row),
                places,
                weights,
            );
        }
    }
}

/// Were the jumps stored in this pass, each counter would wait for the address of the last store.
#[inline(never)]
fn position(targets: &[u32], block: Block, next: &mut [usize], positions: &mut [usize; BATCH]) {
    for (position, &to) in positions.iter_mut().zip(targets) {
        let next = &mut next[block.of(to)];
        *position = std::mem::replace(next, *next + 1);
    }
}

/// Stores `jumps` that go on from `row`, counted from `first`, and returns their last row. A loop
/// has no weight.
#[inline(never)]
fn scatter(
    jumps: Row<'_>,
    positions: &[usize; BATCH],
    new_rows: &[u8],
    (first, mut row): (u32, u32),
    places: &mut [u32],
    weights: &mut [f64],
) -> u32 {
    let weights = &mut weights[..places.len()];
    for (((&to, &weight), &at), &new_row) in
        jumps.targets.iter().zip(jumps.values).zip(positions).zip(new_rows)
    {
        row += u32::from(new_row);
        places[at] = to.wrapping_mul(STRIP as u32) + row;
        weights[at] = if to == first + row { 0.0 } else { weight };
    }
    row
}

impl Slots<'_> {
    #[inline(never)]
    fn write(&mut self, places: &[u32], weights: &[f64], holding: &[f64; STRIP]) {
        let first_place = self.first_target.wrapping_mul(STRIP as u32);
        let slots = self.places.iter_mut().zip(&mut *self.chances);
        for ((place, chance), (&sorted, weight)) in slots.zip(places.iter().zip(weights)) {
            (*place, *chance) =
                (sorted.wrapping_sub(first_place), weight * holding[sorted as usize % STRIP]);
        }
        for (rough, &chance) in self.rough_chances.iter_mut().zip(&*self.chances) {
            *rough = if chance < LEAST_CHANCE { 0.0 } else { chance } as f32;
        }
    }
}
