//! Draws plots with plotters.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::axis::Ruler;
use crate::label::text_width;
use crate::palette::{GREY, GRID, INK, series_colour};
use crate::plot::{Mark, Plot, Series};

/// plotters rounds to whole units, which makes curves jagged unless a pixel has several.
const UNITS_PER_PIXEL: f64 = 4.0;
/// plotters divides the size of a font by this.
const FONT_DIVISOR: f64 = 1.24;

const FONT: f64 = 13.0;
const TITLE_FONT: f64 = 16.0;
const DATA_WIDTH: f64 = 560.0;
const DATA_HEIGHT: f64 = 300.0;
const TITLE_HEIGHT: f64 = 44.0;
const X_AXIS_HEIGHT: f64 = 48.0;
const MARGIN: f64 = 12.0;
const ROW_HEIGHT: f64 = 20.0;
const KEY_WIDTH: f64 = 26.0;
const LEGEND_GAP: f64 = 24.0;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One SVG document with the plots one above another, their data lined up.
pub fn stack(plots: &[Plot]) -> String {
    let panels: Vec<_> = plots.iter().map(Panel::new).collect();
    let widest = |width: fn(&Panel) -> f64| panels.iter().map(width).fold(0.0, f64::max);
    let left = widest(|panel| panel.y.widest_label(FONT)) + 3.0 * FONT;
    let legend_width = widest(|panel| panel.legend_width());
    let title_width = widest(|panel| 1.1 * text_width(&panel.plot.title, TITLE_FONT));
    let width = 2.0 * MARGIN + left + title_width.max(DATA_WIDTH + LEGEND_GAP + legend_width);
    let (width, height) = (width.ceil(), panels.iter().map(Panel::height).sum::<f64>().ceil());

    let size = (units(width) as u32, units(height) as u32);
    let mut svg = String::new();
    draw_all(&SVGBackend::with_string(&mut svg, size).into_drawing_area(), &panels, left)
        .expect("drawing to a string with no font to load cannot fail");
    let dimensions = |width, height| format!(r#"width="{width}" height="{height}""#);
    svg.replacen(&dimensions(size.0, size.1), &dimensions(width as u32, height as u32), 1)
}

fn draw_all(page: &Area, panels: &[Panel], left: f64) -> Drawn {
    page.fill(&WHITE)?;
    let mut rest = page.clone();
    for panel in panels {
        let (area, below) = rest.split_vertically(units(panel.height()));
        panel.draw(&area, left)?;
        rest = below;
    }
    page.present()
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

fn font(size: f64, weight: FontStyle) -> TextStyle<'static> {
    FontDesc::new(FontFamily::SansSerif, size * UNITS_PER_PIXEL * FONT_DIVISOR, weight).color(&INK)
}

fn stroke(colour: RGBColor, pixels: f64) -> ShapeStyle {
    colour.stroke_width(units(pixels) as u32)
}

/// A plot with its axes fitted.
struct Panel<'a> {
    plot: &'a Plot,
    x: Ruler,
    y: Ruler,
}

impl<'a> Panel<'a> {
    fn new(plot: &'a Plot) -> Self {
        let points = || plot.series.iter().flat_map(|series| series.points.iter().copied());
        let bar_feet = plot.series.iter().filter(|series| series.mark == Mark::Bars).map(|_| 0.0);
        let error_ends = plot.series.iter().flat_map(error_bars).flatten();
        let xs = points().map(|point| point.0).chain(bar_feet);
        let ys = points().chain(error_ends).map(|point| point.1);
        let x = plot.x.fit(xs.map(|x| plot.x.position(x)));
        Self { plot, x, y: plot.y.fit(ys.map(|y| plot.y.position(y))) }
    }

    fn named_series(&self) -> impl Iterator<Item = (&Series, RGBColor)> {
        self.coloured_series().filter(|(series, _)| !series.name.is_empty())
    }

    fn coloured_series(&self) -> impl Iterator<Item = (&Series, RGBColor)> {
        let mut unused = 0..;
        self.plot.series.iter().map(move |series| {
            let index =
                series.colour.or_else(|| if series.is_guide { None } else { unused.next() });
            (series, index.map_or(GREY, series_colour))
        })
    }

    fn bar_count(&self) -> usize {
        self.plot.series.iter().filter(|series| series.mark == Mark::Bars).count()
    }

    fn legend_width(&self) -> f64 {
        let width = |(series, _): (&Series, _)| KEY_WIDTH + 8.0 + text_width(&series.name, FONT);
        self.named_series().map(width).fold(0.0, f64::max)
    }

    fn height(&self) -> f64 {
        let data = match self.plot.y.name_count() {
            0 => DATA_HEIGHT,
            names => (names as f64 * ROW_HEIGHT.max(8.0 * self.bar_count() as f64)).max(120.0),
        };
        let legend = self.named_series().count() as f64 * ROW_HEIGHT;
        TITLE_HEIGHT + data.max(legend) + X_AXIS_HEIGHT + MARGIN
    }

