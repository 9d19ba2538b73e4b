//! A diagram, or one group of it, with everything in its place.

use super::geometry::{Curve, Point, Rect, point};
use crate::label::text_width;

pub(super) const NODE_FONT: f64 = 14.0;
pub(super) const LABEL_FONT: f64 = 12.0;

#[derive(Clone)]
pub(super) struct Text {
    pub text: String,
    pub area: Rect,
}

impl Text {
    /// The name in a node, whose area encloses its ellipse.
    pub fn node(text: String) -> Self {
        let reach = point((0.55 * text_width(&text, NODE_FONT) + 8.0).max(20.0), 20.0);
        Self { text, area: Rect { centre: Point::default(), reach } }
    }

    pub fn label(text: &str) -> Self {
        let reach = point(text_width(text, LABEL_FONT) / 2.0 + 2.0, LABEL_FONT / 2.0 + 2.0);
        Self { text: text.to_owned(), area: Rect { centre: Point::default(), reach } }
    }

    pub fn at(mut self, centre: Point) -> Self {
        self.area.centre = centre;
        self
    }
}

#[derive(Clone)]
pub(super) struct Frame {
    pub area: Rect,
    pub caption: Text,
    pub closed: bool,
}

#[derive(Clone)]
pub(super) struct Stroke {
    pub curve: Curve,
    pub label: Option<Text>,
    /// The number of the node that it leaves, in the whole diagram.
    pub source: usize,
}

#[derive(Clone, Default)]
pub(super) struct Scene {
    pub frames: Vec<Frame>,
    pub nodes: Vec<Text>,
    pub strokes: Vec<Stroke>,
}

impl Scene {
    /// Every name and label.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        let labels = self.strokes.iter().filter_map(|stroke| stroke.label.as_ref());
        self.nodes.iter().chain(labels)
    }

    pub fn bounds(&self) -> Rect {
        let areas = self.texts().map(|text| text.area).chain(self.frames.iter().map(|f| f.area));
        let curves = self.strokes.iter().flat_map(|stroke| stroke.curve.samples());
        Rect::around(areas.flat_map(Rect::corners).chain(curves))
    }

    /// Adds a copy of `part`, moved by `offset`.
    pub fn add(&mut self, part: &Self, offset: Point) {
        let moved = |text: &Text| text.clone().at(text.area.centre + offset);
        self.nodes.extend(part.nodes.iter().map(moved));
        self.frames.extend(part.frames.iter().map(|frame| Frame {
            area: Rect { centre: frame.area.centre + offset, ..frame.area },
            caption: moved(&frame.caption),
            closed: frame.closed,
        }));
        self.strokes.extend(part.strokes.iter().map(|stroke| Stroke {
            curve: Curve(stroke.curve.0.map(|control| control + offset)),
            label: stroke.label.as_ref().map(moved),
            source: stroke.source,
        }));
    }
}
