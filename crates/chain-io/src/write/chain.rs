//! Chains, in every format that can hold one.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use chain_core::{Chain, Row};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::npy::write_header;
use super::text;
use crate::{
    Error, Format, Labels, Notice, NpyElement, NpyWriter, Output, Result, write_file, write_npy,
};

/// The most entries that are written, as dense cells or as listed transitions.
const MAX_WRITTEN: usize = 1 << 33;

/// The rows of a chain as files hold them: rates get the diagonal that makes each row sum to 0.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a>(pub &'a dyn Chain);

impl<'a> Rows<'a> {
    pub fn size(self) -> usize {
        self.0.state_count()
    }

    fn has_diagonal(self, row: Row) -> bool {
        self.0.is_continuous() && !row.is_empty()
    }

    pub fn len(self, from: usize) -> usize {
        let row = self.0.weights().row(from);
        row.len() + usize::from(self.has_diagonal(row))
    }

    pub fn entry_count(self) -> usize {
        let weights = self.0.weights();
        let diagonal =
            if self.0.is_continuous() { self.size() - weights.empty_rows().count() } else { 0 };
        weights.entry_count() + diagonal
    }

    pub fn get(self, from: usize) -> (Cow<'a, [u32]>, Cow<'a, [f64]>) {
        let row = self.0.weights().row(from);
        if !self.has_diagonal(row) {
            return (row.targets.into(), row.values.into());
        }
        let at = row.targets.partition_point(|&to| (to as usize) < from);
        let targets = [&row.targets[..at], &[from as u32], &row.targets[at..]].concat();
        (targets.into(), [&row.values[..at], &[-row.sum()], &row.values[at..]].concat().into())
    }

    /// One row with its zeros, in `scratch` unless it has none.
    pub fn dense<'b>(self, from: usize, scratch: &'b mut Vec<f64>) -> Cow<'b, [f64]>
    where
        'a: 'b,
    {
        let (targets, values) = self.get(from);
        if values.len() == self.size() {
            return values;
        }
        scratch.clear();
        scratch.resize(self.size(), 0.0);
        targets.iter().zip(&*values).for_each(|(&to, &value)| scratch[to as usize] = value);
        Cow::Borrowed(scratch)
    }
}

fn format_for(path: &Path) -> Result<Format> {
    match Format::of(path) {
        Some(
            format @ (Format::Csv
            | Format::Tsv
            | Format::MatrixMarket
            | Format::Tra
            | Format::Npy
            | Format::Npz),
        ) => Ok(format),
        _ => {
            let message = "a chain is written as .csv, .tsv, .txt, .mtx, .tra, .npy or .npz, each perhaps with .gz";
            Err(Error::unsupported(message).in_file(path.display()))
        }
    }
}

/// Checks that a chain can be written in the format that the extension of `path` selects.
///
/// # Errors
/// If it cannot.
pub fn check_chain_path(path: impl AsRef<Path>) -> Result<()> {
    format_for(path.as_ref()).map(drop)
}

/// Writes a chain, whole or not at all, in the format that the extension of `path` selects.
///
/// Every number reads back to the same bits. Only CSV and TSV hold the states' names: a notice says
/// when they are lost. A `.tra` file is in Storm's dialect, and gets a `.lab` file beside it.
///
/// # Errors
/// If the format cannot hold a chain, the file would be absurdly large, or writing fails.
pub fn write_chain(path: impl AsRef<Path>, chain: &dyn Chain) -> Result<Vec<Notice>> {
    write_labelled_chain(path, chain, &Labels::default())
}

/// As [`write_chain`], with labels for the `.lab` file beside a `.tra` file.
///
/// # Errors
/// As for [`write_chain`].
pub fn write_labelled_chain(
    path: impl AsRef<Path>,
    chain: &dyn Chain,
    labels: &Labels,
) -> Result<Vec<Notice>> {
    let path = path.as_ref();
    let (format, rows) = (format_for(path)?, Rows(chain));
    let count = if format == Format::Npy {
        rows.size().saturating_mul(rows.size())
    } else {
        chain.weights().entry_count()
    };
    if count > MAX_WRITTEN {
        let help = if format == Format::Npy { "; .npz leaves out the zeros" } else { "" };
        let message =
            format!("it would hold {count} numbers, past the limit of {MAX_WRITTEN}{help}");
        return Err(Error::too_large(message).in_file(path.display()));
    }
    match format {
        Format::Csv => write_file(path, |out| text::write_csv(out, rows, b',')),
        Format::Tsv => write_file(path, |out| text::write_csv(out, rows, b'\t')),
        Format::MatrixMarket => write_file(path, |out| text::write_matrix_market(out, rows)),
        Format::Npy => write_file(path, |out| write_dense(out, rows)),
        Format::Npz => write_file(path, |out| write_sparse(out, rows)),
        _ => write_tra(path, chain, labels),
    }?;
    let mut notices = Vec::new();
    if !matches!(format, Format::Csv | Format::Tsv) && chain.states().first_number().is_none() {
        let first = usize::from(format == Format::MatrixMarket);
        if chain.states() != &chain_core::States::numbered_from(first, rows.size()) {
            let message = format!(
                "{} holds no names: its states are counted from {first}, in the same order; .csv keeps names",
                path.display()
            );
            notices.push(Notice::new("names", message));
        }
    }
    if format != Format::Tra && !labels.is_empty() {
        notices.push(Notice::new(
            "labels",
            format!("{} holds no labels; .tra keeps them", path.display()),
        ));
    }
    Ok(notices)
}

