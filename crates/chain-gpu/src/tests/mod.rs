//! These run the real shader, and fail where there is no adapter. Mesa's software driver will do.

mod scalar;

use std::sync::LazyLock;

use chain_mcmc::{ExactCount, Fugacity, HardCore, HardCoreKernel, Kernel, Run, Settings};
use scalar::Scalar;

use crate::state::Place;
use crate::{Gpu, GpuState, GpuSweep};

const SEED: u64 = 0x0123_4567_89ab_cdef;

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().unwrap());
/// A lesser card: it has no 64-bit integers, and its bindings hold 256 tiles for each of 3 chains.
static LESSER: LazyLock<Gpu> =
    LazyLock::new(|| Gpu::open(wgpu::Features::empty(), 3 * 256 * 16).unwrap());

fn model(graph: &str, fugacity: f64) -> HardCore {
    HardCore::new(graph.parse().unwrap(), Fugacity::new(fugacity).unwrap())
}

fn settings(chains: usize, sweeps: u64) -> Settings {
    Settings::new(SEED).with_chains(chains).with_burn_in(1).with_steps(sweeps)
}

fn finished<K: Kernel>(kernel: &K, settings: Settings) -> Run<K::State> {
    let mut run = Run::new(kernel, settings).unwrap();
    run.finish(kernel, Default::default()).unwrap();
    run
}

fn slabs(state: &GpuState) -> usize {
    let Place::Card(lattices) = &state.place else { panic!("it is not on the card") };
    lattices.slabs.len()
}

/// Compares all traces, and a sample of the last configurations. Returns the number of slabs.
#[track_caller]
fn assert_as_scalar(gpu: &Gpu, graph: &str, fugacity: f64, chains: usize, sweeps: u64) -> usize {
    let (model, case) = (model(graph, fugacity), format!("{graph} at {fugacity}"));
    let kernel = GpuSweep::with_chains(gpu, &model, chains).unwrap();
    let found = finished(&kernel, settings(chains, sweeps));
    let expected = finished(&Scalar(model), settings(chains, sweeps));
    for job in found.jobs() {
        for (member, chain) in job.chains().enumerate().step_by(1 + chains / 16) {
            let sites = kernel.configuration(job.state().unwrap(), member).unwrap();
            assert!(
                sites == expected.jobs()[chain].state().unwrap().sites,
                "{case}, chain {chain}"
            );
        }
    }
    // The card sums a batch exactly, where the scalar kernel rounds at each sweep.
    let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-13 * b;
    for observable in 0..kernel.observables() {
        let [found, expected] = [
            [found.draws(observable).concat(), found.chain_means(observable)].concat(),
            [expected.draws(observable).concat(), expected.chain_means(observable)].concat(),
        ];
        assert_eq!(found.len(), expected.len(), "{case}");
        assert!(found.iter().zip(&expected).all(|(&a, &b)| is_close(a, b)), "{case}, {observable}");
    }
    slabs(found.jobs()[0].state().unwrap())
}

#[test]
fn small_lattices_match_the_scalar_sweep_at_awkward_sizes() {
    for fugacity in [1.0, 3.796] {
        for rows in [1, 2, 3, 4, 5, 6, 8, 10] {
            for columns in [1, 2, 3, 4, 62, 63, 64, 65, 66, 127, 128, 130] {
                assert_as_scalar(&GPU, &format!("grid:{rows}x{columns}"), fugacity, 3, 4);
                if [rows, columns].iter().all(|side| side % 2 == 0 || *side == 1) {
                    assert_as_scalar(&GPU, &format!("torus:{rows}x{columns}"), fugacity, 3, 4);
                }
            }
        }
    }
}

#[test]
fn large_lattices_match_the_scalar_sweep_at_awkward_sizes() {
    let tori = ["torus:1030x2", "torus:1028x64", "torus:518x66", "torus:2x16450", "torus:1x16448"];
    let grids = ["grid:1025x1", "grid:515x65", "grid:346x191", "grid:3x16385", "grid:260x256"];
    for graph in tori.into_iter().chain(grids) {
        for fugacity in [1.0, 3.796] {
            assert_as_scalar(&GPU, graph, fugacity, 3, 4);
        }
    }
}

#[test]
fn the_coin_is_exact_at_any_fugacity() {
    for fugacity in [0.0, 5e-324, 1e-3, 1.0 / 3.0, 0.5, 1.0 + f64::EPSILON, 3.0, 1e3, f64::MAX] {
        // The largest lattice that stays in a workgroup, where the sums are largest, and the next.
        for graph in ["torus:256x256", "torus:258x256"] {
            assert_as_scalar(&GPU, graph, fugacity, 2, 2);
        }
    }
}

#[test]
fn a_lesser_card_splits_lattices_and_gives_the_same_bits() {
    for (graph, slabs) in
        [("torus:16x16", 1), ("torus:1030x64", 2), ("grid:9x8321", 3), ("torus:774x130", 3)]
    {
        for fugacity in [1.0, 0.7] {
            assert_eq!(assert_as_scalar(&LESSER, graph, fugacity, 3, 4), slabs, "{graph}");
        }
    }
}

#[test]
fn batches_summed_on_the_card_match_single_sweeps() {
    // Several workgroups, the last partly filled; then batches that straddle dispatches.
    assert_as_scalar(&GPU, "torus:10x6", 2.0, 201, 301);
    assert_as_scalar(&GPU, "torus:16x64", 3.796, 2, 1100);
    assert_as_scalar(&GPU, "grid:1x3", 1.0, 128, 33_001);
}

#[test]
fn random_starts_are_those_of_the_processor() {
    for graph in ["grid:5x131", "torus:1030x6"] {
        assert_eq!(model(graph, 9.0).starting_side(3), None);
        assert_as_scalar(&GPU, graph, 9.0, 8, 4);
    }
}

