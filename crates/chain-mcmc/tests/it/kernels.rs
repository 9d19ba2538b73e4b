use chain_core::Progress;
use chain_mcmc::{
    ExactCount, Fugacity, HardCore, HardCoreKernel, Kernel, Report, Settings, Sweep, Textbook,
    Watch,
};

use crate::{enumerate, from_edges, model};

const EVERYTHING: Watch = Watch { order: true, marginals: true };
const MARGINALS: Watch = Watch { order: false, marginals: true };

fn run(kernel: &impl HardCoreKernel, settings: Settings) -> Report {
    kernel.run(settings, Progress::default()).unwrap()
}

fn assert_matches_enumeration(model: &HardCore, report: &Report) {
    let (graph, sets) = (model.graph(), enumerate(model));
    let vertices = graph.vertices() as f64;
    let mean = |value: &dyn Fn(u32) -> f64| {
        sets.iter().map(|&(set, chance)| chance * value(set)).sum::<f64>()
    };
    let assert_near = |found: f64, error: f64, truth: f64| {
        assert!(
            (found - truth).abs() <= 5.0 * error + 1e-12,
            "{found} ± {error} for {truth}: {report:?}"
        );
    };
    let density = report.density.unwrap();
    assert_near(
        density.mean,
        density.standard_error,
        mean(&|set| f64::from(set.count_ones()) / vertices),
    );
    let marginals = report.marginals.as_ref().unwrap();
    assert_near(marginals.iter().sum::<f64>() / vertices, 0.0, density.mean);
    for (vertex, &found) in marginals.iter().enumerate() {
        // A vertex of these graphs forgets its value within 30 sweeps.
        let error = (0.25 * 30.0 / (report.chains as u64 * report.sweeps) as f64).sqrt();
        assert_near(found, error, mean(&|set| f64::from(set >> vertex & 1)));
    }
    assert_eq!(report.order.is_some(), graph.is_bipartite());
    if let Some(order) = report.order {
        let odd: u32 =
            (0..graph.vertices()).map(|vertex| (graph.side(vertex) as u32) << vertex).sum();
        let m = |set: u32| {
            f64::from((set & odd).count_ones().abs_diff((set & !odd).count_ones())) / vertices
        };
        let (estimate, (binder, error)) = (order.estimate.unwrap(), order.binder.unwrap());
        assert_near(estimate.mean, estimate.standard_error, mean(&m));
        assert_near(
            binder,
            error,
            1.0 - mean(&|set| m(set).powi(4)) / 3.0 / mean(&|set| m(set).powi(2)).powi(2),
        );
    }
}

#[test]
fn every_kernel_matches_enumeration() {
    let graphs =
        ["grid:4x4", "torus:3x5", "torus:2x5", "petersen", "star:6", "complete:7", "path:1"];
    for (name, fugacity) in graphs.into_iter().zip([1.0, 2.0, 0.3].into_iter().cycle()) {
        let model = model(name, fugacity);
        for (chains, sweeps) in [(1, 20_001), (7, 10_000), (50, 4000), (600, 1500)] {
            let kernel = Sweep::with_chains(&model, chains).unwrap().watching(EVERYTHING);
            assert_matches_enumeration(&model, &run(&kernel, Settings::new(1).with_steps(sweeps)));
        }
        let kernel = Textbook::new(&model).watching(EVERYTHING);
        assert_matches_enumeration(&model, &run(&kernel, Settings::new(1).with_steps(10_000)));
    }
}

#[test]
fn a_default_run_finds_baxters_density() {
    let kernel = Sweep::new(&model("torus:200x200", 1.0)).unwrap();
    assert!(kernel.is_packed_by_site());
    let report = run(&kernel, Settings::new(2));
    assert!(report.order.unwrap().binder.is_some());
    let density = report.density.unwrap();
    assert!((density.mean - 0.226_570_815).abs() < 5.0 * density.standard_error);
    assert!(density.standard_error < 1e-4);
}

#[test]
fn standard_errors_cover_the_truth_as_often_as_they_should() {
    let model = model("grid:4x4", 2.0);
    let kernel = Sweep::with_chains(&model, 4).unwrap();
    let squares = (0..100).map(|seed| {
        let density = run(&kernel, Settings::new(seed).with_steps(9000)).density.unwrap();
        ((density.mean - 0.316_290_537_995_274) / density.standard_error).powi(2)
    });
    // The 0.01% and 99.99% points of chi-square with 100 degrees of freedom.
    assert!((55.7..161.3).contains(&squares.sum::<f64>()));
}

