//! What a matrix adds to the figures of its projection.

use super::{Lanes, Matrix};
use crate::cpu::survey::{RowSpread, RowSums};
use crate::simd::*;

impl<T: Real> Matrix<T> {
    /// The runs of eight lanes in a tile's cells, with the row of each run's first lane.
    #[inline(always)]
    fn runs(&self) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        let runs = T::LANES / f64::LANES;
        let all = (0..self.tiling.tile_count() * runs).map(move |k| match self.tiling.lanes {
            Lanes::Rows => (k / runs, k % runs, k * f64::LANES),
            Lanes::Synapses => (k / runs, k % runs, k / runs),
        });
        all.filter(|(_, _, row)| *row < self.tiling.rows)
    }

    /// Calls `visit` with one run of each of a tile's cells, and its living lanes.
    #[inline(always)]
    fn for_each_wide<S: Simd>(&self, simd: S, tile: usize, run: usize, mut visit: impl FnMut(f64x8<S>, u16)) {
        let cells = self.tiling.cells_of(tile);
        let alive = self.alive.get(cells.clone()).unwrap_or_default();
        for (k, cell) in self.true_weights()[cells].iter().enumerate() {
            let mut wide: [Vector; 2] = bytemuck::Zeroable::zeroed();
            T::store_wide(T::load(simd, cell), &mut wide);
            let run = run % (T::LANES / f64::LANES);
            visit(
                f64::load(simd, &wide[run]),
                alive.get(k).map_or(u16::MAX, |alive| alive >> (run * f64::LANES)),
            );
        }
    }

    /// The row that a lane of a run belongs to, unless it is padding.
    #[inline(always)]
    fn row_of(&self, first: usize, lane: usize) -> Option<usize> {
        Some(if self.tiling.lanes == Lanes::Rows { first + lane } else { first })
            .filter(|&row| row < self.tiling.rows)
    }

    pub fn sum_rows(&self, rows: &mut [RowSums]) {
        dispatch!(simd => {
            for (tile, run, first) in self.runs() {
                let (mut count, mut sum) = (f64::splat(simd, 0.0), f64::splat(simd, 0.0));
                let (mut min, mut max) = (f64::splat(simd, f64::INFINITY), f64::splat(simd, f64::NEG_INFINITY));
                self.for_each_wide(simd, tile, run, #[inline(always)] |weights, alive| {
                    let alive = <f64x8<_> as SimdBase<_>>::Mask::from_bitmask(simd, alive.into());
                    (count, sum) = (alive.select(count + 1.0, count), sum + weights);
                    (min, max) = (alive.select(min.min(weights), min), alive.select(max.max(weights), max));
                });
                for lane in 0..f64::LANES {
                    if let Some(row) = self.row_of(first, lane) {
                        rows[row] = rows[row].join(RowSums::new(count[lane], sum[lane], [min[lane], max[lane]]));
                    }
                }
            }
        });
    }

    pub fn spread_rows(&self, rows: &mut [RowSpread]) {
        dispatch!(simd => {
            for (tile, run, first) in self.runs() {
                let mut spread = RowSpread::new(simd, |lane| rows[self.row_of(first, lane).unwrap_or(first)]);
                self.for_each_wide(simd, tile, run, #[inline(always)] |weights, alive| spread.add(weights, alive));
                for lane in 0..f64::LANES {
                    if let Some(row) = self.row_of(first, lane) {
                        rows[row].squares += spread.squares[lane];
                        rows[row].saturated += spread.saturated[lane];
                    }
                }
            }
        });
    }
}
