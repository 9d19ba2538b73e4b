//! Runs of the hard-core model on several graphs at several fugacities, which share the cores.

mod board;
#[cfg(feature = "serde")]
mod cluster;
mod plan;
#[cfg(feature = "serde")]
mod saved;
mod shift;

use std::fmt;
use std::time::Duration;

use chain_core::Progress;

use self::board::{Point, Size, Stage};
#[cfg(feature = "serde")]
pub use self::cluster::{Follower, Leader, Link};
pub use self::plan::ScanPlan;
#[cfg(feature = "serde")]
pub use self::saved::SavedScan;
use self::shift::Shift;
use crate::{HardCoreKernel, Report, Result, Run, Settings};

/// A [`Run`] for each point of a [`ScanPlan`], with the jobs of all points shared among the threads.
///
/// Each point has its own seed, made from the scan's seed, its graph and its fugacity. So the errors
/// of different points are independent, a point does not depend on which others are scanned, and a
/// lone run with the seed in its [`Report`] gives the same numbers.
///
/// With the feature `serde`, a scan can be saved between calls and spread over processes.
///
/// # Examples
/// ```
/// use chain_mcmc::{Fugacity, Scan, ScanPlan, Settings, Sweep};
///
/// // A lone vertex is occupied with probability λ / (1 + λ).
/// let fugacities = vec![Fugacity::new(1.0)?, Fugacity::new(3.0)?];
/// let plan = ScanPlan::new(vec!["path:1".parse()?], fugacities, "sweep", Sweep::new)?;
/// let mut scan = Scan::new(plan, Settings::new(1))?;
/// scan.finish(Default::default())?;
/// for (point, exact) in scan.into_results().iter().zip([0.5, 0.75]) {
///     let density = point.report.density.expect("it converges at once");
///     assert!((density.mean - exact).abs() < 5.0 * density.standard_error);
/// }
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
pub struct Scan<K: HardCoreKernel> {
    plan: ScanPlan<K>,
    settings: Settings,
    points: Vec<Point<K::State>>,
    sizes: Vec<Size>,
    /// The nominal nanoseconds of the steps taken since it was made or resumed.
    work_done: f64,
}

impl<K: HardCoreKernel> fmt::Debug for Scan<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Scan")
            .field("plan", &self.plan)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// A finished point of a [`Scan`].
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ScanResult {
    /// The index of its graph in the plan.
    pub graph: usize,
    /// What its run found.
    pub report: Report,
    /// The time that its jobs took, added up.
    pub seconds: f64,
}

impl<K: HardCoreKernel + Send> Scan<K> {
    /// Checks every point, and starts none.
    ///
    /// # Errors
    /// [`Error::AtPoint`](crate::Error::AtPoint), if a point's kernel or run cannot be made.
    pub fn new(plan: ScanPlan<K>, settings: Settings) -> Result<Self> {
        let waiting = (0..plan.points()).map(|_| Point { stage: Stage::Waiting, seconds: 0.0 });
        Self::from_points(plan, settings, waiting.collect())
    }

    fn from_points(
        plan: ScanPlan<K>,
        settings: Settings,
        points: Vec<Point<K::State>>,
    ) -> Result<Self> {
        let size = |index: usize| {
            Ok(match &points[index].stage {
                Stage::Waiting => {
                    let kernel = plan.make_kernel(index)?;
                    Size::of(&kernel, &Run::new(&kernel, settings)?)
                }
                Stage::Open(run) => Size::of(&*plan.kernel(index)?, run),
                Stage::Finished(_) => Size::default(),
            })
        };
        let sizes =
            (0..points.len()).map(|index| plan.at(index, size)).collect::<Result<Vec<_>>>()?;
        Ok(Self { plan, settings, points, sizes, work_done: 0.0 })
    }

    /// Works to the end, in the current rayon pool. See [`Self::advance`].
    ///
    /// # Errors
    /// If a kernel fails, or `progress` cancels. Not converging is no error.
    pub fn finish(&mut self, progress: Progress<'_>) -> Result<()> {
        self.advance(Duration::MAX, progress)
    }

    /// Works for about this long, or to the end. How the time is cut up changes no result.
    ///
    /// `progress` hears the share that is done of what was left when the scan was made or resumed.
    /// It supposes that each unfinished point will need all the steps that it is allowed.
    ///
    /// # Errors
    /// If `progress` cancels, which loses nothing; or if a kernel fails, whose point will then start
    /// afresh.
    pub fn advance(&mut self, time: Duration, progress: Progress<'_>) -> Result<()> {
        Shift::new(self, 0, time, progress).work(|_, _| Ok(()))
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// How many points have converged or given up.
    pub fn finished_points(&self) -> usize {
        self.points.iter().filter(|point| matches!(point.stage, Stage::Finished(_))).count()
    }

    /// Whether all points have.
    pub fn is_finished(&self) -> bool {
        self.finished_points() == self.points.len()
    }

    /// The finished points: those of the first graph in the order of the fugacities, and so on.
    pub fn into_results(self) -> Vec<ScanResult> {
        let result = |(index, Point { stage, seconds })| match stage {
            Stage::Finished(report) => {
                Some(ScanResult { graph: self.plan.graph_of(index), report: *report, seconds })
            }
            _ => None,
        };
        self.points.into_iter().enumerate().filter_map(result).collect()
    }
}
