//! Cases as data: a file, some options, and the result spelled as one line.

use std::io::{Cursor, Write};

use chain_core::{Chain, States, Weights};
use chain_io::*;

/// The states, the rows and the notices' codes: `a b: 0.5 0.5; 0 1 [rescaled]`.
pub fn spelled(states: &States, weights: &Weights, notices: &[Notice]) -> String {
    let number = |value: f64| format!("{value:.6e}").parse::<f64>().unwrap().to_string();
    let row = |from| {
        (0..states.len()).map(|to| number(weights.row(from).get(to))).collect::<Vec<_>>().join(" ")
    };
    let rows: Vec<_> = (0..states.len()).map(row).collect();
    let codes: String = notices.iter().map(|notice| format!(" [{}]", notice.code)).collect();
    format!("{}: {}{codes}", states.iter().collect::<Vec<_>>().join(" "), rows.join("; "))
}

/// Options, spelled as on the command line but with `=`.
pub struct Flags<'a>(pub &'a str);

impl Flags<'_> {
    pub fn get(&self, name: &str) -> Option<String> {
        let mut flags = self.0.split(' ').map(|flag| flag.split_once('=').unwrap_or((flag, "")));
        flags.find(|(flag, _)| *flag == name).map(|(_, value)| value.to_owned())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn file(&self) -> FileOptions {
        FileOptions {
            format: self.get("format").map(|name| name.parse().unwrap()),
            encoding: self.get("encoding").map(|name| name.parse().unwrap()),
            sheet: self.get("sheet"),
            header: self.get("header").map(|word| word == "yes"),
            decimal: self
                .get("decimal")
                .map(|word| if word == "point" { DecimalMark::Point } else { DecimalMark::Comma }),
        }
    }

    pub fn matrix(&self) -> MatrixOptions {
        MatrixOptions {
            file: self.file(),
            layout: self
                .get("layout")
                .map(|word| if word == "list" { Layout::List } else { Layout::Table }),
            by_position: self.has("by-position"),
            states: self.get("states").map(|names| names.split(',').map(String::from).collect()),
        }
    }

    pub fn dead_ends(&self) -> Option<DeadEnds> {
        let rules = [
            ("absorb", DeadEnds::Absorb),
            ("uniform", DeadEnds::Uniform),
            ("error", DeadEnds::Refuse),
        ];
        rules.into_iter().find(|(word, _)| self.has(word)).map(|(_, rule)| rule)
    }

    pub fn chain(&self) -> ChainOptions {
        let numbers = match self.get("leak") {
            Some(name) => Numbers::Leaking(name),
            None if self.has("rates") => Numbers::Rates,
            None if self.has("normalize") => Numbers::Weights,
            None => Numbers::Evident,
        };
        ChainOptions {
            matrix: self.matrix(),
            columns: self.has("columns"),
            numbers,
            dead_ends: self.dead_ends(),
        }
    }
}

/// A file of this name, or a matrix in place if the name is empty.
pub fn source<'a>(name: &'a str, bytes: &'a [u8]) -> Source<'a> {
    if name.is_empty() {
        Source::Matrix(str::from_utf8(bytes).unwrap())
    } else {
        Source::Bytes { name, bytes }
    }
}

pub fn chain(name: &str, bytes: &[u8], flags: &str) -> Result<String> {
    let loaded = read_chain(source(name, bytes), &Flags(flags).chain())?;
    Ok(spelled(loaded.model.states(), loaded.model.weights(), &loaded.notices))
}

pub fn graph(name: &str, bytes: &[u8], flags: &str) -> Result<String> {
    let flags = Flags(flags);
    let options = GraphOptions {
        matrix: flags.matrix(),
        directed: (flags.has("directed") || flags.has("undirected")).then(|| flags.has("directed")),
        weights: if flags.has("unweighted") { EdgeWeights::Ignored } else { EdgeWeights::Kept },
        loops: if flags.has("drop-loops") {
            Loops::Drop
        } else if flags.has("no-loops") {
            Loops::Refuse
        } else {
            Loops::Keep
        },
    };
    let loaded = read_graph(source(name, bytes), &options)?;
    Ok(spelled(loaded.network.states(), loaded.network.weights(), &loaded.notices))
}

/// Runs each `(file, flags, expected)`, and reports all that fail. An expectation that starts with
/// `!` is an error, whose message holds each of the pieces between bars.
#[track_caller]
pub fn check(
    read: fn(&str, &[u8], &str) -> Result<String>,
    name: &str,
    cases: &[(impl AsRef<[u8]>, &str, &str)],
) {
    let mut failures = String::new();
    for (file, flags, expected) in cases {
        let found = read(name, file.as_ref(), flags).map_err(|error| error.to_string());
        let holds = match (&found, expected.strip_prefix('!')) {
            (Ok(found), None) => found == expected,
            (Err(message), Some(pieces)) => pieces.split('|').all(|piece| message.contains(piece)),
            _ => false,
        };
        if !holds {
            let file: String = String::from_utf8_lossy(file.as_ref()).chars().take(200).collect();
            failures += &format!("\n{file:?} {flags}\n  expected {expected}\n  found {found:?}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// [`check`] for files that must all give one result.
#[track_caller]
pub fn check_all(
    read: fn(&str, &[u8], &str) -> Result<String>,
    name: &str,
    flags: &str,
    expected: &str,
    files: &[&str],
) {
    check(read, name, &files.iter().map(|file| (file, flags, expected)).collect::<Vec<_>>());
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zipped(members: &[(&str, Vec<u8>)], compressed: bool) -> Vec<u8> {
    let method =
        if compressed { zip::CompressionMethod::Deflated } else { zip::CompressionMethod::Stored };
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default().compression_method(method))
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A `.npy` file, with its header spelled by hand.
pub fn npy<T: bytemuck::Pod>(dtype: &str, fortran: bool, shape: &str, elements: &[T]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        bytemuck::cast_slice(elements),
    ]
    .concat()
}
