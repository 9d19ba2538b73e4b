//! Stationary distributions in each form that `analyze` and `stationary` give them.

use anyhow::{Result, ensure};
use chain_core::States;
use chain_io::{CsvWriter, NpyWriter, write_file};
use chain_solve::{ClassDistribution, Stationary};

use crate::output::json::{Value, by_state, list};
use crate::output::report::{Cell, MAX_ROWS, Report};
use crate::output::target::{Target, bar_chart};
use crate::output::text::{plural, whole};

/// The most numbers in a `.npy` that has a row for each closed class.
const MAX_DENSE: usize = 2_000_000_000;

pub struct Distributions<'a> {
    pub stationary: &'a Stationary,
    pub states: &'a States,
    /// How many of the likeliest states to keep.
    pub top: Option<usize>,
}

impl Distributions<'_> {
    fn kept<'c>(
        &self,
        class: ClassDistribution<'c>,
    ) -> impl Iterator<Item = (usize, f64)> + use<'c> {
        let top = self.top.map(|count| class.top(count));
        class
            .iter()
            .take(if top.is_some() { 0 } else { usize::MAX })
            .chain(top.into_iter().flatten())
    }

    pub fn json(&self) -> impl Value {
        list(self.stationary.iter().map(|class| by_state(self.states, self.kept(class))))
    }

    pub fn describe(&self, report: &mut Report, title: &str) {
        let count = self.stationary.iter().len();
        if count == 1 {
            report.heading(title);
        } else {
            report.heading(format_args!(
                "{} stationary distributions, one for each closed class",
                whole(count as u64)
            ));
        }
        let each = (MAX_ROWS / count).max(4).min(self.top.unwrap_or(usize::MAX));
        let mut rows = Vec::new();
        for (index, class) in self.stationary.iter().enumerate().take(MAX_ROWS) {
            let shown = if self.top.is_none() && class.states.len() <= each {
                class.iter().collect()
            } else {
                class.top(each)
            };
            rows.extend(shown.into_iter().map(|(state, probability)| {
                let number = (count > 1).then(|| Cell::whole(index as u64));
                number
                    .into_iter()
                    .chain([Cell::text(self.states.name(state)), Cell::number(probability)])
                    .collect::<Vec<_>>()
            }));
        }
        rows.truncate(MAX_ROWS);
        let all: usize = self
            .stationary
            .iter()
            .map(|class| class.states.len().min(self.top.unwrap_or(usize::MAX)))
            .sum();
        let left_out = (all - rows.len()) as u64;
        report.table(
            &["distribution", "state", "probability"][usize::from(count == 1)..],
            rows.into_iter(),
        );
        report.left_out(left_out, if count == 1 { "less likely state" } else { "more state" });
    }

    pub fn write(&self, target: &Target, title: &str) -> Result<()> {
        let (count, size) = (self.stationary.iter().len(), self.states.len());
        match target.format {
            "svg" => {
                // The classes share no state, so one set of bars shows them all.
                let mut all = vec![0.0; size];
                self.stationary
                    .iter()
                    .flat_map(|class| class.iter())
                    .for_each(|(state, probability)| all[state] = probability);
                let label =
                    if count == 1 { "probability" } else { "probability within its closed class" };
                target.write_text(
                    &bar_chart(title, label, self.states, &[("probability", &all)]).to_svg(),
                )
            }
            "npy" => {
                ensure!(
                    count * size <= MAX_DENSE,
                    "{} of {} are too many for .npy; use .csv",
                    plural(count as u64, "distribution"),
                    plural(size as u64, "state")
                );
                Ok(write_file(&target.path, |out| {
                    let mut npy = NpyWriter::new(out, &[count, size])?;
                    for class in self.stationary.iter() {
                        if class.states.len() == size {
                            npy.write(class.probabilities)?;
                            continue;
                        }
                        let mut row = vec![0.0; size];
                        class.iter().for_each(|(state, probability)| row[state] = probability);
                        npy.write(&row)?;
                    }
                    npy.finish().map(drop)
                })?)
            }
            _ => match self.stationary.unique().filter(|_| self.top.is_none()) {
                Some(only) => target.write_columns(self.states, &[("probability", &only)]),
                None => Ok(write_file(&target.path, |out| {
                    let mut csv = CsvWriter::new(out);
                    csv.header(
                        &["state", "probability", "distribution"][..2 + usize::from(count > 1)],
                    )?;
                    for (index, class) in self.stationary.iter().enumerate() {
                        for (state, probability) in self.kept(class) {
                            csv.state(self.states, state).number(probability);
                            if count > 1 {
                                csv.integer(index as u64);
                            }
                            csv.end_row()?;
                        }
                    }
                    csv.finish()
                })?),
            },
        }
    }
}
