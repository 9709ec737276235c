//! Finds growth in the norm of all weights.

use super::trajectory::{Sample, blocks, peak_norm};
use crate::analysis::vector::{mean, sum_pairs};

/// The window is cut into this many blocks, each long enough to outlast most noise.
const BLOCKS: usize = 16;
/// How many standard errors the net rise must come to.
const SIGNIFICANT: f64 = 4.0;

/// The norm's peak in each block, so that neither a ripple nor a change of sign hides growth.
fn peaks(window: &[Sample], count: usize) -> Vec<f64> {
    blocks(window, count).map(peak_norm).collect()
}

/// Whether the norm rises beyond chance, steadily or in bursts.
pub fn is_growing(window: &[Sample]) -> bool {
    let rises: Vec<f64> = peaks(window, BLOCKS).windows(2).map(|pair| (pair[1] / pair[0]).ln()).collect();
    are_beyond_chance(&rises)
}

/// Whether `rises` add up to more than a walk's would, or none is a fall.
pub fn are_beyond_chance(rises: &[f64]) -> bool {
    let (rise, count) = (mean(rises), rises.len() as f64);
    let variance = sum_pairs(rises, rises, |it, _| (it - rise).powi(2)) / (count - 1.0);
    rise > 0.0 && (rises.iter().all(|&rise| rise >= 0.0) || rise > SIGNIFICANT * (variance / count).sqrt())
}

/// Whether the norm falls by a fifth or more.
pub fn is_falling(window: &[Sample]) -> bool {
    matches!(peaks(window, 4)[..], [first, .., last] if last <= 0.8 * first)
}

/// Whether the norm gains clearly less at the end than at the start.
pub fn is_slowing(window: &[Sample]) -> bool {
    matches!(peaks(window, 4)[..], [a, b, c, d] if d - c < 0.5 * (b - a))
}

/// Whether no bound stands in the way of the largest weight.
pub fn is_unchecked(window: &[Sample], [low, high]: [f64; 2]) -> bool {
    let stats = window[window.len() - 1].stats;
    if stats.max >= -stats.min { high.is_infinite() } else { low.is_infinite() }
}

/// The least-squares slope of the norm's logarithm, for each step, if two or more norms are above 0.
pub fn log_slope(samples: &[Sample]) -> Option<f64> {
    let positive = samples.iter().filter(|sample| sample.stats.norm > 0.0);
    let (times, logs): (Vec<f64>, Vec<f64>) =
        positive.map(|sample| (sample.step as f64, sample.stats.norm.ln())).unzip();
    let (time, log) = (mean(&times), mean(&logs));
    let slope = sum_pairs(&times, &logs, |t, l| (t - time) * (l - log))
        / sum_pairs(&times, &times, |t, _| (t - time) * (t - time));
    slope.is_finite().then_some(slope)
}
