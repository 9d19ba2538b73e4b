//! Nonnegative numbers with the digits of a double and no limit on their range.

use std::ops::{Add, AddAssign, Div, Mul};

/// One step of the exponent: 2^512.
const STEP: f64 = f64::from_bits((1023 + 512) << 52);
const HALF_STEP: f64 = f64::from_bits((1023 + 256) << 52);
/// Added to the exponent, so that zero, which is all zero bits, has the least.
const BIAS: i64 = 1 << 60;

/// `mantissa` × 2^(512 (`exponent` − `BIAS`)), with the mantissa from 2^−256 up to 2^256.
/// Steps this large are seldom taken, so the branches that take them are well predicted.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, bytemuck::Zeroable)]
pub(crate) struct Wide {
    exponent: i64,
    mantissa: f64,
}

impl Wide {
    pub const ZERO: Self = Self { exponent: 0, mantissa: 0.0 };
    pub const ONE: Self = Self { exponent: BIAS, mantissa: 1.0 };

    #[inline(always)]
    fn new(mantissa: f64, exponent: i64) -> Self {
        if (1.0 / HALF_STEP..HALF_STEP).contains(&mantissa) {
            Self { exponent, mantissa }
        } else if mantissa == 0.0 {
            Self::ZERO
        } else {
            Self::stepped(mantissa, exponent)
        }
    }

    #[cold]
    fn stepped(mut mantissa: f64, mut exponent: i64) -> Self {
        debug_assert!(mantissa > 0.0 && mantissa.is_finite());
        // Two steps span the range of a double.
        for _ in 0..2 {
            if mantissa >= HALF_STEP {
                (mantissa, exponent) = (mantissa / STEP, exponent + 1);
            } else if mantissa < 1.0 / HALF_STEP {
                (mantissa, exponent) = (mantissa * STEP, exponent - 1);
            }
        }
        Self { exponent, mantissa }
    }

    /// The nearest double, which may be 0 or infinite.
    #[inline]
    pub fn narrow(self) -> f64 {
        match self.exponent - BIAS {
            0 => self.mantissa,
            1 => self.mantissa * STEP,
            -1 => self.mantissa / STEP,
            2 => self.mantissa * STEP * STEP,
            -2 => self.mantissa / STEP / STEP,
            ..0 => 0.0,
            _ => f64::INFINITY,
        }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    pub fn sqrt(self) -> Self {
        let steps = self.exponent - BIAS;
        Self::new(
            self.mantissa.sqrt() * if steps & 1 == 1 { HALF_STEP } else { 1.0 },
            BIAS + (steps >> 1),
        )
    }

    pub fn ln(self) -> f64 {
        self.mantissa.ln() + (self.exponent - BIAS) as f64 * STEP.ln()
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        if self < other { other } else { self }
    }

    pub fn largest(values: &[Self]) -> Self {
        values.iter().copied().fold(Self::ZERO, Self::max)
    }

    /// Adds pairwise, so that rounding does not grow with the number of values.
    pub fn sum(values: &[Self]) -> Self {
        match values.len() {
            ..=32 => values.iter().fold(Self::ZERO, |sum, &value| sum + value),
            len => {
                let (front, back) = values.split_at(len / 2);
                let (front, back) = if len < 1 << 17 {
                    (Self::sum(front), Self::sum(back))
                } else {
                    rayon::join(|| Self::sum(front), || Self::sum(back))
                };
                front + back
            }
        }
    }
}

impl From<f64> for Wide {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::new(value, BIAS)
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        match self.exponent - other.exponent {
            0 => Self::new(self.mantissa + other.mantissa, self.exponent),
            1 => Self::new(self.mantissa + other.mantissa / STEP, self.exponent),
            -1 => Self::new(self.mantissa / STEP + other.mantissa, other.exponent),
            ..0 => other,
            _ => self,
        }
    }
}

impl AddAssign for Wide {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent - BIAS)
    }
}

impl Div for Wide {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        Self::new(self.mantissa / other.mantissa, self.exponent - other.exponent + BIAS)
    }
}
