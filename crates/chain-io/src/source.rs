//! Where bytes come from.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::limits::{MAX_UNPACKED_BYTES, append};
use crate::{Error, Format, Result};

/// What to read. A path or a string converts into [`Source::File`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Source<'a> {
    /// A file, whose extension selects the format.
    File(&'a Path),
    /// Standard input.
    Stdin,
    /// The contents of a file.
    Bytes {
        /// What to call it in messages. The extension selects the format.
        name: &'a str,
        /// The contents.
        bytes: &'a [u8],
    },
    /// A matrix in place, such as `1/2 1/2; 0.1 0.9` or `[[0.5, 0.5], [0.1, 0.9]]`.
    Matrix(&'a str),
}

impl<'a, P: AsRef<Path> + ?Sized> From<&'a P> for Source<'a> {
    fn from(path: &'a P) -> Self {
        Self::File(path.as_ref())
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Bytes { name, .. } => f.write_str(name),
            Self::Matrix(_) => f.write_str("the matrix"),
        }
    }
}

impl<'a> Source<'a> {
    /// The path whose extension selects the format, if there is one.
    pub(crate) fn path(&self) -> Option<&'a Path> {
        match *self {
            Self::File(path) => Some(path),
            Self::Bytes { name, .. } => Some(name.as_ref()),
            Self::Stdin | Self::Matrix(_) => None,
        }
    }

    /// Opens the source, and unpacks it if it is compressed.
    pub(crate) fn open(&self) -> Result<Stream<'a>> {
        let in_memory = |bytes: &'a [u8]| Stream::new(bytes, Some(Store::Memory(bytes.into())));
        let stream = match *self {
            Self::File(path) => {
                let file = File::open(path)?;
                let about = file.metadata()?;
                let store = about.is_file().then(|| Store::File(path.to_owned(), about.len()));
                Stream::new(file, store)
            }
            Self::Stdin => Stream::new(io::stdin(), None),
            Self::Bytes { bytes, .. } => in_memory(bytes),
            Self::Matrix(text) => in_memory(text.as_bytes()),
        }?;
        if stream.start.starts_with(b"\x1f\x8b") {
            let packed = BufReader::with_capacity(1 << 16, stream.reader);
            return Stream::new(Unpacked { decoder: MultiGzDecoder::new(packed), bytes: 0 }, None);
        }
        Ok(stream)
    }
}

/// An open source.
pub(crate) struct Stream<'a> {
    /// Gives every byte, those of `start` too.
    pub reader: Box<dyn Read + Send + 'a>,
    start: Vec<u8>,
    store: Option<Store<'a>>,
}

impl<'a> Stream<'a> {
    fn new(mut reader: impl Read + Send + 'a, store: Option<Store<'a>>) -> Result<Self> {
        let mut start = Vec::with_capacity(32);
        reader.by_ref().take(32).read_to_end(&mut start)?;
        Ok(Self { reader: Box::new(Cursor::new(start.clone()).chain(reader)), start, store })
    }

    /// The length in bytes, where it is known beforehand.
    pub fn size(&self) -> Option<u64> {
        self.store.as_ref().map(Store::size)
    }

    /// The format that the first bytes declare, which no table starts with.
    pub fn declared_format(&self) -> Option<Format> {
        let start = self.start.to_ascii_lowercase();
        let marks: [(&[u8], _); 5] = [
            (b"\x93numpy", Format::Npy),
            (b"%%matrixmarket", Format::MatrixMarket),
            (b"// exported by storm", Format::Drn),
            (b"dtmc\n", Format::Tra),
            (b"ctmc\n", Format::Tra),
        ];
        marks.into_iter().find(|(mark, _)| start.starts_with(mark)).map(|(_, format)| format)
    }

    /// Refuses a file that its first bytes show to be no text.
    pub fn check_is_text(&self) -> Result<()> {
        const ZIP: &str = "this is a zip archive: unpack it, save a spreadsheet as .xlsx or CSV, \
                           or say what it is with --format xlsx or --format npz";
        const EXCEL: &str =
            "this is an old or a protected Excel workbook: save it as a plain .xlsx, or as CSV";
        const PACKED: &str = "only gzip is unpacked: unpack this file, or pipe its contents to -";
        const OTHER: &str = "Parquet, HDF5 and MATLAB files are not read: export CSV, .mtx or .npy";
        let marks: [(&[u8], _); 8] = [
            (b"PK\x03\x04", ZIP),
            (b"\xd0\xcf\x11\xe0", EXCEL),
            (b"\xfd7zXZ", PACKED),
            (b"\x28\xb5\x2f\xfd", PACKED),
            (b"BZh91AY&SY", PACKED),
            (b"PAR1\x15", OTHER),
            (b"\x89HDF", OTHER),
            (b"MATLAB 5.0 MAT-file", OTHER),
        ];
        let found = marks.into_iter().find(|(mark, _)| self.start.starts_with(mark));
        found.map_or(Ok(()), |(_, help)| Err(Error::unsupported(help)))
    }

    /// Allows reading at any place, which takes a copy in memory unless this is a plain file.
    pub fn into_store(self) -> Result<Store<'a>> {
        if let Some(store) = self.store {
            return Ok(store);
        }
        let (mut reader, mut bytes) = (BufReader::with_capacity(1 << 18, self.reader), Vec::new());
        loop {
            let piece = reader.fill_buf()?;
            let length = piece.len();
            if length == 0 {
                return Ok(Store::Memory(bytes.into()));
            }
            append(&mut bytes, piece)?;
            reader.consume(length);
        }
    }
}

struct Unpacked<R> {
    decoder: MultiGzDecoder<R>,
    bytes: u64,
}

impl<R: BufRead> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error| Error::malformed(format!("the gzip data are damaged: {error}"));
        let length = self.decoder.read(buffer).map_err(damaged)?;
        self.bytes += length as u64;
        if self.bytes > MAX_UNPACKED_BYTES {
            let limit = MAX_UNPACKED_BYTES >> 30;
            return Err(
                Error::too_large(format!("it unpacks past the limit of {limit} GiB")).into()
            );
        }
        Ok(length)
    }
}

/// Bytes that several threads can read at once, each at its own place.
pub(crate) enum Store<'a> {
    File(PathBuf, u64),
    Memory(Cow<'a, [u8]>),
}

pub(crate) trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

impl Store<'_> {
    pub fn size(&self) -> u64 {
        match self {
            Self::File(_, size) => *size,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn reader_at(&self, offset: u64) -> io::Result<Box<dyn ReadSeek + '_>> {
        let mut reader: Box<dyn ReadSeek> = match self {
            Self::File(path, _) => Box::new(BufReader::new(File::open(path)?)),
            Self::Memory(bytes) => Box::new(Cursor::new(bytes)),
        };
        reader.seek(SeekFrom::Start(offset))?;
        Ok(reader)
    }
}
