//! `.npz` archives, as `scipy.sparse.save_npz` writes them.

use std::io::Read;

use chain_core::Weights;
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use super::array::{Array, Element, read_header};
use super::{dense_listing, square_size};
use crate::entries::Entries;
use crate::limits::check_state_count;
use crate::listing::{Body, Listing};
use crate::source::{ReadSeek, Store};
use crate::wording::{counted, quoted};
use crate::{Error, Result};

/// No deflated stream unpacks to more than this many times its length.
const MAX_DEFLATE_RATIO: u64 = 1032;

struct Archive<'a> {
    store: &'a Store<'a>,
    zip: ZipArchive<Box<dyn ReadSeek + 'a>>,
}

fn damaged(error: ZipError) -> Error {
    Error::malformed(format!("this is not a whole .npz archive: {error}"))
}

impl Archive<'_> {
    fn index_of(&self, name: &str) -> Result<usize> {
        self.zip
            .index_for_name(&format!("{name}.npy"))
            .ok_or_else(|| Error::malformed(format!("the archive has no member {name:?}")))
    }

    fn array(&mut self, index: usize) -> Result<Array<'_>> {
        let member = self.zip.by_index(index).map_err(damaged)?;
        match (member.compression(), member.data_start()) {
            (CompressionMethod::Stored, Some(start)) => {
                Array::in_store(self.store, start, member.size(), Some(member.crc32()))
            }
            _ => {
                let length = member.size().min(self.store.size().saturating_mul(MAX_DEFLATE_RATIO));
                Array::in_stream(member, length)
            }
        }
    }

    fn read<T: Element>(&mut self, name: &str) -> Result<Vec<T>> {
        self.array(self.index_of(name)?)?.read()
    }

    /// The three letters that name the layout, which are stored as bytes or as UTF-32.
    fn layout(&mut self) -> Result<Vec<u8>> {
        let mut member = self.zip.by_index(self.index_of("format")?).map_err(damaged)?;
        read_header(&mut member)?;
        let mut letters = Vec::new();
        member.take(64).read_to_end(&mut letters)?;
        letters.retain(|&byte| byte != 0);
        Ok(letters)
    }

    fn compressed(&mut self, size: usize, by_columns: bool) -> Result<Listing> {
        let starts: Vec<usize> = self.read("indptr")?;
        let (mut targets, mut values): (Vec<u32>, Vec<f64>) =
            (self.read("indices")?, self.read("data")?);
        let count = starts.last().copied().unwrap_or_default();
        if starts.len() != size + 1 || starts[0] != 0 || count > targets.len().min(values.len()) {
            return Err(inconsistent());
        }
        // SciPy may keep unused room at the end.
        targets.truncate(count);
        values.truncate(count);
        let listing = Listing::binary(size, &mut values, |at| {
            let line = starts.partition_point(|&start| start <= at).saturating_sub(1);
            if by_columns { (targets[at] as usize, line) } else { (line, targets[at] as usize) }
        });
        let weights = Weights::from_csr(starts, targets, values)?;
        Ok(Listing {
            body: Body::Matrix(if by_columns { weights.transpose()? } else { weights }),
            ..listing
        })
    }

    fn coordinates(&mut self) -> Result<Entries> {
        let (sources, targets) = if self.index_of("coords").is_ok() {
            let mut sources: Vec<u32> = self.array(self.index_of("coords")?)?.read_by_rows()?;
            let targets = sources.split_off(sources.len() / 2);
            (sources, targets)
        } else {
            (self.read("row")?, self.read("col")?)
        };
        Ok(Entries { sources, targets, values: self.read("data")?, ..Entries::default() })
    }

    /// Row k of the data is the diagonal at offset k, indexed by column.
    fn diagonals(&mut self, size: usize) -> Result<Entries> {
        let offsets: Vec<i64> = self.read("offsets")?;
        let (data, [_, width]) = self.shaped_data()?;
        let mut entries = Entries::default();
        entries.make_room(data.len())?;
        for (&offset, diagonal) in offsets.iter().zip(data.chunks(width.max(1))) {
            for (to, &value) in diagonal.iter().enumerate().take(size) {
                let from = (to as i64).saturating_sub(offset);
                if (0..size as i64).contains(&from) && value != 0.0 {
                    entries.sources.push(from as u32);
                    entries.targets.push(to as u32);
                    entries.values.push(value);
                }
            }
        }
        Ok(entries)
    }

    /// The data are dense blocks, which `indptr` and `indices` place as they would single entries.
    fn blocks(&mut self, size: usize) -> Result<Entries> {
        let (starts, columns): (Vec<usize>, Vec<u32>) =
            (self.read("indptr")?, self.read("indices")?);
        let (data, [count, height, width]) = self.shaped_data()?;
        let divides = |side: usize| side > 0 && size.is_multiple_of(side);
        if !divides(height)
            || !divides(width)
            || starts.len() != size / height + 1
            || starts[0] != 0
            || !starts.is_sorted()
            || starts[size / height] > count.min(columns.len())
            || columns.iter().any(|&column| column as usize >= size / width)
        {
            return Err(inconsistent());
        }
        check_state_count(size as u64, data.len())?;
        let mut entries = Entries::default();
        entries.make_room(data.len())?;
        for from in 0..size {
            for block in starts[from / height]..starts[from / height + 1] {
                let row = &data[(block * height + from % height) * width..][..width];
                entries.sources.extend(std::iter::repeat_n(from as u32, width));
                entries.targets.extend((columns[block] * width as u32..).take(width));
                entries.values.extend_from_slice(row);
            }
        }
        Ok(entries)
    }

    /// The member `data` row after row, and its shape.
    fn shaped_data<const N: usize>(&mut self) -> Result<(Vec<f64>, [usize; N])> {
        let array = self.array(self.index_of("data")?)?;
        let shape = <[u64; N]>::try_from(&array.shape[..]).map_err(|_| inconsistent())?;
        Ok((array.read_by_rows()?, shape.map(|side| side as usize)))
    }
}

