//! Users' text, made fit to show.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Spells out the characters that a terminal would obey, or that XML forbids.
///
/// ```
/// assert_eq!(chain_plot::harmless("Früh\n"), r"Früh\n");
/// ```
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders || matches!(character, '\u{fffe}' | '\u{ffff}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Makes a text [`harmless`] and at most `columns` wide. What goes is the middle, since long
/// names often differ only at the end.
///
/// ```
/// assert_eq!(chain_plot::shorten("état numéro 12", 8), "état… 12");
/// ```
pub fn shorten(text: &str, columns: usize) -> String {
    let text = harmless(text);
    if text.width() <= columns {
        return text;
    }
    let head = fitting_bytes(text.chars(), columns / 2);
    let tail = fitting_bytes(text.chars().rev(), columns.saturating_sub(columns / 2 + 1));
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

fn fitting_bytes(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(1).max(1);
        used <= columns
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// The width of a text, judged for a wide sans-serif font so that it errs on the large side.
pub(crate) fn text_width(text: &str, font_size: f64) -> f64 {
    let ems = |character: char| match character {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' | '|' | ' ' => 0.33,
        'f' | 'r' | 't' | '(' | ')' | '-' | '/' => 0.42,
        'm' | 'M' | 'W' | '@' | '%' | '…' => 1.0,
        'a'..='v' | 'x'..='z' | '0'..='9' => 0.64,
        _ => [0.0, 0.8, 1.1][character.width().unwrap_or(1).min(2)],
    };
    font_size * text.chars().map(ems).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(harmless("a\x1b[2J\u{202e}b"), r"a\u{1b}[2J\u{202e}b");
        assert_eq!(harmless("\"晴\" \\"), "\"晴\" \\");
    }

    #[test]
    fn wide_characters_count_twice() {
        assert_eq!(shorten("晴れのち曇り", 9), "晴れ…曇り");
    }
}
