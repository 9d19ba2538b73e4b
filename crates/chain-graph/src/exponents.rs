use chain_core::{Chain, TransitionMatrix, Weights};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use crate::{Class, Classes, Error};

/// The most edges that may be followed for one class: some minutes of work.
const WORK_LIMIT: f64 = 1e11;

/// From which time on the powers of a transition matrix stay positive.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exponents {
    /// For each state i, the least N ≥ 1 with Pᵐ(i, i) > 0 for all m ≥ N. There is one exactly if
    /// its class has period 1.
    pub returns: Vec<Option<u64>>,
    /// The least M ≥ 1 with every entry of Pᴹ positive. There is one exactly if the chain is
    /// irreducible and aperiodic.
    pub primitivity: Option<u64>,
}

impl Exponents {
    /// Finds the exponents of a chain, given its classes.
    ///
    /// # Errors
    /// If a class needs more than 1e11 operations.
    ///
    /// # Complexity
    /// For each state, its class's transitions times the length of its shortest cycle.
    pub fn of(chain: &TransitionMatrix, classes: &Classes) -> Result<Self, Error> {
        let mut exponents = Self { returns: vec![None; chain.state_count()], primitivity: None };
        let mut places = vec![0; chain.state_count()];
        for class in classes.iter().filter(|class| class.period == Some(1)) {
            (0..).zip(class.states).for_each(|(place, &state)| places[state as usize] = place);
            let search = Search {
                weights: chain.weights(),
                labels: classes.labels(),
                places: &places,
                class,
            };
            let needed = search.from(class.states[0])?.work as f64 * class.states.len() as f64;
            if needed > WORK_LIMIT {
                return Err(chain_core::Error::TooMuchWork { needed, limit: WORK_LIMIT }.into());
            }
            let found = class.states.par_iter().with_min_len(64).map(|&state| search.from(state));
            for (&state, found) in class.states.iter().zip(found.collect::<Result<Vec<_>, _>>()?) {
                exponents.returns[state as usize] = Some(found.to_itself);
                exponents.primitivity =
                    exponents.primitivity.max(classes.is_irreducible().then_some(found.to_all));
            }
        }
        Ok(exponents)
    }
}

struct Search<'a> {
    weights: &'a Weights,
    labels: &'a [u32],
    /// Each state's place within its class.
    places: &'a [u32],
    class: Class<'a>,
}

struct Found {
    to_itself: u64,
    to_all: u64,
    work: usize,
}

impl Search<'_> {
    /// If `source` lies on a cycle of length c, a path from it can be lengthened by c at will. So
    /// only the shortest path to each state matters, for each length modulo c.
    fn from(&self, source: u32) -> Result<Found, Error> {
        let mut cycle = 0;
        self.spread(source, 1, false, |time, state| {
            cycle = time;
            state != source
        })?;
        let (mut to_itself, mut to_all) = (0, 0);
        let work = self.spread(source, cycle, true, |time, state| {
            to_all = time;
            to_itself = if state == source { time } else { to_itself };
            true
        })?;
        let exponent = |last: u64| (last + 1).saturating_sub(cycle).max(1);
        Ok(Found { to_itself: exponent(to_itself), to_all: exponent(to_all), work })
    }

    /// Calls `arrive` the first time that each state is reached at each time modulo `modulus`,
    /// until it returns false. Time 0 counts if `from_zero`. Returns the edges followed.
    fn spread(
        &self,
        source: u32,
        modulus: u64,
        from_zero: bool,
        mut arrive: impl FnMut(u64, u32) -> bool,
    ) -> Result<usize, Error> {
        let size = self.class.states.len();
        let mut unseen = size * modulus as usize;
        if (unseen * size) as f64 > WORK_LIMIT {
            return Err(chain_core::Error::TooMuchWork {
                needed: (unseen * size) as f64,
                limit: WORK_LIMIT,
            }
            .into());
        }
        let mut seen = FixedBitSet::with_capacity(unseen);
        seen.set(self.places[source as usize] as usize, from_zero);
        unseen -= usize::from(from_zero);
        let (mut level, mut next, mut work) = (vec![source], Vec::new(), 0);
        for time in 1.. {
            let layer = (time % modulus) as usize * size;
            for &to in level.iter().flat_map(|&state| self.weights.row(state as usize).targets) {
                work += 1;
                if self.labels[to as usize] as usize == self.class.index
                    && !seen.put(layer + self.places[to as usize] as usize)
                {
                    next.push(to);
                    unseen -= 1;
                    if !arrive(time, to) || unseen == 0 {
                        return Ok(work);
                    }
                }
            }
            if next.is_empty() {
                break;
            }
            level.clear();
            std::mem::swap(&mut level, &mut next);
        }
        Ok(work)
    }
}
