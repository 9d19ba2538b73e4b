//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::{Compression, write::GzEncoder};
use tempfile::TempPath;

use crate::{Error, Result, format::is_gz};

/// The temporary files of all live outputs.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary file of every [`Output`] that is still being written.
///
/// For a program that is about to exit without unwinding, as on Ctrl-C.
pub fn discard_unfinished() {
    for path in unfinished().drain(..) {
        // The caller is exiting, and could do nothing about a failure.
        let _ = fs::remove_file(path);
    }
}

/// A buffered file that takes its name only when [`finish`](Self::finish) succeeds.
///
/// Until then an older file of that name is untouched, and dropping the output leaves no trace.
/// A name that ends in `.gz` is compressed. An older file's permissions are kept, a symbolic link
/// is followed, and a device or pipe is written directly.
#[derive(Debug)]
pub struct Output {
    sink: BufWriter<Sink>,
    draft: Option<Draft>,
    path: PathBuf,
}

#[derive(Debug)]
enum Sink {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

/// A temporary file beside the one that it will replace.
#[derive(Debug)]
struct Draft {
    temporary: TempPath,
    target: PathBuf,
    _listed: Listed,
}

/// An entry of [`UNFINISHED`].
#[derive(Debug)]
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

impl Output {
    /// Starts to write the file `path`.
    ///
    /// # Errors
    /// If its folder is missing or cannot be written, or the file is read-only.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, draft) = open(path).map_err(|error| failure(error, path))?;
        let sink = if is_gz(path) {
            Sink::Gzip(Box::new(GzEncoder::new(file, Compression::new(2))))
        } else {
            Sink::Plain(file)
        };
        Ok(Self { sink: BufWriter::with_capacity(1 << 16, sink), draft, path: path.to_owned() })
    }

    /// Completes the file and gives it its name.
    ///
    /// # Errors
    /// If the last bytes cannot be written, as on a full disk. An older file is then untouched.
    pub fn finish(self) -> Result<()> {
        let Self { sink, draft, path } = self;
        let complete = || {
            match sink.into_inner()? {
                Sink::Plain(file) => drop(file),
                Sink::Gzip(encoder) => drop(encoder.finish()?),
            }
            draft.map_or(Ok(()), |draft| Ok(draft.temporary.persist(draft.target)?))
        };
        complete().map_err(|error| failure(error, &path))
    }
}

fn failure(error: io::Error, path: &Path) -> Error {
    Error::from(error).in_file(path.display())
}

fn open(path: &Path) -> io::Result<(File, Option<Draft>)> {
    let older = fs::metadata(path).ok();
    match &older {
        Some(older) if !older.is_file() => return Ok((File::create(path)?, None)),
        Some(older) if older.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        _ => {}
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    let mut listed = unfinished();
    // Opening the file ourselves gives it the usual permissions, not a temporary file's.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".chain-")
        .make_in(folder, |path| File::create_new(path))?
        .into_parts();
    if let Some(older) = older {
        file.set_permissions(older.permissions())?;
    }
    listed.push(temporary.to_path_buf());
    Ok((file, Some(Draft { _listed: Listed(temporary.to_path_buf()), temporary, target })))
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.sink.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.flush(),
            Self::Gzip(encoder) => encoder.flush(),
        }
    }
}

/// Writes the file `path` through an [`Output`]: whole, or not at all.
///
/// # Errors
/// Those of `write` and of the output, with the path added.
pub fn write_file(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut Output) -> io::Result<()>,
) -> Result<()> {
    let mut output = Output::create(&path)?;
    write(&mut output).map_err(|error| failure(error, path.as_ref()))?;
    output.finish()
}
