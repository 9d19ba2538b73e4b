use chain_core::{Chain, Distribution, check_length, memory};

use crate::passage::{Passage, finite};
use crate::wide::Wide;
use crate::{Accuracy, Error, Solver};

/// Where and when a chain settles in a closed class, from each transient state.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Absorption {
    /// The states of each closed class, in the order of their first states.
    pub classes: Vec<Vec<u32>>,
    /// The other states, in increasing order.
    pub transient: Vec<u32>,
    /// For each transient state in turn, the chance of ending in each class.
    pub probabilities: Vec<f64>,
    /// For each transient state, the expected steps or time until a closed class is entered.
    pub times: Vec<f64>,
    /// The error is relative to each time, and to each probability from 1e-300 up.
    pub accuracy: Accuracy,
}

impl Absorption {
    /// Each transient state with its chance of ending in each class.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &[f64])> + Clone {
        self.transient
            .iter()
            .map(|&state| state as usize)
            .zip(self.probabilities.chunks_exact(self.classes.len()))
    }
}

/// Where and when a chain settles in a closed class, from one start.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Visits {
    /// The states of each closed class, in the order of their first states.
    pub classes: Vec<Vec<u32>>,
    /// The other states, in increasing order.
    pub transient: Vec<u32>,
    /// The chance of ending in each class.
    pub probabilities: Vec<f64>,
    /// The expected steps or time until a closed class is entered.
    pub time: f64,
    /// The expected visits to each transient state, the start included, or the time spent there.
    pub visits: Vec<f64>,
    /// The error is relative to each figure from 1e-300 up.
    pub accuracy: Accuracy,
}

fn closed_and_transient(passage: &Passage<'_>) -> (Vec<Vec<u32>>, Vec<u32>) {
    let transient = (0..passage.states as u32)
        .filter(|&state| !passage.classes.containing(state as usize).closed);
    (
        passage.classes.closed().map(|class| passage.members(class).to_vec()).collect(),
        transient.collect(),
    )
}

impl Solver<'_> {
    /// The chance of ending in each closed class, and the time until then, from every state.
    ///
    /// # Errors
    /// If a time is past the range of a double, the tolerance cannot be met, progress cancels, or
    /// memory runs short: it needs 40 bytes for each state and closed class.
    pub fn absorption(&self, chain: &(impl Chain + ?Sized)) -> Result<Absorption, Error> {
        let passage = Passage::of(chain)?;
        let (classes, transient) = closed_and_transient(&passage);
        let unsure = if classes.len() > 1 && !transient.is_empty() { &classes[..] } else { &[] };
        memory::ensure(40.0 * passage.states as f64 * unsure.len() as f64)?;
        let mut columns = vec![passage.column(|_| 0.0)?; unsure.len() + 1];
        for (column, states) in columns.iter_mut().zip([&transient].into_iter().chain(unsure)) {
            states.iter().for_each(|&state| column[state as usize] = Wide::ONE);
        }
        let accuracy = passage.sum_costs(self, |class| !class.closed, &mut columns)?;
        let (mut probabilities, mut times) =
            (memory::with_capacity(transient.len() * classes.len())?, Vec::new());
        for state in transient.iter().map(|&state| state as usize) {
            times.push(finite(columns[0][state], state)?);
            match unsure {
                [] => probabilities.push(1.0),
                _ => probabilities.extend(chances(columns[1..].iter().map(|column| column[state]))),
            }
        }
        Ok(Absorption {
            classes,
            transient,
            probabilities,
            times,
            accuracy: self.accept(accuracy.rounded(passage.states))?,
        })
    }

    /// The same for one start, with the expected visits. It takes one solve however many closed
    /// classes there are.
    ///
    /// # Errors
    /// If `start` does not fit the chain, and as for [`Self::absorption`].
    pub fn visits(
        &self,
        chain: &(impl Chain + ?Sized),
        start: &Distribution,
    ) -> Result<Visits, Error> {
        check_length(start.len(), chain.state_count())?;
        let passage = Passage::of(chain)?;
        let (classes, transient) = closed_and_transient(&passage);
        let (column, accuracy) = passage.spread(self, start)?;
        let sum = |states: &Vec<u32>| {
            Wide::sum(&states.iter().map(|&state| column[state as usize]).collect::<Vec<_>>())
        };
        let visits = transient
            .iter()
            .map(|&state| finite(column[state as usize], state as usize))
            .collect::<Result<_, _>>()?;
        Ok(Visits {
            probabilities: chances(classes.iter().map(sum)).collect(),
            time: finite(sum(&transient), start.iter().position(|&mass| mass > 0.0).unwrap_or(0))?,
            visits,
            accuracy: self.accept(accuracy.rounded(passage.states))?,
            classes,
            transient,
        })
    }
}

/// The chances of ends of which one is certain. If only one is possible, it gets exactly 1.
fn chances(values: impl Iterator<Item = Wide> + Clone) -> impl Iterator<Item = f64> {
    let only = values.clone().filter(|value| !value.is_zero()).count() == 1;
    values.map(move |value| if only && !value.is_zero() { 1.0 } else { value.narrow().min(1.0) })
}
