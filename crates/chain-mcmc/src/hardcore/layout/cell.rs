//! One vertex in many chains, a bit for each.

use bytemuck::Pod;

use crate::packed::Word;

/// The bits of one vertex, and the rule that updates them.
pub(crate) trait Cell: Pod + Send + Sync {
    type Heads: Pod;

    fn or(self, other: &Self) -> Self;

    /// The new value, given the union of the neighbours.
    fn decide(heads: &Self::Heads, blocked: Self) -> Self;
}

macro_rules! integer_cell {
    ($($integer:ty),*) => {$(
        impl Cell for $integer {
            type Heads = Self;

            #[inline(always)]
            fn or(self, other: &Self) -> Self {
                self | other
            }

            #[inline(always)]
            fn decide(heads: &Self, blocked: Self) -> Self {
                heads & !blocked
            }
        }
    )*};
}
integer_cell!(u8, u64);

impl Cell for Word {
    type Heads = Self;

    #[inline(always)]
    fn or(mut self, other: &Self) -> Self {
        for lane in 0..Self::LANES {
            self.0[lane] |= other.0[lane];
        }
        self
    }

    #[inline(always)]
    fn decide(heads: &Self, mut blocked: Self) -> Self {
        for lane in 0..Self::LANES {
            blocked.0[lane] = u64::decide(&heads.0[lane], blocked.0[lane]);
        }
        blocked
    }
}

/// A bracket: the chains in which the vertex is surely occupied, and those in which it may be.
impl<C: Cell> Cell for [C; 2] {
    type Heads = C::Heads;

    #[inline(always)]
    fn or(self, other: &Self) -> Self {
        [self[0].or(&other[0]), self[1].or(&other[1])]
    }

    #[inline(always)]
    fn decide(heads: &C::Heads, [surely, maybe]: Self) -> Self {
        [C::decide(heads, maybe), C::decide(heads, surely)]
    }
}

/// Evaluates `$body` with `$cell` as the type that holds `$bits` chains.
macro_rules! with_cell {
    ($bits:expr, $cell:ident => $body:expr) => {
        match $bits {
            8 => {
                type $cell = u8;
                $body
            }
            64 => {
                type $cell = u64;
                $body
            }
            _ => {
                type $cell = $crate::Word;
                $body
            }
        }
    };
}
pub(crate) use with_cell;
