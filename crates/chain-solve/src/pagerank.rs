use std::borrow::Cow;

use chain_core::{Distribution, Weights, check_length, memory};

use crate::linear::{self, Sweeps};
use crate::passage::{Passage, spare_tolerance};
use crate::{Accuracy, Error, Method, Solver, Stationary};

impl Solver<'_> {
    /// PageRank: the stationary distribution of a walk that follows a link with chance `damping`,
    /// and otherwise, or from an empty row, jumps to a state drawn from `restart`.
    ///
    /// The links are followed in proportion to their weights. The jumps pass through one extra
    /// state, so memory is in proportion to the links alone.
    ///
    /// # Errors
    /// Unless `damping` is from 0 up to but not including 1, if `restart` does not fit, and as for
    /// [`Self::stationary`].
    ///
    /// # Examples
    /// ```
    /// use chain_core::{Distribution, Weights};
    ///
    /// let links = Weights::from_triplets(2, [(0, 1, 1.0)])?;
    /// let ranks = chain_solve::Solver::new().pagerank(&links, 0.5, &Distribution::uniform(2)?)?;
    /// assert!((ranks.unique().unwrap()[1] - 0.6).abs() < 1e-15);
    /// # Ok::<(), chain_solve::Error>(())
    /// ```
    pub fn pagerank(
        &self,
        links: &Weights,
        damping: f64,
        restart: &Distribution,
    ) -> Result<Stationary, Error> {
        let states = links.size();
        check_length(restart.len(), states)?;
        if !(0.0..1.0).contains(&damping) {
            return Err(Error::BadArgument {
                name: "damping",
                value: damping,
                allowed: "at least 0 and below 1",
            });
        }
        let weights = with_jumps(links, damping, restart)?;
        let size = weights.size();
        // The extra states hold up to half the mass, and dropping that can treble the error.
        let part = Solver { tolerance: self.tolerance / 4.0, ..*self };
        let (mut ranks, mut accuracy) =
            (Vec::new(), Accuracy { method: Method::Sweeps, error_bound: f64::INFINITY });
        if self.only.map_or(states > linear::MODERATE, |method| method == Method::Sweeps) {
            let start = |state: usize| restart.get(state).copied().unwrap_or(1.0 - damping);
            let mut sweeps = Sweeps::new(&weights, start)?;
            let until_a_jump = (size - states) as f64 / (1.0 - damping) + 1.0;
            let solver = Solver { tolerance: spare_tolerance(&part, size, 0.0), ..part };
            accuracy.error_bound =
                linear::in_pool(size, || sweeps.converge_knowing(&solver, until_a_jump))?;
            (ranks, accuracy) = (sweeps.into_weights(), accuracy.rounded(size));
        }
        if accuracy.error_bound > part.tolerance {
            let stationary = part
                .stationary_of(&Passage::new(Cow::Owned(weights), size)?)
                .map_err(|error| self.blame(error))?;
            (ranks, accuracy) = (stationary.unique().unwrap_or_default(), stationary.accuracy);
        }
        ranks.truncate(states);
        accuracy.error_bound *= 4.0;
        Ok(Stationary::over_all(Distribution::from_weights(ranks)?.into(), self.accept(accuracy)?))
    }
}

/// The damped walk, with a last state that every jump passes through.
fn with_jumps(links: &Weights, damping: f64, restart: &[f64]) -> Result<Weights, Error> {
    let (states, links) = (links.size(), links.through_hub()?);
    let jump = links.size();
    let entries = links.stored_count() + 2 * jump;
    let (mut starts, mut targets, mut values) =
        (vec![0], memory::with_capacity(entries)?, memory::with_capacity(entries)?);
    for (from, row) in links.rows().enumerate() {
        // The hub of the uniform rows is entered by a step that was damped already.
        let follows = if row.is_empty() {
            0.0
        } else if from == states {
            1.0
        } else {
            damping
        };
        let largest = row.values.iter().fold(0.0, |most: f64, &weight| most.max(weight));
        let first = values.len();
        targets.extend_from_slice(row.targets);
        values.extend(row.values.iter().map(|weight| weight / largest));
        let scale = follows / chain_core::accurate_sum(&values[first..]);
        values[first..].iter_mut().for_each(|value| *value *= scale);
        targets.push(jump as u32);
        values.push(1.0 - follows);
        starts.push(targets.len());
    }
    for (to, &mass) in (0..).zip(restart).filter(|(_, mass)| **mass > 0.0) {
        targets.push(to);
        values.push(mass);
    }
    starts.push(targets.len());
    Ok(Weights::from_csr(starts, targets, values)?)
}
