//! Sequences, and the counts that come of them.

use chain_core::Chain;
use chain_io::{DeadEnds, FitOptions, Fitted, Result, fit};

use crate::support::*;

/// A form feed separates files.
fn fitted(name: &str, bytes: &[u8], flags: &str) -> Result<Fitted> {
    let flags = Flags(flags);
    let options = FitOptions {
        file: flags.file(),
        rows: flags.has("rows"),
        column: flags.get("column"),
        by: flags.get("by"),
        order_by: flags.get("order-by"),
        date_format: flags.get("date-format"),
        every: flags.get("every").map(|period| period.parse()).transpose()?,
        missing: flags.get("missing").map_or(FitOptions::default().missing, |word| vec![word]),
        start: flags.get("start"),
        end: flags.get("end"),
        lag: flags.get("lag").unwrap_or("1".into()).parse().unwrap(),
        largest_class: flags.has("largest-class"),
        prior: flags.get("prior").map_or(0.0, |prior| prior.parse().unwrap()),
        dead_ends: flags.dead_ends().unwrap_or(DeadEnds::Refuse),
    };
    fit(
        bytes
            .split(|&byte| byte == b'\x0c' && name.ends_with("csv"))
            .map(|bytes| source(name, bytes)),
        &options,
    )
}

fn counts(name: &str, bytes: &[u8], flags: &str) -> Result<String> {
    fitted(name, bytes, flags)
        .map(|fitted| spelled(fitted.counts.states(), fitted.counts.weights(), &fitted.notices))
}

fn estimate(name: &str, bytes: &[u8], flags: &str) -> Result<String> {
    fitted(name, bytes, flags)
        .map(|fitted| spelled(fitted.chain.states(), fitted.chain.weights(), &fitted.notices))
}

/// The counts of a a b a.
const AABA: &str = "a b: 1 1; 1 0";

#[test]
fn one_state_a_line() {
    check(
        counts,
        "s.csv",
        &[
            ("a\na\nb\na", "", AABA),
            ("\u{feff}\n\"a\"\r\n a \r\nb\r\na\r\n\r\n\r\n", "", AABA),
            ("# days\na,\na,\nb,\na,\n", "", AABA),
            ("day\na\na\nb\na\n", "header=yes", AABA),
            ("day\na\na\nb\na\n", "column=day", AABA),
            ("\"\",\"x\"\n\"1\",\"a\"\n\"2\",\"a\"\n\"3\",\"b\"\n\"4\",\"a\"\n", "column=x", AABA),
            (",0\n0,a\n1,a\n2,b\n3,a\n", "column=0", AABA),
            ("0\na\na\nb\na\n", "", "a b: 1 1; 1 0 [header]"),
            ("0\na\na\na\n", "header=no", "0 a: 0 1; 0 2"),
            ("0\n1\n0\n", "", "0 1: 0 1; 1 0 [header]"),
            (",0\n0,0\n1,1\n2,0\n", "column=2", "0 1: 0 1; 1 0"),
            ("day\na\na\n", "", "day a: 0 1; 0 1 [header]"),
            ("New York\n#1\nNew York\n", "", "New York #1: 0 1; 1 0"),
            ("a\na\nNA\nb\na\n\na\nb\n", "", "a b: 1 1; 1 0 [gaps]"),
            ("a\nNA\na\n-1\na\n", "missing=-1", "a NA: 0 1; 1 0 [gaps] [lookalikes]"),
            (
                "dry\nDry\ndry\nN/A\ndry\n",
                "",
                "dry Dry N/A: 0 1 1; 1 0 0; 1 0 0 [lookalikes] [lookalikes]",
            ),
            ("a\na\nb\n\x0cb\na\nb\n", "header=no", "a b: 1 2; 1 0"),
            ("a\nb\n", "", "!\"b\"|--dead-ends"),
            ("a\n", "absorb", "!no transition"),
            ("NA\n", "", "!no states"),
            ("t,s\n1,a\n2,b\n", "", "!--column|\"s\""),
            ("a,a,b,a\n", "", "!--rows"),
            ("a a b a\nb a\n", "absorb", "!--rows"),
            ("1 a\n2 b\n3 a\n", "absorb", "!--column"),
        ],
    );
}

#[test]
fn one_sequence_a_line() {
    check_all(
        counts,
        "s.csv",
        "rows",
        AABA,
        &[
            "a,a,b\nb,a\n",
            "a a b\n\nb   a",
            "a;a;b\nb;a;\n",
            "a > a > b\nb > a\nb\n",
            "a -> a -> b -> a\n",
        ],
    );
    check(counts, "s.csv", &[("id,t1\n1\n2,a,a,b,a\n", "rows by=id", AABA)]);
    let wide = "id,t1,t2,t3\n1,a,a,b\n2,b,a,\n3,a,,\n4,b,,\n5,a,,\n";
    check(
        counts,
        "s.csv",
        &[
            ("a,a,,b,a,NA,a,b\n", "rows", "a b: 1 1; 1 0 [gaps]"),
            (wide, "rows", "!--header"),
            (wide, "rows header=yes", "!--by 1"),
            (wide, "rows by=id", AABA),
        ],
    );
}

