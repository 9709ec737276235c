//! The final weights: their histogram, and where each one is.

use super::distribution::Bins;
use super::page::{Flow, Study};
use super::part::ProjectionRun;
use crate::charts::Sketch;
use crate::charts::common::{cross_hairs, evenly};
use crate::charts::draw::number::{count, counted};
use crate::charts::draw::{Axis, Cells, Mark, Marker, Panel, extent};
use crate::simulation::Weights;

const CAPTION: &str = "The weights at the end of the run: their histogram, and where each one is. \
    In a heat map grey means no synapse, and a large one shows the mean of each block of synapses.";

const FIELDS_CAPTION: &str = "Receptive fields: the final weights of each target as a picture of its source, \
    on one colour scale. The targets run from left to right, row by row.";

const MATRIX_CELLS: usize = 128;
/// The most pixels along a side of the receptive fields together.
const FIELD_CELLS: usize = 240;
const MOST_FIELDS: usize = 100;
const MOST_BARS: usize = 64;
const MOST_DOTS: usize = 2000;

pub fn sketches(study: &Study) -> Vec<Sketch> {
    let (mut panels, mut fields) = (Vec::new(), Vec::new());
    // The trajectory of a single synapse already says all there is.
    for part in study.projections().into_iter().filter(|part| part.track.synapses.len() > 1) {
        let titled = |topic: &str, panel: Panel| {
            (format!("{topic} {}", part.name()), panel.title(study.heading(&part)))
        };
        let Some(weights) = part.run.weights.get(part.index).or(part.track.last.as_ref()) else {
            panels.push(titled("histogram", sampled_histogram(&part)));
            continue;
        };
        let all = Final { part, weights };
        panels.push(titled("histogram", histogram(&part, || all.entries().map(|(_, _, weight)| weight))));
        match all.shape() {
            _ if part.last_stats().count == 0 => {}
            Some(shape) => fields.push(titled("fields", all.fields(shape))),
            None => panels.push(titled("map", all.map())),
        }
    }
    let enlarged = study.grids(fields, Flow::Pairs).into_iter().map(|grid| grid.columns(2).height(2.0));
    let fields = study
        .pages(enlarged, FIELDS_CAPTION)
        .into_iter()
        .map(|page| Sketch { name: "fields".into(), ..page });
    fields.chain(study.pages(study.grids(panels, Flow::Pairs), CAPTION)).collect()
}

fn histogram<I: Iterator<Item = f64>>(part: &ProjectionRun, weights: impl Fn() -> I) -> Panel {
    let living = part.last_stats().count;
    let reach = extent(weights()).unwrap_or([0.0; 2]);
    let is_near = |bound: &f64| reach.iter().any(|end| (bound - end).abs() <= 2.0 * (reach[1] - reach[0]));
    let bounds = part.near_bounds().filter(|bound| is_near(bound) || reach[0] == reach[1]);
    let bins = Bins::over(reach.into_iter().chain(bounds), living as usize);
    let edges = bins.edges();
    let bars = edges.windows(2).zip(bins.tally(weights())).map(|(edges, count)| [edges[0], edges[1], count]);
    let bars: Vec<[f64; 3]> = bars.collect();
    let tallest = bars.iter().map(|bar| bar[2]).fold(1.0, f64::max);
    Panel::new(Axis::new("Final weight"), Axis::new("Synapses").whole().range([0.0, 1.05 * tallest]))
        .note(counted(living, "synapse"))
        .with([Mark::bars(bars)])
}

fn sampled_histogram(part: &ProjectionRun) -> Panel {
    let weights = &part.track.weights;
    let last = || weights.rows().checked_sub(1).into_iter().flat_map(|row| part.living(weights, row));
    let note =
        format!("a sample of {} among {}", count(last().count() as u64), count(part.last_stats().count));
    histogram(part, last).note(note)
}

struct Final<'a> {
    part: ProjectionRun<'a>,
    weights: &'a Weights,
}

