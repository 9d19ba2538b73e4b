//! What a scan found, as JSON, as text, as a table and as a plot.

use anyhow::Result;
use chain_io::{CsvWriter, Notice, write_file};
use chain_mcmc::{Graph, ScanResult, Settings};
use chain_plot::{Axis, Plot, Series, stack};

use super::Args;
use crate::commands::hardcore::report::{Answer, with_error};
use crate::output::json::{Object, list, object};
use crate::output::report::{Cell, Report};
use crate::output::target::Target;
use crate::output::text::plural;

/// A value and its standard error.
type Estimate = Option<(f64, f64)>;

const QUANTITIES: [&str; 3] = ["density", "order |m|", "Binder ratio"];

/// The [`QUANTITIES`] of a point, as far as it has them.
fn estimates(point: &ScanResult) -> [Estimate; 3] {
    let (density, order) = (point.report.density, point.report.order);
    let [density, size] = [density, order.and_then(|order| order.estimate)]
        .map(|summary| summary.map(|summary| (summary.mean, summary.standard_error)));
    [density, size, order.and_then(|order| order.binder)]
}

pub struct Results<'a> {
    pub args: &'a Args,
    pub graphs: &'a [Graph],
    pub settings: Settings,
    pub points: Vec<ScanResult>,
}

impl Results<'_> {
    pub fn converged(&self) -> bool {
        self.points.iter().all(|point| point.report.converged)
    }

    fn name(&self, point: &ScanResult) -> String {
        self.args.graphs[point.graph].display().to_string()
    }

    fn by_graph(&self) -> impl Iterator<Item = &[ScanResult]> {
        self.points.chunk_by(|one, next| one.graph == next.graph)
    }

    fn answer<'p>(&self, point: &'p ScanResult) -> Answer<'p> {
        Answer {
            found: &point.report,
            states: self.graphs[point.graph].states(),
            settings: self.settings,
            watch: self.args.watch(),
            seconds: point.seconds,
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for (index, point) in self.points.iter().enumerate() {
            for mut notice in self.answer(point).notices() {
                // Any other notice is about the options, and so is the same at every point.
                if notice.code == "not-converged" {
                    let name = self.args.point_name(point.graph, point.report.fugacity);
                    notice.message = format!("{name}: {}", notice.message);
                } else if index > 0 {
                    continue;
                }
                notices.push(notice);
            }
        }
        notices
    }

    pub fn fields(&self, json: &mut Object) {
        json.field("seed", self.settings.seed);
        json.field("converged", self.converged());
        let points = self.points.iter().map(|point| {
            object(|json| {
                json.field("graph", self.name(point));
                self.answer(point).fields(json);
            })
        });
        // No format of -o holds all that these do, so they are printed with it too.
        json.field("points", list(points));
    }

    pub fn describe(&self, report: &mut Report) {
        for points in self.by_graph() {
            let first = &points[0];
            let vertices = plural(first.report.vertices as u64, "vertex");
            let chains = plural(first.report.chains as u64, "chain");
            report.heading(format_args!("{} ({vertices}, {chains})", self.name(first)));
            let shown = if first.report.order.is_some() { QUANTITIES.len() } else { 1 };
            let row = |point: &ScanResult| {
                let mut row =
                    vec![Cell::number(point.report.fugacity), Cell::whole(point.report.sweeps)];
                if point.report.converged {
                    row.extend(estimates(point)[..shown].iter().map(|estimate| {
                        Cell::text(
                            estimate.map_or("-".into(), |(value, error)| with_error(value, error)),
                        )
                    }));
                } else {
                    row.push(Cell::text("not converged"));
                }
                row
            };
            let header = [&["fugacity", "sweeps"], &QUANTITIES[..shown]].concat();
            report.whole_table(&header, points.iter().map(row).collect());
        }
        report.gap();
        let converged = self.points.iter().filter(|point| point.report.converged).count();
        let all = plural(self.points.len() as u64, "point");
        report.verdict("Converged", self.converged(), format_args!("{converged} of {all}"));
        report.fact("Seed", self.settings.seed);
        if self.args.options.marginals {
            report.fact("Marginals", "--json gives them");
        }
    }

    pub fn write(&self, target: &Target) -> Result<()> {
        match target.format {
            "csv" => self.write_table(target),
            _ => target.write_text(&self.plots()),
        }
    }

    fn write_table(&self, target: &Target) -> Result<()> {
        const HEADER: &str = "graph,vertices,fugacity,converged,density,density_error,order,\
                              order_error,binder,binder_error,chains,sweeps,burn_in,seed";
        Ok(write_file(&target.path, |out| {
            let mut csv = CsvWriter::new(out);
            csv.header(&HEADER.split(',').collect::<Vec<_>>())?;
            for point in &self.points {
                let found = &point.report;
                csv.text(&self.name(point)).integer(found.vertices as u64).number(found.fugacity);
                csv.text(&found.converged.to_string());
                for estimate in estimates(point) {
                    match estimate {
                        Some((value, error)) => csv.number(value).number(error),
                        None => csv.empty().empty(),
                    };
                }
                csv.integer(found.chains as u64).integer(found.sweeps).integer(found.burn_in);
                csv.integer(found.seed).end_row()?;
            }
            csv.finish()
        })?)
    }

    /// The Binder ratios, if a graph has them, above the densities.
    fn plots(&self) -> String {
        let plot = |title: &str, quantity: usize| {
            let curves = self.by_graph().enumerate().filter_map(|(colour, points)| {
                let known =
                    |point: &ScanResult| Some((point.report.fugacity, estimates(point)[quantity]?));
                let mut known: Vec<_> = points.iter().filter_map(known).collect();
                known.sort_by(|one, other| one.0.total_cmp(&other.0));
                let dots = known.iter().map(|&(fugacity, (value, _))| (fugacity, value));
                let errors = known.iter().map(|&(_, (_, error))| error);
                let curve = Series::joined_dots(&self.name(&points[0]), dots).with_errors(errors);
                (!known.is_empty()).then(|| curve.coloured(colour))
            });
            let left_out = if self.converged() { "" } else { ", where they converged" };
            let [x, y] = ["fugacity", QUANTITIES[quantity]].map(Axis::linear);
            Plot::new(&format!("{title}{left_out}"), x, y).with_all(curves)
        };
        let has_order = self.graphs.iter().any(Graph::is_bipartite);
        stack(&[plot("Binder ratios", 2), plot("Densities", 0)][usize::from(!has_order)..])
    }
}
