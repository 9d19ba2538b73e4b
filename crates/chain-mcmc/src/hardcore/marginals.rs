use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::Summary;

/// The chance that chains which just meet the standard are failed by some vertex.
const FALSE_ALARM: f64 = 0.01;

/// How often each vertex was occupied, in batches of sweeps: the two halves of every chain.
#[derive(Debug, Clone, PartialEq)]
pub struct Occupations {
    sums: Vec<[f64; 2]>,
    batches: usize,
    sweeps: f64,
}

impl Occupations {
    /// Takes two sums over the batches for each vertex: of c and of c² / n, where the vertex was
    /// occupied after c of a batch's n sweeps. `sweeps` is the sum of all n.
    pub fn new(sums: Vec<[f64; 2]>, batches: usize, sweeps: f64) -> Self {
        Self { sums, batches, sweeps }
    }

    /// The share of the sweeps after which each vertex was occupied.
    pub fn marginals(&self) -> Vec<f64> {
        self.sums.iter().map(|[count, _]| count / self.sweeps).collect()
    }

    /// Whether the batches agree on every vertex as closely as converged chains would.
    ///
    /// A vertex that is occupied with probability p has variance p (1 − p). The share of that which
    /// lies between the batches fixes both its R-hat and its effective sample size, and so has a
    /// limit. The mean share must meet the limit, and each vertex's must but for sampling error,
    /// with Bonferroni's correction for their number.
    pub fn agree(&self) -> bool {
        let batches = self.batches as f64;
        let Ok(noise) = ChiSquared::new(batches - 1.0) else { return false };
        let shares = self.sums.iter().filter_map(|&[count, squares]| {
            let chance = count / self.sweeps;
            let between = (squares - count * chance) / (batches - 1.0) * batches / self.sweeps;
            (0.0 < chance && chance < 1.0).then(|| between / (chance * (1.0 - chance)))
        });
        let (varying, sum, worst) = shares
            .fold((0.0, 0.0, 0.0_f64), |(varying, sum, worst), share| {
                (varying + 1.0, sum + share, worst.max(share))
            });
        let limit = (1.0 - Summary::MAX_R_HAT.powi(-2)).min(batches / Summary::MIN_ESS);
        sum <= limit * varying
            && noise.sf(worst / limit * (batches - 1.0)) * varying.max(1.0) >= FALSE_ALARM
    }
}
