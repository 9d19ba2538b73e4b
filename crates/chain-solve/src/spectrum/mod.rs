//! The leading eigenvalues of a transition matrix.
//!
//! They are those of its classes' blocks together. Each block is first made as near symmetric as a
//! diagonal similarity can make it, since a chain that drifts is otherwise so far from normal that
//! rounding moves its eigenvalues visibly.

mod block;
mod davidson;
mod filter;

use std::f64::consts::TAU;

use chain_core::{Chain, TransitionMatrix};
use chain_graph::Classes;
use faer::c64;

use self::block::Block;
use crate::linear::Cutter;
use crate::{Error, Solver};

/// Below this, a rate of decay has lost too many digits in its eigenvalue's distance from 1.
const SLOW: f64 = 1e-5;
/// The most states for which such a rate is found again from powers of the matrix.
const POWERS_LIMIT: usize = 2000;

/// An eigenvalue of a transition matrix.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Eigenvalue {
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
    /// −ln of the modulus, which keeps its digits where the modulus rounds to 1.
    pub decay: f64,
}

impl Eigenvalue {
    /// An eigenvalue that is known to lie inside the unit circle.
    fn inside(value: c64) -> Self {
        Self { re: value.re, im: value.im, decay: (-value.norm().ln()).max(f64::MIN_POSITIVE) }
    }

    fn root_of_unity(index: u32, period: u32) -> Self {
        // Conjugates come together, the upper one first.
        let (im, re) = (TAU * f64::from(index.div_ceil(2)) / f64::from(period)).sin_cos();
        let exact = |part: f64| if part.abs() < 1e-15 { 0.0 } else { part };
        Self { re: exact(re), im: exact(if index % 2 == 1 { im } else { -im }), decay: 0.0 }
    }

    /// The steps in which its mode shrinks by a factor of e.
    pub fn timescale(&self) -> f64 {
        1.0 / self.decay
    }

    /// 1 minus the modulus.
    pub fn gap(&self) -> f64 {
        -(-self.decay).exp_m1()
    }
}

impl Solver<'_> {
    /// The `count` eigenvalues of largest modulus, by falling modulus, each as often as it occurs.
    ///
    /// Those of modulus 1 come from the structure. The others are estimates with small residuals,
    /// from a dense or a Krylov solver as size demands.
    ///
    /// # Errors
    /// If they do not converge within about a minute's work, memory runs short, or progress cancels.
    pub fn eigenvalues(
        &self,
        chain: &TransitionMatrix,
        count: usize,
    ) -> Result<Vec<Eigenvalue>, Error> {
        let mut values = self.leading(chain, count)?;
        let mut unsure: Vec<_> = (0..values.len())
            .filter(|&index| values[index].decay > 0.0 && values[index].decay < SLOW)
            .collect();
        if chain.state_count() > POWERS_LIMIT {
            let lost = |&index: &usize| {
                values[index].decay < 1e-12
                    && chain
                        .weights()
                        .rows()
                        .enumerate()
                        .all(|(state, row)| row.get(state) != values[index].re)
            };
            return if unsure.iter().any(lost) {
                Err(Error::EigenvaluesNotConverged)
            } else {
                Ok(values)
            };
        }
        // Powers keep the digits of small entries, and move each eigenvalue in turn away from 1.
        let (mut power, mut steps) = (None, 1.0f64);
        while !unsure.is_empty() && steps < 1e303 {
            let raised = power.as_ref().unwrap_or(chain).power_with(1 << 16, self.progress)?;
            steps *= 65536.0;
            let found = self.leading(&raised, count)?;
            unsure.retain(|&index| {
                values[index].decay = found[index].decay / steps;
                found[index].decay < SLOW
            });
            power = Some(raised);
        }
        Ok(values)
    }

    /// 1 minus the second largest modulus of an eigenvalue. It is 0 exactly if the chain has several
    /// closed classes or a periodic one.
    ///
    /// # Errors
    /// As for [`Self::eigenvalues`].
    pub fn spectral_gap(&self, chain: &TransitionMatrix) -> Result<f64, Error> {
        Ok(self.eigenvalues(chain, 2)?.get(1).map_or(1.0, Eigenvalue::gap))
    }

    /// The gap of a chain, from its `power` of `steps` steps, if that shows it well.
    pub(crate) fn gap_from_power(&self, power: &TransitionMatrix, steps: f64) -> Option<f64> {
        let second = *self.leading(power, 2).ok()?.get(1)?;
        (SLOW..4.0)
            .contains(&second.decay)
            .then(|| Eigenvalue { decay: second.decay / steps, ..second }.gap())
    }

    fn leading(&self, chain: &TransitionMatrix, count: usize) -> Result<Vec<Eigenvalue>, Error> {
        let classes = Classes::of(chain)?;
        let periods = classes.closed().map(|class| class.period.unwrap_or(1));
        let mut values: Vec<_> = periods
            .flat_map(|period| {
                (0..period).map(move |index| Eigenvalue::root_of_unity(index, period))
            })
            .collect();
        let wanted = count.saturating_sub(values.len());
        let cutter = Cutter::new(chain.weights(), &classes);
        for class in classes.iter().filter(|_| wanted > 0) {
            let known = if class.closed { class.period.unwrap_or(1) as usize } else { 0 };
            match *class.states {
                _ if known == class.states.len() => {}
                [state] => {
                    let (stays, leaves) = (
                        chain.get(state as usize, state as usize),
                        chain.weights().row(state as usize).sum_without(state as usize),
                    );
                    values.push(Eigenvalue {
                        re: stays,
                        im: 0.0,
                        decay: if stays < 0.5 { -stays.ln() } else { -(-leaves).ln_1p() },
                    });
                }
                _ => {
                    // The block leaves out the eigenvalue 1, but not the other roots of unity.
                    let skipped = known.saturating_sub(1);
                    let found = Block::new(self, cutter.system(class)?, class.closed)?
                        .leading(self, wanted + skipped)?;
                    values.extend(found.into_iter().skip(skipped).map(Eigenvalue::inside));
                }
            }
        }
        // Moduli that differ only by rounding count as equal.
        let rank = |value: &Eigenvalue| value.decay.to_bits().saturating_add(1 << 11) >> 12;
        values.sort_by(|a, b| {
            rank(a).cmp(&rank(b)).then(b.re.total_cmp(&a.re)).then(b.im.total_cmp(&a.im))
        });
        values.truncate(count);
        Ok(values)
    }
}
