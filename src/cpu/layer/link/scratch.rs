//! A thread's room for one link, and what is gathered there.

use std::ops::Range;

use super::Link;
use crate::cpu::layer::Shared;
use crate::cpu::layer::upkeep::is_due;
use crate::cpu::matrix::CellRegisters;
use crate::cpu::presynaptic::PresynapticBuffer;
use crate::cpu::ring::Ring;
use crate::simd::{Real, Vector};

pub struct Scratch<T: Real> {
    pub(super) sources: Sources<T>,
    pub(super) cells: Option<CellRegisters<T>>,
}

impl<T: Real> Default for Scratch<T> {
    fn default() -> Self {
        Self { sources: Sources { staged: Vec::new(), is_paired: false }, cells: None }
    }
}

/// Where a matrix finds the source's side.
pub(super) struct Sources<T: Real> {
    /// The operands by slot, for a sparse matrix.
    staged: Vec<Vector<T>>,
    /// Whether it reads the buffer's pairs instead.
    is_paired: bool,
}

impl<T: Real> Sources<T> {
    /// An operand of the source's side, as a matrix of so many `cells` reads it.
    #[inline(always)]
    pub(super) fn operand<'a>(
        &'a self,
        shared: &Shared<'a, T>,
        link: usize,
        operand: usize,
        cells: usize,
    ) -> Ring<'a, T> {
        match &shared.buffers[link] {
            // What has not been staged is not read either.
            buffer if buffer.sparse => Ring {
                rows: self.staged.get(operand * T::LANES * cells..).unwrap_or_default(),
                vectors: cells,
                mask: T::LANES as u64 - 1,
                delay: 0,
            },
            buffer => buffer.ring(operand, shared.signals),
        }
    }

    pub(super) fn pairs<'a>(&self, buffer: &'a PresynapticBuffer<T>) -> &'a [[T; 2]] {
        if self.is_paired { &buffer.pairs } else { &[] }
    }
}

impl<T: Real> Link<T> {
    /// Gathers what a sparse matrix will read for the `products` of some steps, and for the changes of those before `unapplied`.
    #[inline]
    pub fn stage(&self, shared: &Shared<T>, products: Range<u64>, unapplied: u64, scratch: &mut Scratch<T>) {
        let (plan, buffer) = (&shared.plan.links[self.index], &shared.buffers[self.index]);
        let (Some(matrix), Some(clocked)) = (&self.matrix, &plan.clocked) else { return };
        let Some(columns) = &matrix.tiling.columns else { return };
        let (scratch, changes) = (&mut scratch.sources, self.pending.unwrap_or(shared.finished)..unapplied);
        let has_changes = changes.clone().any(|step| is_due(step, clocked.every));
        let size = matrix.weights.len() * T::LANES;
        if scratch.staged.len() < size * clocked.pre.operands.len() {
            scratch.staged = T::zeros(size * clocked.pre.operands.len());
        }
        scratch.is_paired = !buffer.pairs.is_empty()
            && !products.is_empty()
            && changes == (products.start.wrapping_sub(1)..products.start);
        if scratch.is_paired {
            return;
        }
        for (operand, staged) in
            scratch.staged.chunks_exact_mut(size.max(1)).take(clocked.pre.operands.len()).enumerate()
        {
            let steps =
                match (has_changes && clocked.update.reads(operand), plan.needs.product && operand == 0) {
                    (true, true) => changes.start..changes.end.max(products.end),
                    (true, false) => changes.clone(),
                    (false, true) => products.clone(),
                    (false, false) => continue,
                };
            buffer.gather(operand, steps, columns, &matrix.weights, staged);
        }
    }
}
