//! A matrix as a file gives it. Every reader makes one, and the rules for chains and for graphs
//! take it from there.

use chain_core::{States, Weights};
use rayon::prelude::*;

use crate::entries::{Entries, is_weight};
use crate::text::{Number, Spelling};
use crate::wording::{self, counted, rounded};
use crate::{Error, Labels, Notice, Result};

/// What the matrix is read for, where that changes how a file is understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Chain,
    Graph,
    /// A graph whose lists need nothing past their second column.
    UnweightedGraph,
}

pub(crate) struct Listing {
    pub states: States,
    pub body: Body,
    /// The entries that are negative or not finite. The body has 0 in their place.
    pub faults: Vec<Entry>,
    /// The places of the entries that were written as fractions.
    pub fractions: Vec<(usize, usize)>,
    pub spelling: Spelling,
    pub traits: Traits,
    /// The labels that the file itself holds.
    pub labels: Labels,
    pub notices: Vec<Notice>,
}

pub(crate) enum Body {
    Entries(Entries),
    Matrix(Weights),
}

/// What the format or the file says about its numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// Every cell is printed, so a 0 is no listed edge, and may have been rounded from more.
    pub every_cell: bool,
    /// Each entry says which state it is from and which it is to.
    pub from_to: bool,
    /// A place that is listed twice holds the sum, as the format's own tools have it.
    pub repeats_add: bool,
    /// The entries have no numbers, and are counted.
    pub bare_pairs: bool,
    /// Each entry stands for its mirror image too.
    pub symmetric: bool,
    pub calls_itself_directed: bool,
    pub rates: bool,
    /// States with no way out are usual in this format, and absorb.
    pub deadlocks: bool,
    /// The number by which the files beside this one know the first state.
    pub first_number: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub from: usize,
    pub to: usize,
    pub value: f64,
    pub line: Option<u64>,
}

impl Entry {
    /// The error for an entry that is negative or not finite.
    pub fn refusal(&self, states: &States) -> Error {
        let (from, to) = (wording::state(states, self.from), wording::state(states, self.to));
        let fault = match self.value {
            value if value.is_nan() => "NaN, not a number".to_owned(),
            value if value.is_infinite() => "infinite".to_owned(),
            value => format!("negative: {}", rounded(value)),
        };
        Error::invalid(format!("the entry from state {from} to state {to} is {fault}"))
            .at(self.line)
    }
}

/// Whether a comment calls the graph directed.
pub(crate) fn says_directed(comment: &str) -> bool {
    let words = comment.split(|character: char| !character.is_alphabetic() && character != '-');
    let mut before = "";
    words.into_iter().any(|word| {
        let denied = std::mem::replace(&mut before, word).eq_ignore_ascii_case("not");
        !denied
            && ["directed", "digraph", "asym"].iter().any(|sign| word.eq_ignore_ascii_case(sign))
    })
}

impl Listing {
    /// A listing that has no body yet, but the remarks of `entries`, each at its `place`.
    pub fn remarked(
        states: States,
        entries: &Entries,
        place: impl Fn(usize) -> Option<(usize, usize)>,
        traits: Traits,
    ) -> Self {
        let (mut faults, mut fractions) = (Vec::new(), Vec::new());
        for remark in &entries.remarks {
            let Some((from, to)) = place(remark.at) else { continue };
            match remark.number {
                Number::Fraction(value) if is_weight(value) => fractions.push((from, to)),
                // One fault off the diagonal is enough to refuse the matrix.
                _ if faults.last().is_some_and(|last: &Entry| last.from != last.to) => {}
                number => {
                    faults.push(Entry { from, to, value: number.value(), line: Some(remark.line) })
                }
            }
        }
        let (body, spelling) = (Body::Entries(Entries::default()), entries.spelling.clone());
        Self {
            states,
            body,
            faults,
            fractions,
            spelling,
            traits,
            labels: Labels::default(),
            notices: Vec::new(),
        }
    }

    pub fn from_entries(states: States, mut entries: Entries, traits: Traits) -> Self {
        let place = |at: usize| Some((entries.sources[at] as usize, entries.targets[at] as usize));
        let listing = Self::remarked(states, &entries, place, traits);
        entries.remarks = Vec::new();
        Self { body: Body::Entries(entries), ..listing }
    }

    /// A listing of a binary file, numbered from 0, which has no body yet.
    /// Faults among `values` are moved into it; `place` says where each is.
    pub fn binary(
        size: usize,
        values: &mut [f64],
        place: impl Fn(usize) -> (usize, usize),
    ) -> Self {
        let traits = Traits { repeats_add: true, ..Traits::default() };
        let mut listing = Self::from_entries(States::numbered(size), Entries::default(), traits);
        // No early exit within a piece, so that the loop is vectorised.
        let is_clean =
            |piece: &[f64]| piece.iter().fold(true, |all, &value| all & is_weight(value));
        const PIECE: usize = 1 << 17;
        let (first, rest) = values.split_at(PIECE.min(values.len()));
        if is_clean(first) && (rest.is_empty() || rest.par_chunks(PIECE).all(is_clean)) {
            return listing;
        }
        for (at, value) in values.iter_mut().enumerate().filter(|(_, value)| !is_weight(**value)) {
            if listing.faults.last().is_none_or(|last| last.from == last.to) {
                let (from, to) = place(at);
                listing.faults.push(Entry { from, to, value: *value, line: None });
            }
            *value = 0.0;
        }
        listing
    }

    /// Takes `values` as the body: every cell, row after row, or else column after column.
    pub fn with_dense(self, mut values: Vec<f64>, by_columns: bool) -> Result<Self> {
        let size = self.states.len();
        if by_columns {
            transpose_in_place(&mut values, size);
        }
        let traits = Traits { every_cell: true, ..self.traits };
        Ok(Self { body: Body::Matrix(Weights::from_dense(size, values)?), traits, ..self })
    }

    /// Gives numbered states these names.
    pub fn rename(&mut self, names: &[String]) -> Result<()> {
        if self.states.first_number().is_none() {
            return Err(Error::unsupported(
                "--states is for a bare matrix, and this one names its states",
            ));
        }
        if names.len() != self.states.len() {
            let (given, needed) =
                (counted(names.len(), "name"), counted(self.states.len(), "state"));
            return Err(Error::invalid(format!("--states gives {given} for {needed}")));
        }
        if names.iter().any(String::is_empty) {
            return Err(Error::invalid("--states holds an empty name"));
        }
        self.states = States::named(names)?;
        Ok(())
    }
}

fn transpose_in_place(values: &mut [f64], size: usize) {
    const TILE: usize = 32;
    for top in (0..size).step_by(TILE) {
        for left in (top..size).step_by(TILE) {
            for row in top..size.min(top + TILE) {
                for column in left.max(row + 1)..size.min(left + TILE) {
                    values.swap(row * size + column, column * size + row);
                }
            }
        }
    }
}
