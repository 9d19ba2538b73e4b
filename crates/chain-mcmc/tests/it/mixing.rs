use chain_core::{Chain, Distribution, Evolution, Progress, total_variation};
use chain_mcmc::{Dynamics, HardCore, MixingBounds, StateSpace};

use crate::model;

/// By stepping the distribution from every start.
fn mixing_time_by_stepping(model: &HardCore, dynamics: Dynamics, epsilon: f64) -> u64 {
    let space = StateSpace::new(model, 100).unwrap();
    let matrix = space.matrix(dynamics).unwrap();
    let target = space.distribution().unwrap();
    let from = |start| {
        let mut evolution =
            Evolution::new(&matrix, &Distribution::point(matrix.states().len(), start).unwrap())
                .unwrap();
        let mut steps = 0;
        while total_variation(evolution.current(), &target) > epsilon {
            evolution.advance(1).unwrap();
            steps += 1;
        }
        steps
    };
    (0..space.len()).map(from).max().unwrap()
}

fn bounds(model: &HardCore, dynamics: Dynamics, epsilon: f64) -> MixingBounds {
    MixingBounds::simulate(model, dynamics, epsilon, 1, Progress::default()).unwrap()
}

#[test]
fn bounds_enclose_the_exact_time() {
    for (name, fugacity) in [
        ("grid:3x3", 1.0),
        ("grid:3x3", 5.0),
        ("torus:3x3", 0.5),
        ("petersen", 2.0),
        ("star:6", 1.0),
        ("path:1", 1.0),
        ("cycle:8", 0.0),
    ] {
        let model = model(name, fugacity);
        for dynamics in [Dynamics::Textbook, Dynamics::Sweep] {
            for epsilon in [1e-6, 0.05, 0.25, 0.6] {
                let exact = mixing_time_by_stepping(&model, dynamics, epsilon);
                let MixingBounds { lower, upper, .. } = bounds(&model, dynamics, epsilon);
                assert!(
                    (lower..=upper.unwrap()).contains(&exact),
                    "{name}, {dynamics:?}, {epsilon}: {lower}, {exact}, {upper:?}"
                );
            }
        }
    }
}

#[test]
fn bounds_on_a_torus_are_within_a_factor_of_eight() {
    for (name, dynamics) in [
        ("torus:64x64", Dynamics::Sweep),
        ("torus:12x12", Dynamics::Textbook),
        ("torus:15x15", Dynamics::Sweep),
    ] {
        let MixingBounds { lower, upper, .. } = bounds(&model(name, 1.0), dynamics, 0.25);
        assert!(upper.unwrap() <= 8 * lower, "{name}: {lower}, {upper:?}");
    }
}
