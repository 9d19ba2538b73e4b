//! `.npz` and `.xlsx` files. A checksum would stop nearly every mutation of a real archive, so the
//! input is its members, as `name@@contents@@name@@contents`, and is zipped here.

#![no_main]

use std::io::{Cursor, Write};

use chain_fuzz::{pick, read_matrix, split};
use chain_io::Source;
use zip::{ZipWriter, write::SimpleFileOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((mut choice, mut rest)) = split(data) else { return };
    let mut pieces = std::iter::from_fn(|| {
        let end = rest.windows(2).position(|pair| pair == b"@@")?;
        rest.split_off(..end + 2).map(|piece| &piece[..end])
    });
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    while let (Some(name), Some(contents)) = (pieces.next(), pieces.next()) {
        if zip.start_file(String::from_utf8_lossy(name), SimpleFileOptions::default()).is_ok() {
            zip.write_all(contents).unwrap();
        }
    }
    let bytes = &zip.finish().unwrap().into_inner();
    read_matrix(Source::Bytes { name: pick(&mut choice, ["p.npz", "p.xlsx"]), bytes }, choice);
});
