//! What a plot holds.

use crate::axis::Axis;
use crate::label::{harmless, shorten};

const LEGEND_COLUMNS: usize = 36;

/// A titled chart. Its legend stands beside the data, so it never hides any.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    pub(crate) title: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) series: Vec<Series>,
}

impl Plot {
    /// A plot with no series yet.
    pub fn new(title: &str, x: Axis, y: Axis) -> Self {
        Self { title: harmless(title), x, y, series: Vec::new() }
    }

    /// Adds a series, in the next colour.
    #[must_use]
    pub fn with(self, series: Series) -> Self {
        self.with_all([series])
    }

    /// Adds several series.
    #[must_use]
    pub fn with_all(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Its title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Every point but those of levels and uprights: the name of its series, and `[x, y, error]`.
    pub fn data(&self) -> impl Iterator<Item = (&str, [f64; 3])> {
        self.series.iter().filter(|series| !series.is_guide).flat_map(|series| {
            let errors = series.errors.iter().copied().chain(std::iter::repeat(0.0));
            series.points.iter().zip(errors).map(|(&(x, y), error)| (&*series.name, [x, y, error]))
        })
    }

    /// The plot as an SVG document.
    pub fn to_svg(&self) -> String {
        crate::stack(std::slice::from_ref(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Line,
    Dashes,
    Dots,
    JoinedDots,
    Bars,
}

/// Points `(x, y)` and the way to draw them. One with an empty name is not in the legend.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub(crate) name: String,
    pub(crate) mark: Mark,
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) errors: Vec<f64>,
    pub(crate) colour: Option<usize>,
    /// A line right across the plot, whose two points are at minus and plus infinity.
    pub(crate) is_guide: bool,
}

impl Series {
    fn new(name: &str, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (name, points) = (shorten(name, LEGEND_COLUMNS), points.into_iter().collect());
        Self { name, mark, points, errors: Vec::new(), colour: None, is_guide: false }
    }

    /// A solid line.
    pub fn line(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Line, points)
    }

    /// A dashed line, as for what theory expects.
    pub fn dashes(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Dashes, points)
    }

    /// A dot at each point.
    pub fn dots(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::Dots, points)
    }

    /// A dot at each point, and a line through them.
    pub fn joined_dots(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, Mark::JoinedDots, points)
    }

    /// A line that holds each value until the next point.
    pub fn steps(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut held = None;
        let corners = |(x, y)| [(x, held.replace(y).unwrap_or(y)), (x, y)];
        Self::line(name, points.into_iter().flat_map(corners))
    }

    /// One horizontal bar for each name of a vertical [`Axis::names`].
    pub fn bars(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, Mark::Bars, values.into_iter().zip((0..).map(f64::from)))
    }

    /// A grey dashed line across the plot at the height `y`.
    pub fn level(name: &str, y: f64) -> Self {
        Self { is_guide: true, ..Self::dashes(name, [(-f64::INFINITY, y), (f64::INFINITY, y)]) }
    }

    /// A grey dashed line up the plot at `x`.
    pub fn upright(name: &str, x: f64) -> Self {
        Self { is_guide: true, ..Self::dashes(name, [(x, -f64::INFINITY), (x, f64::INFINITY)]) }
    }

    /// Adds to each point an error bar that reaches this far up and down.
    #[must_use]
    pub fn with_errors(mut self, errors: impl IntoIterator<Item = f64>) -> Self {
        self.errors = errors.into_iter().collect();
        self
    }

    /// Takes the colour with this number, counted from 0, so that related series can share one.
    #[must_use]
    pub fn coloured(mut self, colour: usize) -> Self {
        self.colour = Some(colour);
        self
    }
}
