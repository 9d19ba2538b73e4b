//! Regular times at which to sample a sequence.

use std::str::FromStr;

use super::time::{DAY, HOUR, Moment, UNIT, civil_at, moment_at, moment_of};
use crate::wording::quoted;
use crate::{Error, Result};

/// The time between samples, parsed from a number such as `7` for a column of numbers, or from a
/// number with a unit for dates and times: `ms`, `s`, `min`, `h`, `d`, `w`, `mo`, `q` or `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(Length);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Length {
    Number(Moment),
    Fixed(Moment),
    Months(i32),
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().trim_end_matches(char::is_alphabetic);
        let amount = if digits.is_empty() { Some(1.0) } else { digits.trim().parse::<f64>().ok() };
        let length = amount.filter(|&amount| amount > 0.0).and_then(|amount| {
            let fixed =
                |seconds: Moment| Some(Length::Fixed(moment_of(amount)?.checked_mul(seconds)?));
            let months = |each: f64| {
                ((amount * each).fract() == 0.0 && amount < 1e4)
                    .then_some(Length::Months((amount * each) as i32))
            };
            match text.trim()[digits.len()..].to_lowercase().as_str() {
                "" if !digits.is_empty() => moment_of(amount).map(Length::Number),
                "ms" => moment_of(amount / 1000.0).map(Length::Fixed),
                "s" | "sec" | "second" | "seconds" => fixed(1),
                "min" | "minute" | "minutes" => fixed(60),
                "h" | "hour" | "hours" => fixed(HOUR / UNIT),
                "d" | "day" | "days" => fixed(DAY / UNIT),
                "w" | "week" | "weeks" => fixed(7 * DAY / UNIT),
                "mo" | "month" | "months" => months(1.0),
                "q" | "quarter" | "quarters" => months(3.0),
                "y" | "year" | "years" => months(12.0),
                _ => None,
            }
        });
        length.map(Self).ok_or_else(|| {
            Error::invalid(format!("{} is no period: give a positive number, with one of ms, s, min, h, d, w, mo, q and y for dates", quoted(text)))
        })
    }
}

impl Period {
    pub(super) fn needs_dates(self) -> bool {
        !matches!(self.0, Length::Number(_))
    }

    /// Whether the samples keep their time of day when the clocks change.
    pub(super) fn follows_wall_clock(self) -> bool {
        match self.0 {
            Length::Number(_) => false,
            Length::Fixed(length) => length % DAY == 0,
            Length::Months(_) => true,
        }
    }

    /// How many of the samples at `first`, a period later, and so on, come before `moment`.
    pub(super) fn samples_before(self, first: Moment, moment: Moment) -> Option<u64> {
        if moment <= first {
            return Some(0);
        }
        let months = match self.0 {
            Length::Number(length) | Length::Fixed(length) => {
                return ((moment - first - 1) / length + 1).try_into().ok();
            }
            Length::Months(months) => months,
        };
        let (start, end) = (civil_at(first)?, civil_at(moment)?);
        let periods = (12 * i32::from(end.year() - start.year())
            + i32::from(end.month() - start.month()))
            / months;
        // Counted from the start, so that a short month does not pull the later samples forward.
        let mut sample =
            start.checked_add(jiff::Span::new().try_months(periods * months).ok()?).ok()?;
        if start.date() == start.date().last_of_month() {
            sample = sample.last_of_month();
        }
        Some(periods as u64 + u64::from(moment_at(sample) < moment))
    }
}
