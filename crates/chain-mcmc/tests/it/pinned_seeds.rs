//! What a seed produces. Changing any of it breaks published seeds, and earns a changelog line.

use chain_mcmc::{HardCoreKernel, InstructionSet, Sweep, Textbook};

use crate::model;

fn first_vertices(kernel: &impl HardCoreKernel) -> String {
    let mut state = kernel.start(1, 0..1).unwrap();
    kernel.advance(&mut state, 50, None).unwrap();
    kernel.configuration(&state, 0).unwrap().to_string().chars().take(32).collect()
}

#[test]
fn sweeps() {
    let pinned = [
        ("torus:100x100", 1.0, 1, "10100000000001000010001000000000"),
        ("torus:99x99", 0.7, 1, "10000000100001001010000000100000"),
        ("hypercube:5", 0.7, 8, "00000001000001000100100000000010"),
        ("grid:6x6", 1.0, 512, "01001000000100000000100110000000"),
    ];
    for instructions in InstructionSet::available() {
        let found = pinned.map(|(name, fugacity, chains, _)| {
            first_vertices(
                &Sweep::with_chains(&model(name, fugacity), chains).unwrap().using(instructions),
            )
        });
        assert_eq!(found, pinned.map(|(.., expected)| expected), "{instructions}");
    }
}

#[test]
fn textbook() {
    assert_eq!(
        first_vertices(&Textbook::new(&model("torus:7x7", 2.0))),
        "00101011000010010100100101001001"
    );
}
