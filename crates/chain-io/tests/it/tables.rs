//! Square tables.

use crate::support::*;

const WEATHER: &str = "sun rain: 0.5 0.5; 0.1 0.9";
const BARE: &str = "0 1: 0.5 0.5; 0.1 0.9";

#[test]
fn a_named_table_is_the_same_however_it_was_saved() {
    check_all(
        chain,
        "p.csv",
        "",
        WEATHER,
        &[
            ",sun,rain\nsun,0.5,0.5\nrain,0.1,0.9\n",
            "from/to,sun,rain\r\nsun,1/2,1/2\r\nrain,1/10,9/10",
            "state,sun,rain\rsun,50%,50%\rrain,10 %,90 %\r",
            "\u{feff};sun;rain\nsun;0,5;0,5\nrain;0,1;0,9\n",
            "sep=;\n;sun;rain\nsun;5,0E-01;5,0E-01\nrain;1,0E-01;9,0E-01\n",
            "\tsun\train\nsun\t0,5\t0,5\nrain\t0,1\t0,9\n",
            "\"\",\"sun\",\"rain\"\n\"sun\",\"0,5\",\"0,5\"\n\"rain\",\"0,1\",\"0,9\"\n",
            "\"sun\" \"rain\"\n\"sun\" 0.5 0.5\n\"rain\" 0.1 0.9\n",
            "sun,rain\nsun,0.5,0.5\nrain,0.1,0.9\n",
            "      sun  rain\nsun   0.5   0.5\nrain  0.1   0.9\n",
            "to    sun  rain\nfrom\nsun   0.5   0.5\nrain  0.1   0.9\n",
            "sun rain\nsun 0,5 0,5\nrain 0,1 0,9\n",
            " , sun , \"rain\" \n sun\u{a0}, .5 ,\t.5\n rain , .1 , .9 \n",
            "to,sun,rain\nfrom,,\nsun,0.5,0.5\nrain,0.1,0.9\n",
            ",rain,sun\nsun,0.5,0.5\nrain,0.9,0.1\n",
            "sun,rain\n0.5,0.5\n0.1,0.9\n",
            "sun,0.5,0.5\nrain,0.1,0.9\n",
            "Weather\n\n,sun,rain\nsun,0.5,0.5\n\n   \nrain,0.1,0.9\n\n\nSource: the roof\n",
            "Weather, by day,,\nYear:,2020,\n,,\n,sun,rain\nsun,0.5,0.5\nrain,0.1,0.9\n,,\n",
            "Weather, by day\nMade on 2020-01-05, at noon\n;sun;rain\nsun;0,5;0,5\nrain;0,1;0,9\n",
            "The weather in 2020\n sun rain\nsun 0.5 0.5\nrain 0.1 0.9\n",
            "Made by,Ann Lee\nsun,rain\n0.5,0.5\n0.1,0.9\n",
            "sun,rain\n(%),(%)\n0.5,0.5\n0.1,0.9\n",
            "Weather\nsun,rain\n0.5,0.5\n0.1,0.9\n",
            ",,,,\n,,sun,,rain,\n,sun,0.5,,0.5,\n,rain,0.1,,0.9,\n",
            ",tomorrow,\n,sun,rain\n,(p),(p)\nsun,0.5,0.5\nrain,0.1,0.9\n",
            "# made by hand\n,sun,rain\n# dry\nsun,0.5,0.5\nrain,0.1,0.9\n",
            "| | sun | rain |\n|:--|---:|---:|\n| sun | 0.5 | 0.5 |\n| rain | 0.1 | 0.9 |\n",
        ],
    );
}

