//! The file formats, and the extensions that select them.

use std::{path::Path, str::FromStr};

use crate::Error;

/// A file format. Any of them may be compressed with gzip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A table or list in text. Written with commas; read with any separator.
    Csv,
    /// A table or list in text. Written with tabs; read with any separator.
    Tsv,
    /// A table or list in an Excel workbook. Only read.
    Xlsx,
    /// Matrix Market.
    MatrixMarket,
    /// The explicit transition files of Storm, PRISM and MRMC.
    Tra,
    /// A NumPy array.
    Npy,
    /// A SciPy sparse matrix.
    Npz,
    /// A list of edges, one a line. Only read.
    Edges,
    /// A DIMACS graph. Only read.
    Dimacs,
    /// Storm's direct encoding of a model and its labels. Only read.
    Drn,
}

impl Format {
    /// The format that the extension of `path` selects, looking past `.gz`.
    ///
    /// ```
    /// use chain_io::Format;
    ///
    /// assert_eq!(Format::of("web.MTX.gz".as_ref()), Some(Format::MatrixMarket));
    /// assert_eq!(Format::of("notes.pdf".as_ref()), None);
    /// ```
    pub fn of(path: &Path) -> Option<Self> {
        extension(path).parse().ok()
    }
}

impl FromStr for Format {
    type Err = Error;

    /// Reads an extension, such as `mtx`.
    fn from_str(name: &str) -> Result<Self, Error> {
        let lower = name.to_lowercase();
        Ok(match lower.trim_start_matches('.').trim_end_matches(".gz") {
            "csv" => Self::Csv,
            "tsv" | "tab" | "txt" => Self::Tsv,
            "xlsx" | "xlsm" => Self::Xlsx,
            "mtx" => Self::MatrixMarket,
            "tra" => Self::Tra,
            "drn" => Self::Drn,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "edges" | "edgelist" => Self::Edges,
            "col" | "clq" | "dimacs" => Self::Dimacs,
            _ => {
                let known = "csv, tsv, txt, xlsx, mtx, tra, drn, npy, npz, edges, col and clq";
                let message = format!("unknown format {name:?}: the formats are {known}");
                return Err(Error::unsupported(message));
            }
        })
    }
}

/// The extension of `path` in lower case, looking past `.gz`. Empty if there is none.
pub fn extension(path: &Path) -> String {
    without_gz(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn is_gz(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

pub(crate) fn without_gz(path: &Path) -> std::path::PathBuf {
    if is_gz(path) { path.with_extension("") } else { path.to_owned() }
}