impl Final<'_> {
    /// `(pre, post, weight)` of the synapses that exist.
    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let projection = self.part.projection;
        let has_gap = !projection.self_connections && matches!(self.weights, Weights::Matrix { .. });
        let is_gap =
            move |pre, post| has_gap && projection.from.range.start + pre == projection.to.range.start + post;
        self.weights
            .entries()
            .filter(move |&(pre, post, weight)| !is_gap(pre, post) && !self.part.is_pruned(weight))
    }

    /// Of the source, where the projection takes all of it.
    fn shape(&self) -> Option<[usize; 2]> {
        let from = &self.part.projection.from;
        let source = &self.part.run.network.circuit().populations[from.population];
        source.shape.filter(|_| from.size() == source.size)
    }

    fn map(&self) -> Panel {
        let (from, to) = (&self.part.projection.from, &self.part.projection.to);
        let populations = &self.part.run.network.circuit().populations;
        let sources = Axis::indices(format!("Source in {}", populations[from.population].name), from.size());
        let targets = Axis::indices(format!("Target in {}", populations[to.population].name), to.size());
        match (from.size(), to.size()) {
            (_, 1) => profile(sources, self.entries().map(|(pre, _, weight)| (pre, weight))),
            (1, _) => profile(targets, self.entries().map(|(_, post, weight)| (post, weight))),
            _ => {
                let entries = self.entries().map(|(pre, post, weight)| (post, pre, weight));
                let size = [to.size(), from.size()];
                let label = if size.iter().any(|&side| side > MATRIX_CELLS) {
                    "Mean weight of a block"
                } else {
                    "Final weight"
                };
                let cells = Cells::averaged(size, MATRIX_CELLS, entries, label);
                Panel::new(sources, targets.reversed()).with([Mark::cells(cells)])
            }
        }
    }

    /// Each target's weights as a picture, in rows with a pixel between them.
    fn fields(&self, [height, width]: [usize; 2]) -> Panel {
        let targets = self.part.projection.to.size();
        let fitting = |side: usize| (FIELD_CELLS / (side + 1)).max(1);
        let shown = targets.min(fitting(height) * fitting(width)).min(MOST_FIELDS);
        let across = fields_across(shown).min(fitting(width));
        let size = [shown.div_ceil(across) * (height + 1) - 1, across * (width + 1) - 1];
        let placed = self.entries().filter(|&(_, post, _)| post < shown).map(|(pre, post, weight)| {
            (post / across * (height + 1) + pre / width, post % across * (width + 1) + pre % width, weight)
        });
        let cells = Cells::averaged(size, FIELD_CELLS, placed, "Final weight");
        let axis = |side: usize| Axis::hidden().range([-0.5, side as f64 - 0.5]);
        let which = if shown < targets { "the first " } else { "" };
        Panel::new(axis(size[1]), axis(size[0]).reversed())
            .square()
            .note(format!("{which}{}", counted(shown as u64, "receptive field")))
            .with([Mark::cells(cells)])
    }
}

/// About a square, or a little wider where that fills the last row.
fn fields_across(fields: usize) -> usize {
    let side = (fields as f64).sqrt().ceil() as usize;
    (side..=side * 3 / 2).find(|across| fields.is_multiple_of(*across)).unwrap_or(side)
}

/// Weight against index, where one side is a single neuron.
fn profile(x: Axis, weights: impl Iterator<Item = (usize, f64)>) -> Panel {
    let points: Vec<[f64; 2]> = weights.map(|(index, weight)| [index as f64, weight]).collect();
    let panel = Panel::new(x, Axis::new("Final weight").including([0.0]));
    if points.len() <= MOST_BARS {
        let [level, _] = cross_hairs();
        return panel
            .with([Mark::bars(points.iter().map(|&[x, weight]| [x - 0.38, x + 0.38, weight])), level]);
    }
    let dots = Mark::points(evenly(points.len(), MOST_DOTS).map(|k| points[k]), Marker::Dot).width(0.55);
    let note = if points.len() > MOST_DOTS { format!("a sample of {MOST_DOTS}") } else { String::new() };
    panel.note(note).with([dots])
}
