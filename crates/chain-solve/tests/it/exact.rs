//! Every method against exact rational arithmetic, on rates from 1 down to 1e-300.

use chain_core::{Chain, Distribution, RateMatrix};
use chain_graph::Classes;
use chain_solve::{Error, Goal, Method, Solver};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A rate times 2^1100, which is a whole number.
fn whole(rate: f64) -> BigInt {
    (BigRational::from_float(rate).unwrap() * (BigInt::from(1) << 1100u32)).to_integer()
}

/// Solves (D − W) v = source on `states`, or the transposed system, by Bareiss's elimination.
fn solve(
    chain: &RateMatrix,
    states: &[usize],
    transposed: bool,
    source: impl Fn(usize) -> BigInt,
) -> Vec<BigRational> {
    let entry = |from: usize, to: usize| match from == to {
        true => chain.weights().row(from).values.iter().map(|&rate| whole(rate)).sum(),
        false => -whole(if transposed { chain.get(to, from) } else { chain.get(from, to) }),
    };
    let mut rows: Vec<Vec<BigInt>> = states
        .iter()
        .map(|&from| states.iter().map(|&to| entry(from, to)).chain([source(from)]).collect())
        .collect();
    let mut last = BigInt::from(1);
    for pivot in 0..states.len() {
        let pivots = rows[pivot].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(index, _)| *index != pivot) {
            let factor = row[pivot].clone();
            row.iter_mut().zip(&pivots).skip(pivot).for_each(|(value, above)| {
                *value = (&*value * &pivots[pivot] - &factor * above) / &last
            });
        }
        last = pivots[pivot].clone();
    }
    rows.into_iter()
        .map(|row| BigRational::new_raw(row[states.len()].clone(), last.clone()))
        .collect()
}

fn nearest(value: &BigRational) -> f64 {
    value.to_f64().unwrap()
}

