//! Files of many blocks, which are parsed in parallel.

use std::collections::BTreeMap;
use std::fmt::Write;

use chain_core::Chain;
use chain_io::{FitOptions, GraphOptions, fit, limits, read_chain, read_graph};

use crate::support::*;

/// Pairs of numbers below `size` that look random.
fn pairs(count: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    let mix = move |seed: u64| (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) % size;
    (0..count).map(move |index| (mix(index * index + 1), mix(index.pow(2) * 31 + index)))
}

#[test]
fn a_shuffled_list_adds_up_as_a_map_does() {
    for (ending, prefix) in [("\n", ""), ("\r\n", "state "), ("\r", "é")] {
        let (mut text, mut expected, mut order) =
            (String::new(), BTreeMap::new(), chain_core::Names::default());
        for (index, (from, to)) in pairs(150_000, 700).enumerate() {
            let (from, to) = (format!("{prefix}{from}"), format!("{prefix}{to}"));
            write!(text, "{from},{to},{}{ending}", index % 5).unwrap();
            *expected
                .entry((order.intern(&from) as usize, order.intern(&to) as usize))
                .or_insert(0.0) += (index % 5) as f64;
        }
        let read = read_chain(source("p.csv", text.as_bytes()), &Flags("normalize absorb").chain())
            .unwrap()
            .model;
        let expected = chain_core::Weights::from_triplets(
            order.len(),
            expected.into_iter().map(|((from, to), sum)| (from, to, sum)),
        );
        assert!(
            read.weights()
                == chain_core::TransitionMatrix::from_weights(expected.unwrap()).unwrap().weights()
        );
        assert!(*read.states() == order.into());

        text += "x,y,oops";
        assert_eq!(
            read_chain(source("p.csv", text.as_bytes()), &Default::default()).unwrap_err().line(),
            Some(150_001)
        );
    }
}

#[test]
fn many_names_short_and_long_keep_their_order_and_their_transitions() {
    let name = |state: u64| match state % 3 {
        0 => state.to_string(),
        1 => format!("s{state}"),
        _ => format!("a name of more than twelve bytes {state}"),
    };
    let (mut text, mut order, mut expected) =
        (String::new(), chain_core::Names::default(), BTreeMap::new());
    for (from, to) in pairs(150_000, 30_000).map(|(from, to)| (name(from), name(to))) {
        writeln!(text, "{from},{to},1").unwrap();
        expected.insert((order.intern(&from) as usize, order.intern(&to) as usize), 1.0);
    }
    let options = chain_io::GraphOptions { directed: Some(true), ..Default::default() };
    let read = chain_io::read_graph(source("p.edges", text.as_bytes()), &options).unwrap().network;
    assert!(read.weights().entries().map(|(from, to, weight)| ((from, to), weight)).eq(expected));
    assert!(*read.states() == order.into());
}

#[test]
fn an_undirected_graph_is_its_set_of_pairs() {
    let text: String = pairs(200_000, 3000).map(|(from, to)| format!("{from}\t{to}\n")).collect();
    let options = GraphOptions { directed: Some(false), ..GraphOptions::default() };
    let graph = read_graph(source("g.txt", &gzipped(text.as_bytes())), &options).unwrap().network;
    let id = |vertex| graph.states().name(vertex).parse::<u64>().unwrap();
    let found: BTreeMap<_, _> =
        graph.weights().entries().map(|(from, to, weight)| ((id(from), id(to)), weight)).collect();
    assert!(
        found
            == pairs(200_000, 3000)
                .flat_map(|(from, to)| [((from, to), 1.0), ((to, from), 1.0)])
                .collect()
    );
}

#[test]
fn wide_tables_are_matched_by_name_whether_full_or_sparse() {
    let size = 400;
    for spacing in [1, 50] {
        let cell = |from: usize, to: usize| {
            if (from + to).is_multiple_of(spacing) { from * 7 % 11 + to + 1 } else { 0 }
        };
        let mut text: String =
            (0..size).rev().map(|to| format!(",s{to}")).chain([",Total\n".into()]).collect();
        for from in 0..size {
            let cells: String =
                (0..size).rev().map(|to| format!(",{:.2}", cell(from, to) as f64)).collect();
            writeln!(text, "s{from}{cells},{}", (0..size).map(|to| cell(from, to)).sum::<usize>())
                .unwrap();
        }
        let read =
            read_chain(source("p.csv", text.as_bytes()), &Flags("rates").chain()).unwrap().model;
        let expected = (0..size * size)
            .map(|at| (at / size, at % size))
            .filter(|&(from, to)| from != to && cell(from, to) > 0);
        assert!(read.weights().entries().eq(expected.map(|(from, to)| (
            from,
            to,
            cell(from, to) as f64
        ))));
    }
}

#[test]
fn a_long_log_is_counted_as_a_map_does() {
    let events: Vec<_> = pairs(120_000, 1500).collect();
    let (mut last, mut expected) = (BTreeMap::new(), BTreeMap::new());
    for &(who, state) in &events {
        if let Some(earlier) = last.insert(who, state) {
            *expected.entry((earlier, state)).or_insert(0.0) += 1.0;
        }
    }
    let row = |(time, (who, state)): (usize, &(u64, u64))| format!("{time},u{who},{state}\n");
    let name = |name: &str| Some(name.to_owned());
    let forwards: String = events.iter().enumerate().map(row).collect();
    let backwards: String = events.iter().enumerate().rev().map(row).collect();
    for (rows, order_by) in [(forwards, None), (backwards, name("t"))] {
        let options =
            FitOptions { column: name("s"), by: name("who"), order_by, ..FitOptions::default() };
        let counts = fit([source("log.csv", format!("t,who,s\n{rows}").as_bytes())], &options)
            .unwrap()
            .counts;
        let id = |state| counts.states().name(state).parse::<u64>().unwrap();
        assert!(
            counts
                .weights()
                .entries()
                .map(|(from, to, count)| ((id(from), id(to)), count))
                .collect::<BTreeMap<_, _>>()
                == expected
        );
    }
}

#[test]
fn endless_lines_and_rows_are_refused() {
    let endless = vec![b'7'; limits::MAX_LINE_BYTES + 1];
    check(
        chain,
        "p.csv",
        &[
            (&endless[..], "", "!p.csv:1:|limit"),
            ("1,".repeat(limits::MAX_COLUMNS + 1).as_bytes(), "", "!limit"),
        ],
    );
    check(chain, "p.mtx", &[([b"1 1 1\n", &endless[..]].concat(), "", "!p.mtx:2:|limit")]);
}
