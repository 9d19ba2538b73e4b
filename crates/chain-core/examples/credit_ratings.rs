//! The chance that a bond has defaulted, year by year. The figures are made up.

use chain_core::{Chain, Error, TransitionMatrix};

fn main() -> Result<(), Error> {
    let yearly = [
        [0.92, 0.07, 0.009, 0.001],
        [0.04, 0.88, 0.07, 0.01],
        [0.0, 0.10, 0.78, 0.12],
        [0.0, 0.0, 0.0, 1.0],
    ];
    let ratings = TransitionMatrix::from_rows(yearly)?.named(["A", "B", "C", "default"])?;
    let (today, default) = (ratings.start_at("B")?, ratings.state("default")?);
    for years in [1, 5, 10, 30] {
        let forecast = ratings.distribution_after(&today, years)?;
        println!("{years:2} years: {:5.1}%", 100.0 * forecast[default]);
    }
    Ok(())
}
