//! Chains as NumPy's and SciPy's arrays.

use std::io::{self, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::npy::write_header;
use super::rows::Rows;
use crate::{Error, NpyElement, NpyWriter, Output, write_npy};

pub(super) fn write_dense(out: &mut Output, rows: Rows) -> io::Result<()> {
    let (mut array, mut scratch) = (NpyWriter::new(out, &[rows.size(); 2])?, Vec::new());
    (0..rows.size()).try_for_each(|from| array.write(&rows.dense(from, &mut scratch)))?;
    array.finish().map(drop)
}

/// The members of `scipy.sparse.save_npz`, for a CSR array.
pub(super) fn write_sparse(out: &mut Output, rows: Rows) -> io::Result<()> {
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
