use serde_json::json;

use crate::support::{Folder, assert_close};

#[test]
fn a_small_graph_is_counted_exactly() {
    let folder = Folder::new().with("g.edges", "hub a\nhub b\n");
    let answer = folder.json("hardcore count g.edges --fugacity 2 --polynomial --marginals");
    assert_eq!([&answer["exact"], &answer["count"]], [&json!(true), &json!("5")]);
    assert_eq!(answer["polynomial"], json!(["1", "3", "1"]));
    assert_close(&answer["ln_z"], 11f64.ln());
    assert_close(&answer["marginals"]["hub"], 2.0 / 11.0);
    assert_close(&answer["density"], 14.0 / 33.0);
}

#[test]
fn what_a_file_cannot_hold_is_still_printed() {
    let folder = Folder::new();
    folder.text("hardcore count path:2 --polynomial -o sizes.csv");
    assert_eq!(folder.read("sizes.csv"), "size,count\n0,1\n1,2\n");
    let answer = folder.json("hardcore count path:1 --polynomial --marginals -o each.csv");
    assert_eq!(folder.read("each.csv"), "state,probability\n0,0.5\n");
    assert_eq!(answer["polynomial"], json!(["1", "1"]));
    folder.refuses("hardcore count path:2 -o nothing.csv", &["--marginals"]);
}

#[test]
fn a_wide_graph_gets_an_estimate_that_says_so() {
    let folder = Folder::new();
    let answer = folder.json("hardcore count torus:40x40 --seed 1 --sweeps 1");
    assert!(answer["exact"] == false && answer.get("count").is_none());
    assert_eq!(answer["notices"][0]["code"], "estimate");
    let baxter = 1600.0 * 1.503_048_082_475f64.ln();
    let [ln_z, error] = ["ln_z", "ln_z_error"].map(|key| answer[key].as_f64().unwrap());
    assert!((ln_z - baxter).abs() < 5.0 * error && error < 0.5, "{ln_z} ± {error}");
    folder.refuses("hardcore count torus:40x40 --polynomial", &["too wide", "--polynomial"]);
}
