//! Places the nodes of one group so that distances on the page are near those in the graph.

use std::f64::consts::{PI, TAU};

use super::geometry::{Point, point};

const ROUNDS: usize = 300;
/// With more than this share of all pairs joined, only a ring keeps arrows clear of nodes.
const DENSE: f64 = 0.6;

/// Places `count` nodes, with joined ones about 1 apart and the whole wider than tall.
pub(super) fn place(count: usize, joined: &[(usize, usize)]) -> Vec<Point> {
    let distances = distances(count, joined);
    let neighbours = distances.iter().flatten().filter(|&&distance| distance == 1.0).count();
    if neighbours as f64 > DENSE * (count * count.saturating_sub(1)) as f64 && count > 3 {
        return ring(count, 1);
    }
    // Stress has local minima, so a line and rings in several orders are tried as starts.
    let is_order = |&stride: &usize| (1..count).all(|node| node * stride % count != 0);
    let starts = (1..count.max(2)).filter(is_order).take(8).map(|stride| ring(count, stride));
    let line = settle((0..count).map(|node| point(node as f64, 0.0)).collect(), &distances);
    let settled = starts.map(|start| settle(start, &distances));
    let best =
        settled.fold(line, |best, next| if next.1 < 0.98 * best.1 - 1e-3 { next } else { best });
    lay_flat(best.0)
}

fn distances(count: usize, joined: &[(usize, usize)]) -> Vec<Vec<f64>> {
    let mut distances = vec![vec![count as f64; count]; count];
    joined.iter().for_each(|&(a, b)| (distances[a][b], distances[b][a]) = (1.0, 1.0));
    (0..count).for_each(|node| distances[node][node] = 0.0);
    for via in 0..count {
        for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
            distances[from][to] =
                distances[from][to].min(distances[from][via] + distances[via][to]);
        }
    }
    distances
}

/// A regular polygon with sides of 1, which starts at the upper left.
fn ring(count: usize, stride: usize) -> Vec<Point> {
    let turn = TAU / count as f64;
    let radius = if count > 1 { 0.5 / (turn / 2.0).sin() } else { 0.0 };
    let corner = |node| Point::at_angle(((node * stride) as f64 - 0.5) * turn - PI / 2.0) * radius;
    (0..count).map(corner).collect()
}

/// Stress majorisation (Gansner, Koren and North, 2004). Returns the places and their stress.
fn settle(mut places: Vec<Point>, distances: &[Vec<f64>]) -> (Vec<Point>, f64) {
    let mut stress = 0.0;
    for _ in 0..ROUNDS {
        stress = 0.0;
        for (node, distances) in distances.iter().enumerate().filter(|_| distances.len() > 1) {
            let (mut wanted, mut total) = (Point::default(), 0.0);
            for (&other, &distance) in places.iter().zip(distances).filter(|(_, d)| **d > 0.0) {
                let (away, weight) = (places[node] - other, distance.powi(-2));
                wanted = wanted + (other + away.unit() * distance) * weight;
                total += weight;
                stress += weight * (away.length() - distance).powi(2);
            }
            places[node] = wanted * (1.0 / total);
        }
    }
    (places, stress)
}

/// Turns the places to their least height, with the first node towards the upper left.
fn lay_flat(places: Vec<Point>) -> Vec<Point> {
    let turned = |degrees: u32| -> Vec<Point> {
        let direction = Point::at_angle(f64::from(degrees).to_radians());
        places.iter().map(|place| place.turned(direction)).collect()
    };
    let span = |places: &[Point]| super::geometry::Rect::around(places.iter().copied());
    let flattest = (0..180).map(turned).min_by(|a, b| span(a).reach.y.total_cmp(&span(b).reach.y));
    let places = flattest.unwrap_or_default();
    let first = places.first().map_or(Point::default(), |&first| span(&places).centre - first);
    places
        .iter()
        .map(|place| point(place.x * first.x.signum(), place.y * first.y.signum()))
        .collect()
}
