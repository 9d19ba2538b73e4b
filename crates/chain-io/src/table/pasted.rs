//! Matrices as Python, MATLAB, R, Mathematica and LaTeX spell them.

use crate::text::{Text, parse_number};
use crate::wording::quoted;
use crate::{Error, Result};

const OPENING: [char; 2] = ['[', '{'];
const CLOSING: [char; 2] = [']', '}'];

/// Whether a file that starts with `text` holds such a matrix, and not a table.
pub(super) fn is_pasted(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '%']))
        .peekable();
    let Some(&first) = lines.peek() else { return false };
    let first = &first[..first.floor_char_boundary(1 << 16)];
    let opens = first.split_once(OPENING).is_some_and(|(before, after)| {
        let row = after.trim_start_matches(OPENING).split(CLOSING).next().unwrap_or_default();
        let is_nested = after.trim_start().starts_with(OPENING);
        let is_interval = !is_nested && first.contains(')') && before.is_empty();
        let is_code = before.is_empty() || before.trim_end().ends_with(['=', '(']);
        let closes_early =
            !is_nested && after.split_once(CLOSING).is_some_and(|(_, rest)| rest.len() > 2);
        is_code
            && !is_interval
            && !closes_early
            && cells(&row.replace(';', " ")).iter().take(3).all(|cell| parse_number(cell).is_some())
    });
    // With `0.5 0.5;` or `0.5 0.5; 0.1 0.9`, the semicolons end rows rather than cells.
    let is_row = |row: &str| {
        cells(row).len() > 1 && cells(row).iter().all(|cell| parse_number(cell).is_some())
    };
    let ends_rows = first.split_once(';').is_some_and(|(row, rest)| {
        is_row(row)
            && row.contains([' ', '\t', '.'])
            && (rest.is_empty() || lines.clone().count() == 1)
    });
    opens
        || ends_rows
        || first.starts_with("\\begin{")
        || (first.contains("\\begin{") && text.contains("\\end{"))
        || lines.take(2).any(|line| line.starts_with("[1,] "))
}

/// The matrix as a plain table, and whether all its cells are numbers.
pub(super) fn as_table(matrix: &str, is_square: bool) -> Result<(Text<'static>, bool)> {
    // At worst, every other byte becomes a string of its own.
    chain_core::memory::ensure(40.0 * matrix.len() as f64)?;
    let lines = matrix.lines().map(|line| without_comment(line).trim());
    let matrix = with_square_brackets(lines.collect::<Vec<_>>().join("\n"));
    let (mut table, mut all_numbers) = ("sep=;\n".to_owned(), true);
    for row in rows(&matrix)? {
        let cells = cells(&row);
        all_numbers &= cells.iter().all(|cell| cell.is_empty() || parse_number(cell).is_some());
        if !cells.is_empty() {
            table += &cells.join(";");
            table.push('\n');
        }
    }
    if is_square && table.lines().count() == 2 && table.matches(';').count() > 1 {
        return Err(Error::invalid(
            "it is not square, but a single row: end each row with a semicolon, as in \"1/2 1/2; 0.1 0.9\"",
        ));
    }
    // Counting `sep=` as line 0 makes each line's number that of its row.
    Ok((Text::from_bytes(table.into(), 0), all_numbers))
}

fn without_comment(line: &str) -> &str {
    let end = line
        .find("# ")
        .into_iter()
        .chain(line.find(" % ").filter(|&at| line[at..].contains(char::is_alphabetic)))
        .min();
    if line.trim_start().starts_with('%') { "" } else { &line[..end.unwrap_or(line.len())] }
}

fn rows(matrix: &str) -> Result<Vec<String>> {
    if matrix.lines().any(|line| line.starts_with("[1,] ")) {
        // R numbers the rows `[1,]` and the columns `[,1]`.
        let unnumbered = |line: &str| {
            line.split_whitespace()
                .filter(|word| !word.starts_with('['))
                .collect::<Vec<_>>()
                .join(" ")
        };
        return Ok(matrix.lines().map(unnumbered).collect());
    }
    if matrix.contains('&') {
        return latex_rows(matrix);
    }
    let Some((before, opened)) = matrix.split_once(OPENING) else {
        return Ok(matrix.split([';', '\n']).map(str::to_owned).collect());
    };
    let (inner, after) =
        opened.rsplit_once(CLOSING).ok_or_else(|| Error::malformed("a bracket is never closed"))?;
    // A factor in front would change the matrix, and so would whatever else follows, such as `.T`.
    let factor = assigned(before);
    if factor.contains('*')
        || factor.starts_with(|first: char| first.is_ascii_digit() || first == '-')
    {
        return Err(unexpected(factor, "before"));
    }
    let rest = after.trim_matches([',', ')', ';', ' ', '\n']);
    if !rest.is_empty() && (!rest.starts_with("dtype=") || rest.contains(')')) {
        return Err(unexpected(rest, "after"));
    }
    Ok(if inner.contains(OPENING) {
        let row = |piece: &str| {
            piece
                .trim_start_matches([',', ';', ' ', '\t', '\n'])
                .trim_start_matches(OPENING)
                .to_owned()
        };
        inner.split(CLOSING).map(row).collect()
    } else {
        inner.replace("...\n", " ").split([';', '\n']).map(str::to_owned).collect()
    })
}

