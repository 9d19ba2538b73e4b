//! Configurations as files of 0s and 1s.

use std::io::{self, Write};

use anyhow::Result;
use chain_core::States;
use chain_io::{CsvWriter, NpyWriter, write_file};
use chain_mcmc::Configuration;

use crate::output::target::Target;

/// Digits are written about this many at a time.
const CHUNK: usize = 1 << 16;

/// Writes a byte for each vertex of each configuration.
pub fn write_npy(target: &Target, shape: &[usize], configurations: &[Configuration]) -> Result<()> {
    Ok(write_file(&target.path, |out| {
        let mut npy = NpyWriter::new(out, shape)?;
        spell(configurations, [[0], [1]], |_| {}, |bytes| npy.write(bytes))?;
        npy.finish().map(drop)
    })?)
}

/// Writes the names of the vertices, and a row for each configuration.
pub fn write_csv(target: &Target, states: &States, samples: &[Configuration]) -> Result<()> {
    Ok(write_file(&target.path, |out| {
        let mut csv = CsvWriter::new(&mut *out);
        for vertex in 0..states.len() {
            csv.state(states, vertex);
        }
        csv.end_row()?;
        csv.finish()?;
        spell(samples, [*b"0,", *b"1,"], |last| last[1] = b'\n', |bytes| out.write_all(bytes))
    })?)
}

/// Writes one of two `spellings` for each vertex. `end` may change the last of a configuration.
fn spell<const N: usize>(
    configurations: &[Configuration],
    spellings: [[u8; N]; 2],
    end: impl Fn(&mut [u8; N]),
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let of_byte: [[_; 8]; 256] =
        std::array::from_fn(|byte| std::array::from_fn(|bit| spellings[byte >> bit & 1]));
    let mut pending = Vec::new();
    for configuration in configurations {
        for word in configuration.words() {
            if pending.len() >= CHUNK {
                write(pending.as_flattened())?;
                pending.clear();
            }
            let spelled = word.to_le_bytes().map(|byte| of_byte[usize::from(byte)]);
            pending.extend_from_slice(spelled.as_flattened());
        }
        let spare = 64 * configuration.words().len() - configuration.vertices();
        pending.truncate(pending.len() - spare);
        if let Some(last) = pending.last_mut() {
            end(last);
        }
    }
    write(pending.as_flattened())
}
