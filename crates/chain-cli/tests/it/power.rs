use serde_json::json;

use crate::support::{Folder, assert_close};

#[test]
fn only_nonzero_entries_are_listed() {
    let answer = Folder::new().json("power '0 1; 1 0' --steps 4611686018427387905");
    assert_eq!(answer["matrix"], json!({"0": {"1": 1.0}, "1": {"0": 1.0}}));
    assert_eq!(answer["steps"], (1u64 << 62) + 1);
}

#[test]
fn a_written_power_is_a_chain() {
    let folder = Folder::new();
    folder.text("power weather.csv --steps 3 -o three.csv");
    let answer = folder.json("evolve three.csv --from rainy --steps 1");
    assert_close(&answer["distribution"]["cloudy"], 0.340625);
}

#[test]
fn a_small_power_is_a_table_and_a_large_one_is_cut() {
    let folder = Folder::new();
    let table = folder.text("power weather.csv --steps 2");
    assert!(table.contains("\n  rainy      0.4375  0.3     0.2625\n"), "{table}");
    assert!(folder.text("power cycle:100 --steps 2").contains("280 more transitions; -o"));
}
