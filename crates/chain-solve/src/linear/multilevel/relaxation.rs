//! Approximate solutions on the right by sweeps alone, for a class that mixes fast.
//!
//! Its one slow mode is nearly a constant, so each sweep takes the mean out of its change. What that
//! converges to solves the problem but for a *drift*. The problem whose source is the leak has a
//! drift too, and the multiple of it that cancels the first gives the solution.

use chain_core::memory;
use rayon::prelude::*;

use super::refine::Corrector;
use crate::Error;
use crate::linear::sweeps::{Changes, PASS, PATIENCE, Precision, Tiles, flushed};
use crate::linear::{Side, System};

/// By how much one correction may hope to reduce a residual.
const REACH: f64 = 1e-7;

pub(super) struct Relaxation<'a> {
    sweeper: Sweeper,
    /// What turns a residual into a source.
    inverses: &'a [f64],
    /// The solution for the leak, and its drift. The true solution is 1.
    leak: (Vec<f32>, f64),
}

struct Sweeper {
    tiles: Tiles,
    room: Vec<f32>,
}

impl<'a> Relaxation<'a> {
    /// There is none unless sweeps converge fast.
    pub fn new(system: &System<'_>, inverses: &'a [f64]) -> Result<Option<Self>, Error> {
        let mut tiles = Tiles::new(&*system.weights.to_sprs()?, &system.leaks, Precision::Rough)?;
        let (mut chances, _) =
            (std::mem::take(&mut tiles.holding), std::mem::take(&mut tiles.waiting));
        chances.iter_mut().zip(&system.leaks).for_each(|(time, leak)| *time *= leak);
        let mut sweeper = Sweeper { tiles, room: memory::zeroed(2 * system.size())? };
        let mut solution = memory::zeroed(system.size())?;
        Ok(sweeper.solve(&chances, REACH, &mut solution).map(|(unit, drift)| {
            let solution = solution.iter().map(|value| (unit * value) as f32).collect();
            Self { sweeper, inverses, leak: (solution, unit * drift) }
        }))
    }
}

impl Sweeper {
    /// Writes a `solution` for `source`, and returns its unit and its drift in that unit.
    fn solve(
        &mut self,
        source: &[f64],
        reduction: f64,
        solution: &mut [f64],
    ) -> Option<(f64, f64)> {
        let mut changes = Changes::<1>::new(Side::Right, &mut self.room, source.len());
        let sizes = source.par_iter().with_min_len(PASS).map(|value| value.abs());
        let unit = sizes.reduce(|| f64::MIN_POSITIVE, f64::max);
        let states =
            (&mut *changes.last, source, &mut *solution).into_par_iter().with_min_len(PASS);
        states.for_each(|(last, source, sum)| {
            (*last, *sum) = ([flushed((source / unit) as f32)], 0.0)
        });
        changes.open(&self.tiles, solution);
        let (mut drift, mut sizes) = (0.0, Vec::new());
        loop {
            let [change] = changes.sweep(&self.tiles, solution);
            let mean = (change.sum / source.len() as f64) as f32;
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
        correction: &mut [f64],
    ) -> bool {
        let states = residual.par_iter_mut().zip(self.inverses).with_min_len(PASS);
        states.for_each(|(value, inverse)| *value *= inverse);
        let Some((unit, drift)) = self.sweeper.solve(residual, reduction.max(REACH), correction)
        else {
            return false;
        };
        let level = drift / self.leak.1;
        let states = correction.par_iter_mut().zip(&self.leak.0).with_min_len(PASS);
        states
            .for_each(|(value, &leak)| *value = unit * (*value + level * (1.0 - f64::from(leak))));
        level.is_finite()
    }
}
