//! The source's side of changes that are deferred to the end of a block of steps.

use super::ring::Ring;
use crate::simd::*;

/// The steps of a block. Blocks start at its multiples.
pub const BLOCK: usize = 8;

/// The first step of the block that `step` is in, and its place there.
#[inline(always)]
pub fn in_block(step: u64) -> (u64, usize) {
    (step - step % BLOCK as u64, step as usize % BLOCK)
}

/// What all rows need to know of one step.
#[derive(Clone, Copy, Default)]
pub struct Overlap<T> {
    /// The products of its `x` with the `v` of the block's earlier steps.
    pub with_earlier: [T; BLOCK],
    /// Bounds on its `v`.
    pub extremes: [T; 2],
}

/// Each recent step's `v`, which outlasts a change of phase here, and its overlap.
pub struct Overlaps<T: Real> {
    changes: Vec<Vector<T>>,
    steps: Vec<Overlap<T>>,
    vectors: usize,
}

impl<T: Real> Overlaps<T> {
    /// `depth` is a power of two, and covers the blocks of all steps that are prepared and not finished.
    pub fn new(vectors: usize, depth: usize) -> Self {
        Self { changes: T::zeros(vectors * depth), steps: vec![Overlap::default(); depth], vectors }
    }

    #[inline(always)]
    fn slot(&self, step: u64) -> usize {
        step as usize & (self.steps.len() - 1)
    }

    #[inline(always)]
    pub fn at(&self, step: u64) -> &Overlap<T> {
        &self.steps[self.slot(step)]
    }

    /// The rows of `v`.
    pub fn changes(&self) -> Ring<'_, T> {
        Ring { rows: &self.changes, vectors: self.vectors, mask: self.steps.len() as u64 - 1, delay: 0 }
    }

    /// Takes in a step, with no `v` if it changes nothing. The rows are padded with zeros.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, step: u64, x: &[Vector<T>], v: Option<&[Vector<T>]>) {
        let (slot, zero) = (self.slot(step), T::splat(simd, 0.0));
        let own = &mut self.changes[slot * self.vectors..][..self.vectors];
        let Some(v) = v else {
            bytemuck::fill_zeroes(own);
            return self.overlap(simd, step, x);
        };
        let (mut least, mut most) = (zero, zero);
        for (kept, vector) in own.iter_mut().zip(v) {
            let values = T::load(simd, vector);
            (least, most) = (least.min(values), most.max(values));
            T::store(values, kept);
        }
        self.steps[slot].extremes = [least.reduce_min(), most.reduce_max()];
        self.overlap(simd, step, x);
    }

    #[inline(always)]
    fn overlap<S: Simd>(&mut self, simd: S, step: u64, x: &[Vector<T>]) {
        let (slot, (first, place)) = (self.slot(step), in_block(step));
        let (mut rows, mut sums) = ([x; BLOCK - 1], [T::splat(simd, 0.0); BLOCK - 1]);
        unrolled!(k < BLOCK - 1 => if k < place { rows[k] = &self.changes().at(first + k as u64)[..x.len()] });
        for (at, vector) in x.iter().enumerate() {
            let x = T::load(simd, vector);
            unrolled!(k < BLOCK - 1 => sums[k] = T::load(simd, &rows[k][at]).mul_add(x, sums[k]));
        }
        unrolled!(k < BLOCK - 1 => self.steps[slot].with_earlier[k] = sums[k].reduce_sum());
    }
}
