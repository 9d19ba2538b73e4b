//! The kinds of number that options take.

const MAX_COUNT: u64 = 1 << 63;
const MAX_THREADS: u64 = 1024;

/// A count from 0 to 2^63, written as `1000000`, `1_000_000` or `1e6`.
pub fn count(text: &str) -> Result<u64, String> {
    match whole_number(text)? {
        value @ ..=MAX_COUNT => Ok(value),
        _ => Err(format!("the limit is 2^63 = {MAX_COUNT}")),
    }
}

/// A [`count`] of at least 1.
pub fn positive_count(text: &str) -> Result<u64, String> {
    match count(text)? {
        0 => Err("it must be at least 1".into()),
        value => Ok(value),
    }
}

/// A finite number of at least 0.
pub fn nonnegative(text: &str) -> Result<f64, String> {
    match text.trim().replace('_', "").parse::<f64>() {
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(value.abs()),
        _ => Err("expected a finite number of at least 0, such as 2.5 or 1e-3".into()),
    }
}

pub fn threads(text: &str) -> Result<usize, String> {
    match positive_count(text)? {
        value @ ..=MAX_THREADS => Ok(value as usize),
        _ => Err(format!("the limit is {MAX_THREADS}")),
    }
}

/// Any `u64`. It works on the digits, since a double cannot hold every count.
pub fn whole_number(text: &str) -> Result<u64, String> {
    let malformed = || "expected a whole number of at least 0, such as 1000, 1_000 or 1e3";
    let text = text.trim().replace('_', "");
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return Err(malformed().into());
    }
    if exponent == "0" && fraction == "000" {
        return Err(format!("write {whole} or {digits}: the point could mean either"));
    }
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| malformed())?);
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let zeros = exponent + whole.len() as i64 - significant.len() as i64;
    let zeros = u32::try_from(zeros).map_err(|_| malformed())?;
    let value = significant.parse::<u64>().ok().zip(10u64.checked_pow(zeros));
    value
        .and_then(|(significand, scale)| significand.checked_mul(scale))
        .ok_or_else(|| "it is too large: counts go up to 2^63".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_exact_in_every_spelling() {
        for text in ["1000000", "1_000_000", "1e6", "1E+6", "0.1e7", "10000000e-1", "1000000.0"] {
            assert_eq!(count(text), Ok(1_000_000), "{text}");
        }
        assert_eq!(count("0e99"), Ok(0));
        assert_eq!(count("9.007199254740993e15"), Ok((1 << 53) + 1));
        assert_eq!(count("9223372036854775808"), Ok(1 << 63));
    }

    #[test]
    fn what_is_no_count_is_refused() {
        let malformed = ["", ".", "-1", "1.5", "1e-1", "ten", "1,000", "1.000", "inf", "1e"];
        for text in malformed.into_iter().chain(["9223372036854775809", "1e19", "1e2000000000"]) {
            assert!(count(text).is_err(), "{text}");
        }
        assert!(positive_count("0").is_err());
    }
}
