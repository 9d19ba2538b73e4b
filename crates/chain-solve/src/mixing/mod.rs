//! How long a chain takes to come near its limit, in total variation.
//!
//! The distance never grows, so the first time that it is small enough can be searched for.

mod ladder;
mod target;

use chain_core::{Chain, Distribution, Evolution, Product, TransitionMatrix, total_variation};
use chain_graph::Classes;
use rayon::prelude::*;

use self::ladder::Ladder;
use self::target::Target;
use crate::balance::Potentials;
use crate::linear::in_pool;
use crate::solver::rounding_allowance;
use crate::wide::Wide;
use crate::{Error, Solver};

/// The most states for which the matrix is squared.
const LADDER_LIMIT: usize = 5000;
/// The most multiplications that are spent on single steps: some tens of seconds.
const STEP_LIMIT: f64 = 4e10;

/// How fast a chain forgets its start.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Mixing {
    /// The least time at which the distance to the limit is at most ε.
    pub time: MixingTime,
    /// See [`Solver::spectral_gap`]. There is none if it did not converge.
    pub spectral_gap: Option<f64>,
}

impl Mixing {
    /// Holds figures that were found in some other way.
    pub fn new(time: MixingTime, spectral_gap: Option<f64>) -> Self {
        Self { time, spectral_gap }
    }
}

/// A mixing time, as well as it is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MixingTime {
    /// Exactly this many steps, unless rounding decides a tie.
    Exact(u64),
    /// The chain is too large, or the time is past 2⁵³. Both bounds are whole numbers.
    Between {
        /// It is at least this.
        lower: f64,
        /// It is at most this, where that is proved.
        upper: Option<f64>,
    },
    /// The distance stays above ε for ever.
    Never(Obstacle),
}

/// Why a chain never mixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// Where it ends depends on where it starts.
    #[error("the chain has {0} closed classes, so it never forgets its start")]
    ClosedClasses(usize),
    /// It cycles for ever.
    #[error("a closed class has period {0}, so the distribution keeps cycling")]
    Period(u32),
}