#[test]
fn a_bare_table_is_the_same_however_it_was_saved() {
    check_all(
        chain,
        "p.txt",
        "",
        BARE,
        &[
            "0.5,0.5\n0.1,0.9\n",
            "0.5,0.5,\n0.1,0.9,\n",
            ",0.5,0.5\n,0.1,0.9\n",
            "   5.0000000e-01   5.0000000e-01\n   1.0000000e-01   9.0000000e-01\n",
            "5.0D-01 5.0D-01\n1.0D-01 9.0D-01\n",
            "0,5 0,5\n0,1 0,9\n",
            "0.5\t\t0.5\n0.1\t0.9\n",
            "0,1\n0.5,0.5\n0.1,0.9\n",
            ",0,1\n0,0.5,0.5\n1,0.1,0.9\n",
            "     0    1\n0  0.5  0.5\n1  0.1  0.9\n",
            "2\n0.5 0.5\n0.1 0.9\n",
            "Transition matrix\n0.5 0.5\n0.1 0.9\n",
            "Markov chain,weekly\n0.5,0.5\n0.1,0.9\n",
            "P =\n\n    0.5000    0.5000\n    0.1000    0.9000\n",
            "P = \\begin{bmatrix}\n0.5 & 0.5 \\\\\n0.1 & 0.9\n\\end{bmatrix}\n",
            "A chain of 2 states\n0.5 0.5\n0.1 0.9\n",
            "# sun,rain\n0.5,0.5\n0.1,0.9\n",
            "0.5 0.5 # sun\n0.1 0.9 # rain\n",
            "0.5 0.5; 0.1 0.9\n",
            "0.5 0.5;\n0.1 0.9;\n",
            "[[0.5, 0.5], [0.1, 0.9]]",
            "[\n  [\n    0.5,\n    0.5\n  ],\n  [\n    0.1,\n    0.9\n  ]\n]\n",
            "P = [0.5 0.5\n     0.1 0.9];\n",
            "     [,1] [,2]\n[1,]  0.5  0.5\n[2,]  0.1  0.9\n",
        ],
    );
}

#[test]
fn a_matrix_in_place_may_come_from_any_language() {
    check_all(
        chain,
        "",
        "",
        BARE,
        &[
            "1/2 1/2; 0.1 0.9",
            " 1 / 2, 1 / 2; .1 .9;",
            "0,5 0,5; 0,1 0,9",
            "50% 50%\n10% 90%",
            "[[0.5,0.5],[0.1,0.9],]",
            "[[0.5 0.5]\n [0.1 0.9]]",
            "[0.5, 0.5; 0.1, 0.9]",
            "np.array([[0.5, 0.5],  # sun\n [0.1, 0.9]], dtype=float)",
            "½ ½; ⅒ 0.9",
            "(0.5 0.5; 0.1 0.9)",
            "((0.5, 0.5), (0.1, 0.9))",
            "[(0.5, 0.5), (0.1, 0.9)]",
            "P <- rbind(c(0.5, 0.5), c(1e-1, 0.9))",
            r"$P_1 = \begin{bmatrix} \tfrac12 & \dfrac{1}{2} \\ \frac1{10} & 90\% \end{bmatrix}$",
            r"\left(\begin{array}{cc} 0{,}5 & 0{,}5 \\ 0{,}1 & 0{,}9 \\ \end{array}\right)",
            "{{1/2, 1/2}, {1/10, 9/10}}",
            "\\begin{pmatrix} \\frac{1}{2} & 0.5 \\\\ 0.1 & 0.9 \\end{pmatrix}",
        ],
    );
    check(
        chain,
        "",
        &[
            ("1", "", "0: 1"),
            ("0,1;1,0", "", "0 1: 0 1; 1 0"),
            ("0.5 0.5; 0.1 0.9", "states=sun,rain", WEATHER),
            ("sun rain; 0.5 0.5; 0.1 0.9", "", WEATHER),
            ("1 0; 0 1", "states=a", "!1 name for 2 states"),
            ("1 0; 0 1", "states=a,a", "!two states are named"),
            ("0 1; 1 0; 0 1", "", "!not square"),
            ("0.5 0.5; 1", "", "!:2:|not square"),
            ("0.5 x; 0 1", "", "!\"x\"|not a number"),
            ("[[0.5, 0.5], [0.1, 0.9]].T", "", "!.T"),
            ("3 * [-1 1; 1 -1]", "", "!3 *|before"),
            (r"\frac12 \begin{pmatrix} -1 & 1 \\ 1 & -1 \end{pmatrix}", "", "!frac12|before"),
            (r"\begin{pmatrix} 0 & 1 \\ 1 & 0 \end{pmatrix}^2", "", "!^2|after"),
            (r"-\frac12 & \frac12 \\ 0 & 0", "", "0 1: 0 0.5; 0 0 [rates]"),
            ("cbind(c(0.5, 0.5), c(0, 1))", "", "!single row"),
            ("0.5 0.5 0.1 0.9", "", "!single row|semicolon"),
            ("[1 1; 1 1] / 2", "", "!/ 2"),
            ("[[0.5, 0.5], [0.1, 0.9", "", "!unexpected"),
            ("", "", "!no states"),
        ],
    );
}

