//! Routes arrows round what is there already, and finds room on each for its label.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::Arrow;
use super::geometry::{Curve, Point, Rect, point};
use super::scene::{Frame, Scene, Stroke, Text};

/// How far an arrow may bow out, as shares of its length, in order of preference.
const BOWS: [f64; 13] = [0.0, 0.1, -0.1, 0.2, -0.2, 0.3, -0.3, 0.45, -0.45, 0.6, -0.6, 0.8, -0.8];
/// Arrows both ways between two nodes each bow at least this many pixels to their own side.
const PAIR_BOW: f64 = 18.0;
/// No arrow bows out by more pixels than this.
const WIDEST_BOW: f64 = 300.0;
/// The gap kept between an arrow and a text that is not its own.
const CLEARANCE: f64 = 5.0;
const LOOP_DIRECTIONS: u32 = 16;
const SHORTEST: f64 = 36.0;

/// Adds `arrows` to a scene whose nodes are numbered from `first`. `keep_clear` holds points that
/// loops should avoid. Returns whether everything found room.
pub(super) fn route(
    scene: &mut Scene,
    first: usize,
    arrows: &[&Arrow],
    keep_clear: &[Point],
) -> bool {
    let (loops, links): (Vec<&Arrow>, Vec<&Arrow>) = arrows.iter().partition(|a| a.from == a.to);
    let (already, mut has_room) = (scene.strokes.len(), true);
    for arrow in &links {
        let is_paired = links.iter().any(|other| (other.from, other.to) == (arrow.to, arrow.from));
        let (curve, is_clear) = link(scene, [arrow.from - first, arrow.to - first], is_paired);
        has_room &= is_clear;
        scene.strokes.push(Stroke { curve, label: None, source: arrow.from });
    }
    for arrow in &loops {
        let curve = self_loop(scene, arrow.from - first, keep_clear);
        scene.strokes.push(Stroke { curve, label: None, source: arrow.from });
    }
    // A loop's label has the least choice, so loops go first.
    let traces: Vec<Vec<Point>> =
        scene.strokes.iter().map(|s| s.curve.samples().collect()).collect();
    for (index, arrow) in [links, loops].concat().into_iter().enumerate().rev() {
        if !arrow.label.is_empty() {
            has_room &= label(scene, already + index, arrow, &traces);
        }
    }
    has_room
}

/// Slides each caption along its frame to where the fewest arrows cross it. Returns whether none
/// covers a label.
pub(super) fn place_captions(scene: &mut Scene) -> bool {
    let Scene { frames, strokes, .. } = scene;
    let mut has_room = true;
    for Frame { area: frame, caption, .. } in frames {
        let slack = frame.reach.x - caption.area.reach.x - CLEARANCE;
        let slid = (-8..=8).map(|step| frame.centre.x + slack * f64::from(step) / 8.0);
        let scored = std::iter::once(caption.area.centre.x).chain(slid).map(|x| {
            let area = Rect { centre: point(x, caption.area.centre.y), ..caption.area }.padded(2.0);
            let labels = strokes.iter().filter_map(|stroke| stroke.label.as_ref());
            let crosses = |stroke: &&Stroke| stroke.curve.samples().any(|at| area.holds(at));
            let covered = labels.filter(|label| label.area.overlaps(area)).count();
            ((covered, strokes.iter().filter(crosses).count()), area.centre)
        });
        let ((covered, _), centre) =
            scored.min_by_key(|scored| scored.0).expect("there are places");
        caption.area.centre = centre;
        has_room &= covered == 0;
    }
    has_room
}

