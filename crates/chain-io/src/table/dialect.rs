//! Which character separates the cells, and which lines are comments.

use crate::text::parse_number;

/// Lines that are enough to show the separator.
const SAMPLE: usize = 200;

/// Of a longer line, this many bytes are looked at.
const SAMPLE_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Separator {
    Tab = b'\t',
    Semicolon = b';',
    Bar = b'|',
    Comma = b',',
    /// As in the path `home > cart > paid`.
    Arrow = b'>',
    /// Any run of spaces and tabs.
    Spaces = b' ',
    /// Each line is one cell.
    None = b'\n',
}

impl Separator {
    #[inline(always)]
    pub fn byte(self) -> u8 {
        self as u8
    }

    /// The separator that Excel's first line `sep=;` names.
    pub(super) fn declared(line: &str) -> Option<Self> {
        let &[named] = line.strip_prefix("sep=")?.as_bytes() else { return None };
        [Self::Tab, Self::Semicolon, Self::Bar, Self::Comma]
            .into_iter()
            .find(|known| known.byte() == named)
    }

    /// What separates the states in lines that may be of any length.
    pub fn of_rows(text: &str) -> Self {
        let lines = sample(text);
        let count = |mark: &str| lines.iter().filter(|line| line.contains(mark)).count();
        let marks = [
            (",", Self::Comma),
            (" > ", Self::Arrow),
            ("|", Self::Bar),
            (";", Self::Semicolon),
            ("\t", Self::Tab),
        ];
        let commonest = marks
            .into_iter()
            .filter(|(mark, _)| count(mark) > 0)
            .max_by_key(|(mark, _)| count(mark));
        commonest.map_or(Self::Spaces, |(_, separator)| separator)
    }

    /// The character other than a space that separates the cells of most lines, if one does.
    pub fn of(text: &str) -> Option<Self> {
        let lines = sample(text);
        let needed = lines.len().div_ceil(3).max(lines.len().min(2)).max(1);
        let worded: Vec<_> =
            lines.iter().filter(|line| has_comma_outside_numbers(line)).cloned().collect();
        let is_it = |separator: &Self| {
            let mark = char::from(separator.byte());
            // A tab after a comma only aligns the next cell.
            let separates = |line: &String| {
                let inner = line.trim_end_matches([mark, ' ', '\t']);
                inner.contains(mark)
                    && !(mark == '\t' && (inner.contains(",\t") || inner.contains(";\t")))
            };
            let marked = lines.iter().filter(|line| separates(line) || line.ends_with(mark));
            lines.iter().any(separates)
                && marked.count() >= needed
                && regularity(&lines, mark) >= regularity(&worded, ',')
        };
        let other = [Self::Tab, Self::Semicolon, Self::Bar].into_iter().find(is_it);
        let has_commas = lines.iter().filter(|line| line.contains(',')).count() >= needed;
        other.or((has_commas && !commas_are_decimal(&lines)).then_some(Self::Comma))
    }
}

/// The first lines that are no comments, with quoted text and dictionaries blotted out.
fn sample(text: &str) -> Vec<String> {
    let is_content = |line: &&str| {
        let is_comment =
            Dialect { separator: Separator::Comma, marks_start_names: true }.ignores(line);
        !is_comment && !line.trim().is_empty()
    };
    let blot = |line: &str| {
        let line = &line[..line.floor_char_boundary(SAMPLE_BYTES)];
        let line = line.find(" {'").map_or(line, |at| &line[..at]);
        let paired = line.matches('"').count().is_multiple_of(2);
        if paired {
            line.split('"').step_by(2).collect::<Vec<_>>().join("_")
        } else {
            line.to_owned()
        }
    };
    text.split(['\n', '\r']).filter(is_content).take(SAMPLE).map(blot).collect()
}

