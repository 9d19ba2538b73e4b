//! Which piece of a scan to do next. Threads and other processes take their work from here alike.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use chain_core::memory;

use crate::{HardCoreKernel, Job, Report, Run};

/// Points are opened before they are needed while they fit in this many bytes, so that a slow one
/// shows itself while there is other work to put beside it.
const SPARE_BYTES: f64 = 64e6;
/// Roughly what the traces of one run hold for each observable.
const TRACE_BYTES: f64 = 65_536.0;

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Point<S> {
    pub stage: Stage<S>,
    pub seconds: f64,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Stage<S> {
    Waiting,
    Open(Run<S>),
    Finished(Box<Report>),
}

/// What a point needs while it is open.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    jobs: usize,
    bytes: f64,
    /// The nominal nanoseconds of one step of one job.
    cost: f64,
    max_steps: u64,
}

impl Size {
    pub fn of<K: HardCoreKernel>(kernel: &K, run: &Run<K::State>) -> Self {
        let (jobs, graph) = (run.jobs().len(), kernel.model().graph());
        let edges = if graph.lattice().is_some() { 0 } else { graph.degree_sum() };
        let bytes = jobs as f64 * kernel.bytes() as f64
            + kernel.observables() as f64 * TRACE_BYTES
            + (edges * size_of::<u32>()) as f64;
        let max_steps = run.max_steps().max(run.burn_in() + run.steps());
        Self { jobs, bytes, cost: kernel.cost().max(1) as f64, max_steps }
    }

    /// The most that a job may still cost after so many steps.
    fn work_after(&self, steps: u64) -> f64 {
        self.max_steps.saturating_sub(steps) as f64 * self.cost
    }
}

/// A job that is away from its run.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Loan<S> {
    pub point: usize,
    index: usize,
    taken_before: u64,
    pub seconds: f64,
    pub job: Job<S>,
}

pub(super) enum Task<S> {
    Open(usize),
    Advance(Loan<S>),
    Judge(usize, Run<S>),
}

pub(super) enum Done<S> {
    /// A point was opened, or judged to need more steps.
    Planned(usize, Run<S>),
    Advanced(Loan<S>),
    Finished(usize, Box<Report>),
}

/// A job with steps to take. That with the most work ahead goes first, so that all end together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    work: u128,
    place: Reverse<(usize, usize)>,
}

/// The accounts of one point.
#[derive(Clone, Copy, Default)]
struct Ledger {
    /// Its jobs that are ready or lent.
    active: usize,
    lent: usize,
    work_left: f64,
}

pub(super) struct Board<'a, S> {
    points: &'a mut [Point<S>],
    sizes: &'a [Size],
    ledgers: Vec<Ledger>,
    /// The largest is last.
    waiting: Vec<usize>,
    ready: BinaryHeap<Ready>,
    to_judge: Vec<usize>,
    /// In the order in which they finished.
    pub finished: Vec<usize>,
    /// The threads of all processes.
    threads: usize,
    open_jobs: usize,
    open_bytes: f64,
    memory_is_full: bool,
    work_done: &'a mut f64,
    work_left: f64,
}

impl<'a, S> Board<'a, S> {
    pub fn new(
        points: &'a mut [Point<S>],
        sizes: &'a [Size],
        work_done: &'a mut f64,
        threads: usize,
    ) -> Self {
        let mut board = Self {
            ledgers: vec![Ledger::default(); points.len()],
            points,
            sizes,
            waiting: Vec::new(),
            ready: BinaryHeap::new(),
            to_judge: Vec::new(),
            finished: Vec::new(),
            threads,
            open_jobs: 0,
            open_bytes: 0.0,
            memory_is_full: false,
            work_done,
            work_left: 0.0,
        };
        for (point, size) in sizes.iter().enumerate().rev() {
            let work = match &board.points[point].stage {
                Stage::Waiting => {
                    board.waiting.push(point);
                    size.jobs as f64 * size.work_after(0)
                }
                Stage::Open(run) => {
                    let work = run.jobs().iter().map(|job| size.work_after(job.taken())).sum();
                    board.count_as_open(point);
                    board.enlist(point);
                    work
                }
                Stage::Finished(_) => {
                    board.finished.push(point);
                    0.0
                }
            };
            board.ledgers[point].work_left = work;
            board.work_left += work;
        }
        board.waiting.sort_by_key(|&point| sizes[point].work_after(0) as u128);
        board
    }

