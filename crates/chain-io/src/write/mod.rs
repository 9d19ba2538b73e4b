//! Writing files.

mod arrays;
mod chain;
mod csv;
mod npy;
mod output;
mod rows;
mod text;

pub use chain::{check_chain_path, write_chain, write_labelled_chain};
pub use csv::CsvWriter;
pub use npy::{NpyElement, NpyWriter, write_npy};
pub use output::{Output, discard_unfinished, write_file};
