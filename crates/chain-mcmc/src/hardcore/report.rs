use super::{HardCore, HardCoreKernel};
use crate::diagnostics::moments;
use crate::{Job, Run, Summary};

/// What a run of the hard-core model found. It holds no estimate that has not converged.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Report {
    /// How many vertices the graph has.
    pub vertices: usize,
    /// λ.
    pub fugacity: f64,
    /// The seed that gives this report again.
    pub seed: u64,
    /// How many chains were run.
    pub chains: usize,
    /// How many sweeps of each chain counted.
    pub sweeps: u64,
    /// How many sweeps of each chain were dropped before those.
    pub burn_in: u64,
    /// Whether the density converged, and all else that was [watched](super::Watch).
    pub converged: bool,
    /// The share of the vertices that is occupied.
    pub density: Option<Summary>,
    /// The density's effective sample size, converged or not.
    pub ess: f64,
    /// The density's R-hat, converged or not.
    pub r_hat: f64,
    /// The mean density in each chain.
    pub chain_means: Vec<f64>,
    /// The imbalance between the sides, if the graph is bipartite.
    pub order: Option<Order>,
    /// The chance that each vertex is occupied, if that was watched.
    pub marginals: Option<Vec<f64>>,
}

/// The order parameter m: the occupied count of one side less that of the other, over the vertices.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Order {
    /// The mean of |m|, if that and the run have converged.
    pub estimate: Option<Summary>,
    /// The effective sample size of |m|, converged or not.
    pub ess: f64,
    /// The R-hat of |m|, converged or not.
    pub r_hat: f64,
    /// The Binder ratio 1 − ⟨m⁴⟩ / (3 ⟨m²⟩²) and its standard error, on the terms of `estimate`.
    /// There is none if m is always 0.
    pub binder: Option<(f64, f64)>,
}

impl Report {
    /// Reports on a finished run of `kernel`.
    pub fn new<K: HardCoreKernel + ?Sized>(kernel: &K, run: &Run<K::State>) -> Self {
        let (model, converged) = (kernel.model(), run.has_converged());
        let density = run.summary(HardCore::DENSITY);
        let states: Vec<_> = run.jobs().iter().filter_map(Job::state).collect();
        let occupations = converged.then(|| kernel.occupations(&states)).flatten();
        Self {
            vertices: model.graph().vertices(),
            fugacity: model.fugacity().get(),
            seed: run.settings().seed,
            chains: run.chains(),
            sweeps: run.steps(),
            burn_in: run.burn_in(),
            converged,
            density: converged.then_some(density),
            ess: density.ess,
            r_hat: density.r_hat,
            chain_means: run.chain_means(HardCore::DENSITY),
            order: model.graph().is_bipartite().then(|| Order::new(run)),
            marginals: occupations.map(|occupations| occupations.marginals()),
        }
    }

    /// How many single vertices were updated, in all chains and burn-in included.
    pub fn updates(&self) -> u128 {
        self.vertices as u128 * self.chains as u128 * u128::from(self.burn_in + self.sweeps)
    }
}

impl Order {
    fn new<S>(run: &Run<S>) -> Self {
        let summary = run.summary(HardCore::ORDER);
        let estimate = (run.has_converged() && summary.has_converged()).then_some(summary);
        let binder = estimate.and_then(|_| binder(run));
        Self { estimate, ess: summary.ess, r_hat: summary.r_hat, binder }
    }
}

fn binder<S>(run: &Run<S>) -> Option<(f64, f64)> {
    let [mut squares, fourths] = [1, 2].map(|power| run.draws(HardCore::ORDER + power));
    let [square, fourth] =
        [&squares, &fourths].map(|draws| moments(draws.iter().flatten().copied()).0);
    if square == 0.0 {
        return None;
    }
    // To first order the ratio varies as the mean of this series does, correlations included.
    let ratio = fourth / (3.0 * square * square);
    for (draw, other) in squares.iter_mut().flatten().zip(fourths.iter().flatten()) {
        *draw = ratio * (2.0 * *draw / square - other / fourth);
    }
    Some((1.0 - ratio, Summary::of(&squares).standard_error))
}
