//! `chain draw`

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use chain_core::Chain;
use chain_graph::{Class, Classes};
use chain_plot::{Diagram, shorten};

use crate::input::ChainArgs;
use crate::output::progress::with_bar;
use crate::output::text::{plural, significant, whole};
use crate::session::{Outcome, Session, missing_output};

/// The most nodes and arrows of a picture.
#[derive(Clone, Copy)]
struct Size(usize, usize);

/// What can be read, and what `--view states` can force.
const SVG_SIZES: [Size; 2] = [Size(30, 100), Size(100, 400)];
const DOT_SIZES: [Size; 2] = [Size(200, 1000), Size(100_000, 1_000_000)];

/// Draw the state diagram
///
/// Arrows carry their probabilities, each communication class has a frame, and closed classes are
/// tinted. A chain too large to read is drawn as its graph of classes. -o takes .svg, or .dot for
/// Graphviz.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain draw weather.csv -o weather.svg
  chain draw model.tra --view classes -o model.dot")]
pub struct Args {
    /// What the nodes stand for [default: states, if that can be read]
    #[arg(long)]
    view: Option<View>,
    #[command(flatten)]
    chain: ChainArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum View {
    States,
    Classes,
}

impl Size {
    fn holds(self, chain: &dyn Chain) -> bool {
        chain.state_count() <= self.0 && chain.weights().entry_count() <= self.1
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["svg", "dot"])?.ok_or_else(missing_output)?;
    let input = session.load(&args.chain)?;
    let chain = input.chain();
    let [readable, largest] = if target.format == "svg" { SVG_SIZES } else { DOT_SIZES };
    let view =
        args.view.unwrap_or(if readable.holds(chain) { View::States } else { View::Classes });
    let (states, transitions) = (chain.state_count(), chain.weights().entry_count());
    let size =
        format!("{}, {}", plural(states as u64, "state"), plural(transitions as u64, "transition"));
    ensure!(
        view == View::Classes || largest.holds(chain),
        "{size}: a .{} diagram of states holds at most {} and {}; give --view classes",
        target.format,
        whole(largest.0 as u64),
        whole(largest.1 as u64)
    );
    if args.view.is_none() && view == View::Classes {
        let remedy = if largest.holds(chain) { "; --view states draws them anyway" } else { "" };
        session.notice(
            "classes",
            format!("{size} are too many to read, so the classes are drawn{remedy}"),
        );
    }
    let classes = with_bar("Finding the classes", |_| Classes::of(chain))?;
    let document = with_bar("Drawing", |_| {
        let diagram = match view {
            View::States => of_states(chain, &classes, &size),
            View::Classes => of_classes(chain, &classes, readable.0 / 2),
        };
        if target.format == "svg" { diagram.to_svg() } else { diagram.to_dot() }
    });
    target.write_text(&document)?;
    let view = if view == View::States { "states" } else { "classes" };
    session.answer(
        |json| {
            json.field("view", view);
            json.field("states", states);
            json.field("transitions", transitions);
            json.field("class_count", classes.count());
        },
        |report| report.line(format_args!("Drew the {view} of a chain with {size}.")),
    )?;
    Ok(Outcome::Answered)
}

fn caption(class: Class) -> String {
    let kind = match (class.closed, class.states) {
        (true, [_]) => "absorbing",
        (true, _) => "closed",
        (false, _) => "transient",
    };
    match class.period {
        Some(period @ 2..) => format!("{kind}, period {period}"),
        _ => kind.to_owned(),
    }
}

fn of_states(chain: &dyn Chain, classes: &Classes, size: &str) -> Diagram {
    let weights = if chain.is_continuous() { "Rates" } else { "Probabilities" };
    let mut diagram = Diagram::new(&format!("{weights}: {size}"));
    let mut nodes = vec![0; chain.state_count()];
    for class in upstream_first(classes) {
        let names = class.states.iter().map(|&state| chain.states().name(state as usize));
        let added = diagram.add_group(&caption(class), class.closed, names);
        class.states.iter().zip(added).for_each(|(&state, node)| nodes[state as usize] = node);
    }
    for (from, to, weight) in chain.weights().entries() {
        diagram.add_arrow(nodes[from], nodes[to], &significant(weight, 3));
    }
    diagram
}

/// Transient classes as the chain can pass through them, and then the closed ones.
fn upstream_first(classes: &Classes) -> impl Iterator<Item = Class<'_>> {
    classes.downstream_first().rev().filter(|class| !class.closed).chain(classes.closed())
}

/// A node for each class. Of more than `most`, only the largest of each kind keep their own.
fn of_classes(chain: &dyn Chain, classes: &Classes, most: usize) -> Diagram {
    let mut is_own_node = vec![classes.count() <= most; classes.count()];
    for closed in [true, false] {
        let mut of_kind: Vec<_> = classes.iter().filter(|class| class.closed == closed).collect();
        of_kind.sort_by_key(|class| Reverse(class.states.len()));
        // Pooling a single class would only hide its name.
        let kept = most / 5 + usize::from(of_kind.len() == most / 5 + 1);
        of_kind.iter().take(kept).for_each(|class| is_own_node[class.index] = true);
    }
    let [class_count, states] =
        [(classes.count(), "communication class"), (chain.state_count(), "state")]
            .map(|(count, noun)| plural(count as u64, noun));
    let mut diagram = Diagram::new(&format!("{class_count} of {states}"));
    let mut pooled_nodes = [None; 2];
    let mut nodes = vec![0; classes.count()];
    for class in upstream_first(classes) {
        nodes[class.index] = if is_own_node[class.index] {
            let first = shorten(&chain.states().name(class.states[0] as usize), 14);
            let name = match class.states.len() - 1 {
                0 => first,
                others => format!("{first} and {} more", whole(others as u64)),
            };
            diagram.add_group(&caption(class), class.closed, [name]).start
        } else {
            *pooled_nodes[usize::from(class.closed)].get_or_insert_with(|| {
                let is_pooled =
                    |other: &Class| other.closed == class.closed && !is_own_node[other.index];
                let name = plural(classes.iter().filter(is_pooled).count() as u64, "other class");
                let kind = if class.closed { "closed" } else { "transient" };
                diagram.add_group(kind, class.closed, [name]).start
            })
        };
    }
    let condensation = classes.condensation(chain);
    let ends = condensation.raw_edges().iter().map(|edge| [edge.source(), edge.target()]);
    let arrows: BTreeSet<_> = ends.map(|ends| ends.map(|end| nodes[condensation[end]])).collect();
    for [from, to] in arrows.into_iter().filter(|[from, to]| from != to) {
        diagram.add_arrow(from, to, "");
    }
    diagram
}