#[test]
fn arrays_of_numbers() {
    check(
        counts,
        "s.npy",
        &[
            (npy("<i8", false, "4,", &[7i64, 7, -2, 7]), "", "7 -2: 1 1; 1 0"),
            (npy("<f8", false, "4, 1", &[7.0, 7.0, 2.0, 7.0]), "", "7 2: 1 1; 1 0"),
            (npy("|u1", false, "2, 3", &[0u8, 0, 1, 1, 0, 0]), "", "0 1: 2 1; 1 0"),
            (npy("|u1", true, "2, 3", &[0u8, 1, 0, 0, 1, 0]), "", "0 1: 2 1; 1 0"),
            (npy("<i4", false, "4,", &[0, -1, 0, 0]), "missing=-1", "0: 1 [gaps]"),
            (npy("<f8", false, "2,", &[0.0, 0.5]), "", "!whole number"),
        ],
    );
}

#[test]
fn a_log_is_grouped_and_its_rows_must_be_whole() {
    check_all(
        counts,
        "s.csv",
        "column=state by=who",
        AABA,
        &[
            "who,state\n1,a\n2,b\n1,a\n2,a\n1,b\n",
            "Export of 2020\n\nWho;Note;State\n1;\"x;\ny\";a\n2;;b\n1;;a\n;;\n2;;a\n1;;b\n",
            "who state\n1 a\n2 b\n1 a\n2 a\n1 b\n",
            "\"who\" \"state\"\n\"1\" 1 \"a\"\n\"2\" 2 \"b\"\n\"3\" 1 \"a\"\n\"4\" 2 \"a\"\n\"5\" 1 \"b\"\n",
            "who,state,\n1,a,\n2,b,\nwho,state,\n1,a,\n2,a,\n1,b,\n",
            "who,state\n1,a\n1,a\n1,b\n\x0cstate,who\nb,1\na,1\n",
            "who,state,n\n1,a,1\n2,b,1\n1,a,1\n2,a,1\n1,b,1\n,,5\n",
        ],
    );
    check(
        counts,
        "s.csv",
        &[
            ("1,a\n2,b\n1,a\n2,a\n1,b\n", "column=2 by=1", AABA),
            ("who,state\n1,a\n1,a\n", "column=2 by=1", "!--header"),
            ("0,1,2\n7,1,1\n7,1,1\n", "column=2", "!--header"),
            ("who,state\n1,a\n", "column=page", "!\"page\"|\"who\", \"state\""),
            ("who,state\n1,a\n,b\n", "column=state by=who", "!s.csv:3:|--by"),
            ("who,state\n1,a\nLee, Ann,b\n", "column=state by=who", "!s.csv:3:|3 cells"),
            ("who,state\n1,a\n2", "column=state by=who", "!s.csv:3:|1 cell"),
        ],
    );
}

/// The log of a a b a at these times, with its rows out of order.
fn shuffled(times: [&str; 4]) -> String {
    format!("t;s\n{};a\n{};b\n{};a\n{};a\n", times[1], times[2], times[0], times[3])
}

#[test]
fn times_are_ordered_by_their_meaning() {
    let even = [
        ["8", "9", "10", "11"],
        ["-0,1", "0", "0,1", "0,2"],
        [
            "1700000000000000001",
            "1700000000000000002",
            "1700000000000000003",
            "1700000000000000004",
        ],
        ["2019-12-31", "2020-01-31", "2020-02-29", "2020-03-31"],
        ["2020-01-01 23:00", "2020-01-02", "2020-01-02T01:00:00.000", "2020-01-02 02:00:00"],
        [
            "2020-10-25T02:00+02:00",
            "2020-10-25T02:30+02:00",
            "2020-10-25T02:00+01:00",
            "2020-10-25T01:30Z",
        ],
        ["2020/9/30", "2020/10/1", "2020/10/2", "2020/10/3"],
        ["30.01.2020", "31.01.2020", "01.02.2020", "02.02.2020"],
        ["1/30/20", "1/31/20", "2/1/20", "2/2/20"],
        ["01/01/2020", "02/01/2020", "03/01/2020", "04/01/2020"],
        ["1/13/2020 11:00 AM", "1/13/2020 12:00 PM", "1/13/2020 1:00 PM", "1/13/2020 2:00 PM"],
        ["30 Jan 2020", "31 January 2020", "1 Feb 2020", "2 Feb 2020"],
        ["Jan 30, 2020", "Jan 31, 2020", "Feb 1, 2020", "February 2, 2020"],
        ["11/2019", "12/2019", "01/2020", "02/2020"],
        ["2019Q3", "2019Q4", "2020Q1", "2020Q2"],
        ["8:30", "9:30", "10:30", "11:30"],
    ];
    check(counts, "s.csv", &even.map(|times| (shuffled(times), "column=s order-by=t", AABA)));
    let either = shuffled(["03/01/2020", "02/02/2020", "01/03/2020", "01/04/2020"]);
    check(
        counts,
        "s.csv",
        &[
            (shuffled(["1", "2", "2", "9"]), "column=s order-by=t", "a b: 1 1; 1 0 [uneven]"),
            (either.clone(), "column=s order-by=t", "!\"t\"|--date-format"),
            (either.clone(), "column=s order-by=t date-format=dmy", AABA),
            (either, "column=s order-by=t date-format=%d/%m/%Y", AABA),
            (
                shuffled(["11.2019", "12.2019", "01.2020", "02.2020"]),
                "column=s order-by=t",
                "!--date-format",
            ),
            (shuffled(["800", "900", "1,000", "1,100"]), "column=s order-by=t", "!--decimal"),
            (
                shuffled(["2020-01-01", "2020-01-02", "2020-02-30", "2020-03-01"]),
                "column=s order-by=t",
                "!s.csv:3:|2020-02-30",
            ),
            (
                shuffled(["2020-01-01T00:00Z", "2020-01-02", "2020-01-03", "2020-01-04"]),
                "column=s order-by=t",
                "!offset",
            ),
            (shuffled(["1", "2", "", "4"]), "column=s order-by=t", "!s.csv:3:|--order-by"),
        ],
    );
}