#[test]
fn text_is_decoded_by_its_mark_or_by_the_option() {
    let text = "\u{feff};früh;spät\r\nfrüh;0,5;0,5\r\nspät;0,1;0,9\r\n";
    let expected = "früh spät: 0.5 0.5; 0.1 0.9";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let latin: Vec<_> = text.chars().skip(1).map(|letter| letter as u8).collect();
    check(
        chain,
        "p.csv",
        &[
            (utf16(text, u16::to_le_bytes), "", expected),
            (utf16(text, u16::to_be_bytes), "", expected),
            (gzipped(&utf16(text, u16::to_le_bytes)), "", expected),
            (text.replacen("früh", "fru\u{308}h", 1).into(), "", expected),
            (latin.clone(), "encoding=latin1", expected),
            (latin, "", "!p.csv:1:|--encoding"),
            (utf16(&text[3..], u16::to_le_bytes), "", "!--encoding"),
        ],
    );
}

#[test]
fn rows_and_columns_are_matched_by_name() {
    check(
        chain,
        "p.csv",
        &[
            (",2,1\n1,0.5,0.5\n2,0.9,0.1\n", "", "1 2: 0.5 0.5; 0.1 0.9"),
            ("from,2,1\n1,0,1\n2,1,0\n", "", "1 2: 1 0; 0 1"),
            (",0,1-5,6+\n0,1,,\n1-5,,1,\n6+,,,1\n", "", "0 1-5 6+: 1 0 0; 0 1 0; 0 0 1"),
            (",0.5,1.5\n0.5,0,1\n1.5,1,0\n", "", "0.5 1.5: 0 1; 1 0"),
            (",start,end\nstart,0,1\nend,0,1\n", "", "start end: 0 1; 0 1"),
            ("start,end\n0.5,0.5\n0,1\n", "", "start end: 0.5 0.5; 0 1"),
            (",#1,#2\n#1,0,1\n#2,1,0\n", "", "#1 #2: 0 1; 1 0"),
            (
                ",Sus,Inf,NA\nSus,0,1,0\nInf,0,0,1\nNA,0,0,1\n",
                "",
                "Sus Inf NA: 0 1 0; 0 0 1; 0 0 1",
            ),
            (",\"[0,1)\",\"[1,2)\"\n\"[0,1)\",0,1\n\"[1,2)\",1,0\n", "", "[0,1) [1,2): 0 1; 1 0"),
            ("bone matrix\n0 1\n1 0\n", "header=yes", "bone matrix: 0 1; 1 0"),
            ("from,to,p\nsun,Sun,1\n", "", "!no way out|\"sun\" and \"Sun\""),
            ("day,who,plan\nmon,a,free\ntue,a,paid\n", "", "!not a number|chain fit"),
            (",a\na,1\n", "", "a: 1"),
            (",a,b,Remarks\n,-,-,\na,0,1,checked\nb,1,0\n", "", "a b: 0 1; 1 0 [unused-columns]"),
            (",a,b\na,-,1\nb,1,–\n", "", "a b: 0 1; 1 0"),
            (",a,b\na,0.5,0.5\n", "", "!\"b\"|--dead-ends"),
            (",a,b\na,0.5,0.5\n", "absorb", "a b: 0.5 0.5; 0 1 [dead-ends]"),
            (",a,b\nb,,\na,0.5,0.5\n", "uniform", "b a: 0.5 0.5; 0.5 0.5 [dead-ends]"),
            (",a,b\nin,1,0\na,0,1\nb,1,0\n", "", "in a b: 0 1 0; 0 0 1; 0 1 0"),
            (",a,b,c\na,1,0,0\nb,0,1,0\nC,0,0,1\n", "", "!\"C\"|\"c\"|--dead-ends|--by-position"),
            ("\"\",\"V1\",\"V2\"\n\"1\",0.5,0.5\n\"2\",0.1,0.9\n", "absorb", "!V1|--by-position"),
            (
                "\"\",\"V1\",\"V2\"\n\"1\",0.5,0.5\n\"2\",0.1,0.9\n",
                "by-position",
                "1 2: 0.5 0.5; 0.1 0.9",
            ),
            ("state,X1,X2\n1,0.5,0.5\n2,0.1,0.9\n", "", "!X1|--by-position"),
            (",a,b\n0,0,1\n1,1,0\n", "", "!--by-position"),
            (",a,a\na,1,0\nb,0,1\n", "", "!two columns"),
            (",a,b\na,1,0\na,0,1\n", "", "!:3:|second row"),
            (",a,b\na,1,0\nb,0,1\n", "states=x,y", "!--states"),
        ],
    );
}

