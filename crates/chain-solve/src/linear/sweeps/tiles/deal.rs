//! Filling the tiles of one strip, in simple passes that have no branch for each row.

use std::cell::Cell;

use chain_core::Row;

use super::{Block, STRIP, Strip};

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

/// Room for one thread.
pub(super) struct Dealer {
    block: Block,
    /// 1 for each jump of the strip that starts a new row.
    new_rows: Vec<u8>,
    /// The strip's jumps by block. They are sorted in the cache, and the tiles written in order.
    places: Vec<u32>,
    weights: Vec<f64>,
}

impl Dealer {
    pub fn new(block: Block) -> Self {
        Self { block, new_rows: Vec::new(), places: Vec::new(), weights: Vec::new() }
    }

    /// Fills all the tiles of a strip whose rows count from `first`, and its `holding` and `waiting`.
    pub fn fill(
        &mut self,
        first: usize,
        strip: Strip<'_>,
        leaks: &[f64],
        slots: &mut [Slots<'_>],
        holding: &mut [f64],
        waiting: &mut [f32],
    ) {
        let mut borders = vec![0];
        slots.iter().for_each(|tile| borders.push(borders[borders.len() - 1] + tile.places.len()));
        self.sort(first, strip, &borders);
        let tiles = borders.windows(2).map(|ends| ends[0]..ends[1]);

        let [mut behind, mut times] = [[0.0; STRIP]; 2];
        for (tile, jumps) in slots.iter().zip(tiles.clone()) {
            let (places, weights) = (&self.places[jumps.clone()], &self.weights[jumps]);
            let sums = if tile.is_ahead { &mut times } else { &mut behind };
            places
                .iter()
                .zip(weights)
                .for_each(|(&place, weight)| sums[place as usize % STRIP] += weight);
        }
        for (place, ends) in strip.starts.windows(2).enumerate() {
            let leaving = if ends[1] - ends[0] > LONG_ROW {
                strip.row(place).sum_without(first + place)
            } else {
                behind[place] + times[place]
            };
            times[place] = 1.0 / (leaving + leaks.get(place).unwrap_or(&0.0));
            (holding[place], waiting[place]) =
                (times[place], (behind[place] * times[place]) as f32);
        }
        for (tile, jumps) in slots.iter_mut().zip(tiles) {
            tile.write(&self.places[jumps.clone()], &mut self.weights[jumps], &times);
        }
    }

    /// Sorts the jumps of a strip between the `borders` of their tiles.
    fn sort(&mut self, first: usize, Strip { starts, jumps }: Strip<'_>, borders: &[usize]) {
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
    /// Turns the `weights` into chances, in each precision that is kept.
    #[inline(never)]
    fn write(&mut self, places: &[u32], weights: &mut [f64], holding: &[f64; STRIP]) {
        let first_place = self.first_target.wrapping_mul(STRIP as u32);
        let weights = Cell::from_mut(weights).as_slice_of_cells();
        let kept = Cell::from_mut(self.chances).as_slice_of_cells();
        let chances = if kept.is_empty() { weights } else { kept };
        for ((place, &sorted), (chance, weight)) in
            self.places.iter_mut().zip(places).zip(chances.iter().zip(weights))
        {
            *place = sorted.wrapping_sub(first_place);
            chance.set(weight.get() * holding[sorted as usize % STRIP]);
        }
        for (rough, chance) in self.rough_chances.iter_mut().zip(chances.iter().map(Cell::get)) {
            *rough = if chance < LEAST_CHANCE { 0.0 } else { chance } as f32;
        }
    }
}
