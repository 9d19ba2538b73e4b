// Half a sweep of one slab. A thread takes a strip of tiles, one below the other.

struct Half {
    chains: Chains,
    first_band: u32,
    bands: u32,
    bands_above: u32,
    bands_below: u32,
    strip: u32,
}

var<immediate> half: Half;

// How many sites are occupied, for each chain.
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;

@group(1) @binding(0) var<storage, read_write> own: array<vec4<u32>>;
// The other side: the same slab, and those above and below it, which may be the same again.
@group(1) @binding(1) var<storage> other: array<vec4<u32>>;
@group(1) @binding(2) var<storage> other_above: array<vec4<u32>>;
@group(1) @binding(3) var<storage> other_below: array<vec4<u32>>;

// The threads add to several sums, so that few wait for the same one.
const PARTS = 16u;
var<workgroup> parts: array<atomic<u32>, PARTS>;

@compute @workgroup_size(THREADS)
fn sweep_side_0(@builtin(global_invocation_id) id: vec3<u32>) {
    sweep_side(0u, id.x, id.y);
}

@compute @workgroup_size(THREADS)
fn sweep_side_1(@builtin(global_invocation_id) id: vec3<u32>) {
    sweep_side(1u, id.x, id.y);
}

fn sweep_side(side: u32, strip: u32, member: u32) {
    let thread = strip % THREADS;
    if half.chains.counting != 0u {
        if thread < PARTS {
            atomicStore(&parts[thread], 0u);
        }
        workgroupBarrier();
    }
    let count = sweep_strip(side, strip, member);
    if half.chains.counting != 0u {
        atomicAdd(&parts[thread % PARTS], count);
        workgroupBarrier();
        if thread == 0u {
            var sum = 0u;
            for (var part = 0u; part < PARTS; part++) {
                sum += atomicLoad(&parts[part]);
            }
            atomicAdd(&counts[half.chains.record + member], sum);
        }
    }
}

fn sweep_strip(side: u32, strip: u32, member: u32) -> u32 {
    let words = model.words;
    let level = strip / words;
    let word = strip - level * words;
    let column = column_at(word);
    let end = min((level + 1u) * half.strip, half.bands);

    var count = 0u;
    for (var band = level * half.strip; band < end; band++) {
        let start = (member * half.bands + band) * words;
        var around: Around;
        around.centre = other[start + word];
        around.left = other[start + column.left];
        around.right = other[start + column.right];
        if band == 0u {
            around.above = other_above[((member + 1u) * half.bands_above - 1u) * words + word];
        } else {
            around.above = other[start - words + word];
        }
        if band + 1u == half.bands {
            around.below = other_below[member * half.bands_below * words + word];
        } else {
            around.below = other[start + words + word];
        }

        let index = half.first_band + band;
        let free = free_sites(side, column, band_at(index), around);
        let chain = half.chains.first + member;
        let tile = toss(free, half.chains.seed, half.chains.sweep, chain, side, index * words + word);
        own[start + word] = tile;
        count += occupied(tile);
    }
    return count;
}