/// What each method makes of a question. Elimination must answer; the others may decline.
fn answers<T>(ask: impl Fn(Solver<'_>) -> Result<T, Error>) -> Vec<Result<T, Error>> {
    let forced =
        Method::ALL.into_iter().map(|method| (method, ask(Solver::new().with_method(method))));
    let declined = |(method, answer): &(Method, Result<T, Error>)| {
        matches!(answer, Err(Error::NotConverged { .. }))
            && !matches!(method, Method::DenseElimination | Method::SparseElimination)
    };
    forced
        .filter(|attempt| !declined(attempt))
        .map(|attempt| attempt.1)
        .chain([ask(Solver::new())])
        .collect()
}

#[track_caller]
fn assert_within(found: f64, exact: f64, scale: f64, bound: f64) {
    assert!(
        (found - exact).abs() <= bound * scale.max(1e-300),
        "{found:e} is not {exact:e} within {bound:e}"
    );
}

/// Most chains have a cycle through all their states, and some are trees or narrow bands.
fn chains() -> impl Strategy<Value = RateMatrix> {
    (2..=12usize, prop::sample::select(vec![0, 3, 12, 40, 300]), 0..5).prop_flat_map(
        |(size, decades, kind)| {
            // A band counts as narrow only in a chain of some length.
            let size = if kind == 2 { 17 } else { size };
            let rate = move || {
                (0.1..1.0, 0..=decades)
                    .prop_map(|(digits, power): (f64, i32)| digits * 0.1f64.powi(power))
            };
            (
                prop::collection::vec((0..size, 0..size, rate()), 0..3 * size),
                prop::collection::vec(rate(), 2 * size),
            )
                .prop_map(move |(mut entries, rates)| {
                    match kind {
                        0 => {}
                        1 => {
                            entries = (1..size)
                                .flat_map(|at| {
                                    [(at, at / 2, rates[at]), (at / 2, at, rates[size + at])]
                                })
                                .collect()
                        }
                        2 => {
                            entries.iter_mut().for_each(|(from, to, _)| {
                                *to = (*from + *to % 5).saturating_sub(2).min(size - 1)
                            });
                            entries.extend((1..size).flat_map(|at| {
                                [
                                    (at - 1, at, rates[at]),
                                    (at, at.saturating_sub(2), rates[size + at]),
                                ]
                            }));
                        }
                        _ => entries.extend((0..size).map(|at| (at, (at + 1) % size, rates[at]))),
                    }
                    RateMatrix::from_triplets(size, entries).unwrap()
                })
        },
    )
}

fn transient(chain: &RateMatrix) -> Vec<usize> {
    let classes = Classes::of(chain).unwrap();
    (0..chain.state_count()).filter(|&state| !classes.containing(state).closed).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, max_shrink_iters: 20, failure_persistence: None, ..Default::default() })]

    #[test]
    fn stationary_distributions_are_within_their_bounds(chain in chains()) {
        let exact: Vec<Vec<f64>> = Classes::of(&chain).unwrap().closed().map(|class| {
            let states: Vec<_> = class.states.iter().map(|&state| state as usize).collect();
            let others = solve(&chain, &states[1..], true, |to| whole(chain.get(states[0], to)));
            let first = others.first().map_or(1.into(), |other| other.denom().clone());
            let weights: Vec<_> = [first].into_iter().chain(others.iter().map(|other| other.numer().clone())).collect();
            weights.iter().map(|weight| nearest(&BigRational::new_raw(weight.clone(), weights.iter().sum()))).collect()
        }).collect();
        for found in answers(|solver| solver.stationary(&chain)).into_iter().map(Result::unwrap) {
            for (class, exact) in found.iter().zip(&exact) {
                prop_assert!(crate::l1(class.probabilities, exact) <= found.accuracy.error_bound, "{found:?} {exact:?}");
                if found.accuracy.method < Method::Sweeps {
                    class.probabilities.iter().zip(exact).for_each(|(&found, &exact)| assert_within(found, exact, exact.max(1e-280), 1e-11));
                }
            }
        }
    }

    #[test]
    fn hitting_figures_are_within_their_bounds(chain in chains(), avoid: bool) {
        let size = chain.state_count();
        let avoided = &[size - 1][..usize::from(avoid)];
        let stopped = chain.with_absorbing(&[&[0], avoided].concat()).unwrap();
        let states = transient(&stopped);
        let rewards: Vec<_> = (0..size).map(|state| [2.5, 0.0, -1.0][state % 3]).collect();
        let [times, earned, sizes] = [|_| 1.0, |reward| reward, f64::abs].map(|cost: fn(f64) -> f64| solve(&stopped, &states, false, |state| whole(cost(rewards[state]))));
        let chances = solve(&stopped, &states, false, |state| whole(stopped.get(state, 0)));
        let certain = |at: usize| chances[at].numer() == chances[at].denom();
        let overflows = (0..states.len()).any(|at| certain(at) && nearest(&times[at]).max(nearest(&sizes[at])) > 1e307);
        for found in answers(|solver| solver.hitting(&chain, Goal::to(&[0]).avoiding(avoided).earning(&rewards))) {
            if matches!(found, Err(Error::OutOfRange { .. })) && overflows {
                continue;
            }
            let found = found.unwrap();
            let bound = found.accuracy.error_bound;
            for (at, &state) in states.iter().enumerate() {
                assert_within(found.probabilities[state], nearest(&chances[at]), nearest(&chances[at]), bound);
                prop_assert!(!chances[at].is_zero() || found.probabilities[state] == 0.0);
                let reward = found.rewards.as_ref().unwrap()[state];
                prop_assert_eq!((found.times[state].is_finite(), reward.is_some()), (certain(at), certain(at)));
                if let Some(reward) = reward {
                    assert_within(found.times[state], nearest(&times[at]), nearest(&times[at]), bound);
                    assert_within(reward, nearest(&earned[at]), nearest(&sizes[at].abs()), bound);
                }
            }
        }
    }

    #[test]
    fn absorption_is_within_its_bounds(chain in chains()) {
        let size = chain.state_count();
        let chain = chain.with_absorbing(&[size / 2, size - 1]).unwrap();
        let states = transient(&chain);
        prop_assume!(states.first() == Some(&0));
        let visits = solve(&chain, &states, true, |state| whole(f64::from(state == 0)));
        let times = solve(&chain, &states, false, |_| whole(1.0));
        let to_last = solve(&chain, &states, false, |state| whole(chain.get(state, size - 1)));
        prop_assume!(times.iter().all(|time| nearest(time) < 1e307));
        let check = |found: f64, exact: &BigRational, bound: f64| assert_within(found, nearest(exact), nearest(exact), bound);
        for found in answers(|solver| solver.visits(&chain, &Distribution::point(size, 0).unwrap())).into_iter().map(Result::unwrap) {
            found.visits.iter().zip(&visits).for_each(|(&visits, exact)| check(visits, exact, found.accuracy.error_bound));
            check(found.time, &times[0], found.accuracy.error_bound);
            check(*found.probabilities.last().unwrap(), &to_last[0], found.accuracy.error_bound);
        }
        for found in answers(|solver| solver.absorption(&chain)).into_iter().map(Result::unwrap) {
            for (at, (_, chances)) in found.iter().enumerate() {
                check(found.times[at], &times[at], found.accuracy.error_bound);
                check(*chances.last().unwrap(), &to_last[at], found.accuracy.error_bound);
            }
        }
    }
}
