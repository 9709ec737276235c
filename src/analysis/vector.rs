//! Small sums over slices, in a fixed order.

use crate::simd::dispatch;

/// Partial sums that the compiler can keep in vector registers, so that none waits for the one before.
const LANES: usize = 16;

/// The sum of `term` over the pairs of `a` and `b`.
#[inline]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>();
    if a_chunks.is_empty() {
        // An empty sum is -0, which adding 0 makes 0.
        return rest + 0.0;
    }
    dispatch!(_simd => {
        let mut sums = [0.0; LANES];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for k in 0..LANES {
                sums[k] += term(a[k], b[k]);
            }
        }
        sums.iter().sum::<f64>() + rest
    })
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// `sum += factor * values`.
pub fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

pub fn largest_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// The Euclidean norm, also of values whose squares would overflow or underflow.
pub fn norm(values: &[f64]) -> f64 {
    let squares = dot(values, values);
    if squares.is_normal() || squares.is_nan() {
        return squares.sqrt();
    }
    let scale = largest_magnitude(values).max(f64::MIN_POSITIVE);
    scale * values.iter().map(|value| (value / scale).powi(2)).sum::<f64>().sqrt()
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let squares = sum_pairs(a, b, |a, b| (a - b) * (a - b));
    if squares.is_normal() || a == b {
        return squares.sqrt();
    }
    norm(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}

/// `values` at length 1, unless they have no direction.
pub fn unit(values: &[f64]) -> Option<Vec<f64>> {
    let length = norm(values);
    length.is_normal().then(|| values.iter().map(|value| value / length).collect())
}

/// 0 for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum::<f64>() + 0.0
}
