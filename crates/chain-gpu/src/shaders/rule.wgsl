// The rule and the coin, for one tile. `tiling.rs` says how sites lie in tiles.

const THREADS = 256u;
const ALL = 0xffffffffu;

struct Model {
    // For each row of the last band: all ones if the lattice has that row.
    last_rows: vec4<u32>,
    // The sites in the last word of a row that starts in column 0, and in column 1.
    last_sites: vec2<u32>,
    // On a torus, all ones for whichever of rows 1 and 3 of the last band touches the first row.
    seam_row: vec2<u32>,
    // On a torus 1, and the bit of a row's last word that touches the first site.
    wraps_columns: u32,
    seam_bit: u32,
    words: u32,
    bands: u32,
    // The chance of heads has `leading` digits, and then `repeated` for ever. Each fills a word.
    leading: u32,
    repeated: u32,
    digits: array<vec4<u32>, 1074>,
}

// What a dispatch is to do with the chains of one state.
struct Chains {
    seed: vec2<u32>,
    sweep: vec2<u32>,
    first: u32,
    count: u32,
    // Where its results go, and whether there are any.
    record: u32,
    counting: u32,
}

@group(0) @binding(0) var<uniform> model: Model;

// How a column of tiles meets those beside it.
struct Column {
    left: u32,
    right: u32,
    left_bit: u32,
    right_bit: u32,
    has_left: u32,
    has_right: u32,
    sites: vec2<u32>,
}

fn column_at(word: u32) -> Column {
    var column = Column(word - 1u, word + 1u, 31u, 31u, 1u, 1u, vec2(ALL));
    if word == 0u {
        column.left = model.words - 1u;
        column.left_bit = model.seam_bit;
        column.has_left = model.wraps_columns;
    }
    if word + 1u == model.words {
        column.right = 0u;
        column.right_bit = model.seam_bit;
        column.has_right = model.wraps_columns;
        column.sites = model.last_sites;
    }
    return column;
}

// How a band meets those above and below it. The pairs are masks for rows 1 and 3.
struct Band {
    touching_from_above: vec2<u32>,
    touched_from_below: vec2<u32>,
    rows: vec4<u32>,
}

fn band_at(index: u32) -> Band {
    let is_last = index + 1u == model.bands;
    return Band(
        select(vec2(0u, ALL), model.seam_row, index == 0u),
        select(vec2(0u, ALL), model.seam_row, is_last),
        select(vec4(ALL), model.last_rows, is_last),
    );
}

// The other side's tile in the same place, and the four around that.
struct Around {
    centre: vec4<u32>,
    left: vec4<u32>,
    right: vec4<u32>,
    above: vec4<u32>,
    below: vec4<u32>,
}

// The sites of a tile that have no occupied neighbour.
fn free_sites(side: u32, column: Column, band: Band, around: Around) -> vec4<u32> {
    let centre = around.centre;
    let starts_in_column_0 = vec4(0u, 1u, 0u, 1u) == vec4(side);
    let left = (centre << vec4(1u)) | ((around.left >> vec4(column.left_bit)) & vec4(column.has_left));
    let right = (centre >> vec4(1u)) | ((around.right & vec4(column.has_right)) << vec4(column.right_bit));
    let beside = select(right, left, starts_in_column_0);

    let from_above = around.above.yw & band.touching_from_above;
    let from_below = around.below.xx & band.touched_from_below;
    let above = vec4(from_above.x | from_above.y, centre.xyz);
    let below = vec4(centre.y, centre.z | from_below.x, centre.w, from_below.y);

    let sites = band.rows & select(column.sites.yyyy, column.sites.xxxx, starts_in_column_0);
    return sites & ~(centre | beside | above | below);
}

// Which of the free sites show heads. A site reads one bit of each draw until it finds a 1, and if
// that is the k-th, it shows the k-th digit. Its coin thus depends on nothing but its address.
fn toss(free: vec4<u32>, seed: vec2<u32>, sweep: vec2<u32>, chain: u32, side: u32, tile: u32) -> vec4<u32> {
    // The draw's number goes in the word that Philox multiplies last, so its first steps are shared.
    let address = vec4(tile, sweep, (chain << 12u) | (side << 11u));
    if model.leading == 1u {
        // The fair coin need not wait for the neighbours to be loaded.
        let random = philox(address, seed);
        return free & ((random & model.digits[0].xxxx) | (~random & vec4(model.repeated)));
    }
    var heads = vec4(0u);
    var undecided = free;
    for (var draw = 0u; draw < model.leading && has_any(undecided); draw++) {
        let random = philox(vec4(address.xyz, address.w | draw), seed);
        heads |= undecided & random & model.digits[draw].xxxx;
        undecided &= ~random;
    }
    return heads | (undecided & vec4(model.repeated));
}

fn has_any(tile: vec4<u32>) -> bool {
    return (tile.x | tile.y | tile.z | tile.w) != 0u;
}

fn occupied(tile: vec4<u32>) -> u32 {
    let counts = countOneBits(tile);
    return counts.x + counts.y + counts.z + counts.w;
}

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The rounds are written out, since wgpu adds
// a guard to every loop, which can keep a driver from unrolling it.
fn philox(counter: vec4<u32>, key: vec2<u32>) -> vec4<u32> {
    let bump = vec2(0x9e3779b9u, 0xbb67ae85u);
    return five_rounds(five_rounds(counter, key, bump), key + 5u * bump, bump);
}

fn five_rounds(counter: vec4<u32>, key: vec2<u32>, bump: vec2<u32>) -> vec4<u32> {
    var state = philox_round(counter, key);
    state = philox_round(state, key + bump);
    state = philox_round(state, key + 2u * bump);
    state = philox_round(state, key + 3u * bump);
    return philox_round(state, key + 4u * bump);
}

fn philox_round(state: vec4<u32>, key: vec2<u32>) -> vec4<u32> {
    let first = wide_product(0xd2511f53u, state.x);
    let second = wide_product(0xcd9e8d57u, state.z);
    return vec4(second.y ^ state.y ^ key.x, second.x, first.y ^ state.w ^ key.y, first.x);
}
