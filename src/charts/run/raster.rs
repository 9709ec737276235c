//! Spike rasters, with the rate of the population beneath.

use super::Run;
use super::clock::Clock;
use super::page::{Flow, Study, Topical};
use crate::charts::Sketch;
use crate::charts::draw::colour::INK;
use crate::charts::draw::number::{counted, short};
use crate::charts::draw::{Axis, Mark, Panel};
use crate::model::Population;
use crate::simulation::{Span, SpikeTrack};

const CAPTION: &str = "Spikes, a row for each neuron, above the rate of the neurons shown. Where all spikes \
    would merge into a block, only the end of the run or phase is shown.";

/// The outcome holds the spikes of this many neurons.
const NEURONS: usize = 1000;
/// What a plot as wide as the page can hold apart, in all and in one row.
const MOST_SPIKES: usize = 12_000;
const MOST_IN_A_ROW: usize = 150;
/// The rate of fewer neurons says no more than their raster.
const FEWEST_FOR_A_RATE: usize = 8;
/// With more phases than this, only the end of the run is shown.
const MOST_PHASES: usize = 3;

pub fn sketches(study: &Study) -> Vec<Sketch> {
    let mut panels = Vec::new();
    for run in study.runs {
        let is_phased = (2..=MOST_PHASES).contains(&run.outcome.phases.len());
        let spans =
            if is_phased { &run.outcome.phases[..] } else { std::slice::from_ref(&run.outcome.whole) };
        let across = if study.runs.len() > 1 { study.runs.len().min(3) } else { spans.len() };
        panels.extend(rasters(run, spans, across));
    }
    let mut grids = study.grids(panels, Flow::Stacked);
    for grid in grids.iter_mut().filter(|grid| study.runs.len() == 1 && grid.panels.len() > 1) {
        let phases = study.runs[0].outcome.phases.len();
        grid.columns = if (2..=MOST_PHASES).contains(&phases) { phases } else { grid.columns };
        grid.height = if grid.columns > 1 { 0.9 } else { 0.65 };
    }
    study.pages(grids, CAPTION)
}

/// Population by population, a panel for each span, of which `across` share the width of the page.
fn rasters(run: &Run, spans: &[Span], across: usize) -> Vec<Topical> {
    let populations = &run.network.circuit().populations;
    let windows: Vec<[u64; 2]> = spans.iter().map(|span| window(span, populations, across)).collect();
    let mut panels = Vec::new();
    for (index, population) in populations.iter().enumerate() {
        for (phase, (span, &window)) in spans.iter().zip(&windows).enumerate() {
            let Some(spikes) = span.populations.get(index).and_then(|track| track.spikes.as_ref()) else {
                continue;
            };
            let panel = panel(run, population, spikes, window).title(run.heading(&population.name));
            panels.push((format!("{} {phase}", population.name), panel));
        }
    }
    panels
}

/// The steps at the end of a span in which every population's spikes stay apart.
fn window(span: &Span, populations: &[Population], across: usize) -> [u64; 2] {
    let starts = populations.iter().zip(&span.populations).filter_map(|(population, track)| {
        let raster = &track.spikes.as_ref()?.raster;
        let most = MOST_SPIKES.min(MOST_IN_A_ROW * population.size) / across;
        Some(raster[raster.len().checked_sub(most + 1)?].0)
    });
    let Some(start) = starts.max() else { return [span.start(), span.end()] };
    let length = span.end().saturating_sub(start).max(1);
    let unit = 10u64.pow(length.ilog10());
    [span.end().saturating_sub(length / unit * unit), span.end()]
}

fn panel(run: &Run, population: &Population, spikes: &SpikeTrack, [start, end]: [u64; 2]) -> Panel {
    let clock = Clock::over(run, [start, end]);
    let neurons = population.size.min(NEURONS);
    let shown = &spikes.raster[spikes.raster.partition_point(|&(step, _)| step < start)..];
    let hertz = |spikes: usize, steps: u64| {
        spikes as f64 / (neurons as f64 * steps as f64 * run.network.step_length())
    };
    let which = if neurons < population.size { "the first " } else { "" };
    let rate = short(hertz(shown.len(), (end - start).max(1)));
    let dots = shown.iter().map(|&(step, neuron)| [clock.at(step), f64::from(neuron)]);
    let mut panel = clock
        .panel(Axis::indices(if neurons > 3 { "Neuron" } else { "" }, neurons))
        .note(format!("{which}{}, {rate} Hz", counted(neurons as u64, "neuron")))
        .with([Mark::spikes(dots).colour(INK).column("Neuron")]);
    panel.height = (0.2 + 0.1 * neurons as f64).min(1.0);
    if neurons >= FEWEST_FOR_A_RATE {
        let width = (end - start).div_ceil((shown.len() as u64 / 8).clamp(20, 200)).max(1);
        let before = |step: u64| shown.partition_point(|spike| spike.0 < step);
        let bins = (start..end).step_by(width as usize).map(|from| {
            let to = end.min(from + width);
            [clock.at(from).midpoint(clock.at(to)), hertz(before(to) - before(from), to - from)]
        });
        panel.strip =
            Some((Axis::new("Hz").including([0.0]), vec![Mark::line(bins).width(0.9).column("Rate (Hz)")]));
    }
    panel
}