#[test]
fn totals_are_left_out_but_states_that_look_like_them_are_not() {
    let counts = "a b: 0.8 0.2; 0.1 0.9 [totals]";
    check(
        chain,
        "p.csv",
        &[
            ("from,a,b,All\na,8,2,10\nb,3,27,30\nAll,11,29,40\n", "normalize", counts),
            (",a,b,Insgesamt\na,8,2,10\nb,3,27,30\nInsgesamt,11,29,40\n", "normalize", counts),
            (",a,b,Grand Total\na,8,2,10\nb,3,27,30\n", "normalize", counts),
            (",a,b\na,8,2\nb,3,27\nTotal,11,29\n", "normalize", counts),
            (",a,b\na,8,2\nb,3,27\n,11,29\n", "normalize", counts),
            (",a,b,\na,0.8,0.2,1\nb,0.1,0.9,1\n", "", counts),
            (",a,b,check\na,80%,20%,100%\nb,10%,90%,100%\n", "", counts),
            (",a,b\na,0.8,0.2\nb,0.1,0.9\nAll,0.275,0.725\n", "", counts),
            (",a,b,Sum\na,0.8,0.2,1\nb,0.1,0.9,1\nSum,0.9,1.1,2\n", "", counts),
            ("a,b,Total\n0.8,0.2,1\n0.1,0.9,1\n", "", counts),
            ("a,b\n0.8,0.2\n0.1,0.9\nTotal,1.1\n", "", "!Total"),
            ("0.8,0.2,1\n0.1,0.9,1\n", "", "0 1: 0.8 0.2; 0.1 0.9 [totals]"),
            (
                ",a,b,Total\na,0.25,0.25,0.5\nb,0.25,0.25,0.5\nTotal,0,0,1\n",
                "",
                "a b Total: 0.25 0.25 0.5; 0.25 0.25 0.5; 0 0 1",
            ),
            (
                ",a,b,D\na,0.25,0.25,0.5\nb,0.25,0.25,0.5\n",
                "absorb",
                "a b D: 0.25 0.25 0.5; 0.25 0.25 0.5; 0 0 1 [dead-ends]",
            ),
            (",a,b\na,1,1\nb,1,1\n", "normalize", "a b: 0.5 0.5; 0.5 0.5"),
        ],
    );
}

#[test]
fn a_long_preamble_is_passed_over() {
    let table = ",sun,rain\nsun,0.5,0.5\nrain,0.1,0.9\n";
    let preambles = ["# a licence, at length\n", "##########\n", ",,\n"];
    check(chain, "p.csv", &preambles.map(|line| (line.repeat(9000) + table, "", WEATHER)));
}

