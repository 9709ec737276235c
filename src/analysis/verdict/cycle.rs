//! Tells a sustained cycle from noise of the same size: a cycle comes back to where it was after a fixed lag.

use super::trajectory::{Cloud, Sample, blocks, root_mean_square};
use crate::analysis::vector::{distance, mean, sum_pairs};

/// The least root mean square swing, against the weights' size, of a cycle that counts.
const LARGE: f64 = 0.1;

/// Whether the weights swing widely around one place, at the end as at the start.
pub fn swings(window: &[Sample], cloud: &Cloud) -> bool {
    if window.len() < 4 || cloud.spread <= LARGE * cloud.size {
        return false;
    }
    let halves: Vec<Cloud> = blocks(window, 2).map(Cloud::of).collect();
    distance(&halves[0].centre, &halves[1].centre) < cloud.spread
        && halves[1].spread >= 0.6 * halves[0].spread
}

/// The tracked synapse that swings most, and its standard deviation.
pub fn widest(window: &[Sample]) -> (usize, f64) {
    let swing = |k: usize| (k, deviation(&window.iter().map(|sample| sample.weights[k]).collect::<Vec<_>>()));
    (0..window[0].weights.len()).map(swing).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    root_mean_square(&values.iter().map(|value| value - centre).collect::<Vec<_>>())
}

/// Whether a swing is about as wide `later` as it was `earlier`. Noise spoils the range, and brief peaks the deviation.
pub fn is_sustained(earlier: &[f64], later: &[f64]) -> bool {
    let range = |values: &[f64]| {
        values.iter().fold(f64::MIN, |a, &b| a.max(b)) - values.iter().fold(f64::MAX, |a, &b| a.min(b))
    };
    range(later) >= 0.85 * range(earlier) || deviation(later) >= 0.85 * deviation(earlier)
}

/// The lag, in evenly spaced `values`, after which they repeat.
pub fn period(values: &[f64]) -> Option<usize> {
    let (ranks, count) = (ranks(values), values.len());
    let variance = sum_pairs(&ranks, &ranks, |rank, _| rank * rank) / count as f64;
    // 1 between unrelated times, 0 a period apart, and 2 half a period apart.
    let mismatch = |lag: usize| {
        let squares = sum_pairs(&ranks[lag..], &ranks[..count - lag], |a, b| (a - b) * (a - b));
        squares / (count - lag) as f64 / (2.0 * variance)
    };
    let mismatches: Vec<f64> = (0..=count / 2).map(mismatch).collect();
    // Many turns rule out chance, so there a noisy cycle may match less well.
    let repeats = |&lag: &usize| {
        let is_noisy_match =
            || mismatches[lag] < 0.4 && mismatches[2 * lag] < 0.7 && mismatches[lag / 2] > 1.1;
        mismatches[lag] <= mismatches[lag + 1]
            && (mismatches[lag] < 0.08 || 8 * lag <= count && is_noisy_match())
    };
    (1..count / 2).skip_while(|&lag| mismatches[lag] < 1.05).find(repeats)
}

/// Centred on 0. A brief peak that the samples catch only now and then counts no more than any high value.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value)
    };
    values.iter().map(|value| rank(value) as f64 - values.len() as f64).collect()
}
