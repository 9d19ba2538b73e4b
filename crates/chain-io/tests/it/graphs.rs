//! Graphs.

use crate::support::*;

const PATH: &str = "a b c: 0 1 0; 1 0 1; 0 1 0";

#[test]
fn a_list_of_edges_is_the_same_however_it_was_saved() {
    check_all(
        graph,
        "g.txt",
        "",
        PATH,
        &[
            "a b\nb c\n",
            "a\tb\r\nb\ta\r\nb\tc\r\nc\tb\r\na\tb\r\n",
            "# Nodes: 3\n#from to\na b # first\n#c a\n\n  b   c\n",
            "% sym unweighted\na b\nb c\n",
            "# Directed graph, each edge saved twice\na b\nb a\nb c\nc b\n",
            "# an undirected graph\na b\nb c\n",
            "Source,Target\na,b\nb,c\n",
            "node_1,node_2\na,b\nb,c\n",
            "a b 1\nb c\n",
            "a b\nb c 1.0\n",
            "a b {}\nb c {'colour': 'dark red', 'weight': np.float64(1.0)}\n",
            "a\tb\nb c\n",
            ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n",
            ",a,b,c\na,,1,\nb,,,1\nc,,,\n",
        ],
    );
    check_all(
        graph,
        "g.txt",
        "",
        "0 1 2: 0 2 0; 2 0 3; 0 3 0",
        &["u v w\n0 1 2\n1 2 3\n", "0 1\t2\n1 2\t3\n", "0 1 {'weight': 2}\n1 2 {'weight': 3}\n"],
    );
}

#[test]
fn what_is_unclear_about_a_graph_is_asked() {
    check(
        graph,
        "g.txt",
        &[
            ("a b\nb a\nb c\n", "", "!\"b\" to \"c\"|--directed|--undirected"),
            ("# Directed graph\na b\nb c\n", "", "!--directed|--undirected"),
            ("a b\nb a\nb c\n", "undirected", PATH),
            ("a b\nb a\nb c\nb c\n", "directed", "a b c: 0 1 0; 1 0 1; 0 0 0"),
            ("a b 1\nb a 2\n", "undirected", "!two weights|--directed"),
            ("a b 1\nb a 2\nb c -4 x\nc b 0\n", "unweighted", PATH),
            ("a b 1\nb c -1\n", "", "!g.txt:2:|negative"),
            ("a b friend\nb c foe\n", "", "!g.txt:1:|--unweighted"),
            ("a b\nb\nb c\n", "", "!g.txt:2:"),
            ("source target\nstart 1\nstart end\nend 1\n", "", "start 1 end: 0 1 1; 1 0 1; 1 1 0"),
            ("0 1\n1 2\n2 0\n", "", "0 1 2: 0 1 1; 1 0 1; 1 1 0"),
            ("0 1 1\n1 0 1\n1 1 0\n", "", "!--layout"),
            ("0 1 1\n1 0 1\n1 1 0\n", "layout=table", "0 1 2: 0 1 1; 1 0 1; 1 1 0"),
            ("3 2\n0 1\n1 2\n", "", "!--header"),
            ("3 2\n0 1\n1 2\n", "header=yes", "0 1 2: 0 1 0; 1 0 1; 0 1 0"),
            ("Person,Friend\na,b\nb,c\n", "", "!Person|--header"),
            ("Person,Friend\na,b\nb,c\n", "header=yes", PATH),
        ],
    );
    check(graph, "g.edges", &[("0 1 1\n1 2 1\n2 0 1\n", "", "0 1 2: 0 1 1; 1 0 1; 1 1 0")]);
}

#[test]
fn loops_zeros_and_hashtags() {
    check(
        graph,
        "g.edges",
        &[
            ("a a\na b\n", "", "a b: 1 1; 1 0"),
            ("a a\na b\n", "drop-loops", "a b: 0 1; 1 0 [loops]"),
            ("a a\na b\n", "no-loops", "!\"a\"|--drop-loops"),
            ("a b 2\nb c 0\n", "", "a b c: 0 2 0; 2 0 0; 0 0 0 [zero-weights]"),
            ("a b 2\nb c 0\n", "unweighted", PATH),
            ("# tags\n#a #b\n#b #c\n", "", "#a #b #c: 0 1 0; 1 0 1; 0 1 0"),
        ],
    );
}

#[test]
fn dimacs_files() {
    let path = "1 2 3 4: 0 1 0 0; 1 0 1 0; 0 1 0 0; 0 0 0 0";
    check(
        graph,
        "g.col",
        &[
            ("c a path\np edge 4 2\nn 1 7\ne 1 2\nc more\ne 3 2\n", "", path),
            ("p col 4 4\r\ne 1 2\r\ne 2 1\r\ne 2 3\r\ne 3 2\r\n", "", path),
            ("p edge 4 4\ne 1 2\ne 2 3\n", "", path),
            ("p edge 4 3\ne 1 2\ne 2 3\n", "", "!cut short"),
            ("p edge 4 1\ne 0 1\n", "", "!g.col:2:|no state 0"),
            ("e 1 2\n", "", "!g.col:1:|p edge"),
            ("p edge 2000000000 1\ne 1 2\n", "", "!limit"),
        ],
    );
    check(chain, "g.col", &[("p edge 2 1\ne 1 2\n", "", "!--walk")]);
}
