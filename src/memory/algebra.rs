//! Products of matrices that are stored row by row, from `faer`, over threads.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColRef, MatMut, MatRef, Par, RowRef};
use rayon::prelude::*;

use super::{Progress, Stopped};
use crate::model::Matrix;
use crate::simulation::Series;

/// Rows of equal length, which `faer` can read in place.
pub trait Rows {
    fn view(&self) -> MatRef<'_, f64>;
}

impl Rows for Matrix {
    fn view(&self) -> MatRef<'_, f64> {
        view(&self.values, self.columns)
    }
}

impl Rows for Series {
    fn view(&self) -> MatRef<'_, f64> {
        view(&self.values, self.width)
    }
}

pub fn view(values: &[f64], width: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len().checked_div(width).unwrap_or(0), width)
}

pub fn view_mut(values: &mut [f64], width: usize) -> MatMut<'_, f64> {
    MatMut::from_row_major_slice_mut(values, values.len().checked_div(width).unwrap_or(0), width)
}

pub fn zeros(rows: usize, width: usize) -> Series {
    Series { width, values: vec![0.0; rows * width] }
}

pub fn copied(matrix: MatRef<f64>) -> Series {
    let mut copy = zeros(matrix.nrows(), matrix.ncols());
    view_mut(&mut copy.values, copy.width).copy_from(matrix);
    copy
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    RowRef::from_slice(a) * ColRef::from_slice(b)
}

/// Also of values whose squares would overflow or underflow.
pub fn length(values: &[f64]) -> f64 {
    ColRef::from_slice(values).norm_l2()
}

/// The factor that brings `values` to length 1, or 1 where they have no direction.
pub fn to_unit(values: &[f64]) -> f64 {
    Some(length(values)).filter(|length| length.is_normal()).map_or(1.0, f64::recip)
}

/// The nearest finite number, or 0 for what is no number.
#[inline]
pub fn finite(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value.clamp(f64::MIN, f64::MAX) }
}

/// The rows that a thread takes at a time: enough to pay for reading the other factor.
pub fn block_rows(rows: usize) -> usize {
    rows.div_ceil(8).next_multiple_of(48).clamp(48, 240)
}

/// `out = a b`, on this thread.
pub fn multiply(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
}

/// A matrix whose blocks of rows `fill` writes, given the index of the first. `width` is not 0.
pub fn by_blocks(
    [rows, width]: [usize; 2],
    progress: Progress,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Series, Stopped> {
    let (mut matrix, block) = (zeros(rows, width), block_rows(rows));
    matrix.values.par_chunks_mut(block * width).with_max_len(1).enumerate().try_for_each(|(k, out)| {
        fill(k * block, out);
        progress.did(out.len(), rows * width)
    })?;
    Ok(matrix)
}

pub fn product(a: MatRef<f64>, b: MatRef<f64>, progress: Progress) -> Result<Series, Stopped> {
    by_blocks([a.nrows(), b.ncols()], progress, |first, out| {
        let out = view_mut(out, b.ncols());
        let rows = a.subrows(first, out.nrows());
        multiply(out, rows, b);
    })
}

/// A [`product`] that is known to be symmetric, in half the time.
pub fn symmetric_product(a: MatRef<f64>, b: MatRef<f64>, progress: Progress) -> Result<Series, Stopped> {
    /// The side of a square that stays in the cache while it is turned over.
    const TILE: usize = 32;
    let size = a.nrows();
    let mut matrix = by_blocks([size, size], progress, |first, out| {
        let rows = out.len() / size;
        let lower = view_mut(out, size).subcols_mut(0, first + rows);
        multiply(lower, a.subrows(first, rows), b.subcols(0, first + rows));
    })?;
    for top in (0..size).step_by(TILE) {
        for j in top..size {
            for i in top..j.min(top + TILE) {
                matrix.values[i * size + j] = matrix.values[j * size + i];
            }
        }
    }
    Ok(matrix)
}
