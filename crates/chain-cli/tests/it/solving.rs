use serde_json::json;

use crate::support::{Folder, assert_close};

const TWO: &str = "'1/2 1/2; 1/10 9/10'";

#[test]
fn analyze_gives_verdicts_with_their_reasons() {
    let folder = Folder::new();
    let found = folder.json("analyze weather.csv");
    assert_eq!(found["reversible"], false);
    assert_close(&found["stationary"][0]["sunny"], 76.0 / 225.0);
    let report = folder.text("analyze weather.csv");
    for words in
        ["no: the cycle sunny, rainy, cloudy is 0.0317 times as likely", "Mixing time", "0.337778"]
    {
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn stationary_answers_each_option() {
    let folder = Folder::new().with("r.csv", "state,value\n0,6\n");
    let found = folder.json(&format!(
        "stationary {TWO} --from 0 --top 1 --reward r.csv --return-times --check uniform"
    ));
    assert_eq!(found["distributions"][0].as_object().unwrap().keys().collect::<Vec<_>>(), ["1"]);
    assert_close(&found["limit"]["1"], 5.0 / 6.0);
    assert_close(&found["mean_rewards"][0], 1.0);
    assert_close(&found["return_times"]["0"], 6.0);
    assert_close(&found["check"]["distance"], 1.0 / 3.0);
    folder.text("stationary '1 0 0; 0 0 1; 0 1 0' -o out.csv");
    assert_eq!(folder.read("out.csv"), "state,probability,distribution\n0,1,0\n1,0.5,1\n2,0.5,1\n");
}

#[test]
fn a_missed_tolerance_gives_no_number_and_no_file() {
    let folder = Folder::new();
    let output = folder.exits(3, &format!("stationary {TWO} --tolerance 1e-20 --json -o out.csv"));
    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&found["converged"], &found["distributions"]), (&json!(false), &json!(null)));
    assert!(!folder.path("out.csv").exists());
}

#[test]
fn pagerank_jumps_from_dead_ends() {
    let found = Folder::new()
        .with("g.edges", "a b\n")
        .json("stationary g.edges --walk --directed --damping 0.5");
    assert_close(&found["distributions"][0]["b"], 0.6);
}

#[test]
fn hitting_and_absorption_follow_the_gamblers_ruin() {
    let folder = Folder::new().with("r.csv", "state,value\n5,-2\n");
    let found = folder.json("hitting path:11 --to 0,10 --from 3 --reward r.csv");
    assert_close(&found["from"]["expected_steps"], 21.0);
    assert_close(&found["from"]["expected_reward"], -6.0);
    let found = folder.json("hitting path:11 --to 10 --avoid 0 --reward r.csv");
    assert_eq!(
        (&found["expected_steps"]["3"], &found["expected_reward"]["3"]),
        (&json!("Infinity"), &json!(null))
    );
    assert_close(&folder.json("hitting path:11 --to 0 --within 3")["probability"]["1"], 0.625);
    assert_close(&folder.json("absorb path:11 --absorbing 0,10")["probability"]["3"][1], 0.3);
    assert_close(
        &folder.json("absorb path:11 --absorbing 0,10 --from 3")["from"]["visits"]["5"],
        3.0,
    );
    folder.refuses("hitting weather.csv --to rainy --avoid rainy", &["rainy", "--avoid"]);
    folder.refuses("hitting weather.csv --to rainy --within 1.5", &["--within", "whole"]);
    folder.refuses("hitting '1 1e-200 0; 1 0 1e-200; 0 0 1' --to 2", &["state 0", "range"]);
}

#[test]
fn rates_keep_their_unit() {
    let folder = Folder::new();
    assert_close(&folder.json("hitting '0 0.5; 0 0' --rates --to 1")["expected_steps"]["0"], 2.0);
    assert_close(
        &folder.json("hitting '0 0.5; 0 0' --rates --to 1 --within 1.5")["probability"]["0"],
        -(-0.75f64).exp_m1(),
    );
    folder.refuses("mixing '-1 1; 2 -2'", &["rates"]);
    folder.refuses("stationary '-1 1; 2 -2' --damping 0.5", &["--damping", "rates"]);
}

#[test]
fn mixing_gives_the_time_the_spectrum_and_the_curve() {
    let folder = Folder::new();
    let found = folder.json("mixing '3/4 1/4; 1/4 3/4' --epsilon 0.1 --eigenvalues 5 -o curve.csv");
    assert_eq!((&found["exact"], &found["mixing_time"]), (&json!(true), &json!(3)));
    assert_close(&found["eigenvalues"][1]["timescale"], 1.0 / 2f64.ln());
    assert!(folder.read("curve.csv").starts_with("step,distance\n0,0.5\n1,0.25\n2,0.125\n"));
    let found = folder.json("mixing cycle:6");
    assert_eq!((&found["upper"], &found["spectral_gap"]), (&json!("Infinity"), &json!(0.0)));
}
