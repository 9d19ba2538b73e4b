//! Tables, lists, matrices in place and rewards.

#![no_main]

use chain_core::States;
use chain_fuzz::{pick, read_matrix, split};
use chain_io::{Source, read_rewards};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((mut choice, bytes)) = split(data) else { return };
    match pick(&mut choice, ["p.csv", "p.edges", "", "r.srew", "r.csv"]) {
        "" => read_matrix(Source::Matrix(&String::from_utf8_lossy(bytes)), choice),
        name @ ("r.srew" | "r.csv") => drop(read_rewards(
            Source::Bytes { name, bytes },
            &States::numbered(3),
            &Default::default(),
        )),
        name => read_matrix(Source::Bytes { name, bytes }, choice),
    }
});
