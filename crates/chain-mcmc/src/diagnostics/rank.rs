//! Replacing draws by the normal quantiles of their ranks.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

/// Draws in increasing order, each with its place in the original.
pub(super) struct Ranking(Vec<(f64, usize)>);

impl Ranking {
    pub(super) fn of(draws: &[f64]) -> Self {
        let mut sorted: Vec<_> = draws.iter().copied().zip(0..).collect();
        let by_value = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
        if sorted.len() < super::PARALLEL_DRAWS {
            sorted.sort_unstable_by(by_value);
        } else {
            sorted.par_sort_unstable_by(by_value);
        }
        Self(sorted)
    }

    pub(super) fn is_constant(&self) -> bool {
        self.0[0].0 == self.0[self.0.len() - 1].0
    }

    /// Blom's normal scores, in the original order. Ties share their mean rank.
    pub(super) fn scores(&self) -> Vec<f64> {
        let mut scores = vec![0.0; self.0.len()];
        let mut below = 0.0;
        for ties in self.0.chunk_by(|a, b| a.0 == b.0) {
            let rank = below + (ties.len() as f64 + 1.0) / 2.0;
            let score =
                Normal::standard().inverse_cdf((rank - 0.375) / (self.0.len() as f64 + 0.25));
            ties.iter().for_each(|&(_, place)| scores[place] = score);
            below += ties.len() as f64;
        }
        scores
    }

    /// The scores of the distances from the median. The number of draws must be even.
    pub(super) fn folded_scores(&self) -> Vec<f64> {
        let middle = self.0.len() / 2;
        let median = self.0[middle - 1].0.midpoint(self.0[middle].0);
        let (lower, upper) = self.0.split_at(middle);
        let outwards = lower.iter().rev().chain(upper);
        let mut folded: Vec<_> =
            outwards.map(|&(value, place)| ((value - median).abs(), place)).collect();
        // These are two sorted runs, which the stable sort only has to merge.
        folded.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(folded).scores()
    }
}
