use crate::error::check_length;
use crate::{Distribution, Error, TransitionMatrix, Weights};

/// A move this near to certain is certain. Rounding would otherwise leave a tiny chance of
/// staying, and so take away a period that the chain has.
const CERTAIN: f64 = 1.0 - 8.0 * f64::EPSILON;

impl TransitionMatrix {
    /// The Metropolis-Hastings chain that takes this one's steps as proposals, and is reversible
    /// with respect to `target`.
    ///
    /// With Q for this matrix and π for the target, a step from i to j is accepted with probability
    /// min(1, π(j) Q(j, i) / (π(i) Q(i, j))), and always if π(i) is 0. Otherwise the chain stays.
    ///
    /// # Errors
    /// If `target` does not fit the chain, or the result does not fit in memory.
    ///
    /// # Complexity
    /// O(m log n) time for m transitions.
    ///
    /// # Examples
    /// ```
    /// use chain_core::{Distribution, TransitionMatrix};
    ///
    /// let swap = TransitionMatrix::from_rows([[0.0, 1.0], [1.0, 0.0]])?;
    /// let chain = swap.metropolis(&Distribution::from_weights([1.0, 4.0])?)?;
    /// assert_eq!(chain, TransitionMatrix::from_rows([[0.0, 1.0], [0.25, 0.75]])?);
    /// # Ok::<(), chain_core::Error>(())
    /// ```
    pub fn metropolis(&self, target: &Distribution) -> Result<Self, Error> {
        let size = self.weights.size();
        check_length(target.len(), size)?;
        crate::memory::ensure(40.0 * self.weights.entry_count() as f64)?;
        let acceptance = |from: usize, to: usize, forth: f64| match self.get(to, from) {
            _ if target[from] == 0.0 => 1.0,
            0.0 => 0.0,
            back => Some(target[to] / target[from] * back / forth)
                .filter(|&ratio| ratio < CERTAIN)
                .unwrap_or(1.0),
        };
        let mut entries = Vec::new();
        for (from, row) in self.weights.rows().enumerate() {
            let mut refused = 0.0;
            for (to, forth) in row.iter() {
                let accepted = acceptance(from, to, forth);
                entries.push((from, to, forth * accepted));
                refused += forth * (1.0 - accepted);
            }
            entries.push((from, from, refused));
        }
        Ok(Self { weights: Weights::from_triplets(size, entries)?, states: self.states.clone() })
    }
}
