//! Recognising a last row or column of totals.

use super::grid::Grid;
use super::vocabulary::is_total;

/// The last row or the last column.
pub(super) struct Margin<'a> {
    /// Its name, which may be empty.
    pub name: &'a str,
    /// No column goes with this row, or no row with this column.
    pub unmatched: bool,
}

/// For the lines of one direction: their sums, and their last cells.
struct Sums {
    sums: Vec<f64>,
    last: Vec<f64>,
    rounding: f64,
    whole: bool,
}

impl Sums {
    fn is_near(&self, value: f64, other: f64) -> bool {
        // Whole numbers are counts, and exact, unless they are percentages.
        let rounding = if self.whole && other != 100.0 { 0.0 } else { self.rounding };
        (value - other).abs() <= rounding.clamp(5e-6 * other, 0.02 * other)
    }

    /// Whether in each line, the last aside, the last cell is the sum of the others.
    fn end_in_totals(&self) -> bool {
        let lines = || self.sums.iter().zip(&self.last).take(self.sums.len() - 1);
        lines().any(|(&sum, _)| sum > 0.0)
            && lines().all(|(&sum, &last)| self.is_near((sum - last).max(0.0), last))
    }

    fn last_line_ends_in_total(&self) -> bool {
        self.sums
            .iter()
            .zip(&self.last)
            .next_back()
            .is_some_and(|(&sum, &last)| self.is_near((sum - last).max(0.0), last))
    }

    /// Whether the lines are probabilities as they stand, last cells and all.
    fn are_distributions(&self) -> bool {
        [1.0, 100.0]
            .iter()
            .any(|&total| self.sums.iter().all(|&sum| sum == 0.0 || self.is_near(sum, total)))
    }
}

/// Whether the last row, and whether the last of `columns`, holds totals rather than a state.
pub(super) fn find(grid: &Grid, columns: &[usize], row: Margin, column: Margin) -> (bool, bool) {
    let height = grid.rows.len();
    let Some(&last_column) = columns.last().filter(|_| height >= 2 && columns.len() >= 2) else {
        return (false, false);
    };
    let rounding = grid.entries.spelling.rounding() * (height.max(columns.len()) + 1) as f64;
    let whole = grid.entries.spelling.rounding() == 0.5;
    let blank = |count| Sums { sums: vec![0.0; count], last: vec![0.0; count], rounding, whole };
    let (mut across, mut down) = (blank(height), blank(last_column + 1));
    grid.for_each(|row, column, value| {
        if column <= last_column {
            across.sums[row] += value;
            down.sums[column] += value;
            across.last[row] += if column == last_column { value } else { 0.0 };
            down.last[column] += if row + 1 == height { value } else { 0.0 };
        }
    });
    let is_chain = across.are_distributions() || down.are_distributions();
    let is_no_accident = height > 2 && columns.len() > 2 && across.last_line_ends_in_total();
    let are_both = row.name == column.name || (row.unmatched && column.unmatched);
    if are_both && !is_chain && row.unmatched == column.unmatched {
        let (across, down) = (across.end_in_totals(), down.end_in_totals());
        if (across && down && is_no_accident)
            || ((across || down) && is_total(row.name) && is_total(column.name))
        {
            return (true, true);
        }
    }
    let is_alone = |margin: &Margin, lines: &Sums, others: usize| {
        let adds_up =
            !is_chain && others >= 2 && lines.end_in_totals() && lines.last_line_ends_in_total();
        margin.unmatched && (adds_up || (is_total(margin.name) && !lines.are_distributions()))
    };
    (is_alone(&row, &down, height - 1), is_alone(&column, &across, columns.len() - 1))
}
