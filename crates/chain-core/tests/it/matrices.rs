use chain_core::{Chain, Distribution, Error, Product, States, TransitionMatrix, Weights};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_close, random_chain};

#[test]
fn bad_matrices_are_refused_with_their_place() {
    let refusal = |rows: &[&[f64]]| TransitionMatrix::from_rows(rows).unwrap_err().to_string();
    assert_eq!(refusal(&[]), "there are no states");
    assert_eq!(refusal(&[&[0.5, 0.5]]), "the matrix is not square: it has 1 rows and 2 columns");
    assert_eq!(refusal(&[&[1.0, 0.0], &[0.5, 0.75]]), "the row of state 1 sums to 1.25, not 1");
    assert!(
        refusal(&[&[1.5, -0.5], &[0.0, 1.0]])
            .ends_with("state 0 to state 1 is -0.5, which is negative")
    );
    assert!(
        refusal(&[&[1.0, 0.0], &[f64::NAN, 1.0]])
            .ends_with("state 1 to state 0 is NaN, which is not a number")
    );
    assert!(matches!(
        Weights::from_csr(vec![0, 2, 1], vec![0], vec![1.0]),
        Err(Error::Malformed(_))
    ));
    assert!(matches!(
        Weights::from_csr(vec![0, 1], vec![3], vec![1.0]),
        Err(Error::NoSuchState { state: 3, .. })
    ));
    assert!(Distribution::new([0.5, 0.6]).is_err());
}

#[test]
fn names_match_exactly() {
    assert_eq!(States::numbered_from(1, 3).index_of("3"), Some(2));
    for name in ["0", "4", "01", "+1"] {
        assert_eq!(States::numbered_from(1, 3).index_of(name), None);
    }
    assert_eq!(States::named(["a", "b", "a"]), Err(Error::RepeatedName("a".into())));
}

