//! Rough sweeps, which pass on a change in single precision.
//!
//! Each goes down through the stages and then up. That gains nearly as much as two plain sweeps, and
//! yet takes only the jumps within a stage twice (Eisenstat, 1981).

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use rayon::prelude::*;

use super::{Tiles, totals};
use crate::linear::Side;

/// Smaller changes are dropped, so that no product is subnormal and slow.
const LEAST: f32 = 1e-24;
/// The floats in a vector.
const WIDTH: usize = 8;

/// What rough sweeps carry for each state, in one lane or several. On the left a change flows along
/// the jumps, and on the right against them.
pub(crate) struct Changes<'a, const LANES: usize> {
    side: Side,
    /// From the last half of a sweep.
    pub last: &'a mut [[f32; LANES]],
    /// From the last two halves, which is what the state passes to other stages.
    both: &'a mut [[f32; LANES]],
}

/// The size of a change.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Norms {
    pub sum: f64,
    pub l1: f64,
    pub l2: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Half {
    Down,
    Up,
    /// Up, with nothing passed within a stage.
    Opening,
}

impl<'a, const LANES: usize> Changes<'a, LANES> {
    /// Takes two floats of `room` for each lane of each state.
    pub fn new(side: Side, room: &'a mut [f32], states: usize) -> Self {
        let (last, both) = room.as_chunks_mut().0[..2 * states].split_at_mut(states);
        Self { side, last, both }
    }

    /// Turns a residual, which `last` holds, into the change that a plain sweep would make, and adds
    /// that to `sums`.
    pub fn open(&mut self, tiles: &Tiles, sums: &mut [[f64; LANES]]) {
        self.half(tiles, Half::Opening, sums);
        self.last.copy_from_slice(self.both);
    }

    /// Passes on the last change, and adds the lanes that `sums` has to those. Returns the next's size.
    pub fn sweep<const KEPT: usize>(
        &mut self,
        tiles: &Tiles,
        sums: &mut [[f64; KEPT]],
    ) -> [Norms; LANES] {
        self.half(tiles, Half::Down, sums);
        let parts = self.half(tiles, Half::Up, sums);
        let [sum, l1, squares] = [0, 1, 2].map(|kind| totals(parts.iter().map(|part| part[kind])));
        std::array::from_fn(|lane| {
            let total = |parts: [f64; WIDTH]| parts[lane..].iter().step_by(LANES).sum::<f64>();
            Norms { sum: total(sum), l1: total(l1), l2: total(squares).sqrt() }
        })
    }

    /// On the way up, it adds to `sums` and measures each run.
    fn half<const KEPT: usize>(
        &mut self,
        tiles: &Tiles,
        half: Half,
        sums: &mut [[f64; KEPT]],
    ) -> Vec<[[f64; WIDTH]; 3]> {
        let (mut stages, mut parts): (Vec<_>, _) = (tiles.stages().collect(), Vec::new());
        if half == Half::Down {
            stages.reverse();
        }
        for states in stages {
            let (before, rest) = self.both.split_at_mut(states.start);
            let (own, after) = rest.split_at_mut(states.len());
            let last = &mut self.last[states.clone()];
            let passed = if half == Half::Down { (states.end, &*after) } else { (0, &*before) };
            let sources =
                &[passed, (states.start, last)][..if half == Half::Opening { 1 } else { 2 }];
            match self.side {
                Side::Left => tiles.gather(states.start, &tiles.rough_chances, sources, own),
                Side::Right => tiles.gather_back(states.start, sources, own),
            }
            let runs = (tiles.runs(last), tiles.runs(own), tiles.runs(&mut sums[states]));
            parts.par_extend(runs.into_par_iter().map(|(last, both, sums)| {
                dispatch!(Level::new(), simd => {
                    settle(last.as_flattened_mut(), both.as_flattened_mut());
                    if half == Half::Down {
                        return Default::default();
                    }
                    for (sums, both) in sums.iter_mut().zip(both) {
                        (0..KEPT).for_each(|lane| sums[lane] += f64::from(both[lane]));
                    }
                    measure(simd, last.as_flattened())
                })
            }));
        }
        parts
    }
}

/// Takes what has `arrived` as the last change, and adds the one before to it.
#[inline(always)]
fn settle(last: &mut [f32], arrived: &mut [f32]) {
    for (last, arrived) in last.iter_mut().zip(arrived) {
        let change = flushed(*arrived);
        (*last, *arrived) = (change, *last + change);
    }
}

/// The sums of the changes, of their sizes and of their squares, at each place of a vector.
#[inline(always)]
fn measure<S: Simd>(simd: S, changes: &[f32]) -> [[f64; WIDTH]; 3] {
    let (whole, rest) = changes.as_chunks::<WIDTH>();
    let padded = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
    let [mut sums, mut sizes, mut squares] = [f32x8::splat(simd, 0.0); 3];
    for changes in whole.iter().chain([&padded]) {
        let change = f32x8::load_array_ref(simd, changes);
        // A smaller size would have a subnormal square.
        let raised = change.abs().max(1e-18);
        (sums, sizes, squares) = (sums + change, sizes + change.abs(), squares + raised * raised);
    }
    [sums, sizes, squares].map(|sums| sums.to_array().map(f64::from))
}

#[inline(always)]
pub(crate) fn flushed(change: f32) -> f32 {
    if change.abs() < LEAST { 0.0 } else { change }
}
