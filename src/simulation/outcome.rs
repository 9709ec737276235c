//! What a run leaves behind: a thinned record of fixed size, and weights.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Grid, Measured};
use crate::ir::{PROBED_NEURONS, WeightStats, Weights};
use crate::model::Network;

/// How many of a projection's synapses have their trajectories kept.
pub const TRACKED_SYNAPSES: usize = 1024;
/// How many of a population's first neurons have their activity and running means kept.
pub const TRACKED_NEURONS: usize = PROBED_NEURONS;
/// How many of a population's first neurons have their last steps kept one by one.
pub const TAIL_NEURONS: usize = 16;
/// A span keeps the latest so many spikes of a population's first so many neurons.
pub const RASTER_SPIKES: usize = 1 << 18;
pub const RASTER_NEURONS: u32 = 1000;
/// The most synapses for which a span keeps its final weights.
pub const KEPT_SYNAPSES: usize = 1 << 18;

/// How much of its trajectory a run keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// All that charts draw.
    Full,
    /// What figures and verdicts read.
    Sweep,
}

/// The trajectory of one run, as far as it got. Its samples hold no NaN or infinity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub overflow: Option<Overflow>,
    pub whole: Span,
    /// One for each phase that was begun. Empty for an experiment without `[[phases]]`.
    pub phases: Vec<Span>,
    /// Empty until the run has finished and has been probed.
    pub probes: Vec<Probe>,
    /// It is stored after the rest, and only for a network that has measurements.
    #[serde(skip)]
    pub measured: Measured,
}

impl Outcome {
    /// Its `network`, with the lengths that the trials turned out to have.
    pub fn as_run<'a>(&self, network: &'a Network) -> Cow<'a, Network> {
        let spans = if self.phases.is_empty() { std::slice::from_ref(&self.whole) } else { &self.phases };
        let length = |(span, phase): (&Span, &crate::model::Phase)| {
            if phase.trials.is_some() { (span.end() - span.start()).max(1) } else { phase.steps }
        };
        match network.has_trials() {
            true => Cow::Owned(network.with_lengths(spans.iter().zip(&network.phases).map(length))),
            false => Cow::Borrowed(network),
        }
    }
}

/// What a projection's weights would have done if a phase had gone on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub phase: usize,
    pub projection: usize,
    /// The latest samples, as in a [`WeightTrack`].
    pub times: Vec<u64>,
    pub stats: Vec<WeightStats>,
    pub weights: Series,
    pub finding: Option<Finding>,
}

/// What a probe found beyond its samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    /// The weights grew until they overflowed, or nearly.
    Escaped,
    /// Something left the finite numbers without such growth.
    Broke,
    /// They still grew when they were made much larger, and if `exponential` in proportion.
    Scaled { exponential: bool },
    /// They repeat after about so many steps.
    Cycle { steps: u64 },
}

/// Why a run stopped early. Its results are those from just before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overflow {
    /// The step in which a value left the finite numbers.
    pub step: u64,
    /// The projections and the populations that held such a value after that step.
    pub projections: Vec<usize>,
    pub populations: Vec<usize>,
    pub cause: Cause,
}

/// How a value left the finite numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// It grew too large.
    #[default]
    Growth,
    /// An equation of a part, such as `dw`, has no value for finite arguments.
    Undefined { part: String, equation: String },
    /// The step is too long for the method that integrates this population.
    Unstable { population: String },
}

/// A stretch of a run. Each series has one entry for each of `times`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The steps done since the run began: the span's start, the samples of a [`Grid`], and its end.
    /// There are up to about 1000, and as few as 5 where a sample costs as much as many steps.
    pub times: Vec<u64>,
    /// The stride of the samples that a sweep takes too, up to about 250.
    pub coarse_stride: u64,
    pub projections: Vec<WeightTrack>,
    pub populations: Vec<ActivityTrack>,
}

