//! LIST: fugacities and ranges of them, separated by commas.

use std::str::FromStr;

use chain_mcmc::Fugacity;

use crate::arguments::positive_count;
use crate::commands::hardcore::fugacity;

const MAX_FUGACITIES: u64 = 100_000;

#[derive(Clone)]
pub struct Fugacities(pub Vec<Fugacity>);

impl FromStr for Fugacities {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = Vec::new();
        for item in text.split(',') {
            let (from, to, count) = range(item).map_err(|error| format!("in {item:?}: {error}"))?;
            if count > MAX_FUGACITIES - all.len() as u64 {
                return Err(format!("the limit is {MAX_FUGACITIES} fugacities"));
            }
            for index in 0..count {
                all.push(match index {
                    0 => from,
                    _ if index + 1 == count => to,
                    _ => between(from.get(), to.get(), index as f64, (count - 1) as f64)?,
                });
            }
        }
        Ok(Self(all))
    }
}

fn range(item: &str) -> Result<(Fugacity, Fugacity, u64), String> {
    match item.split(':').collect::<Vec<_>>()[..] {
        [one] => fugacity(one).map(|one| (one, one, 1)),
        [from, to, count] => {
            let count = positive_count(count)
                .map_err(|error| format!("COUNT is the number of fugacities; {error}"))?;
            Ok((fugacity(from)?, fugacity(to)?, count))
        }
        _ => Err("expected a number, or FROM:TO:COUNT".into()),
    }
}

/// Rounds to 15 digits, so that a range holds the very numbers that one would type.
fn between(from: f64, to: f64, step: f64, steps: f64) -> Result<Fugacity, String> {
    fugacity(&format!("{:.14e}", from * ((steps - step) / steps) + to * (step / steps)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_round_numbers_and_both_ends() {
        let read = |text: &str| -> Vec<f64> {
            text.parse::<Fugacities>().unwrap().0.into_iter().map(Fugacity::get).collect()
        };
        assert_eq!(read("3.6:4:5"), [3.6, 3.7, 3.8, 3.9, 4.0]);
        assert_eq!(read("5, 0.3:0:4,2:2:1"), [5.0, 0.3, 0.2, 0.1, 0.0, 2.0]);
        for text in ["", "1,", "1:2", "1:2:0", "1:2:0.1", "-1,2", "nan", "1:2:3:4", "0:1:1e18"] {
            assert!(text.parse::<Fugacities>().is_err(), "{text}");
        }
    }
}
