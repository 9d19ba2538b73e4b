use crate::support::Folder;

#[test]
fn states_are_grouped_and_arrows_labelled() {
    let folder = Folder::new();
    folder.text("draw '0 1 0; 2/3 0 1/3; 0 0 1' --states a,b,end -o p.svg");
    let svg = folder.read("p.svg");
    for text in ["a", "b", "end", "0.667", "0.333", "transient, period 2", "absorbing"] {
        assert!(svg.contains(&format!(">{text}<")), "{text}");
    }
    folder.exits(2, "draw weather.csv");
}

#[test]
fn names_stay_text() {
    let folder =
        Folder::new().with("p.csv", "from,to,p\n<b>&lt;,\"\\N\"\"\",1\n\"\\N\"\"\",<b>&lt;,1\n");
    folder.text("draw p.csv -o p.svg");
    assert!(folder.read("p.svg").contains(">&lt;b&gt;&amp;lt;<"));
    folder.text("draw p.csv -o p.dot");
    let dot = folder.read("p.dot");
    assert!(dot.contains(r#"n0 [label="<b>&amp;lt;"];"#) && dot.contains(r#"n1 [label="\\N\""];"#));
}

#[test]
fn a_large_chain_is_drawn_by_its_classes() {
    let folder = Folder::new();
    let answer = folder.json("draw path:1000 --absorbing 0,999 -o p.svg");
    assert_eq!([&answer["view"], &answer["notices"][0]["code"]], ["classes", "classes"]);
    assert!(folder.read("p.svg").contains(">1 and 997 more<"));
    folder.refuses("draw path:1000 --view states -o p.svg", &["--view classes"]);
}

#[test]
fn too_many_classes_are_pooled() {
    let stages: String = (0..500).map(|stage| format!("s{stage},s{},1\n", stage + 1)).collect();
    let folder = Folder::new().with("p.csv", format!("from,to,p\n{stages}"));
    folder.text("draw p.csv --dead-ends absorb -o p.svg");
    let svg = folder.read("p.svg");
    assert!(svg.contains(">497 other classes<") && svg.contains(">s500<"));
}
