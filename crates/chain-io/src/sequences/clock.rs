//! A column of numbers, dates or times, read in every spelling that its first value allows.

use super::FitOptions;
use super::time::{DATES, Form, Moment};
use crate::limits::append;
use crate::text::{Spelling, whole_number};
use crate::wording::quoted;
use crate::{Error, Result};

/// The column as one form reads it.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    form: Form,
    pub moments: Vec<Moment>,
    /// Empty, or one for each moment.
    pub offsets: Vec<i32>,
    /// The first cell that the form does not fit, and its line.
    misfit: Option<(String, u64)>,
}

impl Clock {
    pub fn has_dates(&self) -> bool {
        self.form != Form::Number
    }

    pub fn describe(&self) -> &str {
        match &self.form {
            Form::Number => "numbers",
            Form::Date(pattern) => pattern,
            Form::Quarter => "quarters",
            Form::TimeOfDay => "times of day",
            Form::Pattern(pattern) => pattern,
        }
    }
}

/// The column in each of the forms that still fit it.
#[derive(Clone, Debug, Default)]
pub(super) struct Clocks {
    pub all: Vec<Clock>,
    pub spelling: Spelling,
}

impl Clocks {
    pub fn new(first_times: &[String], spelling: Spelling, options: &FitOptions) -> Result<Self> {
        let first = first_times
            .iter()
            .find(|text| text.contains(|digit: char| digit.is_ascii_digit()))
            .map_or("", String::as_str);
        let wants_dates = options.every.is_some_and(|period| period.needs_dates());
        let dates = DATES.iter().map(|pattern| Form::Date(pattern));
        let mut forms: Vec<_> = match options.date_format.as_deref() {
            Some(pattern) if pattern.contains('%') => vec![Form::Pattern(pattern.to_owned())],
            Some(order @ ("dmy" | "mdy" | "ymd")) => {
                let letters = |pattern: &str| {
                    pattern
                        .to_lowercase()
                        .replace('b', "m")
                        .replace(|letter: char| !letter.is_alphabetic(), "")
                };
                DATES
                    .iter()
                    .chain(&["%y/%m/%d", "%Y%m%d"])
                    .filter(|pattern| letters(pattern) == order)
                    .map(|pattern| Form::Date(pattern))
                    .collect()
            }
            Some(other) => {
                return Err(Error::invalid(format!(
                    "--date-format takes dmy, mdy, ymd or a pattern such as %d/%m/%Y, not {}",
                    quoted(other)
                )));
            }
            None if wants_dates && first.len() == 8 && whole_number(first.as_bytes()).is_some() => {
                vec![Form::Date("%Y%m%d")]
            }
            None => {
                [Form::Number, Form::Quarter, Form::TimeOfDay].into_iter().chain(dates).collect()
            }
        };
        // Four decimals are a month and a year only if the year is a likely one.
        let is_likely = |form: &Form| {
            *form != Form::Date("%m.%Y") || first.contains(".19") || first.contains(".20")
        };
        let fallback = forms[0].clone();
        forms.retain(|form| is_likely(form) && form.read(first, &mut spelling.clone()).is_some());
        if forms.is_empty() {
            forms.push(fallback);
        }
        let clock = |form| Clock { form, moments: Vec::new(), offsets: Vec::new(), misfit: None };
        Ok(Self { all: forms.into_iter().map(clock).collect(), spelling })
    }

    /// Starts again with no moments: the first time as `fresh`, and later with the misfits known.
    pub fn restart(&mut self, fresh: &Self) {
        if self.all.is_empty() {
            self.clone_from(fresh);
        }
        for clock in &mut self.all {
            clock.moments.clear();
            clock.offsets.clear();
        }
    }

    #[inline]
    pub fn push(&mut self, text: &str, line: u64) {
        for clock in self.all.iter_mut().filter(|clock| clock.misfit.is_none()) {
            match clock.form.read(text, &mut self.spelling) {
                Some((moment, offset)) => {
                    clock.moments.push(moment);
                    clock.offsets.extend(offset);
                }
                None => clock.misfit = Some((text.to_owned(), line)),
            }
        }
    }

    /// Appends `part`, and drops the forms that do not fit it.
    pub fn append(&mut self, part: &Self) -> Result<()> {
        self.spelling.merge(&part.spelling);
        for clock in &mut self.all {
            let Some(more) = part.all.iter().find(|more| more.form == clock.form) else { continue };
            clock.misfit.clone_from(&more.misfit);
            append(&mut clock.moments, &more.moments)?;
            append(&mut clock.offsets, &more.offsets)?;
        }
        let furthest = self
            .all
            .iter()
            .filter_map(|clock| Some((clock.misfit.clone()?, clock.describe().to_owned())))
            .max_by_key(|((_, line), _)| *line);
        self.all.retain(|clock| clock.misfit.is_none());
        match furthest.filter(|_| self.all.is_empty()) {
            Some(((text, line), form)) => Err(Error::invalid(format!(
                "{} is no number, date or time in the column's spelling ({form}): --date-format gives another, as in --date-format %d/%m/%Y",
                quoted(text)
            ))
            .at(line)),
            None => Ok(()),
        }
    }
}
