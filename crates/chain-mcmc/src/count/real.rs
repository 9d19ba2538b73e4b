//! The numbers in which weights are summed: doubles where those suffice, and slower ones where
//! the weights of the states at one step lie further apart than a double can span.

use std::f64::consts::LN_2;
use std::ops::{Add, Mul};

use bytemuck::Zeroable;

/// A nonnegative number.
pub(super) trait Real:
    Copy
    + Default
    + Send
    + Sync
    + Zeroable
    + From<f64>
    + Into<Scaled>
    + Add<Output = Self>
    + Mul<Output = Self>
{
    /// Divides the values by a power of 2 that keeps them in range, and returns its exponent.
    /// Values that are all small are left as they are.
    fn rescale(values: &mut [Self]) -> i64;
}

impl Real for f64 {
    fn rescale(values: &mut [Self]) -> i64 {
        let exponent = libm::frexp(values.iter().copied().fold(1.0, f64::max)).1 - 1;
        let factor = libm::ldexp(1.0, -exponent);
        values.iter_mut().for_each(|value| *value *= factor);
        exponent.into()
    }
}

/// A double with an exponent of its own. The mantissa is 0, or from 1/2 up to 1.
#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct Scaled {
    mantissa: f64,
    exponent: i64,
}

impl Scaled {
    pub fn new(value: f64, exponent: i64) -> Self {
        let (mantissa, own) = libm::frexp(value);
        Self { mantissa, exponent: exponent + i64::from(own) }
    }

    /// The value over 2^`exponent`.
    fn relative_to(self, exponent: i64) -> f64 {
        libm::ldexp(self.mantissa, (self.exponent - exponent).clamp(-2000, 2000) as i32)
    }

    pub fn over(self, divisor: Self) -> f64 {
        self.relative_to(divisor.exponent) / divisor.mantissa
    }

    /// ln(1 + x), right for the smallest x too.
    pub fn ln_1p(self) -> f64 {
        match self.relative_to(0) {
            f64::INFINITY => self.mantissa.ln() + self.exponent as f64 * LN_2,
            value => value.ln_1p(),
        }
    }
}

impl Real for Scaled {
    fn rescale(_: &mut [Self]) -> i64 {
        0
    }
}

impl From<f64> for Scaled {
    fn from(value: f64) -> Self {
        Self::new(value, 0)
    }
}

impl Add for Scaled {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let exponent = match (self.mantissa, other.mantissa) {
            (0.0, _) => return other,
            (_, 0.0) => return self,
            _ => self.exponent.max(other.exponent),
        };
        Self::new(self.relative_to(exponent) + other.relative_to(exponent), exponent)
    }
}

impl Mul for Scaled {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}
