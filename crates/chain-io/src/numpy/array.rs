//! One array, read straight into the vector that keeps it.

use std::io::{self, Read};

use bytemuck::Pod;
use chain_core::memory;
use crc32fast::Hasher;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use rayon::prelude::*;

use crate::source::Store;
use crate::text::Spelling;
use crate::{Error, Result};

/// NumPy refuses longer headers too.
const MAX_HEADER_BYTES: usize = 10_000;

/// Elements that are read at once: few enough to be in the cache when they are checked.
const PIECE: usize = 1 << 15;

/// Bytes of the result that are worth a thread: one huge page.
const TASK_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
struct Dtype {
    kind: TypeChar,
    size: usize,
    swapped: bool,
}

/// What elements are read as.
pub(crate) trait Element: Pod + Send + Sync {
    const IS_FLOAT: bool;
    fn from_whole(whole: i64) -> Self;
    fn from_float(float: f64) -> Self;
}

impl Element for f64 {
    const IS_FLOAT: bool = true;

    fn from_whole(whole: i64) -> Self {
        whole as f64
    }

    fn from_float(float: f64) -> Self {
        float
    }
}

macro_rules! indices {
    ($($index:ty),*) => {$(
        /// What is no index becomes the largest value, which every caller refuses.
        impl Element for $index {
            const IS_FLOAT: bool = false;

            fn from_whole(whole: i64) -> Self {
                whole.try_into().unwrap_or(Self::MAX)
            }

            fn from_float(float: f64) -> Self {
                if float.fract() == 0.0 { Self::from_whole(float as i64) } else { Self::MAX }
            }
        }
    )*};
}
indices!(u32, usize, i64);

enum Data<'a> {
    /// At `offset` in a store; with the checksum so far and the one to arrive at, if there is one.
    Stored {
        store: &'a Store<'a>,
        offset: u64,
        checksum: Option<(Hasher, u32)>,
    },
    Stream(Box<dyn Read + 'a>),
}

/// An array whose header has been read, and found to agree with the length of the file.
pub(crate) struct Array<'a> {
    pub shape: Vec<u64>,
    pub by_columns: bool,
    count: usize,
    dtype: Dtype,
    data: Data<'a>,
}

impl<'a> Array<'a> {
    /// The array that takes `length` bytes from `offset` on, and has this CRC-32 if one is given.
    pub fn in_store(
        store: &'a Store<'a>,
        offset: u64,
        length: u64,
        crc: Option<u32>,
    ) -> Result<Self> {
        let header = read_header(&mut store.reader_at(offset)?)?;
        let checksum = crc.map(|crc| (Hasher::new_with_initial(crc32fast::hash(&header)), crc));
        let length = length.min(store.size().saturating_sub(offset));
        Self::new(
            &header,
            length,
            Data::Stored { store, offset: offset + header.len() as u64, checksum },
        )
    }

    /// The array that `reader` gives, in no more than `length` bytes.
    pub fn in_stream(mut reader: impl Read + 'a, length: u64) -> Result<Self> {
        Self::new(&read_header(&mut reader)?, length, Data::Stream(Box::new(reader)))
    }

    fn new(header: &[u8], length: u64, data: Data<'a>) -> Result<Self> {
        let parsed = parse_header(header)?;
        let dtype = match parsed.dtype() {
            DType::Plain(plain) => Dtype {
                kind: plain.type_char(),
                size: plain.size_field() as usize,
                swapped: ![Endianness::of_machine(), Endianness::Irrelevant]
                    .contains(&plain.endianness()),
            },
            other => return Err(unsupported(&other)),
        };
        match (dtype.kind, dtype.size) {
            (TypeChar::Float, 2 | 4 | 8)
            | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => {}
            _ => return Err(unsupported(&parsed.dtype())),
        }
        let shape = parsed.shape().to_vec();
        let count = shape.iter().fold(1u64, |count, &side| count.saturating_mul(side));
        let available = length.saturating_sub(header.len() as u64) / dtype.size as u64;
        if count > available {
            return Err(Error::malformed(format!(
                "the header promises an array of shape {shape:?}, but the file has room for only \
                 {available} numbers: is it cut short?"
            )));
        }
        Ok(Self {
            shape,
            by_columns: parsed.order() == Order::Fortran,
            count: count as usize,
            dtype,
            data,
        })
    }

    /// What the type says about rounding. Only half precision misses by more than is always forgiven.
    pub fn spelling(&self) -> Spelling {
        let is_half = (self.dtype.kind, self.dtype.size) == (TypeChar::Float, 2);
        if is_half { Spelling::rounded_to(3) } else { Spelling::default() }
    }

    /// Reads every element, in the file's order.
    pub fn read<T: Element>(self) -> Result<Vec<T>> {
        let (mut elements, dtype) = (memory::zeroed(self.count)?, self.dtype);
        match self.data {
            Data::Stream(mut reader) => {
                dtype.fill(&mut reader, &mut elements, None)?;
                // An archive compares its checksum on reaching the end.
                reader.read(&mut [0]).map(drop)?;
            }
            Data::Stored { store, offset, checksum } => {
                let task = TASK_BYTES / size_of::<T>();
                let read_part = |(index, part): (usize, &mut [T])| {
                    let mut reader =
                        store.reader_at(offset + (index * task * dtype.size) as u64)?;
                    let mut hasher = Hasher::new();
                    dtype.fill(&mut reader, part, checksum.is_some().then_some(&mut hasher))?;
                    Ok(hasher)
                };
                let parts: io::Result<Vec<_>> = if self.count <= task {
                    elements.chunks_mut(task).enumerate().map(read_part).collect()
                } else {
                    elements.par_chunks_mut(task).enumerate().map(read_part).collect()
                };
                let parts = parts?;
                if let Some((mut whole, expected)) = checksum {
                    parts.iter().for_each(|part| whole.combine(part));
                    if whole.finalize() != expected {
                        return Err(Error::malformed(
                            "the archive is damaged: a checksum does not match",
                        ));
                    }
                }
            }
        }
        Ok(elements)
    }