fn unexpected(text: &str, place: &str) -> Error {
    Error::malformed(format!("unexpected {} {place} the matrix", quoted(text)))
}

/// What follows `P =` or `P <-`.
fn assigned(text: &str) -> &str {
    let value = text.rsplit('=').next().and_then(|value| value.rsplit("<-").next());
    value.unwrap_or_default().trim()
}

/// Respells `((1, 0), (0, 1))` and R's `rbind(c(1, 0), c(0, 1))`. Other calls, such as `cbind`, may
/// mean another matrix, and are left to be refused.
fn with_square_brackets(matrix: String) -> String {
    let (before, rows) = matrix.split_at(matrix.find(['(', '[']).unwrap_or(0));
    let is_plain = matches!(assigned(before), "" | "rbind")
        && rows.starts_with(['(', '['])
        && !rows.contains(|letter: char| letter.is_alphabetic() && !"ceE".contains(letter));
    if is_plain { rows.replace("c(", "(").replace('(', "[").replace(')', "]") } else { matrix }
}

/// The rows of the innermost environment, such as `pmatrix` or `array`.
fn latex_rows(matrix: &str) -> Result<Vec<String>> {
    let past_group = |text| str::split_once(text, '}').unwrap_or_default().1;
    let (body, after) = matrix.split_once("\\end{").unwrap_or((matrix, ""));
    let (before, body) = match body.rsplit_once("\\begin{") {
        Some((before, body)) if body.starts_with("array}") => {
            (before, past_group(past_group(body)))
        }
        Some((before, body)) => (before, past_group(body)),
        None => ("", body),
    };
    for (text, place) in [(assigned(before), "before"), (past_group(after), "after")] {
        if text.contains(|mark: char| mark.is_ascii_digit() || mark == '^') {
            return Err(unexpected(text.trim(), place));
        }
    }
    let row = |row: &str| row.split('&').map(latex_cell).collect::<Vec<_>>().join(" ");
    Ok(body.split("\\\\").map(row).collect())
}

/// Respells `\frac{1}{2}`, `-\tfrac12`, `50\%` and `0{,}5`.
fn latex_cell(cell: &str) -> String {
    let cell = cell.trim().replace("\\%", "%").replace("{,}", ",");
    let fraction = || {
        let (sign, command) =
            cell.split_once('\\').filter(|(sign, _)| matches!(sign.trim(), "" | "-"))?;
        let parts = command.split_once("frac")?.1.trim_start();
        let (above, below) = match parts.strip_prefix('{') {
            Some(parts) => parts.split_once('}')?,
            None => parts.split_at_checked(1)?,
        };
        Some(format!("{}{}/{}", sign.trim(), above.trim(), below.trim_matches(['{', '}', ' '])))
    };
    fraction().unwrap_or(cell)
}

/// Spaces and commas both separate, but for the commas of `0,5 0,5`.
fn cells(row: &str) -> Vec<String> {
    let row = row.split('/').map(str::trim).collect::<Vec<_>>().join("/").replace(" %", "%");
    let words: Vec<_> = row.split_whitespace().collect();
    let is_decimal = |word: &&str| {
        !word.contains(',')
            || (!word.ends_with(',')
                && word.matches([',', '.']).count() == 1
                && parse_number(word).is_some())
    };
    if words.len() != 1 && words.iter().all(is_decimal) {
        return words.into_iter().map(str::to_owned).collect();
    }
    let pieces = row.trim_end_matches(',').split(',');
    let words = |piece: &str| {
        if piece.trim().is_empty() {
            vec![String::new()]
        } else {
            piece.split_whitespace().map(str::to_owned).collect()
        }
    };
    pieces.flat_map(words).collect()
}
