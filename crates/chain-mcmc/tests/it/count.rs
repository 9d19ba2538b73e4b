use chain_mcmc::{BigUint, CountError, ExactCount, Fugacity, Graph, HardCore, Ladder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::{enumerate, from_edges, model};

fn exact(name: &str) -> ExactCount<'static> {
    ExactCount::new(&name.parse().unwrap()).unwrap()
}

fn at(fugacity: f64) -> Fugacity {
    Fugacity::new(fugacity).unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected, "found {found}, expected {expected}");
}

fn shuffled(vertices: usize, edges: impl Iterator<Item = (usize, usize)>) -> Graph {
    let mut names: Vec<_> = (0..vertices).collect();
    names.shuffle(&mut chain_core::stream(1, 0));
    from_edges(vertices, edges.map(|(from, to)| (names[from], names[to])))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn random_graphs_match_enumeration(
        vertices in 1..13usize,
        pairs in prop::collection::vec((0..12usize, 0..12usize), 0..40),
        fugacity in prop::sample::select(vec![0.01, 1.0, 3.796, 1e20]),
    ) {
        let edges = pairs.into_iter().map(|(a, b)| (a % vertices, b % vertices));
        let model = HardCore::new(from_edges(vertices, edges.filter(|(a, b)| a != b)), at(fugacity));
        let (sets, counts) = (enumerate(&model), ExactCount::new(model.graph())?);

        prop_assert_eq!(counts.count()?, sets.len().into());
        let of_size = |size| sets.iter().filter(|(set, _)| set.count_ones() == size).count();
        let by_size: Vec<BigUint> = (0..).map(of_size).take_while(|&n| n > 0).map(Into::into).collect();
        prop_assert_eq!(counts.polynomial()?, by_size);

        let holds = |vertex| sets.iter().filter(|(set, _)| set >> vertex & 1 == 1).map(|set| set.1).sum();
        let marginals: Vec<f64> = (0..vertices).map(holds).collect();
        for (found, &expected) in counts.marginals(at(fugacity))?.into_iter().zip(&marginals) {
            assert_close(found, expected);
        }
        let partition = counts.partition(at(fugacity))?;
        assert_close(partition.ln_z, -sets[0].1.ln());
        assert_close(partition.density, marginals.iter().sum::<f64>() / vertices as f64);
    }
}

#[test]
fn published_counts_are_right_to_the_last_digit() {
    let grid = "958979036662929619406859624886958746851620546557485230898539651354907499";
    for (name, count) in [("grid:20x20", grid), ("torus:3x3", "34"), ("hypercube:6", "19768832143")]
    {
        assert_eq!(exact(name).count().unwrap().to_string(), count, "{name}");
    }
}

#[test]
fn long_paths_and_cycles_give_fibonacci_and_lucas_numbers() {
    let (mut before, mut fibonacci) = (BigUint::ZERO, BigUint::from(1u32));
    for _ in 1..10_001 {
        (fibonacci, before) = (&before + &fibonacci, fibonacci);
    }
    assert_eq!(exact("path:9999").count().unwrap(), fibonacci);
    assert_eq!(exact("cycle:10000").count().unwrap(), 2u32 * fibonacci - before);
}

#[test]
fn coefficients_of_many_words_are_binomial_on_a_star() {
    let mut binomial = BigUint::from(1u32);
    let polynomial = exact("star:301").polynomial().unwrap();
    assert_eq!(polynomial.len(), 301);
    for (size, coefficient) in polynomial.into_iter().enumerate() {
        assert_eq!(coefficient, &binomial + u32::from(size == 1));
        binomial = binomial * (300 - size) / (size + 1);
    }
}

#[test]
fn a_narrow_order_is_found_however_the_vertices_are_numbered() {
    for name in ["grid:14x14", "torus:6x60"] {
        let graph: Graph = name.parse().unwrap();
        let edges = (0..graph.vertices()).flat_map(|v| graph.neighbours(v).map(move |w| (v, w)));
        let found = ExactCount::new(&shuffled(graph.vertices(), edges)).unwrap();
        assert_eq!(found.count(), exact(name).count(), "{name}");
    }
    // The counts of a full binary tree, without its root and in all, follow from its branches.
    let (mut without, mut all) = (BigUint::from(1u32), BigUint::from(2u32));
    for _ in 1..15 {
        (without, all) = (all.pow(2), all.pow(2) + without.pow(2));
    }
    let tree = shuffled(32_767, (1..32_767).map(|child| ((child - 1) / 2, child)));
    assert_eq!(ExactCount::new(&tree).unwrap().count().unwrap(), all);
}