    fn draw(&self, area: &Area, left: f64) -> Drawn {
        let title_corner = (units(MARGIN + left), units(MARGIN + 4.0));
        area.draw_text(&self.plot.title, &font(TITLE_FONT, FontStyle::Bold), title_corner)?;
        let (chart_area, legend_area) = area.split_horizontally(units(MARGIN + left + DATA_WIDTH));
        let mut chart = ChartBuilder::on(&chart_area)
            .margin_top(units(TITLE_HEIGHT))
            .margin_left(units(MARGIN))
            .margin_bottom(units(MARGIN))
            .x_label_area_size(units(X_AXIS_HEIGHT))
            .y_label_area_size(units(left))
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        chart
            .configure_mesh()
            .x_desc(&self.plot.x.label)
            .y_desc(&self.plot.y.label)
            .label_style(font(FONT, FontStyle::Normal))
            .axis_style(stroke(INK, 1.0))
            .bold_line_style(stroke(GRID, 1.0))
            .set_all_tick_mark_size(units(4.0))
            .draw()?;

        let locate = |(x, y)| chart.backend_coord(&(x, y));
        let (left_edge, top_edge) = area.get_base_pixel();
        let locate = |position| (locate(position).0 - left_edge, locate(position).1 - top_edge);
        let mut bar_slot = 0;
        for (series, colour) in self.coloured_series() {
            if series.mark == Mark::Bars {
                for corners in self.bars(series, bar_slot) {
                    area.draw(&Rectangle::new(corners.map(locate), colour.filled()))?;
                }
                bar_slot += 1;
                continue;
            }
            for ends in error_bars(series) {
                let ends = ends.map(|end| locate(self.position(end)));
                area.draw(&PathElement::new(ends, stroke(colour, 1.0)))?;
            }
            let mut points: Vec<_> = self.positions(series).map(locate).collect();
            points.dedup();
            draw_marks(area, series.mark, &points, &points, colour)?;
        }
        self.draw_legend(&legend_area)
    }

    fn position(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.plot.x.position(x), self.plot.y.position(y))
    }

    fn positions(&self, series: &Series) -> impl Iterator<Item = (f64, f64)> {
        series.points.iter().filter_map(|&point| match (self.position(point), point) {
            (position, _) if position.0.is_finite() && position.1.is_finite() => Some(position),
            ((_, y), (x, _)) if series.is_guide && y.is_finite() => Some((x, y)),
            ((x, _), (_, y)) if series.is_guide && x.is_finite() => Some((x, y)),
            _ => None,
        })
    }

    /// The corners of the bars of the series that takes this slot in each name's row.
    fn bars(&self, series: &Series, slot: usize) -> impl Iterator<Item = [(f64, f64); 2]> {
        let thickness = 0.7 / self.bar_count() as f64;
        let (foot, top) = (self.plot.x.position(0.0), 0.35 - slot as f64 * thickness);
        self.positions(series).map(move |(x, y)| [(foot, y + top), (x, y + top - thickness)])
    }

    fn draw_legend(&self, area: &Area) -> Drawn {
        let style = font(FONT, FontStyle::Normal).pos(Pos::new(HPos::Left, VPos::Center));
        for (row, (series, colour)) in self.named_series().enumerate() {
            let y = units(TITLE_HEIGHT + (row as f64 + 0.5) * ROW_HEIGHT);
            let at = |x: f64| (units(LEGEND_GAP + x), y);
            draw_marks(
                area,
                series.mark,
                &[at(0.0), at(KEY_WIDTH)],
                &[at(KEY_WIDTH / 2.0)],
                colour,
            )?;
            area.draw_text(&series.name, &style, at(KEY_WIDTH + 8.0))?;
        }
        Ok(())
    }
}

fn error_bars(series: &Series) -> impl Iterator<Item = [(f64, f64); 2]> {
    let bars = series.points.iter().zip(&series.errors);
    let known = bars.filter(|((_, y), error)| y.is_finite() && error.is_finite());
    known.map(|(&(x, y), error)| [(x, y - error), (x, y + error)])
}

/// Draws the line of a mark through `path`, and its dots at `dots`.
fn draw_marks(
    area: &Area,
    mark: Mark,
    path: &[(i32, i32)],
    dots: &[(i32, i32)],
    colour: RGBColor,
) -> Drawn {
    match mark {
        Mark::Line | Mark::JoinedDots => {
            area.draw(&PathElement::new(path, stroke(colour, 1.75)))?
        }
        Mark::Bars => area.draw(&PathElement::new(path, stroke(colour, 10.0)))?,
        Mark::Dashes => {
            let style = stroke(colour, 1.5);
            area.draw(&DashedPathElement::new(path.to_vec(), units(6.0), units(4.0), style))?;
        }
        Mark::Dots => {}
    }
    // A line of one point would be invisible.
    if matches!(mark, Mark::Dots | Mark::JoinedDots) || path.len() == 1 {
        for &dot in dots {
            area.draw(&Circle::new(dot, units(3.0), colour.filled()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::{Axis, Plot, Series};

    #[test]
    fn names_stay_text() {
        let name = "<script>&\x07";
        let plot = Plot::new(name, Axis::linear(name), Axis::names(name, [name]));
        let svg = plot.with(Series::bars(name, [0.5])).to_svg();
        assert_eq!(svg.matches(r"&lt;script&gt;&amp;\u{7}").count(), 5);
        assert!(!svg.contains("<script") && !svg.contains('\x07'));
    }

    #[test]
    fn points_that_cannot_be_shown_are_left_out() {
        let points = [(0.0, 1.0), (1.0, 0.0), (2.0, f64::NAN), (f64::INFINITY, 1.0), (3.0, 1e-320)];
        let plot = Plot::new("", Axis::whole(""), Axis::log("")).with(Series::dots("", points));
        assert_eq!(plot.to_svg().matches("<circle").count(), 2);
    }
}
