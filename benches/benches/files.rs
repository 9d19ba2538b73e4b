//! Reading and fitting, in bytes a second, beside a plain count of the same file's lines.

use std::fmt::Write;
use std::hint::black_box;

use chain_io::{
    ChainOptions, FitOptions, GraphOptions, Numbers, Source, fit, read_chain, read_graph,
};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;

const STATES: usize = 200_000;
const DEGREE: usize = 10;

/// A header, and then a line for each of `count` rows, from its index and two random numbers.
fn text(header: &str, count: usize, line: impl Fn(usize, usize, f64) -> String) -> Vec<u8> {
    let (mut random, mut text) = (chain_core::stream(1, 0), header.to_owned());
    for index in 0..count {
        writeln!(text, "{}", line(index, random.random_range(0..STATES), random.random())).unwrap();
    }
    text.into()
}

fn measure<T>(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    bytes: &[u8],
    read: impl Fn(Source) -> T,
) {
    let mut group = criterion.benchmark_group(group);
    group.sample_size(10).throughput(Throughput::BytesDecimal(bytes.len() as u64));
    group.bench_function(name, |bencher| bencher.iter(|| read(Source::Bytes { name, bytes })));
}

fn reading(criterion: &mut Criterion) {
    let count = STATES * DEGREE;
    let row = |index: usize| index / DEGREE;
    let cells = |_, seed: usize, chance: f64| {
        (1..=1000).map(|to| (chance / (to + seed) as f64).to_string()).collect::<Vec<_>>().join(",")
    };
    let chains = [
        (
            "sorted.mtx",
            text(&format!("{STATES} {STATES} {count}\n"), count, |at, to, p| {
                format!("{} {} {p:e}", row(at) + 1, to + 1)
            }),
        ),
        ("storm.tra", text("dtmc\n", count, |at, to, p| format!("{} {to} {p:.6}", row(at)))),
        ("list.csv", text("from,to,p\n", count, |at, to, p| format!("s{},s{to},{p}", row(at)))),
        (
            "long-names.csv",
            text("from;to;p\n", count, |at, to, p| {
                format!("\"/shop/item/{}\";\"/shop/item/{to}\";{p:.4}", row(at)).replace('.', ",")
            }),
        ),
        ("table.csv", text("", 1000, cells)),
    ];
    let options = ChainOptions { numbers: Numbers::Weights, ..ChainOptions::default() };
    for (name, bytes) in &chains {
        measure(criterion, "read", name, bytes, |source| read_chain(source, &options).unwrap());
    }
    let first = &chains[0].1;
    measure(criterion, "read", "line-count", first, |_| {
        black_box(first).iter().filter(|&&byte| byte == b'\n').count()
    });

    let graphs = [
        ("directed.edges", true, text("", count, |at, to, _| format!("{}\t{to}", row(at)))),
        ("undirected.edges", false, text("", count, |at, to, _| format!("{}\t{to}", row(at)))),
        (
            "dimacs.col",
            false,
            text(&format!("p edge {STATES} {count}\n"), count, |at, to, _| {
                format!("e {} {}", row(at) + 1, to + 1)
            }),
        ),
    ];
    for (name, directed, bytes) in graphs {
        let options = GraphOptions { directed: Some(directed), ..GraphOptions::default() };
        measure(criterion, "read", name, &bytes, |source| read_graph(source, &options).unwrap());
    }
}

fn fitting(criterion: &mut Criterion) {
    let name = |name: &str| Some(name.to_owned());
    let lines = text("", 4_000_000, |_, state, _| format!("page{}", state % 300));
    let log = text("time,user,page\n", 1_000_000, |at, user, p| {
        let (day, second) = (1 + at % 28, at % 3600);
        format!(
            "2024-05-{day:02} 12:{:02}:{:02},u{user},page{}",
            second / 60,
            second % 60,
            (p * 300.0) as u32
        )
    });
    let grouped = FitOptions { column: name("page"), by: name("user"), ..FitOptions::default() };
    let ordered = FitOptions { order_by: name("time"), ..grouped.clone() };
    for (name, bytes, options) in [
        ("lines.txt", &lines, FitOptions::default()),
        ("grouped.csv", &log, grouped),
        ("ordered.csv", &log, ordered),
    ] {
        measure(criterion, "fit", name, bytes, |source| fit([source], &options).unwrap());
    }
}

criterion_group!(benches, reading, fitting);
criterion_main!(benches);
