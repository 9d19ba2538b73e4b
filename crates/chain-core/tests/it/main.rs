//! Tests of the public interface.

mod evolution;
mod fit;
mod matrices;
#[cfg(feature = "serde")]
mod serial;
mod simulation;

use chain_core::{TransitionMatrix, Weights};
use rand::RngExt;

/// A chain with about `degree` entries in a row, and a uniform row wherever one comes out empty.
fn random_chain(seed: u64, states: usize, degree: usize) -> TransitionMatrix {
    let mut random = chain_core::stream(seed, 0);
    let mut entry = |_| {
        (random.random_range(0..states), random.random_range(0..states), random.random::<f64>())
    };
    let mut weights = Weights::from_triplets(states, (0..states * degree).map(&mut entry)).unwrap();
    weights.normalize_rows();
    TransitionMatrix::new(weights.with_uniform_rows()).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], relative: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= relative * expected.abs(),
            "entry {at}: {found} is not {expected}"
        );
    }
}