#[test]
fn a_log_of_changes_is_sampled_at_regular_times() {
    check(
        counts,
        "s.csv",
        &[
            ("t,s\n0,a\n25,b\n47,a\n52,a\n", "column=s order-by=t every=10", "a b: 2 1; 1 1"),
            ("t,s\n0,a\n0.1,c\n0.1,a\n0.2,b\n0.3,a\n", "column=s order-by=t every=0.1", AABA),
            ("t,s\n0,a\n1e12,a\n", "column=s order-by=t every=1", "a: 1000000000000"),
            ("t,s\n0,a\n12,NA\n14,a\n30,a\n", "column=s order-by=t every=10", "a: 2 [gaps]"),
            (
                "t,s\n2016-02-29,a\n2017-03-01,b\n2019-02-28,a\n2019-12-31,b\n",
                "column=s order-by=t every=1y",
                AABA,
            ),
            (
                "t,s\n2020-01-30,a\n2020-03-30,b\n2020-04-30,a\n",
                "column=s order-by=t every=1mo",
                AABA,
            ),
            (
                "t,s\n2020-04-30,a\n2020-06-30,b\n2020-07-31,a\n",
                "column=s order-by=t every=1mo",
                AABA,
            ),
            ("t,s\n20200130,a\n20200201,b\n20200202,a\n", "column=s order-by=t every=1d", AABA),
            (
                "t,s\n2020-10-24T00:00+02:00,a\n2020-10-26T00:00+01:00,b\n2020-10-27T00:00+01:00,a\n",
                "column=s order-by=t every=1d",
                AABA,
            ),
            ("t,s\n0,a\n7200,b\n10800,a\n", "column=s order-by=t every=1h date-format=%s", AABA),
            ("t,s\n0,a\n7200,a\n", "column=s order-by=t every=1h", "!plain number"),
            ("t,s\n2020-01-01,a\n2020-02-01,a\n", "column=s order-by=t every=7", "!unit"),
            ("t,s\n01/01/2020,a\n02/01/2020,a\n", "column=s order-by=t every=1d", "!--date-format"),
            ("t,s\n0,a\n", "column=s order-by=t every=1m", "!no period"),
        ],
    );
}

#[test]
fn starts_ends_lags_classes_and_priors() {
    check(
        counts,
        "s.csv",
        &[
            ("a b\na\n", "rows start=in end=out", "in a b out: 0 2 0 0; 0 0 1 1; 0 0 0 1; 0 0 0 0"),
            ("a\na\n\n\n", "end=out", "a out: 1 1; 0 0"),
            ("a a NA\n", "rows end=out", "a out: 1 0; 0 0 [gaps]"),
            ("a b\n", "rows end=b", "!new names"),
            ("a b a b a NA b a", "rows lag=2", "a b: 2 0; 0 1 [gaps]"),
            ("a b a", "rows lag=2 end=out", "a b out: 1 0 1; 0 0 1; 0 0 0"),
            ("a b a", "rows lag=9000000000", "!no transition"),
            ("x x a a b a y", "rows largest-class", "a b: 1 1; 1 0 [largest-class]"),
            ("a b c", "rows largest-class", "!ever returned"),
        ],
    );
    check(
        estimate,
        "s.csv",
        &[
            ("a a b a", "rows prior=1", "a b: 0.5 0.5; 0.6666667 0.3333333"),
            ("a b b\na c", "rows prior=1 absorb", "a b c: 0.2 0.4 0.4; 0 1 0; 0 0 1 [dead-ends]"),
            ("a a", "rows prior=1 end=out", "a out: 0.5 0.5; 0 1"),
        ],
    );
}