fn write_tra(path: &Path, chain: &dyn Chain, labels: &Labels) -> Result<()> {
    let lab_path = Labels::path_beside(path);
    let mut lab_text = Vec::new();
    labels_for_storm(chain, labels).write(&mut lab_text)?;
    // The pair is replaced as one, but a lone file of labels belongs to something else.
    if !path.exists() && std::fs::read(&lab_path).is_ok_and(|older| older != lab_text) {
        let message = format!(
            "it would be replaced by the labels of {}: move it, or choose another name",
            path.display()
        );
        return Err(Error::invalid(message).in_file(lab_path.display()));
    }
    let mut lab = Output::create(&lab_path)?;
    lab.write_all(&lab_text)
        .and_then(|()| lab.flush())
        .map_err(|error| Error::from(error).in_file(lab_path.display()))?;
    write_file(path, |out| text::write_storm(out, chain))?;
    lab.finish()
}

/// Storm needs an initial state. Names become labels, where they are words that Storm can take.
fn labels_for_storm(chain: &dyn Chain, labels: &Labels) -> Labels {
    let mut all = labels.clone();
    if chain.states().first_number().is_none() && labels.is_empty() {
        let is_word = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        for (state, name) in chain.states().iter().enumerate().filter(|(_, name)| is_word(name)) {
            all.declare(&name).push(state as u32);
        }
    }
    if all.get("init").is_none() {
        all.declare("init").push(0);
    }
    all
}

fn write_dense(out: &mut Output, rows: Rows) -> io::Result<()> {
    let (mut array, mut scratch) = (NpyWriter::new(out, &[rows.size(); 2])?, Vec::new());
    (0..rows.size()).try_for_each(|from| array.write(&rows.dense(from, &mut scratch)))?;
    array.finish().map(drop)
}

/// The members of `scipy.sparse.save_npz`, for a CSR array.
fn write_sparse(out: &mut Output, rows: Rows) -> io::Result<()> {
    let (size, count) = (rows.size(), rows.entry_count());
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(count > 1 << 28 || size > 1 << 28);
    let mut zip = ZipWriter::new_stream(out);
    // A sparse matrix of probabilities is already laid out as the file wants it.
    let weights = rows.0.weights();
    let is_as_stored =
        !rows.0.is_continuous() && !weights.has_uniform_rows() && count < size * size;
    let whole = is_as_stored.then(|| weights.to_sprs()).transpose().map_err(Error::from)?;
    let whole = whole.as_deref();

    zip.start_file("indices.npy", options)?;
    let indices = whole.map(|matrix| bytemuck::cast_slice(matrix.indices()));
    write_rows::<i32>(&mut zip, count, indices, size, |from, piece| {
        piece.extend_from_slice(bytemuck::cast_slice(&rows.get(from).0))
    })?;

    zip.start_file("indptr.npy", options)?;
    let mut end = 0;
    let mut next_end = |row: usize| {
        end = match whole {
            Some(matrix) => matrix.indptr().raw_storage()[row],
            None => end + row.checked_sub(1).map_or(0, |before| rows.len(before)),
        };
        end
    };
    if i32::try_from(count).is_ok() {
        write_rows(&mut zip, size + 1, None, size + 1, |row, piece| {
            piece.push(next_end(row) as i32)
        })?;
    } else {
        write_rows(&mut zip, size + 1, None, size + 1, |row, piece| {
            piece.push(next_end(row) as i64)
        })?;
    }

    zip.start_file("format.npy", options)?;
    write_header(&mut zip, "|S3", &[])?;
    zip.write_all(b"csr")?;
    zip.start_file("shape.npy", options)?;
    write_npy(&mut zip, &[2], &[size as i64; 2])?;
    zip.start_file("data.npy", options)?;
    write_rows(&mut zip, count, whole.map(|matrix| matrix.data()), size, |from, piece| {
        piece.extend_from_slice(&rows.get(from).1)
    })?;
    zip.start_file("_is_array.npy", options)?;
    write_header(&mut zip, "|b1", &[])?;
    zip.write_all(&[1])?;
    Ok(zip.finish().map(drop)?)
}

/// Writes an array of `count` elements: `whole`, or else what `push` adds for each of `rows`.
fn write_rows<T: NpyElement>(
    out: impl Write,
    count: usize,
    whole: Option<&[T]>,
    rows: usize,
    mut push: impl FnMut(usize, &mut Vec<T>),
) -> io::Result<()> {
    if let Some(whole) = whole {
        return write_npy(out, &[count], whole);
    }
    let (mut array, mut piece) = (NpyWriter::new(out, &[count])?, Vec::new());
    for row in 0..rows {
        push(row, &mut piece);
        if piece.len() >= 1 << 15 || row + 1 == rows {
            array.write(&piece)?;
            piece.clear();
        }
    }
    array.finish().map(drop)
}
