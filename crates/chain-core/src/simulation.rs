use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::alias::{self, Column, Places, Tables};
use crate::error::check_length;
use crate::{Chain, Distribution, Error, Progress, TransitionMatrix, memory, stream};

/// Paths that one thread steps in turn, so that their cache misses overlap.
const GROUP: usize = 16;
/// States in a piece of a long path.
const PIECE: usize = 1 << 18;
/// The most states that are held at once in order to draw several paths side by side.
const HELD: usize = 1 << 25;

/// Random paths of a chain: each step is drawn from the row of the state before it.
///
/// Path k depends only on the seed and on k, and a longer path begins with the shorter one.
///
/// ```
/// use chain_core::{Distribution, Simulation, TransitionMatrix};
///
/// let swap = TransitionMatrix::from_rows([[0.0, 1.0], [1.0, 0.0]])?;
/// let simulation = Simulation::new(&swap, &Distribution::point(2, 0)?, 7)?;
/// assert!(simulation.path(0).take(4).eq([0, 1, 0, 1]));
/// assert_eq!(simulation.visits(10, 2)?, [20, 10]);
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Simulation<'a> {
    states: usize,
    tables: Tables,
    start: Vec<Column>,
    seed: u64,
    progress: Progress<'a>,
}

/// Consecutive states of one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathPiece<'a> {
    /// The number of the path, from 0.
    pub path: u64,
    /// The time of the first of `states`.
    pub first_step: u64,
    /// The states' indices.
    pub states: &'a [u32],
}

/// A path under way. Its `state` has not been given out yet.
struct Walker {
    state: u32,
    random: Xoshiro256PlusPlus,
}

impl<'a> Simulation<'a> {
    /// Prepares paths that begin at a state drawn from `start`.
    ///
    /// # Errors
    /// If `start` does not fit the chain, or tables of 16 bytes a transition do not fit in memory.
    pub fn new(chain: &TransitionMatrix, start: &Distribution, seed: u64) -> Result<Self, Error> {
        let states = chain.state_count();
        check_length(start.len(), states)?;
        let tables = Tables::new(chain.weights())?;
        Ok(Self {
            states,
            tables,
            start: alias::table_of(start),
            seed,
            progress: Progress::default(),
        })
    }

    /// Reports the progress of [`Self::visits`] and [`Self::for_each`].
    #[must_use]
    pub fn with_progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// The states of path number `path`, without end.
    pub fn path(&self, path: u64) -> impl Iterator<Item = usize> {
        let mut walker = [self.walker(path)];
        std::iter::repeat_with(move || {
            let mut state = [0];
            self.fill(&mut walker, &mut state);
            state[0] as usize
        })
    }

    /// How often each state is visited by the first `paths` paths, from time 0 to time `steps`.
    ///
    /// # Errors
    /// If that is more than 1e15 visits, or it is cancelled.
    pub fn visits(&self, paths: u64, steps: u64) -> Result<Vec<u64>, Error> {
        let total = check_work(paths, steps)?;
        let group = group_size(paths) as u64;
        let groups = paths.div_ceil(group);
        let tasks =
            groups.min(rayon::current_num_threads() as u64).min(1 + total as u64 / PIECE as u64);
        let count = |task: u64| {
            let (mut counts, mut states, mut done) =
                (memory::zeroed::<u64>(self.states)?, Vec::new(), 0);
            for first in (task..groups).step_by(tasks as usize).map(|index| index * group) {
                let mut walkers: Vec<_> =
                    (first..paths.min(first + group)).map(|path| self.walker(path)).collect();
                for len in piece_lengths(steps + 1, 1 << 10) {
                    states.resize(len * walkers.len(), 0);
                    self.fill(&mut walkers, &mut states);
                    states.iter().for_each(|&state| counts[state as usize] += 1);
                    done += states.len();
                    if done % PIECE < states.len() {
                        self.progress.report((done as f64 * tasks as f64 / total).min(1.0))?;
                    }
                }
            }
            Ok(counts)
        };
        let add = |mut sum: Vec<u64>, counts: Vec<u64>| {
            sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            Ok(sum)
        };
        (0..tasks as usize)
            .into_par_iter()
            .map(|task| count(task as u64))
            .try_reduce_with(add)
            .unwrap_or_else(|| Ok(vec![0; self.states]))
    }

