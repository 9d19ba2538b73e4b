use std::fmt;
use std::ops::ControlFlow;

/// A callback that hears what share of the work is done, from 0 to 1, and can cancel the rest.
///
/// It may be called from any thread, and often. The default listens to nothing.
#[derive(Clone, Copy, Default)]
pub struct Progress<'a>(Option<&'a (dyn Fn(f64) -> ControlFlow<()> + Sync)>);

/// The [`Progress`] callback asked to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl<'a> Progress<'a> {
    /// Reports to `callback`, which returns [`ControlFlow::Break`] to cancel.
    pub fn new(callback: &'a (dyn Fn(f64) -> ControlFlow<()> + Sync)) -> Self {
        Self(Some(callback))
    }

    /// Tells the callback that this share of the work is done.
    ///
    /// # Errors
    /// If the callback cancels.
    pub fn report(&self, done: f64) -> Result<(), Cancelled> {
        match self.0 {
            Some(callback) if callback(done).is_break() => Err(Cancelled),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
