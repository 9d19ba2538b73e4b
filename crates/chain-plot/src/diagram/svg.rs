//! A scene as SVG.

use plotters::style::RGBColor;

use super::geometry::{Point, Rect, point};
use super::scene::{Frame, LABEL_FONT, NODE_FONT, Scene, Stroke, Text};
use crate::label::text_width;
use crate::palette::{CLOSED_FILL, CLOSED_FRAME, GREY, INK, hex, text_colour};

const MARGIN: f64 = 16.0;
const TITLE_FONT: f64 = 16.0;
const HEAD_LENGTH: f64 = 10.0;
const WHITE: RGBColor = RGBColor(255, 255, 255);

pub(super) fn document(title: &str, scene: &Scene) -> String {
    let contents = scene.bounds();
    let title_area = Rect {
        centre: contents.centre - point(0.0, contents.reach.y + 1.5 * TITLE_FONT),
        reach: point(0.55 * text_width(title, TITLE_FONT), TITLE_FONT / 2.0),
    };
    let page =
        Rect::around([contents, title_area].into_iter().flat_map(Rect::corners)).padded(MARGIN);
    let (corner, size) = (page.corners()[0], page.reach * 2.0);
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{:.0}" height="{:.0}" viewBox="{} {}" font-family="sans-serif" text-anchor="middle">"#,
            size.x,
            size.y,
            pair(corner),
            pair(size),
        ),
        rectangle(page.padded(1.0), WHITE, ""),
        format!(r#"<g font-weight="bold">{}</g>"#, text(title, title_area.centre, TITLE_FONT, INK)),
    ];
    lines.extend(scene.frames.iter().map(frame));
    lines.extend(scene.strokes.iter().map(arrow));
    // Each arrow and its label take the colour of their node, which tells crossing arrows apart.
    let labels =
        scene.strokes.iter().filter_map(|s| Some((s.label.as_ref()?, text_colour(s.source))));
    let captions = scene
        .frames
        .iter()
        .map(|frame| (&frame.caption, if frame.closed { CLOSED_FRAME } else { GREY }));
    for (Text { text: label, area }, colour) in captions.chain(labels) {
        let is_tinted =
            scene.frames.iter().any(|frame| frame.closed && frame.area.holds(area.centre));
        lines.push(rectangle(*area, if is_tinted { CLOSED_FILL } else { WHITE }, ""));
        lines.push(text(label, area.centre, LABEL_FONT, colour));
    }
    for (node, Text { text: name, area }) in scene.nodes.iter().enumerate() {
        lines.push(format!(
            r#"<ellipse cx="{:.1}" cy="{:.1}" rx="{:.1}" ry="{:.1}" fill="white" stroke="{}" stroke-width="1.8"/>"#,
            area.centre.x, area.centre.y, area.reach.x, area.reach.y, hex(text_colour(node)),
        ));
        lines.push(text(name, area.centre, NODE_FONT, INK));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn frame(Frame { area, closed, .. }: &Frame) -> String {
    let (fill, colour, dashes) = match closed {
        true => (CLOSED_FILL, CLOSED_FRAME, "none"),
        false => (WHITE, GREY, "5 4"),
    };
    let outline = format!(r#" rx="10" stroke="{}" stroke-dasharray="{dashes}""#, hex(colour));
    rectangle(*area, fill, &outline)
}

fn arrow(stroke: &Stroke) -> String {
    let ([start, first, second, tip], colour) = (stroke.curve.0, hex(text_colour(stroke.source)));
    let back = (second - tip).unit() * HEAD_LENGTH;
    let barbs = [0.36, -0.36].map(|width| pair(tip + back + back.perpendicular() * width));
    let [start, first, second, end, tip] = [start, first, second, tip + back * 0.5, tip].map(pair);
    format!(
        r#"<path d="M{start} C{first} {second} {end}" fill="none" stroke="{colour}" stroke-width="1.3"/><path d="M{tip} L{} L{} Z" fill="{colour}"/>"#,
        barbs[0], barbs[1],
    )
}

fn rectangle(area: Rect, fill: RGBColor, attributes: &str) -> String {
    let (Point { x, y }, size) = (area.corners()[0], area.reach * 2.0);
    format!(
        r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}" fill="{}"{attributes}/>"#,
        size.x,
        size.y,
        hex(fill),
    )
}

fn text(text: &str, centre: Point, size: f64, colour: RGBColor) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let Point { x, y } = centre + point(0.0, 0.35 * size);
    format!(
        r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="{}">{text}</text>"#,
        hex(colour)
    )
}

fn pair(Point { x, y }: Point) -> String {
    format!("{x:.1} {y:.1}")
}
