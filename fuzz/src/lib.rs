//! What the fuzz targets share. No input may panic or hang, and whatever is read must be sound.

use std::sync::Once;

use chain_core::Chain;
use chain_io::*;

/// The item that some bits of `choice` select.
pub fn pick<T, const N: usize>(choice: &mut u32, items: [T; N]) -> T {
    let index = *choice as usize % N;
    *choice /= N as u32;
    items.into_iter().nth(index).unwrap()
}

/// The first two bytes choose the options, and the rest is the file.
pub fn split(data: &[u8]) -> Option<(u32, &[u8])> {
    static POOL: Once = Once::new();
    // Handing each small input to another thread would take most of the time.
    POOL.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap()
    });
    data.split_first_chunk().map(|(choice, file)| (u16::from_le_bytes(*choice).into(), file))
}

/// Reads `source` as a chain or a graph, with the options that `choice` selects.
pub fn read_matrix(source: Source, mut choice: u32) {
    let choice = &mut choice;
    let is_graph = pick(choice, [false, true]);
    let numbers = pick(
        choice,
        [Numbers::Evident, Numbers::Weights, Numbers::Rates, Numbers::Leaking("lost".into())],
    );
    let dead_ends = pick(choice, [None, Some(DeadEnds::Absorb), Some(DeadEnds::Uniform)]);
    let matrix = MatrixOptions {
        layout: pick(choice, [None, Some(Layout::Table), Some(Layout::List)]),
        by_position: pick(choice, [false, true]),
        file: file_options(choice),
        states: None,
    };
    if is_graph {
        let directed = pick(choice, [None, Some(true), Some(false)]);
        let weights = pick(choice, [EdgeWeights::Kept, EdgeWeights::Ignored]);
        if let Ok(loaded) =
            read_graph(source, &GraphOptions { matrix, directed, weights, loops: Loops::Keep })
        {
            let (graph, weights) = (&loaded.network, loaded.network.weights());
            assert!(
                graph.is_directed()
                    || weights
                        .entries()
                        .all(|(from, to, weight)| weights.row(to).get(from) == weight)
            );
        }
    } else if let Ok(loaded) = read_chain(
        source,
        &ChainOptions { matrix, columns: pick(choice, [false, true]), numbers, dead_ends },
    ) {
        assert_eq!(loaded.model.states().len(), loaded.model.state_count());
    }
}

pub fn file_options(choice: &mut u32) -> FileOptions {
    FileOptions {
        header: pick(choice, [None, Some(true), Some(false)]),
        decimal: pick(choice, [None, Some(DecimalMark::Comma)]),
        ..FileOptions::default()
    }
}
