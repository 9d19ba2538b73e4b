//! From a source to its listing, whatever the format.

use crate::listing::{Listing, Purpose};
use crate::source::Stream;
use crate::table::{self, Reading};
use crate::text::Text;
use crate::{Error, FileOptions, Format, Layout, MatrixOptions, Notice, Result, Source};
use crate::{dimacs, drn, matrix_market, numpy, tra};

/// Opens `source`, and settles its format: the option, else the extension, else a table.
/// A file that declares another format is never taken for a table.
pub(crate) fn open<'a>(source: Source<'a>, options: &FileOptions) -> Result<(Stream<'a>, Format)> {
    let stream = source.open()?;
    let format = options.format.unwrap_or_else(|| match source.path().and_then(Format::of) {
        named @ (None | Some(Format::Csv | Format::Tsv | Format::Edges)) => {
            stream.declared_format().or(named).unwrap_or(Format::Csv)
        }
        Some(named) => named,
    });
    if matches!(format, Format::Csv | Format::Tsv) {
        stream.check_is_text()?;
    }
    Ok((stream, format))
}

/// Reads the matrix in `source`, and hands it to `interpret`, which also helps to tell a small
/// table from a list.
pub(crate) fn read_matrix<T>(
    source: Source,
    options: &MatrixOptions,
    purpose: Purpose,
    interpret: impl Fn(Listing) -> Result<T>,
) -> Result<T> {
    let named = |mut listing: Listing| {
        if listing.states.is_empty() {
            return Err(Error::invalid("there are no states"));
        }
        if let Some(names) = &options.states {
            listing.rename(names)?;
        }
        // A misspelt name may be behind whatever follows.
        let is_of_names = |notice: &&Notice| matches!(notice.code, "unmatched" | "lookalikes");
        let Some(names) = listing.notices.iter().find(is_of_names).cloned() else {
            return interpret(listing);
        };
        interpret(listing).map_err(|error| error.hint(&format!("Note that {names}")))
    };
    let result = read(source, options, purpose).and_then(|reading| reading.settle(named));
    result.map_err(|error| error.in_file(source))
}

fn read(source: Source, options: &MatrixOptions, purpose: Purpose) -> Result<Reading> {
    if let Source::Matrix(text) = source {
        return table::read_in_place(text, options, purpose);
    }
    let (stream, format) = open(source, &options.file)?;
    let text = |stream| Text::new(stream, options.file.encoding);
    let listing = match format {
        Format::Csv | Format::Tsv => return table::read(text(stream), options, purpose),
        Format::Xlsx => {
            return table::read(table::sheet_as_text(stream, &options.file)?, options, purpose);
        }
        Format::Edges => {
            let options =
                MatrixOptions { layout: options.layout.or(Some(Layout::List)), ..options.clone() };
            return table::read(text(stream), &options, purpose);
        }
        Format::MatrixMarket => matrix_market::read(text(stream)),
        Format::Tra => tra::read(text(stream)),
        Format::Drn => drn::read(text(stream)),
        Format::Dimacs if purpose == Purpose::Chain => {
            Err(Error::unsupported("this is a graph: add --walk for the random walk on it"))
        }
        Format::Dimacs => dimacs::read(text(stream)),
        Format::Npy => numpy::read_dense(&stream.into_store()?),
        Format::Npz => numpy::read_archive(&stream.into_store()?),
    };
    listing.map(Reading::from)
}
