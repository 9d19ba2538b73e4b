//! The search for a mixing time among the powers P, P², P⁴, and so on.

use std::borrow::Cow;
use std::collections::VecDeque;

use chain_core::{Chain, Distribution, Progress, TransitionMatrix, memory};
use faer::{MatMut, MatRef};

use super::MixingTime;
use super::target::Target;
use crate::Error;
use crate::linear::add_product;

/// How many powers are kept: a time has no more binary digits that mean anything.
const RUNGS: usize = 54;

pub(super) struct Ladder<'a> {
    target: &'a Target,
    progress: Progress<'a>,
    /// Each is the square of the one before.
    powers: VecDeque<Cow<'a, TransitionMatrix>>,
    /// The steps of the last.
    leap: f64,
}

impl<'a> Ladder<'a> {
    pub fn new(chain: &'a TransitionMatrix, target: &'a Target, progress: Progress<'a>) -> Self {
        Self { target, progress, powers: [Cow::Borrowed(chain)].into(), leap: 1.0 }
    }

    /// The highest power and its steps, if the matrix has been squared.
    pub fn highest(&self) -> Option<(&TransitionMatrix, f64)> {
        (self.leap > 1.0).then(|| (self.top(), self.leap))
    }

    fn top(&self) -> &TransitionMatrix {
        &self.powers[self.powers.len() - 1]
    }

    fn square(&mut self) -> Result<(), Error> {
        // How high the ladder goes is not known until the end.
        self.progress.report(1.0 - 1.0 / (1.0 + self.leap.log2() / 8.0))?;
        self.powers.push_back(Cow::Owned(self.top().then(self.top())?));
        self.leap *= 2.0;
        if self.powers.len() > RUNGS {
            self.powers.pop_front();
        }
        Ok(())
    }

    /// Those of the `rows`, one after another, that are still far.
    fn far(&self, rows: &[f64]) -> Result<Vec<f64>, Error> {
        let mut far = memory::with_capacity(rows.len())?;
        rows.chunks(self.target.limit.len())
            .filter(|row| self.target.is_far(row))
            .for_each(|row| far.extend_from_slice(row));
        Ok(far)
    }

    fn far_after(&self, rows: &[f64], power: &TransitionMatrix) -> Result<Vec<f64>, Error> {
        let size = power.state_count();
        let (count, mut later) = (rows.len() / size, memory::zeroed(rows.len())?);
        let power = power.weights().to_dense()?;
        let (left, right) = (
            MatRef::from_row_major_slice(rows, count, size),
            MatRef::from_row_major_slice(&power, size, size),
        );
        add_product(MatMut::from_row_major_slice_mut(&mut later, count, size), left, right);
        self.far(&later)
    }

    /// Finds the last time at which some start is far. A start that is near is never far again, so
    /// ever fewer rows are carried along.
    pub fn search(&mut self, start: Option<&Distribution>) -> Result<MixingTime, Error> {
        let size = self.top().state_count();
        let (mut rows, mut time) = match start {
            Some(start) => (self.far(start)?, 0.0),
            None => (self.far(&self.top().power(0)?.weights().to_dense()?)?, 0.0),
        };
        if rows.is_empty() {
            return Ok(MixingTime::Exact(0));
        }
        // While most starts are far, the rows of each power are their distributions.
        while start.is_none() && self.leap < 1e300 {
            let later = self.far(&self.top().weights().to_dense()?)?;
            if later.is_empty() {
                return self.descend(rows, time, 2);
            }
            (rows, time) = (later, self.leap);
            if 2 * rows.len() <= size * size {
                break;
            }
            self.square()?;
        }
        // Leaps go on until they have cost as much as a squaring.
        let mut spent = 0;
        loop {
            if let Some(obstacle) = self.target.obstacle(&rows) {
                return Ok(MixingTime::Never(obstacle));
            } else if self.leap >= 1e300 {
                return Ok(MixingTime::Between { lower: time, upper: None });
            }
            let later = self.far_after(&rows, self.top())?;
            if later.is_empty() {
                return self.descend(rows, time, 1);
            }
            spent += (rows.len() / size).max(16);
            (rows, time) = (later, time + self.leap);
            if spent >= size {
                self.square()?;
                spent = 0;
            }
        }
    }

    /// Settles the binary digits of the time, given that the top `skipped` powers overshoot.
    fn descend(
        &self,
        mut rows: Vec<f64>,
        mut time: f64,
        skipped: usize,
    ) -> Result<MixingTime, Error> {
        for (below_top, power) in self.powers.iter().rev().enumerate().skip(skipped) {
            let later = self.far_after(&rows, power)?;
            if !later.is_empty() {
                (rows, time) = (later, time + self.leap / 2f64.powi(below_top as i32));
            }
        }
        Ok(match time < 2f64.powi(53) {
            true => MixingTime::Exact(time as u64 + 1),
            false => MixingTime::Between {
                lower: time * (1.0 - 1e-11),
                upper: Some(time * (1.0 + 1e-11)),
            },
        })
    }
}
