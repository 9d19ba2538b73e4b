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
fn large_products_and_transposes_agree_with_plain_loops() {
    let chain = random_chain(1, 40_000, 5);
    let weights = chain.weights();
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
    fn powers_agree_with_the_products_of_sprs(seed: u64, states in 1..150usize, degree in 1..6usize, steps in 0..12u64) {
        let chain = random_chain(seed, states, degree);
        let step = chain.weights().to_sprs().unwrap();
        let expected = (0..steps).fold(chain_core::SparseMatrix::eye(states), |power, _| &power * &*step);
        let expected = Weights::from_sprs(expected).unwrap();
        assert_close(&chain.power(steps).unwrap().weights().to_dense().unwrap(), &expected.to_dense().unwrap(), 1e-12);
    }
}
