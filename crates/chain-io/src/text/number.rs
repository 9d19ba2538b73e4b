//! Numbers as people write them, and what their spelling says about rounding.

use unicode_normalization::UnicodeNormalization;

use crate::wording::quoted;
use crate::{DecimalMark, Error, Result};

/// Rounding to this many decimals is far below what is forgiven anyway.
const FINE_ENOUGH: i32 = 12;

/// The value of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Decimal(f64),
    /// Exact, whatever the rounding of the decimals beside it.
    Fraction(f64),
}

impl Number {
    #[inline]
    pub fn value(self) -> f64 {
        let (Self::Decimal(value) | Self::Fraction(value)) = self;
        value
    }
}

/// The value of `text`, if it is a number as a cell may spell it.
///
/// ```
/// for text in ["0.25", "2.5e-1", "0,25", "25%", "1/4"] {
///     assert_eq!(chain_io::parse_number(text), Some(0.25));
/// }
/// ```
pub fn parse_number(text: &str) -> Option<f64> {
    Spelling::default().read(text).map(Number::value)
}

/// Whether `text` is a dash, which printed tables use for zero.
pub(crate) fn is_dash(text: &str) -> bool {
    matches!(text, "-" | "–" | "—" | "−")
}

/// How one of the two marks, point and comma, has been used.
#[derive(Clone, Debug, Default)]
struct MarkUse {
    /// Somewhere it can only be a decimal mark.
    decimal: bool,
    /// A number, such as `1,250`, in which it could also separate thousands.
    doubtful: Option<String>,
}

impl MarkUse {
    fn only_doubtful(&self) -> Option<&str> {
        self.doubtful.as_deref().filter(|_| !self.decimal)
    }

    fn is_used(&self) -> bool {
        self.decimal || self.doubtful.is_some()
    }

    fn merge(&mut self, other: &Self) {
        self.decimal |= other.decimal;
        self.doubtful = self.doubtful.take().or_else(|| other.doubtful.clone());
    }
}

/// Reads numbers, and keeps what their spelling tells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spelling {
    mark: Option<DecimalMark>,
    /// The cells are separated as in countries that write a thousand `1.000`.
    continental: bool,
    /// The finest decimal place that was printed.
    decimals: Option<i32>,
    point: MarkUse,
    comma: MarkUse,
    /// A number other than 0 has no mark at all.
    unmarked: bool,
    pub percent_signs: bool,
}

impl Spelling {
    pub fn new(mark: Option<DecimalMark>, continental: bool) -> Self {
        Self { mark, continental, ..Self::default() }
    }

