//! The charts of simulated networks.

mod activity;
mod clock;
mod distribution;
mod final_weights;
mod norm;
mod notation;
mod page;
mod part;
mod raster;
mod variables;
mod weights;
mod window;

use rayon::prelude::*;

use self::page::Study;
use super::{Chart, Sketch, render};
use crate::analysis::{Forecast, Summary};
use crate::model::{ChartKind, ChartSettings, Network};
use crate::simulation::{Outcome, Weights};

/// What one run found, also an unfinished one.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// Of the variant, or of whatever tells runs apart.
    pub name: Option<&'a str>,
    pub network: &'a Network,
    pub outcome: &'a Outcome,
    pub summary: &'a Summary,
    /// One for each projection. It may be empty.
    pub forecasts: &'a [Option<Forecast>],
    /// Each projection's final weights. It may be empty: one that is too large for the outcome
    /// then gets a histogram of a sample, and no heat map.
    pub weights: &'a [Weights],
}

type Sketcher = fn(&Study) -> Vec<Sketch>;

/// In the order of the report.
const KINDS: [(ChartKind, Sketcher); 8] = [
    (ChartKind::Weights, weights::sketches),
    (ChartKind::Norm, norm::sketches),
    (ChartKind::Distribution, distribution::sketches),
    (ChartKind::Final, final_weights::sketches),
    (ChartKind::Raster, raster::sketches),
    (ChartKind::Activity, activity::sketches),
    (ChartKind::Variables, variables::sketches),
    (ChartKind::Window, window::sketches),
];

/// The charts of one run, or of several side by side, whose parts are matched by name.
pub fn of_runs(title: Option<&str>, runs: &[Run], settings: &ChartSettings) -> Vec<Chart> {
    let wanted = KINDS.par_iter().filter(|(kind, _)| settings.draws(*kind));
    let sketches = wanted.flat_map_iter(|&(kind, sketcher)| sketcher(&Study { kind, title, runs, settings }));
    render(sketches.collect(), settings)
}
