//! Points in time, and the spellings of one.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{strtime::BrokenDownTime, temporal::Pieces};

use crate::text::{Spelling, whole_number};

/// A point in time, in 10^-18 of a second or of the column's own unit. Unlike a double, it holds
/// nanoseconds since 1970 and steps of 0.1 exactly.
pub(super) type Moment = i128;

/// A second, or the column's own unit.
pub(super) const UNIT: Moment = 10i128.pow(18);
pub(super) const HOUR: Moment = 3600 * UNIT;
pub(super) const DAY: Moment = 24 * HOUR;

const NANOSECOND: Moment = UNIT / 1_000_000_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

pub(super) const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%m.%d.%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
    "%d.%m.%y",
    "%m.%d.%y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%d/%b/%Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%Y-%m",
    "%Y/%m",
    "%m/%Y",
    "%m-%Y",
    "%m.%Y",
    "%b %Y",
    "%b-%Y",
];

const TIMES: &[&str] =
    &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f %:z", "%H:%M:%S%.f %z"];

/// One way to read the column.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Number,
    /// A date, with or without a time of day.
    Date(&'static str),
    /// `2024Q3`
    Quarter,
    TimeOfDay,
    /// The user's own pattern, for the whole cell.
    Pattern(String),
}

/// A moment, and its offset from UTC in seconds if it has one.
type Reading = (Moment, Option<i32>);

impl Form {
    pub fn read(&self, text: &str, spelling: &mut Spelling) -> Option<Reading> {
        match self {
            Self::Number if text.contains(['/', '%']) => None,
            Self::Number => match whole_number(text.as_bytes()).filter(|_| text.len() > 15) {
                Some(whole) => Some((Moment::from(whole) * UNIT, None)),
                None => Some((moment_of(spelling.read(text)?.value())?, None)),
            },
            Self::Date(pattern) => (*pattern == DATES[0])
                .then(|| read_iso(text))
                .flatten()
                .or_else(|| read_date(pattern, text)),
            Self::Quarter => {
                let (year, quarter) = text.split_once(['Q', 'q'])?;
                let (year, quarter) =
                    (year.trim_end_matches(['-', ' ']).parse().ok()?, quarter.parse::<i8>().ok()?);
                Some(reading(Date::new(year, quarter.checked_mul(3)?, 1).ok()?.into(), None))
            }
            Self::TimeOfDay => read_time(text)
                .map(|(time, offset)| reading(EPOCH.date().to_datetime(time), offset)),
            Self::Pattern(pattern) => {
                let mut parsed = BrokenDownTime::parse(pattern, text).ok()?;
                if let Some(timestamp) = parsed.timestamp() {
                    return Some((timestamp.as_nanosecond() * NANOSECOND, None));
                }
                let time = if parsed.hour().is_some() { parsed.to_time().ok()? } else { Time::MIN };
                Some(reading(
                    date_of(&mut parsed)?.to_datetime(time),
                    parsed.offset().map(|offset| offset.seconds()),
                ))
            }
        }
    }
}

/// The moment that the shortest decimal spelling of `number` stands for.
pub(super) fn moment_of(number: f64) -> Option<Moment> {
    if number.is_nan() || number.abs() > 5e19 {
        return None;
    }
    if number.fract() == 0.0 {
        return Some(number as Moment * UNIT);
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(number);
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let digits = mantissa
        .bytes()
        .filter(u8::is_ascii_digit)
        .fold(0, |value: Moment, digit| 10 * value + Moment::from(digit - b'0'));
    let shift = 18 + exponent.parse::<i32>().ok()? - places;
    let scale = 10i128.checked_pow(shift.unsigned_abs())?;
    let size = if shift >= 0 { digits * scale } else { digits / scale };
    (size > 0).then_some(if number < 0.0 { -size } else { size })
}

pub(super) fn moment_at(civil: DateTime) -> Moment {
    civil.duration_since(EPOCH).as_nanos() * NANOSECOND
}

pub(super) fn civil_at(moment: Moment) -> Option<DateTime> {
    let (seconds, nanoseconds) = (moment.div_euclid(UNIT), moment.rem_euclid(UNIT) / NANOSECOND);
    EPOCH.checked_add(jiff::SignedDuration::new(seconds.try_into().ok()?, nanoseconds as i32)).ok()
}

fn reading(civil: DateTime, offset: Option<i32>) -> Reading {
    (moment_at(civil) - Moment::from(offset.unwrap_or(0)) * UNIT, offset)
}

fn read_iso(text: &str) -> Option<Reading> {
    let pieces = (text.as_bytes().get(4) == Some(&b'-')).then(|| Pieces::parse(text).ok())??;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(reading(civil, pieces.to_numeric_offset().map(|offset| offset.seconds())))
}

fn read_date(pattern: &str, text: &str) -> Option<Reading> {
    let prefix = |pattern: &str| BrokenDownTime::parse_prefix(pattern, text).ok();
    let in_full = || pattern.contains("%b").then(|| prefix(&pattern.replace("%b", "%B")))?;
    let (mut parsed, length) = prefix(pattern).or_else(in_full)?;
    // `%Y` would take the two digits of `24` as the year 24.
    let date = date_of(&mut parsed).filter(|date| date.year() >= 1000)?;
    let (time, offset) = match &text[length..] {
        "" => (Time::MIN, None),
        rest => read_time(rest.strip_prefix(['T', ' ', ',', '_', ':'])?.trim_start())?,
    };
    Some(reading(date.to_datetime(time), offset))
}

/// The parts that the pattern does not have are the first possible, in a leap year.
fn date_of(parsed: &mut BrokenDownTime) -> Option<Date> {
    parsed
        .to_date()
        .or_else(|_| {
            Date::new(
                parsed.year().unwrap_or(2000),
                parsed.month().unwrap_or(1),
                parsed.day().unwrap_or(1),
            )
        })
        .ok()
}

fn read_time(text: &str) -> Option<(Time, Option<i32>)> {
    let in_utc = ["Z", " UTC", " GMT"].iter().find_map(|zone| text.strip_suffix(zone));
    let parsed = TIMES
        .iter()
        .find_map(|pattern| BrokenDownTime::parse(pattern, in_utc.unwrap_or(text)).ok())?;
    Some((
        parsed.to_time().ok()?,
        parsed.offset().map(|offset| offset.seconds()).or(in_utc.map(|_| 0)),
    ))
}
