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
