//! The products and the changes of a whole block of steps, each in one pass over a full matrix.
//!
//! A weight that has been loaded serves all steps, so these loops are bound by arithmetic alone.

use std::sync::{Mutex, PoisonError};

use super::Matrix;
use super::band::Band;
use super::terms::Terms;
use crate::cpu::overlaps::BLOCK;
use crate::cpu::pool::{Job, WorkerPool};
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

    /// The products of the tiles that are `wanted` with `x`, in the steps of the block that starts with `first`.
    pub(super) fn multiply_block(
        &self,
        x: Ring<T>,
        first: u64,
        products: &mut [[Vector<T>; BLOCK]],
        wanted: impl Fn(usize) -> bool + Sync,
    ) {
        let x = rows_of(x, first, BLOCK, self.tiling.width);
        for_each_band(&self.bands, (products, 1), self.pool.as_ref(), &|band, products| {
            if wanted(band.tile) || band.is_pair && wanted(band.tile + 1) {
                self.multiply_band(band, &x, products);
            }
        });
    }

    fn multiply_band(&self, band: &Band, x: &[&[T]; BLOCK], products: &mut [[Vector<T>; BLOCK]]) {
        #[inline(always)]
        fn run<T: Real, S: Simd>(
            simd: S,
            (weights, is_pair): (&[Vector<T>], bool),
            x: &[&[T]; BLOCK],
            products: &mut [[Vector<T>; BLOCK]],
        ) {
            if const { registers_per_vector::<S>() > 1 } {
                // A whole block's sums would not fit the registers.
                multiply::<T, S, 1, { BLOCK / 2 }>(simd, weights, x, 0, products);
                multiply::<T, S, 1, { BLOCK / 2 }>(simd, weights, x, BLOCK / 2, products);
            } else if is_pair {
                multiply::<T, S, 2, BLOCK>(simd, weights, x, 0, products);
            } else {
                multiply::<T, S, 1, BLOCK>(simd, weights, x, 0, products);
            }
        }
        dispatch!(simd => run::<T, _>(simd, (&self.weights[band.first_cell..], band.is_pair), x, products));
    }

    /// Applies the `terms` of `count` steps from `first` on.
    pub(super) fn change_block(&mut self, v: Ring<T>, first: u64, count: usize, terms: &[Terms<T>]) {
        #[inline(always)]
        fn run<T: Real, S: Simd, const DECAYS: bool>(
            simd: S,
            (weights, is_pair): (&mut [Vector<T>], bool),
            v: [&[T]; BLOCK],
            terms: &[Terms<T>],
        ) {
            if const { registers_per_vector::<S>() == 1 } && is_pair {
                change::<T, S, 2, DECAYS>(simd, weights, v, terms);
            } else {
                change::<T, S, 1, DECAYS>(simd, weights, v, terms);
            }
        }
        let (width, decays) = (self.tiling.width, terms.iter().any(Terms::decays));
        let v = rows_of(v, first, count, width);
        for_each_band(&self.bands, (&mut self.weights, width), self.pool.as_ref(), &|band, weights| {
            let (tiles, terms) =
                ((weights, band.is_pair), &terms[band.tile..=band.tile + usize::from(band.is_pair)]);
            match decays {
                _ if terms.iter().all(Terms::is_empty) => {}
                false => dispatch!(simd => run::<T, _, false>(simd, tiles, v, terms)),
                true => dispatch!(simd => run::<T, _, true>(simd, tiles, v, terms)),
            }
        });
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

/// Gives `job` each of some `bands`, with the `items` from its first tile's on. Each tile has so many.
fn for_each_band<U: Send>(
    bands: &[Band],
    (mut items, each): (&mut [U], usize),
    pool: Option<&Mutex<WorkerPool>>,
    job: &(impl Fn(&Band, &mut [U]) + Sync),
) {
    /// Less work, about three microseconds, is done sooner than it is shared.
    const FEWEST_SHARED_CELLS: usize = 2048;
    let run = |bands: &[Band], items: &mut [U]| {
        bands.iter().for_each(|band| job(band, &mut items[(band.tile - bands[0].tile) * each..]))
    };
    let shares = (bands.len() * bands.first().map_or(0, |band| band.length) / FEWEST_SHARED_CELLS)
        .min(rayon::current_num_threads());
    let Some(pool) = pool.filter(|_| shares > 1) else { return run(bands, items) };
    let mut jobs: Vec<Job> = Vec::new();
    for own in bands.chunks(bands.len().div_ceil(shares)).rev() {
        let items = items.split_off_mut((own[0].tile - bands[0].tile) * each..).unwrap_or_default();
        jobs.push(Box::new(move |_| run(own, items)));
    }
    pool.lock().unwrap_or_else(PoisonError::into_inner).fork_join(jobs);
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