    /// Reads every element, with the last index running fastest.
    pub fn read_by_rows<T: Element>(self) -> Result<Vec<T>> {
        if !self.by_columns {
            return self.read();
        }
        let (shape, elements) = (self.shape.clone(), self.read::<T>()?);
        let place = |at: usize| {
            let sides = shape.iter().rev().map(|&side| side as usize);
            sides.fold((0, at), |(place, rest), side| (place * side + rest % side, rest / side)).0
        };
        let mut turned = memory::with_capacity(elements.len())?;
        turned.extend((0..elements.len()).map(|at| elements[place(at)]));
        Ok(turned)
    }

    /// Hands `visit` every element, piece by piece, in the file's order.
    pub fn for_each_piece<T: Element>(
        self,
        mut visit: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        let mut reader: Box<dyn Read> = match self.data {
            Data::Stream(reader) => reader,
            Data::Stored { store, offset, .. } => store.reader_at(offset)?,
        };
        let mut buffer = vec![T::zeroed(); PIECE.min(self.count)];
        for start in (0..self.count).step_by(PIECE) {
            let piece = &mut buffer[..PIECE.min(self.count - start)];
            self.dtype.fill(&mut reader, piece, None)?;
            visit(piece)?;
        }
        Ok(())
    }
}

fn unsupported(dtype: &DType) -> Error {
    Error::unsupported(format!(
        "the array's type is {}: save real numbers or integers, as with astype(float)",
        dtype.descr()
    ))
}

/// Everything before the data: the magic word, the version, a length, and that many bytes.
pub(super) fn read_header(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    reader.take(12).read_to_end(&mut header)?;
    let length = match header.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, _, _]) => 10 + usize::from(u16::from_le_bytes([a, b])),
        Some(&[2 | 3, _, a, b, c, d]) => {
            (u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(12)
        }
        _ => return Err(Error::malformed("this is not a NumPy array")),
    };
    if !(12..=MAX_HEADER_BYTES).contains(&length) {
        return Err(Error::malformed(format!(
            "the array's header claims a length of {length} bytes"
        )));
    }
    reader.take(length as u64 - 12).read_to_end(&mut header)?;
    Ok(header)
}

fn parse_header(header: &[u8]) -> Result<NpyHeader> {
    // The parser takes exponential time on nested brackets, and multiplies the sides unchecked.
    let brackets = header.iter().skip(10).filter(|byte| b"([{".contains(byte)).count();
    let numbers =
        header.split(|byte| !byte.is_ascii_digit()).map(|digits| digits.len().saturating_sub(1));
    if brackets > 4 {
        return Err(Error::unsupported("the array holds records: save plain numbers"));
    }
    if numbers.sum::<usize>() > 16 {
        return Err(Error::too_large("the header promises an array that no file could hold"));
    }
    NpyHeader::from_reader(header)
        .map_err(|error| Error::malformed(format!("the array's header is damaged: {error}")))
}

impl Dtype {
    fn fill<T: Element>(
        self,
        reader: &mut dyn Read,
        elements: &mut [T],
        mut hasher: Option<&mut Hasher>,
    ) -> io::Result<()> {
        let same = !self.swapped
            && self.size == size_of::<T>()
            && (self.kind == TypeChar::Float) == T::IS_FLOAT;
        let mut raw = Vec::new();
        for piece in elements.chunks_mut(PIECE) {
            let bytes = if same {
                bytemuck::cast_slice_mut(piece)
            } else {
                raw.resize(piece.len() * self.size, 0);
                &mut raw[..]
            };
            reader.read_exact(bytes)?;
            if let Some(hasher) = &mut hasher {
                hasher.update(bytes);
            }
            if !same {
                self.convert(&mut raw, piece);
            }
        }
        Ok(())
    }

    fn convert<T: Element>(self, raw: &mut [u8], elements: &mut [T]) {
        fn each<S: Pod, T>(raw: &[u8], elements: &mut [T], convert: impl Fn(S) -> T) {
            for (element, bytes) in elements.iter_mut().zip(raw.chunks_exact(size_of::<S>())) {
                *element = convert(bytemuck::pod_read_unaligned(bytes));
            }
        }
        if self.swapped {
            raw.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
        }
        match (self.kind, self.size) {
            (TypeChar::Float, 2) => {
                each(raw, elements, |bits| T::from_float(half::f16::from_bits(bits).to_f64_const()))
            }
            (TypeChar::Float, 4) => each(raw, elements, |float: f32| T::from_float(float.into())),
            (TypeChar::Float, _) => each(raw, elements, T::from_float),
            (TypeChar::Int, 1) => each(raw, elements, |whole: i8| T::from_whole(whole.into())),
            (TypeChar::Int, 2) => each(raw, elements, |whole: i16| T::from_whole(whole.into())),
            (TypeChar::Int, 4) => each(raw, elements, |whole: i32| T::from_whole(whole.into())),
            (TypeChar::Int, _) => each(raw, elements, T::from_whole),
            (_, 1) => each(raw, elements, |whole: u8| T::from_whole(whole.into())),
            (_, 2) => each(raw, elements, |whole: u16| T::from_whole(whole.into())),
            (_, 4) => each(raw, elements, |whole: u32| T::from_whole(whole.into())),
            (_, _) => each(raw, elements, |whole: u64| T::from_float(whole as f64)),
        }
    }
}
