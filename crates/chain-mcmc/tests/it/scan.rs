use std::ops::ControlFlow;
use std::sync::LazyLock;

use chain_core::Progress;
use chain_mcmc::{
    Error, Fugacity, HardCore, HardCoreKernel, Report, Result, Scan, ScanPlan, Settings, Sweep,
    Watch,
};

use crate::{enumerate, model};

/// Both layouts, with and without two sides.
const GRAPHS: [&str; 3] = ["torus:4x4", "petersen", "torus:32x128"];
const FUGACITIES: [f64; 2] = [1.0, 0.6];

static UNDISTURBED: LazyLock<Vec<Report>> = LazyLock::new(|| finish(start()));

fn sweep(model: &HardCore) -> Result<Sweep> {
    Ok(Sweep::new(model)?.watching(Watch { order: true, marginals: model.graph().vertices() < 20 }))
}

fn plan_of<K>(
    graphs: &[&str],
    make: impl Fn(&HardCore) -> Result<K> + Send + Sync + 'static,
) -> ScanPlan<K> {
    let graphs = graphs.iter().map(|name| name.parse().unwrap()).collect();
    let fugacities = FUGACITIES.map(|fugacity| Fugacity::new(fugacity).unwrap());
    ScanPlan::new(graphs, fugacities.into(), "test", make).unwrap()
}

fn start() -> Scan<Sweep> {
    Scan::new(plan_of(&GRAPHS, sweep), Settings::new(3)).unwrap()
}

fn finish<K: HardCoreKernel + Send>(mut scan: Scan<K>) -> Vec<Report> {
    scan.finish(Progress::default()).unwrap();
    scan.into_results().into_iter().map(|point| point.report).collect()
}

#[test]
fn each_point_is_a_lone_run_with_its_own_seed() {
    let reports = &*UNDISTURBED;
    assert_eq!(reports.len(), 6);
    for (index, report) in reports.iter().enumerate() {
        let model = model(GRAPHS[index / 2], FUGACITIES[index % 2]);
        let lone = sweep(&model).unwrap().run(Settings::new(report.seed), Progress::default());
        assert_eq!(*report, lone.unwrap());
        assert!(reports[..index].iter().all(|other| other.seed != report.seed));
        if report.vertices < 20 {
            let share = |(set, chance): (u32, f64)| chance * f64::from(set.count_ones());
            let exact =
                enumerate(&model).into_iter().map(share).sum::<f64>() / report.vertices as f64;
            let density = report.density.unwrap();
            assert!((density.mean - exact).abs() < 5.0 * density.standard_error);
        }
    }
}

#[test]
fn a_point_depends_neither_on_the_threads_nor_on_the_other_points() {
    for threads in [1, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| finish(start())), *UNDISTURBED);
    }
    let fewer = Scan::new(plan_of(&["petersen"], sweep), Settings::new(3)).unwrap();
    assert_eq!(finish(fewer), UNDISTURBED[2..4]);
}

#[test]
fn a_cancelled_scan_goes_on() {
    let mut scan = start();
    let cancelled = scan.finish(Progress::new(&|_| ControlFlow::Break(())));
    assert!(matches!(cancelled, Err(Error::Cancelled(_))));
    assert_eq!(finish(scan), *UNDISTURBED);
}

#[test]
fn a_point_that_cannot_run_is_refused_before_any_work() {
    let refused = Scan::new(plan_of(&["path:2", "torus:2000000x2000000"], sweep), Settings::new(1));
    assert!(matches!(refused, Err(Error::AtPoint { graph: 1, .. })));
}

#[cfg(feature = "serde")]
mod saved {
    use std::time::Duration;

    use chain_mcmc::SavedScan;

    use super::*;

