//! Sequences, logs, dates and periods.

#![no_main]

use chain_fuzz::{file_options, pick, split};
use chain_io::{DeadEnds, FitOptions, Source, fit};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((mut choice, bytes)) = split(data) else { return };
    let choice = &mut choice;
    let (name, rows, column) = pick(
        choice,
        [
            ("s.csv", false, Some("s")),
            ("s.csv", false, None),
            ("s.csv", true, None),
            ("s.npy", false, None),
            ("s.csv", false, Some("2")),
        ],
    );
    let order_by = pick(choice, [Some("t"), None]).and_then(|time| column.map(|_| time.to_owned()));
    let options = FitOptions {
        rows,
        column: column.map(String::from),
        every: pick(choice, [None, Some("0.1"), Some("1d"), Some("1mo")])
            .filter(|_| order_by.is_some())
            .map(|period| period.parse().unwrap()),
        by: pick(choice, [None, Some("who".into())]),
        date_format: pick(choice, [None, Some("ymd".into()), Some("%s".into())])
            .filter(|_| order_by.is_some()),
        order_by,
        end: pick(choice, [None, Some("end".into())]),
        lag: pick(choice, [1, 3]).try_into().unwrap(),
        largest_class: pick(choice, [false, true]),
        dead_ends: DeadEnds::Absorb,
        file: file_options(choice),
        ..FitOptions::default()
    };
    if let Ok(fitted) = fit([Source::Bytes { name, bytes }], &options) {
        assert!(fitted.counts.log_likelihood(&fitted.chain) <= 0.0);
    }
});
