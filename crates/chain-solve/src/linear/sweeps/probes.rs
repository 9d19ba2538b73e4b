//! Evidence that sweeps converge fast.
//!
//! A small change proves nothing, since a slow mode changes little too. So random *probes* of no
//! net mass go through the same sweeps. They have a part in every mode, and if they die away then
//! every error does.

use rand::RngExt;
use rayon::prelude::*;

use super::{Changes, PASS, PATIENCE, ROUND, Step, Sweeps, totals};
use crate::{Error, Solver};

/// Three probes need to fall only half as many digits as one, and share a cache line's fetch.
const PROBES: usize = 3;
/// The change in the flows, and the probes.
pub(super) const LANES: usize = 1 + PROBES;
type Lanes = [f32; LANES];
/// The chance that the probes mislead.
const RISK: f64 = 1e-9;
/// The contraction at which they have done their work.
const ENOUGH: f64 = 0.7;

/// How fast the sweeps forget any vector of no net mass.
pub(super) struct Decay {
    /// After this many sweeps its L2 norm is at most `contraction` times what it was.
    pub period: usize,
    contraction: f64,
    /// What the last sweep left of the probes, which bounds nothing.
    pub rate: f64,
}

impl Decay {
    /// A bound on the sum, over all periods from now on, of the mass of the change that waits for
    /// the next sweep. That never grows, and each half of a sweep passes it on at most once in each stage.
    pub fn sum_of_periods(&self, step: Step, states: usize) -> f64 {
        let (mut sum, mut spread) = (step.waiting, (states as f64).sqrt() * step.l2);
        loop {
            spread *= self.contraction;
            if spread <= step.waiting.max(f64::MIN_POSITIVE) || !spread.is_finite() {
                return sum + spread / (1.0 - self.contraction);
            }
            sum += step.waiting;
        }
    }
}

/// Draws probes that are uniform from −1 to 1 in each state.
fn draw(lanes: &mut [Lanes]) {
    const BITS: usize = 64 / PROBES;

    lanes.par_chunks_mut(PASS).enumerate().for_each(|(index, lanes)| {
        let mut random = chain_core::stream(0x5eed, index as u64);
        for lanes in lanes {
            let bits: u64 = random.random();
            for (at, probe) in lanes[1..].iter_mut().enumerate() {
                let level = (bits >> (at * BITS)) as i32 & ((1 << BITS) - 1);
                *probe = level as f32 / (1 << (BITS - 1)) as f32 - 1.0;
            }
        }
    });
}

impl Sweeps {
    /// Sweeps the flows with the probes beside them, until those have died away or clearly will not.
    pub(super) fn probe(
        &mut self,
        solver: &Solver<'_>,
        mut changes: Changes<'_, LANES>,
    ) -> Result<Option<Decay>, Error> {
        draw(changes.last);
        let (mut sizes, mut first) = (vec![(PROBES * changes.last.len()) as f64 / 2.0], 0.0f64);
        // Each half of a sweep can lose this much of a long sum, which must not pass for decay.
        let kept = (1.0 - self.tiles.longest_sum() as f64 * f64::from(f32::EPSILON) / 2.0).powi(2);
        for count in 1..PATIENCE {
            if count % ROUND == 1 {
                self.exact(changes.last);
                self.cancel_mass(changes.last);
            }
            let [_, probes @ ..] = changes.sweep(&self.tiles, &mut self.flows);
            // A probe's part along any one direction is under δ with a chance of at most √2 δ
            // (Ball, 1986). The risks of all the counts sum to under `RISK`.
            let risk = RISK / (count as f64 * (1.0 + (PATIENCE as f64).ln()));
            let least_part = risk.powf(1.0 / PROBES as f64) / 2f64.sqrt();
            let largest = probes.iter().fold(0.0, |most: f64, probe| most.max(probe.l2));
            let contraction = largest / (least_part * kept.powi(count as i32));
            // In L2 a probe can grow for a while, as it gathers at hubs.
            let size = probes.iter().map(|probe| probe.l1).sum::<f64>();
            sizes.push(size);
            let rate = (size / sizes[count.saturating_sub(2)]).sqrt();
            if !size.is_finite() {
                break;
            }
            if contraction <= ENOUGH {
                return Ok(Some(Decay { period: count, contraction, rate }));
            }
            let sweeps_left = (PATIENCE / 2).saturating_sub(count) as i32;
            if count >= 3 && largest / least_part * (rate / kept).powi(sweeps_left) > ENOUGH {
                // Rounding gives the probes some mass, which may be all that is left of them.
                if self.cancel_mass(changes.last) < size / 2.0 {
                    break;
                }
            }
            first = first.max(contraction.ln());
            solver.progress.report((1.0 - contraction.ln() / first).clamp(0.0, 1.0))?;
        }
        Ok(None)
    }

    /// Subtracts from each probe the multiple of the flows that leaves it no mass, as a sweep keeps
    /// the sum of what is waiting. Returns the L1 norm of all that it subtracted.
    fn cancel_mass(&self, lanes: &mut [Lanes]) -> f64 {
        let parts = (
            lanes.par_chunks(PASS),
            self.flows.par_chunks(PASS),
            self.tiles.waiting.par_chunks(PASS),
        );
        let parts = parts.into_par_iter().map(|(lanes, flows, waiting)| {
            totals(lanes.iter().zip(flows).zip(waiting).map(|((lanes, &flow), &waiting)| {
                let [_, a, b, c] = lanes.map(|lane| f64::from(lane * waiting));
                [flow, flow * f64::from(waiting), a, b, c]
            }))
        });
        let [flow, mass, masses @ ..] = totals(parts.collect::<Vec<_>>());
        let shares = masses.map(|probe| probe / mass);
        lanes.par_iter_mut().zip(&self.flows).with_min_len(PASS).for_each(|(lanes, flow)| {
            (0..PROBES).for_each(|at| lanes[1 + at] -= (shares[at] * flow) as f32);
        });
        flow * shares.iter().map(|share| share.abs()).sum::<f64>()
    }
}
