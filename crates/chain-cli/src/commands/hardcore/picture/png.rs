use std::io;
use std::path::Path;

use anyhow::Result;
use chain_io::write_file;

use super::{Colour, EMPTY, SIDES, Sheet};

/// Past this many cells a side, a pixel shows the mean colour of a square of cells.
const MAX_SIDE: usize = 4096;
/// A pixel holds the tint of each side, from 0 to this, in four bits.
const FULL_TINT: u8 = 15;
/// The background. It would be a square full of both sides, which no lattice has.
const WHITE: u8 = u8::MAX;

pub fn write(path: &Path, sheet: &Sheet) -> Result<()> {
    let [columns, rows] = sheet.cells;
    let (zoom, shrink) = (sheet.zoom(), columns.max(rows).div_ceil(MAX_SIDE));
    let blocks = sheet.cells.map(|cells| cells.div_ceil(shrink));
    let (tile, gap) = (blocks.map(|blocks| blocks * zoom), zoom.max(8));
    let [width, height] = sheet.size(tile, gap);
    // A side can fill half of a block, and then gives it its whole colour.
    let full = (shrink.min(columns) * shrink.min(rows)).div_ceil(2) as f32;
    let tint = |count: u32| (count as f32 * (f32::from(FULL_TINT) / full) + 0.5) as u8;

    let mut pixels = vec![WHITE; width * height];
    for ([left, top], configuration) in sheet.placed(tile, gap) {
        let mut occupied = configuration.occupied().peekable();
        for y in 0..blocks[1] {
            let first = y * shrink * columns;
            let end = configuration.vertices().min(first + shrink * columns);
            // The last row may be short.
            let mut counts = vec![[0; 2]; (end - first).min(columns).div_ceil(shrink)];
            for row in (first..end).step_by(columns) {
                while let Some(vertex) = occupied.next_if(|&vertex| vertex < row + columns) {
                    counts[(vertex - row) / shrink][sheet.side(vertex)] += 1;
                }
            }
            let line = counts.iter().map(|counts| counts.map(|count| tint(count).min(FULL_TINT)));
            let line: Vec<u8> = line.map(|[even, odd]| (even << 4 | odd).min(WHITE - 1)).collect();
            for row in top + y * zoom..top + (y + 1) * zoom {
                for offset in 0..zoom {
                    let pixels = pixels[row * width + left + offset..].iter_mut().step_by(zoom);
                    pixels.zip(&line).for_each(|(pixel, &block)| *pixel = block);
                }
            }
        }
    }
    Ok(write_file(path, |out| {
        let mut encoder = png::Encoder::new(out, width as u32, height as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette((0..=u8::MAX).flat_map(colour).collect::<Vec<_>>());
        encoder.set_filter(png::Filter::NoFilter);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish().map_err(io::Error::from)
    })?)
}

fn colour(pixel: u8) -> Colour {
    if pixel == WHITE {
        return [u8::MAX; 3];
    }
    let shares = [pixel >> 4, pixel & FULL_TINT].map(|tint| f64::from(tint) / f64::from(FULL_TINT));
    [0, 1, 2].map(|channel| {
        let empty = f64::from(EMPTY[channel]);
        let tint = |side: usize| shares[side] * (f64::from(SIDES[side][channel]) - empty);
        (empty + tint(0) + tint(1)).round() as u8
    })
}
