use crate::support::{Folder, assert_close};

#[test]
fn two_states_follow_their_closed_form() {
    let answer = Folder::new().json("evolve '1/2 1/2; 0.1 0.9' --from 0 --steps 7 --mean");
    let left = 0.4f64.powi(7);
    assert_close(&answer["distribution"]["0"], (1.0 + 5.0 * left) / 6.0);
    assert_close(&answer["mean"]["0"], (1.0 + 5.0 * (1.0 - left) / (0.6 * 7.0)) / 6.0);
}

#[test]
fn rates_take_a_time_and_probabilities_take_steps() {
    let folder = Folder::new();
    let answer = folder.json("evolve '0 0.5; 0 0' --rates --from 0 --time 1.5");
    assert_close(&answer["distribution"]["0"], (-0.75f64).exp());
    folder.refuses("evolve '0 0.5; 0 0' --rates --from 0 --steps 2", &["--time"]);
    folder.refuses("evolve weather.csv --from sunny --time 2", &["--steps", "--rates"]);
    folder.exits(2, "evolve weather.csv --from sunny");
}

#[test]
fn the_result_is_written_as_a_table() {
    let folder = Folder::new();
    folder.text("evolve '0 1; 1 0' --states =a,b --from b --steps 1 --mean -o out.csv");
    assert_eq!(folder.read("out.csv"), "state,probability,mean\n'=a,1,0\nb,0,1\n");
}

#[test]
fn every_span_can_be_plotted() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("weather.csv --from cloudy --steps 50 --mean", "rainy, mean so far"),
        ("weather.csv --from cloudy --steps 0", "rainy"),
        ("weather.csv --from cloudy --steps 9223372036854775808", "1e18"),
        ("path:100 --from 0 --steps 20", "10 of 100 states"),
        ("'0 1e-9; 1e3 0' --rates --from 1 --time 1e300", "time"),
        ("'0 0; 0 0' --rates --from 1 --time 0", "time"),
    ] {
        folder.text(&format!("evolve {arguments} -o course.svg"));
        assert!(folder.read("course.svg").contains(words), "{arguments}");
    }
}
