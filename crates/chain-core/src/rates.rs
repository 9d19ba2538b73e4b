use crate::chain::chain_methods;
use crate::{Chain, Distribution, Error, Evolution, States, Weights};

/// A chain in continuous time: the rate of each jump from one state to another.
///
/// Every constructor ignores the diagonal, so a generator may be given as it is usually written.
///
/// ```
/// use chain_core::{Chain, RateMatrix};
///
/// let lamp = RateMatrix::from_rows([[-0.5, 0.5], [0.0, 0.0]])?.named(["lit", "burnt"])?;
/// let later = lamp.distribution_at(&lamp.start_at("lit")?, 2.0)?;
/// assert!((later[0] - (-1.0f64).exp()).abs() < 1e-15);
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct RateMatrix {
    weights: Weights,
    states: States,
}

chain_methods!(RateMatrix, continuous: true);

impl RateMatrix {
    /// Takes rates, and numbers the states from 0. A state with an empty row absorbs.
    ///
    /// # Errors
    /// If the rates out of a state sum past the range of a double.
    pub fn new(weights: Weights) -> Result<Self, Error> {
        let weights = weights.without_diagonal()?;
        match (0..weights.size()).find(|&state| weights.row(state).sum().is_infinite()) {
            Some(state) => Err(Error::BadEntry { from: state, to: state, value: f64::INFINITY }),
            None => Ok(Self { states: States::numbered(weights.size()), weights }),
        }
    }

    /// The distribution at `time`, in the rates' unit. [`Evolution`] gives more control.
    ///
    /// # Errors
    /// As for [`Evolution::new`] and [`Evolution::advance_time`].
    pub fn distribution_at(&self, start: &Distribution, time: f64) -> Result<Distribution, Error> {
        let mut evolution = Evolution::new(self, start)?;
        evolution.advance_time(time)?;
        evolution.distribution()
    }
}