    /// The next task for a thread of this process. Those that make more work come first.
    pub fn next_task(&mut self) -> Option<Task<S>> {
        if let Some(point) = self.to_judge.pop()
            && let Stage::Open(run) = mem::replace(&mut self.points[point].stage, Stage::Waiting)
        {
            return Some(Task::Judge(point, run));
        }
        self.open().map(Task::Open).or_else(|| self.lend().map(Task::Advance))
    }

    fn open(&mut self) -> Option<usize> {
        let bytes = self.open_bytes + self.sizes[*self.waiting.last()?].bytes;
        if self.open_jobs > 0 && bytes > SPARE_BYTES {
            if self.open_jobs >= 2 * self.threads || self.memory_is_full {
                return None;
            }
            // The open points are counted again, as their jobs may not have started yet.
            self.memory_is_full = memory::ensure(bytes).is_err();
            if self.memory_is_full {
                return None;
            }
        }
        let point = self.waiting.pop()?;
        self.count_as_open(point);
        Some(point)
    }

    fn count_as_open(&mut self, point: usize) {
        self.open_jobs += self.sizes[point].jobs;
        self.open_bytes += self.sizes[point].bytes;
    }

    pub fn lend(&mut self) -> Option<Loan<S>> {
        let Reverse((point, index)) = self.ready.pop()?.place;
        let job = self.jobs(point)[index].take();
        self.ledgers[point].lent += 1;
        Some(Loan { point, index, taken_before: job.taken(), seconds: 0.0, job })
    }

    pub fn accept(&mut self, done: Done<S>) {
        match done {
            Done::Planned(point, run) => {
                self.points[point].stage = Stage::Open(run);
                self.enlist(point);
            }
            Done::Advanced(Loan { point, index, taken_before, seconds, job }) => {
                let work = (job.taken() - taken_before) as f64 * self.sizes[point].cost;
                *self.work_done += work;
                self.work_left -= work;
                self.points[point].seconds += seconds;
                self.jobs(point)[index] = job;
                let goes_on = self.offer(point, index);
                let ledger = &mut self.ledgers[point];
                ledger.work_left -= work;
                ledger.lent -= 1;
                ledger.active -= usize::from(!goes_on);
                if ledger.active == 0 {
                    self.to_judge.push(point);
                }
            }
            Done::Finished(point, report) => {
                self.points[point].stage = Stage::Finished(report);
                self.finished.push(point);
                self.work_left -= self.ledgers[point].work_left;
                self.open_jobs -= self.sizes[point].jobs;
                self.open_bytes -= self.sizes[point].bytes;
                self.memory_is_full = false;
            }
        }
    }

    fn enlist(&mut self, point: usize) {
        let jobs = 0..self.jobs(point).len();
        self.ledgers[point].active = jobs.filter(|&index| self.offer(point, index)).count();
        if self.ledgers[point].active == 0 {
            self.to_judge.push(point);
        }
    }

    /// Makes a job ready, if it has steps to take.
    fn offer(&mut self, point: usize, index: usize) -> bool {
        let size = self.sizes[point];
        let job = &self.jobs(point)[index];
        let (goes_on, work) = (job.remaining() > 0, size.work_after(job.taken()) as u128);
        if goes_on {
            self.ready.push(Ready { work, place: Reverse((point, index)) });
        }
        goes_on
    }

    fn jobs(&mut self, point: usize) -> &mut [Job<S>] {
        match &mut self.points[point].stage {
            Stage::Open(run) => run.jobs_mut(),
            _ => &mut [],
        }
    }

    /// Whether more jobs are ready than all threads could take.
    #[cfg(feature = "serde")]
    pub fn has_backlog(&self) -> bool {
        self.ready.len() >= self.threads
    }

    pub fn is_finished(&self) -> bool {
        self.finished.len() == self.points.len()
    }

    pub fn share_done(&self) -> f64 {
        if self.is_finished() {
            return 1.0;
        }
        *self.work_done / (*self.work_done + self.work_left.max(1.0))
    }
}

impl<S> Drop for Board<'_, S> {
    /// A point that has lost a job, through an error, starts afresh and so comes to the same result.
    fn drop(&mut self) {
        for (point, ledger) in self.points.iter_mut().zip(&self.ledgers) {
            if ledger.lent > 0 {
                point.stage = Stage::Waiting;
            }
        }
    }
}
