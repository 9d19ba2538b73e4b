//! A stretch of work on a scan by the threads of this process. At its end every job is back in its
//! run, so the scan can be saved.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use chain_core::Progress;
use rayon::Scope;

use super::board::{Board, Done, Loan, Task};
use super::{Scan, ScanPlan};
use crate::{Error, HardCoreKernel, Report, Result, Run, Settings};

/// How long a thread keeps a job before it asks whether another has become more urgent.
const TURN: Duration = Duration::from_millis(40);
/// The clock is first read after this many nominal nanoseconds of steps, and then less often, until
/// the time between readings reaches [`SLICE`].
const FIRST_SLICE: u64 = 1_000_000;
const SLICE: Duration = Duration::from_millis(4);

pub(super) struct Shift<'a, K: HardCoreKernel> {
    plan: &'a ScanPlan<K>,
    settings: Settings,
    threads: usize,
    deadline: Option<Instant>,
    progress: Progress<'a>,
    state: Mutex<State<'a, K::State>>,
}

pub(super) struct State<'a, S> {
    pub board: Board<'a, S>,
    /// The tasks that threads of this process hold.
    pub busy: usize,
    /// Why nothing more is handed out: the time is up, or there is an error.
    pub ending: Option<Result<()>>,
}

impl<S> State<'_, S> {
    /// Keeps the first failure. It outweighs a cancellation, which outweighs the time being up.
    pub fn end(&mut self, reason: Result<()>) {
        if !self.has_failed() && (reason.is_err() || self.ending.is_none()) {
            self.ending = Some(reason);
        }
    }

    pub fn has_failed(&self) -> bool {
        !matches!(self.ending, None | Some(Ok(()) | Err(Error::Cancelled(_))))
    }
}

impl<'a, K: HardCoreKernel + Send> Shift<'a, K> {
    pub fn new(
        scan: &'a mut Scan<K>,
        threads_elsewhere: usize,
        time: Duration,
        progress: Progress<'a>,
    ) -> Self {
        let Scan { plan, settings, points, sizes, work_done } = scan;
        let threads = rayon::current_num_threads();
        let board = Board::new(points, sizes, work_done, threads + threads_elsewhere);
        let state = Mutex::new(State { board, busy: 0, ending: None });
        let deadline = Instant::now().checked_add(time);
        Self { plan, settings: *settings, threads, deadline, progress, state }
    }

    /// Sets the pool to work, does `meanwhile` on this thread, and waits for the pool.
    pub fn work(
        self,
        meanwhile: impl for<'s> FnOnce(&'s Self, &Scope<'s>) -> Result<()>,
    ) -> Result<()> {
        rayon::in_place_scope(|scope| {
            self.dispatch(scope);
            if let Err(error) = meanwhile(&self, scope) {
                self.state().end(Err(error));
            }
        });
        let mut state = self.state();
        if state.board.is_finished() { Ok(()) } else { state.ending.take().unwrap_or(Ok(())) }
    }

    pub fn state(&self) -> MutexGuard<'_, State<'a, K::State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives a task to each idle thread. One that gets none is free to help with a large lattice.
    pub fn dispatch<'s>(&'s self, scope: &Scope<'s>) {
        let mut state = self.state();
        while state.ending.is_none()
            && state.busy < self.threads
            && let Some(task) = state.board.next_task()
        {
            state.busy += 1;
            scope.spawn(move |scope| {
                let done = self.perform(task);
                let mut state = self.state();
                state.busy -= 1;
                match done {
                    Ok(done) => state.board.accept(done),
                    Err(error) => state.end(Err(error)),
                }
                drop(state);
                self.consider_ending();
                self.dispatch(scope);
            });
        }
    }

    /// Reports the progress, and ends the shift if that cancels or the time is up.
    pub fn consider_ending(&self) {
        let share = self.state().board.share_done();
        let answer = self.progress.report(share);
        if answer.is_err() || self.is_overdue() {
            self.state().end(answer.map_err(Error::from));
        }
    }

    fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn perform(&self, task: Task<K::State>) -> Result<Done<K::State>> {
        match task {
            Task::Open(point) => self.plan.at(point, |point| {
                let seed = self.plan.seed_of(point, self.settings.seed);
                let run = Run::new(&*self.plan.kernel(point)?, Settings { seed, ..self.settings })?;
                Ok(Done::Planned(point, run))
            }),
            Task::Advance(loan) => {
                take_turn(self.plan, loan, TURN, || self.is_overdue()).map(Done::Advanced)
            }
            Task::Judge(point, mut run) => self.plan.at(point, |point| {
                let kernel = self.plan.kernel(point)?;
                run.judge(&*kernel);
                if !run.is_finished() {
                    return Ok(Done::Planned(point, run));
                }
                self.plan.release(point);
                Ok(Done::Finished(point, Box::new(Report::new(&*kernel, &run))))
            }),
        }
    }
}

/// Advances a job until it has no steps left, `time` has passed, or it `is_wanted_back`.
pub(super) fn take_turn<K: HardCoreKernel>(
    plan: &ScanPlan<K>,
    mut loan: Loan<K::State>,
    time: Duration,
    is_wanted_back: impl Fn() -> bool,
) -> Result<Loan<K::State>> {
    plan.at(loan.point, |point| {
        let kernel = plan.kernel(point)?;
        let (started, mut steps) = (Instant::now(), (FIRST_SLICE / kernel.cost().max(1)).max(1));
        loop {
            let before = Instant::now();
            loan.job.advance(&*kernel, steps)?;
            if loan.job.remaining() == 0 || started.elapsed() >= time || is_wanted_back() {
                loan.seconds = started.elapsed().as_secs_f64();
                return Ok(loan);
            }
            if before.elapsed() < SLICE {
                steps = steps.saturating_mul(2);
            }
        }
    })
}
