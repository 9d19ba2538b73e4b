use std::f64::consts::{PI, TAU};

use chain_core::{Chain, TransitionMatrix};
use chain_graph::NamedGraph;
use chain_solve::Solver;

use crate::assert_close;
use crate::chains::{clusters, line};

#[track_caller]
fn check(chain: &TransitionMatrix, expected: &[(f64, f64)]) {
    let found = Solver::new().eigenvalues(chain, expected.len()).unwrap();
    assert_eq!(found.len(), expected.len());
    for (value, (re, im)) in found.iter().zip(expected) {
        assert!((value.re - re).hypot(value.im - im) < 1e-9, "{found:?} are not {expected:?}");
    }
}

fn walk(name: &str) -> TransitionMatrix {
    name.parse::<NamedGraph>().unwrap().network().unwrap().walk().unwrap()
}

#[test]
fn repeated_and_negative_eigenvalues_count() {
    check(
        &walk("petersen"),
        &[1.0, -2.0 / 3.0, -2.0 / 3.0, -2.0 / 3.0, -2.0 / 3.0, 1.0 / 3.0].map(|re| (re, 0.0)),
    );
    check(
        &walk("hypercube:12").lazy().unwrap(),
        &[12.0, 11.0, 11.0, 11.0, 11.0].map(|re| (re / 12.0, 0.0)),
    );
    check(&walk("cycle:4"), &[(1.0, 0.0), (-1.0, 0.0), (0.0, 0.0), (0.0, 0.0)]);
    check(&walk("complete:300"), &[(1.0, 0.0), (-1.0 / 299.0, 0.0), (-1.0 / 299.0, 0.0)]);
    assert_close(
        Solver::new().spectral_gap(&walk("cycle:20001")).unwrap(),
        2.0 * (PI / 40002.0).sin().powi(2),
        1e-6,
    );
}

#[test]
fn complex_eigenvalues_count() {
    for size in [9, 400, 5000] {
        // Seven phases that are passed in turn half the time, beside a shuffle that forgets fast.
        let moves = (0..7 * size).flat_map(|state| {
            let (phase, at) = (state / size, state % size);
            let to = move |(phase, at): (usize, usize)| (state, phase % 7 * size + at % size, 0.25);
            [(phase, at), (phase, 0), (phase + 1, at), (phase + 1, 0)].map(to)
        });
        let (im, re) = (TAU / 7.0).sin_cos();
        check(
            &TransitionMatrix::from_triplets(7 * size, moves).unwrap(),
            &[(1.0, 0.0), (0.5 + re / 2.0, im / 2.0), (0.5 + re / 2.0, -im / 2.0)],
        );
    }
}

#[test]
fn a_queue_that_drifts_has_its_true_gap() {
    for size in [100, 1000, 20_000] {
        let second = 0.3 + 2.0 * (0.1f64 * 0.6).sqrt() * (PI / size as f64).cos();
        assert_close(
            Solver::new().spectral_gap(&line(size, 0.1, 0.6)).unwrap(),
            1.0 - second,
            1e-9,
        );
    }
}

#[test]
fn a_gap_below_rounding_keeps_its_digits() {
    for rate in [1e-7, 1e-18, 1e-200] {
        assert_close(
            Solver::new().spectral_gap(&line(2, rate, 2.0 * rate)).unwrap(),
            3.0 * rate,
            1e-9,
        );
    }
    let gap = |coupling| Solver::new().spectral_gap(&clusters(2, 20, coupling).chain().0).unwrap();
    assert_close(gap(1e-30), gap(1e-20) * 1e-10, 1e-9);
}

#[test]
fn the_krylov_solver_agrees_with_the_dense_one() {
    let chain = clusters(3, 100, 1.0).chain().0;
    let all = Solver::new().eigenvalues(&chain, chain.state_count()).unwrap();
    check(&chain, &all[..5].iter().map(|value| (value.re, value.im)).collect::<Vec<_>>());
    let trace = (0..chain.state_count()).map(|state| chain.get(state, state)).sum();
    assert_close(all.iter().map(|value| value.re).sum(), trace, 1e-9);
}

#[test]
fn transient_states_have_their_own_eigenvalues() {
    let chain =
        TransitionMatrix::from_rows([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [0.0, 0.0, 1.0]]).unwrap();
    check(&chain, &[(1.0, 0.0), (0.5, 0.0), (0.5, 0.0)]);
}