/// How many lines share the commonest count of `mark`, other than none.
fn regularity(lines: &[String], mark: char) -> usize {
    let mut counts: Vec<_> =
        lines.iter().map(|line| line.matches(mark).count()).filter(|&count| count > 0).collect();
    counts.sort_unstable();
    counts.chunk_by(usize::eq).map(<[_]>::len).max().unwrap_or(0)
}

fn has_comma_outside_numbers(line: &str) -> bool {
    line.split([' ', '\t', ';', '|'])
        .any(|word| word.contains(',') && (word.ends_with(',') || parse_number(word).is_none()))
}

/// As in `0,5 0,5`. A title above the numbers may have commas of its own.
fn commas_are_decimal(lines: &[String]) -> bool {
    let is_title = |line: &&String| {
        !line.split(',').skip(1).any(|cell| cell.starts_with(|first: char| first.is_ascii_digit()))
    };
    let fits = |line: &String| {
        let mut words = line.split_whitespace().filter(|word| word.contains(','));
        !line.contains(',')
            || (line.trim().contains([' ', '\t'])
                && !has_comma_outside_numbers(line)
                && words.all(|word| word.matches([',', '.']).count() == 1))
    };
    let mut rest = lines.iter().skip_while(is_title).peekable();
    rest.peek().is_some() && rest.all(fits)
}

/// Whether tabs merely align words, as spaces do, rather than separate cells.
fn tabs_are_spaces(lines: &[String]) -> bool {
    let holds_numbers = |cell: &str| {
        cell.trim().contains(' ')
            && parse_number(cell.trim()).is_none()
            && cell.split_whitespace().all(|word| parse_number(word).is_some())
    };
    let varies = |count: fn(&str) -> usize| {
        let mut counts = lines.iter().skip(usize::from(lines.len() > 2)).map(|line| count(line));
        let first = counts.next();
        counts.any(|count| Some(count) != first)
    };
    lines.iter().any(|line| line.split('\t').any(holds_numbers))
        || (varies(|line| line.trim_end().split('\t').count())
            && !varies(|line| line.split_whitespace().count())
            && varies(|line| line.split('\t').count()))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub separator: Separator,
    /// Whether `#` or `%` starts a comment only when a space follows, since names start with it too.
    pub marks_start_names: bool,
}

impl Dialect {
    /// The dialect of a table or list that starts with `text`.
    pub fn of_matrix(text: &str, declared: Option<Separator>) -> Self {
        let separator = declared.unwrap_or_else(|| match Separator::of(text) {
            Some(Separator::Tab) if tabs_are_spaces(&sample(text)) => Separator::Spaces,
            found => found.unwrap_or(Separator::Spaces),
        });
        let names_a_mark = |line: &String| {
            line.split_whitespace()
                .nth(1)
                .is_some_and(|word| word.len() > 1 && word.starts_with(['#', '%']))
        };
        let is_spaced = matches!(separator, Separator::Tab | Separator::Spaces);
        Self { separator, marks_start_names: !is_spaced || sample(text).iter().any(names_a_mark) }
    }

    /// Whether `line` is a comment, or a rule such as `|---|---|`.
    pub fn ignores(&self, line: &str) -> bool {
        match line.trim_start_matches(' ').as_bytes() {
            [b'#' | b'%', next, ..]
                if *next == self.separator.byte() && !next.is_ascii_whitespace() =>
            {
                false
            }
            [b'`', b'`', b'`', ..] => true,
            [b'#' | b'%'] => self.separator != Separator::None,
            [b'#' | b'%', b' ' | b'\t' | b'#' | b'%', ..] => true,
            [b'#' | b'%', ..] => !self.marks_start_names,
            line => {
                let is_stroke = |byte: &u8| b"-=_".contains(byte);
                self.separator != Separator::None
                    && line.iter().all(|byte| is_stroke(byte) || b":+|,; \t".contains(byte))
                    && line.windows(3).any(|three| three.iter().all(is_stroke))
            }
        }
    }
}
