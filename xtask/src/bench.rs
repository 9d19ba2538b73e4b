//! `cargo xtask bench`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::workspace::{self, cargo, print_table};

/// A smaller change is put down to the machine, whatever the intervals say.
const NOISE: f64 = 0.05;

/// Run the benchmarks, and gather criterion's results into one table
#[derive(clap::Args)]
pub struct Args {
    /// Only the benchmarks whose names match this regular expression
    #[arg(conflicts_with = "no_run")]
    filter: Option<String>,
    /// Only this file of benches/benches, such as `count`
    #[arg(long, conflicts_with = "no_run")]
    bench: Option<String>,
    /// Run nothing, and show the latest results
    #[arg(long)]
    no_run: bool,
    /// Compare with the baseline in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Save the results to this file, as a baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

/// The mean nanoseconds of an iteration with their 95% interval, and the items that it handles.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Timing {
    mean: f64,
    low: f64,
    high: f64,
    items: Option<u64>,
}

type Timings = BTreeMap<String, Timing>;

pub fn run(args: Args) -> Result<()> {
    let baseline: Option<Timings> = args.baseline.as_deref().map(read_json).transpose()?;
    let results = workspace::target().join("criterion");
    let mut since = SystemTime::UNIX_EPOCH;
    if !args.no_run {
        since = SystemTime::now();
        let mut command = cargo(&["bench", "--package", "chain-benches", "--bench"]);
        command.arg(args.bench.as_deref().unwrap_or("*")).arg("--").args(args.filter);
        workspace::run(command.env("CRITERION_HOME", &results))?;
    }
    let timings = gather(&results, since)?;
    ensure!(!timings.is_empty(), "there are no such results in {}", results.display());

    let rows = timings.iter().map(|(name, timing)| {
        let spread = format!("±{:.1}%", 50.0 * (timing.high - timing.low) / timing.mean);
        let each = timing.items.map(|items| duration(timing.mean / items as f64));
        let before = baseline.as_ref().map(|baseline| baseline.get(name));
        let change = before.map(|before| before.map_or("new".into(), |&old| change(old, *timing)));
        [
            name.clone(),
            duration(timing.mean),
            spread,
            each.unwrap_or_default(),
            change.unwrap_or_default(),
        ]
    });
    let last = if baseline.is_some() { "against the baseline" } else { "" };
    print_table(["benchmark", "time", "", "an item", last], rows);
    if let Some(path) = args.save {
        fs::write(&path, serde_json::to_string_pretty(&timings)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// The results written since then. Criterion keeps each benchmark's latest in a folder `new`.
fn gather(results: &Path, since: SystemTime) -> Result<Timings> {
    let mut timings = Timings::new();
    for entry in walkdir::WalkDir::new(results).into_iter().flatten() {
        let path = entry.path();
        if path.ends_with("new/estimates.json") && entry.metadata()?.modified()? >= since {
            let about: serde_json::Value = read_json(&path.with_file_name("benchmark.json"))?;
            let estimates: serde_json::Value = read_json(path)?;
            let found =
                about["full_id"].as_str().zip(timing(&estimates["mean"], &about["throughput"]));
            let (name, timing) =
                found.with_context(|| format!("cannot follow {}", path.display()))?;
            timings.insert(name.to_owned(), timing);
        }
    }
    Ok(timings)
}

fn timing(mean: &serde_json::Value, throughput: &serde_json::Value) -> Option<Timing> {
    Some(Timing {
        mean: mean["point_estimate"].as_f64()?,
        low: mean["confidence_interval"]["lower_bound"].as_f64()?,
        high: mean["confidence_interval"]["upper_bound"].as_f64()?,
        items: throughput.as_object().and_then(|kinds| kinds.values().next()?.as_u64()),
    })
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn change(before: Timing, now: Timing) -> String {
    if now.low > before.high * (1.0 + NOISE) {
        format!("{:.2} times slower", now.mean / before.mean)
    } else if before.low > now.high * (1.0 + NOISE) {
        format!("{:.2} times faster", before.mean / now.mean)
    } else {
        "no clear change".into()
    }
}

fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns")];
    let (size, unit) = units.into_iter().find(|unit| nanoseconds >= unit.0).unwrap_or((1e-3, "ps"));
    format!("{:6.2} {unit}", nanoseconds / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_beyond_both_intervals_counts() {
        let around = |mean: f64| Timing { mean, low: 0.9 * mean, high: 1.1 * mean, items: None };
        assert_eq!(change(around(100.0), around(125.0)), "no clear change");
        assert_eq!(change(around(100.0), around(150.0)), "1.50 times slower");
        assert_eq!(change(around(100.0), around(50.0)), "2.00 times faster");
    }
}
