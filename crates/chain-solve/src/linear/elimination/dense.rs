//! A small system that is eliminated once and solved many times.

use chain_core::memory;

use super::assembly::assemble_whole;
use super::front::{Eliminated, Parts};

use crate::Error;
use crate::linear::scalar::Scalar;
use crate::linear::{Side, System};

/// The one eliminated front of a system that leaks.
pub(crate) struct Dense<T>(Vec<T>);

impl<T: Scalar> Dense<T> {
    pub fn new(system: &System<'_>) -> Result<Self, Error> {
        let size = system.size();
        let mut upper = memory::zeroed(size * (size + 1))?;
        assemble_whole(&mut upper, system, &|_| 1.0);
        let parts =
            Parts { pivots: size, border: 0, upper: &mut upper, lower: &mut [], rest: &mut [] };

        parts.eliminate(&mut Vec::new(), |_| Ok(()))?;
        Ok(Self(upper))
    }

    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, side: Side, vector: &mut [T]) {
        let (size, mut scratch) = (vector.len(), Vec::new());
        let front = Eliminated { pivots: size, size, width: size + 1, upper: &self.0, lower: &[] };
        front.pass_on(side, vector, &mut scratch);
        front.collect(side, vector, &mut scratch);
    }
}
