//! A thread's room for one link, and what is gathered there.

use std::ops::Range;

use super::Link;
use crate::engine::feed::Feed;
use crate::engine::layer::Shared;
use crate::engine::layer::upkeep::is_due;
use crate::engine::matrix::CellFrame;
use crate::engine::ring::Ring;
use crate::simd::{Line, Real};

pub struct Scratch<T: Real> {
    pub(super) sources: Sources<T>,
    pub(super) cells: Option<CellFrame<T>>,
}

impl<T: Real> Default for Scratch<T> {
    fn default() -> Self {
        Self { sources: Sources { staged: Vec::new(), is_paired: false }, cells: None }
    }
}

/// Where a matrix finds the source's side.
pub(super) struct Sources<T: Real> {
    /// The operands by slot, for a packed matrix.
    staged: Vec<Line<T>>,
    /// Whether it reads the feed's pairs instead.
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
        match &shared.feeds[link] {
            // What has not been staged is not read either.
            feed if feed.packed => Ring {
                rows: self.staged.get(operand * T::LANES * cells..).unwrap_or_default(),
                lines: cells,
                mask: T::LANES as u64 - 1,
                delay: 0,
            },
            feed => feed.ring(operand, shared.signals),
        }
    }

    pub(super) fn pairs<'a>(&self, feed: &'a Feed<T>) -> &'a [[T; 2]] {
        if self.is_paired { &feed.pairs } else { &[] }
    }
}

impl<T: Real> Link<T> {
    /// Gathers what a packed matrix will read for the `products` of some steps, and for the changes of those before `unapplied`.
    #[inline]
    pub fn stage(&self, shared: &Shared<T>, products: Range<u64>, unapplied: u64, scratch: &mut Scratch<T>) {
        let (plan, feed) = (&shared.plan.links[self.index], &shared.feeds[self.index]);
        let (Some(matrix), Some(clocked)) = (&self.matrix, &plan.clocked) else { return };
        let Some(columns) = &matrix.shape.columns else { return };
        let (scratch, changes) = (&mut scratch.sources, self.pending.unwrap_or(shared.finished)..unapplied);
        let has_changes = changes.clone().any(|step| is_due(step, clocked.every));
        let size = matrix.weights.len() * T::LANES;
        if scratch.staged.len() < size * clocked.pre.operands.len() {
            scratch.staged = T::zeros(size * clocked.pre.operands.len());
        }
        scratch.is_paired = !feed.pairs.is_empty()
            && !products.is_empty()
            && changes == (products.start.wrapping_sub(1)..products.start);
        if scratch.is_paired {
            return;
        }
        for (operand, staged) in
            scratch.staged.chunks_exact_mut(size.max(1)).take(clocked.pre.operands.len()).enumerate()
        {
            let steps =
                match (has_changes && clocked.update.reads(operand), plan.traits.product && operand == 0) {
                    (true, true) => changes.start..changes.end.max(products.end),
                    (true, false) => changes.clone(),
                    (false, true) => products.clone(),
                    (false, false) => continue,
                };
            feed.gather(operand, steps, columns, &matrix.weights, staged);
        }
    }
}
