//! Rows of numbers by step, of which only the latest are kept.

use crate::simd::{Real, Vector};

/// A row for each recent step.
#[derive(Clone, Copy)]
pub struct Ring<'a, T: Real> {
    pub rows: &'a [Vector<T>],
    pub vectors: usize,
    pub mask: u64,
    pub delay: u64,
}

impl<'a, T: Real> Ring<'a, T> {
    #[inline(always)]
    pub fn at(&self, step: u64) -> &'a [Vector<T>] {
        let start = (step.wrapping_sub(self.delay) & self.mask) as usize * self.vectors;
        &self.rows[start..start + self.vectors]
    }
}
