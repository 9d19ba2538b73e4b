//! Tests of the public interface.

mod chains;
mod closed_forms;
mod exact;
mod iteration;
mod mixing;
mod spectrum;

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        found == expected || (found - expected).abs() <= relative * expected.abs(),
        "{found:e} is not {expected:e}"
    );
}

fn l1(first: &[f64], second: &[f64]) -> f64 {
    2.0 * chain_core::total_variation(first, second)
}
