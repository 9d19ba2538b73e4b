//! `chain hardcore scan`

mod checkpoint;
mod fugacities;
#[cfg(feature = "mpi")]
mod mpi;
mod ranks;
mod results;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use chain_core::Progress;
use chain_io::Notice;
use chain_mcmc::{
    Error, Follower, Graph, HardCore, Leader, SavedScan, Scan, ScanPlan, ScanResult, Settings,
    Watch,
};

use self::checkpoint::Checkpoint;
use self::fugacities::Fugacities;
use self::ranks::Role;
use self::results::Results;
use super::options::{CANNOT_RUN, KernelUser, Portable, RunOptions};
use super::to_model_graph;
use crate::input::GraphOptions;
use crate::interrupt;
use crate::output::progress::{with_bar, with_countdown};
use crate::output::text::{number, plural};
use crate::session::{Outcome, Session};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
/// By default, the work between two saves takes at least this many times as long as the last pause.
const WORK_TO_PAUSE: u32 = 100;

/// Estimate the density, order and Binder ratio on several graphs at several fugacities
///
/// Each point is a run that goes on until its order has converged too. -o takes the table (.csv), or
/// a plot of the Binder ratios and densities (.svg). A build with the feature mpi shares the work
/// among the ranks of mpirun or srun.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hardcore scan torus:8x8 torus:16x16 --fugacity 3.4:4.2:9 -o binder.svg
  chain hardcore scan torus:256x256 --fugacity 3.7,3.8 --max-sweeps 1e9 --checkpoint saved")]
pub struct Args {
    /// Files of edges, or names such as torus:RxC and grid:RxC
    #[arg(value_name = "GRAPH", required = true)]
    graphs: Vec<PathBuf>,
    /// The fugacities: 1,2,3.5, or FROM:TO:COUNT evenly spaced with both ends
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    fugacity: Fugacities,
    /// Save the scan in this folder as it goes, and carry on from what is there
    #[arg(long, value_name = "DIR")]
    pub checkpoint: Option<PathBuf>,
    /// The time between saves [default: 60, or more if saving would take over 1% of the time]
    #[arg(long, value_name = "SECONDS", requires = "checkpoint", value_parser = interval)]
    checkpoint_every: Option<Duration>,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    reading: GraphOptions,
}

fn interval(text: &str) -> Result<Duration, String> {
    match crate::arguments::nonnegative(text) {
        Ok(time) if time > 0.0 => Ok(Duration::try_from_secs_f64(time).unwrap_or(Duration::MAX)),
        _ => Err("expected a number of seconds above 0, such as 600 or 0.5".into()),
    }
}

impl Args {
    fn watch(&self) -> Watch {
        Watch { order: true, marginals: self.options.marginals }
    }

    fn load(&self, mut tell: impl FnMut(Vec<Notice>)) -> Result<Vec<Graph>> {
        let load = |path: &PathBuf| {
            let input = with_bar("Reading", |_| self.reading.load(path))?;
            tell(input.notices);
            let name = || path.display().to_string();
            let graph = to_model_graph(input.graph).with_context(name)?;
            self.options.device.check(&graph).with_context(name)?;
            Ok(graph)
        };
        self.graphs.iter().map(load).collect()
    }

    fn plan<K>(
        &self,
        graphs: &[Graph],
        kernel: &str,
        make: impl Fn(&HardCore) -> chain_mcmc::Result<K> + Send + Sync + 'static,
    ) -> Result<ScanPlan<K>> {
        let name =
            format!("{kernel}{}", if self.options.marginals { " with marginals" } else { "" });
        Ok(ScanPlan::new(graphs.to_vec(), self.fugacity.0.clone(), &name, make)?)
    }

    fn point_name(&self, graph: usize, fugacity: f64) -> String {
        format!("{} at fugacity {}", self.graphs[graph].display(), number(fugacity))
    }

    /// Calls a graph by its name, where the library could only give its number.
    fn explain(&self, error: Error) -> anyhow::Error {
        match error {
            // No option is to blame for the failure of a device.
            Error::AtPoint { graph, fugacity, cause } if matches!(*cause, Error::Kernel(_)) => {
                anyhow!(*cause).context(self.point_name(graph, fugacity))
            }
            Error::AtPoint { graph, fugacity, cause } => {
                anyhow!(*cause).context(CANNOT_RUN).context(self.point_name(graph, fugacity))
            }
            other => other.into(),
        }
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let leader = match Role::find(session)? {
        Role::Alone => None,
        Role::Leader(leader) => Some(leader),
        Role::Follower(follower) => return Ok(follow(&args, follower)),
    };
    let target = session.output(&["csv", "svg"])?;
    let graphs = args.load(|notices| session.notices(notices))?;
    let device = args.options.open_device()?;
    session.notices(device.notice());
    let lead = Lead { args: &args, graphs: &graphs, leader, session };
    let Some((settings, points)) = args.options.with_kernel(&device, args.watch(), lead)? else {
        return Ok(Outcome::Interrupted);
    };

    let results = Results { args: &args, graphs: &graphs, settings, points };
    session.notices(results.notices());
    // The answer is printed even if the file cannot be written, as it may have taken days.
    let written = target.map_or(Ok(()), |target| results.write(&target));
    let printed = session.answer(
        |json| {
            results.fields(json);
            device.fields(json);
        },
        |report| {
            results.describe(report);
            device.describe(report);
        },
    );
    written.and(printed).map(|()| Outcome::of(results.converged()))
}

/// The part of the only process, or of rank 0. It has no results if it is interrupted.
struct Lead<'a> {
    args: &'a Args,
    graphs: &'a [Graph],
    leader: Option<Leader>,
    session: &'a mut Session,
}

