//! Spares the tiles whose weights stand still in a step.
//!
//! A tile moves only if one of its rows has a factor of the change that is not 0. One that stands still stays within
//! its bounds and at its norm, and its products of a whole block of steps can be taken in one pass.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Matrix, Pass};
use crate::cpu::overlaps::{BLOCK, in_block};
use crate::cpu::plan::Slot;
use crate::equation::{Offset, RegisterFile};
use crate::model::Normalize;
use crate::simd::*;

/// What it knows follows from the steps since it was restarted, so that no pause changes a result.
pub struct Sparing<T: Real> {
    /// For each tile, the latest step before whose product its weights changed.
    changed: Vec<u64>,
    /// For each tile, whether it has been normalised, with no weight cut short by a bound, and not changed since.
    is_normal: Vec<bool>,
    /// Whether a change has applied the bounds to all weights.
    is_bounded: bool,
    /// Each tile's products in the steps of a block. Empty unless steps come in blocks.
    products: Vec<[Vector<T>; BLOCK]>,
    /// The first step that `products` lack.
    multiplied: u64,
    pub has_spared: bool,
}

impl<T: Real> Sparing<T> {
    /// After `now` steps, knowing nothing of the weights.
    pub fn new(matrix: &Matrix<T>, takes_blocks: bool, now: u64) -> Self {
        let tiles = matrix.tiling.tile_count();
        Self {
            changed: vec![now; tiles],
            is_normal: vec![false; tiles],
            is_bounded: false,
            products: vec![[Zeroable::zeroed(); BLOCK]; if takes_blocks { tiles } else { 0 }],
            multiplied: 0,
            has_spared: false,
        }
    }

    /// Forgets all that it knew of the weights.
    pub fn restart(&mut self, matrix: &Matrix<T>, now: u64) {
        *self = Self { has_spared: self.has_spared, ..Self::new(matrix, !self.products.is_empty(), now) };
    }

    /// Lists the runs of tiles that the change before `step` can move. It is 0 in a row whose `gates` all are.
    /// It lists none and gives false if all weights are due for their bounds.
    pub fn find_moving(
        &mut self,
        matrix: &Matrix<T>,
        gates: &[Offset],
        registers: &RegisterFile<Slot>,
        step: u64,
        moving: &mut Vec<Range<usize>>,
    ) -> bool {
        let tiling = &matrix.tiling;
        if !std::mem::replace(&mut self.is_bounded, true) {
            self.touch(0..tiling.tile_count(), step);
            return false;
        } else if gates.is_empty() {
            moving.push(0..tiling.tile_count());
        } else {
            let shift = tiling.rows_per_tile().ilog2();
            dispatch!(simd => {
                // Eight vectors share one look at whether any gate is open.
                for first in (0..tiling.rows).step_by(64) {
                    let mut open = 0;
                    for &gate in gates {
                        for (k, vector) in registers.vectors_at(gate)[first / f64::LANES..].iter().take(8).enumerate() {
                            open |= u64::from(!f64::load(simd, vector).simd_eq(0.0).to_bitmask() as u8) << (f64::LANES * k);
                        }
                    }
                    open &= u64::MAX >> (64 - (tiling.rows - first).min(64));
                    while open != 0 {
                        let tile = (first + open.trailing_zeros() as usize) >> shift;
                        match moving.last_mut() {
                            Some(run) if run.end >= tile => run.end = tile + 1,
                            _ => moving.push(tile..tile + 1),
                        }
                        open &= u64::MAX.unbounded_shl((((tile + 1) << shift) - first) as u32);
                    }
                }
            });
            // Beyond that, one pass that serves the change and the product is quicker.
            if 4 * moving.iter().map(Range::len).sum::<usize>() > 3 * tiling.tile_count() {
                moving.splice(.., std::iter::once(0..tiling.tile_count()));
            } else {
                self.has_spared = true;
            }
        }
        moving.iter().for_each(|tiles| self.touch(tiles.clone(), step));
        true
    }

    /// Notes that some tiles have changed before the product of `step`.
    fn touch(&mut self, tiles: Range<usize>, step: u64) {
        self.changed[tiles.clone()].fill(step);
        self.is_normal[tiles].fill(false);
    }

    /// Normalises the incoming weights that need it.
    pub fn normalize(&mut self, matrix: &mut Matrix<T>, normalize: &Normalize, bounds: [f64; 2], step: u64) {
        for (tile, is_normal) in self.is_normal.iter_mut().enumerate().filter(|(_, is_normal)| !**is_normal) {
            (*is_normal, self.changed[tile]) = (matrix.normalize_tile(tile, normalize, bounds), step);
        }
    }

    /// Does a `pass` without a change. The source has `prepared` the steps before that one.
    pub fn multiply(
        &mut self,
        matrix: &mut Matrix<T>,
        pass: &Pass<T>,
        [step, prepared]: [u64; 2],
        registers: &mut RegisterFile<Slot>,
    ) {
        let ((first, place), changed) = (in_block(step), &self.changed);
        // One that has just changed is likely to do so again, which would waste its block.
        let is_still = |tile: usize| changed[tile] + 1 < first;
        let Some(product) = pass.product.filter(|_| (0..self.products.len()).any(is_still)) else {
            return matrix.pass(pass, step, registers);
        };
        if step >= self.multiplied {
            matrix.multiply_block(pass.x, first, &mut self.products, is_still);
            self.multiplied = prepared.min(first + BLOCK as u64);
        }
        let drives = registers.memory()[product.range()].chunks_exact_mut(T::LANES / f64::LANES);
        dispatch!(simd => for (drives, products) in drives.zip(&self.products) {
            T::store_wide(T::load(simd, &products[place]), drives);
        });
        for tile in (0..changed.len()).filter(|&tile| !is_still(tile)) {
            matrix.pass(&Pass { tiles: Some([tile, tile + 1]), ..*pass }, step, registers);
        }
    }
}