impl Span {
    pub fn start(&self) -> u64 {
        self.times.first().copied().unwrap_or(0)
    }

    pub fn end(&self) -> u64 {
        self.times.last().copied().unwrap_or(0)
    }

    pub fn coarse_grid(&self) -> Grid {
        let is_large = |track: &WeightTrack| {
            track.synapses.len() >= TRACKED_SYNAPSES
                || track.stats.first().is_some_and(|it| it.count >= TRACKED_SYNAPSES as u64)
        };
        let is_blocked = self.projections.iter().any(is_large);
        Grid { start: self.start(), stride: self.coarse_stride, is_blocked }
    }

    /// The indices of the samples that every run takes, both ends included.
    /// Figures and verdicts read only these, so that a point of a sweep equals its own full run.
    pub fn coarse_samples(&self) -> Vec<usize> {
        let strides = (self.end() - self.start()) / self.coarse_stride.max(1);
        if strides >= 8 && self.times.len() as u64 <= strides + 3 {
            return (0..self.times.len()).collect();
        }
        let is_coarse = self.coarse_grid().among(&self.times);
        (0..self.times.len()).filter(|&k| is_coarse[k] || k + 1 == self.times.len()).collect()
    }
}

/// Rows of equal length, one for each sample or step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub width: usize,
    pub values: Vec<f64>,
}

impl Series {
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> + '_ {
        self.values.iter().skip(index).step_by(self.width.max(1)).copied()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeightTrack {
    /// Exact, over all synapses.
    pub stats: Vec<WeightStats>,
    /// `(pre, post)` of all synapses, or of a fair sample of [`TRACKED_SYNAPSES`].
    pub synapses: Vec<(u32, u32)>,
    /// A column for each of `synapses`. A pruned one reads 0.
    pub weights: Series,
    /// For each of the rule's `states`, its value at the first [`TRACKED_NEURONS`] neurons of its
    /// side. The width is 0 for a state of the synapse. Then each of its `recorded`, at as many first synapses.
    pub states: Vec<Series>,
    /// All weights at the span's end, up to [`KEPT_SYNAPSES`].
    pub last: Option<Weights>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ActivityTrack {
    /// Activity summed over all neurons, and over all steps since the run began.
    pub total: Vec<f64>,
    /// The first [`TRACKED_NEURONS`] neurons' activity in the step before each sample.
    pub activity: Series,
    /// The lowest and highest that it was since the sample before, which no rhythm can slip past.
    /// Without rows in a sweep, and for spiking neurons.
    pub low: Series,
    pub high: Series,
    /// The first [`TAIL_NEURONS`] neurons' activity in each of the span's last steps, up to 2048.
    /// Without rows for spiking neurons; in a sweep also for inputs and single neurons.
    pub tail: Series,
    /// For each of the `shown_names` of neurons written as equations, its value at the first
    /// [`TRACKED_NEURONS`] neurons in each of the span's last steps, up to 10 000. None in a sweep.
    pub variables: Vec<Series>,
    pub spikes: Option<SpikeTrack>,
    /// Where an input has labels and this is no input.
    pub readout: Option<Readout>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpikeTrack {
    /// The spikes of all neurons since the run began.
    pub total: Vec<u64>,
    /// `(step, neuron)` of the first 1000 neurons in this span: the latest 2^18. Empty in a sweep.
    pub raster: Vec<(u64, u32)>,
    /// The coefficient of variation of the intervals in this span, averaged over the neurons with two or more.
    pub irregularity: Option<f64>,
    /// The steps in this span in which a Poisson rate had to be clipped.
    pub clipped_steps: u64,
}

/// How well a population's responses tell the classes of a labelled input apart.
///
/// Each response is assigned to the class with the nearest mean response so far in this span,
/// and only then joins the mean of its own class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readout {
    /// The presentations whose class had been seen before.
    pub tested: u64,
    pub right: u64,
}
