//! Points, rectangles and curves, in pixels, with y pointing down.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

pub(super) fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

impl Point {
    /// The point at distance 1 from the origin.
    pub fn at_angle(angle: f64) -> Self {
        point(angle.cos(), angle.sin())
    }

    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }

    pub fn unit(self) -> Self {
        self * (1.0 / self.length().max(1e-9))
    }

    /// Turned about the origin by the angle of `direction`, which has length 1.
    pub fn turned(self, direction: Self) -> Self {
        point(self.x, self.y) * direction.x + self.perpendicular() * direction.y
    }

    pub fn perpendicular(self) -> Self {
        point(-self.y, self.x)
    }

    pub fn towards(self, other: Self, share: f64) -> Self {
        self + (other - self) * share
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        point(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        point(self.x * factor, self.y * factor)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rect {
    pub centre: Point,
    /// Half the width and half the height.
    pub reach: Point,
}

impl Rect {
    pub fn between(low: Point, high: Point) -> Self {
        Self { centre: low.towards(high, 0.5), reach: (high - low) * 0.5 }
    }

    /// The least rectangle that holds the points.
    pub fn around(points: impl Iterator<Item = Point>) -> Self {
        let widen = |(low, high): (Point, Point), (p, _): (Point, Point)| {
            (point(low.x.min(p.x), low.y.min(p.y)), point(high.x.max(p.x), high.y.max(p.y)))
        };
        let (low, high) = points.map(|p| (p, p)).reduce(widen).unwrap_or_default();
        Self::between(low, high)
    }

    pub fn corners(self) -> [Point; 2] {
        [self.centre - self.reach, self.centre + self.reach]
    }

    pub fn padded(self, margin: f64) -> Self {
        Self { reach: self.reach + point(margin, margin), ..self }
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (gap, reach) = (self.centre - other.centre, self.reach + other.reach);
        gap.x.abs() < reach.x && gap.y.abs() < reach.y
    }

    pub fn holds(self, centre: Point) -> bool {
        self.overlaps(Self { centre, reach: Point::default() })
    }

    /// Whether the point is in the ellipse that this rectangle encloses.
    pub fn ellipse_holds(self, place: Point) -> bool {
        let gap = place - self.centre;
        (gap.x / self.reach.x).powi(2) + (gap.y / self.reach.y).powi(2) < 1.0
    }
}

/// A cubic Bézier curve.
#[derive(Clone, Copy, Debug)]
pub(super) struct Curve(pub [Point; 4]);

impl Curve {
    /// De Casteljau's construction with a share of its own for each round.
    fn blossom(self, shares: [f64; 3]) -> Point {
        let mut points = self.0;
        for (round, share) in shares.into_iter().enumerate() {
            (0..3 - round).for_each(|at| points[at] = points[at].towards(points[at + 1], share));
        }
        points[0]
    }

    pub fn at(self, share: f64) -> Point {
        self.blossom([share; 3])
    }

    /// The part of a curve between two nodes' centres that lies outside their ellipses.
    pub fn between_ellipses(self, from: Rect, to: Rect) -> Self {
        let edge = |node: Rect, (mut inside, mut outside): (f64, f64)| {
            for _ in 0..12 {
                let middle = inside.midpoint(outside);
                *(if node.ellipse_holds(self.at(middle)) { &mut inside } else { &mut outside }) =
                    middle;
            }
            outside
        };
        let (a, b) = (edge(from, (0.0, 0.5)), edge(to, (1.0, 0.5)));
        Self([[a, a, a], [a, a, b], [a, b, b], [b, b, b]].map(|shares| self.blossom(shares)))
    }

    /// Points along it, a few pixels apart.
    pub fn samples(self) -> impl Iterator<Item = Point> {
        let length: f64 = self.0.windows(2).map(|ends| (ends[1] - ends[0]).length()).sum();
        let count = (length / 8.0).clamp(8.0, 120.0) as u32;
        (0..=count).map(move |sample| self.at(f64::from(sample) / f64::from(count)))
    }
}
