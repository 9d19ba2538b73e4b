//! One class's block of the matrix, prepared for an eigenvalue solver.

use std::borrow::Cow;

use chain_core::{Weights, memory};
use faer::{Mat, MatRef, c64};

use super::davidson;
use crate::balance::Potentials;
use crate::linear::{self, System, Task};
use crate::wide::Wide;
use crate::{Error, Method, Solver};

/// Up to this size the dense solver comes first, and up to the other it is a last resort.
const DENSE: (usize, usize) = (128, 4000);
/// The most multiplications that the Krylov solver may make.
const WORK_LIMIT: f64 = 5e10;

pub(super) struct Block<'a> {
    /// Similar to the block.
    pub matrix: Cow<'a, Weights>,
    pub symmetric: bool,
    /// Whether it is symmetric and cheap to factor.
    pub thin: bool,
    /// In a closed class, the unit right eigenvector of 1. What is orthogonal to it has the others.
    pub known: Option<Vec<f64>>,
}

impl<'a> Block<'a> {
    pub fn new(solver: &Solver<'_>, system: System<'a>, closed: bool) -> Result<Self, Error> {
        let size = system.size();
        let plain = system.weights.has_uniform_rows() && size > DENSE.0;
        let reversible =
            if plain { None } else { Potentials::new(&system.weights, |_| 1e-12).ok() };
        let (symmetric, thin) = (
            reversible.is_some(),
            reversible.is_some() && size > DENSE.0 && linear::is_thin(&system),
        );
        let scales = match reversible {
            Some(potentials) => Some(potentials.values),
            None if closed && !plain => stationary_weights(solver, &system)?,
            None => None,
        };
        let known = closed.then(|| match &scales {
            Some(scales) => {
                let total = Wide::sum(scales);
                scales.iter().map(|&scale| (scale / total).sqrt().narrow()).collect()
            }
            None => vec![1.0 / (size as f64).sqrt(); size],
        });
        let Some(scales) = scales else {
            return Ok(Self { matrix: system.weights, symmetric, thin, known });
        };
        let roots: Vec<_> = scales.into_iter().map(Wide::sqrt).collect();
        let weights = &system.weights;
        let scaled = |(from, to, weight): (usize, usize, f64)| match symmetric {
            true => weight.sqrt() * weights.row(to).get(from).sqrt(),
            false => (Wide::from(weight) * roots[from] / roots[to]).narrow(),
        };
        Ok(Self {
            matrix: Cow::Owned(weights.map_entries(|from, to, weight| scaled((from, to, weight)))?),
            symmetric,
            thin,
            known,
        })
    }

    /// The `count` eigenvalues of largest modulus, or all if there are fewer.
    pub fn leading(&self, solver: &Solver<'_>, count: usize) -> Result<Vec<c64>, Error> {
        let size = self.matrix.size();
        let dense_work = (size as f64).powi(3) * if self.symmetric { 0.2 } else { 1.5 };
        let mut values = None;
        if size > DENSE.0 && 16 * (count + 4) < size {
            values = davidson::leading(
                solver,
                self,
                count,
                if size <= DENSE.1 { dense_work } else { WORK_LIMIT },
            )?;
        }
        if values.is_none() && size <= DENSE.1 {
            values = Some(self.all()?);
        }
        let mut values = values.ok_or(Error::EigenvaluesNotConverged)?;
        values.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
        values.truncate(count.min(size - usize::from(self.known.is_some())));
        Ok(values)
    }

    fn all(&self) -> Result<Vec<c64>, Error> {
        let size = self.matrix.size();
        memory::ensure(40.0 * (size * size) as f64)?;
        let dense = self.matrix.to_dense()?;
        let dense = MatRef::from_row_major_slice(&dense, size, size);
        // Wielandt's deflation moves the eigenvalue 1 to 0.
        let matrix = Mat::from_fn(size, size, |row, column| {
            dense[(row, column)]
                - self.known.as_ref().map_or(0.0, |known| known[row] * known[column])
        });
        let values = match self.symmetric {
            true => matrix
                .self_adjoint_eigenvalues(faer::Side::Lower)
                .map(|values| values.into_iter().map(c64::from).collect()),
            false => matrix.eigenvalues(),
        };
        values.map_err(|_| Error::EigenvaluesNotConverged)
    }
}

/// Any positive weights give an exact similarity, so a failure to find these does no harm.
fn stationary_weights(
    solver: &Solver<'_>,
    system: &System<'_>,
) -> Result<Option<Vec<Wide>>, Error> {
    let mut columns = [memory::zeroed(system.size())?];
    let solver = Solver { tolerance: 1e-9, only: None, ..*solver };
    let reliable =
        match linear::solve(&solver, system, Task::Stationary { relative: false }, &mut columns) {
            Ok(accuracy) if accuracy.method < Method::Sweeps => 1e-290,
            Ok(_) => 1e-15,
            Err(Error::NotConverged { .. }) => return Ok(None),
            Err(error) => return Err(error),
        };
    let [weights] = columns;
    let floor = Wide::largest(&weights) * reliable.into();
    Ok(Some(weights.into_iter().map(|weight| weight.max(floor)).collect()))
}