#[test]
fn chains_in_later_groups_have_their_own_coins() {
    assert_as_scalar(&GPU, "grid:3x3", 1.0, (1 << 14) + 3, 4);
}

#[test]
fn coins_do_not_repeat_after_2_to_the_32_sweeps() {
    for graph in ["torus:8x8", "torus:1030x4"] {
        let model = model(graph, 1.0);
        let (kernel, scalar) = (GpuSweep::new(&GPU, &model).unwrap(), Scalar(model));
        let (mut found, mut expected) =
            (kernel.start(SEED, 5..6).unwrap(), scalar.start(SEED, 5..6).unwrap());
        assert_eq!(kernel.configuration(&found, 0).unwrap(), expected.sites);
        found.sweeps = (1 << 32) - 2;
        expected.sweep = found.sweeps;
        kernel.advance(&mut found, 4, None).unwrap();
        scalar.advance(&mut expected, 4, None).unwrap();
        assert_eq!(kernel.configuration(&found, 0).unwrap(), expected.sites);
    }
}

/// Only here does a thread take several tiles, and the scalar sweep would be too slow.
#[test]
fn long_strips_give_the_same_bits_as_short_ones() {
    let model = model("torus:16390x16384", 1.0);
    let [whole, split] = [GPU.clone(), Gpu::open(wgpu::Features::SHADER_INT64, 4 << 20).unwrap()]
        .map(|gpu| {
            let kernel = GpuSweep::with_chains(&gpu, &model, 1).unwrap();
            let run = finished(&kernel, settings(1, 1));
            let state = run.jobs()[0].state().unwrap();
            let tiling = crate::tiling::Tiling::of(model.graph()).unwrap();
            (
                slabs(state),
                run.draws(HardCore::DENSITY),
                state.place.tiles(tiling, 0..1).unwrap().into_owned(),
            )
        });
    assert_eq!((whole.0, split.0), (1, 5));
    assert!(whole.1 == split.1 && whole.2 == split.2);
}

/// Each comparison would fail by chance once in 16,000 seeds.
#[test]
fn densities_are_the_exact_ones() {
    let assert_density = |model: &HardCore, kernel: GpuSweep, exact: f64| {
        let density = kernel.run(Settings::new(SEED), Default::default()).unwrap().density.unwrap();
        assert!(density.standard_error < 1e-3, "{model:?}: {density:?}");
        assert!(
            (density.mean - exact).abs() < 4.0 * density.standard_error,
            "{model:?}: {density:?}"
        );
    };
    for graph in ["grid:1x9", "grid:5x7", "torus:6x6", "grid:3x70"] {
        for fugacity in [0.2, 1.0, 3.796] {
            let model = model(graph, fugacity);
            let exact =
                ExactCount::new(model.graph()).unwrap().partition(model.fugacity()).unwrap();
            assert_density(&model, GpuSweep::with_chains(&GPU, &model, 64).unwrap(), exact.density);
        }
    }
    // Baxter's density of hard squares, from which a torus this large does not measurably differ.
    let model = model("torus:320x320", 1.0);
    assert_density(&model, GpuSweep::with_chains(&GPU, &model, 4).unwrap(), 0.226_570_815);
}

#[cfg(feature = "serde")]
#[test]
fn a_run_saved_in_mid_batch_ends_the_same_on_another_card() {
    let (other, chains) = (Gpu::new().unwrap(), 3);
    for (graph, sweeps, other) in [("torus:6x10", 6000, &other), ("torus:1030x4", 20, &LESSER)] {
        let model = model(graph, 2.0);
        let [first, second] =
            [&GPU, other].map(|gpu| GpuSweep::with_chains(gpu, &model, chains).unwrap());
        let mut run = Run::new(&first, settings(chains, sweeps)).unwrap();
        run.advance(&first, 9).unwrap();
        let mut run: Run<GpuState> =
            serde_json::from_value(serde_json::to_value(&run).unwrap()).unwrap();
        run.finish(&second, Default::default()).unwrap();
        let straight = finished(&first, settings(chains, sweeps));
        assert!(
            serde_json::to_value(run).unwrap() == serde_json::to_value(straight).unwrap(),
            "{graph}"
        );
    }
}

#[test]
fn what_the_kernel_cannot_take_is_refused() {
    for (graph, message) in [
        ("torus:5x6", "torus:5x6 has an odd side"),
        ("complete:4", "not given as one"),
        ("grid:1x600000000", "2^29 columns"),
        ("torus:2000000x2000000", "128 GiB"),
    ] {
        let error = GpuSweep::new(&GPU, &model(graph, 1.0)).unwrap_err().to_string();
        assert!(error.contains(message), "{graph}: {error}");
    }
    let [small, other] =
        ["grid:4x4", "grid:4x6"].map(|graph| GpuSweep::new(&GPU, &model(graph, 1.0)).unwrap());
    let error = other.advance(&mut small.start(1, 0..2).unwrap(), 1, None).unwrap_err();
    assert!(error.to_string().contains("another lattice"), "{error}");
}

#[test]
fn a_lost_device_is_an_error_and_leaves_no_half_swept_chains() {
    let gpu = Gpu::new().unwrap();
    let kernel = GpuSweep::new(&gpu, &model("torus:8x8", 1.0)).unwrap();
    let mut state = kernel.start(1, 0..2).unwrap();
    gpu.device().destroy();
    let error = kernel.advance(&mut state, 10, None).unwrap_err().to_string();
    assert!(error.contains("was lost") && error.contains(gpu.name()), "{error}");
    assert!(kernel.configuration(&state, 0).is_err());
    assert!(kernel.start(1, 0..2).is_err());
}
