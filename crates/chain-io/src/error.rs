//! What can go wrong with a file.

use std::{fmt, io};

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// A file that could not be read or written: where, and why.
///
/// It displays as `walk.mtx:17: the cause`. Where an option would help, the message names it as
/// the `chain` command spells it: `--dead-ends` is the field `dead_ends` of the options.
#[derive(Debug, thiserror::Error)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    line: Option<u64>,
    message: String,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system or the decompressor failed.
    Io(io::ErrorKind),
    /// The file breaks the rules of its format, or is cut short.
    Malformed,
    /// The file can be read in two ways, and an option must say which.
    Ambiguous,
    /// The file is well formed, but its content is not what was asked for.
    Invalid,
    /// The format or the options cannot do what was asked.
    Unsupported,
    /// The input passes a stated limit, or the memory available.
    TooLarge,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, file: None, line: None, message: message.to_string() }))
    }

    pub(crate) fn malformed(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    pub(crate) fn ambiguous(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Ambiguous, message)
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn too_large(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }

    /// Names the line, unless one is named already.
    pub(crate) fn at(mut self, line: impl Into<Option<u64>>) -> Self {
        self.0.line = self.0.line.or(line.into());
        self
    }

    /// Adds a sentence on what may help.
    pub(crate) fn hint(mut self, hint: &str) -> Self {
        self.0.message = format!("{}. {hint}", self.0.message);
        self
    }

    /// Says which column of a table the message is about.
    pub(crate) fn about_column(mut self, name: &str) -> Self {
        self.0.message = format!("column {name:?}: {}", self.0.message);
        self
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The cause, without the file and the line.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.line()) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(self.message())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Our own errors travel through `Read` and `Write` inside an `io::Error`.
        error.downcast().unwrap_or_else(|error| Self::new(ErrorKind::Io(error.kind()), error))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<chain_core::Error> for Error {
    fn from(error: chain_core::Error) -> Self {
        use chain_core::Error::{Malformed, OutOfMemory, TooManyStates};
        match error {
            OutOfMemory(_) | TooManyStates { .. } => Self::too_large(error),
            Malformed(_) => Self::malformed(error),
            _ => Self::invalid(error),
        }
    }
}

impl From<chain_core::memory::OutOfMemory> for Error {
    fn from(error: chain_core::memory::OutOfMemory) -> Self {
        Self::too_large(error)
    }
}

impl From<chain_graph::Error> for Error {
    fn from(error: chain_graph::Error) -> Self {
        match error {
            chain_graph::Error::Core(error) => error.into(),
            _ => Self::invalid(error),
        }
    }
}
