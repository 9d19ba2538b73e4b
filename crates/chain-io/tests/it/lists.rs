//! Chains as lists, and small files that could be either a list or a table.

use crate::support::*;

#[test]
fn a_list_is_the_same_however_it_was_saved() {
    check_all(
        chain,
        "p.csv",
        "",
        "a b: 0.5 0.5; 1 0",
        &[
            "from,to,probability\na,a,0.5\na,b,0.5\nb,a,1\n",
            "a,a,0.5\na,b,0.5\nb,a,1\n",
            "a a 1/2\na b 1/2\nb a 1\nb b 0\n",
            "a a 0,5\na b 0,5\nb a 1\n",
            "Von;Nach;Wahrscheinlichkeit\na;a;0,5\na;b;0,5\nb;a;1\nb;b;\n",
            "x\ty\tz\na\ta\t50%\na\tb\t50%\nb\ta\t100%\n",
            "p,To State,From State\n0.5,a,a\n0.5,b,a\n1,a,b\n",
            "from,to,0\na,a,0.5\na,b,0.5\nb,a,1\n",
            ",level_0,level_1,0\n0,a,a,0.5\n1,a,b,0.5\n2,b,a,1\n",
            ",,0\na,a,0.5\na,b,0.5\nb,a,1\nb,b,0\n",
            "state,next_state,prob\na,a,0.5\na,b,0.5\nb,a,1\n",
            ",from,to,p\n0,a,a,0.5\n1,a,b,0.5\n2,b,a,1\n",
            ",x,y,z\n0,a,a,0.5\n1,a,b,0.5\n2,b,a,1\n",
            "\"\",\"Var1\",\"Var2\",\"Freq\"\n\"1\",\"a\",\"a\",0.5\n\"2\",\"a\",\"b\",0.5\n\"3\",\"b\",\"a\",1\n",
            "\"from\" \"to\" \"p\"\n\"1\" \"a\" \"a\" 0.5\n\"2\" \"a\" \"b\" 0.5\n\"3\" \"b\" \"a\" 1\n",
            "Steps,,\nYear,2020,\n\nfrom,to,p\n(name),(name),(share)\na,a,0.5\n,,\na,b,0.5\nb,a,1\n",
            "Steps of a chain\nYear,2020\nx,y,z\na,a,0.5\na,b,0.5\nb,a,1\n",
            "Steps from start to end\na a 0.5\na b 0.5\nb a 1\n",
            ",a,a,0.5,\n,a,b,0.5,\n,b,a,1,\n",
            "from,,to,p\na,,a,0.5\na,,b,0.5\nb,,a,1\n",
            "a,,a,0.5\na,,b,0.5\nb,,a,1\n",
            "from,to,p\na,a,0.5\na,b,0.5\nfrom,to,p\nb,a,1\n",
            "from,to\na,a\na,b\nb,a\nb,a\n",
            "a,a,\na,b,\nb,a,\nb,a,\n",
            "from,to\na,a,0.5\na,b,0.5\nb,a,1\n",
        ],
    );
}

