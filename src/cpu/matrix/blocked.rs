//! The products and the changes of a whole block of steps, each in one pass over a full matrix.
//!
//! A weight that has been loaded serves all steps, so these loops are bound by arithmetic alone.

use super::Matrix;
use super::terms::Terms;
use crate::cpu::overlaps::BLOCK;
use crate::cpu::ring::Ring;
use crate::simd::*;

/// The first `width` numbers of each step of the block from `first` on. Steps beyond `count` repeat the first.
#[inline(always)]
fn rows_of<'a, T: Real>(ring: Ring<'a, T>, first: u64, count: usize, width: usize) -> [&'a [T]; BLOCK] {
    let mut rows = [&[][..]; BLOCK];
    unrolled!(k < BLOCK => rows[k] = &T::flat(ring.at(first + if k < count { k as u64 } else { 0 }))[..width]);
    rows
}

impl<T: Real> Matrix<T> {
    /// Whether every row has a synapse from every column, for good.
    pub fn is_full(&self) -> bool {
        self.alive.is_empty()
    }

    /// Each tile's products with `x` in the steps of the block that starts with `first`.
    pub(super) fn multiply_block(&self, x: Ring<T>, first: u64, products: &mut [[Vector<T>; BLOCK]]) {
        #[inline(always)]
        fn run<T: Real, S: Simd>(
            simd: S,
            matrix: &Matrix<T>,
            x: Ring<T>,
            first: u64,
            products: &mut [[Vector<T>; BLOCK]],
        ) {
            for band in &matrix.bands {
                let x = rows_of(x, first, BLOCK, band.length);
                let (weights, products) = (&matrix.weights[band.first_cell..], &mut products[band.tile..]);
                if const { registers_per_vector::<S>() > 1 } {
                    // A whole block's sums would not fit the registers.
                    multiply::<T, S, 1, { BLOCK / 2 }>(simd, weights, &x, 0, products);
                    multiply::<T, S, 1, { BLOCK / 2 }>(simd, weights, &x, BLOCK / 2, products);
                } else if band.is_pair {
                    multiply::<T, S, 2, BLOCK>(simd, weights, &x, 0, products);
                } else {
                    multiply::<T, S, 1, BLOCK>(simd, weights, &x, 0, products);
                }
            }
        }
        dispatch!(simd => run(simd, self, x, first, products));
    }

    /// Applies the `terms` of `count` steps from `first` on.
    pub(super) fn change_block(&mut self, v: Ring<T>, first: u64, count: usize, terms: &[Terms<T>]) {
        #[inline(always)]
        fn run<T: Real, S: Simd, const DECAYS: bool>(
            simd: S,
            matrix: &mut Matrix<T>,
            v: [&[T]; BLOCK],
            terms: &[Terms<T>],
        ) {
            for band in &matrix.bands {
                let (weights, terms) = (&mut matrix.weights[band.first_cell..], &terms[band.tile..]);
                if const { registers_per_vector::<S>() == 1 } && band.is_pair {
                    change::<T, S, 2, DECAYS>(simd, weights, v, terms);
                } else {
                    change::<T, S, 1, DECAYS>(simd, weights, v, terms);
                }
            }
        }
        let v = rows_of(v, first, count, self.tiling.width);
        if !terms.iter().any(Terms::decays) {
            dispatch!(simd => run::<T, _, false>(simd, self, v, terms));
        } else {
            dispatch!(simd => run::<T, _, true>(simd, self, v, terms));
        }
    }

    /// Gives `terms` the extremes of each row's weights.
    pub(super) fn measure(&self, terms: &mut [Terms<T>]) {
        dispatch!(simd => {
            for (cells, terms) in self.weights.chunks_exact(self.tiling.width).zip(terms) {
                let (mut low, mut high) = (T::load(simd, &cells[0]), T::load(simd, &cells[0]));
                for cell in cells {
                    (low, high) = (low.min(T::load(simd, cell)), high.max(T::load(simd, cell)));
                }
                T::store(low, &mut terms.extremes[0]);
                T::store(high, &mut terms.extremes[1]);
            }
        });
    }
}

/// `N` tiles, in `STEPS` of the block's steps from `step` on.
#[inline(always)]
fn multiply<T: Real, S: Simd, const N: usize, const STEPS: usize>(
    simd: S,
    weights: &[Vector<T>],
    x: &[&[T]; BLOCK],
    step: usize,
    products: &mut [[Vector<T>; BLOCK]],
) {
    let (width, zero) = (x[0].len(), T::splat(simd, 0.0));
    let (mut tiles, mut rows, mut sums) = ([weights; N], [x[0]; STEPS], [[zero; STEPS]; N]);
    unrolled!(tile < N => tiles[tile] = &weights[tile * width..][..width]);
    unrolled!(k < STEPS => rows[k] = &x[step + k][..width]);
    for column in 0..width {
        let mut cells = [zero; N];
        unrolled!(tile < N => cells[tile] = T::load(simd, &tiles[tile][column]));
        unrolled!(k < STEPS => {
            let x = Loaded::<T, S>::splat(simd, rows[k][column]);
            unrolled!(tile < N => sums[tile][k] = cells[tile].mul_add(x, sums[tile][k]));
        });
    }
    unrolled!(tile < N => unrolled!(k < STEPS => T::store(sums[tile][k], &mut products[tile][step + k])));
}

#[inline(always)]
fn change<T: Real, S: Simd, const N: usize, const DECAYS: bool>(
    simd: S,
    weights: &mut [Vector<T>],
    v: [&[T]; BLOCK],
    terms: &[Terms<T>],
) {
    /// The columns that are taken at a time, so that no sum waits for its last term.
    const COLUMNS: usize = 4;
    let (width, zero) = (v[0].len(), T::splat(simd, 0.0));
    let (first, second) = weights[..N * width].split_at_mut(width);
    let mut tiles = [first.as_chunks_mut::<COLUMNS>(), second[..(N - 1) * width].as_chunks_mut::<COLUMNS>()];
    let (mut sizes, mut decays) = ([[zero; BLOCK]; N], [zero; N]);
    let mut rows = [v[0].as_chunks::<COLUMNS>(); BLOCK];
    unrolled!(k < BLOCK => rows[k] = v[k][..width].as_chunks());
    unrolled!(tile < N => {
        decays[tile] = T::load(simd, &terms[tile].decay);
        unrolled!(k < BLOCK => sizes[tile][k] = T::load(simd, &terms[tile].sizes[k]));
    });
    // `$half` picks the whole groups of a tile, or the rest.
    macro_rules! change {
        ($count:expr, $half:tt $([$group:expr])?, $from:expr) => {{
            let mut sums = [[zero; N]; $count];
            unrolled!(c < $count => unrolled!(tile < N => if DECAYS {
                sums[c][tile] = decays[tile] * T::load(simd, &tiles[tile].$half$([$group])?[$from + c]);
            }));
            unrolled!(k < BLOCK => unrolled!(c < $count => {
                let v = Loaded::<T, S>::splat(simd, rows[k].$half$([$group])?[$from + c]);
                unrolled!(tile < N => sums[c][tile] = sizes[tile][k].mul_add(v, sums[c][tile]));
            }));
            unrolled!(c < $count => unrolled!(tile < N => {
                let cell = &mut tiles[tile].$half$([$group])?[$from + c];
                T::store(T::load(simd, cell) + sums[c][tile], cell);
            }));
        }};
    }
    for group in 0..width / COLUMNS {
        change!(COLUMNS, 0[group], 0);
    }
    for column in 0..width % COLUMNS {
        change!(1, 1, column);
    }
}
