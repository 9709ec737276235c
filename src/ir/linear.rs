//! The exact solution of a small linear system `x' = A x + b` over one step. Matrices lie row by row.
//!
//! Both results are a series over a fraction of the step, doubled up. Unlike a formula in the
//! eigenvalues, that does not mind equal time constants.

use std::collections::HashMap;

use super::Name;
use crate::equation::Expr;

/// The terms of each series, which leave less than a rounding error.
const TERMS: u32 = 18;

/// What `work_out` makes of each neuron's `matrix`. An entry that differs between the `size` neurons joins the `parameters`.
pub fn tabulate(
    matrix: &[Expr<Name>],
    parameters: &mut Vec<Vec<f64>>,
    size: usize,
    work_out: impl Fn(&[f64]) -> Vec<f64>,
) -> Vec<Expr<Name>> {
    let (mut known, mut entries) = (HashMap::new(), vec![Vec::new(); matrix.len()]);
    let at = |neuron: usize, name| {
        if let Name::Parameter(k) = name { parameters[k][neuron] } else { neuron as f64 }
    };
    for neuron in 0..if matrix.iter().all(Expr::is_constant) { 1 } else { size } {
        let value = |name| at(neuron, name);
        let numbers: Vec<f64> =
            matrix.iter().map(|it| it.as_number().unwrap_or_else(|| it.evaluate(value))).collect();
        let bits: Vec<u64> = numbers.iter().map(|number| number.to_bits()).collect();
        let result = known.entry(bits).or_insert_with(|| work_out(&numbers));
        entries.iter_mut().zip(result.iter()).for_each(|(entry, value)| entry.push(*value));
    }
    let name = |values: Vec<f64>| {
        if values.iter().all(|value| *value == values[0]) {
            return Expr::number(values[0]);
        }
        parameters.push(values);
        Name::Parameter(parameters.len() - 1).into()
    };
    entries.into_iter().map(name).collect()
}

fn product(a: &[f64], b: &[f64], size: usize) -> Vec<f64> {
    (0..size * size)
        .map(|at| (0..size).map(|k| a[at / size * size + k] * b[k * size + at % size]).sum())
        .collect()
}

/// `scale * matrix + diagonal * I`
fn plus_identity(matrix: &[f64], size: usize, scale: f64, diagonal: f64) -> Vec<f64> {
    let entries = matrix.iter().enumerate();
    entries.map(|(at, entry)| entry * scale + if at % (size + 1) == 0 { diagonal } else { 0.0 }).collect()
}

/// How often `dt` must be halved for the series, and what is then left of it.
fn halvings(matrix: &[f64], dt: f64) -> (i32, f64) {
    let norm: f64 = matrix.iter().map(|entry| entry.abs()).sum();
    let count = (2.0 * norm * dt).log2().ceil().clamp(0.0, 1000.0) as i32;
    (count, dt / 2f64.powi(count))
}

/// The integral of `exp(A t)` from 0 to `dt`.
pub fn exponential_integral(matrix: &[f64], size: usize, dt: f64) -> Vec<f64> {
    let ((doublings, time), mut integral) = (halvings(matrix, dt), vec![0.0; size * size]);
    for power in (1..=TERMS).rev() {
        integral = plus_identity(&product(matrix, &integral, size), size, time / f64::from(power + 1), time);
    }
    for _ in 0..doublings {
        integral =
            product(&integral, &plus_identity(&product(matrix, &integral, size), size, 1.0, 2.0), size);
    }
    integral
}

/// `Lᵀ`, where `L Lᵀ dt` is the covariance that white noise of strength 1 on variable `source` builds up in a step.
pub fn noise_factor(matrix: &[f64], size: usize, source: usize, dt: f64) -> Vec<f64> {
    let transposed =
        |of: &[f64]| (0..size * size).map(|at| of[at % size * size + at / size]).collect::<Vec<_>>();
    let ((doublings, time), mut covariance) = (halvings(matrix, dt), vec![0.0; size * size]);
    for power in (1..=TERMS).rev() {
        let moved = product(matrix, &covariance, size);
        covariance = moved
            .iter()
            .zip(transposed(&moved))
            .map(|(a, b)| (a + b) * time / f64::from(power + 1))
            .collect();
        covariance[source * (size + 1)] += time / dt;
    }
    let mut flow =
        plus_identity(&product(matrix, &exponential_integral(matrix, size, time), size), size, 1.0, 1.0);
    for _ in 0..doublings {
        let later = product(&product(&flow, &covariance, size), &transposed(&flow), size);
        covariance.iter_mut().zip(later).for_each(|(sum, later)| *sum += later);
        flow = product(&flow, &flow, size);
    }
    // Cholesky's method, from the source on. A variable that the earlier draws determine needs none of its own.
    let (whole, mut factor) = (covariance.clone(), Vec::new());
    for pivot in (source..size).chain(0..source) {
        let left = covariance[pivot * (size + 1)];
        let scale = if left > 1e-12 * whole[pivot * (size + 1)] { left.sqrt().recip() } else { 0.0 };
        let draw: Vec<f64> = covariance[pivot * size..][..size].iter().map(|entry| entry * scale).collect();
        (0..size * size).for_each(|at| covariance[at] -= draw[at / size] * draw[at % size]);
        factor.extend(draw);
    }
    factor
}
