//! What the sums of a matrix say about it.

use chain_core::{SUM_TOLERANCE, States, Weights, memory};

use super::Matrix;
use crate::wording::{self, quoted, rounded};
use crate::{Error, Result};

/// A miss that is forgiven whatever the spelling: single precision, or six printed digits.
const ALWAYS_FORGIVEN: f64 = 5e-6;

/// The most that rounding may explain.
const MOST_FORGIVEN: f64 = 0.01;

/// If every row falls short by more than this, the chain may leak on purpose.
const LEAK: f64 = 0.001;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    Rows,
    Columns,
}

/// The rows or the columns of a matrix: their sums, and how far rounding can have moved them.
pub(super) struct Lines {
    axis: Axis,
    sums: Vec<f64>,
    /// For each line, the positive entries that were written as decimals. Empty if rounding is nil.
    decimals: Vec<u32>,
    /// The same with the zeros, which may have been rounded down.
    with_zeros: Vec<u32>,
    rounding: f64,
}

impl Lines {
    pub fn new(matrix: &Matrix, axis: Axis) -> Self {
        let (weights, size) = (&matrix.weights, matrix.states.len());
        let sums = if axis == Axis::Rows { weights.row_sums() } else { weights.column_sums() };
        let rounding = matrix.spelling.rounding();
        let mut lines = Self { axis, sums, decimals: Vec::new(), with_zeros: Vec::new(), rounding };
        if rounding * size as f64 > SUM_TOLERANCE {
            let line = |from, to| if axis == Axis::Rows { from } else { to };
            lines.decimals = vec![0; size];
            weights.entries().for_each(|(from, to, _)| lines.decimals[line(from, to)] += 1);
            let diagonal = matrix.faults.iter().map(|fault| fault.from);
            diagonal.for_each(|state| lines.decimals[state] += 1);
            lines.with_zeros = if matrix.traits.every_cell {
                vec![size as u32; size]
            } else {
                lines.decimals.clone()
            };
            for &(from, to) in &matrix.fractions {
                let (decimals, with_zeros) =
                    (&mut lines.decimals[line(from, to)], &mut lines.with_zeros[line(from, to)]);
                *decimals = decimals.saturating_sub(1);
                // Among nothing but fractions, the zeros are exact too.
                *with_zeros = if *decimals == 0 { 0 } else { with_zeros.saturating_sub(1) };
            }
        }
        lines
    }

    pub fn sum(&self, line: usize) -> f64 {
        self.sums[line]
    }

    pub fn is_exact(&self, line: usize, total: f64) -> bool {
        (self.sums[line] - total).abs() <= SUM_TOLERANCE * total
    }

    /// Whether rounding explains the difference between the line's sum and `total`.
    pub fn is_near(&self, line: usize, total: f64) -> bool {
        let miss = self.sums[line] - total;
        let rounded = if miss < 0.0 { &self.with_zeros } else { &self.decimals };
        let explained = self.rounding * f64::from(rounded.get(line).copied().unwrap_or(0));
        miss.abs()
            <= explained.clamp(ALWAYS_FORGIVEN * total, MOST_FORGIVEN * total)
                + SUM_TOLERANCE * total
    }

    /// The lines that are not empty.
    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.sums.len()).filter(|&line| self.sums[line] > 0.0)
    }

    fn all_exact(&self, total: f64) -> bool {
        self.filled().all(|line| self.is_exact(line, total))
    }

    fn all_near(&self, total: f64) -> bool {
        self.filled().all(|line| self.is_near(line, total))
    }

    fn all_leak(&self, total: f64) -> bool {
        self.filled().all(|line| self.sums[line] < total * (1.0 - LEAK - SUM_TOLERANCE))
    }

    fn worst(&self, total: f64) -> usize {
        let miss = |line: usize| (self.sums[line] - total).abs();
        self.filled().min_by(|&a, &b| miss(b).total_cmp(&miss(a))).unwrap_or(0)
    }

    fn noun(&self) -> &'static str {
        if self.axis == Axis::Rows { "row" } else { "column" }
    }

    fn describe(&self, states: &States, line: usize) -> String {
        format!(
            "the {} of state {} sums to {}",
            self.noun(),
            wording::state(states, line),
            rounded(self.sums[line])
        )
    }
}

