//! NumPy arrays, written straight from memory.

use std::io::{self, Write};
use std::marker::PhantomData;

/// A number that a `.npy` file can hold.
pub trait NpyElement: bytemuck::Pod {
    /// NumPy's letter for the kind of number: `u`, `i` or `f`.
    const KIND: char;
}

macro_rules! elements {
    ($kind:literal: $($number:ty),*) => {
        $(impl NpyElement for $number {
            const KIND: char = $kind;
        })*
    };
}
elements!('u': u8, u16, u32, u64);
elements!('i': i8, i16, i32, i64);
elements!('f': f32, f64);

/// Writes a `.npy` array piece by piece, in row-major order.
///
/// ```
/// let mut file = Vec::new();
/// let mut array = chain_io::NpyWriter::new(&mut file, &[2, 2])?;
/// array.write(&[0.5, 0.5])?;
/// array.write(&[0.1, 0.9])?;
/// array.finish()?;
/// assert_eq!(file.len(), 128 + 4 * 8);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct NpyWriter<T, W> {
    out: W,
    missing: u128,
    element: PhantomData<T>,
}

impl<T: NpyElement, W: Write> NpyWriter<T, W> {
    /// Writes the header of an array of this shape.
    pub fn new(mut out: W, shape: &[usize]) -> io::Result<Self> {
        let order = if cfg!(target_endian = "little") { '<' } else { '>' };
        write_header(&mut out, &format!("{order}{}{}", T::KIND, size_of::<T>()), shape)?;
        let missing = shape.iter().fold(1u128, |count, &side| count.saturating_mul(side as u128));
        Ok(Self { out, missing, element: PhantomData })
    }

    /// Appends elements. More than the shape holds is an error.
    pub fn write(&mut self, elements: &[T]) -> io::Result<()> {
        self.missing = self.missing.checked_sub(elements.len() as u128).ok_or_else(wrong_count)?;
        // In pieces, so that a checksum or compressor downstream finds them in the cache. Smaller
        // ones cost the file system more.
        let bytes: &[u8] = bytemuck::cast_slice(elements);
        bytes.chunks(1 << 21).try_for_each(|piece| self.out.write_all(piece))
    }

    /// Checks that the array is complete, and gives the writer back.
    pub fn finish(self) -> io::Result<W> {
        if self.missing == 0 { Ok(self.out) } else { Err(wrong_count()) }
    }
}

fn wrong_count() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "the elements do not match the array's shape")
}

/// Writes `elements` as a `.npy` array of this shape, in row-major order.
pub fn write_npy<T: NpyElement>(
    out: impl Write,
    shape: &[usize],
    elements: &[T],
) -> io::Result<()> {
    let mut array = NpyWriter::new(out, shape)?;
    array.write(elements)?;
    array.finish().map(drop)
}

/// Version 1.0: magic, length, and a Python dictionary padded so that the data start at a
/// multiple of 64 bytes.
pub(super) fn write_header(mut out: impl Write, dtype: &str, shape: &[usize]) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let sides: String = shape.iter().map(|side| format!("{side}, ")).collect();
    let fields = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({sides}), }}");
    let before = MAGIC.len() + size_of::<u16>();
    let length = (before + fields.len() + 1).next_multiple_of(64) - before;
    out.write_all(MAGIC)?;
    out.write_all(&u16::try_from(length).map_err(io::Error::other)?.to_le_bytes())?;
    writeln!(out, "{fields:width$}", width = length - 1)
}
