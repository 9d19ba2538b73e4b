//! What an experiment produces: plots, the data in them, and comparisons with theory.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use chain_io::{CsvWriter, write_file};
use chain_plot::Plot;

use crate::workspace::print_table;

#[derive(Default)]
pub struct Findings {
    plots: Vec<Plot>,
    comparisons: Vec<Comparison>,
}

struct Comparison {
    what: String,
    theory: String,
    found: f64,
    agrees: bool,
}

impl Findings {
    pub fn plot(&mut self, plot: Plot) {
        self.plots.push(plot);
    }

    /// Theory expects `found` to be within `tolerance` of `expected`.
    pub fn near(&mut self, what: &str, expected: f64, tolerance: f64, found: f64) {
        let theory = format!("{} ± {tolerance:.1e}", short(expected));
        let agrees = (found - expected).abs() <= tolerance;
        self.comparisons.push(Comparison { what: what.into(), theory, found, agrees });
    }

    /// Theory expects `found` to be in the range.
    pub fn within(&mut self, what: &str, range: RangeInclusive<f64>, found: f64) {
        let theory = format!("{} to {}", short(*range.start()), short(*range.end()));
        let agrees = range.contains(&found);
        self.comparisons.push(Comparison { what: what.into(), theory, found, agrees });
    }

    pub fn agree(&self) -> bool {
        self.comparisons.iter().all(|comparison| comparison.agrees)
    }

    pub fn print(&self) {
        let rows = self.comparisons.iter().map(|Comparison { what, theory, found, agrees }| {
            let verdict = if *agrees { "ok" } else { "DISAGREES" };
            [what.clone(), theory.clone(), short(*found), verdict.into()]
        });
        print_table(["", "theory", "found", ""], rows);
    }

    /// Writes the plots to `stem`.svg, and every point of them to `stem`.csv.
    pub fn write(&self, stem: &Path) -> Result<()> {
        let svg = chain_plot::stack(&self.plots);
        write_file(stem.with_extension("svg"), |out| out.write_all(svg.as_bytes()))?;
        Ok(write_file(stem.with_extension("csv"), |out| {
            let mut csv = CsvWriter::new(out);
            csv.header(&["plot", "series", "x", "y", "error"])?;
            for plot in &self.plots {
                for (series, [x, y, error]) in plot.data() {
                    csv.text(plot.title())
                        .text(series)
                        .number(x)
                        .number(y)
                        .number(error)
                        .end_row()?;
                }
            }
            csv.finish()
        })?)
    }
}

fn short(value: f64) -> String {
    if value != 0.0 && value.abs() < 1e-4 {
        return format!("{value:.1e}");
    }
    format!("{value:.9}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Pairs values with the times 0, 1, 2 and so on.
pub fn in_time(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = (f64, f64)> {
    (0..).map(f64::from).zip(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_or_a_nan_disagrees() {
        for (found, agrees) in [(1.05, true), (1.2, false), (f64::NAN, false)] {
            let [mut near, mut within] = [(); 2].map(|()| Findings::default());
            near.near("", 1.0, 0.1, found);
            within.within("", 0.9..=1.1, found);
            assert_eq!([near.agree(), within.agree()], [agrees; 2]);
        }
    }
}
