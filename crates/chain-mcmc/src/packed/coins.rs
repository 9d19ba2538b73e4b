//! Exact biased coins at about four random bits each.
//!
//! A toss reads random bits until the first 1. If that is the k-th, which has probability 2^-k, the
//! toss shows the k-th binary digit of the chance of heads. Three rounds on whole words decide
//! seven tosses in eight. The rest need a coin with the remaining digits. A run of those, a quarter
//! as long, is made in the same way, and each lane of 64 tosses gets a share of 16 to deal out.
//! No random bit serves two tosses.

use bytemuck::{Pod, cast_slice};
use fearless_simd::{dispatch, prelude::*, u64x8};
use rand::Rng;

use super::deposit::{Bytewise, Deposit, Shares};
use super::{Generator, InstructionSet, Word};

/// Tosses are made this many words at a time, which stay in the first-level cache.
const BUFFER_WORDS: usize = 128;
/// Up to this many words are finished one at a time, as dealing out would save nothing.
const FEW_WORDS: usize = 2;
/// How many words the dealing trails the rounds by, so that it never waits for them.
const LAG: usize = 2;

/// The chance of heads, as a source of binary digits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Chance {
    /// The chance of the rarer side, which a double holds to full relative precision.
    rare: f64,
    mostly_heads: bool,
}

impl Chance {
    pub(crate) const ALWAYS: Self = Self { rare: 0.0, mostly_heads: true };

    /// Heads is `odds` times as likely as tails.
    pub(crate) fn from_odds(odds: f64) -> Self {
        Self { rare: odds.min(1.0) / (1.0 + odds), mostly_heads: odds > 1.0 }
    }

    #[inline(always)]
    pub(crate) fn is_fair(self) -> bool {
        self == Self { rare: 0.5, mostly_heads: false }
    }

    /// The digits up to where they become constant, and that constant.
    pub(crate) fn digits(mut self) -> (Vec<bool>, bool) {
        let leading = std::iter::from_fn(|| (self.rare > 0.0).then(|| self.next_digit() != 0));
        (leading.collect(), self.mostly_heads)
    }

    /// Removes the leading digit, and returns it in every bit. No step here rounds.
    #[inline(always)]
    fn next_digit(&mut self) -> u64 {
        let doubled = 2.0 * self.rare;
        let digit = doubled >= 1.0;
        self.rare = if digit { doubled - 1.0 } else { doubled };
        if digit != self.mostly_heads { u64::MAX } else { 0 }
    }
}

/// An endless run of independent tosses, one to a bit, with 1 for heads.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Coins {
    chance: Chance,
    generator: Generator,
    tosses: Vec<Word>,
    used_bytes: usize,
    #[cfg_attr(feature = "serde", serde(skip))]
    scratch: Vec<Word>,
    /// Whether used tosses are kept, to be [used again](Self::twice).
    #[cfg_attr(feature = "serde", serde(skip))]
    keeps: bool,
}

impl Coins {
    /// The most memory that a run takes.
    pub(crate) const BYTES: usize = 3 * BUFFER_WORDS * size_of::<Word>();

    pub(crate) fn new(chance: Chance, rng: &mut impl Rng) -> Self {
        let generator = Generator::from_rng(rng);
        let (tosses, scratch) = Default::default();
        Self { chance, generator, tosses, used_bytes: 0, scratch, keeps: false }
    }

    /// The next tosses: at least one `T` of them and at most `wanted`.
    ///
    /// One run must always be read as the same type.
    #[inline(always)]
    pub(crate) fn take<T: Pod>(&mut self, instructions: InstructionSet, wanted: usize) -> &[T] {
        if self.used_bytes >= size_of_val(&self.tosses[..]) {
            self.refill(instructions);
        }
        let unused = &cast_slice::<Word, T>(&self.tosses)[self.used_bytes / size_of::<T>()..];
        let taken = &unused[..wanted.min(unused.len())];
        self.used_bytes += size_of_val(taken);
        taken
    }

    /// Overwrites `tosses` with the next ones, on the terms of [`Self::take`].
    #[inline(always)]
    pub(crate) fn fill<T: Pod>(&mut self, instructions: InstructionSet, mut tosses: &mut [T]) {
        while !tosses.is_empty() {
            let taken = self.take(instructions, tosses.len());
            tosses[..taken.len()].copy_from_slice(taken);
            tosses = &mut tosses[taken.len()..];
        }
    }

