use serde_json::json;

use crate::support::Folder;

const LEAKY_CYCLE: &str = "from,to,probability\nin,a,1\na,b,1\nb,a,0.9\nb,out,0.1\nout,out,1\n";

#[test]
fn classes_come_in_the_order_of_their_first_states() {
    let folder = Folder::new().with("p.csv", LEAKY_CYCLE);
    let answer = folder.json("classes p.csv");
    let classes = json!([
        {"states": ["in"], "closed": false, "period": null},
        {"states": ["a", "b"], "closed": false, "period": 2},
        {"states": ["out"], "closed": true, "period": 1},
    ]);
    assert_eq!(answer["classes"], classes);
    assert_eq!(answer["absorbing"], json!(["out"]));
    assert_eq!([&answer["irreducible"], &answer["aperiodic"]], [false, false]);

    let answer = folder.json("classes p.csv -o classes.csv");
    assert_eq!(folder.read("classes.csv"), "state,class\nin,0\na,1\nb,1\nout,2\n");
    assert!(answer.get("classes").is_none() && answer["class_count"] == 3);
}

#[test]
fn the_report_gives_reasons() {
    let expected = "\
Chain        4 states, 5 transitions
Irreducible  no: state out never leads to state in
Aperiodic    no: state a can return only after a multiple of 2 steps
Absorbing    out

3 communication classes, 1 of them closed
  class  kind       period  size  states
  0      transient  none    1     in
  1      transient  2       2     a, b
  2      closed     1       1     out
";
    assert_eq!(Folder::new().with("p.csv", LEAKY_CYCLE).text("classes p.csv"), expected);
}

#[test]
fn a_walk_describes_its_graph_and_its_exponents() {
    let answer = Folder::new().json("classes cycle:7 --exponents");
    let graph = json!({"vertices": 7, "edges": 7, "connected": true, "bipartite": false});
    assert_eq!(answer["graph"], graph);
    assert_eq!([&answer["primitivity_exponent"], &answer["return_exponents"]["3"]], [6, 6]);
}

#[test]
fn rates_have_no_periods_or_exponents() {
    let folder = Folder::new();
    assert!(folder.json("classes '-2 2; 1 -1'")["classes"][0]["period"].is_null());
    folder.refuses("classes '-2 2; 1 -1' --exponents", &["--exponents", "rates"]);
}