/// Makes each row that is not empty sum to 1, if the sums show how. The matrix is turned only if
/// `may_turn`.
pub(super) fn settle(matrix: &mut Matrix, may_turn: bool) -> Result<()> {
    if matrix.weights.row_sums().iter().all(|&sum| sum == 0.0 || (sum - 1.0).abs() <= SUM_TOLERANCE)
    {
        return Ok(());
    }
    let totals: &[f64] = if matrix.spelling.percent_signs { &[1.0] } else { &[1.0, 100.0] };
    let rows = Lines::new(matrix, Axis::Rows);
    // A few columns that happen to sum to 1 prove nothing in a list of from and to, nor beside rows
    // that all leak.
    let is_doubted = matrix.traits.from_to || rows.all_leak(1.0);
    let columns = may_turn
        .then(|| Lines::new(matrix, Axis::Columns))
        .filter(|columns| !is_doubted || columns.filled().count() == matrix.states.len());
    let readings = || {
        [Some(&rows), columns.as_ref()]
            .into_iter()
            .flatten()
            .flat_map(|lines| totals.iter().map(move |&total| (lines, total)))
    };
    let exact = readings().find(|&(lines, total)| lines.all_exact(total));
    let Some((lines, total)) =
        exact.or_else(|| readings().find(|&(lines, total)| lines.all_near(total)))
    else {
        let error = refusal(&rows, &matrix.states);
        let could_turn =
            may_turn && columns.is_none() && Lines::new(matrix, Axis::Columns).all_near(1.0);
        return Err(if could_turn {
            error.hint("If it is the columns that sum to 1, use --columns")
        } else {
            error
        });
    };
    if lines.all_leak(total) {
        return Err(may_leak(lines, total, &matrix.states));
    }
    let noun = lines.noun();
    if lines.axis == Axis::Columns {
        matrix.transpose()?;
        matrix.note(
            "columns",
            format!(
                "the columns sum to {total}, so each column holds the chances out of one state"
            ),
        );
    }
    if total != 1.0 {
        matrix.note("percent", format!("the {noun}s sum to 100, so the numbers are percentages"));
    }
    if exact.is_none() {
        let worst = lines.describe(&matrix.states, lines.worst(total));
        matrix.note(
            "rescaled",
            format!(
                "each {noun} was divided by its sum, to make up for rounding: at worst, {worst}"
            ),
        );
    }
    if exact.is_none() || total != 1.0 {
        matrix.weights.normalize_rows();
    }
    Ok(())
}

fn may_leak(lines: &Lines, total: f64, states: &States) -> Error {
    Error::ambiguous(format!(
        "every {} falls short of {total} ({}), so the chain may leak on purpose: \
         --leak NAME sends what is missing to a new absorbing state, \
         --normalize divides each row by its sum, and --rates reads the numbers as rates{}",
        lines.noun(),
        lines.describe(states, lines.worst(total)),
        if lines.axis == Axis::Columns { "; add --columns to any of them" } else { "" },
    ))
}

fn refusal(rows: &Lines, states: &States) -> Error {
    if rows.all_leak(1.0) {
        return may_leak(rows, 1.0, states);
    }
    let near = |total| rows.filled().filter(|&row| rows.is_near(row, total)).count();
    let total = if near(100.0) > near(1.0) { 100.0 } else { 1.0 };
    let row = rows.filled().find(|&row| !rows.is_near(row, total)).unwrap_or(0);
    let leaks =
        looks_like_percentages(rows) || rows.sums.iter().all(|&sum| sum <= 1.0 + SUM_TOLERANCE);
    Error::invalid(format!(
        "{}, not {total}: for counts or weights, --normalize divides each row by its sum; for rates, use --rates{}",
        rows.describe(states, row),
        if leaks { "; --leak NAME sends what is missing to a new absorbing state" } else { "" },
    ))
}

fn looks_like_percentages(rows: &Lines) -> bool {
    rows.filled().any(|row| rows.sum(row) > 50.0)
        && rows.filled().all(|row| rows.sum(row) <= 100.0 || rows.is_near(row, 100.0))
}

/// Adds an absorbing state that takes what each row lacks; from empty rows only if `from_dead_ends`.
pub(super) fn add_leak(matrix: &mut Matrix, name: &str, from_dead_ends: bool) -> Result<()> {
    if name.is_empty() || matrix.states.index_of(name).is_some() {
        return Err(Error::invalid(format!(
            "--leak needs the name of a new state, and {} is none",
            quoted(name)
        )));
    }
    let rows = Lines::new(matrix, Axis::Rows);
    let total =
        if looks_like_percentages(&rows) && !matrix.spelling.percent_signs { 100.0 } else { 1.0 };
    if total != 1.0 {
        matrix.note("percent", "the rows sum to as much as 100, so the numbers are percentages");
    }
    let mut over =
        rows.filled().filter(|&row| rows.sum(row) > total && !rows.is_exact(row, total)).peekable();
    if over.peek().is_some() {
        matrix.note(
            "rescaled",
            format!("rows that rounding took past {total} were divided by their sums"),
        );
    }
    if let Some(row) = over.find(|&row| !rows.is_near(row, total)) {
        return Err(Error::invalid(format!(
            "{}, so nothing is missing for --leak to take",
            rows.describe(&matrix.states, row)
        )));
    }
    let (size, most) =
        (matrix.states.len(), matrix.weights.entry_count() + matrix.states.len() + 1);
    let (mut starts, mut targets, mut values) =
        (vec![0], memory::with_capacity(most)?, memory::with_capacity(most)?);
    for (from, row) in matrix.weights.rows().enumerate() {
        targets.extend_from_slice(row.targets);
        values.extend(row.values.iter().map(|value| value / total.max(rows.sum(from))));
        if rows.sum(from) < total
            && !rows.is_exact(from, total)
            && (from_dead_ends || !row.is_empty())
        {
            targets.push(size as u32);
            values.push((total - rows.sum(from)) / total);
        }
        starts.push(targets.len());
    }
    targets.push(size as u32);
    values.push(1.0);
    starts.push(targets.len());
    matrix.weights = Weights::from_csr(starts, targets, values)?;
    matrix.states = States::named(matrix.states.iter().chain([name.into()]))?;
    Ok(())
}
