//! Chains, in every format that can hold one.

use std::io::Write;
use std::path::Path;

use chain_core::Chain;

use super::arrays::{write_dense, write_sparse};
use super::rows::Rows;
use super::text;
use crate::{Error, Format, Labels, Notice, Output, Result, write_file};

/// The most entries that are written, as dense cells or as listed transitions.
const MAX_WRITTEN: usize = 1 << 33;

fn format_for(path: &Path) -> Result<Format> {
    match Format::of(path) {
        Some(
            format @ (Format::Csv
            | Format::Tsv
            | Format::MatrixMarket
            | Format::Tra
            | Format::Npy
            | Format::Npz),
        ) => Ok(format),
        _ => {
            let message = "a chain is written as .csv, .tsv, .txt, .mtx, .tra, .npy or .npz, each perhaps with .gz";
            Err(Error::unsupported(message).in_file(path.display()))
        }
    }
}

/// Checks that a chain can be written in the format that the extension of `path` selects.
///
/// # Errors
/// If it cannot.
pub fn check_chain_path(path: impl AsRef<Path>) -> Result<()> {
    format_for(path.as_ref()).map(drop)
}

/// Writes a chain, whole or not at all, in the format that the extension of `path` selects.
///
/// Every number reads back to the same bits. Only CSV and TSV hold the states' names: a notice says
/// when they are lost. A `.tra` file is in Storm's dialect, and gets a `.lab` file beside it.
///
/// # Errors
/// If the format cannot hold a chain, the file would be absurdly large, or writing fails.
pub fn write_chain(path: impl AsRef<Path>, chain: &dyn Chain) -> Result<Vec<Notice>> {
    write_labelled_chain(path, chain, &Labels::default())
}

/// As [`write_chain`], with labels for the `.lab` file beside a `.tra` file.
///
/// # Errors
/// As for [`write_chain`].
pub fn write_labelled_chain(
    path: impl AsRef<Path>,
    chain: &dyn Chain,
    labels: &Labels,
) -> Result<Vec<Notice>> {
    let path = path.as_ref();
    let (format, rows) = (format_for(path)?, Rows(chain));
    let count = if format == Format::Npy {
        rows.size().saturating_mul(rows.size())
    } else {
        chain.weights().entry_count()
    };
    if count > MAX_WRITTEN {
        let help = if format == Format::Npy { "; .npz leaves out the zeros" } else { "" };
        let message =
            format!("it would hold {count} numbers, past the limit of {MAX_WRITTEN}{help}");
        return Err(Error::too_large(message).in_file(path.display()));
    }
    match format {
        Format::Csv => write_file(path, |out| text::write_csv(out, rows, b',')),
        Format::Tsv => write_file(path, |out| text::write_csv(out, rows, b'\t')),
        Format::MatrixMarket => write_file(path, |out| text::write_matrix_market(out, rows)),
        Format::Npy => write_file(path, |out| write_dense(out, rows)),
        Format::Npz => write_file(path, |out| write_sparse(out, rows)),
        _ => write_tra(path, chain, labels),
    }?;
    let mut notices = Vec::new();
    if !matches!(format, Format::Csv | Format::Tsv) && chain.states().first_number().is_none() {
        let first = usize::from(format == Format::MatrixMarket);
        if chain.states() != &chain_core::States::numbered_from(first, rows.size()) {
            let message = format!(
                "{} holds no names: its states are counted from {first}, in the same order; .csv keeps names",
                path.display()
            );
            notices.push(Notice::new("names", message));
        }
    }
    if format != Format::Tra && !labels.is_empty() {
        notices.push(Notice::new(
            "labels",
            format!("{} holds no labels; .tra keeps them", path.display()),
        ));
    }
    Ok(notices)
}

fn write_tra(path: &Path, chain: &dyn Chain, labels: &Labels) -> Result<()> {
    let lab_path = Labels::path_beside(path);
    let mut lab_text = Vec::new();
    labels_for_storm(chain, labels).write(&mut lab_text)?;
    // The pair is replaced as one, but a lone file of labels belongs to something else.
    if !path.exists() && std::fs::read(&lab_path).is_ok_and(|older| older != lab_text) {
        let message = format!(
            "it would be replaced by the labels of {}: move it, or choose another name",
            path.display()
        );
        return Err(Error::invalid(message).in_file(lab_path.display()));
    }
    let mut lab = Output::create(&lab_path)?;
    lab.write_all(&lab_text)
        .and_then(|()| lab.flush())
        .map_err(|error| Error::from(error).in_file(lab_path.display()))?;
    write_file(path, |out| text::write_storm(out, chain))?;
    lab.finish()
}

/// Storm needs an initial state. Names become labels, where they are words that Storm can take.
fn labels_for_storm(chain: &dyn Chain, labels: &Labels) -> Labels {
    let mut all = labels.clone();
    if chain.states().first_number().is_none() && labels.is_empty() {
        let is_word = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        for (state, name) in chain.states().iter().enumerate().filter(|(_, name)| is_word(name)) {
            all.declare(&name).push(state as u32);
        }
    }
    if all.get("init").is_none() {
        all.declare("init").push(0);
    }
    all
}
