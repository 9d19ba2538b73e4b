use chain_core::Progress;
use chain_mcmc::{Configuration, Error, ExactSampler, HardCore};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::{enumerate, model};

fn samples(model: &HardCore, count: usize) -> Vec<Configuration> {
    ExactSampler::new(model, 1).samples(count, Progress::default()).unwrap()
}

/// The p-value of Pearson's test against enumeration.
fn p_value(model: &HardCore, samples: &[Configuration]) -> f64 {
    let sets = enumerate(model);
    let mut counts = vec![0.0; sets.len()];
    for sample in samples {
        let set: u32 = sample.occupied().map(|vertex| 1 << vertex).sum();
        counts[sets.binary_search_by_key(&set, |&(set, _)| set).unwrap()] += 1.0;
    }
    let expected = sets.iter().map(|(_, chance)| chance * samples.len() as f64);
    let statistic =
        expected.zip(counts).map(|(expected, seen)| (seen - expected).powi(2) / expected).sum();
    ChiSquared::new(sets.len() as f64 - 1.0).unwrap().sf(statistic)
}

/// Each case fails by chance once in 10,000 seeds.
#[test]
fn samples_match_enumeration() {
    let cases = [
        ("grid:4x4", 1.0),
        ("torus:4x4", 0.6),
        ("torus:3x3", 2.0),
        ("petersen", 1.5),
        ("star:6", 3.0),
        ("cycle:7", 1.0),
        ("path:1", 0.2),
    ];
    for (name, fugacity) in cases {
        let model = model(name, fugacity);
        assert!(p_value(&model, &samples(&model, 100_000)) > 1e-4, "{name}");
    }
}

#[test]
fn the_test_notices_a_fugacity_that_is_a_little_off() {
    assert!(p_value(&model("petersen", 1.5), &samples(&model("petersen", 1.58), 100_000)) < 1e-4);
}

#[test]
fn a_dense_graph_is_sampled_from_its_list() {
    let model = model("complete:18", 5.0);
    assert!(p_value(&model, &samples(&model, 20_000)) > 1e-4);
}

#[test]
fn large_lattices_have_baxters_density() {
    for (name, count) in [("torus:300x300", 5), ("torus:151x150", 20)] {
        let model = model(name, 1.0);
        let samples = samples(&model, count);
        assert!(
            samples.iter().all(|sample| sample.is_feasible(model.graph()))
                && samples[0] != samples[1]
        );
        let sites = (count * model.graph().vertices()) as f64;
        let density = samples.iter().map(Configuration::size).sum::<usize>() as f64 / sites;
        // The variance of the occupied count is 0.083 for each site.
        assert!((density - 0.226_570_8).abs() < 5.0 * (0.083 / sites).sqrt(), "{name}");
    }
}

#[test]
fn two_phases_give_no_samples() {
    let sampler = ExactSampler::new(&model("torus:32x32", 8.0), 1).with_max_sweeps(2000);
    assert!(matches!(
        sampler.samples(3, Progress::default()),
        Err(Error::NotCoalesced { sweeps: 2000 })
    ));
}
