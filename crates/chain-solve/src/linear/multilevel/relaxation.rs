//! Approximate solutions on the right by sweeps alone, for a class that mixes fast.
//!
//! Its one slow mode is nearly a constant, so each sweep takes the mean out of its change. What that
//! converges to solves the problem but for a *drift*. The problem whose source is the leak has a
//! drift too, and the multiple of it that cancels the first gives the solution.

use chain_core::memory;
use qd::Quad;
use rayon::prelude::*;

use super::refine::Corrector;
use crate::Error;
use crate::linear::scalar::add_long;
use crate::linear::sweeps::{Changes, PASS, Precision, Tiles, flushed};
use crate::linear::{Side, System};

/// By how much one correction may hope to reduce a residual.
const REACH: f64 = 1e-7;
/// With more sweeps than this in sight for one correction, levels are faster.
const PATIENCE: usize = 150;

pub(super) struct Relaxation<'a> {
    sweeper: Sweeper,
    diagonal: &'a [Quad],
    /// The solution for the leak, and its drift. The true solution is 1.
    leak: (Vec<f32>, f64),
}

struct Sweeper {
    tiles: Tiles,
    room: Vec<f32>,
}

impl<'a> Relaxation<'a> {
    /// There is none unless sweeps converge fast.
    pub fn new(system: &System<'_>, diagonal: &'a [Quad]) -> Result<Option<Self>, Error> {
        let mut tiles = Tiles::new(&*system.weights.to_sprs()?, &system.leaks, Precision::Rough)?;
        let (mut chances, _) =
            (std::mem::take(&mut tiles.holding), std::mem::take(&mut tiles.waiting));
        chances.iter_mut().zip(&system.leaks).for_each(|(time, leak)| *time *= leak);
        let mut sweeper = Sweeper { tiles, room: memory::zeroed(2 * system.size())? };

        Ok(sweeper.solve(&mut chances, REACH).map(|(unit, drift)| {
            let solution = chances.iter().map(|value| (unit * value) as f32).collect();
            Self { sweeper, diagonal, leak: (solution, unit * drift) }
        }))
    }
}

impl Sweeper {
    /// Replaces a source by its solution, and returns the unit of that and its drift in that unit.
    fn solve(&mut self, values: &mut [f64], reduction: f64) -> Option<(f64, f64)> {
        let mut changes = Changes::<1>::new(Side::Right, &mut self.room, values.len());
        let sizes = values.par_iter().with_min_len(PASS).map(|value| value.abs());
        let unit = sizes.reduce(|| f64::MIN_POSITIVE, f64::max);
        let states = changes.last.par_iter_mut().zip(&mut *values).with_min_len(PASS);
        states.for_each(|(last, value)| *last = [flushed((std::mem::take(value) / unit) as f32)]);
        changes.open(&self.tiles, values.as_chunks_mut().0);
        let (mut drift, mut sizes) = (0.0, Vec::new());
        loop {
            let [change] = changes.sweep(&self.tiles, values.as_chunks_mut::<1>().0);
            let mean = (change.sum / values.len() as f64) as f32;
            changes.last.par_iter_mut().with_min_len(PASS).for_each(|[last]| *last -= mean);
            drift += f64::from(mean);
            sizes.push(change.l2);
            // The first sweep has gained about a digit already.
            let goal = 8.0 * reduction * sizes[0];
            if change.l2 <= goal {
                return Some((unit, drift));
            }
            let Some(earlier) = sizes.len().checked_sub(4).map(|earlier| sizes[earlier]) else {
                continue;
            };
            let last =
                change.l2 * (change.l2 / earlier).powf((PATIENCE - sizes.len()) as f64 / 3.0);
            if last > goal || last.is_nan() {
                // Rounding stops it too, but only after much progress.
                return (change.l2 < 1e-5 * sizes[0]).then_some((unit, drift));
            }
        }
    }
}

impl Corrector<f64> for Relaxation<'_> {
    fn correct(
        &mut self,
        residual: &mut [f64],
        reduction: f64,
        _: bool,
        solution: &mut [Quad],
    ) -> bool {
        let states = residual.par_iter_mut().zip(self.diagonal).with_min_len(PASS);
        states.for_each(|(value, flow)| *value /= flow.0);
        let Some((unit, drift)) = self.sweeper.solve(residual, reduction.max(REACH)) else {
            return false;
        };
        let level = drift / self.leak.1;
        (solution, &*residual, &self.leak.0).into_par_iter().with_min_len(PASS).for_each(
            |(value, own, &leak)| {
                *value = add_long(*value, (unit * (own + level * (1.0 - f64::from(leak)))).into());
            },
        );
        level.is_finite()
    }
}
