//! Matrix Market, the model checkers' files, and rewards.

use chain_core::States;
use chain_io::{Labels, Result, read_rewards};

use crate::support::*;

#[test]
fn matrix_market_files() {
    let expected = "1 2: 0.5 0.5; 1 0";
    let with =
        |banner: &str, body: &str| format!("%%MatrixMarket matrix {banner}\n% a note\n\n{body}");
    let real = |body| with("coordinate real general", body);
    check(
        chain,
        "p.mtx",
        &[
            (real("2 2 3\n2 1 1\n1 2 .5\n 1\t1  5E-1\r\n"), "", expected),
            (real("2 2 5\n1 1 0.25\n1 1 0.25\n1 2 0.5\n2 1 1\n2 2 0"), "", expected),
            ("2 2 3\n1 1 0.5\n1 2 0.5\n2 1 1\n".into(), "", expected),
            (with("ARRAY Real General", "2 2\n0.5\n1\n0.5\n0\n"), "", expected),
            (with("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n"), "normalize", expected),
            (
                with("array integer symmetric", "3 3\n0\n1\n3\n0\n1\n0\n"),
                "normalize",
                "1 2 3: 0 0.25 0.75; 0.5 0 0.5; 0.75 0.25 0",
            ),
            (
                with("coordinate real symmetric", "2 2 3\n1 1 -3\n2 1 3\n2 2 -3\n"),
                "",
                "1 2: 0 3; 3 0 [rates]",
            ),
            (with("array real general", "2 2\n1\n-1\n0\n2\n"), "", "!p.mtx:6:|state 2 to state 1"),
            (with("coordinate complex general", "1 1 1\n1 1 1 0\n"), "", "!complex"),
            (with("coordinate real skew-symmetric", "2 2 1\n2 1 1\n"), "", "!skew-symmetric"),
            (real("2 3 1\n1 1 1\n"), "", "!p.mtx:4:|not square"),
            (real("2 2 3\n1 1 1\n2 2 1\n"), "", "!promises 3|cut short"),
            (real("2 2 1\n1 1 1\n2 2 1\n"), "", "!promises 1"),
            (real("2 2 2\n1 1 1\n2 2"), "", "!p.mtx:6:|a number"),
            (real("2 2 2\n0 0 1\n1 1 1\n"), "", "!p.mtx:5:|no state 0"),
            (real("2 2 2\n1 1 1 0\n2 2 1\n"), "", "!p.mtx:5:|end of the line"),
            (real(""), "", "!size is missing"),
            (real("0 0 0\n"), "", "!no states"),
            (real("2 2 9000000000000\n1 1 1\n"), "", "!cut short"),
            (real("2000000000 2000000000 1\n1 1 1\n"), "absorb", "!limit"),
            (real("9000000000 9000000000 1\n1 1 1\n"), "", "!limit"),
            (with("array real general", "2000000000 2000000000\n1\n"), "", "!cut short"),
        ],
    );
    let file = real("2 2 3\n1 1 0.5\n1 2 0.5\n2 1 1\n");
    let packed = gzipped(file.as_bytes());
    check(
        chain,
        "p.txt",
        &[
            (file.as_bytes(), "", expected),
            (&packed, "", expected),
            (&packed[..packed.len() - 6], "", "!gzip"),
        ],
    );
}

#[test]
fn transition_files_in_three_dialects() {
    let expected = "0 1: 0.5 0.5; 1 0";
    check(
        chain,
        "m.tra",
        &[
            ("dtmc\n0 0 0.5\n0 1 0.5\n1 0 1\n", "", expected),
            ("# Transitions (DTMC)\n2 3\n0 0 1/2 stay\n0 1 1/2 go # a note\n1 0 1\n", "", expected),
            ("2 4\n0 0 0.5\n0 1 0.25 left\n0 1 0.25 right\n1 0 1\n", "", expected),
            ("STATES 2\nTRANSITIONS 3\n1 1 0.5\n1 2 0.5\n2 1 1\n", "", "1 2: 0.5 0.5; 1 0"),
            ("3 1\n0 1 1\n", "", "0 1 2: 0 1 0; 0 1 0; 0 0 1 [dead-ends]"),
            ("3 1\n0 1 1\n", "error", "!1, 2"),
            ("ctmc\n0 1 1\n1 1 5\n", "", "0 1: 0 1; 0 0 [rates]"),
            ("# Transitions (CTMC)\n2 2\n0 1 1\n1 0 1\n", "", "0 1: 0 1; 1 0 [rates]"),
            ("mdp\n0 0 0 1\n", "normalize", "!MDP"),
            ("2 2 2\n0 0 1 1\n1 0 0 1\n", "normalize", "!MDP"),
            ("STATES 2\nTRANSITIONS 1\n1 1 2 0.5\n", "", "!m.tra:3:|MDP"),
            ("2 3\n0 1 1\n", "", "!cut short"),
            ("2 1\n0 2 1\n", "", "!m.tra:2:|no state 2"),
            ("0 1 1\n1 0 1\n", "", "!m.tra:1:|dtmc"),
            ("dtmc\n0 2000000000 1\n", "", "!limit"),
        ],
    );
}

fn labels(name: &str, bytes: &[u8], first: &str) -> Result<String> {
    let labels =
        Labels::read(source(name, bytes), &States::numbered_from(first.parse().unwrap(), 3))?;
    Ok(labels.iter().map(|(label, states)| format!("{label}{states:?}")).collect())
}

