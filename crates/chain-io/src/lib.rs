//! Read and write Markov chains, graphs and sequences in common file formats.

mod error;
mod format;
mod guard;
mod notice;
mod write;

pub use error::{Error, ErrorKind, Result};
pub use format::{Format, extension};
pub use notice::Notice;
pub use write::*;