impl Solver<'_> {
    /// The mixing time from `start` to its own limit, or with no start from the worst state.
    ///
    /// It is exact up to 5000 states, and beyond wherever single steps take under 4e10
    /// multiplications. Otherwise the lower bound comes from those steps and from the gap, and a
    /// reversible chain has an upper bound from its gap.
    ///
    /// # Errors
    /// Unless `epsilon` is from 1e-12 up to but not including 1, and as for [`Self::limit`].
    ///
    /// # Examples
    /// ```
    /// use chain_solve::{MixingTime, Solver};
    ///
    /// // The distance from the worst start is 0.5 × 0.8^t.
    /// let chain = chain_core::TransitionMatrix::from_rows([[0.9, 0.1], [0.1, 0.9]])?;
    /// assert_eq!(Solver::new().mixing(&chain, None, 0.25)?.time, MixingTime::Exact(4));
    /// # Ok::<(), chain_solve::Error>(())
    /// ```
    pub fn mixing(
        &self,
        chain: &TransitionMatrix,
        start: Option<&Distribution>,
        epsilon: f64,
    ) -> Result<Mixing, Error> {
        if !(1e-12..1.0).contains(&epsilon) {
            return Err(Error::BadArgument {
                name: "epsilon",
                value: epsilon,
                allowed: "at least 1e-12 and below 1",
            });
        }
        let classes = Classes::of(chain)?;
        let period =
            classes.closed().filter_map(|class| class.period).max().filter(|&period| period > 1);
        let obstacle = Some(classes.closed().count())
            .filter(|&count| count > 1)
            .map(Obstacle::ClosedClasses)
            .or(period.map(Obstacle::Period));
        if let (None, Some(obstacle)) = (start, obstacle) {
            return Ok(Mixing { time: MixingTime::Never(obstacle), spectral_gap: Some(0.0) });
        }
        let size = chain.state_count();
        let tolerance = self.tolerance.min((epsilon / 1e4).max(16.0 * rounding_allowance(size)));
        let limit = Solver { tolerance, ..*self }.limit_or_stationary(chain, start)?;
        let target = Target::new(chain, &classes, limit, epsilon);

        let mut ladder = Ladder::new(chain, &target, self.progress);
        let mut time = match self.search(chain, &target, start)? {
            MixingTime::Between { lower, .. } if size <= LADDER_LIMIT => match ladder.search(start)
            {
                Err(Error::Core(chain_core::Error::OutOfMemory(_))) => {
                    MixingTime::Between { lower, upper: None }
                }
                time => time?,
            },
            time => time,
        };
        let from_ladder = || {
            ladder
                .highest()
                .filter(|_| size > 128)
                .and_then(|(power, steps)| self.gap_from_power(power, steps))
        };
        let spectral_gap = match obstacle
            .map(|_| 0.0)
            .or_else(from_ladder)
            .map_or_else(|| self.spectral_gap(chain), Ok)
        {
            Err(Error::EigenvaluesNotConverged) => None,
            gap => Some(gap?),
        };
        if let (MixingTime::Between { lower, upper: None }, Some(gap), None) =
            (time, spectral_gap, obstacle)
        {
            time = spectral_bounds(chain, &classes, start, epsilon, gap, lower);
        }
        Ok(Mixing { time, spectral_gap })
    }

    /// The distance to the limit at `count` times that are `stride` steps apart, from time 0. It is
    /// from `start`, or with no start the largest from any state.
    ///
    /// # Errors
    /// With no start, if there are several closed classes or over 5000 states; and as for
    /// [`Self::limit`] and [`Evolution::advance`].
    pub fn distances(
        &self,
        chain: &TransitionMatrix,
        start: Option<&Distribution>,
        stride: u64,
        count: usize,
    ) -> Result<Vec<f64>, Error> {
        let size = chain.state_count();
        if start.is_none() && size > LADDER_LIMIT {
            return Err(Error::NeedsStart("the chain has more than 5000 states"));
        }
        let limit = self.limit_or_stationary(chain, start)?;
        let mut distances = Vec::new();
        if let Some(start) = start {
            let mut evolution = Evolution::new(chain, start)?;
            for done in 0..count {
                self.progress.report(done as f64 / count as f64)?;
                evolution.advance(if done == 0 { 0 } else { stride })?;
                distances.push(total_variation(evolution.current(), &limit));
            }
            return Ok(distances);
        }
        let (leap, mut power) = (chain.power(stride)?, chain.power(0)?);
        for done in 0..count {
            self.progress.report(done as f64 / count as f64)?;
            if done > 0 {
                power = leap.then(&power)?;
            }
            distances.push(
                power
                    .weights()
                    .to_dense()?
                    .chunks(size)
                    .map(|row| total_variation(row, &limit))
                    .fold(0.0, f64::max),
            );
        }
        Ok(distances)
    }

    fn limit_or_stationary(
        &self,
        chain: &TransitionMatrix,
        start: Option<&Distribution>,
    ) -> Result<Vec<f64>, Error> {
        match start {
            Some(start) => Ok(self.limit(chain, start)?.distribution.into()),
            None => self
                .stationary(chain)?
                .unique()
                .ok_or(Error::NeedsStart("the chain has several closed classes")),
        }
    }

    /// Takes single steps for as long as that is cheaper than squaring, or is allowed.
    fn search(
        &self,
        chain: &TransitionMatrix,
        target: &Target,
        start: Option<&Distribution>,
    ) -> Result<MixingTime, Error> {
        let (size, entries) = (chain.state_count(), chain.weights().stored_count());
        let budget = if size <= LADDER_LIMIT { (size as f64).powi(3) / 4.0 } else { STEP_LIMIT };
        let steps = (budget / (entries + 2 * size) as f64) as u64;
        let steps_each = if start.is_some() { steps } else { steps / size as u64 };
        if size <= LADDER_LIMIT && steps_each < 4 {
            return Ok(MixingTime::Between { lower: 0.0, upper: None });
        }
        let product = Product::from_left(chain.weights())?;
        let point =
            |state: usize| (0..size).map(|other| f64::from(other == state)).collect::<Vec<_>>();
        let follow =
            |start, unchecked, most| target.follow(&product, start, unchecked, most, self.progress);
        if let Some(start) = start {
            return in_pool(entries / 4, || follow(start.to_vec(), 0, steps));
        }
        // The rarest state is often the worst start.
        let rarest =
            (0..size).min_by(|&a, &b| target.limit[a].total_cmp(&target.limit[b])).unwrap_or(0);
        let first_try = if size <= LADDER_LIMIT { steps_each } else { steps_each.max(steps / 8) };
        match in_pool(entries / 4, || follow(point(rarest), 0, first_try))? {
            MixingTime::Exact(first) if first <= steps_each => {
                let each = (0..size).into_par_iter().map(|state| {
                    let time = target.follow(
                        &product,
                        point(state),
                        first,
                        2 * steps_each,
                        Default::default(),
                    )?;
                    self.progress.report(state as f64 / size as f64)?;
                    Ok(if let MixingTime::Exact(time) = time { time } else { 2 * steps_each + 1 })
                });
                let worst = each.try_reduce(|| first, |a, b| Ok::<_, Error>(a.max(b)))?;
                Ok(if worst > 2 * steps_each {
                    MixingTime::Between { lower: worst as f64, upper: None }
                } else {
                    MixingTime::Exact(worst)
                })
            }
            MixingTime::Exact(first) => {
                Ok(MixingTime::Between { lower: first as f64, upper: None })
            }
            time => Ok(time),
        }
    }
}

/// With λ the second modulus, the worst distance is at least λᵗ / 2. In a reversible chain the
/// distance from x is at most λᵗ ‖x / π‖ / 2, in the norm that π weights.
fn spectral_bounds(
    chain: &TransitionMatrix,
    classes: &Classes,
    start: Option<&Distribution>,
    epsilon: f64,
    gap: f64,
    lower: f64,
) -> MixingTime {
    // The margin covers the error of the gap.
    let margin = 1e-6 + 1e-13 / gap;
    let steps_to = |ln_norm: f64| (ln_norm - (2.0 * epsilon).ln()) / -(-gap).ln_1p();
    let lower =
        if start.is_none() { lower.max((steps_to(0.0) * (1.0 - margin)).ceil()) } else { lower };
    let potentials = classes.is_irreducible().then(|| Potentials::exact(chain.weights())).flatten();
    let upper =
        potentials.map(|Potentials { values, .. }| {
            let total = Wide::sum(&values);
            let terms = values.iter().enumerate().map(|(state, &value)| {
                Wide::from(start.map_or(1.0, |start| start[state].powi(2))) * total / value
            });
            let squared_norm = terms.fold(Wide::ZERO, |so_far, term| {
                if start.is_some() { so_far + term } else { so_far.max(term) }
            });
            (steps_to(squared_norm.ln() / 2.0) * (1.0 + margin)).ceil().max(lower).max(1.0)
        });
    if upper == Some(lower) {
        MixingTime::Exact(lower as u64)
    } else {
        MixingTime::Between { lower, upper }
    }
}
