//! Events that are put in order of time before they are counted.

use chain_core::memory;
use rayon::prelude::*;

use super::clock::{Clock, Clocks};
use super::tally::Tally;
use super::time::{DAY, HOUR, Moment, UNIT};
use super::{FitOptions, Period};
use crate::limits::{append, make_room};
use crate::{Error, Notice, Result};

/// Counts stay exact in a double up to here.
const MAX_SAMPLES: u64 = 1 << 53;

const WORTH_THREADS: usize = 1 << 14;

/// Events in the order of the file.
#[derive(Default)]
pub(super) struct Events {
    pub values: Vec<u32>,
    pub groups: Vec<u32>,
    pub clocks: Clocks,
}

/// The events of each group, in order of time.
struct Order {
    events: Vec<u32>,
    ends: Vec<usize>,
}

impl Order {
    fn new(groups: &[u32], group_count: usize, moments: &[Moment]) -> Result<Self> {
        let mut ends = memory::zeroed::<usize>(group_count + 1)?;
        groups.iter().for_each(|&group| ends[group as usize + 1] += 1);
        (0..group_count).for_each(|group| ends[group + 1] += ends[group]);
        ends.pop();
        let mut events = memory::zeroed::<u32>(groups.len())?;
        for (event, &group) in groups.iter().enumerate() {
            events[ends[group as usize]] = event as u32;
            ends[group as usize] += 1;
        }
        // The event's own number breaks ties, which keeps them in the file's order.
        let sort = |keyed: &mut Vec<(Moment, u32)>, sequence: &mut [u32]| {
            keyed.clear();
            make_room(keyed, sequence.len())?;
            keyed.extend(sequence.iter().map(|&event| (moments[event as usize], event)));
            if keyed.len() < WORTH_THREADS {
                keyed.sort_unstable()
            } else {
                keyed.par_sort_unstable()
            }
            sequence.iter_mut().zip(keyed).for_each(|(event, keyed)| *event = keyed.1);
            Ok::<_, Error>(())
        };
        if !moments.is_sorted() {
            let (mut rest, mut start) = (&mut events[..], 0);
            let mut sequences = ends
                .iter()
                .filter_map(|&end| rest.split_off_mut(..end - std::mem::replace(&mut start, end)));
            if groups.len() < WORTH_THREADS {
                sequences.try_for_each(|sequence| sort(&mut Vec::new(), sequence))?;
            } else {
                sequences.collect::<Vec<_>>().into_par_iter().try_for_each_init(Vec::new, sort)?;
            }
        }
        Ok(Self { events, ends })
    }

    fn sequences(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.events[start..end])
    }

    /// The time from each event to the next of its sequence.
    fn spacings(&self, clock: &Clock) -> impl Iterator<Item = Moment> {
        self.sequences()
            .flat_map(|sequence| sequence.windows(2))
            .map(|pair| clock.moments[pair[1] as usize] - clock.moments[pair[0] as usize])
    }

    /// Whether the events are equally spaced, as far as a calendar allows.
    fn is_even(&self, clock: &Clock) -> bool {
        let slack = |least: Moment| match least {
            _ if clock.has_dates() && least >= 28 * DAY - HOUR => 3 * DAY + 2 * HOUR,
            _ if !clock.offsets.is_empty() && least >= DAY - HOUR => 2 * HOUR,
            _ => least >> 20,
        };
        let (mut least, mut most) = (Moment::MAX, 0);
        self.spacings(clock).all(|spacing| {
            (least, most) = (least.min(spacing), most.max(spacing));
            most - least <= slack(least)
        })
    }
}

impl Events {
    pub fn restart(&mut self, clocks: &Clocks) {
        self.values.clear();
        self.groups.clear();
        self.clocks.restart(clocks);
    }