    #[test]
    fn a_scan_resumed_at_every_turn_ends_the_same() {
        let (mut scan, mut breaks) = (start(), 0);
        while !scan.is_finished() {
            scan.advance(Duration::ZERO, Progress::default()).unwrap();
            let bytes = scan.to_bytes().unwrap();
            let saved = SavedScan::read(&bytes).unwrap();
            scan = Scan::resume(plan_of(&GRAPHS, sweep), saved.settings(), &saved).unwrap();
            breaks += 1;
        }
        assert!(breaks > 2);
        assert_eq!(finish(scan), *UNDISTURBED);
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let bytes = start().to_bytes().unwrap();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            for damaged in [&changed, &bytes[..at]] {
                assert!(matches!(SavedScan::read(damaged), Err(Error::DamagedCheckpoint)));
            }
        }
    }

    #[test]
    fn a_later_format_is_not_called_damage() {
        let mut bytes = b"chain scan checkpoint\n\x63\0\0\0".to_vec();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        assert!(matches!(SavedScan::read(&bytes), Err(Error::CheckpointVersion { found: 99, .. })));
    }
}

#[cfg(feature = "serde")]
mod cluster {
    use std::sync::mpsc::{Receiver, Sender, channel};
    use std::thread;
    use std::time::Duration;

    use chain_mcmc::{Follower, Leader, Link};

    use super::*;

    struct Channels {
        rank: usize,
        to: Vec<Sender<(usize, Vec<u8>)>>,
        inbox: Receiver<(usize, Vec<u8>)>,
    }

    impl Link for Channels {
        fn ranks(&self) -> usize {
            self.to.len()
        }

        fn send(&mut self, rank: usize, message: Vec<u8>) {
            self.to[rank].send((self.rank, message)).unwrap();
        }

        fn try_receive(&mut self) -> Option<(usize, Vec<u8>)> {
            self.inbox.try_recv().ok()
        }
    }

    /// Leads `scan` in shifts of `time`, with two followers that have these plans.
    fn lead(
        scan: &mut Scan<Sweep>,
        time: Duration,
        plans: [ScanPlan<Sweep>; 2],
        progress: Progress<'_>,
    ) -> Result<()> {
        let (to, inboxes): (Vec<_>, Vec<_>) = (0..3).map(|_| channel()).unzip();
        let mut links =
            (0..).zip(inboxes).map(|(rank, inbox)| Channels { rank, to: to.clone(), inbox });
        thread::scope(|scope| {
            let mut leader = Leader::new(links.next().unwrap());
            for (link, plan) in links.zip(plans) {
                scope.spawn(move || Follower::new(link).serve(&plan, Progress::default()));
            }
            while !scan.is_finished() {
                leader.advance(scan, time, progress)?;
            }
            Ok(())
        })
    }

    #[test]
    fn followers_change_no_number() {
        for time in [Duration::MAX, Duration::from_millis(2)] {
            let mut scan = start();
            lead(&mut scan, time, [(); 2].map(|()| plan_of(&GRAPHS, sweep)), Progress::default())
                .unwrap();
            assert_eq!(finish(scan), *UNDISTURBED);
        }
    }

    #[test]
    fn a_follower_with_another_graph_is_refused() {
        let plans =
            [GRAPHS, [GRAPHS[0], "cycle:10", GRAPHS[2]]].map(|names| plan_of(&names, sweep));
        let error =
            lead(&mut start(), Duration::MAX, plans, Progress::default()).unwrap_err().to_string();
        assert!(error.starts_with("rank 2:") && error.contains("graph number 2"), "{error}");
    }

    #[test]
    fn an_error_in_a_lent_job_ends_all_ranks_and_spoils_no_result() {
        let fail = |_: &HardCore| Err(Error::Kernel("no card".into()));
        // The leader's own threads are slowed down, so that a job must be lent.
        let wait = |_| {
            if rayon::current_thread_index().is_some() {
                thread::sleep(Duration::from_millis(200));
            }
            ControlFlow::Continue(())
        };
        let settings = Settings::new(3).with_chains(256 * rayon::current_num_threads());
        let start = || Scan::new(plan_of(&["path:3"], sweep), settings.with_steps(200)).unwrap();
        let (mut scan, plans) = (start(), [(); 2].map(|()| plan_of(&["path:3"], fail)));
        let error = lead(&mut scan, Duration::MAX, plans, Progress::new(&wait)).unwrap_err();
        assert!(matches!(&error, Error::OnRank { message, .. } if message.ends_with("no card")));
        assert_eq!(finish(scan), finish(start()));
    }
}
