use std::ops::ControlFlow;

use chain_core::{Chain, Distribution, Error, Evolution, Progress, RateMatrix, TransitionMatrix};

use crate::{assert_close, random_chain};

#[test]
fn the_largest_power_has_stationary_rows() {
    let chain =
        TransitionMatrix::from_rows([[0.1, 0.6, 0.3], [0.7, 0.2, 0.1], [0.15, 0.35, 0.5]]).unwrap();
    for row in chain.power(1 << 62).unwrap().weights().rows() {
        assert_close(row.values, &[73.0 / 214.0, 81.0 / 214.0, 60.0 / 214.0], 1e-14);
    }
}

#[test]
fn a_leak_below_rounding_still_moves_mass() {
    let chain = TransitionMatrix::from_rows([[1.0, 5e-19], [1e-18, 1.0]]).unwrap();
    let found =
        chain.distribution_after(&Distribution::point(2, 0).unwrap(), 10u64.pow(18)).unwrap();
    let moved = (1.0 - (-1.5f64).exp()) / 3.0;
    assert_close(&found, &[1.0 - moved, moved], 1e-13);
}

#[test]
fn squaring_and_stepping_give_one_distribution_and_one_mean() {
    let chain = random_chain(2, 6, 2);
    let start = Distribution::point(6, 1).unwrap();
    let (mut slow, mut fast) =
        (Evolution::new(&chain, &start).unwrap(), Evolution::new(&chain, &start).unwrap());
    let steps = 20_011;
    assert!(fast.would_square(steps as f64));
    let mut mean = vec![0.0; 6];
    for _ in 0..steps {
        mean.iter_mut().zip(slow.current()).for_each(|(mean, now)| *mean += now / steps as f64);
        slow.advance(1).unwrap();
    }
    assert_close(&fast.advance_averaging(steps).unwrap(), &mean, 1e-11);
    assert!(chain_core::total_variation(fast.current(), slow.current()) < 1e-11);
}

#[test]
fn a_long_cycle_is_squared_while_sparse() {
    let (states, steps) = (200_003, (1u64 << 62) + 5);
    let chain =
        TransitionMatrix::from_triplets(states, (0..states).map(|at| (at, (at + 1) % states, 1.0)))
            .unwrap();
    let found = chain.distribution_after(&Distribution::point(states, 0).unwrap(), steps).unwrap();
    assert_eq!(found[(steps % states as u64) as usize], 1.0);
}

#[test]
fn a_long_run_stops_at_its_limit_and_still_averages_the_start() {
    let (states, steps) = (3000, 1_000_000_000_000);
    let moves = (0..states).flat_map(|at| {
        [(at, at, 0.5), (at, 0, 0.25), (at, at * 7 % states, 0.125), (at, (at + 1) % states, 0.125)]
    });
    let chain = TransitionMatrix::from_triplets(states, moves).unwrap();
    let start = Distribution::point(states, 5).unwrap();
    let limit = chain.distribution_after(&start, 400).unwrap();
    let mut evolution = Evolution::new(&chain, &start).unwrap();
    evolution.settle_at(limit.to_vec()).unwrap();
    let mean = evolution.advance_averaging(steps).unwrap();
    assert!(2.0 * chain_core::total_variation(&mean, &limit) <= evolution.error_bound());
}

#[test]
fn rows_that_barely_miss_one_do_not_gain_mass() {
    let states = 2000;
    let chain = TransitionMatrix::from_triplets(
        states,
        (0..states).map(|at| (at, (at + 1) % states, 1.0 + 9e-13)),
    )
    .unwrap();
    let mut evolution = Evolution::of_expectations(&chain, vec![1.0; states]).unwrap();
    evolution.advance(1000).unwrap();
    assert_close(evolution.current(), &[1.0; 2000], evolution.error_bound());
}

#[test]
fn a_power_that_fills_in_is_refused_and_one_that_does_not_is_not() {
    let states = 1_000_000;
    let on_rings = |ring: usize| {
        let moves = (0..states)
            .flat_map(|at| [(at, at, 0.5), (at, at / ring * ring + (at + 1) % ring, 0.5)]);
        TransitionMatrix::from_triplets(states, moves).unwrap().power(1 << 40)
    };
    assert!(matches!(on_rings(states), Err(Error::OutOfMemory(_))));
    assert_eq!(on_rings(2).unwrap().get(7, 6), 0.5);
}

#[test]
fn progress_can_cancel() {
    let chain = random_chain(3, 500, 3);
    let stop = |_| ControlFlow::Break(());
    let evolution = Evolution::new(&chain, &Distribution::uniform(500).unwrap()).unwrap();
    assert!(matches!(
        evolution.with_progress(Progress::new(&stop)).advance(100),
        Err(Error::Cancelled(_))
    ));
}

#[test]
fn a_machine_that_fails_and_is_repaired_follows_its_closed_form() {
    for (failure, repair, time) in
        [(0.1, 2.0, 0.7), (1e-9, 1e3, 3e8), (1e-9, 1e-8, 3e7), (5.0, 5.0, 1e-12)]
    {
        let machine = RateMatrix::from_rows([[-failure, failure], [repair, -repair]]).unwrap();
        let down: f64 = failure / (failure + repair) * -f64::exp_m1(-(failure + repair) * time);
        assert_close(
            &machine.distribution_at(&Distribution::point(2, 0).unwrap(), time).unwrap(),
            &[1.0 - down, down],
            1e-13,
        );
    }
}

#[test]
fn counting_arrivals_gives_the_poisson_distribution() {
    let counter =
        RateMatrix::from_triplets(3000, (0..2999).map(|count| (count, count + 1, 2.0))).unwrap();
    let found = counter.distribution_at(&Distribution::point(3000, 0).unwrap(), 300.0).unwrap();
    let expected = |count: usize| (1..=count).map(|k| (600.0 / k as f64).ln()).sum::<f64>() - 600.0;
    assert_close(
        &found[450..750],
        &(450..750).map(|count| expected(count).exp()).collect::<Vec<_>>(),
        1e-11,
    );
}
