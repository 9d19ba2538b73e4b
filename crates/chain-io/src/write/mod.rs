//! Writing files.

mod csv;
mod npy;
mod output;

pub use csv::CsvWriter;
pub use npy::{NpyElement, NpyWriter, write_npy};
pub use output::{Output, discard_unfinished, write_file};
