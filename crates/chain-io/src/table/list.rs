//! Lists of transitions or edges: from, to, and perhaps a number.

use super::head::is_textual;
use super::list_plan::ListPlan;
use super::vocabulary::is_total;
use super::{Cell, Head, Kind, Records};
use crate::entries::Entries;
use crate::listing::{Listing, Purpose, Traits};
use crate::text::{Block, NameTable, Number, Spelling, Text, Unresolved, is_dash, whole_number};
use crate::wording::quoted;
use crate::{Error, MatrixOptions, Notice, Result};

#[derive(Default)]
struct Part {
    entries: Entries,
    unresolved: Unresolved,
    has_totals: bool,
}

pub(super) fn read(
    text: Text,
    plan: &ListPlan,
    head: &Head,
    options: &MatrixOptions,
    purpose: Purpose,
) -> Result<Listing> {
    let (mut names, mut entries, mut has_totals) =
        (NameTable::default(), Entries::default(), false);
    let reader = Reader {
        plan,
        head,
        purpose,
        spelling: head.spelling(&options.file),
        value_of_empty: value_of_empty(plan, head),
    };
    text.parse_naming(
        &mut names,
        |names, block, part| reader.parse(names, block, part),
        |names, part: &mut Part| {
            let Entries { sources, targets, .. } = &mut part.entries;
            let in_order = sources.iter_mut().zip(targets).flat_map(|(from, to)| [from, to]);
            names.resolve(in_order, &mut part.unresolved)
        },
        |part, scale| {
            has_totals |= part.has_totals;
            entries.append(&part.entries, scale)
        },
    )?;
    if plan.header.is_none() && options.file.header.is_none() {
        check_first_row(&entries, names.names().len(), head, plan)?;
    }
    let traits = Traits {
        from_to: true,
        bare_pairs: plan.number.is_none(),
        calls_itself_directed: head.calls_itself_directed,
        ..Traits::default()
    };
    let lookalikes = names.lookalikes(0, "states");
    let mut listing = Listing::from_entries(names.into_names().into(), entries, traits);
    if has_totals {
        listing.notices.push(Notice::new("totals", "left out a row of totals"));
    }
    listing.notices.extend(super::unused_columns(plan.unused.iter()).into_iter().chain(lookalikes));
    Ok(listing)
}

/// Empty means 0, unless the whole column is empty, as after a trailing separator.
fn value_of_empty(plan: &ListPlan, head: &Head) -> f64 {
    let is_used = |column| head.records.iter().any(|row| row.kind(column).is_number());
    if plan.number.is_some_and(is_used) { 0.0 } else { 1.0 }
}

struct Reader<'a> {
    spelling: Spelling,
    value_of_empty: f64,
    plan: &'a ListPlan,
    head: &'a Head,
    purpose: Purpose,
}

impl Reader<'_> {
    fn parse(&self, names: &NameTable, block: &Block, part: &mut Part) -> Result<()> {
        let plan = self.plan;
        part.entries.restart(&self.spelling);
        let (mut records, mut cells) =
            (Records::new(block.text()?, block.first_line, self.head.dialect), Vec::new());
        let takes_pairs = (plan.from, plan.to) == (0, 1)
            && (plan.number.is_none() || self.purpose != Purpose::Chain);
        loop {
            if takes_pairs {
                read_whole_pairs(&mut records, names, part);
            }
            if !records.next_filled(&mut cells)? {
                break;
            }
            let cell = |column| cells.get(column).copied().unwrap_or_default();
            let (from, to): (Cell, Cell) = (cell(plan.from), cell(plan.to));
            if from.is_empty() || to.is_empty() {
                if cells.iter().any(|cell| is_total(cell.text)) {
                    part.has_totals = true;
                    continue;
                }
                let found = cells.iter().find(|cell| !cell.is_empty()).map_or("", |cell| cell.text);
                let message = format!(
                    "the row needs two states, but one is missing beside {}",
                    quoted(found)
                );
                return Err(Error::malformed(message).at(records.line));
            }
            // Joining files repeats their header.
            if plan
                .header
                .as_ref()
                .is_some_and(|[first, second]| from.text == first && to.text == second)
                && !plan.number.is_some_and(|column| Kind::of(cell(column).text).is_number())
            {
                continue;
            }
            let number = self
                .number(&cells, &mut part.entries.spelling)
                .map_err(|error| error.at(records.line))?;
            let from = names.look_up(&from.name(), &mut part.unresolved);
            let to = names.look_up(&to.name(), &mut part.unresolved);
            part.entries.push(from, to, number, records.line);
        }
        names.retry(&mut part.unresolved);
        Ok(())
    }

    #[inline]
    fn number(&self, cells: &[Cell], spelling: &mut Spelling) -> Result<Number> {
        let cell = self.plan.number.and_then(|column| cells.get(column));
        if cell.is_some_and(|cell| cell.text.starts_with('{')) {
            return weight_in_dictionary(cells, spelling);
        }
        if let Some(extra) = cells.iter().skip(self.plan.end).find(|cell| !cell.is_empty()) {
            return Err(self.too_many_cells(extra));
        }
        match cell {
            None if self.plan.number.is_some() && self.purpose == Purpose::Chain => {
                Err(Error::malformed("the row has no number, though others have"))
            }
            None => Ok(Number::Decimal(1.0)),
            Some(cell) if cell.is_empty() => Ok(Number::Decimal(self.value_of_empty)),
            Some(cell) => match spelling.read(cell.text) {
                Some(number) => Ok(number),
                None if is_dash(cell.text) => Ok(Number::Decimal(0.0)),
                None => Err(self.hinted(format!("{} is not a number", quoted(cell.text)))),
            },
        }
    }

    #[cold]
    fn too_many_cells(&self, extra: &Cell) -> Error {
        let error = self.hinted(format!("the row has a cell too many: {}", quoted(extra.text)));
        error.hint(
            "A list has from, to and a number; more columns need a header that names those three",
        )
    }

    #[cold]
    fn hinted(&self, message: String) -> Error {
        let error = Error::malformed(message);
        if self.purpose == Purpose::Graph {
            error.hint("--unweighted reads only the two vertices")
        } else if self.plan.number.is_some_and(|column| is_textual(&self.head.records, column)) {
            error.hint("If this is a log of events, `chain fit` estimates a chain from it")
        } else {
            error
        }
    }
}