#[test]
fn empty_cells_are_zeros() {
    check(
        chain,
        "p.csv",
        &[
            (",1,\n,,1\n1,,\n", "", "0 1 2: 0 1 0; 0 0 1; 1 0 0"),
            ("1,\n1,\n", "", "0 1: 1 0; 1 0"),
            ("1\t\n0,5\t0,5\n", "", "0 1: 1 0; 0.5 0.5"),
            (",,1\n1,,\n0.5,,0.5\n", "", "0 1 2: 0 0 1; 1 0 0; 0.5 0 0.5"),
            (",1,\n1,1,\n3,1,\n", "normalize layout=table", "0 1 2: 0 1 0; 0.5 0.5 0; 0.75 0.25 0"),
            ("state,0,-1\n0,1,\n-1,1,\n", "", "0 -1: 1 0; 1 0"),
            (",1\n1,\n", "", "0 1: 0 1; 1 0"),
            ("0.5,0.5,\n0.5,0.5,\n1,,\n", "", "0 1 2: 0.5 0.5 0; 0.5 0.5 0; 1 0 0"),
            ("a,b,c\n,1,\n,,1\n,0.5,0.5\n", "", "a b c: 0 1 0; 0 0 1; 0 0.5 0.5"),
        ],
    );
}

#[test]
fn a_mark_that_may_separate_thousands_is_not_guessed_at() {
    let counts = "a b: 0.75 0.25; 0.5 0.5";
    check(
        chain,
        "p.csv",
        &[
            (",a,b\na,\"1,500\",500\nb,2,2\n", "normalize", "!1,500|--decimal"),
            (",a,b\na,\"1,500\",500\nb,2,2\n", "normalize decimal=point", counts),
            (";a;b\na;1.500;500\nb;2;2\n", "normalize", "!1.500|--decimal"),
            (";a;b\na;1.500;500\nb;2;2\n", "normalize decimal=comma", counts),
            (";a;b\na;1 500;500\nb;1.000.000;1'000'000\n", "normalize", counts),
            (";a;b\na;1,500;0,5\nb;2;2\n", "normalize", counts),
            (";a;b\na;1,000;0\nb;0;1\n", "", "a b: 1 0; 0 1"),
            (",a,b\na,1.500,0.5\nb,2,2\n", "normalize", counts),
        ],
    );
}

#[test]
fn a_broken_table_is_refused_at_its_place() {
    check(
        chain,
        "p.csv",
        &[
            ("", "", "!p.csv|no states"),
            (",a,b,c,d\n", "", "!no states"),
            (",a,b\na,0.5,0.5\nb,0.1,O.9\n", "", "!p.csv:3:|\"O.9\"|\"b\""),
            (",a,b\na,0.5,0.5\nb,NA,NA\n", "absorb", "!p.csv:3:|\"NA\""),
            (",a,b\na,0.5,0.5\nb,#DIV/0!,#DIV/0!\n", "absorb", "!p.csv:3:|#DIV/0!"),
            (",a,b\na,0.5,0.5\nb,nan,nan\n", "absorb", "!p.csv:3:|NaN"),
            (",a,b\na,0.5,0.5\nb,inf,0\n", "normalize", "!p.csv:3:|infinite"),
            (",a,b\na,1.5,−0.5\nb,0,1\n", "", "!p.csv:2:|negative|-0.5"),
            (",a,b,c\na,0.5,0.5\nb,0,1,0\nc,0,0,1\n", "", "!p.csv:2:|not square"),
            (",a,b\na,0,5,0,5\nb,0,1,0,9\n", "", "!p.csv"),
            (",a,b\n\"a,0.5,0.5\nb,0,1\n", "", "!p.csv:2:|quotation"),
            ("0.5,0.5\n0.1,0.9\n0.2,0.8\n", "", "!3 rows|2 columns"),
            ("0.5,0.5\n0.1,0.9\n0.2,0.8\n0.3,0.7\n", "", "!4 rows"),
        ],
    );
}
