use std::ops::Range;

use super::{Kernel, Trace};
use crate::Result;

/// One group of a [`Run`](crate::Run)'s chains, with what it has observed.
///
/// Jobs share nothing. They can be advanced in any order and in any slices, on any thread or
/// machine, without changing the result.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Job<S> {
    seed: u64,
    chains: Range<usize>,
    state: Option<S>,
    taken: u64,
    burn_in: u64,
    pub(super) trace: Trace,
}

impl<S> Job<S> {
    pub(super) fn new(seed: u64, chains: Range<usize>, burn_in: u64, trace: Trace) -> Self {
        Self { seed, chains, state: None, taken: 0, burn_in, trace }
    }

    /// Makes all steps so far burn-in.
    pub(super) fn extend(&mut self, trace: Trace) {
        (self.burn_in, self.trace) = (self.taken, trace);
    }

    /// Moves it out, and leaves a job with no chains.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(0, 0..0, 0, Trace::new(0, 0, 0, 1)))
    }

    /// The numbers of its chains.
    pub fn chains(&self) -> Range<usize> {
        self.chains.clone()
    }

    /// The chains themselves, which are started by the first [`Self::advance`].
    pub fn state(&self) -> Option<&S> {
        self.state.as_ref()
    }

    /// How many steps it has taken, burn-in included.
    pub fn taken(&self) -> u64 {
        self.taken
    }

    /// How many steps it has left before the run can be judged.
    pub fn remaining(&self) -> u64 {
        self.burn_in + self.trace.planned() - self.taken
    }

    pub(super) fn burn_in(&self) -> u64 {
        self.burn_in
    }

    /// Takes `steps` steps, or those that remain if they are fewer.
    ///
    /// # Errors
    /// If the kernel fails.
    pub fn advance(
        &mut self,
        kernel: &(impl Kernel<State = S> + ?Sized),
        steps: u64,
    ) -> Result<()> {
        let steps = steps.min(self.remaining());
        let state = match &mut self.state {
            Some(state) => state,
            empty => empty.insert(kernel.start(self.seed, self.chains.clone())?),
        };
        let dropped = steps.min(self.burn_in.saturating_sub(self.taken));
        for (steps, trace) in [(dropped, None), (steps - dropped, Some(&mut self.trace))] {
            if steps > 0 {
                kernel.advance(state, steps, trace)?;
                self.taken += steps;
            }
        }
        Ok(())
    }
}
