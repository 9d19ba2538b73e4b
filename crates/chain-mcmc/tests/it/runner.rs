use std::ops::ControlFlow;

use chain_core::Progress;
use chain_mcmc::{Error, HardCoreKernel, Report, Run, Settings, Sweep, Textbook, Watch};

use crate::model;

const WATCH: Watch = Watch { order: true, marginals: true };

fn assert_slicing_changes_nothing(kernel: &impl HardCoreKernel) {
    let settings = Settings::new(8);
    let whole = kernel.run(settings, Progress::default()).unwrap();
    let mut run = Run::new(kernel, settings).unwrap();
    while !run.is_finished() {
        for (slice, job) in (37..).zip(run.jobs_mut().iter_mut().rev()) {
            job.advance(kernel, slice).unwrap();
        }
        run.judge(kernel);
    }
    assert!(whole.converged);
    assert_eq!(Report::new(kernel, &run), whole);
}

#[test]
fn jobs_may_be_advanced_in_any_slices_and_order() {
    assert_slicing_changes_nothing(
        &Sweep::new(&model("torus:30x41", 1.0)).unwrap().watching(WATCH),
    );
    assert_slicing_changes_nothing(
        &Sweep::with_chains(&model("petersen", 2.0), 700).unwrap().watching(WATCH),
    );
    assert_slicing_changes_nothing(&Textbook::new(&model("grid:3x3", 2.0)).watching(WATCH));
}

#[test]
fn the_thread_count_changes_nothing() {
    for name in ["torus:3000x3001", "hypercube:15"] {
        let kernel = Sweep::with_chains(&model(name, 0.1), 2).unwrap();
        let reports = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                kernel.run(Settings::new(9).with_steps(4), Progress::default()).unwrap()
            })
        });
        assert_eq!(reports[0], reports[1]);
    }
}

#[test]
fn a_cancelled_run_carries_on_to_the_same_result() {
    let kernel = Sweep::new(&model("torus:32x32", 1.0)).unwrap();
    let settings = Settings::new(10).with_steps(20_000);
    let mut run = Run::new(&kernel, settings).unwrap();
    let cancelled = run.finish(&kernel, Progress::new(&|_| ControlFlow::Break(())));
    assert!(matches!(cancelled, Err(Error::Cancelled(_))) && run.estimate(0).is_none());
    run.finish(&kernel, Progress::default()).unwrap();
    assert_eq!(Report::new(&kernel, &run), kernel.run(settings, Progress::default()).unwrap());
}

#[test]
fn batching_keeps_the_trace_bounded_and_the_sample_size_in_steps() {
    // A lone vertex is drawn afresh at each sweep.
    let kernel = Sweep::with_chains(&model("path:1", 1.0), 8).unwrap();
    let mut run = Run::new(&kernel, Settings::new(11).with_steps(100_000)).unwrap();
    run.finish(&kernel, Progress::default()).unwrap();
    assert!(run.draws(0).iter().all(|chain| chain.len() <= 2048));
    assert!((run.estimate(0).unwrap().ess / 800_000.0 - 1.0).abs() < 0.15);
}

#[test]
fn impossible_requests_are_refused() {
    let kernel = Sweep::new(&model("grid:8x8", 1.0)).unwrap();
    let refusal = |settings| Run::new(&kernel, settings).unwrap_err();
    let settings = Settings::new(0);
    assert!(matches!(refusal(settings.with_chains(0)), Error::OutOfRange { what: "chains", .. }));
    assert!(matches!(
        refusal(settings.with_chains(usize::MAX)),
        Error::OutOfRange { what: "chains", .. }
    ));
    assert!(matches!(refusal(settings.with_steps(0)), Error::OutOfRange { what: "steps", .. }));
    assert!(matches!(refusal(settings.with_burn_in(u64::MAX)), Error::TooMuchWork { .. }));
    let huge = Sweep::with_chains(&model("torus:2e6x2e6", 1.0), 1000).unwrap();
    assert!(matches!(Run::new(&huge, settings.with_steps(1)), Err(Error::OutOfMemory(_))));
}