#[test]
fn a_side_whose_weight_passes_below_the_range_of_a_double_keeps_its_share() {
    let sides =
        from_edges(200, (0..100).flat_map(|left| (100..200).map(move |right| (left, right))));
    let counts = ExactCount::new(&sides).unwrap();
    assert_close(counts.partition(at(1e6)).unwrap().ln_z, 2f64.ln() + 100.0 * 1e6f64.ln_1p());
    for marginal in counts.marginals(at(1e6)).unwrap() {
        assert_close(marginal, 0.5e6 / (1.0 + 1e6));
    }
}

#[test]
fn extreme_fugacities_keep_their_digits() {
    let grid = exact("grid:6x6");
    let partition = |fugacity| grid.partition(at(fugacity)).unwrap();
    assert_eq!((partition(0.0).ln_z, partition(0.0).density), (0.0, 0.0));
    assert_close(partition(1e-200).ln_z, 36e-200);
    assert_close(partition(1e300).ln_z, 2f64.ln() + 18.0 * 1e300f64.ln());
    assert_close(partition(f64::MAX).density, 0.5);
    assert_close(exact("torus:6x130").partition(at(10.0)).unwrap().ln_z, 936.5312037382774);
}

#[test]
fn marginals_of_a_torus_are_all_its_density() {
    // Its forward weights are too many to keep, so they are made again in halves.
    let torus = exact("torus:10x400");
    let density = torus.partition(at(2.0)).unwrap().density;
    torus.marginals(at(2.0)).unwrap().into_iter().for_each(|found| assert_close(found, density));
}

#[test]
fn what_is_past_the_limits_is_refused() {
    for name in ["torus:65536x65536", "torus:30x30", "hypercube:10"] {
        assert_eq!(ExactCount::new(&name.parse().unwrap()).err(), Some(CountError::TooWide));
    }
    assert!(matches!(exact("path:200000").polynomial(), Err(CountError::TooMuchWork { .. })));
}

/// With honest errors, 100 scores have a mean within 0.4 of 0 and a spread from 0.75 to 1.3, and
/// 86 or more lie within 2, each but for a chance under 1e-3.
#[test]
fn the_standard_error_of_the_estimate_covers_the_truth() {
    let cases = [("grid:5x5", 1.0), ("torus:5x7", 4.0), ("star:30", 0.05)];
    let score = |seed: u64| {
        let (name, fugacity) = cases[seed as usize % cases.len()];
        let ladder = Ladder::new(&model(name, fugacity), seed).with_sweeps(1);
        let found = ladder.climb(Default::default()).unwrap();
        (found.ln_z - exact(name).partition(at(fugacity)).unwrap().ln_z) / found.ln_z_error
    };
    let scores: Vec<f64> = (0..100u64).into_par_iter().map(score).collect();
    let mean = scores.iter().sum::<f64>() / 100.0;
    let spread = (scores.iter().map(|score| score * score).sum::<f64>() / 100.0).sqrt();
    let covered = scores.iter().filter(|score| score.abs() < 2.0).count();
    assert!(mean.abs() < 0.4, "{mean}");
    assert!((0.75..1.3).contains(&spread), "{spread}");
    assert!(covered >= 86, "{covered}");
}

#[test]
fn the_estimate_holds_at_fugacities_too_small_to_sample() {
    for fugacity in [0.0, 1e-300, 1e-9, 1e-4] {
        let found = Ladder::new(&model("grid:4x5", fugacity), 1).climb(Default::default()).unwrap();
        let truth = exact("grid:4x5").partition(at(fugacity)).unwrap().ln_z;
        assert!((found.ln_z - truth).abs() <= 5.0 * found.ln_z_error + 1e-14 * truth, "{found:?}");
    }
}
