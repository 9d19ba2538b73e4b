//! A mixing time in each form that `mixing`, `analyze` and `hardcore mixing` give it.

use anyhow::Result;
use chain_core::{Chain, Distribution, TransitionMatrix};
use chain_io::{CsvWriter, write_file};
use chain_plot::{Axis, Plot, Series};
use chain_solve::{Mixing, MixingTime, Solver};

use crate::output::json::Object;
use crate::output::report::Report;
use crate::output::target::Target;
use crate::output::text::{number, plural, whole};

pub const DEFAULT_EPSILON: f64 = 0.25;

/// Times up to twice the mixing time, each with its distance.
pub fn distance_curve(
    solver: Solver<'_>,
    chain: &TransitionMatrix,
    start: Option<&Distribution>,
    time: MixingTime,
) -> Result<Vec<(u128, f64)>, chain_solve::Error> {
    // From the worst start, each point of a large chain costs a product of matrices.
    let points = if start.is_none() && chain.state_count() > 1000 { 20 } else { 200 };
    let end = match time {
        MixingTime::Exact(steps) => (2 * steps).max(10),
        MixingTime::Between { lower, .. } => (2.0 * lower) as u64,
        MixingTime::Never(_) => points.min(50),
    };
    let stride = end.div_ceil(points).max(1);
    let distances = solver.distances(chain, start, stride, end.div_ceil(stride) as usize + 1)?;
    Ok((0..).map(|point: u128| point * u128::from(stride)).zip(distances).collect())
}

pub fn write_curve(
    target: &Target,
    curve: &[(u128, f64)],
    title: &str,
    epsilon: f64,
    unit: &str,
) -> Result<()> {
    if target.format == "svg" {
        let plot = Plot::new(
            title,
            Axis::whole(&format!("{unit}s")),
            Axis::linear("total variation distance").including(0.0),
        );
        let distances =
            Series::line("distance", curve.iter().map(|&(time, distance)| (time as f64, distance)));
        return target.write_text(
            &plot
                .with(distances)
                .with(Series::level(&format!("epsilon = {}", number(epsilon)), epsilon))
                .to_svg(),
        );
    }
    Ok(write_file(&target.path, |out| {
        let mut csv = CsvWriter::new(out);
        csv.header(&[unit, "distance"])?;
        curve.iter().try_for_each(|&(time, distance)| {
            csv.text(&time.to_string()).number(distance).end_row()
        })?;
        csv.finish()
    })?)
}

pub fn mixing_fields(json: &mut Object, mixing: &Mixing, epsilon: f64) {
    json.field("epsilon", epsilon);
    json.field("exact", !matches!(mixing.time, MixingTime::Between { .. }));
    let times = match mixing.time {
        MixingTime::Exact(steps) => [Some(steps as f64); 3],
        MixingTime::Between { lower, upper } => [None, Some(lower), upper],
        MixingTime::Never(_) => [Some(f64::INFINITY); 3],
    };
    for (key, time) in ["mixing_time", "lower", "upper"].into_iter().zip(times) {
        match time {
            Some(steps) if steps <= 2f64.powi(53) => json.field(key, steps as u64),
            time => json.field(key, time),
        }
    }
    if let MixingTime::Never(obstacle) = mixing.time {
        json.field("reason", obstacle.to_string());
    }
    json.field("spectral_gap", mixing.spectral_gap);
    json.field("relaxation_time", mixing.spectral_gap.map(f64::recip));
}

pub fn mixing_facts(report: &mut Report, mixing: &Mixing, epsilon: f64, from: &str, unit: &str) {
    if let Some(gap) = mixing.spectral_gap.filter(|&gap| gap > 0.0) {
        report.fact(
            "Spectral gap",
            format_args!("{}, for a relaxation time of {}", number(gap), number(1.0 / gap)),
        );
    }
    let rounded = |steps: f64| if steps < 1e15 { whole(steps as u64) } else { number(steps) };
    let time = match mixing.time {
        MixingTime::Never(obstacle) => {
            return report.fact("Mixing time", format_args!("infinite: {obstacle}"));
        }
        MixingTime::Exact(steps) => plural(steps, unit),
        MixingTime::Between { lower, upper: Some(upper) } if rounded(lower) == rounded(upper) => {
            format!("{} {unit}s", rounded(lower))
        }
        MixingTime::Between { lower, upper: Some(upper) } => {
            format!("between {} and {} {unit}s", rounded(lower), rounded(upper))
        }
        MixingTime::Between { lower, upper: None } => {
            format!("at least {} {unit}s", rounded(lower))
        }
    };
    report.fact(
        "Mixing time",
        format_args!("{time} from {from}, to within {} in total variation", number(epsilon)),
    );
}
