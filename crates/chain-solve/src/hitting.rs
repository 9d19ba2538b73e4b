use chain_core::{Chain, Distribution, accurate_sum, check_length};
use chain_graph::{Class, Classes};

use crate::error::check_rewards;
use crate::passage::{Passage, finite};
use crate::wide::Wide;
use crate::{Accuracy, Error, Solver};

/// Where a chain is to arrive, and what else is asked about its way there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Goal<'a> {
    pub(crate) targets: &'a [usize],
    pub(crate) avoided: &'a [usize],
    rewards: Option<&'a [f64]>,
}

impl<'a> Goal<'a> {
    /// Arriving at any of these states. A chain that starts at one has arrived at time 0.
    pub fn to(targets: &'a [usize]) -> Self {
        Self { targets, avoided: &[], rewards: None }
    }

    /// Counts only arrivals before any of these states, which makes the probability a committor.
    #[must_use]
    pub fn avoiding(self, avoided: &'a [usize]) -> Self {
        Self { avoided, ..self }
    }

    /// Also sums these rewards, one of any sign for each state, over the states visited before the
    /// target. With rates, a reward is earned for each unit of time.
    #[must_use]
    pub fn earning(self, rewards: &'a [f64]) -> Self {
        Self { rewards: Some(rewards), ..self }
    }

    /// Whether each state is a target, and the states at which the question is settled.
    pub(crate) fn ends(&self, states: usize) -> Result<(Vec<bool>, Vec<usize>), Error> {
        let ends = [self.targets, self.avoided].concat();
        if let Some(&state) = ends.iter().find(|&&state| state >= states) {
            return Err(chain_core::Error::NoSuchState { state, states }.into());
        }
        let mut is_target = vec![false; states];
        self.targets.iter().for_each(|&state| is_target[state] = true);
        match self.avoided.iter().find(|&&state| is_target[state]) {
            Some(&state) => Err(Error::TargetAvoided { state }),
            None => Ok((is_target, ends)),
        }
    }
}

/// From each state, whether and when a chain reaches its [`Goal`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Hitting {
    /// The chance of arriving. Where it is exactly 0 or 1, that comes from the structure.
    pub probabilities: Vec<f64>,
    /// The expected steps or time. It is infinite unless arrival is certain.
    pub times: Vec<f64>,
    /// The expected reward, if the goal has rewards. There is none unless arrival is certain.
    pub rewards: Option<Vec<Option<f64>>>,
    /// The error is relative to each time, to each probability from 1e-300 up, and for a reward to
    /// the expected sum of the rewards' sizes.
    pub accuracy: Accuracy,
}

/// The figures of [`Hitting`] for one start.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Arrival {
    /// The chance of arriving.
    pub probability: f64,
    /// The expected steps or time.
    pub time: f64,
    /// The expected reward.
    pub reward: Option<f64>,
}

impl Hitting {
    /// The figures for a start that is drawn from a distribution.
    ///
    /// # Errors
    /// If it does not fit the chain.
    pub fn starting(&self, start: &Distribution) -> Result<Arrival, Error> {
        check_length(start.len(), self.times.len())?;
        let time = expectation(start, |state| self.times[state]);
        let probability = if time.is_finite() {
            1.0
        } else {
            expectation(start, |state| self.probabilities[state]).min(1.0)
        };
        let rewards = self.rewards.as_ref().filter(|_| time.is_finite());
        Ok(Arrival {
            probability,
            time,
            reward: rewards
                .map(|rewards| expectation(start, |state| rewards[state].unwrap_or(0.0))),
        })
    }
}

/// The mean of `value` over the states that `start` gives any mass.
pub(crate) fn expectation(start: &[f64], value: impl Fn(usize) -> f64) -> f64 {
    let terms = start
        .iter()
        .enumerate()
        .filter(|(_, mass)| **mass > 0.0)
        .map(|(state, mass)| mass * value(state));
    accurate_sum(&terms.collect::<Vec<_>>())
}

