//! Words that mean something in a header or a cell.

/// A column's name in lower case, without punctuation or a unit in brackets.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default();
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What a column of a list holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    From,
    To,
    Probability,
    /// Some other number for the transition.
    Weight,
    /// Something that is no weight, though it may be a number.
    Remark,
}

impl Role {
    pub fn of(name: &str) -> Option<Self> {
        const FROM: &[&str] = &[
            "from", "source", "src", "origin", "start", "current", "previous", "prev", "before",
            "old", "row", "von",
        ];
        const TO: &[&str] = &[
            "to",
            "target",
            "dst",
            "dest",
            "destination",
            "end",
            "next",
            "after",
            "new",
            "col",
            "column",
            "nach",
        ];
        const NOUNS: &[&str] =
            &["state", "node", "nodeid", "vertex", "id", "page", "name", "status", "rating", "var"];
        let name = plain(name);
        let is_one_of = |words: &[&str]| {
            let rests =
                words.iter().flat_map(|word| [name.strip_prefix(word), name.strip_suffix(word)]);
            rests.flatten().any(|rest| rest.is_empty() || NOUNS.contains(&rest))
        };
        let is_noun_and =
            |ends: [char; 2]| name.strip_suffix(ends).is_some_and(|noun| NOUNS.contains(&noun));
        match name.as_str() {
            _ if is_one_of(FROM) || is_noun_and(['1', 'a']) => Some(Self::From),
            _ if is_one_of(TO) || is_noun_and(['2', 'b']) => Some(Self::To),
            "state" | "level0" => Some(Self::From),
            "level1" => Some(Self::To),
            "p" | "pr" | "chance" => Some(Self::Probability),
            _ if name.contains("prob") => Some(Self::Probability),
            "weight" | "w" | "count" | "counts" | "n" | "freq" | "frequency" | "rate" | "value" => {
                Some(Self::Weight)
            }
            "id" | "index" | "key" | "label" | "type" | "name" | "note" | "notes" | "comment"
            | "time" | "timestamp" | "date" | "year" | "edgeid" | "unnamed0" | "interaction" => {
                Some(Self::Remark)
            }
            _ => None,
        }
    }
}

/// Whether `name` is what spreadsheets, pandas or R call a row or column of sums.
pub(super) fn is_total(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "total",
        "totals",
        "sum",
        "sums",
        "summe",
        "gesamt",
        "gesamtergebnis",
        "somme",
        "suma",
        "σ",
    ];
    let plain = plain(name);
    let word = ["grand", "row", "column", "col"].iter().find_map(|start| plain.strip_prefix(start));
    name == "All" || name == "∑" || WORDS.contains(&word.unwrap_or(&plain))
}

/// Whether `cells` read as a title, such as `Transition matrix` or `P =`, rather than as states.
pub(super) fn reads_as_title(cells: &[String]) -> bool {
    const WORDS: &[&str] = &["matrix", "matrice", "matriz", "markov", "probabilities"];
    let mut words = cells.iter().flat_map(|cell| cell.split_whitespace()).map(plain);
    cells.iter().position(|cell| cell.ends_with([':', '='])) == Some(cells.len() - 1)
        || words.any(|word| WORDS.iter().any(|known| word.ends_with(known)))
}

/// Stands for a formula with no saved value, as scripts write them. Left empty, it would pass for 0.
pub(super) const UNCALCULATED: &str = "#FORMULA: save the workbook in Excel to calculate it";

/// Whether `cell` is what a program writes where it has no value.
pub(crate) fn is_missing_value(cell: &str) -> bool {
    const WORDS: &[&str] = &[
        "na",
        "n/a",
        "<na>",
        "null",
        "none",
        "#n/a",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
        "#name?",
        UNCALCULATED,
    ];
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}
