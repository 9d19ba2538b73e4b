//! The counts, in integers of any length.

use chain_core::{Progress, memory};
use num_bigint::BigUint;

use super::CountError;
use super::plan::Plan;
use super::step::Step;

/// The most additions of words that one answer may take: some minutes.
const WORK_LIMIT: f64 = 3e11;
/// A step at most doubles the total and adds 1 to the degree, so room is made for several at once.
const STEPS_AHEAD: usize = 8;
/// The steps can be cut into a product of matrices wherever there are no more states than this.
const THIN_STATES: usize = 8;
/// A cut pays once the piece before it has this many steps for each state at the cut.
const STEPS_PER_STATE: usize = 512;
const PARALLEL_MATRICES: usize = 64;

pub(super) fn count(plan: &Plan, progress: Progress) -> Result<BigUint, CountError> {
    // Each piece starts with short numbers. Where only one state is left, as after each component,
    // the count so far is simply a factor.
    let (steps, mut length): (Vec<_>, _) = (plan.steps().collect(), 0);
    let is_cut = |step: &&Step| {
        let states = step.states_after;
        let is_cut = states == 1 || states <= THIN_STATES && length >= STEPS_PER_STATE * states;
        length = if is_cut { 0 } else { length + 1 };
        is_cut
    };
    let pieces: Vec<_> = steps.split_inclusive(is_cut).collect();
    let mut work = Work::of(&pieces, false, progress)?;
    let matrix = |piece: &&[&Step]| {
        let table = Table::identity(piece[0].states_before, false).run(piece, &mut work)?;
        Ok(table.rows(piece[piece.len() - 1].states_after))
    };
    let matrices: Vec<_> = pieces.iter().map(matrix).collect::<Result<_, CountError>>()?;
    Ok(product(&matrices).swap_remove(0).swap_remove(0))
}

pub(super) fn polynomial(plan: &Plan, progress: Progress) -> Result<Vec<BigUint>, CountError> {
    let steps: Vec<_> = plan.steps().collect();
    let table = Table::identity(1, true).run(&steps, &mut Work::of(&[&steps], true, progress)?)?;
    let mut coefficients = table.rows(1).swap_remove(0);
    coefficients.truncate(table.used_coefficients(1));
    Ok(coefficients)
}

/// The number of ways to each state, a row, from each earlier state, a column.
type Matrix = Vec<Vec<BigUint>>;

/// Multiplies halves of equal length, which lets the fast multiplication of long numbers pay.
fn product(matrices: &[Matrix]) -> Matrix {
    let (earlier, later) = match matrices {
        [] => return vec![vec![1u32.into()]],
        [only] => return only.clone(),
        _ => matrices.split_at(matrices.len() / 2),
    };
    let (earlier, later) = if matrices.len() < PARALLEL_MATRICES {
        (product(earlier), product(later))
    } else {
        rayon::join(|| product(earlier), || product(later))
    };
    let entry = |row: &[BigUint], column: usize| {
        row.iter().zip(&earlier).map(|(ways, middle)| ways * &middle[column]).sum()
    };
    later
        .iter()
        .map(|row| (0..earlier[0].len()).map(|column| entry(row, column)).collect())
        .collect()
}

/// A forecast of the additions, to refuse too many at once and to report progress.
struct Work<'a> {
    by_size: bool,
    needed: f64,
    done: f64,
    progress: Progress<'a>,
}

impl<'a> Work<'a> {
    fn of(pieces: &[&[&Step]], by_size: bool, progress: Progress<'a>) -> Result<Self, CountError> {
        let mut work = Self { by_size, needed: 0.0, done: 0.0, progress };
        let mut most_words: f64 = 0.0;
        for piece in pieces {
            for decided in 0..piece.len() {
                let words = work.words(piece, decided);
                work.needed += 2.0 * words;
                most_words = most_words.max(words);
            }
        }
        if work.needed > WORK_LIMIT {
            return Err(CountError::TooMuchWork { needed: work.needed, limit: WORK_LIMIT });
        }
        memory::ensure(2.0 * size_of::<u64>() as f64 * most_words)?;
        Ok(work)
    }

    /// On a lattice, each vertex adds about 0.6 bits to a count and a half to the degree.
    fn words(&self, piece: &[&Step], decided: usize) -> f64 {
        let coefficients =
            if self.by_size { 1.0 + 0.5 * decided as f64 } else { piece[0].states_before as f64 };
        piece[decided].states_after as f64 * coefficients * (1.0 + 0.6 * decided as f64 / 64.0)
    }