impl Solver<'_> {
    /// The chance of reaching a goal from each state, and the expected time and reward until then.
    ///
    /// # Errors
    /// If the goal does not fit the chain, a finite figure is past the range of a double, the
    /// tolerance cannot be met, memory runs short, or progress cancels.
    ///
    /// # Examples
    /// ```
    /// use chain_graph::NamedGraph;
    /// use chain_solve::{Goal, Solver};
    ///
    /// let walk = NamedGraph::Path(5).network()?.walk()?;
    /// let ruin = Solver::new().hitting(&walk, Goal::to(&[4]).avoiding(&[0]))?;
    /// assert!((ruin.probabilities[1] - 0.25).abs() < 1e-15);
    /// # Ok::<(), chain_solve::Error>(())
    /// ```
    pub fn hitting(&self, chain: &(impl Chain + ?Sized), goal: Goal<'_>) -> Result<Hitting, Error> {
        let states = chain.state_count();
        let (is_target, ends) = goal.ends(states)?;
        goal.rewards.map_or(Ok(()), |rewards| check_rewards(rewards, states))?;
        let weights = chain.weights().through_hub()?;
        // The ends are closed classes, whose rows are never read, so the copy without them can go.
        let classes = Classes::of_weights(&weights.with_loops_only(&ends, false)?)?;
        let passage = Passage { weights, classes, states };

        const ARRIVES: u8 = 1;
        const MISSES: u8 = 2;
        let (mut fates, labels) = (vec![0; passage.classes.count()], passage.classes.labels());
        let own_fate =
            |class: Class<'_>| if is_target[class.states[0] as usize] { ARRIVES } else { MISSES };
        let possible = passage.classes.closed().fold(0, |all, class| all | own_fate(class));
        for class in passage.classes.downstream_first() {
            if class.closed {
                fates[class.index] = own_fate(class);
                continue;
            }
            let mut fate = 0;
            for &state in class.states {
                let row = passage.weights.row(state as usize).targets;
                fate =
                    row.iter().fold(fate, |fate, &to| fate | fates[labels[to as usize] as usize]);
                // A row that leads everywhere speaks for all.
                if fate == possible || row.len() == labels.len() {
                    break;
                }
            }
            fates[class.index] = fate;
        }
        let certain = |state: usize| fates[labels[state] as usize] == ARRIVES;

        let mut chances = [passage.column(|_| 0.0)?];
        (0..labels.len())
            .filter(|&state| certain(state))
            .for_each(|state| chances[0][state] = Wide::ONE);
        let of_chances = passage.sum_costs(
            self,
            |class| fates[class.index] == ARRIVES | MISSES,
            &mut chances,
        )?;
        let probabilities =
            chances[0][..states].iter().map(|chance| chance.narrow().min(1.0)).collect();
        drop(chances);

        let costs = |cost: &dyn Fn(usize) -> f64| {
            passage.column(|state| if is_target[state] { 0.0 } else { cost(state).max(0.0) })
        };
        let mut sums = vec![costs(&|_| 1.0)?];
        if let Some(rewards) = goal.rewards {
            // Gains and losses are summed apart, so that only the last step subtracts.
            sums.extend([costs(&|state| rewards[state])?, costs(&|state| -rewards[state])?]);
        }
        let of_sums = passage.sum_costs(
            self,
            |class| !class.closed && fates[class.index] == ARRIVES,
            &mut sums,
        )?;
        let time = |state: usize| {
            if certain(state) { finite(sums[0][state], state) } else { Ok(f64::INFINITY) }
        };
        let reward = |state: usize| {
            certain(state)
                .then(|| Ok(finite(sums[1][state], state)? - finite(sums[2][state], state)?))
                .transpose()
        };
        Ok(Hitting {
            probabilities,
            times: (0..states).map(time).collect::<Result<_, Error>>()?,
            rewards: goal
                .rewards
                .map(|_| (0..states).map(reward).collect::<Result<_, Error>>())
                .transpose()?,
            accuracy: self.accept(of_chances.worse(of_sums).rounded(states))?,
        })
    }
}
