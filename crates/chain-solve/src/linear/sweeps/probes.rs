//! Evidence that sweeps converge fast.
//!
//! A small change proves nothing, since a slow mode changes little too. So random *probes* of no
//! net mass go through the same sweeps. They have a part in every mode, and if they die away then
//! every error does.

use chain_core::{Progress, memory};
use rand::RngExt;
use rayon::prelude::*;

use super::{Changes, PASS, PATIENCE, STAGES, Step, Tiles, totals};
use crate::Error;
use crate::linear::Side;

/// Four probes need to fall only half as many digits as one, and share a cache line's fetch.
const PROBES: usize = 4;
/// The chance that the probes mislead.
const RISK: f64 = 1e-9;
/// The contraction at which they have done their work.
const ENOUGH: f64 = 0.7;
/// How many sweeps show whether they will.
const TRIAL: usize = 3;

/// How fast the sweeps forget any vector of no net mass.
#[derive(Clone, Copy)]
pub(super) struct Decay {
    /// After this many sweeps its L2 norm is at most `contraction` times what it was.
    period: usize,
    contraction: f64,
}

impl Decay {
    /// That of a random graph, which serves until the true one is known.
    pub const TYPICAL: Self = Self { period: 7, contraction: 0.3 };

    /// Sweeps probes until they have died away, or it looks as if they will take too long: more
    /// sweeps in all than `are_worth` waiting for.
    pub fn of(
        tiles: &Tiles,
        progress: Progress<'_>,
        are_worth: impl Fn(f64) -> bool,
    ) -> Result<Option<Self>, Error> {
        let states = tiles.waiting.len();
        let mut room = memory::zeroed(2 * PROBES * states)?;
        let mut probes = Changes::<PROBES>::new(Side::Left, &mut room, states);
        draw(probes.last);
        cancel_mass(probes.last, &tiles.waiting);
        let (mut sizes, mut first) = (Vec::new(), 0.0f64);
        // Each half of a sweep can lose this much of a long sum, which must not pass for decay.
        let kept = (1.0 - tiles.longest_sum() as f64 * f64::from(f32::EPSILON) / 2.0).powi(2);
        for count in 1..PATIENCE / 2 {
            let norms = probes.sweep(tiles, &mut vec![[]; states]);
            // A probe's part along any one direction is under δ with a chance of at most √2 δ
            // (Ball, 1986). The risks of all the counts sum to under `RISK`.
            let risk = RISK / (count as f64 * (1.0 + (PATIENCE as f64).ln()));
            let least_part = risk.powf(1.0 / PROBES as f64) / 2f64.sqrt();
            let largest = norms.iter().fold(0.0, |most: f64, probe| most.max(probe.l2));
            let contraction = largest / (least_part * kept.powi(count as i32));
            // In L2 a probe can grow for a while, as it gathers at hubs.
            let size = norms.iter().map(|probe| probe.l1).sum::<f64>();
            if !size.is_finite() {
                break;
            }
            if contraction <= ENOUGH {
                return Ok(Some(Self { period: count, contraction }));
            }

            sizes.push(size);
            if let Some(recent) = sizes.last_chunk::<TRIAL>() {
                let rate = (size / recent[0]).powf(1.0 / (TRIAL - 1) as f64);
                let needed =
                    count as f64 + (contraction / ENOUGH).ln() / (kept / rate).ln().max(0.0);
                if needed > (PATIENCE / 2) as f64 || !are_worth(needed) {
                    // Rounding gives the probes some mass, which may be all that is left of them.
                    if cancel_mass(probes.last, &tiles.waiting) < size / 2.0 {
                        break;
                    }
                    sizes.clear();
                }
            }
            first = first.max(contraction.ln());
            progress.report((1.0 - contraction.ln() / first).clamp(0.0, 1.0))?;
        }
        Ok(None)
    }

    /// A bound on the L1 error after an exact `step`, which is the sum of all later changes, where no
    /// state holds for longer than `longest`. The mass that waits for the next sweep never grows, and
    /// each half of a sweep passes it on at most once in each stage.
    pub fn bound(self, step: Step, states: usize, longest: f64) -> f64 {
        let (mut periods, mut spread) =
            (step.waiting, (states as f64).sqrt() * step.l2 * self.contraction);
        while spread > step.waiting.max(f64::MIN_POSITIVE) && spread.is_finite() {
            (periods, spread) = (periods + step.waiting, spread * self.contraction);
        }
        let later = (periods + spread / (1.0 - self.contraction)) * longest / step.mass;
        (self.period * 2 * STAGES) as f64 * (later + 8.0 * f64::EPSILON)
    }
}

/// Draws probes that are uniform from −1 to 1 in each state.
fn draw(probes: &mut [[f32; PROBES]]) {
    probes.par_chunks_mut(PASS).enumerate().for_each(|(index, probes)| {
        let mut random = chain_core::stream(0x5eed, index as u64);
        for pair in probes.as_flattened_mut().as_chunks_mut::<2>().0 {
            let bits: u64 = random.random();
            *pair =
                [bits as i32, (bits >> 32) as i32].map(|level| level as f32 / -(i32::MIN as f32));
        }
    });
}

/// Subtracts from each probe the constant that leaves it no mass, as a sweep keeps the sum of what is
/// `waiting`. Returns the L1 norm of all that it subtracted.
fn cancel_mass(probes: &mut [[f32; PROBES]], waiting: &[f32]) -> f64 {
    let parts = probes.par_chunks(PASS).zip(waiting.par_chunks(PASS)).map(|(probes, waiting)| {
        totals(probes.iter().zip(waiting).map(|(&[a, b, c, d], &waiting)| {
            [a, b, c, d, 1.0].map(|value| f64::from(value * waiting))
        }))
    });
    let [masses @ .., all] = totals(parts.collect::<Vec<_>>());
    let means = masses.map(|mass| (mass / all) as f32);
    probes.par_chunks_mut(PASS).for_each(|probes| {
        probes
            .iter_mut()
            .for_each(|probes| *probes = std::array::from_fn(|at| probes[at] - means[at]));
    });
    probes.len() as f64 * f64::from(means.iter().map(|mean| mean.abs()).sum::<f32>())
}
