//! Excel workbooks. A sheet is respelled as CSV, so that one set of rules serves both.

use std::fmt::Write;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::vocabulary::UNCALCULATED;
use crate::limits::MAX_WORKBOOK_BYTES;
use crate::source::{ReadSeek, Stream};
use crate::text::Text;
use crate::wording::{listed, quoted};
use crate::{Error, FileOptions, Result};

type Workbook<'a> = Xlsx<Box<dyn ReadSeek + 'a>>;

/// The cells of a sheet as text, and for each row its number, its end and its number of cells.
#[derive(Default)]
struct Sheet {
    text: String,
    rows: Vec<(u32, usize, u32)>,
    cells: usize,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::malformed(format!("this is not a readable .xlsx workbook: {error}"))
}

fn check_size(bytes: u128) -> Result<()> {
    if bytes > MAX_WORKBOOK_BYTES.into() {
        let limit = MAX_WORKBOOK_BYTES >> 20;
        return Err(Error::too_large(format!(
            "the workbook unpacks past the limit of {limit} MiB: save the sheet as CSV"
        )));
    }
    Ok(chain_core::memory::ensure(2.0 * bytes as f64)?)
}

/// The sheet that the options name, or else the only visible one that holds data.
pub(crate) fn sheet_as_text(stream: Stream, options: &FileOptions) -> Result<Text<'static>> {
    let store = stream.into_store()?;
    let archive = zip::ZipArchive::new(store.reader_at(0)?).map_err(damaged)?;
    let sizes = (0..archive.len())
        .filter_map(|index| archive.by_index_data(index).ok())
        .map(|member| u128::from(member.size()));
    check_size(sizes.sum())?;
    let mut workbook = Workbook::new(store.reader_at(0)?).map_err(damaged)?;
    let all = workbook.sheets_metadata().to_vec();
    if let Some(name) = &options.sheet {
        let Some(found) = all.iter().find(|sheet| sheet.name.to_lowercase() == name.to_lowercase())
        else {
            let names = listed(all.iter().map(|sheet| quoted(&sheet.name)));
            return Err(Error::invalid(format!(
                "there is no sheet {}: the sheets are {names}",
                quoted(name)
            )));
        };
        return Sheet::read(&mut workbook, &found.name, usize::MAX)?.into_text();
    }
    // Sheets of notes are passed over, if another has more to offer.
    let mut ranked = Vec::new();
    for sheet in all
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
    {
        let start = Sheet::read(&mut workbook, &sheet.name, 100)?;
        ranked.push(([start.cells > 0, start.cells > 3 && start.rows.len() > 1], &sheet.name));
    }
    let best = ranked.iter().map(|(rank, _)| *rank).max();
    ranked.retain(|(rank, _)| Some(*rank) == best);
    match ranked[..] {
        [] | [([false, _], _), ..] => Err(Error::invalid("no visible sheet holds anything")),
        [(_, name)] => Sheet::read(&mut workbook, name, usize::MAX)?.into_text(),
        _ => {
            let names = listed(ranked.iter().map(|(_, name)| quoted(name)));
            Err(Error::ambiguous(format!(
                "several sheets hold data: choose one of {names} with --sheet"
            )))
        }
    }
}

impl Sheet {
    fn read(workbook: &mut Workbook, name: &str, most_rows: usize) -> Result<Self> {
        let (mut reader, mut sheet) =
            (workbook.worksheet_cells_reader(name).map_err(damaged)?, Self::default());
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            if sheet.rows.len() > most_rows {
                break;
            }
            match (&cell.value, cell.formula) {
                (DataRef::Empty, None) => {}
                (DataRef::Empty, Some(_)) => {
                    sheet.push(cell.pos, &DataRef::SharedString(UNCALCULATED))?
                }
                (value, _) => sheet.push(cell.pos, value)?,
            }
        }
        Ok(sheet)
    }

    fn push(&mut self, (row, column): (u32, u32), value: &DataRef) -> Result<()> {
        const SHEET_ROWS: u32 = 1 << 20;
        const SHEET_COLUMNS: u32 = 1 << 14;
        let written = match self.rows.last() {
            _ if row >= SHEET_ROWS || column >= SHEET_COLUMNS => {
                return Err(damaged("a cell is outside the sheet"));
            }
            Some(&(last, _, count)) if (row, column) < (last, count) => {
                return Err(damaged("its cells are out of order"));
            }
            Some(&(last, _, count)) if last == row => {
                self.rows.pop();
                count - 1
            }
            _ => 0,
        };
        self.text.extend(std::iter::repeat_n(',', (column - written) as usize));
        let _ = match value {
            DataRef::Int(number) => write!(self.text, "{number}"),
            DataRef::Float(number) => {
                self.text.write_str(zmij::Buffer::new().format(*number).trim_end_matches(".0"))
            }
            DataRef::Bool(truth) => self.text.write_str(if *truth { "TRUE" } else { "FALSE" }),
            DataRef::DateTime(time) if time.is_duration() => write!(self.text, "{}", time.as_f64()),
            DataRef::DateTime(time) => {
                let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
                write!(
                    self.text,
                    "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
                )
            }
            DataRef::Error(error) => write!(self.text, "\"{error}\""),
            DataRef::SharedString(text) => write!(self.text, "\"{}\"", text.replace('"', "\"\"")),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                write!(self.text, "\"{}\"", text.replace('"', "\"\""))
            }
            DataRef::Empty => Ok(()),
        };
        self.rows.push((row, self.text.len(), column + 1));
        self.cells += 1;
        if self.text.len() as u64 > MAX_WORKBOOK_BYTES { check_size(u128::MAX) } else { Ok(()) }
    }

    /// Pads every row to the widest, and keeps the empty ones, so that lines have the rows' numbers.
    fn into_text(self) -> Result<Text<'static>> {
        let width = self.rows.iter().map(|&(_, _, count)| count).max().unwrap_or(0);
        check_size(self.text.len() as u128 + self.rows.len() as u128 * u128::from(width))?;
        let (mut text, mut start, mut next_row) = ("sep=,\n".to_owned(), 0, 0);
        for &(row, end, count) in &self.rows {
            text.extend(std::iter::repeat_n('\n', (row - next_row) as usize));
            text += &self.text[start..end];
            text.extend(std::iter::repeat_n(',', (width - count) as usize).chain(['\n']));
            (start, next_row) = (end, row + 1);
        }
        Ok(Text::from_bytes(text.into(), 0))
    }
}
