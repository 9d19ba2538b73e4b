use std::f64::consts::TAU;

use chain_mcmc::Configuration;
use chain_plot::shorten;

use super::{Colour, EMPTY, SIDES, Sheet};

/// A graph of up to this many vertices that is no lattice is drawn on a ring, with its edges.
const MAX_RING: usize = 100;
const LABEL_WIDTH: usize = 12;

pub fn draw(sheet: &Sheet) -> String {
    let graph = sheet.graph;
    let is_ring =
        graph.vertices() <= MAX_RING && graph.lattice().is_none_or(|lattice| lattice.rows == 1);
    let ring = 2 * ring_radius(sheet) as usize + 200;
    let (tile, gap, zoom) = if is_ring {
        ([ring; 2], 0, 1)
    } else {
        (sheet.cells, 1 + sheet.cells[0] / 32, sheet.zoom())
    };
    let [width, height] = sheet.size(tile, gap);
    let tiles = sheet.placed(tile, gap).map(|([left, top], configuration)| {
        let content = if is_ring {
            on_ring(sheet, configuration, ring as f64 / 2.0)
        } else {
            in_cells(sheet, configuration)
        };
        format!("<g transform=\"translate({left} {top})\">\n{content}</g>\n")
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{}</svg>\n",
        width * zoom,
        height * zoom,
        tiles.collect::<String>()
    )
}

fn in_cells(sheet: &Sheet, configuration: &Configuration) -> String {
    let [columns, rows] = sheet.cells;
    let mut svg =
        format!("<rect width=\"{columns}\" height=\"{rows}\" fill=\"{}\"/>\n", hex(EMPTY));
    for (side, colour) in SIDES.into_iter().enumerate() {
        let vertices = configuration.occupied().filter(|&vertex| sheet.side(vertex) == side);
        let squares: Vec<_> = vertices
            .map(|vertex| format!("M{} {}h1v1h-1z", vertex % columns, vertex / columns))
            .collect();
        // XML parsers limit the length of an attribute.
        for squares in squares.chunks(10_000) {
            svg += &format!(
                "<path fill=\"{}\" shape-rendering=\"crispEdges\" d=\"{}\"/>\n",
                hex(colour),
                squares.concat()
            );
        }
    }
    svg
}

fn ring_radius(sheet: &Sheet) -> f64 {
    (3.5 * sheet.graph.vertices() as f64).max(70.0)
}

fn on_ring(sheet: &Sheet, configuration: &Configuration, centre: f64) -> String {
    let (graph, radius) = (sheet.graph, ring_radius(sheet));
    let angle = |vertex: usize| TAU * (vertex as f64 / graph.vertices() as f64 - 0.25);
    let point = |vertex: usize, outside: f64| {
        let (sine, cosine) = angle(vertex).sin_cos();
        format!(
            "{:.1} {:.1}",
            centre + (radius + outside) * cosine,
            centre + (radius + outside) * sine
        )
    };
    let is_upright = graph.states().iter().all(|name| name.len() <= 2);
    let edges =
        (0..graph.vertices()).flat_map(|from| graph.neighbours(from).map(move |to| (from, to)));
    let edges: String = edges
        .filter(|(from, to)| from < to)
        .map(|(from, to)| format!("M{}L{}", point(from, 0.0), point(to, 0.0)))
        .collect();
    let mut svg = format!("<path fill=\"none\" stroke=\"#aaa\" d=\"{edges}\"/>\n");
    for (vertex, name) in graph.states().iter().enumerate() {
        let fill =
            hex(if configuration.is_occupied(vertex) { SIDES[sheet.side(vertex)] } else { EMPTY });
        let name = shorten(&name, LABEL_WIDTH)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let label = if is_upright {
            format!(
                "<text transform=\"translate({})\" y=\"4\" text-anchor=\"middle\">",
                point(vertex, 22.0)
            )
        } else {
            // Long names point outwards, and are turned over on the left so that none is upside down.
            let (turn, anchor) =
                if angle(vertex).cos() < 0.0 { (180.0, "end") } else { (0.0, "start") };
            let (at, turn) = (point(vertex, 13.0), angle(vertex).to_degrees() + turn);
            format!(
                "<text transform=\"translate({at}) rotate({turn:.1})\" y=\"4\" text-anchor=\"{anchor}\">"
            )
        };
        let at = point(vertex, 0.0);
        svg += &format!(
            "<circle transform=\"translate({at})\" r=\"8\" fill=\"{fill}\" stroke=\"#555\"/>{label}{name}</text>\n"
        );
    }
    svg
}

fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
