//! Approximate solutions on the right by sweeps alone, for a class that mixes fast.
//!
//! Its one slow mode is nearly a constant, so each sweep takes out the mean. What that converges to
//! solves the problem but for a *drift*. A second lane, whose source is the leak, has a drift too,
//! and the multiple of it that cancels the first gives the solution.

use chain_core::memory;
use rayon::prelude::*;

use super::operator::Operator;
use super::refine::Corrector;
use crate::Error;
use crate::linear::System;
use crate::linear::sweeps::{PATIENCE, Tiles, totals};

/// By how much one correction may hope to reduce a residual.
const REACH: f64 = 1e-12;

pub(super) struct Relaxation<'a> {
    operator: &'a Operator<'a>,
    tiles: Tiles,
    leaks: &'a [f64],
    /// The second lane goes on from one correction to the next.
    lanes: Vec<[f64; 2]>,
    /// The means that the next sweep takes out.
    drifts: [f64; 2],
}

impl<'a> Relaxation<'a> {
    pub fn new(system: &'a System<'a>, operator: &'a Operator<'a>) -> Result<Self, Error> {
        let (tiles, lanes) = (Tiles::new(&system.weights, false)?, memory::zeroed(system.size())?);
        Ok(Self { operator, tiles, leaks: &system.leaks, lanes, drifts: [0.0; 2] })
    }

    /// Returns the L2 norm of each lane's change.
    fn sweep(&mut self, source: &[f64]) -> [f64; 2] {
        let Self { tiles, leaks, lanes, drifts, .. } = self;
        let parts = tiles.sweep_backward(lanes, |first, old, means| {
            let states = old.iter_mut().zip(means).zip(&source[first..]);
            let odds =
                leaks[first..].iter().zip(&tiles.holding[first..]).map(|(leak, time)| leak * time);
            totals(states.zip(odds).map(|(((old, mean), source), odds)| {
                let stays = 1.0 / (1.0 + odds);
                let new = [source + stays * mean[0], stays * (odds + mean[1])];
                let changes = [0, 1].map(|lane| (new[lane] - drifts[lane] - old[lane]).powi(2));
                *old = new;
                [new[0], new[1], changes[0], changes[1]]
            }))
        });
        let [first, second, changes @ ..] = totals(parts);
        *drifts = [first, second].map(|sum| sum / lanes.len() as f64);
        lanes.par_iter_mut().with_min_len(1 << 14).for_each(|lanes| {
            *lanes = [lanes[0] - drifts[0], lanes[1] - drifts[1]];
        });
        changes.map(f64::sqrt)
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
        residual
            .iter_mut()
            .zip(&self.operator.inverses)
            .for_each(|(value, inverse)| *value *= inverse);
        let largest = residual.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
        residual.iter_mut().for_each(|value| *value /= largest);
        self.lanes.iter_mut().for_each(|lanes| lanes[0] = 0.0);
        self.drifts[0] = 0.0;
        let goal = reduction.max(REACH) * crate::linear::dot(residual, residual).sqrt();
        let mut changes: Vec<[f64; 2]> = Vec::new();
        let level = loop {
            changes.push(self.sweep(residual));
            let (count, level) = (changes.len(), self.drifts[0] / self.drifts[1]);
            // The level is far off at first, so changes are compared at the latest.
            let size = |[own, leak]: [f64; 2]| own + level.abs() * leak;
            let change = size(changes[count - 1]);
            if change <= goal {
                break level;
            }
            let Some(earlier) = count.checked_sub(5).map(|earlier| size(changes[earlier])) else {
                continue;
            };
            let last = change * (change / earlier).powf((PATIENCE - count) as f64 / 4.0);
            if last > goal || last.is_nan() {
                // Rounding stops it too, but only after much progress.
                if change < 1e-6 * size(changes[0]) {
                    break level;
                }
                return false;
            }
        };
        for (value, [own, leak]) in correction.iter_mut().zip(&self.lanes) {
            *value = largest * (own + level * (1.0 - leak));
        }
        true
    }
}