    /// The generator, if the coin is fair: a kernel can then toss whole words in its own registers.
    #[inline(always)]
    pub(crate) fn fair_source(&mut self) -> Option<&mut Generator> {
        self.chance.is_fair().then_some(&mut self.generator)
    }

    /// Gives the same tosses to both functions, which must take them alike.
    pub(crate) fn twice<T>(
        runs: &mut [Self],
        first: impl FnOnce(&mut [Self]) -> T,
        second: impl FnOnce(&mut [Self]) -> T,
    ) -> [T; 2] {
        // Fair tosses are cheaper to make again, and a kernel may take them from the generator.
        if runs.iter().any(|run| run.chance.is_fair()) {
            return [first(&mut runs.to_vec()), second(runs)];
        }
        let keep = |run: &mut Self| {
            let spent = run.used_bytes / size_of::<Word>() / BUFFER_WORDS * BUFFER_WORDS;
            run.tosses.drain(..spent);
            (run.keeps, run.used_bytes) = (true, run.used_bytes - spent * size_of::<Word>());
            run.used_bytes
        };
        let starts: Vec<usize> = runs.iter_mut().map(keep).collect();
        let first = first(runs);
        for (run, start) in runs.iter_mut().zip(starts) {
            (run.keeps, run.used_bytes) = (false, start);
        }
        [first, second(runs)]
    }

    #[inline(never)]
    fn refill(&mut self, instructions: InstructionSet) {
        let kept = if self.keeps { self.tosses.len() } else { 0 };
        self.tosses.resize(kept + BUFFER_WORDS, Word::default());
        self.used_bytes = kept * size_of::<Word>();
        let fresh = &mut self.tosses[kept..];
        if self.chance.is_fair() {
            self.generator.fill(instructions, fresh);
        } else {
            self.scratch.resize(2 * BUFFER_WORDS, Word::default());
            toss(instructions, &mut self.generator, self.chance, fresh, &mut self.scratch);
        }
    }
}

fn toss(
    instructions: InstructionSet,
    generator: &mut Generator,
    chance: Chance,
    heads: &mut [Word],
    scratch: &mut [Word],
) {
    let level = instructions.level;
    if heads.len() <= FEW_WORDS {
        return dispatch!(level, simd => toss_singly(simd, generator, chance, heads));
    }
    let mut rest = chance;
    let digits = [rest.next_digit(), rest.next_digit(), rest.next_digit()];
    let (undecided, scratch) = scratch.split_at_mut(heads.len());
    let (shares, scratch) = scratch.split_at_mut(heads.len() / 4);
    toss(instructions, generator, rest, shares, scratch);

    let shares = cast_slice(shares);
    let mut short = dispatch!(level, simd => 'dealt: {
        #[cfg(target_arch = "x86_64")]
        if let Some(pdep) = super::deposit::Pdep::detect(simd.level()) {
            break 'dealt deal(simd, pdep, generator, digits, shares, heads, undecided);
        }
        #[cfg(target_arch = "x86_64")]
        if simd.level().as_sse4_2().is_none() {
            let lanewise = super::deposit::Lanewise(simd);
            break 'dealt deal(simd, lanewise, generator, digits, shares, heads, undecided);
        }
        break 'dealt deal(simd, Bytewise(simd), generator, digits, shares, heads, undecided);
    });
    // Whether a share ran short does not depend on what it held, so replacing it adds no bias.
    while short != 0 {
        let index = short.trailing_zeros() as usize;
        let mut fresh = [Word::default()];
        toss(instructions, generator, rest, &mut fresh, &mut []);
        for (lane, heads) in heads[index].0.iter_mut().enumerate() {
            *heads ^= (*heads ^ fresh[0].0[lane]) & undecided[index].0[lane];
        }
        short &= short - 1;
    }
}

/// Plays three rounds on each word, and deals each lane's share out to its undecided tosses.
///
/// Returns a bit for each word in which a share ran short.
#[inline(always)]
fn deal<S: Simd>(
    simd: S,
    depositor: impl Deposit,
    generator: &mut Generator,
    digits: [u64; 3],
    shares: &[Shares],
    heads: &mut [Word],
    undecided: &mut [Word],
) -> u128 {
    let mut lanes = generator.load(simd);
    let mut short = [0_u64; 2];
    let count = heads.len();
    let (undecided, shares) = (&mut undecided[..count], &shares[..count]);
    // The rounds keep the vector units busy while the scalar units deal to an earlier word.
    for index in 0..count + LAG {
        if index < count {
            let mut decided = lanes.next();
            let mut won = decided & digits[0];
            for &digit in &digits[1..] {
                let random = lanes.next();
                won |= random & !decided & digit;
                decided |= random;
            }
            heads[index].store(won);
            undecided[index].store(!decided);
        }
        let index = index.wrapping_sub(LAG);
        if index < count {
            depositor.deposit(&shares[index], &undecided[index], &mut heads[index], || {
                std::hint::cold_path();
                short[index / 64] |= 1 << (index % 64);
            });
        }
    }
    generator.store(lanes);
    u128::from(short[0]) | u128::from(short[1]) << 64
}

