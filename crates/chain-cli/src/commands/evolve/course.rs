//! The plot of a distribution through time.

use anyhow::Result;
use chain_core::{Chain, Evolution, Progress};
use chain_plot::{Axis, Plot, Series, shorten};

use super::Span;
use crate::output::report::roughly_largest;
use crate::output::text::whole;

const MAX_LINES: usize = 10;
const POINTS: u64 = 300;
/// Each point costs a series of dense products once a chain of this size must be squared.
const COSTLY_STATES: usize = 200;
const COSTLY_POINTS: u64 = 24;
/// Past this many jumps, a linear axis would squeeze the start into a pixel.
const LINEAR_JUMPS: f64 = 2000.0;

pub struct Course<'a> {
    pub chain: &'a dyn Chain,
    pub span: Span,
    pub with_mean: bool,
    /// The distribution at the end of the span.
    pub end: &'a [f64],
}

/// The probability of one state at each time, and its mean before then.
#[derive(Clone, Default)]
struct Track {
    probability: Vec<(f64, f64)>,
    mean: Vec<(f64, f64)>,
    sum: f64,
}

impl Course<'_> {
    pub fn plot(&self, evolution: Evolution, from: &str, progress: Progress) -> Result<Plot> {
        let states = self.chain.states();
        let shown = self.states_to_show(evolution.current());
        let first_log_time = self.first_log_time(evolution.current());
        let costly = states.len() > COSTLY_STATES && evolution.would_square(self.span.length());
        let times = self.times(if costly { COSTLY_POINTS } else { POINTS }, first_log_time);
        let tracks =
            self.follow(evolution.with_progress(Progress::default()), &shown, &times, progress)?;

        let x = match (self.span, first_log_time) {
            (Span::Steps(_), None) => Axis::whole("step"),
            (Span::Steps(_), Some(_)) => Axis::log("step"),
            (Span::Time(_), None) => Axis::linear("time"),
            (Span::Time(_), Some(_)) => Axis::log("time"),
        };
        let mut title = format!("The distribution from {}", shorten(from, 30));
        if shown.len() < states.len() {
            title += &format!(": {} of {} states", shown.len(), whole(states.len() as u64));
        }
        let mut plot = Plot::new(&title, x, Axis::linear("probability").including(0.0));
        for (colour, (&state, track)) in shown.iter().zip(tracks).enumerate() {
            let name = states.name(state);
            plot = plot.with(Series::line(&name, track.probability).coloured(colour));
            if self.with_mean {
                let name = format!("{name}, mean so far");
                plot = plot.with(Series::dashes(&name, track.mean).coloured(colour));
            }
        }
        Ok(plot)
    }

    /// The likeliest states at the start or at the end, in their own order.
    fn states_to_show(&self, start: &[f64]) -> Vec<usize> {
        let peaks: Vec<_> = start.iter().zip(self.end).map(|(a, b)| a.max(*b)).collect();
        let mut shown = roughly_largest(&peaks, MAX_LINES);
        shown.sort_unstable();
        shown
    }

    /// Where a logarithmic axis would start, if the span needs one.
    fn first_log_time(&self, start: &[f64]) -> Option<f64> {
        let (jumps_per_unit, first) = match self.span {
            Span::Steps(_) => (1.0, 1.0),
            Span::Time(_) => {
                let rates = self.chain.weights().row_sums();
                let rate: f64 = rates.iter().zip(start).map(|(rate, mass)| rate * mass).sum();
                (rate, 0.01 / rate)
            }
        };
        (self.span.length() * jumps_per_unit > LINEAR_JUMPS).then_some(first)
    }

    /// Increasing times after 0, up to the end of the span.
    fn times(&self, points: u64, first_log_time: Option<f64>) -> Vec<f64> {
        let last = self.span.length();
        let time = |point: u64| {
            let share = point as f64 / points as f64;
            let time = match first_log_time {
                Some(first) => first.powf(1.0 - share) * last.powf(share),
                None => last * share,
            };
            if matches!(self.span, Span::Steps(_)) { time.round() } else { time }
        };
        let mut times: Vec<_> = (0..=points).map(time).filter(|&time| time > 0.0).collect();
        times.dedup();
        times
    }

    fn follow(
        &self,
        mut evolution: Evolution,
        shown: &[usize],
        times: &[f64],
        progress: Progress,
    ) -> Result<Vec<Track>> {
        let begin = |&state: &usize| Track {
            probability: vec![(0.0, evolution.current()[state])],
            ..Track::default()
        };
        let mut tracks: Vec<_> = shown.iter().map(begin).collect();
        let mut before = 0.0;
        for (point, &time) in times.iter().enumerate() {
            progress.report(point as f64 / times.len() as f64)?;
            let leg = match self.span {
                Span::Steps(_) => Span::Steps(time as u64 - before as u64),
                Span::Time(_) => Span::Time(time - before),
            };
            let mean = leg.advance(&mut evolution, self.with_mean)?;
            for (track, &state) in tracks.iter_mut().zip(shown) {
                track.probability.push((time, evolution.current()[state]));
                if let Some(mean) = &mean {
                    track.sum += mean[state] * leg.length();
                    track.mean.push((time, track.sum / time));
                }
            }
            before = time;
        }
        Ok(tracks)
    }
}