#[test]
fn only_what_was_asked_for_must_converge() {
    let kernel = Sweep::with_chains(&model("torus:32x32", 6.0), 8).unwrap();
    let settings = Settings::new(3).with_steps(5000);
    assert!(run(&kernel, settings).converged);
    let stuck = run(&kernel.watching(MARGINALS), settings);
    assert_eq!((stuck.converged, stuck.density, stuck.marginals), (false, None, None));
}

#[test]
fn chains_stuck_on_different_sides_give_no_estimate() {
    let sides = || (0..10).flat_map(|a| (10..24).map(move |b| (a, b)));
    let with_triangle = sides().chain([(24, 25), (25, 26), (24, 26)]);
    // Here either full side has the same density, and it is wrong.
    let mirrored = sides().chain(sides().map(|(a, b)| (47 - a, 47 - b)));
    for graph in [from_edges(24, sides()), from_edges(27, with_triangle), from_edges(48, mirrored)]
    {
        let model = HardCore::new(graph, Fugacity::new(30.0).unwrap());
        let settings = Settings::new(4).with_max_steps(3000);
        for report in
            [run(&Sweep::new(&model).unwrap(), settings), run(&Textbook::new(&model), settings)]
        {
            assert_eq!(report.density, None);
            assert!(report.burn_in + report.sweeps <= 3000);
        }
    }
}

#[test]
fn a_slow_drift_that_both_sides_share_is_no_convergence() {
    for name in ["grid:2x300", "cycle:1000", "complete:20"] {
        let model = model(name, 100.0);
        let truth =
            ExactCount::new(model.graph()).unwrap().partition(model.fugacity()).unwrap().density;
        let report = run(&Sweep::new(&model).unwrap(), Settings::new(1).with_max_steps(30_000));
        assert!(
            report
                .density
                .is_none_or(|found| (found.mean - truth).abs() < 5.0 * found.standard_error),
            "{name}"
        );
    }
}

#[test]
fn a_constant_trace_is_an_answer_only_at_fugacity_zero() {
    let settings = Settings::new(5).with_steps(500);
    for report in [
        run(&Sweep::new(&model("torus:8x8", 0.0)).unwrap(), settings),
        run(&Textbook::new(&model("petersen", 0.0)), settings),
    ] {
        assert_eq!(
            report.density.map(|density| (density.mean, density.standard_error)),
            Some((0.0, 0.0))
        );
    }
    // Both sides have half the vertices, but the leaves together have more.
    let two_stars = from_edges(8, [(0, 1), (0, 2), (0, 3), (0, 4), (1, 5), (1, 6), (1, 7)]);
    let frozen = HardCore::new(two_stars, Fugacity::new(1e30).unwrap());
    assert!(!run(&Sweep::with_chains(&frozen, 2).unwrap(), settings).converged);
}

#[test]
fn chains_start_far_apart() {
    for (name, chains) in [
        ("torus:6x6", 60),
        ("grid:70x70", 2),
        ("torus:7x7", 60),
        ("torus:71x69", 4),
        ("petersen", 8),
    ] {
        let model = model(name, 1.0);
        let (graph, kernel) = (model.graph(), Sweep::with_chains(&model, chains).unwrap());
        let start = |chain: usize| {
            let (group, member) = (kernel.group_size(), chain % kernel.group_size());
            let state = kernel.start(6, chain - member..chain - member + group).unwrap();
            kernel.configuration(&state, member).unwrap()
        };
        assert!(start(0) != start(1) && (chains < 4 || start(2) != start(3)));
        for (chain, start) in (0..chains).map(start).enumerate() {
            assert!(start.is_feasible(graph));
            for vertex in 0..graph.vertices() {
                assert!(
                    start.is_occupied(vertex)
                        || graph.neighbours(vertex).any(|other| start.is_occupied(other))
                );
                assert!(
                    !graph.is_bipartite()
                        || start.is_occupied(vertex) == (graph.side(vertex) == chain % 2)
                );
            }
        }
    }
}
