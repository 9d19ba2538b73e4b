//! Read and write Markov chains, graphs and sequences in common file formats.
//!
//! A *table* has a row and a column for each state, and a *list* has a row for each transition.
//! Either may be CSV, TSV, words between spaces, or an Excel workbook. The other [`Format`]s are
//! Matrix Market, NumPy's and SciPy's, those of the model checkers Storm, PRISM and MRMC, and DIMACS.
//!
//! A file gives the same result however it was saved: with semicolons and decimal commas, as
//! UTF-16, below a title, or compressed. What a reader has to assume comes back as a [`Notice`].
//! What it cannot tell is an [`Error`] that names the option that settles it.
//!
//! ```
//! use chain_core::Chain;
//! use chain_io::{Source, read_chain};
//!
//! let bytes = b";sun;rain\nsun;0,5;0,5\nrain;10%;90%\n";
//! let loaded = read_chain(Source::Bytes { name: "weather.csv", bytes }, &Default::default())?;
//! let weather = loaded.into_transitions()?;
//! assert_eq!(weather.get(weather.state("rain")?, weather.state("sun")?), 0.1);
//! # Ok::<(), chain_io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod chain;
mod dimacs;
mod drn;
mod entries;
mod error;
mod format;
mod graph;
mod guard;
mod labels;
pub mod limits;
mod listing;
mod matrix_market;
mod notice;
mod numpy;
mod options;
mod read;
mod rewards;
mod sequences;
mod sort;
mod source;
mod table;
mod text;
mod tra;
mod wording;
mod write;

pub use chain::{ChainOptions, DeadEnds, LoadedChain, Model, Numbers, read_chain};
pub use error::{Error, ErrorKind, Result};
pub use format::{Format, extension};
pub use graph::{EdgeWeights, GraphOptions, LoadedGraph, Loops, read_graph};
pub use labels::Labels;
pub use notice::Notice;
pub use options::{DecimalMark, Encoding, FileOptions, Layout, MatrixOptions};
pub use rewards::read_rewards;
pub use sequences::{FitOptions, Fitted, Period, fit};
pub use source::Source;
pub use text::parse_number;
pub use write::{
    CsvWriter, NpyElement, NpyWriter, Output, check_chain_path, discard_unfinished, write_chain,
    write_file, write_labelled_chain, write_npy,
};