    /// For numbers that are as coarse as if printed with this many decimals.
    pub fn rounded_to(decimals: i32) -> Self {
        Self { decimals: Some(decimals), ..Self::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        self.mark = self.mark.or(other.mark);
        self.continental |= other.continental;
        self.decimals = self.decimals.max(other.decimals);
        self.point.merge(&other.point);
        self.comma.merge(&other.comma);
        self.unmarked |= other.unmarked;
        self.percent_signs |= other.percent_signs;
    }

    /// The most by which rounding can have moved one number.
    pub fn rounding(&self) -> f64 {
        self.decimals.map_or(0.0, |decimals| 0.5 * 10f64.powi(-decimals.max(0)))
    }

    /// Whether so many decimals were printed that further numbers have nothing to tell.
    #[inline]
    pub fn is_fine(&self) -> bool {
        self.decimals >= Some(FINE_ENOUGH)
    }

    /// From now on, no rounding is forgiven.
    pub fn take_as_exact(&mut self) {
        self.decimals = Some(i32::MAX);
    }

    /// Refuses marks that may separate thousands. For numbers that no row sum vouches for.
    pub fn check_marks(&self) -> Result<()> {
        let comma = self.comma.only_doubtful().filter(|_| self.unmarked || self.point.is_used());
        let point = (self.continental && self.unmarked) || self.comma.is_used();
        match comma.or(self.point.only_doubtful().filter(|_| point)) {
            Some(number) if self.mark.is_none() => Err(Error::ambiguous(format!(
                "the mark in {} could start the decimals or separate thousands: \
                 name the decimal mark with --decimal point or --decimal comma",
                quoted(number)
            ))),
            _ => Ok(()),
        }
    }

    /// Reads `0.25`, `2.5e-1`, `0,25`, `25%`, `1/4` or `1,250.5`. NaN and infinity are numbers too.
    #[inline]
    pub fn read(&mut self, text: &str) -> Option<Number> {
        if self.mark != Some(DecimalMark::Comma)
            && let Ok(value) = fast_float2::parse(text)
        {
            self.note_plain(text.as_bytes(), value);
            return Some(Number::Decimal(value));
        }
        self.read_unusual(text)
    }

    /// Takes note of a number with no more than a sign, a point and an exponent.
    #[inline]
    pub fn note_plain(&mut self, text: &[u8], value: f64) {
        if !self.is_fine() {
            self.note(text, value, DecimalMark::Point);
        }
    }

    /// `plain` is spelled with a point, where the file had `mark`.
    fn note(&mut self, plain: &[u8], value: f64, mark: DecimalMark) {
        let digits = plain.iter().position(|byte| byte | 0x20 == b'e').unwrap_or(plain.len());
        let point = plain[..digits].iter().position(|&byte| byte == b'.');
        let places = point.map_or(0, |point| digits - point - 1);
        let exponent = plain.get(digits + 1..).and_then(|text| fast_float2::parse(text).ok());
        let noise = if places >= FINE_ENOUGH as usize { noise_digits(&plain[..digits]) } else { 0 };
        let decimals = places.saturating_sub(noise) as f64 - exponent.unwrap_or(0.0);
        self.decimals = self.decimals.max(Some(decimals as i32));
        let (used, shown) = match mark {
            DecimalMark::Point => (&mut self.point, "."),
            DecimalMark::Comma => (&mut self.comma, ","),
        };
        if point.is_none() {
            self.unmarked |= value != 0.0;
        } else if places != 3 || exponent.is_some() || !(1.0..1000.0).contains(&value.abs()) {
            used.decimal = true;
        } else if used.doubtful.is_none() {
            used.doubtful = Some(String::from_utf8_lossy(plain).replace('.', shown));
        }
    }

    fn read_unusual(&mut self, text: &str) -> Option<Number> {
        // Word processors turn 1/2 into ½ as it is typed.
        if text.strip_prefix(|sign| matches!(sign, '¼'..='¾' | '⅐'..='⅞')) == Some("") {
            return self.read_unusual(&text.nfkc().collect::<String>());
        }
        if let Some((above, below)) = text.split_once(['/', '⁄']) {
            let part = |text: &str| Self::new(self.mark, false).decimal(text.trim(), false);
            return Some(Number::Fraction(part(above)? / part(below)?));
        }
        let percent = text.strip_suffix('%').map(str::trim_end);
        let value = self.decimal(percent.unwrap_or(text), percent.is_some())?;
        self.percent_signs |= percent.is_some();
        Some(Number::Decimal(value))
    }

    /// Respells `text` plainly and parses that, so that the result is correctly rounded.
    fn decimal(&mut self, text: &str, percent: bool) -> Option<f64> {
        let mark = self.mark.unwrap_or_else(|| decimal_mark(text));
        let (decimal, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (mut buffer, mut length) = ([0u8; 128], 0);
        let mut in_whole_part = true;
        for (at, character) in text.char_indices() {
            let byte = match character {
                '0'..='9' | '-' | '+' => character as u8,
                '−' => b'-',
                // Fortran writes the exponent of a double with a D.
                'e' | 'E' | 'd' | 'D' if length > 0 => b'e',
                _ if character == decimal => b'.',
                ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’' | ',' | '.'
                    if in_whole_part
                        && (character == thousands || !matches!(character, ',' | '.'))
                        && is_group(&buffer[..length], &text[at + character.len_utf8()..]) =>
                {
                    continue;
                }
                _ => return None,
            };
            in_whole_part &= !matches!(byte, b'.' | b'e');
            *buffer[..125].get_mut(length)? = byte;
            length += 1;
        }
        let mut value: f64 = fast_float2::parse(&buffer[..length]).ok()?;
        if percent && buffer[..length].contains(&b'e') {
            value /= 100.0;
        } else if percent {
            buffer[length..length + 3].copy_from_slice(b"e-2");
            length += 3;
            value = fast_float2::parse(&buffer[..length]).ok()?;
        }
        if !self.is_fine() || mark == DecimalMark::Comma && !self.comma.decimal {
            self.note(&buffer[..length], value, mark);
        }
        Some(value)
    }
}

/// How many of the last digits only show that a rounded decimal went through binary arithmetic, as
/// in `90.65000000000001` and `83.45999999999999`.
fn noise_digits(mantissa: &[u8]) -> usize {
    const SHORTEST_RUN: usize = 8;
    let significant = mantissa
        .iter()
        .skip_while(|byte| !matches!(byte, b'1'..=b'9'))
        .filter(|byte| byte.is_ascii_digit());
    let ([before @ .., repeated @ (b'0' | b'9'), b'1'..=b'9'], 16 | 17) =
        (mantissa, significant.count())
    else {
        return 0;
    };
    let run = 1 + before.iter().rev().take_while(|&digit| digit == repeated).count();
    let follows_decimals = before.iter().rev().nth(run - 1).is_some_and(u8::is_ascii_digit);
    if run >= SHORTEST_RUN && follows_decimals { run + 1 } else { 0 }
}

/// The last mark is the decimal one, unless it occurs twice.
fn decimal_mark(text: &str) -> DecimalMark {
    let mut marks = text.bytes().rev().filter(|byte| matches!(byte, b'.' | b','));
    match (marks.next(), marks.next()) {
        (Some(b','), None | Some(b'.')) | (Some(b'.'), Some(b'.')) => DecimalMark::Comma,
        _ => DecimalMark::Point,
    }
}

/// Whether a separator of thousands can stand between `before` and `after`.
fn is_group(before: &[u8], after: &str) -> bool {
    let leads =
        before.iter().find(|byte| byte.is_ascii_digit()).is_some_and(|&digit| digit != b'0');
    leads && after.bytes().take_while(u8::is_ascii_digit).count() == 3
}
