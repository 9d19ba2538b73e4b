//! Matrix Market, `.tra`, `.lab`, `.drn`, DIMACS and `.npy` files, and those with no extension.

#![no_main]

use chain_core::States;
use chain_fuzz::{pick, read_matrix, split};
use chain_io::{Labels, Source};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((mut choice, bytes)) = split(data) else { return };
    let name = pick(&mut choice, ["p.mtx", "p.tra", "p.col", "p.npy", "p.lab", "p.drn", "p"]);
    let source = Source::Bytes { name, bytes };
    if name == "p.lab" {
        drop(Labels::read(source, &States::numbered(9)))
    } else {
        read_matrix(source, choice)
    }
});
