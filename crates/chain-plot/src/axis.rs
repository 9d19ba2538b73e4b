//! Axes: their scales, their ranges and their ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::label::{shorten, text_width};

const NAME_COLUMNS: usize = 28;
const TICKS: f64 = 7.0;

/// One side of a plot. Its range is that of the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) label: String,
    scale: Scale,
    included: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
enum Scale {
    Linear,
    Whole,
    Log,
    Names(Vec<String>),
}

impl Axis {
    fn new(label: &str, scale: Scale) -> Self {
        Self { label: shorten(label, 60), scale, included: Vec::new() }
    }

    /// An axis of real numbers.
    pub fn linear(label: &str) -> Self {
        Self::new(label, Scale::Linear)
    }

    /// An axis with ticks at whole numbers only, such as steps.
    pub fn whole(label: &str) -> Self {
        Self::new(label, Scale::Whole)
    }

    /// A logarithmic axis. Points that are not positive are left out.
    pub fn log(label: &str) -> Self {
        Self::new(label, Scale::Log)
    }

    /// A vertical axis on which 0, 1, 2 and so on, from the top, stand for these names.
    pub fn names(label: &str, names: impl IntoIterator<Item: ToString>) -> Self {
        let names = names.into_iter().map(|name| shorten(&name.to_string(), NAME_COLUMNS));
        Self::new(label, Scale::Names(names.collect()))
    }

    /// Widens the range to hold `value`.
    #[must_use]
    pub fn including(mut self, value: f64) -> Self {
        self.included.push(value);
        self
    }

    pub(crate) fn name_count(&self) -> usize {
        if let Scale::Names(names) = &self.scale { names.len() } else { 0 }
    }

    /// Where a value lies along the axis, which is not finite if it cannot be shown.
    pub(crate) fn position(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Linear | Scale::Whole => value,
            Scale::Log => value.log10(),
            Scale::Names(_) => -value,
        }
    }

    /// Chooses the range and the ticks for these positions.
    pub(crate) fn fit(&self, positions: impl Iterator<Item = f64>) -> Ruler {
        let included = self.included.iter().map(|&value| self.position(value));
        let (low, high) = extent(positions.chain(included));
        let margin = 0.03 * (high - low);
        let range = if low == 0.0 { low } else { low - margin }..high + margin;
        let ticks = match &self.scale {
            Scale::Linear => even_ticks(&range, 0.0),
            Scale::Whole => even_ticks(&range, 1.0),
            Scale::Log => log_ticks(&range),
            Scale::Names(names) => {
                let ticks = (0..).map(|index| -f64::from(index)).zip(names.clone()).collect();
                return Ruler { range: 0.4 - names.len() as f64..0.6, ticks };
            }
        };
        Ruler { range, ticks }
    }
}

/// The least and the greatest finite value, moved apart if they are too near to divide.
fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    let (low, high) = values.filter(|value| value.is_finite()).fold((f64::MAX, f64::MIN), widen);
    let size = low.abs().max(high.abs());
    if low > high || size < 1e-300 {
        (0.0, 1.0)
    } else if high - low <= 1e-9 * size {
        (low - 0.1 * size, high + 0.1 * size)
    } else {
        (low, high)
    }
}

/// Ticks at the multiples of 1, 2 or 5 times a power of ten, at least `least_step` apart.
fn even_ticks(range: &Range<f64>, least_step: f64) -> Vec<(f64, String)> {
    let rough_step = ((range.end - range.start) / TICKS).max(least_step);
    let exponent = rough_step.log10().floor() as i32;
    let unit = 10f64.powi(exponent);
    let factor = [1, 2, 5].into_iter().find(|&f| f as f64 * unit >= rough_step).unwrap_or(10);
    let step = factor as f64 * unit;
    ((range.start / step).ceil() as i64..=(range.end / step).floor() as i64)
        .take(2 * TICKS as usize)
        .map(|multiple| {
            (multiple as f64 * step, decimal(multiple.saturating_mul(factor), exponent))
        })
        .collect()
}

fn log_ticks(range: &Range<f64>) -> Vec<(f64, String)> {
    let decades = range.end - range.start;
    if decades < 1.0 {
        let ticks = even_ticks(&(10f64.powf(range.start)..10f64.powf(range.end)), 0.0);
        return ticks.into_iter().map(|(value, text)| (value.log10(), text)).collect();
    }
    let stride = (decades / TICKS).ceil() as i32;
    let factors: &[i64] = if decades < 2.5 { &[1, 2, 5] } else { &[1] };
    let tick = |factor, exponent| {
        ((factor as f64).log10() + f64::from(exponent), decimal(factor, exponent))
    };
    (range.start.floor() as i32..=range.end.ceil() as i32)
        .filter(|exponent| exponent % stride == 0)
        .flat_map(|exponent| factors.iter().map(move |&factor| tick(factor, exponent)))
        .filter(|(position, _)| range.contains(position))
        .collect()
}

/// Spells `digits` times 10^`exponent`. Going through text avoids 0.30000000000000004.
fn decimal(digits: i64, exponent: i32) -> String {
    let value: f64 = format!("{digits}e{exponent}").parse().unwrap_or_default();
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// An axis fitted to its data, in the form that plotters draws.
#[derive(Clone)]
pub(crate) struct Ruler {
    pub(crate) range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Ruler {
    pub(crate) fn widest_label(&self, font_size: f64) -> f64 {
        self.ticks.iter().map(|(_, text)| text_width(text, font_size)).fold(0.0, f64::max)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, position: &f64, (first, last): (i32, i32)) -> i32 {
        let share = (position - self.range.start) / (self.range.end - self.range.start);
        first + (share.clamp(0.0, 1.0) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let wanted = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| wanted).map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, position: &f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == *position);
        tick.map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: &[f64]) -> String {
        let ruler = axis.fit(values.iter().map(|&value| axis.position(value)));
        ruler.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(Axis::linear(""), &[0.0, 0.41]), "0 0.1 0.2 0.3 0.4");
        assert_eq!(labels(Axis::whole(""), &[0.0, 2.0]), "0 1 2");
        assert_eq!(labels(Axis::whole(""), &[0.0, 4.6e18]), "0 1e18 2e18 3e18 4e18");
        assert_eq!(labels(Axis::log(""), &[0.0, 1e-15, 1.0]), "1e-15 1e-12 1e-9 1e-6 0.001 1");
        assert_eq!(labels(Axis::log(""), &[2.0, 60.0]), "2 5 10 20 50");
    }

    #[test]
    fn flat_or_missing_data_still_has_a_range() {
        assert_eq!(labels(Axis::linear(""), &[2.0, 2.0]), "1.8 1.9 2 2.1 2.2");
        assert_eq!(labels(Axis::linear(""), &[f64::NAN]), "0 0.2 0.4 0.6 0.8 1");
    }
}