impl KernelUser for Lead<'_> {
    type Output = Option<(Settings, Vec<ScanResult>)>;

    fn run<K: Portable>(
        mut self,
        name: &str,
        make: impl Fn(&HardCore) -> chain_mcmc::Result<K> + Send + Sync + 'static,
    ) -> Result<Self::Output> {
        let plan = self.args.plan(self.graphs, name, make)?;
        let checkpoint = self.args.checkpoint.as_deref().map(Checkpoint::open).transpose()?;
        let mut scan = self.start(plan, checkpoint.as_ref())?;
        let hedge = if scan.settings().steps.is_some() { "about" } else { "at most" };
        let unsaved = with_countdown("Scanning", hedge, |bar| match &checkpoint {
            Some(checkpoint) => interrupt::cancellable(bar, |progress| {
                self.work_and_save(&mut scan, checkpoint, progress)
            }),
            None => self.advance(&mut scan, Duration::MAX, bar).map(|_| None),
        })?;
        if let Some(error) = unsaved {
            self.session.notice("checkpoint", format!("{error:#}"));
        }
        if !scan.is_finished() {
            let message = format!("interrupted, and saved {}", self.status(&scan));
            self.session.notice("interrupted", message + "; the same command carries on");
            return Ok(None);
        }
        Ok(Some((scan.settings(), scan.into_results())))
    }
}

impl Lead<'_> {
    fn start<K: Portable>(
        &mut self,
        plan: ScanPlan<K>,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<Scan<K>> {
        let (args, options) = (self.args, &self.args.options);
        if let Some(checkpoint) = checkpoint
            && let Some(bytes) = checkpoint.read()?
        {
            let resumed = SavedScan::read(&bytes).and_then(|saved| {
                let seed = options.seed.given().unwrap_or(saved.settings().seed);
                Scan::resume(plan, options.settings(seed), &saved)
            });
            let scan = resumed.map_err(|error| match error {
                Error::AtPoint { .. } => args.explain(error),
                _ => checkpoint.refusal(&error),
            })?;
            self.session.notice("resumed", format!("carrying on from {}", self.status(&scan)));
            return Ok(scan);
        }
        Scan::new(plan, options.settings(options.seed.resolve()?))
            .map_err(|error| args.explain(error))
    }

    fn status<K: Portable>(&self, scan: &Scan<K>) -> String {
        let all = plural((self.graphs.len() * self.args.fugacity.0.len()) as u64, "point");
        format!("the checkpoint, with {} of {all} finished", scan.finished_points())
    }

    /// Works to the end or to a signal. If only the save of the finished scan fails, its error is
    /// returned as a value, since the results can still be given.
    fn work_and_save<K: Portable>(
        &mut self,
        scan: &mut Scan<K>,
        checkpoint: &Checkpoint,
        progress: Progress<'_>,
    ) -> Result<Option<anyhow::Error>> {
        if scan.is_finished() {
            return Ok(None);
        }
        interrupt::defer();
        let (mut paused, mut interrupted) = (Instant::now(), false);
        loop {
            let saved =
                scan.to_bytes().map_err(Into::into).and_then(|bytes| checkpoint.save(&bytes));
            if scan.is_finished() {
                return Ok(saved.err());
            }
            saved?;
            if interrupted {
                return Ok(None);
            }
            let default = DEFAULT_INTERVAL.max(paused.elapsed() * WORK_TO_PAUSE);
            let (started, time) = (Instant::now(), self.args.checkpoint_every.unwrap_or(default));
            interrupted = !self.advance(scan, time, progress)?;
            // The pause began when the time was up, as jobs then had to be called back.
            paused = started + time.min(started.elapsed());
        }
    }

    /// Returns whether it may go on.
    fn advance<K: Portable>(
        &mut self,
        scan: &mut Scan<K>,
        time: Duration,
        progress: Progress<'_>,
    ) -> Result<bool> {
        let advanced = match &mut self.leader {
            Some(leader) => leader.advance(scan, time, progress),
            None => scan.advance(time, progress),
        };
        match advanced {
            Err(Error::Cancelled(_)) => Ok(false),
            other => other.map(|()| true).map_err(|error| self.args.explain(error)),
        }
    }
}

/// The part of any other rank. It always succeeds: rank 0 reports its errors, and `mpirun` would cut
/// that short if this rank failed first.
fn follow(args: &Args, follower: Follower) -> Outcome {
    let mut follower = Some(follower);
    let served = args.load(drop).and_then(|graphs| {
        let follow = Follow { args, graphs: &graphs, follower: &mut follower };
        args.options.with_kernel(&args.options.open_device()?, args.watch(), follow)
    });
    if let (Err(error), Some(follower)) = (served, follower) {
        follower.fail(format_args!("{error:#}"));
    }
    Outcome::Answered
}

struct Follow<'a> {
    args: &'a Args,
    graphs: &'a [Graph],
    /// Left in place by an error, to report it.
    follower: &'a mut Option<Follower>,
}

impl KernelUser for Follow<'_> {
    type Output = ();

    fn run<K: Portable>(
        self,
        name: &str,
        make: impl Fn(&HardCore) -> chain_mcmc::Result<K> + Send + Sync + 'static,
    ) -> Result<()> {
        let plan = self.args.plan(self.graphs, name, make)?;
        if self.args.checkpoint.is_some() {
            interrupt::defer();
        }
        if let Some(follower) = self.follower.take() {
            interrupt::cancellable(Progress::default(), |progress| follower.serve(&plan, progress));
        }
        Ok(())
    }
}
