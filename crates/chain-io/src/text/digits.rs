//! Numbers at the start of some bytes, read eight digits at a time.
//!
//! fast-float2 reads every spelling. But a large matrix is millions of lines of one shape, and
//! reading that shape from a window of fixed length takes far fewer instructions.

/// The most decimal places whose power of five fits in 64 bits.
const MAX_PLACES: usize = 27;

/// For k places: 5^-k, scaled to 64 bits and rounded down, and the power of two that makes it 10^-k.
const RECIPROCALS: [(u64, i32); MAX_PLACES + 1] = {
    let mut table = [(1 << 63, -63); MAX_PLACES + 1];
    let mut places = 1;
    while places <= MAX_PLACES {
        let power = 5u128.pow(places as u32);
        let shift = 64 + power.ilog2();
        table[places] = (((1 << shift) / power) as u64, -(shift as i32) - places as i32);
        places += 1;
    }
    table
};

const POWERS_OF_TEN: [u64; 9] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the count of the digits that `bytes` starts with.
#[inline(always)]
pub(crate) fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * u64::from(b'0'));
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    let digits = digits.unbounded_shl(64 - 8 * length);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, length as usize)
}

/// Two whole numbers and a double between single spaces, and the length of their line.
#[inline(always)]
pub(super) fn usual_entry(bytes: &[u8; 64]) -> Option<(u64, u64, f64, usize)> {
    let whole_at = |at: usize| {
        let (number, length) = leading_digits(bytes[at % 16..].first_chunk()?);
        (length > 0 && bytes[at % 16 + length % 16] == b' ').then_some((number, at + length + 1))
    };
    let (from, at) = whole_at(0)?;
    let (to, at) = whole_at(at)?;
    let (value, length) = usual_number(bytes[at % 32..].first_chunk()?)?;
    let end = at + length;
    let end = end + usize::from(bytes[end % 64] == b'\r');
    (bytes[end % 64] == b'\n').then_some((from, to, value, end + 1))
}

/// A digit, a point, 8 to 18 digits, and perhaps an exponent from `e-1` to `e-09`.
#[inline(always)]
fn usual_number(bytes: &[u8; 32]) -> Option<(f64, usize)> {
    let [whole @ b'0'..=b'9', b'.', ..] = *bytes else { return None };
    let (first, 8) = leading_digits(bytes[2..].first_chunk()?) else { return None };
    let (second, length) = leading_digits(bytes[10..].first_chunk()?);
    let mut digits =
        (u64::from(whole - b'0') * POWERS_OF_TEN[8] + first) * POWERS_OF_TEN[length] + second;
    let mut places = 8 + length;
    while let digit @ b'0'..=b'9' = bytes[2 + places] {
        if places == 18 {
            return None;
        }
        (digits, places) = (10 * digits + u64::from(digit - b'0'), places + 1);
    }
    let (exponent, exponent_length) = match bytes[2 + places..] {
        [b'e' | b'E', b'-', digit @ b'1'..=b'9', next, ..] if !next.is_ascii_digit() => {
            (digit - b'0', 3)
        }
        [b'e' | b'E', b'-', b'0', digit @ b'0'..=b'9', next, ..] if !next.is_ascii_digit() => {
            (digit - b'0', 4)
        }
        [b'e' | b'E', ..] => return None,
        _ => (0, 0),
    };
    Some((scaled(digits, places + usize::from(exponent))?, 2 + places + exponent_length))
}

/// `digits` times 10^-`places`, unless it is too near halfway between two doubles to tell.
/// This is the first step of Lemire, "Number parsing at a gigabyte per second" (2021).
#[inline(always)]
fn scaled(digits: u64, places: usize) -> Option<f64> {
    let (reciprocal, exponent) = *RECIPROCALS.get(places).filter(|_| digits > 0)?;
    let zeros = digits.leading_zeros();
    // The exact product is at least this and less than this plus 2: each truncation loses under 1.
    let product = ((u128::from(digits << zeros) * u128::from(reciprocal)) >> 64) as u64;
    let dropped = 10 + (product >> 63) as u32;
    let (half, rest) = (1 << (dropped - 1), product & ((1 << dropped) - 1));
    if rest == half || rest + 1 == half {
        return None;
    }
    let mantissa = (product >> dropped) + u64::from(rest > half);
    // The mantissa's leading bit adds one to the biased exponent, and a carry out of it another.
    let biased = exponent + 64 - zeros as i32 + dropped as i32 + 52 + 1022;
    Some(f64::from_bits(((biased as u64) << 52) + mantissa))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_bits_that_the_standard_library_gives() {
        let (mut state, mut quick) = (1u64, 0);
        for round in 0..100_000 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let value = (state >> 11) as f64 / 2f64.powi(50 + round % 40);
            let places = 6 + round as usize % 15;
            // From 1 to 2, doubles are 2^-52 apart. These are the two spellings around a midpoint.
            let halfway = ((u128::from(state >> 12) * 2 + 1) * 10u128.pow(18)) >> 53;
            let spellings = [
                format!("{value}"),
                format!("{value:.places$E}"),
                format!("{value:.places$e}").replace("e-", "e-0"),
                format!("{}.{:018}e-{}", round % 10, state % 10u64.pow(18), round % 12),
                format!("1.{:018}", halfway + round as u128 % 2),
            ];
            for text in spellings {
                let padded = format!("{round} {} {text}\n{:64}", state % 1000, 7);
                if let Some(entry) = usual_entry(padded.as_bytes().first_chunk().unwrap()) {
                    let length = padded.find('\n').unwrap() + 1;
                    assert_eq!(
                        entry,
                        (round as u64, state % 1000, text.parse().unwrap(), length),
                        "{text}"
                    );
                    quick += 1;
                }
            }
        }
        assert!(quick > 200_000, "only {quick} took the quick way");
    }
}
