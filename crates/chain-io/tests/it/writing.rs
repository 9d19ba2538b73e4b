//! Whatever is written reads back the same, and a failure damages nothing.

use std::fs;
use std::io::{self, Write};

use chain_core::{Chain, RateMatrix, States, TransitionMatrix, Weights};
use chain_io::{CsvWriter, Model, Output, read_chain, write_chain, write_file};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const FORMATS: [&str; 9] = ["csv", "tsv", "txt", "mtx", "tra", "npy", "npz", "csv.gz", "npz.gz"];

const AWKWARD_NAMES: [&str; 40] = [
    "=1+1",
    "'=1+1",
    "+1",
    "-a",
    "-1",
    "@sum",
    "'",
    "a,b",
    "a;b",
    "a\tb",
    "a|b",
    "a b",
    " a",
    "a ",
    "say \"hi\"",
    "\"",
    "two\nlines",
    "#1",
    "# 2",
    "%",
    "[1]",
    "{x}",
    "NA",
    "nan",
    "inf",
    "-",
    "---",
    "Total",
    "All",
    "from",
    "to",
    "sep=;",
    "000",
    "0",
    "1",
    "1.0",
    "0.5",
    "1/2",
    "früh",
    "1,5",
];

fn config() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn assert_round_trip(model: &Model, formats: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    for format in formats {
        let path = folder.path().join(format!("chain.{format}"));
        let notices = write_chain(&path, model).unwrap();
        let text = || {
            String::from_utf8_lossy(&fs::read(&path).unwrap()).chars().take(300).collect::<String>()
        };
        let back = read_chain(&path, &Default::default())
            .unwrap_or_else(|error| panic!("{error}\n{}", text()))
            .model;
        assert_eq!(
            (back.weights(), back.is_continuous()),
            (model.weights(), model.is_continuous()),
            "{}",
            text()
        );
        if model.states().first_number().is_none() {
            assert_eq!(back.states() == model.states(), notices.is_empty(), "{}", text());
        }
    }
}

fn model(weights: Weights, states: States, rates: bool) -> Model {
    if rates && weights.entries().any(|(from, to, _)| from != to) {
        Model::Rates(RateMatrix::new(weights).unwrap().with_states(states).unwrap())
    } else {
        Model::Probabilities(
            TransitionMatrix::from_weights(weights).unwrap().with_states(states).unwrap(),
        )
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn small_chains_with_awkward_names_read_back(
        names in proptest::sample::subsequence(&AWKWARD_NAMES[..], 1..5).prop_shuffle(),
        cells in proptest::collection::vec(prop_oneof![Just(0.0), Just(1.0), 0.0..1.0, Just(1e-300)], 16),
        rates: bool,
    ) {
        let weights = Weights::from_dense(names.len(), cells[..names.len().pow(2)].to_vec()).unwrap();
        assert_round_trip(&model(weights, States::named(names).unwrap(), rates), &FORMATS);
    }

    #[test]
    fn the_csv_crate_reads_our_cells_and_none_is_a_formula(cells in proptest::collection::vec("[-=+@'\", ;\na1]{1,4}", 2..5)) {
        let mut file = Vec::new();
        let mut writer = CsvWriter::new(&mut file);
        writer.header(&cells.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
        writer.finish().unwrap();
        let read = csv::Reader::from_reader(&file[..]).headers().unwrap().clone();
        prop_assert_eq!(read.len(), cells.len());
        for (cell, name) in read.iter().zip(&cells) {
            prop_assert!(cell == name || cell.strip_prefix('\'') == Some(name));
            prop_assert!(!cell.starts_with(['=', '+', '-', '@']) || cell.parse::<f64>().is_ok());
        }
    }
}

#[test]
fn a_large_sparse_chain_is_a_list_that_keeps_its_order() {
    let size = 30_000;
    let names = AWKWARD_NAMES
        .map(String::from)
        .into_iter()
        .chain((AWKWARD_NAMES.len()..size).map(|state| format!("s\n{state}")));
    let states = States::named(names).unwrap();
    for (stride, rates) in [(1, false), (7919, false), (7919, true)] {
        let entries = (0..size).flat_map(|from| {
            [(from, (from + 1) * stride % size, 0.3), (from, from / 2, 1.0 / 3.0)]
        });
        assert_round_trip(
            &model(Weights::from_triplets(size, entries).unwrap(), states.clone(), rates),
            &["csv", "tsv", "mtx", "tra", "npz"],
        );
    }
}

#[test]
fn a_failed_write_leaves_the_older_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result.csv");
    fs::write(&path, "older").unwrap();
    let error =
        write_file(&path, |out| out.write_all(&[0; 1 << 17]).and(Err(io::Error::other("no room"))))
            .unwrap_err();
    assert!(error.to_string().ends_with("result.csv: no room"));
    drop(Output::create(&path).unwrap());
    assert_eq!(fs::read_to_string(&path).unwrap(), "older");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "older").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    write_file(&link, |out| out.write_all(b"newer")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), "newer");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn names_become_labels_but_a_lone_label_file_is_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (tra, lab) = (folder.path().join("m.tra"), folder.path().join("m.lab"));
    let chain = TransitionMatrix::from_rows([[0.0, 1.0], [1.0, 0.0]])
        .unwrap()
        .named(["up", "down"])
        .unwrap();
    fs::write(&lab, "mine").unwrap();
    assert!(write_chain(&tra, &chain).unwrap_err().to_string().contains("m.lab"));
    assert_eq!((fs::read_to_string(&lab).unwrap().as_str(), tra.exists()), ("mine", false));
    fs::remove_file(&lab).unwrap();
    write_chain(&tra, &chain).unwrap();
    let labels = read_chain(&tra, &Default::default()).unwrap().labels;
    assert_eq!(
        labels.iter().collect::<Vec<_>>(),
        [("up", &[0][..]), ("down", &[1]), ("init", &[0])]
    );
}
