use chain_core::{Chain, Distribution, TransitionMatrix};
use chain_graph::{Classes, NamedGraph};
use chain_mcmc::{Error, Job, Kernel, Metropolis, Proposal, Run, Settings};
use rand::RngExt;

const WEIGHTS: [f64; 3] = [1.0, 2.0, 5.0];
/// The chance of proposing the next state round the ring rather than the one before.
const FORWARD: f64 = 0.8;

fn ring_kernel() -> impl Kernel {
    Metropolis::new(
        |chain, _| chain % 3,
        |&state: &usize| WEIGHTS[state].ln(),
        |&state, rng| {
            let (by, chance) =
                if rng.random_bool(FORWARD) { (1, FORWARD) } else { (2, 1.0 - FORWARD) };
            Proposal { change: (state + by) % 3, log_ratio: ((1.0 - chance) / chance).ln() }
        },
        |&state| [0, 1, 2].map(|other| f64::from(state == other)),
    )
}

fn finished<K: Kernel>(kernel: &K, settings: Settings) -> Result<Run<K::State>, Error> {
    let mut run = Run::new(kernel, settings)?;
    run.finish(kernel, Default::default())?;
    Ok(run)
}

#[test]
fn a_lopsided_proposal_is_corrected() {
    let run = finished(&ring_kernel(), Settings::new(1).with_steps(50_000)).unwrap();
    for (state, weight) in WEIGHTS.into_iter().enumerate() {
        let found = run.estimate(state).unwrap();
        assert!((found.mean - weight / 8.0).abs() < 5.0 * found.standard_error, "{found:?}");
    }
}

#[test]
fn one_seed_gives_one_result_at_any_thread_count() {
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| finished(&ring_kernel(), Settings::new(2)).unwrap().summary(0))
    });
    assert_eq!(one, five);
}

#[test]
fn chains_stuck_in_separate_modes_give_no_estimate() {
    let kernel = Metropolis::new(
        |chain, _| if chain % 2 == 0 { -30.0 } else { 30.0 },
        |x: &f64| -(x.abs() - 30.0).powi(2) / 2.0,
        |x, rng| Proposal::symmetric(x + rng.random_range(-1.0..1.0)),
        |&x| [x],
    );
    let run = finished(&kernel, Settings::new(3).with_steps(5000)).unwrap();
    assert_eq!(run.estimate(0), None);
    for chain in run.jobs().iter().filter_map(Job::state) {
        assert!((0.7..0.9).contains(&chain.acceptance_rate()));
    }
}

#[test]
fn a_weight_that_is_not_a_number_is_an_error() {
    let step = |x: &f64, _: &mut _| Proposal::symmetric(x - 2.0);
    let kernel = Metropolis::new(|_, _| 1.0, |x: &f64| x.ln(), step, |&x| [x]);
    assert!(matches!(finished(&kernel, Settings::new(4)), Err(Error::RatioNotANumber)));
}

#[test]
fn the_matrix_is_in_detailed_balance_with_its_target() {
    let rows =
        [[0.1, 0.6, 0.2, 0.1], [0.3, 0.0, 0.7, 0.0], [0.0, 0.5, 0.25, 0.25], [0.5, 0.0, 0.5, 0.0]];
    let target = Distribution::from_weights([3.0, 1e-200, 2.0, 0.0]).unwrap();
    let chain = TransitionMatrix::from_rows(rows).unwrap().metropolis(&target).unwrap();
    for (from, to, chance) in chain.weights().entries() {
        let (forth, back) = (target[from] * chance, target[to] * chain.get(to, from));
        assert!((forth - back).abs() <= 1e-15 * forth, "{from} to {to}");
    }
    assert!(chain.weights().row_sums().iter().all(|sum| (sum - 1.0).abs() < 1e-15));
    assert_eq!([chain.get(0, 2), chain.get(1, 0), chain.get(3, 0)], [0.0, 0.3, 0.5]);
}

#[test]
fn a_proposal_that_has_the_target_already_keeps_its_period() {
    let grid = "grid:7x5".parse::<NamedGraph>().unwrap().network().unwrap();
    let degrees = Distribution::from_weights(grid.weights().row_sums()).unwrap();
    let chain = grid.walk().unwrap().metropolis(&degrees).unwrap();
    assert_eq!(Classes::of(&chain).unwrap().get(0).period, Some(2));
}