    fn report(&mut self, piece: &[&Step], decided: usize) -> Result<(), CountError> {
        self.done += 2.0 * self.words(piece, decided);
        Ok(self.progress.report(self.done / self.needed)?)
    }
}

/// For each state, `coefficients` numbers of `limbs` words each, the lowest first. No number ever
/// overflows its words, so a whole run of states can be added as if it were one number.
struct Table {
    /// Whether occupying a vertex moves a count to the next coefficient.
    by_size: bool,
    coefficients: usize,
    limbs: usize,
    values: Vec<u64>,
    scratch: Vec<u64>,
}

impl Table {
    /// One way to reach each state, counted in a coefficient of that state's own.
    fn identity(states: usize, by_size: bool) -> Self {
        let values = (0..states * states).map(|at| u64::from(at % (states + 1) == 0)).collect();
        Self { by_size, coefficients: states, limbs: 1, values, scratch: Vec::new() }
    }

    fn width(&self) -> usize {
        self.coefficients * self.limbs
    }

    fn run(mut self, steps: &[&Step], work: &mut Work) -> Result<Self, CountError> {
        for (index, step) in steps.iter().enumerate() {
            if index % STEPS_AHEAD == 0 {
                self.make_room(step.states_before)?;
            }
            self.take(step)?;
            work.report(steps, index)?;
        }
        Ok(self)
    }

    fn rows(&self, states: usize) -> Matrix {
        let number = |limbs: &[u64]| {
            BigUint::new(
                limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]).collect(),
            )
        };
        let row = |state: &[u64]| state.chunks(self.limbs).map(number).collect();
        self.values.chunks(self.width()).take(states).map(row).collect()
    }

    fn take(&mut self, step: &Step) -> Result<(), CountError> {
        let width = self.width();
        let shift = if self.by_size { self.limbs } else { 0 };
        self.reserve_scratch(step.states_after * width)?;
        step.apply(&self.values, &mut self.scratch, width, |sums, terms, occupies| {
            // Each top coefficient is 0, so nothing is shifted from one state into the next.
            add(&mut sums[if occupies { shift } else { 0 }..], terms);
        });
        std::mem::swap(&mut self.values, &mut self.scratch);
        Ok(())
    }

    fn reserve_scratch(&mut self, len: usize) -> Result<(), CountError> {
        if self.scratch.len() < len {
            self.scratch = Vec::new();
            self.scratch = memory::zeroed(len + len / 4)?;
        }
        Ok(())
    }

    fn used_coefficients(&self, states: usize) -> usize {
        let last_nonzero = |state: &[u64]| state.iter().rposition(|&limb| limb != 0);
        let states = self.values.chunks(self.width()).take(states);
        states.filter_map(last_nonzero).max().unwrap_or(0) / self.limbs + 1
    }

    /// Widens the table if the next [`STEPS_AHEAD`] steps could outgrow it.
    fn make_room(&mut self, states: usize) -> Result<(), CountError> {
        let numbers = self.values[..states * self.width()].chunks_exact(self.limbs);
        let top_of_total: u128 = numbers.map(|number| u128::from(number[self.limbs - 1]) + 1).sum();
        let limbs = self.limbs + usize::from(top_of_total << STEPS_AHEAD > u64::MAX.into());
        let coefficients = match self.by_size {
            true => self.coefficients.max(self.used_coefficients(states) + STEPS_AHEAD),
            false => self.coefficients,
        };
        if (coefficients, limbs) == (self.coefficients, self.limbs) {
            return Ok(());
        }
        self.reserve_scratch(states * coefficients * limbs)?;
        let wider = self.scratch.chunks_exact_mut(coefficients * limbs).take(states);
        for (new, old) in wider.zip(self.values.chunks_exact(self.coefficients * self.limbs)) {
            new.fill(0);
            for (new, old) in new.chunks_exact_mut(limbs).zip(old.chunks_exact(self.limbs)) {
                new[..old.len()].copy_from_slice(old);
            }
        }
        std::mem::swap(&mut self.values, &mut self.scratch);
        (self.coefficients, self.limbs) = (coefficients, limbs);
        Ok(())
    }
}

/// Adds one long number to another, over the length of the shorter.
#[inline]
fn add(sums: &mut [u64], terms: &[u64]) {
    let mut carry = false;
    for (sum, &term) in sums.iter_mut().zip(terms) {
        (*sum, carry) = sum.carrying_add(term, carry);
    }
}
