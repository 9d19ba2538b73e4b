//! Numbers, counts and lists as a reader wants them.

use std::fmt::Display;

use chain_core::States;
use chain_plot::shorten;
use unicode_width::UnicodeWidthStr;

const DIGITS: usize = 6;
const LIST_WIDTH: usize = 44;

/// A number to six significant digits.
pub fn number(value: f64) -> String {
    significant(value, DIGITS)
}

/// A number to `digits` significant digits, or to more where it would otherwise pass for 1.
pub fn significant(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().replace("inf", "infinite");
    }
    let decimals = digits.saturating_sub(1);
    let rounded: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        // "Almost surely" is not "surely", but the last few bits are only rounding.
        1.0 if 1.0 - value > 1e-13 && value > 0.0 => significant(value, digits + 1),
        1e-4..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// A count with its thousands set apart.
pub fn whole(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// "1 state", "2,000 states", "3 classes".
pub fn plural(count: u64, noun: &str) -> String {
    let noun = match (count, noun.strip_suffix("vertex")) {
        (1, _) => noun.to_owned(),
        (_, Some(start)) => format!("{start}vertices"),
        _ if noun.ends_with('s') => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {noun}", whole(count))
}

/// As many of the items as fit in half a line, and the number of the rest.
pub fn some_of(items: impl ExactSizeIterator<Item: Display>) -> String {
    let total = items.len();
    let mut text = String::new();
    for (index, item) in items.enumerate() {
        let item = shorten(&item.to_string(), LIST_WIDTH);
        if index > 0 && text.width() + item.width() > LIST_WIDTH {
            return format!("{text} and {} more", whole((total - index) as u64));
        }
        text += if index > 0 { ", " } else { "" };
        text += &item;
    }
    text
}

/// [`some_of`] the names of these states.
pub fn some_states(states: &States, indices: impl ExactSizeIterator<Item = usize>) -> String {
    some_of(indices.map(|index| states.name(index)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_but_not_misleading() {
        for (value, text) in [
            (1.0 / 3.0, "0.333333"),
            (0.5, "0.5"),
            (-0.0, "0"),
            (2e-50, "2e-50"),
            (123456789.0, "1.23457e8"),
            (0.999999798, "0.9999998"),
            (1.0 - f64::EPSILON, "1"),
            (f64::INFINITY, "infinite"),
        ] {
            assert_eq!(number(value), text);
        }
    }

    #[test]
    fn counts_agree_with_their_nouns() {
        assert_eq!(plural(1, "class"), "1 class");
        assert_eq!(plural(2, "closed class"), "2 closed classes");
        assert_eq!(plural(4096, "vertex"), "4,096 vertices");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(some_of(0..3), "0, 1, 2");
        assert!(some_of(0..1000).ends_with("13 and 986 more"));
    }
}
