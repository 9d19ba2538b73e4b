use std::fmt;

use crate::packed::Chance;
use crate::{Error, Result};

/// The factor λ by which each occupied vertex multiplies the weight of a configuration.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "f64", into = "f64"))]
pub struct Fugacity(f64);

impl Fugacity {
    /// λ = 1, at which all feasible configurations are equally likely.
    pub const UNIFORM: Self = Self(1.0);

    /// Checks a fugacity.
    ///
    /// # Errors
    /// If it is negative, infinite or not a number.
    pub fn new(value: f64) -> Result<Self> {
        if value.is_finite() && value >= 0.0 {
            Ok(Self(value.abs()))
        } else {
            Err(Error::BadFugacity(value))
        }
    }

    /// λ itself.
    pub fn get(self) -> f64 {
        self.0
    }

    /// The binary digits of λ / (1 + λ) that every kernel's coin uses: at most 1074 leading ones,
    /// and the digit that then repeats for ever.
    pub fn coin_digits(self) -> (Vec<bool>, bool) {
        self.chance().digits()
    }

    /// The coin that shows heads with probability λ / (1 + λ).
    pub(crate) fn chance(self) -> Chance {
        Chance::from_odds(self.0)
    }
}

impl Default for Fugacity {
    fn default() -> Self {
        Self::UNIFORM
    }
}

impl TryFrom<f64> for Fugacity {
    type Error = Error;

    fn try_from(value: f64) -> Result<Self> {
        Self::new(value)
    }
}

impl From<Fugacity> for f64 {
    fn from(fugacity: Fugacity) -> Self {
        fugacity.0
    }
}

impl fmt::Display for Fugacity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
