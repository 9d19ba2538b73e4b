use std::num::NonZeroUsize;

use chain_core::{Counter, Counts, States, Weights};
use rand::RngExt;

use crate::assert_close;

fn counts(first_row: [f64; 2]) -> Counts {
    let weights = Weights::from_dense(2, [first_row, [0.0; 2]].concat()).unwrap();
    Counts::new(weights, States::numbered(2)).unwrap()
}

#[test]
fn the_ends_of_an_interval_solve_the_score_equation() {
    let z = 1.959_963_984_540_054f64;
    for (seen, trials) in [(1.0, 2.0), (79.0, 253.0), (1.0, 1e12), (999.0, 1000.0)] {
        let [low, high] = counts([seen, trials - seen]).interval(0, 0);
        let score = |p: f64| (seen - trials * p) / (trials * p * (1.0 - p)).sqrt();
        assert_close(&[score(low), score(high)], &[z, -z], 1e-10);
    }
    let certain = counts([5.0, 0.0]);
    assert_close(&certain.interval(0, 0), &[5.0 / (5.0 + z * z), 1.0], 1e-15);
    assert_close(&certain.interval(0, 1), &[0.0, z * z / (5.0 + z * z)], 1e-15);
    assert_eq!(certain.interval(1, 0), [0.0, 1.0]);
}

#[test]
fn the_likelihood_is_the_product_along_the_path() {
    let counts = Counts::of([["a", "a", "b", "a", "a", "c"]]).unwrap();
    let along = [0.5, 0.25, 1.0, 0.5, 0.25].iter().product::<f64>().ln();
    assert_close(&[counts.log_likelihood(&counts.fit().unwrap())], &[along], 1e-15);
}

#[test]
fn interleaved_sequences_are_counted_as_their_windows() {
    let mut random = chain_core::stream(3, 0);
    for (states, lag) in [(3, 1), (3, 4), (3000, 1), (3000, 2)] {
        let mut counter = Counter::with_lag(NonZeroUsize::new(lag).unwrap());
        let mut sequences = vec![Vec::new(); 7];
        for _ in 0..5000 {
            let (sequence, state) = (random.random_range(0..7), random.random_range(0..states));
            let times = random.random_range(0..7);
            counter.observe_repeated(sequence, state as u32, times as u64).unwrap();
            sequences[sequence].extend(std::iter::repeat_n(state, times));
        }
        let windows = sequences.iter().flat_map(|sequence| sequence.windows(lag + 1));
        let expected =
            Weights::from_triplets(states, windows.map(|window| (window[0], window[lag], 1.0)));
        assert!(*counter.finish(States::numbered(states)).unwrap().weights() == expected.unwrap());
    }
}
