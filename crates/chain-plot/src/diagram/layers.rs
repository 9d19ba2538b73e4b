//! Lays out each group alone, then sets the groups in layers and joins them.

use super::geometry::{Point, Rect, point};
use super::scene::{Frame, Scene, Text};
use super::{Arrow, Diagram, Group, arrows, stress};
use crate::shorten;

const NAME_COLUMNS: usize = 32;
const FIRST_SPACING: f64 = 130.0;
const FRAME_MARGIN: f64 = 10.0;
const CAPTION_HEIGHT: f64 = 18.0;
const SIDE_GAP: f64 = 28.0;
const LAYER_GAP: f64 = 56.0;

/// Tries ever more spread-out scenes until one has room for everything, or they grow too large.
fn spread_until_roomy(attempt: impl Fn(f64) -> (Scene, bool)) -> Scene {
    let mut spread = 1.0;
    loop {
        let (scene, has_room) = attempt(spread);
        if has_room || spread > 5.0 {
            return scene;
        }
        spread *= 1.15;
    }
}

pub(super) fn arrange(diagram: &Diagram) -> Scene {
    let parts: Vec<_> = diagram.groups.iter().map(|group| framed_group(diagram, group)).collect();
    let group_of = |node| diagram.groups.partition_point(|group| group.nodes.end <= node);
    let crossing: Vec<_> =
        diagram.arrows.iter().filter(|a| group_of(a.from) != group_of(a.to)).collect();
    let end = |node: usize| {
        let group = group_of(node);
        (group, parts[group].nodes[node - diagram.groups[group].nodes.start].area.centre.x)
    };
    let links: Vec<_> = crossing.iter().map(|arrow| [end(arrow.from), end(arrow.to)]).collect();
    let sizes: Vec<_> = parts.iter().map(|part| part.bounds().reach * 2.0).collect();
    spread_until_roomy(|spread| {
        let mut scene = Scene::default();
        for (part, centre) in parts.iter().zip(stack(&sizes, &links, spread)) {
            scene.add(part, centre);
        }
        let has_room =
            arrows::route(&mut scene, 0, &crossing, &[]) & arrows::place_captions(&mut scene);
        (scene, has_room)
    })
}

/// One group with its own arrows and its frame, centred on the origin.
fn framed_group(diagram: &Diagram, group: &Group) -> Scene {
    let (first, is_inside) = (group.nodes.start, |node| group.nodes.contains(&node));
    let inner: Vec<&Arrow> =
        diagram.arrows.iter().filter(|a| is_inside(a.from) && is_inside(a.to)).collect();
    let joined: Vec<_> = inner.iter().map(|arrow| (arrow.from - first, arrow.to - first)).collect();
    let places = stress::place(group.nodes.len(), &joined);
    let mut scene = spread_until_roomy(|spread| {
        let node = |(name, &place): (&String, &Point)| {
            Text::node(shorten(name, NAME_COLUMNS)).at(place * (FIRST_SPACING * spread))
        };
        let nodes: Vec<_> =
            diagram.nodes[group.nodes.clone()].iter().zip(&places).map(node).collect();
        // Arrows from other groups will come from above, and those to others leave below.
        let keep_clear = diagram.arrows.iter().filter_map(|arrow| {
            match (is_inside(arrow.from), is_inside(arrow.to)) {
                (true, false) => Some(nodes[arrow.from - first].area.centre + point(0.0, 46.0)),
                (false, true) => Some(nodes[arrow.to - first].area.centre - point(0.0, 46.0)),
                _ => None,
            }
        });
        let keep_clear: Vec<_> = keep_clear.collect();
        let touches = |(at, node): (usize, &Text)| {
            nodes[..at].iter().any(|other| other.area.overlaps(node.area))
        };
        let are_apart = !nodes.iter().enumerate().any(touches);
        let mut scene = Scene { nodes, ..Scene::default() };
        let has_room = arrows::route(&mut scene, first, &inner, &keep_clear);
        (scene, are_apart && has_room)
    });
    let frame = frame(scene.bounds(), group);
    let offset = frame.area.centre * -1.0;
    scene.frames.push(frame);
    let mut centred = Scene::default();
    centred.add(&scene, offset);
    centred
}