#[inline(always)]
fn toss_singly<S: Simd>(simd: S, generator: &mut Generator, chance: Chance, words: &mut [Word]) {
    let mut lanes = generator.load(simd);
    for word in words {
        let mut chance = chance;
        let (mut heads, mut undecided) = (u64x8::splat(simd, 0), u64x8::splat(simd, u64::MAX));
        while undecided.simd_ne(0).any_true() {
            // Nearly every word needs eight rounds, and few need more than twelve.
            for _ in 0..4 {
                let random = lanes.next();
                heads |= undecided & random & chance.next_digit();
                undecided &= !random;
            }
        }
        word.store(heads);
    }
    generator.store(lanes);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tosses(odds: f64, instructions: InstructionSet, count: usize) -> Vec<u64> {
        let mut coins = Coins::new(Chance::from_odds(odds), &mut chain_core::stream(7, 0));
        let mut all = Vec::new();
        while all.len() < count {
            all.extend_from_slice(coins.take::<u64>(instructions, count - all.len()));
        }
        all
    }

    /// Fails by chance once in 1.7 million calls.
    fn assert_binomial(lanes: impl ExactSizeIterator<Item = u64>, chance: f64, what: &str) {
        let trials = 64.0 * lanes.len() as f64;
        let seen: f64 = lanes.map(|lane| f64::from(lane.count_ones())).sum();
        let deviation = (trials * chance * (1.0 - chance)).sqrt();
        assert!((seen - trials * chance).abs() <= 5.0 * deviation, "{what}: {seen} of {trials}");
    }

    #[test]
    fn heads_come_at_the_stated_rate_and_independently() {
        for odds in [0.0, 1e-5, 0.003, 0.33, 1.0 / 3.0, 0.5, 1.0, 3.0, 3.796, 7.0, 100.0, 1e300] {
            let lanes = tosses(odds, InstructionSet::default(), 1 << 20);
            let chance = odds / (1.0 + odds);
            assert_binomial(lanes.iter().copied(), chance, &format!("odds {odds}"));
            for distance in [1, 2, 8, 1024] {
                let pairs = lanes.chunks(2 * distance).flat_map(|run| {
                    (0..distance).map(move |lane| run[lane] & run[lane + distance])
                });
                let what = format!("odds {odds}, {distance} lanes apart");
                assert_binomial(pairs.collect::<Vec<_>>().into_iter(), chance * chance, &what);
            }
        }
    }

    #[test]
    fn every_instruction_set_tosses_the_same() {
        for odds in [0.01, 1.0, 2.5] {
            let expected = tosses(odds, InstructionSet::default(), 50_000);
            for instructions in InstructionSet::available() {
                assert!(tosses(odds, instructions, 50_000) == expected, "{instructions}, {odds}");
            }
        }
    }

    #[test]
    fn tosses_used_twice_are_those_of_a_plain_run() {
        let instructions = InstructionSet::default();
        for odds in [1.0, 2.5] {
            let mut coins = [Coins::new(Chance::from_odds(odds), &mut chain_core::stream(7, 0))];
            let mut all = Vec::new();
            for count in [3, 1021, 1024, 5000, 1, 700, 700] {
                let take = |coins: &mut [Coins]| {
                    let mut tosses = vec![0_u64; count];
                    coins[0].fill(instructions, &mut tosses);
                    tosses
                };
                let [first, second] = Coins::twice(&mut coins, take, take);
                assert!(first == second);
                all.extend(first);
            }
            assert!(all == tosses(odds, instructions, all.len()), "{odds}");
        }
    }

    #[test]
    fn digits_add_up_to_the_chance() {
        for odds in [1e-9, 0.3, 1.0, 3.796, 1e9] {
            let mut chance = Chance::from_odds(odds);
            let (mut heads, mut tails) = (0.0, 0.0);
            for place in 1..200 {
                *if chance.next_digit() == 0 { &mut tails } else { &mut heads } +=
                    0.5_f64.powi(place);
            }
            assert!((heads / tails / odds - 1.0).abs() < 1e-15, "{odds}");
        }
    }
}
