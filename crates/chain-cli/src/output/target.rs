//! The file that `-o` names, and the results that several commands write to one.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use chain_core::States;
use chain_io::{CsvWriter, NpyWriter, write_file};
use chain_plot::{Axis, Plot, Series};

use super::report::rows_to_show;
use super::text::whole;

/// A title, and a value for each state.
pub type Column<'a> = (&'a str, &'a [f64]);

pub struct Target {
    pub path: PathBuf,
    /// The extension: one of those that the command asked for.
    pub format: &'static str,
}

impl Target {
    /// Writes a finished document, such as a picture.
    pub fn write_text(&self, text: &str) -> Result<()> {
        Ok(write_file(&self.path, |out| out.write_all(text.as_bytes()))?)
    }

    /// Writes `.npy` as a vector, or with a row for each of several columns; anything else as CSV
    /// with a row for each state.
    pub fn write_columns(&self, states: &States, columns: &[Column]) -> Result<()> {
        Ok(write_file(&self.path, |out| {
            if self.format == "npy" {
                let shape = [columns.len(), states.len()];
                let mut npy = NpyWriter::new(out, &shape[usize::from(columns.len() == 1)..])?;
                columns.iter().try_for_each(|(_, values)| npy.write(values))?;
                return npy.finish().map(drop);
            }
            let mut csv = CsvWriter::new(out);
            csv.header(&header(columns))?;
            for state in 0..states.len() {
                csv.state(states, state);
                for (_, values) in columns {
                    csv.number(values[state]);
                }
                csv.end_row()?;
            }
            csv.finish()
        })?)
    }
}

pub fn header<'a>(columns: &[Column<'a>]) -> Vec<&'a str> {
    ["state"].into_iter().chain(columns.iter().map(|column| column.0)).collect()
}

/// A bar for each state and column. Of many states, it shows those with the largest values.
pub fn bar_chart(title: &str, value_label: &str, states: &States, columns: &[Column]) -> Plot {
    let peak = |state: usize| columns.iter().map(|column| column.1[state]).fold(0.0, f64::max);
    let shown = rows_to_show(&(0..states.len()).map(peak).collect::<Vec<_>>());
    let label = match shown.len() {
        count if count == states.len() => "state".to_owned(),
        count => format!("the top {count} of {} states", whole(states.len() as u64)),
    };
    let names = Axis::names(&label, shown.iter().map(|&state| states.name(state)));
    Plot::new(title, Axis::linear(value_label), names).with_all(columns.iter().map(|column| {
        let name = if columns.len() > 1 { column.0 } else { "" };
        Series::bars(name, shown.iter().map(|&state| column.1[state]))
    }))
}
