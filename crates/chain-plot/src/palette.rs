//! Colours that stay apart for readers with the common kinds of colour blindness.

use plotters::style::RGBColor;

pub(crate) const INK: RGBColor = RGBColor(34, 34, 34);
pub(crate) const GREY: RGBColor = RGBColor(110, 110, 110);
pub(crate) const GRID: RGBColor = RGBColor(228, 228, 228);
pub(crate) const CLOSED_FILL: RGBColor = RGBColor(234, 246, 238);
pub(crate) const CLOSED_FRAME: RGBColor = RGBColor(30, 110, 70);

/// Okabe and Ito's set without its yellow, which is faint on white, and three more.
const SERIES: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
    RGBColor(150, 150, 150),
];

pub(crate) fn series_colour(index: usize) -> RGBColor {
    SERIES[index % SERIES.len()]
}

/// A series' colour, dark enough to write in.
pub(crate) fn text_colour(index: usize) -> RGBColor {
    let RGBColor(red, green, blue) = series_colour(index);
    let [red, green, blue] = [red, green, blue].map(|part| part - part / 4);
    RGBColor(red, green, blue)
}

pub(crate) fn hex(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