/// No arrow leaves a closed group, so its caption goes below. Any other's goes to the upper left.
fn frame(contents: Rect, group: &Group) -> Frame {
    let caption = Text::label(&group.caption);
    let [mut low, mut high] = contents.padded(FRAME_MARGIN).corners();
    let caption_width = 2.0 * (caption.area.reach.x + FRAME_MARGIN);
    let centre = if group.closed {
        let missing = (caption_width - (high.x - low.x)).max(0.0) / 2.0;
        (low.x, high) = (low.x - missing, high + point(missing, CAPTION_HEIGHT));
        point(contents.centre.x, high.y - 0.8 * CAPTION_HEIGHT)
    } else {
        low = point(low.x.min(contents.centre.x - caption_width), low.y - CAPTION_HEIGHT);
        low + point(caption_width / 2.0, 0.8 * CAPTION_HEIGHT)
    };
    Frame { area: Rect::between(low, high), caption: caption.at(centre), closed: group.closed }
}

/// An arrow between groups: for each end, the group and how far right of its centre the node is.
type Link = [(usize, f64); 2];

/// The centres of groups of these sizes, each below all earlier groups that lead to it.
fn stack(sizes: &[Point], links: &[Link], spread: f64) -> Vec<Point> {
    let mut depths = vec![0; sizes.len()];
    for group in 0..sizes.len() {
        let above = links.iter().filter(|[from, to]| to.0 == group && from.0 < group);
        depths[group] = above.map(|[from, _]| depths[from.0] + 1).max().unwrap_or(0);
    }
    let mut layers = vec![Vec::new(); depths.iter().max().map_or(0, |deepest| deepest + 1)];
    depths.iter().enumerate().for_each(|(group, &depth)| layers[depth].push(group));

    let (mut centres, mut top) = (vec![Point::default(); sizes.len()], 0.0);
    for layer in &layers {
        let height = layer.iter().map(|&group| sizes[group].y).fold(0.0, f64::max);
        layer.iter().for_each(|&group| centres[group].y = top + height / 2.0);
        top += height + LAYER_GAP * spread;
    }
    for layer in layers.iter().chain(layers.iter().rev()).chain(&layers) {
        let wanted = |&group: &usize| {
            let ends = links.iter().flat_map(|&[from, to]| [(from, to), (to, from)]);
            let pulls = ends.filter(|(own, _)| own.0 == group);
            let pulls: Vec<_> =
                pulls.map(|(own, other)| centres[other.0].x + other.1 - own.1).collect();
            (group, pulls.iter().sum::<f64>() / pulls.len().max(1) as f64)
        };
        let mut row: Vec<_> = layer.iter().map(wanted).collect();
        row.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (group, x) in push_apart(row, |group| sizes[group].x + SIDE_GAP * spread) {
            centres[group].x = x;
        }
    }
    centres
}

/// Moves the groups of a row, which are in order, until they do not overlap. The row as a whole
/// stays where it wanted to be.
fn push_apart(mut row: Vec<(usize, f64)>, width: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let (mut edge, mut pushed) = (f64::NEG_INFINITY, 0.0);
    for (group, x) in &mut row {
        let free = x.max(edge + width(*group) / 2.0);
        pushed += free - *x;
        (*x, edge) = (free, free + width(*group) / 2.0);
    }
    let back = pushed / row.len() as f64;
    row.into_iter().map(|(group, x)| (group, x - back)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_covers_another_in_dense_or_sparse_diagrams() {
        for (groups, size, one_in) in [(1, 8, 1), (1, 16, 6), (3, 4, 3), (8, 1, 2)] {
            let mut diagram = Diagram::new("");
            for group in 0..groups {
                let names = (0..size).map(|node| "state".repeat(1 + node % 3));
                diagram.add_group("caption", group + 1 == groups, names);
            }
            let count = groups * size;
            for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
                let is_chosen =
                    to == (from + 1) % count || (7 * from * from + 3 * to) % one_in == 0;
                if is_chosen && from / size <= to / size {
                    diagram.add_arrow(from, to, "0.125");
                }
            }
            let scene = arrange(&diagram);
            let areas: Vec<_> = scene
                .texts()
                .chain(scene.frames.iter().map(|frame| &frame.caption))
                .map(|text| text.area)
                .collect();
            assert_eq!(areas.len(), count + groups + diagram.arrows.len());
            for (at, area) in areas.iter().enumerate() {
                assert!(
                    !areas[..at].iter().any(|other| other.overlaps(*area)),
                    "{groups} of {size}"
                );
            }
        }
    }
}
