//! State diagrams: nodes in framed groups, joined by labelled arrows.

mod arrows;
mod dot;
mod geometry;
mod layers;
mod scene;
mod stress;
mod svg;

use std::ops::Range;

use crate::harmless;

/// A directed graph to draw, whose nodes come in groups.
///
/// Groups are set in layers, so that an arrow to a later group points down. The nodes of a group
/// are spread until their labels and those of its arrows have room. That suits up to about 40
/// nodes; [`Self::to_dot`] hands larger graphs to Graphviz.
///
/// ```
/// use chain_plot::Diagram;
///
/// let mut diagram = Diagram::new("A lamp");
/// let lit = diagram.add_group("transient", false, ["lit"]).start;
/// let burnt = diagram.add_group("closed", true, ["burnt"]).start;
/// diagram.add_arrow(lit, burnt, "0.01");
/// assert!(diagram.to_svg().contains(">0.01<"));
/// assert!(diagram.to_dot().contains("n0 -> n1"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Diagram {
    title: String,
    groups: Vec<Group>,
    nodes: Vec<String>,
    arrows: Vec<Arrow>,
}

#[derive(Clone, Debug, PartialEq)]
struct Group {
    caption: String,
    closed: bool,
    nodes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct Arrow {
    from: usize,
    to: usize,
    label: String,
}

impl Diagram {
    /// A diagram with no nodes yet.
    pub fn new(title: &str) -> Self {
        Self { title: harmless(title), groups: Vec::new(), nodes: Vec::new(), arrows: Vec::new() }
    }

    /// Adds a group of nodes with these names, and returns their numbers. The frame of a closed
    /// group is solid and tinted, and that of any other dashed.
    pub fn add_group(
        &mut self,
        caption: &str,
        closed: bool,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> Range<usize> {
        let first = self.nodes.len();
        self.nodes.extend(names.into_iter().map(|name| harmless(name.as_ref())));
        self.groups.push(Group {
            caption: harmless(caption),
            closed,
            nodes: first..self.nodes.len(),
        });
        first..self.nodes.len()
    }

    /// Adds an arrow, whose label may be empty.
    ///
    /// # Panics
    /// If either node does not exist.
    pub fn add_arrow(&mut self, from: usize, to: usize, label: &str) {
        assert!(from.max(to) < self.nodes.len(), "an arrow must join nodes of the diagram");
        self.arrows.push(Arrow { from, to, label: harmless(label) });
    }

    /// The diagram as an SVG document.
    pub fn to_svg(&self) -> String {
        svg::document(&self.title, &layers::arrange(self))
    }

    /// The diagram in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        dot::document(self)
    }
}
