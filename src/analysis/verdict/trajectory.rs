//! The samples that a verdict reads, and distances between them.

use crate::analysis::vector::{add_scaled, largest_magnitude, mean, sum_pairs};
use crate::simulation::{Span, WeightStats};

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// In seconds, or in steps without `dt`.
    pub time: f64,
    pub stats: &'a WeightStats,
    /// The same synapses in each sample: all, or a fair share.
    pub weights: &'a [f64],
}

/// Evenly spaced samples, of which the last may come early.
pub struct Trajectory<'a> {
    pub samples: Vec<Sample<'a>>,
    pub bounds: [f64; 2],
}

impl<'a> Trajectory<'a> {
    /// A projection's course in a span, up to step `until`.
    pub fn of(span: &'a Span, projection: usize, bounds: [f64; 2], dt: f64, until: u64) -> Self {
        let track = &span.projections[projection];
        let sample = |k: usize| Sample {
            time: span.times[k] as f64 * dt,
            stats: &track.stats[k],
            weights: track.weights.row(k),
        };
        let kept = span.coarse_samples().into_iter().filter(|&k| span.times[k] <= until);
        let mut samples: Vec<_> = kept.map(sample).collect();
        // The few synapses that change may all be missing from the tracked share.
        if samples.iter().all(|sample| sample.weights == samples[0].weights) {
            samples.iter_mut().for_each(|sample| sample.weights = std::slice::from_ref(&sample.stats.norm));
        }
        Self { samples, bounds }
    }

    /// The evenly spaced samples from the last one before anything changed. Empty if nothing did.
    pub fn moving(&self) -> &[Sample<'a>] {
        let differ = |pair: &[Sample]| pair[0].stats != pair[1].stats || pair[0].weights != pair[1].weights;
        let Some(start) = self.samples.windows(2).position(differ) else { return &[] };
        match &self.samples[start..] {
            all @ [first, second, .., before, last]
                if last.time - before.time < 0.999 * (second.time - first.time) =>
            {
                &all[..all.len() - 1]
            }
            all => all,
        }
    }
}

/// The last `share` of the samples' time.
pub fn last_share<'s, 'a>(samples: &'s [Sample<'a>], share: f64) -> &'s [Sample<'a>] {
    let intervals = samples.len() - 1;
    &samples[intervals - (share * intervals as f64).ceil() as usize..]
}

pub fn peak_norm(samples: &[Sample]) -> f64 {
    samples.iter().fold(0.0, |peak, sample| sample.stats.norm.max(peak))
}

/// The least-squares slope of the norm's logarithm, if two or more norms are above 0.
pub fn log_slope(samples: &[Sample]) -> Option<f64> {
    let positive = samples.iter().filter(|sample| sample.stats.norm > 0.0);
    let (times, logs): (Vec<f64>, Vec<f64>) =
        positive.map(|sample| (sample.time, sample.stats.norm.ln())).unzip();
    let (time, log) = (mean(&times), mean(&logs));
    let slope = sum_pairs(&times, &logs, |t, l| (t - time) * (l - log))
        / sum_pairs(&times, &times, |t, _| (t - time) * (t - time));
    slope.is_finite().then_some(slope)
}

/// Measures weights in units of their largest, so that no square overflows or underflows.
#[derive(Clone, Copy)]
pub struct Ruler(f64);

impl Ruler {
    pub fn fitting(samples: &[Sample]) -> Self {
        let largest = |sample: &Sample| largest_magnitude(&[sample.stats.min, sample.stats.max]);
        Self(1.0 / samples.iter().map(largest).fold(f64::MIN_POSITIVE, f64::max))
    }

    pub fn squared_distance(self, a: &[f64], b: &[f64]) -> f64 {
        sum_pairs(a, b, |a, b| (a * self.0 - b * self.0).powi(2))
    }

    pub fn distance(self, a: &Sample, b: &Sample) -> f64 {
        self.squared_distance(a.weights, b.weights).sqrt()
    }

    pub fn scaled(self, weights: &[f64]) -> Vec<f64> {
        weights.iter().map(|weight| weight * self.0).collect()
    }

    /// The sum of the squared moves from each sample to the next.
    pub fn squared_path(self, samples: &[Sample]) -> f64 {
        samples.windows(2).map(|pair| self.squared_distance(pair[0].weights, pair[1].weights)).sum()
    }

    pub fn cloud(self, samples: &[Sample]) -> Cloud {
        let count = samples.len() as f64;
        let mut centre = vec![0.0; samples[0].weights.len()];
        samples.iter().for_each(|sample| add_scaled(&mut centre, 1.0 / count, sample.weights));
        let variance: f64 = samples.iter().map(|sample| self.squared_distance(sample.weights, &centre)).sum();
        let size = sum_pairs(&centre, &centre, |weight, _| (weight * self.0).powi(2)).sqrt();
        Cloud { centre, size, spread: (variance / count).sqrt() }
    }
}

/// Where a stretch of samples lies.
pub struct Cloud {
    pub centre: Vec<f64>,
    /// The centre's length, on the ruler.
    pub size: f64,
    /// The root mean square distance from the centre, on the ruler.
    pub spread: f64,
}
