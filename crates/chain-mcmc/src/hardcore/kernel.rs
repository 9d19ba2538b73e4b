//! What the kernels of the hard-core model have in common.

use chain_core::Progress;

use super::{Configuration, HardCore, Occupations, Report};
use crate::{Kernel, Result, Run, Settings};

/// What must converge besides the density.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Watch {
    /// |m|, on a bipartite graph. It is measured whether or not it must converge.
    pub order: bool,
    /// The chance that each vertex is occupied, which is not measured otherwise.
    pub marginals: bool,
}

impl Watch {
    /// The value for [`Kernel::required`].
    pub fn required(self, model: &HardCore) -> usize {
        1 + usize::from(self.order && model.graph().is_bipartite())
    }
}

/// The methods of [`Kernel`] that depend only on the fields `model` and `watch`.
macro_rules! judged_as_the_model {
    () => {
        fn observables(&self) -> usize {
            self.model.observables()
        }

        fn required(&self) -> usize {
            self.watch.required(&self.model)
        }

        fn wanted(&self) -> usize {
            Watch { order: true, ..self.watch }.required(&self.model)
        }

        fn agree(&self, states: &[&Self::State]) -> bool {
            self.occupations(states).is_none_or(|occupations| occupations.agree())
        }

        fn persistence(&self) -> u64 {
            self.model.persistence()
        }

        fn is_certain(&self) -> bool {
            self.model.fugacity().get() == 0.0
        }
    };
}
pub(super) use judged_as_the_model;

/// A kernel of the hard-core model. Its step is a sweep, and it reports [`HardCore::observe`].
pub trait HardCoreKernel: Kernel {
    /// The model that it samples.
    fn model(&self) -> &HardCore;

    /// Where one of the chains in `state` is now, counting them from 0.
    ///
    /// # Errors
    /// If there is no such chain, or the configuration does not fit in memory.
    fn configuration(&self, state: &Self::State, chain: usize) -> Result<Configuration>;

    /// How often each vertex was occupied while the states had a trace, if marginals are watched.
    fn occupations(&self, states: &[&Self::State]) -> Option<Occupations>;

    /// Makes a [`Run`], finishes it and reports on it.
    ///
    /// # Errors
    /// As [`Run::new`] and [`Run::finish`].
    fn run(&self, settings: Settings, progress: Progress<'_>) -> Result<Report> {
        let mut run = Run::new(self, settings)?;
        run.finish(self, progress)?;
        Ok(Report::new(self, &run))
    }
}
