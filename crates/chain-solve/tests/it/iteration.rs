//! Chains built to fool iteration. A method may decline where the test allows, but never mislead.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use chain_core::{Cancelled, Chain, Distribution, Progress, TransitionMatrix, Weights};
use chain_solve::{Error, Goal, Method, Solver};
use rand::RngExt;

use crate::chains::{Circulation, clusters, lattice, periodic, tandem};
use crate::{assert_close, l1};

/// Returns the methods that answered.
#[track_caller]
fn check_stationary(chain: &dyn Chain, truth: &[f64]) -> Vec<Method> {
    let answered = |&method: &Method| match Solver::new().with_method(method).stationary(chain) {
        Err(Error::NotConverged { .. }) => false,
        found => {
            let found = found.unwrap();
            let error = l1(&found.unique().unwrap(), truth);
            assert!(
                error <= found.accuracy.error_bound,
                "{method}: {error:e} is over {:e}",
                found.accuracy.error_bound
            );
            true
        }
    };
    [Method::DetailedBalance, Method::SparseElimination, Method::Sweeps, Method::Multilevel]
        .into_iter()
        .filter(answered)
        .collect()
}

/// Compares every figure of the multilevel method with that of elimination.
#[track_caller]
fn check_passages(chain: &dyn Chain) {
    let size = chain.state_count();
    let [exact, iterative] = [Method::SparseElimination, Method::Multilevel]
        .map(|method| Solver::new().with_method(method));
    let rewards: Vec<_> = (0..size).map(|state| f64::from(state == size / 3)).collect();
    let agree = |found: &[f64], expected: &[f64], bound: f64| {
        found.iter().zip(expected).for_each(|(&a, &b)| assert_close(a, b, bound))
    };
    for goal in [Goal::to(&[0]).earning(&rewards), Goal::to(&[size - 1]).avoiding(&[0])] {
        let (expected, found) =
            (exact.hitting(chain, goal).unwrap(), iterative.hitting(chain, goal).unwrap());
        let bound = expected.accuracy.error_bound + found.accuracy.error_bound;
        agree(&found.times, &expected.times, bound);
        agree(&found.probabilities, &expected.probabilities, bound);
        let [found, expected] = [found, expected]
            .map(|hitting| hitting.rewards.into_iter().flatten().flatten().collect::<Vec<_>>());
        agree(&found, &expected, bound);
    }
    let [expected, found] = [exact, iterative].map(|solver| solver.return_times(chain).unwrap());
    for (a, b) in found.times.iter().zip(&expected.times) {
        assert_close(a.1, b.1, found.accuracy.error_bound + expected.accuracy.error_bound);
    }
}

#[track_caller]
fn check_all(flows: Circulation) -> Vec<Method> {
    let (chain, truth) = flows.chain();
    let methods = check_stationary(&chain, &truth);
    assert!(
        methods.contains(&Method::SparseElimination) && methods.contains(&Method::Multilevel),
        "only {methods:?}"
    );
    check_passages(&chain);
    methods
}

#[test]
fn a_chain_that_mixes_fast_needs_only_sweeps() {
    assert!(check_all(clusters(1, 1200, 1.0)).contains(&Method::Sweeps));
    let (chain, truth) = clusters(1, 40_000, 1.0).chain();
    let found = Solver::new().stationary(&chain).unwrap();
    assert_eq!(found.accuracy.method, Method::Sweeps);
    assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
}

/// Triangles through the hub of each of several stars, which are joined by a flow of `coupling`.
fn stars(count: usize, leaves: usize, coupling: f64) -> Circulation {
    let mut flows = Circulation::new(count * (leaves + 1));
    for hub in (0..count).map(|star| star * (leaves + 1)) {
        for leaf in 0..leaves {
            flows.add(&[hub, hub + 1 + leaf, hub + 1 + (leaf + 1) % leaves], 0.1 + hub as f64);
        }
        flows.add(&[hub, (hub + leaves + 1) % (count * (leaves + 1))], coupling);
    }
    flows
}

#[test]
fn rounding_at_hubs_does_not_pass_for_mixing() {
    let sweeps = Solver::new().with_method(Method::Sweeps);
    let (chain, truth) = stars(1, 150_000, 1.0).chain();
    let found = sweeps.stationary(&chain).unwrap();
    assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
    let chain = stars(2, 150_000, 1e-9).chain().0;
    assert!(matches!(sweeps.stationary(&chain), Err(Error::NotConverged { .. })));
}

/// A random graph of `size` states, with room for `more`.
fn random_graph(size: usize, more: usize) -> Circulation {
    let (mut flows, mut random) = (Circulation::new(size + more), chain_core::stream(8, 0));
    flows.add(&(0..size).collect::<Vec<_>>(), 1.0);
    for _ in 0..3 * size {
        flows.add(&[(); 3].map(|()| random.random_range(0..size)), random.random_range(0.1..1.0));
    }
    flows
}

