//! The values of arguments: counts, fugacities, named graphs, periods, date patterns, START and
//! STATES. The command has no library, so its parsers are compiled in from their files.

#![no_main]
#![allow(dead_code)]

#[path = "../../crates/chain-cli/src/arguments/values.rs"]
mod arguments;
#[path = "../../crates/chain-cli/src/commands/hardcore/scan/fugacities.rs"]
mod fugacities;
#[path = "../../crates/chain-cli/src/input/states.rs"]
mod states;
#[path = "../../crates/chain-cli/src/output/text.rs"]
pub mod text;

// What those files expect around them.
mod output {
    pub use crate::text;
}

mod commands {
    pub mod hardcore {
        pub fn fugacity(text: &str) -> Result<chain_mcmc::Fugacity, String> {
            chain_mcmc::Fugacity::new(crate::arguments::nonnegative(text)?)
                .map_err(|error| error.to_string())
        }
    }
}

struct Input {
    name: &'static str,
    states: States,
    labels: Labels,
}

impl Input {
    fn states(&self) -> &States {
        &self.states
    }
}

use chain_core::States;
use chain_fuzz::{pick, split};
use chain_graph::NamedGraph;
use chain_io::{DeadEnds, FitOptions, Labels, Source, fit};

fn name_states(text: &str, states: States) {
    let bytes = b"#DECLARATION\nlate never\n#END\n1 late\n2 late\n";
    let labels = Labels::read(Source::Bytes { name: "p.lab", bytes }, &states).unwrap();
    let input = Input { name: "p", states, labels };
    if let Ok(start) = input.start(text) {
        assert!((start.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    }
    assert!(input.select(&[text.to_owned()]).unwrap_or_default().iter().all(|&state| state < 3));
}

fn fit_log(times: [&str; 2], options: FitOptions) {
    let log = format!("t;s\n{};a\n{};b\n", times[0], times[1]);
    let (column, order_by) = (Some("s".into()), Some("t".into()));
    let options = FitOptions { column, order_by, dead_ends: DeadEnds::Absorb, ..options };
    drop(fit([Source::Bytes { name: "log.csv", bytes: log.as_bytes() }], &options));
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((mut choice, bytes)) = split(data) else { return };
    let Ok(text) = str::from_utf8(bytes) else { return };
    let times = pick(&mut choice, [["1", "2.5"], ["2020-01-31", "2031-03-01"]]);
    match pick(&mut choice, [0, 1, 2, 3, 4, 5, 6]) {
        0 => {
            if let (Ok(count), Ok(number)) = (arguments::count(text), arguments::nonnegative(text))
            {
                assert_eq!(count as f64, number);
            }
        }
        1 => drop(text.parse::<fugacities::Fugacities>()),
        2 => {
            if let Ok(graph) = text.parse::<NamedGraph>() {
                assert_eq!(graph.to_string().parse().ok(), Some(graph));
            }
        }
        3 => name_states(text, States::numbered(3)),
        4 => name_states(text, States::named(["sunny", "a,b", "é=1"]).unwrap()),
        5 => fit_log(times, FitOptions { every: text.parse().ok(), ..FitOptions::default() }),
        _ => fit_log(times, FitOptions { date_format: Some(text.into()), ..FitOptions::default() }),
    }
});