fn link(scene: &Scene, ends: [usize; 2], is_paired: bool) -> (Curve, bool) {
    let [from, to] = ends.map(|node| scene.nodes[node].area);
    let way = to.centre - from.centre;
    let bowed = |bow: f64| {
        let pixels = (bow * way.length()).clamp(-WIDEST_BOW, WIDEST_BOW)
            - if is_paired { PAIR_BOW } else { 0.0 };
        let control =
            |share| from.centre + way * share + way.unit().perpendicular() * (pixels / 0.75);
        Curve([from.centre, control(0.3), control(0.7), to.centre]).between_ellipses(from, to)
    };
    // Nodes come first among the texts.
    let others = scene.texts().enumerate().filter(|(index, _)| !ends.contains(index));
    let obstacles: Vec<_> = others.map(|(_, text)| text.area.padded(CLEARANCE)).collect();
    let foreign = |area: &Rect| !area.holds(from.centre) && !area.holds(to.centre);
    let frames: Vec<_> = scene.frames.iter().map(|frame| frame.area).filter(foreign).collect();
    let hits = |curve: Curve, areas: &[Rect]| {
        let samples: Vec<_> = curve.samples().collect();
        areas.iter().filter(|area| samples.iter().any(|&sample| area.holds(sample))).count()
    };
    let choices =
        BOWS.into_iter().filter(|&bow| !is_paired || bow <= 0.0).map(|bow| (bow, bowed(bow)));
    let scored = choices.map(|(bow, curve)| {
        let blocked = hits(curve, &obstacles);
        (10.0 * blocked as f64 + 0.3 * hits(curve, &frames) as f64 + bow.abs(), curve, blocked)
    });
    let (_, curve, blocked) = scored.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are bows");
    (curve, blocked == 0 && (curve.0[3] - curve.0[0]).length() > SHORTEST)
}

/// A loop on the side of the node that has most room, or else above it.
fn self_loop(scene: &Scene, node: usize, keep_clear: &[Point]) -> Curve {
    let area = scene.nodes[node].area;
    let towards = |turn: u32| {
        let angle = f64::from(turn) * TAU / f64::from(LOOP_DIRECTIONS) - FRAC_PI_2;
        let outward = Point::at_angle(angle);
        let radius = 1.0 / (outward.x / area.reach.x).hypot(outward.y / area.reach.y);
        let tip = area.centre + outward * ((radius + 26.0) / 0.75);
        let side = outward.perpendicular() * 42.0;
        Curve([area.centre, tip - side, tip + side, area.centre]).between_ellipses(area, area)
    };
    let curves = scene.strokes.iter().flat_map(|stroke| stroke.curve.samples());
    let others = scene.nodes.iter().map(|other| other.area.centre).filter(|&c| c != area.centre);
    let taken: Vec<_> = curves.chain(others).chain(keep_clear.iter().copied()).collect();
    let crowding = |&turn: &u32| {
        let tip = towards(turn).at(0.5);
        let room = taken.iter().map(|&other| (other - tip).length()).fold(42.0, f64::min);
        (-room as i64, !turn.is_multiple_of(4), turn != 0 && turn != LOOP_DIRECTIONS / 2)
    };
    towards((0..LOOP_DIRECTIONS).min_by_key(crowding).unwrap_or(0))
}

/// Sets a label on its arrow, or just beyond its loop. Returns whether it covers no other text and
/// at most one other arrow.
fn label(scene: &mut Scene, stroke: usize, arrow: &Arrow, traces: &[Vec<Point>]) -> bool {
    let (curve, text) = (scene.strokes[stroke].curve, Text::label(&arrow.label));
    let places: Vec<Point> = if arrow.from == arrow.to {
        let outward = (curve.at(0.5) - curve.0[0].towards(curve.0[3], 0.5)).unit();
        let reach = outward.x.abs() * text.area.reach.x + outward.y.abs() * text.area.reach.y;
        vec![curve.at(0.5) + outward * (reach + 2.0)]
    } else {
        let shifts = (0..=12).flat_map(|step| [-0.03, 0.03].map(|unit| unit * f64::from(step)));
        shifts.map(|shift| curve.at(0.47 + shift)).collect()
    };
    let scored = places.into_iter().map(|centre| {
        let area = Rect { centre, ..text.area }.padded(2.0);
        let heads = scene.strokes.iter().filter(|other| area.padded(8.0).holds(other.curve.0[3]));
        let covered =
            scene.texts().filter(|other| other.area.overlaps(area)).count() + heads.count();
        let crosses = |trace: &&Vec<Point>| trace.iter().any(|&sample| area.holds(sample));
        let others = traces[..stroke].iter().chain(&traces[stroke + 1..]);
        ((covered, others.filter(crosses).count()), centre)
    });
    let ((covered, crossed), centre) =
        scored.min_by_key(|scored| scored.0).expect("there are places");
    scene.strokes[stroke].label = Some(text.at(centre));
    covered == 0 && crossed <= 1
}