#[test]
fn sweeps_keep_a_state_that_single_precision_cannot_reach() {
    let mut flows = random_graph(2000, 1);
    flows.add(&[5, 2000, 9], 1e-200);
    let (chain, truth) = flows.chain();
    let found = Solver::new().with_method(Method::Sweeps).stationary(&chain).unwrap();
    assert_close(found.unique().unwrap()[2000], truth[2000], 1e-9);
}

#[test]
fn the_bound_of_sweeps_holds_at_any_tolerance() {
    let shapes = [
        clusters(1, 3000, 1.0),
        clusters(6, 20, 1.0),
        stars(1, 2000, 1.0),
        lattice([5; 3], |_| 1.0),
    ];
    for (chain, truth) in shapes.map(|flows| flows.shuffled().chain()) {
        for tolerance in [0.5, 1e-3, 1e-6, 1e-11] {
            let solver =
                Solver::new().with_method(Method::Sweeps).with_tolerance(tolerance).unwrap();
            let found = solver.stationary(&chain).unwrap();
            assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
        }
    }
}

#[test]
fn sweeps_can_be_cancelled() {
    let (chain, calls) = (clusters(1, 40_000, 1.0).chain().0, AtomicUsize::new(0));
    let stop = |_| {
        if calls.fetch_add(1, Ordering::Relaxed) < 2 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let found = Solver::new().with_progress(Progress::new(&stop)).stationary(&chain);
    assert_eq!(found, Err(Cancelled.into()));
}

/// Two random graphs with the same stationary distribution, of which the first leaks into the second.
fn two_random_graphs(leak: f64) -> (TransitionMatrix, Distribution) {
    const SIZE: usize = 20_000;
    let (one, truth) = random_graph(SIZE, 0).chain();
    let second = one.weights().entries().map(|(from, to, chance)| (SIZE + from, SIZE + to, chance));
    let leaks = (0..SIZE).map(|from| (from, SIZE + from, leak));
    let both = Weights::from_triplets(2 * SIZE, one.weights().entries().chain(second).chain(leaks));
    (TransitionMatrix::from_weights(both.unwrap()).unwrap(), truth)
}

#[test]
fn a_large_random_chain_keeps_its_classes() {
    // The transient states die away fast, slowly or too slowly to see; or they are closed.
    for (leak, closed) in [(3.0, 1), (0.05, 1), (1e-30, 1), (0.0, 2)] {
        let (chain, truth) = two_random_graphs(leak);
        let found = Solver::new().stationary(&chain).unwrap();
        assert_eq!(found.iter().len(), closed);
        let last = found.iter().last().unwrap();
        assert!(last.states.iter().copied().eq(truth.len() as u32..2 * truth.len() as u32));
        assert!(
            found.iter().all(|class| l1(class.probabilities, &truth) <= found.accuracy.error_bound)
        );
    }
    let trapped = two_random_graphs(3.0).0.with_absorbing(&[39_999]).unwrap();
    let found = Solver::new().stationary(&trapped).unwrap();
    assert_eq!(found.iter().map(|class| class.states).collect::<Vec<_>>(), [[39_999]]);
}

#[test]
fn a_state_below_the_bound_stays_in_its_class() {
    let mut flows = random_graph(40_000, 1);
    flows.add(&[5, 40_000, 9], 1e-20);
    let (chain, truth) = flows.chain();
    let found = Solver::new().stationary(&chain).unwrap();
    assert_close(found.unique().unwrap()[40_000], truth[40_000], 1e-9);
}

#[test]
fn passages_of_a_chain_that_mixes_fast_need_only_sweeps() {
    let chain = random_graph(40_000, 0).chain().0;
    for goal in [Goal::to(&[7]), Goal::to(&[7]).avoiding(&[8, 9])] {
        let [found, expected] = [Solver::new(), Solver::new().with_method(Method::Multilevel)]
            .map(|solver| solver.hitting(&chain, goal).unwrap());
        assert_eq!(found.accuracy.method, Method::Sweeps);
        let bound = found.accuracy.error_bound + expected.accuracy.error_bound;
        let [found, expected] =
            [found, expected].map(|hitting| [hitting.times, hitting.probabilities].concat());
        found.into_iter().zip(expected).for_each(|(a, b)| assert_close(a, b, bound));
    }
}

#[test]
fn small_traps_on_a_random_graph_are_solved() {
    let (size, traps) = (20_000, 300);
    let mut flows = random_graph(size, 4 * traps);
    for first in (size..).step_by(4).take(traps) {
        flows.add(&[first, first + 1, first + 2, first + 3], (first % 7 + 1) as f64);
        flows.add(&[first, first * 13 % size], 1e-8);
    }
    let (chain, truth) = flows.chain();
    let found = Solver::new().stationary(&chain).unwrap();
    assert_eq!(found.accuracy.method, Method::Multilevel);
    assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
}

#[test]
fn weak_couplings_are_solved() {
    for coupling in [1e-3, 1e-6, 1e-9, 1e-12, 1e-15, 1e-18] {
        check_all(clusters(5, 300, coupling).shuffled());
    }
}

#[test]
fn couplings_beyond_iteration_go_to_elimination() {
    let (chain, truth) = clusters(3, 2500, 1e-60).chain();
    let found = Solver::new().stationary(&chain).unwrap();
    assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
    assert!(matches!(
        Solver::new().with_memory_limit(0).stationary(&chain),
        Err(Error::NotConverged { .. })
    ));
}

#[test]
fn long_periods_are_solved() {
    check_all(periodic(2, 500));
    check_all(periodic(97, 20).shuffled());
}

#[test]
fn a_slow_mode_that_the_start_hardly_excites_is_found() {
    // Two copies of one cluster, so the uniform start splits the mass within 1e-7 of the truth.
    let size = 700;
    let mut flows = Circulation::new(2 * size);
    for (first, scale) in [(0, 1.0), (size, 1.0 + 4e-7)] {
        for stride in [1, 9, 41, 333] {
            flows.add(&(0..size).map(|at| first + at * stride % size).collect::<Vec<_>>(), scale);
        }
    }
    flows.add(&[0, size], 1e-11);
    assert!(!check_all(flows).contains(&Method::Sweeps));
}

#[test]
fn lattices_are_solved() {
    check_all(lattice([12, 12, 12], |point| 0.8f64.powi(point.iter().sum::<usize>() as i32)));
    check_all(lattice([1, 50, 50], |_| 1.0).shuffled());
    check_all(lattice([4, 4, 90], |point| 0.6f64.powi(point[2].min(89 - point[2]) as i32)));
}

#[test]
fn a_landscape_of_traps_is_solved() {
    let depth = |[a, b, c]: [usize; 3]| {
        chain_core::stream(4, (a * 10_000 + b * 100 + c) as u64).random_range(-6.0..0.0)
    };
    let (chain, truth) = lattice([24; 3], |point| 10f64.powf(depth(point))).chain();
    assert!(check_stationary(&chain, &truth).contains(&Method::Multilevel));
}

#[test]
fn queues_that_drift_are_solved() {
    let queues = tandem(14);
    let truth = Solver::new()
        .with_method(Method::DenseElimination)
        .stationary(&queues)
        .unwrap()
        .unique()
        .unwrap();
    assert!(check_stationary(&queues, &truth).contains(&Method::Multilevel));
    check_passages(&queues);
    let (draining, start) =
        (queues.with_absorbing(&[0]).unwrap(), Distribution::point(14 * 14 * 14, 500).unwrap());
    let [expected, found] = [Method::SparseElimination, Method::Multilevel]
        .map(|method| Solver::new().with_method(method).visits(&draining, &start).unwrap());
    found.visits.iter().zip(&expected.visits).for_each(|(&a, &b)| {
        assert_close(a, b, found.accuracy.error_bound + expected.accuracy.error_bound)
    });
}

#[test]
fn a_plane_is_eliminated_and_a_cube_is_not() {
    for (sides, method) in
        [([1, 200, 200], Method::SparseElimination), ([40; 3], Method::Multilevel)]
    {
        let chain = lattice(sides, |_| 1.0).shuffled().chain().0;
        assert_eq!(Solver::new().stationary(&chain).unwrap().accuracy.method, method);
    }
}

#[test]
fn elimination_that_would_not_fit_gives_way_to_iteration() {
    let (chain, truth) = lattice([1, 60, 60], |_| 1.0).chain();
    assert_eq!(
        Solver::new().stationary(&chain).unwrap().accuracy.method,
        Method::SparseElimination
    );
    let found = Solver::new().with_memory_limit(100_000).stationary(&chain).unwrap();
    assert_eq!(found.accuracy.method, Method::Multilevel);
    assert!(l1(&found.unique().unwrap(), &truth) <= found.accuracy.error_bound);
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    for flows in
        [lattice([1, 150, 150], |_| 1.0), lattice([32, 32, 32], |_| 1.0), clusters(1, 50_000, 1.0)]
    {
        let chain = flows.chain().0;
        let solve = || {
            (
                Solver::new().stationary(&chain).unwrap(),
                Solver::new().hitting(&chain, Goal::to(&[0])).unwrap(),
            )
        };
        let [one, many] = [1, 7].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(solve)
        });
        assert!(one == many);
    }
}
