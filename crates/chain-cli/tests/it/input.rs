//! CHAIN, START and STATES, and the commands `convert` and `fit`.

use serde_json::json;

use crate::support::{Folder, WEATHER, assert_close};

const CITIES: &str =
    "from,to\n\"Paris, TX\",Paris\nParis,TX\nTX,uniform\nuniform,a=b\na=b,\"Paris, TX\"\n";

/// The distribution that START stands for.
fn start(folder: &Folder, chain: &str, start: &str) -> Vec<f64> {
    let answer = folder.json(&format!("evolve {chain} --from '{start}' --steps 0"));
    let distribution = answer["distribution"].as_object().unwrap();
    let mut named: Vec<_> = distribution.iter().collect();
    named.sort_by_key(|(name, _)| *name);
    named.into_iter().map(|(_, chance)| chance.as_f64().unwrap()).collect()
}

#[test]
fn a_start_is_a_state_or_weights() {
    let folder = Folder::new();
    for text in [
        "sunny=0.25,cloudy=0.75",
        "cloudy = 3/4, sunny=25%",
        "sunny=1,cloudy=3",
        "[0.25, 0, 0.75]",
        "[1 0 3]",
        "(1/4, 0, 3/4)",
    ] {
        assert_eq!(start(&folder, "weather.csv", text), [0.75, 0.0, 0.25], "{text}");
    }
    for (text, words) in [
        ("suny", "did you mean \"sunny\""),
        ("SUNNY=1", "did you mean \"sunny\""),
        ("fog", "cloudy"),
        ("sunny=0.3,rainy=0.6", "sum to 0.9"),
        ("sunny=1,sunny=2", "two weights"),
        ("sunny=2,rainy=-1", "negative"),
        ("sunny,rainy", "several states"),
        ("0.25 0 0.75", "[0.25 0 0.75]"),
        ("(1,2,3)", "no state"),
        ("[0.5,0.5]", "3 states"),
    ] {
        folder.refuses(&format!("evolve weather.csv --from '{text}' --steps 1"), &[words]);
    }
}

#[test]
fn an_exact_name_wins() {
    let folder = Folder::new().with("cities.csv", CITIES);
    assert_eq!(start(&folder, "cities.csv", "Paris, TX"), [0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(start(&folder, "cities.csv", "uniform"), [0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(start(&folder, "cities.csv", "Paris, TX=0.5,a=b=0.5"), [0.0, 0.5, 0.0, 0.5, 0.0]);
    let absorbing =
        |options: &str| folder.json(&format!("classes cities.csv {options}"))["absorbing"].clone();
    assert_eq!(absorbing("--absorbing 'Paris, TX,uniform'"), json!(["Paris, TX", "uniform"]));
    assert_eq!(absorbing("--absorbing Paris --absorbing TX"), json!(["Paris", "TX"]));
}

#[test]
fn labels_serve_as_states_and_survive_conversion() {
    let folder = Folder::new()
        .with("m.tra", "STATES 3\nTRANSITIONS 3\n1 2 1\n2 3 1\n3 1 1\n")
        .with("m.lab", "#DECLARATION\nlate never\n#END\n2 late\n3 late\n");
    folder.text("convert m.tra -o storm.tra");
    for chain in ["m.tra", "storm.tra"] {
        assert_eq!(start(&folder, chain, "late"), [0.0, 0.5, 0.5]);
        folder.refuses(&format!("evolve {chain} --from never --steps 1"), &["no state", "never"]);
    }
}

#[test]
fn a_name_wins_over_a_file_and_a_file_over_a_matrix() {
    let folder = Folder::new().with("petersen", "a b\n").with("1", WEATHER);
    let states = |chain: &str| folder.json(&format!("classes {chain}"))["states"].clone();
    assert_eq!(
        [states("petersen"), states("./petersen --walk"), states("1"), states("1.0")],
        [10, 2, 3, 1]
    );
    assert_eq!(states("'((0, 1), (1, 0))'"), 2);
    folder.refuses("classes '0 1 | 1 0'", &["semicolon"]);
    folder.refuses("classes gird:3x3", &["grid:RxC"]);
    folder.refuses("classes absent.csv", &["absent.csv"]);
    folder.refuses("classes weather.csv --directed", &["--walk"]);
    folder.refuses("classes '-1 1; 2 -2' --lazy", &["--lazy", "rates"]);
}

#[test]
fn standard_input_is_read() {
    let folder = Folder::new();
    let mut command = assert_cmd::Command::from_std(folder.command("convert - -o copy.csv"));
    command.write_stdin(WEATHER).assert().success();
    assert_eq!(folder.read("copy.csv"), WEATHER);
}

#[test]
fn a_refused_conversion_leaves_the_older_file() {
    let folder = Folder::new();
    folder.refuses("convert '1 1; 0 1' -o weather.csv", &["--normalize"]);
    folder.refuses("convert weather.csv -o weather.xlsx", &[".npz"]);
    folder.refuses("convert path:1000000 -o path.npy", &["limit", ".npz"]);
    folder.exits(2, "convert weather.csv");
    assert_eq!(folder.read("weather.csv"), WEATHER);
}

#[test]
fn a_fitted_funnel_feeds_the_other_commands() {
    let folder = Folder::new().with(
        "log.csv",
        "visit,page\n1,=home\n1,cart\n2,=home\n1,paid\n3,=home\n3,cart\n4,=home\n",
    );
    let fit = "fit log.csv --column page --by visit --start in --end out";
    let answer = folder.json(fit);
    assert_eq!((&answer["transitions"], &answer["sequences"]), (&json!(11), &json!(4)));
    assert_eq!(answer["counts"]["=home"], json!({"cart": 2, "out": 2}));
    assert_eq!(
        (&answer["matrix"]["out"], answer["counts"].get("out")),
        (&json!({"out": 1.0}), None)
    );
    assert_close(&answer["log_likelihood"], 6.0 * 0.5f64.ln());
    assert!(folder.text(&format!("{fit} -o funnel.csv")).contains("few observations"));
    assert!(!folder.read("funnel.csv").contains(",="));
    assert_close(
        &folder.json("hitting funnel.csv --to paid --from =home")["from"]["probability"],
        0.25,
    );
}

#[test]
fn a_result_never_replaces_its_input() {
    let folder = Folder::new().with("days.csv", "a\nb\na\n").with("costs.csv", "sunny,1\n");
    for arguments in [
        "analyze weather.csv -o ./weather.csv",
        "-o days.csv fit days.csv",
        "hitting weather.csv --to rainy --reward costs.csv -o costs.csv",
        "hardcore scan path:3 costs.csv --fugacity 1 -o costs.csv",
    ] {
        folder.refuses(arguments, &["its own input", "-o"]);
    }
    folder.text("convert weather.csv -o weather.csv");
    assert_eq!(folder.read("weather.csv"), WEATHER);
}

#[test]
fn what_cannot_fit_is_refused_with_a_way_out() {
    let size = 1_000_000;
    let pairs: String =
        (0..size).step_by(2).map(|from| format!("{from} {} 1\n", from + 1)).collect();
    let folder = Folder::new().with("pairs.tra", format!("dtmc\n{pairs}"));
    folder.refuses("absorb pairs.tra", &["memory", "--from"]);
    folder.refuses(
        "classes pairs.tra --dead-ends uniform --lazy",
        &["memory", "--dead-ends uniform"],
    );
}