#[test]
fn label_files_in_three_dialects() {
    let expected = "init[0]done[0, 2]never[]";
    check(
        labels,
        "m.lab",
        &[
            ("#DECLARATION\ninit done never\n#END\n2 done\n0 init done\n", "0", expected),
            ("# DECLARATION\ninit\ndone never\n# END\n1 init done\n3 done # last\n", "1", expected),
            ("# Labels\n0=\"init\" 1=\"done\" 2=\"never\"\n0: 0 1\n2: 1\n", "0", expected),
            ("#DECLARATION\ninit\n#END\n0 start\n", "0", "!m.lab:4:|not declared"),
            ("#DECLARATION\ninit\n#END\n3 init\n", "0", "!m.lab:4:|no state 3"),
            ("#DECLARATION\ninit\n", "0", "!#END"),
        ],
    );
}

fn rewards(name: &str, bytes: &[u8], first: &str) -> Result<String> {
    let states = first
        .parse()
        .map_or(States::named(["a", "b", "c"]).unwrap(), |first| States::numbered_from(first, 3));
    Ok(format!("{:?}", read_rewards(source(name, bytes), &states, &Default::default())?))
}

#[test]
fn reward_files() {
    let expected = "[-1.5, 0.0, 2.0]";
    check(
        rewards,
        "r.csv",
        &[
            ("state,value\nc,2\na,-1.5\n", "", expected),
            ("a -1.5\nc 2\n", "", expected),
            ("Costs\n\nZustand;Wert\na;-1,5\nb;\nc;2\n", "", expected),
            (",0\na,-1.5\nc,2\n", "", expected),
            ("0,-1.5\n2,2\n", "0", expected),
            ("a,1\nd,2\n", "", "!r.csv:2:|\"d\""),
            ("d,1\na,2\n", "", "!r.csv:1:|\"d\""),
            ("a,1\na,2\n", "", "!r.csv:2:|second"),
            ("a,$5\nb,2\n", "", "!r.csv:1:|$5"),
            ("a,nan\n", "", "!finite"),
            ("a,\"1,200\"\nb,5\n", "", "!--decimal"),
        ],
    );
    check(
        rewards,
        "r.srew",
        &[
            ("# State rewards\n3 2\n0 -1.5\n2 2\n", "0", expected),
            ("0 -1.5\n2 2\n", "0", expected),
            ("3 2\n1 -1.5\n", "1", expected),
            ("3 2\n0 -1.5\n", "0", "!cut short"),
            ("3 0\n", "0", "[0.0, 0.0, 0.0]"),
        ],
    );
}

/// A `.drn` file as Storm writes it.
fn drn(kind: &str, states: usize, model: &str) -> String {
    format!(
        "// Exported by storm\n// Original model type: {kind}\n@type: {kind}\n@value_type: double\n\
         @parameters\n\n@reward_models\ncost \n@nr_states\n{states}\n@nr_choices\n{states}\n@model\n{model}"
    )
}

#[test]
fn storms_direct_encoding() {
    let first = "state 0 !1 [2, 1] init \"s = 0\"\n//[s=0]\n\taction go [0, 0]\n\t\t0 : 0.25\n\t\t1 : 3/4\n";
    let model = format!("{first}state 1 done\n\taction 0\n\t\t0 : 1\n");
    let (whole, expected) = (drn("DTMC", 2, &model), "0 1: 0.25 0.75; 1 0");
    check(
        chain,
        "p.drn",
        &[
            (whole.clone(), "", expected),
            (whole.replace('\n', "\r\n"), "", expected),
            (drn("CTMC", 2, &model), "", "0 1: 0 0.75; 1 0 [rates]"),
            (drn("MDP", 2, &model), "", "!p.drn:3:|MDP"),
            (drn("DTMC", 2, first), "", "!promises 2 states|cut short"),
            (drn("DTMC", 2_000_000_000, first), "", "!cut short"),
            (drn("DTMC", 1, &model), "", "!p.drn:18:|no state 1"),
            (drn("DTMC", 2, &first.repeat(2)), "", "!expected state 1"),
            (drn("DTMC", 2, "0 : 1\n"), "", "!before the first state"),
            (whole.replace("@parameters\n", "@parameters\np q"), "", "!parameters"),
            ("0 1\n1 0\n".into(), "", "!@type"),
        ],
    );
    check(chain, "undeclared", &[(&whole, "", expected)]);
    let loaded =
        chain_io::read_chain(source("p.drn", whole.as_bytes()), &Default::default()).unwrap();
    let labels: Vec<_> = loaded.labels.iter().collect();
    assert_eq!(labels, [("init", &[0][..]), ("s = 0", &[0]), ("done", &[1])]);
}

#[test]
fn a_state_of_a_drn_file_may_span_blocks() {
    use chain_core::Chain;

    let size = 50_000;
    let hub: String = (0..size).map(|to| format!("\t\t{to} : 2e-5\n")).collect();
    let row = |state| match state {
        7 => format!("state 7\n\taction 0\n{hub}"),
        _ => format!("state {state}\n\taction 0\n\t\t{} : 1\n", state / 2),
    };
    let file = drn("DTMC", size, &(0..size).map(row).collect::<String>());
    let loaded =
        chain_io::read_chain(source("p.drn", file.as_bytes()), &Default::default()).unwrap();
    let weights = loaded.model.weights();
    assert_eq!((weights.row(7).len(), weights.entry_count()), (size, 2 * size - 1));
    assert!((8..size).all(|state| weights.row(state).get(state / 2) == 1.0));
}
