//! START and STATES. An exact name wins over every other reading, so a name may hold a comma.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail};
use chain_core::{Distribution, accurate_sum};
use chain_io::parse_number;

use super::Input;
use crate::output::text::{number, some_of, some_states};

/// The most commas that are tried as part of one name.
const MAX_COMMAS: usize = 64;

impl Input {
    /// STATES: the states that the lists name, in increasing order.
    pub fn select(&self, lists: &[String]) -> Result<Vec<usize>> {
        let mut selected = Vec::new();
        for list in lists {
            for item in items(list, |item| self.lookup(item).is_some()) {
                selected.extend(self.lookup(item).ok_or_else(|| self.unknown(item))?);
            }
        }
        selected.sort_unstable();
        selected.dedup();
        Ok(selected)
    }

    /// START: a state, a label, `uniform`, `a=0.3,b=0.7` or `[0.3,0.7]`.
    pub fn start(&self, text: &str) -> Result<Distribution> {
        let size = self.states().len();
        let mut weights = vec![0.0; size];
        match (self.lookup(text), text.trim()) {
            (Some(states), _) => self.spread(text, &states, 1.0, &mut weights)?,
            (None, "uniform") => return Ok(Distribution::uniform(size)?),
            (None, text) if is_vector(text) => {
                weights = cells(text).map(weight).collect::<Result<_>>()?;
                if weights.len() != size {
                    bail!(
                        "the start has {} weights, but {} has {size} states",
                        weights.len(),
                        self.name
                    );
                }
            }
            (None, text) if text.contains('=') => self.assign(text, &mut weights)?,
            (None, text) if text.contains(',') && self.select(&[text.to_owned()]).is_ok() => {
                bail!(
                    "{text:?} is several states: to start in one of them, give weights, as in a=0.3,b=0.7"
                );
            }
            (None, text) if size > 1 && cells(text).filter_map(parse_number).count() == size => {
                bail!(
                    "{text:?} is no state: a weight for each state goes in brackets, as in [{text}]"
                );
            }
            (None, text) => return Err(self.unknown(text)),
        }
        // Counts are plainly in proportion. Other weights that miss 1 are likelier a slip.
        let sum = accurate_sum(&weights);
        let are_counts =
            text.contains(['=', '[']) && weights.iter().all(|weight| weight.fract() == 0.0);
        if !are_counts && !is_about_one(sum) && !is_about_one(sum / 100.0) {
            bail!(
                "the weights of the start sum to {}, not 1; whole numbers are taken in proportion",
                number(sum)
            );
        }
        Distribution::from_weights(weights).context("the start")
    }

    fn assign(&self, text: &str, weights: &mut [f64]) -> Result<()> {
        let is_whole_item = |item: &str| {
            item.rsplit_once('=')
                .is_some_and(|(name, value)| self.lookup(name).is_some() && !value.contains(','))
        };
        let mut named = Vec::new();
        for item in items(text, is_whole_item) {
            let (name, value) = item
                .rsplit_once('=')
                .with_context(|| format!("{item:?} has no weight: write a=0.3,b=0.7"))?;
            let states = self.lookup(name).ok_or_else(|| self.unknown(name))?;
            if named.contains(&name.trim()) {
                bail!("the start gives {:?} two weights", name.trim());
            }
            named.push(name.trim());
            self.spread(name, &states, weight(value)?, weights)?;
        }
        Ok(())
    }

    /// Shares `weight` equally among the states of a label.
    fn spread(&self, name: &str, states: &[usize], weight: f64, weights: &mut [f64]) -> Result<()> {
        if states.is_empty() {
            bail!("no state of {} has the label {name:?}", self.name);
        }
        states.iter().for_each(|&state| weights[state] += weight / states.len() as f64);
        Ok(())
    }

    /// The state of this name, or else the states with this label.
    fn lookup(&self, name: &str) -> Option<Vec<usize>> {
        [name, name.trim()].into_iter().find_map(|name| {
            let labelled =
                || Some(self.labels.get(name)?.iter().map(|&state| state as usize).collect());
            self.states().index_of(name).map(|state| vec![state]).or_else(labelled)
        })
    }

    fn unknown(&self, name: &str) -> anyhow::Error {
        let (states, name) = (self.states(), name.trim());
        let labels = self.labels.iter().map(|(label, _)| Cow::from(label));
        let named = states.first_number().is_none().then(|| states.iter()).into_iter().flatten();
        let help = match (nearest(name, labels.clone().chain(named)), states.first_number()) {
            (Some(near), _) => format!("did you mean {near:?}?"),
            (None, Some(first)) if self.labels.is_empty() => {
                format!("its states are numbered from {first} to {}", first + states.len() - 1)
            }
            (None, Some(first)) => {
                let labels = some_of(labels);
                format!(
                    "its states are numbered from {first} to {}, and its labels are {labels}",
                    first + states.len() - 1
                )
            }
            (None, None) => format!("its states are {}", some_states(states, 0..states.len())),
        };
        anyhow!("{} has no state {name:?}: {help}", self.name)
    }
}

/// In round brackets, it could also be a mistyped name such as `(2,3)`, unless it sums to 1.
fn is_vector(text: &str) -> bool {
    let sum = || cells(text).map(parse_number).sum::<Option<f64>>();
    (text.starts_with('[') && text.ends_with(']'))
        || (text.starts_with('(') && text.ends_with(')') && sum().is_some_and(is_about_one))
}

fn is_about_one(sum: f64) -> bool {
    (sum - 1.0).abs() <= 0.010_001
}

fn cells(vector: &str) -> impl Iterator<Item = &str> {
    vector.split(['[', ']', '(', ')', ',', ';', ' ', '\t', '\n']).filter(|cell| !cell.is_empty())
}

fn weight(text: &str) -> Result<f64> {
    match parse_number(text.trim()) {
        Some(weight) if weight < 0.0 => bail!("the weight {text} is negative"),
        Some(weight) if weight.is_finite() => Ok(weight),
        _ => bail!("the weight {text:?} is not a finite number"),
    }
}

/// Cuts `list` at its commas, but for those inside the longest run that `is_item`.
fn items(list: &str, is_item: impl Fn(&str) -> bool) -> Vec<&str> {
    let (mut items, mut rest) = (Vec::new(), Some(list));
    while let Some(text) = rest {
        let commas = text.match_indices(',').map(|(at, _)| at).take(MAX_COMMAS);
        let ends: Vec<_> = commas.chain([text.len()]).collect();
        let end = ends.iter().copied().rfind(|&end| is_item(&text[..end])).unwrap_or(ends[0]);
        items.push(&text[..end]);
        rest = text.get(end + 1..).filter(|rest| !rest.trim().is_empty());
    }
    items
}

/// The candidate that `name` is likeliest a slip for, if any is close.
fn nearest<'a>(name: &str, candidates: impl Iterator<Item = Cow<'a, str>>) -> Option<Cow<'a, str>> {
    const MOST_COMPARED: usize = 200_000;
    let lower = name.to_lowercase();
    let allowed = lower.chars().count() / 3;
    let of_like_length = candidates.filter(|other| other.len().abs_diff(name.len()) <= 2 * allowed);
    let distances = of_like_length
        .take(MOST_COMPARED)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
    distances
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}
