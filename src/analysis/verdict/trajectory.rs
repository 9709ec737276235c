//! The samples that a verdict reads, and where a stretch of them lies.

use crate::analysis::vector::{add_scaled, distance, norm};
use crate::model::{Network, Precision};
use crate::simd::dispatch;
use crate::simulation::{Outcome, Probe, Span, WeightStats};

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub step: u64,
    pub stats: &'a WeightStats,
    /// The same synapses in each sample: all, or a fair share.
    pub weights: &'a [f64],
}

impl Sample<'_> {
    fn differs_from(&self, other: &Self) -> bool {
        self.stats != other.stats || self.weights != other.weights
    }
}

/// A projection's course up to the end of a phase.
pub struct Trajectory<'a> {
    /// At least one.
    pub samples: Vec<Sample<'a>>,
    /// The step from which the weights have moved under that phase's settings.
    pub since: u64,
    pub bounds: [f64; 2],
    /// The share of a weight that rounding can move it by.
    pub resolution: f64,
    pub dt: Option<f64>,
}

impl<'a> Trajectory<'a> {
    /// Of projection `index` in `phase`, and `with_past` also in the phases before.
    pub fn of(network: &Network, outcome: &'a Outcome, index: usize, phase: usize, with_past: bool) -> Self {
        let samples_of = |span: &'a Span| {
            let track = &span.projections[index];
            let sample = |k: usize| Sample {
                step: span.times[k],
                stats: &track.stats[k],
                weights: track.weights.row(k),
            };
            span.coarse_samples().into_iter().map(sample).collect::<Vec<_>>()
        };
        let span = outcome.phases.get(phase).unwrap_or(&outcome.whole);
        let mut samples = samples_of(span);
        let first_move = samples.windows(2).find(|pair| pair[0].differs_from(&pair[1]));
        let since = first_move.map_or(span.start(), |pair| pair[0].step);
        if with_past && phase > 0 {
            samples.splice(..0, samples_of(&outcome.whole).into_iter().filter(|it| it.step < span.start()));
        }
        let resolution = if network.precision == Precision::F32 { 1e-6 } else { 1e-13 };
        Self {
            samples,
            since,
            bounds: network.circuit().projections[index].bounds,
            resolution,
            dt: network.dt,
        }
    }

    pub fn last(&self) -> &Sample<'a> {
        &self.samples[self.samples.len() - 1]
    }

    pub fn is_static(&self) -> bool {
        !self.samples.iter().any(|sample| sample.differs_from(self.last()))
    }

    /// The step halfway from `since` to `end`.
    pub fn middle(&self, end: u64) -> u64 {
        self.since.midpoint(end)
    }

    /// The later half of all that is known: the run, and what a `probe` saw after it.
    pub fn window(&self, probe: Option<&'a Probe>) -> Vec<Sample<'a>> {
        let probed = probe.into_iter().flat_map(|Probe { times, stats, weights, .. }| {
            (0..times.len()).map(|k| Sample { step: times[k], stats: &stats[k], weights: weights.row(k) })
        });
        let all = self.samples.iter().copied().chain(probed);
        let middle = self.middle(all.clone().last().map_or(0, |sample| sample.step));
        all.filter(|sample| sample.step >= middle).collect()
    }

    /// The last `share` of the run since the weights began to move, and at least two samples where there are two.
    pub fn tail(&self, share: f64) -> &[Sample<'a>] {
        let from = self.last().step - (share * (self.last().step - self.since) as f64) as u64;
        let first = self.samples.partition_point(|sample| sample.step < from);
        &self.samples[first.min(self.samples.len().saturating_sub(2))..]
    }

    /// What moves are measured against: the size of the weights in a `cloud`, or the way there if that is shorter.
    pub fn scale(&self, cloud: &Cloud) -> f64 {
        let journey = self.samples.iter().map(|sample| cloud.distance(sample.weights)).fold(0.0, f64::max);
        journey.min(cloud.size)
    }
}

pub fn peak_norm(samples: &[Sample]) -> f64 {
    samples.iter().fold(0.0, |peak, sample| sample.stats.norm.max(peak))
}

/// Up to `count` stretches of nearly equal length.
pub fn blocks<T>(items: &[T], count: usize) -> impl Iterator<Item = &[T]> {
    let count = count.min(items.len());
    (0..count).map(move |k| &items[k * items.len() / count..(k + 1) * items.len() / count])
}

pub fn root_mean_square(values: &[f64]) -> f64 {
    norm(values) / (values.len().max(1) as f64).sqrt()
}

/// The mean of one or more samples.
pub fn centre(samples: &[Sample]) -> Vec<f64> {
    // Summed from the first sample, so that equal samples give it exactly.
    let (first, mut sum) = (samples[0].weights, vec![0.0; samples[0].weights.len()]);
    dispatch!(_simd => for sample in samples {
        for ((sum, weight), first) in sum.iter_mut().zip(sample.weights).zip(first) {
            *sum += weight - first;
        }
    });
    let mut centre = first.to_vec();
    add_scaled(&mut centre, 1.0 / samples.len() as f64, &sum);
    centre
}

/// Where a stretch of samples lies.
pub struct Cloud {
    pub centre: Vec<f64>,
    /// The centre's length.
    pub size: f64,
    /// The root mean square distance from the centre, and the largest.
    pub spread: f64,
    pub reach: f64,
}

impl Cloud {
    pub fn of(samples: &[Sample]) -> Self {
        let centre = centre(samples);
        let distances: Vec<f64> = samples.iter().map(|sample| distance(sample.weights, &centre)).collect();
        let reach = distances.iter().copied().fold(0.0, f64::max);
        Self { size: norm(&centre), spread: root_mean_square(&distances), reach, centre }
    }

    pub fn distance(&self, weights: &[f64]) -> f64 {
        distance(weights, &self.centre)
    }
}