#[test]
fn a_list_keeps_its_names_and_its_order() {
    check(
        chain,
        "p.csv",
        &[
            ("from,to,p\n10,2,1\n2,010,1\n010,10,1\n", "", "10 2 010: 0 1 0; 0 0 1; 1 0 0"),
            ("from,to,p\nfrom,to,1\nto,from,1\n", "", "from to: 0 1; 1 0"),
            (",,0\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "", "0 1: 0 1; 1 0"),
            ("start,end,0\nstart,start,1\nend,end,1\n", "", "start end: 1 0; 0 1"),
            ("start,end,1\nend,end,1\n", "", "start end: 0 1; 0 1"),
            ("start,end\nend,start\n", "", "start end: 0 1; 1 0"),
            ("start,1,1\n1,2,1\n2,2,1\n", "", "start 1 2: 0 1 0; 0 0 1; 0 0 1"),
            ("from,to,p\n0.5,1.5,1\n1.5,0.5,1\n", "", "0.5 1.5: 0 1; 1 0"),
            (
                "New York,\"Paris, TX\",1\n\"Paris, TX\",New York,1\n",
                "",
                "New York Paris, TX: 0 1; 1 0",
            ),
            (
                "5\" disk,\"say \"\"hi\"\"\",1\n\"say \"\"hi\"\"\",5\" disk,1\n",
                "",
                "5\" disk say \"hi\": 0 1; 1 0",
            ),
            ("from,to,kind\na,b,x\nb,a,y\n", "", "a b: 0 1; 1 0 [unused-columns]"),
            ("a,1,1\n1,1.0,1\n1.0,a,1\n", "", "a 1 1.0: 0 1 0; 0 0 1; 1 0 0 [lookalikes]"),
            ("from,to,count,p\na,b,7,1\nb,a,9,1\n", "", "a b: 0 1; 1 0 [unused-columns]"),
            ("from,to,time\na,b,7\na,a,8\nb,a,9\n", "", "a b: 0.5 0.5; 1 0 [unused-columns]"),
            ("from,to,n\na,b,7\nb,a,9\nTotal,,16\n", "normalize", "a b: 0 1; 1 0 [totals]"),
        ],
    );
}

#[test]
fn a_faulty_list_is_refused() {
    check(
        chain,
        "p.csv",
        &[
            ("a,b,0.5\na,b,0.5\nb,a,1\n", "", "!\"a\" to \"b\"|--normalize"),
            ("a,b,1\na,b,2\na,a,1\nb,a,1\n", "normalize", "a b: 0.25 0.75; 1 0"),
            ("from,to,p\na,b,1\nb,a\n", "", "!p.csv:3:|no number"),
            ("from,to,p\na,b,1\nb,,1\n", "", "!p.csv:3:|two states"),
            ("from,to,p\na,b,0,5\na,a,0,5\nb,a,1\n", "normalize", "!p.csv:2:|too many"),
            ("a,b,NaN\nb,c,1\nc,b,1\n", "", "!p.csv:1:|NaN"),
            ("from,to,p\na,b,1\nb,a,-1\n", "", "!p.csv:3:|negative"),
            ("from,to,x,y\na,b,1,2\nb,a,1,3\n", "", "!\"x\", \"y\""),
            ("from,to,p\n", "", "!no states"),
            ("a,b,1\na,c,1\n", "absorb", "!sums to 2"),
        ],
    );
}

#[test]
fn a_small_file_is_read_the_one_way_that_works() {
    check(
        chain,
        "p.txt",
        &[
            ("0 1\n1 0\n", "", "0 1: 0 1; 1 0"),
            ("0 1 0\n0 0 1\n1 0 0\n", "", "0 1 2: 0 1 0; 0 0 1; 1 0 0"),
            ("-1 1\n2 -2\n", "", "0 1: 0 1; 2 0 [rates]"),
            ("a b\n0 1\n1 0\n", "", "a b: 0 1; 1 0"),
            ("7 8 9\n0 1 0\n0 0 1\n1 0 0\n", "", "7 8 9: 0 1 0; 0 0 1; 1 0 0"),
            ("0 1 0.5\n0 0 0.5\n1 0 1\n", "", "0 1: 0.5 0.5; 1 0"),
            ("0 1 1\n1 2 1\n2 3 1\n3 0 1\n", "", "0 1 2 3: 0 1 0 0; 0 0 1 0; 0 0 0 1; 1 0 0 0"),
            ("8 2\n3 27\n", "normalize", "0 1: 0.8 0.2; 0.1 0.9"),
            ("8 2\n3 27\n", "", "!--normalize"),
            ("5 3\n3 5\n", "", "!--layout|--header"),
            ("0 1 1\n1 2 1\n2 0 1\n", "normalize", "!--layout|--header"),
            ("0 1 1\n1 2 1\n2 0 1\n", "layout=list", "0 1 2: 0 1 0; 0 0 1; 1 0 0"),
            (
                "0 1 1\n1 2 1\n2 0 2\n",
                "normalize layout=table",
                "0 1 2: 0 0.5 0.5; 0.25 0.5 0.25; 0.5 0 0.5",
            ),
            ("0 1\n1 0\n0 1\n", "", "!--layout"),
            ("0 1\n1 0\n0 1\n", "layout=table", "0 1: 1 0; 0 1"),
        ],
    );
}

#[test]
fn the_header_of_counts_from_pandas_adds_no_states() {
    let sizes = "plan,then,0\nfree,free,3\nfree,paid,1\npaid,free,2\n";
    check(
        chain,
        "p.csv",
        &[
            (sizes, "normalize absorb", "!p.csv:1:|a header|--header yes"),
            (sizes, "normalize header=yes", "free paid: 0.75 0.25; 1 0"),
        ],
    );
}