    pub fn append(&mut self, part: &Self) -> Result<()> {
        if self.values.len() + part.values.len() > u32::MAX as usize {
            return Err(Error::too_large(format!(
                "no more than {} rows can be put in order",
                u32::MAX
            )));
        }
        append(&mut self.values, &part.values)?;
        append(&mut self.groups, &part.groups)?;
        self.clocks.append(&part.clocks)
    }

    pub fn count_in_order(
        self,
        group_count: usize,
        options: &FitOptions,
        tally: &mut Tally,
    ) -> Result<()> {
        let Some((clock, rivals)) = self.clocks.all.split_first() else { return Ok(()) };
        self.clocks.spelling.check_marks()?;
        if ![0, clock.moments.len()].contains(&clock.offsets.len()) {
            return Err(Error::ambiguous(
                "some times have an offset from UTC and others none, so their order is unknown",
            ));
        }
        let order = Order::new(&self.groups, group_count, &clock.moments)?;
        let disagrees = |rival: &&Clock| match options.every {
            Some(_) => rival.moments != clock.moments,
            None => order
                .spacings(rival)
                .zip(order.spacings(clock))
                .any(|(theirs, ours)| theirs.signum() != ours.signum()),
        };
        if let Some(rival) = rivals.iter().find(disagrees) {
            return Err(Error::ambiguous(format!(
                "both {} and {} fit, and they disagree: say which with --date-format, as in --date-format dmy",
                clock.describe(),
                rival.describe()
            )));
        }
        if let Some(period) = options.every {
            check_period(period, clock)?;
        } else if !self.clocks.all.iter().any(|clock| order.is_even(clock))
            && !tally.notices.iter().any(|notice| notice.code == "uneven")
        {
            let message = "the times are unevenly spaced, so a step of the chain is an event, not a period; --every samples at regular times";
            tally.notices.push(Notice::new("uneven", message));
        }
        let mut values = Vec::new();
        for sequence in order.sequences() {
            match options.every {
                Some(period) => self.sample(sequence, period, clock, tally)?,
                None => {
                    values.clear();
                    values.extend(sequence.iter().map(|&event| self.values[event as usize]));
                    tally.push_all(0, &values)?;
                }
            }
            tally.close_all()?;
        }
        Ok(())
    }

    /// Each event's state is known from its time until the next event's.
    fn sample(
        &self,
        sequence: &[u32],
        period: Period,
        clock: &Clock,
        tally: &mut Tally,
    ) -> Result<()> {
        let Some(&first) = sequence.first() else { return Ok(()) };
        let offset = |event: u32| {
            clock.offsets.get(event as usize).map_or(0, |&seconds| Moment::from(seconds) * UNIT)
        };
        let time = |event: u32| {
            let is_daylight_saving =
                period.follows_wall_clock() && (offset(event) - offset(first)).abs() <= HOUR;
            clock.moments[event as usize] + offset(if is_daylight_saving { event } else { first })
        };
        let mut taken = 0;
        for (index, &event) in sequence.iter().enumerate() {
            let until = sequence.get(index + 1).map_or_else(|| time(event) + 1, |&next| time(next));
            let due = period.samples_before(time(first), until).filter(|&due| due <= MAX_SAMPLES);
            let due = due
                .ok_or_else(|| {
                    Error::too_large("--every is so short that there are over 2^53 samples")
                })?
                .max(taken);
            tally.push_repeated(
                0,
                self.values[event as usize],
                due - std::mem::replace(&mut taken, due),
            )?;
        }
        Ok(())
    }
}

fn check_period(period: Period, clock: &Clock) -> Result<()> {
    match (period.needs_dates(), clock.has_dates()) {
        (true, false) => Err(Error::invalid(
            "it holds plain numbers, so give --every a plain number too; or, for seconds since 1970 add --date-format %s, and for years %Y",
        )),
        (false, true) => Err(Error::invalid(
            "it holds dates or times, so --every needs a unit, as in 30min, 7d, 1mo or 1y",
        )),
        _ => Ok(()),
    }
}