#[test]
fn collected_names_keep_their_first_places() {
    let names: chain_core::Names = ["rain", "sun", "rain", "fog"].into_iter().collect();
    assert_eq!(format!("{names:?}"), r#"["rain", "sun", "fog"]"#);
}

#[test]
fn sprs_matrices_pass_without_a_copy() {
    let matrix = chain_core::SparseMatrix::new((2, 2), vec![0, 1, 2], vec![1, 0], vec![1.0, 1.0]);
    let address = matrix.data().as_ptr();
    let chain = TransitionMatrix::from_sprs(matrix).unwrap();
    assert_eq!(chain.weights().to_sprs().unwrap().data().as_ptr(), address);
    let by_columns =
        sprs::CsMat::new_csc((2, 2), vec![0, 1, 3], vec![0, 0, 1], vec![0.25, 0.75, 1.0]);
    assert_eq!(TransitionMatrix::from_sprs(by_columns).unwrap().get(0, 1), 0.75);
}

#[test]
fn weights_of_any_size_normalise_and_keep_their_transitions() {
    let weights =
        Weights::from_dense(3, vec![1e308, 1e308, 1e-300, 0.0, 0.0, 0.0, 5e-324, 0.0, 5e-324])
            .unwrap();
    let chain = TransitionMatrix::from_weights(weights).unwrap();
    assert_eq!(
        *chain.weights().to_dense().unwrap(),
        [0.5, 0.5, 5e-324, 0.0, 1.0, 0.0, 0.5, 0.0, 0.5]
    );
}

#[test]
fn products_and_transposes_agree_with_plain_loops() {
    let banded = (0..50_000usize).flat_map(|from| {
        let steps = [0, 1, 3, 700].into_iter().filter(move |step| (from + step) % 41 != 0);
        steps.map(move |step| (from, (from + step) % 50_000, (1 + (from + step) % 7) as f64))
    });
    check_products(&Weights::from_triplets(50_000, banded).unwrap());
    for (states, degree) in [(40_000, 5), (1, 1), (30, 40), (530, 600)] {
        check_products(random_chain(1, states, degree).weights());
    }
}

fn check_products(weights: &Weights) {
    let vector: Vec<_> = (0..weights.size()).map(|state| 1.0 + (state % 17) as f64).collect();
    let (mut left, mut right) = (vec![0.0; vector.len()], vec![0.0; vector.len()]);
    for (from, to, value) in weights.entries() {
        left[to] += vector[from] * value;
        right[from] += value * vector[to];
    }
    let mut found = vec![0.0; vector.len()];
    Product::from_left(weights).unwrap().apply(&vector, &mut found);
    assert_close(&found, &left, 1e-11);
    Product::from_right(weights).unwrap().apply(&vector, &mut found);
    assert_close(&found, &right, 1e-11);
    let plain = weights.through_hub().unwrap();
    let turned = Weights::from_triplets(
        plain.size(),
        plain.entries().map(|(from, to, value)| (to, from, value)),
    );
    assert_eq!(plain.transpose(), turned);
}

#[test]
fn a_power_of_a_lattice_agrees_with_the_products_of_sprs() {
    let steps = |from: usize| {
        [0, 1, 30].map(|step| (from, (from + step) % 900, (1 + (from + step) % 7) as f64))
    };
    let lattice = Weights::from_triplets(900, (0..900).flat_map(steps)).unwrap();
    check_power(&TransitionMatrix::from_weights(lattice).unwrap(), 5);
}

#[test]
fn a_dense_product_of_many_tiles_agrees_with_two_steps() {
    let (first, second) = (random_chain(2, 1030, 300), random_chain(3, 1030, 300));
    let step = |chain: &TransitionMatrix, values: &[f64]| -> Vec<f64> {
        let rows = chain.weights().rows();
        rows.map(|row| row.iter().map(|(to, value)| value * values[to]).sum()).collect()
    };
    let values: Vec<_> = (1..=1030).map(f64::from).collect();
    let found = step(&first.then(&second).unwrap(), &values);
    assert_close(&found, &step(&first, &step(&second, &values)), 1e-13);
}

fn check_power(chain: &TransitionMatrix, steps: u64) {
    let step = chain.weights().to_sprs().unwrap();
    let identity = chain_core::SparseMatrix::eye(chain.state_count());
    let expected =
        Weights::from_sprs((0..steps).fold(identity, |power, _| &power * &*step)).unwrap();
    let found = chain.power(steps).unwrap();
    assert_close(&found.weights().to_dense().unwrap(), &expected.to_dense().unwrap(), 1e-12);
}

#[test]
fn entries_of_a_power_that_underflow_are_dropped() {
    let moves = (0..500).flat_map(|at| [(at, at, 1.0), (at, (at * 7 + 1) % 500, 1e-200)]);
    let square = TransitionMatrix::from_triplets(500, moves).unwrap().power(2).unwrap();
    assert!(square.weights().row(3).into_iter().eq([(3, 1.0), (22, 2e-200)]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn triplets_add_up_in_any_order(entries in prop::collection::vec((0..5usize, 0..5usize, 0..4u8), 0..40)) {
        let mut dense = vec![0.0; 25];
        entries.iter().for_each(|&(from, to, value)| dense[from * 5 + to] += f64::from(value));
        let sparse = Weights::from_triplets(5, entries.iter().map(|&(from, to, value)| (from, to, value.into())));
        prop_assert_eq!(sparse, Weights::from_dense(5, dense));
    }

    #[test]
    fn compressed_rows_are_refused_or_put_in_order(
        mut starts in prop::collection::vec(0..5usize, 3), targets in prop::collection::vec(0..5u32, 4), sorted: bool,
    ) {
        if sorted {
            starts.sort_unstable();
        }
        let starts = [&[0], &starts[..], &[4]].concat();
        let found = Weights::from_csr(starts.clone(), targets.clone(), vec![1.0; 4]);
        prop_assert_eq!(found.is_ok(), starts.is_sorted() && !targets.contains(&4));
        if let Ok(found) = found {
            prop_assert!(found.to_sprs().unwrap().check_compressed_structure().is_ok());
            let lengths: Vec<_> = starts.windows(2).map(|ends| (ends[1] - ends[0]) as f64).collect();
            prop_assert_eq!(found.row_sums(), lengths);
        }
    }

    #[test]
    fn powers_agree_with_the_products_of_sprs(seed: u64, states in 1..150usize, degree in 1..6usize, steps in 0..12u64) {
        check_power(&random_chain(seed, states, degree), steps);
    }
}

#[test]
fn the_first_row_that_misses_one_is_named_at_any_length() {
    for (len, miss) in (1..20).flat_map(|len| [(len, 0.9e-12), (len, 1.1e-12), (len, -1.1e-12)]) {
        let entry = |from: usize, to: usize| {
            (from, to, (1.0 + if from < 7 { 0.0 } else { miss }) / len as f64)
        };
        let entries = (0..40).flat_map(|from| (0..len).map(move |to| entry(from, to)));
        let missed = TransitionMatrix::try_new(Weights::from_triplets(40, entries).unwrap());
        assert_eq!(missed.err().map(|miss| miss.0), (miss != 0.9e-12).then_some(7));
    }
}
