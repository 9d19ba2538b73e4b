//! What the sums of a matrix decide.

use crate::support::*;

#[test]
fn rounding_is_forgiven_as_far_as_the_digits_explain_it() {
    check(
        chain,
        "",
        &[
            ("1 1e-18; 0 1", "", "0 1: 1 0.000000000000000001; 0 1"),
            (
                "0.333 0.333 0.333; 0 1 0; 0 0 1",
                "",
                "0 1 2: 0.3333333 0.3333333 0.3333333; 0 1 0; 0 0 1 [rescaled]",
            ),
            ("0.4995 0.4995; 0.5 0.5", "", "!sums to 0.999|--normalize|--rates"),
            ("0.50 0.51; 0.25 0.75", "", "0 1: 0.4950495 0.5049505; 0.25 0.75 [rescaled]"),
            ("0.5 0.6; 0.3 0.7", "", "!state 0 sums to 1.1"),
            ("1/2 99/200; 0.25 0.75", "", "!sums to 0.995"),
            ("0.49999900000 0.49999900000; 0 1", "", "0 1: 0.5 0.5; 0 1 [rescaled]"),
            ("0.49999 0.49999; 0 1", "", "!sums to 0.99998"),
            ("50 50; 10 90", "", "0 1: 0.5 0.5; 0.1 0.9 [percent]"),
            ("33.3 66.6; 10 90", "", "0 1: 0.3333333 0.6666667; 0.1 0.9 [percent] [rescaled]"),
            ("50 50; 10 80", "", "!state 1 sums to 90, not 100"),
            ("3 1; 1 1", "normalize", "0 1: 0.75 0.25; 0.5 0.5"),
        ],
    );
}

#[test]
fn columns_are_read_only_when_they_fit_better() {
    check(
        chain,
        "",
        &[
            ("0.5 0.1; 0.5 0.9", "", "0 1: 0.5 0.5; 0.1 0.9 [columns]"),
            ("0.90 0.11; 0.10 0.89", "", "0 1: 0.9 0.1; 0.11 0.89 [columns]"),
            ("0 1 0; 0 0 1; 1 0 0", "", "0 1 2: 0 1 0; 0 0 1; 1 0 0"),
            ("0 1 0; 0 0 1; 1 0 0", "columns", "0 1 2: 0 0 1; 1 0 0; 0 1 0"),
            ("0.5 0.5; 0.1 0.9", "columns", "!sums to 0.6"),
            ("0.5 0.1; 0.5 0.9", "normalize", "0 1: 0.8333333 0.1666667; 0.3571429 0.6428571"),
            ("0.5 0; 0.5 0", "", "!--leak|--columns"),
            ("0.3 0; 0.7 0", "absorb columns", "0 1: 0.3 0.7; 0 1 [dead-ends]"),
        ],
    );
}

#[test]
fn a_chain_that_may_leak_is_not_rescaled() {
    check(
        chain,
        "",
        &[
            ("0.90 0.09; 0.05 0.94", "", "!--leak|--normalize|--rates"),
            ("0.5 0.2; 0.1 0.3", "", "!--leak|--normalize|--rates"),
            ("0.90 0.09; 0.05 0.95", "leak=lost", "0 1 lost: 0.9 0.09 0.01; 0.05 0.95 0; 0 0 1"),
            ("90 9; 5 94", "leak=lost", "0 1 lost: 0.9 0.09 0.01; 0.05 0.94 0.01; 0 0 1 [percent]"),
            ("0 0.5; 0 0", "leak=lost", "0 1 lost: 0 0.5 0.5; 0 0 1; 0 0 1"),
            ("0.9 0.9; 0 1", "leak=lost", "!sums to 1.8"),
            ("0.5 0; 0 0.5", "leak=1", "!new state"),
        ],
    );
}

#[test]
fn rates_are_recognised_by_their_diagonal() {
    check(
        chain,
        "",
        &[
            ("-2 2; 0 0", "", "0 1: 0 2; 0 0 [rates]"),
            ("-2 1; 2 -1", "", "0 1: 0 2; 1 0 [columns] [rates]"),
            ("-0.667 0.333 0.333; 0 0 0; 0 0 0", "", "0 1 2: 0 0.333 0.333; 0 0 0; 0 0 0 [rates]"),
            ("-2 3; 1 -1", "", "!negative|--rates"),
            ("-2 3; 1 nan", "rates", "0 1: 0 3; 1 0"),
            ("7 3; 1 0", "rates", "0 1: 0 3; 1 0"),
            ("0 0.001; 0.5 0", "", "!--rates"),
            ("-2 2; 1 -1", "normalize", "!negative"),
            ("1 -1; 1 -1", "rates", "!state 0 to state 1|negative"),
            ("-2 2; 0 0", "error", "!no way out"),
            ("-2 2; 0 0", "uniform", "!no meaning"),
        ],
    );
}
