//! One projection or population, with all that a run found about it.

use super::Run;
use crate::analysis::{Course, Growth, Verdict};
use crate::charts::draw::extent;
use crate::model::{AxisScale, Population, Projection};
use crate::simulation::{ActivityTrack, Series, WeightStats, WeightTrack};

#[derive(Clone, Copy)]
pub struct ProjectionRun<'a> {
    pub run: &'a Run<'a>,
    pub index: usize,
    pub projection: &'a Projection,
    pub track: &'a WeightTrack,
    pub verdict: Verdict,
}

#[derive(Clone, Copy)]
pub struct PopulationRun<'a> {
    pub run: &'a Run<'a>,
    pub index: usize,
    pub population: &'a Population,
    pub track: &'a ActivityTrack,
}

impl<'a> PopulationRun<'a> {
    pub fn all(run: &'a Run<'a>) -> impl Iterator<Item = Self> {
        let parts = run.network.circuit().populations.iter().zip(&run.outcome.whole.populations);
        parts.enumerate().map(move |(index, (population, track))| Self { run, index, population, track })
    }

    pub fn name(&self) -> &'a str {
        &self.population.name
    }
}

impl<'a> ProjectionRun<'a> {
    pub fn all(run: &'a Run<'a>) -> impl Iterator<Item = Self> {
        let parts = run.network.circuit().projections.iter().zip(&run.outcome.whole.projections);
        parts.enumerate().filter_map(move |(index, (projection, track))| {
            let verdict = run.summary.whole.projections.get(&projection.name)?.verdict;
            Some(Self { run, index, projection, track, verdict })
        })
    }

    pub fn name(&self) -> &'a str {
        &self.projection.name
    }

    pub fn is_plastic(&self) -> bool {
        self.projection.is_plastic()
    }

    pub fn grows_exponentially(&self) -> bool {
        self.verdict.growth == Some(Growth::Exponential)
    }

    pub fn needs_log(&self, scale: AxisScale) -> bool {
        scale == AxisScale::Log || (scale == AxisScale::Auto && self.grows_exponentially())
    }

    pub fn times(&self) -> &'a [u64] {
        &self.run.outcome.whole.times
    }

    pub fn last_stats(&self) -> WeightStats {
        self.track.stats.last().copied().unwrap_or_default()
    }

    pub fn theory(&self) -> Option<&'a Course> {
        Some(&self.run.forecasts.get(self.index)?.as_ref()?.course).filter(|course| course.times.len() > 1)
    }

    /// Whether a weight as recorded stands for a pruned synapse.
    pub fn is_pruned(&self, weight: f64) -> bool {
        weight == 0.0 && self.projection.prune.is_some()
    }

    /// The weights in one row of `weights`, without the pruned ones.
    pub fn living(&self, weights: &'a Series, row: usize) -> impl Iterator<Item = f64> {
        weights.row(row).iter().copied().filter(|&weight| !self.is_pruned(weight))
    }

    /// The lowest and highest that any weight was at any sample.
    pub fn reach(&self) -> Option<[f64; 2]> {
        let living = self.track.stats.iter().filter(|stats| stats.count > 0);
        extent(living.flat_map(|stats| [stats.min, stats.max]))
    }

    /// The bounds that are near enough to be shown without flattening the weights.
    pub fn near_bounds(&self) -> impl Iterator<Item = f64> + use<> {
        const FARTHEST: f64 = 6.0;
        let size = self.reach().map_or(f64::MAX, |[low, high]| low.abs().max(high.abs()));
        self.projection.bounds.into_iter().filter(move |bound| bound.abs() / FARTHEST <= size)
    }
}
