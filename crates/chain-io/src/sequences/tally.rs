//! From names to counts: gaps, and the states before and after each sequence.

use std::ops::Range;

use chain_core::{Counter, Counts, States};

use super::FitOptions;
use crate::limits::make_room;
use crate::table::is_missing_value;
use crate::text::NameTable;
use crate::wording::{counted, listed, quoted};
use crate::{Error, Notice, Result};

/// The first names in the table of names are the missing values, then the start and the end; the states that
/// the files hold follow. A *value* is a number in this table.
pub(super) struct Tally {
    /// The names of the start and the end.
    reserved: Vec<String>,
    missing: u32,
    start: Option<u32>,
    end: Option<u32>,
    first_observed: u32,
    counter: Counter,
    /// Whether each of the file's sequences has begun and not ended.
    open: Vec<bool>,
    sequences: u64,
    gaps: usize,
    /// When sampling at regular times, whether each value was ever sampled.
    sampled: Option<Vec<bool>>,
    pub notices: Vec<Notice>,
}

impl Tally {
    /// The value of an empty cell.
    pub const EMPTY: u32 = 0;

    /// `names` must be empty.
    pub fn new(options: &FitOptions, names: &mut NameTable) -> Result<Self> {
        for missing in [""].into_iter().chain(options.missing.iter().map(|name| name.trim())) {
            names.intern(missing)?;
        }
        let missing = names.names().len() as u32;
        let mut reserve = |name: &String| match names.find(name.trim()) {
            Some(_) => Err(Error::invalid(format!(
                "--start and --end need names of their own, and {} is taken or means missing",
                quoted(name)
            ))),
            None => names.intern(name.trim()),
        };
        let (start, end) = (
            options.start.as_ref().map(&mut reserve).transpose()?,
            options.end.as_ref().map(&mut reserve).transpose()?,
        );
        Ok(Self {
            first_observed: names.names().len() as u32,
            reserved: options.start.iter().chain(&options.end).cloned().collect(),
            missing,
            start,
            end,
            counter: Counter::with_lag(options.lag),
            open: Vec::new(),
            sequences: 0,
            gaps: 0,
            sampled: options.every.map(|_| Vec::new()),
            notices: Vec::new(),
        })
    }

    /// The values that break a sequence.
    pub fn missing(&self) -> Range<u32> {
        0..self.missing
    }

    /// Takes the next value of a sequence.
    #[inline(always)]
    pub fn push(&mut self, sequence: usize, value: u32) -> Result<()> {
        if value < self.first_observed || self.open.get(sequence) != Some(&true) {
            return self.push_repeated(sequence, value, 1);
        }
        Ok(self.counter.observe(sequence, value - self.missing)?)
    }

    /// Takes the next values of a sequence.
    pub fn push_all(&mut self, sequence: usize, values: &[u32]) -> Result<()> {
        let (first_observed, missing) = (self.first_observed, self.missing);
        // No early exit, so that the test is vectorised.
        if !values.iter().fold(!values.is_empty(), |all, &value| all & (value >= first_observed)) {
            return values.iter().try_for_each(|&value| self.push(sequence, value));
        }
        self.begin(sequence)?;
        Ok(self.counter.observe_all(sequence, values.iter().map(|value| value - missing))?)
    }

    /// Takes the same value `times` times. A missing one breaks the sequence even if that is never.
    pub fn push_repeated(&mut self, sequence: usize, value: u32, times: u64) -> Result<()> {
        self.begin(sequence)?;
        if value < self.missing {
            self.gaps += 1;
            self.counter.interrupt(sequence);
            return Ok(());
        }
        if value < self.first_observed {
            let name = quoted(&self.reserved[(value - self.missing) as usize]);
            return Err(Error::invalid(format!(
                "--start and --end need new names, and the data have a state {name}"
            )));
        }
        if let Some(sampled) = &mut self.sampled {
            sampled.resize(sampled.len().max(value as usize + 1), false);
            sampled[value as usize] |= times > 0;
        }
        Ok(self.counter.observe_repeated(sequence, value - self.missing, times)?)
    }

    fn begin(&mut self, sequence: usize) -> Result<()> {
        if sequence >= self.open.len() {
            let more = sequence + 1 - self.open.len();
            make_room(&mut self.open, more)?;
            self.open.resize(sequence + 1, false);
        }
        if !std::mem::replace(&mut self.open[sequence], true) {
            self.sequences += 1;
            self.start
                .map_or(Ok(()), |start| self.counter.observe(sequence, start - self.missing))?;
        }
        Ok(())
    }

    /// Ends every sequence that has begun.
    pub fn close_all(&mut self) -> Result<()> {
        for (sequence, _) in self.open.drain(..).enumerate().filter(|(_, open)| *open) {
            match self.end {
                Some(end) => self.counter.absorb(sequence, end - self.missing)?,
                None => self.counter.interrupt(sequence),
            }
        }
        Ok(())
    }

    /// The counts, the number of sequences, and what was assumed.
    pub fn finish(mut self, names: NameTable) -> Result<(Counts, u64, Vec<Notice>)> {
        self.notices.extend(names.lookalikes(self.first_observed as usize, "states"));
        let names = names.into_names();
        let observed = self.first_observed..names.len() as u32;
        if observed.is_empty() {
            return Err(Error::invalid("there are no states: every value is missing"));
        }
        let states =
            States::named((self.missing as usize..names.len()).map(|value| names.get(value)))?;
        let mut counts = self.counter.finish(states)?;
        let is_seen = |&value: &u32| {
            self.sampled.as_ref().is_none_or(|sampled| sampled.get(value as usize) == Some(&true))
        };
        let kept = self.start.into_iter().chain(observed.filter(is_seen)).chain(self.end);
        let kept: Vec<_> = kept.map(|value| value - self.missing).collect();
        if !kept.iter().copied().eq(0..counts.states().len() as u32) {
            counts = counts.among(&kept)?;
        }
        if self.gaps > 0 {
            let message =
                format!("no transition was counted across {}", counted(self.gaps, "missing value"));
            self.notices.push(Notice::new("gaps", message));
        }
        self.notices.extend(like_missing(counts.states()));
        Ok((counts, self.sequences, self.notices))
    }
}

/// Points out states that may be missing values in other words.
fn like_missing(states: &States) -> Option<Notice> {
    let names: Vec<_> =
        states.iter().filter(|name| is_missing_value(name) || name == "?").collect();
    let names = (!names.is_empty()).then(|| listed(names.iter().map(|name| quoted(&**name))))?;
    Some(Notice::new(
        "lookalikes",
        format!("these are taken as states, unless --missing lists them: {names}"),
    ))
}
