// Many sweeps of small lattices, which stay in workgroup memory. A thread keeps one tile of each
// side, and a workgroup as many chains as its threads can hold.

struct Stay {
    chains: Chains,
    sweeps: u32,
    // The sweeps until the trace's batch ends, and those of each later batch.
    left_in_batch: u32,
    batch: u32,
}

var<immediate> stay: Stay;

// Exact sums over the sweeps of one batch and dispatch. The difference is that between the sides'
// counts, and its higher powers are summed in digits of 16 bits, so that nothing is carried.
struct Record {
    sweeps: u32,
    // The counts after the last sweep, with side 1 in the upper half.
    last: u32,
    occupied: u32,
    difference: u32,
    square: vec2<u32>,
    fourth_low: vec2<u32>,
    fourth_high: vec2<u32>,
}

@group(0) @binding(1) var<storage, read_write> records: array<Record>;

@group(1) @binding(0) var<storage, read_write> side_0: array<vec4<u32>>;
@group(1) @binding(1) var<storage, read_write> side_1: array<vec4<u32>>;

// By side, then row of the tile, then thread: neighbouring threads use different banks.
var<workgroup> held: array<u32, 8u * THREADS>;
// A chain's threads add their counts to a few sums, so that few wait for the same one.
var<workgroup> parts: array<atomic<u32>, THREADS>;

// The threads that keep the tiles around one.
struct Keepers {
    left: u32,
    right: u32,
    above: u32,
    below: u32,
}

@compute @workgroup_size(THREADS)
fn sweep(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let words = model.words;
    let tiles = words * model.bands;
    let lodgers = THREADS / tiles;
    let tile = thread % tiles;
    let lodger = min(thread / tiles, lodgers - 1u);
    let member = group.x * lodgers + lodger;
    let has_tile = thread < lodgers * tiles && member < stay.chains.count;
    let chain = stay.chains.first + member;

    let word = tile % words;
    let column = column_at(word);
    var band = band_at(tile / words);
    let first = lodger * tiles;
    let keepers = Keepers(
        first + tile - word + column.left,
        first + tile - word + column.right,
        first + (tile + tiles - words) % tiles,
        first + (tile + words) % tiles,
    );

    // The first threads also do the sums, for one chain each.
    let parts_each = min(tiles, 4u + tiles / 32u);
    let own_part = tile % parts_each * lodgers + lodger;
    let summed = group.x * lodgers + thread;
    let does_sums = thread < lodgers && summed < stay.chains.count;
    var slot = stay.chains.record + summed;
    var left_in_batch = stay.left_in_batch;
    var record: Record;
    atomicStore(&parts[thread], 0u);

    // A sweep starts with side 0, whose old sites therefore play no part.
    var even = vec4(0u);
    var odd = vec4(0u);
    if has_tile {
        odd = side_1[member * tiles + tile];
    } else {
        band.rows = vec4(0u);
    }
    hold(1u, thread, odd);
    workgroupBarrier();

    var number = stay.chains.sweep;
    for (var left = stay.sweeps; left > 0u; left--) {
        let free_even = free_sites(0u, column, band, gather(1u, odd, keepers));
        even = toss(free_even, stay.chains.seed, number, chain, 0u, tile);
        hold(0u, thread, even);
        workgroupBarrier();

        let free_odd = free_sites(1u, column, band, gather(0u, even, keepers));
        odd = toss(free_odd, stay.chains.seed, number, chain, 1u, tile);
        hold(1u, thread, odd);
        if stay.chains.counting != 0u {
            atomicAdd(&parts[own_part], occupied(even) | (occupied(odd) << 16u));
        }
        workgroupBarrier();

        if stay.chains.counting != 0u && does_sums {
            var counts = 0u;
            for (var part = 0u; part < parts_each; part++) {
                counts += atomicExchange(&parts[part * lodgers + thread], 0u);
            }
            add_sweep(&record, counts);
            left_in_batch--;
            if left_in_batch == 0u || left == 1u {
                records[slot] = record;
                record = Record();
                slot += stay.chains.count;
                left_in_batch = stay.batch;
            }
        }
        number.x++;
        number.y += u32(number.x == 0u);
    }

    if has_tile {
        side_0[member * tiles + tile] = even;
        side_1[member * tiles + tile] = odd;
    }
}

fn hold(side: u32, thread: u32, tile: vec4<u32>) {
    let at = 4u * THREADS * side + thread;
    held[at] = tile.x;
    held[at + THREADS] = tile.y;
    held[at + 2u * THREADS] = tile.z;
    held[at + 3u * THREADS] = tile.w;
}

fn fetch(side: u32, thread: u32) -> vec4<u32> {
    let at = 4u * THREADS * side + thread;
    return vec4(held[at], held[at + THREADS], held[at + 2u * THREADS], held[at + 3u * THREADS]);
}

fn gather(side: u32, centre: vec4<u32>, keepers: Keepers) -> Around {
    return Around(
        centre,
        fetch(side, keepers.left),
        fetch(side, keepers.right),
        fetch(side, keepers.above),
        fetch(side, keepers.below),
    );
}

fn add_sweep(record: ptr<function, Record>, counts: u32) {
    let sides = halves(counts);
    let difference = max(sides.x, sides.y) - min(sides.x, sides.y);
    let square = difference * difference;
    let fourth = wide_product(square, square);
    (*record).sweeps++;
    (*record).last = counts;
    (*record).occupied += sides.x + sides.y;
    (*record).difference += difference;
    (*record).square += halves(square);
    (*record).fourth_low += halves(fourth.x);
    (*record).fourth_high += halves(fourth.y);
}

fn halves(word: u32) -> vec2<u32> {
    return vec2(word & 0xffffu, word >> 16u);
}
