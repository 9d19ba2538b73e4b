use std::borrow::Cow;
use std::ops::Range;

use chain_core::{Distribution, Row, Weights, accurate_sum, check_length, memory};

use crate::linear::{self, Compressed, Strip, Strips, Sweeps};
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
        self.pagerank_with_dead_ends(links, &[], damping, restart)
    }

    /// As [`Self::pagerank`], but the rows of `dead_ends` count as empty. A chain that was read with
    /// its dead ends made to absorb then needs no copy.
    ///
    /// # Errors
    /// If one of them is no state, and as for [`Self::pagerank`].
    pub fn pagerank_with_dead_ends(
        &self,
        links: &Weights,
        dead_ends: &[usize],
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
        let mut is_dead_end = vec![false; states];
        for &state in dead_ends {
            *is_dead_end
                .get_mut(state)
                .ok_or(chain_core::Error::NoSuchState { state, states })? = true;
        }
        let walk = Damped { links: links.through_hub()?, is_dead_end, damping, restart };
        let size = walk.size();
        // The extra states hold up to half the mass, and dropping that can treble the error.
        let part = Solver { tolerance: self.tolerance / 4.0, ..*self };
        let (mut ranks, mut accuracy) =
            (Vec::new(), Accuracy { method: Method::Sweeps, error_bound: f64::INFINITY });
        if self.only.map_or(states > linear::MODERATE, |method| method == Method::Sweeps) {
            let start = |state: usize| restart.get(state).copied().unwrap_or(1.0 - damping);
            let mut sweeps = Sweeps::new(&walk, start)?;
            let until_a_jump = (size - states) as f64 / (1.0 - damping) + 1.0;
            let solver = Solver { tolerance: spare_tolerance(&part, size, 0.0), ..part };
            accuracy.error_bound =
                linear::in_pool(size, || sweeps.converge_knowing(&solver, until_a_jump))?;
            (ranks, accuracy) = (sweeps.into_weights(), accuracy.rounded(size));
        }
        if accuracy.error_bound > part.tolerance {
            let stationary = part
                .stationary_of(&Passage::new(Cow::Owned(walk.weights()?), size)?)
                .map_err(|error| self.blame(error))?;
            (ranks, accuracy) = (stationary.unique().unwrap_or_default(), stationary.accuracy);
        }
        ranks.truncate(states);
        accuracy.error_bound *= 4.0;
        Ok(Stationary::over_all(Distribution::from_weights(ranks)?.into(), self.accept(accuracy)?))
    }
}

/// The damped walk, with a last state that every jump passes through.
struct Damped<'a> {
    links: Cow<'a, Weights>,
    is_dead_end: Vec<bool>,
    damping: f64,
    restart: &'a [f64],
}

impl Damped<'_> {
    fn weights(&self) -> Result<Weights, Error> {
        let entries = self.links.stored_count() + 2 * self.size();
        let (targets, values) = (memory::with_capacity(entries)?, memory::with_capacity(entries)?);
        let mut all = Compressed { starts: Vec::new(), targets, values };
        self.strip(0..self.size(), &mut all);
        Ok(Weights::from_csr(all.starts, all.targets, all.values)?)
    }
}

impl Strips for Damped<'_> {
    fn size(&self) -> usize {
        self.links.size() + 1
    }

    fn strip<'a>(&'a self, rows: Range<usize>, room: &'a mut Compressed) -> Strip<'a> {
        let (Compressed { starts, targets, values }, jump) = (room, self.links.size());
        starts.clear();
        targets.clear();
        values.clear();
        starts.push(0);
        for from in rows.start..rows.end.min(jump) {
            let row = self.links.stored_row(from);
            let follows = match self.is_dead_end.get(from) {
                Some(&is_dead_end) if is_dead_end || row.is_empty() => 0.0,
                Some(_) => self.damping,
                // The hub of the uniform rows is entered by a step that was damped already.
                None => 1.0,
            };
            targets.extend_from_slice(row.targets);
            push_shares(row, follows, values);
            targets.push(jump as u32);
            values.push(1.0 - follows);
            starts.push(targets.len());
        }
        if rows.end > jump {
            for (to, &mass) in (0..).zip(self.restart).filter(|(_, mass)| **mass > 0.0) {
                targets.push(to);
                values.push(mass);
            }
            starts.push(targets.len());
        }
        Strip { starts, jumps: Row { targets, values } }
    }
}

/// Appends the shares of `total` that are in proportion to a row.
#[inline]
fn push_shares(row: Row<'_>, total: f64, shares: &mut Vec<f64>) {
    let sum = row.sum();
    if (1e-100..1e100).contains(&sum) {
        return shares.extend(row.values.iter().map(|weight| weight * (total / sum)));
    }
    let (first, largest) =
        (shares.len(), row.values.iter().fold(0.0, |most: f64, &weight| most.max(weight)));
    shares.extend(row.values.iter().map(|weight| weight / largest));
    let scale = total / accurate_sum(&shares[first..]);
    shares[first..].iter_mut().for_each(|share| *share *= scale);
}