    /// Hands `sink` the first `paths` paths, from time 0 to time `steps`, in order and in pieces.
    /// The next states are drawn while it works, and memory is bounded however long the paths are.
    ///
    /// # Errors
    /// The first that `sink` returns, and as for [`Self::visits`].
    pub fn for_each<E: From<Error> + Send>(
        &self,
        paths: u64,
        steps: u64,
        mut sink: impl FnMut(PathPiece<'_>) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let total = check_work(paths, steps)?;
        let len = steps + 1;
        let whole = paths > 1 && len <= HELD as u64 / 2;
        let wanted = GROUP * 4 * rayon::current_num_threads();
        let batch =
            if whole { (PIECE / len as usize).max(wanted.min(HELD / len as usize)) } else { 1 };
        let mut emit = |first: u64, first_step: u64, len: usize, states: &[u32]| -> Result<(), E> {
            let done = (first as f64 * (steps + 1) as f64 + first_step as f64) / total;
            self.progress.report(done).map_err(Error::from)?;
            (first..)
                .zip(states.chunks(len))
                .try_for_each(|(path, states)| sink(PathPiece { path, first_step, states }))
        };
        let (mut drawn, mut ready, mut ready_at) = (Vec::new(), Vec::new(), (0, 0, 1));
        for first in (0..paths).step_by(batch) {
            let mut walkers: Vec<_> =
                (first..paths.min(first + batch as u64)).map(|path| self.walker(path)).collect();
            let (group, mut first_step) = (group_size(walkers.len() as u64), 0);
            for len in piece_lengths(len, if whole { HELD } else { PIECE }) {
                drawn.resize(len * walkers.len(), 0);
                let groups = walkers.par_chunks_mut(group).zip(drawn.par_chunks_mut(group * len));
                let draw = || {
                    groups
                        .with_min_len(PIECE / 16 / (group * len))
                        .for_each(|(walkers, states)| self.fill(walkers, states))
                };
                if ready.is_empty() {
                    draw();
                } else {
                    rayon::join(draw, || emit(ready_at.0, ready_at.1, ready_at.2, &ready)).1?;
                }
                std::mem::swap(&mut drawn, &mut ready);
                ready_at = (first, first_step, len);
                first_step += len as u64;
            }
        }
        emit(ready_at.0, ready_at.1, ready_at.2, &ready)
    }

    fn walker(&self, path: u64) -> Walker {
        let mut random = stream(self.seed, path);
        Walker {
            state: alias::draw(self.start.len(), |at| self.start[at], random.next_u64()),
            random,
        }
    }

    /// Writes the next states of each walker to its equal part of `states`.
    #[inline]
    fn fill(&self, walkers: &mut [Walker], states: &mut [u32]) {
        let (columns, size) = (&self.tables.columns[..], self.states);
        match self.tables.places {
            Places::Even(width) => walk(walkers, states, |state, random| {
                alias::draw(width, |at| columns[state * width + at], random)
            }),
            Places::Interleaved(width) => walk(walkers, states, |state, random| {
                alias::draw(width, |at| columns[at * size..][state], random)
            }),
            Places::Listed(ref places) => walk(walkers, states, |state, random| {
                let (start, width) = places[state];
                alias::draw(width, |at| columns[start + at], random)
            }),
        }
    }
}

#[inline(always)]
fn walk(walkers: &mut [Walker], states: &mut [u32], next: impl Fn(usize, u64) -> u32) {
    let step = |walker: &mut Walker| {
        let next = next(walker.state as usize, walker.random.next_u64());
        std::mem::replace(&mut walker.state, next)
    };
    if let [only] = walkers {
        // A local copy stays in registers.
        let mut walker = Walker { state: only.state, random: only.random.clone() };
        states.fill_with(|| step(&mut walker));
        *only = walker;
        return;
    }
    let len = states.len() / walkers.len();
    for time in 0..len {
        walkers
            .iter_mut()
            .enumerate()
            .for_each(|(path, walker)| states[path * len + time] = step(walker));
    }
}

/// Interleaves as many paths as leaves work for every thread.
fn group_size(paths: u64) -> usize {
    paths.div_ceil(rayon::current_num_threads() as u64).clamp(1, GROUP as u64) as usize
}

fn piece_lengths(total: u64, piece: usize) -> impl Iterator<Item = usize> {
    (0..total).step_by(piece).map(move |first| (total - first).min(piece as u64) as usize)
}

fn check_work(paths: u64, steps: u64) -> Result<f64, Error> {
    let (needed, limit) = (paths.max(1) as f64 * (steps as f64 + 1.0), 1e15);
    if needed > limit { Err(Error::TooMuchWork { needed, limit }) } else { Ok(needed) }
}
