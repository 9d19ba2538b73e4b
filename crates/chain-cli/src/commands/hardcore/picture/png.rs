use std::io;
use std::path::Path;

use anyhow::Result;
use chain_io::write_file;

use super::{EMPTY, SIDES, Sheet};

/// Past this many cells a side, a pixel shows the mean colour of a square of cells.
const MAX_SIDE: usize = 4096;

pub fn write(path: &Path, sheet: &Sheet) -> Result<()> {
    let [columns, rows] = sheet.cells;
    let (zoom, shrink) = (sheet.zoom(), columns.max(rows).div_ceil(MAX_SIDE));
    let blocks = sheet.cells.map(|cells| cells.div_ceil(shrink));
    let (tile, gap) = (blocks.map(|blocks| blocks * zoom), zoom.max(8));
    let [width, height] = sheet.size(tile, gap);
    let mut pixels = vec![[u8::MAX; 3]; width * height];
    for ([left, top], configuration) in sheet.placed(tile, gap) {
        let mut counts = vec![[0_u32; 2]; blocks[0] * blocks[1]];
        for vertex in configuration.occupied() {
            let block = vertex / columns / shrink * blocks[0] + vertex % columns / shrink;
            counts[block][sheet.side(vertex)] += 1;
        }
        // A side can fill half of a block, and then gives it its whole colour.
        let full = (shrink.min(columns) * shrink.min(rows)).div_ceil(2) as f64;
        for (block, counts) in counts.iter().enumerate() {
            let (x, y) = (block % blocks[0], block / blocks[0]);
            if y * shrink * columns + x * shrink < configuration.vertices() {
                let colour = [0, 1, 2].map(|channel| {
                    let empty = f64::from(EMPTY[channel]);
                    let tint = |side: usize| {
                        f64::from(counts[side]) / full * (f64::from(SIDES[side][channel]) - empty)
                    };
                    (empty + tint(0) + tint(1)).round() as u8
                });
                for row in top + y * zoom..top + (y + 1) * zoom {
                    pixels[row * width + left + x * zoom..][..zoom].fill(colour);
                }
            }
        }
    }
    Ok(write_file(path, |out| {
        let mut encoder = png::Encoder::new(out, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_filter(png::Filter::NoFilter);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish().map_err(io::Error::from)
    })?)
}
