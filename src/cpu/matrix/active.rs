//! Products and changes that visit only the columns whose factor is not 0, as in a sparse code.

use std::ops::Range;

use super::band::{BandStep, GATED, MASKED};
use super::kernel::{of_rows, to_rows};
use super::{Change, Lanes, Matrix};
use crate::cpu::plan::UpdateForm;
use crate::equation::Offset;
use crate::model::Projection;
use crate::simd::*;

/// With more than one in so many active, it is quicker to take all columns in their order.
const SPARSENESS: usize = 6;

/// The columns in which a factor is not 0, with its values there.
#[derive(Default)]
pub struct ActiveColumns<T>(Vec<(usize, T)>);

impl<T: Real> ActiveColumns<T> {
    /// Lists those of a `row` of the source's side, and tells whether they are few enough to serve `matrix`.
    pub fn find(&mut self, matrix: &Matrix<T>, row: &[Vector<T>]) -> bool {
        let (width, values) = (matrix.tiling.width, T::flat(row));
        self.0.clear();
        dispatch!(simd => {
            macro_rules! active {
                ($vector:expr, $first:expr) => {
                    !T::load(simd, $vector).simd_eq(T::splat(simd, 0.0)).to_bitmask() & ((1 << (width - $first).min(T::LANES)) - 1)
                };
            }
            let (vectors, mut count) = (row.iter().zip((0..width).step_by(T::LANES)), 0);
            // Counting first costs a dense row next to nothing.
            for (vector, first) in vectors.clone() {
                count += active!(vector, first).count_ones() as usize;
                if count > width / SPARSENESS {
                    return false;
                }
            }
            for (vector, first) in vectors {
                let mut lanes = active!(vector, first);
                while lanes != 0 {
                    let column = first + lanes.trailing_zeros() as usize;
                    self.0.push((column, values[column]));
                    lanes &= lanes - 1;
                }
            }
            true
        })
    }

    /// As [`find`](Self::find), for the `change` before a `step`.
    pub fn find_changed(&mut self, matrix: &Matrix<T>, change: &Change<T>, step: u64) -> bool {
        matches!(change.form, UpdateForm::Outer | UpdateForm::Gated)
            && self.find(matrix, change.columns[0].at(step - 1))
    }

    /// Writes `W x` to the target's `registers`, where these are the columns of `x`.
    pub fn multiply(&self, matrix: &Matrix<T>, registers: &mut [Vector], product: Offset) {
        dispatch!(simd => {
            for (tile, cells) in matrix.tiling.tiles().filter(|(_, cells)| !cells.is_empty()) {
                let (weights, mut sums) = (&matrix.weights[cells], [T::splat(simd, 0.0); 4]);
                for columns in self.0.chunks(4) {
                    unrolled!(k < 4 => if let Some(&(column, x)) = columns.get(k) {
                        sums[k] = T::load(simd, &weights[column]).mul_add(Loaded::<T, _>::splat(simd, x), sums[k]);
                    });
                }
                to_rows::<T, _>((sums[0] + sums[1]) + (sums[2] + sums[3]), Lanes::Rows, tile, registers, product);
            }
        });
    }

    /// Applies to some `tiles` the `change` that it was found for.
    pub fn change(
        &self,
        matrix: &mut Matrix<T>,
        change: &Change<T>,
        tiles: Range<usize>,
        registers: &[Vector],
    ) {
        let [low, high] = change.bounds.unwrap_or(Projection::UNBOUNDED);
        dispatch!(simd => {
            for tile in tiles {
                let cells = matrix.tiling.cells_of(tile);
                let a = of_rows::<T, _>(simd, Lanes::Rows, tile, registers, change.rows[0]);
                let u = of_rows::<T, _>(simd, Lanes::Rows, tile, registers, change.rows[1]);
                let own = BandStep::<T, _, GATED, MASKED, 1> {
                    rows: [[if change.form == UpdateForm::Gated { a } else { T::splat(simd, 0.0) }, u, u]],
                    bounds: [T::splat(simd, low), T::splat(simd, high)],
                };
                let (weights, alive) = (&mut matrix.weights[cells.clone()], matrix.alive.get(cells));
                for &(column, v) in self.0.iter().take(weights.len()) {
                    let v = Loaded::<T, _>::splat(simd, v);
                    own.cell(0, &mut weights[column], [v, v], alive.map(|alive| alive[column]));
                }
            }
        });
    }
}
