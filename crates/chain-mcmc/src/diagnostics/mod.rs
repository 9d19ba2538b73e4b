//! Convergence diagnostics after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), with the
//! conventions of ArviZ.

mod ess;
mod rank;

use ess::Autocovariance;
use rank::Ranking;

/// What several chains say about the mean of one observable, and whether to believe it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Summary {
    /// The mean of all draws.
    pub mean: f64,
    /// An estimate of the mean's standard deviation, which allows for autocorrelation.
    pub standard_error: f64,
    /// The bulk effective sample size: how many independent draws these are worth.
    pub ess: f64,
    /// Rank-normalised split R-hat: near 1 if all half chains look alike, in location and spread.
    pub r_hat: f64,
}

impl Summary {
    /// Converged chains have an R-hat below this.
    pub const MAX_R_HAT: f64 = 1.01;
    /// Converged chains have at least this effective sample size.
    pub const MIN_ESS: f64 = 400.0;

    /// Summarises chains of draws. Longer chains are cut to the length of the shortest.
    ///
    /// With fewer than four draws a chain, or any that is not finite, the effective sample size is 0,
    /// and R-hat and the error are infinite. Draws that are all equal have an R-hat of 1.
    ///
    /// # Complexity
    /// O(N log N) time and O(N) memory for N draws in all.
    ///
    /// # Examples
    /// ```
    /// let low: Vec<f64> = (0..1000).map(|step| f64::from(step % 7)).collect();
    /// let high: Vec<f64> = low.iter().map(|draw| draw + 5.0).collect();
    /// assert!(chain_mcmc::Summary::of(&[&low, &low]).has_converged());
    /// assert!(!chain_mcmc::Summary::of(&[&low, &high]).has_converged());
    /// ```
    pub fn of(chains: &[impl AsRef<[f64]>]) -> Self {
        let length = chains.iter().map(|chain| chain.as_ref().len()).min().unwrap_or(0);
        let chains = || chains.iter().map(|chain| &chain.as_ref()[..length]);
        let (mean, variance) = moments(chains().flatten().copied());
        if length < 4 || !variance.is_finite() {
            return Self { mean, standard_error: f64::INFINITY, ess: 0.0, r_hat: f64::INFINITY };
        }
        let half = length / 2;
        let halves: Vec<&[f64]> =
            chains().flat_map(|chain| [&chain[..half], &chain[length - half..]]).collect();
        let draws = halves.concat();
        let ranking = Ranking::of(&draws);
        if ranking.is_constant() {
            return Self { mean, standard_error: 0.0, ess: draws.len() as f64, r_hat: 1.0 };
        }
        let autocovariance = Autocovariance::new(half);
        let (scores, folded) = join(draws.len(), || ranking.scores(), || ranking.folded_scores());
        let (ess, ess_of_mean) =
            join(draws.len(), || autocovariance.ess(&scores), || autocovariance.ess(&draws));
        let r_hat = r_hat(&scores, half).max(r_hat(&folded, half));
        Self { mean, standard_error: (variance / ess_of_mean).sqrt(), ess, r_hat }
    }

    /// Whether R-hat and the effective sample size both pass.
    pub fn has_converged(&self) -> bool {
        self.r_hat < Self::MAX_R_HAT && self.ess >= Self::MIN_ESS
    }
}

/// Fewer draws than this are not worth waking another thread for.
const PARALLEL_DRAWS: usize = 1 << 16;

fn join<T: Send>(
    draws: usize,
    a: impl FnOnce() -> T + Send,
    b: impl FnOnce() -> T + Send,
) -> (T, T) {
    if draws < PARALLEL_DRAWS { (a(), b()) } else { rayon::join(a, b) }
}

/// The mean and the unbiased variance. Equal values give exactly that value and 0.
pub(crate) fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let origin = values.clone().next().unwrap_or(f64::NAN);
    let (count, sum) = values
        .clone()
        .fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + (value - origin)));
    let mean = origin + sum / count;
    (mean, values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

fn r_hat(draws: &[f64], length: usize) -> f64 {
    let chains: Vec<_> = draws.chunks(length).map(|chain| moments(chain.iter().copied())).collect();
    let between = moments(chains.iter().map(|&(mean, _)| mean)).1;
    let within = moments(chains.iter().map(|&(_, variance)| variance)).0;
    if between == 0.0 && within == 0.0 {
        return 1.0;
    }
    (between / within + 1.0 - 1.0 / length as f64).sqrt()
}
