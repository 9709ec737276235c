//! Storkey's rule.
//!
//! With `h = W p`, the local field that leaves out `i` and `j` is `h_i - w_ij p_j`. So off the diagonal,
//! a pattern adds `p_i u_j + u_i p_j + w_ij (p_i² + p_j²) / N`, where `u = (p / 2 - h) / N`.

use rayon::prelude::*;

use super::algebra::{dot, view, zeros};
use super::weights::{Factors, Storage};
use super::{Progress, Stopped};
use crate::model::Matrix;
use crate::simd::dispatch;
use crate::simulation::Series;

/// The patterns that meet the earlier terms in one product.
const BLOCK: usize = 48;
/// The weights that are worth a thread's while.
const LEAST_TASK: usize = 1 << 16;

pub fn learn(patterns: &Matrix, progress: Progress) -> Result<Storage, Stopped> {
    let is_binary = |p: &[f64]| p[0].abs() <= 1.0 && p.iter().all(|value| value.abs() == p[0].abs());
    if patterns.rows <= patterns.columns && patterns.values.chunks(patterns.columns).all(is_binary) {
        as_factors(patterns, progress).map(Storage::Factors)
    } else {
        as_matrix(patterns, progress).map(Storage::Matrix)
    }
}

/// One pass over the weights for each pattern, which also gives the next pattern's fields.
fn as_matrix(patterns: &Matrix, progress: Progress) -> Result<Series, Stopped> {
    let (size, rate) = (patterns.columns, 1.0 / patterns.columns as f64);
    let (mut weights, mut fields) = (zeros(size, size), vec![0.0; size]);
    for index in 0..patterns.rows {
        let (p, next) = (patterns.row(index), patterns.row((index + 1) % patterns.rows));
        let u: Vec<f64> = p.iter().zip(&fields).map(|(p, h)| (0.5 * p - h) * rate).collect();
        let rows = weights.values.par_chunks_mut(size).zip(&mut fields).enumerate();
        rows.with_min_len(LEAST_TASK.div_ceil(size)).for_each(|(i, (row, field))| {
            let (p_i, u_i) = (p[i], u[i]);
            dispatch!(_simd => for (w, (p_j, u_j)) in row.iter_mut().zip(p.iter().zip(&u)) {
                *w += p_i * u_j + u_i * p_j + *w * (p_i * p_i + p_j * p_j) * rate;
            });
            row[i] = 0.0;
            *field = dot(row, next);
        });
        progress.did(1, patterns.rows)?;
    }
    Ok(weights)
}

/// Where all `p_i²` are equal, a pattern scales `W` and adds two outer products, so `W` is never needed.
fn as_factors(patterns: &Matrix, progress: Progress) -> Result<Factors, Stopped> {
    let size = patterns.columns;
    let mut factors = Factors { keys: zeros(0, size), values: zeros(0, size) };
    // `W` is `scale` times what the factors give without their diagonal.
    let (mut scale, mut diagonal) = (1.0, vec![0.0; size]);
    let (mut earlier, mut recent) = (vec![0.0; BLOCK * size], vec![0.0; size]);
    for block in patterns.values.chunks(BLOCK * size) {
        let terms = factors.keys.rows();
        factors.drive(0, view(block, size), &mut earlier[..block.len()]);
        for (p, earlier) in block.chunks(size).zip(earlier.chunks(size)) {
            factors.drive(terms, view(p, size), &mut recent);
            let grown = scale * (1.0 + 2.0 * p[0] * p[0] / size as f64);
            let field = |i: usize| scale * (earlier[i] + recent[i] - diagonal[i] * p[i]);
            let u: Vec<f64> = (0..size).map(|i| (0.5 * p[i] - field(i)) / (size as f64 * grown)).collect();
            diagonal.iter_mut().zip(p.iter().zip(&u)).for_each(|(own, (p, u))| *own += 2.0 * p * u);
            factors.keys.values.extend(p.iter().chain(&u));
            factors.values.values.extend(u.iter().chain(p));
            scale = grown;
        }
        progress.did(block.len(), patterns.values.len())?;
    }
    factors.values.values.iter_mut().for_each(|value| *value *= scale);
    Ok(factors)
}