/// The names are looked up afterwards, in a loop of their own, so that the cache misses overlap.
#[inline(always)]
fn read_whole_pairs(records: &mut Records, names: &NameTable, part: &mut Part) {
    let Part { entries, unresolved, .. } = part;
    let start = entries.len();
    while let Some((from, to)) = records.next_whole_pair() {
        entries.push(from, to, Number::Decimal(1.0), 0);
    }
    for (from, to) in entries.sources[start..].iter_mut().zip(&mut entries.targets[start..]) {
        *from = names.look_up_whole(*from, unresolved);
        *to = names.look_up_whole(*to, unresolved);
    }
}

/// NetworkX writes `a b {}` or `a b {'weight': 2}`.
fn weight_in_dictionary(cells: &[Cell], spelling: &mut Spelling) -> Result<Number> {
    let mut from_key =
        cells.iter().skip_while(|cell| cell.text.trim_start_matches('{') != "'weight':");
    let Some(weight) = from_key.nth(1) else { return Ok(Number::Decimal(1.0)) };
    // NumPy's numbers print as `np.float64(2.5)`.
    let text = weight.text.trim_end_matches([',', '}', ')']).rsplit('(').next().unwrap_or_default();
    spelling
        .read(text)
        .ok_or_else(|| Error::malformed(format!("the weight {} is not a number", quoted(text))))
}

/// Refuses a first row of bare pairs that could be a header in unknown words, or the two counts
/// that many programs write first. Either would quietly add states.
fn check_first_row(entries: &Entries, states: usize, head: &Head, plan: &ListPlan) -> Result<()> {
    let Entries { sources, targets, .. } = entries;
    let Some(row) = head.records.iter().find(|row| row.span.start == plan.start) else {
        return Ok(());
    };
    // pandas heads a column of counts that has no name with 0.
    let is_pair = row.count() == 2
        || (row.count() == 3 && plan.number.is_some_and(|column| row.cell(column) == "0"));
    if sources.len() < 3 || !is_pair || targets[0] == 0 {
        return Ok(());
    }
    let is_alone = |state: u32| !sources[1..].contains(&state) && !targets[1..].contains(&state);
    let (states, rows) = (states as u64, sources.len() as u64 - 1);
    let count = |column| whole_number(row.cell(column).as_bytes());
    let (could_be, sign) = match (count(plan.from), count(plan.to)) {
        (Some(first), Some(second)) if row.count() == 2 => (
            second == rows && first + 2 >= states && (is_alone(0) || is_alone(1)),
            "the numbers of vertices and edges",
        ),
        (None, _) => {
            let are_words =
                [plan.from, plan.to].iter().all(|&column| row.cell(column).chars().count() > 2);
            let others_recur = states - 2 < 2 * rows;
            (
                are_words && others_recur && !head.is_spaced() && is_alone(0) && is_alone(1),
                "a header",
            )
        }
        _ => return Ok(()),
    };
    let (from, to) = (quoted(row.cell(plan.from)), quoted(row.cell(plan.to)));
    let message = format!(
        "{from} and {to} could be {sign}, or else states: --header yes leaves the row out, and --header no keeps it"
    );
    if could_be { Err(Error::ambiguous(message).at(row.line)) } else { Ok(()) }
}
