//! The account of a chain's structure that `classes` and `analyze` give.

use anyhow::Result;
use chain_core::Chain;
use chain_graph::{Bipartition, Class, Classes, Exponents, Network};

use super::indices;
use crate::input::Input;
use crate::output::json::{Object, all_states, list, names, object};
use crate::output::progress::with_bar;
use crate::output::report::{Cell, Report};
use crate::output::text::{plural, some_states, whole};

/// What follows from which transitions are possible, whatever their probabilities.
pub struct Structure<'a> {
    pub classes: Classes,
    chain: &'a dyn Chain,
    exponents: Option<Exponents>,
    network: Option<&'a Network>,
    undirected: Option<Undirected>,
}

impl<'a> Structure<'a> {
    pub fn of(input: &'a Input, with_exponents: bool) -> Result<Self> {
        let chain = input.chain();
        let steps = with_exponents.then(|| input.transitions("--exponents")).transpose()?;
        let network = input.network.as_ref();
        with_bar("Finding the classes", |_| {
            let classes = Classes::of(chain)?;
            let exponents = steps.map(|chain| Exponents::of(chain, &classes)).transpose()?;
            let undirected = network.filter(|network| !network.is_directed());
            let sides = undirected.map(Undirected::of).transpose()?;
            Ok(Self { classes, chain, exponents, network, undirected: sides })
        })
    }

    pub fn fields(&self, json: &mut Object) {
        let (states, classes) = (self.chain.states(), &self.classes);
        json.field("states", states.len());
        json.field("transitions", self.chain.weights().entry_count());
        json.field("irreducible", classes.is_irreducible());
        json.field("aperiodic", classes.is_aperiodic());
        json.field("class_count", classes.count());
        json.field("closed_class_count", classes.closed().count());
        let entries = classes.iter().map(|class| {
            object(move |json| {
                json.field("states", names(states, indices(class.states)));
                json.field("closed", class.closed);
                json.field("period", class.period);
            })
        });
        json.bulk("classes", list(entries));
        json.bulk("absorbing", names(states, classes.absorbing()));
        if let Some(network) = self.network {
            json.field("graph", object(|json| self.graph_fields(network, json)));
        }
        if let Some(exponents) = &self.exponents {
            json.bulk("return_exponents", all_states(states, &exponents.returns));
            json.field("primitivity_exponent", exponents.primitivity);
        }
    }

    fn graph_fields(&self, network: &Network, json: &mut Object) {
        json.field("vertices", network.vertex_count());
        json.field("edges", network.edge_count());
        if let Some(undirected) = &self.undirected {
            json.field("connected", undirected.components == 1);
            json.field("bipartite", undirected.bipartition.is_bipartite());
        }
    }

    /// The facts at the head of a report. Those that the caller adds next line up with them.
    pub fn verdicts(&self, report: &mut Report) {
        let states = plural(self.chain.state_count() as u64, "state");
        let transitions = plural(self.chain.weights().entry_count() as u64, "transition");
        let time = if self.chain.is_continuous() { ", in continuous time" } else { "" };
        report.fact("Chain", format_args!("{states}, {transitions}{time}"));
        if let Some(network) = self.network {
            self.graph_verdicts(network, report);
        }
        report.verdict("Irreducible", self.classes.is_irreducible(), self.reachability());
        if !self.chain.is_continuous() {
            report.verdict("Aperiodic", self.classes.is_aperiodic(), self.periodicity());
        }
        let absorbing: Vec<_> = self.classes.absorbing().collect();
        if !absorbing.is_empty() {
            report.fact("Absorbing", some_states(self.chain.states(), absorbing.into_iter()));
        }
        if let Some(exponents) = &self.exponents {
            let reason = match exponents.primitivity {
                Some(power) => format!("every entry of P^m is positive from m = {power} on"),
                None => "every power of the matrix has a zero".into(),
            };
            report.verdict("Primitive", exponents.primitivity.is_some(), reason);
        }
    }

    fn graph_verdicts(&self, network: &Network, report: &mut Report) {
        let vertices = plural(network.vertex_count() as u64, "vertex");
        let kind = if network.is_directed() { "directed edge" } else { "edge" };
        let edges = plural(network.edge_count() as u64, kind);
        report.fact("Graph", format_args!("{vertices}, {edges}"));
        let Some(Undirected { components, bipartition }) = &self.undirected else { return };
        report.verdict("Connected", *components == 1, plural(*components as u64, "component"));
        let reason = match bipartition {
            Bipartition::Sides(sides) => {
                let right = sides.iter().filter(|&&side| side).count() as u64;
                let sizes = [sides.len() as u64 - right, right].map(whole);
                format!("every edge joins a side of {} to a side of {}", sizes[0], sizes[1])
            }
            Bipartition::OddCycle(cycle) => {
                let through = some_states(network.states(), cycle.iter().copied());
                format!("a cycle of odd length {} runs through {through}", cycle.len())
            }
        };
        report.verdict("Bipartite", bipartition.is_bipartite(), reason);
    }

    fn reachability(&self) -> String {
        let closed = self.classes.closed().next();
        let other = closed.and_then(|closed| self.classes.iter().find(|c| c.index != closed.index));
        match closed.zip(other) {
            Some((closed, other)) => {
                format!("{} never leads to {}", self.first_state(closed), self.first_state(other))
            }
            None => "every state can reach every other".into(),
        }
    }

    fn periodicity(&self) -> String {
        let periodic = |class: Class<'_>| Some((class.index, class.period.filter(|&p| p > 1)?));
        match self.classes.iter().find_map(periodic) {
            Some((index, period)) => {
                let state = self.first_state(self.classes.get(index));
                format!("{state} can return only after a multiple of {period} steps")
            }
            None if self.classes.is_irreducible() => {
                "the possible return times have no common divisor above 1".into()
            }
            None => "no class has a period above 1".into(),
        }
    }

    fn first_state(&self, class: Class) -> String {
        format!("state {}", some_states(self.chain.states(), indices(&class.states[..1])))
    }

    /// The classes, unless there is just one, and any return exponents.
    pub fn tables(&self, report: &mut Report) {
        let states = self.chain.states();
        let optional = |value: Option<u64>| value.map_or(Cell::text("none"), Cell::whole);
        if !self.classes.is_irreducible() {
            let classes = plural(self.classes.count() as u64, "communication class");
            let closed = whole(self.classes.closed().count() as u64);
            report.heading(format_args!("{classes}, {closed} of them closed"));
            let rows = self.classes.iter().map(|class| {
                vec![
                    Cell::whole(class.index as u64),
                    Cell::text(if class.closed { "closed" } else { "transient" }),
                    optional(class.period.map(u64::from)),
                    Cell::whole(class.states.len() as u64),
                    Cell::text(some_states(states, indices(class.states))),
                ]
            });
            report.table(&["class", "kind", "period", "size", "states"], rows);
        }
        if let Some(exponents) = &self.exponents
            && exponents.returns.iter().any(Option::is_some)
        {
            report.heading("Return exponents: a return is possible at every step from this one on");
            let rows = states.iter().zip(&exponents.returns);
            let rows = rows.map(|(name, &exponent)| vec![Cell::text(name), optional(exponent)]);
            report.table(&["state", "exponent"], rows);
        }
    }
}

/// What is asked only of an undirected graph.
struct Undirected {
    components: usize,
    bipartition: Bipartition,
}

impl Undirected {
    fn of(network: &Network) -> Result<Self> {
        Ok(Self { components: network.components()?.count(), bipartition: network.bipartition()? })
    }
}