fn inconsistent() -> Error {
    Error::malformed("the members of the archive do not describe a matrix of its shape")
}

fn entries_listing(size: usize, mut entries: Entries) -> Result<Listing> {
    check_state_count(size as u64, entries.len())?;
    let Entries { sources, targets, values, .. } = &mut entries;
    let in_range = sources.iter().chain(&*targets).all(|&state| (state as usize) < size);
    if !in_range || sources.len() != values.len() || targets.len() != values.len() {
        return Err(inconsistent());
    }
    let listing = Listing::binary(size, values, |at| (sources[at] as usize, targets[at] as usize));
    Ok(Listing { body: Body::Entries(entries), ..listing })
}

/// Reads a sparse matrix, or the only array of an archive that `numpy.savez` wrote.
pub(crate) fn read_archive(store: &Store) -> Result<Listing> {
    let mut archive =
        Archive { store, zip: ZipArchive::new(store.reader_at(0)?).map_err(damaged)? };
    if archive.zip.len() == 1 {
        return dense_listing(archive.array(0)?);
    }
    if archive.index_of("format").is_err() {
        return Err(Error::ambiguous(format!(
            "the archive holds {}: save the matrix alone, with numpy.save or scipy.sparse.save_npz",
            counted(archive.zip.len(), "array")
        )));
    }
    let layout = archive.layout()?;
    let shape: Vec<usize> = archive.read("shape")?;
    let size = square_size(&shape.iter().take(8).map(|&side| side as u64).collect::<Vec<_>>())?;
    match &layout[..] {
        b"csr" => archive.compressed(size, false),
        b"csc" => archive.compressed(size, true),
        b"coo" => entries_listing(size, archive.coordinates()?),
        b"bsr" => entries_listing(size, archive.blocks(size)?),
        b"dia" => entries_listing(size, archive.diagonals(size)?),
        _ => Err(Error::unsupported(format!(
            "the sparse layout {} is not read: save the matrix after tocsr()",
            quoted(layout)
        ))),
    }
}
